//! Networks, and the choice between a table and a network, seen from outside.

use glie::learn::{Seen, Tick, VectorEnvironment, Vectorised};
use glie::problems::{Problem, model};
use glie::rand::{RngExt, SeedableRng};
use glie::{
    AgentKind, Episode, Labels, LearnSettings, Learner, Monitor, Observation, RepresentationKind, Result, Rng,
    Settings, SolveSettings, Step, learn, learn_from, solve,
};
use serde_json::{Value, json};

fn settings(named: Value) -> LearnSettings {
    LearnSettings::from_named(named.as_object().unwrap()).unwrap()
}

#[test]
fn networks_learn_the_control_tasks_without_settings() {
    for (name, agent, steps, least) in [
        ("cart-pole", "auto", 20_000, 400.0),
        ("mountain-car", "auto", 50_000, -115.0),
        ("cart-pole", "dqn", 40_000, 200.0),
    ] {
        let Problem::Environment(mut environment) = Problem::named(name).unwrap() else { panic!("{name} has a table") };
        // The bits differ between CPUs, so any one seed may be unlucky on some.
        let reaches = |seed: u64| {
            let named = json!({"agent": agent, "steps": steps, "rollouts": 20, "seed": seed});
            let run = learn_from(&mut environment, &settings(named)).unwrap();
            run.representation() == RepresentationKind::Network && run.rollouts.unwrap().episode_return > least
        };
        assert!((0..3).any(reaches), "{agent} on {name}");
    }
}

#[test]
fn on_a_model_the_values_approach_the_exact_ones() {
    let forest = model("forest:states=5").unwrap();
    let best = solve(&forest, &SolveSettings::discounted(0.8)).unwrap();
    for agent in ["dqn", "auto"] {
        let run = learn(
            &forest,
            &settings(json!({"agent": agent, "representation": "network", "discount": 0.8, "steps": 30_000})),
        )
        .unwrap();
        let (score, values) = (run.score.unwrap(), run.policy.values().unwrap());
        assert!(score.gap() == 0.0 && score.learned.regret > 0.0, "{agent}");
        assert!(
            values.iter().zip(best.values()).all(|(own, exact)| (own / exact - 1.0).abs() < 0.06),
            "{agent}: {values:?}"
        );
        assert_eq!(run.visits().unwrap().iter().sum::<u64>(), 30_000);
    }
}

#[test]
fn a_saved_run_on_a_model_goes_on_as_the_unsaved_one_does() {
    let (lake, whole) =
        (model("frozen-lake-4x4").unwrap(), settings(json!({"agent": "dqn", "steps": 2500, "start": 1})));
    let straight = learn(&lake, &whole).unwrap();
    let begun = learn(&lake, &LearnSettings { steps: Some(1200), ..whole.clone() }).unwrap();
    let saved = rmp_serde::to_vec_named(&begun.checkpoint).unwrap();
    let later = LearnSettings { steps: Some(2500), ..LearnSettings::default() };
    let [from_bytes, from_memory] = [rmp_serde::from_slice(&saved).unwrap(), begun.checkpoint]
        .map(|checkpoint| Monitor::default().learn(&lake, &later, checkpoint).unwrap());
    assert_eq!(from_bytes.q().unwrap(), from_memory.q().unwrap());
    assert_eq!(
        (from_bytes.steps, from_bytes.score.unwrap().optimal_value),
        (2500, straight.score.unwrap().optimal_value)
    );
}

/// Steps an agent on contexts from `draw`. The first number says which action pays.
fn guess(agent: &mut Learner, steps: u64, rng: &mut Rng, draw: impl Fn(&mut Rng) -> [f64; 2]) -> RepresentationKind {
    for _ in 0..steps {
        let seen = draw(rng);
        let action = agent.act(Observation::continuous(&seen), None).unwrap();
        let reward = f64::from((seen[0] > 0.5) == (action == 1));
        agent
            .observe(Step { observation: Observation::continuous(&seen), reward, episode: Episode::Terminated }, None)
            .unwrap();
    }
    agent.result().unwrap().representation()
}

