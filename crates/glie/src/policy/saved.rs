//! The saved form of a policy, which has the fields of every kind.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::kinds::{Policy, PolicyKind};
use super::table::{Entry, PolicyTable};
use crate::approx::QFunction;
use crate::program::Rule;
use crate::space::{Bins, Labels};
use crate::support::Jagged;

#[derive(Serialize, Deserialize)]
struct SavedPolicy {
    states: Labels,
    actions: Labels,
    entries: Arc<Jagged<Entry>>,
    values: Option<Arc<Vec<f64>>>,
    horizon: Option<u64>,
    perception: Option<SavedPerception>,
    #[serde(default)]
    is_complete: bool,
    #[serde(default)]
    variables: Arc<[String]>,
    #[serde(default)]
    fallback: Arc<[u32]>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedPerception {
    Bins(Arc<Bins>),
    Rule(Arc<Rule>),
    #[serde(untagged)]
    Function(Arc<QFunction>),
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let PolicyTable { states, entries, values, horizon, bins, is_complete, fallback } = self.table().clone();
        let Self { kind, actions, variables } = self.clone();
        let perception = match kind {
            PolicyKind::Table(_) => bins.map(SavedPerception::Bins),
            PolicyKind::Greedy(function) => Some(SavedPerception::Function(function)),
            PolicyKind::Rule(rule, _) => Some(SavedPerception::Rule(rule)),
        };
        SavedPolicy { states, actions, entries, values, horizon, perception, is_complete, variables, fallback }
            .serialize(out)
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        let SavedPolicy { states, actions, entries, values, horizon, perception, is_complete, variables, fallback } =
            SavedPolicy::deserialize(source)?;
        let table = PolicyTable { states, entries, values, horizon, bins: None, is_complete, fallback };
        let kind = match perception {
            None => PolicyKind::Table(table),
            Some(SavedPerception::Bins(bins)) => PolicyKind::Table(PolicyTable { bins: Some(bins), ..table }),
            Some(SavedPerception::Rule(rule)) => PolicyKind::Rule(rule.clone(), rule.code().into()),
            Some(SavedPerception::Function(function)) => PolicyKind::Greedy(function),
        };
        Ok(Self { kind, actions, variables })
    }
}
