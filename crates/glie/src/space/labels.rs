//! The states or the actions of a problem, in order.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet, HashSetExt};

use super::combinations::Combinations;
use super::label::Label;
use super::product::Product;
use super::spelling::{spelling, unrounded};
use super::variable::Variable;
use super::variable_kinds::VariableKind;
use crate::support::{Error, Result, invalid};

/// Labels in a fixed order, which whoever collects them must keep distinct. Cloning shares them.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub(super) len: usize,
    /// With neither of these, the labels are 0 to `len - 1`, which then take no memory.
    pub(super) listed: Option<Arc<Listed>>,
    pub(super) combinations: Option<Arc<Combinations>>,
}

#[derive(Debug, Default)]
pub(super) struct Listed {
    pub(super) labels: Vec<Label>,
    pub(super) exact: OnceLock<HashMap<Label, u32>>,
    pub(super) by_spelling: OnceLock<HashMap<String, Option<u32>>>,
    /// The kind of each variable, if all the labels have the same number of them.
    pub(super) kinds: OnceLock<Option<Vec<VariableKind>>>,
}

impl Labels {
    /// The labels 0 to `len - 1`.
    pub fn range(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// The states of `product` that have these keys, or else all of them.
    pub(crate) fn combined(product: &Product, keys: Option<Vec<u128>>) -> Self {
        let len = keys.as_ref().map_or(product.size() as usize, Vec::len);
        Self { len, listed: None, combinations: Some(Combinations::new(product, keys).into()) }
    }

    pub(crate) fn combinations(&self) -> Option<&Combinations> {
        self.combinations.as_deref()
    }

    /// If the labels are combinations of variables: each variable, with a function from a label's index to its code.
    pub fn variables(&self) -> impl Iterator<Item = (&Variable, impl Fn(usize) -> i64)> {
        self.combinations().into_iter().flat_map(|states| {
            let variables = states.product.variables();
            variables.iter().enumerate().map(move |(index, variable)| {
                let stride: u128 = variables[index + 1..].iter().map(|later| u128::from(later.size())).product();
                let (first, size, is_small) =
                    (variable.codes().start, variable.size(), states.product.size() <= u32::MAX.into());
                let code = move |state: usize| {
                    first
                        + match is_small {
                            true => (states.key(state) as u32 / stride as u32 % size as u32).into(),
                            false => (states.key(state) / stride % u128::from(size)) as i64,
                        }
                };
                (variable, code)
            })
        })
    }

    /// How many labels there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the labels are 0 to `len - 1` in order.
    pub fn is_range(&self) -> bool {
        self.listed.is_none() && self.combinations.is_none()
    }

    /// The label at `index`.
    pub fn get(&self, index: usize) -> Label {
        match (&self.listed, self.combinations()) {
            (Some(listed), _) => listed.labels[index].clone(),
            (_, Some(states)) => states.product.label(&states.product.codes_of(states.key(index))),
            _ => index.into(),
        }
    }

    /// The labels in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Label> + Clone + '_ {
        (0..self.len).map(|index| self.get(index))
    }

    /// The index of `label`, or else of the one label that is written the same way, such as `3` for `"3"`.
    pub fn find(&self, label: &Label) -> Option<usize> {
        if let Some(states) = self.combinations() {
            return states.place(states.product.key(&states.product.codes(label)?));
        }
        let Some(listed) = &self.listed else {
            let whole = if let Label::Int(whole) = label { *whole } else { spelling(label).parse().ok()? };
            return usize::try_from(whole).ok().filter(|&index| index < self.len);
        };
        let exact = listed.exact.get_or_init(|| listed.labels.iter().cloned().zip(0..).collect());
        let found = exact.get(label).copied().or_else(|| {
            let by_spelling = listed.by_spelling.get_or_init(|| {
                let mut index = HashMap::default();
                for (label, position) in listed.labels.iter().zip(0..) {
                    index.entry(spelling(label)).and_modify(|twice| *twice = None).or_insert(Some(position));
                }
                index
            });
            // Text such as 007 becomes an integer where no other label stands in the way.
            let spelt = spelling(label);
            by_spelling.get(&spelt).map_or_else(|| exact.get(&Label::Int(spelt.parse().ok()?)).copied(), |found| *found)
        });
        found.or_else(|| exact.get(&unrounded(label)?).copied()).map(|index| index as usize)
    }

    /// Whether the labels are combinations of variables, and `label` is one too, among them or not.
    pub(crate) fn is_combination(&self, label: &Label) -> bool {
        self.combinations().is_some_and(|states| states.product.codes(label).is_some())
    }

    /// The kind of each variable, over the states that have `count` of them. There are none if no state has.
    pub fn kinds(&self, count: usize) -> Vec<VariableKind> {
        if let Some(states) = self.combinations().filter(|states| states.product.variables().len() == count) {
            return states.product.variables().iter().map(Variable::kind).collect();
        }
        let states = self.iter().take(if self.is_range() { 1 } else { self.len });
        let own =
            |state: Label| (state.parts().len() == count).then(|| state.parts().iter().map(VariableKind::of).collect());
        states.filter_map(own).reduce(widest).unwrap_or_default()
    }

