//! Writing a program. What would be an error in Python becomes a fault, which stops a run only where it is reached.

use std::sync::Arc;

use super::code::Code;
use super::draw::Distribution;
use super::form::{Body, Fault, Program, Rule};
use super::graph::{Draw, Expression, Graph, Node};
use super::op::Op;
use crate::space::{Labels, Product};
use crate::support::{Result, invalid, limits};

/// A next value that misses a point of its grid by less than this share of the spacing has only been rounded.
const ON_GRID: f64 = 1e-9;
/// Chances may miss a sum of 1 by this much, as in NumPy.
const SUM_ERROR: f64 = 1.5e-8;
/// The most combinations that [`Builder::cases`] lists.
const MOST_CASES: f64 = 100_000.0;

/// Writes a [`Program`] or a [`Rule`].
///
/// ```
/// use glie::program::{Builder, Distribution, Node, Op, Product, Variable};
///
/// // Buy up to two items at 1 each. Each of two customers buys one, at 3, with chance 1/2.
/// let mut step = Builder::new(Product::new([Variable::range("stock", 0..3)?])?, glie::Labels::range(3))?;
/// let [two, three, half] = [2.0, 3.0, 0.5].map(|number| step.constant(number));
/// let held = step.apply(Op::Add, &[step.variable(0), step.action()]);
/// let fits = step.apply(Op::LessEqual, &[held, two]);
/// step.allow(fits);
/// let demand = step.draw(Distribution::Binomial, &[two, half], "demand")?;
/// let sold = step.apply(Op::Min, &[held, demand]);
/// let (left, takings) = (step.apply(Op::Subtract, &[held, sold]), step.apply(Op::Multiply, &[three, sold]));
/// let (next, profit) = (step.code_of(0, left)?, step.apply(Op::Subtract, &[takings, step.action()]));
/// let steps = glie::StepModel::compiled(step.finish(&[next], profit, Node::ZERO)?);
///
/// let average = glie::SolveSettings { average: true, ..Default::default() };
/// let solution = glie::solve(&steps.model(&mut Default::default())?, &average)?;
/// assert!((solution.gain().unwrap() - 2.0).abs() < 1e-9);
/// # Ok::<(), glie::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    body: Body,
    allowed: Node,
    /// What is written next happens only where this is true, as in one arm of a branch.
    pub is_reached: Node,
    /// Where it stands in the source, such as `line 4`, for messages.
    pub place: String,
}

impl Builder {
    /// An empty program over the states of `product`.
    pub fn new(product: Product, actions: Labels) -> Result<Self> {
        if actions.is_empty() {
            invalid!("there are no actions to choose from");
        }
        let mut graph = Graph::new();
        let codes =
            product.variables().iter().map(|variable| variable.codes()).chain(std::iter::once(0..actions.len() as i64));
        let inputs = codes.map(|codes| graph.input(codes.start as f64, codes.end as f64 - 1.0)).collect();
        let body = Body { graph, product, actions, inputs, faults: Vec::new() };
        Ok(Self { body, allowed: Node::ONE, is_reached: Node::ONE, place: String::new() })
    }

    /// The code of the variable with this index.
    pub fn variable(&self, index: usize) -> Node {
        self.body.state()[index]
    }

    /// The index of the action.
    pub fn action(&self) -> Node {
        self.body.action()
    }

    /// A constant.
    pub fn constant(&mut self, value: f64) -> Node {
        self.body.graph.constant(value)
    }

    /// The lowest and the highest value that `node` can have. They are equal only for a constant.
    pub fn span(&self, node: Node) -> (f64, f64) {
        let span = self.body.graph.span(node);
        if span.may_be_nan && span.low == span.high {
            (f64::NEG_INFINITY, f64::INFINITY)
        } else {
            (span.low, span.high)
        }
    }

    /// How many nodes there are.
    pub fn size(&self) -> usize {
        self.body.graph.len()
    }

    /// Makes it a fault to get here while `when` is true. A `{}` in the message stands for the value of `shown`.
    pub fn fail(&mut self, when: Node, message: &str, shown: Node) {
        let when = self.body.graph.and(self.is_reached, when);
        if when != Node::ZERO && self.body.faults.iter().all(|fault| fault.when != when) {
            let message = if self.place.is_empty() { message.into() } else { format!("{}: {message}", self.place) };
            self.body.faults.push(Fault { when, message, shown });
        }
    }

