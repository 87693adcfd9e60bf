//! Choosing which network to return, since the last is not always the best.
//!
//! The network that stood at the end of the best stretch of episodes is kept. Being the best of many, it was partly
//! lucky, so it gets a fresh test: in the last part of the budget, it and the latest network take turns to play whole
//! episodes without exploring. Learning goes on from both.

use std::sync::Arc;

use crate::approx::Network;
use crate::support::{RunningMean, saved_forms};

/// A stretch of episodes lasts at least this share of the budget.
const STRETCH: f64 = 0.025;
/// The test begins when this share of the budget is spent.
const TEST_BEGINS: f64 = 0.9;

/// Who plays an episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Player {
    /// The agent, exploring as usual.
    #[default]
    Explorer,
    Latest,
    Kept,
}

/// An episode so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Play {
    pub player: Player,
    steps: i32,
    /// Without and with the discount.
    returns: [f64; 2],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    progress: f64,
    stretch_began: f64,
    stretch: RunningMean,
    /// The network, its stretch's mean return, and the step at which that ended.
    kept: Option<(Arc<Network>, f64, u64)>,
    /// The returns of each in the test, as in [`Play`].
    latest_returns: [RunningMean; 2],
    kept_returns: [RunningMean; 2],
    turns: u64,
}

saved_forms! {
    Play { player: Player, steps: i32, returns: [f64; 2] }
    Selection {
        progress: f64, stretch_began: f64, stretch: RunningMean, kept: Option<(Arc<Network>, f64, u64)>,
        latest_returns: [RunningMean; 2], kept_returns: [RunningMean; 2], turns: u64,
    }
}

impl Play {
    pub fn add(&mut self, reward: f64, discount: f64) {
        self.returns = [self.returns[0] + reward, self.returns[1] + discount.powi(self.steps) * reward];
        self.steps = self.steps.saturating_add(1);
    }
}

impl Selection {
    /// `progress` is the share of the budget that is spent. It falls when a run goes on with a larger one.
    pub fn follow(&mut self, progress: f64) {
        if progress < self.progress.min(TEST_BEGINS) {
            *self = Self { kept: self.kept.take(), stretch_began: progress, ..Self::default() };
        }
        self.progress = progress;
    }

    pub fn begin(&mut self) -> Play {
        let is_testing = self.progress >= TEST_BEGINS && self.kept.is_some();
        self.turns += u64::from(is_testing);
        let player =
            if is_testing { [Player::Kept, Player::Latest][self.turns as usize % 2] } else { Player::Explorer };
        Play { player, ..Play::default() }
    }

    /// Takes in an episode that is over, after `steps` steps in all.
    pub fn end(&mut self, play: Play, steps: u64, latest: impl FnOnce() -> Network) {
        let add =
            |means: &mut [RunningMean; 2]| means.iter_mut().zip(play.returns).for_each(|(mean, own)| mean.add(own));
        match play.player {
            Player::Latest => add(&mut self.latest_returns),
            Player::Kept => add(&mut self.kept_returns),
            Player::Explorer if self.turns > 0 => {}
            Player::Explorer => {
                self.stretch.add(play.returns[0]);
                if self.progress >= self.stretch_began + STRETCH {
                    let mean = std::mem::take(&mut self.stretch).mean();
                    if self.kept.as_ref().is_none_or(|kept| mean >= kept.1) {
                        self.kept = Some((latest().into(), mean, steps));
                    }
                    self.stretch_began = self.progress;
                }
            }
        }
    }

    pub fn kept(&self) -> Option<&Network> {
        self.kept.as_ref().map(|kept| &*kept.0)
    }

    /// The kept network and its step, if it earned more than the latest by over a standard error, and was no worse with
    /// the discount.
    pub fn winner(&self) -> Option<(&Network, u64)> {
        let ([kept, kept_value], [latest, latest_value]) = (self.kept_returns, self.latest_returns);
        let error = (kept.variance_of_mean() + latest.variance_of_mean()).sqrt();
        let wins = kept.mean() - latest.mean() > error && kept_value.mean() >= latest_value.mean();
        self.kept.as_ref().filter(|_| wins).map(|(network, _, step)| (&**network, *step))
    }
}

#[test]
fn an_earlier_network_is_returned_only_if_it_wins_its_test() {
    let rng = &mut rand::SeedableRng::seed_from_u64(0);
    let network = Network::new(Default::default(), crate::approx::Perceptron::new(0, 1.0, 0.0, 1, rng));
    let winner = |kept_pays: f64, episodes: u64| {
        let mut selection = Selection::default();
        for episode in 0..episodes {
            selection.follow(episode as f64 / 100.0);
            let mut play = selection.begin();
            let usual = if (40..46).contains(&episode) { 9.0 } else { 1.0 };
            play.add(if play.player == Player::Kept { kept_pays } else { usual } + 0.1 * (episode % 3) as f64, 0.9);
            selection.end(play, episode, || network.clone());
        }
        selection.winner().map(|winner| winner.1)
    };
    assert_eq!([winner(9.0, 100), winner(1.0, 100), winner(0.0, 100), winner(9.0, 92)], [Some(45), None, None, None]);
}
