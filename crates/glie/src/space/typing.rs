//! What the labels of a table mean once all of them are known.

use foldhash::HashMap;

use super::label::Label;
use super::labels::{Interner, Labels};
use super::spelling::{boolean, spelling, unrounded};
use crate::support::{NONE, threads};

fn whole(label: &Label) -> Option<i64> {
    match label {
        Label::Int(whole) => Some(*whole),
        Label::Float(_) => {
            label.number().filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|number| number as i64)
        }
        Label::Text(text) => {
            let (digits, decimals) = text.split_once('.').unwrap_or((text, ""));
            digits.replace('\u{2212}', "-").parse().ok().filter(|_| decimals.bytes().all(|digit| digit == b'0'))
        }
        _ => None,
    }
}

fn real(label: &Label) -> Option<f64> {
    let Some(text) = label.as_str() else { return label.number().filter(|number| number.abs() < 9e15) };
    let prints_so = |number: &f64| number.to_string() == text || format!("{number:?}") == text;
    text.parse().ok().filter(|number: &f64| number.is_finite() && prints_so(number))
}

/// Whether a label is a whole number written with a needless `0` or `+`, which may be part of its name.
fn is_padded(label: &Label) -> bool {
    let digits = label.as_str().and_then(|text| text.trim_start_matches(['-', '\u{2212}']).split('.').next());
    digits.is_some_and(|digits| digits.starts_with('+') || (digits.len() > 1 && digits.starts_with('0')))
}

/// What the values of one variable have in common.
struct Variable {
    /// All are whole numbers, and no two ways of padding one, such as `0` and `00`, would merge.
    is_whole: bool,
    is_boolean: bool,
    /// All are numbers, written as they print. A state of one variable keeps such text as it is.
    is_real: bool,
    /// The values that came typed, by how they print. The same values read as text must join them.
    typed: HashMap<String, Label>,
    /// Numbers that were rounded to single precision, each with the number as it stands elsewhere.
    unrounded: HashMap<Label, Label>,
}

fn flag(label: &Label) -> Option<bool> {
    if let Label::Bool(flag) = label { Some(*flag) } else { label.as_str().and_then(boolean) }
}

impl Variable {
    fn of<'a>(values: impl Iterator<Item = &'a Label> + Clone, is_alone: bool) -> Self {
        let has_text = values.clone().any(|value| value.as_str().is_some());
        let typed = values.clone().filter(|value| has_text && value.as_str().is_none());
        let typed: HashMap<_, _> = typed.map(|value| (value.to_string(), value.clone())).collect();
        let mut written = HashMap::default();
        let mut is_own = |value: &'a Label| {
            let padded = Some(value).filter(|value| is_padded(value));
            *written.entry(whole(value)).or_insert(padded) == padded
        };
        let is_whole = values.clone().all(|value| whole(value).is_some())
            && (!values.clone().any(is_padded) || values.clone().all(&mut is_own));
        let is_bit = |value: &Label| matches!(whole(value), Some(0 | 1)) && !is_padded(value);
        let is_boolean = !is_whole
            && values.clone().all(|value| flag(value).is_some() || is_bit(value))
            && (!is_alone || !typed.is_empty() || values.clone().any(is_bit));
        let is_real = !is_alone && !is_whole && values.clone().all(|value| real(value).is_some());
        let mut rounded: HashMap<_, _> = values.clone().filter_map(|value| Some((unrounded(value)?, value))).collect();
        rounded.retain(|unrounded, value| unrounded != *value);
        let unrounded = values.filter_map(|value| Some((Label::clone(rounded.get(value)?), value.clone()))).collect();
        Self { is_whole, is_boolean, is_real, typed, unrounded }
    }

    fn typed(&self, value: &Label) -> Label {
        if self.is_boolean {
            return Label::Bool(flag(value).unwrap_or(whole(value) == Some(1)));
        }
        if let Some(number) = real(value).filter(|_| self.is_real && !matches!(value, Label::Float(_))) {
            return number.into();
        }
        let known = || value.as_str().map_or(self.unrounded.get(value), |text| self.typed.get(text)).unwrap_or(value);
        whole(value).filter(|_| self.is_whole).map_or_else(|| known().clone(), Label::Int)
    }
}

