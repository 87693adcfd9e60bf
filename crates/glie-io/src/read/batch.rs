//! Some rows of a table, by role.

use std::hash::BuildHasher;

use glie::Error;
use glie::typos::is_missing;

use super::cell::{Numbers, parse_date, parse_flag};
use super::dictionary::{Coder, Dictionary, JOINER, NewLabels};
use super::header::Header;
use super::role::{Purpose, Role};

/// Cells of text are converted this many at a time, a column at a time, so that lookups overlap.
pub(super) const GROUP: usize = 256;
/// Labels are fetched this far ahead. Asked for many more at once, the processor drops some.
const AHEAD: usize = 16;

/// Where a batch's rows stand in their file.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// Consecutive lines of text, from this one.
    Lines(u64),
    /// These lines of text.
    Listed(Vec<u64>),
    /// Consecutive rows of a table that has no lines, from this one.
    Rows(u64),
}

impl Place {
    pub fn of(&self, row: usize) -> String {
        match self {
            Self::Lines(first) => format!("line {}", first + row as u64),
            Self::Listed(lines) => format!("line {}", lines.get(row).or(lines.last()).unwrap_or(&0)),
            Self::Rows(first) => format!("row {}", first + row as u64),
        }
    }
}

/// A role that the table lacks has an empty column.
#[derive(Default)]
pub(crate) struct Batch {
    pub state: Vec<u32>,
    pub action: Vec<u32>,
    pub next: Vec<u32>,
    pub fallback: Vec<u32>,
    pub episode: Vec<u64>,
    pub numbers: [Vec<f64>; Role::COUNT],
    pub flags: [Vec<bool>; Role::COUNT],
}

#[derive(Default)]
pub(crate) struct Dictionaries {
    pub states: Dictionary,
    pub actions: Dictionary,
}

/// A batch as one thread fills it.
pub(super) struct Filler<'a> {
    pub batch: Batch,
    pub states: Coder<'a>,
    pub actions: Coder<'a>,
    pub numbers: Numbers,
    is_log: bool,
}

/// A batch whose new labels are not numbered yet.
pub(super) struct Filled {
    batch: Batch,
    new: [NewLabels; 2],
    pub place: Place,
}

/// What is wrong with one cell.
pub(super) struct Fault {
    pub row: usize,
    pub role: Option<Role>,
    pub message: String,
}

pub(super) fn must_be_filled(role: Role) -> String {
    format!("the {} is empty; fill it in, with 0 if there is none", role.name())
}

/// Episodes are only told apart, never listed, so a hash serves for their id. A whole number is its own, so that an
/// episode falls into the same fold whatever kind of file it is in.
pub(super) fn episode_id(cell: &[u8]) -> Result<u64, String> {
    let cell = if cell.is_ascii() { cell } else { str::from_utf8(cell).map_or(cell, |text| text.trim().as_bytes()) };
    let cell = cell.strip_suffix(b".0").unwrap_or(cell);
    if cell.is_empty() {
        Err("the episode is empty; fill it in on every row".into())
    } else if cell.len() < 19 && (cell[0] != b'0' || cell.len() == 1) && cell.iter().all(u8::is_ascii_digit) {
        Ok(cell.iter().fold(0, |id, digit| 10 * id + u64::from(digit - b'0')))
    } else {
        Ok(foldhash::quality::FixedState::default().hash_one(cell))
    }
}

impl<'a> Filler<'a> {
    pub fn new(known: &'a Dictionaries, numbers: Numbers, header: &Header) -> Self {
        Self {
            batch: Batch::default(),
            states: Coder::new(&known.states),
            actions: Coder::new(&known.actions),
            numbers,
            is_log: header.purpose == Purpose::Log,
        }
    }

    /// What an empty cell stands for, where one is allowed. A log's closing rows have no reward.
    pub fn when_empty(&self, role: Role) -> Option<f64> {
        match role {
            Role::Probability | Role::StepsLeft => Some(1.0),
            Role::Value | Role::Date | Role::Propensity => Some(f64::NAN),
            Role::Reward | Role::Cost if self.is_log => Some(f64::NAN),
            _ => None,
        }
    }

    /// The coder and the column of a role that holds labels.
    #[inline(always)]
    pub fn labels(&mut self, role: Role) -> Option<(&mut Coder<'a>, &mut Vec<u32>)> {
        match role {
            Role::State => Some((&mut self.states, &mut self.batch.state)),
            Role::NextState => Some((&mut self.states, &mut self.batch.next)),
            Role::Action => Some((&mut self.actions, &mut self.batch.action)),
            Role::Fallback => Some((&mut self.actions, &mut self.batch.fallback)),
            _ => None,
        }
    }

