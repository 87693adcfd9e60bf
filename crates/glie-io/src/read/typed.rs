//! Columns that come with types, as the cells of a batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use glie::{Label, Model};

use super::batch::{Fault, Filler, GROUP, must_be_filled};
use super::cast::cast;
use super::dictionary::Coder;
use super::role::Role;
use crate::table::Column;

type Outcome<T> = std::result::Result<T, Fault>;

/// One column of a batch.
#[derive(Clone)]
pub(super) enum Cells {
    Arrow(ArrayRef),
    /// Python's labels, which may be of any type.
    Labels(glie::Labels, Vec<u32>),
}

fn unreadable(array: &dyn Array, role: Role, cause: &ArrowError) -> Fault {
    let message = format!("values of type {} cannot be read as a {}: {cause}", array.data_type(), role.name());
    Fault { row: 0, role: Some(role), message }
}

fn converted(array: &dyn Array, to: &DataType, role: Role) -> Outcome<ArrayRef> {
    cast(array, to).map_err(|cause| unreadable(array, role, &cause))
}

/// Cells of any type as text. Bytes that are not text, such as those of a UUID, are written in hexadecimal.
fn as_text(array: &dyn Array) -> std::result::Result<ArrayRef, ArrowError> {
    let is_uuid = *array.data_type() == DataType::FixedSizeBinary(16);
    if let Some(Ok(text)) = (!is_uuid).then(|| cast(array, &DataType::Utf8View)) {
        return Ok(text);
    }
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
    let cell = |row: usize| {
        let mut text = formatter.value(row).try_to_string()?;
        if text.len() == 32 && (is_uuid || array.data_type().is_binary()) {
            [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
        }
        Ok(Some(text))
    };
    Ok(Arc::new((0..array.len()).map(cell).collect::<std::result::Result<StringViewArray, ArrowError>>()?))
}

/// The label in one row of a column of any type.
fn label_at(array: &dyn Array, row: usize) -> std::result::Result<Option<Label>, ArrowError> {
    let tuple = |parts: &mut dyn Iterator<Item = std::result::Result<Option<Label>, ArrowError>>| {
        parts
            .map(|part| Ok(part?.unwrap_or(Label::Nothing)))
            .collect::<std::result::Result<_, ArrowError>>()
            .map(Label::Tuple)
    };
    let listed = |items: ArrayRef| tuple(&mut (0..items.len()).map(|item| label_at(&items, item)));
    let single = |to: DataType| cast(&array.slice(row, 1), &to);
    Ok(Some(match array.data_type() {
        _ if array.is_null(row) => return Ok(None),
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::List(_) => listed(array.as_list::<i32>().value(row))?,
        DataType::LargeList(_) => listed(array.as_list::<i64>().value(row))?,
        DataType::FixedSizeList(..) => listed(array.as_fixed_size_list().value(row))?,
        DataType::Struct(fields) => {
            // By sorted name, like a dict.
            let mut parts: Vec<_> = fields.iter().zip(array.as_struct().columns()).collect();
            parts.sort_by_key(|part| part.0.name());
            tuple(&mut parts.into_iter().map(|part| label_at(part.1, row)))?
        }
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        other if other.is_integer() && *other != DataType::UInt64 => {
            single(DataType::Int64)?.as_primitive::<Int64Type>().value(0).into()
        }
        other if other.is_floating() => single(DataType::Float64)?.as_primitive::<Float64Type>().value(0).into(),
        _ => as_text(&array.slice(row, 1))?.as_string_view().value(0).trim().into(),
    }))
}

impl Cells {
    /// The cells as text, with nothing for a missing one.
    fn text(&self, role: Role) -> Outcome<ArrayRef> {
        let array = match self {
            Self::Arrow(array) => array.clone(),
            Self::Labels(labels, codes) => Column::Labels(labels.clone(), codes.clone()).to_arrow(),
        };
        as_text(&array).map_err(|cause| unreadable(&array, role, &cause))
    }

    /// Numbers the labels, unless they are better read as text.
    fn codes(&self, coder: &mut Coder, role: Role) -> Outcome<Option<Vec<u32>>> {
        let fault = |row: usize, message: String| Fault { row, role: Some(role), message };
        let mut any = |label: Option<Label>| match label {
            None => Ok(Model::END),
            Some(Label::Text(text)) => coder.text(text.trim().as_bytes()),
            Some(Label::Int(whole)) => Ok(coder.int(whole)),
            Some(float @ Label::Float(_)) => Ok(match float.number().unwrap_or_default() {
                number if number.is_nan() => Model::END,
                number if number.fract() == 0.0 && number.abs() < 9e15 => coder.int(number as i64),
                _ => coder.label(float),
            }),
            Some(label) => Ok(coder.label(label)),
        };
        // Only the entries of a dictionary that are used are labels of the table.
        let mut through = |entries: usize,
                           entry: &dyn Fn(usize) -> std::result::Result<Option<Label>, ArrowError>,
                           keys: &mut dyn Iterator<Item = Option<usize>>| {
            let mut known = vec![None; entries];
            let code = |(row, key): (usize, Option<usize>)| match key.and_then(|key| Some((key, known.get_mut(key)?))) {
                None => Ok(Model::END),
                Some((_, Some(code))) => Ok(*code),
                Some((key, code)) => Ok(*code.insert(
                    entry(key)
                        .map_err(|cause| cause.to_string())
                        .and_then(&mut any)
                        .map_err(|message| fault(row, message))?,
                )),
            };
            keys.enumerate().map(code).collect::<Outcome<_>>().map(Some)
        };
        let array = match self {
            Self::Labels(labels, codes) => {
                return through(
                    labels.len(),
                    &|key| Ok(Some(labels.get(key))),
                    &mut codes.iter().map(|&code| Some(code as usize)),
                );
            }
            Self::Arrow(array) => array,
        };
        match array.data_type() {
            DataType::Null => Ok(Some(vec![Model::END; array.len()])),
            DataType::Dictionary(_, entries) if entries.is_string() => {
                let dictionary = array.as_any_dictionary();
                let entries = converted(dictionary.values(), &DataType::Utf8View, role)?;
                if entries.is_empty() || entries.len() > array.len() {
                    return Ok(None);
                }
                // A missing key stands for one more entry, which is missing too.
                let (entries, missing) = (entries.as_string_view(), entries.len());
                let mut codes: Vec<_> = dictionary.normalized_keys().into_iter().map(|key| key as u32).collect();
                let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).into_iter().flatten().zip(&mut codes);
                nulls.filter(|(is_valid, _)| !is_valid).for_each(|(_, key)| *key = missing as u32);
                let mut known = vec![None; missing + 1];
                for (row, code) in codes.iter_mut().enumerate() {
                    let key = missing.min(*code as usize);
                    *code = match &mut known[key] {
                        Some(code) => *code,
                        unknown => {
                            let text = if key < missing && entries.is_valid(key) { entries.value(key) } else { "" };
                            *unknown.insert(coder.text(text.trim().as_bytes()).map_err(|message| fault(row, message))?)
                        }
                    };
                }
                Ok(Some(codes))
            }
            DataType::Dictionary(_, entries) => Self::Arrow(converted(array, entries, role)?).codes(coder, role),
            kind if kind.is_integer() => Ok(converted(array, &DataType::Int64, role).ok().map(|wholes| {
                wholes
                    .as_primitive::<Int64Type>()
                    .iter()
                    .map(|whole| whole.map_or(Model::END, |whole| coder.int(whole)))
                    .collect()
            })),
            kind if kind.is_floating() => {
                let numbers = converted(array, &DataType::Float64, role)?;
                let labels = numbers.as_primitive::<Float64Type>().iter().map(|number| number.map(Label::from));
                labels
                    .enumerate()
                    .map(|(row, label)| any(label).map_err(|message| fault(row, message)))
                    .collect::<Outcome<_>>()
                    .map(Some)
            }
            kind if kind.is_nested() || *kind == DataType::Boolean => {
                through(array.len(), &|row| label_at(array, row), &mut (0..array.len()).map(Some))
            }
            _ => Ok(None),
        }
    }

    /// The cells as numbers, if that is their type.
    fn numbers(&self, role: Role) -> Outcome<Option<ArrayRef>> {
        let is_number = |kind: &DataType| kind.is_temporal() || kind.is_numeric() || *kind == DataType::Boolean;
        match self {
            Self::Arrow(array) if is_number(array.data_type()) => converted(array, &DataType::Float64, role).map(Some),
            _ => Ok(None),
        }
    }
}

