//! The saved forms of action values.

use super::table::{Cell, RowHeader, Table};
use super::tiles::{Cuts, LANES, Tiles};
use crate::support::saved_forms;

saved_forms! {
    Table { headers: Vec<RowHeader>, cells: Vec<Cell> }
    RowHeader { first: u32, actions: u32, best: [u32; 2], max: f64, runner_up: f64, visits: f64 }
    Cell { q: f64, tries: f64 }
    Tiles { ranges: Vec<(f64, f64)>, tilings: usize, cuts: Vec<Cuts>, actions: usize, weights: Vec<[f32; 4]> }
    Cuts { boxes: [f32; LANES], offset: [f32; LANES], multiplier: [u32; LANES] }
}
