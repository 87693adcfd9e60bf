//! What the trials of a study add up to.

use std::cmp::Ordering::Equal;

use serde::{Deserialize, Serialize};

use super::design::{Design, finished};
use super::trial::{Outcome, Trial};
use crate::learn::CurvePoint;
use crate::support::{Extent, RunningMean, bootstrap, mean, median, ranks_higher, student};

/// A statistic over seeds, with a 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The statistic.
    pub value: f64,
    /// The low end of the interval.
    pub low: f64,
    /// The high end.
    pub high: f64,
}

impl Estimate {
    /// The mean, with the wider of the bootstrap's interval and Student's.
    fn mean(mut values: Vec<f64>) -> Self {
        let (resampled, student) = (bootstrap(&values, mean), student(&values));
        Self::confined(&mut values, (resampled.0.min(student.0), resampled.1.max(student.1)))
    }

    fn confined(values: &mut [f64], interval: (f64, f64)) -> Self {
        let is_finite = values.iter().all(|value| value.is_finite());
        let (low, high) =
            if is_finite { RunningMean::from_iter(&*values).confine(interval, Extent::ALL) } else { interval };
        Self { value: mean(values), low, high }
    }

    fn median(mut values: Vec<f64>) -> Self {
        let (low, high) = bootstrap(&values, median);
        Self { value: median(&mut values), low, high }
    }
}

/// How one arm did over its seeds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    /// The arm's index in the design.
    pub arm: usize,
    /// Whether these are the fresh seeds for the best of a grid.
    pub is_confirmation: bool,
    /// Whether these are the figures that stand for the agent.
    pub is_final: bool,
    /// How many trials succeeded.
    pub trials: u64,
    /// How many failed.
    pub failed: u64,
    /// The mean final value.
    pub value: Estimate,
    /// The mean undiscounted return of the final policy, where it was evaluated by rollouts.
    pub episode_return: Option<Estimate>,
    /// The median steps to reach the mark, where the model is known; infinite if most seeds never did.
    pub steps_to_mark: Option<Estimate>,
    /// The mean reward lost while learning, where the model is known.
    pub regret: Option<Estimate>,
    /// The mean time spent learning.
    pub seconds: Estimate,
}

/// Whether one agent's final value is better than another's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The agent that is ahead.
    pub ahead: String,
    /// The agent that is behind.
    pub behind: String,
    /// By how much. Its interval allows for all the pairs that were compared.
    pub lead: Estimate,
    /// Whether the seeds tell the two apart.
    pub is_clear: bool,
}

/// The trials of a design, and what they show.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Study {
    /// The name of the problem, if it has one.
    pub name: Option<String>,
    /// What was asked for.
    pub design: Design,
    /// Every trial, by arm and seed, with the confirmations last.
    pub trials: Vec<Trial>,
    /// Each arm's figures. The final ones come first, the best of them leading.
    pub standings: Vec<Standing>,
    /// Every pair of agents.
    pub comparisons: Vec<Comparison>,
    /// Whether it was stopped before every trial had run.
    pub interrupted: bool,
}

impl Design {
    /// Sums up `trials`, which may be in any order, and need not be complete.
    pub(super) fn conclude(&self, trials: &[Trial], name: Option<&str>) -> Study {
        let finished = finished(trials);
        let needed = self.needed(&finished);
        let trials: Vec<Trial> = needed.iter().filter_map(|task| Some((*finished.get(task)?).clone())).collect();
        let groups =
            trials.chunk_by(|a, b| (a.task.arm, a.task.is_confirmation) == (b.task.arm, b.task.is_confirmation));
        let mut standings: Vec<_> = groups.map(|group| (self.standing(group), group)).collect();

        let merits = |group: &[Trial]| outcomes(group).map(Outcome::merit).collect::<Vec<_>>();
        let rank = |group: &[Trial]| {
            // One seed that loses for ever sinks a mean, so such agents are ranked by how many did.
            let (mut merits, seeds) = (merits(group), group.len() as f64);
            merits.retain(|merit| merit.is_finite());
            let lost = outcomes(group).count() - merits.len();
            if merits.is_empty() { (-seeds - 1.0, 0.0) } else { (-(lost as f64), mean(&mut merits)) }
        };
        standings.sort_by(|a, b| {
            b.0.is_final
                .cmp(&a.0.is_final)
                .then_with(|| if a.0.is_final { rank(b.1).partial_cmp(&rank(a.1)).unwrap_or(Equal) } else { Equal })
        });
        let finals: Vec<_> =
            standings.iter().filter(|(standing, _)| standing.is_final && standing.trials > 0).collect();
        let pairs = (0..finals.len()).flat_map(|ahead| (ahead + 1..finals.len()).map(move |behind| (ahead, behind)));
        let compared = pairs.clone().count();
        let compare = |(ahead, behind): (usize, usize)| {
            let (first, second) = (merits(finals[ahead].1), merits(finals[behind].1));
            let (value, low, high) = crate::support::difference(&first, &second, compared);
            let noise: f64 = [ahead, behind]
                .iter()
                .flat_map(|&side| outcomes(finals[side].1).filter_map(|outcome| outcome.score))
                .map(|score| 2.0 * score.error_bound)
                .fold(0.0, f64::max);
            let name = |side: usize| self.arms[finals[side].0.arm].agent.clone();
            Comparison {
                ahead: name(ahead),
                behind: name(behind),
                lead: Estimate { value, low, high },
                is_clear: if value.is_finite() { low > noise } else { ranks_higher(&first, &second, compared) },
            }
        };
        Study {
            name: name.map(String::from),
            design: self.clone(),
            comparisons: pairs.map(compare).collect(),
            standings: standings.iter().map(|(standing, _)| standing.clone()).collect(),
            interrupted: (trials.len() as u64) < self.size(),
            trials,
        }
    }

