//! Certainty equivalence (Russell and Norvig's adaptive dynamic programming): act, count, and solve the counts.
//!
//! P(s'|s,a) = n(s,a,s') / n(s,a), and R is the mean reward. It acts at random unless it is told to explore in another
//! way; for that, it keeps Q up to date with one backup on the counts at each step.

use super::prelude::*;

#[derive(Clone, Debug)]
pub(crate) struct ModelBased {
    q: TabularQ,
    model: TransitionCounts,
    acts_on_q: bool,
}

saved_forms!(ModelBased { q: TabularQ, model: TransitionCounts, acts_on_q: bool });

impl Agent for ModelBased {
    fn about() -> About {
        About { model: ModelUse::Solving, ..About::taking(&["init", "exploration"]) }
    }

    fn new(q: TabularQ, settings: &Resolved) -> Self {
        Self {
            q,
            model: TransitionCounts::default(),
            acts_on_q: settings.exploration != crate::learn::settings::Exploration::Random,
        }
    }

    holds_q!();

    #[inline]
    fn observe(&mut self, transition: Transition, _: &mut Rng) {
        let Transition { state, action, .. } = transition;
        self.q.table.count(state, action);
        self.model.record(&self.q.table, transition);
        if self.acts_on_q {
            self.q.add(state, action, self.model.bellman_error(&self.q, state, action));
        }
    }

    fn counts(&self) -> Option<&TransitionCounts> {
        Some(&self.model)
    }
}
