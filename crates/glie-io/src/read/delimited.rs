//! Text tables, cut into blocks of whole rows that threads parse apart.

use std::io::Read;

use glie::{Error, Result, invalid};
use memchr::{memchr, memchr_iter, memchr2_iter, memrchr};

use super::batch::{Dictionaries, Fault, Filled, Filler, GROUP, Place};
use super::cell::Numbers;
use super::dictionary::ENCODING_ADVICE;
use super::header::{HEADER_ROWS, Header, SAMPLE_ROWS};
use super::reader::{Piece, Reader};
use super::role::{Purpose, Role, likeness};
use super::settings::TableSettings;
use crate::limits;

const BLOCK: usize = 1 << 20;
const DELIMITERS: &[u8] = b",;\t| ";

#[derive(Clone)]
struct Dialect {
    header: Header,
    delimiter: u8,
    line_end: u8,
    numbers: Numbers,
    /// How many cells a row usually has, which a delimiter at the end of each makes more than the header has.
    width: usize,
}

pub(super) struct Delimited {
    text: Box<dyn Read + Send>,
    dialect: std::sync::Arc<Dialect>,
    /// Read, but not yet handed out.
    rest: Vec<u8>,
    line: u64,
    bytes: u64,
    expected_rows: usize,
}

fn parser(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// A space after the delimiter hides the quotes from the parser.
fn unquoted(cell: &[u8]) -> &[u8] {
    let is_padded = cell.first().is_some_and(u8::is_ascii_whitespace);
    cell.trim_ascii()
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""))
        .filter(|_| is_padded)
        .unwrap_or(cell)
}

/// Whether `text` ends inside a quoted cell. A quote in the middle of a cell, as in `5" pipe`, opens nothing.
fn ends_in_quotes(text: &[u8], delimiter: u8) -> bool {
    let (mut is_inside, mut closed) = (false, None);
    for at in memchr_iter(b'"', text) {
        let opens = at == 0 || closed == Some(at - 1) || [delimiter, b'\n', b'\r'].contains(&text[at - 1]);
        (is_inside, closed) = (!is_inside && opens, is_inside.then_some(at));
    }
    is_inside
}

fn fill(text: &mut dyn Read, block: &mut Vec<u8>) -> Result<usize> {
    block.reserve(BLOCK);
    text.take(BLOCK as u64).read_to_end(block).map_err(|cause| Error::Invalid(format!("cannot be read: {cause}")))
}

impl Delimited {
    /// `size` is the length of the text, or 0 if that is not known.
    pub fn new(mut text: Box<dyn Read + Send>, size: u64, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        let mut head = Vec::new();
        fill(&mut text, &mut head)?;
        if head.trim_ascii().is_empty() {
            invalid!("the file is empty");
        }
        let mut candidates = Vec::new();
        for &delimiter in DELIMITERS {
            let mut rows = parser(&head, delimiter);
            let mut row = csv::ByteRecord::new();
            for _ in 0..HEADER_ROWS {
                if !rows.read_byte_record(&mut row).unwrap_or(false)
                    || rows.position().byte() > 1 << 17 && !candidates.is_empty() && delimiter != b','
                {
                    break;
                }
                let names: Vec<_> =
                    row.iter().map(|cell| String::from_utf8_lossy(unquoted(cell)).trim().to_string()).collect();
                let score = (likeness(&names, settings), if delimiter == b' ' { 0 } else { names.len().min(3) });
                // A sentence in a title can hold the names too, so spaces only count where every word is one.
                if delimiter != b' ' || score.0 == names.len() {
                    candidates.push((score, names, delimiter, rows.position().byte() as usize));
                }
            }
        }
        let best =
            candidates.into_iter().rev().max_by_key(|(score, ..)| (if score.0 > 1 { score.0 } else { 0 }, score.1));
        let Some((_, names, delimiter, end)) = best else { invalid!("the file has no header row") };
        let line_end = if memchr(b'\n', &head).is_none() && memchr(b'\r', &head).is_some() { b'\r' } else { b'\n' };
        let end = end + usize::from(head[end - 1] == b'\r' && head.get(end) == Some(&b'\n'));
        let line = memchr_iter(line_end, &head[..end - 1]).count() as u64 + 1;
        let is_garbled = head[..end].contains(&0) || str::from_utf8(&head[..end]).is_err();
        let mut header = Header::new(names, purpose, settings).map_err(|cause| match is_garbled {
            true => Error::Invalid(ENCODING_ADVICE.into()),
            false => Error::Invalid(format!("line {line}: {cause}")),
        })?;

        let sample: Vec<_> = parser(&head[end..], delimiter).into_byte_records().take(2000).flatten().collect();
        header.order_variables(|place| {
            let cells = sample.iter().take(SAMPLE_ROWS).map(|row| unquoted(row.get(place).unwrap_or_default()));
            cells.map(|cell| String::from_utf8_lossy(cell).into()).collect()
        });
        let numeric = Role::NUMERIC.map(|role| header.places(role)).concat();
        let cells = sample.iter().flat_map(|row| numeric.iter().filter_map(|&place| row.get(place)));
        let numbers = Numbers::new(settings.decimal, delimiter, cells);
        let width = sample.iter().map(|row| row.len()).filter(|&cells| cells >= header.names.len()).min();
        let dialect =
            Dialect { width: width.unwrap_or(header.names.len()), header, delimiter, line_end, numbers }.into();
        let expected_rows = memchr_iter(line_end, &head).count() * (size as usize / head.len()) * 9 / 8;
        Ok(Self { text, dialect, rest: head.split_off(end), line: line + 1, bytes: end as u64, expected_rows })
    }

