//! Files for glie: tables, maps and PRISM models in, policies and results out.
//!
//! A table may be CSV (with any common delimiter, gzipped or not), Parquet, a workbook, or Arrow data in memory.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (table, saved) = (folder.path().join("model.csv"), folder.path().join("policy.parquet"));
//! std::fs::write(&table, "state,action,next_state,reward\nhome,stay,home,1\nhome,go,,5\n")?;
//! let model = glie_io::read_model(table.as_path().into(), &Default::default(), &mut Default::default())?;
//! let solution = glie::solve(&model, &glie::SolveSettings::discounted(0.5))?;
//! glie_io::save_policy(&solution.policy(), &glie_io::Output::new(&saved, &[])?)?;
//! assert_eq!(glie_io::load_policy(&saved)?.get("home"), Some("go".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

pub mod fields;
pub mod limits;
mod log;
mod model;
mod output;
mod policy;
mod prism;
mod read;
mod saved;
mod study;
mod table;
pub mod tables;
mod variables;
mod write;

pub use self::log::{add_counts, count_log, save_log};
pub use self::model::{read_final_values, read_model, read_problem};
pub use self::output::Output;
pub use self::policy::{check_policy_output, load_policy, read_policy, save_advice, save_policy};
pub use self::prism::{PrismSettings, is_prism, read_prism};
pub use self::read::{Decimal, Purpose, Source, TableSettings, columns_by_role};
pub use self::saved::{Kind, from_bytes, load, save, to_bytes};
pub use self::study::{StudyFile, run_study, study_files};
pub use self::table::{Column, Table};
