//! A study of several agents.

use glie::compare::{Estimate, Standing};
use glie::learn::CurvePoint;
use glie::settings::Named;
use glie::text::{count, counted, digits, number, percent};
use glie::{Settings, Study};

use super::words::{as_precise, interval, value_name};
use crate::describe::Describe;
use crate::figure::{Chart, Figure, Figures, Row, intervals};
use crate::summary::{Listing, Summary};

fn finals(study: &Study) -> impl Iterator<Item = &Standing> + Clone {
    study.standings.iter().filter(|standing| standing.is_final && standing.trials > 0)
}

fn agent<'a>(study: &'a Study, standing: &Standing) -> &'a str {
    &study.design.arms[standing.arm].agent
}

fn shown(estimate: Estimate) -> String {
    let ends = (estimate.low, estimate.high);
    if estimate.value.is_finite() && ends.1 - ends.0 > 1e-6 * estimate.value.abs() {
        format!("{} ({})", as_precise(estimate.value, ends), interval(ends))
    } else {
        digits(estimate.value, 4)
    }
}

fn headline(study: &Study, name: &str) -> String {
    let Some(best) = finals(study).next() else { return "No agent has finished.".into() };
    let (leader, value) = (agent(study, best), as_precise(best.value.value, (best.value.low, best.value.high)));
    let rivals = study.comparisons.iter().filter(|comparison| comparison.ahead == leader);
    let tied: Vec<_> =
        rivals.clone().filter(|comparison| !comparison.is_clear).map(|comparison| comparison.behind.as_str()).collect();
    match (rivals.count(), tied.len()) {
        (0, _) => format!("{leader} ends with a mean {name} of {value}."),
        (_, 0) => format!("{leader} is clearly the best, ending with a mean {name} of {value}."),
        _ => format!(
            "{leader} ends with a mean {name} of {value}, but these seeds cannot tell it apart from {}.",
            tied.join(" or ")
        ),
    }
}

fn listing(study: &Study, title: &str, standings: Vec<&Standing>, most: usize) -> Listing {
    let is_cost = study.any_outcome().is_some_and(|outcome| outcome.is_cost);
    let (value, mark) =
        (format!("#final {}", value_name(is_cost)), format!("#steps to {}", percent(study.design.settings.mark)));
    let curve = study.any_outcome().map_or(&[][..], |outcome| &outcome.curve);
    let first_measured = curve.iter().find(|point| point.measurement.is_some()).map(|point| point.steps as f64);
    let steps = |steps: Estimate| {
        let shown = |steps: f64| match steps {
            f64::INFINITY => "never".into(),
            steps => format!("{}{}", if Some(steps) == first_measured { "≤" } else { "" }, count(steps)),
        };
        if steps.low < steps.high && steps.low.is_finite() {
            format!("{} ({} to {})", shown(steps.value), shown(steps.low), shown(steps.high))
        } else {
            shown(steps.value)
        }
    };
    type Cell<'a> = &'a dyn Fn(&Standing) -> Option<String>;
    let columns: [(&str, Cell); 7] = [
        ("agent", &|standing| Some(agent(study, standing).into())),
        ("setting", &|standing| Some(study.design.arms[standing.arm].setting()).filter(|setting| !setting.is_empty())),
        (&value, &|standing| Some(shown(standing.value))),
        ("#return", &|standing| standing.episode_return.map(shown)),
        (&mark, &|standing| standing.steps_to_mark.map(steps)),
        ("#regret", &|standing| standing.regret.map(shown)),
        ("#seconds", &|standing| Some(digits(standing.seconds.value, 2))),
    ];
    let used: Vec<_> =
        columns.iter().filter(|(_, cell)| standings.iter().any(|standing| cell(standing).is_some())).collect();
    let rows =
        standings.iter().map(|standing| used.iter().map(|(_, cell)| cell(standing).unwrap_or_default()).collect());
    Listing::new(title, &used.iter().map(|(name, _)| *name).collect::<Vec<_>>(), rows, standings.len(), most)
}

/// For each setting that a grid varies, the best final value at each of its values.
fn add_sensitivity(study: &Study, name: &str, is_cost: bool, figures: &mut Figures) {
    let arms = &study.design.arms;
    let mut varied: Vec<(&String, Vec<Row>)> = Vec::new();
    for standing in study.standings.iter().filter(|standing| !standing.is_final && standing.trials > 0) {
        for (setting, value) in &arms[standing.arm].varied {
            let known = varied.iter().position(|(known, _)| *known == setting).unwrap_or(varied.len());
            varied.extend((known == varied.len()).then(|| (setting, Vec::new())));
            let (label, own) = (format!("{}, {value}", arms[standing.arm].agent), ends(standing.value));
            match varied[known].1.iter_mut().find(|row| row.0 == label) {
                Some(row) => row.1 = if (own[0] > row.1[0]) != is_cost { own } else { row.1 },
                None => varied[known].1.push((label, own)),
            }
        }
    }
    for (setting, rows) in varied {
        let caption = format!(
            "The final {name} at each {setting}, with any other varied setting at its best, and 95% intervals."
        );
        let scene = intervals(&format!("final {name}"), &rows);
        figures.add(&format!("sensitivity-{setting}"), &format!("Sensitivity to {setting}"), &caption, scene);
    }
}

fn ends(Estimate { value, low, high }: Estimate) -> [f64; 3] {
    [value, low, high]
}