    fn standing(&self, group: &[Trial]) -> Standing {
        let (task, succeeded) = (group[0].task, outcomes(group).count());
        let every = |part: &dyn Fn(&Outcome) -> Option<f64>| {
            outcomes(group).map(part).collect::<Option<Vec<_>>>().filter(|_| succeeded > 0)
        };
        Standing {
            arm: task.arm,
            is_confirmation: task.is_confirmation,
            is_final: task.is_confirmation || self.grids().any(|grid| grid == (task.arm..task.arm + 1)),
            trials: succeeded as u64,
            failed: (group.len() - succeeded) as u64,
            value: Estimate::mean(outcomes(group).map(|outcome| outcome.value).collect()),
            episode_return: every(&|outcome| outcome.episode_return).map(Estimate::mean),
            steps_to_mark: every(&|outcome| outcome.steps_to(self.settings.mark)).map(Estimate::median),
            regret: every(&Outcome::regret).map(Estimate::mean).map(Estimate::not_negative),
            seconds: Estimate::mean(outcomes(group).map(|outcome| outcome.seconds).collect()).not_negative(),
        }
    }
}

impl Estimate {
    fn not_negative(self) -> Self {
        Self { low: self.low.max(0.0), ..self }
    }
}

fn outcomes(trials: &[Trial]) -> impl Iterator<Item = &Outcome> + Clone {
    trials.iter().filter_map(|trial| trial.outcome.as_ref().ok())
}

impl Study {
    /// The outcomes behind a standing.
    pub fn outcomes_of<'a>(&'a self, standing: &'a Standing) -> impl Iterator<Item = &'a Outcome> + Clone {
        let own =
            |trial: &&Trial| (trial.task.arm, trial.task.is_confirmation) == (standing.arm, standing.is_confirmation);
        self.trials.iter().filter(own).filter_map(|trial| trial.outcome.as_ref().ok())
    }

    /// Any successful outcome, for what they all share, such as the optimal value.
    pub fn any_outcome(&self) -> Option<&Outcome> {
        outcomes(&self.trials).next()
    }

    /// The mean of one figure of the curve over a standing's seeds, with Student's interval, at each step that most of
    /// them have it for. Where it is infinite for some, this is the median.
    pub fn band(&self, standing: &Standing, figure: impl Fn(&CurvePoint) -> f64) -> Vec<(u64, Estimate)> {
        let mut by_step = std::collections::BTreeMap::<_, Vec<_>>::new();
        for point in
            self.outcomes_of(standing).flat_map(|outcome| &outcome.curve).filter(|point| !figure(point).is_nan())
        {
            by_step.entry(point.steps).or_default().push(figure(point));
        }
        let estimate = |(steps, mut values): (u64, Vec<f64>)| {
            if values.iter().any(|value| value.is_infinite()) {
                return (steps, Estimate::median(values));
            }
            let interval = student(&values);
            (steps, Estimate::confined(&mut values, interval))
        };
        by_step.into_iter().filter(|(_, values)| 2 * values.len() as u64 > standing.trials).map(estimate).collect()
    }
}
