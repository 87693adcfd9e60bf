//! The result of learning.

use serde::{Deserialize, Serialize};

use super::curve::{CurvePoint, Snapshot};
use super::learned::{Learned, PairEstimate};
use super::learner::Learner;
use super::score::Score;
use super::session::Session;
use super::settings::LearnSettings;
use super::training::Training;
use crate::evaluate::Rollouts;
use crate::model::{Model, signed};
use crate::policy::Policy;
use crate::space::{Label, Labels};
use crate::support::{Jagged, NONE, Result, limits};

/// Everything needed to go on with a run exactly as if it had never stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint(pub(crate) Saved);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Saved {
    OnModel(Box<Training>),
    Live(Box<Learner>),
}

impl Checkpoint {
    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        match &self.0 {
            Saved::OnModel(training) => training.session.walk.totals.steps,
            Saved::Live(learner) => learner.steps(),
        }
    }

    /// The seed that the run began with.
    pub fn seed(&self) -> u64 {
        self.settings().seed
    }

    /// The settings that the run began with.
    pub fn settings(&self) -> &LearnSettings {
        match &self.0 {
            Saved::OnModel(training) => &training.session.recipe.settings,
            Saved::Live(learner) => learner.settings(),
        }
    }

    /// Refuses `later` settings that would change how the run learns. Only those that `is_given` names count, so one
    /// that was given counts even where it equals its default.
    pub fn ensure_agrees(&self, later: &LearnSettings, is_given: impl Fn(&str) -> bool) -> Result<()> {
        self.settings().ensure_agrees(later, is_given)
    }
}

/// What an agent learned, and how that went. Values are costs in a model of costs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The name of the problem, if it has one.
    pub name: Option<String>,
    /// The names of the variables that make up a state, where they are known.
    pub variables: Vec<String>,
    /// The settings that reproduce the run.
    pub settings: LearnSettings,
    /// The greedy policy, over the actions that were tried.
    pub policy: Policy,
    /// How many times the environment was stepped.
    pub steps: u64,
    /// How many episodes ended or were cut short.
    pub episodes: u64,
    /// The time spent learning, without the time spent measuring.
    pub seconds: f64,
    /// Whether it was stopped before its budget was spent.
    pub interrupted: bool,
    /// How learning went.
    pub curve: Vec<CurvePoint>,
    /// What the agent itself believes its policy to be worth at the start. It may be far off.
    pub claimed_value: f64,
    /// What the policy is really worth, where the model is known.
    pub score: Option<Score>,
    /// What the policy earned when it was tried, if that was asked for.
    pub rollouts: Option<Rollouts>,
    /// The model that served as the simulator, if one did.
    pub problem: Option<Model>,
    /// The model that the agent estimated, if it keeps counts.
    pub model: Option<Model>,
    /// What is needed to go on learning.
    pub checkpoint: Option<Checkpoint>,
    pairs: Jagged<PairEstimate>,
    is_cost: bool,
}

impl Run {
    pub(crate) fn new<O>(
        session: &Session<O>,
        now: Snapshot,
        estimate: Learned,
        start: &[(u32, f64)],
        is_cost: bool,
    ) -> Self {
        let Learned { mut pairs, policy, model } = estimate;
        pairs.items.iter_mut().for_each(|pair| pair.q = signed(is_cost, pair.q));
        let known = start.iter().filter_map(|&(state, chance)| Some((chance, policy.values()?[state as usize])));
        let known = known.filter(|(_, value)| !value.is_nan());
        let (weight, sum) =
            known.fold((0.0, 0.0), |(weight, sum), (chance, value)| (weight + chance, sum + chance * value));
        Self {
            name: None,
            variables: Vec::new(),
            settings: session.recipe.settings.clone(),
            steps: now.totals.steps,
            episodes: now.totals.episodes,
            seconds: session.seconds,
            interrupted: false,
            curve: session.curve.points(now, signed(is_cost, 1.0)),
            claimed_value: sum / weight,
            score: None,
            rollouts: None,
            problem: None,
            checkpoint: None,
            policy,
            model,
            pairs,
            is_cost,
        }
    }

    /// The states, in the order of every array. A run over tiles has none.
    pub fn states(&self) -> &Labels {
        self.policy.states()
    }

    /// The actions, in the order of every array.
    pub fn actions(&self) -> &Labels {
        self.policy.actions()
    }

    /// Whether values are costs.
    pub fn is_cost(&self) -> bool {
        self.is_cost
    }

    /// What the agent knows of the actions of the state with this index.
    pub fn pairs(&self, state: usize) -> &[PairEstimate] {
        self.pairs.row(state)
    }

    /// Q(s,a) by label, if the agent has one.
    pub fn q_of(&self, state: impl Into<Label>, action: impl Into<Label>) -> Option<f64> {
        let (state, action) = (self.states().find(&state.into())?, self.actions().find(&action.into())?);
        Some(self.pairs(state).iter().find(|pair| pair.action as usize == action)?.q).filter(|q| !q.is_nan())
    }

    /// Q as a row-major table of [`states`](Self::states) by actions. An action that a state does not allow, or that
    /// has no Q, is infinitely bad, and a state without actions has its value, or 0, throughout.
    pub fn q(&self) -> Result<Vec<f64>> {
        let worst = signed(self.is_cost, f64::NEG_INFINITY);
        self.table(worst, |pair| if pair.q.is_nan() { worst } else { pair.q })
    }

    /// How often each action was tried in each state, as a row-major table.
    pub fn visits(&self) -> Result<Vec<u64>> {
        self.table(0, |pair| if pair.action == NONE { 0 } else { pair.visits })
    }

    fn table<T: Copy>(&self, absent: T, field: impl Fn(&PairEstimate) -> T) -> Result<Vec<T>> {
        let actions = self.actions().len();
        limits::ensure_table_fits(self.pairs.len(), actions)?;
        let mut table = vec![absent; self.pairs.len() * actions];
        for (pairs, row) in self.pairs.rows().zip(table.chunks_mut(actions.max(1))) {
            match pairs {
                [] => row.fill(field(&PairEstimate::default())),
                [only] if only.action == NONE => row.fill(field(only)),
                _ => pairs.iter().for_each(|pair| row[pair.action as usize] = field(pair)),
            }
        }
        Ok(table)
    }
}
