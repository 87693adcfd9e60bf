//! Action elimination: upper bounds on Q let a sweep skip the rows that cannot win.

use super::bellman::Bellman;
use super::sweep::Share;
use crate::support::{Extent, NONE};

/// Rows lie scattered in memory, so those of this many states are listed first, and then fetched a little ahead.
const BLOCK: usize = 64;
const AHEAD: usize = 8;

/// No Q has risen by more than γ times the largest rise in U, so Q ≤ `ceiling + drift`.
pub(crate) struct ActionElimination {
    pub ceiling: Vec<f64>,
    pub drift: f64,
    seen: Vec<f64>,
    seen_size: f64,
}

impl ActionElimination {
    /// The bounds for U = 0.
    pub fn new(bellman: &Bellman) -> Self {
        let seen = vec![0.0; bellman.dynamics.states() + usize::from(bellman.dynamics.shape.has_endings)];
        Self { ceiling: bellman.reward.to_vec(), drift: 0.0, seen, seen_size: 0.0 }
    }

    /// Makes the bounds hold for `values`, which are no larger than `size`.
    pub fn move_to(&mut self, bellman: &Bellman, values: &[f64], size: f64) {
        let values = &values[..self.seen.len()];
        let rise = Extent::of_differences(values, &self.seen, 1.0).high;
        self.drift += bellman.discount * rise + 2.0 * bellman.row_error() * (size + self.seen_size + self.drift.abs());
        self.seen.copy_from_slice(values);
        self.seen_size = size;
    }
}

impl Bellman<'_> {
    /// Backs up a share of the states, and returns how many changed action.
    pub(crate) fn back_up_eliminating(&self, share: Share, slack: f64, values: &[f64], drift: f64) -> usize {
        let Share { states, backed_up, policy, ceiling } = share;
        let dynamics = self.dynamics;
        let first_pair = dynamics.first_pair[states.start] as usize;
        let (mut changed, mut rivals) = (0, Vec::new());
        for (first, best) in (0..states.len()).step_by(BLOCK).zip(backed_up.chunks_mut(BLOCK)) {
            let own = states.start + first..states.start + first + best.len();
            rivals.resize(rivals.len().max(dynamics.pairs(own.end - 1).end - dynamics.pairs(own.start).start), (0, 0));
            let (mut count, mut held_q, mut winner) = (0, [0.0; BLOCK], [NONE; BLOCK]);
            for (place, state) in own.enumerate() {
                policy.get(first + place + AHEAD).into_iter().for_each(|&later| dynamics.prefetch_row(later));
                let (held, pairs) = (policy[first + place] as usize, dynamics.pairs(state));
                if pairs.is_empty() {
                    continue;
                }
                let q = self.q(held, values);
                (best[place], held_q[place]) = (q, q);
                for (pair, ceiling) in pairs.clone().zip(&ceiling[pairs.start - first_pair..]) {
                    rivals[count] = (place as u32, pair as u32);
                    count += usize::from((ceiling + drift > q) & (pair != held));
                }
                ceiling[held - first_pair] = q - drift;
            }

            let rivals = &rivals[..count];
            rivals.iter().take(AHEAD).for_each(|rival| dynamics.prefetch_row(rival.1));
            for (at, &(place, pair)) in rivals.iter().enumerate() {
                rivals.get(at + AHEAD).into_iter().for_each(|later| dynamics.prefetch_row(later.1));
                let (place, ceiling) = (place as usize, &mut ceiling[pair as usize - first_pair]);
                if *ceiling + drift > best[place] {
                    let q = self.q(pair as usize, values);
                    *ceiling = q - drift;
                    winner[place] = std::hint::select_unpredictable(q > best[place], pair, winner[place]);
                    best[place] = if q > best[place] { q } else { best[place] };
                }
            }
            for place in (0..best.len()).filter(|&place| best[place] > held_q[place] + slack && winner[place] != NONE) {
                policy[first + place] = winner[place];
                changed += 1;
            }
        }
        changed
    }
}
