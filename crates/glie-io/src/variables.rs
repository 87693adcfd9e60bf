//! A column for each variable of a state, so that its name and type are saved, and the table can be joined to others.

use glie::learn::Bins;
use glie::program::Variable;
use glie::{Label, Labels, VariableKind, threads};

use crate::read::variable_column;
use crate::table::{Column, Table};

impl Table {
    /// Adds the variables of the columns `state` and `next_state`. With `bins`, the states only number intervals of the
    /// variables, so nothing is added.
    pub(crate) fn with_variables(mut self, names: &[String], bins: Option<&Bins>) -> Self {
        let mut added = Vec::new();
        for (own, column) in self.columns.iter().filter(|_| bins.is_none() && !names.is_empty()) {
            let (Some(prefix @ ("" | "next_")), Column::Labels(states, rows)) = (own.strip_suffix("state"), column)
            else {
                continue;
            };
            for (variable, code) in states.variables() {
                added.push((
                    format!("{prefix}{}", variable_column(variable.name())),
                    coded(variable, code, rows, states.len()),
                ));
            }
            if states.variables().next().is_some() {
                continue;
            }
            let has_tuples = !states.is_range() && states.iter().any(|state| matches!(state, Label::Tuple(_)));
            let kinds = if has_tuples { states.kinds(names.len()) } else { Vec::new() };
            for (index, (name, kind)) in names.iter().zip(kinds).enumerate() {
                added.push((
                    format!("{prefix}{}", variable_column(name)),
                    variable(states, rows, (index, names.len()), kind),
                ));
            }
        }
        self.columns.extend(added);
        self
    }
}

/// A variable in each row, where the `count` states are combinations of variables and so need not be made.
fn coded(variable: &Variable, code: impl Fn(usize) -> i64 + Sync, rows: &[u32], count: usize) -> Column {
    let mut codes = vec![0; rows.len()];
    threads::fill(&mut codes, rows.len(), |first, codes| {
        for (own, &state) in codes.iter_mut().zip(&rows[first..]) {
            *own = if (state as usize) < count { code(state as usize) } else { i64::MIN };
        }
    });
    let present = codes.iter().map(|&code| (code != i64::MIN).then_some(code));
    match (variable.listed(), variable.numbers().filter(|_| variable.is_grid())) {
        (_, Some(grid)) => {
            Column::Float(present.map(|code| code.map_or(f64::NAN, |code| grid[code as usize])).collect())
        }
        (Some(values), _) => Column::labels(&values.iter().collect(), present.map(|code| Some(code? as usize))),
        (None, _) if !codes.contains(&i64::MIN) => Column::Int(codes),
        (None, _) => {
            let mut distinct = indexmap::IndexSet::<i64, foldhash::fast::RandomState>::default();
            let places: Vec<_> = present.map(|code| Some(distinct.insert_full(code?).0)).collect();
            Column::labels(&distinct.into_iter().collect(), places)
        }
    }
}

/// One of the `count` variables, in each row. It is empty for a state that has another shape.
fn variable(states: &Labels, rows: &[u32], (index, count): (usize, usize), kind: VariableKind) -> Column {
    let mut distinct = indexmap::IndexSet::<Label, foldhash::fast::RandomState>::default();
    let code =
        |state: Label| (state.parts().len() == count).then(|| distinct.insert_full(state.parts()[index].clone()).0);
    let codes: Vec<_> = states.iter().map(code).collect();
    let cells = rows.iter().map(|&state| *codes.get(state as usize)?);
    match kind {
        VariableKind::Real => {
            Column::Float(cells.map(|code| code.and_then(|code| distinct[code].number()).unwrap_or(f64::NAN)).collect())
        }
        _ => Column::labels(&distinct.into_iter().collect(), cells),
    }
}
