//! Adding nodes to a graph, each in its simplest form. No rule changes a result by as much as a bit.

use std::sync::Arc;

use super::graph::{Expression, Graph, Node, entry, rank};
use super::op::{Op, Span};

/// A costly function of a whole number with at most this many values is worked out once for each.
const TABULATED: f64 = 4096.0;

impl Graph {
    pub fn apply(&mut self, op: Op, given: &[Node]) -> Node {
        let operands: [Node; 3] = std::array::from_fn(|at| given.get(at).copied().unwrap_or(Node::ZERO));
        if let [Some(a), Some(b), Some(c)] = operands.map(|node| self.value(node)) {
            return self.constant(op.of([a, b, c]));
        }
        let mut span = op.span(operands.map(|node| self.span(node)));
        if op == Op::Multiply && operands[0] == operands[1] {
            span.low = span.low.max(0.0);
        }
        if span.low == span.high && !span.may_be_nan {
            return self.constant(span.low);
        }
        (self.simplified(op, operands))
            .or_else(|| self.tabulated(operands, op.function().is_some(), |numbers| op.of(numbers)))
            .unwrap_or_else(|| self.intern(Expression::Apply(op, operands), span))
    }

    fn simplified(&mut self, op: Op, [a, b, c]: [Node; 3]) -> Option<Node> {
        let (left, right) = (self.span(a), self.span(b));
        let (are_numbers, are_exact) =
            (!left.may_be_nan && !right.may_be_nan, left.count().and(right.count()).is_some());
        let is_flag = left.count().is_some() && left.low == 0.0 && left.high == 1.0;
        Some(match (op, self.value(a), self.value(b)) {
            (Op::Add | Op::Subtract, _, Some(0.0)) | (Op::Multiply | Op::Divide | Op::Power, _, Some(1.0)) => a,
            (Op::Add, Some(0.0), _) | (Op::Multiply, Some(1.0), _) => b,
            (Op::Subtract, ..) if a == b && left.is_finite() => Node::ZERO,
            (Op::Subtract, Some(1.0), _)
                if right.is_whole
                    && let Some(twice) = self.negated(b) =>
            {
                twice
            }
            (Op::Min, ..) if a == b || left.high <= right.low => a,
            (Op::Max, ..) if a == b || left.low >= right.high => a,
            (Op::Min, ..) if are_numbers && right.high <= left.low => b,
            (Op::Max, ..) if are_numbers && right.low >= left.high => b,
            (Op::Equal | Op::LessEqual, ..) if a == b && are_numbers => Node::ONE,
            (Op::Equal, _, Some(1.0)) if is_flag => a,
            (Op::Equal, _, Some(0.0)) if is_flag => self.not(a),
            (Op::Floor | Op::Round, ..) if left.is_whole => a,
            (Op::Abs, ..) if left.low >= 0.0 => a,
            (Op::Power, _, Some(2.0)) => self.apply(Op::Multiply, &[a, a]),
            (Op::Modulo, ..) if are_numbers && left.low >= 0.0 && left.high < right.low => a,
            // Whole numbers need no call, since their quotient is never rounded up to a whole number.
            (Op::FloorDivide, ..) if are_exact => {
                let quotient = self.apply(Op::Divide, &[a, b]);
                self.apply(Op::Floor, &[quotient])
            }
            (Op::Modulo, ..) if are_exact && right.low > 0.0 => {
                let quotient = self.apply(Op::FloorDivide, &[a, b]);
                let taken = self.apply(Op::Multiply, &[quotient, b]);
                let rest = Expression::Apply(Op::Subtract, [a, taken, Node::ZERO]);
                self.intern(rest, Span::whole(0.0, right.high - 1.0))
            }
            (Op::Select, ..) if b == c || !left.holds(0.0) => b,
            (Op::Select, Some(0.0), _) => c,
            (Op::Select, _, Some(1.0)) if is_flag && c == Node::ZERO => a,
            (Op::Select, ..) if let Some(opposite) = self.negated(a) => self.select(opposite, c, b),
            (Op::Select, ..)
                if let Some([test, first, _]) = self.selection(b)
                    && test == a =>
            {
                self.select(a, first, c)
            }
            (Op::Select, ..)
                if let Some([test, _, last]) = self.selection(c)
                    && test == a =>
            {
                self.select(a, b, last)
            }
            _ => return None,
        })
    }

    /// The flag that `node` is the opposite of, if there is one.
    fn negated(&self, node: Node) -> Option<Node> {
        let Expression::Apply(Op::Subtract, [Node::ONE, flag, _]) = self.expression(node) else { return None };
        (self.span(flag) == Span::whole(0.0, 1.0)).then_some(flag)
    }

    pub fn selection(&self, node: Node) -> Option<[Node; 3]> {
        if let Expression::Apply(Op::Select, operands) = self.expression(node) { Some(operands) } else { None }
    }

