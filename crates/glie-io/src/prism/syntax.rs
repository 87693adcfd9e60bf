//! What PRISM files say, before any name is looked up.

use super::token::{Place, Token};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    Int,
    Double,
}

#[derive(Debug)]
pub(super) struct Expression<'t> {
    pub place: Place<'t>,
    pub form: Form<'t>,
}

/// Runs of operators are lists, so that only brackets and signs make a tree deep.
#[derive(Debug)]
pub(super) enum Form<'t> {
    Literal(f64, Type),
    Name(&'t str),
    Label(&'t str),
    Not(Box<Expression<'t>>),
    Negative(Box<Expression<'t>>),
    /// Operators of one precedence, each with the operand after it.
    Chain(Box<Expression<'t>>, Vec<(&'t str, Expression<'t>)>),
    /// `a ? b : c ? d : e`.
    Cases(Vec<[Expression<'t>; 2]>, Box<Expression<'t>>),
    Call(&'t str, Vec<Expression<'t>>),
}

pub(super) struct Variable<'t> {
    pub name: Token<'t>,
    pub range: Range<'t>,
    pub initial: Option<Expression<'t>>,
}

pub(super) enum Range<'t> {
    Bool,
    Int,
    Between(Expression<'t>, Expression<'t>),
}

pub(super) struct Command<'t> {
    pub place: Place<'t>,
    pub label: Option<Token<'t>>,
    pub guard: Expression<'t>,
    pub updates: Vec<Update<'t>>,
}

pub(super) struct Update<'t> {
    pub chance: Option<Expression<'t>>,
    pub assignments: Vec<(Token<'t>, Expression<'t>)>,
}

pub(super) enum Body<'t> {
    Own(Vec<Variable<'t>>, Vec<Command<'t>>),
    /// A copy of a module, with each old name and its new one.
    Renamed(Token<'t>, Vec<(Token<'t>, Token<'t>)>),
}

pub(super) struct Reward<'t> {
    /// The label of the actions that it is for, which they may not have; or nothing, if it is for states.
    pub action: Option<Option<Token<'t>>>,
    pub guard: Expression<'t>,
    pub value: Expression<'t>,
}

pub(super) enum Declaration<'t> {
    /// The type of the model.
    Mdp,
    Constant(Token<'t>, Type, Option<Expression<'t>>),
    Formula(Token<'t>, Expression<'t>),
    Label(Token<'t>, Expression<'t>),
    Global(Variable<'t>),
    Module(Token<'t>, Body<'t>),
    Rewards(Option<Token<'t>>, Vec<Reward<'t>>),
    Init(Expression<'t>),
}

/// What is added up.
pub(super) enum Measure<'t> {
    Probability,
    Steps,
    /// A reward structure, by name or by number, or else the first.
    Reward(Option<Expression<'t>>),
}

/// A number of steps, and what is added to it to make a strict bound a weak one.
pub(super) type Bound<'t> = Option<(Expression<'t>, f64)>;

pub(super) struct Property<'t> {
    pub place: Place<'t>,
    pub measure: Measure<'t>,
    pub is_minimum: bool,
    /// What must hold on the way to the goal.
    pub safe: Option<Expression<'t>>,
    /// `C<=k` has none.
    pub goal: Option<Expression<'t>>,
    pub earliest: Bound<'t>,
    pub latest: Bound<'t>,
}
