//! The Bellman operator of a model whose rows are stored.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::action_elimination::ActionElimination;
use super::bellman::Bellman;
use super::duplicate_rows::DuplicateRows;
use super::graph::Graph;
use super::sweep::Share;
use crate::solve::linear::Evaluator;
use crate::solve::operator::{Accuracy, Choice, Iterate, Operator, Rounding, RowOperator, Sweep};
use crate::support::{Extent, Monitor, NONE};

/// Shorter rows cost less to compute than to avoid.
const LONG_ROWS: usize = 6;

pub(crate) struct StoredOperator<'a> {
    pub bellman: Bellman<'a>,
    /// Like the rest, it is made when it is first needed.
    graph: OnceCell<Cow<'a, Graph<'a>>>,
    shortcut: Option<Shortcut>,
    /// The chain of the policy that is followed, and its rewards.
    pub followed: Option<Evaluator<'a>>,
    paid: Vec<f64>,
    step_counter: Option<Evaluator<'a>>,
}

/// How a sweep avoids computing every row.
enum Shortcut {
    None,
    Duplicates(DuplicateRows),
    Elimination(ActionElimination),
}

impl Shortcut {
    fn of(bellman @ Bellman { dynamics, .. }: &Bellman) -> Self {
        if dynamics.row_length() < LONG_ROWS || dynamics.reward.len() <= dynamics.states() {
            return Self::None;
        }
        DuplicateRows::find(dynamics)
            .map_or_else(|| Self::Elimination(ActionElimination::new(bellman)), Self::Duplicates)
    }
}

impl<'a> StoredOperator<'a> {
    /// `graph` saves building one that the caller already has.
    pub fn new(bellman: Bellman<'a>, graph: Option<&'a Graph<'a>>) -> Self {
        let graph = graph.map(Cow::Borrowed).map_or_else(OnceCell::new, OnceCell::from);
        Self { bellman, graph, shortcut: None, followed: None, paid: Vec::new(), step_counter: None }
    }

    pub fn graph(&self) -> &Graph<'a> {
        self.graph.get_or_init(|| Cow::Owned(Graph::new(self.bellman.dynamics)))
    }

    pub fn into_graph(self) -> Cow<'a, Graph<'a>> {
        self.graph.into_inner().unwrap_or_else(|| Cow::Owned(Graph::new(self.bellman.dynamics)))
    }

    pub fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.followed.get_or_insert_with(|| Evaluator::new(self.bellman.dynamics, self.bellman.discount))
    }

    /// Whether a few sweeps have been enough to evaluate each policy so far.
    pub fn mixes_fast(&self) -> bool {
        self.followed.as_ref().is_none_or(Evaluator::mixes_fast)
    }
}

impl Operator for StoredOperator<'_> {
    fn discount(&self) -> f64 {
        self.bellman.discount
    }

    fn has_endings(&self) -> bool {
        self.bellman.dynamics.shape.has_endings
    }

    fn rounding(&self) -> Rounding {
        self.bellman.rounding()
    }

    fn myopic_policy(&self) -> Vec<u32> {
        self.bellman.myopic_policy()
    }

    fn paid(&self, policy: &[u32]) -> impl Iterator<Item = f64> {
        self.bellman.paid(policy)
    }

    #[inline(always)]
    fn back_up(&mut self, Iterate { values, backed_up, policy }: &mut Iterate) -> Sweep {
        let (bellman, states, size) = (self.bellman, policy.len(), Extent::of(values).size());
        let slack = 0.5 * bellman.rounding().of_backup(size);
        let share = Share { states: 0..states, backed_up: &mut backed_up[..states], policy, ceiling: &mut [] };
        let changed = match self.shortcut.get_or_insert_with(|| Shortcut::of(&bellman)) {
            Shortcut::None => bellman.in_shares(share, &|share| {
                bellman.back_up(share, slack, |pairs| {
                    pairs.map(
                        #[inline(always)]
                        |pair| bellman.q(pair, values),
                    )
                })
            }),
            Shortcut::Duplicates(rows) => {
                rows.move_to(&bellman, values);
                let q =
                    |pairs: Range<usize>| rows.expected(pairs.clone()).zip(&bellman.reward[pairs]).map(|(e, r)| r + e);
                bellman.in_shares(share, &|share| bellman.back_up(share, slack, q))
            }
            Shortcut::Elimination(bounds) => {
                bounds.move_to(&bellman, values, size);
                bellman.in_shares(Share { ceiling: &mut bounds.ceiling, ..share }, &|share| {
                    bellman.back_up_eliminating(share, slack, values, bounds.drift)
                })
            }
        };
        let counted = states + usize::from(self.has_endings());
        let residual = Extent::of_differences(&backed_up[..counted], &values[..counted], 1.0);
        Sweep { residual, changed, rounding: bellman.rounding().of_backup(size + residual.size()) + slack }
    }

    fn follow(&mut self, policy: &[u32]) {
        self.evaluator().follow(policy);
        self.paid.clear();
        self.paid.extend(self.bellman.paid(policy));
    }

    fn back_up_policy(&mut self, Iterate { values, backed_up, .. }: &mut Iterate) {
        self.followed.as_ref().expect("a policy is followed").chain.apply(&self.paid, values, backed_up);
    }

    fn evaluate(&mut self, values: &mut Vec<f64>, accuracy: Accuracy, monitor: &mut Monitor) {
        self.followed.as_mut().expect("a policy is followed").solve(&self.paid, values, accuracy, monitor);
    }
}

