//! Continuous observations, which a function covers.

use glie::policy::QFunction;
use glie::text::digits;

use super::view::View;
use crate::figure::{Axis, Figures, Heat, Scale};

const SLICE_CELLS: usize = 32;
/// A slice through more variables than this, such as the pixels of an image, says nothing.
const MOST_VARIABLES: usize = 64;

impl View<'_> {
    /// A slice through the middle, over the two variables that the action depends on most.
    pub(super) fn function_figures(&self, function: &QFunction, figures: &mut Figures) {
        let ranges = function.ranges();
        if !(1..=MOST_VARIABLES).contains(&ranges.len()) {
            return;
        }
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
            let own = |variable: usize| match (variable == across, Some(variable) == down) {
                (true, _) => share(cell % SLICE_CELLS),
                (_, true) => 1.0 - share(cell / SLICE_CELLS),
                _ => 0.5,
            };
            (0..ranges.len()).map(|variable| at(variable, own(variable))).collect::<Vec<_>>()
        };
        let points: Vec<_> = (0..SLICE_CELLS * down_axis.ticks.len()).map(point).collect();
        let (scale, colours) = self.action_scale(points.iter().filter_map(|point| best(point)));
        let held = if ranges.len() > 2 { " The other variables are held at the middle of their ranges." } else { "" };
        let actions =
            Heat::plain(&axis(across), &down_axis, scale, points.iter().map(|point| Some(colours[best(point)?])));
        figures.add("policy", "Policy", &format!("The action, over the range seen early in learning.{held}"), actions);
        let values = points.iter().map(|point| Some(function.q(point).ok()?[best(point)?]));
        let caption = format!("What the agent expects. It is unreliable where the agent never went.{held}");
        let scale = Scale::Amount(self.value_name.into());
        figures.add("values", "Values", &caption, Heat::plain(&axis(across), &down_axis, scale, values));
    }
}
