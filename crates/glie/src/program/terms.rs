//! A reward as a sum of terms, so that each can be paid as soon as it is known, and what it depends on forgotten.

use std::collections::BTreeMap;

use super::graph::{Expression, Graph, Node};
use super::op::Op;

/// A longer sum is kept whole, since each partial sum holds a copy.
const MOST_TERMS: usize = 512;

/// Each term with its factor.
type Sum = BTreeMap<Node, f64>;

/// Nodes that add up to `reward`, but for rounding. A part that no draw affects stays whole.
pub(super) fn terms(graph: &mut Graph, reward: Node) -> Vec<Node> {
    let is_random = graph.dependents(graph.draws.iter().map(|draw| draw.node));
    let is_needed = graph.needed([reward], |node| parts(graph, node).is_empty() || !is_random[node.index()]);
    let mut sums = BTreeMap::<Node, Sum>::new();
    for node in graph.nodes().filter(|node| is_needed.get(node.index()) == Some(&true)) {
        let mut sum = Sum::new();
        match (graph.selection(node), parts(graph, node)) {
            _ if !is_random[node.index()] => {}
            // What both arms share does not depend on the test, as in `if failed: cost += 10`.
            (Some([test, yes, no]), _) => {
                sum.extend(sums[&yes].iter().filter(|&(term, factor)| sums[&no].get(term) == Some(factor)));
                let [yes, no] = [yes, no].map(|arm| {
                    let own = sums[&arm].iter().filter(|(term, _)| !sum.contains_key(term));
                    own.map(|(&term, &factor)| graph.with(Op::Multiply, term, factor)).collect::<Vec<_>>()
                });
                for (own, test) in [(yes, test), (no, graph.with(Op::Equal, test, 0.0))] {
                    own.into_iter()
                        .for_each(|term| *sum.entry(graph.select(test, term, Node::ZERO)).or_default() += 1.0);
                }
            }
            (None, parts) => {
                for (part, weight) in parts {
                    sums[&part].iter().for_each(|(&term, factor)| *sum.entry(term).or_default() += weight * factor);
                }
            }
        }
        sums.insert(node, if sum.is_empty() || sum.len() > MOST_TERMS { Sum::from([(node, 1.0)]) } else { sum });
    }
    sums[&reward].iter().map(|(&term, &factor)| graph.with(Op::Multiply, term, factor)).collect()
}

/// The nodes that `node` is a weighted sum of, or a choice between.
fn parts(graph: &Graph, node: Node) -> Vec<(Node, f64)> {
    let Expression::Apply(op, [a, b, c]) = graph.expression(node) else { return Vec::new() };
    match (op, graph.value(a), graph.value(b)) {
        (Op::Add, ..) => vec![(a, 1.0), (b, 1.0)],
        (Op::Subtract, ..) => vec![(a, 1.0), (b, -1.0)],
        (Op::Multiply, Some(factor), _) => vec![(b, factor)],
        (Op::Multiply, _, Some(factor)) => vec![(a, factor)],
        (Op::Divide, _, Some(divisor)) if divisor != 0.0 => vec![(a, 1.0 / divisor)],
        (Op::Select, ..) => vec![(b, 1.0), (c, 1.0)],
        _ => Vec::new(),
    }
}
