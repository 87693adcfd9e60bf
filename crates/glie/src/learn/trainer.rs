//! The one trainer, for models, environments and the user's own loop.
//!
//! It runs the loop of `interaction.rs` in batches. Between them it keeps the budget, moves the schedules on, and
//! records the curve. All of that falls on steps that the settings fix, so where a run is paused makes no difference to
//! it.

use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::interaction::{Position, Until};
use super::parts::Metrics;
use super::results::{Curve, Learned, Score, Scorer, Snapshot};
use super::settings::{Init, Resolved};
use crate::model::Model;
use crate::support::{Monitor, Result};

/// Schedules over the run move in this many steps.
const STAGES: u64 = 1000;
/// A batch takes about this long, whether a step takes nanoseconds or seconds, so that a run can be stopped promptly.
const BATCH_TIME: Duration = Duration::from_millis(10);

/// What the trainer needs of an agent between batches.
pub(crate) trait Trainee {
    fn metrics(&self) -> Metrics;

    /// `progress` is the share of the budget that is spent.
    fn follow_schedules(&mut self, settings: &Resolved, progress: f64, largest_reward: f64);

    /// What it has learned, if that can be numbered as `model` is.
    fn learned_on(&self, model: &Model) -> Result<Option<Learned>>;
}

/// One run's part in a batch of steps.
pub(crate) struct Batch<'a, O, A> {
    pub position: &'a mut Position<O>,
    pub agent: &'a mut A,
    pub until: Until,
}

/// Trains each agent until its budget is spent, or the monitor stops them. `interact` takes the steps of one batch.
pub(crate) fn train<O, A: Trainee>(
    runs: &mut [(&mut Trainer<O>, &mut A)],
    mut interact: impl FnMut(&mut [Batch<O, A>]) -> Result<()>,
    scorer: Option<&Scorer>,
    monitor: &mut Monitor,
) -> Result<()> {
    let mut batch_size = 1;
    loop {
        let mut running: SmallVec<_, 8> = runs.iter_mut().filter(|(trainer, _)| !trainer.is_finished()).collect();
        let Some((before, progress)) = running.first().map(|(first, _)| (first.steps(), first.progress())) else {
            return Ok(());
        };
        if monitor.report("steps", before, Some(progress)) {
            return Ok(());
        }
        let began = Instant::now();
        let batches = running.iter_mut().map(|(trainer, agent)| Batch {
            until: trainer.next_stop(batch_size),
            position: &mut trainer.position,
            agent: &mut **agent,
        });
        let stepped = interact(&mut batches.collect::<SmallVec<_, 8>>());
        let (elapsed, steps, count) =
            (began.elapsed().max(Duration::from_nanos(1)), running[0].0.steps() - before, running.len());
        batch_size = ((steps as f64 * BATCH_TIME.div_duration_f64(elapsed)) as u64).clamp(1, batch_size.max(8 * steps));
        for (trainer, agent) in running {
            trainer.seconds += elapsed.as_secs_f64() / count as f64;
            trainer.after_steps(*agent, scorer)?;
        }
        stepped?;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Trainer<O> {
    pub settings: Resolved,
    pub position: Position<O>,
    pub curve: Curve,
    pub seconds: f64,
    /// The steps and episodes at which the schedules were last moved on.
    pub scheduled_at: (u64, u64),
}

impl<O> Trainer<O> {
    pub fn new(settings: Resolved) -> Self {
        let position = Position::new(settings.given.seed, settings.episode_limit);
        let curve = Curve::new(settings.given.steps, settings.given.measurements);
        Self { settings, position, curve, seconds: 0.0, scheduled_at: (0, 0) }
    }

    pub fn steps(&self) -> u64 {
        self.position.totals.steps
    }

    /// The share of the budget that is spent.
    fn progress(&self) -> f64 {
        let (settings, totals) = (&self.settings.given, &self.position.totals);
        let spent = [
            settings.steps.map(|steps| totals.steps as f64 / steps as f64),
            settings.episodes.map(|episodes| totals.episodes as f64 / episodes as f64),
            settings.seconds.map(|seconds| self.seconds / seconds),
        ];
        spent.into_iter().flatten().fold(0.0, f64::max).min(1.0)
    }

    pub fn is_finished(&self) -> bool {
        self.progress() >= 1.0
    }

    fn next_stage(&self) -> Until {
        let settings = &self.settings.given;
        let stage = |budget: Option<u64>| {
            budget.filter(|_| self.settings.follows_run()).map_or(u64::MAX, |budget| budget.div_ceil(STAGES))
        };
        let often = self.settings.init == Init::Optimistic
            || ((settings.steps.is_none() || settings.seconds.is_some()) && self.settings.follows_run());
        Until {
            steps: self.scheduled_at.0.saturating_add(stage(settings.steps).min(if often { 256 } else { u64::MAX })),
            episodes: self.scheduled_at.1.saturating_add(stage(settings.episodes)),
        }
    }

    /// How far the loop may run, at most `batch` steps, before something is due.
    fn next_stop(&self, batch: u64) -> Until {
        let (settings, stage) = (&self.settings.given, self.next_stage());
        let steps = stage.steps.min(self.curve.due()).min(self.position.totals.steps + batch);
        Until {
            steps: steps.min(settings.steps.unwrap_or(u64::MAX)),
            episodes: stage.episodes.min(settings.episodes.unwrap_or(u64::MAX)),
        }
    }

    /// Moves the schedules on and records the curve, if either is due.
    pub fn after_steps(&mut self, agent: &mut impl Trainee, scorer: Option<&Scorer>) -> Result<()> {
        let (due, totals) = (self.next_stage(), self.position.totals);
        if totals.steps >= due.steps || totals.episodes >= due.episodes {
            self.scheduled_at = (totals.steps, totals.episodes);
            agent.follow_schedules(&self.settings, self.progress(), self.position.largest_reward);
        }
        if totals.steps >= self.curve.due() {
            let score = score(agent, scorer.filter(|scorer| self.should_measure(scorer)))?;
            self.curve.push(self.snapshot(agent.metrics(), score));
        }
        Ok(())
    }

    /// Whether the snapshot that is due is also measured. By default that takes a small part of the run's time.
    fn should_measure(&self, scorer: &Scorer) -> bool {
        let (interval, transitions) = (self.curve.interval, scorer.model().transition_count() as u64);
        let least = if transitions <= 20_000 { 20 } else { 0 };
        let affordable = (interval.saturating_mul(Curve::POINTS) / (400 * transitions)).max(least);
        let wanted = self.settings.given.measurements.unwrap_or(affordable);
        let snapshot = self.position.totals.steps / interval;
        // Quick learners differ within the first few snapshots.
        let is_early = snapshot < 5 && wanted >= 20 && self.settings.given.measurements.is_none();
        wanted > 0 && !self.is_finished() && (is_early || snapshot.is_multiple_of(Curve::POINTS.div_ceil(wanted)))
    }

    pub fn snapshot(&self, metrics: Metrics, score: Option<Score>) -> Snapshot {
        Snapshot { totals: self.position.totals, metrics, measurement: score.map(|score| score.learned) }
    }
}

/// What the agent's policy is really worth, if there is a model to tell.
pub(crate) fn score(agent: &impl Trainee, scorer: Option<&Scorer>) -> Result<Option<Score>> {
    let Some(scorer) = scorer else { return Ok(None) };
    agent.learned_on(scorer.model())?.map(|learned| scorer.score(&learned)).transpose()
}