    /// Whether `label` has as many variables as all of these, and numbers where they all have those.
    pub(crate) fn could_hold(&self, label: &Label) -> bool {
        if let Some(states) = self.combinations() {
            return label.parts().len() == states.product.variables().len();
        }
        let widen = |all: Option<Vec<VariableKind>>, own: Option<Vec<VariableKind>>| {
            let (all, own) = all.zip(own).filter(|(all, own)| all.len() == own.len())?;
            Some(widest(all, own))
        };
        let kinds = self.listed.as_ref().map_or(Some(&[VariableKind::Integer][..]), |listed| {
            listed
                .kinds
                .get_or_init(|| listed.labels.iter().map(|label| Some(VariableKind::as_spelt(label))).reduce(widen)?)
                .as_deref()
        });
        let own = VariableKind::as_spelt(label);
        kinds.is_none_or(|kinds| kinds.len() == own.len() && kinds.iter().zip(own).all(|(&all, own)| own <= all))
    }

    /// Refuses labels that differ only in type, such as `1` and `"1"`, since no table or summary would tell them apart.
    pub fn ensure_told_apart(&self, kind: &str) -> Result<()> {
        let is_text = |label: &Label| matches!(label, Label::Text(_));
        let shape = |label: &Label| {
            label.parts().iter().map(is_text).fold(1u64, |shape, is| shape.rotate_left(1) ^ u64::from(is))
        };
        let labels = self.listed.as_ref().map_or(&[][..], |listed| &listed.labels);
        if labels.iter().all(|label| shape(label) == shape(&labels[0])) {
            return Ok(());
        }
        let mut printed = HashMap::default();
        match labels.iter().find_map(|label| Some((printed.insert(label.to_string(), label)?, label))) {
            Some((first, second)) => invalid!(
                "the {kind} {first:?} and {second:?} differ only in type; if they are one, give them one type, and otherwise rename one"
            ),
            None => Ok(()),
        }
    }

    /// For each of these labels, its index in `other`.
    pub(crate) fn positions_in(&self, other: &Labels) -> Vec<Option<u32>> {
        if self == other {
            return (0..self.len as u32).map(Some).collect();
        }
        self.iter().map(|label| other.find(&label).map(|index| index as u32)).collect()
    }
}

fn widest(mut all: Vec<VariableKind>, own: Vec<VariableKind>) -> Vec<VariableKind> {
    all.iter_mut().zip(own).for_each(|(all, own)| *all = own.max(*all));
    all
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        match (&self.listed, &other.listed) {
            (Some(mine), Some(theirs)) => Arc::ptr_eq(mine, theirs) || mine.labels == theirs.labels,
            _ if self.len != other.len || self.is_range() != other.is_range() => false,
            _ if let Some((mine, theirs)) = self.combinations().zip(other.combinations())
                && mine.product == theirs.product =>
            {
                mine.keys == theirs.keys
            }
            _ => self.is_range() || self.iter().eq(other.iter()),
        }
    }
}

impl<L: Into<Label>> FromIterator<L> for Labels {
    fn from_iter<I: IntoIterator<Item = L>>(labels: I) -> Self {
        let labels: Vec<Label> = labels.into_iter().map(Into::into).collect();
        if labels.iter().zip(0..).all(|(label, index)| *label == Label::Int(index)) {
            return Self::range(labels.len());
        }
        Self { len: labels.len(), listed: Some(Arc::new(Listed { labels, ..Listed::default() })), combinations: None }
    }
}

/// The labels of the user's own distinct values, which must be distinct too.
pub(crate) fn distinct(kind: &str, values: impl IntoIterator<Item = impl Into<Label>>) -> Result<Vec<Label>> {
    let labels: Vec<Label> = values.into_iter().map(Into::into).collect();
    let mut met = HashSet::with_capacity(labels.len());
    if let Some(label) = labels.iter().find(|label| !met.insert(*label)) {
        invalid!("two different {kind} have the label '{label}'; make it hold all that tells them apart");
    }
    Ok(labels)
}

/// Gives each distinct label the next index.
pub(crate) type Interner<T = Label> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// The index of the state that a setting names.
pub(crate) fn named_state(states: &Labels, label: &Label, setting: &str) -> Result<usize> {
    states.find(label).or_else(|| states.find(&format!("({label})").into())).ok_or_else(|| {
        if states.is_combination(label) {
            return Error::Invalid(format!(
                "{setting}: there is no state '{label}', since no episode reaches it from the model's own start"
            ));
        }
        let examples: Vec<_> = states.iter().take(3).map(|state| format!("'{state}'")).collect();
        Error::Invalid(format!("{setting}: there is no state '{label}'; the states look like {}", examples.join(", ")))
    })
}

/// A state, numbered in the order that it was added.
pub(crate) type State = usize;