impl RowOperator for StoredOperator<'_> {
    fn choices(&self, state: usize, values: &[f64], other: &[f64]) -> impl Iterator<Item = Choice> {
        self.bellman.dynamics.pairs(state).map(
            #[inline(always)]
            |pair| Choice {
                number: pair as u32,
                q: self.bellman.q(pair, values),
                expected: self.bellman.expect(pair, other),
                reward_error: self.bellman.error_of_reward(pair),
            },
        )
    }

    fn back_up_in_place(&self, order: impl Iterator<Item = usize>, iterate: &mut Iterate) {
        self.bellman.sweep_in_place(order, iterate);
    }

    fn make_proper(&self, policy: &mut [u32]) {
        self.graph().make_proper(policy);
    }

    fn count_steps(&mut self, policy: &[u32], steps: &mut Vec<f64>, monitor: &mut Monitor) -> bool {
        if self.graph().stranded(policy).is_some() {
            return false;
        }
        let ones: Vec<_> = policy.iter().map(|&pair| f64::from(pair != NONE)).collect();
        let counter = self.step_counter.get_or_insert_with(|| Evaluator::new(self.bellman.dynamics, 1.0));
        counter.follow(policy);
        counter.solve(&ones, steps, Accuracy::Absolute(0.25), monitor);
        true
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::model::Dynamics;
    use crate::support::Rng;

    /// Backs up wandering values with the shortcut that suits a model with so many distinct rows, and with none.
    fn shortcut_that_changes_nothing(distinct_rows: u64) -> Shortcut {
        let (mut dynamics, rng) = (Dynamics::ending(0), &mut Rng::seed_from_u64(0));
        for _ in 0..100 {
            for _ in 0..20 {
                let row = &mut Rng::seed_from_u64(rng.random_range(0..distinct_rows));
                dynamics.push_pair(rng.random(), (0..8).map(|_| (row.random_range(0..100), 0.125)));
            }
            dynamics.close_state();
        }
        let new = || StoredOperator::new(Bellman::new(&dynamics, 0.9), None);
        let (mut quick, mut plain) = (new(), StoredOperator { shortcut: Some(Shortcut::None), ..new() });
        let [mut found, mut expected] = [(); 2].map(|()| Iterate::new(plain.myopic_policy()));
        for _ in 0..30 {
            found.values[..100].iter_mut().for_each(|value| *value += rng.random_range(-0.2..0.2));
            expected.values.clone_from(&found.values);
            assert_eq!(quick.back_up(&mut found).changed, plain.back_up(&mut expected).changed);
            assert_eq!((&found.backed_up, &found.policy), (&expected.backed_up, &expected.policy));
        }
        quick.shortcut.unwrap()
    }

    #[test]
    fn duplicate_rows_are_found_and_change_nothing() {
        assert!(matches!(shortcut_that_changes_nothing(20), Shortcut::Duplicates(_)));
    }

    #[test]
    fn action_elimination_changes_nothing() {
        assert!(matches!(shortcut_that_changes_nothing(u64::MAX), Shortcut::Elimination(_)));
    }
}
