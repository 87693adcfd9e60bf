//! Published values, closed forms, and models that are hard for a solver.

use glie::model::Rows;
use glie::problems::{Problem, from_map, model};
use glie::rand::{RngExt, SeedableRng};
use glie::solve::Status;
use glie::{
    Labels, Method, Model, ModelBuilder, Monitor, PlanSettings, Policy, Rng, Solution, SolveSettings, evaluate, solve,
};

fn near(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found} is not within {within} of {expected}");
}

fn all_near(found: &[f64], expected: &[f64], within: f64) {
    assert!(found.len() >= expected.len());
    found.iter().zip(expected).for_each(|(&found, &expected)| near(found, expected, within));
}

fn by_every_method(model: &Model, settings: SolveSettings) -> impl Iterator<Item = Solution> {
    Method::ALL
        .iter()
        .map(move |&method| solve(model, &SolveSettings { method, ..settings.clone() }).unwrap())
        .inspect(|solution| assert!(solution.converged()))
}

fn average() -> SolveSettings {
    SolveSettings { average: true, ..SolveSettings::default() }
}

#[test]
fn built_in_problems_have_their_published_start_values() {
    let published = [
        ("frozen-lake-4x4", 0.99, 0.542026),
        ("frozen-lake-8x8", 0.99, 0.414640),
        ("frozen-lake-4x4", 1.0, 14.0 / 17.0),
        ("frozen-lake-8x8", 1.0, 1.0),
        ("taxi", 0.99, 6.327464),
        ("taxi", 1.0, 7.93),
        ("cliff-walking", 1.0, -13.0),
        ("windy-grid", 1.0, -15.0),
        ("dyna-maze", 0.95, 0.95f64.powi(13)),
        ("blackjack", 1.0, -0.043113),
        ("deep-sea", 1.0, 0.99),
        ("maximization-bias", 1.0, 0.0),
    ];
    for (name, discount, value) in published {
        let (model, settings) = (model(name).unwrap(), SolveSettings::discounted(discount));
        for solution in by_every_method(&model, settings.clone()) {
            near(solution.start_value(), value, 2e-6);
            near(evaluate(&model, &solution.policy(), &settings).unwrap().start_value(), value, 3e-6);
        }
    }
    for (name, horizon, value) in [("frozen-lake-4x4", 100, 0.744190), ("frozen-lake-8x8", 200, 0.913220)] {
        near(
            solve(&model(name).unwrap(), &SolveSettings { horizon: Some(horizon), ..Default::default() })
                .unwrap()
                .start_value(),
            value,
            1e-6,
        );
    }
}

#[test]
fn textbook_tables_are_reproduced() {
    let russell_norvig =
        [0.811558, 0.867808, 0.917808, 1.0, 0.761558, 0.660274, -1.0, 0.705308, 0.655308, 0.611416, 0.387925];
    for (name, values) in [("grid-4x3", &russell_norvig[..]), ("forest", &[26.244, 29.484, 33.484])] {
        by_every_method(&model(name).unwrap(), Default::default())
            .for_each(|solution| all_near(solution.values(), values, 2e-6));
    }
    for solution in by_every_method(&model("gambler").unwrap(), Default::default()) {
        all_near(&[25, 50, 75].map(|capital| solution.values()[capital]), &[0.16, 0.4, 0.64], 1e-6);
        assert!(solution.ties().iter().filter(|&&is_best| is_best).count() > 99);
    }
    by_every_method(&model("taxicab").unwrap(), average())
        .for_each(|solution| near(solution.gain().unwrap(), 1588.0 / 119.0, 1e-9));

    let mut puterman = ModelBuilder::default();
    puterman.add(1, "a", 1, 0.5, 5.0).add(1, "a", 2, 0.5, 5.0).add(1, "b", 2, 1.0, 10.0).add(2, "a", 2, 1.0, -1.0);
    by_every_method(&puterman.build().unwrap(), SolveSettings::discounted(0.95))
        .for_each(|solution| all_near(solution.values(), &[-60.0 / 7.0, -20.0], 1e-6));

    let corners = from_map("step: -1\ngoal: 0\nG...\n....\n....\n...G").unwrap();
    all_near(
        evaluate(&corners, &Policy::random(), &SolveSettings::discounted(1.0)).unwrap().values(),
        &[0.0, -14.0, -20.0, -22.0],
        1e-6,
    );

    // Sutton and Barto's figure 4.2: from a full first site and an empty second, move 5; from the reverse, 4 back.
    let rental = solve(&model("car-rental").unwrap(), &Default::default()).unwrap().policy();
    assert_eq!([(20, 0), (0, 20), (0, 0)].map(|cars| rental.get(cars).unwrap()), [5, -4, 0].map(Into::into));
}

