//! `glie compare`.

use glie::compare::{Agents, Design, Done, Task};
use glie::problems::Problem;
use glie::settings::Named;
use glie::{Monitor, Result, Settings, invalid};
use glie_io::{StudyFile, tables};
use serde_json::Value;

use crate::arguments::Compare;
use crate::exit::Exit;
use crate::outputs::Outputs;
use crate::progress;

/// Reads `sarsa:alpha=0.1,0.5,epsilon=0.2`: a value without a name is one more for the name before it.
fn agent(typed: &str) -> Result<Named> {
    let (kind, settings) = typed.split_once(':').unwrap_or((typed, ""));
    let mut lists = vec![("agent".to_string(), vec![kind])];
    for item in settings.split_terminator(',') {
        match (item.split_once('='), lists.len()) {
            (Some((name, value)), _) => lists.push((name.trim().replace('-', "_"), vec![value])),
            (None, 1) => invalid!("--agent {typed}: write each setting as name=value, such as {kind}:alpha=0.1"),
            (None, count) => lists[count - 1].1.push(item),
        }
    }
    let value = |typed: &&str| typed.parse::<serde_json::Number>().map_or_else(|_| Value::from(*typed), Value::Number);
    Ok(lists
        .into_iter()
        .map(|(name, values)| {
            (name, if let [only] = &values[..] { value(only) } else { values.iter().map(value).collect() })
        })
        .collect())
}

/// The study in the file, if one was given, with the flags on top.
fn study(arguments: &Compare) -> Result<StudyFile> {
    let path = &arguments.problem.problem;
    let mut study = match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        true => StudyFile::read(path)?,
        false => StudyFile { problem: path.clone(), settings: Named::new(), agents: Agents::new() },
    };
    let flags = arguments.study.to_named().into_iter().chain(arguments.shared.to_named());
    study.settings.extend(flags.filter(|(name, _)| arguments.typed.contains(name)));
    for typed in &arguments.agents {
        let kind = typed.split(':').next().unwrap_or_default();
        let is_alone = arguments.agents.iter().filter(|other| other.split(':').next() == Some(kind)).count() == 1
            && !study.agents.contains_key(kind);
        if study.agents.insert(if is_alone { kind } else { typed }.into(), agent(typed)?).is_some() {
            invalid!("--agent {typed} is given twice");
        }
    }
    if study.agents.is_empty() {
        invalid!("say which agents to compare, such as --agent auto --agent q-learning, or give a study file");
    }
    Ok(study)
}

pub(super) fn compare(arguments: &Compare, json: bool) -> Result<Exit> {
    let StudyFile { problem: path, settings, agents } = study(arguments)?;
    let design = Design::new(&settings, &agents)?;
    let mut outputs = Outputs::new([&arguments.problem.problem, &path], json).with_pictures(&arguments.pictures)?;
    for file in arguments.output.iter().filter(|folder| folder.exists()).flat_map(|folder| glie_io::study_files(folder))
    {
        outputs.file(&Some(file))?;
    }
    let problem = match arguments.problem.read_from(&path)? {
        rules @ Problem::Rules(_) => rules.into_model()?.into(),
        problem => problem,
    };
    let (name, identity) = (problem.name(), problem.identity());
    let folder = arguments.output.as_deref().map(|folder| (folder, identity.as_str()));
    let run = |tasks: &[Task], done: &mut Done, monitor: &mut Monitor| problem.run_tasks(&design, tasks, done, monitor);
    let study = glie_io::run_study(&design, name.as_deref(), folder, run, &mut progress::monitor())?;
    let (summary, comparisons, trials) =
        (|| tables::standings(&study), || tables::comparisons(&study), || tables::trials(&study));
    outputs.present(&study, &[("standings", &summary), ("comparisons", &comparisons), ("trials", &trials)])?;
    Ok(match study.interrupted {
        true => Exit::Interrupted,
        false if study.trials.iter().any(|trial| trial.outcome.is_err()) => Exit::StoppedShort,
        false => Exit::Done,
    })
}
