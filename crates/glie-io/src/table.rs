//! A small column store, for results on their way out and Python's columns on their way in.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use glie::{Error, Label, Labels, Result};

/// One column of a [`Table`].
#[derive(Clone, Debug)]
pub enum Column {
    /// Whole numbers.
    Int(Vec<i64>),
    /// Numbers. NaN stands for none.
    Float(Vec<f64>),
    /// True or false.
    Bool(Vec<bool>),
    /// Indices into labels. An index past the last stands for none.
    Labels(Labels, Vec<u32>),
}

impl Column {
    /// The labels with these indices.
    pub fn labels(labels: &Labels, indices: impl IntoIterator<Item = Option<usize>>) -> Self {
        Self::Labels(
            labels.clone(),
            indices.into_iter().map(|index| index.map_or(u32::MAX, |index| index as u32)).collect(),
        )
    }

    /// A column of text.
    pub fn text(cells: impl IntoIterator<Item = Option<String>>) -> Self {
        let mut distinct = indexmap::IndexSet::new();
        let indices =
            cells.into_iter().map(|cell| cell.map_or(u32::MAX, |cell| distinct.insert_full(cell).0 as u32)).collect();
        Self::Labels(distinct.into_iter().map(|cell| Label::Text(cell.into())).collect(), indices)
    }

    /// How many cells it has.
    pub fn len(&self) -> usize {
        match self {
            Self::Int(cells) => cells.len(),
            Self::Float(cells) => cells.len(),
            Self::Bool(cells) => cells.len(),
            Self::Labels(_, cells) => cells.len(),
        }
    }

    /// Whether it has no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell, unless it is empty.
    pub fn get(&self, row: usize) -> Option<Label> {
        match self {
            Self::Int(cells) => Some(cells[row].into()),
            Self::Float(cells) => (!cells[row].is_nan()).then(|| cells[row].into()),
            Self::Bool(cells) => Some(cells[row].into()),
            Self::Labels(labels, cells) => {
                ((cells[row] as usize) < labels.len()).then(|| labels.get(cells[row] as usize))
            }
        }
    }

    /// Labels that are all of one plain type keep it. Any others become text.
    pub(crate) fn to_arrow(&self) -> ArrayRef {
        let cells = (0..self.len()).map(|row| self.get(row));
        let all = |is: fn(&Label) -> bool| matches!(self, Self::Labels(labels, _) if labels.is_range() && is(&Label::Int(0)) || labels.iter().all(|label| is(&label)));
        match self {
            Self::Int(cells) => Arc::new(Int64Array::from(cells.clone())),
            Self::Float(cells) => {
                Arc::new(Float64Array::from_iter(cells.iter().map(|&cell| (!cell.is_nan()).then_some(cell))))
            }
            Self::Bool(cells) => Arc::new(BooleanArray::from(cells.clone())),
            Self::Labels(labels, _) if labels.is_empty() => Arc::new(StringArray::new_null(self.len())),
            _ if all(|label| matches!(label, Label::Int(_))) => Arc::new(Int64Array::from_iter(
                cells.map(|cell| if let Some(Label::Int(whole)) = cell { Some(whole) } else { None }),
            )),
            _ if all(|label| matches!(label, Label::Float(_))) => {
                Arc::new(Float64Array::from_iter(cells.map(|cell| cell?.number())))
            }
            _ if all(|label| matches!(label, Label::Bool(_))) => {
                Arc::new(BooleanArray::from_iter(cells.map(|cell| Some(cell? == Label::Bool(true)))))
            }
            _ => Arc::new(StringArray::from_iter(cells.map(|cell| Some(cell?.to_string())))),
        }
    }
}

/// Named columns of equal length.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The columns, in order.
    pub columns: Vec<(String, Column)>,
}

impl Table {
    /// Adds a column.
    pub fn with(mut self, name: &str, column: Column) -> Self {
        self.columns.push((name.into(), column));
        self
    }

    /// Adds a column of numbers.
    pub fn with_floats(self, name: &str, cells: impl IntoIterator<Item = f64>) -> Self {
        self.with(name, Column::Float(cells.into_iter().collect()))
    }

    /// Adds a column of counts.
    pub fn with_counts(self, name: &str, cells: impl IntoIterator<Item = u64>) -> Self {
        self.with(name, Column::Int(cells.into_iter().map(|count| count as i64).collect()))
    }

    /// Adds a column of flags.
    pub fn with_flags(self, name: &str, cells: impl IntoIterator<Item = bool>) -> Self {
        self.with(name, Column::Bool(cells.into_iter().collect()))
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// The table as a JSON list of objects, one for each row.
    pub fn to_json(&self) -> serde_json::Value {
        let cell = |label: Option<Label>| match label {
            None => serde_json::Value::Null,
            Some(Label::Bool(flag)) => flag.into(),
            Some(Label::Int(whole)) => whole.into(),
            Some(label) => label.number().map_or_else(|| label.to_string().into(), crate::fields::json_number),
        };
        (0..self.rows())
            .map(|row| {
                self.columns.iter().map(|(name, column)| (name, cell(column.get(row)))).collect::<serde_json::Value>()
            })
            .collect()
    }

    /// The table as Arrow data. Labels of mixed types, and tuples, become text.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let columns = self.columns.iter().map(|(name, column)| (name, column.to_arrow(), true));
        RecordBatch::try_from_iter_with_nullable(columns).map_err(|cause| Error::Invalid(cause.to_string()))
    }
}
