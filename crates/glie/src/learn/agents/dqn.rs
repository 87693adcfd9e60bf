//! Deep Q-learning with experience replay (Mnih et al. 2015, Algorithm 1; Sutton and Barto 2018, section 16.5).
//!
//! Act ε-greedily, and store each transition. Every few steps, draw a minibatch (s, a, r, s') from the memory, and take
//! a gradient step on (y - Q(s,a;θ))², where y = r + γ max_a' Q(s',a';θ⁻), or r if the episode ended. Every C steps,
//! θ⁻ ← θ.

use crate::learn::parts::{About, DeepQ, DeepRule, Example, Memory};
use crate::support::Rng;

const MINIBATCH: usize = 64;
const STEPS_PER_UPDATE: u64 = 2;
/// C.
const STEPS_PER_TARGET: u64 = 100;

pub(super) fn about() -> About {
    let rule = DeepRule {
        alpha: |progress| 1e-3 * (1.0 - progress),
        epsilon: |progress| 1.0 - 0.95 * (progress / 0.1).min(1.0),
        repeats: |_| 0,
        period: STEPS_PER_UPDATE,
        learn,
    };
    About { deep: Some(rule), ..About::taking(&["alpha", "exploration"]) }
}

fn learn(q: &mut DeepQ, memory: &Memory, rng: &mut Rng) {
    let drawn = std::iter::repeat_with(|| memory.replay.draw(1, 1.0, rng));
    let transitions = drawn.filter_map(|(stream, at)| Some((stream, at.start, stream.moves[at.start]?)));
    let transitions: Vec<_> = transitions.take(MINIBATCH).collect();

    let next: Vec<_> =
        transitions.iter().map(|&(stream, at, step)| (stream, at + usize::from(!step.is_terminal))).collect();
    let discount = q.discount;
    let examples = transitions.iter().zip(q.values(true, memory, &next)).map(|(&(stream, at, step), next)| Example {
        moment: (stream, at),
        action: step.action,
        target: if step.is_terminal { step.reward } else { step.reward + discount * next.max() },
    });
    let examples: Vec<_> = examples.collect();
    q.fit(memory, &examples, MINIBATCH);

    if q.steps.is_multiple_of(STEPS_PER_TARGET) {
        q.target = q.online.network.clone();
    }
}
