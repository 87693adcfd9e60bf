//! States that are numbers.

use super::view::View;
use crate::figure::{Chart, Figures, Scale};

impl View<'_> {
    pub(super) fn line_figures(&self, figures: &mut Figures) {
        let Some(places) = self.states.iter().map(|state| state.number()).collect::<Option<Vec<_>>>() else {
            return;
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
        let actions = line(actions, &|state| Some(lowest + heights[self.choice(state)?]));
        figures.add("policy", "Policy", "The action in each state.", actions);
        let values = line(Chart::new(name, self.value_name), &|state| self.values.get(state).copied());
        figures.add("values", "Values", &format!("The {} of each state.", self.value_name), values);
        let visits = line(Chart::new(name, "visits"), &|state| Some(self.visits.as_ref()?[state]));
        figures.add("visits", "Visits", "How often each state was acted in.", visits);
    }
}
