//! Policies.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use glie::rand::SeedableRng;
use glie::{Label, Rng};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::label::{label, object, objects, variables};
use crate::runtime::{Fallible, output, pickled, settings, unpickled};
use crate::table::{Table, source};

#[pyclass(frozen, module = "glie._glie")]
pub struct Policy {
    pub policy: glie::Policy,
    /// For the draws of a policy that is random, or has no entry.
    rng: Mutex<Rng>,
}

impl From<glie::Policy> for Policy {
    fn from(policy: glie::Policy) -> Self {
        Self { policy, rng: Mutex::new(Rng::seed_from_u64(0)) }
    }
}

type Object<'py> = Bound<'py, PyAny>;

#[pymethods]
impl Policy {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled::<glie::Policy>(bytes).map(Self::from)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.policy)?,))
    }

    /// From `(state, action, probability)`.
    #[staticmethod]
    fn of(choices: Vec<(Object, Object, f64)>) -> Fallible<Self> {
        let choices = choices.iter().map(|(state, action, chance)| Ok((label(state)?, label(action)?, *chance)));
        Ok(glie::Policy::from_probabilities(choices.collect::<Fallible<Vec<(Label, Label, f64)>>>()?)?.into())
    }

    #[staticmethod]
    fn read(py: Python, table: &Object, reading: &Object) -> Fallible<Self> {
        let (source, reading) = (source(table)?, settings(reading)?);
        Ok(py.detach(|| glie_io::read_policy(source, &reading))?.into())
    }

    fn save(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let output = output(&path)?;
        Ok(py.detach(|| glie_io::save_policy(&self.policy, &output))?)
    }

    fn __len__(&self) -> usize {
        self.policy.len()
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        objects(py, self.policy.iter().map(|(state, _)| state))
    }

    /// The `(action, probability)` of each choice in a state at the first step, the likeliest first.
    fn choices<'py>(&self, state: &Object<'py>) -> Fallible<Vec<(Object<'py>, f64)>> {
        let mut entries = self
            .policy
            .states()
            .find(&label(state)?)
            .map_or(Vec::new(), |state| self.policy.entries_at(state, u64::MAX).to_vec());
        entries.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        entries
            .iter()
            .map(|entry| {
                Ok((object(state.py(), &self.policy.actions().get(entry.action as usize))?, entry.probability))
            })
            .collect()
    }

    fn act<'py>(
        &self,
        observation: &Object<'py>,
        steps_left: Option<u64>,
        mask: Option<Vec<bool>>,
    ) -> Fallible<Object<'py>> {
        let (seen, rng) = (label(observation)?, &mut self.rng.lock().unwrap_or_else(PoisonError::into_inner));
        let action = match mask {
            Some(mask) => self.policy.act_masked(seen, &mask, steps_left, rng),
            None => self.policy.act(seen, steps_left, rng),
        }?;
        Ok(object(observation.py(), &action)?)
    }

    fn at(&self, steps_left: u64) -> Fallible<Self> {
        Ok(self.policy.at(steps_left)?.into())
    }

    /// How many states there are, with or without an entry, if they are numbered from 0.
    fn numbered_states(&self) -> Option<usize> {
        self.policy.states().is_range().then(|| self.policy.states().len())
    }

    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        variables(py, self.policy.variables(), self.policy.is_plain_table().then_some(self.policy.states()))
    }

    /// Whether any state is an object that is known by its printed form.
    fn has_objects(&self) -> bool {
        fn is_object(label: &Label) -> bool {
            if let Label::Tuple(parts) = label {
                parts.iter().any(is_object)
            } else {
                matches!(label, Label::Object(_))
            }
        }
        self.policy.states().iter().any(|state| is_object(&state))
    }

    fn horizon(&self) -> Option<u64> {
        self.policy.horizon()
    }

    fn is_greedy(&self) -> bool {
        self.policy.function().is_some()
    }

    fn equals(&self, other: &Self) -> bool {
        self.policy == other.policy
    }

    fn has_network(&self) -> bool {
        matches!(self.policy.function(), Some(glie::policy::QFunction::Network(_)))
    }

    fn bin_edges(&self) -> Option<Vec<Vec<f64>>> {
        self.policy.bins().map(|bins| bins.edges.clone())
    }

    fn table(&self) -> Table {
        Table(glie_io::tables::policy(&self.policy))
    }
}
