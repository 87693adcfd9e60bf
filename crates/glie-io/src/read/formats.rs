//! The file formats that are read, told apart by their first bytes.
//!
//! To add one, write a [`Reader`] in a file of its own, as `parquet.rs` does, and give it a line in the `match` below.
//! `../write.rs` has the formats that are written.

use std::io::{BufRead, BufReader};
use std::path::Path;

use glie::{Result, invalid};

use super::delimited::Delimited;
use super::input::{can_peek, decoded, first_bytes, in_file, open, stream};
use super::parquet::Parquet;
use super::reader::Reader;
use super::role::Purpose;
use super::settings::TableSettings;
use super::{foreign, workbook};

pub(super) const NO_SHEETS: &str = "this is not a workbook, so it has no sheets; leave the sheet out";

pub(super) fn reader_of(path: &Path, purpose: Purpose, settings: &TableSettings) -> Result<Box<dyn Reader>> {
    let mut head = first_bytes(path)?;
    let mut bytes = BufReader::new(stream(path)?);
    if !can_peek(path) {
        head.extend(bytes.fill_buf().map_err(|cause| in_file(path, &format_args!("cannot be read: {cause}")))?);
    }
    let reader = || -> Result<Box<dyn Reader>> {
        let text = match &head[..] {
            [b'P', b'A', b'R', b'1', ..] | [b'P', b'K', 3, 4, ..] if !can_peek(path) => {
                invalid!(
                    "Parquet and workbooks cannot be read from a pipe by its name; give - and send it to standard input"
                )
            }
            [b'P', b'K', 3, 4, ..] => return Ok(Box::new(workbook::read(open(path)?, purpose, settings)?)),
            head if let Some(advice) = foreign::by_first_bytes(head) => invalid!("{advice}"),
            _ if settings.sheet.is_some() => invalid!("{NO_SHEETS}"),
            [b'P', b'A', b'R', b'1', ..] => return Ok(Box::new(Parquet::new(path, purpose, settings)?)),
            head if crate::saved::is_saved(head) => invalid!(
                "this is a saved agent or counts, not a table; give it to glie learn --checkpoint, or to glie fit"
            ),
            [0x1f, 0x8b, ..] => decoded(flate2::bufread::MultiGzDecoder::new(bytes)),
            _ => decoded(bytes),
        };
        let size = path.metadata().map_or(0, |about| about.len());
        Ok(Box::new(Delimited::new(text, size, purpose, settings)?))
    };
    reader().map_err(|cause| in_file(path, &cause))
}
