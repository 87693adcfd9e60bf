//! The grammar of a model file.

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, preceded, repeat_till, separated, terminated};
use winnow::token::any;

use super::parse::{Input, Parsed, ahead, among, expression, kind, name, refuse, required, the, then};
use super::syntax::{Body, Command, Declaration, Range, Reward, Type, Update, Variable};
use super::token::{Kind, Token};

const OTHER_TYPES: [&str; 15] = [
    "dtmc",
    "probabilistic",
    "ctmc",
    "stochastic",
    "ctmdp",
    "ma",
    "pta",
    "pomdp",
    "popta",
    "lts",
    "smg",
    "csg",
    "tsg",
    "imdp",
    "idtmc",
];

pub(super) fn declarations<'t>(input: &mut Input<'t>) -> Parsed<'t, Vec<Declaration<'t>>> {
    // The type may stand anywhere, and another type's own syntax must not be reported first.
    let is_type = |pair: &&[Token]| OTHER_TYPES.contains(&pair[1].text) && [";", "endmodule"].contains(&pair[0].text);
    let late = input.input.windows(3).filter(|three| three[2].kind == Kind::Word).find(is_type).map(|pair| pair[1]);
    if let Some(other) = input.input.first().copied().filter(|first| OTHER_TYPES.contains(&first.text)).or(late) {
        return refuse(
            other,
            format!("models of the type {} are not supported, only those of the type mdp", other.text),
        );
    }
    let mut declarations = Vec::new();
    while !ahead(input, 0).is_empty() {
        declarations.push(declaration(input)?);
    }
    Ok(declarations)
}

pub(super) fn declaration<'t>(input: &mut Input<'t>) -> Parsed<'t, Declaration<'t>> {
    let keywords = [
        "mdp",
        "nondeterministic",
        "const",
        "prob",
        "rate",
        "formula",
        "label",
        "global",
        "module",
        "rewards",
        "init",
        "system",
    ];
    let keyword =
        required("const, formula, label, global, module, rewards or init", among(&keywords)).parse_next(input)?;
    let defined = || delimited(then("="), expression, then(";"));
    Ok(match keyword.text {
        "mdp" | "nondeterministic" => Declaration::Mdp,
        "const" | "prob" | "rate" => {
            let of = match opt(among(&["int", "bool", "double"])).parse_next(input)?.unwrap_or(keyword).text {
                "const" | "int" => Type::Int,
                "bool" => Type::Bool,
                _ => Type::Double,
            };
            let (name, value) = terminated((name, opt(preceded(the("="), expression))), then(";")).parse_next(input)?;
            Declaration::Constant(name, of, value)
        }
        "formula" => Declaration::Formula(name(input)?, defined().parse_next(input)?),
        "label" => {
            let name = required("a name in double quotes", kind(Kind::Quoted)).parse_next(input)?;
            Declaration::Label(name, defined().parse_next(input)?)
        }
        "global" => Declaration::Global(variable(input)?),
        "module" => Declaration::Module(name(input)?, body(input)?),
        "rewards" => {
            let name = opt(kind(Kind::Quoted)).parse_next(input)?;
            Declaration::Rewards(name, repeat_till(0.., reward, the("endrewards")).parse_next(input)?.0)
        }
        "init" => Declaration::Init(terminated(expression, then("endinit")).parse_next(input)?),
        _ => {
            return refuse(
                keyword,
                "system ... endsystem is not supported; modules synchronise on the labels that they share",
            );
        }
    })
}

fn body<'t>(input: &mut Input<'t>) -> Parsed<'t, Body<'t>> {
    if let Some(base) = opt(preceded(the("="), name)).parse_next(input)? {
        let names = separated(1.., (terminated(name, then("=")), name), the(","));
        return Ok(Body::Renamed(base, delimited(then("["), names, (then("]"), then("endmodule"))).parse_next(input)?));
    }
    let (mut variables, mut commands) = (Vec::new(), Vec::new());
    loop {
        match (ahead(input, 0), ahead(input, 1)) {
            ("[", _) => commands.push(command(input)?),
            (_, ":") => variables.push(variable(input)?),
            _ => {
                required("a variable, a command or 'endmodule'", the("endmodule")).parse_next(input)?;
                return Ok(Body::Own(variables, commands));
            }
        }
    }
}

fn variable<'t>(input: &mut Input<'t>) -> Parsed<'t, Variable<'t>> {
    let between = (the("["), expression, then(".."), expression, then("]"));
    let range = alt((
        the("bool").map(|_| Range::Bool),
        the("int").map(|_| Range::Int),
        between.map(|(_, low, _, high, _)| Range::Between(low, high)),
    ));
    (
        name,
        then(":"),
        required("a range such as [0..3], or bool", range),
        opt(preceded(the("init"), expression)),
        then(";"),
    )
        .map(|(name, _, range, initial, _)| Variable { name, range, initial })
        .parse_next(input)
}

fn label<'t>(input: &mut Input<'t>) -> Parsed<'t, Option<Token<'t>>> {
    delimited(the("["), opt(kind(Kind::Word)), then("]")).parse_next(input)
}

fn command<'t>(input: &mut Input<'t>) -> Parsed<'t, Command<'t>> {
    let place = input.input[0].place;
    (label, expression, then("->"), separated(1.., update, the("+")), then(";"))
        .map(|(label, guard, _, updates, _)| Command { place, label, guard, updates })
        .parse_next(input)
}

fn update<'t>(input: &mut Input<'t>) -> Parsed<'t, Update<'t>> {
    let chance = match [0, 1, 2].map(|places| ahead(input, places)) {
        ["(", _, "'"] | ["true", ";" | "+", _] => None,
        ["[", ..] => return refuse(*any(input)?, "intervals of probabilities are not supported"),
        _ => Some(
            terminated(expression, required("':' after a probability, or an update such as (x'=1)", the(":")))
                .parse_next(input)?,
        ),
    };
    let assignment = (then("("), name, then("'"), then("="), expression, then(")")).map(|it| (it.1, it.4));
    let assignments = alt((the("true").map(|_| Vec::new()), separated(1.., assignment, the("&")))).parse_next(input)?;
    Ok(Update { chance, assignments })
}

fn reward<'t>(input: &mut Input<'t>) -> Parsed<'t, Reward<'t>> {
    (opt(label), expression, then(":"), expression, then(";"))
        .map(|(action, guard, _, value, _)| Reward { action, guard, value })
        .parse_next(input)
}
