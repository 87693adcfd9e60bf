//! An agent that learns with a network: it acts, remembers each step, and calls its rule at intervals.

use indexmap::IndexMap;
use rand::RngExt;

use super::divergence::ensure_bounded;
use super::selection::{Play, Player, Selection};
use crate::approx::{Network, Reading, ValueSlice, best_among};
use crate::env::{Episode, Percept, Step};
use crate::learn::agent_list::AgentKind;
use crate::learn::interaction::Actor;
use crate::learn::parts::{DeepQ, DeepRule, Memory, Metrics, Move, Stream};
use crate::learn::settings::{Explorer, Rate, Resolved};
use crate::space::Label;
use crate::support::{Extent, Result, Rng, saved_forms};

/// Learning begins after this many random steps, or a quarter of the budget if that is less.
const FIRST_STEPS: u64 = 256;
/// The inputs are measured again each time that the steps have grown by half, until this share of the run is over.
const INPUTS_SETTLE: f64 = 0.3;
/// A network that takes over a memory learns up to this many times as often, until it has caught up.
const CATCHING_UP: u64 = 4;

#[derive(Clone, Debug)]
pub(crate) struct NetworkAgent {
    agent: AgentKind,
    discount: f64,
    action_count: usize,
    memory: Memory,
    /// None until learning begins.
    q: Option<DeepQ>,
    steps: u64,
    /// The step at which the inputs are next measured.
    measured_at: u64,
    progress: f64,
    /// The share of the run that was over when it first acted with something to learn: rewards that differ. It explores
    /// until then, and its schedules span the rest.
    began: Option<f64>,
    alpha: Rate,
    explorer: Explorer,
    metrics: Metrics,
    /// An ending counts as a reward of 0.
    rewards: Extent,
    selection: Selection,
    /// The episode in each copy of the environment, if one has begun, and whose turn it is.
    episodes: Vec<Option<Ongoing>>,
    lane: usize,
    /// Where the last few episodes began.
    starts: Vec<Percept>,
    /// The tries of each state and action, if the states are known beforehand.
    visits: Option<IndexMap<(Label, usize), u64>>,
    readings: Vec<Reading>,
}

#[derive(Clone, Debug)]
struct Ongoing {
    play: Play,
    /// An exploratory action, and how many more times it is to be taken.
    repeating: (usize, usize),
}

saved_forms! {
    NetworkAgent {
        agent: AgentKind, discount: f64, action_count: usize, memory: Memory, q: Option<DeepQ>, steps: u64,
        measured_at: u64, progress: f64, began: Option<f64>, alpha: Rate, explorer: Explorer, metrics: Metrics,
        rewards: Extent, selection: Selection, episodes: Vec<Option<Ongoing>>, lane: usize, starts: Vec<Percept>,
        visits: Option<IndexMap<(Label, usize), u64>>; readings
    }
    Ongoing { play: Play, repeating: (usize, usize) }
}

impl NetworkAgent {
    pub fn new(settings: &Resolved, action_count: usize, counts_visits: bool) -> Self {
        let mut agent = Self {
            agent: settings.agent,
            discount: settings.function_discount(),
            action_count,
            memory: Memory::default(),
            q: None,
            steps: 0,
            measured_at: first_steps(settings),
            progress: 0.0,
            began: None,
            alpha: Rate::Fixed(0.0),
            explorer: settings.explorer(0.0),
            metrics: Metrics::default(),
            rewards: Extent::EMPTY,
            selection: Selection::default(),
            episodes: Vec::new(),
            lane: 0,
            starts: Vec::new(),
            visits: counts_visits.then(IndexMap::new),
            readings: Vec::new(),
        };
        agent.switch_to(0);
        agent.follow_schedules(settings, 0.0);
        agent
    }

    fn rule(&self) -> DeepRule {
        self.agent.about().deep.expect("the settings allow this agent a network")
    }

    pub fn follow_schedules(&mut self, settings: &Resolved, progress: f64) {
        let (rule, whole) = (self.rule(), settings.open_ended(progress, self.steps as f64));
        let own = self.began.map_or(0.0, |began| ((whole - began) / (1.0 - began)).max(0.0));
        self.progress = whole;
        self.alpha = settings.given.alpha.map_or(Rate::Fixed((rule.alpha)(own)), |alpha| alpha.at_progress(whole));
        self.explorer = settings.explorer_or((rule.epsilon)(own), whole);
        self.selection.follow(progress);
    }

