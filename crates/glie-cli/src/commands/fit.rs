//! `glie fit`.

use std::path::Path;

use glie::fit::Baseline;
use glie::text::counted;
use glie::{Counts, FitSettings, Result};
use glie_io::{Kind, tables};
use serde_json::json;

use crate::arguments::Fit;
use crate::exit::Exit;
use crate::outputs::{Outputs, save};
use crate::{progress, signals, terminal};

pub(super) fn fit(arguments: &Fit, json: bool) -> Result<Exit> {
    let named = arguments.baseline.to_str().and_then(Baseline::named);
    let inputs = arguments.logs.iter().chain(&arguments.policy).chain(named.is_none().then_some(&arguments.baseline));
    let mut outputs = Outputs::new(inputs, json).with_pictures(&arguments.pictures)?;
    let (output, model, saved) =
        (outputs.table(&arguments.output)?, outputs.table(&arguments.model)?, outputs.file(&arguments.counts)?);
    let wants_fit = [
        &arguments.output,
        &arguments.model,
        &arguments.policy,
        &arguments.pictures.report,
        &arguments.pictures.figures,
    ]
    .iter()
    .any(|path| path.is_some());
    let only_counts =
        saved.is_some() && arguments.settings.discount.is_none() && arguments.settings.horizon.is_none() && !wants_fit;
    if !only_counts {
        arguments.settings.check()?;
    }
    let read_policy = |path: &Path| glie_io::read_policy(path.into(), &arguments.table.settings());
    let policy = arguments.policy.as_deref().map(read_policy).transpose()?;
    let baseline = named.map_or_else(|| read_policy(&arguments.baseline).map(Baseline::Policy), Ok)?;
    let settings = FitSettings { baseline, ..arguments.settings.clone() };

    let earlier = arguments.counts.as_deref().filter(|path| path.exists() || arguments.logs.is_empty());
    let mut counts: Counts = earlier.map(|path| glie_io::load(path, Kind::Counts)).transpose()?.unwrap_or_default();
    let mut new = Counts::default();
    for log in &arguments.logs {
        let count = || glie_io::count_log(log.as_path().into(), &arguments.table.settings(), &mut progress::monitor());
        new.merge(signals::abruptly(count)?)?;
    }
    // The counts are saved last. After a failure the command can then be run again without counting a log twice.
    let to_keep = saved.filter(|_| !arguments.logs.is_empty()).map(|saved| (new.clone(), saved));
    let keep_counts = || to_keep.map(|(new, saved)| glie_io::add_counts(new, &saved)).transpose();
    counts.merge(new)?;
    if only_counts {
        let counts = keep_counts()?.unwrap_or(counts);
        let summary = || {
            format!("The counts hold {} in {}.", counted(counts.rows(), "row"), counted(counts.episodes(), "episode"))
        };
        return outputs
            .print(|| json!({"rows": counts.rows(), "episodes": counts.episodes()}), summary)
            .map(|()| Exit::Done);
    }

    let fit = progress::monitor().fit(&counts, policy.as_ref(), &settings)?;
    output.iter().try_for_each(|output| glie_io::save_advice(&fit, output))?;
    save(&model, || Ok(tables::model(&fit.model)))?;
    outputs.present(&fit, &[])?;
    // A script that picks one field out of the JSON would hide them.
    fit.notes.iter().filter(|_| json).for_each(terminal::complain);
    keep_counts().map(|_| Exit::Done)
}
