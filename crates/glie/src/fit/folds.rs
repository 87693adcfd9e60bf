//! Repeated cross-fitting (Chernozhukov and others 2018) over groups of episodes. Nothing here knows of a model.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::data::GROUPS;
use crate::support::{Monitor, Result, Rng, threads};

/// With more folds, the policies are nearer to that of the whole log, but their errors are more closely tied together.
/// With three, averaging over repeats takes back about as much variance as those ties add.
pub(super) const FOLDS: usize = 3;

/// Calls `fold` with the groups that are held out, for each fold of each repeat, and `receive` with each result in
/// order.
/// `size` is that of one fold's work, in transitions.
pub(super) fn cross_fit<T: Send>(
    (repeats, seed): (usize, u64),
    size: usize,
    monitor: &mut Monitor,
    fold: impl Fn([bool; GROUPS], &mut Monitor) -> T + Sync,
    mut receive: impl FnMut(T),
) -> Result<()> {
    let (rng, mut places) = (&mut Rng::seed_from_u64(seed), std::array::from_fn::<_, GROUPS, _>(|group| group % FOLDS));
    let repeat = |_| {
        places.shuffle(rng);
        std::array::from_fn::<_, FOLDS, _>(|fold| places.map(|place| place == fold))
    };
    let held_out: Vec<_> = (0..repeats).flat_map(repeat).collect();
    // Results are as large as the model, so only those of a small one are all kept at once.
    for some in held_out.chunks((1_000_000 / size).max(threads::count())) {
        let results: Vec<T> =
            threads::watched(monitor, size, |watch| some.par_iter().map(|&held| fold(held, &mut watch())).collect());
        monitor.check()?;
        results.into_iter().for_each(&mut receive);
    }
    Ok(())
}
