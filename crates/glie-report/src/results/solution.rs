//! A solved model, or a plan from its start.

use glie::settings::Named;
use glie::solve::Status;
use glie::text::{counted, number, percent};
use glie::{Criterion, Method, Monitor, Plan, Policy, Settings, Solution, SolveSettings, text};

use super::words::{value_name, worth};
use crate::describe::Describe;
use crate::figure::{Chart, Figure, Figures};
use crate::states::View;
use crate::summary::{Listing, Summary};

/// Beyond this many transitions, working out what a policy leads to would slow the summary down.
const OUTLOOK_TRANSITIONS: u64 = 2_000_000;
/// With more variables than this, a reader needs their names to tell the parts of a state apart.
const FEW_VARIABLES: usize = 3;

fn stopped_short(status: Status, tolerance: f64) -> Option<String> {
    let why = match status {
        Status::Converged => return None,
        Status::RoundingLimit => "floating point cannot prove more for values of this size",
        Status::IterationLimit => "it reached max_iterations; raise that, or use the method auto",
        Status::StateLimit => "it reached max_states; raise that, or give a closer estimate",
        Status::Interrupted => "it was interrupted",
    };
    Some(format!("It stopped short of the tolerance {}: {why}.", number(tolerance)))
}

fn within(bound: f64) -> String {
    if bound.is_finite() {
        format!("to within {}", text::bound(bound))
    } else {
        "but no bound on its error was reached".into()
    }
}

/// Under the default tolerance no digit is shown that the bound does not support.
fn is_rounded_to_bound(solution: &Solution) -> bool {
    solution.converged() && solution.settings().tolerance.is_none()
}

fn view<'a>(solution: &'a Solution, policy: &'a Policy) -> View<'a> {
    let model = solution.model();
    let value_name = match solution.property() {
        Some(property) if property.is_probability => "probability",
        _ if solution.criterion() == Criterion::Average => "bias",
        _ => value_name(model.is_cost()),
    };
    let view = View::of(policy, Some(model), value_name);
    View { states: model.states(), values: solution.values(), variables: model.variables(), ..view }
}

/// Adds how episodes go under the policy, and what a given one is up against.
fn add_outlook(solution: &Solution, summary: &mut Summary, rows: usize) {
    let (model, steps) = (solution.model(), solution.criterion().horizon().unwrap_or(1));
    let is_episodic = solution.criterion() == Criterion::Total && solution.property().is_none();
    let is_wanted = solution.converged() && (solution.is_evaluation() || is_episodic);
    let outlook = (is_wanted && model.is_listed() && model.transition_count() as u64 * steps <= OUTLOOK_TRANSITIONS)
        .then(|| solution.outlook(&mut Monitor::default()));
    let Some(Ok(outlook)) = outlook else { return };
    let settings = SolveSettings { method: Method::Auto, max_iterations: None, ..solution.settings().clone() };
    if let Some(best) =
        solution.is_evaluation().then(|| glie::solve(model, &settings).ok()).flatten().filter(Solution::converged)
    {
        summary.fact("Optimum", number(best.gain().unwrap_or(best.start_value())));
    }
    // Being paid at a goal takes a step that the user's model does not have.
    if outlook.episode_length.is_finite() && !model.property().is_some_and(|property| property.is_probability) {
        summary.fact("Episode length", format!("{} on average", text::digits(outlook.episode_length, 4)));
    }
    if outlook.unfinished > 0.0 && !outlook.endings.is_empty() {
        summary.fact("Chance of not ending", percent(outlook.unfinished));
    }
    if (2..=rows).contains(&outlook.endings.len()) {
        let row = |&(state, chance): &(usize, f64)| vec![model.states().get(state).to_string(), percent(chance)];
        let endings = outlook.endings.iter().map(row);
        summary.listings.push(Listing::new("Endings", &["state", "#chance"], endings, outlook.endings.len(), rows));
    }
}

