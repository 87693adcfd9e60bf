//! What a tabular agent has learned, in the user's labels.

use serde::{Deserialize, Serialize};

use crate::learn::agents::AnyAgent;
use crate::learn::parts::ModelUse;
use crate::model::Model;
use crate::policy::{Entry, Policy};
use crate::solve::SolveSettings;
use crate::space::{Labels, State};
use crate::support::{Jagged, NONE, Result};

/// What an agent knows of one state and action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PairEstimate {
    /// The action's index, or [`Model::NO_ACTION`].
    pub action: u32,
    /// Q(s,a). An agent that solves its counts has none, NaN, for a pair that it never tried.
    pub q: f64,
    /// How often it was tried.
    pub visits: u64,
}

/// How an agent's numbering of states and actions reads in the user's.
pub(crate) struct Naming<'a> {
    pub states: Labels,
    pub actions: Labels,
    pub place: &'a dyn Fn(State) -> u32,
    pub action_of: &'a dyn Fn(State, usize) -> u32,
    /// The user's states in which episodes begin, with their chances.
    pub start: &'a [(u32, f64)],
    pub is_cost: bool,
}

pub(crate) struct Learned {
    /// By the user's state, in rewards.
    pub pairs: Jagged<PairEstimate>,
    /// Its values are in the user's sign.
    pub policy: Policy,
    pub model: Option<Model>,
    /// What the agent takes its policy to be worth at the start.
    pub claimed_value: f64,
    pub changes: Vec<u64>,
    pub is_cost: bool,
}

impl Learned {
    /// For an agent that has no table.
    pub fn only(policy: Policy, claimed_value: f64) -> Self {
        Self { pairs: Jagged::default(), policy, model: None, claimed_value, changes: Vec::new(), is_cost: false }
    }

    /// The greedy policy over the actions that were tried. `with_model` asks for the counts as a model.
    pub fn new(agent: &AnyAgent, naming: &Naming, with_model: bool) -> Result<Self> {
        let (table, discount) = (&agent.values().table, agent.values().discount);
        let cells = (0..table.states()).flat_map(|state| {
            table.cells()[table.pairs(state)].iter().enumerate().map(move |(action, cell)| {
                let estimate =
                    PairEstimate { action: (naming.action_of)(state, action), q: cell.q, visits: cell.tries as u64 };
                ((naming.place)(state) as usize, estimate)
            })
        });
        let mut pairs = Jagged::group(naming.states.len(), cells);
        let is_solved = matches!(agent.about().model, ModelUse::Solving | ModelUse::SolvingShrunk);
        let (mut model, is_average) = (None, agent.values().is_average);
        let mut gain = agent.gain().map(|gain| crate::model::signed(naming.is_cost, gain));
        if let Some(counts) = agent.counts().filter(|_| with_model || is_solved) {
            let rows =
                counts.rows(table, naming.place, naming.action_of, agent.about().model == ModelUse::SolvingShrunk);
            if !rows.state.is_empty() {
                let counted = rows.build_estimate(naming.states.clone(), naming.actions.clone(), naming.is_cost)?;
                let counted = if is_average { counted } else { counted.with_discount(discount)? };
                model = Some(counted.with_start(naming.start.iter().map(|&(state, chance)| (state as usize, chance)))?);
            }
        }

        if is_solved {
            pairs.items.iter_mut().for_each(|pair| pair.q = f64::NAN);
        }
        let policy = match model.as_ref().filter(|_| is_solved) {
            Some(model) => {
                let average = SolveSettings { average: true, ..SolveSettings::default() };
                let solution =
                    if is_average { crate::solve::solve(model, &average)? } else { solve_counts(model, discount)? };
                gain = solution.gain();
                for ((state, action), q) in model.pairs().zip(solution.pair_values()) {
                    let row = pairs.row_mut(state);
                    if let Ok(found) =
                        row.binary_search_by_key(&action.map_or(NONE, |action| action as u32), |pair| pair.action)
                    {
                        row[found].q = if row[found].visits > 0 { model.signed(q) } else { f64::NAN };
                    }
                }
                solution.policy()
            }
            None => greedy(&pairs, naming),
        };
        let known = naming.start.iter().filter_map(|&(state, chance)| Some((chance, policy.values()?[state as usize])));
        let known = known.filter(|(_, value)| !value.is_nan());
        let (weight, sum) =
            known.fold((0.0, 0.0), |(weight, sum), (chance, value)| (weight + chance, sum + chance * value));
        Ok(Self {
            pairs,
            policy,
            model,
            claimed_value: gain.unwrap_or(sum / weight),
            changes: agent.changes().to_vec(),
            is_cost: naming.is_cost,
        })
    }
}

/// Solves an estimated model. Thin counts can show an endless gain or loss where the truth has none, so at discount 1
/// they are then solved with a discount just below it.
fn solve_counts(model: &Model, discount: f64) -> Result<crate::solve::Solution> {
    let solve = |discount| crate::solve::solve(model, &SolveSettings::discounted(discount));
    match solve(discount) {
        Ok(solution) if solution.values().iter().all(|value| value.is_finite()) => Ok(solution),
        _ => solve(discount.min(1.0 - 1e-6)),
    }
}

fn greedy(pairs: &Jagged<PairEstimate>, naming: &Naming) -> Policy {
    let best: Vec<_> = (pairs.rows())
        .map(|row| {
            row.iter()
                .rev()
                .filter(|pair| pair.visits > 0)
                .max_by(|a, b| a.q.total_cmp(&b.q).then(a.visits.cmp(&b.visits)))
        })
        .collect();
    let entries = best.iter().enumerate().filter_map(|(state, best)| {
        Some((state, Entry::sure(best.filter(|best| best.action != NONE)?.action as usize)))
    });
    let values = best.iter().map(|best| best.map_or(f64::NAN, |best| crate::model::signed(naming.is_cost, best.q)));
    Policy::assemble(naming.states.clone(), naming.actions.clone(), entries).with_values(values.collect())
}
