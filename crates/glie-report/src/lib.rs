//! glie's results for people: a summary in words, figures, and one HTML page that works offline.
//!
//! ```
//! use glie_report::Describe;
//!
//! let solution = glie::solve(&glie::problems::model("grid-4x3")?, &Default::default())?;
//! assert!(solution.summary().to_string().contains("0.705308"));
//! assert!(solution.figures()[0].svg().starts_with("<svg"));
//! assert!(glie_report::page(&solution).contains("0.705308"));
//! # Ok::<(), glie::Error>(())
//! ```

#![forbid(unsafe_code)]

mod describe;
mod figure;
mod page;
mod results;
mod states;
mod summary;

pub use self::describe::Describe;
pub use self::figure::Figure;
pub use self::page::page;
pub use self::summary::{Listing, Summary};
