//! Answers that must depend neither on the unit of reward nor on a penalty that is avoided, and models whose episodes
//! are too long for plain floats.

use glie::problems::{from_map, model};
use glie::rand::{RngExt, SeedableRng};
use glie::{Method, Model, ModelBuilder, PlanSettings, Rng, Rules, Solution, SolveSettings, evaluate, plan, solve};

fn assert_digits(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-6 * expected.abs(), "{found} is not {expected}");
}

fn headline(solution: &Solution) -> f64 {
    assert!(solution.converged(), "{:?} with the bound {}", solution.status(), solution.error_bound());
    solution.gain().unwrap_or(solution.start_value())
}

fn total() -> SolveSettings {
    SolveSettings::discounted(1.0)
}

/// `model` in another unit, and with an action in state 1 that leads to whatever `trap` adds.
fn altered(model: &Model, unit: f64, trap: &dyn Fn(&mut ModelBuilder)) -> Model {
    let mut built = ModelBuilder::default();
    model.states().iter().for_each(|state| _ = built.state(state));
    for row in model.transitions() {
        let (state, action) = (model.states().get(row.state), model.actions().get(row.action.unwrap()));
        match row.next.filter(|_| !row.terminated) {
            Some(next) => built.add(state, action, model.states().get(next), row.probability, unit * row.reward),
            None => built.add_ending(state, action, row.probability, unit * row.reward),
        };
    }
    trap(built.add(1, "jump", "trap", 1.0, 0.0));
    built.build().unwrap()
}

#[test]
fn neither_the_unit_nor_an_avoided_penalty_changes_the_answer() {
    let traps: [&dyn Fn(&mut ModelBuilder); 3] = [
        &|built| _ = built.add("trap", "stay", "trap", 1.0, -1e12),
        &|built| _ = built.add("trap", "pay", 0, 1.0, -1e12),
        &|built| _ = built.add("trap", "bet", 0, 0.5, 1e12).add("trap", "bet", 0, 0.5, -3e12),
    ];
    let (average, horizon) =
        (SolveSettings { average: true, ..total() }, SolveSettings { horizon: Some(60), ..total() });
    let discounted = SolveSettings::discounted(0.99);
    for (name, criteria) in
        [("river-swim", [&discounted, &average, &horizon]), ("frozen-lake-8x8", [&discounted, &total(), &horizon])]
    {
        let plain = model(name).unwrap().with_start_state(0).unwrap();
        for (settings, &method) in
            criteria.into_iter().flat_map(|settings| Method::ALL.iter().map(move |method| (settings, method)))
        {
            let best = headline(&solve(&plain, &SolveSettings { tolerance: Some(1e-9), ..settings.clone() }).unwrap());
            for (unit, trap) in [1e-9, 1.0].into_iter().flat_map(|unit| traps.map(|trap| (unit, trap))) {
                let changed = altered(&plain, unit, trap);
                for changed in [changed.clone().with_start_state(0).unwrap(), changed] {
                    let solution = solve(&changed, &SolveSettings { method, ..settings.clone() }).unwrap();
                    assert!(solution.converged(), "{name} {method} {unit} {settings:?}");
                    let earned =
                        evaluate(&changed.clone().with_start_state(0).unwrap(), &solution.policy(), settings).unwrap();
                    assert!(
                        (headline(&earned) / (unit * best) - 1.0).abs() < 1e-6,
                        "{name} {method} {unit} {settings:?}"
                    );
                    if changed.has_start() {
                        assert_digits(headline(&solution), unit * best);
                        assert!(solution.start_error_bound() <= 1e-6 * unit * best);
                        assert!(
                            !solution.ties()[changed.pairs().position(|pair| pair.0 == 1).unwrap()..]
                                [changed.actions_in(1).len() - 1]
                        );
                    }
                }
            }
        }
    }
}

/// Each try climbs a rung or drops to the ground, where it may end. Only the top rung costs anything.
#[test]
fn a_tiny_risk_has_all_its_digits() {
    for rungs in [12, 40, 200] {
        let mut ladder = ModelBuilder::default();
        for rung in 0..rungs {
            ladder.add(rung, "careless", rung + 1, 0.2, 0.0).add(rung, "careless", "ground", 0.8, 0.0);
            ladder.add(rung, "careful", rung + 1, 0.1, 0.0).add(rung, "careful", "ground", 0.9, 0.0);
        }
        ladder.add("ground", "go", 0, 0.5, 0.0).add_ending("ground", "go", 0.5, 0.0).add_terminal(rungs, 1.0);
        let (ladder, climb) = (ladder.build().unwrap().into_costs().with_start_state(0).unwrap(), 0.1f64.powi(rungs));
        for &method in Method::ALL {
            let solution = solve(&ladder, &SolveSettings { method, ..total() }).unwrap();
            assert_digits(headline(&solution), climb / (1.0 - 0.5 * (1.0 - climb)));
            assert!(solution.start_error_bound() <= 1e-6 * climb);
        }
    }
}

