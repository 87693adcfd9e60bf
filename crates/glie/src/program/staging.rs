//! Cutting a program before each draw, so that its draws can be summed out one at a time.
//!
//! Whatever is still needed at a cut is an intermediate state, which many states and actions may share. The first is
//! the post-decision state. Each cut is the set of whole numbers with the fewest combinations that still decides the
//! rest of the program, which is a minimum vertex cut in its graph.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::draw::Distribution;
use super::form::Program;
use super::graph::{Draw, Expression, Graph, Node};
use super::op::Op;
use super::radix::Radix;
use super::terms::terms;
use super::thresholds::thresholds;
use crate::space::Product;
use crate::support::{Result, invalid, limits, reachable};

/// The intermediate state before a draw, with the draw and what is paid once it is made.
#[derive(Clone, Debug)]
pub(crate) struct Cut {
    pub nodes: Vec<Node>,
    pub draw: Draw,
    pub reward: Node,
}

/// A program in stages. A reward of infinity stands for a fault.
#[derive(Clone, Debug)]
pub(crate) struct Staging {
    pub graph: Graph,
    /// What is paid before any draw.
    pub reward: Node,
    /// There is at least one.
    pub cuts: Vec<Cut>,
    /// Whether the episode is over, and then the code of each variable.
    pub last: Vec<Node>,
}

const UNCUT: u64 = 1 << 40;

impl Staging {
    /// Rewards are multiplied by `sign`.
    pub fn new(program: &Program, sign: f64) -> Result<Self> {
        let mut graph = program.body.graph.clone();
        let mut faults: Vec<_> = program.body.faults.iter().map(|fault| fault.when).collect();
        let mut terms = terms(&mut graph, program.reward);
        faults.extend(terms.iter().map(|&term| graph.is_outside(term, -limits::REWARD, limits::REWARD)));
        // The state after the end does not matter, and must not keep a copied variable from being seen as one.
        let running = |&node: &Node| match graph.selection(node) {
            Some([test, _, otherwise]) if test == program.terminated => otherwise,
            _ => node,
        };
        let last: Vec<_> = std::iter::once(program.terminated).chain(program.next.iter().map(running)).collect();
        let mut draws = ordered_draws(&mut graph, &[&terms[..], &faults, &last].concat())?.into_iter();

        let mut staging = Self { graph, reward: Node::ZERO, cuts: Vec::new(), last };
        let mut known = program.body.inputs.clone();
        loop {
            let graph = &mut staging.graph;
            let is_known = computable(graph, &known);
            let [paid, failed] = [(&mut terms, Op::Add), (&mut faults, Op::Max)].map(|(nodes, op)| {
                let ready: Vec<_> = nodes.extract_if(.., |node| is_known[node.index()]).collect();
                ready.into_iter().fold(Node::ZERO, |all, node| graph.apply(op, &[all, node]))
            });
            let (infinite, paid) = (graph.constant(f64::INFINITY), graph.with(Op::Multiply, paid, sign));
            let reward = graph.select(failed, infinite, paid);
            *staging.cuts.last_mut().map_or(&mut staging.reward, |cut| &mut cut.reward) = reward;

            let later = draws.as_slice().iter().flat_map(|draw| draw.parameters.iter().chain([&draw.is_reached]));
            let roots: Vec<_> = terms.iter().chain(&faults).chain(&staging.last).chain(later).copied().collect();
            let Some(draw) = draws.next() else { return Ok(staging) };
            let nodes = smallest_cut(graph, &known, &roots);
            if Radix::of(graph, &nodes).is_none() {
                invalid!("too much has to be remembered at {} to list its outcomes; use learn or simulate", draw.name);
            }
            known = nodes.iter().copied().chain([draw.node]).collect();
            staging.cuts.push(Cut { nodes, draw, reward: Node::ZERO });
        }
    }
}

impl Staging {
    /// The keys of the next states, with the variables in this order. An ending has a key past all of theirs.
    pub fn last_radix(&self, product: &Product, order: impl DoubleEndedIterator<Item = usize>) -> Radix {
        let digit = |index: usize| {
            let variable = &product.variables()[index];
            (self.last[1 + index], variable.codes().start as f64, variable.size() as f64)
        };
        Radix::new(std::iter::once((self.last[0], 0.0, 2.0)).chain(order.map(digit)))
            .expect("the keys of the states fit")
    }
}

