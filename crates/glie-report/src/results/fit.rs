//! A policy for a log.

use glie::fit::{Advice, Finding, Needed, Verdict};
use glie::settings::Named;
use glie::text::{count, counted, digits, percent, shortened};
use glie::{Fit, Model, Settings};

use super::words::{as_precise, interval, value_name, with_interval, worth};
use crate::describe::Describe;
use crate::figure::{Figure, Figures, intervals};
use crate::states::View;
use crate::summary::{Listing, Summary};

fn changes(fit: &Fit) -> impl Iterator<Item = &Advice> + Clone {
    fit.advice.iter().filter(|advice| advice.action.is_some() && advice.gain != 0.0)
}

const ASSUMPTIONS: [&str; 3] = [
    "The state holds all that matters: what follows an action depends on nothing earlier.",
    "Nothing outside the state drove the logged actions, or else the propensities allow for it.",
    "Episodes are independent of each other, and those to come are like those in the log.",
];

fn baseline_name(fit: &Fit) -> &'static str {
    match fit.baseline().0 {
        "logged" => "what was done",
        "usual" => "the usual actions",
        _ => "the baseline policy",
    }
}

/// Whether a check failed that the intervals rest on.
fn is_in_doubt(fit: &Fit) -> bool {
    fit.checks.iter().any(|check| check.finding == Finding::Failed && check.is_assumption())
}

fn headline(fit: &Fit) -> String {
    let subject = if fit.is_given { "this policy" } else { "the new policy" };
    let opening = match fit.verdict {
        Verdict::Better => format!("The log supports a change: {subject}"),
        Verdict::Worse => format!("The log speaks against a change: {subject}"),
        Verdict::CannotTell => format!("The log cannot tell whether {subject} is better:"),
    };
    let (is_cost, range, is_told) = (fit.model.is_cost(), interval(fit.interval), fit.verdict != Verdict::CannotTell);
    let (it, name) = (if is_told { "" } else { " it" }, value_name(is_cost));
    let against = format!("against {} for {}", as_precise(fit.baseline().1, fit.interval), baseline_name(fit));
    if is_in_doubt(fit) {
        format!("{opening} it fails a check, so the figures below cannot be trusted.")
    } else if fit.is_guess {
        format!("{opening}{it} has a {name} somewhere from {range} (95% interval), {against}.")
    } else {
        format!("{opening}{it} {}, {against}.", worth(is_cost, &with_interval(fit.value, fit.interval)))
    }
}

/// A state, with the name of each variable.
fn state_name(model: &Model, state: usize) -> String {
    let (label, names) = (model.states().get(state), model.variables());
    if names.len() < 2 || names.len() != label.parts().len() {
        return label.to_string();
    }
    names.iter().zip(label.parts()).map(|(name, part)| format!("{name}={part}")).collect::<Vec<_>>().join(", ")
}

