//! One function for each command.

mod compare;
mod fit;
mod learn;
mod solve;

use std::path::Path;

use glie::problems::{CATALOGUE, Problem};
use glie::simulate::Simulation;
use glie::text::counted;
use glie::{Policy, Result, invalid};
use glie_io::PrismSettings;
use glie_report::Listing;
use serde_json::{Value, json};

use crate::arguments::{self, Cli, Command, ProblemArgument, Simulate};
use crate::exit::Exit;
use crate::outputs::Outputs;
use crate::{progress, signals, terminal};

pub(crate) fn run(Cli { command, json, .. }: Cli) -> Result<Exit> {
    signals::catch();
    match command {
        Command::Solve(arguments) => solve::solve(&arguments, json),
        Command::Evaluate(arguments) => solve::evaluate(&arguments, json),
        Command::Learn(arguments) => learn::learn(&arguments, json),
        Command::Fit(arguments) => fit::fit(&arguments, json),
        Command::Compare(arguments) => compare::compare(&arguments, json),
        Command::Simulate(arguments) => simulate(&arguments, json),
        Command::Problems => problems(json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut arguments::command(), "glie", &mut script);
            terminal::print(String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
    }
}

impl ProblemArgument {
    fn read(&self) -> Result<Problem> {
        self.read_from(&self.problem)
    }

    fn read_from(&self, path: &Path) -> Result<Problem> {
        let prism = self.prism.settings()?;
        if prism != PrismSettings::default() {
            if !glie_io::is_prism(path) {
                invalid!(
                    "{} is not a PRISM file; leave out --property, --properties, --const, --reward and --cost",
                    path.display()
                );
            }
            return signals::abruptly(|| glie_io::read_prism(path, &prism, &mut progress::monitor()))
                .map(Problem::from);
        }
        let problem =
            signals::abruptly(|| glie_io::read_problem(path, &self.table.settings(), &mut progress::monitor()))?;
        if let (Problem::Model(model), true) = (&problem, path.is_file()) {
            model.doubts().into_iter().for_each(terminal::complain);
        }
        Ok(problem)
    }

    fn read_policy(&self, path: &Path) -> Result<Policy> {
        signals::abruptly(|| glie_io::read_policy(path.into(), &self.table.settings()))
    }
}

fn simulate(arguments: &Simulate, json: bool) -> Result<Exit> {
    let mut outputs = Outputs::new([&arguments.problem.problem].into_iter().chain(&arguments.policy), json);
    let output = outputs.table(&Some(arguments.output.clone()))?;
    let policy =
        arguments.policy.as_deref().map_or(Ok(Policy::random()), |path| arguments.problem.read_policy(path))?;
    let mut problem = arguments.problem.read()?;
    let mut simulation = match &mut problem {
        Problem::Environment(environment) => Simulation::of_environment(environment, &policy, &arguments.settings)?,
        other => Simulation::of_model(&other.clone().into_model()?, &policy, &arguments.settings)?,
    };
    output.iter().try_for_each(|output| glie_io::save_log(&mut simulation, output, &mut progress::monitor()))?;
    let (rows, episodes) = (simulation.progress().0, simulation.episodes());
    if output.is_some_and(|output| !output.is_stream()) {
        let summary = || {
            format!(
                "Wrote {} in {} to {}.",
                counted(rows, "row"),
                counted(episodes, "episode"),
                arguments.output.display()
            )
        };
        outputs.print(|| json!({"rows": rows, "episodes": episodes}), summary)?;
    }
    Ok(Exit::Done)
}

fn problems(json: bool) -> Result<Exit> {
    let object = || {
        let entry = |entry: &glie::problems::Entry| {
            let parameters: Value = entry
                .parameters
                .iter()
                .map(|&(name, usual)| (name, usual.parse::<Value>().unwrap_or(usual.into())))
                .collect();
            json!({"name": entry.name, "about": entry.about, "discount": entry.discount, "parameters": parameters})
        };
        json!({"problems": CATALOGUE.iter().map(entry).collect::<Value>()})
    };
    let summary = || {
        let mut rows = Vec::new();
        for entry in CATALOGUE {
            rows.push(vec![
                entry.name.into(),
                entry.discount.map_or(String::new(), |discount| discount.to_string()),
                entry.about.into(),
            ]);
            let parameters: Vec<_> = entry.parameters.iter().map(|(name, usual)| format!("{name}={usual}")).collect();
            rows.extend(
                (!parameters.is_empty())
                    .then(|| vec![String::new(), String::new(), format!("  {}", parameters.join(","))]),
            );
        }
        let columns = ["problem", "discount", "what it is, and its parameters"].map(|name| (name.into(), false)).into();
        Listing {
            title: "Give parameters after a colon, as in forest:states=100,fire=0.05\n".into(),
            columns,
            rows,
            hidden: 0,
        }
    };
    Outputs::new([], json).print(object, summary).map(|()| Exit::Done)
}
