//! Results of every kind, behind one class whose parts Python asks for by name.

use std::path::PathBuf;

use glie::learn::Rollouts;
use glie::{Fit, Plan, Run, Solution, Study, invalid};
use glie_io::fields::{Field, Fields};
use glie_io::{Kind, tables};
use glie_report::Describe;
use numpy::{IntoPyArray, PyArrayMethods, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict};
use serde::{Deserialize, Serialize};

use crate::label::objects;
use crate::model::Model;
use crate::policy::Policy;
use crate::runtime::{Fallible, finished, output, pickled, unpickled};
use crate::table::Table;

trait Result: Describe + Fields + Sync {}

impl<T: Describe + Fields + Sync> Result for T {}

macro_rules! kinds {
    ($($kind:ident),*) => {
        #[derive(Serialize, Deserialize)]
        pub enum Any { $($kind(Box<$kind>)),* }

        $(impl From<$kind> for Outcome {
            fn from(result: $kind) -> Self {
                Self(Any::$kind(Box::new(result)))
            }
        })*

        impl Outcome {
            fn result(&self) -> &dyn Result {
                match &self.0 { $(Any::$kind(result) => &**result),* }
            }
        }
    };
}

kinds!(Solution, Plan, Run, Rollouts, Fit, Study);

#[pyclass(frozen, module = "glie._glie")]
pub struct Outcome(pub Any);