    pub fn metrics(&self) -> Metrics {
        self.metrics
    }

    pub fn visits(&self, state: Label, action: usize) -> u64 {
        self.visits.as_ref().and_then(|visits| visits.get(&(state, action))).copied().unwrap_or(0)
    }

    pub fn starts(&self) -> &[Percept] {
        &self.starts
    }

    /// The network to return, if learning has begun, and its step if it is an earlier one.
    pub fn network(&self) -> Option<(Network, Option<u64>)> {
        let earlier = self.selection.winner().map(|(network, step)| (network.clone(), Some(step)));
        earlier.or_else(|| Some((Network::new(self.memory.inputs.clone(), self.q.as_ref()?.target.clone()), None)))
    }

    fn remember(&mut self, percept: &Percept) -> Result<()> {
        self.memory.inputs.admit(&percept.observation, &mut self.readings)?;
        let allowed = percept.allowed.as_deref().filter(|allowed| allowed.len() < self.action_count);
        self.memory.replay.streams[self.lane].push(&self.readings, allowed);
        self.q.iter_mut().flat_map(DeepQ::networks).for_each(|network| network.widen(self.memory.inputs.len()));
        Ok(())
    }

    /// The episode, which begins at `percept` if none has.
    fn enter(&mut self, percept: &Percept) -> Result<&mut Ongoing> {
        if self.episodes[self.lane].is_none() {
            self.remember(percept)?;
            self.starts.truncate(19);
            self.starts.insert(0, percept.clone());
        }
        Ok(self.episodes[self.lane].get_or_insert_with(|| Ongoing { play: self.selection.begin(), repeating: (0, 0) }))
    }

    /// Remembers a step without learning from it.
    pub fn record(&mut self, percept: &Percept, action: usize, step: &Step<Percept>) -> Result<()> {
        self.enter(percept)?;
        let (at, is_terminal) = (self.memory.replay.streams[self.lane].len() - 1, step.episode == Episode::Terminated);
        if !is_terminal {
            self.remember(&step.observation)?;
        }
        self.memory.replay.streams[self.lane].moves[at] = Some(Move { action, reward: step.reward, is_terminal });
        self.episodes[self.lane].iter_mut().for_each(|episode| episode.play.add(step.reward, self.discount));
        self.steps += 1;
        self.rewards = self.rewards.with(step.reward).with(if is_terminal { 0.0 } else { step.reward });
        if let Some(visits) = &mut self.visits {
            *visits.entry((percept.observation.label(), action)).or_default() += 1;
        }
        if self.steps.is_multiple_of(FIRST_STEPS) {
            self.memory.replay.keep_within_bounds();
        }
        Ok(())
    }

    /// Measures the inputs on the memory, and makes the network if there is none.
    fn measure_inputs(&mut self, rng: &mut Rng) -> Result<()> {
        let moved = self.memory.measure();
        for network in self.q.iter_mut().flat_map(DeepQ::networks) {
            moved.iter().for_each(|&(input, by)| network.shift_input(input as usize, by));
        }
        if self.q.is_none() {
            self.q = Some(DeepQ::new(self.memory.new_network(self.action_count, self.discount, rng)?, self.discount));
        }
        self.measured_at = self.steps + self.steps.div_ceil(2);
        Ok(())
    }

    fn learn(&mut self, rng: &mut Rng) -> Result<()> {
        if self.steps >= self.measured_at
            && (self.q.is_none() || self.progress < self.began.unwrap_or(1.0) + INPUTS_SETTLE)
        {
            self.measure_inputs(rng)?;
        }
        let rule = self.rule();
        let Some(q) = self.q.as_mut().filter(|_| self.steps.is_multiple_of(rule.period)) else { return Ok(()) };
        q.alpha = self.alpha.at(self.steps as f64);
        for _ in 0..((self.steps - q.steps) / rule.period).min(CATCHING_UP) {
            q.steps += rule.period;
            (rule.learn)(q, &self.memory, rng);
            ensure_bounded(q.largest_target, 10.0, self.rewards.size(), self.discount, self.steps as f64)?;
        }
        Ok(())
    }

