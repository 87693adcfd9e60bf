//! A problem as guarded commands, in modules that run side by side. This is the form of the PRISM language.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::form::Fault;
use super::graph::{Expression, Graph, Node};
use super::op::{Op, Span};
use crate::space::{Product, Variable};
use crate::support::{Result, invalid};

/// The chances of a command may miss a sum of 1 by this much, as in PRISM.
const SUM_ERROR: f64 = 1e-5;
/// The most work, in nodes, that goes into finding the states which satisfy a condition.
const MOST_SEARCH: usize = 200_000_000;

/// One outcome of a command.
#[derive(Clone, Debug)]
pub struct Update {
    /// Its probability.
    pub chance: Node,
    /// The index of each variable that changes, with its next code.
    pub assignments: Vec<(usize, Node)>,
}

/// What a module may do where the guard is true.
#[derive(Clone, Debug)]
pub struct Command {
    /// The module that it belongs to.
    pub module: String,
    /// A command without a label runs alone. One with a label runs together with one command of every other module that
    /// uses that label.
    pub label: Option<String>,
    /// Where it is enabled.
    pub guard: Node,
    /// Its outcomes.
    pub updates: Vec<Update>,
    /// What must not happen where it runs.
    pub faults: Vec<Fault>,
    /// Where it stands in the source, for messages.
    pub place: String,
}

/// Variables and commands, from which [`Model::from_commands`](crate::Model::from_commands) lists a model.
///
/// Each way to run commands is one action. A state in which none can run is a deadlock, and stays as it is.
#[derive(Clone, Debug)]
pub struct Commands {
    pub(crate) graph: Graph,
    pub(crate) variables: Vec<Variable>,
    pub(crate) inputs: Vec<Node>,
    pub(crate) commands: Vec<Command>,
    /// The states that episodes begin in are those where this is true.
    pub start: Node,
    /// Where this is true, the episode is over.
    pub is_terminal: Node,
    /// What a terminal state is worth.
    pub terminal_reward: Node,
    /// The reward of every action of a state.
    pub state_reward: Node,
    /// The further reward of the actions with each label, or with none.
    pub action_rewards: HashMap<Option<String>, Node>,
    /// Assignments that every step makes, beside those of its commands.
    pub every_step: Vec<(usize, Node)>,
    /// What must not happen in any state.
    pub faults: Vec<Fault>,
}

impl Default for Commands {
    fn default() -> Self {
        let (variables, inputs, commands, action_rewards, every_step, faults) = Default::default();
        let (graph, [is_terminal, terminal_reward, state_reward]) = (Graph::new(), [Node::ZERO; 3]);
        Self {
            graph,
            variables,
            inputs,
            commands,
            start: Node::ONE,
            is_terminal,
            terminal_reward,
            state_reward,
            action_rewards,
            every_step,
            faults,
        }
    }
}

impl Commands {
    /// Adds a variable, and returns its index and its code.
    pub fn add_variable(&mut self, variable: Variable) -> (usize, Node) {
        let code = self.graph.input(variable.codes().start as f64, variable.codes().end as f64 - 1.0);
        self.variables.push(variable);
        self.inputs.push(code);
        (self.inputs.len() - 1, code)
    }

    /// A constant.
    pub fn constant(&mut self, value: f64) -> Node {
        self.graph.constant(value)
    }

    /// The value of `node`, if it is a constant.
    pub fn value(&self, node: Node) -> Option<f64> {
        self.graph.value(node)
    }

    /// An operation on as many operands as it takes. Nothing is a fault here, and a division by zero gives 0.
    pub fn apply(&mut self, op: Op, operands: &[Node]) -> Node {
        self.graph.apply(op, operands)
    }

    /// How many nodes there are.
    pub fn size(&self) -> usize {
        self.graph.len()
    }

