//! Total reward, without a discount.
//!
//! The automatic method settles one strongly connected component at a time (`topological.rs`). A hard one, or the whole
//! model under any other method, is first reduced to a stochastic shortest path problem (`reductions.rs`).

mod few_loops;
mod part;
mod reductions;
mod topological;
mod unending;

use self::reductions::Reducer;
use self::topological::by_components;
use self::unending::Endless;
pub(crate) use self::unending::Unending;
use crate::model::Dynamics;
use crate::solve::job::{Answer, Job};
use crate::solve::settings::Method;
use crate::solve::tolerance::Tolerance;

pub(crate) fn solve(
    dynamics: &Dynamics,
    unending: Unending,
    tolerance: &Tolerance,
    job: &mut Job,
) -> Result<Answer, Endless> {
    let reducer = Reducer { unending, solve_smaller: (job.method == Method::Auto).then_some(solve) };
    if job.method == Method::Auto
        && let Some(answer) = by_components(dynamics, reducer, tolerance, job)?
    {
        return Ok(answer);
    }
    reducer.solve(dynamics, tolerance, job)
}
