//! A policy for a log.

use glie::fit::{Advice, Verdict};
use glie::settings::Named;
use glie::text::{count, counted, digits, percent};
use glie::{Fit, Settings};

use super::{as_precise, interval, value_name, worth};
use crate::figure::chart::intervals;
use crate::states::View;
use crate::{Describe, Figure, Listing, Summary};

fn changes(fit: &Fit) -> impl Iterator<Item = &Advice> + Clone {
    fit.advice.iter().filter(|advice| {
        advice.action.is_some() && (advice.action != Some(advice.usual_action) || advice.usual_share < 1.0)
    })
}

impl Describe for Fit {
    fn summary_of(&self, rows: usize) -> Summary {
        let (model, subject) = (&self.model, if self.is_given { "this policy" } else { "the new policy" });
        let (value, logged) = (
            worth(model.is_cost(), &as_precise(self.value, self.interval)),
            as_precise(self.logged_value, self.interval),
        );
        let opening = match self.verdict {
            Verdict::Better => format!("The log supports a change: {subject}"),
            Verdict::Worse => format!("The log speaks against a change: {subject}"),
            Verdict::CannotTell => format!("The log cannot tell whether {subject} is better: it"),
        };
        let headline = format!(
            "{opening} {value} (95% interval {}), against {logged} for what was done.",
            interval(self.interval)
        );
        let title = format!(
            "A log of {} in {}, fitted with discount {}",
            counted(self.rows, "row"),
            counted(self.episodes, "episode"),
            self.settings.discount.unwrap_or(1.0)
        );
        let mut summary = Summary { title, headline, notes: self.notes.clone(), ..Summary::default() };
        summary.fact(
            "Improvement",
            format!(
                "{} (95% interval {})",
                as_precise(self.improvement, self.improvement_interval),
                interval(self.improvement_interval)
            ),
        );
        summary.fact(
            "Seen in the log",
            format!("{}, {}", counted(model.states().len(), "state"), counted(model.actions().len(), "action")),
        );
        summary.fact("The plain counts claim", as_precise(self.claimed_value, self.interval));
        summary.fact("Not covered by the log", format!("{} of the policy's episodes", percent(self.uncovered)));
        let (state, action) = (
            |advice: &Advice| model.states().get(advice.state).to_string(),
            |action: usize| model.actions().get(action).to_string(),
        );
        let mut doubtful: Vec<_> = self.advice.iter().filter(|advice| advice.uncertainty > 0.0).collect();
        doubtful.sort_by(|a, b| b.uncertainty.total_cmp(&a.uncertainty));
        let doubtful: Vec<_> = doubtful
            .iter()
            .take(3)
            .map(|advice| {
                format!(
                    "state {} ({} of the variance)",
                    glie::text::shortened(&state(advice)),
                    percent(advice.uncertainty)
                )
            })
            .collect();
        if !doubtful.is_empty() {
            summary.fact("More data helps most in", doubtful.join(", "));
        }
        let row = |advice: &Advice| {
            let usual = format!("{} ({})", action(advice.usual_action), percent(advice.usual_share));
            vec![
                state(advice),
                advice.action.map_or(String::new(), action),
                count(advice.rows as f64),
                usual,
                digits(advice.gain, 2),
            ]
        };
        let listing = Listing::new(
            "The changes that matter most",
            &["state", "action", "#rows", "usually done", "#gain"],
            changes(self).map(row),
            changes(self).count(),
            rows,
        );
        summary.listings.extend(Some(listing).filter(|listing| !listing.rows.is_empty()));
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let (model, name) = (&self.model, value_name(self.model.is_cost()));
        let exactly = |value: f64| [value; 3];
        let values = [
            (
                if self.is_given { "this policy" } else { "new policy" }.into(),
                [self.value, self.interval.0, self.interval.1],
            ),
            ("what was done".into(), exactly(self.logged_value)),
            ("the counts' claim".into(), exactly(self.claimed_value)),
        ];
        let improvement = [
            ("improvement".into(), [self.improvement, self.improvement_interval.0, self.improvement_interval.1]),
            ("no change".into(), exactly(0.0)),
        ];
        let gains: Vec<_> = changes(self)
            .take(12)
            .map(|advice| (model.states().get(advice.state).to_string(), exactly(advice.gain)))
            .collect();
        let charts = [
            (
                "value",
                "What the policy is worth",
                "Judged on rows that did not choose it, with a 95% interval.",
                intervals(name, &values),
            ),
            (
                "improvement",
                "Improvement",
                "Against what was done, with a 95% interval. More is better.",
                intervals("improvement", &improvement),
            ),
            (
                "gains",
                "Where the improvement comes from",
                "Each state's part of it, for the states that matter most.",
                intervals("gain", &gains),
            ),
        ];
        let mut rows = vec![0.0; model.states().len()];
        self.advice.iter().for_each(|advice| rows[advice.state] = advice.state_rows as f64);
        let values = self.policy.values().filter(|_| !self.is_given).unwrap_or_default();
        let view = View {
            states: model.states(),
            policy: &self.policy,
            model: None,
            values,
            value_name: name,
            variables: model.variables(),
            visits: Some(rows),
        };
        charts
            .into_iter()
            .filter_map(|(name, title, caption, scene)| Some(Figure::new(name, title, caption, scene?)))
            .chain(view.figures())
            .collect()
    }

    fn settings(&self) -> Named {
        self.settings.to_named()
    }
}
