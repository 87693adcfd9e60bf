//! NumPy's and SciPy's matrices, read row by row where they lie.

use glie::{Error, Result};
use numpy::ndarray::ArrayView2;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::runtime::Fallible;

pub type Vector<'py, T> = PyReadonlyArray1<'py, T>;

/// A dense matrix, or the `(indptr, indices, data)` of a sparse one.
#[derive(FromPyObject)]
pub enum Matrix<'py> {
    Narrow((Vector<'py, i32>, Vector<'py, i32>, Vector<'py, f64>)),
    Wide((Vector<'py, i64>, Vector<'py, i64>, Vector<'py, f64>)),
    Dense(PyReadonlyArray2<'py, f64>),
}

#[derive(Clone, Copy)]
pub enum View<'a> {
    Narrow(&'a [i32], &'a [i32], &'a [f64]),
    Wide(&'a [i64], &'a [i64], &'a [f64]),
    Dense(ArrayView2<'a, f64>),
}

pub fn slice<'a, T: numpy::Element>(vector: &'a Vector<T>) -> Fallible<&'a [T]> {
    Ok(vector.as_slice().map_err(PyErr::from)?)
}

/// A column that is out of range stays out of range.
#[inline(always)]
pub fn column_index(column: impl Into<i64>) -> u32 {
    u32::try_from(column.into()).map_or(i32::MAX as u32, |column| column.min(i32::MAX as u32))
}

impl Matrix<'_> {
    pub fn view(&self) -> Fallible<View<'_>> {
        Ok(match self {
            Self::Narrow((starts, columns, entries)) => View::Narrow(slice(starts)?, slice(columns)?, slice(entries)?),
            Self::Wide((starts, columns, entries)) => View::Wide(slice(starts)?, slice(columns)?, slice(entries)?),
            Self::Dense(entries) => View::Dense(entries.as_array()),
        })
    }
}

impl View<'_> {
    pub fn entries(&self) -> usize {
        match self {
            Self::Narrow(.., entries) | Self::Wide(.., entries) => entries.len(),
            Self::Dense(entries) => entries.fold(0, |count, &entry| count + usize::from(entry != 0.0)),
        }
    }

    /// Appends the entries of a row.
    #[inline]
    pub fn append(&self, row: usize, next: &mut Vec<u32>, values: &mut Vec<f64>) -> Result<()> {
        #[inline]
        fn sparse<I: Copy + Into<i64>>(
            parts: (&[I], &[I], &[f64]),
            row: usize,
            next: &mut Vec<u32>,
            values: &mut Vec<f64>,
        ) -> Option<()> {
            let span = (*parts.0.get(row)?).into() as usize..(*parts.0.get(row + 1)?).into() as usize;
            next.extend(parts.1.get(span.clone())?.iter().map(|&column| column_index(column)));
            values.extend_from_slice(parts.2.get(span)?);
            Some(())
        }
        let appended = match *self {
            Self::Narrow(starts, columns, entries) => sparse((starts, columns, entries), row, next, values),
            Self::Wide(starts, columns, entries) => sparse((starts, columns, entries), row, next, values),
            Self::Dense(entries) => {
                (row < entries.nrows()).then(|| match entries.row(row).to_slice().filter(|full| !full.contains(&0.0)) {
                    Some(full) => {
                        next.extend(0..full.len() as u32);
                        values.extend_from_slice(full);
                    }
                    None => {
                        (0..).zip(entries.row(row)).filter(|(_, entry)| **entry != 0.0).for_each(|(column, &entry)| {
                            next.push(column);
                            values.push(entry);
                        })
                    }
                })
            }
        };
        appended.ok_or_else(|| Error::Invalid(format!("row {row} of a matrix is missing or damaged")))
    }
}
