//! How the default agent trains a network: fitted Q iteration on λ-returns, over short stretches of the replay memory
//! (Daley and Amato 2019).
//!
//! One pass of the target network over a stretch gives all of its returns, from the last step back:
//!
//! G(t) = R(t+1) + γ [(1 - λ) max_a Q(S(t+1),a) + λ G(t+1)]
//!
//! As in Watkins's Q(λ), λ is 0 where the next action is not one that the network would take now, so old experience
//! stays valid. The target is G less a share of the action's gap to the best one. That keeps the best action and its
//! value, and widens its lead over the network's errors (advantage learning; Bellemare et al. 2016).

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::learn::parts::{DeepQ, DeepRule, Example, Memory, Moment};
use crate::support::Rng;

const STEPS_PER_ROUND: u64 = 64;
const EXAMPLES_PER_ROUND: usize = 2048;
const MINIBATCH: usize = 128;
const STRETCH: usize = 17;
const LAMBDA: f64 = 0.8;
const GAP_SHARE: f64 = 0.3;
/// Half of the stretches come from this latest share of the memory, which shows the errors that the policy acts on.
const LATEST: f64 = 0.1;
/// The target network moves this share of the way to the online one after each round.
const TARGET_STEP: f32 = 0.25;

pub(super) const RULE: DeepRule = DeepRule {
    alpha: |progress| 1.4e-3 * (1.0 - progress),
    epsilon: |progress| (1.0 - progress / 0.1).max(0.02),
    // A random action lasts n steps or more with chance 1/n, which carries the agent further (Dabney et al. 2021).
    repeats: |rng| (1.0 / rng.random_range(0.01..1.0)) as usize - 1,
    period: STEPS_PER_ROUND,
    learn,
};

fn learn(q: &mut DeepQ, memory: &Memory, rng: &mut Rng) {
    let mut examples = Vec::with_capacity(EXAMPLES_PER_ROUND + MINIBATCH);
    while examples.len() < EXAMPLES_PER_ROUND {
        let mut moments = Vec::with_capacity(MINIBATCH);
        while moments.len() + STRETCH <= MINIBATCH {
            let (stream, stretch) = memory.replay.draw(STRETCH, if rng.random() { LATEST } else { 1.0 }, rng);
            moments.extend(stretch.map(|at| (stream, at)));
        }
        add_returns(q, memory, &moments, &mut examples);
    }
    examples.shuffle(rng);
    examples.truncate(EXAMPLES_PER_ROUND);
    q.fit(memory, &examples, MINIBATCH);
    q.target.approach(&q.online.network, TARGET_STEP);
}

fn add_returns<'a>(q: &mut DeepQ, memory: &Memory, moments: &[Moment<'a>], examples: &mut Vec<Example<'a>>) {
    let discount = q.discount;
    // The moment after this one in the list, and the value that it passes back.
    let mut later: Option<(Moment, f64)> = None;
    for (values, &(stream, at)) in q.values(true, memory, moments).zip(moments).rev() {
        let next = later.filter(|&((own, then), _)| std::ptr::eq(own, stream) && then == at + 1).map(|later| later.1);
        let (best, mut passed_back) = (values.max(), None);
        if let Some(step) = stream.moves[at]
            && let Some(next) = if step.is_terminal { Some(0.0) } else { next }
        {
            let (lambda_return, gap) = (step.reward + discount * next, best - values.q[step.action]);
            examples.push(Example {
                moment: (stream, at),
                action: step.action,
                target: lambda_return - GAP_SHARE * gap,
            });
            passed_back = (gap == 0.0).then_some(best + LAMBDA * (lambda_return - best));
        }
        later = Some(((stream, at), passed_back.unwrap_or(best)));
    }
}
