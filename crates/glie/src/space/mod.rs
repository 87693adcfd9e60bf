//! States, actions and observations.

mod bins;
mod combinations;
mod label;
mod labels;
mod levels;
mod observation;
mod product;
mod saved;
mod spelling;
mod state_index;
pub mod typing;
pub mod typos;
mod variable;
mod variable_kinds;

pub use self::bins::{BinSettings, Bins, Cut};
pub(crate) use self::bins::{ensure_width, range_of};
pub use self::label::Label;
pub use self::labels::Labels;
pub(crate) use self::labels::{Interner, State, distinct, named_state};
pub use self::levels::action_levels;
pub(crate) use self::observation::Part;
pub use self::observation::{Observation, Point};
pub use self::product::Product;
pub(crate) use self::state_index::StateIndex;
pub(crate) use self::typing::{renumber, settle};
pub(crate) use self::typos::folded;
pub use self::variable::Variable;
pub use self::variable_kinds::VariableKind;
pub(crate) use self::variable_kinds::reordering;
