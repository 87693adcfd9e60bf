//! The methods and the certificates, on a model that is never stored.

use super::criteria::horizon;
use super::job::{Job, Status};
use super::methods::{
    gauss_seidel, modified_policy_iteration, policy_iteration, relative_value_iteration, value_iteration,
};
use super::operator::{Accuracy, Choice, Iterate, Operator, Rounding, RowOperator, Sweep};
use super::solver::Solver;
use super::tolerance::Tolerance;
use crate::support::{Extent, Monitor};

const CELLS: usize = 30;
/// The reward of each action, and its chance of moving on. The second is the better.
const ACTIONS: [(f64, f64); 2] = [(-1.0, 0.25), (-1.5, 0.75)];

/// A corridor, whose transitions are computed whenever they are needed. The cell after the last is the end.
struct Corridor(f64, Vec<u32>);

impl Corridor {
    fn best(&self, cell: usize, values: &[f64]) -> (f64, u32) {
        let choices = self.choices(cell, values, values).map(|choice| (choice.q, choice.number));
        choices.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }

    fn sum(discount: f64, policy: &[u32], reward: impl Fn(f64) -> f64, values: &mut [f64]) {
        for cell in (0..CELLS).rev() {
            let (paid, moves) = ACTIONS[policy[cell] as usize];
            values[cell] = (reward(paid) + discount * moves * values[cell + 1]) / (1.0 - discount * (1.0 - moves));
        }
    }
}

impl Operator for Corridor {
    fn discount(&self) -> f64 {
        self.0
    }

    fn has_endings(&self) -> bool {
        true
    }

    fn rounding(&self) -> Rounding {
        Rounding { row: 8.0 * f64::EPSILON, reward_relative: 0.0, reward_absolute: 0.0 }
    }

    fn myopic_policy(&self) -> Vec<u32> {
        vec![0; CELLS]
    }

    fn paid(&self, policy: &[u32]) -> impl Iterator<Item = f64> {
        policy.iter().map(|&action| ACTIONS[action as usize].0)
    }

    fn back_up(&mut self, Iterate { values, backed_up, policy }: &mut Iterate) -> Sweep {
        let before = policy.clone();
        (0..CELLS).for_each(|cell| (backed_up[cell], policy[cell]) = self.best(cell, values));
        let changed = before.iter().zip(policy).filter(|(old, new)| old != new).count();
        Sweep {
            residual: Extent::of_differences(backed_up, values, 1.0),
            changed,
            rounding: self.rounding().of_backup(100.0),
        }
    }

    fn follow(&mut self, policy: &[u32]) {
        self.1 = policy.into();
    }

    fn back_up_policy(&mut self, Iterate { values, backed_up, .. }: &mut Iterate) {
        (0..CELLS).for_each(|cell| {
            backed_up[cell] = self.choices(cell, values, values).nth(self.1[cell] as usize).unwrap().q
        });
    }

    fn evaluate(&mut self, values: &mut Vec<f64>, _: Accuracy, _: &mut Monitor) {
        Self::sum(self.0, &self.1, |reward| reward, values);
    }
}

impl RowOperator for Corridor {
    fn choices(&self, cell: usize, values: &[f64], other: &[f64]) -> impl Iterator<Item = Choice> {
        (0..).zip(ACTIONS).map(move |(number, (reward, moves))| {
            let expect = |values: &[f64]| (1.0 - moves) * values[cell] + moves * values[cell + 1];
            Choice { number, q: reward + self.0 * expect(values), expected: expect(other), reward_error: 0.0 }
        })
    }

    fn back_up_in_place(&self, order: impl Iterator<Item = usize>, Iterate { values, policy, .. }: &mut Iterate) {
        order.for_each(|cell| (values[cell], policy[cell]) = self.best(cell, values));
    }

    fn make_proper(&self, _: &mut [u32]) {}

    fn count_steps(&mut self, policy: &[u32], steps: &mut Vec<f64>, _: &mut Monitor) -> bool {
        Self::sum(1.0, policy, |_| 1.0, steps);
        true
    }
}

#[test]
fn every_method_certifies_the_closed_form() {
    let (tolerance, monitor) = (Tolerance::absolute(1e-8), &mut Monitor::default());
    // At 0.99, each cell costs 1.5 / 0.7525 and passes on 0.7425 / 0.7525 of what follows.
    for (discount, truth) in [(1.0, -60.0), (0.99, -150.0 * (1.0 - (0.7425f64 / 0.7525).powi(30)))] {
        for method in [value_iteration, gauss_seidel, policy_iteration, modified_policy_iteration] {
            let (corridor, job) = (&mut Corridor(discount, Vec::new()), &mut Job::new(monitor));
            job.method = super::Method::ValueIteration;
            let mut solver = Solver::new(corridor, &tolerance, job);
            method(&mut solver);
            let answer = solver.answer();
            assert!((answer.values[0] - truth).abs() <= answer.bound && answer.bound <= 1e-8, "{}", answer.values[0]);
            assert_eq!((answer.status, answer.policy), (Status::Converged, vec![1; CELLS]));
        }
    }
}

#[test]
fn a_horizon_and_the_average_need_no_rows_either() {
    let (corridor, tolerance, monitor) =
        (&mut Corridor(1.0, Vec::new()), Tolerance::absolute(1e-8), &mut Monitor::default());
    let answer =
        horizon::solve(corridor, 10, vec![0.0; CELLS + 1], None, &tolerance, &mut Job::new(monitor)).unwrap().answer;
    assert_eq!((answer.values[0], answer.policy[0], answer.policy[CELLS - 1]), (-10.0, 0, 1));
    assert_eq!(relative_value_iteration(corridor, &tolerance, &mut Job::new(monitor))[CELLS - 1], 1);
}
