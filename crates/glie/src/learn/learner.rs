//! An agent for any environment, whether glie drives it or the user does.

use super::interaction::Actor;
use super::representation::Representation;
use super::results::Scorer;
use super::settings::LearnSettings;
use super::trainer::{Batch, Trainer, train};
use super::vector_interaction::VectorLoop;
use crate::env::{Environment, Percept, Step, Traits, VectorEnvironment, checked_reward};
use crate::space::{Labels, Observation};
use crate::support::{Monitor, Result, invalid};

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
#[derive(Clone, Debug)]
pub struct Learner {
    pub(super) trainer: Trainer<Percept>,
    pub(super) agent: Representation,
    pub(super) actions: Labels,
    pub(super) traits: Traits,
    /// The action that awaits its outcome.
    pub(super) pending: Option<usize>,
}

impl Learner {
    /// An agent that chooses among `actions`. A budget is needed only by schedules that fall over the run.
    pub fn new(actions: Labels, settings: &LearnSettings) -> Result<Self> {
        Self::with_traits(actions, Traits::default(), settings, false)
    }

    pub(super) fn with_traits(
        actions: Labels,
        traits: Traits,
        settings: &LearnSettings,
        is_driven: bool,
    ) -> Result<Self> {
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
        let mut settings = settings.resolve(traits.discount, traits.episode_limit, is_driven)?;
        settings.is_live = true;
        let agent = Representation::new(&settings, actions.len(), &traits);
        Ok(Self { trainer: Trainer::new(settings), agent, actions, traits, pending: None })
    }

    /// The actions, which are passed by index.
    pub fn actions(&self) -> &Labels {
        &self.actions
    }

    /// The settings that it learns with.
    pub fn settings(&self) -> &LearnSettings {
        &self.trainer.settings.given
    }

    /// How many steps have been observed.
    pub fn steps(&self) -> u64 {
        self.trainer.steps()
    }

    /// Chooses an action, among `allowed` if that is given. An observation other than the one that the last step led to
    /// begins a new episode.
    pub fn act(&mut self, observation: impl Into<Observation>, allowed: Option<Vec<u32>>) -> Result<usize> {
        let percept = Percept::new(observation.into(), allowed, || self.actions.len())?;
        let position = &mut self.trainer.position;
        if position.at.as_ref().is_some_and(|at| at.observation == percept.observation && at.allowed != percept.allowed)
        {
            invalid!("act and observe were told of different allowed actions for one observation; give both the same");
        }
        if position.at.as_ref() != Some(&percept) {
            // In the user's loop, that is also how a time limit may show.
            position.end_episode(&mut self.agent, self.pending.is_none());
        }
        self.pending = None;
        let action = self.agent.act(&percept, &mut position.rng)?;
        (position.at, self.pending) = (Some(percept), Some(action));
        Ok(action)
    }

    /// Learns from what the last action led to. `allowed` is for the new observation.
    pub fn observe(&mut self, step: Step<impl Into<Observation>>, allowed: Option<Vec<u32>>) -> Result<()> {
        let step = Step {
            observation: Percept::new(step.observation.into(), allowed, || self.actions.len())?,
            reward: checked_reward(step.reward)?,
            episode: step.episode,
        };
        let (Some(action), Some(from)) = (self.pending, self.trainer.position.at.clone()) else {
            invalid!("observe reports what an action led to; call act first");
        };
        self.trainer.position.learn(&mut self.agent, &from, action, &step)?;
        self.trainer.position.move_on(&mut self.agent, step);
        self.pending = None;
        self.trainer.after_steps(&mut self.agent, None)
    }

    pub(super) fn scorer(&self, environment: &(impl Environment + ?Sized), monitor: &mut Monitor) -> Option<Scorer> {
        let settings = &self.trainer.settings.given;
        let model = environment.model().filter(|_| !settings.cuts_observations())?;
        let model = Some(model).filter(|model| model.actions().len() == self.actions.len())?;
        // A model that has no finite values still lets the agent learn.
        Scorer::new(&model, settings, monitor).ok()
    }

    /// Drives `environment` until the budget is spent or the monitor stops it. After an error, what was learned so far
    /// is still there.
    pub fn train(&mut self, environment: &mut (impl Environment + ?Sized), monitor: &mut Monitor) -> Result<()> {
        if environment.actions() != self.actions
            || (self.agent.is_network() && environment.traits().states != self.traits.states)
            || (environment.traits().name != self.traits.name && self.traits.name.is_some())
        {
            invalid!("the saved run was made on another problem; give the same one, or start a new run");
        }
        if !self.trainer.settings.given.has_budget() {
            invalid!("the agent has no budget; give steps, episodes or seconds");
        }
        let position = &mut self.trainer.position;
        if self.pending.take().is_some() || position.at.as_ref().is_some_and(|at| !environment.restore(&at.observation))
        {
            position.end_episode(&mut self.agent, false);
        }
        let scorer = self.scorer(environment, monitor);
        if let Some(copies) = environment.copies() {
            return self.train_in_copies(copies, scorer.as_ref(), monitor);
        }
        let interact = |batches: &mut [Batch<Percept, Representation>]| {
            batches.iter_mut().try_for_each(|batch| batch.position.interact(environment, batch.agent, batch.until))
        };
        train(&mut [(&mut self.trainer, &mut self.agent)], interact, scorer.as_ref(), monitor)
    }

    fn train_in_copies(
        &mut self,
        copies: &mut dyn VectorEnvironment,
        scorer: Option<&Scorer>,
        monitor: &mut Monitor,
    ) -> Result<()> {
        if self.settings().episode_limit.is_some_and(|limit| Some(limit) != self.traits.episode_limit) {
            invalid!(
                "the copies of a vector environment end their own episodes; give them the limit, and leave episode_limit out"
            );
        }
        let (mut lanes, actions) = (VectorLoop::default(), self.actions.len());
        let interact = |batches: &mut [Batch<Percept, Representation>]| {
            batches
                .iter_mut()
                .try_for_each(|batch| lanes.interact(copies, batch.position, batch.agent, actions, batch.until))
        };
        let trained = train(&mut [(&mut self.trainer, &mut self.agent)], interact, scorer, monitor);
        lanes.leave(&mut self.agent);
        trained
    }
}
