//! Labels and observations, to and from Python.

use glie::{Label, Labels, Observation, VariableKind, invalid};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};

use crate::runtime::Fallible;

/// Deeper nesting is refused, since converting it recurses.
const DEEPEST: usize = 32;

/// The Python class of a label that stands for an object by its printed form.
fn opaque(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static OPAQUE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    OPAQUE.import(py, "glie._labels", "Opaque")
}

/// A plain value, or a raw observation: an array is the tuple of its entries, and a dict that of its values by sorted
/// key.
pub fn label(value: &Bound<PyAny>) -> Fallible<Label> {
    nested(value, 0)
}

fn nested(value: &Bound<PyAny>, depth: usize) -> Fallible<Label> {
    let tuple = |parts: &Bound<PyAny>| {
        parts.try_iter()?.map(|part| nested(&part?, depth + 1)).collect::<Fallible<_>>().map(Label::Tuple)
    };
    Ok(if depth > DEEPEST {
        invalid!("a label is nested more than {DEEPEST} deep")
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        flag.is_true().into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>().map_or_else(|_| value.to_string().into(), Label::Int)
    } else if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>() {
        tuple(value)?
    } else if let Ok(text) = value.cast::<PyString>() {
        let is_opaque = !value.is_exact_instance_of::<PyString>() && value.is_instance(opaque(value.py())?)?;
        (if is_opaque { Label::Object } else { Label::Text })(text.to_cow()?.into())
    } else if let Ok(number) = value.cast::<PyFloat>() {
        number.value().into()
    } else if value.is_none() {
        Label::Nothing
    } else if let Ok(array) = value.cast::<PyUntypedArray>() {
        let entries = (entries(value, <Label as From<bool>>::from))
            .or_else(|| entries(value, <Label as From<u8>>::from))
            .or_else(|| entries(value, <Label as From<i8>>::from))
            .or_else(|| entries(value, <Label as From<i32>>::from))
            .or_else(|| entries(value, Label::Int))
            .or_else(|| entries(value, |number: f32| f64::from(number).into()))
            .or_else(|| entries(value, <Label as From<f64>>::from));
        match entries {
            Some(entries) => Label::Tuple(entries),
            None if array.ndim() > 1 => nested(&value.call_method0("ravel")?, depth + 1)?,
            None => nested(&value.call_method0("tolist")?, depth + 1)?,
        }
    } else if let Ok(parts) = value.cast::<PyDict>() {
        let keys = parts.keys();
        keys.sort()?;
        Label::Tuple(keys.iter().map(|key| nested(&value.get_item(key)?, depth + 1)).collect::<Fallible<_>>()?)
    } else if let Ok(whole) = value.extract::<i64>() {
        whole.into()
    } else if value.hasattr("dtype")? {
        nested(&value.call_method0("item")?, depth + 1)?
    } else {
        invalid!(
            "an observation of type {} cannot be used; give numbers, text, or tuples, arrays or dicts of them",
            value.get_type().name()?
        )
    })
}

/// The entries of an array of `T`, read in place, which is far quicker than by way of Python's objects.
fn entries<T: Element + Copy, U, All: FromIterator<U>>(value: &Bound<PyAny>, convert: impl Fn(T) -> U) -> Option<All> {
    let array = value.cast::<PyArrayDyn<T>>().ok().filter(|array| array.ndim() > 0 && array.is_c_contiguous())?;
    Some(array.try_readonly().ok()?.as_slice().ok()?.iter().copied().map(convert).collect())
}

/// Some labels, or a count that stands for the integers below it.
pub fn labels(values: &Bound<PyAny>) -> Fallible<Labels> {
    if values.is_instance_of::<PyInt>() {
        return Ok(Labels::range(values.extract()?));
    }
    values.try_iter()?.map(|value| label(&value?)).collect()
}

/// A continuous observation, however its numbers are arranged. It stays a label if it holds anything else, such as a text.
pub fn point(value: &Bound<PyAny>) -> Fallible<Observation> {
    match entries(value, <f64 as From<f32>>::from).or_else(|| entries(value, |number: f64| number)) {
        Some(numbers) => Ok(Observation::Continuous(numbers)),
        None => continuous(label(value)?),
    }
}

/// As [`point`], from a label.
pub fn continuous(label: Label) -> Fallible<Observation> {
    fn is_numeric(label: &Label) -> bool {
        if let Label::Tuple(parts) = label { parts.iter().all(is_numeric) } else { label.number().is_some() }
    }
    let (is_numeric, observation) = (is_numeric(&label), Observation::Discrete(label));
    Ok(if is_numeric { Observation::Continuous(observation.point()?) } else { observation })
}

pub fn object<'py>(py: Python<'py>, label: &Label) -> PyResult<Bound<'py, PyAny>> {
    match label {
        Label::Nothing => Ok(py.None().into_bound(py)),
        Label::Bool(flag) => flag.into_bound_py_any(py),
        Label::Int(whole) => whole.into_bound_py_any(py),
        Label::Float(bits) => f64::from_bits(*bits).into_bound_py_any(py),
        Label::Text(text) => text.into_bound_py_any(py),
        Label::Object(text) => opaque(py)?.call1((&**text,)),
        Label::Tuple(parts) => Ok(PyTuple::new(py, objects(py, parts.iter().cloned())?)?.into_any()),
    }
}

pub fn objects<'py>(py: Python<'py>, labels: impl Iterator<Item = Label>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    labels.map(|label| object(py, &label)).collect()
}

/// The Python type of each named variable of `states`. Bins and tiles cut up real numbers, whatever the states are.
pub fn variables<'py>(py: Python<'py>, names: &[String], states: Option<&Labels>) -> PyResult<Bound<'py, PyDict>> {
    let kinds = states.map_or(vec![VariableKind::Real; names.len()], |states| states.kinds(names.len()));
    typed_variables(py, names, kinds)
}

pub fn typed_variables<'py>(
    py: Python<'py>,
    names: &[String],
    kinds: impl IntoIterator<Item = VariableKind>,
) -> PyResult<Bound<'py, PyDict>> {
    let types = [py.get_type::<PyBool>(), py.get_type::<PyInt>(), py.get_type::<PyFloat>(), py.get_type::<PyString>()];
    names.iter().zip(kinds).map(|(name, kind)| (name, &types[kind as usize])).into_py_dict(py)
}
