//! Logs: counted on the way in, simulated on the way out.

use glie::fit::{Counter, LogRows};
use glie::simulate::Simulation;
use glie::{Counts, Monitor, Result};

use crate::read::{OpenTable, Purpose, Role};
use crate::{Output, Source, TableSettings, tables};

/// In seconds since 1970 or any finer unit. A smaller "time" may be a duration, or the hour of the day.
const EARLIEST_MOMENT: f64 = 1e9;

/// Counts a log, which must hold whole episodes. A file of saved counts is taken as it is.
pub fn count_log(source: Source, settings: &TableSettings, monitor: &mut Monitor) -> Result<Counts> {
    if let Source::File(path) = &source
        && path.is_file()
        && crate::saved::is_saved(crate::read::read_head(path)?.as_bytes())
    {
        return crate::load(path, crate::Kind::Counts);
    }
    let mut table = OpenTable::new(source, Purpose::Log, settings)?;
    let (mut counter, payoff) = (Counter::default(), table.header.payoff());
    let known = table.read(monitor, |batch, _| {
        let moment = |&time: &f64| if time >= EARLIEST_MOMENT { time } else { f64::NAN };
        let times: Option<Vec<_>> = batch.numbers(Role::Date).map(|times| times.iter().map(moment).collect());
        counter.add(&LogRows {
            time: times.as_deref(),
            state: &batch.state,
            action: &batch.action,
            reward: batch.numbers(payoff).unwrap_or_default(),
            next: Some(&batch.next[..]).filter(|column| !column.is_empty()),
            terminated: batch.flags(Role::Terminated),
            truncated: batch.flags(Role::Truncated),
            episode: Some(&batch.episode[..]).filter(|column| !column.is_empty()),
            step: batch.numbers(Role::Step),
            count: batch.numbers(Role::Count),
        })
    })?;
    let counts = counter
        .finish(known.states.into_labels(), known.actions.into_labels())
        .map_err(|error| table.blame(error))?
        .with_variables(table.header.variables());
    Ok(if payoff == Role::Cost { counts.into_costs() } else { counts })
}

/// Runs a simulation to its end, saving the log as it goes.
pub fn save_log(simulation: &mut Simulation, output: &Output, monitor: &mut Monitor) -> Result<()> {
    let mut next_part = || {
        let (done, steps) = simulation.progress();
        (done < steps).then(|| tables::log(simulation, 1 << 18, monitor)).transpose()
    };
    output.write_parts(std::iter::from_fn(|| next_part().transpose()), None)
}
