//! The table on a sheet of a workbook, among whatever titles and notes surround it.

use std::fs::File;
use std::io::{BufReader, Read};

use calamine::{Reader as _, Xlsx};
use glie::{Error, Result, invalid, unknown_name};

use super::batch::{Dictionaries, Fault, Filled, Filler, Place};
use super::cell::Numbers;
use super::foreign;
use super::header::{HEADER_ROWS, Header, SAMPLE_ROWS};
use super::reader::{Piece, Reader};
use super::role::{Purpose, Role, likeness, names_a_role};
use super::settings::TableSettings;
use super::sheet::{Cell, Sheet, damaged};
use crate::limits;

/// Reads the sheet that the settings name, or else the only one that has the columns.
pub(super) fn read(file: File, purpose: Purpose, settings: &TableSettings) -> Result<SheetTable> {
    let mut archive = zip::ZipArchive::new(BufReader::new(&file)).map_err(damaged)?;
    let entries: Vec<_> = archive.file_names().flatten().map(String::from).collect();
    if let Some(advice) = foreign::by_entries(&entries) {
        invalid!("{advice}");
    }
    if archive.decompressed_size().is_some_and(|bytes| bytes > limits::WORKBOOK.into()) {
        invalid!("the workbook unpacks to more than the limit of {} bytes; save the sheet as CSV", limits::WORKBOOK);
    }
    let mut about = String::new();
    let is_stale = archive.by_name("xl/workbook.xml").is_ok_and(|entry| {
        entry.take(limits::TEXT).read_to_string(&mut about).is_ok() && about.contains("fullCalcOnLoad=\"1\"")
    });
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(damaged)?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = &settings.sheet {
        if !names.contains(wanted) {
            invalid!("{}", unknown_name("sheet", wanted, &names));
        }
        names.retain(|name| name == wanted);
    }
    let (mut usable, mut nearest) = (Vec::new(), None::<(usize, Error)>);
    for name in &names {
        let sheet = Sheet::read(&mut workbook, name, is_stale);
        let (likeness, table) =
            sheet.map_or_else(|fault| (0, Err(fault)), |sheet| SheetTable::find(&sheet, purpose, settings));
        match table {
            Ok(table) => usable.push((name, table)),
            Err(fault) => nearest = nearest.filter(|nearest| nearest.0 >= likeness).or(Some((likeness, fault))),
        }
    }
    match &usable[..] {
        [_] => Ok(usable.remove(0).1),
        [first, second, ..] => {
            invalid!("the sheets '{}' and '{}' both have the columns; choose one with --sheet", first.0, second.0)
        }
        [] => Err(nearest.map_or_else(|| damaged("it has no sheets"), |nearest| nearest.1)),
    }
}

pub(super) struct SheetTable {
    header: Header,
    rows: Option<Rows>,
}

struct Rows {
    header: Header,
    numbers: Numbers,
    /// The number of each row in the sheet, from 1.
    lines: Vec<u64>,
    /// The cells of each column that has a role.
    columns: Vec<Vec<Cell>>,
}

impl SheetTable {
    /// How many of the names of columns the sheet has, and its table.
    fn find(sheet: &Sheet, purpose: Purpose, settings: &TableSettings) -> (usize, Result<Self>) {
        let candidates = sheet.lines.iter().take(HEADER_ROWS).map(|line| line.texts()).enumerate();
        let score = |names: &[String]| (Some(likeness(names, settings)).filter(|&count| count > 1), names.len().min(3));
        let Some((top, names)) = candidates.rev().max_by_key(|(_, names)| score(names)) else {
            return (0, Err(Error::Invalid("the sheet is empty".into())));
        };
        // Notes beside the table, past an empty column, may be headed like one of its own columns.
        let alone = |fault: Error| {
            let best =
                names.split(String::is_empty).rev().max_by_key(|block| likeness(block, settings)).unwrap_or_default();
            let own = names.iter().map(|name| {
                let is_beside = !best.as_ptr_range().contains(&std::ptr::from_ref(name));
                if is_beside && names_a_role(name) { String::new() } else { name.clone() }
            });
            Header::new(own.collect(), purpose, settings).map_err(|_| fault)
        };
        let header = Header::new(names.clone(), purpose, settings).or_else(alone);
        let header = header.map_err(|cause| Error::Invalid(format!("line {}: {cause}", sheet.lines[top].row + 1)));
        (
            likeness(&names, settings),
            header.map(|mut header| {
                let below = |place: usize| sheet.column(place as u32).into_iter().skip(top + 1).take(SAMPLE_ROWS);
                header.order_variables(|place| below(place).map(|cell| cell.text()).collect());
                Self { rows: Some(Rows::below(sheet, top, &header, settings)), header }
            }),
        )
    }
}

