//! The library with a user's own states and simulators.

use glie::compare::{Design, StudySettings};
use glie::learn::RolloutSettings;
use glie::simulate::{SimulateSettings, Simulation};
use glie::{
    AgentKind, Environment, Episode, Label, Labels, LearnSettings, Model, Monitor, Policy, Result, Rng, Rules, Step,
};

/// A switch that pays 1 for each step that it is on, and never ends.
#[derive(Clone, Default)]
struct Switch {
    mask: Option<Vec<u32>>,
}

impl Environment for Switch {
    type Observation = u8;

    fn actions(&self) -> Labels {
        ["off", "on"].into_iter().collect()
    }

    fn reset(&mut self, _: &mut Rng) -> Result<u8> {
        Ok(0)
    }

    fn step(&mut self, action: usize, _: &mut Rng) -> Result<Step<u8>> {
        Ok(Step { observation: action as u8, reward: action as f64, episode: Episode::Running })
    }

    fn allowed(&self) -> Option<Vec<u32>> {
        self.mask.clone()
    }
}

#[test]
fn a_task_without_an_end_is_cut_where_the_rest_is_negligible() {
    let settings = RolloutSettings { discount: Some(0.9), ..RolloutSettings::default() };
    let tried = |policy: Policy| glie::rollouts(&mut Switch::default(), &policy, &settings).unwrap();
    let on = tried(Policy::from_iter([(0, "on"), (1, "on")]));
    assert!((on.value - 10.0).abs() < 1e-7 && on.episode_length < 200.0 && on.uncovered == 0.0);
    assert_eq!(tried(Policy::from_iter([("elsewhere", "on")])).uncovered, 1.0);
}

#[test]
fn a_simulator_is_learned_compared_and_logged() {
    let auto = LearnSettings::new(0.5, 2000);
    let q = LearnSettings { agent: AgentKind::QLearning, ..auto.clone() };
    let run = glie::learn_from(&mut Switch::default(), &q).unwrap();
    assert!((run.q_of(1, "on").unwrap() - 2.0).abs() < 0.01 && run.q_of(2, "on").is_none());

    let seeds = StudySettings { seeds: 2, ..StudySettings::default() };
    let design = Design::of(&seeds, [("auto", auto.clone()), ("q", q)]).unwrap();
    let study = glie::compare_in(&Switch::default(), &design).unwrap();
    assert!(study.standings.len() == 2 && study.standings.iter().all(|own| (own.value.value - 2.0).abs() < 1e-6));
    assert!(Design::of(&seeds, [("near", auto), ("far", LearnSettings::new(0.9, 2000))]).is_err());

    let mut switch = Switch::default();
    let mut log = Simulation::of_environment(&mut switch, &run.policy, &SimulateSettings::default()).unwrap();
    let rows = log.next_rows(5, &mut Monitor::default()).unwrap().1;
    assert_eq!(rows.iter().map(|row| row.reward).sum::<f64>(), 5.0);
}

#[test]
fn a_mask_past_the_last_action_is_an_error() {
    let error = glie::learn_from(&mut Switch { mask: Some(vec![7]) }, &LearnSettings::new(0.9, 10)).unwrap_err();
    assert!(error.to_string().contains("past the last"));
}

/// Its label leaves the age out.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Part {
    wear: u8,
    age: u8,
}

impl From<Part> for Label {
    fn from(part: Part) -> Self {
        part.wear.into()
    }
}

struct Ageing;

impl Rules for Ageing {
    type State = Part;
    type Action = char;

    fn start(&mut self) -> Part {
        Part { wear: 0, age: 0 }
    }

    fn actions(&mut self, _: &Part) -> Result<Vec<char>> {
        Ok(vec!['w'])
    }

    fn transitions(&mut self, part: &Part, _: &char) -> Result<Vec<(f64, Part, f64)>> {
        Ok(vec![(1.0, Part { wear: 0, age: 1 }, part.age.into())])
    }

    fn reward_range(&self) -> (f64, f64) {
        (0.0, 1.0)
    }
}

#[test]
fn states_that_share_a_label_are_refused() {
    let listed = Model::from_rules(Ageing, 10, &mut Monitor::default()).map(drop);
    let planned = glie::plan(Ageing, &glie::PlanSettings { discount: Some(0.9), ..Default::default() }).map(drop);
    assert!([listed, planned].into_iter().all(|done| done.unwrap_err().to_string().contains("two different states")));
}
