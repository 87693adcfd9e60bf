//! Chooses how observations are represented, from the settings and the first few that arrive.

use serde::{Deserialize, Serialize};

use super::agents::AgentKind;
use super::curve::Metrics;
use super::forward_view::ForwardView;
use super::interaction::Actor;
use super::resolved::{Part, Resolved};
use super::state_indexer::StateIndexer;
use crate::env::{Percept, Step};
use crate::space::{BinSettings, Observation, Point, ensure_width};
use crate::support::{Result, Rng, invalid};

/// The random steps from which the scale of continuous observations is judged.
const SURVEY_STEPS: u64 = 2000;
/// Nor do they take more than one part in this many of the budget.
const SURVEY_SHARE: u64 = 10;
/// A tuple of this many integers or more has too many values for a table.
const WIDE_TUPLE: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Representation {
    Surveying(Box<WarmUp>),
    Tabular(Box<StateIndexer>),
    Linear(Box<ForwardView>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WarmUp {
    recipe: Resolved,
    action_count: usize,
    bounds: Vec<(f64, f64)>,
    sample: Vec<Point>,
    /// Whether the observations are whole numbers.
    is_whole: bool,
    in_episode: bool,
    /// Whether its share of a budget in episodes or seconds is spent.
    #[serde(default)]
    is_overdue: bool,
}

impl WarmUp {
    /// Takes in an observation, and makes the agent if enough is known.
    fn conclude(&mut self, observation: &Observation) -> Result<Option<Representation>> {
        let (settings, action_count) = (&self.recipe.settings, self.action_count);
        let tabular =
            |bins| Some(Representation::Tabular(Box::new(StateIndexer::new(&self.recipe, action_count, bins))));
        self.is_whole = matches!(observation, Observation::Discrete(_));
        if self.is_whole && settings.bins.is_none() && settings.tilings.is_none() {
            let is_wide =
                || observation.point().is_ok_and(|point| point.len() >= WIDE_TUPLE) && count_values(&self.bounds) > 1e6;
            if !(self.recipe.agent == AgentKind::Auto && is_wide()) {
                return Ok(tabular(None));
            }
        }
        let point = observation.point()?;
        ensure_width(&point, self.sample.first().unwrap_or(&point).len())?;
        if point.is_empty() {
            invalid!("the observation holds no numbers");
        }
        let automatic = BinSettings::default();
        let bins = settings.bins.as_ref().or((!self.recipe.agent.parts().contains(&Part::Tiles)).then_some(&automatic));
        match bins {
            Some(bins) if self.sample.is_empty() => bins.check(point.len())?,
            None if self.sample.is_empty() => ForwardView::check(&self.recipe)?,
            _ => {}
        }
        self.sample.push(point);

        let wanted = settings.steps.map_or(SURVEY_STEPS, |steps| SURVEY_STEPS.min(steps / SURVEY_SHARE));
        // Where one episode is much of the budget, there is no waiting for it to end.
        let wanted =
            settings.episodes.filter(|episodes| *episodes < SURVEY_SHARE / 2).map_or(wanted, |few| wanted.min(3 * few));
        let wanted =
            if self.is_overdue || bins.is_some_and(|bins| !bins.needs_experience()) { 0 } else { wanted as usize };
        // The agent takes over between episodes if it can, so that it sees where they begin.
        if self.sample.len() < wanted + if self.in_episode { wanted / 2 } else { 0 } {
            return Ok(None);
        }
        Ok(match bins {
            Some(bins) => tabular(Some(bins.resolve(&self.sample, &self.bounds))),
            None => Some(Representation::Linear(Box::new(ForwardView::new(
                &self.recipe,
                action_count,
                &self.sample,
                &self.bounds,
                self.is_whole,
            )?))),
        })
    }
}

/// How many tuples of whole numbers lie within `bounds`, or 0 if there are no bounds.
fn count_values(bounds: &[(f64, f64)]) -> f64 {
    bounds.iter().map(|(low, high)| high - low + 1.0).reduce(|count, values| count * values).unwrap_or(0.0)
}

impl Representation {
    pub fn new(recipe: &Resolved, action_count: usize, bounds: &[(f64, f64)]) -> Self {
        let (recipe, bounds) = (recipe.clone(), bounds.to_vec());
        Self::Surveying(Box::new(WarmUp {
            recipe,
            action_count,
            bounds,
            sample: Vec::new(),
            is_whole: false,
            in_episode: false,
            is_overdue: false,
        }))
    }

    pub fn gauges(&self) -> Metrics {
        match self {
            Self::Surveying(_) => Metrics::default(),
            Self::Tabular(discovery) => discovery.agent.values().gauges,
            Self::Linear(linear) => linear.gauges,
        }
    }

    pub fn retune(&mut self, recipe: &Resolved, progress: f64, largest_reward: f64) {
        match self {
            Self::Surveying(survey) => {
                let is_in_steps = recipe.settings.episodes.is_none() && recipe.settings.seconds.is_none();
                survey.is_overdue = !is_in_steps && progress * SURVEY_SHARE as f64 >= 1.0;
            }
            Self::Tabular(discovery) => discovery.agent.values_mut().retune(recipe, progress, largest_reward),
            Self::Linear(linear) => linear.retune(recipe, progress),
        }
    }

    /// Gives the survey its next observation, and hands over to the agent once there is one.
    #[inline]
    fn survey(&mut self, percept: &Percept) -> Result<()> {
        if let Self::Surveying(survey) = self
            && let Some(brain) = survey.conclude(&percept.observation)?
        {
            *self = brain;
        }
        Ok(())
    }
}

impl Actor<Percept> for Representation {
    #[inline]
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        percept.ensure_actions()?;
        self.survey(percept)?;
        match self {
            Self::Surveying(survey) => percept.any_action(survey.action_count, rng),
            Self::Tabular(discovery) => discovery.act(percept, rng),
            Self::Linear(linear) => linear.act(percept, rng),
        }
    }

    #[inline]
    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        match self {
            Self::Surveying(survey) => {
                survey.in_episode = true;
                Ok(())
            }
            Self::Tabular(discovery) => discovery.observe(percept, action, step, rng),
            Self::Linear(linear) => linear.observe(percept, action, step, rng),
        }
    }

    fn end_episode(&mut self) {
        match self {
            Self::Surveying(survey) => survey.in_episode = false,
            Self::Tabular(discovery) => discovery.end_episode(),
            Self::Linear(linear) => linear.end_episode(),
        }
    }
}