#[test]
fn the_five_by_five_grid_has_its_published_top_row() {
    let mut grid = ModelBuilder::default();
    (0..25).for_each(|square| _ = grid.state((square / 5, square % 5)));
    for (square, step) in
        (0..25).flat_map(|square| [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|step| ((square / 5, square % 5), step)))
    {
        let (next, reward) = match (square, (square.0 + step.0, square.1 + step.1)) {
            ((0, 1), _) => ((4, 1), 10.0),
            ((0, 3), _) => ((2, 3), 5.0),
            (_, next @ (0..5, 0..5)) => (next, 0.0),
            _ => (square, -1.0),
        };
        grid.add(square, step, next, 1.0, reward);
    }
    let solution = solve(&grid.build().unwrap(), &SolveSettings::discounted(0.9)).unwrap();
    all_near(solution.values(), &[21.9775, 24.4194, 21.9775, 19.4194, 17.4775], 1e-4);
}

/// A walk that ends at 0 and at `last`.
fn fair_walk(last: u32, reward: impl Fn(u32) -> f64) -> Model {
    let mut rows = Rows::default();
    (1..last).for_each(|state| {
        [state - 1, state + 1].into_iter().for_each(|next| rows.push(state, 0, next, 0.5, reward(next)))
    });
    rows.build(Labels::range(last as usize + 1), Labels::range(1)).unwrap()
}

#[test]
fn a_long_fair_walk_is_certified_in_a_few_iterations() {
    let chance = solve(&fair_walk(10_000, |next| f64::from(next == 10_000)), &SolveSettings::discounted(1.0)).unwrap();
    let steps = solve(&fair_walk(10_000, |_| -1.0), &SolveSettings::discounted(1.0)).unwrap();
    assert!(
        chance.error_bound() <= 1e-6
            && steps.converged()
            && steps.error_bound() < 1e-2
            && chance.iterations() + steps.iterations() < 20
    );
    for state in 0..10_000 {
        near(chance.values()[state], state as f64 / 1e4, chance.error_bound());
        near(steps.values()[state], -((state * (10_000 - state)) as f64), steps.error_bound());
    }
}

#[test]
fn a_chain_of_a_million_states_overflows_no_stack() {
    let (mut rows, last) = (Rows::default(), 1_000_000);
    for state in 0..last {
        rows.push(state, 0, state.saturating_sub(1), 1.0, 0.0);
        rows.push(state, 1, state + 1, 1.0, f64::from(state + 1 == last));
    }
    let chain = rows.build(Labels::range(last as usize + 1), Labels::range(2)).unwrap();
    let solution = solve(&chain, &SolveSettings::discounted(1.0)).unwrap();
    assert!(
        solution.converged()
            && solution.values()[0] == 1.0
            && solution.policy().iter().all(|(_, action)| action == 1.into())
    );
}

/// Random successors, anywhere or only `reach` away, so that each way of evaluating a policy gets its turn.
fn random_model(states: u32, successors: u32, reach: u32, ending: f64) -> Model {
    let (mut rows, rng) = (Rows::default(), &mut Rng::seed_from_u64(1));
    for (state, action) in (0..states).flat_map(|state| [(state, 0), (state, 1), (state, 2)]) {
        let reward = -rng.random::<f64>();
        for _ in 0..successors {
            rows.push(
                state,
                action,
                (state + states + rng.random_range(0..=2 * reach) - reach) % states,
                (1.0 - ending) / f64::from(successors),
                reward,
            );
        }
        rows.push(state, action, Model::END, ending, reward);
    }
    rows.build(Labels::range(states as usize), Labels::range(3)).unwrap()
}

