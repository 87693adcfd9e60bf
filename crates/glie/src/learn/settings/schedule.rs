//! How a step size, an ε or a temperature changes as learning goes on.

use std::fmt;
use std::str::FromStr;

use crate::support::{parse_number, serde_as_text};

/// A number that may fall with the count of visits n (from 1), or over the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    /// Always the same: `0.1`.
    Constant(f64),
    /// (H + 1) / (H + n): `harmonic:H`, or `1/n` for H = 0.
    Harmonic(f64),
    /// 1 / n^p: `polynomial:p`, or `1/n^p`.
    Polynomial(f64),
    /// In a straight line over the run: `linear:FROM:TO`.
    Linear(f64, f64),
    /// By a constant factor over the run: `exponential:FROM:TO`.
    Exponential(f64, f64),
}

impl From<f64> for Schedule {
    fn from(constant: f64) -> Self {
        Self::Constant(constant)
    }
}

impl Schedule {
    /// Whether it depends on the share of the budget that is spent.
    pub(crate) fn follows_run(self) -> bool {
        matches!(self, Self::Linear(..) | Self::Exponential(..))
    }

    /// Its first and last values, or NaN if its parameters make no sense.
    pub(crate) fn ends(self) -> [f64; 2] {
        match self {
            Self::Constant(value) => [value; 2],
            Self::Harmonic(0.0..1e15) => [1.0, 0.0],
            Self::Polynomial(power) if power > 0.0 && power.is_finite() => [1.0, 0.0],
            Self::Linear(from, to) => [from, to],
            Self::Exponential(from, to) if from > 0.0 && to > 0.0 => [from, to],
            _ => [f64::NAN; 2],
        }
    }

    /// The schedule when this share of the run is done.
    pub(crate) fn at_progress(self, share: f64) -> Rate {
        match self {
            Self::Constant(value) => Rate::Fixed(value),
            Self::Harmonic(delay) => Rate::Harmonic(delay),
            Self::Polynomial(power) => Rate::Polynomial(power),
            Self::Linear(from, to) => Rate::Fixed(from + (to - from) * share),
            Self::Exponential(from, to) => Rate::Fixed(from * (to / from).powf(share)),
        }
    }
}

/// A schedule at one moment of the run, where only the count of visits still matters.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rate {
    Fixed(f64),
    Harmonic(f64),
    Polynomial(f64),
}

impl Rate {
    #[inline(always)]
    pub fn at(self, n: f64) -> f64 {
        #[cold]
        #[inline(never)]
        fn inverse_power(n: f64, power: f64) -> f64 {
            n.powf(-power)
        }
        match self {
            Self::Fixed(value) => value,
            Self::Harmonic(delay) => (delay + 1.0) / (delay + n),
            Self::Polynomial(power) => inverse_power(n, power),
        }
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let plain = typed.to_lowercase().replace(' ', "").replace("1/n^", "polynomial:");
        let (name, rest) = plain.split_once(':').unwrap_or((&plain, ""));
        let numbers: Option<Vec<_>> = rest.split_terminator(':').map(parse_number).collect();
        match (name, numbers.as_deref(), parse_number(&plain)) {
            (_, _, Some(value)) => Ok(Self::Constant(value)),
            ("1/n", Some([]), _) => Ok(Self::Harmonic(0.0)),
            ("harmonic", Some(&[delay]), _) => Ok(Self::Harmonic(delay)),
            ("polynomial", Some(&[power]), _) => Ok(Self::Polynomial(power)),
            ("linear", Some(&[from, to]), _) => Ok(Self::Linear(from, to)),
            ("exponential", Some(&[from, to]), _) => Ok(Self::Exponential(from, to)),
            _ => Err(format!(
                "'{typed}' is not a schedule; write a number, 1/n, polynomial:0.7, harmonic:30, linear:1:0.1 or \
                 exponential:1:0.01"
            )),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => write!(out, "{value}"),
            Self::Harmonic(0.0) => out.write_str("1/n"),
            Self::Harmonic(delay) => write!(out, "harmonic:{delay}"),
            Self::Polynomial(power) => write!(out, "polynomial:{power}"),
            Self::Linear(from, to) => write!(out, "linear:{from}:{to}"),
            Self::Exponential(from, to) => write!(out, "exponential:{from}:{to}"),
        }
    }
}

serde_as_text!(Schedule);

/// What Q is before anything is learned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// The same everywhere: `zero`, or a number.
    Constant(f64),
    /// Drawn uniformly from 0 to 1: `random`.
    Random,
    /// As if every step paid the largest reward seen so far, or 1 if that is more: `optimistic`.
    Optimistic,
}

impl FromStr for Init {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        match (typed.trim().to_lowercase().as_str(), parse_number(typed)) {
            (_, Some(value @ -1e150..1e150)) => Ok(Self::Constant(value)),
            ("zero", _) => Ok(Self::Constant(0.0)),
            ("random", _) => Ok(Self::Random),
            ("optimistic", _) => Ok(Self::Optimistic),
            _ => Err(format!("'{typed}' is not a way to start Q; write zero, a number, random or optimistic")),
        }
    }
}

impl fmt::Display for Init {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => write!(out, "{value}"),
            Self::Random => out.write_str("random"),
            Self::Optimistic => out.write_str("optimistic"),
        }
    }
}

serde_as_text!(Init);