    /// Where the last whole row of `block` ends.
    fn last_row_end(&self, block: &[u8]) -> Option<usize> {
        let end = memrchr(self.dialect.line_end, block)? + 1;
        if !ends_in_quotes(&block[..end], self.dialect.delimiter) {
            return Some(end);
        }
        let starts = parser(block, self.dialect.delimiter)
            .into_byte_records()
            .flatten()
            .filter_map(|row| Some(row.position()?.byte() as usize));
        starts.last().filter(|&start| start > 0)
    }
}

impl Reader for Delimited {
    fn expected_rows(&self) -> usize {
        self.expected_rows
    }

    fn header(&self) -> &Header {
        &self.dialect.header
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let mut block = std::mem::take(&mut self.rest);
        let end = loop {
            if fill(&mut self.text, &mut block)? == 0 {
                break block.len();
            }
            match self.last_row_end(&block) {
                Some(end) => break end,
                None if block.len() > limits::LINE => {
                    invalid!(
                        "line {}: the row is past the limit of {} bytes; is a quote left open?",
                        self.line,
                        limits::LINE
                    )
                }
                None => {}
            }
        };
        self.rest = block.split_off(end);
        self.bytes += end as u64;
        if self.bytes > limits::UNPACKED {
            invalid!("the table is past the limit of {} bytes; split it into several files", limits::UNPACKED);
        }
        let (dialect, first_line, lines) =
            (self.dialect.clone(), self.line, memchr_iter(self.dialect.line_end, &block).count());
        self.line += lines as u64;
        Ok((end > 0).then(|| -> Piece {
            Box::new(move |known| {
                dialect
                    .parse_plain(&block, first_line, lines, known)
                    .map_or_else(|| dialect.parse(&block, first_line, known), Ok)
            })
        }))
    }
}

/// Where each delimiter and line feed is in `block`, after a first entry for the place before it begins.
fn separators(block: &[u8], delimiter: u8, expected: usize) -> Vec<u32> {
    let (chunks, rest) = block.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut places = Vec::with_capacity(expected + 1);
    places.push(u32::MAX);
    for (chunk, first) in chunks.iter().chain([&last]).zip((0u32..).step_by(64)) {
        // The comparison vectorises, and each product gathers eight flags into its top byte.
        let flags = chunk.map(|byte| u8::from((byte == delimiter) | (byte == b'\n')));
        let gathered = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut found = flags.as_chunks().0.iter().rev().fold(0, |found, eight| found << 8 | gathered(eight));
        places.extend((0..found.count_ones()).map(|_| {
            let place = first + found.trailing_zeros();
            found &= found - 1;
            place
        }));
    }
    places
}

