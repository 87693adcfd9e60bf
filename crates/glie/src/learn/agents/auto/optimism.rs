//! How much better than its counts a pair is taken to be. There are two reasons to doubt them.
//!
//! The mean of what followed is uncertain, so it gets a bonus in proportion to its standard error, as in UCBVI (Azar et
//! al. 2017). And the pair may lead somewhere that has not been seen, which is taken to be worth V max, as in R-max
//! (Brafman and Tennenholtz 2002). That chance falls geometrically with its tries.
//!
//! Rewards are measured from the highest seen, in units of the range seen, so neither their scale nor their offset
//! matters.

use crate::support::{Extent, saved_forms};

/// R max: what the unknown is taken to pay at every step.
const R_MAX: f64 = 30.0;
/// The chance that a try fails to show an outcome that matters.
pub(super) const MISS: f64 = 0.76;
/// Bonuses add up along a path, so the one that is passed back is a small part of a standard error. It is this times
/// √(ln t).
const BONUS: f64 = 0.05;
/// New states are sought from a state until this many steps after it was found, and a fifth of the steps before.
const SEARCH: f64 = 220.0;

/// What is known of one action, over all states.
#[derive(Clone, Copy, Debug, Default)]
struct Action {
    /// Tries after a pair's first.
    repeats: f64,
    is_random: bool,
    /// How likely it still is to be random.
    doubt: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Optimism {
    /// An ending counts as paying 0 for ever.
    rewards: Extent,
    actions: Vec<Action>,
    pub discount: f64,
    pub bonus: f64,
    /// The mean variance of a pair's outcomes, which stands for one more try of each.
    pub variance: f64,
    pub per_range: f64,
    pub v_max: f64,
    pub ending: f64,
}

saved_forms! {
    Action { repeats: f64, is_random: bool, doubt: f64 }
    Optimism {
        rewards: Extent, actions: Vec<Action>, discount: f64, bonus: f64, variance: f64, per_range: f64, v_max: f64,
        ending: f64,
    }
}

impl Optimism {
    pub fn add_actions(&mut self, count: usize) {
        self.actions.resize(self.actions.len().max(count), Action { doubt: 1.0, ..Action::default() });
    }

    /// Takes in a reward, and says whether that changed what values mean.
    #[inline]
    pub fn widen(&mut self, reward: f64, is_ending: bool) -> bool {
        let (old, wider) = (self.rewards, self.rewards.with(reward).with(if is_ending { 0.0 } else { reward }));
        let is_wider = wider.low < old.low || wider.high > old.high;
        if is_wider {
            self.rewards = wider;
            self.rescale();
        }
        is_wider
    }

    /// Takes in tries of a pair that had been tried before.
    #[inline]
    pub fn repeat(&mut self, action: usize, tries: f64, is_random: bool) {
        self.actions[action].repeats += tries;
        self.actions[action].is_random |= is_random;
    }

    pub fn review(&mut self, steps: f64, discount: f64, variance: f64) {
        // V max has no limit without a discount, so the horizon grows towards the true one.
        self.discount = discount.min(1.0 - 1.0 / steps.sqrt().max(100.0));
        (self.bonus, self.variance) = (BONUS * steps.max(1.0).ln().sqrt(), variance);
        // Every repeat that brought nothing new speaks for a deterministic world, and so for the other actions too.
        let alike: f64 = self.actions.iter().filter(|action| !action.is_random).map(|action| action.repeats).sum();
        for action in &mut self.actions {
            action.doubt = if action.is_random { 1.0 } else { MISS.powf(0.2 * action.repeats + 0.8 * alike) };
        }
        self.rescale();
    }

    fn rescale(&mut self) {
        let (horizon, range) = (1.0 / (1.0 - self.discount), self.rewards.span());
        self.per_range = if range > 0.0 { 1.0 / range } else { 0.0 };
        (self.v_max, self.ending) = (R_MAX * horizon, if range > 0.0 { self.scaled(0.0) * horizon } else { 0.0 });
    }

    #[inline]
    pub fn scaled(&self, reward: f64) -> f64 {
        (reward - self.rewards.high) * self.per_range
    }

    /// The size of a change in these values, in the units of the rewards.
    pub fn unscaled(&self, change: f64) -> f64 {
        change * self.rewards.span().max(0.0)
    }

    #[inline]
    pub fn doubt(&self, action: usize) -> f64 {
        self.actions[action].doubt
    }
}

/// How far new states are still sought from one that was first met at the step `met`.
pub(super) fn novelty(met: f64, steps: f64) -> f64 {
    ((1.2 * met + SEARCH) / steps).min(1.0).powi(12)
}
