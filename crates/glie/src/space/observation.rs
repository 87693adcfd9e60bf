//! What is seen of a state.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::label::Label;
use crate::support::{Result, invalid};

/// The numbers of a continuous observation.
pub type Point = SmallVec<[f64; 8]>;

/// A state, or a point among continuous observations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Observation {
    /// One of a countable set of states.
    Discrete(Label),
    /// Numbers, which are binned or tile-coded.
    Continuous(Point),
}

impl<L: Into<Label>> From<L> for Observation {
    fn from(label: L) -> Self {
        Self::Discrete(label.into())
    }
}

impl Observation {
    /// A continuous observation.
    pub fn continuous(numbers: &[f64]) -> Self {
        Self::Continuous(numbers.into())
    }

    /// The observation as a label.
    pub(crate) fn label(&self) -> Label {
        match self {
            Self::Discrete(label) => label.clone(),
            Self::Continuous(point) => Label::Tuple(point.iter().map(|&value| value.into()).collect()),
        }
    }

    /// The observation as finite numbers.
    pub fn point(&self) -> Result<Point> {
        self.numbers(&mut Point::new()).map(Point::from_slice)
    }

    /// As [`point`](Self::point), copying into `flattened` only if it has to.
    #[inline(always)]
    pub(crate) fn numbers<'a>(&'a self, flattened: &'a mut Point) -> Result<&'a [f64]> {
        fn flatten(label: &Label, point: &mut Point) {
            match label {
                Label::Tuple(parts) => parts.iter().for_each(|part| flatten(part, point)),
                single => point.push(single.number().unwrap_or(f64::NAN)),
            }
        }
        let point = match self {
            Self::Continuous(numbers) => numbers,
            Self::Discrete(label) => {
                flatten(label, flattened);
                flattened
            }
        };
        match (point.iter().position(|value| !value.is_finite()), self) {
            (None, _) => Ok(point),
            (Some(_), Self::Discrete(label)) => {
                invalid!("bins and tiles need finite numbers, but the observation is '{label}'")
            }
            (Some(at), _) => invalid!("number {at} of an observation is {}; it must be finite", point[at]),
        }
    }
}
