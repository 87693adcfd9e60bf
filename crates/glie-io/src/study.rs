//! Study files, and the folder that keeps a study's finished trials.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use glie::compare::{Agents, Design, Done, Outcome, Task, Trial};
use glie::settings::Named;
use glie::{Monitor, Result, Study, invalid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::Output;
use crate::read::{in_file, read_text};
use crate::saved::{Kind, from_bytes, may_be_torn, next_whole, to_bytes};
use crate::tables;

/// A study as a TOML file describes it.
#[derive(Clone, Debug)]
pub struct StudyFile {
    /// A built-in problem, or a file, which is looked for beside the study file.
    pub problem: PathBuf,
    /// The study's settings, and those that all agents share.
    pub settings: Named,
    /// Each `[agents.NAME]` table.
    pub agents: Agents,
}

impl StudyFile {
    /// Reads and checks a study file.
    pub fn read(path: &Path) -> Result<Self> {
        let fault = |message: &str| in_file(path, &message);
        let mut settings: Named = toml::from_str(&read_text(path)?.replace('\u{2212}', "-"))
            .map_err(|cause| fault(cause.to_string().trim_end()))?;
        let Some(Value::String(problem)) = settings.shift_remove("problem") else {
            return Err(fault("it names no problem; begin with a line such as problem = \"taxi\""));
        };
        let agents: Option<Agents> =
            settings.shift_remove("agents").and_then(|agents| serde_json::from_value(agents).ok());
        let agents = agents.ok_or_else(|| {
            fault("it lists no agents; give each one a table such as [agents.q] with agent = \"q-learning\"")
        })?;
        Design::new(&settings, &agents).map_err(|cause| in_file(path, &cause))?;
        let beside = path.with_file_name(&problem);
        Ok(Self { problem: if beside.is_file() { beside } else { problem.into() }, settings, agents })
    }
}

/// The files that a study writes in its folder.
pub fn study_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    TrialStore::TABLES.into_iter().chain([TrialStore::FILE]).map(|name| folder.join(name))
}

/// Runs a study as [`Design::complete`] does. With a folder and the problem's
/// [identity](glie::problems::Problem::identity), it runs only the trials that are not in the folder yet, and saves
/// those and the tables there.
pub fn run_study(
    design: &Design,
    name: Option<&str>,
    folder: Option<(&Path, &str)>,
    run: impl FnMut(&[Task], &mut Done, &mut Monitor) -> Result<()>,
    monitor: &mut Monitor,
) -> Result<Study> {
    let Some((folder, problem)) = folder else { return design.complete(name, Vec::new(), run, |_| Ok(()), monitor) };
    let (mut store, kept) = TrialStore::open(folder, design, problem)?;
    let study = design.complete(name, kept, run, |trial| store.keep(trial), monitor)?;
    store.save_tables(&study).map(|()| study)
}

#[derive(Serialize, Deserialize)]
struct SavedTrial {
    /// The problem and the settings. A trial is only ever reused for the same ones.
    identity: String,
    seed: u64,
    outcome: Outcome,
}

/// Finished trials, each appended to one file as it comes, so that a kill loses only those still running.
struct TrialStore {
    folder: PathBuf,
    file: File,
    identities: Vec<String>,
}

impl TrialStore {
    const FILE: &str = "trials.glie";
    const TABLES: [&str; 3] = ["trials.csv", "curves.csv", "summary.csv"];

    /// Opens the folder, making it if need be, and returns the trials in it that belong to this study. `problem` must
    /// change whenever the problem does.
    fn open(folder: &Path, design: &Design, problem: &str) -> Result<(Self, Vec<Trial>)> {
        let path = folder.join(Self::FILE);
        let failed = |cause: std::io::Error| in_file(&path, &format_args!("cannot be written: {cause}"));
        std::fs::create_dir_all(folder).map_err(failed)?;
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            invalid!("{}: another study is using this folder; wait for it, or choose another", folder.display());
        }
        let identities: Vec<_> =
            (0..design.arms.len()).map(|arm| format!("{problem} {}", design.identity(arm))).collect();
        let mut arms = foldhash::HashMap::<&str, Vec<usize>>::default();
        identities.iter().enumerate().for_each(|(arm, identity)| arms.entry(identity).or_default().push(arm));

        let bytes = std::fs::read(&path).map_err(failed)?;
        let (mut rest, mut trials) = (&bytes[..], Vec::new());
        if !may_be_torn(&bytes) {
            invalid!("{}: this is not a saved trial file; move it away, or choose another folder", path.display());
        }
        while let Some(whole) = next_whole(rest) {
            rest = whole;
            let SavedTrial { identity, seed, outcome } =
                from_bytes(&mut rest, Kind::Trial).map_err(|cause| in_file(&path, &cause))?;
            for &arm in arms.get(identity.as_str()).into_iter().flatten() {
                let round = seed.wrapping_sub(design.arms[arm].settings.seed) / design.settings.seeds;
                trials.extend((round < 2).then(|| Trial {
                    task: Task { arm, seed, is_confirmation: round == 1 },
                    outcome: Ok(outcome.clone()),
                }));
            }
        }
        // A kill or a crash may have left a torn trial at the end.
        file.set_len((bytes.len() - rest.len()) as u64).map_err(failed)?;
        Ok((Self { folder: folder.into(), file, identities }, trials))
    }

    /// Keeps a trial. One that failed is not kept, so that the next run tries it again.
    fn keep(&mut self, trial: &Trial) -> Result<()> {
        let Ok(outcome) = trial.outcome.clone() else { return Ok(()) };
        let record = to_bytes(
            &SavedTrial { identity: self.identities[trial.task.arm].clone(), seed: trial.task.seed, outcome },
            Kind::Trial,
        )?;
        self.file
            .write_all(&record)
            .map_err(|cause| in_file(&self.folder.join(Self::FILE), &format_args!("cannot be written: {cause}")))
    }

    /// Saves the study's tables beside the trials.
    fn save_tables(&self, study: &Study) -> Result<()> {
        let tables = [tables::trials(study), tables::curves(study), tables::standings(study)];
        Self::TABLES
            .iter()
            .zip(&tables)
            .try_for_each(|(name, table)| Output::new(self.folder.join(name), &[])?.write_table(table))
    }
}