    /// Makes it a fault unless `node` is from `low` to `high`, and returns the nearest number that is.
    pub fn within(&mut self, node: Node, low: f64, high: f64, message: &str) -> Node {
        let is_outside = self.body.graph.is_outside(node, low, high);
        self.fail(is_outside, message, node);
        self.body.graph.clamp(node, low, high)
    }

    /// As [`within`](Self::within), for a whole number.
    pub fn whole_within(&mut self, node: Node, low: f64, high: f64, message: &str) -> Node {
        let is_fraction = self.body.graph.is_fraction(node);
        self.fail(is_fraction, message, node);
        let inside = self.within(node, low, high, message);
        self.body.graph.apply(Op::Floor, &[inside])
    }

    /// An operation on as many operands as it takes.
    pub fn apply(&mut self, op: Op, operands: &[Node]) -> Node {
        let (mut operands, infinite) = (operands.to_vec(), f64::INFINITY);
        match (op, &mut operands[..]) {
            (Op::Divide | Op::FloorDivide | Op::Modulo, [_, by]) => {
                let is_zero = self.body.graph.with(Op::Equal, *by, 0.0);
                self.fail(is_zero, "division by zero", *by);
            }
            (Op::Sqrt, [of]) => *of = self.within(*of, 0.0, infinite, "{} has no square root"),
            (Op::Log | Op::Log2 | Op::Log10, [of]) => {
                *of = self.within(*of, 0f64.next_up(), infinite, "{} has no logarithm")
            }
            (Op::Log1p, [of]) => *of = self.within(*of, (-1f64).next_up(), infinite, "1 + {} has no logarithm"),
            (Op::Power, [base, exponent]) if !self.body.graph.span(*exponent).is_whole => {
                let graph = &mut self.body.graph;
                let (is_negative, is_root) = (graph.with(Op::Less, *base, 0.0), graph.is_fraction(*exponent));
                let (is_complex, raised) = (graph.and(is_negative, is_root), graph.clamp(*base, 0.0, infinite));
                self.fail(is_complex, "{} is negative, so it has no fractional power", *base);
                *base = self.body.graph.select(is_root, raised, *base);
            }
            _ => {}
        }
        let result = self.body.graph.apply(op, &operands);
        match op {
            Op::Power | Op::Exp | Op::Expm1 => self.within(result, f64::MIN, f64::MAX, "the power is {}"),
            _ => result,
        }
    }

    /// The entry of `table` at `index`, which counts from 0.
    ///
    /// # Panics
    ///
    /// If the table is empty.
    pub fn lookup(&mut self, table: impl Into<Arc<[f64]>>, index: Node) -> Node {
        let table = table.into();
        let index = self.whole_within(index, 0.0, table.len() as f64 - 1.0, "the index {} is out of range");
        self.body.graph.lookup(table, index)
    }

    /// How many entries of the rising `table` are at most `number`.
    pub fn rank(&mut self, table: impl Into<Arc<[f64]>>, number: Node) -> Node {
        self.body.graph.rank(table.into(), number)
    }

    /// If `nodes` have few combinations of values: the number of the combination, and each node's value in each. Any
    /// function of them can then be a [`lookup`](Self::lookup).
    pub fn cases(&mut self, nodes: &[Node]) -> Option<(Node, Vec<Vec<f64>>)> {
        let graph = &mut self.body.graph;
        let is_source = |node: Node| {
            let is_entry = matches!(graph.expression(node), Expression::Lookup(..));
            graph.span(node).count().is_some_and(|count| !is_entry || count <= 2.0)
                || matches!(graph.expression(node), Expression::Draw(_))
        };
        let is_needed = graph.needed(nodes.iter().copied(), is_source);
        let is_varying = |&node: &Node| is_needed[node.index()] && is_source(node) && graph.value(node).is_none();
        let sources: Vec<_> = graph.nodes().filter(is_varying).collect();
        let counts: Vec<_> = sources.iter().map(|&node| graph.span(node).count()).collect::<Option<_>>()?;
        let cases = Some(counts.iter().product::<f64>()).filter(|&cases| cases <= MOST_CASES)? as usize;

        let code = Code::new(graph, &sources, nodes, None);
        let (mut registers, mut columns) = (code.registers::<1>(), vec![Vec::with_capacity(cases); nodes.len()]);
        for case in 0..cases {
            sources.iter().zip(&counts).zip(&mut registers).rev().fold(case, |rest, ((&source, &count), register)| {
                register[0] = graph.span(source).low + (rest % count as usize) as f64;
                rest / count as usize
            });
            code.run(&mut registers, None);
            columns.iter_mut().zip(&code.outputs).for_each(|(column, &output)| column.push(registers[output][0]));
        }
        let number = sources.iter().zip(counts).fold(Node::ZERO, |number, (&source, count)| {
            let shifted = graph.with(Op::Multiply, number, count);
            let digit = graph.with(Op::Subtract, source, graph.span(source).low);
            graph.apply(Op::Add, &[shifted, digit])
        });
        Some((number, columns))
    }

