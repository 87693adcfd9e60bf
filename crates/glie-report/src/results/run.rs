//! A learning run.

use glie::learn::{CurvePoint, Rollouts, Score};
use glie::settings::Named;
use glie::text::{count, counted, digits, number, percent};
use glie::{Run, Settings};

use super::words::{as_precise, interval, value_name, with_interval, worth};
use crate::describe::Describe;
use crate::figure::{Chart, Figure, Figures};
use crate::states::View;
use crate::summary::Summary;

fn view(run: &Run) -> View<'_> {
    let visits = (0..run.states().len()).map(|state| run.pairs(state).iter().map(|pair| pair.visits as f64).sum());
    let name = if run.is_cost() { "estimated cost" } else { "estimated value" };
    View {
        variables: &run.variables,
        visits: Some(visits.collect()),
        ..View::of(&run.policy, run.problem.as_ref(), name)
    }
}

fn scored(score: &Score, is_cost: bool, is_average: bool) -> String {
    let (value, share) = (worth(is_cost, &number(score.learned.value)), score.share_of(score.learned.value));
    let (gap, optimum) = (digits(score.gap(), 3), number(score.optimal_value));
    let span = if is_average { "a step" } else { "from the start" };
    let standing = format!("The learned policy {value} {span}, {gap} from the optimum of {optimum}");
    match share {
        1.0 => format!("The learned policy {value} {span}, which is the optimum."),
        _ if score.learned.value.is_infinite() => {
            format!("The learned policy may never end, so it {value}; the optimum is {optimum}.")
        }
        0.0..1.0 => format!("{standing}: {} of the way there from acting at random.", percent(share)),
        ..0.0 => format!("{standing}, and worse than acting at random."),
        _ => standing + ".",
    }
}

fn returned(tried: &Rollouts, subject: &str) -> String {
    let (mean, ends) = (as_precise(tried.episode_return, tried.return_interval), interval(tried.return_interval));
    let (episodes, verb) = (counted(tried.episodes, "trial episode"), if tried.is_cost { "cost" } else { "returned" });
    format!("In {episodes}, {subject} {verb} {mean} on average (95% interval {ends}).")
}

fn add_rollouts(tried: &Rollouts, is_average: bool, summary: &mut Summary) {
    let share = percent(tried.uncovered);
    let note = format!("In {share} of the steps, the policy had no action, so one was drawn at random.");
    summary.note(tried.uncovered > 0.0, note);
    summary.fact(
        if is_average {
            "Average per step"
        } else if tried.is_cost {
            "Discounted cost"
        } else {
            "Discounted return"
        },
        with_interval(tried.value, tried.interval),
    );
    let length = digits(tried.episode_length, 4);
    summary.fact("Episode length", format!("{length} steps on average; {} cut short", tried.truncated));
}

/// A note, if nothing that the agent saw told one way of acting from another.
fn without_signal(run: &Run) -> Option<String> {
    let mut lengths = run.curve.iter().map(|point| point.episode_length).filter(|length| !length.is_nan());
    let are_alike = lengths.next().is_none_or(|first| lengths.all(|length| length == first));
    let seen = match run.only_reward? {
        0.0 => "No reward was ever seen".into(),
        reward if are_alike => {
            format!("No reward other than {} was ever seen, and no episode was shorter than another", number(reward))
        }
        _ => return None,
    };
    Some(format!("{seen}, so the agent had nothing to learn from. It may need more steps."))
}

impl Describe for Rollouts {
    fn summary_of(&self, _: usize) -> Summary {
        let mut summary =
            Summary::new(format!("Rollouts with discount {}", self.discount), returned(self, "the policy"));
        add_rollouts(self, false, &mut summary);
        summary
    }

    fn settings(&self) -> Named {
        Named::from_iter([("discount".into(), self.discount.into()), ("episodes".into(), self.episodes.into())])
    }
}

