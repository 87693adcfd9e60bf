//! The result of learning.

use super::checkpoint::Checkpoint;
use super::results::{CurvePoint, PairEstimate, Score};
use super::settings::{LearnSettings, RepresentationKind};
use crate::evaluate::Rollouts;
use crate::model::{Model, signed};
use crate::policy::Policy;
use crate::space::{Label, Labels};
use crate::support::{Jagged, NONE, Result, limits};

/// What an agent learned, and how that went. Values are costs in a model of costs. Under the average criterion, a
/// policy's value is its gain.
#[derive(Clone, Debug)]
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
    /// What a summary should say of how the problem was made.
    pub notes: Vec<String>,
    /// The steps at which the agent saw that the world had changed.
    pub changes: Vec<u64>,
    pub(super) pairs: Jagged<PairEstimate>,
    pub(super) is_cost: bool,
    pub(super) is_network: bool,
    /// The reward of every step, if they all paid the same. It is a cost in a model of costs.
    pub only_reward: Option<f64>,
}

impl Run {
    /// The states, in the order of every array. Tiles have none, nor has a network outside a model.
    pub fn states(&self) -> &Labels {
        self.policy.states()
    }

    /// The actions, in the order of every array.
    pub fn actions(&self) -> &Labels {
        self.policy.actions()
    }

    /// How the agent held its action values at the end.
    pub fn representation(&self) -> RepresentationKind {
        match (self.policy.function(), self.policy.bins()) {
            _ if self.is_network => RepresentationKind::Network,
            (Some(_), _) => RepresentationKind::Tiles,
            (_, Some(_)) => RepresentationKind::Bins,
            (None, None) => self.settings.fixed_representation().unwrap_or(RepresentationKind::Table),
        }
    }

    /// The mean undiscounted return of the episodes in the last tenth of the run, exploration included, and how many
    /// they were. It looks further back if none finished there.
    pub fn recent_return(&self) -> Option<(f64, u64)> {
        let (mut sum, mut count) = (0.0, 0);
        for (index, point) in self.curve.iter().enumerate().rev() {
            if count > 0 && point.steps <= self.steps - self.steps / 10 {
                break;
            }
            let episodes = point.episodes - index.checked_sub(1).map_or(0, |before| self.curve[before].episodes);
            if episodes > 0 {
                (sum, count) = (sum + point.episode_return * episodes as f64, count + episodes);
            }
        }
        (count > 0).then(|| (sum / count as f64, count))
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
