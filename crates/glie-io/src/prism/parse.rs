//! What the grammars of models and of properties share: expressions, and the way that they fail.

use std::borrow::Cow;

use glie::Error;
use winnow::combinator::{alt, delimited, opt, preceded, repeat, separated};
use winnow::error::{ErrMode, ParserError};
use winnow::stream::{Stream, TokenSlice};
use winnow::token::any;
use winnow::{Parser, Stateful};

use super::syntax::{Expression, Form, Type};
use super::token::{Kind, Token};
use crate::limits;

/// The operators, from those that bind least. `!` stands between `&` and `=`.
const LEVELS: [&[&str]; 9] =
    [&["=>"], &["<=>"], &["|"], &["&"], &["=", "!="], &["<", "<=", ">=", ">"], &["+", "-"], &["*", "/"], &["^"]];
const NEGATED: usize = 4;
const SUMS: usize = 6;
pub(super) const FUNCTIONS: [&str; 8] = ["min", "max", "floor", "ceil", "round", "pow", "mod", "log"];

#[derive(Debug)]
pub(super) struct State<'t> {
    depth: usize,
    /// Words that are not names here, but operators which no expression may hold.
    operators: Vec<&'t str>,
}

pub(super) type Input<'t> = Stateful<TokenSlice<'t, Token<'t>>, State<'t>>;
pub(super) type Parsed<'t, T> = Result<T, ErrMode<Mistake<'t>>>;

/// Where parsing stopped, and why. Only one that is not backtracked from has a message.
#[derive(Debug)]
pub(super) struct Mistake<'t>(Option<Token<'t>>, Cow<'static, str>);

impl<'t> ParserError<Input<'t>> for Mistake<'t> {
    type Inner = Self;

    fn from_input(input: &Input<'t>) -> Self {
        Self(input.peek_token().copied(), Cow::Borrowed(""))
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

/// Parses all of `tokens`, of which the last is the end.
pub(super) fn parse<'t, T>(
    tokens: &'t [Token<'t>],
    operators: Vec<&'t str>,
    grammar: impl Parser<Input<'t>, T, ErrMode<Mistake<'t>>>,
) -> Result<T, Error> {
    let mut input = Stateful { input: TokenSlice::new(tokens), state: State { depth: 0, operators } };
    let parsed =
        (required("something else", grammar), required("nothing more", kind(Kind::End))).parse_next(&mut input);
    parsed.map(|(parsed, _)| parsed).map_err(|mistake| match mistake {
        ErrMode::Cut(Mistake(Some(token), message)) => token.place.error(message),
        _ => tokens[tokens.len() - 1].place.error("it ends too soon"),
    })
}

pub(super) fn refuse<'t, T>(token: Token<'t>, message: impl Into<Cow<'static, str>>) -> Parsed<'t, T> {
    Err(ErrMode::Cut(Mistake(Some(token), message.into())))
}

/// The text of the token that is so many places ahead.
pub(super) fn ahead<'t>(input: &Input<'t>, places: usize) -> &'t str {
    input.input.get(places).map_or("", |token| token.text)
}

pub(super) fn kind<'t>(kind: Kind) -> impl Parser<Input<'t>, Token<'t>, ErrMode<Mistake<'t>>> {
    any.verify(move |token: &Token| token.kind == kind).map(|token: &Token| *token)
}

pub(super) fn among<'t>(texts: &[&str]) -> impl Parser<Input<'t>, Token<'t>, ErrMode<Mistake<'t>>> {
    any.verify(move |token: &Token| texts.contains(&token.text)).map(|token: &Token| *token)
}

/// This word or symbol.
pub(super) fn the<'t>(text: &'static str) -> impl Parser<Input<'t>, Token<'t>, ErrMode<Mistake<'t>>> {
    any.verify(move |token: &Token| token.text == text).map(|token: &Token| *token)
}

/// Nothing else can stand here, and the message says that `wanted` should.
pub(super) fn required<'t, T>(
    wanted: impl std::fmt::Display,
    mut parser: impl Parser<Input<'t>, T, ErrMode<Mistake<'t>>>,
) -> impl Parser<Input<'t>, T, ErrMode<Mistake<'t>>> {
    move |input: &mut Input<'t>| match parser.parse_next(input) {
        Err(ErrMode::Backtrack(Mistake(Some(token), _))) => {
            let found = if token.kind == Kind::End {
                "the end".into()
            } else {
                format!("'{}'", glie::text::shortened(token.text))
            };
            refuse(token, format!("expected {wanted}, but found {found}"))
        }
        parsed => parsed,
    }
}

