//! An agent for any environment, whether glie drives it or the user does.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::interaction::Actor;
use super::learned::Learned;
use super::representation::Representation;
use super::resolved::Resolved;
use super::run::{Checkpoint, Run, Saved};
use super::score::{Score, Scorer};
use super::session::{Pace, Session};
use super::settings::LearnSettings;
use crate::env::{Environment, Percept, Step, Traits, checked_reward};
use crate::evaluate::RolloutSettings;
use crate::policy::Policy;
use crate::space::{Labels, Observation};
use crate::support::{Jagged, Monitor, Result, invalid};

/// An agent in the user's own loop: call [`act`](Self::act), do it, and tell [`observe`](Self::observe) what happened.
/// It serialises at any point, and then goes on exactly as if it had not stopped.
///
/// ```
/// use glie::{Episode, LearnSettings, Learner, Step};
///
/// let mut agent = Learner::new(["tea", "coffee"].into_iter().collect(), &LearnSettings::new(0.9, 100))?;
/// for _ in 0..100 {
///     let action = agent.act("morning", None)?;
///     agent.observe(Step { observation: "noon", reward: action as f64, episode: Episode::Terminated }, None)?;
/// }
/// assert_eq!(agent.result()?.policy.get("morning"), Some("coffee".into()));
/// # Ok::<(), glie::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Learner {
    session: Session<Percept>,
    brain: Representation,
    actions: Labels,
    traits: Traits,
    /// The action that awaits its outcome.
    pending: Option<usize>,
}

impl Learner {
    /// An agent that chooses among `actions`. A budget is needed only by schedules that fall over the run.
    pub fn new(actions: Labels, settings: &LearnSettings) -> Result<Self> {
        Self::with_traits(actions, Traits::default(), settings, false)
    }