#[pymethods]
impl Outcome {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled(bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.0)?,))
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        for (name, field) in self.result().fields() {
            match field {
                Field::None => fields.set_item(name, py.None()),
                Field::Bool(value) => fields.set_item(name, value),
                Field::Count(value) => fields.set_item(name, value),
                Field::Number(value) => fields.set_item(name, value),
                Field::Text(value) => fields.set_item(name, value),
                Field::Interval(low, high) => fields.set_item(name, (low, high)),
                Field::Notes(notes) => fields.set_item(name, notes),
                Field::Words(words) => fields.set_item(name, words.into_py_dict(py)?),
            }?;
        }
        Ok(fields)
    }

    fn stopped_short(&self) -> bool {
        match &self.0 {
            Any::Solution(solution) => !solution.converged(),
            Any::Plan(plan) => plan.status != glie::solve::Status::Converged,
            _ => false,
        }
    }

    /// The whole summary, and its headline with its notes.
    fn summary(&self, py: Python) -> (String, String) {
        let summary = py.detach(|| self.result().summary());
        (
            summary.to_string(),
            [&summary.headline].into_iter().chain(&summary.notes).cloned().collect::<Vec<_>>().join(" "),
        )
    }

    fn report(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let output = output(&path)?;
        Ok(py.detach(|| output.write(glie_report::page(self.result()).as_bytes()))?)
    }

    fn figures(&self, py: Python) -> Vec<Figure> {
        py.detach(|| self.result().figures()).into_iter().map(Figure).collect()
    }

    fn policy(&self) -> Fallible<Policy> {
        Ok(Policy::from(match &self.0 {
            Any::Solution(solution) => solution.policy(),
            Any::Plan(plan) => plan.policy.clone(),
            Any::Run(run) => run.policy.clone(),
            Any::Fit(fit) => fit.policy.clone(),
            _ => invalid!("this result has no policy"),
        }))
    }

    fn model(&self) -> Option<Model> {
        match &self.0 {
            Any::Solution(solution) => Some(solution.model().clone()),
            Any::Run(run) => run.model.clone(),
            Any::Fit(fit) => Some(fit.model.clone()),
            _ => None,
        }
        .map(Model)
    }

    fn part(&self, py: Python, name: &str) -> Fallible<Py<PyAny>> {
        fn matrix<T: numpy::Element>(py: Python, cells: Vec<T>, rows: usize, columns: usize) -> PyResult<Py<PyAny>> {
            cells.into_pyarray(py).reshape([rows, columns])?.into_py_any(py)
        }
        Ok(match (&self.0, name) {
            (Any::Solution(solution), "values") => solution.values().to_pyarray(py).into_py_any(py),
            (Any::Solution(solution), "gains") => solution.gains().map(|gains| gains.to_pyarray(py)).into_py_any(py),
            (Any::Solution(solution), "q") => matrix(
                py,
                finished(py, 0, |monitor| solution.listed(monitor)?.q())?,
                solution.values().len(),
                solution.model().actions().len(),
            ),
            (Any::Run(run), "values") => run.policy.values().unwrap_or_default().to_pyarray(py).into_py_any(py),
            (Any::Run(run), "q") => matrix(py, run.q()?, run.states().len(), run.actions().len()),
            (Any::Run(run), "visits") => matrix(
                py,
                run.visits()?.into_iter().map(|count| count as i64).collect(),
                run.states().len(),
                run.actions().len(),
            ),
            (Any::Run(run), "states") => objects(py, run.states().iter())?.into_py_any(py),
            (Any::Run(run), "actions") => objects(py, run.actions().iter())?.into_py_any(py),
            (Any::Run(run), "rollouts") => run.rollouts.map(Outcome::from).into_py_any(py),
            _ => invalid!("this result has no {name}"),
        }?)
    }

    fn table(&self, py: Python, name: &str) -> Fallible<Table> {
        let table = |monitor: &mut glie::Monitor| {
            Ok(Table(match (&self.0, name) {
                (Any::Solution(solution), "table") => tables::values(solution),
                (Any::Solution(solution), "q_table") => tables::q(&*solution.listed(monitor)?),
                (Any::Solution(solution), "trace") => tables::trace(solution),
                (Any::Run(run), "q_table") => tables::learned_q(run),
                (Any::Run(run), "curve") => tables::curve(run),
                (Any::Fit(fit), "table") => tables::advice(fit),
                (Any::Study(study), "trials") => tables::trials(study),
                (Any::Study(study), "curves") => tables::curves(study),
                (Any::Study(study), "standings") => tables::standings(study),
                (Any::Study(study), "comparisons") => tables::comparisons(study),
                _ => invalid!("this result has no table of {name}"),
            }))
        };
        finished(py, 0, table)
    }

    fn at(&self, py: Python, steps_left: u64) -> Fallible<Self> {
        let Any::Solution(solution) = &self.0 else { invalid!("this result has no horizon") };
        Ok(py.detach(|| solution.at(steps_left))?.into())
    }

    /// The table, the episode length, and the chance of not ending.
    fn outlook(&self, py: Python) -> Fallible<(Table, f64, f64)> {
        let Any::Solution(solution) = &self.0 else { invalid!("this result has no model") };
        let outlook = finished(py, 0, |monitor| solution.outlook(monitor))?;
        Ok((Table(tables::outlook(solution.model(), &outlook)), outlook.episode_length, outlook.unfinished))
    }

    fn save_checkpoint(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let (Any::Run(run), output) = (&self.0, output(&path)?) else { invalid!("this result is not a run") };
        Ok(py.detach(|| glie_io::save(&run.checkpoint, Kind::Agent, &output))?)
    }
}

#[pyclass(frozen, module = "glie._glie")]
pub struct Figure(glie_report::Figure);

#[pymethods]
impl Figure {
    /// The name, the title and the caption.
    fn about(&self) -> (&str, &str, &str) {
        (&self.0.name, &self.0.title, &self.0.caption)
    }

    fn svg(&self) -> String {
        self.0.svg()
    }

    fn save(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let output = output(&path)?;
        py.detach(|| match (output.ends_with(".svg"), output.ends_with(".png")) {
            (true, _) => Ok(output.write(self.0.svg().as_bytes())?),
            (_, true) => Ok(output.write(&self.0.png()?)?),
            _ => invalid!("{}: the name must end with .svg or .png", path.display()),
        })
    }
}
