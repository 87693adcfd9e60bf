//! Estimating a value: on all the rows for a fixed policy, and cross-fitted for one that the rows chose.

use super::empirical::Subsample;
use super::folds::{FOLDS, cross_fit};
use super::influence::{Influence, Linearised};
use super::planning::{Planner, Staged, StagedPolicy, Valuation};
use crate::support::{Extent, Monitor, NONE, Result, dot};

/// A small log is split this many times, which averages out the noise of the split. A large one has little.
const MOST_REPEATS: usize = 12;
const REPEATED_TRANSITIONS: usize = 200_000;

/// All in rewards.
#[derive(Clone)]
pub(super) struct OffPolicyEstimate {
    pub value: f64,
    /// The value of each state that the errors were measured with.
    pub values: Vec<f64>,
    pub influence: Influence,
    /// The variance that is due to the splits.
    pub split_variance: f64,
    pub unknown: Unknown,
}

/// The part of a value that no row speaks for.
#[derive(Clone, Copy, Default)]
pub(super) struct Unknown {
    /// The discounted chance of leaving what the rows show.
    pub chance: f64,
    /// How much less, and how much more, the policy may be worth for that.
    margins: [f64; 2],
}

impl Unknown {
    pub fn margins(self) -> [f64; 2] {
        self.margins.map(|margin| margin.max(0.0))
    }

    fn add(&mut self, other: Self, share: f64) {
        self.chance += share * other.chance;
        self.margins = [0, 1].map(|side| self.margins[side] + share * other.margins[side]);
    }
}

pub(super) struct Estimator<'a> {
    pub planner: &'a Planner<'a>,
    /// What was done, and its values.
    pub behaviour: StagedPolicy,
    pub logged: Staged,
    /// What a state with no rows may be worth: anything that a row leads to. An action that was never tried in its
    /// state may be as bad or as good as the rewards allow.
    state_range: Vec<Extent>,
    action_range: Vec<Extent>,
}

/// One fold's estimate.
struct Fold {
    linear: Linearised,
    variances: Vec<f64>,
    values: Vec<f64>,
    value: f64,
    /// What all the rows, some of which chose it, claim for its policy.
    claim: f64,
    unknown: Unknown,
}

impl<'a> Estimator<'a> {
    /// Returns it with the estimate of what was done.
    pub fn new(planner: &'a Planner, worst_loss: Option<f64>, monitor: &mut Monitor) -> (Self, OffPolicyEstimate) {
        let (model, sample) = (planner.model, &planner.model.logged.all);
        let policy = planner.behaviour(sample);
        let valuation =
            planner.evaluate(sample, (&policy, &model.log.start), |left, _| planner.unknown.at(left)[0], monitor);
        let (state_range, action_range) = ranges(planner, &valuation.values, worst_loss).unzip();
        let own = Self { planner, behaviour: policy, logged: valuation.values.clone(), state_range, action_range };
        let (linear, unknown) = own.linearise((sample, sample), &own.behaviour, &valuation);
        let (values, influence) = (valuation.values.first().to_vec(), Influence::new(model, &linear, true));
        (own, OffPolicyEstimate { value: linear.value(model, sample), values, influence, split_variance: 0.0, unknown })
    }

    /// What a policy is taken to be worth where it leaves what it has `seen`. An untried action is taken to be no
    /// different. In an unknown state it acts blindly, which is no better than what other rows show was done there.
    fn beyond(&self, seen: &Subsample, left: usize, state: usize) -> f64 {
        let logged = self.logged.at(left)[state];
        if self.planner.model.has_rows(seen, state) { logged } else { logged.min(self.planner.unknown.at(left)[0]) }
    }

    fn guess(&self, ranges: &[Extent], left: usize, value: f64) -> Unknown {
        let range = ranges[left.min(ranges.len() - 1)];
        Unknown { chance: 1.0, margins: [(value - range.low).max(0.0), (range.high - value).max(0.0)] }
    }

    /// `seen` has the rows of the states that the policy knows.
    fn linearise(
        &self,
        (sample, seen): (&Subsample, &Subsample),
        policy: &StagedPolicy,
        valuation: &Valuation,
    ) -> (Linearised, Unknown) {
        let mut unknown = Unknown::default();
        let linear = Linearised::new(self.planner, (sample, policy), valuation, |left, state, chance| {
            let ranges = if self.planner.model.has_rows(seen, state) { &self.action_range } else { &self.state_range };
            let value = self.beyond(seen, left, state);
            let mut guess = self.guess(ranges, left, value);
            if !self.planner.model.has_rows(seen, state) && self.planner.model.has_rows(sample, state) {
                guess.margins[1] = self.logged.at(left)[state] - value;
            }
            unknown.add(guess, chance);
            value
        });
        (linear, unknown)
    }