    /// An agent for [`train`](Self::train) to drive in `environment`: a new one, or the one in `checkpoint` with a new
    /// budget, which counts the steps already taken.
    pub fn resumed(
        environment: &(impl Environment + ?Sized),
        settings: &LearnSettings,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Self> {
        let can_score = settings.bins.is_none() && settings.tilings.is_none() && environment.model().is_some();
        if settings.measurements.is_some_and(|count| count > 0) && !can_score {
            invalid!(
                "measurements are exact values, which need a model of the states; leave them out, and give rollouts"
            );
        }
        let Some(checkpoint) = checkpoint else {
            return Self::with_traits(environment.actions(), environment.traits(), settings, true);
        };
        let mut learner = Self::try_from(checkpoint)?;
        learner.session.recipe.extend(settings)?;
        Ok(learner)
    }

    fn with_traits(actions: Labels, traits: Traits, settings: &LearnSettings, is_driven: bool) -> Result<Self> {
        if actions.is_empty() {
            invalid!("there are no actions to choose from");
        }
        if settings.start.is_some() {
            invalid!("start is for a model; an environment decides for itself where episodes begin");
        }
        let undriven = [
            ("seconds", settings.seconds.is_some()),
            ("rollouts", settings.rollouts.is_some()),
            ("measurements", settings.measurements.is_some()),
        ];
        if let Some((name, _)) = undriven.into_iter().find(|(_, is_given)| *is_given && !is_driven) {
            invalid!("{name} is for a run that glie drives, and means nothing in your own loop; leave it out");
        }
        let mut recipe = Resolved::new(settings, traits.discount, traits.episode_limit, is_driven)?;
        recipe.is_live = true;
        let brain = Representation::new(&recipe, actions.len(), &traits.bounds);
        Ok(Self { session: Session::new(recipe), brain, actions, traits, pending: None })
    }

    /// The actions, which are passed by index.
    pub fn actions(&self) -> &Labels {
        &self.actions
    }

    /// The settings that it learns with.
    pub fn settings(&self) -> &LearnSettings {
        &self.session.recipe.settings
    }

    /// How many steps have been observed.
    pub fn steps(&self) -> u64 {
        self.session.walk.totals.steps
    }

    /// Chooses an action, among `allowed` if that is given. An observation other than the one that the last step led to
    /// begins a new episode.
    pub fn act(&mut self, observation: impl Into<Observation>, allowed: Option<Vec<u32>>) -> Result<usize> {
        let percept = Percept::new(observation.into(), allowed, || self.actions.len())?;
        let walk = &mut self.session.walk;
        if walk.at.as_ref().is_some_and(|at| at.observation == percept.observation && at.allowed != percept.allowed) {
            invalid!("act and observe were told of different allowed actions for one observation; give both the same");
        }
        if walk.at.as_ref() != Some(&percept) {
            walk.end_episode(&mut self.brain);
        }
        self.pending = None;
        let action = self.brain.act(&percept, &mut walk.rng)?;
        (walk.at, self.pending) = (Some(percept), Some(action));
        Ok(action)
    }

    /// Learns from what the last action led to. `allowed` is for the new observation.
    pub fn observe(&mut self, step: Step<impl Into<Observation>>, allowed: Option<Vec<u32>>) -> Result<()> {
        let step = Step {
            observation: Percept::new(step.observation.into(), allowed, || self.actions.len())?,
            reward: checked_reward(step.reward)?,
            episode: step.episode,
        };
        let (Some(action), Some(from)) = (self.pending, self.session.walk.at.clone()) else {
            invalid!("observe reports what an action led to; call act first");
        };
        self.session.walk.learn(&mut self.brain, &from, action, &step)?;
        self.session.walk.move_on(&mut self.brain, step);
        self.pending = None;
        self.keep_books(None)
    }

    fn keep_books(&mut self, scorer: Option<&Scorer>) -> Result<()> {
        let session = &mut self.session;
        if let Some(progress) = session.take_tuning() {
            self.brain.retune(&session.recipe, progress, session.walk.largest_reward);
        }
        if session.is_mark_due() {
            let score = self.score(scorer.filter(|scorer| scorer.is_due(&self.session)))?;
            self.session.curve.push(self.session.mark(self.brain.gauges(), score.map(|score| score.learned)));
        }
        Ok(())
    }

    fn scorer(&self, environment: &(impl Environment + ?Sized), monitor: &mut Monitor) -> Option<Scorer> {
        let settings = &self.session.recipe.settings;
        let model = environment.model().filter(|_| settings.bins.is_none() && settings.tilings.is_none())?;
        // A model that has no finite values still lets the agent learn.
        Scorer::new(&model, self.session.recipe.discount, monitor).ok()
    }

    fn score(&self, scorer: Option<&Scorer>) -> Result<Option<Score>> {
        let (Some(scorer), Representation::Tabular(discovery)) = (scorer, &self.brain) else { return Ok(None) };
        let estimate = discovery.estimate(&self.actions, self.traits.states.as_ref(), false)?.0;
        Some(&estimate)
            .filter(|estimate| estimate.policy.states() == scorer.model().states())
            .map(|estimate| scorer.score(estimate))
            .transpose()
    }

    /// Drives `environment` until the budget is spent or the monitor stops it. After an error, what was learned so far
    /// is still there.
    pub fn train(&mut self, environment: &mut (impl Environment + ?Sized), monitor: &mut Monitor) -> Result<()> {
        if environment.actions() != self.actions
            || (environment.traits().name != self.traits.name && self.traits.name.is_some())
        {
            invalid!("the saved run was made on another problem; give the same one, or start a new run");
        }
        if !self.session.recipe.has_budget() {
            invalid!("the agent has no budget; give steps, episodes or seconds");
        }
        let walk = &mut self.session.walk;
        if self.pending.take().is_some() || !walk.at.as_ref().is_some_and(|at| environment.restore(&at.observation)) {
            walk.end_episode(&mut self.brain);
        }
        let (mut pace, scorer) = (Pace::new(), self.scorer(environment, monitor));
        while !self.session.is_finished() && !monitor.report("steps", self.steps(), Some(self.session.progress())) {
            let (began, before, until) = (Instant::now(), self.steps(), self.session.next_stop(pace.batch));
            let trained = self.session.walk.train(environment, &mut self.brain, until);
            self.session.seconds += pace.took(self.steps() - before, began);
            self.keep_books(scorer.as_ref())?;
            trained?;
        }
        Ok(())
    }

    /// What has been learned so far.
    pub fn result(&self) -> Result<Run> {
        let empty = |policy: Policy| (Learned { pairs: Jagged::default(), policy, model: None }, Vec::new());
        let (estimate, start) = match &self.brain {
            Representation::Tabular(discovery) => {
                discovery.estimate(&self.actions, self.traits.states.as_ref(), true)?
            }
            Representation::Linear(linear) => empty(linear.policy(&self.actions)),
            Representation::Surveying(_) => {
                empty(Policy::assemble(Labels::default(), self.actions.clone(), std::iter::empty()))
            }
        };
        let mut run = Run::new(&self.session, self.session.mark(self.brain.gauges(), None), estimate, &start, false);
        if let Representation::Linear(linear) = &self.brain {
            run.claimed_value = linear.start_value();
        }
        if let Some(limit) = self.session.recipe.settings.episode_limit.or(self.traits.episode_limit) {
            run.model = run.model.map(|model| model.with_episode_limit(limit)).transpose()?;
        }
        run.model = run.model.map(|model| model.with_variables(&self.traits.variables));
        run.policy = run.policy.with_variables(&self.traits.variables);
        if self.traits.states.as_ref() == Some(run.policy.states()) && run.policy.is_plain_table() {
            run.policy = run.policy.completed();
        }
        (run.name, run.variables) = (self.traits.name.clone(), self.traits.variables.clone());
        Ok(run)
    }

    /// What has been learned, with the agent kept in it so that the run can go on.
    pub fn into_run(self) -> Result<Run> {
        let mut run = self.result()?;
        run.interrupted = self.session.recipe.has_budget() && !self.session.is_finished();
        run.checkpoint = Some(self.into());
        Ok(run)
    }

    /// As [`into_run`](Self::into_run), with a score if the environment knows its model, and the rollouts that the
    /// settings ask for.
    pub fn finish(self, environment: &mut (impl Environment + ?Sized), monitor: &mut Monitor) -> Result<Run> {
        let scorer = self.scorer(environment, &mut Monitor::default());
        let score = self.score(scorer.as_ref())?;
        let mut run = self.into_run()?;
        (run.score, run.problem) = (score, scorer.map(|scorer| scorer.model().clone()));
        run.curve.last_mut().into_iter().for_each(|last| last.measurement = score.map(|score| score.learned));
        let LearnSettings { discount, seed, episode_limit, rollouts, .. } = run.settings;
        if let Some(episodes) = rollouts.filter(|&episodes| episodes > 0 && !run.interrupted) {
            // Another stream than the one that was learned on.
            let settings = RolloutSettings { discount, episodes, seed: !seed, episode_limit };
            match monitor.rollouts(environment, &run.policy, &settings) {
                Err(crate::support::Error::Interrupted) => run.interrupted = true,
                tried => run.rollouts = Some(tried?),
            }
        }
        Ok(run)
    }
}

impl From<Learner> for Checkpoint {
    fn from(learner: Learner) -> Self {
        Self(Saved::Live(Box::new(learner)))
    }
}

impl TryFrom<Checkpoint> for Learner {
    type Error = crate::support::Error;

    fn try_from(checkpoint: Checkpoint) -> Result<Self> {
        match checkpoint.0 {
            Saved::Live(learner) => Ok(*learner),
            Saved::OnModel(_) => invalid!("the saved run was made on a model; go on with learn, on that model"),
        }
    }
}
