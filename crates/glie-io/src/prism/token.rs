//! Cutting PRISM text into tokens, each with its place.

use std::fmt;

use glie::Error;
use winnow::Parser;
use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, opt, repeat};
use winnow::error::EmptyError;
use winnow::token::{any, one_of, take_till, take_until, take_while};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Word,
    Number,
    /// Text between double quotes, which its token keeps.
    Quoted,
    /// Any other character is a symbol too, so that only a property that is asked for can be wrong.
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub place: Place<'t>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place<'t> {
    /// The name of the file, or of the setting.
    pub source: &'t str,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: line {}, column {}", self.source, self.line, self.column)
    }
}

impl Place<'_> {
    pub fn error(self, message: impl fmt::Display) -> Error {
        Error::Invalid(format!("{self}: {message}"))
    }

    fn pass(&mut self, text: &str) {
        for letter in text.chars() {
            (self.line, self.column) = if letter == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
    }
}

impl<'t> Token<'t> {
    /// Its text without any quotes.
    pub fn name(&self) -> &'t str {
        self.text.trim_matches('"')
    }
}

/// Spaces and comments.
fn blank<'t>(text: &mut &'t str) -> Result<&'t str, EmptyError> {
    let comment = alt((("//", take_till(0.., '\n')).void(), ("/*", take_until(0.., "*/"), "*/").void()));
    repeat::<_, _, (), _, _>(0.., alt((take_while(1.., char::is_whitespace).void(), comment))).take().parse_next(text)
}

fn token<'t>(text: &mut &'t str) -> Result<(Kind, &'t str), EmptyError> {
    let is_letter = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
    let word = (one_of(is_letter), take_while(0.., move |letter: char| is_letter(letter) || letter.is_ascii_digit()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let number = (alt(((digit0, '.', digit1).void(), digit1.void())), opt(exponent));
    let kind = alt((
        word.value(Kind::Word),
        "..".value(Kind::Symbol),
        number.value(Kind::Number),
        ('"', take_till(0.., ['"', '\n']), '"').value(Kind::Quoted),
        alt(("<=>", "<=", ">=", "=>", "!=", "->")).value(Kind::Symbol),
        any.value(Kind::Symbol),
    ));
    kind.with_taken().parse_next(text)
}

/// The tokens of `text`, whose lines end in `\n`. The last is [`Kind::End`].
pub(super) fn tokens<'t>(source: &'t str, mut text: &'t str) -> Vec<Token<'t>> {
    let (mut tokens, mut place) = (Vec::new(), Place { source, line: 1, column: 1 });
    loop {
        let end = Token { kind: Kind::End, text: "", place };
        place.pass(blank(&mut text).unwrap_or_default());
        let Ok((kind, own)) = token(&mut text) else {
            tokens.push(end);
            return tokens;
        };
        tokens.push(Token { kind, text: own, place });
        place.pass(own);
    }
}