    /// The value of a policy on the empirical model. For a policy that the rows did not choose, no estimate is sharper.
    pub fn plug_in(&self, policy: &StagedPolicy, monitor: &mut Monitor) -> (OffPolicyEstimate, Valuation) {
        let (model, sample) = (self.planner.model, &self.planner.model.data().all);
        let valuation = self.planner.evaluate(
            sample,
            (policy, &model.log.start),
            |left, state| self.beyond(sample, left, state),
            monitor,
        );
        let (linear, unknown) = self.linearise((sample, sample), policy, &valuation);
        let (values, influence) = (valuation.values.first().to_vec(), Influence::new(model, &linear, false));
        (
            OffPolicyEstimate { value: linear.value(model, sample), values, influence, split_variance: 0.0, unknown },
            valuation,
        )
    }

    /// The mean value of the policies that `choose` makes from most of the episodes, each evaluated on the rest.
    /// Returns it with what all the rows claim for those policies.
    pub fn cross_fitted(
        &self,
        choose: impl Fn(&Subsample, &mut Monitor) -> StagedPolicy + Sync,
        seed: u64,
        monitor: &mut Monitor,
    ) -> Result<(OffPolicyEstimate, f64)> {
        let model = self.planner.model;
        let size = model.next.len() * self.planner.horizon.unwrap_or(1);
        let repeats = (REPEATED_TRANSITIONS / size).clamp(2, MOST_REPEATS);
        let share = 1.0 / (repeats * FOLDS) as f64;
        let (mut mean, mut values, mut unknown) =
            (Linearised::zero(model), vec![0.0; model.states() + 1], Unknown::default());
        let [mut variances, mut squared_weights] = [(); 2].map(|()| vec![0.0; model.action.len()]);
        let (mut estimates, mut claim) = (Vec::new(), 0.0);
        let fold = |held, monitor: &mut Monitor| {
            let held = model.sample(held);
            let kept = model.rest(&held);
            self.fold(choose(&kept, monitor), &kept, &held, monitor)
        };
        cross_fit((repeats, seed), size, monitor, fold, |fold| {
            mean.add(&fold.linear, share);
            unknown.add(fold.unknown, share);
            values.iter_mut().zip(fold.values).for_each(|(mean, value)| *mean += share * value);
            variances.iter_mut().zip(fold.variances).for_each(|(mean, variance)| *mean += share * variance);
            squared_weights
                .iter_mut()
                .zip(fold.linear.weight)
                .for_each(|(mean, weight)| *mean += share * weight * weight);
            estimates.push(fold.value);
            claim += share * fold.claim;
        })?;

        // Folds that choose differently have errors that the mean of their weights does not show.
        let mut influence = Influence::new(model, &mean, false);
        let excess = |mean: &f64, of_mean: f64| (mean - of_mean).max(0.0);
        influence.second_order =
            variances.iter().zip(mean.variances(model)).map(|(mean, own)| excess(mean, own)).collect();
        influence.weight_variance =
            squared_weights.iter().zip(&mean.weight).map(|(mean, own)| excess(mean, own * own)).collect();
        let value = share * estimates.iter().sum::<f64>();
        let deviations =
            estimates.chunks(FOLDS).map(|folds| (folds.iter().sum::<f64>() / FOLDS as f64 - value).powi(2));
        let split_variance = deviations.sum::<f64>() / (repeats * (repeats - 1)) as f64;
        Ok((OffPolicyEstimate { value, values, influence, split_variance, unknown }, claim))
    }

    /// Evaluates on `held` a policy that was chosen on `kept`. The rows that chose a pair overestimate it, so they are
    /// kept out of its value, and out of the values and visits that lead to it.
    fn fold(&self, mut policy: StagedPolicy, kept: &Subsample, held: &Subsample, monitor: &mut Monitor) -> Fold {
        let (planner, model, all) = (self.planner, self.planner.model, &self.planner.model.data().all);
        let unseen = (0..model.states()).filter(|&state| !model.has_rows(kept, state));
        for pair in unseen.flat_map(|state| model.pairs(state)) {
            let is_taken = [model.commonest[0], NONE].contains(&model.action[pair]);
            policy.0.iter_mut().for_each(|weights| weights[pair] = is_taken.into());
        }
        let ((smoothed, sample), start) = (self.smoothed(&policy, held), self.held_out_start(kept));
        let valuation =
            planner.evaluate(&sample, (&smoothed, &start), |left, state| self.beyond(kept, left, state), monitor);
        let (mut linear, mut unknown) = self.linearise((all, kept), &policy, &valuation);
        let usual = Linearised::new(planner, (all, &self.behaviour), &valuation, |_, _, _| 0.0);
        // The other start only serves to weigh the gains over what was done.
        let logged = self.logged.first();
        linear.constant += planner.at_start(logged) - dot(&start, &logged[..start.len()]);
        let claim = linear.value(model, all);

        // A pair with no held-out row is taken to gain as much over the logged behaviour as those that have one and
        // were chosen on about as many rows: the weighting-class adjustment for non-response (Little 1986).
        let class = |pair: usize| ((2.0 * kept.tries[pair]).round().max(1.0).log2().ceil() as usize).min(15);
        let (mut value, mut totals) = (linear.constant, [[0.0; 2]; 16]);
        linear.pairs().for_each(|pair| totals[class(pair)][usize::from(held.tries[pair] > 0.0)] += linear.weight[pair]);
        for state in 0..model.states() {
            let visits: f64 = usual.weight[model.pairs(state)].iter().sum();
            let logged = model.pairs(state).map(|pair| usual.term(model, all, pair)).sum::<f64>() / visits;
            for pair in model.pairs(state) {
                let ([absent, present], weight) = (totals[class(pair)], linear.weight[pair]);
                if weight == 0.0 {
                    continue;
                } else if present == 0.0 && model.pairs(state).len() > 1 {
                    unknown.add(Unknown { chance: 0.0, ..self.guess(&self.state_range, usize::MAX, logged) }, weight);
                }
                let factor = if held.tries[pair] > 0.0 { 1.0 + absent / present } else { 0.0 };
                value += weight * logged;
                value += if factor > 0.0 { factor * (linear.term(model, held, pair) - weight * logged) } else { 0.0 };
                linear.scale_pair(model, pair, factor);
            }
        }
        Fold {
            variances: linear.variances(model),
            values: valuation.values.first().to_vec(),
            linear,
            value,
            claim,
            unknown,
        }
    }

