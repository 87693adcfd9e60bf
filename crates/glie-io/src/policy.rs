//! Policies as CSV, which anything can read, and as Parquet, which loses nothing.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use glie::policy::{Entry, Perception};
use glie::{Error, Label, Labels, Model, Monitor, Policy, Result, invalid};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::KeyValue;
use serde::{Deserialize, Serialize};

use crate::model::renumber;
use crate::read::{OpenTable, Places, Purpose, Role, guarded, in_file, open};
use crate::write::Format;
use crate::{Column, Output, Table, TableSettings, tables};

const KEY: &str = "glie";
/// Raise this, with a migration from the one before, whenever the file changes shape.
const VERSION: u32 = 1;

/// What the columns of a Parquet policy do not say.
#[derive(Serialize, Deserialize)]
struct Metadata {
    format: u32,
    /// Of the other fields and the columns, as [`checksum`] reads them.
    checksum: u32,
    actions: Vec<Label>,
    horizon: Option<u64>,
    perception: Option<Perception>,
}

/// Refuses beforehand what the output cannot hold. `perceives` says whether the policy will have bins or tiles.
pub fn check_policy_output(output: &Output, labels: &[&Labels], perceives: bool) -> Result<()> {
    if output.format()? == Format::Parquet {
        return Ok(());
    }
    let advice =
        |why: String| Err(in_file(output.path(), &format_args!("CSV cannot hold {why}; save the policy as .parquet")));
    if perceives {
        return advice("the bins or tiles that the policy reads observations with".into());
    }
    for labels in labels.iter().filter(|labels| !labels.is_range()) {
        let mut written = foldhash::HashSet::default();
        let is_whole = |text: &str| text.trim_end_matches(".0").parse::<i64>().is_ok();
        let all_whole = labels.iter().all(|label| is_whole(&label.to_string()));
        for text in labels.iter().map(|label| label.to_string()) {
            let plain = text.strip_suffix(".0").filter(|_| is_whole(&text)).unwrap_or(&text);
            let changes = all_whole && plain.parse::<i64>().is_ok_and(|whole| whole.to_string() != plain);
            if changes
                || text.is_empty()
                || text.trim() != text
                || text.contains(['\0', '\u{1f}', '\u{fffd}'])
                || !written.insert(plain.to_string())
            {
                return advice(format!(
                    "the label '{}', which would not read back as itself",
                    glie::text::shortened(&text)
                ));
            }
        }
    }
    Ok(())
}

/// Saves a policy, in the format that the name asks for.
pub fn save_policy(policy: &Policy, output: &Output) -> Result<()> {
    check_policy_output(output, &[policy.states(), policy.actions()], policy.perception().is_some())?;
    let mut table = tables::policy(policy);
    if output.format()? != Format::Parquet {
        return output.write_table(&table);
    }
    let mut perception = policy.perception().cloned();
    if let Some(Perception::Tiles(tiles)) = &mut perception {
        let (coding, weights) = tiles.split();
        *tiles = coding;
        table = Table::default()
            .with_counts("tile", weights.iter().map(|weight| weight.0.into()))
            .with_floats("weight", weights.iter().map(|weight| weight.1.into()));
    } else {
        let states = table.columns[0].1.clone();
        let actions = if let Column::Labels(_, indices) = &table.columns[1].1 { indices.clone() } else { Vec::new() };
        // Integers, and text, read back as themselves. Any other labels need their types spelt out.
        if !(policy.states().is_range()
            || policy.states().iter().all(|label| matches!(label, Label::Int(_)))
            || policy.states().iter().all(|label| matches!(label, Label::Text(_))))
        {
            table = table.with(
                "state_json",
                Column::text((0..states.len()).map(|row| serde_json::to_string(&states.get(row)?).ok())),
            );
        }
        table = table.with_counts("action_index", actions.into_iter().map(u64::from));
    }
    let mut metadata = Metadata {
        format: VERSION,
        checksum: 0,
        actions: policy.actions().iter().collect(),
        horizon: policy.horizon(),
        perception,
    };
    let json = |metadata: &Metadata| serde_json::to_string(metadata).map_err(|cause| output.failure(&cause));
    metadata.checksum = checksum(&json(&metadata)?, &table.to_arrow()?);
    output.write_parts(std::iter::once(Ok(table)), Some(KeyValue::new(KEY.into(), json(&metadata)?)))
}

