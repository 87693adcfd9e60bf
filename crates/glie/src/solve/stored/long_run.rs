//! Where a policy spends its time in the long run, for chains with any number of recurrent classes, periodic or not.
//!
//! Each class is cut open at one reference state. The cut chain ends from everywhere, so it can be solved, and one
//! trip from the reference back to itself tells the long-run share of every state in the class.

use super::graph::{Components, Graph};
use crate::model::Dynamics;
use crate::solve::linear::Evaluator;
use crate::support::{Monitor, NONE};

pub(crate) struct LongRun<'a> {
    dynamics: &'a Dynamics,
    pub classes: Components,
    /// Each class's reference state, and the pair that the policy takes there.
    references: Vec<(usize, usize)>,
    cut: Evaluator<'a>,
    /// Each recurrent state's share of the time in its class.
    pub share: Vec<f64>,
}

/// The expected discounted visits to each state from `start`, or from `start` until a state without a pair.
pub(crate) fn visits(
    dynamics: &Dynamics,
    policy: &[u32],
    discount: f64,
    start: &[f64],
    accuracy: f64,
    monitor: &mut Monitor,
) -> Vec<f64> {
    let mut forward = Evaluator::new(dynamics, discount);
    forward.follow(policy);
    // With a discount, the total is known where nothing ends, and is by far the slowest part to find.
    let guess = start.iter().map(|chance| if discount < 1.0 { chance / (1.0 - discount) } else { 0.0 });
    forward.visits(start, guess.take(dynamics.states()).chain([0.0]).collect(), accuracy, monitor)
}

impl<'a> LongRun<'a> {
    pub fn new(dynamics: &'a Dynamics, graph: &Graph, policy: &[u32], monitor: &mut Monitor) -> Self {
        let classes = graph.recurrent_classes(policy);
        let recurrent = || {
            classes
                .of_state
                .iter()
                .enumerate()
                .filter(|(_, class)| **class != NONE)
                .map(|(state, &class)| (state, class as usize))
        };
        let mut within = vec![NONE; policy.len()];
        recurrent().for_each(|(state, _)| within[state] = policy[state]);

        // Trips from a rarely visited reference would be so long that all digits cancel, so the busiest is chosen.
        let everywhere: Vec<_> = within.iter().map(|&pair| f64::from(pair != NONE)).collect();
        let busyness = visits(dynamics, &within, 1.0 - 1e-7, &everywhere, 0.1, monitor);
        let mut references = vec![(usize::MAX, 0); classes.count];
        for (state, class) in recurrent() {
            if busyness.get(references[class].0).is_none_or(|&most| busyness[state] > most) {
                references[class] = (state, policy[state] as usize);
            }
        }

        let mut cut_policy = policy.to_vec();
        let mut setting_out = vec![0.0; policy.len()];
        for &(state, pair) in &references {
            (cut_policy[state], within[state]) = (NONE, NONE);
            dynamics.row(pair).iter().for_each(|(next, chance)| setting_out[next] += chance);
        }
        let mut share = visits(dynamics, &within, 1.0, &setting_out, 0.0, monitor);
        let mut trip = vec![0.0; classes.count];
        recurrent().for_each(|(state, class)| trip[class] += share[state]);
        recurrent().for_each(|(state, class)| share[state] /= f64::max(trip[class], f64::MIN_POSITIVE));

        let mut cut = Evaluator::new(dynamics, 1.0);
        cut.follow(&cut_policy);
        Self { dynamics, classes, references, cut, share }
    }

    /// The long-run mean of `per_state` in each class.
    fn class_means(&self, per_state: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.classes.count];
        for (state, &class) in self.classes.of_state.iter().enumerate().filter(|(_, class)| **class != NONE) {
            means[class as usize] += self.share[state] * per_state[state];
        }
        means
    }

    /// For each state, the mean of `per_class` over the classes that it ends up in. An ending counts as 0.
    fn spread(&mut self, per_class: &[f64], monitor: &mut Monitor) -> Vec<f64> {
        let states = self.dynamics.states();
        let first = per_class.first().copied().unwrap_or(0.0);
        if per_class.iter().all(|&value| value == first) && (first == 0.0 || !self.dynamics.shape.has_endings) {
            return std::iter::repeat_n(first, states).chain([0.0]).collect();
        }
        let mut at_references = vec![0.0; states];
        self.references.iter().zip(per_class).for_each(|(&(state, _), &value)| at_references[state] = value);
        let mut spread = self.cut.solve_exactly(&at_references, monitor);
        for (value, &class) in spread.iter_mut().zip(&self.classes.of_state) {
            *value = per_class.get(class as usize).copied().unwrap_or(*value);
        }
        spread
    }

    /// How far the gain and the bias of each state can be off, if each state's g = Pg is off by `of_gain`, and its
    /// g + h = r + Ph by `of_bias`.
    pub fn errors(&mut self, of_gain: &[f64], of_bias: &[f64], monitor: &mut Monitor) -> [Vec<f64>; 2] {
        let sum = |first: &[f64], second: &[f64]| first.iter().zip(second).map(|(a, b)| a + b).collect::<Vec<_>>();
        let in_gain = sum(&self.spread(&self.class_means(of_bias), monitor), &self.cut.solve_exactly(of_gain, monitor));
        let in_bias = self.cut.solve_exactly(&sum(of_bias, &in_gain), monitor);
        [in_gain, in_bias]
    }

    /// The gain g and bias h of `reward`: g + h = r + Ph, where h has a long-run mean of 0 from every state.
    pub fn gain_and_bias(&mut self, reward: &[f64], monitor: &mut Monitor) -> (Vec<f64>, Vec<f64>) {
        let mut class_gain = self.class_means(reward);
        let (mut gain, mut bias) = (Vec::new(), vec![0.0; reward.len() + 1]);
        // An error in the gain piles up over a whole trip at the reference, where it can be read off and corrected.
        for _ in 0..2 {
            gain = self.spread(&class_gain, monitor);
            let mut excess: Vec<_> = reward.iter().zip(&gain).map(|(reward, gain)| reward - gain).collect();
            self.references.iter().for_each(|&(state, _)| excess[state] = 0.0);
            self.cut.solve_each(&excess, &mut bias, monitor);
            for (gain, &(state, pair)) in class_gain.iter_mut().zip(&self.references) {
                *gain += self.share[state] * (reward[state] - *gain + self.dynamics.row(pair).expect(&bias, false));
            }
        }
        let offset = self.spread(&self.class_means(&bias), monitor);
        bias.iter_mut().zip(offset).for_each(|(bias, offset)| *bias -= offset);
        (gain, bias)
    }
}
