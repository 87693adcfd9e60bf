//! From guarded commands to their model.

use super::mdp::Model;
use super::pairs::{Pairs, Rewards};
use super::step_listing::{Scope, Source, list};
use crate::program::Commands;
use crate::space::{Labels, Product};
use crate::steps::CommandExpansion;
use crate::support::{Error, Monitor, Result, invalid};

/// About how many transitions are worked out together. They should stay in the cache until they are stored.
const WAVE: usize = 1 << 16;

impl Model {
    /// Lists the states that `commands` can reach, in the order that they are met. All starts are equally likely.
    ///
    /// An action is named by its label, or else by its module and its place there, as in `server.2`. Where a state has
    /// several with one label, the commands that tell them apart follow it, as in `send[server.2 client.1]`.
    pub fn from_commands(commands: &Commands, monitor: &mut Monitor) -> Result<Self> {
        let product = &Product::new(commands.variables.iter().cloned())?;
        if product.ensure_keys_fit().is_err() {
            invalid!("the variables have 1e38 combinations or more, which is past the limit; narrow their ranges");
        }
        let roots = commands.starts(product)?;
        if roots.is_empty() {
            invalid!("no state satisfies the initial condition");
        }
        let expansion = CommandExpansion::new(commands, product);
        let (expand, advice) = (&|states: &[u128]| expansion.expand(states), "make the model smaller");
        let source = Source { product, roots: &roots, per_state: None, wave: WAVE, advice, expand };
        let scope = Scope { keeps_rewards: false, most: f64::INFINITY };
        let mut listed = list(source, scope, monitor)?.expect("it has no reason to give up");
        let actions = expansion.actions(&mut listed.pairs.action);
        if listed.pairs.action.is_empty() {
            // Every start is terminal and worth 0. A model needs a pair, so the last one is paid that.
            listed.pairs.first_pair[roots.len()] = 1;
            let (action, first_outcome, next, probability) =
                (vec![Model::NO_ACTION], vec![0, 1], vec![Model::END], vec![1.0]);
            listed.pairs = Pairs {
                action,
                first_outcome,
                next,
                probability,
                rewards: Rewards::PerPair(vec![0.0]),
                ..listed.pairs
            };
        }
        let model = listed.pairs.build(Labels::combined(product, listed.keys), actions).map_err(Error::without_row)?;
        let chance = 1.0 / roots.len() as f64;
        model.with_variables(product.names()).with_start((0..roots.len()).map(|state| (state, chance)))
    }
}