/// Saves a fit's policy. In CSV, each state comes with what the log says about it, those that matter most first.
pub fn save_advice(fit: &glie::Fit, output: &Output) -> Result<()> {
    let is_plain_policy = output.format()? == Format::Parquet || fit.is_given;
    check_policy_output(output, &[fit.model.states(), fit.model.actions()], false)?;
    if is_plain_policy { save_policy(&fit.policy, output) } else { output.write_table(&tables::advice(fit)) }
}

/// CRC-32 of the metadata after its checksum, then of each column's numbers (little-endian) or text, skipping nulls.
fn checksum(metadata: &str, batch: &RecordBatch) -> u32 {
    let mut hash = crc32fast::Hasher::new();
    hash.update(metadata.split_once("\"actions\"").unwrap_or_default().1.as_bytes());
    for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
        let mut bytes = field.name().clone().into_bytes();
        column
            .as_primitive_opt::<Int64Type>()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|whole| bytes.extend(whole.to_le_bytes()));
        column
            .as_primitive_opt::<Float64Type>()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|number| bytes.extend(number.to_le_bytes()));
        column
            .as_string_opt::<i32>()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|text| bytes.extend(text.bytes().chain([0])));
        hash.update(&bytes);
    }
    hash.finalize()
}

/// Loads a policy that glie saved, or any table with the columns `state` and `action`.
pub fn load_policy(path: &Path) -> Result<Policy> {
    let file = open(path)?;
    let is_parquet = path.is_file() && crate::read::read_head(path)?.starts_with("PAR1");
    let own = guarded(|| {
        let Some(reader) = is_parquet.then(|| ParquetRecordBatchReaderBuilder::try_new(file)).transpose()? else {
            return Ok(None);
        };
        let about = reader.metadata().file_metadata();
        let Some(metadata) = about
            .key_value_metadata()
            .into_iter()
            .flatten()
            .find(|entry| entry.key == KEY)
            .and_then(|entry| entry.value.clone())
        else {
            return Ok(None);
        };
        let (rows, schema) = (usize::try_from(about.num_rows())?, reader.schema().clone());
        glie::limits::ensure_fits(100.0 * rows as f64, "it", "it cannot be loaded here")?;
        let batch = reader.with_batch_size(rows.max(1)).build()?.next().transpose()?;
        Ok(Some((metadata, batch.unwrap_or_else(|| RecordBatch::new_empty(schema)))))
    });
    match own.map_err(|cause| in_file(path, &cause))? {
        Some((metadata, batch)) => restore(&metadata, &batch).map_err(|cause| in_file(path, &cause)),
        None => read_table(path),
    }
}

fn restore(json: &str, batch: &RecordBatch) -> Result<Policy> {
    let damaged = || {
        Error::Invalid("the saved policy is damaged, or was changed by another program; restore it from a copy".into())
    };
    let format = serde_json::from_str::<serde_json::Value>(json)
        .ok()
        .and_then(|metadata| metadata["format"].as_u64())
        .ok_or_else(damaged)?;
    if format > VERSION.into() {
        invalid!(
            "this policy was saved by a newer glie, in format {format}; this one reads format {VERSION}, so upgrade it"
        );
    }
    let metadata = serde_json::from_str::<Metadata>(json)
        .ok()
        .filter(|metadata| metadata.checksum == checksum(json, batch))
        .ok_or_else(damaged)?;
    let wholes = |name: &str| batch.column_by_name(name)?.as_primitive_opt::<Int64Type>();
    let numbers = |name: &str| batch.column_by_name(name)?.as_primitive_opt::<Float64Type>();
    let texts = |name: &str| batch.column_by_name(name)?.as_string_opt::<i32>();
    let actions: Labels = metadata.actions.into_iter().collect();

    let policy = match metadata.perception {
        Some(Perception::Tiles(tiles)) => {
            let (places, weights) = wholes("tile").zip(numbers("weight")).ok_or_else(damaged)?;
            let tiles = tiles.joined(
                places.values().iter().zip(weights.values()).map(|(&place, &weight)| (place as u32, weight as f32)),
                actions.len(),
            )?;
            Policy::new(Labels::default(), actions, &[])?.with_perception(Perception::Tiles(tiles))
        }
        perception => {
            let (typed, whole_states, text_states) = (texts("state_json"), wholes("state"), texts("state"));
            let state = |row: usize| match (typed, whole_states, text_states) {
                (Some(typed), ..) => serde_json::from_str(typed.value(row)).ok(),
                (_, Some(wholes), _) => Some(wholes.value(row).into()),
                (.., texts) => Some(Label::from(texts?.value(row))),
            };
            let (indices, known) = (wholes("action_index").ok_or_else(damaged)?, numbers("value"));
            let (steps_left, chances) = (wholes("steps_left"), numbers("probability"));
            let (mut states, mut values, mut entries) = (Vec::new(), Vec::new(), Vec::new());
            for row in 0..batch.num_rows() {
                let label = state(row).ok_or_else(damaged)?;
                if states.last() != Some(&label) {
                    states.push(label);
                    values.push(f64::NAN);
                }
                if let Some(known) = known.filter(|known| known.is_valid(row)) {
                    values[states.len() - 1] = known.value(row);
                }
                let steps_left = steps_left.map_or(1, |steps| steps.value(row) as u32);
                entries.push((
                    states.len() - 1,
                    Entry {
                        action: indices.value(row) as u32,
                        steps_left,
                        probability: chances.map_or(1.0, |chances| chances.value(row)),
                    },
                ));
            }
            let policy = with_known_values(Policy::new(states.into_iter().collect(), actions, &entries)?, values);
            perception.into_iter().fold(policy, Policy::with_perception)
        }
    };
    Ok(metadata.horizon.into_iter().fold(policy, Policy::with_horizon))
}

