//! Solving from the start state without listing every state, as LAO* does (Hansen and Zilberstein 2001).
//!
//! The listed part of the problem is an ordinary model in which each state on the fringe is terminal and worth an
//! optimistic estimate. Solving it bounds the true value from above. Evaluating its policy with the fringe worth the
//! least possible bounds it from below. Until the two meet, the fringe is pushed back where the policy goes, or nearly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::job::Status;
use super::settings::SolveSettings;
use super::solution::Solution;
use super::tolerance::{DEFAULT_TOLERANCE, RELATIVE_TOLERANCE};
use crate::model::{Listing, Model, Rules};
use crate::policy::{Entry, Policy};
use crate::space::{Label, Labels, distinct};
use crate::support::{Error, Monitor, Result, Settings, invalid, limits, settings, text};

/// The settings of [`plan`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlanSettings {
    /// The discount, if the rules bring none.
    pub discount: Option<f64>,
    /// How close the two bounds must come. By default that is 1e-6, and less where the start value is small.
    pub tolerance: Option<f64>,
    /// Stop short after meeting this many states.
    #[serde(deserialize_with = "settings::optional_count")]
    pub max_states: Option<u64>,
}

impl Settings for PlanSettings {}

/// A policy for the states that matter from the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// It has an entry for each listed state that it can reach.
    pub policy: Policy,
    /// The middle of the interval, or its upper end if it has no lower one.
    pub start_value: f64,
    /// The policy earns at least the first from the start, and no policy earns more than the second, provided that the
    /// estimates were optimistic.
    pub interval: (f64, f64),
    /// The width of the interval.
    pub error_bound: f64,
    /// The tolerance that applied.
    pub tolerance: f64,
    /// The discount that applied.
    pub discount: f64,
    /// Why it stopped.
    pub status: Status,
    /// How many states were met.
    pub states: u64,
    /// How many times the listed part was solved.
    pub iterations: u64,
}

/// Solves `rules` from their start. They must give an [`estimate`](Rules::estimate) or a
/// [`reward_range`](Rules::reward_range).
pub fn plan(rules: impl Rules, settings: &PlanSettings) -> Result<Plan> {
    Monitor::default().plan(rules, settings)
}

/// What [`Monitor::plan_or_list`] made of some rules.
#[derive(Clone, Debug)]
pub enum Approach {
    /// They were solved from their start.
    Planned(Plan),
    /// They were listed, and are still to be solved.
    Listed(Model),
}

struct Search<R: Rules> {
    listing: Listing<R>,
    discount: f64,
    /// The lowest and highest value that the range of rewards allows.
    extremes: (f64, f64),
    /// The best upper bound known for each state met.
    values: Vec<f64>,
    /// The rows of each state that has been expanded.
    expanded: Vec<Option<Range<usize>>>,
}

