//! Gymnasium as one more environment, and the built-in simulators.

use glie::learn::{Seen, Tick, Traits, VectorEnvironment, Vectorised};
use glie::problems::DynEnvironment;
use glie::rand::SeedableRng;
use glie::{Environment, Episode, Labels, Observation, Result, Rng, Step, invalid};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};

use crate::label::{label, labels, point};
use crate::model::Model;
use crate::runtime::{Fallible, Partial, release, users, watch};

const OLD_GYM: &str = "an environment of the old Gym must be wrapped, as by shimmy.GymV21CompatibilityV0(env=env)";

/// A live environment, with what Python has read off its spaces.
#[pyclass(frozen, module = "glie._glie")]
pub struct Gymnasium {
    environment: Py<PyAny>,
    raw_actions: Vec<Py<PyAny>>,
    actions: Labels,
    is_continuous: bool,
    is_vector: bool,
    traits: Traits,
    model: Option<glie::Model>,
    flatten_mask: Option<Py<PyAny>>,
    seed_spaces: Py<PyAny>,
}

#[derive(FromPyObject)]
struct Description<'py> {
    name: Option<String>,
    actions: Vec<Bound<'py, PyAny>>,
    is_continuous: bool,
    /// Whether the environment is a `Copies`, whose `reset` and `step` give a list with an entry for each copy.
    is_vector: bool,
    states: Option<Bound<'py, PyAny>>,
    bounds: Vec<(f64, f64)>,
    variables: Vec<String>,
    episode_limit: Option<u64>,
    model: Option<PyRef<'py, Model>>,
    /// Turns the mask of a space with several parts into one flag for each action.
    flatten_mask: Option<Py<PyAny>>,
    seed_spaces: Py<PyAny>,
}

#[pymethods]
impl Gymnasium {
    #[new]
    fn new(environment: Py<PyAny>, about: Description) -> Fallible<Self> {
        let Description { name, bounds, variables, episode_limit, .. } = about;
        let states = about.states.as_ref().map(labels).transpose()?;
        Ok(Self {
            environment,
            actions: about.actions.iter().map(label).collect::<Fallible<_>>()?,
            raw_actions: about.actions.into_iter().map(Bound::unbind).collect(),
            is_continuous: about.is_continuous,
            is_vector: about.is_vector,
            traits: Traits { name, discount: None, episode_limit, states, bounds, variables, is_cost: false },
            model: about.model.map(|model| model.0.clone()),
            flatten_mask: about.flatten_mask,
            seed_spaces: about.seed_spaces,
        })
    }
}

struct Driven<'a, 'py> {
    about: &'a Gymnasium,
    step: Bound<'py, PyAny>,
    /// Gymnasium is seeded at its first reset, and draws on from there.
    seed: Option<u64>,
    allowed: Option<Vec<u32>>,
}

impl<'py> Driven<'_, 'py> {
    fn see(&self, observation: &Bound<PyAny>, info: &Bound<PyAny>) -> Fallible<Seen> {
        let info = info.cast::<PyDict>().ok();
        let mask = info.map_or(Ok(None), |info| info.get_item(intern!(info.py(), "action_mask")))?;
        let flat = |mask: Bound<PyAny>| match &self.about.flatten_mask {
            Some(flatten) => allowed(&flatten.bind(mask.py()).call1((mask,))?, self.about.actions.len()),
            None => allowed(&mask, self.about.actions.len()),
        };
        let allowed = mask.filter(|mask| !mask.is_none()).map(flat).transpose()?;
        Ok((if self.about.is_continuous { point(observation)? } else { label(observation)?.into() }, allowed))
    }

    fn keep_mask(&mut self, (observation, allowed): Seen) -> Observation {
        self.allowed = allowed;
        observation
    }

    fn reset_natively(&mut self) -> Fallible<Bound<'py, PyAny>> {
        let py = self.step.py();
        self.seed.map(|seed| self.about.seed_spaces.call1(py, (seed,))).transpose()?;
        let seed = self.seed.take().map(|seed| [("seed", seed)].into_py_dict(py)).transpose()?;
        Ok(self.about.environment.bind(py).call_method(intern!(py, "reset"), (), seed.as_ref())?)
    }

    /// Reads what `reset` returned.
    fn start(&self, began: &Bound<PyAny>) -> Fallible<Seen> {
        match began.cast::<PyTuple>().map(|parts| parts.iter().collect::<Vec<_>>()).as_deref() {
            Ok([observation, info]) if info.is_instance_of::<PyDict>() => self.see(observation, info),
            _ => invalid!("reset must return (observation, info), as in Gymnasium; {OLD_GYM}"),
        }
    }

    /// Reads what `step` returned.
    fn outcome(&self, stepped: &Bound<PyAny>) -> Fallible<Step<Seen>> {
        let Ok((observation, reward, terminated, truncated, info)) =
            stepped.extract::<(Bound<PyAny>, Bound<PyAny>, Bound<PyAny>, Bound<PyAny>, Bound<PyAny>)>()
        else {
            invalid!("step must return (observation, reward, terminated, truncated, info), as in Gymnasium; {OLD_GYM}");
        };
        let Ok(number) = reward.extract() else {
            invalid!("the environment gave the reward {reward:?}; it must be a number")
        };
        Ok(Step {
            observation: self.see(&observation, &info)?,
            reward: number,
            episode: episode(terminated.is_truthy()?, truncated.is_truthy()?),
        })
    }
}

