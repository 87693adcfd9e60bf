//! Models from tables and maps.

use std::path::Path;

use glie::model::Rows;
use glie::problems::{Problem, from_map};
use glie::typing::renumber;
use glie::typos::case_typo;
use glie::{Error, Labels, Model, Monitor, Result, limits};

use crate::prism::{PrismSettings, is_prism, read_prism};
use crate::read::{
    OpenTable, Places, Purpose, Role, Source, TableSettings, can_peek, first_bytes, foreign, in_file, is_standard,
    names_a_role, read_head, read_text,
};

/// Reads a model table.
pub fn read_model(source: Source, settings: &TableSettings, monitor: &mut Monitor) -> Result<Model> {
    let mut table = OpenTable::new(source, Purpose::Model, settings)?;
    let (mut rows, mut places, payoff) = (Rows::default(), Places::default(), table.header.payoff());
    let ensure_fits = |rows: usize| {
        limits::ensure_at_most(rows as f64, limits::TRANSITIONS, "transitions")?;
        limits::ensure_fits(32.0 * rows as f64, "a model with so many rows", "make it smaller")
    };
    if let (expected, Ok(())) = (table.expected_rows(), ensure_fits(table.expected_rows())) {
        [&mut rows.state, &mut rows.action, &mut rows.next].into_iter().for_each(|column| column.reserve(expected));
        [&mut rows.probability, &mut rows.reward].into_iter().for_each(|column| column.reserve(expected));
    }
    let known = table.read(monitor, |batch, place| {
        let (before, after) = (rows.state.len(), rows.state.len() + batch.state.len());
        if after > rows.state.capacity() {
            ensure_fits(after)?;
        }
        places.push(before, place);
        rows.state.extend(&batch.state);
        rows.action.extend(&batch.action);
        rows.next.extend(&batch.next);
        rows.reward.extend(batch.numbers(payoff).unwrap_or_default());
        rows.probability.extend(batch.numbers(Role::Probability).unwrap_or_default());
        rows.probability.resize(after, 1.0);
        let flags = batch.flags(Role::Terminated).unwrap_or_default();
        rows.terminating.extend((before as u32..).zip(flags).filter(|(_, ends)| **ends).map(|(row, _)| row));
        Ok(())
    })?;

    let (states, variables) = table.states(known.states);
    let states = renumber(states, &mut [&mut rows.state, &mut rows.next]);
    let actions = renumber(known.actions.into_labels(), &mut [&mut rows.action]);
    let has_probabilities = table.header.has(Role::Probability);
    let model = check_rows(&rows, &states).and_then(|()| rows.build(states, actions)).map_err(|error| match error {
        Error::Row { row, message } if !has_probabilities && message.contains("sum to") => Error::Row {
            row,
            message: format!("{message}. Add a probability column or name it with --columns probability=NAME, or if this is a log, use glie fit"),
        },
        other => other,
    });
    let mut model = model.map_err(|error| table.blame(places.locate(error)))?.with_variables(variables);
    if let Some(name) = table.path.as_deref().filter(|path| !is_standard(path)).and_then(Path::file_name) {
        model = model.with_name(&name.to_string_lossy());
    }
    Ok(if payoff == Role::Cost { model.into_costs() } else { model })
}

/// Refuses the typos that would otherwise change the model in silence.
fn check_rows(rows: &Rows, states: &Labels) -> Result<()> {
    let mut has_rows = vec![false; states.len()];
    rows.state.iter().for_each(|&state| has_rows[state as usize] = true);
    if !has_rows.contains(&false) {
        return Ok(());
    }
    let mut entered_by = vec![None; states.len()];
    let going_on =
        rows.next.iter().enumerate().rev().filter(|&(row, _)| rows.terminating.binary_search(&(row as u32)).is_err());
    going_on
        .for_each(|(row, &next)| entered_by.get_mut(next as usize).into_iter().for_each(|first| *first = Some(row)));
    match case_typo(states, |state| !has_rows[state] && entered_by[state].is_some(), |state| has_rows[state]) {
        Some((state, message)) => Err(Error::Row { row: entered_by[state].unwrap_or_default(), message }),
        None => Ok(()),
    }
}

