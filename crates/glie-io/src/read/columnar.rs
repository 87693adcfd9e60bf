//! Tables that are in memory by column: Arrow data, and columns from Python.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Schema};
use glie::{Error, Result};

use super::batch::{Dictionaries, Filled, Filler, Place};
use super::cell::Numbers;
use super::header::{Header, SAMPLE_ROWS};
use super::reader::{Piece, Reader};
use super::role::{Purpose, Role};
use super::settings::TableSettings;
use super::typed::{Cells, add};
use crate::table::{Column, Table};

const ROWS_AT_ONCE: usize = 1 << 18;

#[derive(Clone)]
pub(super) struct Layout {
    pub header: Header,
    numbers: Numbers,
}

impl Layout {
    fn new(header: Header, settings: &TableSettings) -> Arc<Self> {
        Arc::new(Self { header, numbers: Numbers::new(settings.decimal, b',', std::iter::empty()) })
    }

    /// `first` gives the first rows, which are only read if there are variables to tell apart.
    pub fn of_schema(
        schema: &Schema,
        first: impl FnOnce() -> Option<RecordBatch>,
        purpose: Purpose,
        settings: &TableSettings,
    ) -> Result<Arc<Self>> {
        let mut header =
            Header::new(schema.fields().iter().map(|field| field.name().clone()).collect(), purpose, settings)?;
        if let &[state] = header.places(Role::State)
            && let DataType::Struct(parts) = schema.field(state).data_type()
        {
            header.variables = parts.iter().map(|part| part.name().clone()).collect();
            header.variables.sort();
        } else if let Some(batch) = (header.variable_places.len() > 1).then(first).flatten() {
            header.order_variables(|place| {
                let cells = batch.column(place).slice(0, batch.num_rows().min(SAMPLE_ROWS));
                (0..cells.len())
                    .map(|row| arrow_cast::display::array_value_to_string(&cells, row).unwrap_or_default())
                    .collect()
            });
        }
        Ok(Self::new(header, settings))
    }

    pub fn convert(&self, column: impl Fn(usize) -> Cells, first_row: u64, known: &Dictionaries) -> Result<Filled> {
        let (mut filler, place) = (Filler::new(known, self.numbers, &self.header), Place::Rows(first_row + 1));
        for (role, places) in self.header.present() {
            let columns: Vec<_> = places.iter().map(|&place| column(place)).collect();
            add(&mut filler, role, &columns.iter().collect::<Vec<_>>())
                .map_err(|fault| fault.at(&place, &self.header))?;
        }
        Ok(filler.finish(place))
    }
}

/// Arrow batches, as they arrive.
pub(super) struct Stream {
    batches: Box<dyn RecordBatchReader + Send>,
    layout: Arc<Layout>,
    rest: Option<RecordBatch>,
    rows: u64,
}

impl Stream {
    pub fn new(
        mut batches: Box<dyn RecordBatchReader + Send>,
        purpose: Purpose,
        settings: &TableSettings,
    ) -> Result<Self> {
        let rest = batches.next().transpose().map_err(|cause| Error::Invalid(format!("cannot be read: {cause}")))?;
        Ok(Self {
            layout: Layout::of_schema(&batches.schema(), || rest.clone(), purpose, settings)?,
            batches,
            rest,
            rows: 0,
        })
    }
}

impl Reader for Stream {
    fn header(&self) -> &Header {
        &self.layout.header
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let next = self.rest.take().map(Ok).or_else(|| self.batches.next()).transpose();
        let Some(batch) = next.map_err(|cause| Error::Invalid(format!("cannot be read: {cause}")))? else {
            return Ok(None);
        };
        let rows = batch.num_rows().min(ROWS_AT_ONCE);
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        let (layout, first_row) = (self.layout.clone(), self.rows);
        self.rows += rows as u64;
        Ok(Some(Box::new(move |known| {
            layout.convert(|place| Cells::Arrow(batch.column(place).slice(0, rows)), first_row, known)
        })))
    }
}

/// A table in memory.
pub(super) struct Columns {
    table: Option<Table>,
    layout: Arc<Layout>,
}

impl Columns {
    pub fn new(table: Table, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        if table.columns.iter().any(|(_, column)| column.len() != table.rows()) {
            glie::invalid!("the columns differ in length");
        }
        let mut header = Header::new(table.columns.iter().map(|(name, _)| name.clone()).collect(), purpose, settings)?;
        let text =
            |place: usize, row: usize| table.columns[place].1.get(row).map_or(String::new(), |cell| cell.to_string());
        header.order_variables(|place| (0..table.rows().min(SAMPLE_ROWS)).map(|row| text(place, row)).collect());
        Ok(Self { layout: Layout::new(header, settings), table: Some(table) })
    }
}

impl Reader for Columns {
    fn header(&self) -> &Header {
        &self.layout.header
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let (Some(table), layout) = (self.table.take(), self.layout.clone()) else { return Ok(None) };
        let cells = move |place: usize| match &table.columns[place].1 {
            Column::Labels(labels, codes) => Cells::Labels(labels.clone(), codes.clone()),
            // NaN stays NaN, so that it is refused where a number is needed.
            Column::Float(numbers) => Cells::Arrow(Arc::new(arrow_array::Float64Array::from(numbers.clone()))),
            other => Cells::Arrow(other.to_arrow()),
        };
        Ok(Some(Box::new(move |known| layout.convert(cells, 0, known))))
    }
}
