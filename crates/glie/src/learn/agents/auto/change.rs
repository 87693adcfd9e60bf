//! Noticing that a pair's outcomes have changed, by betting against its counts (Shafer 2021).
//!
//! Each bet is fair while the counts are right, so the chance that its wealth ever grows k-fold is at most 1/k. A bet that
//! has lost starts afresh, as in Page's CUSUM (1954).

use crate::learn::parts::Successor;
use crate::support::saved_forms;

/// The n-th bet to start raises an alarm at this times n^1.25, so the chances of false alarms add up to about 5%.
const ALARM: f64 = 100.0;
/// The stake follows about this many of the latest residuals.
const MEMORY: f64 = 16.0;

/// The two bets on one pair.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bets {
    /// That the last outcome comes again. This finds a wall that has come or gone.
    last: u32,
    on_repeating: f64,
    /// That the residuals lean as they lately have. This finds a change in the odds, or in the rewards.
    on_leaning: f64,
    mean: f64,
    square: f64,
    /// How far a reward has been from the mean for its outcome.
    swing: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Detector {
    bets_started: f64,
}

saved_forms! {
    Bets { last: u32, on_repeating: f64, on_leaning: f64, mean: f64, square: f64, swing: f64 }
    Detector { bets_started: f64 }
}

impl Detector {
    /// Settles the bets on a step that is not yet among the pair's `outcomes`, and says whether they show a change.
    /// `later` gives the value of what follows an outcome, in the units of the rewards.
    #[inline]
    pub fn sees_change(
        &mut self,
        bets: &mut Bets,
        outcomes: &[Successor],
        (next, reward): (u32, f64),
        later: impl Fn(&Successor) -> f64,
    ) -> bool {
        let is_repeat = std::mem::replace(&mut bets.last, next) == next;
        let own = match outcomes {
            [only] if only.next == next && only.reward == reward && bets.swing == 0.0 => return false,
            _ => outcomes.iter().find(|outcome| outcome.next == next),
        };
        let Some(own) = own else {
            bets.on_repeating = 1.0;
            return false;
        };
        let (mut tries, mut sum, mut furthest) = (0.0, 0.0, crate::support::Extent::ZERO);
        for outcome in outcomes {
            let lead = (own.reward - outcome.reward) + (later(own) - later(outcome));
            (tries, sum, furthest) = (tries + outcome.count, sum + outcome.count * lead, furthest.with(lead));
        }
        bets.on_repeating = if is_repeat { bets.on_repeating.max(1.0) * tries / own.count } else { 1.0 };

        bets.swing = bets.swing.max((reward - own.reward).abs());
        let residual = (reward - own.reward + sum / tries) / (furthest.span() + bets.swing + f64::MIN_POSITIVE);
        let stake = (bets.mean / (bets.square + 1e-9)).clamp(-0.8, 0.8);
        bets.on_leaning = bets.on_leaning.max(1.0) * (1.0 + stake * residual);
        bets.mean += (residual - bets.mean) / MEMORY;
        bets.square += (residual * residual - bets.square) / MEMORY;

        self.bets_started += f64::from(!is_repeat) + f64::from(bets.on_leaning < 1.0);
        let (wealth, started) = (bets.on_repeating.max(bets.on_leaning), self.bets_started.max(1.0));
        wealth > ALARM * started && wealth > ALARM * started.powf(1.25)
    }
}
