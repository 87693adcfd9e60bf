//! Acting on one observation.

use rand::RngExt;

use super::kinds::{Policy, PolicyKind};
use super::table::{Entry, PolicyTable, pick};
use crate::space::{Label, Observation};
use crate::support::{Result, Rng, invalid, shortened};

impl Policy {
    /// Acts on a raw observation, with `steps_left` if there is a horizon.
    ///
    /// Where it has no entry it takes its [fallback](Self::fallback), or else acts at random. It fails for an
    /// observation that is not shaped like its states, and, if it [is complete](Self::is_complete), for one that is
    /// none of them.
    pub fn act(&self, observation: impl Into<Observation>, steps_left: Option<u64>, rng: &mut Rng) -> Result<Label> {
        if self.actions.is_empty() {
            invalid!("the policy knows no actions");
        }
        let chosen = self.checked_sample(&observation.into(), None, steps_left, rng)?;
        let chosen = chosen.or(self.fallback_among(None, Some));
        Ok(self.actions.get(chosen.unwrap_or_else(|| rng.random_range(0..self.actions.len()))))
    }

    /// As [`act`](Self::act), among the actions that `action_mask` allows. If the policy's own choice is not among
    /// them, a table acts as it does with no entry, and a function takes the best.
    ///
    /// Actions that are numbers below the length of the mask are its indices. Any others go by their order in
    /// [`actions`](Self::actions).
    pub fn act_masked(
        &self,
        observation: impl Into<Observation>,
        action_mask: &[bool],
        steps_left: Option<u64>,
        rng: &mut Rng,
    ) -> Result<Label> {
        let index = |action: Label| match action {
            Label::Int(number) => usize::try_from(number).ok().filter(|&index| index < action_mask.len()),
            _ => None,
        };
        let numbered: Option<Vec<_>> = self.actions.iter().map(index).collect();
        if numbered.is_none() && action_mask.len() != self.actions.len() {
            invalid!("the action mask has {} entries for {} actions", action_mask.len(), self.actions.len());
        }
        let place = |action: usize| numbered.as_ref().map_or(action, |places| places[action]);
        let allowed: Vec<_> =
            (0..self.actions.len() as u32).filter(|&action| action_mask[place(action as usize)]).collect();
        let open: Vec<_> = (0..action_mask.len() as u32).filter(|&place| action_mask[place as usize]).collect();
        if open.is_empty() {
            invalid!("the action mask allows no action");
        }
        if let Some(chosen) = self.checked_sample(&observation.into(), Some(&allowed), steps_left, rng)? {
            return Ok(self.actions.get(chosen));
        }
        let fallback = self.fallback_among(Some(&open), |action| Some(place(action as usize) as u32));
        let any = fallback.unwrap_or_else(|| open[rng.random_range(0..open.len())] as usize);
        Ok(if numbered.is_some() { any.into() } else { self.actions.get(any) })
    }

    fn checked_sample(
        &self,
        observation: &Observation,
        allowed: Option<&[u32]>,
        steps_left: Option<u64>,
        rng: &mut Rng,
    ) -> Result<Option<usize>> {
        let chosen = self.sample(observation, allowed, steps_left.unwrap_or(u64::MAX), rng)?;
        if chosen.is_none() && self.is_plain_table() && !self.table().states.is_empty() {
            let (state, example) = (observation.label(), self.table().states.get(0));
            let shown = || shortened(&state.to_string());
            match self.table().states.find(&state) {
                Some(_) => {}
                None if !observation.labels().any(|label| self.table().states.could_hold(&label)) => {
                    invalid!("'{}' is not shaped like the policy's states, which look like '{example}'", shown())
                }
                None if self.table().is_complete => invalid!(
                    "the policy was made for a problem that has no state '{}', or does not reach it; its states look like '{example}'",
                    shown()
                ),
                None => {}
            }
        }
        Ok(chosen)
    }

    /// The first action of its fallback that is `allowed`, or else the first that is; or none if it has no fallback.
    /// `place` turns its own actions into the caller's numbering, which `allowed` and the result use.
    pub(crate) fn fallback_among(&self, allowed: Option<&[u32]>, place: impl Fn(u32) -> Option<u32>) -> Option<usize> {
        let mut ranked = self.fallback().iter().filter_map(|&action| place(action));
        let first = allowed.and_then(<[u32]>::first).copied().filter(|_| !self.fallback().is_empty());
        ranked
            .find(|action| allowed.is_none_or(|allowed| allowed.contains(action)))
            .or(first)
            .map(|action| action as usize)
    }

    /// The index of an action among `allowed` for `observation`, if the policy has one.
    pub(crate) fn sample(
        &self,
        observation: &Observation,
        allowed: Option<&[u32]>,
        steps_left: u64,
        rng: &mut Rng,
    ) -> Result<Option<usize>> {
        let state = match &self.kind {
            PolicyKind::Greedy(function) => return function.best_action_at(observation, allowed),
            PolicyKind::Rule(rule, code) => {
                let action = rule.choose(code, &observation.label())?;
                if allowed.is_some_and(|allowed| !allowed.contains(&(action as u32))) {
                    invalid!(
                        "state '{}' does not allow the policy's action '{}'",
                        observation.label(),
                        self.actions.get(action)
                    );
                }
                return Ok(Some(action));
            }
            PolicyKind::Table(PolicyTable { bins: Some(bins), states, .. }) => {
                states.find(&bins.state_of(&observation.point()?)?)
            }
            PolicyKind::Table(table) => observation.labels().find_map(|label| table.states.find(&label)),
        };
        let entries = state.map_or(&[][..], |state| self.entries_at(state, steps_left));
        let is_allowed = |entry: &Entry| allowed.is_none_or(|allowed| allowed.contains(&entry.action));
        if entries.iter().all(is_allowed) {
            return Ok(pick(entries, rng).map(|entry| entry.action as usize));
        }
        let mut entries: Vec<_> = entries.iter().copied().filter(is_allowed).collect();
        let total: f64 = entries.iter().map(|entry| entry.probability).sum();
        entries.iter_mut().for_each(|entry| entry.probability /= total);
        Ok(pick(&entries, rng).map(|entry| entry.action as usize))
    }
}
