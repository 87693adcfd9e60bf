//! Settling one strongly connected component at a time, each after those that it leads to (Dai and Goldsmith 2007).
//!
//! Each state carries its own error forward, so the bound costs no second pass, and a tiny value keeps its digits.

use std::ops::ControlFlow;

use super::few_loops;
use super::part::{Part, Settled};
use super::reductions::Reducer;
use super::unending::{Endless, Unending};
use crate::model::Dynamics;
use crate::solve::job::{Answer, Job, Status};
use crate::solve::operator::Sweep;
use crate::solve::stored::{Bellman, two_sum};
use crate::solve::tolerance::{NEGLIGIBLE, Tolerance};
use crate::support::{Extent, NONE, each_component};

/// A component has few loops if no more than this share of its states is returned to.
const FEW_LOOPS: f64 = 0.25;
/// Covers the rounding of the errors themselves, along the longest path that a model can have.
const MARGIN: f64 = 1.0 + 1e-6;

struct Pass<'a, 'j, 'm, 'w> {
    bellman: Bellman<'a>,
    reducer: Reducer,
    tolerance: &'a Tolerance,
    /// Whether each component must keep to its share of the tolerance, even if that needs refinement.
    is_strict: bool,
    job: &'j mut Job<'m, 'w>,
    settled: Vec<Settled>,
    policy: Vec<u32>,
    /// The place of each state in the component that is being settled. It is empty until one has several.
    place: Vec<u32>,
    /// How many states are not terminal.
    live: Option<usize>,
    /// The limit that a component has stopped at.
    halt: Option<Status>,
}

enum Stop {
    Endless(Endless),
    Interrupted,
    /// The model is one hard component, which need not be copied.
    Whole,
}

