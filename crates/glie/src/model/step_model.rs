//! A problem given by its variables and its step.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use super::mdp::Model;
use super::rounded::is_rounded;
use super::step_building::{build, build_within};
use super::step_listing::Scope;
use crate::program::Program;
use crate::space::{Label, Labels, Product};
use crate::steps::{Definition, Expansion, Step, StepFunction};
use crate::support::{Error, Monitor, Result, checked_discount, invalid, saved_forms};

/// Up to this many outcomes, a simulator draws from a table of them, and a learned policy is scored exactly.
const TABLED_OUTCOMES: f64 = 2e6;

/// A problem whose states are combinations of variables, and whose step is a [`Program`] or a [`StepFunction`].
///
/// Making one lists nothing, so it can be learned and simulated however many states it has. To solve it, take its
/// [`model`](Self::model).
#[derive(Clone, Debug)]
pub struct StepModel {
    pub(crate) definition: Arc<Definition>,
    /// The codes and the chance of each state that episodes begin in. If there are none, they begin anywhere.
    pub(crate) start: Arc<[(Vec<i64>, f64)]>,
    discount: Option<f64>,
    episode_limit: Option<u64>,
    name: Option<Arc<str>>,
    notes: Vec<String>,
    /// The model, and the one that has each outcome's own reward if that is small.
    built: Arc<(OnceLock<Model>, OnceLock<Option<Model>>)>,
}

saved_forms! {
    StepModel {
        definition: Arc<Definition>, start: Arc<[(Vec<i64>, f64)]>, discount: Option<f64>, episode_limit: Option<u64>,
        name: Option<Arc<str>>, notes: Vec<String>; built
    }
}

impl StepModel {
    /// The problem whose step is `program`.
    pub fn compiled(program: Program) -> Self {
        Self::new(program.body.product.clone(), program.body.actions.clone(), Step::Program(program.into()))
    }

    /// The problem whose step is `function`.
    pub fn of(product: Product, actions: Labels, function: impl StepFunction + 'static) -> Result<Self> {
        if actions.is_empty() {
            invalid!("there are no actions to choose from");
        }
        Ok(Self::new(product, actions, Step::Function(Arc::new(function))))
    }

    fn new(product: Product, actions: Labels, step: Step) -> Self {
        let (start, discount, episode_limit, name, notes, built) = Default::default();
        let definition = Arc::new(Definition { product, actions, step, root: None, is_cost: false });
        Self { definition, start, discount, episode_limit, name, notes, built }
    }

