//! Numbering the labels of a table while several threads read it.
//!
//! Threads only look labels up. Each keeps those that it does not find, and they are added afterwards in the order of
//! the file, so the numbering does not depend on the threads.

use foldhash::HashMap;
use glie::lookup::Lookup;
use glie::{Label, Model};
use indexmap::{IndexMap, IndexSet};
use unicode_normalization::UnicodeNormalization;

use crate::limits;
use crate::write::FORMULA_STARTS;

/// Joins the cells of a label that spans several columns.
pub(super) const JOINER: u8 = 0x1f;
/// Marks a number that is only local to one batch so far.
const LOCAL: u32 = 1 << 31;
/// Whole numbers below this are looked up in a plain array.
const SMALL: u64 = 1 << 24;
pub(crate) const ENCODING_ADVICE: &str =
    "this is not UTF-8 text; save the file as \"CSV UTF-8\", or as a workbook (.xlsx)";

/// A cell as it is looked up.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Small(u32),
    Short(Short),
    Long(Box<[u8]>),
    Typed(Label),
}

/// Up to 16 bytes as two words that may overlap, which compare without a call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Short([u64; 2], u8);

impl std::hash::Hash for Short {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.0[0]);
        state.write_u64(self.0[1] ^ u64::from(self.1));
    }
}

impl Short {
    #[inline(always)]
    fn of(cell: &[u8]) -> Option<Self> {
        let words = match (cell.first_chunk().zip(cell.last_chunk()), cell.first_chunk().zip(cell.last_chunk())) {
            _ if cell.len() > 16 => return None,
            (Some((first, last)), _) => [u64::from_le_bytes(*first), u64::from_le_bytes(*last)],
            (_, Some((first, last))) => [u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into()],
            _ => [cell.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0],
        };
        Some(Self(words, cell.len() as u8))
    }
}

/// A whole number written in the usual way, with no sign or leading zero.
#[inline(always)]
fn small(cell: &[u8]) -> Option<u32> {
    if cell.len() > 8 || (cell.len() > 1 && cell[0] == b'0') {
        return None;
    }
    let number =
        cell.iter().try_fold(0, |number, &byte| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0')))?;
    (u64::from(number) < SMALL).then_some(number)
}

/// One cell's text as a label. A whole number in its usual form is an integer for now, and `3.0` is `3`.
fn part(cell: &str) -> Label {
    let cell = cell.trim();
    let cell = cell
        .strip_prefix('\'')
        .filter(|rest| rest.bytes().next().is_some_and(|first| FORMULA_STARTS.contains(&first)))
        .unwrap_or(cell);
    // An accent can be typed as part of its letter or after it.
    let text = || if cell.is_ascii() { cell.into() } else { cell.nfc().collect::<String>().into() };
    let is_zeros = |(_, decimals): &(&str, &str)| !decimals.is_empty() && decimals.bytes().all(|digit| digit == b'0');
    let digits = cell.split_once('.').filter(is_zeros).map_or(cell, |(digits, _)| digits).replace('\u{2212}', "-");
    digits.parse().ok().filter(|whole: &i64| whole.to_string() == digits).map_or_else(text, Label::Int)
}

#[derive(Default)]
pub(crate) struct Dictionary {
    labels: IndexSet<Label, foldhash::fast::RandomState>,
    small: Vec<u32>,
    short: Lookup<Short>,
    long: HashMap<Box<[u8]>, u32>,
    has_text: bool,
    is_typed: bool,
    /// The numbers of labels such as `NA`.
    missing: Vec<u32>,
}

/// One thread's view of a dictionary.
pub(super) struct Coder<'a> {
    known: &'a Dictionary,
    new: NewLabels,
}

#[derive(Default)]
pub(super) struct NewLabels(IndexMap<Key, Label, foldhash::fast::RandomState>);

impl<'a> Coder<'a> {
    pub fn new(known: &'a Dictionary) -> Self {
        Self { known, new: NewLabels::default() }
    }

    pub fn finish(self) -> NewLabels {
        self.new
    }

    /// Whether looking labels up means waiting on memory.
    pub fn is_large(&self) -> bool {
        self.known.short.is_large()
    }

    /// Gets ready to look up `cell`.
    #[inline(always)]
    pub fn expect(&self, cell: &[u8]) {
        Short::of(cell).into_iter().for_each(|short| self.known.short.expect(&short));
    }

    /// The number of a cell's label, or `Model::END` if it is empty.
    #[inline(always)]
    pub fn text(&mut self, cell: &[u8]) -> Result<u32, String> {
        if cell.is_empty() {
            return Ok(Model::END);
        }
        if let Some(whole) = small(cell) {
            return Ok(self.int(whole.into()));
        }
        let found = match Short::of(cell) {
            Some(short) => self.known.short.get(&short),
            None => self.known.long.get(cell).copied(),
        };
        found.map_or_else(|| self.new_text(cell), Ok)
    }

