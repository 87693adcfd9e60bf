//! Turning continuous observations into states, by cutting each variable into intervals.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::label::Label;
use super::observation::Point;
use crate::support::{Result, invalid, parse_count, parse_number, serde_as_text};

const MOST_BINS: u64 = 100_000;
/// Bins found from experience aim at about this many states.
const AUTOMATIC_STATES: f64 = 4096.0;

/// How one variable is cut.
#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    /// Into this many equal bins, over its bounds or else over the range that experience shows.
    Count(u64),
    /// Into this many equal bins from a low to a high value.
    Range(u64, f64, f64),
    /// At these rising edges, which make one more bin than there are edges.
    Edges(Vec<f64>),
}

/// How each variable is cut. One cut serves all variables, and none leaves everything to experience.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BinSettings(pub Vec<Cut>);

/// The edges between the bins of each variable. The outer bins reach to infinity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bins {
    /// For each variable, its rising edges. A value on an edge belongs to the bin above.
    pub edges: Vec<Vec<f64>>,
}

impl Bins {
    /// The tuple of bins that `point` falls into.
    pub fn state_of(&self, point: &[f64]) -> Result<Label> {
        ensure_width(point, self.edges.len())?;
        Ok(Label::Tuple(
            self.edges
                .iter()
                .zip(point)
                .map(|(edges, value)| edges.partition_point(|edge| edge <= value).into())
                .collect(),
        ))
    }
}

pub(crate) fn ensure_width(point: &[f64], variables: usize) -> Result<()> {
    if point.len() != variables {
        invalid!("the observation has {} numbers, where {variables} were expected", point.len());
    }
    Ok(())
}

/// The range over which one variable varies: nearly all that `sample` shows, or its `bounds` if they are known and
/// not far wider than that.
pub(crate) fn range_of(sample: &[Point], variable: usize, bounds: Option<&(f64, f64)>) -> (f64, f64) {
    let mut values: Vec<_> = sample.iter().map(|point| point[variable]).collect();
    values.sort_by(f64::total_cmp);
    let without = |outliers: usize| (values[outliers], values[values.len() - 1 - outliers]);
    let seen = Some(without(values.len() / 200)).filter(|(low, high)| low < high).unwrap_or(without(0));
    match (bounds, seen.1 - seen.0) {
        (Some(&(low, high)), width) if low < high && high - low <= if width > 0.0 { 20.0 * width } else { 1e30 } => {
            (low, high)
        }
        (_, 0.0) => (seen.0 - 0.5 * seen.0.abs().max(1.0), seen.1 + 0.5 * seen.1.abs().max(1.0)),
        _ => seen,
    }
}

impl BinSettings {
    /// Whether the edges depend on what the observations turn out to be.
    pub(crate) fn needs_experience(&self) -> bool {
        self.0.is_empty() || self.0.iter().any(|cut| matches!(cut, Cut::Count(_)))
    }

    pub(crate) fn check(&self, variables: usize) -> Result<()> {
        if self.0.len() > 1 && self.0.len() != variables {
            invalid!("bins describes {} variables, but the observation has {variables}", self.0.len());
        }
        self.to_string().parse::<Self>().map(drop).map_err(crate::support::Error::Invalid)
    }

    /// The edges, given at least one observation.
    pub(crate) fn resolve(&self, sample: &[Point], bounds: &[(f64, f64)]) -> Bins {
        let variables = sample[0].len();
        let automatic = Cut::Count((AUTOMATIC_STATES.powf(1.0 / variables as f64).round() as u64).clamp(2, 40));
        let equal = |count: u64, (low, high): (f64, f64)| {
            (1..count).map(|edge| low + (high - low) * edge as f64 / count as f64).collect()
        };
        let edges = |variable: usize| match self.0.get(variable).or(self.0.first()).unwrap_or(&automatic) {
            Cut::Count(count) => equal(*count, range_of(sample, variable, bounds.get(variable))),
            Cut::Range(count, low, high) => equal(*count, (*low, *high)),
            Cut::Edges(edges) => edges.clone(),
        };
        Bins { edges: (0..variables).map(edges).collect() }
    }
}

impl FromStr for BinSettings {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<Self, String> {
        let cut = |typed: &str| {
            let count = |typed: &str| parse_count(typed).ok().filter(|count| (1..=MOST_BINS).contains(count));
            let rising = |numbers: &mut dyn Iterator<Item = &str>| {
                let numbers: Vec<_> = numbers
                    .map(|typed| parse_number(typed).filter(|number| number.is_finite()))
                    .collect::<Option<_>>()?;
                Some(numbers).filter(|numbers| numbers.is_sorted_by(|a, b| a < b))
            };
            match typed.split(':').collect::<Vec<_>>()[..] {
                [edges] if edges.contains('|') => rising(&mut edges.split_terminator('|')).map(Cut::Edges),
                [bins] => count(bins).map(Cut::Count),
                [bins, low, high] => rising(&mut [low, high].into_iter()).and_then(|ends| Some(Cut::Range(count(bins)?, ends[0], ends[1]))),
                _ => None,
            }
            .ok_or_else(|| {
                format!("'{typed}' does not describe bins; write auto, a count from 1 to {MOST_BINS}, COUNT:LOW:HIGH, or rising edges such as -1|0|1")
            })
        };
        match typed.trim().trim_matches(['[', ']']) {
            "auto" => Ok(Self::default()),
            cuts => cuts.split(',').map(cut).collect::<std::result::Result<_, _>>().map(Self),
        }
    }
}

impl fmt::Display for BinSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cut = |cut: &Cut| match cut {
            Cut::Count(count) => count.to_string(),
            Cut::Range(count, low, high) => format!("{count}:{low}:{high}"),
            Cut::Edges(edges) if edges.len() == 1 => format!("{}|", edges[0]),
            Cut::Edges(edges) => edges.iter().map(f64::to_string).collect::<Vec<_>>().join("|"),
        };
        out.write_str(&if self.0.is_empty() {
            "auto".into()
        } else {
            self.0.iter().map(cut).collect::<Vec<_>>().join(",")
        })
    }
}

serde_as_text!(BinSettings);
