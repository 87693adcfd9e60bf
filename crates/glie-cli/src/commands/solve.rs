//! `glie solve` and `glie evaluate`.

use glie::learn::RolloutSettings;
use glie::problems::Problem;
use glie::solve::{Approach, Status};
use glie::{Model, Policy, Result, Settings, SolveSettings, invalid};
use glie_io::{Output, check_policy_output, save_policy, tables};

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
    /// The outputs, and the one for the policy.
    fn outputs(&self, policy: Option<&std::path::PathBuf>, json: bool) -> Result<(Outputs, Option<Output>)> {
        let inputs = [&self.problem.problem].into_iter().chain(&self.final_values).chain(policy);
        let mut outputs = Outputs::new(inputs, json).with_pictures(&self.pictures)?;
        outputs.table(&self.output).map(|output| (outputs, output))
    }

    /// Whether anything beyond the settings is asked for that only a whole table can give.
    fn wants_table(&self) -> bool {
        let files = [&self.final_values, &self.values, &self.q, &self.trace, &self.outlook, &self.model];
        self.start.is_some() || files.iter().any(|file| file.is_some())
    }

    fn run(
        &self,
        (mut outputs, output): (Outputs, Option<Output>),
        model: Model,
        policy: Option<&Policy>,
    ) -> Result<Exit> {
        let [values, q, trace, outlook, table] =
            [&self.values, &self.q, &self.trace, &self.outlook, &self.model].map(|path| outputs.table(path));
        let (values, q, trace, outlook, table) = (values?, q?, trace?, outlook?, table?);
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
    let (outputs, output) = solving.outputs(None, json)?;
    let approach = match solving.problem.read()? {
        Problem::Rules(rules) => {
            rules.plan_or_list(&solving.settings, *max_states, solving.wants_table(), &mut progress::monitor())?
        }
        _ if max_states.is_some() => {
            invalid!("--max-states is for a problem that is solved outward from its start; leave it out")
        }
        problem => Approach::Listed(problem.into_model()?),
    };
    match approach {
        Approach::Listed(model) => solving.run((outputs, output), model, None),
        Approach::Planned(plan) => {
            let mut whole = output.iter().filter(|_| plan.status != Status::Interrupted);
            whole.try_for_each(|output| save_policy(&plan.policy, output))?;
            outputs.present(&plan, &[]).map(|()| exit(plan.status))
        }
    }
}

pub(super) fn evaluate(Evaluate { policy: path, solving, rollouts, typed }: &Evaluate, json: bool) -> Result<Exit> {
    let outputs = solving.outputs(Some(path), json)?;
    let policy = solving.problem.read_policy(path)?;
    match solving.problem.read()? {
        Problem::Environment(_) if solving.settings.tolerance.is_some() => {
            invalid!(
                "a policy in an environment is tried for some episodes; leave out --tolerance, and give --episodes"
            )
        }
        Problem::Environment(mut environment)
            if !(solving.settings.need_listing() || solving.wants_table()) && solving.output.is_none() =>
        {
            let settings = RolloutSettings { discount: solving.settings.discount, ..*rollouts };
            let tried = progress::monitor().rollouts(&mut environment, &policy, &settings)?;
            outputs.0.present(&tried, &[]).map(|()| Exit::Done)
        }
        Problem::Model(_) if typed.iter().any(|name| name != "discount" && rollouts.to_named().contains_key(name)) => {
            invalid!("a policy on a model is evaluated exactly; leave out --episodes, --seed and --episode-limit")
        }
        problem => solving.run(outputs, problem.into_model()?, Some(&policy)),
    }
}
