//! Parquet files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, Field, Schema};
use glie::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::columnar::Layout;
use super::header::{Header, SAMPLE_ROWS};
use super::input::{is_standard, open};
use super::reader::{Piece, Reader};
use super::role::Purpose;
use super::settings::TableSettings;
use super::typed::Cells;

const ROWS_AT_ONCE: usize = 1 << 20;

/// Runs the Parquet library, which may panic on a damaged file.
pub(crate) fn guarded<T>(work: impl FnOnce() -> std::result::Result<T, Box<dyn std::error::Error>>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("its pages do not decode".into()));
    outcome.map_err(|cause| Error::Invalid(format!("the Parquet file is damaged or cut short ({cause})")))
}

/// A Parquet file, whose row groups threads decode apart.
pub(super) struct Parquet {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    layout: Arc<Layout>,
    group: usize,
    offset: usize,
    rows: u64,
}

impl Parquet {
    pub fn new(path: &Path, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        let file = open(path)?;
        let metadata = guarded(|| {
            let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
            // Text is mostly stored as a dictionary, and keeping it so spares looking up every cell.
            let coded = |field: &Arc<Field>| match field.data_type().is_string() {
                true => Field::clone(field)
                    .with_data_type(DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))),
                false => Field::clone(field),
            };
            let schema = Arc::new(Schema::new(plain.schema().fields().iter().map(coded).collect::<Vec<_>>()));
            Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))
                .unwrap_or(plain))
        })?;
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone()).with_batch_size(SAMPLE_ROWS);
        let first = || guarded(|| Ok(reader.build()?.next().transpose()?)).ok()?;
        let layout = Layout::of_schema(metadata.schema(), first, purpose, settings)?;
        Ok(Self { path: path.into(), metadata, layout, group: 0, offset: 0, rows: 0 })
    }
}

impl Reader for Parquet {
    fn expected_rows(&self) -> usize {
        self.metadata.metadata().file_metadata().num_rows() as usize
    }

    fn header(&self) -> &Header {
        &self.layout.header
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let groups = self.metadata.metadata().row_groups();
        while groups.get(self.group).is_some_and(|group| self.offset as i64 >= group.num_rows()) {
            (self.group, self.offset) = (self.group + 1, 0);
        }
        let Some(size) = groups.get(self.group).map(|group| group.num_rows() as usize) else { return Ok(None) };
        let (path, metadata, layout) = (self.path.clone(), self.metadata.clone(), self.layout.clone());
        let (group, offset, first_row, rows) =
            (self.group, self.offset, self.rows, ROWS_AT_ONCE.min(size - self.offset));
        (self.offset, self.rows) = (offset + rows, first_row + rows as u64);
        Ok(Some(Box::new(move |known| {
            let mut used: Vec<_> = layout.header.present().flat_map(|(_, places)| places).copied().collect();
            used.sort_unstable();
            used.dedup();
            let batch = guarded(|| {
                // Every reader of standard input shares one position.
                static TURN: Mutex<()> = Mutex::new(());
                let _turn = is_standard(&path).then(|| TURN.lock());
                let columns = ProjectionMask::roots(metadata.parquet_schema(), used.iter().copied());
                let reader =
                    ParquetRecordBatchReaderBuilder::new_with_metadata(open(&path)?, metadata).with_projection(columns);
                let batch = reader
                    .with_row_groups(vec![group])
                    .with_offset(offset)
                    .with_limit(rows)
                    .with_batch_size(rows)
                    .build()?
                    .next();
                Ok(batch.transpose()?.filter(|batch| batch.num_rows() == rows).ok_or("rows are missing")?)
            })?;
            layout.convert(
                |place| Cells::Arrow(batch.column(used.partition_point(|&other| other < place)).clone()),
                first_row,
                known,
            )
        })))
    }
}
