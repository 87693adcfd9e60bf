//! The geometry that grid worlds share, and how they are drawn.

use crate::model::{Layout, Square};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Up,
    Right,
    Down,
    Left,
}

impl Direction {
    pub const CLOCKWISE: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    pub fn name(self) -> &'static str {
        ["up", "right", "down", "left"][self as usize]
    }

    pub fn arrow(self) -> char {
        ['↑', '→', '↓', '←'][self as usize]
    }

    /// Where a move really goes, with each chance, when it slips to either side with chance `slip` in all.
    pub fn slipping(self, slip: f64) -> impl Iterator<Item = (Self, f64)> {
        let turned = |quarters: usize| Self::CLOCKWISE[(self as usize + quarters) % 4];
        [(turned(3), slip / 2.0), (self, 1.0 - slip), (turned(1), slip / 2.0)].into_iter().filter(|way| way.1 > 0.0)
    }
}

/// Squares are numbered row by row from the top left.
#[derive(Clone, Copy)]
pub(super) struct Board {
    pub rows: usize,
    pub columns: usize,
}

impl Board {
    pub fn squares(self) -> usize {
        self.rows * self.columns
    }

    /// The square next to `square`, or the same one at the edge.
    pub fn moved(self, square: usize, direction: Direction) -> usize {
        let (row, column) = (square / self.columns, square % self.columns);
        match direction {
            Direction::Up if row > 0 => square - self.columns,
            Direction::Right if column + 1 < self.columns => square + 1,
            Direction::Down if row + 1 < self.rows => square + self.columns,
            Direction::Left if column > 0 => square - 1,
            _ => square,
        }
    }

    pub fn layout(self, moves: [Direction; 4], square: impl Fn(usize) -> Square) -> Layout {
        Layout {
            columns: self.columns,
            squares: (0..self.squares()).map(square).collect(),
            arrows: moves.map(Direction::arrow).into(),
        }
    }
}
