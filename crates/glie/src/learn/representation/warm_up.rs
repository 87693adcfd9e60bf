//! The first, random steps in an environment, which size bins or tiles to its observations.

use crate::approx::Tiles;
use crate::learn::settings::{Exploration, Init, LearnSettings, RepresentationKind, Resolved};
use crate::space::{BinSettings, Bins, Observation, Point, ensure_width, range_of};
use crate::support::{Result, invalid};

/// The random steps from which the scale of continuous observations is estimated.
const MOST_STEPS: u64 = 2000;
/// Nor do they take more than one part in this many of the budget.
const BUDGET_SHARE: u64 = 10;
const TILINGS: usize = 32;

/// How a warm-up ends.
pub(super) enum Chosen {
    Table(Option<Bins>),
    Tiles(Tiles),
}

#[derive(Clone, Debug)]
pub(crate) struct WarmUp {
    pub settings: Resolved,
    pub action_count: usize,
    pub bounds: Vec<(f64, f64)>,
    pub sample: Vec<Point>,
    /// Whether the observations are whole numbers.
    pub is_whole: bool,
    pub in_episode: bool,
    /// Whether its share of a budget in episodes or seconds is spent.
    pub is_overdue: bool,
    /// The copy of a vector environment whose turn it is.
    pub lane: usize,
}

impl WarmUp {
    pub fn new(settings: &Resolved, action_count: usize, bounds: &[(f64, f64)]) -> Self {
        let (settings, bounds, sample) = (settings.clone(), bounds.to_vec(), Vec::new());
        Self { settings, action_count, bounds, sample, is_whole: false, in_episode: false, is_overdue: false, lane: 0 }
    }

    pub fn note_progress(&mut self, given: &LearnSettings, progress: f64) {
        let is_in_steps = given.episodes.is_none() && given.seconds.is_none();
        self.is_overdue = !is_in_steps && progress * BUDGET_SHARE as f64 >= 1.0;
    }

    fn check_tiles(settings: &Resolved) -> Result<()> {
        if settings.exploration == Exploration::Ucb {
            invalid!("ucb counts visits to states, and tiles have none; give bins, or explore in another way");
        }
        if settings.init != Init::Constant(0.0) {
            invalid!("the weights of tiles start at zero; give bins, or leave init out");
        }
        Ok(())
    }

    /// Sizes tiles to the sample. Bounds on continuous variables say little about what matters, and are not used.
    fn tiles(&self) -> Result<Tiles> {
        let variables = self.sample[0].len();
        let range = |index| range_of(&self.sample, index, self.bounds.get(index).filter(|_| self.is_whole));
        let tilings = self.settings.given.tilings.map_or(TILINGS.max(3 * variables), |tilings| tilings as usize);
        Tiles::new((0..variables).map(range).collect(), tilings, self.action_count, self.is_whole)
    }

    /// Takes in an observation, and chooses if enough is known.
    pub(super) fn see(&mut self, observation: &Observation) -> Result<Option<Chosen>> {
        let settings = &self.settings.given;
        let kind = settings.fixed_representation();
        // Labels that hold a float beside a text are no states either.
        self.is_whole =
            matches!(observation, Observation::Discrete(label) if observation.point().is_ok() || !label.has_float());
        if kind.map_or(self.is_whole && self.sample.is_empty(), |kind| kind == RepresentationKind::Table) {
            return Ok(Some(Chosen::Table(None)));
        }
        let point = observation.point()?;
        ensure_width(&point, self.sample.first().unwrap_or(&point).len())?;
        if point.is_empty() {
            invalid!("the observation holds no numbers");
        }
        let automatic = BinSettings::default();
        let is_binned =
            kind.map_or(self.settings.agent.about().rule.is_none(), |kind| kind == RepresentationKind::Bins);
        let bins = settings.bins.as_ref().or(is_binned.then_some(&automatic));
        match bins {
            Some(bins) if self.sample.is_empty() => bins.check(point.len())?,
            None if self.sample.is_empty() => Self::check_tiles(&self.settings)?,
            _ => {}
        }
        self.sample.push(point);

        let wanted = settings.steps.map_or(MOST_STEPS, |steps| MOST_STEPS.min(steps / BUDGET_SHARE));
        // Where one episode is much of the budget, there is no waiting for it to end.
        let wanted =
            settings.episodes.filter(|episodes| *episodes < BUDGET_SHARE / 2).map_or(wanted, |few| wanted.min(3 * few));
        let wanted =
            if self.is_overdue || bins.is_some_and(|bins| !bins.needs_experience()) { 0 } else { wanted as usize };
        // The agent takes over between episodes if it can, so that it sees where they begin.
        if self.sample.len() < wanted + if self.in_episode { wanted / 2 } else { 0 } {
            return Ok(None);
        }
        Ok(Some(match bins {
            Some(bins) => Chosen::Table(Some(bins.resolve(&self.sample, &self.bounds))),
            None => Chosen::Tiles(self.tiles()?),
        }))
    }
}