    /// A random number. Messages call it `name`.
    pub fn draw(&mut self, distribution: Distribution, parameters: &[Node], name: &str) -> Result<Node> {
        let (most, whole) = (limits::DRAW as f64, limits::WHOLE as f64);
        let chance = |this: &mut Self, p: Node, low: f64| this.within(p, low, 1.0, "{} cannot be the chance here");
        let parameters = match (distribution, parameters) {
            (Distribution::Categorical, [_, ..]) => {
                let sum = parameters.iter().fold(Node::ZERO, |sum, &p| self.body.graph.apply(Op::Add, &[sum, p]));
                self.within(sum, 1.0 - SUM_ERROR, 1.0 + SUM_ERROR, "the chances sum to {}; they must sum to 1");
                parameters.iter().map(|&p| self.within(p, 0.0, 2.0, "{} cannot be a chance")).collect()
            }
            (Distribution::Integers, &[count]) => {
                vec![self.whole_within(count, 1.0, whole, "there are {} numbers to draw from")]
            }
            (Distribution::Poisson, &[mean]) => vec![self.within(mean, 0.0, most / 4.0, "{} cannot be the mean here")],
            (Distribution::Binomial, &[n, p]) => {
                vec![self.whole_within(n, 0.0, whole, "there cannot be {} trials"), chance(self, p, 0.0)]
            }
            (Distribution::NegativeBinomial, &[n, p]) => {
                let n = self.within(n, f64::MIN_POSITIVE, most / 4.0, "there cannot be {} successes");
                // The least chance with which the tail is cut before the limit.
                let slope = self.body.graph.with(Op::Multiply, n, 2.0 / most);
                let least = self.body.graph.with(Op::Add, slope, 100.0 / most);
                let is_too_small = self.body.graph.apply(Op::Less, &[p, least]);
                self.fail(is_too_small, "the chance {} is too small", p);
                let p = chance(self, p, 0.0);
                vec![n, self.body.graph.apply(Op::Max, &[p, least])]
            }
            (Distribution::Gamma, &[shape]) => vec![self.within(shape, 0.0, whole, "{} cannot be the shape")],
            (Distribution::Uniform | Distribution::Normal, []) => Vec::new(),
            _ => invalid!("{name} cannot take {} parameters", parameters.len()),
        };
        let name = if self.place.is_empty() { name.into() } else { format!("{name} on {}", self.place) };
        Ok(self.add_draw(distribution, parameters, name, None))
    }

    fn add_draw(
        &mut self,
        distribution: Distribution,
        parameters: Vec<Node>,
        name: String,
        shares: Option<u32>,
    ) -> Node {
        let graph = &mut self.body.graph;
        let span = distribution.span(&Vec::from_iter(parameters.iter().map(|&node| graph.span(node))));
        let node = graph.intern(Expression::Draw(graph.draws.len() as u32), span);
        graph.draws.push(Draw {
            distribution,
            parameters,
            is_reached: self.is_reached,
            node,
            name,
            shown: node,
            shares,
        });
        node
    }

    /// Has messages show this value for the latest draw.
    pub fn show(&mut self, shown: Node) {
        self.body.graph.draws.last_mut().into_iter().for_each(|draw| draw.shown = shown);
    }