/// The answer, unless the model is better solved whole.
pub(super) fn by_components(
    dynamics: &Dynamics,
    reducer: Reducer,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Result<Option<Answer>, Endless> {
    let (bellman, states) = (Bellman::new(dynamics, 1.0), dynamics.states());
    let (mut aim, mut is_strict) = (tolerance.clone(), false);
    loop {
        let (settled, policy) = (vec![Settled::default(); states + 1], vec![NONE; states]);
        let mut pass = Pass {
            bellman,
            reducer,
            tolerance: &aim,
            is_strict,
            job,
            settled,
            policy,
            place: Vec::new(),
            live: None,
            halt: None,
        };
        match pass.run() {
            ControlFlow::Continue(()) => {}
            ControlFlow::Break(Stop::Endless(endless)) => return Err(endless),
            ControlFlow::Break(Stop::Whole) => return Ok(None),
            ControlFlow::Break(Stop::Interrupted) => pass.give_up(),
        }
        let (has_loops, halt) = (!pass.place.is_empty(), pass.halt);
        let mut answer = pass.answer(tolerance);
        if answer.status == Status::Converged || halt.is_some() {
            answer.status = halt.filter(|_| answer.status != Status::Converged).unwrap_or(answer.status);
            if job.trace.is_empty() {
                job.iterations = job.iterations.max(1);
                job.record(&Sweep { residual: Extent::ZERO, changed: 0, rounding: 0.0 }, answer.bound);
            }
            job.record_bound(answer.bound);
            return Ok(Some(answer));
        } else if !has_loops || is_strict {
            return Ok(None);
        }
        // Now that the values are known, so is the bound that they need.
        (aim, is_strict) = (Tolerance::absolute(answer.tolerance), true);
    }
}

impl Pass<'_, '_, '_, '_> {
    fn run(&mut self) -> ControlFlow<Stop> {
        let (dynamics, mut done, mut reported) = (self.bellman.dynamics, 0, 0);
        each_component(
            dynamics.states(),
            |state| dynamics.successors(state),
            |members| {
                match members {
                    &mut [state] => self.settle_one(state as usize)?,
                    _ => self.settle_several(members)?,
                }
                done += members.len();
                if members.len() > 1 || done >= reported + 4096 {
                    reported = done;
                    if self.job.monitor.report("states", done as u64, Some(done as f64 / dynamics.states() as f64)) {
                        return ControlFlow::Break(Stop::Interrupted);
                    }
                }
                ControlFlow::Continue(())
            },
        )
    }

    /// Leaves the states that are not settled with any action, and no bound.
    fn give_up(&mut self) {
        for (state, pair) in self.bellman.myopic_policy().into_iter().enumerate() {
            if self.policy[state] != pair && self.policy[state] == NONE {
                (self.policy[state], self.settled[state].error) = (pair, f64::INFINITY);
            }
        }
        self.halt = Some(Status::Interrupted);
    }

    /// It has converged if each value is within the `tolerance` for the whole model, or has as many digits as that asks.
    fn answer(self, tolerance: &Tolerance) -> Answer {
        let (Self { bellman, settled, policy, .. }, bound) = (self, |own: &Settled| 2.0 * MARGIN * own.error);
        let wanted = tolerance.at(bellman.paid(&policy), |state| settled[state].value);
        let (values, largest) =
            (settled.iter().map(|own| own.value).collect(), settled.iter().map(bound).fold(0.0, f64::max));
        if largest <= wanted {
            return Answer::bounded(values, policy, largest, wanted);
        }
        let least = if tolerance.relative.is_some() { wanted.max(NEGLIGIBLE) } else { wanted };
        let is_met = settled.iter().all(|own| bound(own) <= tolerance.leeway * least.max(tolerance.of(own.value)));
        Answer::bounded_by_state(
            values,
            policy,
            settled.iter().map(bound).collect(),
            if is_met { largest } else { wanted },
        )
    }

    /// Q(s,a) with its error and any self-loop solved, unless the pair never leaves its state.
    #[inline(always)]
    fn q(&self, state: usize, pair: usize) -> Option<Settled> {
        let Self { bellman, settled, .. } = self;
        let (row, reward) = (bellman.dynamics.row(pair), bellman.reward[pair]);
        // Long runs of sure steps would add up a bound on their rounding, so it is worked out exactly.
        if let &[next] = row.next {
            let Settled { value, error } = settled[next as usize];
            let [value, lost] = two_sum(reward, value);
            return (next as usize != state)
                .then(|| Settled { value, error: error + lost.abs() + bellman.error_of_reward(pair) });
        }
        let (mut sum, mut size, mut carried, mut leaving, mut loops) = (0.0, 0.0, 0.0, 0.0, false);
        for (next, chance) in row.iter() {
            let Settled { value, error } = settled[next];
            (sum, size, carried) = (sum + chance * value, size + value.abs() * chance, carried + chance * error);
            (leaving, loops) = if next == state { (leaving, true) } else { (leaving + chance, loops) };
        }
        let rounding = bellman.error_of_row(row.next.len());
        let is_exact = size == 0.0
            && row.next.iter().all(|&next| settled[next as usize].value == 0.0 && settled[next as usize].error == 0.0);
        let underflow = if is_exact { 0.0 } else { f64::MIN_POSITIVE };
        let (value, error) =
            (reward + sum, carried + rounding * (size + carried) + bellman.error_of_reward(pair) + underflow);
        match loops {
            false => Some(Settled { value, error }),
            true => (leaving > 0.0).then(|| Settled {
                value: value / leaving,
                error: (error + rounding * (size + reward.abs())) / leaving,
            }),
        }
    }

    #[inline(always)]
    fn settle_one(&mut self, state: usize) -> ControlFlow<Stop> {
        let (pairs, reward) = (self.bellman.dynamics.pairs(state), self.bellman.reward);
        if pairs.is_empty() {
            return ControlFlow::Continue(());
        }
        let (mut best, mut chosen, mut excess) =
            (Settled { value: f64::NEG_INFINITY, error: 0.0 }, pairs.start, 0.0f64);
        let mut is_staying = false;
        for pair in pairs.clone() {
            let (q, stays) = match self.q(state, pair) {
                Some(q) => (q, false),
                None => match self.reducer.unending.value(reward[pair]) {
                    Some(value) => (Settled { value, error: 0.0 }, true),
                    None => return ControlFlow::Break(Stop::Endless(Endless { state, cancels: false })),
                },
            };
            // The most by which any true Q exceeds the best so far. `max` passes over the NaN of infinite values.
            if q.value > best.value || (is_staying && q.value == best.value) {
                (excess, best, chosen, is_staying) = (q.error.max(excess + (best.value - q.value)), q, pair, stays);
            } else {
                excess = excess.max(q.error + (q.value - best.value));
            }
        }
        if best.value == f64::NEG_INFINITY {
            // Every action is as bad as another in a doomed state; it takes the one that loses least now.
            chosen = pairs.fold(chosen, |best, pair| if reward[pair] > reward[best] { pair } else { best });
        }
        self.settled[state] =
            Settled { value: best.value, error: if best.value.is_finite() { excess.max(best.error) } else { 0.0 } };
        self.policy[state] = chosen as u32;
        ControlFlow::Continue(())
    }

    fn number(&mut self, members: &[u32]) {
        members.iter().zip(0..).for_each(|(&state, place)| self.place[state as usize] = place);
    }

    /// Settles a component in which nothing beats staying for ever, if each state has a pair that keeps that value.
    /// This is where a chance is 0, or an expected reward infinite.
    fn settle_by_staying(&mut self, members: &[u32]) -> Option<()> {
        let (dynamics, value) =
            (self.bellman.dynamics, self.reducer.unending.value(0.0).filter(|&value| value >= 0.0)?);
        // Those that are not settled yet are the members, and stand at 0.
        let after = |pair: usize| {
            dynamics.row(pair).next.iter().map(|&next| (self.place[next as usize] != NONE, self.settled[next as usize]))
        };
        let keeps = |&pair: &usize| {
            (value > 0.0 || dynamics.reward[pair] == 0.0)
                && after(pair).all(|(is_member, next)| is_member || next.value == value)
        };
        let (mut chosen, mut error) = (Vec::new(), 0.0f64);
        for pairs in members.iter().map(|&state| dynamics.pairs(state as usize)) {
            chosen.push(pairs.clone().find(keeps)? as u32);
            for pair in pairs.filter(|_| value == 0.0) {
                let is_no_better = dynamics.reward[pair] <= 0.0 && dynamics.reward_error_of(pair).absolute == 0.0;
                error = after(pair)
                    .try_fold(error, |error, (_, next)| (next.value <= 0.0).then(|| error.max(next.error + next.value)))
                    .filter(|_| is_no_better)?;
            }
        }
        for (&state, pair) in members.iter().zip(chosen) {
            (self.settled[state as usize], self.policy[state as usize], self.place[state as usize]) =
                (Settled { value, error }, pair, NONE);
        }
        Some(())
    }

    /// Whether few of the `members` are led to from themselves or from those before them.
    fn has_few_loops(&self, members: &[u32]) -> bool {
        let (mut is_returned_to, mut left) =
            (vec![false; members.len()], (FEW_LOOPS * members.len() as f64).ceil() as usize);
        members.iter().zip(0..).all(|(&state, own)| {
            let places = self.bellman.dynamics.successors(state as usize).iter().map(|&next| self.place[next as usize]);
            let new = places.filter(|&place| {
                place != NONE && place > own && !std::mem::replace(&mut is_returned_to[place as usize], true)
            });
            left.checked_sub(new.count()).map(|rest| left = rest).is_some()
        })
    }

    #[inline(never)]
    fn settle_several(&mut self, members: &mut [u32]) -> ControlFlow<Stop> {
        let (dynamics, unending) = (self.bellman.dynamics, self.reducer.unending);
        self.place.resize(dynamics.states() + 1, NONE);
        self.number(members);
        if self.settle_by_staying(members).is_some() {
            return ControlFlow::Continue(());
        }
        let share = members.len() as f64 / dynamics.states() as f64;
        // Errors add up along a path, so its share of the states is its share of the tolerance. But few paths meet many
        // components, so at first one that rounding keeps from its share may use more.
        let mut tolerance = self.tolerance.times(0.25 * share);
        tolerance.leeway /= if self.is_strict { 1.0 } else { share };

        // Its check proves that no loop gains, but not that there is no loop at all.
        let may_lose = |&state: &u32| dynamics.pairs(state as usize).any(|pair| dynamics.reward[pair] < 0.0);
        if self.has_few_loops(members) && !(unending == Unending::Best && members.iter().any(may_lose)) {
            let part = Part::new(dynamics, members, &self.place, &self.settled);
            let is_plain = part.dynamics.shape.has_endings && part.dynamics.states() == members.len();
            let solve = || few_loops::solve(&part.dynamics, part.exits.low, &tolerance, self.job.monitor);
            if let Some(answer) = is_plain.then(solve).flatten() {
                self.keep(members, &part, &answer);
                return ControlFlow::Continue(());
            }
        }
        if members.len()
            == *self
                .live
                .get_or_insert_with(|| (0..dynamics.states()).filter(|&state| !dynamics.is_over(state)).count())
        {
            return ControlFlow::Break(Stop::Whole);
        }

        // Elimination does best in the model's own order.
        members.sort_unstable();
        self.number(members);
        let part = Part::new(dynamics, members, &self.place, &self.settled);
        if let [(start, chance)] = self.tolerance.start[..] {
            tolerance.start.extend(Some((self.place[start as usize], chance)).filter(|start| start.0 != NONE));
        }
        let mut own = Job { max_iterations: self.job.max_iterations, ..self.job.aside() };
        let answer = match self.reducer.solve(&part.dynamics, &tolerance, &mut own) {
            Ok(answer) => answer,
            Err(endless) => {
                return ControlFlow::Break(Stop::Endless(Endless {
                    state: members[endless.state] as usize,
                    ..endless
                }));
            }
        };
        let Job { iterations, trace, .. } = own;
        if iterations > self.job.iterations {
            (self.job.iterations, self.job.trace) = (iterations, trace);
        }
        self.halt = self
            .halt
            .or(Some(answer.status).filter(|status| !matches!(status, Status::Converged | Status::RoundingLimit)));
        self.keep(members, &part, &answer);
        ControlFlow::Continue(())
    }

    fn keep(&mut self, members: &[u32], part: &Part, answer: &Answer) {
        for (place, &state) in members.iter().enumerate() {
            let (state, value, own) = (state as usize, answer.values[place], answer.bound_at(place));
            let error = if value.is_finite() { own + part.inherited_error(value.abs() + own) } else { 0.0 };
            let offset = answer.policy[place] - part.dynamics.first_pair[place];
            (self.settled[state], self.place[state]) = (Settled { value, error }, NONE);
            self.policy[state] = self.bellman.dynamics.first_pair[state] + offset;
        }
    }
}
