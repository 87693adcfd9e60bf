//! A model's variables and modules, as guarded commands.

use foldhash::{HashMap, HashSet};
use glie::program::{Command, Node, Op, Update, Variable};
use glie::{Result, unknown_name};
use indexmap::IndexMap;

use super::scope::{Meaning, Scope};
use super::syntax::{self, Body, Declaration, Range, Type};
use super::token::Token;
use crate::limits;

/// The range of an `int` that has none.
const INT: std::ops::Range<i64> = -(1 << 31)..1 << 31;

/// A module as it is written, and the names that it has instead if it is a copy.
struct Module<'t> {
    name: &'t str,
    variables: &'t [syntax::Variable<'t>],
    commands: &'t [syntax::Command<'t>],
    renaming: &'t [(Token<'t>, Token<'t>)],
}

/// The index and the type of a variable, and the module that may change it unless it is global.
type Slot<'t> = (usize, Type, Option<&'t str>);

/// Declares the variables, sets the start, and returns the commands.
pub(super) fn commands<'t>(declarations: &'t [Declaration<'t>], scope: &mut Scope<'t>) -> Result<Vec<Command>> {
    let modules = modules(declarations)?;
    let globals =
        declarations.iter().filter_map(|it| if let Declaration::Global(global) = it { Some(global) } else { None });
    let locals = modules.iter().flat_map(|module| module.variables.iter().map(move |own| (Some(module), own)));
    let variables = globals.map(|global| (None, global)).chain(locals);
    for (module, variable) in variables.clone() {
        let new = module.and_then(|module| module.renaming.iter().find(|(old, _)| old.text == variable.name.text));
        match (module, new) {
            (Some(Module { name, renaming: [(first, _), ..], .. }), None) => {
                return Err(first.place.error(format_args!("{name} must rename the variable {}", variable.name.text)));
            }
            _ => scope.declare(new.map_or(variable.name, |new| new.1), Meaning::Undeclared)?,
        }
    }

    let mut conditions =
        declarations.iter().filter_map(|it| if let Declaration::Init(start) = it { Some(start) } else { None });
    let (condition, mut slots) = (conditions.next(), IndexMap::new());
    if let Some(second) = conditions.next() {
        return Err(second.place.error("there is a second init ... endinit"));
    }
    for (module, variable) in variables {
        scope.rename(module.map_or(&[], |module| module.renaming));
        if let Some(initial) = variable.initial.as_ref().filter(|_| condition.is_some()) {
            return Err(initial.place.error("a variable can have no initial value of its own beside init ... endinit"));
        }
        let (index, of) = declare(variable, condition.is_none(), scope)?;
        slots.insert(scope.renamed(variable.name.text), (index, of, module.map(|module| module.name)));
    }

    let (mut commands, mut writers) = (Vec::new(), HashMap::default());
    for module in &modules {
        scope.rename(module.renaming);
        for written in module.commands {
            let command = command(written, module.name, &slots, scope)?;
            for &(index, _) in
                command.updates.iter().flat_map(|update| &update.assignments).filter(|_| command.label.is_some())
            {
                let other = *writers.entry((command.label.clone(), index)).or_insert(module.name);
                if other != module.name {
                    let variable = slots.get_index(index).map_or("", |slot| slot.0);
                    return Err(written.place.error(format_args!(
                        "{other} and {} run together here, and both change {variable}",
                        module.name
                    )));
                }
            }
            commands.push(command);
        }
    }
    scope.rename(&[]);
    if let Some(condition) = condition {
        scope.commands.start = scope.typed(condition, Type::Bool)?;
    }
    Ok(commands)
}

