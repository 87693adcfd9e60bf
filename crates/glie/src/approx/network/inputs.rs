//! From an observation to a network's inputs.
//!
//! A number is measured from its variable's median, in units of its usual distance from there when it differs. So its
//! own units do not matter, a flag is 0 or ±1, and most of a sparse observation is 0. A label, such as a text, is an
//! input of its own, which is 1 when the label is there.

use indexmap::IndexSet;

use crate::space::{Label, Observation, Part};
use crate::support::{Extent, Result, counted, invalid, limits, median, saved_forms};

/// Each label costs a row of weights.
const MOST_LABELS: usize = 10_000;
/// A value further than this many units from the median is taken to be that far.
const FURTHEST: f64 = 100.0;

/// An input that is not at its median, and its value as observed.
pub(crate) type Reading = (u32, f64);
/// A variable, and a label that it held.
pub(crate) type Named = (u32, Label);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    medians: Vec<f64>,
    /// The inverse of each variable's unit, or 0 if it has never varied.
    per_unit: Vec<f64>,
    /// The range of each variable, when its unit was measured.
    pub(super) ranges: Vec<(f64, f64)>,
    /// Each label with its variable. Their inputs follow those of the variables.
    labels: IndexSet<Named>,
    /// Whether a single whole number names a state, and is not an amount.
    is_nominal: bool,
}

saved_forms! {
    Inputs {
        medians: Vec<f64>, per_unit: Vec<f64>, ranges: Vec<(f64, f64)>, labels: IndexSet<Named>, is_nominal: bool,
    }
}

impl Inputs {
    pub fn len(&self) -> usize {
        self.medians.len() + self.labels.len()
    }

    pub(super) fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    /// Refuses a label where there were only ever numbers.
    pub(super) fn ensure_named(&self, (variable, label): &Named) -> Result<()> {
        if !self.labels.iter().any(|known| known.0 == *variable) {
            invalid!("value {variable} of the observation is {label:?}, where the policy needs a number");
        }
        Ok(())
    }

    pub(super) fn is_sound(&self) -> bool {
        self.per_unit.len() == self.medians.len() && self.ranges.len() == self.medians.len()
    }

    /// Sets `readings` to those of `observation`, and returns its labels that have no input.
    pub fn read(&self, observation: &Observation, readings: &mut Vec<Reading>) -> Result<Vec<Named>> {
        readings.clear();
        let (mut count, mut unknown) = (0, Vec::new());
        observation.for_each_part(|part| {
            let part = match part {
                Part::Name(label) if !self.is_nominal => label.number().map_or(part, Part::Number),
                _ => part,
            };
            match part {
                Part::Number(value) if self.medians.get(count as usize) == Some(&value) => {}
                Part::Number(value) => readings.push((count, value)),
                Part::Name(label) => match self.labels.get_index_of(&(count, label.clone())) {
                    Some(index) => readings.push(((self.medians.len() + index) as u32, 1.0)),
                    None => unknown.push((count, label.clone())),
                },
            }
            count += 1;
        });
        if count as usize != self.medians.len() {
            invalid!("the observation has {}, and not {}", counted(u64::from(count), "value"), self.medians.len());
        }
        if let Some((at, value)) = readings.iter().find(|reading| !reading.1.is_finite()) {
            invalid!("number {at} of an observation is {value}; it must be finite");
        }
        Ok(unknown)
    }

    /// As [`read`](Self::read), making inputs for whatever is new.
    pub fn admit(&mut self, observation: &Observation, readings: &mut Vec<Reading>) -> Result<()> {
        if self.medians.is_empty() {
            observation.for_each_part(|part| {
                self.medians.push(part.number().filter(|value| value.is_finite()).unwrap_or(0.0))
            });
            self.is_nominal = observation.is_name();
            self.per_unit = vec![0.0; self.medians.len()];
            self.ranges = self.medians.iter().map(|&median| (median, median)).collect();
        }
        for label in self.read(observation, readings)? {
            limits::ensure_at_most(
                self.labels.len() as f64 + 1.0,
                MOST_LABELS,
                "different labels among a network's inputs",
            )?;
            readings.push((self.len() as u32, 1.0));
            self.labels.insert(label);
        }
        for &(input, value) in readings.iter() {
            if let Some(per_unit @ 0.0) = self.per_unit.get_mut(input as usize) {
                *per_unit = 1.0 / (value - self.medians[input as usize]).abs();
            }
        }
        Ok(())
    }

