//! Interval arithmetic, as more nodes: the lowest and highest value of each node while the action stays in a range.

use super::graph::{Expression, Graph, Node};
use super::op::Op;

pub(crate) struct Bounds(Vec<[Node; 2]>);

impl Bounds {
    /// Bounds `roots` and all that they need, while `varying` lies between the nodes `ends`.
    pub fn new(graph: &mut Graph, roots: &[Node], varying: Node, ends: [Node; 2]) -> Self {
        let (varies, is_needed) = (graph.dependents([varying]), graph.needed(roots.iter().copied(), |_| false));
        let mut bounds: Vec<_> = graph.nodes().map(|node| [node; 2]).collect();
        for node in graph.nodes().filter(|node| varies[node.index()] && is_needed[node.index()]) {
            let span = graph.span(node);
            let has_nan = graph.operands(node).any(|operand| graph.span(operand).may_be_nan);
            let found = if node == varying {
                Some(ends)
            } else if has_nan {
                None
            } else {
                bound(graph, node, &bounds)
            };
            bounds[node.index()] = match found {
                // A node keeps within its span, which may be closer than intervals can tell.
                Some(found) => found.map(|end| graph.clamp(end, span.low, span.high)),
                None => [span.low, span.high].map(|end| graph.constant(end)),
            };
        }
        Self(bounds)
    }

    pub fn of(&self, node: Node) -> [Node; 2] {
        self.0[node.index()]
    }
}

fn bound(graph: &mut Graph, node: Node, bounds: &[[Node; 2]]) -> Option<[Node; 2]> {
    let (op, [a, b, c]) = match graph.expression(node) {
        Expression::Apply(op, operands) if !graph.span(node).may_be_nan => {
            (op, operands.map(|node| bounds[node.index()]))
        }
        Expression::Rank(table, of) => {
            return Some(bounds[of.index()].map(|end| graph.rank(graph.tables[table as usize].clone(), end)));
        }
        Expression::Lookup(table, at) => {
            let (table, [low, high]) = (graph.tables[table as usize].clone(), bounds[at.index()]);
            let ends = if table.is_sorted() {
                Some([low, high])
            } else {
                table.iter().rev().is_sorted().then_some([high, low])
            };
            return Some(ends?.map(|end| graph.lookup(table.clone(), end)));
        }
        _ => return None,
    };
    let each =
        |graph: &mut Graph, op: Op, a: [Node; 2], b: [Node; 2]| [0, 1].map(|end| graph.apply(op, &[a[end], b[end]]));
    let flipped = |[low, high]: [Node; 2]| [high, low];
    let corners = |graph: &mut Graph| {
        let all = [each(graph, op, a, b), each(graph, op, a, flipped(b))].concat();
        [Op::Min, Op::Max].map(|best| all.iter().fold(all[0], |found, &corner| graph.apply(best, &[found, corner])))
    };
    let (is_positive, exponent) = (graph.span(a[0]).low >= 0.0, graph.value(b[0]).filter(|_| b[0] == b[1]));
    Some(match op {
        Op::Add | Op::Min | Op::Max => each(graph, op, a, b),
        Op::Subtract => each(graph, op, a, flipped(b)),
        Op::Less | Op::LessEqual => each(graph, op, flipped(a), b),
        Op::Equal => {
            let (below, above) = (graph.apply(Op::LessEqual, &[a[0], b[1]]), graph.apply(Op::LessEqual, &[b[0], a[1]]));
            let (at_most, at_least) =
                (graph.apply(Op::LessEqual, &[a[1], b[0]]), graph.apply(Op::LessEqual, &[b[1], a[0]]));
            [graph.and(at_most, at_least), graph.and(below, above)]
        }
        Op::Multiply => corners(graph),
        Op::Divide => {
            let (below, above) = (graph.with(Op::Less, b[1], 0.0), graph.apply(Op::Less, &[Node::ZERO, b[0]]));
            let (is_monotone, found) = (graph.or(below, above), corners(graph));
            let any = [f64::NEG_INFINITY, f64::INFINITY].map(|end| graph.constant(end));
            [0, 1].map(|end| graph.select(is_monotone, found[end], any[end]))
        }
        Op::Power if is_positive && let Some(exponent) = exponent => {
            each(graph, op, if exponent < 0.0 { flipped(a) } else { a }, b)
        }
        Op::Abs => {
            let negated = each(graph, Op::Subtract, [Node::ZERO; 2], flipped(a));
            each(graph, Op::Max, a, negated)
        }
        Op::Select if graph.span(a[0]).low >= 0.0 => {
            let is_open = graph.apply(Op::Less, &a);
            let either = [(0, Op::Min), (1, Op::Max)].map(|(end, best)| graph.apply(best, &[b[end], c[end]]));
            [0, 1].map(|end| {
                let chosen = graph.select(a[0], b[end], c[end]);
                graph.select(is_open, either[end], chosen)
            })
        }
        _ if op.is_increasing() => a.map(|end| graph.apply(op, &[end])),
        _ => return None,
    })
}
