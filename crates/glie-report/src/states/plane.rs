//! States that are tuples of numbers, drawn two variables at a time.

use std::collections::BTreeMap;

use glie::Label;
use glie::learn::Bins;
use glie::text::{digits, number};

use super::view::{LOG_VISITS, MOST_CELLS, VISITS, View};
use crate::figure::{Axis, Figures, Heat, Scale};

/// Two variables, with the state in each cell, row by row.
pub(super) struct Plane {
    across: Axis,
    down: Axis,
    states: Vec<Option<usize>>,
    /// What the other variables are held at.
    held: String,
}

impl View<'_> {
    /// For states that are tuples of numbers: the two variables with the most values, at the other variables' commonest
    /// values, or at all of them if they are few.
    pub(super) fn planes(&self, bins: Option<&Bins>) -> Vec<Plane> {
        let as_number = |part: &Label| part.number().or_else(|| part.to_string().parse().ok());
        let numbers = |label: Label| label.parts().iter().map(as_number).collect::<Option<Vec<f64>>>();
        let first = self.states.iter().take(100).filter_map(numbers).find(|point| point.len() > 1);
        let Some(width) = first.map(|point| point.len()) else { return Vec::new() };
        let points: Vec<_> = (0..self.states.len())
            .filter_map(|state| Some((state, numbers(self.states.get(state)).filter(|point| point.len() == width)?)))
            .collect();
        let values = |variable: usize| {
            let mut values: Vec<_> = points.iter().map(|(_, point)| point[variable]).collect();
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        let values: Vec<_> = (0..width).map(values).collect();
        let mut order: Vec<_> = (0..width).collect();
        order.sort_by_key(|&variable| {
            bins.and_then(|bins| bins.edges.get(variable)).map_or(values[variable].len(), Vec::len)
        });
        let (down, across) = (order[width - 2].min(order[width - 1]), order[width - 2].max(order[width - 1]));
        let others: Vec<_> = (0..width).filter(|&variable| variable != down && variable != across).collect();

        let mut slices = BTreeMap::<Vec<usize>, Vec<_>>::new();
        let place = |variable: usize, point: &[f64]| values[variable].partition_point(|&value| value < point[variable]);
        for (state, point) in &points {
            let held = others.iter().map(|&variable| place(variable, point)).collect();
            slices.entry(held).or_default().push((*state, place(down, point), place(across, point)));
        }
        let mut slices: Vec<_> = slices.into_iter().collect();
        if slices.len() > 3 {
            let weight = |members: &[(usize, usize, usize)]| {
                members.iter().map(|member| self.visits.as_ref().map_or(1.0, |visits| visits[member.0])).sum::<f64>()
            };
            slices =
                slices.into_iter().rev().max_by(|a, b| weight(&a.1).total_cmp(&weight(&b.1))).into_iter().collect();
        }
        let shown = |variable: usize, place: usize| {
            let (edges, value) = (bins.and_then(|bins| bins.edges.get(variable)), values[variable][place]);
            match [(value as usize).wrapping_sub(1), value as usize].map(|bin| edges?.get(bin)) {
                [Some(low), Some(high)] => digits(0.5 * (low + high), 2),
                [None, Some(high)] => format!("<{}", digits(*high, 2)),
                [Some(low), None] => format!(">{}", digits(*low, 2)),
                [None, None] => number(value),
            }
        };
        let stride = |variable: usize| values[variable].len().div_ceil(MOST_CELLS);
        let axis = |variable: usize| Axis {
            name: self.variable(variable),
            ticks: (0..values[variable].len()).step_by(stride(variable)).map(|place| shown(variable, place)).collect(),
        };
        let plane = |(held, members): (Vec<usize>, Vec<(usize, usize, usize)>)| {
            let (across_axis, mut down_axis) = (axis(across), axis(down));
            down_axis.ticks.reverse();
            let (columns, rows) = (across_axis.ticks.len(), down_axis.ticks.len());
            let mut states = vec![None; columns * rows];
            for (state, row, column) in members.into_iter().rev() {
                states[(rows - 1 - row / stride(down)) * columns + column / stride(across)] = Some(state);
            }
            let name =
                |(&variable, place): (&usize, _)| format!("{} {}", self.variable(variable), shown(variable, place));
            let held: Vec<_> = others.iter().zip(held).map(name).collect();
            Plane { across: across_axis, down: down_axis, states, held: held.join(", ") }
        };
        if 2 * points.len() < self.states.len() { Vec::new() } else { slices.into_iter().map(plane).collect() }
    }

    pub(super) fn plane_figures(&self, planes: &[Plane], figures: &mut Figures) {
        for (index, Plane { across, down, states, held }) in planes.iter().enumerate() {
            let mut add = |name: &str, caption: &str, scale: Scale, number: &dyn Fn(usize) -> Option<f64>| {
                let scene = Heat::plain(across, down, scale, states.iter().map(|state| state.and_then(number)));
                let title = if held.is_empty() { name.into() } else { format!("{name}, with {held}") };
                let name = if index == 0 { name.into() } else { format!("{name}-{}", index + 1) };
                figures.add(&name.to_lowercase(), &title, caption, scene);
            };
            let chosen = planes.iter().flat_map(|plane| &plane.states).filter_map(|&state| self.choice(state?));
            let (scale, colours) = self.action_scale(chosen);
            let caption = "The action in each state. Grey cells have none.";
            add("Policy", caption, scale, &|state| Some(colours[self.choice(state)?]));
            let caption = format!("The {} of each state.", self.value_name);
            add("Values", &caption, Scale::Amount(self.value_name.into()), &|state| self.values.get(state).copied());
            if self.visits.is_some() && index == 0 {
                add("Visits", VISITS, Scale::Amount(LOG_VISITS.into()), &|state| self.visit_cell(state));
            }
        }
    }
}