    /// The inputs that some readings make.
    #[inline]
    pub fn scaled(&self, readings: &[Reading]) -> impl Iterator<Item = (u32, f32)> {
        readings.iter().map(|&(input, value)| match self.medians.get(input as usize) {
            Some(median) => {
                (input, ((value - median) * self.per_unit[input as usize]).clamp(-FURTHEST, FURTHEST) as f32)
            }
            None => (input, 1.0),
        })
    }

    /// The same inputs, with the medians and units of `sample`.
    pub fn measured<'a>(&self, sample: impl Iterator<Item = &'a [Reading]>) -> Self {
        let (mut columns, mut count) = (vec![Vec::new(); self.len()], 0);
        for readings in sample {
            readings.iter().for_each(|&(input, value)| columns[input as usize].push(value));
            count += 1;
        }
        let mut new = self.clone();
        for (variable, mut values) in columns.into_iter().take(self.medians.len()).enumerate() {
            if values.is_empty() {
                continue;
            }
            values.resize(count, self.medians[variable]);
            let (middle, Extent { low, high }) = (median(&mut values), Extent::of(&values));
            (new.medians[variable], new.ranges[variable]) = (middle, (low, high));
            values.retain(|&value| value != middle);
            if !values.is_empty() {
                new.per_unit[variable] = 1.0 / usual_size(values.iter().map(|value| (value - middle).abs()).collect());
            }
        }
        new
    }

    /// Each variable whose median differs in `new`, with that median as a reading here.
    pub fn moved(&self, new: &Self) -> Vec<Reading> {
        (0..).zip(new.medians.iter().copied()).filter(|&(at, median)| median != self.medians[at as usize]).collect()
    }

    /// Turns readings made here into those that the same observation has once the medians have [`moved`](Self::moved).
    pub fn reread(&self, moved: &[Reading], readings: &[Reading]) -> Vec<Reading> {
        let mut all = readings.to_vec();
        all.sort_by_key(|reading| reading.0);
        for &(input, median) in moved {
            match all.binary_search_by_key(&input, |reading| reading.0) {
                Ok(place) if all[place].1 == median => drop(all.remove(place)),
                Ok(_) => {}
                Err(place) => all.insert(place, (input, self.medians[input as usize])),
            }
        }
        all
    }
}

/// The root mean square of some positive numbers, counting none as over three times their ninth decile. Otherwise a rare
/// code for a missing value would make all the true ones look alike.
pub(crate) fn usual_size(mut sizes: Vec<f64>) -> f64 {
    let decile = (sizes.len() - 1) * 9 / 10;
    let cap = 3.0 * *sizes.select_nth_unstable_by(decile, f64::total_cmp).1;
    cap * (sizes.iter().map(|size| (size / cap).min(1.0).powi(2)).sum::<f64>() / sizes.len() as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]
        #[test]
        fn inputs_ignore_units_and_old_readings_follow_new_medians(
            points in prop::collection::vec([0..3, 0..2, -50..50], 2..30), unit in 1e-9..1e9, origin in -1e3..1e3,
        ) {
            let inputs_of = |unit: f64, origin: f64| {
                let seen: Vec<_> = points.iter().map(|point| Observation::continuous(&point.map(|x| unit * (f64::from(x) + origin)))).collect();
                let (mut first, mut readings) = (Inputs::default(), vec![Vec::new(); seen.len()]);
                seen.iter().zip(&mut readings).for_each(|(seen, readings)| first.admit(seen, readings).unwrap());
                let (second, mut fresh, mut all) = (first.measured(readings.iter().map(Vec::as_slice)), Vec::new(), Vec::new());
                for (seen, old) in seen.iter().zip(&readings) {
                    second.read(seen, &mut fresh).unwrap();
                    assert_eq!(first.reread(&first.moved(&second), old), fresh);
                    all.extend(second.scaled(&fresh));
                }
                all
            };
            let (plain, other) = (inputs_of(1.0, 0.0), inputs_of(unit, origin));
            prop_assert_eq!(plain.len(), other.len());
            prop_assert!(plain.iter().zip(other).all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() < 1e-5));
            prop_assert!(plain.iter().all(|&(input, value)| input != 1 || value.abs() == 1.0));
        }
    }
}
