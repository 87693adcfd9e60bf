//! Tables to CSV and Parquet. To add a format, give it a variant of [`Format`], a file ending, and a way to write.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use flate2::write::GzEncoder;
use glie::{Label, Result, invalid, threads};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

use crate::output::Output;
use crate::table::{Column, Table};

/// A spreadsheet takes a cell that begins with one of these for a formula. An apostrophe in front keeps it text, and
/// is dropped again on reading.
pub(crate) const FORMULA_STARTS: &[u8] = b"=+-@'";
const ROWS_AT_ONCE: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Csv,
    GzippedCsv,
    Parquet,
}

impl Output {
    pub(crate) fn format(&self) -> Result<Format> {
        Ok(match () {
            () if self.ends_with(".parquet") => Format::Parquet,
            () if self.ends_with(".csv.gz") => Format::GzippedCsv,
            () if self.ends_with(".csv") || self.is_stream() => Format::Csv,
            () => invalid!("{}: the name must end with .csv, .csv.gz or .parquet", self.path().display()),
        })
    }

    /// Checks that the name is one that a table can be saved under.
    pub fn for_table(self) -> Result<Self> {
        self.format().map(|_| self)
    }

    /// Saves a table, in the format that the name asks for.
    pub fn write_table(&self, table: &Table) -> Result<()> {
        self.write_parts(std::iter::once(Ok(table)), None)
    }

    /// Saves a table that comes in parts. Parquet also takes `metadata`.
    pub(crate) fn write_parts<T: std::borrow::Borrow<Table>>(
        &self,
        parts: impl Iterator<Item = Result<T>>,
        metadata: Option<KeyValue>,
    ) -> Result<()> {
        let format = self.format()?;
        self.write_with(|out| match format {
            Format::Csv => self.write_csv(parts, out),
            Format::GzippedCsv => {
                let mut packed = GzEncoder::new(out, flate2::Compression::fast());
                self.write_csv(parts, &mut packed)?;
                packed.try_finish().map_err(|cause| self.failure(&cause))
            }
            Format::Parquet => {
                let mut batches = parts.map(|part| part?.borrow().to_arrow()).peekable();
                let Some(Ok(first)) = batches.peek() else { return batches.next().transpose().map(drop) };
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_key_value_metadata(metadata.map(|entry| vec![entry]));
                let mut writer = ArrowWriter::try_new(out, first.schema(), Some(properties.build()))
                    .map_err(|cause| self.failure(&cause))?;
                batches.try_for_each(|batch| writer.write(&batch?).map_err(|cause| self.failure(&cause)))?;
                writer.close().map(drop).map_err(|cause| self.failure(&cause))
            }
        })
    }

    fn write_csv<T: std::borrow::Borrow<Table>>(
        &self,
        parts: impl Iterator<Item = Result<T>>,
        out: &mut dyn Write,
    ) -> Result<()> {
        for (index, part) in parts.enumerate() {
            let part = part?;
            let table = part.borrow();
            let mut write = || {
                if index == 0 {
                    let mut header = csv::Writer::from_writer(&mut *out);
                    header.write_record(table.columns.iter().map(|(name, _)| name))?;
                    header.flush()?;
                }
                let ranges: Vec<_> = (0..table.rows())
                    .step_by(ROWS_AT_ONCE)
                    .map(|first| first..table.rows().min(first + ROWS_AT_ONCE))
                    .collect();
                ranges.chunks(16).try_for_each(|ranges| {
                    let lines = |rows: &Range<usize>| csv_lines(table, rows.clone());
                    let texts: Vec<_> = if let [only] = ranges {
                        vec![lines(only)]
                    } else {
                        threads::parallel(|| ranges.par_iter().map(lines).collect())
                    };
                    texts.into_iter().try_for_each(|text| out.write_all(&text?))
                })
            };
            write().map_err(|cause: io::Error| self.failure(&cause))?;
        }
        Ok(())
    }
}

fn csv_lines(table: &Table, rows: Range<usize>) -> io::Result<Vec<u8>> {
    let (mut lines, mut cell) = (csv::Writer::from_writer(Vec::new()), String::new());
    for row in rows {
        for (_, column) in &table.columns {
            cell.clear();
            match (column, column.get(row)) {
                (_, None) => Ok(()),
                (Column::Bool(cells), _) => cell.write_str(if cells[row] { "true" } else { "false" }),
                (_, Some(Label::Text(text) | Label::Object(text))) if is_formula(&text) => write!(cell, "'{text}"),
                (_, Some(label)) => write!(cell, "{label}"),
            }
            .map_err(io::Error::other)?;
            lines.write_field(&cell)?;
        }
        lines.write_record(None::<&[u8]>)?;
    }
    lines.into_inner().map_err(|cause| cause.into_error())
}

fn is_formula(text: &str) -> bool {
    let is_number = text.starts_with('-')
        && text[1..].bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && text.parse::<f64>().is_ok();
    text.trim_start().bytes().next().is_some_and(|first| FORMULA_STARTS.contains(&first)) && !is_number
}