/// Types the labels as they were read, and merges those that turn out to be one. Labels that are all whole numbers are
/// integers, and are sorted; so is each variable of a tuple. Others keep their order, unless `sort` is set.
/// Returns the labels, and the place of each of the raw ones among them.
pub fn settle(raw: &[Label], sort: bool) -> (Labels, Vec<u32>) {
    let width = raw.iter().map(|label| label.parts().len()).max().unwrap_or(0);
    let variable =
        |index: usize| Variable::of(raw.iter().filter_map(move |label| label.parts().get(index)), width == 1);
    let variables: Vec<_> = (0..width).map(variable).collect();
    let typed = |label: &Label| match label {
        Label::Tuple(parts) => {
            Label::Tuple(parts.iter().zip(&variables).map(|(part, variable)| variable.typed(part)).collect())
        }
        single => variables[0].typed(single),
    };
    let mut typed: Vec<_> = raw.iter().map(typed).collect();
    // A tuple that was saved as text joins the tuple.
    if typed.iter().any(|label| label.as_str().is_some_and(|text| text.starts_with('('))) {
        let tuples = typed.iter().filter(|label| matches!(label, Label::Tuple(_)));
        let tuples: HashMap<_, _> = tuples.map(|tuple| (spelling(tuple), tuple.clone())).collect();
        for label in typed.iter_mut().filter(|label| label.as_str().is_some_and(|text| text.starts_with('('))) {
            *label = tuples.get(&spelling(label)).unwrap_or(label).clone();
        }
    }
    if !(sort
        || variables.iter().all(|variable| variable.is_whole)
        || typed.iter().all(|label| label.number().is_some()))
    {
        let mut distinct = Interner::<Label>::default();
        let places = typed.into_iter().map(|label| distinct.insert_full(label).0 as u32).collect();
        return (distinct.into_iter().collect(), places);
    }
    let mut order: Vec<_> = typed.into_iter().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.natural_order(&b.0));
    let (mut distinct, mut places) = (Vec::new(), vec![0; raw.len()]);
    for (label, index) in order {
        if distinct.last() != Some(&label) {
            distinct.push(label);
        }
        places[index] = distinct.len() as u32 - 1;
    }
    (distinct.into_iter().collect(), places)
}

/// [Settles](settle) the labels, with those that are not numbers in the order that `columns` meet them, and renumbers
/// `columns` to match.
pub fn renumber(raw: Vec<Label>, columns: &mut [&mut Vec<u32>]) -> Labels {
    let (mut rank, mut met) = (vec![NONE; raw.len()], Vec::with_capacity(raw.len()));
    if raw.iter().all(|label| matches!(label, Label::Int(_))) {
        (rank, met) = ((0..raw.len() as u32).collect(), raw);
    } else {
        for codes in columns.iter().flat_map(|column| column.chunks(1 << 12)) {
            for &code in if met.len() < raw.len() { codes } else { &[] } {
                if rank.get(code as usize) == Some(&NONE) {
                    rank[code as usize] = met.len() as u32;
                    met.push(raw[code as usize].clone());
                }
            }
        }
    }
    let (labels, places) = settle(&met, false);
    let codes: Vec<_> = rank.iter().map(|&rank| places.get(rank as usize).copied().unwrap_or(NONE)).collect();
    if codes.iter().copied().eq(0..codes.len() as u32) {
        return labels;
    }
    for column in columns {
        let size = column.len();
        threads::fill(column, size, |_, part| {
            part.iter_mut().for_each(|code| *code = codes.get(*code as usize).copied().unwrap_or(NONE));
        });
    }
    labels
}
