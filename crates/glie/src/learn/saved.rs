//! The saved forms of runs, and of all that a run needs to go on. An agent with a file of its own has its form there.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

use super::agent_list::AgentKind;
use super::agents::AnyAgent;
use super::checkpoint::{Checkpoint, Paused};
use super::interaction::Position;
use super::learner::Learner;
use super::on_model::ModelRun;
use super::parts::{Metrics, OneStep, Successor, TabularQ, Traces, TransitionCounts};
use super::representation::{Adaptive, ForwardView, NetworkAgent, Representation, StateIndexer, Visit, WarmUp};
use super::results::{Curve, CurvePoint, Measurement, PairEstimate, Score, Snapshot, Totals};
use super::run::Run;
use super::settings::{Exploration, Explorer, Init, LearnSettings, Rate, Resolved, Schedule};
use super::trainer::Trainer;
use crate::approx::{Active, Table, Tiles};
use crate::env::{Percept, Traits};
use crate::evaluate::Rollouts;
use crate::model::Model;
use crate::policy::Policy;
use crate::space::{Bins, Interner, Labels, Observation, Point, State};
use crate::support::{Jagged, Rng, saved_forms, saved_variants};

type TileAgent = ForwardView<Tiles>;

saved_forms! {
    Run {
        name: Option<String>, variables: Vec<String>, settings: LearnSettings, policy: Policy, steps: u64,
        episodes: u64, seconds: f64, interrupted: bool, curve: Vec<CurvePoint>, claimed_value: f64,
        score: Option<Score>, rollouts: Option<Rollouts>, problem: Option<Model>, model: Option<Model>,
        checkpoint: Option<Checkpoint>, pairs: Jagged<PairEstimate>, is_cost: bool, #[serde(default)] notes: Vec<String>,
        #[serde(default)] is_network: bool, #[serde(default)] only_reward: Option<f64>,
        #[serde(default)] changes: Vec<u64>,
    }
    ModelRun { trainer as "session": Trainer<State>, agent: AnyAgent, fingerprint: u64 }
    Learner {
        trainer as "session": Trainer<Percept>, agent as "brain": Representation, actions: Labels, traits: Traits,
        pending: Option<usize>,
    }
    Trainer<O> {
        settings as "recipe": Resolved, position as "walk": Position<O>, curve: Curve, seconds: f64,
        scheduled_at as "tuned_at": (u64, u64),
    }
    Position<O> {
        rng: Rng, at: Option<O>, totals: Totals, reward: f64, largest_reward: f64, episode_limit: u64,
        #[serde(default = "unknown_reward")] smallest_reward: f64,
    }
    Resolved {
        given as "settings": LearnSettings, agent: AgentKind, discount: f64, episode_limit: u64, init: Init,
        alpha: Schedule, exploration: Exploration, epsilon: Schedule, temperature: Schedule, confidence: f64,
        is_live: bool,
    }
    Curve { snapshots as "marks": Vec<Snapshot>, interval: u64, wanted: usize }
    Snapshot { totals: Totals, metrics as "gauges": Metrics, measurement: Option<Measurement> }
    Totals { steps: u64, episodes: u64, episode_reward: f64, episode_steps: u64 }
    Metrics { alpha: f64, epsilon: f64, change: f64 }
    TabularQ {
        table: Table, discount: f64, explorer as "chooser": Explorer, alpha: Rate, metrics as "gauges": Metrics,
        init: Init, best_reward as "hoped_reward": f64, horizon as "hoped_steps": f64, #[serde(default)] is_average: bool,
    }
    TransitionCounts {
        outcomes: Vec<SmallVec<Successor, 1>>, predecessors: Vec<Vec<(u32, u32)>>, lowest_reward: f64, has_ended: bool
    }
    Successor { next: u32, count: f64, reward: f64 }
    WarmUp {
        settings as "recipe": Resolved, action_count: usize, bounds: Vec<(f64, f64)>, sample: Vec<Point>,
        is_whole: bool, in_episode: bool, #[serde(default)] is_overdue: bool; lane
    }
    StateIndexer {
        agent: AnyAgent, bins: Option<Bins>, action_count: usize, states: Interner, allowed: Jagged<u32>,
        starts: Vec<u64>, current: Option<State>, #[serde(default)] takes_points: bool; lanes
    }
    Visit<X> { features as "active": X, action: usize, q: f64 }
    Percept { observation: Observation, allowed: Option<Vec<u32>> }
    OneStep<T> { q: TabularQ, next_action: Option<usize>; target }
    Traces<T> { q: TabularQ, trace_decay: f64, traces: Vec<(State, usize, f64)>, next_action: Option<usize>; target }
    TileAgent {
        function as "tiles": Tiles, #[serde(deserialize_with = "agent_of_rule")] agent as "target": AgentKind,
        discount: f64, alpha: Rate, explorer as "chooser": Explorer, metrics as "gauges": Metrics, steps: f64,
        largest_reward: f64, fading: Vec<f64>, errors: Vec<f64>, visits: Vec<Visit<Active>>, latest: usize,
        waiting: usize, has_chosen: bool, q: Vec<f64>, action_count: usize, starts: Vec<Point>; lanes
    }
}

saved_variants! {
    Paused { OnModel as "on_model" (Box<ModelRun>), Live as "live" (Box<Learner>) }
    Representation {
        WarmingUp as "surveying" (Box<WarmUp>), Table as "tabular" (Box<StateIndexer>),
        Tiles as "linear" (Box<TileAgent>), Network as "network" (Box<NetworkAgent>),
        Adaptive as "adaptive" (Box<Adaptive>)
    }
    Explorer { EpsilonGreedy as "EpsilonGreedy" (Rate), Boltzmann as "Boltzmann" (Rate), Ucb as "Ucb" (f64) }
    Rate { Fixed as "Fixed" (f64), Harmonic as "Harmonic" (f64), Polynomial as "Polynomial" (f64) }
}

/// Format 1 kept only the largest reward.
fn unknown_reward<'a>() -> Cow<'a, f64> {
    Cow::Owned(f64::MIN)
}

/// Format 1 names a rule, `Sarsa` or `Watkins`, where later ones name an agent.
fn agent_of_rule<'de, 'a, D: Deserializer<'de>>(source: D) -> std::result::Result<Cow<'a, AgentKind>, D::Error> {
    String::deserialize(source)?
        .replace("Watkins", "q-lambda")
        .parse()
        .map(Cow::Owned)
        .map_err(serde::de::Error::custom)
}
