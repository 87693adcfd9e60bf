//! What each criterion adds to the methods.

pub(crate) mod average;
mod gain_bound;
pub(crate) mod horizon;
pub(crate) mod total;

pub(crate) use self::total::Endless;
