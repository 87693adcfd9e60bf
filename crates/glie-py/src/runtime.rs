//! Errors, settings, pickling, and long work that leaves the interpreter free and answers Ctrl-C.

use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use glie::settings::Named;
use glie::{Error, Monitor, Progress, Settings};
use glie_io::{Kind, Output};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

pyo3::create_exception!(glie, InputError, PyValueError, "Bad input or settings. The message says what to do.");

/// An error of either side, so that `?` works on both.
pub struct Failure(PyErr);

pub type Fallible<T> = Result<T, Failure>;

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::User(cause) => {
                cause.downcast::<PyErr>().map_or_else(|other| InputError::new_err(other.to_string()), |own| *own)
            }
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            other => InputError::new_err(with_keywords(&other.to_string())),
        })
    }
}

/// A message whose advice on reading tables names Python's keywords in place of the command's flags.
fn with_keywords(message: &str) -> String {
    let message = message
        .replace("--sheet", "sheet=")
        .replace("--decimal point or --decimal comma", "decimal='point' or decimal='comma'");
    let mut pieces = message.split("--columns ");
    let first = pieces.next().unwrap_or_default().to_string();
    pieces.fold(first, |done, piece| {
        let mut is_quoted = false;
        let ends = |letter: char| {
            is_quoted ^= letter == '\'';
            !is_quoted && (letter == ' ' || letter == ';' || letter == '.')
        };
        let (flag, rest) = piece.split_at(piece.find(ends).unwrap_or(piece.len()));
        let entry = |entry: &str| match entry.split_once('=').unwrap_or((entry, "")) {
            (role, "") => format!("'{role}': None"),
            (role, names) if names.starts_with('\'') => format!("'{role}': {names}"),
            (role, names) if names.contains('+') => format!("'{role}': ['{}']", names.replace('+', "', '")),
            (role, name) => format!("'{role}': '{name}'"),
        };
        let entries: Vec<_> =
            if flag.contains('\'') { vec![entry(flag)] } else { flag.split(',').map(entry).collect() };
        format!("{done}columns={{{}}}{rest}", entries.join(", "))
    })
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Carries the user's exception through the core unchanged.
pub fn users(error: impl Into<PyErr>) -> Error {
    Error::User(Box::new(error.into()))
}

pub fn named(settings: &Bound<PyAny>) -> Fallible<Named> {
    Ok(pythonize::depythonize(settings)
        .map_err(|cause| Error::Invalid(format!("a setting cannot be read: {cause}")))?)
}

pub fn settings<S: Settings>(settings: &Bound<PyAny>) -> Fallible<S> {
    Ok(S::from_named(&named(settings)?)?)
}

/// What some work gave, and the exception that cut it short, if one did.
pub type Partial<T> = (T, Option<Py<PyAny>>);

/// Runs `work` with a monitor that stops it when a signal handler raises.
pub fn watch<T>(threads: usize, work: impl FnOnce(&mut Monitor) -> glie::Result<T>) -> Fallible<Partial<T>> {
    let raised = RefCell::new(None);
    let result = {
        let mut monitor = Monitor::new(|_| match Python::attach(|py| py.check_signals()) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(raised.replace(Some(error))).map_break(drop),
        });
        glie::threads::capped(threads, || work(&mut monitor))
    };
    match (result, raised.into_inner()) {
        (Ok(result), raised) => Ok((result, raised.map(exception))),
        (Err(_), Some(raised)) => Err(raised.into()),
        (Err(error), None) => Err(error.into()),
    }
}

pub fn exception(error: PyErr) -> Py<PyAny> {
    Python::attach(|py| error.into_value(py).into_any())
}

/// As [`watch`], with the interpreter released.
pub fn release<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&mut Monitor) -> glie::Result<T> + Send,
) -> Fallible<Partial<T>> {
    py.detach(|| watch(threads, work))
}

/// As [`release`], for work that keeps nothing and may not look at its monitor. After Ctrl-C it is left to end by
/// itself.
pub fn abandonable<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&mut Monitor) -> glie::Result<T> + Send + 'static,
) -> Fallible<T> {
    let (sender, receiver) = mpsc::channel();
    let (wanted, is_wanted) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let is_abandoned = || is_wanted.try_recv() == Err(mpsc::TryRecvError::Disconnected);
        let mut monitor =
            Monitor::new(|_| if is_abandoned() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
        drop(sender.send(work(&mut monitor)));
    });
    let wait = move |monitor: &mut Monitor| loop {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Err(mpsc::RecvTimeoutError::Timeout) => monitor.check()?,
            ended => return ended.expect("the work sends its result"),
        }
    };
    let result = finished(py, 0, wait);
    drop(wanted);
    result
}

/// As [`release`], for work whose unfinished result is of no use.
pub fn finished<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&mut Monitor) -> glie::Result<T> + Send,
) -> Fallible<T> {
    whole(py, release(py, threads, work))
}

/// As [`finished`], and after a second it shows its progress, if standard error is a terminal.
pub fn shown<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&mut Monitor) -> glie::Result<T> + Send,
) -> Fallible<T> {
    finished(py, threads, |outer| {
        let (began, mut is_shown) = (Instant::now(), false);
        let result = work(&mut Monitor::new(|Progress { unit, done, share }| {
            if began.elapsed() > Duration::from_secs(1) && !unit.is_empty() && std::io::stderr().is_terminal() {
                let share = share.map_or(String::new(), |share| format!(" ({:.0}%)", 100.0 * share));
                is_shown |= write!(
                    std::io::stderr(),
                    "\rBuilding the model: {} {unit}{share}\x1b[K",
                    glie::text::count(done as f64)
                )
                .is_ok();
            }
            if outer.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }));
        if is_shown {
            write!(std::io::stderr(), "\r\x1b[K").ok();
        }
        result
    })
}

/// For work whose unfinished result is of no use.
pub fn whole<T>(py: Python, partial: Fallible<Partial<T>>) -> Fallible<T> {
    match partial? {
        (result, None) => Ok(result),
        (_, Some(raised)) => Err(PyErr::from_value(raised.into_bound(py)).into()),
    }
}

pub fn output(path: &Path) -> Fallible<Output> {
    Ok(Output::new(path, &[])?)
}

pub fn pickled<'py>(py: Python<'py>, value: &(impl Serialize + Sync)) -> Fallible<Bound<'py, PyBytes>> {
    Ok(PyBytes::new(py, &py.detach(|| glie_io::to_bytes(value, Kind::Pickle))?))
}

pub fn unpickled<T: DeserializeOwned>(mut bytes: &[u8]) -> Fallible<T> {
    Ok(glie_io::from_bytes(&mut bytes, Kind::Pickle)?)
}