    fn redefined(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.definition));
        Self { built: Arc::default(), ..self }
    }

    /// The codes of `state`.
    pub fn codes(&self, state: &Label) -> Result<Vec<i64>> {
        let described = self.product().variables().iter().map(|it| format!("{} is {}", it.name(), it.describe()));
        let Some(codes) = self.product().codes(state) else {
            invalid!("there is no state '{state}'; {}", described.collect::<Vec<_>>().join(", and "))
        };
        Ok(codes)
    }

    /// Makes every episode begin in `state`, and keeps only the states that can be reached from there.
    pub fn reachable_from(self, state: impl Into<Label>) -> Result<Self> {
        let state = state.into();
        let root = Some(self.codes(&state)?);
        self.redefined(|definition| definition.root = root).with_start_state(state)
    }

    /// Makes every episode begin in one state. The states stay the same.
    pub fn with_start_state(self, state: impl Into<Label>) -> Result<Self> {
        self.with_start([(state.into(), 1.0)])
    }

    /// Sets the start distribution, from `(state, probability)`. The states stay the same.
    pub fn with_start(self, start: impl IntoIterator<Item = (Label, f64)>) -> Result<Self> {
        let start =
            start.into_iter().filter(|start| start.1 != 0.0).map(|(state, chance)| Ok((self.codes(&state)?, chance)));
        let start: Arc<[_]> = start.collect::<Result<_>>()?;
        let chances = start.iter().map(|start| start.1);
        if chances.clone().any(|chance| chance < 0.0)
            || !is_rounded(chances.clone(), (chances.sum::<f64>() - 1.0).abs())
        {
            invalid!("start: the probabilities must be from 0 to 1, and sum to 1");
        }
        Ok(Self { start, ..self })
    }

    /// Takes the numbers that the step gives to be costs: they are minimised, and results are reported as costs.
    pub fn into_costs(self) -> Self {
        self.redefined(|definition| definition.is_cost = true)
    }

    /// Sets the discount that applies when a verb is given none.
    pub fn with_discount(self, discount: f64) -> Result<Self> {
        Ok(Self { discount: Some(checked_discount(Some(discount))?), ..self })
    }

    /// Cuts simulated episodes short after `steps`. Values ignore it.
    pub fn with_episode_limit(self, steps: u64) -> Result<Self> {
        if steps == 0 {
            invalid!("episode_limit must be at least 1");
        }
        Ok(Self { episode_limit: Some(steps), ..self })
    }

    /// Names it, for summaries and reports.
    pub fn with_name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Adds a sentence to the summary of each of its results.
    pub fn with_note(mut self, note: &str) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The variables.
    pub fn product(&self) -> &Product {
        &self.definition.product
    }

    /// The actions.
    pub fn actions(&self) -> &Labels {
        &self.definition.actions
    }

    /// The indices of the actions that `state` allows.
    pub fn allowed(&self, state: &Label) -> Result<Vec<u32>> {
        self.definition.allowed(&self.codes(state)?)
    }

    /// Its program, if its step is one.
    pub fn program(&self) -> Option<&Program> {
        if let Step::Program(program) = &self.definition.step { Some(program) } else { None }
    }

    /// Whether it holds costs, which are minimised.
    pub fn is_cost(&self) -> bool {
        self.definition.is_cost
    }

    /// The discount that it brings with it, if any.
    pub fn discount(&self) -> Option<f64> {
        self.discount
    }

    /// The step at which simulated episodes are cut short, if any.
    pub fn episode_limit(&self) -> Option<u64> {
        self.episode_limit
    }

    /// Its name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The sentences that it adds to summaries.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A hash of its program and its start. There is none if its step is a function.
    pub fn fingerprint(&self) -> Option<u64> {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        hash.write(&serde_json::to_vec(&(&self.definition, &self.start, self.episode_limit)).ok()?);
        Some(hash.finish())
    }

    /// Fails if the outcomes of its draws cannot be listed, as solving needs.
    pub fn ensure_solvable(&self) -> Result<()> {
        Expansion::new(&self.definition).map(drop)
    }

    /// Its model, which is built once. A large one [stores no transitions](Model::is_listed) if they have a structure
    /// that saves more.
    pub fn model(&self, monitor: &mut Monitor) -> Result<Model> {
        if self.built.0.get().is_none() {
            let model = build(&self.definition, monitor)?;
            self.built.0.get_or_init(|| model);
        }
        self.dressed(self.built.0.get().expect("it has been built"))
    }

    /// A model in which each outcome has its own reward, and not only each pair its mean; if that is small.
    pub fn tabled(&self, monitor: &mut Monitor) -> Result<Option<Model>> {
        if self.built.1.get().is_none() {
            let scope = Scope {
                keeps_rewards: true,
                most: if self.program().is_some() { TABLED_OUTCOMES } else { TABLED_OUTCOMES / 20.0 },
            };
            let model = match Expansion::new(&self.definition)
                .and_then(|expansion| build_within(&self.definition, &expansion, scope, monitor))
            {
                // Simulating needs no table, and meets a fault itself if it gets that far.
                Err(Error::Invalid(_)) => None,
                built => built?,
            };
            self.built.1.get_or_init(|| model);
        }
        self.built.1.get().and_then(Option::as_ref).map(|model| self.dressed(model)).transpose()
    }

    fn dressed(&self, model: &Model) -> Result<Model> {
        let place = |(codes, chance): &(Vec<i64>, f64)| {
            Ok((crate::space::named_state(model.states(), &self.product().label(codes), "start")?, *chance))
        };
        let start = self.start.iter().map(place).collect::<Result<Vec<_>>>()?;
        let notes = [&self.notes[..], model.notes()].concat();
        let model = Model {
            discount: self.discount,
            episode_limit: self.episode_limit,
            name: self.name.clone(),
            ..model.clone()
        };
        if start.is_empty() { Ok(model) } else { model.with_start(start) }.map(|model| model.with_notes(notes))
    }
}
