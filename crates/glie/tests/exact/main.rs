//! Every bound, under every criterion and method, against trying all policies in exact arithmetic.

mod oracle;

use glie::{Method, Policy, Solution, SolveSettings, evaluate, solve};
use num_rational::BigRational as Exact;
use num_traits::{Signed, ToPrimitive, Zero};
use oracle::{Chain, Small, best, exact, extreme_models, ratio, small_models};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MIXED: &[i64] = &[-3, -1, 0, 0, 1, 2];
const MOSTLY_FREE: &[i64] = &[-2, -1, -1, 0, 0, 0, 0, 1];
const HUGE: i64 = 1_000_000_000_000;
/// Nothing cancels among these, so every digit of every value can be found.
const COSTS: &[i64] = &[-HUGE, -3, -1, -1, 0, 0, 0];
const WILD: &[i64] = &[-HUGE, -3, -1, -1, 0, 0, 0, 1, 2];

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

/// Values by state, where None is -∞.
type Values = Vec<Option<Exact>>;

fn finite(values: Vec<Exact>) -> Values {
    values.into_iter().map(Some).collect()
}

/// Every bound holds, for the model of `small` or for one in copies.
fn assert_bounds(small: &Small, solution: &Solution, truth: &Values, earned: &Values) {
    let settings = solution.settings();
    let is_default = settings.tolerance.is_none() && settings.max_iterations.is_none();
    assert!(
        solution.converged() || !is_default,
        "{:?} with bound {} for {settings:?}",
        solution.status(),
        solution.error_bound()
    );
    assert_eq!(solution.converged(), solution.error_bound() <= solution.tolerance(), "{settings:?}");
    let found = solution.gains().unwrap_or(solution.values());
    let assert_near = |found: f64, bound: f64, original: usize| {
        let Some(truth) = &truth[original] else { return assert_eq!(found, f64::NEG_INFINITY) };
        if bound.is_finite() {
            let within = exact(bound) + small.slack();
            assert!((exact(found) - truth).abs() <= within, "{found} is outside {bound} for {settings:?}");
            let loss = earned[original].as_ref().map(|earned| truth - earned);
            assert!(loss.is_some_and(|loss| loss <= within), "the policy loses more than {bound} for {settings:?}");
        }
    };
    for (state, &value) in found.iter().enumerate() {
        assert!(solution.error_bound_at(state) <= solution.error_bound());
        assert_near(value, solution.error_bound_at(state), state / (found.len() / truth.len()));
    }
    if solution.model().has_start() {
        let (at_start, bound) = (solution.gain().unwrap_or(solution.start_value()), solution.start_error_bound());
        assert_near(at_start, bound, 0);
        let is_costs = settings.final_values.iter().flatten().all(|&last| last == 0.0)
            && small.states.iter().flatten().flatten().all(|outcome| outcome.2 <= 0);
        assert!(
            !(is_default && is_costs)
                || bound <= if at_start == 0.0 { 1e-12 * 10f64.powi(small.exponent) } else { 1e-6 * at_start.abs() },
            "{at_start} ± {bound} for {settings:?}"
        );
    }
}

/// Solves by each of `variants` and evaluates the random policy, where `value` gives the worth of a chain.
fn assert_solved(
    small: &Small,
    variants: impl Iterator<Item = SolveSettings>,
    value: impl Fn(&Chain) -> Values,
) -> Vec<Solution> {
    let (model, truth) =
        (small.model().with_start_state(0).unwrap(), best(small.every_chain().map(|chain| value(&chain))));
    // The methods mostly agree on the policy, and exact evaluation is dear.
    let mut known = std::collections::HashMap::new();
    let solutions: Vec<_> = variants.map(|settings| solve(&model, &settings).unwrap()).collect();
    for solution in &solutions {
        let policy = solution.policy();
        let choices: Vec<_> = (0..small.states.len()).map(|state| policy.choice(state)).collect();
        let earned = known.entry(choices.clone()).or_insert_with(|| value(&small.chain(|state| choices[state])));
        assert_bounds(small, solution, &truth, earned);
    }
    let (random, truth) = (
        evaluate(
            &model,
            &Policy::random(),
            &SolveSettings {
                method: Method::Auto,
                tolerance: None,
                max_iterations: None,
                ..solutions[0].settings().clone()
            },
        )
        .unwrap(),
        value(&small.chain(|_| None)),
    );
    assert_bounds(small, &random, &truth, &truth);
    solutions
}

/// Value iteration takes a million sweeps to learn of an outcome that is one in a million.
fn quick_variants(base: SolveSettings) -> impl Iterator<Item = SolveSettings> {
    variants(base).filter(|settings| {
        matches!(settings.method, Method::Auto | Method::PolicyIteration) || settings.max_iterations.is_some()
    })
}

fn average() -> SolveSettings {
    SolveSettings { average: true, ..SolveSettings::default() }
}

fn assert_discounted(small: &Small, thousandths: i64) {
    let (base, discount) = (SolveSettings::discounted(thousandths as f64 / 1000.0), ratio(thousandths, 1000));
    assert_solved(small, variants(base), |chain| finite(chain.values(&discount)));
}

fn has_total(small: &Small) -> bool {
    small.every_chain().all(|chain| chain.totals().is_ok())
}

