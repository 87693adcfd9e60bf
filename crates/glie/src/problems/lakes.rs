//! Grids whose states and actions are numbered as Gymnasium numbers them.

use super::board::{Board, Direction};
use super::parameters::Parameters;
use crate::model::{Model, Rows, Square};
use crate::space::Labels;
use crate::support::Result;

const SLIP: f64 = 2.0 / 3.0;

/// `outcome(square, direction)` gives the next square, the reward, and whether the episode ends; or nothing, if the
/// square is terminal.
fn numbered_grid(
    board: Board,
    moves: [Direction; 4],
    slip: f64,
    start: usize,
    mark: impl Fn(usize) -> Option<&'static str>,
    outcome: impl Fn(usize, Direction) -> Option<(usize, f64, bool)>,
) -> Result<Model> {
    let mut rows = Rows::default();
    for square in 0..board.squares() {
        for (intended, action) in moves.into_iter().zip(0..) {
            for (direction, chance) in intended.slipping(slip) {
                let Some((next, reward, ends)) = outcome(square, direction) else { continue };
                rows.push(square as u32, action, next as u32, chance, reward);
                if ends {
                    rows.terminate_last();
                }
            }
        }
    }
    let layout =
        board.layout(moves, |square| Square { state: Some(square as u32), mark: mark(square).map(Into::into) });
    let model = rows.build(Labels::range(board.squares()), Labels::range(4))?;
    model.with_layout(layout).with_action_names(moves.map(Direction::name)).with_start([(start, 1.0)])
}

fn lake(side: usize, holes: &[usize], episode_limit: u64, parameters: &Parameters) -> Result<Model> {
    let (board, goal) = (Board { rows: side, columns: side }, side * side - 1);
    let mark = |square: usize| if square == goal { Some("G") } else { holes.contains(&square).then_some("H") };
    let moves = [Direction::Left, Direction::Down, Direction::Right, Direction::Up];
    let outcome = |square, direction| {
        let next = board.moved(square, direction);
        mark(square).is_none().then(|| (next, f64::from(next == goal), mark(next).is_some()))
    };
    numbered_grid(board, moves, SLIP * f64::from(parameters.flag("slippery")?), 0, mark, outcome)?
        .with_episode_limit(episode_limit)
}

pub(super) fn small_lake(parameters: &Parameters) -> Result<Model> {
    lake(4, &[5, 7, 11, 12], 100, parameters)
}

pub(super) fn large_lake(parameters: &Parameters) -> Result<Model> {
    lake(8, &[19, 29, 35, 41, 42, 46, 49, 52, 54, 59], 200, parameters)
}

pub(super) fn cliff(parameters: &Parameters) -> Result<Model> {
    let (board, start, goal) = (Board { rows: 4, columns: 12 }, 36, 47);
    let mark = |square: usize| if square == goal { Some("G") } else { (square > start).then_some("C") };
    let outcome = |square, direction| match board.moved(square, direction) {
        next if mark(next) == Some("C") => Some((start, -100.0, false)),
        next => Some((next, -1.0, next == goal)),
    };
    numbered_grid(board, Direction::CLOCKWISE, SLIP * f64::from(parameters.flag("slippery")?), start, mark, outcome)
}

pub(super) fn windy_grid(_: &Parameters) -> Result<Model> {
    const WIND: [usize; 10] = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0];
    let (board, start, goal) = (Board { rows: 7, columns: 10 }, 30, 37);
    let outcome = |square: usize, direction| {
        let blown = (0..WIND[square % 10]).fold(square, |square, _| board.moved(square, Direction::Up));
        // A move down cancels a gust before the edge of the board can.
        let next = match direction {
            Direction::Down if WIND[square % 10] > 0 => {
                (1..WIND[square % 10]).fold(square, |square, _| board.moved(square, Direction::Up))
            }
            _ => board.moved(blown, direction),
        };
        (square != goal).then_some((next, -1.0, next == goal))
    };
    numbered_grid(board, Direction::CLOCKWISE, 0.0, start, |square| (square == goal).then_some("G"), outcome)
}
