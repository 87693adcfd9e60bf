//! What a property or a reward structure makes of a model: its rewards, and where it ends.

use foldhash::HashMap;
use glie::model::Property;
use glie::program::{Command, Fault, Node, Op, Variable};
use glie::{Result, limits, unknown_name};
use indexmap::IndexSet;

use super::scope::Scope;
use super::syntax::{self, Bound, Declaration, Expression, Form, Measure, Reward, Type};
use super::token::Token;

/// The reward structures of a file, in order.
pub(super) struct Structures<'t>(pub Vec<(Option<&'t Token<'t>>, &'t [Reward<'t>])>);

impl<'t> Structures<'t> {
    pub fn of(declarations: &'t [Declaration<'t>]) -> Result<Self> {
        let (mut all, mut names) = (Vec::new(), IndexSet::new());
        for declaration in declarations {
            let Declaration::Rewards(name, rewards) = declaration else { continue };
            if let Some(twice) = name.filter(|name| !names.insert(name.text)) {
                return Err(twice.place.error(format_args!("the rewards {} are declared twice", twice.text)));
            }
            all.push((name.as_ref(), &rewards[..]));
        }
        Ok(Self(all))
    }

    /// The one with this name, or with this number from 1; or else why there is none.
    pub fn find(&self, name: &str) -> std::result::Result<&'t [Reward<'t>], String> {
        let called =
            |(own, number): (&(Option<&Token>, _), usize)| own.0.map_or(number.to_string(), |own| own.name().into());
        let names: Vec<String> = self.0.iter().zip(1..).map(called).collect();
        match by_name_or_number(&self.0, &names, name) {
            Some(found) => Ok(found.1),
            None if names.is_empty() => Err("the model has no rewards".into()),
            None => Err(unknown_name("reward structure", name, &names)),
        }
    }

    /// Has the model pay what `property` adds up.
    pub fn pay_for(
        &self,
        property: &'t syntax::Property<'t>,
        commands: &mut [Command],
        scope: &mut Scope<'t>,
    ) -> Result<()> {
        match &property.measure {
            Measure::Probability => {}
            Measure::Steps => scope.commands.state_reward = Node::ONE,
            Measure::Reward(by) => {
                let name = match by {
                    None => "1".into(),
                    Some(Expression { form: Form::Label(name), .. }) => name.to_string(),
                    Some(number) => scope.constant(number, Type::Int)?.to_string(),
                };
                pay(self.find(&name).map_err(|why| property.place.error(why))?, commands, scope)?
            }
        }
        Ok(())
    }
}

/// The one of `items` that has this name among their `names`, or else this number from 1.
pub(super) fn by_name_or_number<'a, T>(items: &'a [T], names: &[String], name: &str) -> Option<&'a T> {
    items.get(names.iter().position(|own| own == name).or_else(|| name.parse::<usize>().ok()?.checked_sub(1))?)
}

/// Has the model pay `rewards`. Those that apply to one step add up.
pub(super) fn pay<'t>(rewards: &'t [Reward<'t>], commands: &mut [Command], scope: &mut Scope<'t>) -> Result<()> {
    let labels: IndexSet<_> = commands.iter().filter_map(|command| command.label.clone()).collect();
    let mut faults = HashMap::<_, Vec<Fault>>::default();
    for Reward { action, guard, value } in rewards {
        let applies = scope.typed(guard, Type::Bool)?;
        scope.conditions.push((applies, true));
        let amount = scope.typed(value, Type::Double)?;
        let size = scope.apply(Op::Abs, &[amount]);
        let is_finite = scope.with(Op::LessEqual, size, limits::REWARD);
        let is_wrong = scope.not(is_finite);
        scope.fail(is_wrong, value.place, "the reward is {}; it must be a finite number", amount);
        scope.conditions.pop();

        let paid = scope.apply(Op::Select, &[applies, amount, Node::ZERO]);
        let Some(label) = action else {
            scope.commands.state_reward = scope.apply(Op::Add, &[scope.commands.state_reward, paid]);
            scope.commands.faults.append(&mut scope.faults);
            continue;
        };
        if let Some(unknown) = label.filter(|label| !labels.contains(label.text)) {
            return Err(unknown.place.error(unknown_name("action", unknown.text, &Vec::from_iter(&labels))));
        }
        let label = label.map(|label| label.text.to_string());
        let total =
            scope.apply(Op::Add, &[scope.commands.action_rewards.get(&label).copied().unwrap_or(Node::ZERO), paid]);
        faults.entry(label.clone()).or_default().append(&mut scope.faults);
        scope.commands.action_rewards.insert(label, total);
    }
    // One module's commands are enough, since the action needs them all.
    let mut owners = HashMap::default();
    for command in commands {
        let is_first = command.label.is_none()
            || *owners.entry(command.label.clone()).or_insert_with(|| command.module.clone()) == command.module;
        command.faults.extend(faults.get(&command.label).filter(|_| is_first).into_iter().flatten().cloned());
    }
    Ok(())
}

/// Has episodes end where `property` is decided, and returns what the model's values then mean.
pub(super) fn stop_for<'t>(
    property: &'t syntax::Property<'t>,
    text: String,
    scope: &mut Scope<'t>,
) -> Result<Property> {
    let (earliest, horizon) = (steps(&property.earliest, scope)?.unwrap_or(0), steps(&property.latest, scope)?);
    if horizon.is_some_and(|latest| latest < earliest) {
        return Err(property.place.error("the step bounds leave no step"));
    }
    let mut is_goal = property.goal.as_ref().map_or(Ok(Node::ZERO), |goal| scope.typed(goal, Type::Bool))?;
    if earliest > 0 {
        let name = (0..)
            .map(|count| format!("steps_taken{}", "_".repeat(count)))
            .find(|name| !scope.names.contains_key(&name[..]));
        let (index, step) =
            scope.commands.add_variable(Variable::range(&name.unwrap_or_default(), 0..earliest as i64 + 1)?);
        let (is_first, later) = (scope.with(Op::Equal, step, 0.0), scope.with(Op::Add, step, 1.0));
        let (is_due, next) =
            (scope.with(Op::Equal, step, earliest as f64), scope.with(Op::Min, later, earliest as f64));
        scope.commands.every_step.push((index, next));
        scope.commands.start = scope.apply(Op::Min, &[scope.commands.start, is_first]);
        is_goal = scope.apply(Op::Min, &[is_goal, is_due]);
    }
    let is_safe = property.safe.as_ref().map_or(Ok(Node::ONE), |safe| scope.typed(safe, Type::Bool))?;
    let is_lost = if horizon == Some(0) { Node::ONE } else { scope.not(is_safe) };
    let is_probability = matches!(property.measure, Measure::Probability);
    scope.commands.is_terminal = scope.apply(Op::Max, &[is_goal, is_lost]);
    scope.commands.terminal_reward = if is_probability { is_goal } else { Node::ZERO };
    let must_end = !is_probability && property.goal.is_some();
    Ok(Property { text, is_probability, must_end, horizon: horizon.filter(|&steps| steps > 0) })
}

fn steps<'t>(bound: &'t Bound<'t>, scope: &mut Scope<'t>) -> Result<Option<u64>> {
    let Some((written, shift)) = bound else { return Ok(None) };
    let steps = scope.constant(written, Type::Int)? + shift;
    match (0.0..=limits::HORIZON as f64).contains(&steps) {
        true => Ok(Some(steps as u64)),
        false => Err(written
            .place
            .error(format_args!("the bound comes to {steps} steps; it must be from 0 to {}", limits::HORIZON))),
    }
}
