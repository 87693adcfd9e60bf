//! Models and properties in the PRISM language (Kwiatkowska, Norman and Parker 2011).

mod model_grammar;
mod modules;
mod objective;
mod parse;
mod property_grammar;
mod reader;
mod scope;
mod syntax;
mod token;
mod translate;

pub use self::reader::{is_prism, read_prism};
pub use self::translate::PrismSettings;
