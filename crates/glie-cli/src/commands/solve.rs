//! `glie solve` and `glie evaluate`.

use glie::learn::RolloutSettings;
use glie::problems::Problem;
use glie::solve::Status;
use glie::{Method, Model, PlanSettings, Policy, Result, Rules, SolveSettings, invalid};
use glie_io::{check_policy_output, save_policy, tables};

use crate::arguments::{Evaluate, Solve, Solving};
use crate::exit::Exit;
use crate::outputs::{Outputs, save};
use crate::progress;

fn exit(status: Status) -> Exit {
    match status {
        Status::Converged => Exit::Done,
        Status::Interrupted => Exit::Interrupted,
        _ => Exit::StoppedShort,
    }
}

impl Solving {
    fn outputs(&self, policy: Option<&std::path::PathBuf>, json: bool) -> Result<Outputs> {
        Outputs::new([&self.problem.problem].into_iter().chain(&self.final_values).chain(policy), json)
            .with_pictures(&self.pictures)
    }

    /// Whether anything is asked for that only a whole table can give.
    fn needs_table(&self) -> bool {
        let SolveSettings { horizon, average, method, max_iterations, .. } = &self.settings;
        let files = [&self.final_values, &self.values, &self.q, &self.trace, &self.outlook, &self.model];
        horizon.is_some()
            || *average
            || *method != Method::Auto
            || max_iterations.is_some()
            || self.start.is_some()
            || files.iter().any(|file| file.is_some())
    }

    fn run(&self, mut outputs: Outputs, model: Model, policy: Option<&Policy>) -> Result<Exit> {
        let [output, values, q, trace, outlook, table] =
            [&self.output, &self.values, &self.q, &self.trace, &self.outlook, &self.model]
                .map(|path| outputs.table(path));
        let (output, values, q, trace, outlook, table) = (output?, values?, q?, trace?, outlook?, table?);
        let model = self.start.iter().try_fold(model, |model, start| model.with_start_state(start.as_str()))?;
        output.iter().try_for_each(|output| check_policy_output(output, &[model.states(), model.actions()], false))?;
        let final_values =
            self.final_values.as_deref().map(|path| glie_io::read_final_values(path.into(), &model)).transpose()?;
        let settings = SolveSettings { final_values, ..self.settings.clone() };

        let solution = match policy {
            None => progress::monitor().solve(&model, &settings)?,
            Some(policy) => progress::monitor().evaluate(&model, policy, &settings)?,
        };
        // Half an answer must not replace a whole one from an earlier run.
        if solution.status() != Status::Interrupted {
            output.iter().try_for_each(|output| save_policy(&solution.policy(), output))?;
            save(&values, || Ok(tables::values(&solution)))?;
            save(&q, || Ok(tables::q(&solution)))?;
            save(&trace, || Ok(tables::trace(&solution)))?;
            save(&outlook, || Ok(tables::outlook(&model, &solution.outlook(&mut progress::monitor())?)))?;
            save(&table, || Ok(tables::model(&model)))?;
        }
        outputs.present(&solution, &[])?;
        Ok(exit(solution.status()))
    }
}

pub(super) fn solve(Solve { solving, max_states }: &Solve, json: bool) -> Result<Exit> {
    let outputs = solving.outputs(None, json)?;
    match solving.problem.read()? {
        Problem::Rules(rules) if !solving.needs_table() => plan(rules, solving, *max_states, outputs),
        _ if max_states.is_some() => {
            invalid!("--max-states is for a problem that is solved outward from its start; leave it out")
        }
        problem => solving.run(outputs, problem.into_model()?, None),
    }
}

fn plan(rules: impl Rules, solving: &Solving, max_states: Option<u64>, mut outputs: Outputs) -> Result<Exit> {
    let output = outputs.table(&solving.output)?;
    let plan = progress::monitor().plan(
        rules,
        &PlanSettings { discount: solving.settings.discount, tolerance: solving.settings.tolerance, max_states },
    )?;
    output
        .iter()
        .filter(|_| plan.status != Status::Interrupted)
        .try_for_each(|output| save_policy(&plan.policy, output))?;
    outputs.present(&plan, &[])?;
    Ok(exit(plan.status))
}

pub(super) fn evaluate(Evaluate { policy: path, solving, episodes, seed }: &Evaluate, json: bool) -> Result<Exit> {
    let outputs = solving.outputs(Some(path), json)?;
    let policy = solving.problem.read_policy(path)?;
    match solving.problem.read()? {
        Problem::Environment(_) if solving.settings.tolerance.is_some() => {
            invalid!(
                "a policy in an environment is tried for some episodes; leave out --tolerance, and give --episodes"
            )
        }
        Problem::Environment(mut environment) if !solving.needs_table() && solving.output.is_none() => {
            let usual = RolloutSettings::default();
            let settings = RolloutSettings {
                discount: solving.settings.discount,
                episodes: episodes.unwrap_or(usual.episodes),
                seed: seed.unwrap_or(usual.seed),
                ..usual
            };
            let tried = progress::monitor().rollouts(&mut environment, &policy, &settings)?;
            outputs.present(&tried, &[]).map(|()| Exit::Done)
        }
        Problem::Model(_) if episodes.is_some() || seed.is_some() => {
            invalid!("a policy on a model is evaluated exactly; leave out --episodes and --seed")
        }
        problem => solving.run(outputs, problem.into_model()?, Some(&policy)),
    }
}