/// Fills the column of a role.
pub(super) fn add(filler: &mut Filler, role: Role, columns: &[&Cells]) -> Outcome<()> {
    let fault = |row: usize| move |message: String| Fault { row, role: Some(role), message };
    let [cells] = columns else {
        let parts = columns.iter().map(|cells| cells.text(role)).collect::<Outcome<Vec<_>>>()?;
        let parts: Vec<_> = parts.iter().map(|part| part.as_string_view()).collect();
        let cell = |row: usize, part: usize| {
            let text = parts[part].is_valid(row).then(|| parts[part].value(row));
            text.filter(|&text| text != "NaN").unwrap_or_default().as_bytes()
        };
        return filler.add_joined(role, 0..parts[0].len(), parts.len(), cell);
    };
    if let Some((coder, column)) = filler.labels(role) {
        if let Some(codes) = cells.codes(coder, role)? {
            *column = codes;
            return Ok(());
        }
    } else if let (Role::Episode, Cells::Arrow(ids)) = (role, cells) {
        if ids.data_type().is_signed_integer() && ids.null_count() == 0 {
            let ids = converted(ids, &DataType::Int64, role)?;
            filler.batch.episode.extend(ids.as_primitive::<Int64Type>().values().iter().map(|&id| id as u64));
            return Ok(());
        }
    } else if let Some(numbers) = cells.numbers(role)? {
        let whole = numbers.as_primitive::<Float64Type>();
        let numbers = whole.iter().enumerate();
        if role.is_flag() {
            let flag = |(row, number): (usize, Option<f64>)| match number.filter(|number| !number.is_nan()) {
                None | Some(0.0) => Ok(false),
                Some(1.0) => Ok(true),
                Some(other) => Err(fault(row)(format!("{other} is neither true nor false; write 1 or 0"))),
            };
            filler.batch.flags[role as usize] = numbers.map(flag).collect::<Outcome<_>>()?;
        } else {
            let (when_empty, column) = (filler.when_empty(role), &mut filler.batch.numbers[role as usize]);
            column.extend_from_slice(whole.values());
            for (row, _) in whole.nulls().into_iter().flatten().enumerate().filter(|(_, is_valid)| !is_valid) {
                column[row] = when_empty.ok_or_else(|| fault(row)(must_be_filled(role)))?;
            }
        }
        return Ok(());
    }
    let text = cells.text(role)?;
    let cells: Vec<_> = text.as_string_view().iter().map(|cell| cell.unwrap_or_default().as_bytes()).collect();
    cells.chunks(GROUP).try_for_each(|cells| filler.add_text(role, cells.iter().copied()))
}