impl Monitor<'_> {
    /// How the command and Python solve rules: by [`plan`], unless the settings need a whole table or the caller
    /// `wants_table`.
    pub fn plan_or_list(
        &mut self,
        rules: impl Rules,
        settings: &SolveSettings,
        max_states: Option<u64>,
        wants_table: bool,
    ) -> Result<Approach> {
        if wants_table || settings.need_listing() {
            let max_states = max_states.map_or(limits::LISTED_STATES, |states| states as usize);
            return Model::from_rules(rules, max_states, self).map(Approach::Listed);
        }
        let SolveSettings { discount, tolerance, .. } = *settings;
        self.plan(rules, &PlanSettings { discount, tolerance, max_states }).map(Approach::Planned)
    }

    /// [`plan`], watched.
    pub fn plan(&mut self, rules: impl Rules, settings: &PlanSettings) -> Result<Plan> {
        let discount = settings::checked_discount(settings.discount.or(rules.discount()))?;
        let usual = |value: f64| DEFAULT_TOLERANCE.min(RELATIVE_TOLERANCE * value.abs()).max(f64::MIN_POSITIVE);
        let tolerance_at = |value: f64| settings.tolerance.unwrap_or(usual(value));
        let max_states = settings.max_states.map_or(limits::LISTED_STATES, |states| states as usize);
        let solving =
            |tolerance: f64| SolveSettings { tolerance: Some(tolerance / 8.0), ..SolveSettings::discounted(discount) };
        let (low, high) = rules.reward_range();
        if low.is_nan() || high.is_nan() || low > high {
            invalid!("the range of rewards is from {low} to {high}; give the lowest first");
        }
        // An episode may end at once, so 0 is always within reach.
        let for_ever = |reward: f64| if reward == 0.0 { 0.0 } else { reward / (1.0 - discount) };
        let extremes = (for_ever(low.min(0.0)), for_ever(high.max(0.0)));
        let mut search =
            Search { listing: Listing::new(rules), discount, extremes, values: Vec::new(), expanded: Vec::new() };
        search.estimate_new_states()?;

        for iterations in 1.. {
            let expected = tolerance_at(search.values[0]);
            search.grow(expected, max_states, self)?;
            let upper = self.solve(&search.model(|state| search.values[state])?, &solving(expected))?;
            let mut tolerance = tolerance_at(upper.start_value());
            search.values.copy_from_slice(upper.values());
            let policy = upper.policy();
            let (reached, is_closed) = search.reach(&policy);
            let lower = match is_closed {
                true => upper.start_value() - 2.0 * upper.start_error_bound(),
                false if extremes.0.is_finite() => {
                    let cautious = self.evaluate(&search.model(|_| extremes.0)?, &policy, &solving(tolerance))?;
                    cautious.start_value() - cautious.start_error_bound()
                }
                false => f64::NEG_INFINITY,
            };
            let interval = (lower, upper.start_value() + upper.start_error_bound());
            let error_bound = if interval.1 == f64::NEG_INFINITY { 0.0 } else { interval.1 - interval.0 };
            let mut status = match () {
                () if error_bound <= tolerance => Status::Converged,
                () if self.should_stop() => Status::Interrupted,
                () if is_closed && expected <= 2.0 * tolerance => Status::RoundingLimit,
                () if !is_closed && search.values.len() >= max_states => Status::StateLimit,
                () => continue,
            };
            // A start value of 0 has no digits to get right, and a huge one has none as small as 1e-6.
            let is_limit = matches!(status, Status::RoundingLimit | Status::StateLimit) && settings.tolerance.is_none();
            let rounding = if is_closed { RELATIVE_TOLERANCE * upper.start_value().abs() } else { 0.0 };
            if is_limit && error_bound <= usual(search.least_payment()).max(rounding) {
                (status, tolerance) = (Status::Converged, error_bound);
            }
            let start_value =
                if is_closed || !lower.is_finite() { upper.start_value() } else { 0.5 * (interval.0 + interval.1) };
            let (policy, states) = (search.labelled(&upper, &reached)?, search.values.len() as u64);
            return Ok(Plan {
                policy,
                start_value,
                interval,
                error_bound,
                tolerance,
                discount,
                status,
                states,
                iterations,
            });
        }
        unreachable!("the states are capped")
    }
}

impl<R: Rules> Search<R> {
    fn estimate_new_states(&mut self) -> Result<()> {
        let Listing { rules, states, .. } = &mut self.listing;
        for state in states.iter().skip(self.values.len()) {
            let estimate = rules.estimate(state, self.discount)?;
            let value = estimate.map_or(self.extremes.1, |estimate| estimate.min(self.extremes.1));
            match estimate {
                Some(estimate) if !estimate.is_finite() => {
                    invalid!("state '{}': the estimate is {estimate}; it must be finite", label(state))
                }
                None if !value.is_finite() => invalid!(
                    "nothing bounds the value of states that are not listed; give an optimistic estimate, or a range of \
                     rewards (whose top must be at most 0 if there is no discount)"
                ),
                _ => self.values.push(value),
            }
        }
        self.expanded.resize(self.values.len(), None);
        Ok(())
    }

    /// The size of the smallest reward met that is not 0, or else of the largest possible.
    fn least_payment(&self) -> f64 {
        let sizes = self.listing.rows.reward.iter().map(|reward| reward.abs()).filter(|&size| size > 0.0);
        sizes.reduce(f64::min).unwrap_or(self.listing.rules.reward_range().1)
    }

    fn expand(&mut self, state: usize) -> Result<()> {
        let first = self.listing.rows.state.len();
        self.listing.expand(state)?;
        let (low, high) = self.listing.rules.reward_range();
        if let Some(reward) = self.listing.rows.reward[first..].iter().find(|&&reward| reward < low || reward > high) {
            let state = label(&self.listing.states[state]);
            invalid!("state '{state}' pays {}, outside the range of rewards that was given", text::number(*reward));
        }
        self.expanded[state] = Some(first..self.listing.rows.state.len());
        self.estimate_new_states()
    }