/// Each action moves to one of a few levels for sure, and chance follows, so that many pairs have one row.
fn model_with_shared_rows(states: u32, actions: u32) -> Model {
    let (mut rows, rng) = (Rows::default(), &mut Rng::seed_from_u64(2));
    let levels: Vec<[u32; 12]> = (0..40).map(|_| std::array::from_fn(|_| rng.random_range(0..states))).collect();
    for (state, action) in (0..states).flat_map(|state| (0..actions).map(move |action| (state, action))) {
        let (mut level, reward) = (levels[rng.random_range(0..40)], rng.random::<f64>());
        // Some rows only begin alike.
        level[11] = if state % 50 == 0 { states - 1 } else { level[11] };
        level.iter().for_each(|&next| rows.push(state, action, next, 1.0 / 12.0, reward));
    }
    rows.build(Labels::range(states as usize), Labels::range(actions as usize)).unwrap()
}

/// A slow walk in three dimensions, which is too wide to eliminate and mixes too slowly to sweep.
fn walk_in_a_cube(side: u32) -> Model {
    let mut rows = Rows::default();
    for (state, action) in (0..side.pow(3)).flat_map(|state| [(state, 0), (state, 1)]) {
        for stride in [1, side, side * side] {
            let (place, cost) = (state / stride % side, f64::from(state % side + state / side % 3 + action));
            let down = 0.16 + 0.02 * f64::from(action);
            rows.push(state, action, state - stride * u32::from(place > 0), down, -cost);
            rows.push(state, action, state + stride * u32::from(place + 1 < side), 1.0 / 3.0 - down, -cost);
        }
    }
    rows.build(Labels::range(side.pow(3) as usize), Labels::range(2)).unwrap()
}

#[test]
fn large_models_of_every_shape_agree_with_plain_value_iteration_on_any_threads() {
    let lake = format!(
        "slip: 0.6\nstep: -1\n{}S{}G",
        "..................................................\n".repeat(49),
        ".".repeat(48)
    );
    let cases = [
        (random_model(10_000, 9, 5000, 0.0), 0.99),
        (random_model(3000, 2, 1500, 0.01), 1.0),
        (random_model(3000, 3, 2, 0.0), 0.99),
        (random_model(3000, 4, 60, 0.002), 1.0),
        (from_map(&lake).unwrap(), 1.0),
        (model_with_shared_rows(1200, 20), 0.95),
        (model_with_shared_rows(200, 20), 0.95),
        (walk_in_a_cube(16), 0.995),
        (model("racetrack:size=12").unwrap(), 1.0),
    ];
    for (model, discount) in cases {
        let transitions: Vec<_> = model.transitions().collect();
        let backup = |values: &[f64]| {
            let best = |own: &[glie::model::Outcome]| {
                let q = |pair: &[glie::model::Outcome]| {
                    pair.iter()
                        .map(|way| {
                            way.probability * (way.reward + discount * way.next.map_or(0.0, |next| values[next]))
                        })
                        .sum::<f64>()
                };
                (own[0].state, own.chunk_by(|a, b| a.action == b.action).map(q).fold(f64::MIN, f64::max))
            };
            transitions.chunk_by(|a, b| a.state == b.state).map(best).collect::<Vec<_>>()
        };
        let settings = SolveSettings::discounted(discount);
        let solution = solve(&model, &settings).unwrap();
        backup(solution.values()).into_iter().for_each(|(state, value)| near(value, solution.values()[state], 2e-6));
        by_every_method(&model, settings.clone()).for_each(|other| all_near(other.values(), solution.values(), 2e-6));
        assert_eq!(glie::threads::capped(1, || solve(&model, &settings)).unwrap().values(), solution.values());
    }
}

#[test]
fn the_gain_of_a_large_model_is_the_limit_of_its_discounted_values() {
    for model in
        [random_model(5000, 5, 2500, 0.0), random_model(300, 3, 2, 0.0), model("river-swim:states=500").unwrap()]
    {
        let (gain, nearly) =
            (solve(&model, &average()).unwrap(), solve(&model, &SolveSettings::discounted(1.0 - 1e-8)).unwrap());
        assert!(gain.converged() && gain.error_bound() <= 1e-6);
        near(gain.gain().unwrap(), 1e-8 * nearly.start_value(), 1e-4);
    }
}