fn assert_total(small: &Small, variants: impl Iterator<Item = SolveSettings>) {
    if has_total(small) {
        assert_solved(small, variants, |chain| chain.totals().unwrap());
    } else {
        assert!(solve(&small.model(), &SolveSettings::discounted(1.0)).unwrap_err().to_string().contains("--average"));
    }
}

fn assert_horizon(small: &Small, steps: u64, tenths: i64, prize: i64) {
    let (model, discount) = (small.model().with_start_state(0).unwrap(), ratio(tenths, 10));
    let last: Vec<_> =
        (0..).zip(&small.states).map(|(state, actions)| if actions.is_empty() { 0 } else { prize * state }).collect();
    let final_values = Some(last.iter().map(|&value| value as f64).collect());
    let settings =
        SolveSettings { horizon: Some(steps), final_values, ..SolveSettings::discounted(tenths as f64 / 10.0) };
    let solution = solve(&model, &settings).unwrap();

    let mut truth: Vec<_> = last.iter().map(|&value| ratio(value, 1)).collect();
    let mut earned = truth.clone();
    for steps_left in 1..=steps {
        truth = best(small.every_chain().map(|chain| chain.backup(&discount, &truth)));
        let stage = solution.policy().at(steps_left).unwrap();
        earned = small.chain(|state| stage.choice(state)).backup(&discount, &earned);
    }
    assert!(truth.iter().zip(&earned).all(|(truth, earned)| truth - earned >= Exact::zero()));
    let earned = finite(earned);
    assert_bounds(small, &solution, &finite(truth), &earned);
    assert_bounds(small, &evaluate(&model, &solution.policy(), &settings).unwrap(), &earned, &earned);
}

fn costs_or_wild() -> impl Strategy<Value = Small> {
    prop_oneof![extreme_models(COSTS), extreme_models(WILD)]
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn discounted(small in small_models(MIXED), thousandths in prop::sample::select(&[0, 500, 900, 990, 999][..])) {
        assert_discounted(&small, thousandths);
    }

    #[test]
    fn total(small in small_models(MOSTLY_FREE)) {
        assert_total(&small, variants(SolveSettings::discounted(1.0)));
    }

    #[test]
    fn gain_and_bias(small in small_models(MIXED)) {
        let mut known = std::collections::HashMap::new();
        for solution in assert_solved(&small, variants(average()), |chain| finite(chain.gains())) {
            let choices: Vec<_> = (0..small.states.len()).map(|state| solution.policy().choice(state)).collect();
            let biases = known.entry(choices.clone()).or_insert_with(|| small.chain(|state| choices[state]).biases());
            let scale = 10f64.powi(small.exponent);
            assert!(solution.values().iter().zip(biases).all(|(found, bias)| (found - *bias).abs() < 1e-8 * scale), "{solution:?}");
        }
    }

    #[test]
    fn horizon(small in small_models(MIXED), steps in 1..7u64, tenths in 9..=10i64, prize in 0..3i64) {
        assert_horizon(&small, steps, tenths, prize);
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn discounted_at_any_scale(small in costs_or_wild(), thousandths in prop::sample::select(&[500, 990][..])) {
        assert_discounted(&small, thousandths);
    }

    #[test]
    fn total_at_any_scale(small in costs_or_wild()) {
        assert_total(&small, quick_variants(SolveSettings::discounted(1.0)));
    }

    #[test]
    fn gain_at_any_scale(small in costs_or_wild()) {
        assert_solved(&small, quick_variants(average()), |chain| finite(chain.gains()));
    }

    #[test]
    fn horizon_at_any_scale(small in costs_or_wild(), steps in 1..7u64, tenths in 9..=10i64) {
        assert_horizon(&small, steps, tenths, 0);
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    /// 7 copies make rows whose actions are eliminated, 20 rows for SIMD, 40 rows that are read in place, and 200
    /// enough transitions for threads. Even shares make duplicate rows.
    #[test]
    fn long_rows(
        small in prop_oneof![small_models(MOSTLY_FREE), costs_or_wild()],
        copies in prop::sample::select(&[7, 20, 20, 40, 40, 200][..]),
        uneven in any::<bool>(),
    ) {
        let (model, discount) = (small.in_copies(copies, uneven).with_start_state(0).unwrap(), ratio(95, 100));
        let assert_copies = |settings: SolveSettings, value: &dyn Fn(&Chain) -> Values| {
            let (solution, truth) = (solve(&model, &settings).unwrap(), best(small.every_chain().map(|chain| value(&chain))));
            assert_bounds(&small, &solution, &truth, &truth);
            (solution, truth)
        };
        for method in [Method::Auto, Method::ValueIteration] {
            let (solution, truth) = assert_copies(SolveSettings { method, ..SolveSettings::discounted(0.95) }, &|chain| finite(chain.values(&discount)));
            // A policy loses at least what its first action does.
            let (policy, truth): (_, Vec<_>) = (solution.policy(), truth.into_iter().flatten().collect());
            for state in (0..model.states().len()).step_by(copies / 3) {
                let taken = small.chain(|own| policy.choice(state).filter(|_| own == state / copies)).backup(&discount, &truth);
                prop_assert!((&truth[state / copies] - &taken[state / copies]).to_f64().unwrap() <= solution.error_bound_at(state));
            }
        }
        assert_copies(average(), &|chain| finite(chain.gains()));
        if has_total(&small) {
            assert_copies(SolveSettings::discounted(1.0), &|chain| chain.totals().unwrap());
        }
    }
}
