//! Each update rule on a case small enough to work by hand: α = 0.5, γ = 0.5, and two actions in each of three states.

use rand::SeedableRng;

use super::AnyAgent;
use super::prelude::*;
use crate::learn::agent_list::AgentKind;
use crate::learn::settings::{Exploration, LearnSettings};

struct Case(AnyAgent, Rng);

impl Case {
    fn new(agent: AgentKind, settings: LearnSettings) -> Self {
        let alpha = agent.about().takes("alpha").then_some(0.5.into());
        let settings = LearnSettings { agent, alpha, discount: Some(0.5), ..settings };
        let (mut agent, mut rng) = (AnyAgent::new(&settings.resolve(None, None, true).unwrap()), Rng::seed_from_u64(0));
        (0..3).for_each(|_| agent.add_state(2, &mut rng));
        Self(agent, rng)
    }

    fn exploring(agent: AgentKind, epsilon: f64) -> Self {
        Self::new(agent, LearnSettings { epsilon: Some(epsilon.into()), ..LearnSettings::default() })
    }

    /// Q(1, ·) = (4, 8).
    fn primed(mut self) -> Self {
        self.0.values_mut().table.set(1, 0, 4.0);
        self.0.values_mut().table.set(1, 1, 8.0);
        self
    }

    fn step(&mut self, state: State, action: usize, reward: f64, next: Option<State>) -> f64 {
        self.0.observe(Transition { state, action, reward, next }, &mut self.1);
        self.q(state, action)
    }

    fn q(&self, state: State, action: usize) -> f64 {
        self.0.values().get(state, action)
    }
}

#[test]
fn q_learning_takes_the_best_next_action_and_nothing_after_an_ending() {
    let mut case = Case::exploring(AgentKind::QLearning, 1.0).primed();
    assert_eq!(case.step(0, 0, 2.0, Some(1)), 0.5 * (2.0 + 0.5 * 8.0));
    assert_eq!(case.step(0, 0, 2.0, None), 3.0 + 0.5 * (2.0 - 3.0));
}

#[test]
fn sarsa_takes_the_action_that_it_then_really_takes() {
    let mut taken = [false; 2];
    for seed in 0..20 {
        let mut case = Case(Case::exploring(AgentKind::Sarsa, 1.0).primed().0, Rng::seed_from_u64(seed));
        let (q, action) = (case.step(0, 0, 2.0, Some(1)), case.0.act(1, &mut case.1));
        assert_eq!(q, [0.5 * (2.0 + 0.5 * 4.0), 0.5 * (2.0 + 0.5 * 8.0)][action]);
        taken[action] = true;
    }
    assert_eq!(taken, [true; 2]);
}

#[test]
fn expected_sarsa_averages_over_its_own_policy() {
    let mut case = Case::exploring(AgentKind::ExpectedSarsa, 0.5).primed();
    assert_eq!(case.step(0, 0, 2.0, Some(1)), 0.5 * (2.0 + 0.5 * (0.25 * 4.0 + 0.75 * 8.0)));

    // At this temperature the better action is three times as likely.
    let temperature = Some((4.0 / 3f64.ln()).into());
    let mut case =
        Case::new(AgentKind::ExpectedSarsa, LearnSettings { temperature, ..LearnSettings::default() }).primed();
    assert!((case.step(0, 0, 2.0, Some(1)) - 2.75).abs() < 1e-12);
}

#[test]
fn double_q_values_one_tables_choice_with_the_other() {
    let mut case = Case::exploring(AgentKind::DoubleQ, 0.0);
    // One table now holds 4 for (1, 0), and the other 0.
    assert_eq!(case.step(1, 0, 8.0, None), 2.0);
    let halves = |case: &Case| {
        if let AnyAgent::DoubleQ(agent) = &case.0 {
            [0, 1].map(|which| agent.half(which, 0, 0))
        } else {
            unreachable!()
        }
    };
    let outcomes = (0..40).map(|seed| {
        let mut case = Case(case.0.clone(), Rng::seed_from_u64(seed));
        case.step(0, 0, 2.0, Some(1));
        halves(&case).map(|half| half as u8)
    });
    // The table that knows picks the action and gets the other's 0: 0.5 * 2. The other picks at random, and gets 4 or
    // 0.
    let AnyAgent::DoubleQ(agent) = &case.0 else { unreachable!() };
    let (knowing, ignorant) = if agent.half(0, 1, 0) == 4.0 { (0, 1) } else { (1, 0) };
    let seen: std::collections::BTreeSet<_> = outcomes.map(|halves| (halves[knowing], halves[ignorant])).collect();
    assert_eq!(Vec::from_iter(seen), [(0, 1), (0, 2), (1, 0)]);
}

