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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
        (0..tiles.squares.into())
            .filter_map(|square| char::from_digit(tiles.at(square) as u32, 16))
            .collect::<String>()
            .into()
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
    type State = Arrangement;
    type Action = &'static str;

    fn start(&mut self) -> Arrangement {
        self.start
    }

    fn actions(&mut self, &tiles: &Arrangement) -> Result<Vec<&'static str>> {
        Ok(if self.distance(tiles) == 0 {
            Vec::new()
        } else {
            self.moves(tiles).map(|(direction, _)| direction.name()).collect()
        })
    }

    fn transitions(&mut self, &tiles: &Arrangement, &action: &&'static str) -> Result<Vec<(f64, Arrangement, f64)>> {
        let moved = self.moves(tiles).filter(|(direction, _)| direction.name() == action);
        Ok(moved.flat_map(|(_, next)| [(1.0 - self.slip, next, -1.0), (self.slip, tiles, -1.0)]).collect())
    }

    fn estimate(&mut self, &tiles: &Arrangement, discount: f64) -> Result<Option<f64>> {
        // Each move takes a geometric number of tries.
        let (cost, kept) =
            (1.0 / (1.0 - discount * self.slip), discount * (1.0 - self.slip) / (1.0 - discount * self.slip));
        Ok(Some((0..self.distance(tiles)).fold(0.0, |value, _| kept * value - cost)))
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
