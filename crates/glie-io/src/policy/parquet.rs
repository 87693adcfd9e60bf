//! glie's own Parquet policies, which lose nothing.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use glie::learn::Bins;
use glie::policy::{Entry, QFunction};
use glie::{Error, Label, Labels, Policy, Result, invalid};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::KeyValue;
use serde::{Deserialize, Serialize};

use super::table::with_known_values;
use crate::output::Output;
use crate::read::{first_bytes, guarded, in_file, open};
use crate::table::{Column, Table};
use crate::tables;

const KEY: &str = "glie";
/// Raise this, with a migration from the one before, whenever the file changes shape.
const VERSION: u32 = 2;

/// What the columns of a Parquet policy do not say.
#[derive(Serialize, Deserialize)]
struct Metadata {
    format: u32,
    /// Of the other fields and the columns, as [`checksum`] reads them.
    checksum: u32,
    actions: Vec<Label>,
    horizon: Option<u64>,
    perception: Option<SavedPerception>,
    /// Format 1 lacks these. The last is there if the policy is complete: its states without entries, by index.
    #[serde(default)]
    variables: Vec<String>,
    #[serde(default)]
    fallback: Vec<u32>,
    #[serde(default)]
    other_states: Option<Vec<(usize, Label)>>,
}

/// How the policy reads observations that are not its states. A function's weights are in the columns.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedPerception {
    Bins(Bins),
    #[serde(untagged)]
    Function(QFunction),
}

/// The column that numbers a function's weights.
fn place_column(function: &QFunction) -> &'static str {
    if let QFunction::Tiles(_) = function { "tile" } else { "index" }
}

pub(super) fn save(policy: &Policy, output: &Output) -> Result<()> {
    let mut table = tables::policy(policy);
    let mut perception = policy.bins().cloned().map(SavedPerception::Bins);
    if let Some((function, weights)) = policy.function().map(QFunction::split) {
        let place = place_column(&function);
        perception = Some(SavedPerception::Function(function));
        table = Table::default()
            .with_counts(place, weights.iter().map(|weight| weight.0.into()))
            .with_floats("weight", weights.iter().map(|weight| weight.1.into()));
    } else {
        let states = table.columns[0].1.clone();
        let actions = if let Column::Labels(_, indices) = &table.columns[1].1 { indices.clone() } else { Vec::new() };
        // Integers, and text, read back as themselves. Any other labels need their types spelt out.
        let are_all = |is: fn(Label) -> bool| policy.states().iter().all(is);
        if !(are_all(|label| matches!(label, Label::Int(_))) || are_all(|label| matches!(label, Label::Text(_)))) {
            let typed = (0..states.len()).map(|row| serde_json::to_string(&states.get(row)?).ok());
            table = table.with("state_json", Column::text(typed));
        }
        table = table.with_counts("action_index", actions.into_iter().map(u64::from));
    }
    let mut metadata = Metadata {
        format: VERSION,
        checksum: 0,
        actions: policy.actions().iter().collect(),
        horizon: policy.horizon(),
        perception,
        variables: policy.variables().to_vec(),
        fallback: policy.fallback().to_vec(),
        other_states: policy
            .is_complete()
            .then(|| policy.states().iter().enumerate().filter(|(at, _)| policy.entries(*at).is_empty()).collect()),
    };
    let json = |metadata: &Metadata| serde_json::to_string(metadata).map_err(|cause| output.failure(&cause));
    metadata.checksum = checksum(&json(&metadata)?, &table.to_arrow()?);
    output.write_parts(std::iter::once(Ok(table)), Some(KeyValue::new(KEY.into(), json(&metadata)?)))
}

/// CRC-32 of the metadata after its checksum, then of each column's numbers (little-endian) or text, skipping nulls.
fn checksum(metadata: &str, batch: &RecordBatch) -> u32 {
    let mut hash = crc32fast::Hasher::new();
    hash.update(metadata.split_once("\"actions\"").unwrap_or_default().1.as_bytes());
    for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
        let mut bytes = field.name().clone().into_bytes();
        if let Some(wholes) = column.as_primitive_opt::<Int64Type>() {
            bytes.extend(wholes.iter().flatten().flat_map(i64::to_le_bytes));
        } else if let Some(numbers) = column.as_primitive_opt::<Float64Type>() {
            bytes.extend(numbers.iter().flatten().flat_map(f64::to_le_bytes));
        } else if let Some(texts) = column.as_string_opt::<i32>() {
            bytes.extend(texts.iter().flatten().flat_map(|text| text.bytes().chain([0])));
        }
        hash.update(&bytes);
    }
    hash.finalize()
}

/// The policy in a file, if it is one of these.
pub(super) fn load(path: &Path) -> Result<Option<Policy>> {
    if !first_bytes(path)?.starts_with(b"PAR1") {
        return Ok(None);
    }
    let file = open(path)?;
    let own = guarded(|| {
        let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let about = reader.metadata().file_metadata();
        let entry = about.key_value_metadata().into_iter().flatten().find(|entry| entry.key == KEY);
        let Some(metadata) = entry.and_then(|entry| entry.value.clone()) else { return Ok(None) };
        let (rows, schema) = (usize::try_from(about.num_rows())?, reader.schema().clone());
        glie::limits::ensure_fits(100.0 * rows as f64, "it", "it cannot be loaded here")?;
        let batch = reader.with_batch_size(rows.max(1)).build()?.next().transpose()?;
        Ok(Some((metadata, batch.unwrap_or_else(|| RecordBatch::new_empty(schema)))))
    });
    own.and_then(|own| own.map(|(metadata, batch)| restore(&metadata, &batch)).transpose())
        .map_err(|cause| in_file(path, &cause))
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

    if metadata.fallback.iter().any(|&action| action as usize >= actions.len()) {
        return Err(damaged());
    }

    let policy = match metadata.perception {
        Some(SavedPerception::Function(function)) => {
            let (places, weights) = wholes(place_column(&function)).zip(numbers("weight")).ok_or_else(damaged)?;
            let weights = places.values().iter().zip(weights.values()).map(|(&at, &weight)| (at as u32, weight as f32));
            Policy::greedy(function.joined(weights, actions.len())?, actions)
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
            let mut others = metadata.other_states.iter().flatten().peekable();
            for row in 0..batch.num_rows() {
                let label = state(row).ok_or_else(damaged)?;
                if states.last() != Some(&label) {
                    while let Some((_, other)) = others.next_if(|other| other.0 == states.len()) {
                        states.push(other.clone());
                    }
                    states.push(label);
                    values.resize(states.len(), f64::NAN);
                }
                if let Some(known) = known.filter(|known| known.is_valid(row)) {
                    values[states.len() - 1] = known.value(row);
                }
                let steps_left = steps_left.map_or(1, |steps| steps.value(row) as u32);
                let (action, probability) =
                    (indices.value(row) as u32, chances.map_or(1.0, |chances| chances.value(row)));
                entries.push((states.len() - 1, Entry { action, steps_left, probability }));
            }
            states.extend(others.map(|other| other.1.clone()));
            values.resize(states.len(), f64::NAN);
            let policy = with_known_values(Policy::new(states.into_iter().collect(), actions, &entries)?, values);
            if let Some(SavedPerception::Bins(bins)) = perception { policy.with_bins(bins) } else { policy }
        }
    };
    let policy = if metadata.other_states.is_some() { policy.completed() } else { policy };
    Ok(metadata
        .horizon
        .into_iter()
        .fold(policy.with_variables(&metadata.variables).with_fallback(&metadata.fallback), Policy::with_horizon))
}
