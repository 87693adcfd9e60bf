//! The native half of the Python package: conversions, and nothing else.

mod agent;
mod arrays;
mod builder;
mod environment;
mod label;
mod matrix;
mod model;
mod policy;
mod problems;
mod results;
mod rules;
mod runtime;
mod steps;
mod study;
mod table;
mod verbs;

use pyo3::prelude::*;

/// It keeps freed memory and asks for huge pages, and touching fresh pages is much of the cost of a fast solve.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _glie {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        agent::Agent,
        arrays::{model_from_matrices, model_from_pairs, model_from_rows},
        builder::{Builder, Entries},
        environment::{Gymnasium, Simulator, action_levels},
        model::{Model, Sampler, model_from_map, model_from_prism, model_from_table},
        policy::Policy,
        problems::{problem, problems},
        results::{Figure, Outcome},
        rules::{NativeRules, plan_or_list},
        runtime::InputError,
        steps::{Steps, outcomes_of},
        study::{Design, identity, run_tasks},
        table::{Table, columns_by_role},
        verbs::{Counts, count, fit, learn, rollouts, settings_of, simulate, solve},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| glie_cli::run(arguments))
    }
}