#[test]
fn lakes_without_a_discount_converge_to_a_policy_that_earns_its_value() {
    for (seed, (size, ice)) in (0..).zip([(32, 0.9), (32, 0.8), (44, 0.92)].repeat(6)) {
        let rng = &mut Rng::seed_from_u64(seed);
        let mut squares: Vec<_> = (0..size * size).map(|_| if rng.random_bool(ice) { "F" } else { "H" }).collect();
        (squares[0], squares[size * size - 1]) = ("S", "G");
        let rows: Vec<_> = squares.chunks(size).map(|row| row.concat()).collect();
        let lake = from_map(&format!("slip: 2/3\n{}", rows.join("\n"))).unwrap();
        let solution = solve(&lake, &total()).unwrap();
        assert!(solution.converged() && solution.error_bound() <= 1e-6, "lake {seed}: {}", solution.error_bound());
        assert!(solution.values().iter().all(|value| (-1e-9..1.0 + 1e-9).contains(value)));
        // The chance of reaching the goal within so many steps, worked out forwards, is below the value and tends to
        // it.
        let within = |steps| SolveSettings { horizon: Some(steps), tolerance: Some(1.0), ..total() };
        assert!(solve(&lake, &within(2000)).unwrap().start_value() <= solution.start_value() + 1e-6);
        assert_digits(headline(&evaluate(&lake, &solution.policy(), &total()).unwrap()), solution.start_value());
    }
}

#[test]
fn a_long_fair_walk_has_its_closed_form() {
    let last = 100_000;
    for step_reward in [0.0, -1.0] {
        let mut walk = ModelBuilder::default();
        for (state, next) in (1..last).flat_map(|state| [(state, state - 1), (state, state + 1)]) {
            walk.add(state, "bet", next, 0.5, if step_reward == 0.0 { f64::from(next == last) } else { step_reward });
        }
        let solution = solve(&walk.build().unwrap().with_start_state(30_000).unwrap(), &total()).unwrap();
        let truth = if step_reward == 0.0 { 0.3 } else { -30_000.0 * 70_000.0 };
        assert!((headline(&solution) - truth).abs() <= solution.start_error_bound());
        assert!(solution.start_error_bound() <= 1e-7 * truth.abs());
    }
}

#[test]
fn a_pair_may_have_a_hundred_thousand_outcomes() {
    let (outcomes, mut lottery) = (100_000, ModelBuilder::default());
    for ticket in 0..outcomes {
        lottery.add("draw", "draw", ticket, 1.0 / f64::from(outcomes), f64::from(ticket % 7));
        lottery.add(ticket, "again", "draw", 0.9999, 0.0).add_ending(ticket, "again", 0.0001, 0.0);
    }
    let solution = solve(&lottery.build().unwrap().with_start_state("draw").unwrap(), &total()).unwrap();
    let truth = f64::from((0..outcomes).map(|ticket| ticket % 7).sum::<i32>()) / f64::from(outcomes) / 0.0001;
    assert!((headline(&solution) - truth).abs() <= solution.start_error_bound());
    assert!(solution.start_error_bound() <= 1e-7 * truth);
}

#[test]
fn a_huge_reward_elsewhere_does_not_make_a_losing_loop_cancel() {
    for back in ["a", "far"] {
        let mut built = ModelBuilder::default();
        built.add("a", "go", "b", 1.0, 1e-3).add("b", "go", "a", 1.0, -2e-3).add_ending("b", "stop", 1.0, 0.0);
        built.add("a", "visit", "far", 1.0, -4e15).add("far", "go", "farther", 1.0, 1e15);
        built.add("farther", "go", back, 1.0, -2e15).add_ending("far", "stop", 1.0, 0.0);
        assert_digits(
            headline(&solve(&built.build().unwrap().with_start_state("a").unwrap(), &total()).unwrap()),
            1e-3,
        );
    }
}

/// Walk right for a prize at 30, or take a small one now.
struct Corridor(f64);

impl Rules for Corridor {
    type State = i64;
    type Action = i64;

    fn start(&mut self) -> i64 {
        0
    }

    fn actions(&mut self, &at: &i64) -> glie::Result<Vec<i64>> {
        Ok(if at < 0 { Vec::new() } else { vec![0, 1] })
    }

    fn transitions(&mut self, &at: &i64, &walks: &i64) -> glie::Result<Vec<(f64, i64, f64)>> {
        Ok(vec![if walks == 1 { (1.0, at + 1, 0.0) } else { (1.0, -1, self.0 * if at == 30 { 1.0 } else { 0.01 }) }])
    }

    fn reward_range(&self) -> (f64, f64) {
        (0.0, self.0)
    }
}

#[test]
fn a_plan_does_not_depend_on_the_unit() {
    for unit in [1e-12, 1.0, 1e12] {
        let found = plan(Corridor(unit), &PlanSettings { discount: Some(0.95), ..PlanSettings::default() }).unwrap();
        assert_eq!((found.status, found.policy.get(0)), (glie::solve::Status::Converged, Some(1.into())));
        assert_digits(found.start_value, unit * 0.95f64.powi(30));
    }
}
