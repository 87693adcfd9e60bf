//! The expressions of a program, in which each node refers only to earlier ones.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::draw::Distribution;
use super::op::{Op, Span};

/// A number that a program computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Node(pub u32);

impl Node {
    /// The constant 0, which is also false.
    pub const ZERO: Self = Self(0);
    /// The constant 1, which is also true.
    pub const ONE: Self = Self(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    /// The bits of a number.
    Constant(u64),
    Input(u32),
    Draw(u32),
    /// Operands that it does not take are [`Node::ZERO`].
    Apply(Op, [Node; 3]),
    /// An entry of a table, or the last if the index is past it.
    Lookup(u32, Node),
    /// How many entries of a rising table are at most the number.
    Rank(u32, Node),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Draw {
    pub distribution: Distribution,
    pub parameters: Vec<Node>,
    /// Where this is false, nothing is drawn, and the value is 0.
    pub is_reached: Node,
    pub node: Node,
    /// How messages name it, and the value that they show for it.
    pub name: String,
    pub shown: Node,
    /// The variable whose next value it shares between two points of a grid.
    pub shares: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Graph {
    pub expressions: Vec<Expression>,
    pub spans: Vec<Span>,
    pub tables: Vec<Arc<[f64]>>,
    pub draws: Vec<Draw>,
    /// Equal expressions are one node.
    pub known: HashMap<Expression, Node>,
}

impl Graph {
    pub fn new() -> Self {
        let (expressions, spans, tables, draws, known) = Default::default();
        let mut graph = Self { expressions, spans, tables, draws, known };
        assert_eq!([graph.constant(0.0), graph.constant(1.0)], [Node::ZERO, Node::ONE]);
        graph
    }

    pub fn len(&self) -> usize {
        self.expressions.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + use<> {
        (0..self.len() as u32).map(Node)
    }

    pub fn expression(&self, node: Node) -> Expression {
        self.expressions[node.index()]
    }

    pub fn span(&self, node: Node) -> Span {
        self.spans[node.index()]
    }

    /// The node's value, if it is a constant.
    pub fn value(&self, node: Node) -> Option<f64> {
        if let Expression::Constant(bits) = self.expression(node) { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn constant(&mut self, value: f64) -> Node {
        let span = if value.is_nan() { Span::ANY } else { Span::of([value]) };
        self.intern(Expression::Constant((value + 0.0).to_bits()), span)
    }

    /// A whole number from `low` to `high`, which whoever runs the program gives.
    pub fn input(&mut self, low: f64, high: f64) -> Node {
        self.intern(Expression::Input(self.len() as u32), Span::whole(low, high))
    }

    pub fn intern(&mut self, expression: Expression, span: Span) -> Node {
        *self.known.entry(expression).or_insert_with(|| {
            self.expressions.push(expression);
            self.spans.push(span);
            Node(self.spans.len() as u32 - 1)
        })
    }

    pub fn operands(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let (first, more) = match &self.expressions[node.index()] {
            Expression::Constant(_) | Expression::Input(_) => (None, &[][..]),
            Expression::Draw(draw) => {
                let draw = &self.draws[*draw as usize];
                (Some(draw.is_reached), &draw.parameters[..])
            }
            Expression::Apply(op, operands) => (None, &operands[..op.arity()]),
            Expression::Lookup(_, operand) | Expression::Rank(_, operand) => (Some(*operand), &[][..]),
        };
        first.into_iter().chain(more.iter().copied())
    }

    /// Which nodes `roots` are computed from, themselves included, without looking behind those that are `given`.
    pub fn needed(&self, roots: impl IntoIterator<Item = Node>, given: impl Fn(Node) -> bool) -> Vec<bool> {
        let mut is_needed = vec![false; self.len()];
        roots.into_iter().for_each(|root| is_needed[root.index()] = true);
        for node in self.nodes().rev() {
            if is_needed[node.index()] && !given(node) {
                self.operands(node).for_each(|operand| is_needed[operand.index()] = true);
            }
        }
        is_needed
    }

    /// Which nodes are computed from `sources`, themselves included.
    pub fn dependents(&self, sources: impl IntoIterator<Item = Node>) -> Vec<bool> {
        let mut depends = vec![false; self.len()];
        sources.into_iter().for_each(|source| depends[source.index()] = true);
        for node in self.nodes() {
            depends[node.index()] |= self.operands(node).any(|operand| depends[operand.index()]);
        }
        depends
    }
}

/// A whole number from 0 as an index. Adding 2^52 leaves it in the low bits, which vectorises where a cast does not.
#[inline(always)]
pub(crate) fn as_index(whole: f64) -> usize {
    const SHIFT: f64 = (1u64 << 52) as f64;
    (whole + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as usize
}

#[inline(always)]
pub(super) fn entry(table: &[f64], index: f64) -> f64 {
    table[as_index(index).min(table.len() - 1)]
}

pub(super) fn rank(table: &[f64], number: f64) -> f64 {
    table.partition_point(|&entry| entry <= number) as f64
}