impl Describe for Study {
    fn summary_of(&self, rows: usize) -> Summary {
        let name = value_name(self.any_outcome().is_some_and(|outcome| outcome.is_cost));
        let (problem, seeds) = (self.name.as_deref().unwrap_or("Agents"), counted(self.design.settings.seeds, "seed"));
        let mut summary = Summary::new(format!("{problem}, compared over {seeds}"), headline(self, name));
        let note =
            format!("It was interrupted after {} of {}.", self.trials.len(), counted(self.design.size(), "trial"));
        summary.note(self.interrupted, note);
        let failures: Vec<_> =
            self.trials.iter().filter_map(|trial| Some((trial.task, trial.outcome.as_ref().err()?))).collect();
        if let Some((task, cause)) = failures.first() {
            let (agent, failed) = (&self.design.arms[task.arm].agent, counted(failures.len(), "trial"));
            summary.notes.push(format!("{failed} failed. The first was {agent} with seed {}: {cause}", task.seed));
        }
        for standing in finals(self).filter(|standing| standing.value.value.is_infinite()) {
            summary.notes.push(format!(
                "In {} of {}, {} ends with a policy that may lose for ever, so its mean is infinite. Give it more steps, or use a discount below 1.",
                self.outcomes_of(standing).filter(|outcome| outcome.value.is_infinite()).count(),
                counted(standing.trials, "trial"),
                agent(self, standing)
            ));
        }
        if let Some(score) = self.any_outcome().and_then(|outcome| outcome.score) {
            summary.fact("Optimum", number(score.optimal_value));
            summary.fact("Random policy", number(score.random_value));
        }
        let tied = self.comparisons.iter().filter(|pair| !pair.is_clear);
        let tied: Vec<_> = tied.map(|pair| format!("{} and {}", pair.ahead, pair.behind)).collect();
        if !tied.is_empty() {
            summary.fact("Cannot be told apart", tied.join("; "));
        }
        let (finals, searched): (Vec<_>, Vec<_>) =
            self.standings.iter().filter(|standing| standing.trials > 0).partition(|standing| standing.is_final);
        let title = if searched.is_empty() {
            "Agents, with 95% intervals"
        } else {
            "Agents at their best settings, on fresh seeds, with 95% intervals"
        };
        let listings = [listing(self, title, finals, rows.max(40)), listing(self, "Settings searched", searched, rows)];
        summary.listings.extend(listings.into_iter().filter(|listing| !listing.rows.is_empty()));
        summary
    }

    fn figures(&self) -> Vec<Figure> {
        let is_cost = self.any_outcome().is_some_and(|outcome| outcome.is_cost);
        let (name, score) = (value_name(is_cost), self.any_outcome().and_then(|outcome| outcome.score));
        let bands = |label: &str, (floor, ceiling): (f64, f64), height: fn(&CurvePoint) -> Option<f64>| {
            finals(self).take(16).fold(Chart::new("steps", label), |chart, standing| {
                let band = self.band(standing, |point| height(point).unwrap_or(f64::NAN));
                let point = |(steps, mean): (u64, Estimate)| {
                    [steps as f64, mean.value, mean.low.max(floor), mean.high.min(ceiling)]
                };
                chart.band(agent(self, standing), band.into_iter().map(point))
            })
        };
        let any = (f64::NEG_INFINITY, f64::INFINITY);
        let possible = score
            .map_or(any, |score| if is_cost { (score.optimal_value, any.1) } else { (any.0, score.optimal_value) });
        let mut learning = bands(name, possible, |point| Some(point.measurement?.value));
        learning = score.into_iter().fold(learning, |chart, score| chart.level("optimum", score.optimal_value));
        let each = |figure: fn(&Standing) -> Estimate| -> Vec<Row> {
            finals(self).map(|standing| (agent(self, standing).into(), ends(figure(standing)))).collect()
        };
        let mut figures = Figures::default();
        let caption = "The exact value of the greedy policy: the mean over seeds (the median where that is infinite), with a 95% band.";
        figures.add("learning", "How good the policies really are", caption, learning.scene());
        let values = intervals(&format!("final {name}"), &each(|standing| standing.value));
        figures.add("final", "Where they end", "The final policy: the mean over seeds, with a 95% interval.", values);
        let returns = bands("return", any, |point| Some(point.episode_return)).scene();
        let caption = "The undiscounted return of episodes, exploration included, with a 95% band.";
        figures.add("return", "Return while learning", caption, returns);
        let regrets = bands("regret", (0.0, any.1), |point| Some(point.measurement?.regret)).scene();
        figures.add("regret", "Regret", "The running total of what each action gave up, with a 95% band.", regrets);
        let seconds = intervals("seconds", &each(|standing| standing.seconds));
        figures.add("time", "Time", "The seconds that one run spent learning, with a 95% interval.", seconds);
        add_sensitivity(self, name, is_cost, &mut figures);
        figures.0
    }

    fn settings(&self) -> Named {
        let mut settings = self.design.settings.to_named();
        settings.insert("seed".into(), 0.into());
        settings.extend(self.design.shared.clone());
        for standing in finals(self) {
            let own = self.design.arms[standing.arm].settings.to_named();
            let own = own
                .iter()
                .filter(|(name, value)| !value.is_null() && **value != false && *name != "seed")
                .map(|(name, value)| format!("{name}={}", glie::settings::as_typed(value)));
            settings.insert(format!("agent {}", agent(self, standing)), own.collect::<Vec<_>>().join(", ").into());
        }
        settings
    }
}
