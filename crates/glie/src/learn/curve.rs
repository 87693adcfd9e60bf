//! How learning went, in bounded memory.

use serde::{Deserialize, Serialize};

/// Running sums that an agent keeps over its steps.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metrics {
    pub alpha: f64,
    pub epsilon: f64,
    pub change: f64,
}

/// Running totals from the start of a run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub totals: Totals,
    pub gauges: Metrics,
    pub measurement: Option<Measurement>,
}

/// Marks at equal intervals. When there are too many, every other one goes and the interval doubles.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Curve {
    marks: Vec<Snapshot>,
    interval: u64,
    wanted: usize,
}

impl Curve {
    pub const POINTS: u64 = 100;

    pub fn new(steps: Option<u64>, measurements: Option<u64>) -> Self {
        let wanted = measurements.unwrap_or(0).max(Self::POINTS);
        Self { marks: Vec::new(), interval: steps.map_or(10, |steps| steps.div_ceil(wanted)), wanted: wanted as usize }
    }

    pub fn interval(&self) -> u64 {
        self.interval
    }

    /// The step of the next mark.
    pub fn due(&self) -> u64 {
        (self.marks.len() as u64 + 1).saturating_mul(self.interval)
    }

    pub fn push(&mut self, mark: Snapshot) {
        self.marks.push(mark);
        if self.marks.len() == 2 * self.wanted {
            self.marks = self.marks.iter().skip(1).step_by(2).copied().collect();
            self.interval *= 2;
        }
    }

    /// The stretches up to `now`. `sign` turns rewards into the user's terms.
    pub fn points(&self, now: Snapshot, sign: f64) -> Vec<CurvePoint> {
        let earlier = self.marks.iter().copied().filter(|mark| mark.totals.steps < now.totals.steps);
        let mut before = Snapshot::default();
        let point = |mark: Snapshot| {
            let Snapshot { totals, gauges, .. } = std::mem::replace(&mut before, mark);
            let (steps, episodes) =
                ((mark.totals.steps - totals.steps) as f64, (mark.totals.episodes - totals.episodes) as f64);
            CurvePoint {
                steps: mark.totals.steps,
                episodes: mark.totals.episodes,
                episode_return: sign * (mark.totals.episode_reward - totals.episode_reward) / episodes,
                episode_length: (mark.totals.episode_steps - totals.episode_steps) as f64 / episodes,
                alpha: if mark.gauges.alpha == 0.0 { f64::NAN } else { (mark.gauges.alpha - gauges.alpha) / steps },
                // An agent that chooses ahead also chooses for a step that a time limit then takes away.
                epsilon: ((mark.gauges.epsilon - gauges.epsilon) / steps).clamp(0.0, 1.0),
                q_change: (mark.gauges.change - gauges.change) / steps,
                measurement: mark.measurement,
            }
        };
        earlier.chain([now]).filter(|mark| mark.totals.steps > 0).map(point).collect()
    }
}