impl Rows {
    fn below(sheet: &Sheet, top: usize, header: &Header, settings: &TableSettings) -> Self {
        let mut columns = vec![Vec::new(); header.names.len()];
        header.present().flat_map(|(_, places)| places).for_each(|&place| columns[place] = sheet.column(place as u32));
        let cells = |line: usize| columns.iter().filter_map(move |column| column.get(line));
        let filled = |line: usize| cells(line).filter(|cell| !matches!(cell, Cell::Empty | Cell::Covered));
        let mut kept: Vec<_> = (top + 1..sheet.lines.len())
            .filter(|&line| filled(line).count() > 0 && !cells(line).eq(cells(top)))
            .collect();

        // Notes and totals below the table fill too few cells to be rows of it.
        let payoff = header.places(header.payoff()).first();
        let is_remark = |line: usize| {
            let is_total =
                |cell: &Cell| ["total", "totals", "sum"].contains(&cell.text().to_lowercase().trim_end_matches(':'));
            match filled(line).collect::<Vec<_>>()[..] {
                [Cell::Text(_)] => true,
                [first, ..] => {
                    is_total(first)
                        && header.places(Role::Action).iter().all(|&place| columns[place][line] == Cell::Empty)
                }
                [] => false,
            }
        };
        let is_sparse = |line: usize| {
            let is_paid = |&place: &usize| !matches!(columns[place][line], Cell::Empty | Cell::Covered);
            filled(line).count() <= 2 && payoff.is_some_and(|place| filled(line).count() == 1 || !is_paid(place))
        };
        let loose = kept.iter().rev().take_while(|&&line| is_remark(line) || is_sparse(line)).count();
        let is_apart = |at: usize| at > 0 && sheet.lines[kept[at]].row > sheet.lines[kept[at - 1]].row + 1;
        kept.truncate((kept.len() - loose..kept.len()).find(|&at| is_apart(at)).unwrap_or(kept.len()));
        while kept.pop_if(|line| is_remark(*line)).is_some() {}

        let columns: Vec<Vec<_>> =
            columns.iter().map(|column| kept.iter().filter_map(|&line| column.get(line).cloned()).collect()).collect();
        // Only numbers that were typed as text have a decimal mark.
        let typed = Role::NUMERIC.iter().flat_map(|&role| header.places(role)).flat_map(|&place| &columns[place]);
        let typed = typed.filter_map(|cell| if let Cell::Text(text) = cell { Some(text.as_bytes()) } else { None });
        let numbers = Numbers::new(settings.decimal, b',', typed);
        let lines = kept.iter().map(|&line| u64::from(sheet.lines[line].row) + 1).collect();
        Self { header: header.clone(), numbers, lines, columns }
    }

    fn add(&self, filler: &mut Filler, role: Role, places: &[usize]) -> std::result::Result<(), Fault> {
        for (row, cell) in places.iter().flat_map(|&place| self.columns[place].iter().enumerate()) {
            let message = match cell {
                Cell::Unusable(why) => why.to_string(),
                Cell::Covered => "the cell is merged with the one to its left; unmerge them, and fill it in".into(),
                _ => continue,
            };
            return Err(Fault { row, role: Some(role), message });
        }
        if role.is_number() {
            return self.columns[places[0]].iter().try_for_each(|cell| match cell {
                Cell::Number(number) => {
                    filler.batch.numbers[role as usize].push(*number);
                    Ok(())
                }
                other => filler.add_text(role, std::iter::once(other.text().as_bytes())),
            });
        }
        let texts: Vec<Vec<_>> =
            places.iter().map(|&place| self.columns[place].iter().map(Cell::text).collect()).collect();
        filler.add_joined(role, 0..self.lines.len(), places.len(), |row, part| texts[part][row].as_bytes())
    }

    fn convert(&self, known: &Dictionaries) -> Result<Filled> {
        let (mut filler, place) = (Filler::new(known, self.numbers, &self.header), Place::Listed(self.lines.clone()));
        let faults = self.header.present().filter_map(|(role, places)| self.add(&mut filler, role, places).err());
        match faults.min_by_key(|fault| fault.row) {
            Some(fault) => Err(fault.at(&place, &self.header)),
            None => Ok(filler.finish(place)),
        }
    }
}

impl Reader for SheetTable {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        Ok(self.rows.take().map(|rows| -> Piece { Box::new(move |known| rows.convert(known)) }))
    }
}