impl Dialect {
    /// Converts some rows, given the cell at any place of a row.
    #[inline(always)]
    fn convert<'t, R: Copy>(
        &self,
        rows: impl ExactSizeIterator<Item = R> + Clone,
        cell: impl Fn(R, usize) -> &'t [u8],
        filler: &mut Filler,
    ) -> std::result::Result<(), Fault> {
        let mut first_fault: Option<Fault> = None;
        for (role, places) in self.header.present() {
            let converted = match places {
                &[place] => filler.add_text(role, rows.clone().map(|row| cell(row, place))),
                _ => filler.add_joined(role, rows.clone(), places.len(), |row, part| cell(row, places[part])),
            };
            first_fault = first_fault.into_iter().chain(converted.err()).min_by_key(|fault| fault.row);
        }
        first_fault.map_or(Ok(()), Err)
    }

    /// The quick way, for a block with no quotes and one full row on each line. Anything else, a fault included, is
    /// left to [`parse`](Self::parse).
    fn parse_plain(&self, block: &[u8], first_line: u64, lines: usize, known: &Dictionaries) -> Option<Filled> {
        let width = self.header.names.len();
        let is_odd = |at: usize| block[at] == b'"' || block.get(at + 1) != Some(&b'\n');
        if !block.ends_with(b"\n") || lines * width > block.len() || memchr2_iter(b'"', b'\r', block).any(is_odd) {
            return None;
        }
        let ends = separators(block, self.delimiter, lines * width);
        if ends.len() != lines * width + 1 || ends[1..].chunks(width).any(|row| block[row[width - 1] as usize] != b'\n')
        {
            return None;
        }
        let mut filler = Filler::new(known, self.numbers, &self.header);
        filler.reserve(&self.header, lines);
        let cell = |row: usize, place: usize| {
            let ends = &ends[row * width + place..][..2];
            &block[ends[0].wrapping_add(1) as usize..ends[1] as usize]
        };
        for first in (0..lines).step_by(GROUP) {
            self.convert(first..lines.min(first + GROUP), cell, &mut filler).ok()?;
        }
        (!filler.batch.state.contains(&glie::Model::END)).then(|| filler.finish(Place::Lines(first_line)))
    }

    fn parse(&self, block: &[u8], first_line: u64, known: &Dictionaries) -> Result<Filled> {
        let (mut reader, mut filler) = (parser(block, self.delimiter), Filler::new(known, self.numbers, &self.header));
        let (mut lines, mut line, mut counted) = (Vec::new(), first_line, 0);
        let mut rows = vec![csv::ByteRecord::new(); GROUP];
        loop {
            let (mut filled, mut misfit) = (0, None);
            while filled < GROUP && misfit.is_none() && reader.read_byte_record(&mut rows[filled]).unwrap_or(false) {
                let row = &rows[filled];
                let begins = row.position().map_or(0, |position| position.byte() as usize);
                let begins = begins + block[begins..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
                line +=
                    memchr_iter(self.line_end, &block[std::mem::replace(&mut counted, begins)..begins]).count() as u64;
                if row.iter().any(|cell| !cell.trim_ascii().is_empty()) && !self.repeats_header(row) {
                    lines.push(line);
                    misfit = self.misfit(row, &block[begins..reader.position().byte() as usize]);
                    filled += usize::from(misfit.is_none());
                }
            }
            let cell = |row: usize, place: usize| unquoted(rows[row].get(place).unwrap_or_default());
            let converted = self.convert(0..filled, cell, &mut filler);
            if let Some(fault) =
                converted.err().or(misfit.map(|message| Fault { row: lines.len() - 1, role: None, message }))
            {
                return Err(fault.at(&Place::Listed(lines), &self.header));
            }
            if filled < GROUP {
                return Ok(filler.finish(Place::Listed(lines)));
            }
        }
    }

    /// Files that were joined end to end have their header again in the middle.
    fn repeats_header(&self, row: &csv::ByteRecord) -> bool {
        row.len() == self.header.names.len()
            && row.iter().zip(&self.header.names).all(|(cell, name)| cell.trim_ascii() == name.as_bytes())
    }

    /// Why a row cannot be lined up with the header, if it cannot.
    fn misfit(&self, row: &csv::ByteRecord, raw: &[u8]) -> Option<String> {
        let names = &self.header.names;
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if row.as_slice().contains(&self.line_end) && ends_in_quotes(raw, self.delimiter) {
            return Some("a quote is opened and never closed".into());
        }
        // A row may stop early only where what it leaves out can be empty.
        let is_short = self.header.present().any(|(role, places)| {
            !role.is_flag()
                && !matches!(role, Role::Value | Role::Date)
                && places.iter().any(|&place| place >= row.len())
        });
        // 6,000 without quotes pushes the rest of its row along, which shows no other way if the last cell is empty.
        let is_split =
            |&place: &usize| row.get(place + 1).is_some_and(|cell| cell.first().is_some_and(u8::is_ascii_digit));
        let is_long = row.iter().skip(names.len()).any(|cell| !cell.trim_ascii().is_empty())
            || (row.len() > self.width
                && Role::NUMERIC.iter().flat_map(|&role| self.header.places(role)).any(is_split));
        let advice = if is_long && row.len() == self.width && row.len() == names.len() + 1 {
            "if the first cells are row names, as R writes them, save the table with row.names = FALSE; and put quotes round a cell that holds the delimiter"
        } else if is_long {
            "put quotes round a cell that holds the delimiter, such as a number with a comma"
        } else {
            "fill it in, or remove it"
        };
        (is_short || is_long).then(|| {
            format!("the row has {}, but the header has {width}; {advice}", glie::text::counted(row.len(), "cell"))
        })
    }
}
