//! How the arrays of a factored backup are laid out, and whether they would be less work than stored rows.

use std::cmp::Reverse;

use crate::program::{Cut, Graph, Node, Radix};
use crate::steps::expansion::Stages;
use crate::support::limits;

/// The numbers of one cut. Those that its draw only copies come first, and make a *lane*. The others make a *row*.
pub(super) struct Shape {
    pub all: Radix,
    pub lanes: Radix,
    pub rows: Radix,
    /// The layout of the array after the draw.
    pub next: Radix,
}

pub(crate) struct Layout {
    /// The states, with their variables in the order that reads the first array from front to back.
    pub(super) states: Radix,
    pub(super) shapes: Vec<Shape>,
    /// About how many transitions there would be to store.
    pub transitions: f64,
    /// About what building it and a few backups cost, in the time that it takes to list one transition.
    pub work: f64,
    /// About how many bytes it needs.
    pub bytes: f64,
}

impl Layout {
    /// There is none if an array would be too long.
    pub fn new(stages: &Stages) -> Option<Self> {
        let (staging, graph, body) = (&stages.staging, &stages.staging.graph, &stages.program.body);
        let fits = |radix: &Radix| radix.size <= limits::TRANSITIONS as u128;
        let after = |stage: usize| staging.cuts.get(stage + 1).map_or(&staging.last, |cut| &cut.nodes);

        // The first array goes by the copied variables, so that a slab of states needs only a slab of it.
        let (mut lanes, rows) = split(graph, &staging.cuts[0], after(0));
        lanes.sort_by_key(|node| (!body.state().contains(node), *node == body.action()));
        let first = [&lanes[..], &rows].concat();
        let mut order: Vec<_> = (0..body.state().len()).collect();
        order.sort_by_cached_key(|&variable| {
            let depends = graph.dependents([body.state()[variable]]);
            first.iter().position(|node| depends[node.index()]).unwrap_or(usize::MAX)
        });
        let states = Radix::of(graph, &Vec::from_iter(order.iter().map(|&variable| body.state()[variable])))?;

        let (mut next, mut shapes) =
            (Some(staging.last_radix(&body.product, order.into_iter())).filter(fits)?, Vec::new());
        for (stage, cut) in staging.cuts.iter().enumerate().rev() {
            let (mut own, rows) = split(graph, cut, after(stage));
            own.sort_by_key(|&node| {
                Reverse(next.digits.iter().find(|digit| digit.node == node).map(|digit| digit.stride))
            });
            let own = if stage == 0 { &lanes } else { &own };
            let all = Radix::of(graph, &[&own[..], &rows].concat()).filter(fits)?;
            let next = std::mem::replace(&mut next, all.clone());
            shapes.insert(0, Shape { all, lanes: Radix::of(graph, own)?, rows: Radix::of(graph, &rows)?, next });
        }

        let (sizes, count) = (stages.sizes(), states.size as f64);
        let (mut work, mut bytes) = (0.5 * count * body.actions.len().min(100) as f64, 200.0 * count);
        for (stage, (shape, branching)) in shapes.iter().zip(&sizes.branching).enumerate() {
            let (edges, lanes) = (shape.rows.size as f64 * branching, shape.lanes.size as f64);
            work += edges + 0.1 * edges * lanes / lanes.min(8.0) + shape.all.size as f64;
            let slabs = if stage == 0 { slabs(&shape.lanes, &states).div_ceil(8) } else { 1 };
            bytes += 24.0 * edges + 8.0 * shape.all.size as f64 / slabs as f64;
            Some(()).filter(|()| edges <= limits::TRANSITIONS as f64)?;
        }
        Some(Self { states, shapes, transitions: count * sizes.pairs_per_state * sizes.outcomes_per_pair, work, bytes })
    }
}

/// How many combinations the variables have that come first both in the states and in the first lanes.
pub(super) fn slabs(lanes: &Radix, states: &Radix) -> usize {
    let shared = lanes.digits.iter().zip(&states.digits).take_while(|(lane, state)| lane.node == state.node);
    shared.map(|(digit, _)| digit.size as usize).product()
}

/// The numbers of a cut that reach the next unchanged and affect nothing else, and the others.
fn split(graph: &Graph, cut: &Cut, after: &[Node]) -> (Vec<Node>, Vec<Node>) {
    let is_copy = |node: &Node| cut.nodes.contains(node) && after.iter().filter(|later| *later == node).count() == 1;
    let computed = after.iter().filter(|node| !is_copy(node)).chain(&cut.draw.parameters);
    let roots = computed.copied().chain([cut.reward, cut.draw.is_reached]);
    let is_read = graph.needed(roots, |node| node == cut.draw.node || cut.nodes.contains(&node));
    cut.nodes.iter().partition(|node| is_copy(node) && !is_read[node.index()])
}
