//! Pictures.

pub(crate) mod chart;
pub(crate) mod heat;
mod scene;

pub(crate) use self::chart::{Chart, Row, intervals};
pub(crate) use self::heat::{Axis, Cell, Heat, Scale};
pub use self::scene::Figure;
pub(crate) use self::scene::Figures;