/// Whether a file is a map: by its extension, or else by having a row of squares and no row that names the columns.
fn is_map(path: &Path, settings: &TableSettings) -> Result<bool> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "map" | "grid" => Ok(true),
        "csv" | "tsv" | "gz" | "parquet" | "xlsx" => Ok(false),
        _ if !can_peek(path) || !settings.columns.is_empty() => Ok(false),
        _ if first_bytes(path)
            .is_ok_and(|head| head.starts_with(b"PK") || foreign::by_first_bytes(&head).is_some()) =>
        {
            Ok(false)
        }
        _ => {
            let is_squares = |line: &str| {
                line.contains(['.', 'S', 'F', 'G'])
                    && line.chars().filter(|letter| !".#SFGH \t".contains(*letter)).count() * 2 < line.len()
            };
            let head = read_head(path)?;
            let is_header = |line: &str| {
                let names = line.split([',', ';', '\t', '|', ' ']).filter(|name| names_a_role(name));
                !line.contains("//") && names.collect::<foldhash::HashSet<_>>().len() >= 4
            };
            Ok(head.lines().any(is_squares) && !head.lines().any(is_header) && !head.starts_with("PAR1"))
        }
    }
}

/// Reads the problem that `name` stands for: a model table, a grid map, a PRISM file, or a built-in problem.
pub fn read_problem(name: &Path, settings: &TableSettings, monitor: &mut Monitor) -> Result<Problem> {
    let typed = name.to_string_lossy();
    let looks_built_in = !typed.split(':').next().unwrap_or_default().contains(['.', '/', '\\']);
    if looks_built_in && !is_standard(name) && (!name.exists() || name.is_dir() && Problem::entry(&typed).is_some()) {
        return Problem::named(&typed).map_err(|cause| match Problem::entry(&typed) {
            Some(_) => cause,
            None if typed.rsplit_once("-v").is_some_and(|(_, version)| version.parse::<u32>().is_ok()) => Error::Invalid(format!(
                "'{typed}' looks like a Gymnasium environment, which only the Python package can make; glie problems lists the built-in ones"
            )),
            None => Error::Invalid(format!("{cause} (and no file has that name)")),
        });
    }
    if is_prism(name) {
        return Ok(read_prism(name, &PrismSettings::default(), monitor)?.into());
    }
    if !is_map(name, settings)? {
        return Ok(read_model(name.into(), settings, monitor)?.into());
    }
    match from_map(&read_text(name)?) {
        Ok(model) if is_standard(name) => Ok(model.into()),
        Ok(model) => Ok(model.with_name(&name.file_name().unwrap_or_default().to_string_lossy()).into()),
        Err(Error::Row { row, message }) => Err(in_file(name, &format_args!("line {}: {message}", row + 1))),
        Err(other) => Err(in_file(name, &other)),
    }
}

/// Reads a table of `state` and `value` into one value for each of the model's states. Those left out get 0.
pub fn read_final_values(source: Source, model: &Model) -> Result<Vec<f64>> {
    let mut table = OpenTable::new(source, Purpose::FinalValues, &TableSettings::default())?;
    let (mut rows, mut places) = (Vec::new(), Places::default());
    let known = table.read(&mut Monitor::default(), |batch, place| {
        places.push(rows.len(), place);
        rows.extend(batch.state.iter().copied().zip(batch.numbers[Role::Value as usize].iter().copied()));
        Ok(())
    })?;
    let (labels, mut values) = (known.states.into_labels(), vec![None; model.states().len()]);
    for (row, (code, value)) in rows.into_iter().enumerate() {
        let label = &labels[code as usize];
        let message = match model.states().find(label).map(|state| values[state].replace(value)) {
            Some(None) => continue,
            Some(Some(_)) => format!("state '{label}' is listed twice"),
            None => format!("the problem has no state '{label}'"),
        };
        return Err(table.blame(places.locate(Error::Row { row, message })));
    }
    Ok(values.into_iter().map(Option::unwrap_or_default).collect())
}
