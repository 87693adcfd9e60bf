//! Problems given as Python functions.

use glie::solve::Approach;
use glie::{Label, Result, Rules, invalid};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::label::label;
use crate::model::Model;
use crate::results::Outcome;
use crate::runtime::{Fallible, Partial, release, settings, users, watch, whole};

#[pyclass(frozen, module = "glie._glie")]
pub struct NativeRules(pub Box<dyn glie::problems::DynRules>);

/// The user's functions, and how to label what they return.
#[derive(FromPyObject)]
pub struct Functions<'py> {
    start: Bound<'py, PyAny>,
    actions: Bound<'py, PyAny>,
    transitions: Bound<'py, PyAny>,
    estimate: Option<Bound<'py, PyAny>>,
    reward_range: (f64, f64),
    label_state: Bound<'py, PyAny>,
    label_action: Bound<'py, PyAny>,
}

/// A Python value that has been met. Python decides which are equal.
#[derive(Clone)]
struct Met {
    index: usize,
    label: Label,
}

impl PartialEq for Met {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Eq for Met {}

impl std::hash::Hash for Met {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl From<Met> for Label {
    fn from(met: Met) -> Self {
        met.label
    }
}

struct Register<'py> {
    indices: Bound<'py, PyDict>,
    values: Vec<(Bound<'py, PyAny>, Label)>,
    to_label: Bound<'py, PyAny>,
}

impl<'py> Register<'py> {
    fn new(to_label: &Bound<'py, PyAny>) -> Self {
        Self { indices: PyDict::new(to_label.py()), values: Vec::new(), to_label: to_label.clone() }
    }

    fn meet(&mut self, value: Bound<'py, PyAny>) -> Fallible<Met> {
        let Ok(known) = self.indices.get_item(&value) else {
            invalid!(
                "states and actions must be hashable, but {value:?} is not; use a tuple in place of a list or an array"
            );
        };
        let index = known.map_or(Ok(self.values.len()), |index| index.extract())?;
        if index == self.values.len() {
            self.indices.set_item(&value, index)?;
            self.values.push((value.clone(), label(&self.to_label.call1((value,))?)?));
        }
        Ok(Met { index, label: self.values[index].1.clone() })
    }
}

struct Called<'py> {
    functions: Functions<'py>,
    start: Met,
    states: Register<'py>,
    actions: Register<'py>,
}

impl<'py> Called<'py> {
    fn new(functions: Functions<'py>) -> Fallible<Self> {
        let (mut states, actions) = (Register::new(&functions.label_state), Register::new(&functions.label_action));
        Ok(Self { start: states.meet(functions.start.clone())?, functions, states, actions })
    }

    fn list_actions(&mut self, state: &Met) -> Fallible<Vec<Met>> {
        let actions = self.functions.actions.call1((&self.states.values[state.index].0,))?;
        if actions.is_none() {
            Ok(Vec::new())
        } else {
            actions.try_iter()?.map(|action| self.actions.meet(action?)).collect()
        }
    }

    fn list_outcomes(&mut self, state: &Met, action: &Met) -> Fallible<Vec<(f64, Met, f64)>> {
        let outcomes = self
            .functions
            .transitions
            .call1((&self.states.values[state.index].0, &self.actions.values[action.index].0))?;
        let mut listed = Vec::new();
        let misshapen = |found: &Bound<PyAny>| {
            let place = format!("state '{}', action '{}'", state.label, action.label);
            glie::Error::Invalid(format!(
                "{place}: transitions must give (probability, next_state, reward) triples, but gave {found:?}"
            ))
        };
        for outcome in outcomes.try_iter().map_err(|_| misshapen(&outcomes))? {
            let outcome = outcome?;
            let parts = outcome.extract().or_else(|_| {
                outcome
                    .extract::<[Bound<PyAny>; 3]>()
                    .and_then(|[chance, next, reward]| Ok((chance.extract()?, next, reward.extract()?)))
            });
            let (chance, next, reward) = parts.map_err(|_| misshapen(&outcome))?;
            listed.push((chance, self.states.meet(next)?, reward));
        }
        Ok(listed)
    }
}

impl Rules for Called<'_> {
    type State = Met;
    type Action = Met;

    fn start(&mut self) -> Met {
        self.start.clone()
    }

    fn actions(&mut self, state: &Met) -> Result<Vec<Met>> {
        self.list_actions(state).map_err(users)
    }

    fn transitions(&mut self, state: &Met, action: &Met) -> Result<Vec<(f64, Met, f64)>> {
        self.list_outcomes(state, action).map_err(users)
    }

    fn estimate(&mut self, state: &Met, _: f64) -> Result<Option<f64>> {
        let estimate = |estimate: &Bound<PyAny>| estimate.call1((&self.states.values[state.index].0,))?.extract();
        self.functions.estimate.as_ref().map(estimate).transpose().map_err(users)
    }

    fn reward_range(&self) -> (f64, f64) {
        self.functions.reward_range
    }
}

#[derive(FromPyObject)]
pub enum AnyRules<'py> {
    NativeRules(PyRef<'py, NativeRules>),
    Functions(Functions<'py>),
}

/// A plan, or the model that is to be solved instead.
#[pyfunction]
pub fn plan_or_list(
    py: Python,
    rules: AnyRules,
    options: &Bound<PyAny>,
    max_states: Option<u64>,
    wants_table: bool,
    threads: usize,
) -> Fallible<Partial<Py<PyAny>>> {
    let options = settings(options)?;
    let (approach, raised) = match rules {
        AnyRules::NativeRules(native) => {
            let native = native.0.clone();
            release(py, threads, |monitor| native.plan_or_list(&options, max_states, wants_table, monitor))
        }
        AnyRules::Functions(functions) => Called::new(functions)
            .and_then(|rules| watch(threads, |monitor| monitor.plan_or_list(rules, &options, max_states, wants_table))),
    }?;
    Ok(match approach {
        Approach::Planned(plan) => (Outcome::from(plan).into_py_any(py)?, raised),
        Approach::Listed(model) => (Model(whole(py, Ok((model, raised)))?).into_py_any(py)?, None),
    })
}
