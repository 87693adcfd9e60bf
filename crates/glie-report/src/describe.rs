//! What every result can say of itself.

use crate::figure::Figure;
use crate::summary::Summary;

/// A result that can be put into words and pictures.
pub trait Describe {
    /// The answer in a few lines, with tables of at most `rows` rows.
    fn summary_of(&self, rows: usize) -> Summary;

    /// The answer in a few lines, short enough for a terminal.
    fn summary(&self) -> Summary {
        self.summary_of(12)
    }

    /// The figures that fit this result.
    fn figures(&self) -> Vec<Figure> {
        Vec::new()
    }

    /// The settings that reproduce it.
    fn settings(&self) -> glie::settings::Named;

    /// What it rests on, as lists with titles.
    fn background(&self) -> Vec<(&'static str, Vec<String>)> {
        Vec::new()
    }
}