/// The draws that `roots` depend on, each after those that its outcomes depend on.
fn ordered_draws(graph: &mut Graph, roots: &[Node]) -> Result<Vec<Draw>> {
    let is_used = graph.needed(roots.iter().copied(), |_| false);
    let mut waiting: Vec<_> = graph.draws.iter().filter(|draw| is_used[draw.node.index()]).cloned().collect();
    let continuous = |draw: &Draw| {
        invalid!(
            "{} is continuous, so its outcomes cannot be listed. The model can be learned and simulated. To solve it, \
             draw from a few values in its place, as in rng.choice(values, p=chances)",
            draw.name
        )
    };
    for draw in waiting.iter_mut().filter(|draw| draw.distribution.is_continuous()) {
        let is_uniform = draw.distribution == Distribution::Uniform;
        let Some(found) = is_uniform.then(|| thresholds(graph, draw.node, roots, &is_used)).flatten() else {
            return continuous(draw);
        };
        draw.parameters = found;
    }
    let is_wide = |draw: &&Draw| graph.span(draw.node).high > limits::DRAW as f64;
    if let Some(draw) = waiting.iter().find(is_wide) {
        invalid!("{} has too many outcomes to list; use learn or simulate, which list none", draw.name);
    }
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let waits = graph.dependents(waiting.iter().map(|draw| draw.node));
        let is_ready = |draw: &Draw| !draw.parameters.iter().chain([&draw.is_reached]).any(|node| waits[node.index()]);
        let Some(first) = waiting.iter().position(is_ready) else { return continuous(&waiting[0]) };
        ordered.push(waiting.remove(first));
    }
    if ordered.is_empty() {
        let (node, name) = (graph.input(0.0, 0.0), String::new());
        let (distribution, parameters) = (Distribution::Integers, vec![Node::ONE]);
        ordered.push(Draw { distribution, parameters, is_reached: Node::ONE, node, name, shown: node, shares: None });
    }
    Ok(ordered)
}

/// Which nodes follow from `known` without a further draw.
fn computable(graph: &Graph, known: &[Node]) -> Vec<bool> {
    let mut is_known = vec![false; graph.len()];
    known.iter().for_each(|node| is_known[node.index()] = true);
    for node in graph.nodes() {
        let is_given = matches!(graph.expression(node), Expression::Input(_) | Expression::Draw(_));
        is_known[node.index()] |= !is_given && graph.operands(node).all(|operand| is_known[operand.index()]);
    }
    is_known
}

/// The nodes with the fewest combinations that follow from `known`, and stand between it and `roots`. Of several such
/// sets it takes the one that leaves the least to compute later.
fn smallest_cut(graph: &Graph, known: &[Node], roots: &[Node]) -> Vec<Node> {
    let is_known = computable(graph, known);
    let is_used_later = graph.needed(roots.iter().copied(), |node| is_known[node.index()]);
    let is_needed = graph.needed(roots.iter().copied(), |node| known.contains(&node));
    let is_candidate = |node: &Node| is_known[node.index()] && is_needed[node.index()] && graph.value(*node).is_none();

    // Flow enters a node at the place 2i + 2, and leaves it at the next.
    let (source, sink, enter) = (0, 1, |node: Node| 2 * node.0 + 2);
    let mut network = DiGraph::<(), u64>::from_edges([(sink, sink, 0)]);
    for node in graph.nodes().filter(is_candidate) {
        let bits = graph.span(node).count().map_or(UNCUT, |count| (1024.0 * count.log2()) as u64 + 1);
        network.extend_with_edges([(enter(node), enter(node) + 1, bits)]);
        network.extend_with_edges(is_used_later[node.index()].then_some((enter(node) + 1, sink, UNCUT)));
        match known.contains(&node) {
            true => network.extend_with_edges([(source, enter(node), UNCUT)]),
            false => network.extend_with_edges(
                graph.operands(node).filter(is_candidate).map(|from| (enter(from) + 1, enter(node), UNCUT)),
            ),
        }
    }
    let (flow, flows) = dinics(&network, source.into(), sink.into());
    if flow >= UNCUT {
        return known.to_vec();
    }
    let with_room_into = |place: usize| {
        let edges = |direction| network.edges_directed(NodeIndex::new(place), direction);
        let forward = edges(petgraph::Incoming).filter(|edge| flows[edge.id().index()] < *edge.weight());
        let back = edges(petgraph::Outgoing).filter(|edge| flows[edge.id().index()] > 0);
        forward
            .map(|edge| edge.source().index())
            .chain(back.map(|edge| edge.target().index()))
            .collect::<Vec<_>>()
            .into_iter()
    };
    let reaches_sink = reachable(network.node_count(), std::iter::once(sink as usize), with_room_into);
    let is_cut = |&node: &Node| reaches_sink[enter(node) as usize + 1] && !reaches_sink[enter(node) as usize];
    graph.nodes().filter(is_candidate).filter(is_cut).collect()
}
