//! What the user may say about a table.

use glie::Settings;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The decimal mark of a text table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// Go by the numbers, and refuse one that could be read either way.
    #[default]
    Auto,
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

/// How to read a table that does not explain itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableSettings {
    /// The columns that play a role, such as `state`. Several make up one state, and none leaves the role out.
    /// Those under `ignore` play none, whatever their names suggest.
    pub columns: IndexMap<String, Vec<String>>,
    /// The decimal mark.
    pub decimal: Decimal,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
}

impl Settings for TableSettings {}
