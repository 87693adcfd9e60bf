//! Which trials a study needs.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trial::{Task, Trial};
use crate::learn::{AgentKind, LearnSettings};
use crate::support::{Error, Named, Result, Settings, as_typed, invalid, limits, settings, unknown_name};

/// Each agent's settings, by its name in the study. A list of values for any setting makes a grid. A name such
/// as `sarsa` chooses that kind of agent, unless the setting `agent` says otherwise.
pub type Agents = IndexMap<String, Named>;

/// The settings of a study itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct StudySettings {
    /// How many seeds each setting runs with, counting up from the first
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = crate::support::parse_count, default_value_t = Self::default().seeds))]
    #[serde(deserialize_with = "settings::count")]
    pub seeds: u64,
    /// The share of the way from the random policy to the best one that counts as having learned
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", default_value_t = Self::default().mark))]
    pub mark: f64,
}

impl Default for StudySettings {
    fn default() -> Self {
        Self { seeds: 20, mark: 0.95 }
    }
}

impl Settings for StudySettings {}

/// One agent with one point of its grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    /// The agent's name in the study.
    pub agent: String,
    /// The name and value of each setting that the grid varies.
    pub varied: Vec<(String, String)>,
    /// All its settings, with the first seed.
    pub settings: LearnSettings,
}

impl Arm {
    /// The point of the grid, such as `alpha=0.1, epsilon=0.2`. It is empty without a grid.
    pub fn setting(&self) -> String {
        self.varied.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
    }
}

/// Agents, settings and seeds. Every setting runs with the same seeds; then the best of each grid runs with as many
/// fresh ones, because the seeds that chose it flatter it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    /// The study's own settings.
    pub settings: StudySettings,
    /// The settings that all agents share, as they were given.
    pub shared: Named,
    /// Every agent and setting.
    pub arms: Vec<Arm>,
}

/// The settings that values are only comparable under if all agents share them.
const SHARED: [&str; 4] = ["discount", "average", "seed", "start"];

impl Design {
    /// A study of named agents, which must agree in their discount, first seed and start.
    pub fn of<'a>(
        settings: &StudySettings,
        agents: impl IntoIterator<Item = (&'a str, LearnSettings)>,
    ) -> Result<Self> {
        let (mut shared, mut named) = (settings.to_named(), Agents::new());
        for (name, own) in agents {
            let mut own = own.to_named();
            own.retain(|key, value| {
                !SHARED.contains(&key.as_str()) || *shared.entry(key).or_insert(value.clone()) != *value
            });
            if named.insert(name.into(), own).is_some() {
                invalid!("two agents have the name '{name}'; give each its own");
            }
        }
        Self::new(&shared, &named)
    }

    /// A study from settings by name, which can hold grids. `settings` holds those of [`StudySettings`], and any of
    /// [`LearnSettings`] that all the agents share.
    pub fn new(settings: &Named, agents: &Agents) -> Result<Self> {
        let own_names = StudySettings::default().to_named();
        let (own, shared): (Named, Named) = settings
            .clone()
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .partition(|(name, _)| own_names.contains_key(name));
        let known: Vec<_> =
            own_names.keys().cloned().chain(LearnSettings::default().to_named().keys().cloned()).collect();
        if let Some(name) = shared.keys().find(|name| !known.contains(name)) {
            invalid!("{}", unknown_name("setting", name, &known));
        }
        let settings = StudySettings::from_named(&own)?;
        if agents.is_empty() || settings.seeds == 0 || !(0.0..=1.0).contains(&settings.mark) {
            invalid!("a study needs at least one agent and one seed, and a mark from 0 to 1");
        }
        let (mut arms, mut trials) = (Vec::new(), 0.0);
        for (agent, own) in agents {
            let mut named: Named = shared.clone().into_iter().chain(own.clone()).collect();
            if agent.parse::<AgentKind>().is_ok() && own.get("agent").is_none_or(Value::is_null) {
                named.insert("agent".into(), agent.as_str().into());
            }
            let points: f64 =
                named.values().map(|value| value.as_array().map_or(1.0, |values| values.len() as f64)).product();
            trials += (points + f64::from(points > 1.0)) * settings.seeds as f64;
            limits::ensure_at_most(trials, limits::TRIALS, "trials in a study")?;
            let fixed = SHARED
                .into_iter()
                .find(|&name| own.contains_key(name) || shared.get(name).is_some_and(Value::is_array));
            match fixed {
                Some(name) => invalid!("values can only be compared for one {name}; give it once, for the whole study"),
                None if points == 0.0 => invalid!("agent '{agent}': a list of values is empty"),
                None => arms
                    .extend(grid(agent, &named).map_err(|cause| Error::Invalid(format!("agent '{agent}': {cause}")))?),
            }
        }
        limits::ensure_fits(12_000.0 * trials, "the curves of so many trials", "use fewer seeds or settings")?;
        Ok(Self { settings, shared, arms })
    }

