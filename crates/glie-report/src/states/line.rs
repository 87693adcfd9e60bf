//! States that are numbers, with a line for each combination of any labels beside the number.

use std::collections::BTreeMap;

use glie::Label;

use super::view::View;
use crate::figure::{Chart, Figures, Scale};

const MOST_LINES: usize = 6;

impl View<'_> {
    pub(super) fn line_figures(&self, figures: &mut Figures) {
        let Some(first) = self.states.iter().next() else { return };
        let is_amount = |part: &Label| matches!(part, Label::Int(_) | Label::Float(_));
        let across = first.parts().iter().position(is_amount).unwrap_or(0);
        let place = |state: Label| state.parts().get(across)?.number();
        let Some(places) = self.states.iter().map(place).collect::<Option<Vec<_>>>() else { return };
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let mut lines = BTreeMap::<String, Vec<usize>>::new();
        for state in order {
            let (label, others) = (self.states.get(state), (0..).filter(|&variable| variable != across));
            let others = others.map_while(|variable| label.parts().get(variable).map(Label::to_string));
            lines.entry(others.collect::<Vec<_>>().join(", ")).or_default().push(state);
            if lines.len() > MOST_LINES {
                return;
            }
        }
        let name = self.variables.get(across).map_or("state", String::as_str);
        let line = |chart: Chart, height: &dyn Fn(usize) -> Option<f64>| {
            let add = |chart: Chart, (name, states): (&String, &Vec<usize>)| {
                chart.line(name, states.iter().filter_map(|&state| Some((places[state], height(state)?))))
            };
            lines.iter().fold(chart, add).scene()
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
