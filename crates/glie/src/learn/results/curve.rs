//! How learning went, in bounded memory.

use serde::{Deserialize, Serialize};

use crate::learn::parts::Metrics;

/// Running totals from the start of a run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub steps: u64,
    pub episodes: u64,
    /// The reward and the steps of the episodes that are over.
    pub episode_reward: f64,
    pub episode_steps: u64,
}

/// How good the greedy policy really is, where the model is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Its exact value at the start.
    pub value: f64,
    /// The largest error of Q against Q*, over the pairs that were tried.
    pub q_error: f64,
    /// The reward lost so far: the sum, over every step taken, of U*(s) - Q*(s,a).
    pub regret: f64,
}

/// One stretch of a run. A figure that does not apply, such as the return where no episode finished, is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// The steps taken by its end.
    pub steps: u64,
    /// The episodes finished by its end.
    pub episodes: u64,
    /// The mean undiscounted return of the episodes that finished in it.
    pub episode_return: f64,
    /// Their mean length.
    pub episode_length: f64,
    /// The mean step size.
    pub alpha: f64,
    /// The mean chance of a random action.
    pub epsilon: f64,
    /// The mean absolute change in Q for each step.
    pub q_change: f64,
    /// The state of the policy at its end, if it was measured.
    pub measurement: Option<Measurement>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snapshot {
    pub totals: Totals,
    pub metrics: Metrics,
    pub measurement: Option<Measurement>,
}

/// Snapshots at equal intervals. When there are too many, every other one goes and the interval doubles.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub snapshots: Vec<Snapshot>,
    pub interval: u64,
    pub wanted: usize,
}

impl Curve {
    pub const POINTS: u64 = 100;

    pub fn new(steps: Option<u64>, measurements: Option<u64>) -> Self {
        let wanted = measurements.unwrap_or(0).max(Self::POINTS);
        Self {
            snapshots: Vec::new(),
            interval: steps.map_or(10, |steps| steps.div_ceil(wanted)),
            wanted: wanted as usize,
        }
    }

    /// The step of the next snapshot.
    pub fn due(&self) -> u64 {
        (self.snapshots.len() as u64 + 1).saturating_mul(self.interval)
    }

    pub fn push(&mut self, snapshot: Snapshot) {
        self.snapshots.push(snapshot);
        if self.snapshots.len() == 2 * self.wanted {
            self.snapshots = self.snapshots.iter().skip(1).step_by(2).copied().collect();
            self.interval *= 2;
        }
    }

    /// The stretches up to `now`. `sign` turns rewards into the user's terms.
    pub fn points(&self, now: Snapshot, sign: f64) -> Vec<CurvePoint> {
        let earlier = self.snapshots.iter().copied().filter(|snapshot| snapshot.totals.steps < now.totals.steps);
        let mut before = Snapshot::default();
        let point = |snapshot: Snapshot| {
            let Snapshot { totals, metrics, .. } = std::mem::replace(&mut before, snapshot);
            let (steps, episodes) =
                ((snapshot.totals.steps - totals.steps) as f64, (snapshot.totals.episodes - totals.episodes) as f64);
            CurvePoint {
                steps: snapshot.totals.steps,
                episodes: snapshot.totals.episodes,
                episode_return: sign * (snapshot.totals.episode_reward - totals.episode_reward) / episodes,
                episode_length: (snapshot.totals.episode_steps - totals.episode_steps) as f64 / episodes,
                alpha: if snapshot.metrics.alpha == 0.0 {
                    f64::NAN
                } else {
                    (snapshot.metrics.alpha - metrics.alpha) / steps
                },
                // An agent that chooses ahead also chooses for a step that a time limit then takes away.
                epsilon: ((snapshot.metrics.epsilon - metrics.epsilon) / steps).clamp(0.0, 1.0),
                q_change: (snapshot.metrics.change - metrics.change) / steps,
                measurement: snapshot.measurement,
            }
        };
        earlier.chain([now]).filter(|snapshot| snapshot.totals.steps > 0).map(point).collect()
    }
}
