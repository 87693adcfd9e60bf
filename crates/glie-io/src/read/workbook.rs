//! A sheet of a workbook, turned into the text table that saving it as CSV would give.

use std::fs::File;
use std::io::{BufReader, Cursor};

use calamine::{DataRef, Reader as _, Xlsx};
use glie::{Error, Result, invalid, unknown_name};

use super::TableSettings;
use super::delimited::Delimited;
use super::header::Purpose;
use crate::limits;

const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("this is not a readable .xlsx workbook ({cause}); save it again, or as CSV"))
}

/// Reads the sheet that the settings name, or else the only one that has the columns.
pub(super) fn open(file: File, purpose: Purpose, settings: &TableSettings) -> Result<Delimited> {
    let unpacked = zip::ZipArchive::new(BufReader::new(&file)).map_err(damaged)?.decompressed_size();
    if unpacked.is_some_and(|bytes| bytes > limits::WORKBOOK.into()) {
        invalid!("the workbook unpacks to more than the limit of {} bytes; save the sheet as CSV", limits::WORKBOOK);
    }
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(damaged)?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = &settings.sheet {
        if !names.contains(wanted) {
            invalid!("{}", unknown_name("sheet", wanted, &names.iter().map(String::as_str).collect::<Vec<_>>()));
        }
        names.retain(|name| name == wanted);
    }
    let mut read =
        |name: &String| Delimited::new(Box::new(Cursor::new(as_csv(&mut workbook, name)?)), 0, purpose, settings);
    let (mut usable, mut faults): (Vec<_>, Vec<_>) =
        names.iter().map(|name| (name, read(name))).partition(|(_, table)| table.is_ok());
    match &usable[..] {
        [_] => usable.remove(0).1,
        [first, second, ..] => {
            invalid!("the sheets '{}' and '{}' both have the columns; choose one with --sheet", first.0, second.0)
        }
        [] if faults.is_empty() => Err(damaged("it has no sheets")),
        [] => faults.remove(0).1,
    }
}

fn as_csv(workbook: &mut Xlsx<BufReader<File>>, sheet: &str) -> Result<Vec<u8>> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut lines = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let (mut row, mut written, mut width, mut size) = (Vec::<String>::new(), 0, 1, 0);
    loop {
        let cell = cells.next_cell().map_err(damaged)?;
        let (line, column) = cell.as_ref().map_or((written + 1, 0), |cell| cell.get_position());
        while written < line.min(MOST_ROWS) {
            // Empty cells at the end of a row are not stored.
            width = width.max(row.len());
            row.resize(width, String::new());
            size += row.iter().map(|cell| cell.len() as u64 + 1).sum::<u64>();
            if size > limits::WORKBOOK {
                invalid!("the sheet '{sheet}' is past the limit of {} bytes; save it as CSV", limits::WORKBOOK);
            }
            lines.write_record(row.drain(..)).map_err(damaged)?;
            written += 1;
        }
        let text = match cell.as_ref().map(|cell| cell.get_value()) {
            None => return lines.into_inner().map_err(damaged),
            Some(DataRef::Empty) => continue,
            Some(DataRef::DateTime(date)) => match date.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            },
            Some(other) => calamine::Data::from(other.clone()).to_string(),
        };
        if line >= MOST_ROWS || column >= MOST_COLUMNS {
            return Err(damaged("a cell lies outside the sheet"));
        }
        row.resize(row.len().max(column as usize + 1), String::new());
        row[column as usize] = text.replace(['\r', '\n'], " ");
    }
}
