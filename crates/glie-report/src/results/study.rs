//! A study of several agents.

use glie::compare::{Estimate, Standing};
use glie::learn::CurvePoint;
use glie::settings::Named;
use glie::text::{count, counted, digits, number, percent};
use glie::{Settings, Study};

use super::words::{as_precise, interval, value_name};
use crate::describe::Describe;
use crate::figure::{Chart, Figure, Row, intervals};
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
fn sensitivity(study: &Study, name: &str, is_cost: bool) -> Vec<Figure> {
    let arms = &study.design.arms;
    let mut varied: Vec<(&String, Vec<Row>)> = Vec::new();
    for standing in study.standings.iter().filter(|standing| !standing.is_final && standing.trials > 0) {
        for (setting, value) in &arms[standing.arm].varied {
            if !varied.iter().any(|(known, _)| *known == setting) {
                varied.push((setting, Vec::new()));
            }
            let label = format!("{}, {value}", arms[standing.arm].agent);
            let own = [standing.value.value, standing.value.low, standing.value.high];
            for (_, rows) in varied.iter_mut().filter(|(known, _)| *known == setting) {
                match rows.iter_mut().find(|row| row.0 == label) {
                    Some(row) if (own[0] > row.1[0]) != is_cost => row.1 = own,
                    Some(_) => {}
                    None => rows.push((label.clone(), own)),
                }
            }
        }
    }
    let figure = |(setting, rows): &(&String, Vec<_>)| {
        let caption = format!(
            "The final {name} at each {setting}, with any other varied setting at its best, and 95% intervals."
        );
        Some(Figure::new(
            &format!("sensitivity-{setting}"),
            &format!("Sensitivity to {setting}"),
            caption,
            intervals(&format!("final {name}"), rows)?,
        ))
    };
    varied.iter().filter_map(figure).collect()
}

impl Describe for Study {
    fn summary_of(&self, rows: usize) -> Summary {
        let name = value_name(self.any_outcome().is_some_and(|outcome| outcome.is_cost));
        let title = format!(
            "{}, compared over {}",
            self.name.as_deref().unwrap_or("Agents"),
            counted(self.design.settings.seeds, "seed")
        );
        let mut summary = Summary { title, headline: headline(self, name), ..Summary::default() };
        summary.notes.extend(self.interrupted.then(|| {
            format!("It was interrupted after {} of {}.", self.trials.len(), counted(self.design.size(), "trial"))
        }));
        let failures: Vec<_> =
            self.trials.iter().filter_map(|trial| Some((trial.task, trial.outcome.as_ref().err()?))).collect();
        if let Some((task, cause)) = failures.first() {
            let agent = &self.design.arms[task.arm].agent;
            summary.notes.push(format!(
                "{} failed. The first was {agent} with seed {}: {cause}",
                counted(failures.len(), "trial"),
                task.seed
            ));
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
        let tied: Vec<_> = self
            .comparisons
            .iter()
            .filter(|pair| !pair.is_clear)
            .map(|pair| format!("{} and {}", pair.ahead, pair.behind))
            .collect();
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
                chart.band(
                    agent(self, standing),
                    band.into_iter()
                        .map(|(steps, mean)| [steps as f64, mean.value, mean.low.max(floor), mean.high.min(ceiling)]),
                )
            })
        };
        let any = (f64::NEG_INFINITY, f64::INFINITY);
        let possible = score
            .map_or(any, |score| if is_cost { (score.optimal_value, any.1) } else { (any.0, score.optimal_value) });
        let mut learning = bands(name, possible, |point| Some(point.measurement?.value));
        learning = score.into_iter().fold(learning, |chart, score| chart.level("optimum", score.optimal_value));
        let each = |figure: fn(&Standing) -> Estimate| {
            finals(self)
                .map(|standing| {
                    (
                        agent(self, standing).into(),
                        [figure(standing).value, figure(standing).low, figure(standing).high],
                    )
                })
                .collect::<Vec<_>>()
        };
        let charts = [
            (
                "learning",
                "How good the policies really are",
                "The exact value of the greedy policy: the mean over seeds (the median where that is infinite), with a 95% band.",
                learning.scene(),
            ),
            (
                "final",
                "Where they end",
                "The final policy: the mean over seeds, with a 95% interval.",
                intervals(&format!("final {name}"), &each(|standing| standing.value)),
            ),
            (
                "return",
                "Return while learning",
                "The undiscounted return of episodes, exploration included, with a 95% band.",
                bands("return", any, |point| Some(point.episode_return)).scene(),
            ),
            (
                "regret",
                "Regret",
                "The running total of what each action gave up, with a 95% band.",
                bands("regret", (0.0, any.1), |point| Some(point.measurement?.regret)).scene(),
            ),
            (
                "time",
                "Time",
                "The seconds that one run spent learning, with a 95% interval.",
                intervals("seconds", &each(|standing| standing.seconds)),
            ),
        ];
        charts
            .into_iter()
            .filter_map(|(name, title, caption, scene)| Some(Figure::new(name, title, caption, scene?)))
            .chain(sensitivity(self, name, is_cost))
            .collect()
    }

    fn settings(&self) -> Named {
        let mut settings = self.design.settings.to_named();
        settings.insert("seed".into(), 0.into());
        settings.extend(self.design.shared.clone());
        for standing in finals(self) {
            let own = self.design.arms[standing.arm].settings.to_named();
            let own = own
                .iter()
                .filter(|(name, value)| !value.is_null() && *name != "seed")
                .map(|(name, value)| format!("{name}={}", glie::settings::as_typed(value)));
            settings.insert(format!("agent {}", agent(self, standing)), own.collect::<Vec<_>>().join(", ").into());
        }
        settings
    }
}
