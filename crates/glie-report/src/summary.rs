//! A result in words.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use glie::text;
use glie::text::shortened;

/// A short table of text.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// What it shows.
    pub title: String,
    /// The name of each column, and whether it holds numbers.
    pub columns: Vec<(String, bool)>,
    /// The rows that are shown.
    pub rows: Vec<Vec<String>>,
    /// How many more there are.
    pub hidden: usize,
}

impl Listing {
    /// The first `most` of `total` rows. A column whose name begins with `#` holds numbers.
    pub fn new(
        title: &str,
        columns: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
        total: usize,
        most: usize,
    ) -> Self {
        let columns = columns.iter().map(|name| (name.trim_start_matches('#').into(), name.starts_with('#'))).collect();
        let rows: Vec<Vec<_>> = rows.take(most).map(|row| row.iter().map(|cell| shortened(cell)).collect()).collect();
        Self { title: title.into(), columns, hidden: total - rows.len(), rows }
    }

    /// The line that stands for the rows that are not shown.
    pub(crate) fn rest(&self) -> Option<String> {
        (self.hidden > 0).then(|| format!("… and {} more", text::count(self.hidden as f64)))
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(self.columns.iter().map(|column| &column.0)).add_rows(&self.rows);
        for (column, &(_, is_numeric)) in table.column_iter_mut().zip(&self.columns) {
            column.set_padding((2, 0)).set_cell_alignment(if is_numeric {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        write!(out, "{}\n{}", self.title, table.trim_fmt())?;
        self.rest().into_iter().try_for_each(|rest| write!(out, "\n  {rest}"))
    }
}

/// A result in a few lines. It prints as the command line shows it.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// What was done, to what.
    pub title: String,
    /// The answer, in a sentence.
    pub headline: String,
    /// What the reader must know to trust it.
    pub notes: Vec<String>,
    /// Further figures, each with its name.
    pub facts: Vec<(String, String)>,
    /// The policy as arrows, for a grid.
    pub arrows: Option<String>,
    /// Tables.
    pub listings: Vec<Listing>,
}

impl Summary {
    pub(crate) fn new(title: String, headline: String) -> Self {
        Self { title, headline, ..Self::default() }
    }

    /// Adds a note, if it `applies`.
    pub(crate) fn note(&mut self, applies: bool, note: impl Into<String>) {
        self.notes.extend(applies.then(|| note.into()));
    }

    pub(crate) fn fact(&mut self, name: &str, value: impl Into<String>) {
        self.facts.push((name.into(), value.into()));
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n\n{}", self.title, self.headline)?;
        self.notes.iter().try_for_each(|note| write!(out, "\n{note}"))?;
        let width = self.facts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        for (index, (name, value)) in self.facts.iter().enumerate() {
            write!(out, "{}\n  {name:width$}  {value}", if index == 0 { "\n" } else { "" })?;
        }
        self.arrows.iter().try_for_each(|arrows| write!(out, "\n\n{arrows}"))?;
        self.listings.iter().try_for_each(|listing| write!(out, "\n\n{listing}"))
    }
}
