//! The first part of a program: from a state and an action to a reward and a post-decision state. It is run again in
//! each backup, because that is cheaper than reading it from memory.

use super::layer::at;
use super::pruning::{Pruning, Ranges};
use crate::program::{Code, LANES, Lanes, Node, Op, Radix, as_index};
use crate::steps::expansion::Stages;
use crate::support::{NONE, vectorised};

/// From this many actions on, a local search is much cheaper than trying each.
const MANY_ACTIONS: usize = 48;
/// From this many on, bounding ranges of them is too.
const PRUNED_ACTIONS: usize = 1024;

/// Which actions a backup tries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    /// It finds the best.
    Exact,
    /// It climbs from the present action, by less than twice this many. It can find the best only if Q has one peak.
    Local(u32),
}

pub(super) struct Decision {
    pub states: Radix,
    pub actions: usize,
    /// Its outputs are the reward, whether the action is allowed, and the post-decision state.
    code: Code,
    pub pruning: Option<Pruning>,
}

/// Part of the first array, and how a choice is made on it.
pub(super) struct Later<'a> {
    pub values: &'a [f64],
    /// The post-decision state of its first entry.
    pub base: usize,
    pub ranges: Option<Ranges>,
    pub has_rewards: bool,
    pub search: Search,
    /// A state keeps its action unless another is better by more than this.
    pub margin: f64,
}

/// The decision, loaded with up to [`LANES`] states.
pub(super) struct Loaded<'a> {
    decision: &'a Decision,
    registers: Vec<Lanes>,
}

impl Decision {
    pub fn new(stages: &Stages, states: Radix, post: &Radix) -> Self {
        let (mut graph, action) = (stages.staging.graph.clone(), stages.program.body.action());
        // The part of the key that the action does not affect comes first, and is computed once.
        let (varies, mut digits) = (graph.dependents([action]), post.digits.clone());
        digits.sort_by_key(|digit| varies[digit.node.index()]);
        let key = digits.iter().fold(Node::ZERO, |key, digit| {
            let place = graph.with(Op::Subtract, digit.node, digit.low);
            let part = graph.with(Op::Multiply, place, digit.stride as f64);
            graph.apply(Op::Add, &[key, part])
        });
        let (outputs, actions) =
            ([stages.staging.reward, stages.program.allowed, key], stages.program.body.actions.len());
        let code = Code::new(&graph, &[states.nodes(), vec![action]].concat(), &outputs, Some(states.digits.len()));
        let stride = digits.iter().filter(|digit| varies[digit.node.index()]).map(|digit| digit.stride as usize).min();
        let pruned =
            || Pruning::new(&mut graph, &states.nodes(), action, outputs, stride.unwrap_or(1), post.size as f64);
        Self { pruning: (actions >= PRUNED_ACTIONS).then(pruned).flatten(), states, actions, code }
    }

    pub fn has_many_actions(&self) -> bool {
        self.actions >= MANY_ACTIONS
    }

    /// About how many actions a backup tries in each state, by a local search where that is cheaper.
    pub fn tries(&self) -> usize {
        if self.has_many_actions() { 2 * self.actions.ilog2() as usize + 2 } else { self.actions }
    }