/// This word or symbol, and nothing else.
pub(super) fn then<'t>(text: &'static str) -> impl Parser<Input<'t>, Token<'t>, ErrMode<Mistake<'t>>> {
    required(std::fmt::from_fn(move |out| write!(out, "'{text}'")), the(text))
}

pub(super) fn name<'t>(input: &mut Input<'t>) -> Parsed<'t, Token<'t>> {
    required("a name", kind(Kind::Word)).parse_next(input)
}

pub(super) fn expression<'t>(input: &mut Input<'t>) -> Parsed<'t, Expression<'t>> {
    let (mut cases, mut last) = (Vec::new(), chain(0, input)?);
    let place = last.place;
    while let Some(yes) = opt(delimited(the("?"), nested(expression), then(":"))).parse_next(input)? {
        cases.push([std::mem::replace(&mut last, chain(0, input)?), yes]);
    }
    Ok(if cases.is_empty() { last } else { Expression { place, form: Form::Cases(cases, last.into()) } })
}

/// An expression without comparisons, so that a condition can follow it.
pub(super) fn sum<'t>(input: &mut Input<'t>) -> Parsed<'t, Expression<'t>> {
    chain(SUMS, input)
}

fn nested<'t>(
    mut parser: impl Parser<Input<'t>, Expression<'t>, ErrMode<Mistake<'t>>>,
) -> impl Parser<Input<'t>, Expression<'t>, ErrMode<Mistake<'t>>> {
    move |input: &mut Input<'t>| {
        if input.state.depth == limits::NESTING {
            return refuse(*any(input)?, format!("expressions are nested past the limit of {}", limits::NESTING));
        }
        input.state.depth += 1;
        let parsed = parser.parse_next(input);
        input.state.depth -= 1;
        parsed
    }
}

fn chain<'t>(level: usize, input: &mut Input<'t>) -> Parsed<'t, Expression<'t>> {
    let Some(operators) = LEVELS.get(level) else { return operand(input) };
    let first = chain(level + 1, input)?;
    let link = (among(operators).map(|operator| operator.text), |input: &mut _| chain(level + 1, input));
    let rest: Vec<_> = repeat(0.., link).parse_next(input)?;
    Ok(if rest.is_empty() { first } else { Expression { place: first.place, form: Form::Chain(first.into(), rest) } })
}

fn operand<'t>(input: &mut Input<'t>) -> Parsed<'t, Expression<'t>> {
    let first = alt((kind(Kind::Word), kind(Kind::Number), kind(Kind::Quoted), among(&["(", "!", "-"])));
    let token = required("an expression", first).parse_next(input)?;
    let arguments = || separated(1.., nested(expression), the(","));
    let form = match token.text {
        "(" => return (nested(expression), then(")")).map(|(inner, _)| inner).parse_next(input),
        "!" => Form::Not(nested(|input: &mut _| chain(NEGATED, input)).parse_next(input)?.into()),
        "-" => Form::Negative(nested(operand).parse_next(input)?.into()),
        "true" | "false" => Form::Literal(f64::from(token.text == "true"), Type::Bool),
        "func" => {
            let function = preceded(then("("), name).parse_next(input)?;
            Form::Call(function.text, delimited(then(","), arguments(), then(")")).parse_next(input)?)
        }
        word if input.state.operators.contains(&word) => {
            return refuse(
                token,
                format!("the operator {word} is not supported here; a path is F goal, or safe U goal"),
            );
        }
        word if FUNCTIONS.contains(&word) && ahead(input, 0) == "(" => {
            Form::Call(word, delimited(the("("), arguments(), then(")")).parse_next(input)?)
        }
        _ if token.kind == Kind::Quoted => Form::Label(token.name()),
        word if token.kind == Kind::Word => Form::Name(word),
        digits => match digits.parse::<f64>() {
            Ok(number) if digits.contains(['.', 'e', 'E']) => Form::Literal(number, Type::Double),
            Ok(number) if number <= glie::limits::WHOLE as f64 => Form::Literal(number, Type::Int),
            _ => return refuse(token, format!("whole numbers are limited to {}", glie::limits::WHOLE)),
        },
    };
    Ok(Expression { place: token.place, form })
}
