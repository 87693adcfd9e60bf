//! The sliding puzzle, with tiles that may stick: a goal-directed problem far too large to list.

use rand::SeedableRng;

use super::board::{Board, Direction};
use super::parameters::Parameters;
use super::problem::Problem;
use crate::model::Rules;
use crate::space::Label;
use crate::support::{Result, Rng, any_of, invalid};

/// A sliding puzzle. An action moves the gap, costs 1, and fails with the chance `slip`.
#[derive(Clone, Debug)]
struct Puzzle {
    rows: usize,
    columns: usize,
    slip: f64,
    start: Arrangement,
}

/// The tile on each square, row by row, as hexadecimal digits. 0 is the gap, and belongs in the first square.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Arrangement {
    digits: u64,
    squares: u8,
}

impl Arrangement {
    fn at(self, square: usize) -> usize {
        (self.digits >> (4 * square) & 15) as usize
    }

    fn gap(self) -> usize {
        (0..16).find(|&square| self.at(square) == 0).unwrap_or_default()
    }
}

impl From<Arrangement> for Label {
    fn from(tiles: Arrangement) -> Self {
        let digits: [u8; 16] = std::array::from_fn(|square| b"0123456789abcdef"[tiles.at(square)]);
        String::from_utf8_lossy(&digits[..tiles.squares.into()]).as_ref().into()
    }
}

impl From<&Label> for Arrangement {
    fn from(state: &Label) -> Self {
        let text = state.as_str().unwrap_or_default();
        let tiles = text.chars().rev().filter_map(|digit| digit.to_digit(16));
        Self { digits: tiles.fold(0, |digits, tile| digits << 4 | u64::from(tile)), squares: text.len() as u8 }
    }
}

impl Puzzle {
    fn moves(&self, tiles: Arrangement) -> impl Iterator<Item = (Direction, Arrangement)> + use<> {
        let (board, gap) = (Board { rows: self.rows, columns: self.columns }, tiles.gap());
        Direction::CLOCKWISE.into_iter().filter_map(move |direction| {
            let from = board.moved(gap, direction);
            let tile = tiles.at(from) as u64;
            (from != gap).then_some((
                direction,
                Arrangement { digits: tiles.digits ^ tile << (4 * from) ^ tile << (4 * gap), ..tiles },
            ))
        })
    }

    /// The moves that the tiles would need if they did not block each other.
    fn distance(&self, tiles: Arrangement) -> usize {
        let apart = |a: usize, b: usize| {
            (a / self.columns).abs_diff(b / self.columns) + (a % self.columns).abs_diff(b % self.columns)
        };
        (0..tiles.squares.into())
            .filter(|&square| tiles.at(square) != 0)
            .map(|square| apart(square, tiles.at(square)))
            .sum()
    }
}

impl Rules for Puzzle {
    type State = Label;
    type Action = Label;

    fn start(&mut self) -> Label {
        self.start.into()
    }

    fn actions(&mut self, state: &Label) -> Result<Vec<Label>> {
        let moves = Some(state.into())
            .filter(|&tiles| self.distance(tiles) > 0)
            .into_iter()
            .flat_map(|tiles| self.moves(tiles));
        Ok(moves.map(|(direction, _)| direction.name().into()).collect())
    }

    fn transitions(&mut self, state: &Label, action: &Label) -> Result<Vec<(f64, Label, f64)>> {
        let moved = self.moves(state.into()).filter(|(direction, _)| Some(direction.name()) == action.as_str());
        Ok(moved
            .flat_map(|(_, next)| [(1.0 - self.slip, next.into(), -1.0), (self.slip, state.clone(), -1.0)])
            .collect())
    }

    fn estimate(&mut self, state: &Label, discount: f64) -> Result<Option<f64>> {
        // Each move takes a geometric number of tries.
        let (cost, kept) =
            (1.0 / (1.0 - discount * self.slip), discount * (1.0 - self.slip) / (1.0 - discount * self.slip));
        Ok(Some((0..self.distance(state.into())).fold(0.0, |value, _| kept * value - cost)))
    }

    fn discount(&self) -> Option<f64> {
        Some(1.0)
    }

    fn name(&self) -> Option<&str> {
        Some("sliding-puzzle")
    }

    fn size(&self) -> Option<f64> {
        Some((3..=self.rows * self.columns).map(|factor| factor as f64).product())
    }
}

pub(super) fn puzzle(parameters: &Parameters) -> Result<Problem> {
    let (rows, columns) = (parameters.count("rows", 2..=4)?, parameters.count("columns", 2..=4)?);
    let digits = (0..(rows * columns) as u64).fold(0, |digits, square| digits | square << (4 * square));
    let start = Arrangement { digits, squares: (rows * columns) as u8 };
    let mut puzzle = Puzzle { rows, columns, slip: parameters.chance("slip")?, start };
    if puzzle.slip == 1.0 {
        invalid!("slip is 1, so no tile would ever move; it must be below 1");
    }
    let rng = &mut Rng::seed_from_u64(parameters.count("seed", 0..=usize::MAX)? as u64);
    let mut before = start;
    for _ in 0..parameters.count("shuffles", 1..=1_000_000)? {
        let onward: Vec<_> = puzzle.moves(puzzle.start).map(|(_, next)| next).filter(|&next| next != before).collect();
        before = std::mem::replace(&mut puzzle.start, onward[any_of(onward.len(), rng)]);
    }
    Ok(Problem::Rules(Box::new(puzzle)))
}