    #[inline(never)]
    fn new_text(&mut self, cell: &[u8]) -> Result<u32, String> {
        let key = Short::of(cell).map_or_else(|| Key::Long(cell.into()), Key::Short);
        if let Some(index) = self.new.0.get_index_of(&key) {
            return Ok(LOCAL | index as u32);
        }
        if cell.len() > limits::LABEL {
            return Err(format!(
                "the label is {} bytes long, past the limit of {}; is a quote left open?",
                cell.len(),
                limits::LABEL
            ));
        }
        let text =
            str::from_utf8(cell).ok().filter(|text| !text.contains(['\0', '\u{fffd}'])).ok_or(ENCODING_ADVICE)?;
        let parts = text.split(char::from(JOINER));
        let label = match (parts.clone().filter(|part| part.trim().is_empty()).count(), parts.clone().count()) {
            (empty, all) if empty == all => return Ok(Model::END),
            (0, 1) => part(text),
            (0, _) => Label::Tuple(parts.map(part).collect()),
            _ => {
                let cells = glie::text::shortened(&text.replace(char::from(JOINER), "', '"));
                return Err(format!(
                    "only some of the cells '{cells}' are filled in; give a missing value a name, such as 'unknown'"
                ));
            }
        };
        Ok(LOCAL | self.new.0.insert_full(key, label).0 as u32)
    }

    #[inline(always)]
    pub fn int(&mut self, whole: i64) -> u32 {
        match self.known.small.get(whole as usize) {
            Some(&code) if code != Model::END => code,
            _ if (whole as u64) < SMALL => {
                LOCAL | self.new.0.insert_full(Key::Small(whole as u32), Label::Int(whole)).0 as u32
            }
            _ => self.label(Label::Int(whole)),
        }
    }

    /// The number of a label that came with its type.
    pub fn label(&mut self, label: Label) -> u32 {
        match self.known.labels.get_index_of(&label) {
            Some(code) => code as u32,
            None => LOCAL | self.new.0.insert_full(Key::Typed(label.clone()), label).0 as u32,
        }
    }
}

impl Dictionary {
    /// Takes in one thread's new labels, and gives them their lasting numbers in `columns`.
    pub(super) fn absorb(&mut self, new: NewLabels, columns: &mut [&mut Vec<u32>]) {
        if new.0.is_empty() {
            return;
        }
        let add = |(key, label): (Key, Label)| {
            let is_missing = matches!(&label, Label::Text(text) if glie::typos::is_missing(text));
            self.has_text |= !is_missing && label.number().is_none();
            let (code, is_new) = self.labels.insert_full(label);
            let code = code as u32;
            self.missing.extend((is_missing && is_new).then_some(code));
            match key {
                Key::Small(whole) => {
                    self.small.resize(self.small.len().max(whole as usize + 1), Model::END);
                    self.small[whole as usize] = code;
                }
                Key::Short(short) => _ = self.short.entry(short, || (code, ())),
                Key::Long(long) => _ = self.long.insert(long, code),
                Key::Typed(label) => self.is_typed |= !matches!(label, Label::Int(_)),
            }
            code
        };
        let codes: Vec<_> = new.0.into_iter().map(add).collect();
        for code in columns
            .iter_mut()
            .flat_map(|column| column.iter_mut())
            .filter(|code| **code & LOCAL != 0 && **code != Model::END)
        {
            *code = codes[(*code & !LOCAL) as usize];
        }
    }

    /// Among labels that are otherwise all numbers, `NA` and its like are R's and SQL's empty cells.
    pub(super) fn blank_missing(&self, column: &mut [u32]) {
        if !self.has_text && !self.missing.is_empty() {
            column.iter_mut().filter(|code| self.missing.contains(code)).for_each(|code| *code = Model::END);
        }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The labels by number. Where a variable has any text, its whole numbers are text too.
    pub fn into_labels(self) -> Vec<Label> {
        let mut labels: Vec<_> = self.labels.into_iter().collect();
        if !self.has_text {
            // Blanked labels become copies of a real one, and merge with it later.
            let real = labels.iter().find(|label| label.number().is_some()).cloned();
            self.missing.iter().zip(real.iter().cycle()).for_each(|(&code, real)| labels[code as usize] = real.clone());
        } else if !self.is_typed {
            let width = labels.iter().map(|label| label.parts().len()).max().unwrap_or(0);
            let is_text: Vec<_> = (0..width)
                .map(|index| labels.iter().any(|label| matches!(label.parts().get(index), Some(Label::Text(_)))))
                .collect();
            let as_read = |(part, &is_text): (&Label, &bool)| {
                if is_text && part.number().is_some() { part.to_string().into() } else { part.clone() }
            };
            for label in &mut labels {
                *label = match &*label {
                    Label::Tuple(parts) => Label::Tuple(parts.iter().zip(&is_text).map(as_read).collect()),
                    single => as_read((single, &is_text[0])),
                };
            }
        }
        labels
    }
}