    /// The start as the held-out episodes show it. They are one fold, yet have all the starts that `kept` never saw.
    fn held_out_start(&self, kept: &Subsample) -> Vec<f64> {
        let log = self.planner.model.log;
        let is_unseen = |state: usize| {
            log.episodes.is_finite()
                && !self.planner.model.has_rows(kept, state)
                && !self.planner.model.pairs(state).is_empty()
        };
        let unseen: f64 = (0..log.start.len()).filter(|&state| is_unseen(state)).map(|state| log.start[state]).sum();
        let factor = FOLDS as f64 / (FOLDS as f64 * unseen).max(1.0);
        let rest = (1.0 - factor * unseen).max(0.0) / (1.0 - unseen).max(f64::MIN_POSITIVE);
        log.start
            .iter()
            .enumerate()
            .map(|(state, chance)| chance * if is_unseen(state) { factor } else { rest })
            .collect()
    }

    /// A policy and a sample that together follow the held-out rows of `policy`'s pairs, each mixed with a pseudo-row
    /// of the logged behaviour. A pair whose few rows all led back to its own state would otherwise be visited for
    /// ever.
    fn smoothed(&self, policy: &StagedPolicy, held: &Subsample) -> (StagedPolicy, Subsample) {
        let (model, behaviour) = (self.planner.model, self.behaviour.first());
        let smooth = |weights: &Vec<f64>| {
            let mut smoothed = weights.clone();
            for state in 0..model.states() {
                let mut freed = 0.0;
                for pair in model.pairs(state) {
                    let share = weights[pair] / (held.tries[pair] + 1.0);
                    (smoothed[pair], freed) = (smoothed[pair] - share, freed + share);
                }
                model.pairs(state).for_each(|pair| smoothed[pair] += freed * behaviour[pair]);
            }
            smoothed
        };
        let is_taken = |pair: usize| policy.0.iter().any(|weights| weights[pair] > 0.0);
        let shares = (0..model.action.len()).map(|pair| (f64::from(is_taken(pair)), behaviour[pair]));
        (Staged(policy.0.iter().map(smooth).collect()), model.blend(held, shares))
    }
}

/// For each number of steps left, what a state with no rows may be worth, and what an untried action may be.
fn ranges<'a>(
    planner: &'a Planner,
    logged: &'a Staged,
    worst_loss: Option<f64>,
) -> impl Iterator<Item = (Extent, Extent)> + 'a {
    let (model, reward, is_reachable) = (planner.model, &planner.model.logged.all.reward, &planner.is_reachable);
    let outcomes: Vec<_> =
        (0..model.states()).filter(|&state| is_reachable[state]).flat_map(|state| model.outcomes_from(state)).collect();
    let [going, ending] = [false, true].map(|ends| {
        let own = outcomes.iter().filter(|&&at| (model.next[at] as usize == model.states()) == ends);
        let stated = Extent::ZERO.with(-worst_loss.unwrap_or(0.0));
        own.map(|&at| model.logged.tallies[at].extent(model.sign)).fold(stated, Extent::merge)
    });
    let episodes = model.log.counts.episodes;
    (0..=planner.horizon.unwrap_or(0)).map(move |left| {
        let later = logged.at(left.saturating_sub(1));
        let targets = outcomes.iter().map(|&at| reward[at] + planner.discount * later[model.next[at] as usize]);
        let range = targets.chain([planner.unknown.at(left)[0]]).fold(Extent::EMPTY, Extent::with);
        let steps = match (planner.horizon, 1.0 / (1.0 - planner.discount)) {
            (Some(_), steps) => steps.min(left as f64),
            // With next to no discount, only the episodes say how long a run of rewards can be.
            (None, steps) if steps > 1e6 => episodes.longest.0,
            (None, steps) => steps,
        };
        (range, range.with(steps * going.low + ending.low).with(steps * going.high + ending.high))
    })
}
