//! Solving, learning, fitting and simulating.

use std::path::PathBuf;

use glie::fit::Baseline;
use glie::learn::{Checkpoint, RolloutSettings};
use glie::simulate::{SimulateSettings, Simulation};
use glie::{Error, FitSettings, LearnSettings, Learner, Monitor, Settings, SolveSettings, invalid};
use glie_io::{Kind, Output};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::environment::Live;
use crate::model::Model;
use crate::policy::Policy;
use crate::results::{Any, Outcome};
use crate::runtime::{
    Failure, Fallible, Partial, exception, finished, named, output, pickled, release, settings, unpickled, whole,
};
use crate::steps::Steps;
use crate::table::{Table, source};

/// Solves, or with a policy evaluates.
#[pyfunction]
pub fn solve(
    py: Python,
    model: &Model,
    policy: Option<&Policy>,
    options: &Bound<PyAny>,
    final_values: Option<PyReadonlyArray1<f64>>,
    threads: usize,
) -> Fallible<Partial<Outcome>> {
    let options =
        SolveSettings { final_values: final_values.map(|values| values.as_array().to_vec()), ..settings(options)? };
    release(py, threads, |monitor| match policy {
        None => monitor.solve(&model.0, &options).map(Outcome::from),
        Some(policy) => monitor.evaluate(&model.0, &policy.policy, &options).map(Outcome::from),
    })
}

