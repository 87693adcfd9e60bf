//! What every agent with a network is made of: the network, a target network, and a replay memory.

use super::memory::{Memory, Moment};
use crate::approx::{Activations, Adam, Batch, Perceptron, best_among};
use crate::support::{Rng, saved_forms};

/// How an agent trains a network.
#[derive(Clone, Copy)]
pub(crate) struct DeepRule {
    /// The default step size and ε, when this share of the run is over.
    pub alpha: fn(f64) -> f64,
    pub epsilon: fn(f64) -> f64,
    /// How many times to repeat an exploratory action.
    pub repeats: fn(&mut Rng) -> usize,
    /// `learn` is called once for each so many steps.
    pub period: u64,
    pub learn: fn(&mut DeepQ, &Memory, &mut Rng),
}

/// What Q should be for the action that was taken at a moment.
#[derive(Clone, Copy)]
pub(crate) struct Example<'a> {
    pub moment: Moment<'a>,
    pub action: usize,
    pub target: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct DeepQ {
    pub online: Adam,
    /// It gives the targets, and is the policy that is returned.
    pub target: Perceptron,
    pub discount: f64,
    pub alpha: f64,
    /// How many steps have been learned from.
    pub steps: u64,
    /// The size of the largest target so far, or NaN once any was.
    pub largest_target: f64,
    room: (Batch, Activations, Vec<f64>),
}

saved_forms! {
    DeepQ {
        online: Adam, target: Perceptron, discount: f64, alpha: f64, steps: u64, largest_target: f64;
        room
    }
}

/// Q(s,·) at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub q: &'a [f64],
    pub allowed: Option<&'a [u32]>,
}

impl Values<'_> {
    #[inline]
    pub fn best(self) -> usize {
        best_among(self.q, self.allowed).unwrap_or(0)
    }

    #[inline]
    pub fn max(self) -> f64 {
        self.q[self.best()]
    }
}

impl DeepQ {
    pub fn new(network: Perceptron, discount: f64) -> Self {
        let (online, room) = (Adam::new(network.clone()), Default::default());
        Self { online, target: network, discount, alpha: 0.0, steps: 0, largest_target: 0.0, room }
    }

    /// Both networks, for a change to their inputs.
    pub fn networks(&mut self) -> [&mut Perceptron; 2] {
        [&mut self.online.network, &mut self.target]
    }

    /// The values at each moment, by the target network or else the online one.
    pub fn values<'a>(
        &'a mut self,
        by_target: bool,
        memory: &Memory,
        moments: &'a [Moment],
    ) -> impl DoubleEndedIterator<Item = Values<'a>> + ExactSizeIterator + use<'a> {
        let (network, (batch, room, q)) = (if by_target { &self.target } else { &self.online.network }, &mut self.room);
        memory.gather(moments.iter().copied(), batch);
        network.values(batch, room, q);
        q.chunks(network.actions).zip(moments).map(|(q, &(stream, at))| Values { q, allowed: stream.allowed(at) })
    }

    /// Takes a gradient step of the online network for each `size` of the examples.
    pub fn fit(&mut self, memory: &Memory, examples: &[Example], size: usize) {
        for Example { target, .. } in examples {
            if target.is_nan() || target.abs() > self.largest_target {
                self.largest_target = target.abs();
            }
        }
        self.online.follow(examples.iter().map(|example| example.target));
        let (batch, room, _) = &mut self.room;
        for examples in examples.chunks(size) {
            memory.gather(examples.iter().map(|example| example.moment), batch);
            let targets: Vec<_> = examples.iter().map(|example| (example.action, example.target)).collect();
            self.online.step(batch, &targets, self.alpha, room);
        }
    }
}
