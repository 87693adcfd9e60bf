//! The grammar of a property, and how a file of them is cut into statements.

use winnow::Parser;
use winnow::combinator::{cond, delimited, opt, peek, preceded};
use winnow::token::any;

use super::parse::{Input, Parsed, ahead, among, expression, kind, refuse, required, sum, the, then};
use super::syntax::{Bound, Measure, Property};
use super::token::{Kind, Token};

/// The words of PRISM's logics.
pub(super) const OPERATORS: [&str; 24] = [
    "A",
    "C",
    "E",
    "F",
    "G",
    "I",
    "P",
    "Pmax",
    "Pmin",
    "R",
    "Rmax",
    "Rmin",
    "S",
    "T",
    "Tmax",
    "Tmin",
    "U",
    "W",
    "X",
    "LRA",
    "Cdiscount",
    "filter",
    "multi",
    "quantile",
];
const SUPPORTED: &str = "ask for Pmax=?, Pmin=?, Rmax=?, Rmin=?, Tmax=? or Tmin=?";

/// The statements of a file of properties, each with an end. One ends at a semicolon, or with its line if it is whole
/// there. None is parsed, since only the one that is asked for need be supported.
pub(super) fn statements<'t>(tokens: &[Token<'t>]) -> Vec<Vec<Token<'t>>> {
    let (mut statements, mut own, mut depth) = (Vec::new(), Vec::<Token>::new(), 0);
    for &token in tokens {
        let is_over = own.last().is_some_and(|last| {
            let is_whole = depth <= 0 && (last.kind != Kind::Symbol || [")", "]"].contains(&last.text));
            let begins = matches!(token.kind, Kind::Word | Kind::Quoted) && token.place.line > last.place.line;
            last.text == ";" || token.kind == Kind::End || (is_whole && begins)
        });
        if is_over {
            own.push(Token { kind: Kind::End, text: "", ..own[own.len() - 1] });
            statements.push(std::mem::take(&mut own));
            depth = 0;
        }
        depth += i32::from(["(", "[", "{"].contains(&token.text)) - i32::from([")", "]", "}"].contains(&token.text));
        own.extend((token.text != ";" || !own.is_empty()).then_some(token));
    }
    statements
}

/// The name that a statement gives its property.
pub(super) fn name_of<'t>(statement: &[Token<'t>]) -> Option<&'t str> {
    (statement[0].kind == Kind::Quoted && statement[1].text == ":").then(|| statement[0].name())
}

/// A statement's property on one line.
pub(super) fn text_of(statement: &[Token]) -> String {
    let tokens = &statement[if name_of(statement).is_some() { 2 } else { 0 }..];
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| !["", ";"].contains(&token.text)) {
        let touches = |last: &Token| {
            (last.place.line, last.place.column + last.text.len() as u32) == (token.place.line, token.place.column)
        };
        text.extend([if tokens[..at].last().is_none_or(touches) { "" } else { " " }, token.text]);
    }
    text
}