fn with_known_values(policy: Policy, values: Vec<f64>) -> Policy {
    if values.iter().all(|value| value.is_nan()) { policy } else { policy.with_values(values) }
}

fn read_table(path: &Path) -> Result<Policy> {
    let mut table = OpenTable::new(path.into(), Purpose::Policy, &TableSettings::default())?;
    let (mut state, mut action, mut details, mut places) = (Vec::new(), Vec::new(), Vec::new(), Places::default());
    let known = table.read(&mut Monitor::default(), |batch, place| {
        places.push(state.len(), place);
        for row in 0..batch.state.len() {
            let number = |role: Role, usual: f64| batch.numbers(role).map_or(usual, |column| column[row]);
            let steps_left = number(Role::StepsLeft, 1.0);
            if steps_left.fract() != 0.0 {
                return Err(Error::Row {
                    row,
                    message: format!("steps_left is {steps_left}; it must be a whole number"),
                });
            }
            details.push((steps_left as u32, number(Role::Probability, 1.0), number(Role::Value, f64::NAN)));
        }
        state.extend(&batch.state);
        action.extend(&batch.action);
        Ok(())
    })?;
    let states = as_tuples(renumber(known.states.into_labels(), &mut [&mut state]));
    let actions = as_tuples(renumber(known.actions.into_labels(), &mut [&mut action]));

    // A row without an action is a terminal state's.
    let rows: Vec<_> = (0..state.len()).filter(|&row| action[row] != Model::NO_ACTION).collect();
    let entry = |&row: &usize| {
        (state[row] as usize, Entry { action: action[row], steps_left: details[row].0, probability: details[row].1 })
    };
    let mut values = vec![f64::NAN; states.len()];
    state
        .iter()
        .zip(&details)
        .filter(|(_, detail)| !detail.2.is_nan())
        .for_each(|(&state, detail)| values[state as usize] = detail.2);
    let policy =
        Policy::new(states, actions, &rows.iter().map(entry).collect::<Vec<_>>()).map_err(|error| match error {
            Error::Row { row, message } => table.blame(places.locate(Error::Row { row: rows[row], message })),
            other => other,
        })?;
    let horizon = details.iter().map(|detail| u64::from(detail.0)).max().filter(|_| table.header.has(Role::StepsLeft));
    Ok(horizon.into_iter().fold(with_known_values(policy, values), Policy::with_horizon))
}

/// Labels that were written from tuples of integers become those again.
fn as_tuples(labels: Labels) -> Labels {
    let tuple = |label: &Label| {
        let Label::Text(text) = label else { return None };
        let parts =
            text.strip_prefix('(')?.strip_suffix(')')?.split(", ").map(|part| part.parse().ok().map(Label::Int));
        Some(Label::Tuple(parts.collect::<Option<_>>()?)).filter(|tuple| tuple.to_string() == **text)
    };
    if labels.is_range() { labels } else { labels.iter().map(|label| tuple(&label).unwrap_or(label)).collect() }
}
