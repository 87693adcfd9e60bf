//! A uniform draw that is only compared with other numbers has as few outcomes as there are intervals between those.

use std::collections::BTreeMap;

use super::graph::{Expression, Graph, Node};
use super::op::Op;

/// The most thresholds of one draw, and the most forms of one node.
const MOST: usize = 4096;

/// `scale * draw + offset`, where neither depends on the draw.
type Affine = (Node, Node);

/// The values of `draw` at which anything that `is_used` can jump, and the nodes that jump there. There are none if one
/// of `roots` moves with the draw, or if they cannot be worked out.
pub(super) fn thresholds(graph: &mut Graph, draw: Node, roots: &[Node], is_used: &[bool]) -> Option<Vec<Node>> {
    let depends = graph.dependents([draw]);
    // The forms that each node may take, where those are known; and whether it moves with the draw, and not only jumps.
    let mut forms = BTreeMap::from([(draw, (Some(vec![(Node::ONE, Node::ZERO)]), true))]);
    let mut found = Vec::new();
    let later =
        graph.nodes().filter(|&node| node > draw && is_used.get(node.index()) == Some(&true) && depends[node.index()]);
    for node in later {
        let of = |node: Node| forms.get(&node).cloned().unwrap_or((Some(vec![(Node::ZERO, node)]), false));
        let moves = graph.operands(node).any(|operand| of(operand).1);
        let form = match graph.expression(node) {
            Expression::Apply(Op::Select, [test, yes, no]) if !of(test).1 => {
                (of(yes).0.zip(of(no).0).map(|(yes, no)| [yes, no].concat()), moves)
            }
            Expression::Apply(Op::Min | Op::Max, [a, b, _]) => {
                (of(a).0.zip(of(b).0).map(|(a, b)| [a, b].concat()), moves)
            }
            Expression::Apply(Op::Less | Op::LessEqual | Op::Equal, [a, b, _]) if moves => {
                let differences = combined(graph, Op::Subtract, &of(a).0?, &of(b).0?)?;
                found.extend(differences.into_iter().filter_map(|form| crossing(graph, form, 0.0)));
                (None, false)
            }
            Expression::Apply(op @ (Op::Floor | Op::Round), [a, ..]) if moves => {
                let (span, shift) = (graph.span(node), if op == Op::Round { 0.5 } else { 0.0 });
                let levels = 1..span.count().filter(|&count| count <= MOST as f64)? as u32;
                for form in of(a).0? {
                    found.extend(
                        levels.clone().filter_map(|level| crossing(graph, form, span.low + f64::from(level) - shift)),
                    );
                }
                (None, false)
            }
            Expression::Rank(table, a) if moves => {
                for form in of(a).0? {
                    found.extend(
                        graph.tables[table as usize].clone().iter().filter_map(|&level| crossing(graph, form, level)),
                    );
                }
                (None, false)
            }
            Expression::Apply(op, [a, b, _]) => {
                (of(a).0.zip(of(b).0).and_then(|(a, b)| combined(graph, op, &a, &b)), moves)
            }
            _ if moves => return None,
            _ => (None, false),
        };
        forms.insert(node, (form.0.filter(|forms| forms.len() <= 64), form.1));
    }
    found.sort_unstable();
    found.dedup();
    (found.len() <= MOST && !roots.iter().any(|root| forms.get(root).is_some_and(|form| form.1))).then_some(found)
}

/// The forms of an operation on any two forms, if they are all affine.
fn combined(graph: &mut Graph, op: Op, left: &[Affine], right: &[Affine]) -> Option<Vec<Affine>> {
    let mut combine = |(a, b): (Affine, Affine)| {
        let scales = match op {
            Op::Add | Op::Subtract => [a.0, b.0],
            Op::Multiply | Op::Divide if b.0 == Node::ZERO => [a.0, b.1],
            Op::Multiply if a.0 == Node::ZERO => [a.1, b.0],
            _ => return None,
        };
        Some((graph.apply(op, &scales), graph.apply(op, &[a.1, b.1])))
    };
    left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b))).map(&mut combine).collect()
}

/// Where a form reaches `level`, unless it is flat.
fn crossing(graph: &mut Graph, (scale, offset): Affine, level: f64) -> Option<Node> {
    let level = graph.constant(level);
    let rise = graph.apply(Op::Subtract, &[level, offset]);
    (scale != Node::ZERO).then(|| graph.apply(Op::Divide, &[rise, scale]))
}
