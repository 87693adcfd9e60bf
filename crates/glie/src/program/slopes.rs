//! Interval slopes, as more nodes: how much a node can change from one action to the next, within a range of actions.

use super::bounds::Bounds;
use super::graph::{Expression, Graph, Node};
use super::op::Op;

type Interval = [Node; 2];

struct Slopes<'a> {
    graph: &'a mut Graph,
    bounds: &'a Bounds,
    found: Vec<Option<Interval>>,
    is_valid: Node,
}

/// The slope of `root` as `varying` rises by 1, and whether that holds, which it does not across a jump or a pole.
/// There is none if an operation has no rule.
pub(crate) fn slope(graph: &mut Graph, bounds: &Bounds, root: Node, varying: Node) -> Option<(Interval, Node)> {
    let (varies, is_needed) = (graph.dependents([varying]), graph.needed([root], |_| false));
    let found = varies.iter().map(|&varies| (!varies).then_some([Node::ZERO; 2])).collect();
    let mut slopes = Slopes { graph, bounds, found, is_valid: Node::ONE };
    for node in slopes.graph.nodes().filter(|node| varies[node.index()] && is_needed[node.index()]) {
        slopes.found[node.index()] = if node == varying { Some([Node::ONE; 2]) } else { slopes.of(node) };
    }
    Some((slopes.found[root.index()]?, slopes.is_valid))
}

impl Slopes<'_> {
    fn each(&mut self, op: Op, a: Interval, b: Interval) -> Interval {
        [0, 1].map(|end| self.graph.apply(op, &[a[end], b[end]]))
    }

    fn hull(&mut self, a: Interval, b: Interval) -> Interval {
        [self.graph.apply(Op::Min, &[a[0], b[0]]), self.graph.apply(Op::Max, &[a[1], b[1]])]
    }

    /// The interval between two numbers in either order.
    fn between(&mut self, [a, b]: Interval) -> Interval {
        self.hull([a; 2], [b; 2])
    }

    fn times(&mut self, a: Interval, b: Interval) -> Interval {
        if [a, b].contains(&[Node::ZERO; 2]) {
            return [Node::ZERO; 2];
        }
        let [first, second] = b.map(|end| {
            let products = self.each(Op::Multiply, a, [end; 2]);
            self.between(products)
        });
        self.hull(first, second)
    }

    fn require(&mut self, flag: Node) {
        self.is_valid = self.graph.and(self.is_valid, flag);
    }

    fn over(&mut self, a: Interval, [low, high]: Interval) -> Interval {
        let [is_above, is_below] = self.each(Op::Less, [Node::ZERO, high], [low, Node::ZERO]);
        let is_apart = self.graph.or(is_above, is_below);
        self.require(is_apart);
        let reciprocal = self.each(Op::Divide, [Node::ONE; 2], [high, low]);
        self.times(a, reciprocal)
    }

    fn of(&mut self, node: Node) -> Option<Interval> {
        let (op, [a, b, c]) = match self.graph.expression(node) {
            Expression::Apply(op, operands) => (op, operands),
            Expression::Lookup(table, at) if self.found[at.index()]? == [Node::ONE; 2] => {
                let steps: Vec<_> =
                    self.graph.tables[table as usize].windows(2).map(|pair| pair[1] - pair[0]).collect();
                let span = super::op::Span::of(steps.iter().copied());
                let is_monotone = steps.is_sorted() || steps.iter().rev().is_sorted();
                let ends = self.bounds.of(at).map(|end| self.graph.lookup(steps.as_slice().into(), end));
                return span.is_finite().then(|| {
                    if is_monotone {
                        self.between(ends)
                    } else {
                        [span.low, span.high].map(|end| self.graph.constant(end))
                    }
                });
            }
            _ => return None,
        };
        let ([x, y, own], dy) = ([a, b, node].map(|node| self.bounds.of(node)), self.found[b.index()]?);
        if op == Op::Select {
            let (otherwise, is_steady) = (self.found[c.index()]?, self.graph.apply(Op::Equal, &x));
            self.require(is_steady);
            return Some([0, 1].map(|end| self.graph.select(x[0], dy[end], otherwise[end])));
        }
        let dx = self.found[a.index()]?;
        Some(match op {
            Op::Add => self.each(op, dx, dy),
            Op::Subtract => self.each(op, dx, [dy[1], dy[0]]),
            Op::Multiply | Op::Divide => {
                let (first, second) = (self.times(dx, y), self.times(x, dy));
                if op == Op::Multiply {
                    return Some(self.each(Op::Add, first, second));
                }
                let rise = self.each(Op::Subtract, first, [second[1], second[0]]);
                let once = self.over(rise, y);
                self.over(once, y)
            }
            Op::Min | Op::Max => {
                let ([is_below, is_above], either) =
                    (self.each(Op::LessEqual, [x[1], y[1]], [y[0], x[0]]), self.hull(dx, dy));
                let (is_first, is_second) = if op == Op::Min { (is_below, is_above) } else { (is_above, is_below) };
                [0, 1].map(|end| {
                    let otherwise = self.graph.select(is_second, dy[end], either[end]);
                    self.graph.select(is_first, dx[end], otherwise)
                })
            }
            // The rest are the mean value theorem.
            Op::Log => self.over(dx, x),
            Op::Exp => self.times(dx, own),
            Op::Sqrt => {
                let twice = self.each(Op::Add, own, own);
                self.over(dx, twice)
            }
            Op::Power if self.graph.value(b).is_some() => {
                let (scaled, ratio) = (self.times(dx, y), self.over(own, x));
                self.times(scaled, ratio)
            }
            _ => return None,
        })
    }
}
