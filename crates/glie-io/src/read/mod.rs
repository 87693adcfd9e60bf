//! Reading a table of any format in batches, on several threads.

mod batch;
mod cell;
mod columnar;
mod delimited;
mod dictionary;
mod header;
mod parquet;
mod typed;
mod workbook;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use glie::{Error, Model, Monitor, Result, Settings, invalid, threads};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::batch::{Batch, Dictionaries, Place};
use self::batch::{Fault, Filled};
pub(crate) use self::header::{Header, Purpose, Role, names_a_role};
pub(crate) use self::parquet::guarded;
use crate::{Table, limits};

/// Where a table comes from.
pub enum Source {
    /// A file, whose format is told by its first bytes.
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

/// The decimal mark of a text table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// Go by the numbers, and refuse one that could be read either way.
    #[default]
    Auto,
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

/// How to read a table that does not explain itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableSettings {
    /// The columns that play a role, such as `state`. Several make up one state, and none leaves the role out.
    pub columns: IndexMap<String, Vec<String>>,
    /// The decimal mark.
    pub decimal: Decimal,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
}

impl Settings for TableSettings {}

/// Some rows, ready for any thread to decode.
type Piece = Box<dyn FnOnce(&Dictionaries) -> Result<Filled> + Send>;

trait Reader: Send {
    fn header(&self) -> &Header;
    fn next_piece(&mut self) -> Result<Option<Piece>>;

    /// About how many rows there are, or 0 if that is not known.
    fn expected_rows(&self) -> usize {
        0
    }
}

pub(crate) fn in_file(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::Invalid(format!("{}: {cause}", path.display()))
}

pub(crate) fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        invalid!("{}: this is a folder; give the files in it", path.display());
    }
    File::open(path).map_err(|cause| in_file(path, &format_args!("cannot be opened: {cause}")))
}

/// Bytes to UTF-8. A byte-order mark may say that they are UTF-16.
fn decoded(bytes: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The whole of a text file, up to the limit.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    decoded(open(path)?).take(limits::TEXT + 1).read_to_end(&mut bytes).map_err(|cause| in_file(path, &cause))?;
    if bytes.len() as u64 > limits::TEXT {
        invalid!("{}: the file is past the limit of {} bytes", path.display(), limits::TEXT);
    }
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| in_file(path, &"this is not UTF-8 text; save the file as UTF-8"))
}

/// The start of a file, as text.
pub(crate) fn read_head(path: &Path) -> Result<String> {
    let mut head = Vec::new();
    decoded(open(path)?).take(1 << 14).read_to_end(&mut head).map_err(|cause| in_file(path, &cause))?;
    Ok(String::from_utf8_lossy(&head).into())
}

impl Fault {
    fn at(self, place: &Place, header: &Header) -> Error {
        let column = self.role.map_or(String::new(), |role| format!(", column '{}'", header.name_of(role)));
        Error::Invalid(format!("{}{column}: {}", place.of(self.row), self.message))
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
            Source::Arrow(batches) => (Box::new(columnar::Stream::new(batches, purpose, settings)?), None),
            Source::Table(table) => (Box::new(columnar::Columns::new(table, purpose, settings)?), None),
            Source::File(path) => (
                Self::file(&path, open(&path)?, purpose, settings).map_err(|cause| in_file(&path, &cause))?,
                Some(path),
            ),
        };
        Ok(Self { header: reader.header().clone(), reader, path })
    }

    fn file(path: &Path, file: File, purpose: Purpose, settings: &TableSettings) -> Result<Box<dyn Reader>> {
        let size = file.metadata().map_or(0, |about| about.len());
        let mut bytes = BufReader::new(file);
        let text = match bytes.fill_buf().map_err(|cause| Error::Invalid(format!("cannot be read: {cause}")))? {
            [b'P', b'A', b'R', b'1', ..] => {
                return Ok(Box::new(parquet::Parquet::new(path, bytes.get_ref(), purpose, settings)?));
            }
            [b'P', b'K', 3, 4, ..] => return Ok(Box::new(workbook::open(bytes.into_inner(), purpose, settings)?)),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                invalid!("this is an old or locked workbook; save it as .xlsx without a password, or as CSV")
            }
            head if crate::saved::is_saved(head) => invalid!(
                "this is a saved agent or counts, not a table; give it to glie learn --checkpoint, or to glie fit"
            ),
            [0x1f, 0x8b, ..] => decoded(flate2::bufread::MultiGzDecoder::new(bytes)),
            _ => decoded(bytes),
        };
        Ok(Box::new(delimited::Delimited::new(text, size, purpose, settings)?))
    }

    /// About how many rows there are, or 0 if that is not known.
    pub fn expected_rows(&self) -> usize {
        self.reader.expected_rows()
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
            if rows == 0 {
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
