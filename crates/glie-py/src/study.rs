//! A study whose trials may run here or on any executor.

use std::path::PathBuf;

use glie::compare::{Done, Task, Trial};
use glie::problems::Problem;
use glie::{Error, Monitor};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::environment::{Live, Simulator};
use crate::model::Model;
use crate::results::Outcome;
use crate::runtime::{Fallible, Partial, exception, finished, named, pickled, release, unpickled, whole};

use crate::steps::Steps;

/// The arm, the seed, and whether it confirms.
type Ticket = (usize, u64, bool);

fn task(&(arm, seed, is_confirmation): &Ticket) -> Task {
    Task { arm, seed, is_confirmation }
}

#[pyclass(frozen, module = "glie._glie")]
pub struct Design(glie::compare::Design);

/// Where trials run: on this machine's threads, or wherever a function sends them.
#[derive(FromPyObject)]
enum Runner<'py> {
    Native(Native<'py>),
    /// Given the pickled design and some tickets, it yields tickets with what `run_tasks` returned, or with why not.
    Pool(Py<PyAny>),
}

#[pymethods]
impl Design {
    #[new]
    fn new(options: &Bound<PyAny>, agents: Vec<(String, Bound<PyAny>)>) -> Fallible<Self> {
        let agents = agents.into_iter().map(|(name, own)| Ok((name, named(&own)?))).collect::<Fallible<_>>()?;
        Ok(Self(glie::compare::Design::new(&named(options)?, &agents)?))
    }

    /// The problem, the settings and the agents of a study file.
    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> Fallible<Bound<PyAny>> {
        let file = glie_io::StudyFile::read(&path)?;
        Ok(pythonize::pythonize(py, &(file.problem, file.settings, file.agents)).map_err(PyErr::from)?)
    }

    /// The longest `episode_limit` that any agent was given.
    fn episode_limit(&self) -> Option<u64> {
        self.0.arms.iter().filter_map(|arm| arm.settings.episode_limit).max()
    }

    /// Runs the study. A folder comes with the problem's identity.
    fn run(
        &self,
        py: Python,
        runner: Runner,
        name: Option<&str>,
        folder: Option<(PathBuf, String)>,
        threads: usize,
    ) -> Fallible<Partial<Outcome>> {
        let folder = folder.as_ref().map(|(folder, identity)| (folder.as_path(), identity.as_str()));
        let runner = match runner {
            Runner::Native(native) => Ok(native.problem()),
            Runner::Pool(pool) => Err(pool),
        };
        let mut raised = None;
        let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| match &runner {
            Ok(problem) => problem.run_tasks(&self.0, tasks, done, monitor),
            Err(pool) => Python::attach(|py| self.run_in(pool.bind(py), tasks, done, monitor)).map_err(|failure| {
                raised = Some(exception(failure.into()));
                Error::Interrupted
            }),
        };
        let (study, signalled) =
            release(py, threads, |monitor| glie_io::run_study(&self.0, name, folder, run, monitor))?;
        Ok((study.into(), raised.or(signalled)))
    }
}

impl Design {
    fn run_in(&self, pool: &Bound<PyAny>, tasks: &[Task], done: &mut Done, monitor: &mut Monitor) -> Fallible<()> {
        let tickets: Vec<Ticket> = tasks.iter().map(|task| (task.arm, task.seed, task.is_confirmation)).collect();
        for batch in pool.call1((pickled(pool.py(), &self.0)?, tickets))?.try_iter()? {
            let (tickets, result): (Vec<Ticket>, Bound<PyAny>) = batch?.extract()?;
            let failed = |ticket| Trial { task: task(ticket), outcome: Err(result.to_string()) };
            let trials: Vec<_> =
                result.extract().map_or_else(|_| Ok(tickets.iter().map(failed).collect()), unpickled)?;
            trials.into_iter().try_for_each(|trial| done(trial, monitor))?;
            if monitor.should_stop() {
                break;
            }
        }
        Ok(())
    }
}

/// A problem that needs no interpreter.
#[derive(FromPyObject)]
pub enum Native<'py> {
    Model(PyRef<'py, Model>),
    Simulator(PyRef<'py, Simulator>),
    Steps(PyRef<'py, Steps>),
}

impl Native<'_> {
    fn problem(&self) -> Problem {
        match self {
            Self::Model(model) => Problem::Model(model.0.clone()),
            Self::Steps(steps) => Problem::Steps(steps.0.clone()),
            Self::Simulator(simulator) => Problem::Environment(simulator.0.clone()),
        }
    }
}

#[pyfunction]
pub fn identity(native: Native) -> String {
    native.problem().identity()
}

fn is_exit(error: &PyErr) -> bool {
    Python::attach(|py| !error.is_instance_of::<pyo3::exceptions::PyException>(py))
}

/// A worker's share of a study.
#[pyfunction]
pub fn run_tasks<'py>(
    design: &[u8],
    subject: &Bound<'py, PyAny>,
    tickets: Vec<Ticket>,
) -> Fallible<Bound<'py, PyBytes>> {
    let (py, design, mut trials) = (subject.py(), unpickled::<glie::compare::Design>(design)?, Vec::new());
    let tasks: Vec<_> = tickets.iter().map(task).collect();
    if let Ok(problem) = subject.extract().map(|native: Native| native.problem()) {
        let mut keep = |trial, _: &mut Monitor| {
            trials.push(trial);
            Ok(())
        };
        finished(py, 1, |monitor| problem.run_tasks(&design, &tasks, &mut keep, monitor))?;
        return pickled(py, &trials);
    }
    for task in tasks {
        let trial = subject.extract::<Live>()?.drive(py, task.seed, 1, |environment, monitor| {
            match design.attempt(environment, task, monitor) {
                // Ctrl-C inside the user's environment stops the study; any other exception only fails the trial.
                Err(Error::User(cause)) if cause.downcast_ref::<PyErr>().is_some_and(is_exit) => {
                    Err(Error::User(cause))
                }
                outcome => Ok(Trial { task, outcome: outcome.map_err(|cause| cause.to_string()) }),
            }
        });
        trials.push(whole(py, trial)?);
    }
    pickled(py, &trials)
}