impl Describe for Fit {
    fn summary_of(&self, rows: usize) -> Summary {
        let (model, headline) = (&self.model, headline(self));
        let criterion = match self.settings.horizon {
            Some(steps) if self.discount() == 1.0 => format!("over {}", counted(steps, "step")),
            Some(steps) => format!("over {} with discount {}", counted(steps, "step"), self.discount()),
            None => format!("with discount {}", self.discount()),
        };
        let (logged, episodes) = (counted(self.rows, "row"), counted(self.episodes, "episode"));
        let mut summary = Summary::new(format!("A log of {logged} in {episodes}, fitted {criterion}"), headline);
        summary.notes.clone_from(&self.notes);
        let note =
            "Nothing in the log varied by chance, so the intervals leave no room for an outcome that it has not shown.";
        summary.note(self.interval.1 - self.interval.0 <= 1e-8 * self.value.abs() && self.uncovered == 0.0, note);
        let lacking = self.checks.iter().filter(|check| check.finding == Finding::Failed && !check.is_assumption());
        summary.notes.extend(lacking.map(|check| check.message.clone()));
        let range = format!("{} (95% interval)", interval(self.improvement_interval));
        let improvement = with_interval(self.improvement, self.improvement_interval);
        summary.fact("Improvement", if self.is_guess { range } else { improvement });
        if let Some(Needed { rows, difference }) = self.needed {
            let (rows, difference) = (count(rows as f64), digits(difference, 2));
            summary.fact("Rows needed", format!("about {rows} more rows would show a difference of {difference}"));
        }
        let checks = [Finding::Failed, Finding::Passed, Finding::Untested].into_iter().filter_map(|finding| {
            let names: Vec<_> =
                self.checks.iter().filter(|check| check.finding == finding).map(|check| &*check.name).collect();
            (!names.is_empty()).then(|| format!("{finding}: {}", names.join(", ")))
        });
        if !self.checks.is_empty() {
            summary.fact("Checks", checks.collect::<Vec<_>>().join("; "));
        }
        let (states, actions) = (counted(model.states().len(), "state"), counted(model.actions().len(), "action"));
        summary.fact("Seen in the log", format!("{states}, {actions}"));
        summary.fact("Plug-in estimate", as_precise(self.claimed_value, self.interval));
        summary.fact("Not covered by the log", format!("{} of the policy's episodes", percent(self.uncovered)));
        let action = |action: usize| model.actions().get(action).to_string();
        if let Some(&fallback) = self.policy.fallback().first() {
            summary.fact("In any other state", shortened(&self.policy.actions().get(fallback as usize).to_string()));
        }
        let mut uncertain: Vec<_> = self.advice.iter().filter(|advice| advice.uncertainty > 0.0).collect();
        uncertain.sort_by(|a, b| b.uncertainty.total_cmp(&a.uncertainty));
        let named = uncertain.iter().take(3).map(|&&Advice { state, uncertainty, .. }| {
            format!("state {} ({} of the variance)", shortened(&state_name(model, state)), percent(uncertainty))
        });
        if !uncertain.is_empty() {
            summary.fact("More data helps most in", named.collect::<Vec<_>>().join("; "));
        }
        let is_split = model.states().iter().all(|state| state.parts().len() == model.variables().len());
        let row = |advice: &Advice| {
            let usual = format!("{} ({})", action(advice.usual_action), percent(advice.usual_share));
            let state = model.states().get(advice.state);
            let parts = if is_split { state.parts() } else { std::slice::from_ref(&state) };
            let rest =
                [advice.action.map_or(String::new(), action), count(advice.rows as f64), usual, digits(advice.gain, 2)];
            parts.iter().map(ToString::to_string).chain(rest).collect()
        };
        let names = if is_split { model.variables().iter().map(String::as_str).collect() } else { vec!["state"] };
        let (columns, total) =
            ([&names[..], &["action", "#rows", "usually done", "#gain"]].concat(), changes(self).count());
        let listing = Listing::new("The changes that matter most", &columns, changes(self).map(row), total, rows);
        summary.listings.extend(Some(listing).filter(|listing| !listing.rows.is_empty()));
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let (model, name) = (&self.model, value_name(self.model.is_cost()));
        let exactly = |value: f64| [value; 3];
        // A value that rests on guesses, or on a failed assumption, is drawn only as its interval.
        let is_shown = !self.is_guess && !is_in_doubt(self);
        let bounded = |value: f64, (low, high): (f64, f64)| [if is_shown { value } else { f64::NAN }, low, high];
        let values = [
            (if self.is_given { "this policy" } else { "new policy" }.into(), bounded(self.value, self.interval)),
            (baseline_name(self).into(), exactly(self.baseline().1)),
            ("plug-in estimate".into(), exactly(self.claimed_value)),
        ];
        let improvement = [
            ("improvement".into(), bounded(self.improvement, self.improvement_interval)),
            ("no change".into(), exactly(0.0)),
        ];
        let gains: Vec<_> =
            changes(self).take(12).map(|advice| (state_name(model, advice.state), exactly(advice.gain))).collect();
        let doubt = if is_in_doubt(self) { " A check failed, so it cannot be trusted." } else { "" };
        let mut figures = Figures::default();
        let caption = format!("Estimated on held-out episodes, with a 95% interval.{doubt}");
        figures.add("value", "What the policy is worth", &caption, intervals(name, &values));
        let caption = format!("Against {}, with a 95% interval. More is better.{doubt}", baseline_name(self));
        figures.add("improvement", "Improvement", &caption, intervals("improvement", &improvement));
        let caption = "Each state's part of it, for the states that matter most.";
        figures.add("gains", "Where the improvement comes from", caption, intervals("gain", &gains));
        let mut rows = vec![0.0; model.states().len()];
        self.advice.iter().for_each(|advice| rows[advice.state] = advice.state_rows as f64);
        let values = self.policy.values().filter(|_| !self.is_given).unwrap_or_default();
        let view = View { values, visits: Some(rows), ..View::of(&self.policy, None, name) };
        View { states: model.states(), variables: model.variables(), ..view }.add_figures(&mut figures);
        figures.0
    }

    fn settings(&self) -> Named {
        let mut named = self.settings.to_named();
        named.insert("baseline".into(), self.baseline().0.into());
        named
    }

    fn background(&self) -> Vec<(&'static str, Vec<String>)> {
        let checks = self.checks.iter().map(|check| format!("{} ({}): {}", check.name, check.finding, check.message));
        vec![
            ("Assumptions", ASSUMPTIONS.map(String::from).into()),
            ("Checks", checks.collect()),
            ("Variables of the state", self.model.variables().to_vec()),
            ("Input files", self.files.clone()),
        ]
    }
}