#[derive(FromPyObject)]
pub enum Subject<'py> {
    Model(PyRef<'py, Model>),
    Steps(PyRef<'py, Steps>),
    Live(Live<'py>),
}

#[derive(FromPyObject)]
pub enum Resumed<'py> {
    Run(PyRef<'py, Outcome>),
    File(PathBuf),
}

#[pyfunction]
pub fn learn(
    py: Python,
    subject: Subject,
    options: &Bound<PyAny>,
    resume: Option<Resumed>,
    threads: usize,
) -> Fallible<Partial<Outcome>> {
    let given = named(options)?;
    let options = LearnSettings::from_named(&given)?;
    let checkpoint: Option<Checkpoint> = match &resume {
        None => None,
        Some(Resumed::File(path)) => Some(glie_io::load(path, Kind::Agent)?),
        Some(Resumed::Run(earlier)) if let Any::Run(run) = &earlier.0 => run.checkpoint.clone(),
        Some(Resumed::Run(_)) => invalid!("resume takes a run, or a saved one"),
    };
    checkpoint.iter().try_for_each(|saved| saved.ensure_agrees(&options, |name| given.contains_key(name)))?;
    match subject {
        Subject::Model(model) => {
            let model = &model.0;
            release(py, threads, |monitor| monitor.learn(model, &options, checkpoint).map(Outcome::from))
        }
        Subject::Steps(steps) => {
            let steps = &steps.0;
            release(py, threads, |monitor| monitor.learn_steps(steps, &options, checkpoint).map(Outcome::from))
        }
        Subject::Live(live) => {
            // A run that goes on must not replay the episodes that it began with.
            let seed = checkpoint
                .as_ref()
                .map_or(options.seed, |checkpoint| checkpoint.seed().wrapping_add(checkpoint.steps() << 20));
            let ((run, raised), signalled) = live.drive(py, seed, threads, |environment, monitor| {
                let mut learner = Learner::resumed(environment, &options, checkpoint)?;
                match learner.train(environment, monitor) {
                    Err(error @ Error::User(_)) => Ok((learner.into_run()?, Some(error))),
                    trained => trained.and_then(|()| Ok((learner.finish(environment, monitor)?, None))),
                }
            })?;
            Ok((run.into(), raised.map(|error| exception(Failure::from(error).into())).or(signalled)))
        }
    }
}

#[pyfunction]
pub fn rollouts(py: Python, live: Live, policy: &Policy, options: &Bound<PyAny>) -> Fallible<Outcome> {
    let options: RolloutSettings = settings(options)?;
    let tried = live.drive(py, options.seed, 0, |world, monitor| monitor.rollouts(world, &policy.policy, &options));
    whole(py, tried).map(Outcome::from)
}

/// Saves the log if there is a path, and otherwise returns it.
#[pyfunction]
pub fn simulate(
    py: Python,
    subject: Subject,
    policy: &Policy,
    options: &Bound<PyAny>,
    path: Option<PathBuf>,
) -> Fallible<Option<Table>> {
    let (options, policy): (SimulateSettings, _) = (settings(options)?, &policy.policy);
    let output: Option<Output> = path.as_deref().map(output).transpose()?;
    let run = |mut simulation: Simulation, monitor: &mut Monitor| match &output {
        Some(output) => glie_io::save_log(&mut simulation, output, monitor).map(|()| None),
        None => {
            glie::limits::ensure_fits(100.0 * options.steps as f64, "a log this long", "give a path to save it to")?;
            glie_io::tables::log(&mut simulation, usize::MAX, monitor).map(|table| Some(Table(table)))
        }
    };
    let log = match subject {
        Subject::Model(model) => {
            let model = &model.0;
            release(py, 0, |monitor| run(Simulation::of_model(model, policy, &options)?, monitor))
        }
        Subject::Steps(steps) => {
            let steps = &steps.0;
            release(py, 0, |monitor| run(Simulation::of_steps(steps, policy, &options)?, monitor))
        }
        Subject::Live(live) => live.drive(py, options.seed, 0, |environment, monitor| {
            run(Simulation::of_environment(environment, policy, &options)?, monitor)
        }),
    };
    whole(py, log)
}

#[pyclass(frozen, module = "glie._glie")]
pub struct Counts(glie::Counts);

#[pymethods]
impl Counts {
    #[new]
    fn new(bytes: &[u8]) -> Fallible<Self> {
        unpickled(bytes).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Fallible<(Bound<'py, PyBytes>,)> {
        Ok((pickled(py, &self.0)?,))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Fallible<Self> {
        Ok(Self(py.detach(|| glie_io::load(&path, Kind::Counts))?))
    }

    fn save(&self, py: Python, path: PathBuf) -> Fallible<()> {
        let output = output(&path)?;
        Ok(py.detach(|| glie_io::save(&self.0, Kind::Counts, &output))?)
    }

    fn merged(&self, py: Python, other: &Self) -> Fallible<Self> {
        let mut merged = self.0.clone();
        py.detach(|| merged.merge(other.0.clone()))?;
        Ok(Self(merged))
    }

    /// The numbers of rows, episodes and distinct transitions.
    fn size(&self) -> (u64, u64, usize) {
        (self.0.rows(), self.0.episodes(), self.0.transitions())
    }
}

#[pyfunction]
pub fn count(py: Python, log: &Bound<PyAny>, reading: &Bound<PyAny>, threads: usize) -> Fallible<Counts> {
    let (source, reading) = (source(log)?, settings(reading)?);
    finished(py, threads, |monitor| glie_io::count_log(source, &reading, monitor)).map(Counts)
}

/// Without counts, only checks the settings. The baseline is a name or a policy.
#[pyfunction]
pub fn fit(
    py: Python,
    counts: Option<&Counts>,
    policy: Option<&Policy>,
    baseline: &Bound<PyAny>,
    options: &Bound<PyAny>,
    threads: usize,
) -> Fallible<Option<Outcome>> {
    let baseline = match baseline.cast::<Policy>() {
        Ok(policy) => Baseline::Policy(policy.get().policy.clone()),
        Err(_) => Baseline::named(&baseline.extract::<String>()?).unwrap_or_default(),
    };
    let (options, policy) = (FitSettings { baseline, ..settings(options)? }, policy.map(|policy| &policy.policy));
    options.check()?;
    counts
        .map(|counts| finished(py, threads, |monitor| monitor.fit(&counts.0, policy, &options)).map(Outcome::from))
        .transpose()
}

/// The name, the default and the help text of each setting of a verb, as its settings struct declares them.
#[pyfunction]
pub fn settings_of<'py>(py: Python<'py>, verb: &str) -> Fallible<Bound<'py, PyAny>> {
    fn of<S: Settings + clap::Args>() -> Vec<(String, serde_json::Value, String)> {
        let (command, defaults) = (S::augment_args(clap::Command::new("")), S::default().to_named());
        let describe = |flag: &clap::Arg| {
            let choices: Vec<_> =
                flag.get_possible_values().iter().map(|choice| choice.get_name().to_string()).collect();
            let choices = if choices.is_empty() { String::new() } else { format!(": {}", choices.join(", ")) };
            let name = flag.get_id().as_str();
            (name.into(), defaults[name].clone(), format!("{}{choices}.", flag.get_help().unwrap_or_default()))
        };
        command.get_arguments().map(describe).collect()
    }
    let settings = match verb {
        "solve" => of::<SolveSettings>(),
        "learn" => of::<LearnSettings>(),
        "fit" => of::<FitSettings>(),
        "simulate" => of::<SimulateSettings>(),
        "rollouts" => of::<RolloutSettings>(),
        _ => of::<glie::compare::StudySettings>(),
    };
    Ok(pythonize::pythonize(py, &settings).map_err(PyErr::from)?)
}
