//! Problems by name.

use std::path::PathBuf;

use glie::problems::{CATALOGUE, Problem};
use glie_io::Column;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::environment::Simulator;
use crate::model::Model;
use crate::rules::NativeRules;
use crate::runtime::{Fallible, abandonable};
use crate::table::Table;

#[pyfunction]
pub fn problem(py: Python, name: PathBuf) -> Fallible<Py<PyAny>> {
    Ok(match abandonable(py, move |monitor| glie_io::read_problem(&name, &Default::default(), monitor))? {
        Problem::Model(model) => Model(model).into_py_any(py),
        Problem::Environment(control) => Simulator(control).into_py_any(py),
        Problem::Steps(steps) => crate::steps::Steps(steps).into_py_any(py),
        Problem::Rules(native) => NativeRules(native).into_py_any(py),
    }?)
}

#[pyfunction]
pub fn problems() -> Table {
    let text =
        |cell: fn(&glie::problems::Entry) -> String| Column::text(CATALOGUE.iter().map(|entry| Some(cell(entry))));
    let parameters = text(|entry| {
        entry.parameters.iter().map(|(name, usual)| format!("{name}={usual}")).collect::<Vec<_>>().join(", ")
    });
    let table = glie_io::Table::default().with("name", text(|entry| entry.name.into()));
    let table = table.with_floats("discount", CATALOGUE.iter().map(|entry| entry.discount.unwrap_or(f64::NAN)));
    Table(table.with("parameters", parameters).with("about", text(|entry| entry.about.into())))
}
