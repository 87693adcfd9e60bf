//! Models.

use std::path::PathBuf;

use glie::rand::SeedableRng;
use glie::{Episode, Error, Label, Rng, Step};
use glie_io::tables;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::label::{label, objects, variables};
use crate::runtime::{Fallible, abandonable, finished, pickled, settings, unpickled};
use crate::table::{Table, source};

#[pyclass(frozen, module = "glie._glie")]
pub struct Model(pub glie::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled(bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.0)?,))
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        objects(py, self.0.states().iter())
    }

    fn actions<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        objects(py, self.0.actions().iter())
    }

    /// The numbers of states, actions and transitions.
    fn size(&self) -> (usize, usize, usize) {
        (self.0.states().len(), self.0.actions().len(), self.0.transition_count())
    }

    /// The name, the discount, the episode limit, and whether it holds costs.
    fn about(&self) -> (Option<&str>, Option<f64>, Option<u64>, bool) {
        (self.0.name(), self.0.discount(), self.0.episode_limit(), self.0.is_cost())
    }

    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        variables(py, self.0.variables(), self.0.bins().is_none().then_some(self.0.states()))
    }

    fn doubts(&self) -> Vec<String> {
        self.0.doubts()
    }

    fn index(&self, state: &Bound<PyAny>) -> Fallible<usize> {
        let state: Label = label(state)?;
        Ok(self.0.states().find(&state).ok_or_else(|| Error::Invalid(format!("the model has no state '{state}'")))?)
    }

    fn actions_in(&self, state: usize) -> Fallible<Vec<u32>> {
        Ok(self.0.allowed(state)?)
    }

    fn listed(&self, py: Python) -> Fallible<Self> {
        finished(py, 0, |monitor| self.0.listed(monitor)).map(Self)
    }

    /// The `(action, next state, probability, reward, terminated)` of each way out of a state, by index.
    fn outcomes(&self, state: usize) -> Vec<Way> {
        self.0
            .transitions_from(state)
            .map(|way| (way.action, way.next, way.probability, way.reward, way.terminated))
            .collect()
    }

    fn start(&self) -> Vec<(u32, f64)> {
        self.0.start().into_owned()
    }

    fn table(&self, py: Python) -> Table {
        Table(py.detach(|| tables::model(&self.0)))
    }

    fn replaced(
        &self,
        start: Option<Vec<(usize, f64)>>,
        discount: Option<f64>,
        episode_limit: Option<u64>,
        name: Option<&str>,
        variables: Option<Vec<String>>,
    ) -> Fallible<Self> {
        let model = start.into_iter().try_fold(self.0.clone(), glie::Model::with_start)?;
        let model = discount.into_iter().try_fold(model, glie::Model::with_discount)?;
        let model = episode_limit.into_iter().try_fold(model, glie::Model::with_episode_limit)?;
        Ok(Self(
            variables
                .into_iter()
                .fold(name.into_iter().fold(model, glie::Model::with_name), glie::Model::with_variables),
        ))
    }

    fn without_discount(&self) -> Self {
        Self(self.0.clone().without_discount())
    }

    fn as_costs(&self) -> Self {
        Self(self.0.clone().into_costs())
    }
}

type Way = (Option<usize>, Option<usize>, f64, f64, bool);

#[pyfunction]
pub fn model_from_table(py: Python, table: &Bound<PyAny>, reading: &Bound<PyAny>, threads: usize) -> Fallible<Model> {
    let (source, reading) = (source(table)?, settings(reading)?);
    finished(py, threads, |monitor| glie_io::read_model(source, &reading, monitor)).map(Model)
}

#[pyfunction]
pub fn model_from_prism(py: Python, path: PathBuf, reading: &Bound<PyAny>, threads: usize) -> Fallible<Model> {
    let reading = settings(reading)?;
    finished(py, threads, |monitor| glie_io::read_prism(&path, &reading, monitor)).map(Model)
}

#[pyfunction]
pub fn model_from_map(py: Python, map: String) -> Fallible<Model> {
    abandonable(py, move |_| match glie::problems::from_map(&map) {
        Err(Error::Row { row, message }) => glie::invalid!("line {}: {message}", row + 1),
        model => model.map(Model),
    })
}

/// A model's simulator. Each draw is made from 64 random bits, so that the caller's generator decides it.
#[pyclass(frozen, module = "glie._glie")]
pub struct Sampler(glie::Model, glie::simulate::Simulator);

#[pymethods]
impl Sampler {
    #[new]
    fn new(model: &Model) -> Fallible<Self> {
        Ok(Self(model.0.clone(), glie::simulate::Simulator::as_listed(&model.0)?))
    }

    fn __getnewargs__(&self) -> (Model,) {
        (Model(self.0.clone()),)
    }

    fn start(&self, bits: u64) -> usize {
        self.1.start(&mut Rng::seed_from_u64(bits))
    }

    /// The next state, the reward, and whether the episode ended. An action that is not allowed acts as the first.
    fn step(&self, state: usize, action: u32, bits: u64) -> (usize, f64, bool) {
        if self.0.transitions_from(state).next().is_none() {
            return (state, 0.0, true);
        }
        let place = self.0.actions_in(state).binary_search(&action).unwrap_or(0);
        let Step { observation: next, reward, episode } = self.1.sample(state, place, &mut Rng::seed_from_u64(bits));
        (if next < self.0.states().len() { next } else { state }, reward, episode == Episode::Terminated)
    }
}