impl Describe for Run {
    fn summary_of(&self, rows: usize) -> Summary {
        let headline = match (&self.score, &self.rollouts) {
            (Some(score), _) => scored(score, self.is_cost(), self.settings.average),
            (None, Some(tried)) => returned(tried, "the learned policy"),
            (None, None) => "The learned policy has not been tested; ask for rollouts to find what it is worth.".into(),
        };
        let name = self.name.as_deref().unwrap_or("The problem");
        let criterion =
            self.settings.discount.map_or("for the average per step".into(), |own| format!("with discount {own}"));
        let title = format!("{name}, learned by {} {criterion}", self.settings.agent);
        let mut summary = Summary::new(title, headline);
        summary.note(self.interrupted, "It was interrupted before its budget was spent.");
        if let Some(&last) = self.changes.last() {
            let (times, step) = (counted(self.changes.len() as u64, "change"), count(last as f64));
            summary.notes.push(format!("It saw {times} in the world, the last at step {step}, and explored again."));
        }
        summary.notes.extend(without_signal(self));
        summary.notes.extend_from_slice(&self.notes);
        let (steps, episodes) = (counted(self.steps, "step"), counted(self.episodes, "episode"));
        summary.fact("Experience", format!("{steps}, {episodes}, in {} s", digits(self.seconds, 2)));
        summary.fact("Representation", self.representation().to_string());
        if let Some((mean, episodes)) = self.recent_return() {
            let (name, episodes) =
                (if self.is_cost() { "Recent cost" } else { "Recent return" }, counted(episodes, "episode"));
            summary.fact(name, format!("{} undiscounted, over the last {episodes} of learning", digits(mean, 4)));
        }
        if let Some(score) = &self.score {
            summary.fact("Random policy", number(score.random_value));
            summary.fact("Regret", format!("{} in all, against acting optimally", digits(score.learned.regret, 4)));
        }
        self.rollouts.iter().for_each(|tried| add_rollouts(tried, self.settings.average, &mut summary));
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
        let chart = |name: &str, height| Chart::new("steps", name).line(name, along(height)).scene();
        let mut value = Chart::new("steps", value_name(self.is_cost()))
            .line("learned policy", along(|point| Some(point.measurement?.value)));
        if let Some(score) = &self.score {
            value = value.level("optimum", score.optimal_value).level("random policy", score.random_value);
        }
        let rates = Chart::new("steps", "rate")
            .line("step size α", along(|point| Some(point.alpha)))
            .line("exploration ε", along(|point| (point.alpha > 0.0 || point.epsilon > 0.0).then_some(point.epsilon)));
        let errors = Chart::logarithmic("steps", "size")
            .line("change per step", along(|point| Some(point.q_change)))
            .line("largest error", along(|point| Some(point.measurement?.q_error)));
        let (mut figures, mut states) = (Figures::default(), Figures::default());
        view(self).add_figures(&mut states);
        figures.0.extend(states.0.drain(..states.0.len().min(1)));
        let caption = "The exact value of the greedy policy, as learning went on.";
        figures.add("learning", "How good the policy really is", caption, value.scene());
        let caption = "The mean undiscounted return of the episodes, exploration included.";
        figures.add("return", "Return while learning", caption, chart("return", |point| Some(point.episode_return)));
        let caption = "The running total of what each action gave up against the best one.";
        figures.add("regret", "Regret", caption, chart("regret", |point| Some(point.measurement?.regret)));
        let lengths = chart("steps per episode", |point| Some(point.episode_length));
        figures.add("episode-length", "Episode length", "The mean number of steps.", lengths);
        let caption =
            "The mean change that a step made and, where the model is known, the largest error of a tried pair.";
        figures.add("q", "How Q settled", caption, errors.scene());
        figures.add("schedules", "Schedules", "The mean step size and chance of a random action.", rates.scene());
        // A notebook shows only the first two: the policy, and how it was learned.
        let second = figures.0.len().min(2);
        figures.0.splice(second..second, states.0);
        figures.0
    }

    fn settings(&self) -> Named {
        self.settings.to_named()
    }
}
