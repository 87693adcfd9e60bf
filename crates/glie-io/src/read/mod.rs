//! Reading a table of any format in batches, on several threads. `formats.rs` lists the formats.

mod assign;
mod batch;
mod cast;
mod cell;
mod columnar;
mod delimited;
mod dictionary;
pub(crate) mod foreign;
mod formats;
mod header;
mod input;
mod parquet;
mod reader;
mod role;
mod settings;
mod sheet;
mod suspects;
mod typed;
mod variables;
mod workbook;

use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use glie::{Error, Label, Model, Monitor, Result, invalid, threads};
use rayon::prelude::*;

use self::batch::{Batch, Dictionaries, Fault, Place};
use self::dictionary::Dictionary;
use self::formats::{NO_SHEETS, reader_of};
use self::reader::Reader;
use crate::table::Table;

pub use self::assign::columns_by_role;
pub(crate) use self::header::Header;
pub(crate) use self::input::{can_peek, first_bytes, in_file, is_standard, open, read_bytes, read_head, read_text};
pub(crate) use self::parquet::guarded;
pub use self::role::Purpose;
pub(crate) use self::role::{Role, names_a_role};
pub use self::settings::{Decimal, TableSettings};
pub(crate) use self::variables::variable_column;

/// Where a table comes from.
pub enum Source {
    /// A file, whose format is told by its first bytes. The name `-` stands for standard input.
    File(PathBuf),
    /// Arrow batches.
    Arrow(Box<dyn RecordBatchReader + Send>),
    /// Columns in memory.
    Table(Table),
}

impl From<&Path> for Source {
    fn from(path: &Path) -> Self {
        Self::File(path.into())
    }
}

/// A table that is open, with its header understood.
pub(crate) struct OpenTable {
    reader: Box<dyn Reader>,
    pub header: Header,
    pub path: Option<PathBuf>,
}

impl OpenTable {
    pub fn new(source: Source, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        let (reader, path): (Box<dyn Reader>, _) = match source {
            Source::Arrow(_) | Source::Table(_) if settings.sheet.is_some() => invalid!("{NO_SHEETS}"),
            Source::Arrow(batches) => (Box::new(columnar::Stream::new(batches, purpose, settings)?), None),
            Source::Table(table) => (Box::new(columnar::Columns::new(table, purpose, settings)?), None),
            Source::File(path) => (reader_of(&path, purpose, settings)?, Some(path)),
        };
        Ok(Self { header: reader.header().clone(), reader, path })
    }

    /// About how many rows there are, or 0 if that is not known.
    pub fn expected_rows(&self) -> usize {
        self.reader.expected_rows()
    }

    /// The states as they were read, and the names of their variables if the table tells them.
    pub fn states(&self, read: Dictionary) -> (Vec<Label>, Vec<String>) {
        let (mut states, names) = (read.into_labels(), self.header.variables.clone());
        let has_variables = variables::restore_tuples(&mut states, names.len());
        (states, if has_variables { names } else { Vec::new() })
    }

    /// Puts the file's name in front of an error.
    pub fn blame(&self, error: Error) -> Error {
        match (&self.path, error) {
            (Some(path), error @ (Error::Invalid(_) | Error::Row { .. })) => in_file(path, &error),
            (_, error) => error,
        }
    }

    /// Hands every batch to `consume` in order, while other threads decode the next ones. Returns the labels that the
    /// batches are numbered by. An [`Error::Row`] from `consume` counts within its batch.
    pub fn read(
        &mut self,
        monitor: &mut Monitor,
        mut consume: impl FnMut(Batch, &Place) -> Result<()> + Send,
    ) -> Result<Dictionaries> {
        let Self { reader, header, .. } = self;
        let (mut known, mut ready, mut rows) = (Dictionaries::default(), Vec::new(), 0);
        let mut hand_over = |ready: Vec<(Batch, Place)>| {
            ready.into_iter().filter(|(batch, _)| !batch.state.is_empty()).try_for_each(|(batch, place)| {
                if let Some(row) = batch.state.iter().position(|&state| state == Model::END) {
                    return Err(Fault {
                        row,
                        role: Some(Role::State),
                        message: "the state is empty; fill it in, or remove the row if it holds totals or a remark"
                            .into(),
                    }
                    .at(&place, header));
                }
                consume(batch, &place).map_err(|error| match error {
                    Error::Row { row, message } => Fault { row, role: None, message }.at(&place, header),
                    other => other,
                })
            })
        };
        let mut fetch =
            |most: usize| std::iter::from_fn(|| reader.next_piece().transpose()).take(most).collect::<Result<Vec<_>>>();
        let mut work = || {
            let mut pieces = fetch(2)?;
            while !pieces.is_empty() {
                let (filled, handed): (Vec<_>, _) = match (pieces.len(), ready.is_empty()) {
                    // A small table needs no threads.
                    (1, true) => (pieces.into_iter().map(|piece| piece(&known)).collect(), Ok(Vec::new())),
                    _ => threads::parallel(|| {
                        let decode = || pieces.into_par_iter().with_max_len(1).map(|piece| piece(&known)).collect();
                        let (handed, filled) = rayon::join(
                            || hand_over(std::mem::take(&mut ready)).and_then(|()| fetch(3 * threads::count())),
                            decode,
                        );
                        (filled, handed)
                    }),
                };
                pieces = handed?;
                for filled in filled {
                    ready.push(filled?.settle(&mut known));
                    rows += ready[ready.len() - 1].0.state.len() as u64;
                }
                glie::limits::ensure_at_most(
                    known.states.len().max(known.actions.len()) as f64,
                    glie::limits::STATES,
                    "distinct labels",
                )?;
                monitor.report("rows", rows, None);
                monitor.check()?;
            }
            hand_over(std::mem::take(&mut ready))?;
            // One part of a log may well be empty.
            if rows == 0 && header.purpose != Purpose::Log {
                invalid!("the table has a header but no rows");
            }
            Ok(())
        };
        match work() {
            Ok(()) => Ok(known),
            Err(error) => Err(self.blame(error)),
        }
    }
}

/// Where each row of a whole table stands.
#[derive(Default)]
pub(crate) struct Places(Vec<(usize, Place)>);

impl Places {
    pub fn push(&mut self, first_row: usize, place: &Place) {
        self.0.push((first_row, place.clone()));
    }

    /// Turns an error about a row of the whole table into one about a line.
    pub fn locate(&self, error: Error) -> Error {
        let Error::Row { row, message } = error else { return error };
        match self.0.iter().rfind(|(first, _)| *first <= row) {
            Some((first, place)) => Error::Invalid(format!("{}: {message}", place.of(row - first))),
            None => Error::Invalid(message),
        }
    }
}
