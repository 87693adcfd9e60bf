//! From the text of a model, its properties and its constants to guarded commands.

use std::path::PathBuf;

use glie::model::Property;
use glie::program::Commands;
use glie::{Error, Result, Settings, invalid, unknown_name};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::model_grammar::{declaration, declarations};
use super::modules;
use super::objective::{Structures, by_name_or_number, pay, stop_for};
use super::parse::{expression, parse};
use super::property_grammar::{OPERATORS, name_of, property, statements, text_of};
use super::scope::{Meaning, Scope};
use super::syntax::{Declaration, Expression, Type};
use super::token::{Kind, Token, tokens};

/// What to make of a PRISM file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrismSettings {
    /// A formula such as `Pmax=? [ F "done" ]`, or the name or number of one in `properties`.
    pub property: Option<String>,
    /// A file of properties.
    pub properties: Option<PathBuf>,
    /// The values of the constants that either file leaves open, as PRISM would write them.
    pub constants: IndexMap<String, String>,
    /// Without a property, the reward structure to maximise. It is the first by default.
    pub reward: Option<String>,
    /// Without a property, the reward structure to minimise.
    pub cost: Option<String>,
}

impl Settings for PrismSettings {}

pub(super) struct Text {
    /// How messages name it.
    pub source: String,
    pub text: String,
}

pub(super) struct Translated {
    pub commands: Commands,
    pub property: Option<Property>,
    pub is_cost: bool,
    pub note: Option<String>,
}

pub(super) fn translate(model: &Text, properties: Option<&Text>, settings: &PrismSettings) -> Result<Translated> {
    let written = tokens(&model.source, &model.text);
    let mut declared = parse(&written, Vec::new(), declarations)?;
    let listed = properties.map_or(Vec::new(), |file| statements(&tokens(&file.source, &file.text)));
    let (definitions, listed): (Vec<_>, Vec<_>) =
        listed.iter().partition(|it| ["const", "label", "formula"].contains(&it[0].text));
    for definition in definitions {
        declared.push(parse(definition, Vec::new(), declaration)?);
    }
    let sources = Vec::from_iter(settings.constants.keys().map(|name| format!("the value of {name}")));
    let typed =
        Vec::from_iter(sources.iter().zip(settings.constants.values()).map(|(source, text)| tokens(source, text)));
    let values = typed.iter().map(|tokens| parse(tokens, Vec::new(), expression)).collect::<Result<Vec<_>>>()?;
    let formula = settings.property.as_deref().map(|text| tokens("the property", text));
    let asked = chosen(formula.as_deref(), &listed, properties)?;

    let mut scope = scope(&declared, settings.constants.keys().map(String::as_str).zip(&values))?;
    let (mut commands, structures) = (modules::commands(&declared, &mut scope)?, Structures::of(&declared)?);
    if !declared.iter().any(|it| matches!(it, Declaration::Module(..))) {
        return Err(written[written.len() - 1]
            .place
            .error("the file has no module; if it holds properties, give it with --properties"));
    }
    let operators = OPERATORS.into_iter().filter(|word| !scope.names.contains_key(word)).collect();
    let question = asked.map(|asked| parse(asked, operators, property)).transpose()?;
    let mut note = None;
    match (&question, &settings.reward, &settings.cost) {
        (Some(question), None, None) => structures.pay_for(question, &mut commands, &mut scope)?,
        (None, Some(name), None) | (None, None, Some(name)) => {
            pay(structures.find(name).map_err(Error::Invalid)?, &mut commands, &mut scope)?
        }
        (None, None, None) => {
            structures.0.first().into_iter().try_for_each(|first| pay(first.1, &mut commands, &mut scope))?;
            note = match &structures.0[..] {
                [] => Some("The file has no rewards, so every step pays 0. Ask for a property.".into()),
                [_] => None,
                [(name, _), ..] => Some(format!(
                    "The rewards are the file's first{}. Choose others with --reward or --cost.",
                    name.map_or(String::new(), |name| format!(", {}", name.text))
                )),
            };
        }
        _ => invalid!("give only one of a property, a reward and a cost"),
    }
    commands.into_iter().for_each(|command| scope.commands.add(command));

    for (name, node) in [("init", scope.commands.start), ("deadlock", scope.commands.is_deadlock())] {
        scope.labels.entry(name).or_insert(Meaning::Known((node, Type::Bool)));
    }
    let property = question
        .as_ref()
        .zip(asked)
        .map(|(question, asked)| stop_for(question, text_of(asked), &mut scope))
        .transpose()?;
    scope.commands.faults.append(&mut scope.faults);
    let is_cost = settings.cost.is_some() || question.as_ref().is_some_and(|question| question.is_minimum);
    Ok(Translated { commands: scope.commands, property, is_cost, note })
}

/// The property that is asked for, among those `listed` in the `file`, or else as a formula.
fn chosen<'t>(
    asked: Option<&'t [Token<'t>]>,
    listed: &[&'t Vec<Token<'t>>],
    file: Option<&Text>,
) -> Result<Option<&'t [Token<'t>]>> {
    let names = Vec::from_iter(
        listed.iter().zip(1..).map(|(it, number)| name_of(it).map_or(format!("{number}"), String::from)),
    );
    let (name, file) = match (asked, file) {
        (Some(tokens), _) if tokens.iter().any(|token| token.text == "[") => return Ok(Some(tokens)),
        (None, None) => return Ok(None),
        (None, Some(_)) if let [only] = listed => return Ok(Some(only)),
        (None, Some(file)) if listed.is_empty() => invalid!("{}: there is no property in it", file.source),
        (None, Some(file)) => {
            invalid!("{}: choose one of its properties with --property: {}", file.source, names.join(", "))
        }
        (Some(tokens), None) => invalid!(
            "the property '{}' is not a formula such as Pmax=? [ F \"goal\" ]; if it is a name, give its file with --properties",
            text_of(tokens)
        ),
        (Some([only, _]), Some(file)) if only.kind == Kind::Quoted => (only.name().into(), file),
        (Some(tokens), Some(file)) => (text_of(tokens), file),
    };
    match by_name_or_number(listed, &names, &name) {
        Some(found) => Ok(Some(found)),
        None => invalid!("{}: {}", file.source, unknown_name("property", &name, &names)),
    }
}

/// The constants, formulas and labels, with the values that were `given`.
fn scope<'t>(
    declared: &'t [Declaration<'t>],
    given: impl Iterator<Item = (&'t str, &'t Expression<'t>)>,
) -> Result<Scope<'t>> {
    let mut scope = Scope::new();
    for declaration in declared {
        match declaration {
            Declaration::Constant(name, of, value) => scope.declare(*name, Meaning::Constant(*of, value.as_ref()))?,
            Declaration::Formula(name, formula) | Declaration::Label(name, formula) => {
                scope.declare(*name, Meaning::Formula(formula))?
            }
            _ => {}
        }
    }
    let open =
        Vec::from_iter(scope.names.iter().filter(|it| matches!(it.1, Meaning::Constant(_, None))).map(|it| *it.0));
    for (name, value) in given {
        match scope.names.get_mut(name) {
            Some(Meaning::Constant(_, own @ None)) => *own = Some(value),
            Some(Meaning::Constant(_, Some(own))) => {
                return Err(own
                    .place
                    .error(format_args!("{name} has its value here; take that out to give it another")));
            }
            _ => invalid!("{}", unknown_name("open constant", name, &open)),
        }
    }
    Ok(scope)
}
