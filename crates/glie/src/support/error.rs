//! What can go wrong.

/// The result of anything in glie that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad input or settings. The message says what was found and what to do.
    #[error("{0}")]
    Invalid(String),
    /// Bad input in one row of a table, which a reader turns into a file and line.
    #[error("{message}")]
    Row {
        /// The row, counted from 0 in the order given.
        row: usize,
        /// What is wrong with it.
        message: String,
    },
    /// The [`Monitor`](crate::Monitor) asked to stop before there was anything to return.
    #[error("interrupted")]
    Interrupted,
    /// The user's environment or model function failed. Its error is passed on unchanged.
    #[error(transparent)]
    User(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps an error of your own, as in `.map_err(glie::Error::user)?`. Match on [`Error::User`] to get it back.
    pub fn user(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(cause.into())
    }

    /// The same error, for input whose rows the user never saw.
    pub fn without_row(self) -> Self {
        if let Self::Row { message, .. } = self { Self::Invalid(message) } else { self }
    }
}

/// Returns [`Error::Invalid`] with a formatted message.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { return Err($crate::Error::Invalid(format!($($message)*)).into()) };
}
pub(crate) use invalid;

/// The message for a name that is not one of `known`, with the nearest one if it looks like a typo.
pub fn unknown_name(kind: &str, found: &str, known: &[impl AsRef<str>]) -> String {
    let known: Vec<_> = known.iter().map(AsRef::as_ref).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&found.to_lowercase(), &name.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        None => format!("there is no {kind} '{found}'; none is expected here"),
        Some(name) if likeness(name) > 0.8 => format!("there is no {kind} '{found}'; did you mean '{name}'?"),
        Some(_) => format!("there is no {kind} '{found}'; choose from {}", known.join(", ")),
    }
}