    /// The code of a next `value` of the variable with this index. On a grid, a value between two points goes to
    /// either, with the chances that keep its mean.
    pub fn code_of(&mut self, index: usize, value: Node) -> Result<Node> {
        let variable = self.body.product.variables()[index].clone();
        let message = format!("the next {} is {{}}, but it must be {}", variable.name(), variable.describe());
        let Some(numbers) = variable.numbers() else {
            if variable.listed().is_some() {
                invalid!("the values of {} are not all numbers, so give their codes", variable.name());
            }
            return Ok(self.whole_within(
                value,
                variable.codes().start as f64,
                variable.codes().end as f64 - 1.0,
                &message,
            ));
        };
        if !variable.is_grid() || numbers.len() == 1 {
            return Ok(self.place_among(&numbers, value, &message));
        }
        let (last, grid) = (numbers.len() - 1, Arc::<[f64]>::from(numbers));
        let (low, high) =
            (grid[0] - ON_GRID * (grid[1] - grid[0]), grid[last] + ON_GRID * (grid[last] - grid[last - 1]));
        let value = self.within(value, low, high, &message);
        let graph = &mut self.body.graph;
        let edges = grid.windows(2).map(|ends| ends[1] - ON_GRID * (ends[1] - ends[0]));
        let below = graph.rank(edges.collect(), value);
        let spacings = grid.windows(2).map(|ends| ends[1] - ends[0]).chain([f64::INFINITY]).collect();
        let (point, spacing) = (graph.lookup(grid, below), graph.lookup(spacings, below));
        let past = graph.apply(Op::Subtract, &[value, point]);
        let share = graph.apply(Op::Divide, &[past, spacing]);
        let is_on_grid = graph.with(Op::LessEqual, share, ON_GRID);
        let share = graph.select(is_on_grid, Node::ZERO, share);
        if share == Node::ZERO {
            return Ok(below);
        }
        let chances = vec![graph.not(share), share];
        let above = self.add_draw(Distribution::Categorical, chances, variable.name().into(), Some(index as u32));
        let code = self.body.graph.apply(Op::Add, &[below, above]);
        Ok(self.body.graph.clamp(code, 0.0, last as f64))
    }

    /// The place of `value` among `numbers`, which must hold it.
    ///
    /// # Panics
    ///
    /// If there are no numbers.
    pub fn place_among(&mut self, numbers: &[f64], value: Node, message: &str) -> Node {
        let mut order: Vec<_> = (0..numbers.len()).collect();
        order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        let (graph, sorted) = (&mut self.body.graph, Arc::from_iter(order.iter().map(|&place| numbers[place])));
        let rank = graph.rank(sorted[1..].into(), value);
        let nearest = graph.lookup(sorted, rank);
        let is_found = graph.apply(Op::Equal, &[nearest, value]);
        let is_missing = graph.not(is_found);
        self.fail(is_missing, message, value);
        self.body.graph.lookup(order.iter().map(|&place| place as f64).collect(), rank)
    }

    /// Allows only the actions for which `allowed` is true. Call it before the step itself is written.
    pub fn allow(&mut self, allowed: Node) {
        let is_faulty = self.body.any_fault();
        self.allowed = self.body.graph.or(allowed, is_faulty);
    }

    /// The program whose next state has these codes. Once `terminated` is true, the episode is over.
    pub fn finish(mut self, next: &[Node], reward: Node, terminated: Node) -> Result<Program> {
        let product = self.body.product.clone();
        if next.len() != product.variables().len() {
            invalid!("the next state has {} values, but there are {} variables", next.len(), product.variables().len());
        }
        let graph = &mut self.body.graph;
        if graph.dependents(graph.draws.iter().map(|draw| draw.node))[self.allowed.index()] {
            invalid!("whether an action is allowed cannot be random");
        }
        let goes_on = graph.with(Op::Equal, terminated, 0.0);
        let terminated = graph.not(goes_on);
        (self.is_reached, self.place) = (goes_on, String::new());
        let checked = |(&code, variable): (&Node, &crate::space::Variable)| {
            let (codes, message) = (variable.codes(), format!("{} has no value with the code {{}}", variable.name()));
            self.whole_within(code, codes.start as f64, codes.end as f64 - 1.0, &message)
        };
        let next = next.iter().zip(product.variables()).map(checked).collect();
        let is_faulty = self.body.any_fault();
        Ok(Program { body: self.body, allowed: self.allowed, next, reward, terminated, is_faulty })
    }

    /// The rule that takes the action whose index is `choice`.
    pub fn finish_rule(mut self, choice: Node) -> Result<Rule> {
        if !self.body.graph.draws.is_empty() || self.body.graph.dependents([self.action()])[choice.index()] {
            invalid!("a rule can depend only on the state");
        }
        self.is_reached = Node::ONE;
        let choice =
            self.whole_within(choice, 0.0, self.body.actions.len() as f64 - 1.0, "there is no action number {}");
        let is_faulty = self.body.any_fault();
        Ok(Rule { body: self.body, choice, is_faulty })
    }
}
