//! The Markov chain that a policy makes of a factored model.

use super::layer::{Weights, at};
use super::parts::Factored;
use crate::program::as_index;
use crate::support::{NONE, threads, vectorised};

#[derive(Clone, Copy)]
struct Link {
    /// The post-decision state; or where single rows are read, its row.
    row: u32,
    lane: u32,
    /// It is NaN if the action is not allowed.
    reward: f64,
}

const SHORT: usize = 4;

#[derive(Clone, Copy, Default)]
struct ShortRow {
    places: [u32; SHORT],
    chances: [f64; SHORT],
}

#[derive(Default)]
pub(crate) struct Chain {
    pub policy: Vec<u32>,
    /// The expected reward of each state, and a last 0.
    pub paid: Vec<f64>,
    links: Vec<[u32; 2]>,
    /// Whether each state reads its own row of the first layer, which is cheaper if few of them share one.
    reads_rows: bool,
    /// Rows that are all short are copied together and padded to one length, so that a sweep reads them in order.
    short_rows: Vec<ShortRow>,
    /// About the cost of a sweep, in outcomes.
    pub work: f64,
    scratch: [Vec<f64>; 2],
}

impl Chain {
    /// Takes the actions of `policy`. The reward of one that is not allowed is NaN.
    pub fn follow(&mut self, factored: &Factored, policy: &[u32]) {
        if self.policy == policy {
            return;
        }
        let (layer, states) = (&factored.layers[0], factored.places.len() as f64);
        let (by_rows, later) =
            (states * (1.0 + layer.row_length()), factored.layers[1..].iter().map(|layer| layer.work()));
        self.reads_rows = by_rows < layer.work() + states;
        self.work = by_rows.min(layer.work() + states) + later.sum::<f64>();

        let (reads_rows, rows) = (self.reads_rows, layer.rows() as u32);
        let mut links = vec![Link { row: NONE, lane: 0, reward: 0.0 }; policy.len()];
        threads::fill(&mut links, 8 * policy.len(), |first, links| {
            let own = &policy[first..first + links.len()];
            vectorised(
                #[inline(always)]
                || {
                    factored.decision.batches(first, own, |loaded, places| {
                        let [reward, allowed, post] =
                            loaded.take(std::array::from_fn(|lane| own[places[lane.min(places.len() - 1)]].into()));
                        for (lane, &place) in places.iter().enumerate() {
                            let (post, reward) = (
                                as_index(post[lane]) as u32,
                                if allowed[lane] != 0.0 { reward[lane] } else { f64::NAN },
                            );
                            links[place] = match reads_rows {
                                true => Link { row: post % rows, lane: layer.lanes[(post / rows) as usize], reward },
                                false => Link { row: post, lane: 0, reward },
                            };
                        }
                    });
                },
            );
        });
        self.links.clear();
        self.links.extend(links.iter().map(|link| [link.row, link.lane]));
        self.short_rows
            .resize(if reads_rows && layer.longest_row <= SHORT { policy.len() } else { 0 }, ShortRow::default());
        threads::fill(&mut self.short_rows, SHORT * policy.len(), |first, rows| {
            for (own, link) in rows.iter_mut().zip(&links[first..]).filter(|(_, link)| link.row != NONE) {
                let (offsets, chances) = layer.row(link.row as usize);
                own.places = std::array::from_fn(|at| link.lane + offsets.get(at).unwrap_or(&offsets[0]));
                own.chances = std::array::from_fn(|at| chances.get(at).copied().unwrap_or(0.0));
            }
        });
        self.policy.clear();
        self.policy.extend(policy);

        // What the later layers pay is their expectation of nothing.
        let (mut paid, has_later) = (std::mem::take(&mut self.paid), factored.layers.len() > 1 || !reads_rows);
        paid.resize(policy.len() + 1, 0.0);
        if has_later {
            self.sweep(factored, &[0.0], Weights { has_rewards: true, discount: 0.0 }, &mut paid, |_, later| later);
        }
        for (paid, link) in paid.iter_mut().zip(links) {
            let own = layer.reward.get(link.row as usize).filter(|_| reads_rows).unwrap_or(&0.0);
            *paid = link.reward + own + if has_later { *paid } else { 0.0 };
        }
        self.paid = paid;
    }

    /// Sets each state that has an action to `combine(state, γ Σ P(s'|s) x(s'))`, and the others to 0.
    pub fn apply(
        &mut self,
        factored: &Factored,
        discount: f64,
        x: &[f64],
        out: &mut [f64],
        combine: impl Fn(usize, f64) -> f64 + Sync,
    ) {
        self.sweep(factored, x, Weights { has_rewards: false, discount }, out, combine);
    }

    fn sweep(
        &mut self,
        factored: &Factored,
        x: &[f64],
        weights: Weights,
        out: &mut [f64],
        combine: impl Fn(usize, f64) -> f64 + Sync,
    ) {
        let Self { links, reads_rows, short_rows, scratch, work, policy, .. } = self;
        let (layer, discount) = (&factored.layers[0], factored.weights(0, false, weights.discount).discount);
        let next = factored.array(usize::from(*reads_rows), x, weights, scratch);
        let work = if *reads_rows { *work as usize } else { links.len() };
        threads::fill(&mut out[..links.len()], work, |first, out| {
            if !short_rows.is_empty() {
                let (rows, actions) = (&short_rows[first..], &policy[first..]);
                for (((state, out), ShortRow { places, chances }), &action) in (first..).zip(out).zip(rows).zip(actions)
                {
                    let [a, b, c, d] = std::array::from_fn(|term| chances[term] * at(next, places[term] as usize));
                    *out = if action == NONE { 0.0 } else { combine(state, discount * ((a + b) + (c + d))) };
                }
                return;
            }
            for ((state, out), &[row, lane]) in (first..).zip(out).zip(&links[first..]) {
                *out = match (row, *reads_rows) {
                    (NONE, _) => 0.0,
                    (_, true) => combine(state, discount * layer.expect(row as usize, lane, next)),
                    (_, false) => combine(state, at(next, row as usize)),
                };
            }
        });
    }
}
