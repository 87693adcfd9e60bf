//! Problems given by their step, which is compiled or else replayed in Python.

use glie::program::{Distribution, Drawn, Product, Variable};
use glie::rand::{RngExt, SeedableRng};
use glie::{Error, Outcomes, Result, Rng, StepEnvironment, StepFunction, StepModel};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde::de::DeserializeOwned;

use crate::environment::Simulator;
use crate::label::{label, labels, typed_variables};
use crate::model::Model;
use crate::runtime::{Fallible, InputError, pickled, shown, unpickled, users};

/// The ends of a range, or a list of labels.
#[derive(FromPyObject)]
pub enum Values<'py> {
    Range(i64, i64),
    Listed(Vec<Bound<'py, PyAny>>),
}

pub fn product(variables: Vec<(String, Values)>) -> Fallible<Product> {
    let variable = |(name, values): (String, Values)| {
        Ok(match values {
            Values::Range(start, stop) => Variable::range(&name, start..stop)?,
            Values::Listed(values) => Variable::of(&name, values.iter().map(label).collect::<Fallible<Vec<_>>>()?)?,
        })
    };
    Ok(Product::new(variables.into_iter().map(variable).collect::<Fallible<Vec<_>>>()?)?)
}

pub fn named<T: DeserializeOwned>(name: &str) -> Fallible<T> {
    Ok(serde_json::from_value(name.into()).map_err(|cause| Error::Invalid(cause.to_string()))?)
}

/// A Python object that runs the user's functions.
struct Replayer(Py<PyAny>);

impl Replayer {
    fn call<T: for<'a, 'py> FromPyObject<'a, 'py>>(
        &self,
        method: &str,
        state: &[i64],
        action: usize,
        seed: u64,
    ) -> Result<T> {
        Python::attach(|py| {
            let result = self.0.bind(py).call_method1(method, (state, action, seed));
            result.and_then(|result| result.extract::<T>().map_err(Into::into)).map_err(|error| {
                match error.is_instance_of::<InputError>(py) {
                    true => Error::Invalid(error.value(py).to_string()),
                    false => users(error),
                }
            })
        })
    }
}

impl StepFunction for Replayer {
    fn allows(&self, state: &[i64], action: usize) -> Result<bool> {
        self.call("allows", state, action, 0)
    }

    fn outcomes(&self, state: &[i64], action: usize, out: &mut Outcomes) -> Result<()> {
        let outcomes: Vec<(f64, Option<Vec<i64>>, f64)> = self.call("outcomes", state, action, 0)?;
        outcomes.into_iter().try_for_each(|(chance, next, reward)| match next {
            Some(next) => out.add(chance, &next, reward),
            None => out.end(chance, reward),
        })
    }

    fn sample(&self, state: &mut [i64], action: usize, _: &mut Outcomes, rng: &mut Rng) -> Result<(f64, bool)> {
        let (next, reward): (Option<Vec<i64>>, f64) = self.call("sample", state, action, rng.random())?;
        next.iter().for_each(|next| state.copy_from_slice(next));
        Ok((reward, next.is_none()))
    }
}

#[pyclass(frozen, module = "glie._glie")]
pub struct Steps(pub StepModel);

/// Whether the action is allowed; each draw's distribution, parameters and value; and the outcome, or else the fault.
type Traced = (bool, Vec<(String, Vec<f64>, f64)>, Option<(Vec<i64>, f64, bool)>, Option<String>);

