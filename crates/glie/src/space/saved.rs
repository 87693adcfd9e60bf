//! The saved form of labels.

use std::sync::Arc;

use super::label::Label;
use super::labels::{Labels, Listed};
use crate::support::saved_forms;

saved_forms! {
    Labels { len: usize, listed: Option<Arc<Listed>> }
    Listed { labels: Vec<Label>; exact, by_spelling, kinds }
}