/// Both flags can be true at once, and then the ending counts.
pub fn episode(terminated: bool, truncated: bool) -> Episode {
    match (terminated, truncated) {
        (true, _) => Episode::Terminated,
        (false, true) => Episode::Truncated,
        (false, false) => Episode::Running,
    }
}

fn allowed(mask: &Bound<PyAny>, actions: usize) -> Fallible<Vec<u32>> {
    let flags: Vec<bool> = match mask.cast::<PyArray1<i8>>().ok().and_then(|mask| mask.try_readonly().ok()) {
        Some(mask) => mask.as_array().iter().map(|&flag| flag != 0).collect(),
        None => mask.try_iter()?.map(|flag| flag?.is_truthy()).collect::<PyResult<_>>()?,
    };
    if flags.len() != actions {
        invalid!("the action mask has {} entries for {actions} actions", flags.len());
    }
    Ok((0..).zip(flags).filter(|flag| flag.1).map(|flag| flag.0).collect())
}

impl Environment for Driven<'_, '_> {
    type Observation = Observation;

    fn actions(&self) -> Labels {
        self.about.actions.clone()
    }

    fn reset(&mut self, _: &mut Rng) -> Result<Observation> {
        let began = self.reset_natively().and_then(|began| self.start(&began));
        began.map(|seen| self.keep_mask(seen)).map_err(users)
    }

    fn step(&mut self, action: usize, _: &mut Rng) -> Result<Step<Observation>> {
        let stepped = self.step.call1((&self.about.raw_actions[action],)).map_err(Into::into);
        let Step { observation, reward, episode } =
            stepped.and_then(|stepped| self.outcome(&stepped)).map_err(users)?;
        Ok(Step { observation: self.keep_mask(observation), reward, episode })
    }

    fn allowed(&self) -> Option<Vec<u32>> {
        self.allowed.clone()
    }

    fn traits(&self) -> Traits {
        self.about.traits.clone()
    }

    fn model(&self) -> Option<glie::Model> {
        self.about.model.clone()
    }
}

impl VectorEnvironment for Driven<'_, '_> {
    fn actions(&self) -> Labels {
        self.about.actions.clone()
    }

    fn reset(&mut self, _: &mut Rng) -> Result<Vec<Seen>> {
        let began = self.reset_natively();
        began.and_then(|began| began.try_iter()?.map(|start| self.start(&start?)).collect()).map_err(users)
    }

    fn step(&mut self, actions: &[usize], _: &mut Rng) -> Result<Vec<Tick>> {
        let tick = |(step, start): (Option<Bound<PyAny>>, Option<Bound<PyAny>>)| {
            let step = step.map(|step| self.outcome(&step)).transpose()?;
            Ok(Tick { step, start: start.map(|start| self.start(&start)).transpose()? })
        };
        let actions: Vec<_> = actions.iter().map(|&action| &self.about.raw_actions[action]).collect();
        let stepped =
            || self.step.call1((actions,))?.try_iter()?.map(|both| tick(both?.extract()?)).collect::<Fallible<_>>();
        stepped().map_err(users)
    }

    fn traits(&self) -> Traits {
        self.about.traits.clone()
    }
}

/// The levels of each dimension of a continuous action.
#[pyfunction]
pub fn action_levels(bounds: Vec<(f64, f64)>) -> Fallible<Vec<Vec<f64>>> {
    Ok(glie::learn::action_levels(&bounds)?)
}

#[pyclass(frozen, module = "glie._glie")]
pub struct Simulator(pub Box<dyn DynEnvironment>);

#[pymethods]
impl Simulator {
    fn name(&self) -> String {
        self.0.name()
    }

    /// The next state, the reward, and whether the episode ended.
    fn step(&self, state: Vec<f64>, action: usize) -> Fallible<(Vec<f64>, f64, bool)> {
        let mut control = self.0.clone();
        if !control.restore(&Observation::continuous(&state)) || action >= control.actions().len() {
            invalid!(
                "{} has {} variables and {} actions",
                control.name(),
                control.traits().bounds.len(),
                control.actions().len()
            );
        }
        let step = control.step(action, &mut Rng::seed_from_u64(0))?;
        Ok((step.observation.point()?.to_vec(), step.reward, step.episode == Episode::Terminated))
    }
}

pub type AnyEnvironment<'a> = dyn Environment<Observation = Observation> + 'a;

/// Anything that can be stepped but has no table.
#[derive(FromPyObject)]
pub enum Live<'py> {
    Gymnasium(PyRef<'py, Gymnasium>),
    Simulator(PyRef<'py, Simulator>),
}

impl Live<'_> {
    /// Runs `work` in the environment. Only one written in Python keeps the interpreter.
    pub fn drive<T: Send>(
        &self,
        py: Python,
        seed: u64,
        threads: usize,
        work: impl FnOnce(&mut AnyEnvironment, &mut glie::Monitor) -> Result<T> + Send,
    ) -> Fallible<Partial<T>> {
        match self {
            Self::Gymnasium(about) => {
                let step = about.environment.bind(py).getattr("step")?;
                let mut driven = Driven { about, step, seed: Some(seed), allowed: None };
                match about.is_vector {
                    true => watch(threads, |monitor| work(&mut Vectorised::new(driven), monitor)),
                    false => watch(threads, |monitor| work(&mut driven, monitor)),
                }
            }
            Self::Simulator(simulator) => {
                let mut control = simulator.0.clone();
                release(py, threads, |monitor| work(&mut *control, monitor))
            }
        }
    }
}