pub(super) fn property<'t>(input: &mut Input<'t>) -> Parsed<'t, Property<'t>> {
    opt((kind(Kind::Quoted), the(":"))).parse_next(input)?;
    let operator = *any(input)?;
    let (letter, extreme) = operator.text.split_at_checked(1).unwrap_or_default();
    if !(["P", "R", "T"].contains(&letter) && ["", "min", "max"].contains(&extreme)) {
        let what = if OPERATORS.contains(&operator.text) {
            format!("the operator {}", operator.text)
        } else {
            "this kind of property".into()
        };
        return refuse(operator, format!("{what} is not supported; {SUPPORTED}"));
    }
    let measure = match letter {
        "P" => Measure::Probability,
        "T" => Measure::Steps,
        _ => Measure::Reward(opt(delimited(the("{"), expression, then("}"))).parse_next(input)?),
    };
    let extreme = if extreme.is_empty() {
        opt(among(&["min", "max"])).parse_next(input)?.map_or("", |it| it.text)
    } else {
        extreme
    };
    if let Some(comparison) = opt(among(&["<", "<=", ">=", ">"])).parse_next(input)? {
        let deciding = if comparison.text.starts_with('>') { "min" } else { "max" };
        let message = format!(
            "the threshold {letter}{} is not supported; ask for {letter}{deciding}=?, and compare that",
            comparison.text
        );
        return refuse(operator, message);
    } else if extreme.is_empty() {
        return refuse(
            operator,
            format!("{letter}=? has no one value in an MDP; ask for {letter}max=? or {letter}min=?"),
        );
    }
    (then("="), then("?"), then("[")).parse_next(input)?;

    let is_bracketed = ahead(input, 1) == "F" && opt(the("(")).parse_next(input)?.is_some();

    let (safe, goal, earliest, latest) = Default::default();
    let mut property =
        Property { place: operator.place, measure, is_minimum: extreme == "min", safe, goal, earliest, latest };
    match (letter, ahead(input, 0), ahead(input, 1)) {
        ("R" | "T", "C", "<=") => property.latest = Some((preceded((any, any), expression).parse_next(input)?, 0.0)),
        (_, "F", _) => drop(any(input)?),
        ("P", ..) => property.safe = Some((expression, path_operator("U")).parse_next(input)?.0),
        (_, other, _) => {
            let what = if OPERATORS.contains(&other) { format!("the operator {other}") } else { "this path".into() };
            return refuse(*any(input)?, format!("{what} is not supported for rewards; ask for F goal, or C<=k"));
        }
    }
    if property.latest.is_none() {
        let first = input.input.first().copied().unwrap_or(operator);
        (property.earliest, property.latest) = bounds(input)?;
        if letter != "P" && (property.earliest.is_some() || property.latest.is_some()) {
            return refuse(first, "a step bound on F is not supported for rewards; ask for F goal, or C<=k");
        }
        property.goal = Some(expression(input)?);
    }
    (cond(is_bracketed, path_operator(")")), path_operator("]")).parse_next(input)?;
    if !["", ";"].contains(&ahead(input, 0)) {
        return refuse(
            *any(input)?,
            format!("arithmetic and logic on the values of properties are not supported; {SUPPORTED}"),
        );
    }
    opt(the(";")).map(drop).parse_next(input).map(|()| property)
}

/// What follows a condition. Anything else that PRISM allows there is refused by its name.
fn path_operator<'t>(wanted: &'static str) -> impl FnMut(&mut Input<'t>) -> Parsed<'t, Token<'t>> {
    move |input| match ahead(input, 0) {
        "{" => refuse(*any(input)?, "a filter is not supported; give the state with --start"),
        other if other != wanted && OPERATORS.contains(&other) => refuse(
            *any(input)?,
            format!("the operator {other} is not supported here; a path is F goal, or safe U goal"),
        ),
        _ => then(wanted).parse_next(input),
    }
}

/// The earliest and the latest step at which the goal counts.
fn bounds<'t>(input: &mut Input<'t>) -> Parsed<'t, (Bound<'t>, Bound<'t>)> {
    let Some(sign) = opt(among(&["<=", "<", ">=", ">", "=", "[", "^", "{"])).parse_next(input)? else {
        return Ok((None, None));
    };
    let bound = |shift: f64| sum.map(move |steps| Some((steps, shift)));
    Ok(match sign.text {
        "<=" => (None, bound(0.0).parse_next(input)?),
        "<" => (None, bound(-1.0).parse_next(input)?),
        ">=" => (bound(0.0).parse_next(input)?, None),
        ">" => (bound(1.0).parse_next(input)?, None),
        "=" => (peek(bound(0.0)).parse_next(input)?, bound(0.0).parse_next(input)?),
        "[" => {
            (bound(0.0), required("','", the(",")), bound(0.0), then("]")).map(|it| (it.0, it.2)).parse_next(input)?
        }
        _ => return refuse(sign, "a bound on rewards is not supported, only one on steps, as in F<=10"),
    })
}
