//! `glie learn`.

use std::path::{Path, PathBuf};

use glie::learn::Checkpoint;
use glie::problems::Problem;
use glie::{Result, Run, invalid};
use glie_io::{Kind, Output, check_policy_output, save_policy, tables};

use crate::arguments::Learn;
use crate::exit::Exit;
use crate::outputs::{Outputs, save};
use crate::{progress, terminal};

pub(super) fn learn(arguments: &Learn, json: bool) -> Result<Exit> {
    let mut outputs = Outputs::new([&arguments.problem.problem], json).with_pictures(&arguments.pictures)?;
    let (output, q, curve, model) = (
        outputs.table(&arguments.output)?,
        outputs.table(&arguments.q)?,
        outputs.table(&arguments.curve)?,
        outputs.table(&arguments.model)?,
    );
    let saved = outputs.file(&arguments.checkpoint)?;
    let checkpoint: Option<Checkpoint> = arguments
        .checkpoint
        .as_deref()
        .filter(|path| path.exists())
        .map(|path| glie_io::load(path, Kind::Agent))
        .transpose()?;
    let settings = &arguments.settings;
    checkpoint.iter().try_for_each(|saved| {
        saved.ensure_agrees(settings, |name| arguments.typed.iter().any(|typed| typed == name))
    })?;

    let problem = arguments.problem.read()?;
    let is_continuous = matches!(problem, Problem::Environment(_));
    if model.is_some() && checkpoint.is_none() && !settings.estimates_model(is_continuous) {
        invalid!("this agent estimates no model; for --model, use --agent model-based");
    }
    let run = match problem {
        Problem::Environment(mut environment) => {
            output.iter().try_for_each(|output| check_policy_output(output, &[], true))?;
            let (mut learner, monitor) =
                (glie::Learner::resumed(&environment, settings, checkpoint)?, &mut progress::monitor());
            (*environment).train(&mut learner, monitor)?;
            learner.finish(&mut environment, monitor)?
        }
        problem => {
            let model = problem.into_model()?;
            output
                .iter()
                .try_for_each(|output| check_policy_output(output, &[model.states(), model.actions()], false))?;
            progress::monitor().learn(&model, settings, checkpoint)?
        }
    };

    match &saved {
        Some(saved) => glie_io::save(&run.checkpoint, Kind::Agent, saved)?,
        // An interrupted run that was given nowhere to go is still kept, under a name that overwrites nothing.
        None if run.interrupted && output.is_none() => rescue(&run).unwrap_or_else(terminal::complain),
        None => {}
    }
    output.iter().try_for_each(|output| save_policy(&run.policy, output))?;
    save(&q, || Ok(tables::learned_q(&run)))?;
    save(&curve, || Ok(tables::curve(&run)))?;
    save(&model, || {
        run.model
            .as_ref()
            .map_or_else(|| invalid!("the agent has estimated no model"), |model| Ok(tables::model(model)))
    })?;
    outputs.present(&run, &[])?;
    Ok(if run.interrupted { Exit::Interrupted } else { Exit::Done })
}

fn rescue(run: &Run) -> Result<()> {
    let name = (1..)
        .map(|number| PathBuf::from(format!("interrupted-{number}.glie")))
        .find(|name| !Path::exists(name))
        .unwrap_or_default();
    glie_io::save(&run.checkpoint, Kind::Agent, &Output::new(&name, &[])?)?;
    terminal::complain(format_args!("the run so far is saved; go on with --checkpoint {}", name.display()));
    Ok(())
}