#[test]
fn traces_carry_an_error_back_until_q_lambda_explores() {
    let settings = LearnSettings { trace_decay: Some(0.5), epsilon: Some(1.0.into()), ..LearnSettings::default() };
    for (agent, seed) in
        [AgentKind::SarsaLambda, AgentKind::QLambda].into_iter().flat_map(|agent| (0..8).map(move |seed| (agent, seed)))
    {
        let mut case = Case(Case::new(agent, settings.clone()).primed().0, Rng::seed_from_u64(seed));
        let (first, action) = (case.step(0, 0, 0.0, Some(1)), case.0.act(1, &mut case.1));
        let (own, is_watkins) = ([4.0, 8.0][action], agent == AgentKind::QLambda);
        assert_eq!(first, 0.5 * 0.5 * if is_watkins { 8.0 } else { own });
        assert_eq!(case.step(1, action, own + 16.0, None), own + 0.5 * 16.0);
        assert_eq!(case.q(0, 0), first + if is_watkins && action == 0 { 0.0 } else { 0.5 * 16.0 * 0.25 });
    }
}

#[test]
fn monte_carlo_waits_for_the_return_from_the_first_visit() {
    let mut case = Case::exploring(AgentKind::MonteCarlo, 0.0);
    assert_eq!([case.step(0, 0, 2.0, Some(0)), case.step(0, 0, 4.0, Some(2)), case.step(2, 1, 8.0, None)], [0.0; 3]);
    case.0.end_episode();
    assert_eq!([case.q(0, 0), case.q(2, 1)], [0.5 * (2.0 + 0.5 * 4.0 + 0.25 * 8.0), 0.5 * 8.0]);

    let mut cut = Case::exploring(AgentKind::MonteCarlo, 0.0).primed();
    cut.step(0, 0, 2.0, Some(1));
    cut.0.end_episode();
    assert_eq!(cut.q(0, 0), 0.5 * (2.0 + 0.5 * 8.0));
}

#[test]
fn dyna_q_repeats_what_it_has_seen() {
    let mut case = Case::new(AgentKind::DynaQ, LearnSettings { planning_steps: Some(2), ..LearnSettings::default() });
    assert_eq!(case.step(0, 0, 8.0, None), 4.0 + 2.0 + 1.0);
}

#[test]
fn prioritized_sweeping_works_backward_from_a_bellman_error() {
    let mut case = Case::new(
        AgentKind::PrioritizedSweeping,
        LearnSettings { planning_steps: Some(2), ..LearnSettings::default() },
    );
    case.step(0, 0, 0.0, Some(1));
    case.step(1, 0, 0.0, Some(2));
    assert_eq!([case.step(2, 0, 8.0, None), case.q(1, 0), case.q(0, 0)], [8.0, 4.0, 0.0]);
    assert_eq!([case.step(2, 1, 0.0, None), case.q(0, 0)], [0.0, 2.0]);
}

#[test]
fn ucb_tries_everything_and_then_weighs_its_bonus_against_value() {
    let choice = |confidence: f64, tries: [usize; 2]| {
        let settings = LearnSettings {
            exploration: Some(Exploration::Ucb),
            confidence: Some(confidence),
            ..LearnSettings::default()
        };
        let mut case = Case::new(AgentKind::QLearning, settings).primed();
        (0..2).for_each(|action| (0..tries[action]).for_each(|_| _ = case.0.values_mut().table.count(1, action)));
        case.0.act(1, &mut case.1)
    };
    // With 1 and 4 tries, the bonuses differ by c √(ln 6) / 2, which makes up the 4 at c = 5.98.
    assert_eq!([choice(0.0, [0, 4]), choice(5.9, [1, 4]), choice(6.1, [1, 4])], [0, 1, 0]);
}

#[test]
fn dyna_q_plus_plans_with_the_last_outcome_and_a_bonus_for_the_untried() {
    let settings = LearnSettings { planning_steps: Some(200), bonus: Some(1.0), ..LearnSettings::default() };
    let mut case = Case::new(AgentKind::DynaQPlus, settings);
    [8.0, 8.0, 8.0, 2.0].into_iter().for_each(|reward| _ = case.step(0, 0, reward, None));
    // The other action is taken to stay, for κ√4 a step, which is then the better one.
    assert!((case.q(0, 0) - 2.0).abs() < 1e-6 && (case.q(0, 1) - 2.0 / (1.0 - 0.5)).abs() < 1e-6);
}

#[test]
fn differential_q_measures_rewards_from_its_average() {
    let settings =
        LearnSettings { agent: AgentKind::DifferentialQ, alpha: Some(0.5.into()), ..LearnSettings::default() };
    let mut case = Case(AnyAgent::new(&settings.resolve(None, None, true).unwrap()), Rng::seed_from_u64(0));
    (0..3).for_each(|_| case.0.add_state(2, &mut case.1));
    let mut case = case.primed();
    assert_eq!((case.step(0, 0, 2.0, Some(1)), case.0.gain()), (0.5 * (2.0 + 8.0), Some(0.5)));
    assert_eq!(case.step(0, 1, 2.5, Some(1)), 0.5 * (2.5 - 0.5 + 8.0));
}
