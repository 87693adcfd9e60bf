//! The saved form of labels.

use std::sync::Arc;

use super::combinations::Combinations;
use super::label::Label;
use super::labels::{Labels, Listed};
use crate::support::saved_forms;

saved_forms! {
    Labels { len: usize, listed: Option<Arc<Listed>>, #[serde(default)] combinations: Option<Arc<Combinations>> }
    Listed { labels: Vec<Label>; exact, by_spelling, kinds }
}