impl Describe for Solution {
    fn summary_of(&self, rows: usize) -> Summary {
        let (model, policy) = (self.model(), self.policy());
        let subject = if self.is_evaluation() { "This policy" } else { "The best policy" };
        let from = if model.has_start() { "from the start" } else { "on average over the states" };
        let gains_differ = self.gains().is_some_and(|gains| {
            let bound = |state: usize| self.error_bound_at(state) + self.error_bound_at(0);
            gains.iter().enumerate().any(|(state, gain)| (gain - gains[0]).abs() > bound(state))
        });
        let bound = self.start_error_bound();
        let shown = |value: f64| if is_rounded_to_bound(self) { text::proved(value, bound) } else { number(value) };
        let start = worth(model.is_cost(), &shown(self.start_value()));
        let headline = match self.gain() {
            Some(gain) => {
                let verb = if model.is_cost() { "costs" } else { "earns" };
                let from = if gains_differ { from } else { "in the long run" };
                format!("{subject} {verb} {} a step {from}, {}.", shown(gain), within(bound))
            }
            None if let Some(property) = self.property() => {
                let what = if property.is_probability { "probability" } else { "expected total" };
                let whose = if self.is_evaluation() {
                    "This policy's"
                } else if model.is_cost() {
                    "The lowest"
                } else {
                    "The highest"
                };
                match self.start_value().is_infinite() {
                    true => format!("{whose} {what} is infinite {from}, since the goal may be missed."),
                    false => format!("{whose} {what} is {} {from}, {}.", shown(self.start_value()), within(bound)),
                }
            }
            None if self.start_value().is_infinite() => format!("{subject} may lose for ever, so it {start} {from}."),
            None => format!("{subject} {start} {from}, {}.", within(bound)),
        };
        let verb = if self.is_evaluation() { "evaluated" } else { "solved" };
        let asked =
            self.property().map_or_else(|| format!("with {}", self.criterion()), |it| format!("for {}", it.text));
        let title = format!("{}, {verb} {asked}", model.name().unwrap_or("The model"));
        let mut summary = Summary::new(title, headline);

        summary.notes.extend(stopped_short(self.status(), self.tolerance()));
        let note =
            "The model is an estimate. The value and its bound are about that estimate, not about the real system.";
        summary.note(model.is_estimate(), note);
        summary.notes.extend_from_slice(model.notes());
        let doomed = self.values().iter().filter(|value| value.is_infinite()).count();
        let advice = " If the problem never ends, use a discount below 1, or the average criterion.";
        let (states, advice) = (counted(doomed, "state"), if doomed == model.states().len() { advice } else { "" });
        let note = match self.property() {
            Some(_) => format!("From {states}, the goal may be missed, which counts as infinite."),
            None => format!("From {states}, losing for ever cannot be ruled out.{advice}"),
        };
        summary.note(doomed > 0, note);
        if let Some(property) = model.property().filter(|_| self.property().is_none()) {
            summary
                .notes
                .push(format!("The rewards and the goal are those of {}, but the criterion is not.", property.text));
        }
        summary.note(gains_differ, "The gain differs from state to state.");
        let has_entry = |state: usize| {
            policy.states().find(&model.states().get(state)).is_some_and(|own| policy.choice(own).is_some())
        };
        let unlisted = (0..if self.is_evaluation() { model.states().len() } else { 0 })
            .filter(|&state| model.actions_in(state).len() > 1 && !has_entry(state))
            .count();
        summary.note(
            unlisted > 0,
            format!("It has no entry for {}, and acts at random there.", counted(unlisted, "state")),
        );

        let terminal = (0..model.states().len()).filter(|&state| model.is_terminal(state)).count();
        let terminal =
            if terminal > 0 { format!(" ({} terminal)", text::count(terminal as f64)) } else { String::new() };
        let (states, actions) = (counted(model.states().len(), "state"), counted(model.actions().len(), "action"));
        let transitions =
            if model.is_listed() { counted(model.transition_count(), "transition") } else { "in factored form".into() };
        summary.fact("Model", format!("{states}{terminal}, {actions}, {transitions}"));
        if model.variables().len() > FEW_VARIABLES {
            summary.fact("Variables", model.variables().join(", "));
        }
        let method =
            self.criterion().horizon().map_or(self.settings().method.to_string(), |_| "backward induction".into());
        summary.fact("Method", format!("{method}, {}", counted(self.iterations(), "iteration")));
        if self.error_bound() > 2.0 * bound {
            summary.fact("Bound for all states", text::bound(self.error_bound()));
        }
        if policy.changes_with_time() {
            summary.fact("Policy", "depends on the steps left; the first step is shown");
        }
        let view = view(self, &policy);
        summary.arrows = view.arrows();
        summary.listings.extend(view.listing_with(rows, |state, value| {
            match is_rounded_to_bound(self) && self.gains().is_none() {
                true => text::proved(value, self.error_bound_at(state)),
                false => number(value),
            }
        }));
        add_outlook(self, &mut summary, rows);
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let mut figures = Figures::default();
        view(self, &self.policy()).add_figures(&mut figures);
        let across = if self.criterion().horizon().is_some() { "steps left" } else { "iteration" };
        let along = |height: fn(&glie::solve::Iteration) -> f64| {
            self.trace().iter().map(move |line| (line.iteration as f64, height(line)))
        };
        let bounds = Chart::logarithmic(across, "size")
            .line("error bound", along(|line| line.error_bound))
            .line("largest change", along(|line| line.residual))
            .level("tolerance", if self.tolerance() > 0.0 { self.tolerance() } else { f64::NAN });
        let caption = "The proved bound, and the largest change that a backup made.";
        figures.add(
            "convergence",
            "Convergence",
            caption,
            bounds.scene().filter(|_| self.criterion().horizon().is_none()),
        );
        if self.trace().iter().any(|line| line.policy_changes > 0) {
            let changes = Chart::new(across, "states").line("", along(|line| line.policy_changes as f64)).scene();
            figures.add("policy-changes", "Changes to the policy", "How many states changed their action.", changes);
        }
        figures.0
    }

    fn settings(&self) -> Named {
        let mut settings = Solution::settings(self).to_named();
        settings["discount"] = (self.criterion() != Criterion::Average).then(|| self.criterion().discount()).into();
        settings.extend(self.model().property().map(|property| ("property".into(), property.text.clone().into())));
        settings.entry("final_values").and_modify(|values| *values = "given".into());
        settings
    }
}

impl Describe for Plan {
    fn summary_of(&self, rows: usize) -> Summary {
        let (value, most) = (number(self.start_value), number(self.interval.1));
        let headline = match self.error_bound.is_finite() {
            true => format!("The best policy is worth {value} from the start, {}.", within(self.error_bound)),
            false => {
                format!("No policy is worth more than {most} from the start, but none is proved to come near that yet.")
            }
        };
        let title = format!("Solved outward from the start, with discount {}", self.discount);
        let mut summary = Summary::new(title, headline);
        summary.notes.extend(stopped_short(self.status, self.tolerance));
        summary
            .fact("Search", format!("{} met, in {}", counted(self.states, "state"), counted(self.iterations, "round")));
        summary.listings.extend(View::of(&self.policy, None, "value").listing(rows));
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let mut figures = Figures::default();
        View::of(&self.policy, None, "value").add_figures(&mut figures);
        figures.0
    }

    fn settings(&self) -> Named {
        Named::from_iter([("discount".into(), self.discount.into()), ("tolerance".into(), self.tolerance.into())])
    }
}
