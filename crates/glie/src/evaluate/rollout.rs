//! Monte Carlo evaluation of a policy, where there is no model.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::follower::Follower;
use crate::env::{Environment, Episode, World};
use crate::model::signed;
use crate::policy::Policy;
use crate::support::{Extent, Monitor, Result, Rng, RunningMean, Settings, invalid, settings};

/// An episode that nothing else ends is cut here.
const LONGEST_EPISODE: u64 = 100_000;
/// If the first episode lasts that long, all are truncated where the discount leaves this weight.
const NEGLIGIBLE: f64 = 1e-9;

/// The settings of [`rollouts`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct RolloutSettings {
    /// The discount, if the environment brings none.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub discount: Option<f64>,
    /// In an environment: how many episodes to run
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().episodes, value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::count")]
    pub episodes: u64,
    /// In an environment: the same seed gives the same episodes
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", default_value_t))]
    #[serde(deserialize_with = "settings::count")]
    pub seed: u64,
    /// In an environment: truncate episodes after this many steps; by default its own limit, or 100k
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count))]
    #[serde(deserialize_with = "settings::optional_count")]
    pub episode_limit: Option<u64>,
}

impl Default for RolloutSettings {
    fn default() -> Self {
        Self { discount: None, episodes: 1000, seed: 0, episode_limit: None }
    }
}

impl Settings for RolloutSettings {}

/// What a policy earned over some episodes. Steps past a time limit are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollouts {
    /// The mean discounted return.
    pub value: f64,
    /// A 95% interval for it.
    pub interval: (f64, f64),
    /// The mean undiscounted return, which is the score that Gymnasium's tasks are evaluated by.
    pub episode_return: f64,
    /// A 95% interval for that.
    pub return_interval: (f64, f64),
    /// The mean number of steps.
    pub episode_length: f64,
    /// How many episodes were run.
    pub episodes: u64,
    /// How many of them were cut short.
    pub truncated: u64,
    /// The share of steps for which the policy had no action, so that one was drawn at random.
    pub uncovered: f64,
    /// The discount that applied.
    pub discount: f64,
    /// Whether the returns are costs.
    #[serde(default)]
    pub is_cost: bool,
}

impl Rollouts {
    /// With the mean reward of a step as its value. The interval takes the episodes' mean length as known.
    pub(crate) fn per_step(self) -> Self {
        let ((low, high), length) = (self.return_interval, self.episode_length);
        Self { value: self.episode_return / length, interval: (low / length, high / length), ..self }
    }
}

/// Tries `policy` in `environment`. Where it has no entry, or one that is not allowed, it acts uniformly at random.
pub fn rollouts(
    environment: &mut (impl Environment + ?Sized),
    policy: &Policy,
    settings: &RolloutSettings,
) -> Result<Rollouts> {
    Monitor::default().rollouts(environment, policy, settings)
}

impl Monitor<'_> {
    /// [`rollouts`], watched.
    pub fn rollouts(
        &mut self,
        environment: &mut (impl Environment + ?Sized),
        policy: &Policy,
        settings: &RolloutSettings,
    ) -> Result<Rollouts> {
        let traits = environment.traits();
        let discount = settings::checked_discount(settings.discount.or(traits.discount))?;
        let stated = settings.episode_limit.or(policy.horizon()).or(traits.episode_limit);
        let limit = stated.unwrap_or(LONGEST_EPISODE);
        if settings.episodes == 0 || limit == 0 {
            invalid!("rollouts need at least 1 episode of at least 1 step");
        }
        let follower = Follower::new(policy, environment)?;
        let rng = &mut Rng::seed_from_u64(settings.seed);
        let (mut values, mut returns, mut steps, mut truncated) =
            (RunningMean::default(), RunningMean::default(), 0, 0);
        let (mut guesses, mut paid, mut pays_early) = (0, Extent::EMPTY, false);
        for done in 0..settings.episodes {
            let mut percept = World::reset(environment, rng)?;
            let (mut value, mut total, mut weight, mut episode) = (0.0, 0.0, 1.0, Episode::Running);
            for taken in 0..limit {
                let chosen = follower.choose(&percept, taken, rng)?;
                guesses += u64::from(chosen.is_none());
                let action = chosen.map_or_else(|| follower.otherwise(&percept, rng), Ok)?;
                let step = World::step(environment, &percept, action, rng)?;
                (value, total, weight) = (value + weight * step.reward, total + step.reward, weight * discount);
                if step.reward != 0.0 {
                    paid = paid.with(signed(traits.is_cost, step.reward));
                    pays_early |= step.episode == Episode::Running;
                }
                (percept, episode, steps) = (step.observation, step.episode, steps + 1);
                self.report("episodes", done, Some(done as f64 / settings.episodes as f64));
                self.check()?;
                if episode != Episode::Running {
                    break;
                }
            }
            if done == 0 && episode == Episode::Running && stated.is_none() && discount < 1.0 {
                let enough = (NEGLIGIBLE.ln() / discount.ln()).ceil().clamp(1.0, LONGEST_EPISODE as f64) as u64;
                return self.rollouts(
                    environment,
                    policy,
                    &RolloutSettings { episode_limit: Some(enough), ..*settings },
                );
            }
            truncated += u64::from(episode != Episode::Terminated);
            values.add(signed(traits.is_cost, value));
            returns.add(signed(traits.is_cost, total));
        }
        let possible = |discount: f64| possible_returns(paid, if pays_early { limit } else { 1 }, discount);
        Ok(Rollouts {
            value: values.mean(),
            interval: values.confine(values.interval(), possible(discount)),
            episode_return: returns.mean(),
            return_interval: returns.confine(returns.interval(), possible(1.0)),
            episode_length: steps as f64 / settings.episodes as f64,
            episodes: settings.episodes,
            truncated,
            uncovered: guesses as f64 / steps as f64,
            discount,
            is_cost: traits.is_cost,
        })
    }
}

/// What rewards within `paid`, or of 0, can add up to if they come at most `times` times. Where they vary, larger ones may
/// be unseen, so only their signs are known.
fn possible_returns(paid: Extent, times: u64, discount: f64) -> Extent {
    let weights = if discount < 1.0 { (1.0 - discount.powf(times as f64)) / (1.0 - discount) } else { times as f64 };
    match paid.span() {
        0.0 => Extent::ZERO.with(paid.low * weights),
        span if span > 0.0 => Extent::ZERO.with(paid.low * f64::INFINITY).with(paid.high * f64::INFINITY),
        _ => Extent::ALL,
    }
}
