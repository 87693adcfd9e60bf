//! The built-in problems. To add one, write its function and give it a line below.

use super::parameters::Parameters;
use super::problem::Problem;
use super::{cards, chains, control, lakes, map, operations, puzzle, racetrack, taxi};
use crate::model::Model;
use crate::support::{Result, invalid, unknown_name};

/// One line of the catalogue.
pub struct Entry {
    /// The name that selects it.
    pub name: &'static str,
    /// What it is, and where it comes from.
    pub about: &'static str,
    /// Each parameter, with its default.
    pub parameters: &'static [(&'static str, &'static str)],
    /// The discount that it is published with.
    pub discount: Option<f64>,
    build: fn(&Parameters) -> Result<Problem>,
}

macro_rules! catalogue {
    ($($name:literal, $discount:expr, $build:expr, [$($parameter:ident = $default:literal),*], $about:literal;)*) => {
        /// Every built-in problem.
        pub const CATALOGUE: &[Entry] = &[$(Entry {
            name: $name,
            about: $about,
            parameters: &[$((stringify!($parameter), stringify!($default))),*],
            discount: $discount,
            build: |parameters| $build(parameters).map(Problem::from),
        }),*];
    };
}

catalogue! {
    "grid-4x3", Some(1.0), map::russell_norvig, [step = -0.04, slip = 0.2], "Russell and Norvig's 4x3 world";
    "frozen-lake-4x4", Some(0.99), lakes::small_lake, [slippery = true], "Gymnasium's FrozenLake";
    "frozen-lake-8x8", Some(0.99), lakes::large_lake, [slippery = true], "Gymnasium's FrozenLake8x8";
    "cliff-walking", Some(1.0), lakes::cliff, [slippery = false], "Sutton and Barto's cliff, as in Gymnasium";
    "windy-grid", Some(1.0), lakes::windy_grid, [], "Sutton and Barto's windy grid world";
    "dyna-maze", Some(0.95), map::dyna_maze, [], "Sutton and Barto's maze for Dyna";
    "taxi", Some(0.99), taxi::taxi, [rainy = false], "Dietterich's taxi, as in Gymnasium";
    "forest", Some(0.9), chains::forest, [states = 3, fire = 0.1, wait_reward = 4, cut_reward = 2], "When to cut a forest, as in pymdptoolbox";
    "river-swim", Some(0.99), chains::river_swim, [states = 6], "Swim upstream for a prize that is hard to find";
    "deep-sea", Some(0.99), chains::deep_sea, [size = 10, seed = 0], "Osband's test of exploration: one path in 2^size pays";
    "maximization-bias", Some(1.0), chains::maximization_bias, [actions = 10], "Sutton and Barto's trap for Q-learning";
    "gambler", Some(1.0), cards::gambler, [goal = 100, win = 0.4], "Sutton and Barto's gambler";
    "blackjack", Some(1.0), cards::blackjack, [], "Hit or stick from an infinite deck; a natural wins";
    "car-rental", Some(0.9), operations::car_rental, [cars = 20, moves = 5], "Jack's car rental, from Sutton and Barto";
    "inventory", Some(0.95), operations::inventory, [capacity = 20, demand = 4, price = 5, unit_cost = 2, order_cost = 4, holding_cost = 0.1], "How much to order, with Poisson demand and lost sales";
    "taxicab", None, operations::taxicab, [], "Howard's taxicab, for the average reward";
    "racetrack", Some(1.0), racetrack::racetrack, [size = 30, max_speed = 5, skid = 0.1], "Take a corner in the fewest steps, after Barto, Bradtke and Singh";
    "cart-pole", Some(0.99), control::cart_pole, [], "Gymnasium's CartPole; continuous, so it is learned";
    "mountain-car", Some(0.99), control::mountain_car, [], "Gymnasium's MountainCar; continuous, so it is learned";
    "sliding-puzzle", Some(1.0), puzzle::puzzle, [rows = 4, columns = 4, shuffles = 30, slip = 0.1, seed = 0], "Tiles that may stick; 10^13 states, so it is solved from its start";
}

impl Problem {
    /// Builds the problem that `name` selects, such as `taxi` or `forest:states=100`.
    pub fn named(name: &str) -> Result<Self> {
        let (bare, parameters) = name.split_once(':').unwrap_or((name, ""));
        let Some(entry) = Self::entry(name) else {
            if bare.rsplit_once("-v").is_some_and(|(_, version)| version.parse::<u32>().is_ok()) {
                invalid!(
                    "'{bare}' is the id of a Gymnasium environment; in Python, give gymnasium.make(\"{bare}\"), or see glie problems for those that are built in"
                );
            }
            invalid!(
                "{}",
                unknown_name("problem", bare, &CATALOGUE.iter().map(|entry| entry.name).collect::<Vec<_>>())
            );
        };
        Ok(match (entry.build)(&Parameters::parse(entry.parameters, parameters)?)? {
            Self::Model(model) => {
                Self::Model(entry.discount.into_iter().try_fold(model.with_name(name), Model::with_discount)?)
            }
            other => other,
        })
    }

    /// The line of the catalogue that `name` selects, whatever its letter case and hyphens.
    pub fn entry(name: &str) -> Option<&'static Entry> {
        let plain = |name: &str| name.split(':').next().unwrap_or_default().to_lowercase().replace(['-', '_', ' '], "");
        CATALOGUE.iter().find(|entry| plain(entry.name) == plain(name))
    }
}

/// The built-in model that `name` selects, such as `taxi` or `forest:states=100`.
pub fn model(name: &str) -> Result<Model> {
    Problem::named(name)?.into_model()
}