    /// Expands about half as many states again, in order of the value that is given up on the way to them, as A* would;
    /// and among equals, those that weigh most at the start.
    fn grow(&mut self, tolerance: f64, max_states: usize, monitor: &mut Monitor) -> Result<()> {
        let wanted = max_states.min(self.values.len() * 3 / 2 + 64);
        let negligible = 0.01 * tolerance / (self.extremes.1 - self.extremes.0) / wanted as f64;
        let mut is_done = vec![false; self.values.len()];
        let mut queue = BinaryHeap::from([(Reverse(0u64), 1f64.to_bits(), 0)]);
        let mut grown = 0;
        while let Some((Reverse(given_up), weight, state)) = queue.pop() {
            if std::mem::replace(&mut is_done[state], true) {
                continue;
            }
            if self.expanded[state].is_none() {
                if grown > 0
                    && (self.values.len() >= wanted || monitor.report("states", self.values.len() as u64, None))
                {
                    break;
                }
                if grown > 0 && f64::from_bits(weight) < negligible {
                    continue;
                }
                self.expand(state)?;
                is_done.resize(self.values.len(), false);
                grown += 1;
            }
            let (rows, own) = (&self.listing.rows, self.expanded[state].clone().unwrap_or_default());
            let mut first = own.start;
            for action in rows.action[own].chunk_by(PartialEq::eq) {
                let outcomes = first..first + action.len();
                first = outcomes.end;
                let worth = |row: usize| {
                    rows.probability[row] * (rows.reward[row] + self.discount * self.values[rows.next[row] as usize])
                };
                let loss = (self.values[state] - outcomes.clone().map(worth).sum::<f64>()) / tolerance;
                for row in outcomes.filter(|&row| !is_done[rows.next[row] as usize]) {
                    let weight = f64::from_bits(weight) * self.discount * rows.probability[row];
                    let given_up = Reverse(given_up.saturating_add(loss as u64));
                    queue.push((given_up, weight.to_bits(), rows.next[row] as usize));
                }
            }
        }
        Ok(())
    }

    /// The listed part, with each state on the fringe worth `fringe`.
    fn model(&self, fringe: impl Fn(usize) -> f64) -> Result<Model> {
        let (listed, mut rows) = (&self.listing.rows, crate::model::Rows::default());
        for (state, own) in self.expanded.iter().enumerate() {
            if own.is_none() {
                rows.push(state as u32, Model::NO_ACTION, Model::END, 1.0, fringe(state));
            }
            for row in own.clone().unwrap_or_default() {
                let (action, next) = (listed.action[row], listed.next[row]);
                rows.push(state as u32, action, next, listed.probability[row], listed.reward[row]);
            }
        }
        // Labels are dear, and only needed to name the state in a fault.
        let (states, actions) = (&self.listing.states, &self.listing.actions);
        let numbered = rows.clone().build(Labels::range(states.len()), Labels::range(actions.len()));
        let model =
            numbered.or_else(|_| rows.build(states.iter().cloned().collect(), actions.iter().cloned().collect()));
        model.map_err(Error::without_row)?.with_start([(0, 1.0)])
    }

    /// The expanded states that the policy can reach, and whether it can reach no others.
    fn reach(&self, policy: &Policy) -> (Vec<usize>, bool) {
        let rows = &self.listing.rows;
        let mut is_met = vec![false; self.values.len()];
        let (mut reached, mut open, mut is_closed) = (Vec::new(), vec![0], true);
        while let Some(state) = open.pop() {
            match &self.expanded[state] {
                _ if std::mem::replace(&mut is_met[state], true) => {}
                None => is_closed = false,
                Some(own) => {
                    reached.push(state);
                    let chosen = own.clone().filter(|&row| policy.choice(state) == Some(rows.action[row] as usize));
                    open.extend(chosen.map(|row| rows.next[row] as usize));
                }
            }
        }
        (reached, is_closed)
    }

    fn labelled(&self, solution: &Solution, reached: &[usize]) -> Result<Policy> {
        let policy = solution.policy();
        let entries =
            reached.iter().enumerate().filter_map(|(place, &state)| Some((place, Entry::sure(policy.choice(state)?))));
        let states = distinct("states", reached.iter().map(|&state| label(&self.listing.states[state])))?;
        let actions = distinct("actions", self.listing.actions.iter().cloned())?;
        let values = reached.iter().map(|&state| solution.values()[state]).collect();
        Ok(Policy::assemble(Labels::from_iter(states), Labels::from_iter(actions), entries)
            .with_values(values)
            .completed())
    }
}

fn label<S: Clone + Into<Label>>(state: &S) -> Label {
    state.clone().into()
}
