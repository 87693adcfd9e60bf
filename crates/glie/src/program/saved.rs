//! The saved form of a program.

use std::sync::Arc;

use super::draw::Distribution;
use super::form::{Body, Fault, Program, Rule};
use super::graph::{Draw, Expression, Graph, Node};
use super::op::{Op, Span};
use crate::space::{Labels, Product};
use crate::support::{saved_forms, saved_variants};

saved_forms! {
    Program { body: Body, allowed: Node, next: Vec<Node>, reward: Node, terminated: Node, is_faulty: Node }
    Rule { body: Body, choice: Node, is_faulty: Node }
    Body { graph: Graph, product: Product, actions: Labels, inputs: Vec<Node>, faults: Vec<Fault> }
    Fault { when: Node, message: String, shown: Node }
    Graph { expressions: Vec<Expression>, spans: Vec<Span>, tables: Vec<Arc<[f64]>>, draws: Vec<Draw>; known }
    Span { low: f64, high: f64, is_whole: bool, may_be_nan: bool }
    Draw {
        distribution: Distribution, parameters: Vec<Node>, is_reached: Node, node: Node, name: String, shown: Node,
        shares: Option<u32>,
    }
}

saved_variants! {
    Expression {
        Constant as "constant" (u64), Input as "input" (u32), Draw as "draw" (u32), Apply as "apply" (Op, [Node; 3]),
        Lookup as "lookup" (u32, Node), Rank as "rank" (u32, Node),
    }
}