    pub(super) fn tasks(&self, arm: usize, is_confirmation: bool) -> impl Iterator<Item = Task> {
        let first = self.arms[arm].settings.seed.wrapping_add(self.settings.seeds * u64::from(is_confirmation));
        (0..self.settings.seeds).map(move |offset| Task { arm, seed: first.wrapping_add(offset), is_confirmation })
    }

    /// What identifies an arm's trials, apart from the problem and the seed.
    pub fn identity(&self, arm: usize) -> String {
        let mut named = LearnSettings { seed: 0, ..self.arms[arm].settings.clone() }.to_named();
        named.insert("version".into(), env!("CARGO_PKG_VERSION").into());
        Value::Object(named).to_string()
    }

    /// The arms of each agent.
    pub(super) fn grids(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let mut first = 0;
        self.arms.chunk_by(|a, b| a.agent == b.agent).map(move |arms| {
            first += arms.len();
            first - arms.len()..first
        })
    }

    /// The best arm of a grid, by the mean final value and then by the reward lost on the way.
    pub(super) fn best(&self, grid: std::ops::Range<usize>, trials: &Finished) -> usize {
        let merit = |arm: usize| {
            let own: Vec<_> =
                self.tasks(arm, false).filter_map(|task| trials.get(&task)?.outcome.as_ref().ok()).collect();
            let mean = |part: &dyn Fn(&super::Outcome) -> f64| {
                own.iter().map(|outcome| part(outcome)).sum::<f64>() / own.len() as f64
            };
            (own.len(), mean(&|outcome| outcome.merit()), -mean(&|outcome| outcome.regret().unwrap_or(0.0)))
        };
        let merits = grid.rev().map(|arm| (merit(arm), arm));
        merits
            .max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.total_cmp(&b.2)))
            .map_or(0, |best| best.1)
    }

    /// Every task that `trials` shows to be needed, in order, whether it is done or not.
    pub(super) fn needed(&self, trials: &Finished) -> Vec<Task> {
        let mut tasks: Vec<_> = (0..self.arms.len()).flat_map(|arm| self.tasks(arm, false)).collect();
        if tasks.iter().all(|task| trials.contains_key(task)) {
            tasks.extend(
                self.grids().filter(|grid| grid.len() > 1).flat_map(|grid| self.tasks(self.best(grid, trials), true)),
            );
        }
        tasks
    }

    /// The tasks that can run now. There are none once the study is complete.
    pub(super) fn pending(&self, trials: &[Trial]) -> Vec<Task> {
        let finished = finished(trials);
        self.needed(&finished).into_iter().filter(|task| !finished.contains_key(task)).collect()
    }

    /// How many trials the whole study has.
    pub fn size(&self) -> u64 {
        (self.arms.len() + self.grids().filter(|grid| grid.len() > 1).count()) as u64 * self.settings.seeds
    }
}

pub(super) type Finished<'a> = foldhash::HashMap<Task, &'a Trial>;

pub(super) fn finished(trials: &[Trial]) -> Finished<'_> {
    trials.iter().map(|trial| (trial.task, trial)).collect()
}

fn grid(agent: &str, named: &Named) -> Result<Vec<Arm>> {
    let mut points = vec![(named.clone(), Vec::new())];
    for (name, values) in named.iter().filter_map(|(name, value)| Some((name, value.as_array()?))) {
        let vary = |(named, varied): &(Named, Vec<_>), value: &Value| {
            let (mut named, mut varied) = (named.clone(), varied.clone());
            named.insert(name.clone(), value.clone());
            varied.push((name.clone(), as_typed(value)));
            (named, varied)
        };
        points = points.iter().flat_map(|point| values.iter().map(|value| vary(point, value))).collect();
    }
    let arm = |(named, varied)| {
        let settings = LearnSettings::from_named(&named)?;
        // A setting that can never work is refused before any trial runs.
        settings.resolve(Some(1.0), None, true)?;
        Ok(Arm { agent: agent.into(), varied, settings })
    };
    points.into_iter().map(arm).collect()
}