    /// A function of entries that one index looks up is itself a table. So is a costly one of a small whole number.
    fn tabulated(&mut self, operands: [Node; 3], is_costly: bool, function: impl Fn([f64; 3]) -> f64) -> Option<Node> {
        let source = |node: Node| if let Expression::Lookup(_, index) = self.expression(node) { index } else { node };
        let mut varying = operands.into_iter().filter(|&node| self.value(node).is_none());
        let first = varying.next()?;
        let (index, span) = (source(first), self.span(source(first)));
        let is_wanted = if index == first { is_costly && span.count()? <= TABULATED } else { span.count()? <= 1e6 };
        if !is_wanted || varying.any(|node| source(node) != index) {
            return None;
        }
        let at = |node: Node, place: f64| match self.expression(node) {
            Expression::Lookup(table, own) if own == index => entry(&self.tables[table as usize], place),
            _ => self.value(node).unwrap_or(place),
        };
        let places = (0..span.count()? as u32).map(|offset| span.low + f64::from(offset));
        let table = places.map(|place| function(operands.map(|node| at(node, place)))).collect();
        let offset = self.with(Op::Subtract, index, span.low);
        Some(self.lookup(table, offset))
    }

    pub fn lookup(&mut self, table: Arc<[f64]>, index: Node) -> Node {
        if let Some(index) = self.value(index) {
            return self.constant(entry(&table, index));
        }
        if let Expression::Lookup(..) = self.expression(index)
            && let Some(composed) = self.tabulated([index; 3], false, |[at, ..]| entry(&table, at))
        {
            return composed;
        }
        let (places, last) = (self.span(index), table.len() - 1);
        let first = if places.may_be_nan { 0 } else { (places.low as usize).min(last) };
        let used = &table[first..=(places.high as usize).min(last)];
        let span = Span::of(used.iter().copied());
        if used.iter().all(|entry| entry.to_bits() == used[0].to_bits()) {
            return self.constant(used[0]);
        }
        if span.count().is_some()
            && places.count() == Some(used.len() as f64)
            && used.is_sorted_by(|a, b| a + 1.0 == *b)
        {
            return self.with(Op::Add, index, used[0] - places.low);
        }
        let table = self.table(table);
        self.intern(Expression::Lookup(table, index), span)
    }

    pub fn rank(&mut self, table: Arc<[f64]>, number: Node) -> Node {
        let span = self.span(number);
        let (low, high) = (if span.may_be_nan { 0.0 } else { rank(&table, span.low) }, rank(&table, span.high));
        if low == high {
            return self.constant(low);
        }
        self.tabulated([number; 3], true, |[number, ..]| rank(&table, number)).unwrap_or_else(|| {
            let table = self.table(table);
            self.intern(Expression::Rank(table, number), Span::whole(low, high))
        })
    }

    fn table(&mut self, table: Arc<[f64]>) -> u32 {
        self.tables.iter().position(|known| Arc::ptr_eq(known, &table) || *known == table).unwrap_or_else(|| {
            self.tables.push(table);
            self.tables.len() - 1
        }) as u32
    }

    /// The operation on a node and a constant.
    pub fn with(&mut self, op: Op, node: Node, constant: f64) -> Node {
        let constant = self.constant(constant);
        self.apply(op, &[node, constant])
    }

    pub fn select(&mut self, test: Node, yes: Node, no: Node) -> Node {
        self.apply(Op::Select, &[test, yes, no])
    }

    pub fn not(&mut self, flag: Node) -> Node {
        self.apply(Op::Subtract, &[Node::ONE, flag])
    }

    pub fn and(&mut self, first: Node, second: Node) -> Node {
        self.apply(Op::Min, &[first, second])
    }

    pub fn or(&mut self, first: Node, second: Node) -> Node {
        self.apply(Op::Max, &[first, second])
    }

    /// The nearest number from `low` to `high`, or `low` for NaN.
    pub fn clamp(&mut self, node: Node, low: f64, high: f64) -> Node {
        let low = self.constant(low);
        let raised = self.apply(Op::Max, &[low, node]);
        self.with(Op::Min, raised, high)
    }

    /// Whether the number is NaN, or not from `low` to `high`.
    pub fn is_outside(&mut self, node: Node, low: f64, high: f64) -> Node {
        let low = self.constant(low);
        let (above, below) = (self.apply(Op::LessEqual, &[low, node]), self.with(Op::LessEqual, node, high));
        let inside = self.and(above, below);
        self.not(inside)
    }

    /// Whether the number is not whole.
    pub fn is_fraction(&mut self, node: Node) -> Node {
        let floor = self.apply(Op::Floor, &[node]);
        let is_whole = self.apply(Op::Equal, &[floor, node]);
        self.not(is_whole)
    }
}
