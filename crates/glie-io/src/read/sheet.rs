//! The cells of one sheet of a workbook, with their types.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Dimensions, Xlsx};
use glie::{Error, Result, invalid};

use crate::limits;

const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("this is not a readable .xlsx workbook ({cause}); save it again, or as CSV"))
}

#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    Empty,
    Number(f64),
    Text(Box<str>),
    /// It is not empty, but has no value. This says why.
    Unusable(Box<str>),
    /// It is merged into a cell to its left.
    Covered,
}

impl Cell {
    /// The cell as it would be saved in CSV.
    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.to_string(),
            _ => String::new(),
        }
    }

    /// `is_stale` says that the program that wrote the workbook did not work out its formulas.
    fn of(value: DataRef, is_formula: bool, is_stale: bool) -> Self {
        let text = match value {
            // Some such programs store 0 in place of the result.
            DataRef::Empty | DataRef::Float(0.0) if is_formula && (is_stale || value == DataRef::Empty) => {
                return Self::Unusable(
                    "the formula has no stored result; open the workbook in a spreadsheet program, and save it again"
                        .into(),
                );
            }
            DataRef::Error(error) => {
                return Self::Unusable(format!("the cell shows the error {error}; correct it, or clear it").into());
            }
            DataRef::Float(number) => return Self::Number(number),
            DataRef::DateTime(date) => match date.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, milli) => {
                    let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
                }
            },
            other => calamine::Data::from(other).to_string(),
        };
        if text.trim().is_empty() { Self::Empty } else { Self::Text(text.trim().replace(['\r', '\n'], " ").into()) }
    }
}

/// A row that has cells: its number from 0, and its cells by column.
pub(super) struct Line {
    pub row: u32,
    pub cells: Vec<(u32, Cell)>,
}

impl Line {
    pub fn get(&self, column: u32) -> &Cell {
        self.cells.binary_search_by_key(&column, |cell| cell.0).map_or(&Cell::Empty, |found| &self.cells[found].1)
    }

    /// Every cell as text, up to the last.
    pub fn texts(&self) -> Vec<String> {
        (0..self.cells.last().map_or(0, |last| last.0 + 1)).map(|column| self.get(column).text()).collect()
    }
}

pub(super) struct Sheet {
    pub lines: Vec<Line>,
    merged: Vec<Dimensions>,
}

impl Sheet {
    pub fn read(workbook: &mut Xlsx<BufReader<File>>, name: &str, is_stale: bool) -> Result<Self> {
        let merged = workbook.merge_cells_by_sheet_name(name).map_err(damaged)?;
        let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let (mut lines, mut size) = (Vec::<Line>::new(), 0);
        while let Some(found) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            let ((row, column), cell) = (found.pos, Cell::of(found.value, found.formula.is_some(), is_stale));
            let last = lines.last().map(|line| (line.row, line.cells[line.cells.len() - 1].0));
            if row >= MOST_ROWS || column >= MOST_COLUMNS || last >= Some(found.pos) {
                return Err(damaged("a cell lies outside the sheet, or out of order"));
            }
            // Many cells can share one long text.
            size += if let Cell::Text(text) = &cell { 32 + text.len() as u64 } else { 32 };
            if size > limits::WORKBOOK {
                invalid!("the sheet '{name}' is past the limit of {} bytes; save it as CSV", limits::WORKBOOK);
            }
            match lines.last_mut() {
                _ if cell == Cell::Empty => {}
                Some(line) if line.row == row => line.cells.push((column, cell)),
                _ => lines.push(Line { row, cells: vec![(column, cell)] }),
            }
        }
        Ok(Self { lines, merged })
    }

    /// One column's cell on each line. A cell that is merged downward stands on every line that it covers.
    pub fn column(&self, column: u32) -> Vec<Cell> {
        let mut cells: Vec<_> = self.lines.iter().map(|line| line.get(column).clone()).collect();
        let mut merged: Vec<_> =
            self.merged.iter().filter(|area| (area.start.1..=area.end.1).contains(&column)).collect();
        merged.sort_by_key(|area| area.start.0);
        let mut done = 0;
        for area in merged {
            let first = self.lines.partition_point(|line| line.row < area.start.0);
            let Some(line) = self.lines.get(first).filter(|line| line.row == area.start.0) else { continue };
            let shown = line.get(area.start.1);
            let shown = if area.start.1 == column || *shown == Cell::Empty { shown } else { &Cell::Covered };
            let end = self.lines.partition_point(|line| line.row <= area.end.0).max(done).max(first);
            cells[first.max(std::mem::replace(&mut done, end))..end].fill(shown.clone());
        }
        cells
    }
}
