//! Problems from operations research.

use statrs::distribution::{Discrete, DiscreteCDF, Poisson};

use super::parameters::{Parameters, ensure_room};
use crate::model::{Model, ModelBuilder, Rows};
use crate::space::Labels;
use crate::support::{Result, invalid};

/// The chance of each value of min(X, `cap`), for a Poisson X.
fn capped_poisson(mean: f64, cap: usize) -> Result<Vec<f64>> {
    let Ok(poisson) = Poisson::new(mean) else { invalid!("demand is {mean}; it must be above 0") };
    let tail = if cap == 0 { 1.0 } else { poisson.sf(cap as u64 - 1) };
    Ok((0..cap as u64).map(|value| poisson.pmf(value)).chain([tail]).collect())
}

/// The state is the cars at two sites, and the action is how many to move overnight from the first to the second, at 2
/// each. A rental earns 10.
pub(super) fn car_rental(parameters: &Parameters) -> Result<Model> {
    let (cars, moves) = (parameters.count("cars", 1..=200)?, parameters.count("moves", 0..=200)? as i64);
    ensure_room(((cars + 1) as f64).powi(4) * (2 * moves + 1) as f64)?;
    // For each number of cars in the morning: the expected rentals, and the chance of each number in the evening.
    let site = |requests: f64, returns: f64| {
        let day = |morning: usize| {
            let (mut rentals, mut evening) = (0.0, vec![0.0; cars + 1]);
            for (rented, chance) in capped_poisson(requests, morning)?.into_iter().enumerate() {
                rentals += chance * rented as f64;
                let left = morning - rented;
                evening[left..]
                    .iter_mut()
                    .zip(capped_poisson(returns, cars - left)?)
                    .for_each(|(total, back)| *total += chance * back);
            }
            Ok((rentals, evening))
        };
        (0..=cars).map(day).collect::<Result<Vec<_>>>()
    };
    let sites = (site(3.0, 3.0)?, site(4.0, 2.0)?);

    let states = || (0..=cars as i64).flat_map(|first| (0..=cars as i64).map(move |second| (first, second)));
    let mut rows = Rows::default();
    for ((first, second), state) in states().zip(0..) {
        for moved in (-moves).max(-second)..=moves.min(first) {
            let (here, there) =
                (&sites.0[cars.min((first - moved) as usize)], &sites.1[cars.min((second + moved) as usize)]);
            let reward = 10.0 * (here.0 + there.0) - 2.0 * moved.abs() as f64;
            let chances = here.1.iter().flat_map(|a| there.1.iter().map(move |b| a * b));
            chances.zip(0..).for_each(|(chance, next)| rows.push(state, (moved + moves) as u32, next, chance, reward));
        }
    }
    Ok(rows
        .build(states().collect(), (-moves..=moves).collect())?
        .with_variables(["cars at the first site", "cars at the second site"]))
}

/// The state is the stock and the action is the order, which arrives at once. Demand that cannot be met is lost.
pub(super) fn inventory(parameters: &Parameters) -> Result<Model> {
    let capacity = parameters.count("capacity", 1..=10_000)?;
    ensure_room((capacity as f64).powi(3) / 3.0)?;
    let (price, unit_cost) = (parameters.number("price")?, parameters.number("unit_cost")?);
    let (order_cost, holding_cost) = (parameters.number("order_cost")?, parameters.number("holding_cost")?);
    let sales =
        (0..=capacity).map(|stock| capped_poisson(parameters.number("demand")?, stock)).collect::<Result<Vec<_>>>()?;
    let mut rows = Rows::default();
    for stock in 0..=capacity {
        for order in 0..=capacity - stock {
            let cost = unit_cost * order as f64 + order_cost * f64::from(order > 0);
            for (left, &chance) in sales[stock + order].iter().rev().enumerate() {
                let reward = price * (stock + order - left) as f64 - holding_cost * left as f64 - cost;
                rows.push(stock as u32, order as u32, left as u32, chance, reward);
            }
        }
    }
    rows.build(Labels::range(capacity + 1), Labels::range(capacity + 1))?
        .with_variables(["stock"])
        .with_start([(0, 1.0)])
}

/// A driver in one of three towns cruises, goes to the stand, or waits for a call (Howard 1960, chapter 5).
pub(super) fn taxicab(_: &Parameters) -> Result<Model> {
    const TOWNS: [&str; 3] = ["A", "B", "C"];
    // The sixteenths of a chance, and the fare, of a trip to each town.
    const TRIPS: [(&str, &str, [u8; 3], [u8; 3]); 8] = [
        ("A", "cruise", [8, 4, 4], [10, 4, 8]),
        ("A", "stand", [1, 12, 3], [8, 2, 4]),
        ("A", "wait", [4, 2, 10], [4, 6, 4]),
        ("B", "cruise", [8, 0, 8], [14, 0, 18]),
        ("B", "stand", [1, 14, 1], [8, 16, 8]),
        ("C", "cruise", [4, 4, 8], [10, 2, 8]),
        ("C", "stand", [2, 12, 2], [6, 4, 2]),
        ("C", "wait", [12, 1, 3], [4, 0, 8]),
    ];
    let mut builder = ModelBuilder::default();
    for (town, action, chances, fares) in TRIPS {
        for to in 0..3 {
            builder.add(town, action, TOWNS[to], f64::from(chances[to]) / 16.0, fares[to].into());
        }
    }
    builder.build()
}
