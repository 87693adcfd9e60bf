//! A learning run.

use glie::learn::{CurvePoint, Rollouts, Score};
use glie::settings::Named;
use glie::text::{counted, digits, number, percent};
use glie::{Run, Settings};

use super::words::{as_precise, interval, value_name, worth};
use crate::describe::Describe;
use crate::figure::{Chart, Figure};
use crate::states::View;
use crate::summary::Summary;

fn view(run: &Run) -> View<'_> {
    let visits = (0..run.states().len()).map(|state| run.pairs(state).iter().map(|pair| pair.visits as f64).sum());
    View {
        states: run.states(),
        policy: &run.policy,
        model: run.problem.as_ref(),
        values: run.policy.values().unwrap_or_default(),
        value_name: if run.is_cost() { "estimated cost" } else { "estimated value" },
        variables: &run.variables,
        visits: Some(visits.collect()),
    }
}

fn scored(score: &Score, is_cost: bool) -> String {
    let (value, share) = (worth(is_cost, &number(score.learned.value)), score.share_of(score.learned.value));
    let standing = format!(
        "The learned policy {value} from the start, {} from the optimum of {}",
        digits(score.gap(), 3),
        number(score.optimal_value)
    );
    match share {
        1.0 => format!("The learned policy {value} from the start, which is the optimum."),
        _ if score.learned.value.is_infinite() => {
            format!("The learned policy may never end, so it {value}; the optimum is {}.", number(score.optimal_value))
        }
        0.0..1.0 => format!("{standing}: {} of the way there from acting at random.", percent(share)),
        ..0.0 => format!("{standing}, and worse than acting at random."),
        _ => standing + ".",
    }
}

fn returned(tried: &Rollouts, subject: &str) -> String {
    let (mean, ends) = (as_precise(tried.episode_return, tried.return_interval), interval(tried.return_interval));
    format!(
        "In {}, {subject} returned {mean} on average (95% interval {ends}).",
        counted(tried.episodes, "trial episode")
    )
}

fn add_rollouts(tried: &Rollouts, summary: &mut Summary) {
    summary.notes.extend((tried.uncovered > 0.0).then(|| {
        format!("In {} of the steps, the policy had no action, so one was drawn at random.", percent(tried.uncovered))
    }));
    summary.fact(
        "Discounted return",
        format!("{} (95% interval {})", as_precise(tried.value, tried.interval), interval(tried.interval)),
    );
    summary.fact(
        "Episode length",
        format!("{} steps on average; {} cut short", digits(tried.episode_length, 4), tried.truncated),
    );
}

impl Describe for Rollouts {
    fn summary_of(&self, _: usize) -> Summary {
        let mut summary = Summary {
            title: format!("Rollouts with discount {}", self.discount),
            headline: returned(self, "the policy"),
            ..Summary::default()
        };
        add_rollouts(self, &mut summary);
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        Vec::new()
    }

    fn settings(&self) -> Named {
        Named::from_iter([("discount".into(), self.discount.into()), ("episodes".into(), self.episodes.into())])
    }
}

impl Describe for Run {
    fn summary_of(&self, rows: usize) -> Summary {
        let headline = match (&self.score, &self.rollouts) {
            (Some(score), _) => scored(score, self.is_cost()),
            (None, Some(tried)) => returned(tried, "the learned policy"),
            (None, None) => "The learned policy has not been tested; ask for rollouts to find what it is worth.".into(),
        };
        let (name, discount) = (self.name.as_deref().unwrap_or("The problem"), self.settings.discount.unwrap_or(1.0));
        let mut summary = Summary {
            title: format!("{name}, learned by {} with discount {discount}", self.settings.agent),
            headline,
            ..Summary::default()
        };
        summary.notes.extend(self.interrupted.then(|| "It was interrupted before its budget was spent.".into()));
        summary.fact(
            "Experience",
            format!(
                "{}, {}, in {} s",
                counted(self.steps, "step"),
                counted(self.episodes, "episode"),
                digits(self.seconds, 2)
            ),
        );
        if let Some(score) = &self.score {
            summary.fact("Random policy", number(score.random_value));
            summary.fact("Regret", format!("{} in all, against acting optimally", digits(score.learned.regret, 4)));
        }
        self.rollouts.iter().for_each(|tried| add_rollouts(tried, &mut summary));
        if !self.claimed_value.is_nan() {
            summary.fact("The agent's estimate", digits(self.claimed_value, 4));
        }
        let view = view(self);
        summary.arrows = view.arrows();
        summary.listings.extend(view.listing(rows));
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let along = |height: fn(&CurvePoint) -> Option<f64>| {
            self.curve.iter().filter_map(move |point| Some((point.steps as f64, height(point)?)))
        };
        let chart = |name: &str, height| Chart::new("steps", name).line(name, along(height));
        let mut value = Chart::new("steps", value_name(self.is_cost()))
            .line("learned policy", along(|point| Some(point.measurement?.value)));
        if let Some(score) = &self.score {
            value = value.level("optimum", score.optimal_value).level("random policy", score.random_value);
        }
        let rates = Chart::new("steps", "rate")
            .line("step size α", along(|point| Some(point.alpha)))
            .line("exploration ε", along(|point| (point.alpha > 0.0 || point.epsilon > 0.0).then_some(point.epsilon)));
        let mut errors = Chart::new("steps", "size");
        errors.is_log = true;
        let errors = errors
            .line("change per step", along(|point| Some(point.q_change)))
            .line("largest error", along(|point| Some(point.measurement?.q_error)));
        let charts = [
            (
                "learning",
                "How good the policy really is",
                "The exact value of the greedy policy, as learning went on.",
                value,
            ),
            (
                "return",
                "Return while learning",
                "The mean undiscounted return of the episodes, exploration included.",
                chart("return", |point| Some(point.episode_return)),
            ),
            (
                "regret",
                "Regret",
                "The running total of what each action gave up against the best one.",
                chart("regret", |point| Some(point.measurement?.regret)),
            ),
            (
                "episode-length",
                "Episode length",
                "The mean number of steps.",
                chart("steps per episode", |point| Some(point.episode_length)),
            ),
            (
                "q",
                "How Q settled",
                "The mean change that a step made and, where the model is known, the largest error of a tried pair.",
                errors,
            ),
            ("schedules", "Schedules", "The mean step size and chance of a random action.", rates),
        ];
        let mut curves = charts
            .into_iter()
            .filter_map(|(name, title, caption, chart)| Some(Figure::new(name, title, caption, chart.scene()?)));
        let mut states = view(self).figures().into_iter();
        states.next().into_iter().chain(curves.next()).chain(states).chain(curves).collect()
    }

    fn settings(&self) -> Named {
        self.settings.to_named()
    }
}
