//! Logs: counted on the way in, simulated on the way out.

use glie::fit::{Counter, LogRows};
use glie::simulate::Simulation;
use glie::{Counts, Monitor, Result};

use crate::output::Output;
use crate::read::{OpenTable, Purpose, Role, Source, TableSettings, can_peek, first_bytes};
use crate::saved::Kind;
use crate::tables;

/// In seconds since 1970 or any finer unit. A smaller "time" may be a duration, or the hour of the day, unless the
/// user says that it is the date.
const EARLIEST_MOMENT: f64 = 1e9;

/// Counts a log, which must hold whole episodes. A file of saved counts is taken as it is.
pub fn count_log(source: Source, settings: &TableSettings, monitor: &mut Monitor) -> Result<Counts> {
    if let Source::File(path) = &source
        && can_peek(path)
    {
        match &first_bytes(path)?[..] {
            [] => return Ok(Counts::default()),
            head if crate::saved::is_saved(head) => return crate::saved::load(path, Kind::Counts),
            _ => {}
        }
    }
    let file = if let Source::File(path) = &source { Some(path.display().to_string()) } else { None };
    let mut table = OpenTable::new(source, Purpose::Log, settings)?;
    let (mut counter, payoff, is_done_flag) = (Counter::default(), table.header.payoff(), table.header.is_done_flag);
    let is_named = |&place: &usize| !table.header.names[place].to_lowercase().trim().starts_with("time");
    let is_date =
        settings.columns.contains_key(Role::Date.name()) || table.header.places(Role::Date).iter().any(is_named);
    let mut has_dates = false;
    let known = table.read(monitor, |batch, _| {
        let dates = batch.numbers(Role::Date);
        let moment =
            |&time: &f64| if time >= EARLIEST_MOMENT || (is_date && dates.is_some()) { time } else { f64::NAN };
        let dated_steps = batch.numbers(Role::Step).filter(|steps| steps[0] >= EARLIEST_MOMENT);
        let times: Option<Vec<_>> = dates.or(dated_steps).map(|times| times.iter().map(moment).collect());
        has_dates |= times.iter().flatten().any(|time| !time.is_nan());
        let both = batch.flags(Role::Terminated).zip(batch.flags(Role::Truncated)).filter(|_| is_done_flag);
        let endings: Option<Vec<_>> =
            both.map(|(done, cut)| done.iter().zip(cut).map(|(done, cut)| done & !cut).collect());
        counter.add(&LogRows {
            time: times.as_deref(),
            state: &batch.state,
            action: &batch.action,
            reward: batch.numbers(payoff).unwrap_or_default(),
            next: Some(&batch.next[..]).filter(|column| !column.is_empty()),
            terminated: endings.as_deref().or(batch.flags(Role::Terminated)),
            truncated: batch.flags(Role::Truncated),
            episode: Some(&batch.episode[..]).filter(|column| !column.is_empty()),
            step: batch.numbers(Role::Step),
            count: batch.numbers(Role::Count),
            propensity: batch.numbers(Role::Propensity),
        })
    })?;
    let (states, variables) = table.states(known.states);
    let counts = counter.finish(states, known.actions.into_labels()).map_err(|error| table.blame(error))?;
    let counts = counts.with_variables(variables);
    let counts =
        if is_date && !has_dates && table.header.has(Role::Date) { counts.with_unread_dates() } else { counts };
    let counts = file.into_iter().fold(counts, Counts::with_file);
    Ok(if payoff == Role::Cost { counts.into_costs() } else { counts })
}

/// Adds `more` to the counts that are saved in `output` now, if any, and returns the sum. Several processes may do so
/// at once.
pub fn add_counts(more: Counts, output: &Output) -> Result<Counts> {
    output.exclusively(|| {
        let mut counts: Counts =
            if output.path().is_file() { crate::saved::load(output.path(), Kind::Counts)? } else { Counts::default() };
        counts.merge(more)?;
        crate::saved::save(&counts, Kind::Counts, output).map(|()| counts)
    })
}

/// Runs a simulation to its end, saving the log as it goes.
pub fn save_log(simulation: &mut Simulation, output: &Output, monitor: &mut Monitor) -> Result<()> {
    let mut next_part = || {
        let (done, steps) = simulation.progress();
        (done < steps).then(|| tables::log(simulation, 1 << 18, monitor)).transpose()
    };
    output.write_parts(std::iter::from_fn(|| next_part().transpose()), None)
}
