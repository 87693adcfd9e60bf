//! From a problem's step to its model, which stores its transitions only where that pays.

use std::sync::Arc;

use super::mdp::{Model, Unlisted};
use super::step_listing::{Listed, Scope, Source, list};
use crate::space::Labels;
use crate::steps::{Definition, Expansion, Factored, Layout, Stages, Step};
use crate::support::{Error, Monitor, NONE, Result, invalid, limits};

/// So few transitions are stored in any case, since that takes no time, and gives every result at once.
const FEW: f64 = 200_000.0;
/// Stored rows can be solved by elimination, so they are kept unless they would be this many times the work.
const ADVANTAGE: f64 = 2.0;
/// Past this bandwidth elimination no longer pays, and the factored form is kept unless it is that many times the work.
const WIDE: f64 = 500.0;
/// About how many transitions are listed between two looks at the monitor, by a program and by a function.
const WAVES: (usize, usize) = (1 << 19, 1 << 14);

/// The model of `definition`, in the form that is the least work.
pub(super) fn build(definition: &Arc<Definition>, monitor: &mut Monitor) -> Result<Model> {
    let expansion = Expansion::new(definition)?;
    let Expansion::Program(stages) = &expansion else { return build_listed(definition, &expansion, monitor) };
    let advantage = if definition.product.bandwidth() < WIDE { ADVANTAGE } else { 1.0 / ADVANTAGE };
    let is_worthwhile = |layout: &Layout| layout.transitions > FEW.max(advantage * layout.work);
    let Some(layout) = Layout::new(stages).filter(is_worthwhile) else {
        return build_listed(definition, &expansion, monitor);
    };
    let fits =
        limits::ensure_fits(layout.bytes, "solving this model", "make the problem smaller, or use learn or simulate");
    if definition.root.is_some() {
        // The start may reach few of the combinations.
        let most = if fits.is_ok() { FEW.max(layout.work / 16.0) } else { f64::INFINITY };
        if let Some(model) = build_within(definition, &expansion, Scope { keeps_rewards: false, most }, monitor)? {
            return Ok(model);
        }
    }
    fits?;
    factored(definition, stages, layout, monitor)
}

fn factored(
    definition: &Arc<Definition>,
    stages: &Arc<Stages>,
    layout: Layout,
    monitor: &mut Monitor,
) -> Result<Model> {
    let (factored, keys) = Factored::new(stages.clone(), layout, definition.root.as_deref(), monitor)?;
    let is_terminal: Vec<_> = factored.places.iter().map(|&place| factored.myopic[place as usize] == NONE).collect();
    if is_terminal.iter().all(|&is_terminal| is_terminal) {
        invalid!("no state allows any action");
    }
    let (shared, states) = (factored.shared().collect(), Labels::combined(&definition.product, keys));
    let unlisted = Unlisted {
        definition: definition.clone(),
        is_terminal,
        transitions: factored.transitions,
        factored: Some(factored.into()),
    };
    Ok(noted(Model::unlisted(states, unlisted), definition, shared))
}

fn build_listed(definition: &Definition, expansion: &Expansion, monitor: &mut Monitor) -> Result<Model> {
    let scope = Scope { keeps_rewards: false, most: f64::INFINITY };
    Ok(build_within(definition, expansion, scope, monitor)?.expect("it has no reason to give up"))
}

pub(super) fn build_within(
    definition: &Definition,
    expansion: &Expansion,
    scope: Scope,
    monitor: &mut Monitor,
) -> Result<Option<Model>> {
    let (product, per_state) = (&definition.product, expansion.transitions_per_state());
    product.ensure_keys_fit()?;
    let source = Source {
        product,
        roots: &Vec::from_iter(definition.root.iter().map(|root| product.key(root))),
        per_state,
        wave: if per_state.is_some() { WAVES.0 } else { WAVES.1 },
        advice: "use learn or simulate, which list none",
        expand: &|states| expansion.expand(states, scope.keeps_rewards),
    };
    let Some(Listed { mut pairs, keys, shared }) = list(source, scope, monitor)? else { return Ok(None) };
    let states = Labels::combined(product, keys.map(|keys| pairs.sort_states(keys)));
    let model = pairs.build(states, definition.actions.clone()).map_err(Error::without_row)?;
    Ok(Some(noted(model.counting_costs(definition.is_cost), definition, shared)))
}

/// Says where the model differs from its step.
fn noted(model: Model, definition: &Definition, shared: Vec<u32>) -> Model {
    let (names, mut notes) = (definition.product.names(), Vec::new());
    for name in (0..).zip(&names).filter(|(index, _)| shared.contains(index)).map(|(_, name)| name) {
        notes.push(format!(
            "Where the next {name} fell between two points of its grid, it was shared between them linearly."
        ));
    }
    if let Step::Program(program) = &definition.step
        && let cuts @ [_, ..] = &program.cuts()[..]
    {
        notes.push(format!("An unbounded draw is cut where its tail has a chance below 1e-18: {}.", cuts.join("; ")));
    }
    model.with_variables(names).with_notes(notes)
}

impl Model {
    /// The same model with its transitions stored, as its tables and some of its results need.
    pub fn listed(&self, monitor: &mut Monitor) -> Result<Model> {
        let Some(unlisted) = &self.tables.unlisted else { return Ok(self.clone()) };
        self.with_tables_of(build_listed(&unlisted.definition, &Expansion::new(&unlisted.definition)?, monitor)?)
    }

    /// The same model, ready to be solved, after it has been saved and loaded.
    pub(crate) fn rebuilt(&self, monitor: &mut Monitor) -> Result<Model> {
        match &self.tables.unlisted {
            Some(Unlisted { definition, factored: None, .. }) => self.with_tables_of(build(definition, monitor)?),
            _ => Ok(self.clone()),
        }
    }

    fn with_tables_of(&self, other: Model) -> Result<Model> {
        if other.states() != self.states() {
            invalid!("some states are too unlikely to be listed");
        }
        Ok(Model { tables: other.tables, ..self.clone() })
    }

    /// As [`actions_in`](Self::actions_in), whether or not the model [is listed](Self::is_listed).
    pub fn allowed(&self, state: usize) -> Result<Vec<u32>> {
        match self.tables.unlisted.as_ref().zip(self.states().combinations()) {
            Some((unlisted, states)) => unlisted.definition.allowed(&states.product.codes_of(states.key(state))),
            None => Ok(self.actions_in(state).to_vec()),
        }
    }
}

#[cfg(test)]
impl Definition {
    /// Its model in factored form, however small it is.
    pub(crate) fn in_factored_form(self: &Arc<Self>) -> Result<Model> {
        let Expansion::Program(stages) = Expansion::new(self)? else { invalid!("it has no program") };
        factored(self, &stages, Layout::new(&stages).expect("it is small"), &mut Monitor::default())
    }
}
