//! The solvers without labels or certificates, for estimated models in which every policy ends or is discounted.

use super::criteria::refine;
use super::job::Job;
use super::linear::Evaluator;
use super::operator::Accuracy;
use super::stored::Bellman;
use super::tolerance::Tolerance;
use crate::model::Dynamics;
use crate::support::Monitor;

/// The best pair in each state.
pub(crate) fn best_pairs(dynamics: &Dynamics, discount: f64, tolerance: f64, monitor: &mut Monitor) -> Vec<u32> {
    refine::solve(Bellman::new(dynamics, discount), None, &Tolerance::absolute(tolerance), &mut Job::new(monitor))
        .policy
}

/// A chain with exactly one pair in each state.
pub(crate) struct MarkovChain<'a>(Evaluator<'a>);

impl<'a> MarkovChain<'a> {
    pub fn new(chain: &'a Dynamics, discount: f64) -> Self {
        let mut evaluator = Evaluator::new(chain, discount);
        evaluator.follow(&chain.first_pair[..chain.states()]);
        Self(evaluator)
    }

    /// The values of `reward`, with a last 0 for the ending.
    pub fn values(&mut self, reward: &[f64], accuracy: f64, monitor: &mut Monitor) -> Vec<f64> {
        let mut values = vec![0.0; reward.len() + 1];
        self.0.solve(reward, &mut values, Accuracy::Absolute(accuracy), monitor);
        values
    }

    /// The expected discounted visits to each state.
    pub fn visits(&self, start: &[f64], accuracy: f64, monitor: &mut Monitor) -> Vec<f64> {
        self.0.visits(start, vec![0.0; start.len() + 1], accuracy, monitor)
    }
}