    /// Adds cells of text to a role's column.
    #[inline(always)]
    pub fn add_text<'c>(
        &mut self,
        role: Role,
        cells: impl ExactSizeIterator<Item = &'c [u8]> + Clone,
    ) -> Result<(), Fault> {
        #[inline(always)]
        fn fill<'c, T>(
            column: &mut Vec<T>,
            role: Role,
            cells: impl ExactSizeIterator<Item = &'c [u8]>,
            mut read: impl FnMut(&'c [u8]) -> Result<T, String>,
        ) -> Result<(), Fault> {
            column.reserve(cells.len());
            for cell in cells {
                column.push(read(cell.trim_ascii()).map_err(|message| Fault {
                    row: column.len(),
                    role: Some(role),
                    message,
                })?);
            }
            Ok(())
        }
        let (numbers, when_empty) = (self.numbers, self.when_empty(role));
        match self.labels(role) {
            Some((coder, column)) => {
                let mut later = cells.clone().take(if coder.is_large() { usize::MAX } else { 0 });
                later.by_ref().take(AHEAD).for_each(|cell| coder.expect(cell));
                fill(
                    column,
                    role,
                    cells,
                    #[inline(always)]
                    |cell| {
                        later.next().into_iter().for_each(|cell| coder.expect(cell));
                        coder.text(cell)
                    },
                )
            }
            None if role == Role::Episode => fill(&mut self.batch.episode, role, cells, episode_id),
            None if role.is_flag() => fill(&mut self.batch.flags[role as usize], role, cells, parse_flag),
            None if role == Role::Date => fill(&mut self.batch.numbers[role as usize], role, cells, |cell| {
                Ok(parse_date(cell).or_else(|| fast_float2::parse(cell).ok()).unwrap_or(f64::NAN))
            }),
            None if role == Role::Step => {
                fill(&mut self.batch.numbers[role as usize], role, cells, |cell| numbers.step(cell))
            }
            None => {
                // All the rows of a pair often have one reward, and a long number is slow to parse.
                let mut last: (&[u8], f64) = (&[], 0.0);
                fill(
                    &mut self.batch.numbers[role as usize],
                    role,
                    cells,
                    #[inline(always)]
                    |cell| {
                        if cell.len() < 12 || cell.first_chunk::<8>() != last.0.first_chunk() || cell != last.0 {
                            let is_gap =
                                || when_empty.is_some_and(f64::is_nan) && str::from_utf8(cell).is_ok_and(is_missing);
                            let number =
                                numbers.parse(cell).or_else(|fault| if is_gap() { Ok(None) } else { Err(fault) })?;
                            last = (cell, number.or(when_empty).ok_or_else(|| must_be_filled(role))?);
                        }
                        Ok(last.1)
                    },
                )
            }
        }
    }

    /// Adds labels that each span `parts` cells, given any part of a row.
    pub fn add_joined<'c, R: Copy>(
        &mut self,
        role: Role,
        rows: impl Iterator<Item = R>,
        parts: usize,
        cell: impl Fn(R, usize) -> &'c [u8],
    ) -> Result<(), Fault> {
        let (mut joined, mut ends) = (Vec::new(), vec![0]);
        for row in rows {
            for part in 0..parts {
                joined.extend_from_slice(cell(row, part).trim_ascii());
                joined.push(JOINER);
            }
            joined.pop();
            ends.push(joined.len());
        }
        self.add_text(role, ends.windows(2).map(|ends| &joined[ends[0]..ends[1]]))
    }

    /// Makes room for this many rows.
    pub fn reserve(&mut self, header: &Header, rows: usize) {
        for (role, _) in header.present() {
            match self.labels(role) {
                Some((_, column)) => column.reserve(rows),
                None => self.batch.numbers[role as usize].reserve(rows),
            }
        }
    }

    pub fn finish(self, place: Place) -> Filled {
        Filled { batch: self.batch, new: [self.states.finish(), self.actions.finish()], place }
    }
}

impl Filled {
    /// Numbers the new labels.
    pub fn settle(self, known: &mut Dictionaries) -> (Batch, Place) {
        let Self { mut batch, new: [states, actions], place } = self;
        known.states.absorb(states, &mut [&mut batch.state, &mut batch.next]);
        known.actions.absorb(actions, &mut [&mut batch.action, &mut batch.fallback]);
        [&mut batch.state, &mut batch.next].into_iter().for_each(|column| known.states.blank_missing(column));
        known.actions.blank_missing(&mut batch.action);
        (batch, place)
    }
}

impl Batch {
    pub fn numbers(&self, role: Role) -> Option<&[f64]> {
        Some(&self.numbers[role as usize][..]).filter(|column| !column.is_empty())
    }

    pub fn flags(&self, role: Role) -> Option<&[bool]> {
        Some(&self.flags[role as usize][..]).filter(|column| !column.is_empty())
    }
}

impl Fault {
    pub fn at(self, place: &Place, header: &Header) -> Error {
        let column = self.role.map_or(String::new(), |role| format!(", column '{}'", header.name_of(role)));
        Error::Invalid(format!("{}{column}: {}", place.of(self.row), self.message))
    }
}
