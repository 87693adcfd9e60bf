//! One strongly connected component as a model of its own, in which leaving ends the episode and pays what follows.

use crate::model::{Dynamics, RewardError};
use crate::support::{Extent, NONE};

/// A state's value, and the most by which the optimum exceeds it or the policy falls short of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Settled {
    pub value: f64,
    pub error: f64,
}

pub(super) struct Part {
    /// Its states are the members in order. If leaving can be worth an infinity, a last state stands for that.
    pub dynamics: Dynamics,
    /// The values of the states that it leads to.
    pub exits: Extent,
    /// Their largest error, their largest as a share of a value, and their largest where the value is 0.
    errors: [f64; 3],
    has_one_sign: bool,
}

impl Part {
    /// `place` has the place of each of the `members` among them, and `NONE` for all other states.
    pub fn new(source: &Dynamics, members: &[u32], place: &[u32], settled: &[Settled]) -> Self {
        let successors = members.iter().map(|&state| source.successors(state as usize));
        let mut dynamics = Dynamics::ending(successors.clone().map(<[u32]>::len).sum());
        let is_infinite = |&next: &u32| place[next as usize] == NONE && settled[next as usize].value.is_infinite();
        let has_trap = successors.flatten().any(is_infinite);
        let (trap, end) = (members.len(), members.len() + usize::from(has_trap));
        let (mut exits, mut paid, mut errors, mut most_exits) = (Extent::EMPTY, Extent::ZERO, [0.0f64; 3], 0);
        for &state in members {
            for pair in source.pairs(state as usize) {
                let (row, mut reward, mut error) =
                    (source.row(pair), source.reward[pair], source.reward_error_of(pair));
                let (mut leaving, mut count) = (0.0, 0);
                for (next, chance) in row.iter() {
                    if place[next] != NONE {
                        dynamics.push_outcome(place[next] as usize, chance);
                        continue;
                    }
                    let Settled { value, error } = settled[next];
                    if value.is_infinite() {
                        dynamics.push_outcome(trap, chance);
                        continue;
                    }
                    let (share, at_zero) = if value == 0.0 { (0.0, error) } else { (error / value.abs(), 0.0) };
                    errors = [errors[0].max(error), errors[1].max(share), errors[2].max(at_zero)];
                    (leaving, count, exits) = (leaving + chance, count + 1, exits.with(value));
                }
                paid = paid.with(reward);
                if count > 0 {
                    let is_exit = |&(next, _): &(usize, f64)| place[next] == NONE && settled[next].value.is_finite();
                    let terms = row.iter().filter(is_exit).map(|(next, chance)| (chance, settled[next].value));
                    let relative = error.relative + source.shape.sum_error + row.next.len() as f64 * f64::EPSILON;
                    (reward, error) = RewardError { relative, ..error }.mean(terms.chain([(1.0, reward)]));
                    dynamics.push_outcome(end, leaving);
                    most_exits = most_exits.max(count - 1);
                }
                dynamics.push_pair(reward, []);
                dynamics.note_reward_error(error);
            }
            dynamics.close_state();
        }
        if has_trap {
            dynamics.push_pair(-1.0, [(trap, 1.0)]);
            dynamics.close_state();
        }
        dynamics.shape.sum_error = source.shape.sum_error + most_exits as f64 * f64::EPSILON;
        dynamics.shape.has_endings = exits.low <= exits.high;
        dynamics.shape.unordered = source.shape.unordered || has_trap || !members.is_sorted();
        let all = paid.merge(exits);
        // A product of a chance and a value can underflow.
        errors[2] += if all.size() > 0.0 { f64::MIN_POSITIVE } else { 0.0 };
        Self { dynamics, exits, errors, has_one_sign: all.low == 0.0 || all.high == 0.0 }
    }

    /// What the errors of the exits add to that of a value of this `size`. A policy leaves only once. Where nothing
    /// cancels, it also gets no more than its own value by leaving.
    pub fn inherited_error(&self, size: f64) -> f64 {
        let [largest, share, at_zero] = self.errors;
        at_zero + if self.has_one_sign && share < 0.5 { largest.min(share * size) } else { largest }
    }
}
