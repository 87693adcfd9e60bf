//! A policy and its values, drawn in whichever way suits the states.

mod grid;
mod line;
mod plane;
mod tiles;
mod view;

pub(crate) use self::view::View;
