//! How a grid world is drawn.

use serde::{Deserialize, Serialize};

/// Where a grid's states lie, for drawing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// How many squares make a row.
    pub columns: usize,
    /// The squares, row by row from the top.
    pub squares: Vec<Square>,
    /// The arrow of each action.
    pub arrows: Vec<char>,
}

/// One square of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Square {
    /// Its state. A wall has none.
    pub state: Option<u32>,
    /// What is shown there in place of an arrow, such as `G` for a goal.
    pub mark: Option<Box<str>>,
}
