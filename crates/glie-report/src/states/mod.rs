//! A policy and its values, drawn in whichever way suits the states.

mod function;
mod grid;
mod line;
mod plane;
mod view;

pub(crate) use self::view::View;