    /// An action by the explorer, and the ε that applied.
    fn explore(&mut self, percept: &Percept, rng: &mut Rng) -> Result<(usize, f64)> {
        let (repeats, stream) = (self.rule().repeats, &self.memory.replay.streams[self.lane]);
        let (Some(q), Some(Ongoing { repeating, .. })) = (&mut self.q, &mut self.episodes[self.lane]) else {
            return Ok((percept.any_action(self.action_count, rng)?, 1.0));
        };
        let (now, allowed) = ([(stream, stream.len() - 1)], percept.allowed.as_deref());
        let mut values = || q.values(false, &self.memory, &now).next().expect("one moment was asked for").q.to_vec();
        let Explorer::EpsilonGreedy(epsilon) = self.explorer else {
            let all = values();
            let q: Vec<_> = allowed.map_or(all.clone(), |own| own.iter().map(|&action| all[action as usize]).collect());
            let (place, epsilon) = self.explorer.choose(ValueSlice { q: &q, steps: self.steps as f64 }, rng);
            return Ok((allowed.map_or(place, |allowed| allowed[place] as usize), epsilon));
        };
        let epsilon = epsilon.at(self.steps as f64);
        if repeating.1 > 0 && allowed.is_none_or(|allowed| allowed.contains(&(repeating.0 as u32))) {
            repeating.1 -= 1;
        } else if rng.random::<f64>() < epsilon {
            *repeating = (percept.any_action(self.action_count, rng)?, repeats(rng));
        } else {
            *repeating = (best_among(&values(), allowed).unwrap_or(0), 0);
        }
        Ok((repeating.0, epsilon))
    }
}

/// How many steps are taken before a network can begin to learn.
pub(super) fn first_steps(settings: &Resolved) -> u64 {
    settings.given.steps.map_or(FIRST_STEPS, |steps| FIRST_STEPS.min(steps.div_ceil(4)))
}

impl Actor<Percept> for NetworkAgent {
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        if self.rewards.span() > 0.0 {
            self.began.get_or_insert(self.progress.min(0.99));
        }
        let (player, stream) = (self.enter(percept)?.play.player, &self.memory.replay.streams[self.lane]);
        let now = [(stream, stream.len() - 1)];
        let tested = match (player, &mut self.q, self.selection.kept()) {
            (Player::Latest, Some(q), _) => q.values(true, &self.memory, &now).next().map(|values| values.best()),
            (Player::Kept, _, Some(kept)) => {
                best_among(&kept.values(&percept.observation)?.0, percept.allowed.as_deref())
            }
            _ => None,
        };
        let (action, epsilon) = tested.map_or_else(|| self.explore(percept, rng), |action| Ok((action, 0.0)))?;
        self.metrics.epsilon += epsilon;
        Ok(action)
    }

    fn observe(&mut self, percept: &Percept, action: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        self.record(percept, action, step)?;
        self.metrics.alpha += self.alpha.at(self.steps as f64);
        self.metrics.change = f64::NAN;
        self.learn(rng)
    }

    fn end_episode(&mut self, is_whole: bool) {
        if let (Some(Ongoing { play, .. }), Some(q), true) = (self.episodes[self.lane].take(), &self.q, is_whole) {
            self.selection.end(play, self.steps, || Network::new(self.memory.inputs.clone(), q.target.clone()));
        }
    }

    fn switch_to(&mut self, lane: usize) {
        let lanes = self.episodes.len().max(lane + 1);
        self.episodes.resize(lanes, None);
        self.memory.replay.streams.resize_with(lanes, Stream::default);
        self.lane = lane;
    }
}

#[test]
fn values_that_run_away_are_an_error() {
    let given = crate::learn::settings::LearnSettings::new(0.9, 100_000);
    let mut agent = NetworkAgent::new(&Resolved::new(&given, None, None, true).unwrap(), 2, false);
    let (seen, rng) = (Percept { observation: 0.into(), allowed: None }, &mut rand::SeedableRng::seed_from_u64(0));
    let mut run = |discount: f64| {
        (0..5000).try_for_each(|_| {
            agent.q.iter_mut().for_each(|q| q.discount = discount);
            let action = agent.act(&seen, rng)?;
            agent.observe(
                &seen,
                action,
                &Step { observation: seen.clone(), reward: 1.0, episode: Episode::Running },
                rng,
            )
        })
    };
    assert!(run(0.9).is_ok());
    // A backup that expands stands in for the ways in which approximation can.
    assert!(run(1.5).unwrap_err().to_string().contains("diverged"));
}
