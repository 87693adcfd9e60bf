//! What every other layer needs: errors, progress, threads, random numbers, statistics and settings.

mod components;
mod cpu;
pub(crate) mod error;
mod extent;
mod graph;
mod jagged;
pub mod limits;
pub mod lookup;
mod monitor;
mod random;
mod saved;
pub mod settings;
mod statistics;
pub mod text;
pub mod threads;

pub(crate) use self::components::each_component;
pub(crate) use self::cpu::{dot, dot_in_lanes, prefetch, sum, vectorised};
pub(crate) use self::error::invalid;
pub use self::error::{Error, Result, unknown_name};
pub(crate) use self::extent::Extent;
pub(crate) use self::graph::reachable;
pub(crate) use self::jagged::{Grouping, Jagged, NONE, span};
pub(crate) use self::limits::ensure_fits;
pub(crate) use self::lookup::Lookup;
pub use self::monitor::{Monitor, Progress};
pub use self::random::Rng;
pub(crate) use self::random::{any_of, below, by_chance};
pub(crate) use self::saved::{saved_forms, saved_variants};
pub(crate) use self::settings::{Named, Settings, as_typed, checked_discount, choices, serde_as_text};
pub(crate) use self::statistics::{
    RunningMean, bootstrap, difference, mean, median, ranks_higher, student, t_multiple,
};
pub(crate) use self::text::{counted, parse_count, parse_number, percent, shortened};
pub(crate) use self::threads::PARALLEL_TRANSITIONS;
