//! Finished programs.

use super::graph::{Graph, Node};
use crate::space::{Labels, Product};

/// Something that must not happen, such as a division by zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// It happens where this is true.
    pub when: Node,
    /// A `{}` in it stands for `shown`.
    pub message: String,
    /// The number that the message shows.
    pub shown: Node,
}

impl Fault {
    /// The first of `faults` that happens, in words, with the nodes that were computed before it.
    pub(crate) fn first(faults: &[Self], value: impl Fn(Node) -> f64) -> Option<(String, Node)> {
        let fault = faults.iter().find(|fault| value(fault.when) != 0.0)?;
        Some((fault.message.replace("{}", &value(fault.shown).to_string()), fault.when))
    }
}

/// What programs and rules share: expressions over a state and an action.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Body {
    pub graph: Graph,
    pub product: Product,
    pub actions: Labels,
    /// The code of each variable, and then the action's index.
    pub inputs: Vec<Node>,
    /// In the order in which they would happen.
    pub faults: Vec<Fault>,
}

impl Body {
    pub fn state(&self) -> &[Node] {
        &self.inputs[..self.inputs.len() - 1]
    }

    pub fn action(&self) -> Node {
        self.inputs[self.inputs.len() - 1]
    }

    pub fn any_fault(&mut self) -> Node {
        self.faults.iter().fold(Node::ZERO, |any, fault| self.graph.or(any, fault.when))
    }
}

/// One step of a problem. Make it with a [`Builder`](super::Builder), and give it to
/// [`StepModel::compiled`](crate::StepModel::compiled).
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub(crate) body: Body,
    /// It is also true where finding it out is a fault, so that the fault is met.
    pub(crate) allowed: Node,
    /// The code of each variable, always within its range.
    pub(crate) next: Vec<Node>,
    pub(crate) reward: Node,
    pub(crate) terminated: Node,
    pub(crate) is_faulty: Node,
}

/// A policy as a program, from a state to the index of an action.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub(crate) body: Body,
    pub(crate) choice: Node,
    pub(crate) is_faulty: Node,
}

impl Program {
    /// Where each unbounded distribution is cut, in words.
    pub(crate) fn cuts(&self) -> Vec<String> {
        let graph = &self.body.graph;
        let cut = graph.draws.iter().filter(|draw| draw.distribution.is_unbounded());
        let described = cut.map(|draw| match draw.parameters.iter().all(|&node| graph.value(node).is_some()) {
            true => format!("{} at {}", draw.name, graph.span(draw.shown).high),
            false => draw.name.clone(),
        });
        indexmap::IndexSet::<_>::from_iter(described).into_iter().collect()
    }
}
