//! Tables, to and from NumPy and Arrow.

use std::ffi::CStr;
use std::path::PathBuf;

use arrow_array::RecordBatchIterator;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use glie::{Error, Label};
use glie_io::{Column, Purpose, Source};
use numpy::{IntoPyArray, PyReadonlyArray1, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::label::{label, objects};
use crate::runtime::{Fallible, output, settings};

const STREAM: &CStr = c"arrow_array_stream";

#[pyclass(frozen, module = "glie._glie")]
pub struct Table(pub glie_io::Table);

/// An array, or `(labels, index of each cell's)`.
#[derive(FromPyObject)]
enum Cells<'py> {
    Int(PyReadonlyArray1<'py, i64>),
    Float(PyReadonlyArray1<'py, f64>),
    Bool(PyReadonlyArray1<'py, bool>),
    Labels((Vec<Bound<'py, PyAny>>, PyReadonlyArray1<'py, i64>)),
}

#[pymethods]
impl Table {
    #[new]
    fn new(columns: Vec<(String, Cells)>) -> Fallible<Self> {
        let column = |cells: Cells| {
            Fallible::Ok(match cells {
                Cells::Int(cells) => Column::Int(cells.as_array().to_vec()),
                Cells::Float(cells) => Column::Float(cells.as_array().to_vec()),
                Cells::Bool(cells) => Column::Bool(cells.as_array().to_vec()),
                Cells::Labels((labels, codes)) => Column::Labels(
                    labels.iter().map(label).collect::<Fallible<_>>()?,
                    codes.as_array().iter().map(|&code| code as u32).collect(),
                ),
            })
        };
        Ok(Self(glie_io::Table {
            columns: columns.into_iter().map(|(name, cells)| Ok((name, column(cells)?))).collect::<Fallible<_>>()?,
        }))
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn names(&self) -> Vec<&str> {
        self.0.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// In the form that the constructor takes; but integer labels with no gaps are a plain array.
    fn column(&self, py: Python, index: usize) -> PyResult<Py<PyAny>> {
        match &self.0.columns[index].1 {
            Column::Int(cells) => cells.to_pyarray(py).into_py_any(py),
            Column::Float(cells) => cells.to_pyarray(py).into_py_any(py),
            Column::Bool(cells) => cells.to_pyarray(py).into_py_any(py),
            column @ Column::Labels(labels, codes) => {
                let whole = |row| if let Some(Label::Int(whole)) = column.get(row) { Some(whole) } else { None };
                if let Some(wholes) = (0..codes.len()).map(whole).collect::<Option<Vec<_>>>() {
                    return wholes.into_pyarray(py).into_py_any(py);
                }
                let codes: Vec<_> = codes
                    .iter()
                    .map(|&code| if (code as usize) < labels.len() { i64::from(code) } else { -1 })
                    .collect();
                (objects(py, labels.iter())?, codes.into_pyarray(py)).into_py_any(py)
            }
        }
    }

    fn preview(&self, rows: usize) -> String {
        let cell = |label: Label| {
            if let (Label::Float(_), Some(number)) = (&label, label.number()) {
                glie::text::number(number)
            } else {
                label.to_string()
            }
        };
        let row =
            |row: usize| self.0.columns.iter().map(|(_, column)| column.get(row).map_or(String::new(), cell)).collect();
        let title = format!("Table of {}", glie::text::counted(self.0.rows(), "row"));
        let mut listing = glie_report::Listing::new(&title, &[], (0..self.0.rows()).map(row), self.0.rows(), rows);
        let is_number = |column: &Column| matches!(column, Column::Int(_) | Column::Float(_));
        listing.columns = self.0.columns.iter().map(|(name, column)| (name.clone(), is_number(column))).collect();
        listing.to_string()
    }

    fn save(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let output = output(&path)?;
        Ok(py.detach(|| output.write_table(&self.0))?)
    }

    fn stream<'py>(&self, py: Python<'py>) -> Fallible<Bound<'py, PyCapsule>> {
        let batch = py.detach(|| self.0.to_arrow())?;
        let schema = batch.schema();
        Ok(PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema))),
            STREAM,
        )?)
    }
}

/// The places among `names` of the columns that play each role in a model, a log or a policy.
#[pyfunction]
pub fn columns_by_role(
    names: Vec<String>,
    purpose: &str,
    reading: &Bound<PyAny>,
) -> Fallible<Vec<(&'static str, Vec<usize>)>> {
    let purpose = match purpose {
        "model" => Purpose::Model,
        "log" => Purpose::Log,
        _ => Purpose::Policy,
    };
    Ok(glie_io::columns_by_role(names, purpose, &settings(reading)?)?)
}

/// A table, the capsule of an Arrow stream, or a path.
pub fn source(value: &Bound<PyAny>) -> Fallible<Source> {
    if let Ok(table) = value.cast::<Table>() {
        return Ok(Source::Table(table.get().0.clone()));
    }
    let Ok(capsule) = value.cast::<PyCapsule>() else { return Ok(Source::File(value.extract()?)) };
    let stream = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: by Arrow's PyCapsule protocol, a capsule with this name points at a valid stream, which the consumer may
    // move out. `from_raw` leaves a released one in its place, so the capsule's destructor does not release it again.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
    Ok(Source::Arrow(Box::new(reader.map_err(|cause| Error::Invalid(format!("the table cannot be read: {cause}")))?)))
}
