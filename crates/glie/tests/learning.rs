//! What the agents learn, seen from outside.

use glie::problems::{Problem, model};
use glie::{
    AgentKind, LearnSettings, Model, ModelBuilder, Monitor, Run, Settings, SolveSettings, learn, learn_from, solve,
};
use serde_json::{Value, json};

fn settings(named: Value) -> LearnSettings {
    LearnSettings::from_named(named.as_object().unwrap()).unwrap()
}

fn runs(model: &Model, seeds: u64, named: Value) -> impl Iterator<Item = Run> {
    (0..seeds).map(move |seed| learn(model, &LearnSettings { seed, ..settings(named.clone()) }).unwrap())
}

fn share(run: &Run) -> f64 {
    run.score.map(|score| score.share_of(score.learned.value)).unwrap()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

/// Everything that was learned, without the time that it took.
fn learned(run: &Run) -> String {
    format!("{:?}", (run.q().unwrap(), run.visits().unwrap(), &run.policy, run.steps, run.episodes))
}

#[test]
fn q_learning_approaches_q_star_under_its_defaults() {
    let forest = model("forest").unwrap();
    let error = |steps: u64| {
        mean(
            runs(&forest, 4, json!({"agent": "q-learning", "steps": steps}))
                .map(|run| run.score.unwrap().learned.q_error),
        )
    };
    assert!(error(3_000_000) < 0.15 && error(3_000_000) < 0.3 * error(10_000));
    let last =
        *runs(&forest, 1, json!({"agent": "q-learning", "steps": 1_000_000})).next().unwrap().curve.last().unwrap();
    assert!(last.epsilon < 0.005 && last.alpha < 0.005);
}

#[test]
fn every_agent_finds_a_good_policy_with_every_way_of_exploring() {
    let grid = model("grid-4x3").unwrap();
    // These take no such settings, seek another criterion, or keep a bonus in their values.
    let others = [AgentKind::Auto, AgentKind::Dqn, AgentKind::DifferentialQ, AgentKind::DynaQPlus];
    for agent in AgentKind::ALL.iter().filter(|agent| !others.contains(agent)) {
        for (name, value) in [
            ("exploration", json!(null)),
            ("temperature", json!(0.1)),
            ("exploration", json!("boltzmann")),
            ("exploration", json!("ucb")),
            ("epsilon", json!("linear:1:0.05")),
        ] {
            let found =
                mean(runs(&grid, 10, json!({"agent": agent, "steps": 60_000, name: value})).map(|run| share(&run)));
            assert!(found > 0.95, "{agent} with {name} {value} came only {found} of the way");
        }
    }
}

#[test]
fn greedy_gets_stuck_where_epsilon_greedy_and_optimism_do_not() {
    let mut bandit = ModelBuilder::default();
    bandit.add_ending("s", "small", 1.0, 100.0).add_ending("s", "large", 1.0, 200.0);
    let bandit = bandit.build().unwrap();
    let solved = |exploration: &str, init: &str| {
        let named =
            json!({"agent": "q-learning", "discount": 0.5, "steps": 2000, "exploration": exploration, "init": init});
        runs(&bandit, 40, named).filter(|run| share(run) == 1.0).count()
    };
    assert!((10..=30).contains(&solved("greedy", "zero")), "ties must break at random");
    assert_eq!([solved("epsilon-greedy", "zero"), solved("greedy", "optimistic")], [40, 40]);
}

#[test]
fn a_time_limit_bootstraps_and_an_ending_does_not() {
    let q = |ends: bool| {
        let mut builder = ModelBuilder::default();
        _ = if ends { builder.add_ending("s", "a", 1.0, 1.0) } else { builder.add("s", "a", "s", 1.0, 1.0) };
        let named = json!({"agent": "q-learning", "discount": 0.5, "steps": 200, "episode_limit": 1, "alpha": 1});
        learn(&builder.build().unwrap(), &settings(named)).unwrap().q().unwrap()[0]
    };
    assert_eq!([q(false), q(true)], [2.0, 1.0]);
}

#[test]
fn the_estimated_model_approaches_the_true_one() {
    let truth = model("inventory:capacity=4").unwrap();
    let error = |steps: u64| {
        let estimate =
            learn(&truth, &settings(json!({"agent": "model-based", "steps": steps}))).unwrap().model.unwrap();
        let found = |way: glie::model::Outcome| {
            estimate.transitions().find(|own| (own.state, own.action, own.next) == (way.state, way.action, way.next))
        };
        assert!(truth.transitions().all(|way| found(way).is_none_or(|own| own.reward == way.reward)));
        truth
            .transitions()
            .map(|way| (found(way).map_or(0.0, |own| own.probability) - way.probability).abs())
            .fold(0.0, f64::max)
    };
    assert!(error(3000) > 0.03 && error(3_000_000) < 0.006);
}

#[test]
fn regret_is_the_reward_lost_on_a_bandit() {
    let mut bandit = ModelBuilder::default();
    bandit.add_ending("s", "dear", 1.0, 5.0).add_ending("s", "cheap", 1.0, 2.0);
    let run = learn(
        &bandit.build().unwrap().into_costs(),
        &settings(json!({"agent": "q-learning", "discount": 1, "steps": 500})),
    )
    .unwrap();
    let score = run.score.unwrap();
    assert_eq!(
        (score.learned.value, score.random_value, score.learned.regret),
        (2.0, 3.5, 3.0 * run.visits().unwrap()[0] as f64)
    );
}

#[test]
fn sarsa_earns_more_on_the_cliff_while_q_learning_finds_the_shorter_path() {
    let cliff = model("cliff-walking").unwrap();
    let [sarsa, q] = ["sarsa", "q-learning"].map(|agent| {
        runs(&cliff, 10, json!({"agent": agent, "episodes": 500, "alpha": 0.5, "epsilon": 0.1})).collect::<Vec<_>>()
    });
    let late_return = |runs: &[Run]| {
        mean(
            runs.iter()
                .flat_map(|run| &run.curve[run.curve.len() / 2..])
                .map(|point| point.episode_return)
                .filter(|value| !value.is_nan()),
        )
    };
    assert!(late_return(&sarsa) > late_return(&q) + 10.0);
    assert!(q.iter().all(|run| share(run) == 1.0 && run.episodes == 500) && sarsa.iter().all(|run| share(run) < 1.0));
}

#[test]
fn double_q_escapes_the_maximization_bias() {
    let trap = model("maximization-bias").unwrap();
    let left = |agent: &str, (from, to): (u64, u64)| {
        let tries = |episodes: u64| {
            mean(
                runs(
                    &trap,
                    300,
                    json!({"agent": agent, "episodes": episodes, "alpha": 0.1, "epsilon": 0.1, "measurements": 0}),
                )
                .map(|run| run.visits().unwrap()[0] as f64),
            )
        };
        (tries(to) - tries(from)) / (to - from) as f64
    };
    assert!(left("q-learning", (15, 30)) > 0.85 && left("double-q", (15, 30)) < 0.55);
    assert!(
        (0.09..0.16).contains(&left("q-learning", (280, 320))) && (0.04..0.09).contains(&left("double-q", (280, 320)))
    );
}

#[test]
fn more_planning_steps_solve_the_maze_in_fewer_real_ones() {
    let maze = model("dyna-maze").unwrap();
    let steps = [0, 5, 50].map(|planning| {
        let named = json!({"agent": "dyna-q", "episodes": 30, "alpha": 0.1, "epsilon": 0.1, "planning_steps": planning, "episode_limit": 100_000});
        mean(runs(&maze, 30, named).map(|run| run.steps as f64))
    });
    assert!(steps[0] > 2.0 * steps[1] && steps[1] > steps[2], "{steps:?}");
}

/// The model with every reward changed.
fn repaid(model: &Model, reward: impl Fn(f64) -> f64) -> Model {
    let mut rows = glie::model::Rows::default();
    for way in model.transitions() {
        let next = way.next.filter(|_| !way.terminated).map_or(Model::END, |next| next as u32);
        rows.push(way.state as u32, way.action.unwrap() as u32, next, way.probability, reward(way.reward));
    }
    rows.build(model.states().clone(), model.actions().clone())
        .unwrap()
        .with_start([(0, 1.0)])
        .unwrap()
        .with_episode_limit(200)
        .unwrap()
}

#[test]
fn auto_is_frugal_whatever_the_scale_and_offset_of_the_rewards() {
    let cases = [
        ("frozen-lake-4x4", 8000, 0.0),
        ("river-swim:states=20", 1000, 100.0),
        ("deep-sea:size=20", 3000, 0.0),
        ("forest:states=10", 500, -100.0),
    ];
    for (name, steps, offset) in cases {
        for scale in [1.0, 0.001, 1000.0] {
            let changed = repaid(&model(name).unwrap(), |reward| scale * (reward + offset));
            let solved = runs(&changed, 20, json!({"discount": 0.99, "steps": steps, "measurements": 0}))
                .filter(|run| share(run) >= 0.95)
                .count();
            assert!(solved >= 17, "{name} at scale {scale}: {solved} of 20");
        }
    }
}

#[test]
fn auto_becomes_greedy_and_answers_only_with_tried_actions() {
    for name in ["frozen-lake-4x4", "cliff-walking", "grid-4x3"] {
        let run = learn(&model(name).unwrap(), &settings(json!({"steps": 400_000, "measurements": 100}))).unwrap();
        let regret = |point: usize| run.curve[point].measurement.unwrap().regret;
        assert!(regret(99) - regret(98) < 0.1 * regret(0), "{name}");
    }
    let brief = learn(&model("taxi").unwrap(), &settings(json!({"steps": 300, "discount": 1}))).unwrap();
    assert!(
        brief.policy.len() > 10
            && (0..500)
                .all(|state| brief.policy.choice(state).is_none_or(|action| brief.pairs(state)[action].visits > 0))
    );
}

#[test]
fn a_policy_that_never_ends_is_scored_as_such() {
    let run = learn(&model("cliff-walking").unwrap(), &settings(json!({"agent": "q-learning", "steps": 100}))).unwrap();
    assert_eq!((run.score.unwrap().learned.value, run.score.unwrap().gap()), (f64::NEG_INFINITY, f64::INFINITY));
}

#[test]
fn a_run_depends_on_its_seed_but_not_on_measuring_or_on_being_saved() {
    let lake = model("frozen-lake-4x4").unwrap();
    // A network's schedules span the budget, so a shorter run is not the start of a longer one.
    for agent in AgentKind::ALL.iter().filter(|&&agent| agent != AgentKind::Dqn) {
        let whole = settings(
            json!({"agent": agent, "steps": 3001, "seed": 5, "init": (*agent != AgentKind::Auto).then_some("optimistic")}),
        );
        let straight = learn(&lake, &whole).unwrap();
        assert_ne!(learned(&straight), learned(&learn(&lake, &LearnSettings { seed: 6, ..whole.clone() }).unwrap()));
        assert_eq!(
            learned(&straight),
            learned(&learn(&lake, &LearnSettings { measurements: Some(300), ..whole.clone() }).unwrap())
        );

        let saved = rmp_serde::to_vec_named(
            &learn(&lake, &LearnSettings { steps: Some(1234), ..whole.clone() }).unwrap().checkpoint,
        )
        .unwrap();
        assert_eq!(
            learned(&straight),
            learned(&Monitor::default().learn(&lake, &whole, rmp_serde::from_slice(&saved).unwrap()).unwrap()),
            "{agent}"
        );
    }
}

#[test]
fn curves_stay_short_under_any_budget() {
    for budget in [json!({"episodes": 50_000}), json!({"seconds": 0.05}), json!({"steps": 7})] {
        let run =
            learn(&model("grid-4x3").unwrap(), &LearnSettings { agent: AgentKind::Sarsa, ..settings(budget) }).unwrap();
        assert!(run.curve.len() <= 200 && run.curve.last().unwrap().steps == run.steps && !run.interrupted);
    }
}

#[test]
fn a_setting_that_means_nothing_is_refused() {
    let refusal = |named: Value| {
        LearnSettings::from_named(named.as_object().unwrap())
            .and_then(|settings| learn(&model("taxi")?, &settings))
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(json!({"alpha": 0.1})).contains("alpha means nothing to the agent auto"));
    assert!(refusal(json!({"agent": "sarsa", "trace_decay": 0.5})).contains("sarsa-lambda"));
    assert!(refusal(json!({"agent": "sarsa", "exploration": "ucb", "epsilon": 0.1})).contains("means nothing to ucb"));
    assert!(refusal(json!({"agent": "sarsa", "alpha": 1.5})).contains("from 0 to 1"));
    assert!(refusal(json!({"agent": "srasa"})).contains("did you mean 'sarsa'"));
    assert!(refusal(json!({"step": 5})).contains("did you mean 'steps'"));
}

#[test]
fn tiles_learn_the_control_tasks() {
    for (name, least) in [("cart-pole", 450.0), ("mountain-car", -115.0)] {
        let Problem::Environment(mut environment) = Problem::named(name).unwrap() else { panic!("{name} has a table") };
        let run = learn_from(
            &mut environment,
            &settings(json!({"steps": 200_000, "rollouts": 30, "representation": "tiles"})),
        )
        .unwrap();
        assert!(run.rollouts.unwrap().episode_return > least, "{name}: {:?}", run.rollouts);
    }
}

#[test]
fn a_model_solved_from_an_agents_counts_is_the_agents_answer() {
    let run =
        learn(&model("frozen-lake-4x4").unwrap(), &settings(json!({"agent": "model-based", "steps": 5000}))).unwrap();
    assert!(
        (solve(run.model.as_ref().unwrap(), &SolveSettings::default()).unwrap().start_value() - run.claimed_value)
            .abs()
            < 2e-6
    );
}
