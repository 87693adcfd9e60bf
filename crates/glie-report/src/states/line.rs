//! States that are numbers.

use super::view::View;
use crate::figure::{Chart, Figure, Scale};

impl View<'_> {
    pub(super) fn line_figures(&self) -> Vec<Figure> {
        let Some(places) = self.states.iter().map(|state| state.number()).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let name = self.variables.first().map_or("state", String::as_str);
        let line = |chart: Chart, height: &dyn Fn(usize) -> Option<f64>| {
            chart.line("", order.iter().filter_map(|&state| Some((places[state], height(state)?)))).scene()
        };
        let (scale, heights) = self.action_scale((0..places.len()).filter_map(|state| self.choice(state)));
        let mut actions = Chart::new(name, "action");
        (actions.is_stepped, actions.categories) =
            (true, if let Scale::Kinds(names) = scale { names } else { Vec::new() });
        let lowest = f64::from(!actions.categories.is_empty());
        let scenes = [
            (
                "policy",
                "Policy",
                "The action in each state.".into(),
                line(actions, &|state| Some(lowest + heights[self.choice(state)?])),
            ),
            (
                "values",
                "Values",
                format!("The {} of each state.", self.value_name),
                line(Chart::new(name, self.value_name), &|state| self.values.get(state).copied()),
            ),
            (
                "visits",
                "Visits",
                "How often each state was acted in.".into(),
                line(Chart::new(name, "visits"), &|state| Some(self.visits.as_ref()?[state])),
            ),
        ];
        scenes
            .into_iter()
            .filter_map(|(name, title, caption, scene)| Some(Figure::new(name, title, caption, scene?)))
            .collect()
    }
}
