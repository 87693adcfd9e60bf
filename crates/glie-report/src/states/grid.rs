//! States that are the squares of a grid world.

use glie::problems::Layout;

use super::view::{LOG_VISITS, MOST_CELLS, VISITS, View};
use crate::figure::{Axis, Cell, Figures, Heat, Scale};

const TERMINAL_COLUMNS: usize = 50;

impl View<'_> {
    fn mark(&self, layout: &Layout, square: usize) -> Option<String> {
        let arrow = || {
            Some(layout.arrows.get(self.in_model(self.choice(layout.squares[square].state? as usize)?)?.1)?.to_string())
        };
        layout.squares[square].mark.as_deref().map(String::from).or_else(arrow)
    }

    /// A grid's policy as text, if it fits a terminal.
    pub fn arrows(&self) -> Option<String> {
        let layout = self.layout().filter(|layout| {
            layout.columns <= TERMINAL_COLUMNS && layout.squares.len() <= TERMINAL_COLUMNS * layout.columns
        })?;
        let marks: Vec<_> =
            (0..layout.squares.len()).map(|square| self.mark(layout, square).unwrap_or("·".into())).collect();
        let width = marks.iter().map(|mark| mark.chars().count()).max()?;
        let rows = marks
            .chunks(layout.columns)
            .map(|row| row.iter().fold(" ".to_string(), |line, mark| format!("{line} {mark:>width$}")));
        Some(rows.collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn grid_figures(&self, layout: &Layout, figures: &mut Figures) {
        let rows = layout.squares.len() / layout.columns;
        let stride = rows.max(layout.columns).div_ceil(MOST_CELLS);
        let axis = |name: &str, len: usize| Axis {
            name: name.into(),
            ticks: (0..len).step_by(stride).map(|index| index.to_string()).collect(),
        };
        let heat = |name: &str, with_arrows: bool, number: &dyn Fn(usize) -> Option<f64>| {
            let squares = (0..rows)
                .step_by(stride)
                .flat_map(|row| (0..layout.columns).step_by(stride).map(move |column| row * layout.columns + column));
            let cell = |square: usize| {
                let own = &layout.squares[square];
                let state = own.state.filter(|_| own.mark.is_none());
                let number = state.and_then(|state| number(state as usize)).unwrap_or(f64::NAN);
                Cell { number, mark: self.mark(layout, square).filter(|_| with_arrows || own.mark.is_some()) }
            };
            let (across, down) = (axis("column", layout.columns), axis("row", rows));
            Heat {
                across,
                down,
                cells: squares.map(cell).collect(),
                scale: Scale::Amount(name.into()),
                is_square: true,
            }
            .scene()
        };
        let thinned = if stride > 1 { format!(" One square in {stride} is shown each way.") } else { String::new() };
        let caption = format!("Arrows show the action, and colour the {}.{thinned}", self.value_name);
        let values = heat(self.value_name, true, &|state| self.values.get(state).copied());
        figures.add("policy", "Policy and values", &caption, values);
        let visits = self.visits.as_ref().map(|_| heat(LOG_VISITS, false, &|state| self.visit_cell(state)));
        figures.add("visits", "Visits", &format!("{VISITS}{thinned}"), visits);
    }
}
