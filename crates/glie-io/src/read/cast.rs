//! Arrow's casts. Optimising `arrow-cast` would take a quarter of the whole build, so it is built plainly, and the few
//! casts that large tables need are compiled here.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, StringViewArray, downcast_integer_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

/// Fails if a value does not fit. A date as a number counts milliseconds.
pub(super) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    use DataType::{Boolean, Date32, Dictionary, Float32, Float64, Int64, LargeUtf8, UInt64, Utf8, Utf8View};
    Ok(match (array.data_type(), to) {
        (Boolean, Float64) => Arc::new(Float64Array::from_unary(array.as_boolean(), f64::from)),
        (Float32, Float64) => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from)),
        (Date32, Float64) => {
            Arc::new(array.as_primitive::<Date32Type>().unary::<_, Float64Type>(|days| 864e5 * f64::from(days)))
        }
        (Int64, Float64) => Arc::new(array.as_primitive::<Int64Type>().unary::<_, Float64Type>(|whole| whole as f64)),
        (Int64, Utf8View) => {
            let (mut texts, mut digits) = (StringViewBuilder::with_capacity(array.len()), itoa::Buffer::new());
            for whole in array.as_primitive::<Int64Type>() {
                texts.append_option(whole.map(|whole| digits.format(whole)));
            }
            Arc::new(texts.finish())
        }
        (Utf8, Utf8View) => Arc::new(StringViewArray::from(array.as_string::<i32>())),
        (LargeUtf8, Utf8View) => Arc::new(StringViewArray::from(array.as_string::<i64>())),
        (Dictionary(_, entries), Utf8View) if entries.is_string() && !array.as_any_dictionary().values().is_empty() => {
            let (keys, entries) =
                (array.as_any_dictionary().normalized_keys(), cast(array.as_any_dictionary().values(), to)?);
            let (entries, nulls) = (entries.as_string_view(), array.logical_nulls());
            let cell = |(row, key)| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| entries.value(key));
            Arc::new(StringViewArray::from_iter(keys.into_iter().enumerate().map(cell)))
        }
        (from, Int64 | Float64 | Utf8View) if from.is_integer() && ![Int64, UInt64].contains(from) => {
            #[allow(clippy::unnecessary_cast)]
            let wholes = downcast_integer_array!(array => array.unary::<_, Int64Type>(|whole| whole as i64), _ => unreachable!());
            cast(&wholes, to)?
        }
        (from, Float64) if from.is_temporal() => cast(&cast(array, &Int64)?, to)?,
        _ => cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?,
    })
}

#[test]
fn each_cast_agrees_with_the_library() {
    let source = arrow_array::Int64Array::from(vec![Some(1), None, Some(0), Some(99)]);
    let coded = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    let kinds =
        ["Boolean", "Int8", "UInt32", "Int64", "Float32", "Utf8", "LargeUtf8"].map(|name| name.parse().unwrap());
    for array in kinds.iter().chain([&coded]).map(|kind| arrow_cast::cast(&source, kind).unwrap()) {
        for to in [DataType::Int64, DataType::Float64, DataType::Utf8View] {
            assert_eq!(
                &cast(&array, &to).unwrap(),
                &arrow_cast::cast(&array, &to).unwrap(),
                "{} to {to}",
                array.data_type()
            );
        }
    }
}
