//! What names stand for, and expressions as nodes of a program.

use foldhash::HashMap;
use glie::program::{Commands, Fault, Node, Op};
use glie::{Result, unknown_name};
use indexmap::IndexMap;

use super::parse::FUNCTIONS;
use super::syntax::{Expression, Form, Type};
use super::token::{Place, Token};
use crate::limits;

/// A node, with its type.
pub(super) type Value = (Node, Type);

#[derive(Clone, Copy)]
pub(super) enum Meaning<'t> {
    Constant(Type, Option<&'t Expression<'t>>),
    /// A formula or a label.
    Formula(&'t Expression<'t>),
    /// A variable whose range is not known yet.
    Undeclared,
    Known(Value),
}

pub(super) struct Scope<'t> {
    pub commands: Commands,
    pub names: IndexMap<&'t str, Meaning<'t>>,
    pub labels: IndexMap<&'t str, Meaning<'t>>,
    /// The new names in the module that is being read.
    renaming: HashMap<&'t str, &'t str>,
    /// The formulas that have been written out under that renaming.
    formulas: HashMap<*const Expression<'t>, Value>,
    /// The definitions that are being written out.
    open: Vec<&'t str>,
    /// What is being written is only computed where each of these has this truth value.
    pub conditions: Vec<(Node, bool)>,
    pub faults: Vec<Fault>,
    depth: usize,
    written: usize,
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Int => "an int",
            Self::Double => "a double",
        }
    }

    fn with(self, other: Self) -> Self {
        if self == other { self } else { Self::Double }
    }
}

impl<'t> Scope<'t> {
    pub fn new() -> Self {
        let (commands, names, labels, renaming, formulas, open, conditions, faults) = Default::default();
        Self { commands, names, labels, renaming, formulas, open, conditions, faults, depth: 0, written: 0 }
    }

    pub fn declare(&mut self, name: Token<'t>, meaning: Meaning<'t>) -> Result<()> {
        let table = if name.text.starts_with('"') { &mut self.labels } else { &mut self.names };
        table
            .insert(name.name(), meaning)
            .map_or(Ok(()), |_| Err(name.place.error(format_args!("{} is declared twice", name.text))))
    }

    pub fn rename(&mut self, renaming: &[(Token<'t>, Token<'t>)]) {
        self.renaming = renaming.iter().map(|(old, new)| (old.text, new.text)).collect();
        self.formulas.clear();
    }

