//! Every bound, under every criterion and method, against trying all policies in exact arithmetic.

mod oracle;

use glie::{Method, Policy, Solution, SolveSettings, evaluate, solve};
use num_rational::BigRational as Exact;
use num_traits::{Signed, Zero};
use oracle::{Small, best, exact, ratio, small_models};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MIXED: &[i64] = &[-3, -1, 0, 0, 1, 2];
const MOSTLY_FREE: &[i64] = &[-2, -1, -1, 0, 0, 0, 0, 1];

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Every method: run to the end, asked for more than floats can give, and stopped at once.
fn variants(base: SolveSettings) -> impl Iterator<Item = SolveSettings> {
    Method::ALL.iter().flat_map(move |&method| {
        let base = SolveSettings { method, ..base.clone() };
        [
            SolveSettings { tolerance: Some(1e-30), ..base.clone() },
            SolveSettings { max_iterations: Some(2), ..base.clone() },
            base,
        ]
    })
}

fn assert_within(found: &[f64], truth: &[Exact], earned: &[Exact], solution: &Solution) {
    let settings = solution.settings();
    if settings.tolerance.is_none() && settings.max_iterations.is_none() {
        assert!(solution.converged(), "{:?} with bound {} for {settings:?}", solution.status(), solution.error_bound());
    }
    assert_eq!(solution.converged(), solution.error_bound() <= solution.tolerance(), "{settings:?}");
    if solution.error_bound().is_finite() {
        // The oracle's discount is a hair below 1.
        let bound = exact(solution.error_bound()) + exact(1e-19);
        for ((&found, truth), earned) in found.iter().zip(truth).zip(earned) {
            assert!(
                (exact(found) - truth).abs() <= bound,
                "{found} is outside {} for {settings:?}",
                solution.error_bound()
            );
            assert!(truth - earned <= bound, "the policy loses more than {} for {settings:?}", solution.error_bound());
        }
    }
}

/// The methods mostly agree on the policy, and exact evaluation is dear.
fn remembered<T: Clone>(small: &Small, value: impl Fn(&oracle::Chain) -> T) -> impl FnMut(&Solution) -> T {
    let mut known = std::collections::HashMap::new();
    move |solution| {
        let policy = solution.policy();
        let choices: Vec<_> = (0..small.states.len()).map(|state| policy.choice(state)).collect();
        known.entry(choices.clone()).or_insert_with(|| value(&small.chain(|state| choices[state]))).clone()
    }
}

fn assert_totals(solution: &Solution, truth: &[Option<Exact>], earned: Vec<Option<Exact>>) {
    let finite: Vec<_> = (0..truth.len()).filter(|&state| truth[state].is_some()).collect();
    assert!((0..truth.len()).all(|state| finite.contains(&state) != (solution.values()[state] == f64::NEG_INFINITY)));
    let pick = |values: &[Option<Exact>]| {
        finite.iter().map(|&state| values[state].clone().unwrap_or(exact(-1e300))).collect::<Vec<_>>()
    };
    let found: Vec<_> = finite.iter().map(|&state| solution.values()[state]).collect();
    assert_within(&found, &pick(truth), &pick(&earned), solution);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn discounted(small in small_models(MIXED), thousandths in prop::sample::select(&[0, 500, 900, 990, 999][..])) {
        let (model, discount) = (small.model(), ratio(thousandths, 1000));
        let base = SolveSettings::discounted(thousandths as f64 / 1000.0);
        let truth = best(small.every_chain().map(|chain| chain.values(&discount)));
        let mut earned = remembered(&small, |chain| chain.values(&discount));
        for settings in variants(base.clone()) {
            let solution = solve(&model, &settings).unwrap();
            assert_within(solution.values(), &truth, &earned(&solution), &solution);
        }
        let (random, truth) = (evaluate(&model, &Policy::random(), &base).unwrap(), small.chain(|_| None).values(&discount));
        assert_within(random.values(), &truth, &truth, &random);
    }

    #[test]
    fn total(small in small_models(MOSTLY_FREE)) {
        let (model, base) = (small.model(), SolveSettings::discounted(1.0));
        let Ok(totals) = small.every_chain().map(|chain| chain.totals()).collect::<Result<Vec<_>, ()>>() else {
            assert!(solve(&model, &base).unwrap_err().to_string().contains("--average"));
            return Ok(());
        };
        let truth = best(totals.into_iter());
        let mut earned = remembered(&small, |chain| chain.totals().unwrap());
        for settings in variants(base.clone()) {
            let solution = solve(&model, &settings).unwrap();
            assert_totals(&solution, &truth, earned(&solution));
        }
        let truth = small.chain(|_| None).totals().unwrap();
        assert_totals(&evaluate(&model, &Policy::random(), &base).unwrap(), &truth, truth.clone());
    }

    #[test]
    fn average(small in small_models(MIXED)) {
        let (model, base) = (small.model(), SolveSettings { average: true, ..SolveSettings::default() });
        let truth = best(small.every_chain().map(|chain| chain.gains()));
        let mut earned = remembered(&small, |chain| (chain.gains(), chain.biases()));
        for settings in variants(base.clone()) {
            let solution = solve(&model, &settings).unwrap();
            let (gains, biases) = earned(&solution);
            assert_within(solution.gains().unwrap(), &truth, &gains, &solution);
            let scale = 10f64.powi(small.exponent);
            assert!(solution.values().iter().zip(biases).all(|(found, bias)| (found - bias).abs() < 1e-8 * scale), "{solution:?}");
        }
        let (random, truth) = (evaluate(&model, &Policy::random(), &base).unwrap(), small.chain(|_| None).gains());
        assert_within(random.gains().unwrap(), &truth, &truth, &random);
    }

    #[test]
    fn horizon(small in small_models(MIXED), steps in 1..7u64, tenths in 9..=10i64, prize in 0..3i64) {
        let (model, discount) = (small.model(), ratio(tenths, 10));
        let last: Vec<_> = (0..).zip(&small.states).map(|(state, actions)| if actions.is_empty() { 0 } else { prize * state }).collect();
        let final_values = Some(last.iter().map(|&value| value as f64).collect());
        let settings = SolveSettings { horizon: Some(steps), final_values, ..SolveSettings::discounted(tenths as f64 / 10.0) };
        let solution = solve(&model, &settings).unwrap();

        let mut truth: Vec<_> = last.iter().map(|&value| ratio(value, 1)).collect();
        let mut earned = truth.clone();
        for steps_left in 1..=steps {
            truth = best(small.every_chain().map(|chain| chain.backup(&discount, &truth)));
            let stage = solution.policy().at(steps_left).unwrap();
            earned = small.chain(|state| stage.choice(state)).backup(&discount, &earned);
        }
        assert_within(solution.values(), &truth, &earned, &solution);
        let evaluation = evaluate(&model, &solution.policy(), &settings).unwrap();
        assert_within(evaluation.values(), &earned, &earned, &evaluation);
        prop_assert!(truth.iter().zip(&earned).all(|(truth, earned)| truth - earned >= Exact::zero()));
    }
}
