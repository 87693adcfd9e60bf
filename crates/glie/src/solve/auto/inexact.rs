//! Inexact policy iteration: a policy is evaluated only as closely as it deserves while it is still changing.

use crate::solve::operator::Sweep;

/// For so many rounds, a residual only has to be below the last one, and after that below all earlier ones.
const LENIENT_ROUNDS: usize = 30;

#[derive(Default)]
pub(crate) struct Inexact {
    rounds: usize,
    /// The last and the least span of the residual.
    spans: Option<(f64, f64)>,
    /// Rough evaluations could cycle, so they are only trusted while the residual falls.
    is_trusted: bool,
}

impl Inexact {
    /// Takes in a round, and returns its residual as a share of the last one.
    pub fn note(&mut self, sweep: &Sweep) -> f64 {
        let (span, (last, least)) = (sweep.residual.span(), self.spans.unwrap_or((f64::INFINITY, f64::INFINITY)));
        self.is_trusted = self.rounds < 2 || span < if self.rounds < LENIENT_ROUNDS { last } else { least };
        (self.rounds, self.spans) = (self.rounds + 1, Some((span, least.min(span))));
        span / last
    }

    /// The residual that the next evaluation may leave. It falls with the share of the states that changed action.
    pub fn residual(&self, sweep: &Sweep, states: usize, mixes_fast: bool) -> f64 {
        let changing = if self.rounds == 1 { 1.0 } else { sweep.changed as f64 / states as f64 };
        let share = if mixes_fast { changing.min(0.1) } else { changing.sqrt().min(0.02) };
        if self.is_trusted { share * sweep.residual.span() } else { 0.0 }
    }
}

#[test]
fn evaluation_is_exact_once_the_policy_settles_or_the_residual_rises() {
    let mut inexact = Inexact::default();
    let residuals = [(64.0, 100), (32.0, 100), (16.0, 1), (20.0, 100), (8.0, 0)].map(|(high, changed)| {
        let sweep = Sweep { residual: crate::support::Extent { low: 0.0, high }, changed, rounding: 0.0 };
        inexact.note(&sweep);
        inexact.residual(&sweep, 100, true)
    });
    assert_eq!(residuals, [6.4, 3.2, 0.16, 0.0, 0.0]);
}
