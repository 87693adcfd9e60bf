//! States that are tuples of numbers, drawn two variables at a time.

use std::collections::BTreeMap;

use glie::Label;
use glie::learn::Bins;
use glie::text::{digits, number};

use super::view::{LOG_VISITS, MOST_CELLS, VISITS, View};
use crate::figure::{Axis, Cell, Figure, Heat, Scale};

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
        let numbers = |label: Label| {
            label
                .parts()
                .iter()
                .map(|part| part.number().or_else(|| part.to_string().parse().ok()))
                .collect::<Option<Vec<f64>>>()
        };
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
            slices.entry(others.iter().map(|&variable| place(variable, point)).collect()).or_default().push((
                *state,
                place(down, point),
                place(across, point),
            ));
        }
        let mut slices: Vec<_> = slices.into_iter().collect();
        if slices.len() > 3 {
            let weight = |members: &[(usize, usize, usize)]| {
                members.iter().map(|member| self.visits.as_ref().map_or(1.0, |visits| visits[member.0])).sum::<f64>()
            };
            slices = slices.into_iter().max_by(|a, b| weight(&a.1).total_cmp(&weight(&b.1))).into_iter().collect();
        }
        let shown = |variable: usize, place: usize| match (
            bins.and_then(|bins| bins.edges.get(variable)),
            values[variable][place],
        ) {
            (Some(edges), bin) if !edges.is_empty() => {
                match (edges.get((bin as usize).wrapping_sub(1)), edges.get(bin as usize)) {
                    (Some(low), Some(high)) => digits(0.5 * (low + high), 2),
                    (None, _) => format!("<{}", digits(edges[0], 2)),
                    (Some(low), None) => format!(">{}", digits(*low, 2)),
                }
            }
            (_, value) => number(value),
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
            let held: Vec<_> = others
                .iter()
                .zip(held)
                .map(|(&variable, place)| format!("{} {}", self.variable(variable), shown(variable, place)))
                .collect();
            Plane { across: across_axis, down: down_axis, states, held: held.join(", ") }
        };
        if 2 * points.len() < self.states.len() { Vec::new() } else { slices.into_iter().map(plane).collect() }
    }

    pub(super) fn plane_figures(&self, planes: &[Plane]) -> Vec<Figure> {
        let mut figures = Vec::new();
        for (index, plane) in planes.iter().enumerate() {
            let (scale, colours) = self
                .action_scale(planes.iter().flat_map(|plane| &plane.states).filter_map(|&state| self.choice(state?)));
            let mut add =
                |name: &str, title: &str, caption: &str, scale: Scale, number: &dyn Fn(usize) -> Option<f64>| {
                    let cells = plane
                        .states
                        .iter()
                        .map(|state| Cell { number: state.and_then(number).unwrap_or(f64::NAN), mark: None })
                        .collect();
                    let scene =
                        Heat { across: plane.across.clone(), down: plane.down.clone(), cells, scale, is_square: false }
                            .scene();
                    let name = if index == 0 { name.into() } else { format!("{name}-{}", index + 1) };
                    let title =
                        if plane.held.is_empty() { title.into() } else { format!("{title}, with {}", plane.held) };
                    figures.push(Figure::new(&name, &title, caption, scene));
                };
            add("policy", "Policy", "The action in each state. Grey cells have none.", scale, &|state| {
                Some(colours[self.choice(state)?])
            });
            add(
                "values",
                "Values",
                &format!("The {} of each state.", self.value_name),
                Scale::Amount(self.value_name.into()),
                &|state| self.values.get(state).copied(),
            );
            if self.visits.is_some() && index == 0 {
                add("visits", "Visits", VISITS, Scale::Amount(LOG_VISITS.into()), &|state| self.visit_cell(state));
            }
        }
        figures
    }
}