#[pymethods]
impl Steps {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled(bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.0)?,))
    }

    #[staticmethod]
    fn replayed(
        variables: Vec<(String, Values)>,
        actions: &Bound<PyAny>,
        replayer: Py<PyAny>,
        note: &str,
    ) -> Fallible<Self> {
        Ok(Self(StepModel::of(product(variables)?, labels(actions)?, Replayer(replayer))?.with_note(note)))
    }

    fn defined(&self, root: Option<Bound<PyAny>>, is_cost: bool) -> Fallible<Self> {
        let steps =
            root.as_ref().map(label).transpose()?.into_iter().try_fold(self.0.clone(), StepModel::reachable_from)?;
        Ok(Self(if is_cost { steps.into_costs() } else { steps }))
    }

    fn replaced(
        &self,
        start: Option<Vec<(Bound<PyAny>, f64)>>,
        discount: Option<f64>,
        episode_limit: Option<u64>,
        name: Option<&str>,
    ) -> Fallible<Self> {
        let labelled = |start: Vec<(Bound<PyAny>, f64)>| {
            start.iter().map(|(state, chance)| Ok((label(state)?, *chance))).collect::<Fallible<Vec<_>>>()
        };
        let steps = start.map(labelled).transpose()?.into_iter().try_fold(self.0.clone(), StepModel::with_start)?;
        let steps = discount.into_iter().try_fold(steps, StepModel::with_discount)?;
        let steps = episode_limit.into_iter().try_fold(steps, StepModel::with_episode_limit)?;
        Ok(Self(name.into_iter().fold(steps, StepModel::with_name)))
    }

    /// The name, the discount, the episode limit, and whether it holds costs.
    fn about(&self) -> (Option<&str>, Option<f64>, Option<u64>, bool) {
        (self.0.name(), self.0.discount(), self.0.episode_limit(), self.0.is_cost())
    }

    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        typed_variables(
            py,
            &self.0.product().names(),
            self.0.product().variables().iter().map(|variable| variable.kind()),
        )
    }

    fn codes(&self, state: &Bound<PyAny>) -> Fallible<Vec<i64>> {
        Ok(self.0.codes(&label(state)?)?)
    }

    fn allowed(&self, state: &Bound<PyAny>) -> Fallible<Vec<u32>> {
        Ok(self.0.allowed(&label(state)?)?)
    }

    /// Why the outcomes of its draws cannot be listed, if they cannot.
    fn objection(&self) -> Option<String> {
        self.0.ensure_solvable().err().map(|error| error.to_string())
    }

    fn model(&self, py: Python, threads: usize) -> Fallible<Model> {
        shown(py, threads, |monitor| self.0.model(monitor)).map(Model)
    }

    /// The model with its transitions stored, and with each outcome's own reward if it is small.
    fn listed(&self, py: Python) -> Fallible<Model> {
        shown(py, 0, |monitor| self.0.tabled(monitor)?.map_or_else(|| self.0.model(monitor)?.listed(monitor), Ok))
            .map(Model)
    }

    fn simulator(&self) -> Simulator {
        Simulator(Box::new(StepEnvironment::new(&self.0)))
    }

    /// One step of the program from each `(codes, action)`.
    fn trace(&self, pairs: Vec<(Vec<i64>, usize)>, seed: u64) -> Vec<Traced> {
        let (mut tracer, rng) = (self.0.program().map(|program| program.tracer()), &mut Rng::seed_from_u64(seed));
        let traces = pairs.iter().filter_map(|(state, action)| Some(tracer.as_mut()?(state, *action, rng)));
        let name = |distribution| serde_json::json!(distribution).as_str().unwrap_or_default().to_string();
        let drawn = |draw: Drawn| draw.shares.is_none().then(|| (name(draw.distribution), draw.parameters, draw.value));
        let traced = traces.map(|trace| {
            let fault = trace.outcome.as_ref().err().map(Error::to_string);
            (trace.is_allowed, trace.draws.into_iter().filter_map(drawn).collect(), trace.outcome.ok(), fault)
        });
        traced.collect()
    }
}

/// Each value of a discrete distribution, with its chance.
#[pyfunction]
pub fn outcomes_of(distribution: &str, parameters: Vec<f64>) -> Fallible<Vec<(f64, f64)>> {
    Ok(named::<Distribution>(distribution)?.listed(&parameters)?)
}
