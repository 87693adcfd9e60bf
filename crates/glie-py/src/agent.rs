//! An agent in the user's own loop.

use std::path::PathBuf;

use glie::learn::Checkpoint;
use glie::{Error, Learner, Observation, Step};
use glie_io::Kind;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::environment::episode;
use crate::label::{continuous, label, labels, object};
use crate::results::Outcome;
use crate::runtime::{Fallible, output, pickled, settings, unpickled};

#[pyclass(module = "glie._glie")]
pub struct Agent(Learner);

/// An observation is continuous if it holds any float.
fn observation(value: &Bound<PyAny>) -> Fallible<Observation> {
    let label = label(value)?;
    if label.has_float() { continuous(label) } else { Ok(Observation::Discrete(label)) }
}

impl Agent {
    fn indices(&self, allowed: Option<Vec<Bound<PyAny>>>) -> Fallible<Option<Vec<u32>>> {
        let index = |action: &Bound<PyAny>| {
            let action = label(action)?;
            Ok(self
                .0
                .actions()
                .find(&action)
                .ok_or_else(|| Error::Invalid(format!("'{action}' is not one of the agent's actions")))?
                as u32)
        };
        allowed.map(|allowed| allowed.iter().map(index).collect()).transpose()
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled(bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.0)?,))
    }

    #[staticmethod]
    fn of(actions: &Bound<PyAny>, options: &Bound<PyAny>) -> Fallible<Self> {
        Ok(Self(Learner::new(labels(actions)?, &settings(options)?)?))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Fallible<Self> {
        Ok(Self(glie_io::load::<Checkpoint>(&path, Kind::Agent)?.try_into()?))
    }

    fn save(&self, path: PathBuf) -> Fallible<()> {
        Ok(glie_io::save(&Checkpoint::from(self.0.clone()), Kind::Agent, &output(&path)?)?)
    }

    fn act<'py>(
        &mut self,
        seen: &Bound<'py, PyAny>,
        allowed: Option<Vec<Bound<PyAny>>>,
    ) -> Fallible<Bound<'py, PyAny>> {
        let action = self.0.act(observation(seen)?, self.indices(allowed)?)?;
        Ok(object(seen.py(), &self.0.actions().get(action))?)
    }

    fn observe(
        &mut self,
        reward: f64,
        seen: &Bound<PyAny>,
        terminated: bool,
        truncated: bool,
        allowed: Option<Vec<Bound<PyAny>>>,
    ) -> Fallible<()> {
        Ok(self.0.observe(
            Step { observation: observation(seen)?, reward, episode: episode(terminated, truncated) },
            self.indices(allowed)?,
        )?)
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }

    fn result(&self, py: Python) -> Fallible<Outcome> {
        let mut run = py.detach(|| self.0.result())?;
        run.checkpoint = Some(self.0.clone().into());
        Ok(run.into())
    }
}