    pub fn renamed(&self, name: &'t str) -> &'t str {
        self.renaming.get(name).unwrap_or(&name)
    }

    pub fn apply(&mut self, op: Op, operands: &[Node]) -> Node {
        self.commands.apply(op, operands)
    }

    /// The operation on a node and a number.
    pub fn with(&mut self, op: Op, node: Node, number: f64) -> Node {
        let number = self.commands.constant(number);
        self.apply(op, &[node, number])
    }

    pub fn not(&mut self, flag: Node) -> Node {
        self.apply(Op::Subtract, &[Node::ONE, flag])
    }

    /// Whether no condition rules out, for all states, what is being written.
    fn is_reached(&self) -> bool {
        self.conditions.iter().all(|&(node, wanted)| self.commands.value(node) != Some(f64::from(!wanted)))
    }

    /// Makes it a fault to get here while `when` is true.
    pub fn fail(&mut self, mut when: Node, place: Place, message: &str, shown: Node) {
        for at in 0..if when == Node::ZERO { 0 } else { self.conditions.len() } {
            let (condition, wanted) = self.conditions[at];
            let holds = if wanted { condition } else { self.not(condition) };
            (when, self.written) = (self.apply(Op::Min, &[when, holds]), self.written + 1);
        }
        self.faults.extend((when != Node::ZERO).then(|| Fault { when, message: format!("{place}: {message}"), shown }));
    }

    /// An expression that must have this type. An int serves as a double.
    pub fn typed(&mut self, expression: &'t Expression<'t>, wanted: Type) -> Result<Node> {
        let (node, found) = self.value(expression)?;
        check(expression.place, found, wanted).map(|()| node)
    }

    /// The value of an expression that must not depend on the state.
    pub fn constant(&mut self, expression: &'t Expression<'t>, wanted: Type) -> Result<f64> {
        let outer = (std::mem::take(&mut self.conditions), std::mem::take(&mut self.faults));
        let node = self.typed(expression, wanted)?;
        let shown = |fault: &Fault| self.commands.value(fault.shown).unwrap_or(f64::NAN).to_string();
        if let Some(fault) = self.faults.first().filter(|fault| fault.when == Node::ONE) {
            glie::invalid!("{}", fault.message.replace("{}", &shown(fault)));
        }
        (self.conditions, self.faults) = outer;
        let value = self
            .commands
            .value(node)
            .ok_or_else(|| expression.place.error("this must be a constant, but it depends on a variable"))?;
        match wanted == Type::Double || value.abs() <= glie::limits::WHOLE as f64 {
            true => Ok(value),
            false => Err(expression
                .place
                .error(format_args!("this is {value}, but whole numbers are limited to {}", glie::limits::WHOLE))),
        }
    }

    fn value(&mut self, expression: &'t Expression<'t>) -> Result<Value> {
        let place = expression.place;
        (self.depth, self.written) = (self.depth + 1, self.written + 1);
        // One bracket may hold an operator of each precedence.
        if self.open.len() > limits::NESTING || self.depth > 12 * limits::NESTING {
            return Err(
                place.error(format_args!("formulas and constants are nested past the limit of {}", limits::NESTING))
            );
        } else if self.commands.size() > limits::OPERATIONS || self.written > limits::WRITTEN_OPERATIONS {
            let limits =
                format_args!("{} operations, or {} with repeats", limits::OPERATIONS, limits::WRITTEN_OPERATIONS);
            return Err(place.error(format_args!("written out, the model is past the limit of {limits}")));
        }
        let outer = self.conditions.len();
        let value = match &expression.form {
            &Form::Literal(number, of) => (self.commands.constant(number), of),
            Form::Name(name) => self.named(name, place)?,
            Form::Label(name) => match self.labels.get(name) {
                Some(&meaning) => self.meant(name, meaning, place)?,
                None => return Err(place.error(unknown_name("label", name, &Vec::from_iter(self.labels.keys())))),
            },
            Form::Not(flag) => (self.typed(flag, Type::Bool).map(|flag| self.not(flag))?, Type::Bool),
            Form::Negative(number) => {
                self.number(number).map(|(node, of)| (self.apply(Op::Subtract, &[Node::ZERO, node]), of))?
            }
            Form::Chain(first, rest) if rest[0].0 == "=>" => self.implication(first, rest)?,
            Form::Chain(first, rest) => {
                let start = self.value(first)?;
                rest.iter()
                    .try_fold(start, |left, (operator, right)| self.binary(first.place, left, operator, right))?
            }
            Form::Cases(cases, otherwise) => self.cases(cases, otherwise)?,
            Form::Call(function, arguments) => self.call(place, function, arguments)?,
        };
        self.conditions.truncate(outer);
        self.depth -= 1;
        Ok(value)
    }

    fn number(&mut self, expression: &'t Expression<'t>) -> Result<Value> {
        self.value(expression).and_then(|value| check(expression.place, value.1, Type::Double).map(|()| value))
    }

    /// A formula is written out before a module is renamed, so it is its contents that get the new names.
    fn named(&mut self, name: &'t str, place: Place<'t>) -> Result<Value> {
        if let Some(&formula @ Meaning::Formula(_)) = self.names.get(name) {
            return self.meant(name, formula, place);
        }
        let name = self.renamed(name);
        match self.names.get(name) {
            Some(&Meaning::Known(value)) => Ok(value),
            Some(&meaning) => {
                let outer = (std::mem::take(&mut self.renaming), std::mem::take(&mut self.formulas));
                let value = self.meant(name, meaning, place);
                (self.renaming, self.formulas) = outer;
                value
            }
            None => Err(place.error(unknown_name(
                "variable, constant or formula",
                name,
                &Vec::from_iter(self.names.keys().take(10_000)),
            ))),
        }
    }

    fn meant(&mut self, name: &'t str, meaning: Meaning<'t>, place: Place<'t>) -> Result<Value> {
        let (of, definition) = match meaning {
            Meaning::Known(value) => return Ok(value),
            Meaning::Formula(formula) if let Some(&value) = self.formulas.get(&std::ptr::from_ref(formula)) => {
                return Ok(value);
            }
            Meaning::Formula(formula) => (None, formula),
            Meaning::Constant(of, Some(value)) => (Some(of), value),
            Meaning::Undeclared => {
                return Err(place.error(format_args!("this must be a constant, but {name} is a variable")));
            }
            Meaning::Constant(_, None) => {
                let open = self.names.iter().filter(|(_, meaning)| matches!(meaning, Meaning::Constant(_, None)));
                let all = Vec::from_iter(open.map(|(name, _)| format!("{name}=..."))).join(",");
                return Err(place.error(format_args!(
                    "the constant {name} has no value; give --const {all} (constants in Python)"
                )));
            }
        };
        // A label may have the name of a formula, so they are told apart by where they stand.
        if self.open.iter().filter(|open| **open == name).count() > 1 {
            return Err(place.error(format_args!("{name} is defined in terms of itself")));
        }
        self.open.push(name);
        let faults = self.faults.len();
        let value = match of {
            Some(of) => self.constant(definition, of).map(|number| (self.commands.constant(number), of))?,
            None => self.value(definition)?,
        };
        self.open.pop();
        if of.is_some() {
            self.names[name] = Meaning::Known(value);
        } else if self.faults.len() == faults && self.is_reached() {
            // A fault depends on where the formula is used, so only one that has none is written once.
            self.formulas.insert(definition, value);
        }
        Ok(value)
    }

    /// `a => b => c` is `a => (b => c)`.
    fn implication(&mut self, first: &'t Expression<'t>, rest: &'t [(&'t str, Expression<'t>)]) -> Result<Value> {
        let (mut last, mut is_void) = (self.typed(first, Type::Bool)?, Node::ZERO);
        for (_, next) in rest {
            self.conditions.push((last, true));
            let fails = self.not(last);
            (is_void, last) = (self.apply(Op::Max, &[is_void, fails]), self.typed(next, Type::Bool)?);
        }
        Ok((self.apply(Op::Max, &[is_void, last]), Type::Bool))
    }

    fn cases(&mut self, cases: &'t [[Expression<'t>; 2]], otherwise: &'t Expression<'t>) -> Result<Value> {
        let mut arms = Vec::new();
        for [test, then] in cases {
            let test = self.typed(test, Type::Bool)?;
            self.conditions.push((test, true));
            arms.push((test, self.value(then)?, then.place));
            self.conditions.pop();
            self.conditions.push((test, false));
        }
        let last = self.value(otherwise)?;
        arms.into_iter().try_rfold(last, |(no, other), (test, (yes, of), place)| {
            check(place, of, if other == Type::Bool { other } else { Type::Double })?;
            Ok((self.apply(Op::Select, &[test, yes, no]), of.with(other)))
        })
    }

    fn binary(&mut self, place: Place, (a, left): Value, operator: &str, right: &'t Expression<'t>) -> Result<Value> {
        if let "&" | "|" = operator {
            check(place, left, Type::Bool)?;
            self.conditions.push((a, operator == "&"));
            let b = self.typed(right, Type::Bool)?;
            self.conditions.pop();
            return Ok((self.apply(if operator == "&" { Op::Min } else { Op::Max }, &[a, b]), Type::Bool));
        }
        let is_logical = operator == "<=>" || (left == Type::Bool && ["=", "!="].contains(&operator));
        let (wanted, (b, of)) = (if is_logical { Type::Bool } else { Type::Double }, self.value(right)?);
        check(place, left, wanted).and(check(right.place, of, wanted))?;
        let (op, operands, of) = match operator {
            "/" => return Ok((self.divide(a, b), Type::Double)),
            "^" => return Ok(self.power(right.place, (a, left), (b, of))),
            "+" => (Op::Add, [a, b], left.with(of)),
            "-" => (Op::Subtract, [a, b], left.with(of)),
            "*" => (Op::Multiply, [a, b], left.with(of)),
            "<" => (Op::Less, [a, b], Type::Bool),
            "<=" => (Op::LessEqual, [a, b], Type::Bool),
            ">" => (Op::Less, [b, a], Type::Bool),
            ">=" => (Op::LessEqual, [b, a], Type::Bool),
            "!=" => (Op::Subtract, [Node::ONE, self.apply(Op::Equal, &[a, b])], Type::Bool),
            _ => (Op::Equal, [a, b], Type::Bool),
        };
        Ok((self.apply(op, &operands), of))
    }

    /// Division by 0 is no error in PRISM, but gives an infinity or NaN.
    fn divide(&mut self, a: Node, b: Node) -> Node {
        let (is_zero, quotient) = (self.with(Op::Equal, b, 0.0), self.apply(Op::Divide, &[a, b]));
        let infinite = self.with(Op::Multiply, a, f64::INFINITY);
        self.apply(Op::Select, &[is_zero, infinite, quotient])
    }

    fn power(&mut self, place: Place, (base, left): Value, (exponent, right): Value) -> Value {
        if left.with(right) == Type::Int {
            let is_negative = self.with(Op::Less, exponent, 0.0);
            self.fail(is_negative, place, "an int has no int power {}; make the base a double", exponent);
        }
        (self.apply(Op::Power, &[base, exponent]), left.with(right))
    }

    fn call(&mut self, place: Place<'t>, function: &str, arguments: &'t [Expression<'t>]) -> Result<Value> {
        let values = arguments.iter().map(|argument| self.number(argument)).collect::<Result<Vec<_>>>()?;
        Ok(match (function, &values[..]) {
            ("min" | "max", [first, rest @ ..]) => rest.iter().fold(*first, |(a, left), &(b, right)| {
                (self.apply(if function == "min" { Op::Min } else { Op::Max }, &[a, b]), left.with(right))
            }),
            ("floor" | "ceil" | "round", &[(number, _)]) => {
                let sign = if function == "ceil" { -1.0 } else { 1.0 };
                let signed = self.with(Op::Multiply, number, sign);
                let shifted = self.with(Op::Add, signed, if function == "round" { 0.5 } else { 0.0 });
                let floor = self.apply(Op::Floor, &[shifted]);
                (self.with(Op::Multiply, floor, sign), Type::Int)
            }
            ("pow", &[base, exponent]) => self.power(place, base, exponent),
            ("mod", &[(a, left), (b, right)]) => {
                check(arguments[0].place, left, Type::Int).and(check(arguments[1].place, right, Type::Int))?;
                let is_wrong = self.with(Op::LessEqual, b, 0.0);
                self.fail(is_wrong, place, "the divisor of mod is {}; it must be above 0", b);
                (self.apply(Op::Modulo, &[a, b]), Type::Int)
            }
            ("log", &[(number, _), (base, _)]) => {
                let [number, base] = [number, base].map(|node| self.apply(Op::Log, &[node]));
                (self.divide(number, base), Type::Double)
            }
            _ if FUNCTIONS.contains(&function) => {
                return Err(place
                    .error(format_args!("{function} cannot take {}", glie::text::counted(values.len(), "argument"))));
            }
            _ => return Err(place.error(unknown_name("function", function, &FUNCTIONS))),
        })
    }
}

fn check(place: Place, found: Type, wanted: Type) -> Result<()> {
    match (found, wanted) {
        _ if found == wanted => Ok(()),
        (Type::Int, Type::Double) => Ok(()),
        (Type::Double, Type::Int) => {
            Err(place.error("this is a double, but it must be an int; use floor, ceil or round"))
        }
        (_, Type::Double) => Err(place.error("this is true or false, but it must be a number")),
        _ => Err(place.error(format_args!("this is {}, but it must be {}", found.name(), wanted.name()))),
    }
}