#[test]
fn a_huge_penalty_on_a_bad_action_costs_no_digits_and_a_stop_is_never_silent() {
    let mut builder = ModelBuilder::default();
    builder
        .add("a", "go", "b", 1.0, 1.0)
        .add("b", "go", "a", 1.0, 0.0)
        .add("a", "never", "a", 0.5, -1e15)
        .add("a", "never", "b", 0.5, -2e15);
    let model = builder.build().unwrap();
    let settings = SolveSettings::discounted(0.999);
    assert!(solve(&model, &settings).unwrap().error_bound() <= 1e-6);
    let short =
        solve(&model, &SolveSettings { method: Method::ValueIteration, max_iterations: Some(5), ..settings.clone() })
            .unwrap();
    assert_eq!((short.status(), short.trace().len()), (Status::IterationLimit, 5));
    assert_eq!(
        solve(&model, &SolveSettings { tolerance: Some(1e-20), ..settings }).unwrap().status(),
        Status::RoundingLimit
    );
}

#[test]
fn the_outlook_of_a_walk_follows_the_closed_forms() {
    let walk = fair_walk(10, |_| -1.0).with_start_state(3).unwrap();
    let outlook = |model: &Model, settings: SolveSettings| {
        solve(model, &settings).unwrap().outlook(&mut Monitor::default()).unwrap()
    };
    let whole = outlook(&walk, SolveSettings::discounted(0.5));
    assert_eq!(whole.endings.iter().map(|ending| ending.0).collect::<Vec<_>>(), [0, 10]);
    all_near(
        &[whole.endings[1].1, whole.episode_length, whole.visits[3], whole.unfinished],
        &[0.3, 21.0, 4.2, 0.0],
        1e-9,
    );
    let brief = outlook(&walk, SolveSettings { horizon: Some(3), ..Default::default() });
    all_near(&[brief.endings[0].1, brief.unfinished, brief.episode_length], &[0.125, 0.875, 3.0], 1e-12);
    // Howard's driver spends 8, 102 and 9 parts in 119 in the three towns.
    let endless = outlook(&model("taxicab").unwrap(), average());
    all_near(&endless.share, &[8.0 / 119.0, 102.0 / 119.0, 9.0 / 119.0], 1e-9);
    assert_eq!((endless.episode_length, endless.visits[0]), (f64::INFINITY, f64::INFINITY));
}

#[test]
fn a_horizon_policy_is_stored_only_where_it_changes() {
    let policy = solve(&model("forest").unwrap(), &SolveSettings { horizon: Some(100_000), ..Default::default() })
        .unwrap()
        .policy();
    assert!((0..3).map(|state| policy.entries(state).len()).sum::<usize>() <= 6);
    assert_eq!([policy.at(1).unwrap().get(1), policy.get(1)], [Some("cut".into()), Some("wait".into())]);
}

#[test]
fn planning_from_the_start_agrees_with_solving_everything() {
    let planned = |name: &str, settings: PlanSettings| {
        let Problem::Rules(puzzle) = Problem::named(name).unwrap() else { panic!("{name} has a table") };
        let solving =
            SolveSettings { discount: settings.discount, tolerance: settings.tolerance, ..Default::default() };
        match puzzle.plan_or_list(&solving, settings.max_states, false, &mut glie::Monitor::default()).unwrap() {
            glie::solve::Approach::Planned(plan) => plan,
            glie::solve::Approach::Listed(_) => panic!("{name} was listed"),
        }
    };
    let name = "sliding-puzzle:rows=3,columns=3,shuffles=200";
    let listed = model(name).unwrap();
    for discount in [1.0, 0.95] {
        let (plan, settings) = (
            planned(name, PlanSettings { discount: Some(discount), ..Default::default() }),
            SolveSettings::discounted(discount),
        );
        assert!(plan.status == Status::Converged && plan.states < 181_440 / 10);
        near(plan.start_value, solve(&listed, &settings).unwrap().start_value(), 2e-6);
    }
    let large = planned("sliding-puzzle:shuffles=40", PlanSettings::default());
    assert!(
        large.error_bound <= 1e-6
            && (0.9 * large.start_value).fract().abs().min(1.0 - (0.9 * large.start_value).fract().abs()) < 1e-5
    );
    assert_eq!(
        planned("sliding-puzzle:shuffles=40", PlanSettings { max_states: Some(50), ..Default::default() }).status,
        Status::StateLimit
    );
}