#[test]
fn auto_changes_its_mind_both_ways_and_keeps_its_experience() {
    let rng = &mut Rng::seed_from_u64(0);
    let among = |count: u32| {
        move |rng: &mut Rng| [(); 2].map(|()| (f64::from(rng.random_range(0..count)) + 0.3) / f64::from(count))
    };
    let right = |agent: &Learner, rng: &mut Rng, draw: &dyn Fn(&mut Rng) -> [f64; 2]| {
        let policy = agent.result().unwrap().policy;
        let is_right = |_: &u32| {
            let seen = draw(rng);
            policy.act(Observation::continuous(&seen), None, rng).unwrap() == usize::from(seen[0] > 0.5).into()
        };
        (0..1000).filter(is_right).count()
    };

    let mut agent = Learner::new(Labels::range(2), &LearnSettings::new(0.9, 20_000)).unwrap();
    assert_eq!(guess(&mut agent, 3000, rng, among(8)), RepresentationKind::Table);
    // Too few steps to learn from by themselves.
    assert_eq!(guess(&mut agent, 500, rng, |rng| rng.random()), RepresentationKind::Network);
    assert!(right(&agent, rng, &among(8)) > 950);

    let mut agent = Learner::new(Labels::range(2), &LearnSettings::new(0.9, 20_000)).unwrap();
    assert_eq!(guess(&mut agent, 1000, rng, among(30)), RepresentationKind::Network);
    assert_eq!(guess(&mut agent, 4000, rng, among(30)), RepresentationKind::Table);
    assert_eq!(agent.result().unwrap().visits().unwrap().iter().sum::<u64>(), 5000);
    assert!(right(&agent, rng, &among(30)) > 950);
}

/// Copies of a walk to the right along four cells. They begin at different cells, and take a step to reset.
struct Walks(Vec<Option<i64>>);

impl VectorEnvironment for Walks {
    fn actions(&self) -> Labels {
        Labels::range(2)
    }

    fn reset(&mut self, _: &mut Rng) -> Result<Vec<Seen>> {
        self.0 = (0..3).map(Some).collect();
        Ok((0..3).map(|cell| (cell.into(), None)).collect())
    }

    fn step(&mut self, actions: &[usize], _: &mut Rng) -> Result<Vec<Tick>> {
        let tick = |(cell, &action): (&mut Option<i64>, &usize)| {
            let Some(from) = cell.replace(0) else { return Tick { step: None, start: Some((0.into(), None)) } };
            let next = if action == 1 { from + 1 } else { 0 };
            *cell = Some(next).filter(|&next| next < 4);
            let episode = if next < 4 { Episode::Running } else { Episode::Terminated };
            Tick {
                step: Some(Step { observation: (next.into(), None), reward: f64::from(next == 4), episode }),
                start: None,
            }
        };
        Ok(self.0.iter_mut().zip(actions).map(tick).collect())
    }
}

#[test]
fn every_agent_keeps_the_episodes_of_a_vector_environment_apart() {
    // The values of these two are not the discounted ones.
    for &agent in
        AgentKind::ALL.iter().filter(|agent| ![AgentKind::DifferentialQ, AgentKind::DynaQPlus].contains(agent))
    {
        let explores = ![AgentKind::Auto, AgentKind::ModelBased].contains(&agent);
        let named = json!({"agent": agent, "discount": 0.5, "steps": 10_001, "epsilon": explores.then_some("linear:0.5:0"), "rollouts": 3});
        let run = learn_from(&mut Vectorised::new(Walks(Vec::new())), &settings(named)).unwrap();
        assert_eq!((run.steps, run.rollouts.unwrap().value), (10_001, 0.125), "{agent}");
        let values = (0..4).map(|cell| match run.policy.function() {
            Some(function) => function.q_at(&cell.into()).unwrap()[1],
            None => run.q_of(cell, 1).unwrap(),
        });
        assert!(values.zip([0.125, 0.25, 0.5, 1.0]).all(|(own, exact)| (own / exact - 1.0).abs() < 0.15), "{agent}");
    }
}

#[test]
fn settings_that_call_for_two_representations_are_refused() {
    let refusal = |named: Value| {
        Learner::new(Labels::range(2), &LearnSettings { discount: Some(0.9), ..settings(named) })
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(json!({"agent": "dqn", "representation": "table"})).contains("means the representation network"));
    assert!(refusal(json!({"agent": "dqn", "bins": 3})).contains("not bins"));
    assert!(refusal(json!({"tilings": 8, "representation": "network"})).contains("tilings means"));
    assert!(refusal(json!({"agent": "sarsa", "representation": "network"})).contains("auto or dqn"));
    assert!(refusal(json!({"agent": "dyna-q", "representation": "tiles"})).contains("sarsa-lambda"));
    assert!(refusal(json!({"agent": "dqn", "confidence": 1})).contains("ucb counts visits"));
}