    /// Adds a command. Where it runs, its chances must sum to 1, and its variables must stay in their ranges.
    pub fn add(&mut self, mut command: Command) {
        let (graph, Command { updates, faults, place, .. }) = (&mut self.graph, &mut command);
        let mut fail = |when: Node, message: &dyn Fn() -> String, shown: Node| {
            faults.extend((when != Node::ZERO).then(|| Fault {
                when,
                message: format!("{place}: {}", message()),
                shown,
            }));
        };
        let sum = updates.iter().fold(Node::ZERO, |sum, update| graph.apply(Op::Add, &[sum, update.chance]));
        for Update { chance, assignments } in updates {
            fail(graph.is_outside(*chance, 0.0, f64::MAX), &|| "{} cannot be a probability".into(), *chance);
            let is_possible = graph.apply(Op::Less, &[Node::ZERO, *chance]);
            for &(index, code) in &*assignments {
                let (variable, codes) = (&self.variables[index], self.variables[index].codes());
                let is_outside = graph.is_outside(code, codes.start as f64, codes.end as f64 - 1.0);
                let message =
                    || format!("the next {} is {{}}, but it must be {}", variable.name(), variable.describe());
                fail(graph.and(is_possible, is_outside), &message, code);
            }
            assignments.retain(|&(index, code)| code != self.inputs[index]);
            *chance = graph.apply(Op::Divide, &[*chance, sum]);
        }
        let is_off = graph.is_outside(sum, 1.0 - SUM_ERROR, 1.0 + SUM_ERROR);
        fail(is_off, &|| "the probabilities sum to {}; they must sum to 1".into(), sum);
        self.commands.push(command);
    }

    /// The commands that make actions together: for each label, those of each module that uses it. A command without a
    /// label stands alone.
    pub(crate) fn groups(&self) -> Vec<Vec<Vec<u32>>> {
        let mut groups = IndexMap::<_, IndexMap<&str, Vec<u32>>>::new();
        for (command, index) in self.commands.iter().zip(0..) {
            groups
                .entry(command.label.as_deref().ok_or(index))
                .or_default()
                .entry(&command.module)
                .or_default()
                .push(index);
        }
        groups.into_values().map(|modules| modules.into_values().collect()).collect()
    }

    /// Whether none of the commands so far can run.
    pub fn is_deadlock(&mut self) -> Node {
        let mut can_run = Node::ZERO;
        for modules in self.groups() {
            let all = modules.iter().fold(Node::ONE, |all, own| {
                let any = own.iter().fold(Node::ZERO, |any, &at| self.graph.or(any, self.commands[at as usize].guard));
                self.graph.and(all, any)
            });
            can_run = self.graph.or(can_run, all);
        }
        self.graph.not(can_run)
    }

    /// The keys of the states in which episodes begin, rising. Ranges are halved until intervals can tell.
    pub(crate) fn starts(&self, product: &Product) -> Result<Vec<u128>> {
        let is_needed = self.graph.needed([self.start], |_| false);
        let nodes: Vec<_> = self.graph.nodes().filter(|node| is_needed[node.index()]).collect();
        let (mut spans, mut starts, mut work) = (self.graph.spans.clone(), Vec::new(), 0);
        let mut boxes = vec![Vec::from_iter(self.inputs.iter().map(|&input| self.graph.span(input)))];
        while let Some(mut ranges) = boxes.pop() {
            work += nodes.len() + ranges.len();
            if work > MOST_SEARCH {
                invalid!("there are too many initial states, or they are too hard to find; give each variable a value");
            }
            self.inputs.iter().zip(&ranges).for_each(|(input, &range)| spans[input.index()] = range);
            nodes.iter().for_each(|&node| spans[node.index()] = self.span_among(node, &spans));
            match ranges.iter().position(|range| range.low < range.high) {
                _ if spans[self.start.index()].high == 0.0 => {}
                None => starts.push(product.key(&Vec::from_iter(ranges.iter().map(|range| range.low as i64)))),
                Some(wide) => {
                    let (mut upper, middle) = (ranges.clone(), (0.5 * (ranges[wide].low + ranges[wide].high)).floor());
                    (ranges[wide].high, upper[wide].low) = (middle, middle + 1.0);
                    boxes.extend([upper, ranges]);
                }
            }
        }
        Ok(starts)
    }

    /// What `node` can be, given what its operands can. It is exact where they are.
    fn span_among(&self, node: Node, spans: &[Span]) -> Span {
        let sure = |node: Node| Some(spans[node.index()]).filter(|span| span.low >= span.high);
        let number = |span: Span| if span.may_be_nan { f64::NAN } else { span.low };
        match self.graph.expression(node) {
            Expression::Constant(bits) => Span::of([f64::from_bits(bits)]),
            Expression::Input(_) => spans[node.index()],
            Expression::Apply(op, operands) => match operands.map(sure) {
                [Some(a), Some(b), Some(c)] => Span::of([op.of([a, b, c].map(number))]),
                _ if operands.into_iter().any(|node| spans[node.index()].may_be_nan) => self.graph.span(node),
                _ => op.span(operands.map(|node| spans[node.index()])),
            },
            Expression::Lookup(table, at) if let Some(at) = sure(at) => {
                Span::of([super::graph::entry(&self.graph.tables[table as usize], at.low)])
            }
            _ => self.graph.span(node),
        }
    }
}
