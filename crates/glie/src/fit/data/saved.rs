//! The saved form of counts. The fields with defaults are new in format 2.

use super::counts::{Counts, Episodes};
use super::excerpt::{Excerpt, Record};
use super::groups::{GROUPS, Groups};
use super::tally::{Key, Tally};
use crate::space::Label;
use crate::support::saved_forms;

saved_forms! {
    Counts {
        states: Vec<Label>, actions: Vec<Label>, tallies: Vec<(Key, Tally)>, starts: Vec<f64>, episodes: Episodes,
        is_cost: bool, variables: Vec<String>, parts: Vec<u64>, #[serde(default)] weighted: Vec<(Key, Tally)>,
        #[serde(default)] excerpt: Excerpt, #[serde(default)] pieces: Option<[f64; GROUPS]>,
        #[serde(default)] files: Vec<String>, #[serde(default)] has_unread_dates: bool,
    }
    Episodes { rows: f64, has_endings: bool, breaks: f64, longest: (f64, f64) }
    Tally {
        count: f64, origin: f64, sum: f64, squares: f64, extremes: [f64; 2], #[serde(default)] cubes: Option<f64>,
        #[serde(default)] groups: Groups,
    }
    Groups { usual: [u8; GROUPS], present: u32, others: Vec<[f64; 2]> }
    Excerpt { records: Vec<Record>, limit: Option<u32> }
}
