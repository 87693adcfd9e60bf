//! Fetch a passenger and take them where they want to go (Dietterich 2000), numbered as in Gymnasium's Taxi-v4.

use super::board::{Board, Direction};
use super::parameters::Parameters;
use crate::model::{Model, Rows};
use crate::space::Labels;
use crate::support::Result;

const TOWN: Board = Board { rows: 5, columns: 5 };
/// The squares of the four stands. A passenger is at one of them, or at place 4: in the taxi.
const STANDS: [usize; 4] = [0, 4, 20, 23];
const ABOARD: usize = 4;
/// The squares that have a wall on their east side.
const WALLS: [usize; 6] = [1, 6, 15, 17, 20, 22];

fn number(square: usize, passenger: usize, destination: usize) -> u32 {
    ((square * 5 + passenger) * 4 + destination) as u32
}

fn driven(square: usize, direction: Direction) -> usize {
    let next = TOWN.moved(square, direction);
    if next.abs_diff(square) == 1 && WALLS.contains(&next.min(square)) { square } else { next }
}

pub(super) fn taxi(parameters: &Parameters) -> Result<Model> {
    let slip = if parameters.flag("rainy")? { 0.2 } else { 0.0 };
    let (mut rows, mut starts) = (Rows::default(), Vec::new());
    for state in 0..500 {
        let (square, passenger, destination) = (state as usize / 20, state as usize / 4 % 5, state as usize % 4);
        for (intended, action) in
            [Direction::Down, Direction::Up, Direction::Right, Direction::Left].into_iter().zip(0..)
        {
            // A taxi that cannot move does not skid either.
            for (direction, chance) in intended.slipping(if driven(square, intended) == square { 0.0 } else { slip }) {
                rows.push(state, action, number(driven(square, direction), passenger, destination), chance, -1.0);
            }
        }
        let stand = STANDS.iter().position(|&stand| stand == square);
        match stand.filter(|&stand| stand == passenger) {
            Some(_) => rows.push(state, 4, number(square, ABOARD, destination), 1.0, -1.0),
            None => rows.push(state, 4, state, 1.0, -10.0),
        }
        match stand.filter(|_| passenger == ABOARD) {
            Some(stand) if stand == destination => {
                rows.push(state, 5, number(square, stand, destination), 1.0, 20.0);
                rows.terminate_last();
            }
            Some(stand) => rows.push(state, 5, number(square, stand, destination), 1.0, -1.0),
            None => rows.push(state, 5, state, 1.0, -10.0),
        }
        if passenger != ABOARD && passenger != destination {
            starts.push((state as usize, 1.0 / 300.0));
        }
    }
    let model = rows.build(Labels::range(500), Labels::range(6))?;
    model
        .with_action_names(["south", "north", "east", "west", "pick up", "drop off"])
        .with_start(starts)?
        .with_episode_limit(200)
}
