//! Total reward, without a discount.
//!
//! The automatic method settles one strongly connected component at a time (`topological.rs`). A hard one, or the whole
//! model under any other method, is first reduced to a stochastic shortest path problem (`reductions.rs`).

mod few_loops;
mod part;
mod prize;
mod reductions;
mod routes;
mod topological;
mod unending;

use self::reductions::{Reducer, Solved};
use self::routes::Routes;
use self::topological::by_components;
use self::unending::Unending;
use crate::model::{Dynamics, Model};
use crate::solve::job::{Answer, Job};
use crate::solve::settings::Method;
use crate::solve::tolerance::Tolerance;
use crate::support::Result;

/// Solves `dynamics`, which are those of `model` or of a policy on it.
pub(crate) fn solve(model: &Model, dynamics: &Dynamics, tolerance: &Tolerance, job: &mut Job) -> Result<Answer> {
    let reducer = Reducer { unending: Unending::of(model), routes: Routes::of(model), solve_smaller: None };
    let answer = match job.method {
        Method::Auto => automatic(dynamics, Reducer { solve_smaller: Some(automatic), ..reducer }, tolerance, job),
        _ => reducer.solve(dynamics, tolerance, job),
    };
    answer.map_err(|endless| endless.refusal(model))
}

fn automatic(dynamics: &Dynamics, reducer: Reducer, tolerance: &Tolerance, job: &mut Job) -> Solved {
    by_components(dynamics, reducer, tolerance, job)?.map_or_else(|| reducer.solve(dynamics, tolerance, job), Ok)
}