    pub fn loaded(&self) -> Loaded<'_> {
        Loaded { decision: self, registers: self.code.registers() }
    }

    /// Hands `visit` each batch of the states from `first` on whose `policy` has an action, by their places in it.
    #[inline(always)]
    pub fn batches(&self, first: usize, policy: &[u32], mut visit: impl FnMut(&mut Loaded, &[usize])) {
        let (mut loaded, mut places, mut count) = (self.loaded(), [0; LANES], 0);
        for (place, &action) in policy.iter().enumerate() {
            places[count] = place;
            count += usize::from(action != NONE);
            if count == LANES || (count > 0 && place + 1 == policy.len()) {
                loaded.load(std::array::from_fn(|lane| (first + places[lane.min(count - 1)]) as u32 as f64));
                visit(&mut loaded, &places[..std::mem::take(&mut count)]);
            }
        }
    }

    /// Chooses the action of each state from `first` on, and sets its value. Returns how many changed.
    pub fn choose(&self, first: usize, later: &Later, policy: &mut [u32], backed_up: &mut [f64]) -> usize {
        let (before, mut changed, mut contenders) = (policy.to_vec(), 0, Default::default());
        let mut pruned = self
            .pruning
            .as_ref()
            .zip(later.ranges.as_ref())
            .map(|(pruning, ranges)| (pruning, ranges, pruning.registers(), self.loaded()));
        vectorised(
            #[inline(always)]
            || {
                self.batches(
                    first,
                    &before,
                    #[inline(always)]
                    |loaded, places| {
                        let held = std::array::from_fn(|lane| f64::from(before[places[lane.min(places.len() - 1)]]));
                        let mut best = Best { q: loaded.q(held, later), action: held };
                        let held_q = best.q;
                        if later.search != Search::Exact || pruned.is_some() {
                            loaded.climb(&mut best, later);
                        } else {
                            for action in 0..self.actions as u32 {
                                best.consider([action.into(); LANES], loaded, later);
                            }
                        }
                        for (lane, &place) in places.iter().enumerate() {
                            let (mut q, mut action) = (best.q[lane], best.action[lane] as u32);
                            if let Some((pruning, ranges, registers, single)) = &mut pruned {
                                let variables = self.states.digits.len();
                                for (variable, values) in loaded.registers[..variables].iter().enumerate() {
                                    registers[variable].fill(values[lane]);
                                    single.registers[variable].fill(values[lane]);
                                }
                                pruning.contenders(registers, variables, ranges, q, &mut contenders);
                                single.try_each(&contenders[0], later, (&mut q, &mut action));
                            }
                            let is_better = q > held_q[lane] + later.margin;
                            changed += usize::from(is_better);
                            (backed_up[place], policy[place]) = (q, if is_better { action } else { before[place] });
                        }
                    },
                );
            },
        );
        changed
    }
}

struct Best {
    q: [f64; LANES],
    action: [f64; LANES],
}

impl Best {
    #[inline(always)]
    fn consider(&mut self, actions: [f64; LANES], loaded: &mut Loaded, later: &Later) {
        let q = loaded.q(actions, later);
        for lane in 0..LANES {
            let is_better = q[lane] > self.q[lane];
            self.action[lane] = if is_better { actions[lane] } else { self.action[lane] };
            self.q[lane] = if is_better { q[lane] } else { self.q[lane] };
        }
    }
}

impl Loaded<'_> {
    #[inline(always)]
    pub fn load(&mut self, states: [f64; LANES]) {
        self.decision.states.decode_exact(states, &mut self.registers);
        self.decision.code.run_fixed(&mut self.registers);
    }

    /// The reward of each lane's action, whether it is allowed, and the post-decision state.
    #[inline(always)]
    pub fn take(&mut self, actions: [f64; LANES]) -> [&[f64; LANES]; 3] {
        let Decision { states, code, .. } = self.decision;
        self.registers[states.digits.len()].0 = actions;
        code.run_varying(&mut self.registers);
        [0, 1, 2].map(|output| &self.registers[code.outputs[output]].0)
    }

    /// Q, which is -∞ for an action that is not allowed, and +∞ for a fault.
    #[inline(always)]
    fn q(&mut self, actions: [f64; LANES], later: &Later) -> [f64; LANES] {
        let ([reward, allowed, post], mut q) = (self.take(actions), [0.0; LANES]);
        (0..LANES).for_each(|lane| q[lane] = at(later.values, as_index(post[lane]).wrapping_sub(later.base)));
        for lane in 0..LANES {
            let paid = if later.has_rewards { reward[lane] } else { 0.0 };
            q[lane] = if allowed[lane] != 0.0 { paid + q[lane] } else { f64::NEG_INFINITY };
        }
        q
    }

    /// Tries a step to each side, and halves the step.
    #[inline(always)]
    fn climb(&mut self, best: &mut Best, later: &Later) {
        let last = (self.decision.actions - 1) as f64;
        let longest = if let Search::Local(reach) = later.search { reach.max(1) } else { u32::MAX };
        for turn in (0..2 * (longest.min(last as u32).ilog2() + 1)).rev() {
            let step = f64::from(1 << (turn / 2)) * if turn % 2 == 0 { 1.0 } else { -1.0 };
            best.consider(best.action.map(|action| (action + step).clamp(0.0, last)), self, later);
        }
    }

    /// Tries some actions in the one state that all lanes hold.
    #[inline(always)]
    fn try_each(&mut self, actions: &[u32], later: &Later, (best, chosen): (&mut f64, &mut u32)) {
        self.decision.code.run_fixed(&mut self.registers);
        for actions in actions.chunks(LANES) {
            let q = self.q(std::array::from_fn(|lane| actions[lane.min(actions.len() - 1)].into()), later);
            for (&q, &action) in q.iter().zip(actions) {
                if q > *best {
                    (*best, *chosen) = (q, action);
                }
            }
        }
    }
}
