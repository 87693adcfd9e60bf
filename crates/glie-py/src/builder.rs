//! Writing a program from Python. A node is its number.

use std::sync::Arc;

use glie::StepModel;
use glie::program::Node;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::label::labels;
use crate::policy::Policy;
use crate::runtime::Fallible;
use crate::steps::{Steps, Values, named, product};

fn nodes(numbers: Vec<u32>) -> Vec<Node> {
    numbers.into_iter().map(Node).collect()
}

/// Numbers that a program looks up, copied once.
#[pyclass(frozen, module = "glie._glie")]
pub struct Entries(Arc<[f64]>);

#[pymethods]
impl Entries {
    #[new]
    fn new(entries: PyReadonlyArray1<f64>) -> Self {
        Self(entries.as_array().iter().copied().collect())
    }
}

#[pyclass(module = "glie._glie")]
pub struct Builder(glie::program::Builder);

#[pymethods]
impl Builder {
    #[new]
    fn new(variables: Vec<(String, Values)>, actions: &Bound<PyAny>) -> Fallible<Self> {
        Ok(Self(glie::program::Builder::new(product(variables)?, labels(actions)?)?))
    }

    fn variable(&self, index: usize) -> u32 {
        self.0.variable(index).0
    }

    fn action(&self) -> u32 {
        self.0.action().0
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn reach(&mut self, is_reached: u32) {
        self.0.is_reached = Node(is_reached);
    }

    fn at(&mut self, place: String) {
        self.0.place = place;
    }

    fn constant(&mut self, value: f64) -> u32 {
        self.0.constant(value).0
    }

    fn span(&self, node: u32) -> (f64, f64) {
        self.0.span(Node(node))
    }

    fn apply(&mut self, op: &str, operands: Vec<u32>) -> Fallible<u32> {
        Ok(self.0.apply(named(op)?, &nodes(operands)).0)
    }

    fn fail(&mut self, when: u32, message: &str) {
        self.0.fail(Node(when), message, Node(when));
    }

    fn whole_within(&mut self, node: u32, low: f64, high: f64, message: &str) -> u32 {
        self.0.whole_within(Node(node), low, high, message).0
    }

    fn lookup(&mut self, table: &Entries, index: u32) -> u32 {
        self.0.lookup(table.0.clone(), Node(index)).0
    }

    fn rank(&mut self, table: &Entries, number: u32) -> u32 {
        self.0.rank(table.0.clone(), Node(number)).0
    }

    fn cases(&mut self, of: Vec<u32>) -> Option<(u32, Vec<Vec<f64>>)> {
        self.0.cases(&nodes(of)).map(|(number, columns)| (number.0, columns))
    }

    fn draw(&mut self, distribution: &str, parameters: Vec<u32>, name: &str) -> Fallible<u32> {
        Ok(self.0.draw(named(distribution)?, &nodes(parameters), name)?.0)
    }

    fn show(&mut self, shown: u32) {
        self.0.show(Node(shown));
    }

    fn code_of(&mut self, variable: usize, value: u32) -> Fallible<u32> {
        Ok(self.0.code_of(variable, Node(value))?.0)
    }

    fn place_among(&mut self, numbers: Vec<f64>, value: u32, message: &str) -> u32 {
        self.0.place_among(&numbers, Node(value), message).0
    }

    fn allow(&mut self, allowed: u32) {
        self.0.allow(Node(allowed));
    }

    fn finish(&self, next: Vec<u32>, reward: u32, terminated: u32) -> Fallible<Steps> {
        Ok(Steps(StepModel::compiled(self.0.clone().finish(&nodes(next), Node(reward), Node(terminated))?)))
    }

    fn finish_rule(&self, choice: u32) -> Fallible<Policy> {
        Ok(glie::Policy::of_rule(self.0.clone().finish_rule(Node(choice))?).into())
    }
}
