//! Turning what an agent has learned into a [`Run`].

use super::checkpoint::{Checkpoint, Paused};
use super::learner::Learner;
use super::on_model::{ModelRun, SimulatedModel};
use super::parts::Metrics;
use super::results::{Learned, Score, Scorer};
use super::run::Run;
use super::settings::LearnSettings;
use super::trainer::{Trainee, Trainer, score};
use crate::env::{Environment, Traits};
use crate::evaluate::RolloutSettings;
use crate::model::{Model, signed};
use crate::support::{Error, Monitor, Result};

impl<O> Trainer<O> {
    fn run(&self, metrics: Metrics, learned: Learned, score: Option<Score>) -> Run {
        let Learned { mut pairs, policy, model, claimed_value, changes, is_cost } = learned;
        pairs.items.iter_mut().for_each(|pair| pair.q = signed(is_cost, pair.q));
        Run {
            name: None,
            notes: Vec::new(),
            variables: policy.variables().to_vec(),
            settings: self.settings.given.clone(),
            steps: self.steps(),
            episodes: self.position.totals.episodes,
            seconds: self.seconds,
            interrupted: self.settings.given.has_budget() && !self.is_finished(),
            curve: self.curve.points(self.snapshot(metrics, score), signed(is_cost, 1.0)),
            rollouts: None,
            problem: None,
            checkpoint: None,
            claimed_value,
            changes,
            score,
            policy,
            model,
            pairs,
            is_cost,
            is_network: false,
            only_reward: Some(self.position.largest_reward)
                .filter(|&reward| reward == self.position.smallest_reward)
                .map(|reward| signed(is_cost, reward)),
        }
    }
}

impl SimulatedModel {
    pub fn finish(&self, paused: ModelRun) -> Result<Run> {
        let mut learned = paused.agent.learned(&self.model, true)?;
        let score = self.scorer.score(&learned)?;
        learned.policy = learned.policy.of_model(&self.model);
        learned.model = learned.model.map(|model| model.with_variables(self.model.variables()));
        let run = paused.trainer.run(paused.agent.metrics(), learned, Some(score));
        let checkpoint = Some(Checkpoint(Paused::OnModel(Box::new(paused))));
        Ok(Run {
            name: self.model.name().map(String::from),
            problem: Some(self.model.clone()),
            notes: self.model.notes().to_vec(),
            checkpoint,
            ..run
        })
    }
}

impl Learner {
    /// What has been learned so far.
    pub fn result(&self) -> Result<Run> {
        self.scored(None).map(|run| Run { interrupted: false, ..run })
    }

    fn scored(&self, scorer: Option<&Scorer>) -> Result<Run> {
        let Traits { name, states, variables, episode_limit, is_cost, .. } = &self.traits;
        let is_network = self.agent.is_network();
        let tabled = scorer.filter(|_| is_network).map_or(Ok(None), |scorer| self.agent.learned_on(scorer.model()))?;
        let mut learned =
            tabled.map_or_else(|| self.agent.learned(&self.actions, states.as_ref(), true, *is_cost), Ok)?;
        let limit = self.settings().episode_limit.or(*episode_limit);
        let limited =
            |model: Model| limit.into_iter().try_fold(model.with_variables(variables), Model::with_episode_limit);
        (learned.model, learned.policy) =
            (learned.model.map(limited).transpose()?, learned.policy.with_variables(variables));
        if states.as_ref() == Some(learned.policy.states()) && learned.policy.is_plain_table() {
            learned.policy = learned.policy.completed();
        }
        let mut notes = self.agent.notes();
        if self.settings().average && (is_network || learned.policy.function().is_some()) {
            let discount = self.trainer.settings.function_discount();
            notes.push(format!(
                "Its values are a function, so it sought the average by way of a discount of {discount}."
            ));
            learned.claimed_value *= 1.0 - discount;
        }
        let run = self.trainer.run(self.agent.metrics(), learned, score(&self.agent, scorer)?);
        let problem = scorer.map(|scorer| scorer.model().clone());
        Ok(Run { name: name.clone(), problem, is_network, notes, ..run })
    }

    /// What has been learned, with the agent kept in it so that the run can go on.
    pub fn into_run(self) -> Result<Run> {
        self.scored(None).map(|run| Run { checkpoint: Some(self.into()), ..run })
    }

    /// As [`into_run`](Self::into_run), with a score if the environment knows its model, and the rollouts that the
    /// settings ask for.
    pub fn finish(self, environment: &mut (impl Environment + ?Sized), monitor: &mut Monitor) -> Result<Run> {
        let mut run = self.scored(self.scorer(environment, &mut Monitor::default()).as_ref())?;
        run.checkpoint = Some(self.into());
        let LearnSettings { discount, average, seed, episode_limit, rollouts, .. } = run.settings;
        if let Some(episodes) = rollouts.filter(|&episodes| episodes > 0 && !run.interrupted) {
            // Another stream than the one that was learned on.
            let settings = RolloutSettings { discount: discount.or(Some(1.0)), episodes, seed: !seed, episode_limit };
            match monitor.rollouts(environment, &run.policy, &settings) {
                Err(Error::Interrupted) => run.interrupted = true,
                tried => run.rollouts = Some(tried.map(|tried| if average { tried.per_step() } else { tried })?),
            }
        }
        Ok(run)
    }
}
