//! Continuous observations, which a function covers.

use glie::policy::QFunction;
use glie::text::digits;

use super::view::View;
use crate::figure::{Axis, Cell, Figure, Heat, Scale};

const SLICE_CELLS: usize = 32;

impl View<'_> {
    /// A slice through the middle, over the two variables that the action depends on most.
    pub(super) fn function_figures(&self, function: &QFunction) -> Vec<Figure> {
        let ranges = function.ranges();
        let at = |variable: usize, share: f64| ranges[variable].0 + share * (ranges[variable].1 - ranges[variable].0);
        let best = |point: &[f64]| function.best_action(point, None).ok().flatten();
        let influence = |variable: usize| {
            let switches = |probe: &usize| {
                let mut point: Vec<_> = (0..ranges.len())
                    .map(|other| at(other, 0.25 + 0.5 * (*probe as f64 * (other as f64 + 2.3).sqrt()).fract()))
                    .collect();
                let ends = [0.25, 0.75].map(|share| {
                    point[variable] = at(variable, share);
                    best(&point)
                });
                ends[0] != ends[1]
            };
            (0..200).filter(switches).count()
        };
        let mut order: Vec<_> = (0..ranges.len()).collect();
        order.sort_by_cached_key(|&variable| std::cmp::Reverse(influence(variable)));
        let (across, down) =
            order.get(1).map_or((order[0], None), |&second| (order[0].min(second), Some(order[0].max(second))));

        let share = |cell: usize| (cell as f64 + 0.5) / SLICE_CELLS as f64;
        let axis = |variable: usize| Axis {
            name: self.variable(variable),
            ticks: (0..SLICE_CELLS).map(|cell| digits(at(variable, share(cell)), 2)).collect(),
        };
        let mut down_axis = down.map_or(Axis { name: String::new(), ticks: vec![String::new()] }, axis);
        down_axis.ticks.reverse();
        let point = |cell: usize| {
            let own = |variable: usize| {
                if variable == across {
                    share(cell % SLICE_CELLS)
                } else if Some(variable) == down {
                    1.0 - share(cell / SLICE_CELLS)
                } else {
                    0.5
                }
            };
            (0..ranges.len()).map(|variable| at(variable, own(variable))).collect::<Vec<_>>()
        };
        let points: Vec<_> = (0..SLICE_CELLS * down_axis.ticks.len()).map(point).collect();
        let (scale, colours) = self.action_scale(points.iter().filter_map(|point| best(point)));
        let heat = |scale: Scale, number: &dyn Fn(&[f64]) -> Option<f64>| {
            let cells =
                points.iter().map(|point| Cell { number: number(point).unwrap_or(f64::NAN), mark: None }).collect();
            Heat { across: axis(across), down: down_axis.clone(), cells, scale, is_square: false }.scene()
        };
        let held = if ranges.len() > 2 { " The other variables are held at the middle of their ranges." } else { "" };
        let values = heat(Scale::Amount(self.value_name.into()), &|point| Some(function.q(point).ok()?[best(point)?]));
        vec![
            Figure::new(
                "policy",
                "Policy",
                format!("The action, over the range that random play showed.{held}"),
                heat(scale, &|point| Some(colours[best(point)?])),
            ),
            Figure::new(
                "values",
                "Values",
                format!("What the agent expects. It is unreliable where the agent never went.{held}"),
                values,
            ),
        ]
    }
}
