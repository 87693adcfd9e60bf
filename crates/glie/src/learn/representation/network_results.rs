//! What an agent with a network has learned, in the user's labels.

use super::network_agent::NetworkAgent;
use crate::approx::{QFunction, best_among};
use crate::learn::results::{Learned, PairEstimate};
use crate::model::{Model, signed};
use crate::policy::Policy;
use crate::space::Labels;
use crate::support::{Jagged, Result, mean};

impl NetworkAgent {
    /// The greedy policy, or None before learning has begun.
    pub(super) fn learned(&self, actions: &Labels, is_cost: bool) -> Result<Option<Learned>> {
        let Some((network, _)) = self.network() else { return Ok(None) };
        let mut values = Vec::new();
        for start in self.starts() {
            let q = network.values(&start.observation)?.0;
            values.extend(best_among(&q, start.allowed.as_deref()).map(|best| q[best]));
        }
        let policy = Policy::greedy(QFunction::Network(network.into()), actions.clone());
        Ok(Some(Learned::only(policy, signed(is_cost, mean(&mut values)))))
    }

    /// The same as a table over the states of `model`, of which it takes only the labels and the allowed actions.
    pub(super) fn learned_on(&self, model: &Model) -> Result<Option<Learned>> {
        let Some(learned) = self.learned(model.actions(), model.is_cost())? else { return Ok(None) };
        let (mut pairs, mut values) = (Jagged::default(), Vec::new());
        for (state, label) in model.states().iter().enumerate() {
            let allowed = model.actions_in(state);
            let q =
                learned.policy.function().map_or(Ok(Vec::new()), |function| function.q_at(&label.clone().into()))?;
            pairs.push_row(allowed.iter().map(|&action| PairEstimate {
                action,
                q: q[action as usize],
                visits: self.visits(label.clone(), action as usize),
            }));
            values.push(best_among(&q, Some(allowed)).map_or(f64::NAN, |best| model.signed(q[best])));
        }
        let policy = learned.policy.on(model)?.with_values(values);
        Ok(Some(Learned { pairs, policy, is_cost: model.is_cost(), ..learned }))
    }
}