fn modules<'t>(declarations: &'t [Declaration<'t>]) -> Result<Vec<Module<'t>>> {
    let mut bodies = IndexMap::new();
    for declaration in declarations {
        let Declaration::Module(name, body) = declaration else { continue };
        if bodies.insert(name.text, body).is_some() {
            return Err(name.place.error(format_args!("the module {} is declared twice", name.text)));
        } else if bodies.len() > limits::MODULES {
            return Err(name.place.error(format_args!("there are more modules than the limit of {}", limits::MODULES)));
        }
    }
    let module = |(&name, &body): (&&'t str, &&'t Body<'t>)| match body {
        Body::Own(variables, commands) => Ok(Module { name, variables, commands, renaming: &[] }),
        Body::Renamed(base, renaming) => {
            let mut olds = HashSet::default();
            if let Some((twice, _)) = renaming.iter().find(|(old, _)| !olds.insert(old.text)) {
                return Err(twice.place.error(format_args!("{} is renamed twice", twice.text)));
            }
            match bodies.get(base.text) {
                Some(Body::Own(variables, commands)) => Ok(Module { name, variables, commands, renaming }),
                Some(_) => Err(base
                    .place
                    .error(format_args!("{} is itself a copy; rename the module that it copies", base.text))),
                None => Err(base.place.error(unknown_name("module", base.text, &Vec::from_iter(bodies.keys())))),
            }
        }
    };
    bodies.iter().map(module).collect()
}

/// Adds a variable, and has episodes begin with its initial value if it `sets_start`.
fn declare<'t>(written: &'t syntax::Variable<'t>, sets_start: bool, scope: &mut Scope<'t>) -> Result<(usize, Type)> {
    let name = scope.renamed(written.name.text);
    let (variable, of) = match &written.range {
        Range::Bool => (Variable::of(name, [false, true]), Type::Bool),
        Range::Int => (Variable::range(name, INT), Type::Int),
        Range::Between(low, high) => {
            let (low, high) = (scope.constant(low, Type::Int)?, scope.constant(high, Type::Int)?);
            (Variable::range(name, low as i64..high as i64 + 1), Type::Int)
        }
    };
    let variable = variable.map_err(|cause| written.name.place.error(cause))?;
    let mut initial = if let Range::Int = written.range { 0.0 } else { variable.codes().start as f64 };
    if let Some(given) = &written.initial {
        initial = scope.constant(given, of)?;
        if !variable.codes().contains(&(initial as i64)) {
            return Err(given
                .place
                .error(format_args!("{name} begins at {initial}, but it must be {}", variable.describe())));
        }
    }
    let (index, code) = scope.commands.add_variable(variable);
    scope.names[name] = Meaning::Known((code, of));
    if sets_start {
        let is_initial = scope.with(Op::Equal, code, initial);
        scope.commands.start = scope.apply(Op::Min, &[scope.commands.start, is_initial]);
    }
    Ok((index, of))
}

fn command<'t>(
    written: &'t syntax::Command<'t>,
    module: &'t str,
    slots: &IndexMap<&'t str, Slot<'t>>,
    scope: &mut Scope<'t>,
) -> Result<Command> {
    let guard = scope.typed(&written.guard, Type::Bool)?;
    scope.commands.faults.append(&mut scope.faults);
    let mut updates = Vec::new();
    for update in &written.updates {
        let chance = update.chance.as_ref().map_or(Ok(Node::ONE), |chance| scope.typed(chance, Type::Double))?;
        let (is_possible, mut assignments) = (scope.apply(Op::Less, &[Node::ZERO, chance]), IndexMap::new());
        scope.conditions.push((is_possible, true));
        for (target, value) in &update.assignments {
            let (name, place) = (scope.renamed(target.text), target.place);
            let &(index, of, owner) = slots
                .get(name)
                .ok_or_else(|| place.error(unknown_name("variable", name, &Vec::from_iter(slots.keys()))))?;
            if let Some(owner) = owner.filter(|&owner| owner != module) {
                return Err(place.error(format_args!("{module} cannot change {name}, which belongs to {owner}")));
            } else if assignments.insert(index, scope.typed(value, of)?).is_some() {
                return Err(place.error(format_args!("{name} is changed twice in one update")));
            }
        }
        scope.conditions.pop();
        updates.push(Update { chance, assignments: assignments.into_iter().collect() });
    }
    let (label, faults) =
        (written.label.map(|label| scope.renamed(label.text).into()), std::mem::take(&mut scope.faults));
    Ok(Command { module: module.into(), label, guard, updates, faults, place: written.place.to_string() })
}
