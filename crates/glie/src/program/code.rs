//! Running part of a graph on many inputs at once. Each register holds one number for each lane, so an instruction is
//! decoded once for all of them, and goes through SIMD.

use std::sync::Arc;

use rand::RngExt;

use super::draw::{Alias, Distribution};
use super::graph::{Expression, Graph, Node, entry, rank};
use super::op::Op;
use crate::support::{Rng, vectorised};

/// Enough lanes to hide the decoding, and few enough for the registers to stay in the first cache.
pub(crate) const LANES: usize = 64;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Lanes<const N: usize = LANES>(pub [f64; N]);

impl<const N: usize> std::ops::Deref for Lanes<N> {
    type Target = [f64; N];

    #[inline(always)]
    fn deref(&self) -> &[f64; N] {
        &self.0
    }
}

impl<const N: usize> std::ops::DerefMut for Lanes<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64; N] {
        &mut self.0
    }
}

pub(crate) type Register = usize;

#[derive(Clone, Debug)]
enum Instruction {
    Apply(Op, [u32; 3]),
    Lookup(Arc<[f64]>, u32),
    Rank(Arc<[f64]>, u32),
    Draw(Box<Sampler>),
}

#[derive(Clone, Debug)]
struct Sampler {
    distribution: Distribution,
    parameters: Vec<Register>,
    alias: Option<Alias>,
    high: f64,
}

/// The registers are the inputs in order, then the constants, and then one for each instruction.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    /// The first value of each register that no instruction writes.
    preset: Vec<f64>,
    instructions: Vec<Instruction>,
    /// So many instructions come first, and do not depend on the inputs that vary.
    fixed: usize,
    pub outputs: Vec<Register>,
}

impl Code {
    /// Computes `outputs` from `inputs`, which may be any nodes. Those from the place `varying` on change more often.
    pub fn new(graph: &Graph, inputs: &[Node], outputs: &[Node], varying: Option<usize>) -> Self {
        let mut places = vec![None; graph.len()];
        inputs.iter().zip(0u32..).for_each(|(input, place)| places[input.index()] = Some(place));
        let is_needed = graph.needed(outputs.iter().copied(), |node| places[node.index()].is_some());
        let varies = graph.dependents(inputs[varying.unwrap_or(inputs.len())..].iter().copied());
        let mut order: Vec<_> =
            graph.nodes().filter(|node| is_needed[node.index()] && places[node.index()].is_none()).collect();
        order.sort_by_key(|&node| (graph.value(node).is_none(), varies[node.index()]));
        order.iter().zip(inputs.len() as u32..).for_each(|(node, place)| places[node.index()] = Some(place));

        let place = |node: Node| places[node.index()].unwrap_or(0);
        let instruction = |&node: &Node| match graph.expression(node) {
            Expression::Constant(_) => None,
            Expression::Input(_) => unreachable!("every input that is needed is given"),
            Expression::Apply(op, operands) => Some(Instruction::Apply(op, operands.map(place))),
            Expression::Lookup(table, at) => Some(Instruction::Lookup(graph.tables[table as usize].clone(), place(at))),
            Expression::Rank(table, of) => Some(Instruction::Rank(graph.tables[table as usize].clone(), place(of))),
            Expression::Draw(draw) => {
                let (draw, high) = (&graph.draws[draw as usize], graph.span(node).high);
                let constants: Option<Vec<_>> = draw.parameters.iter().map(|&node| graph.value(node)).collect();
                let alias = constants.and_then(|constants| Alias::new(draw.distribution, &constants));
                let parameters = draw.parameters.iter().map(|&node| place(node) as Register).collect();
                Some(Instruction::Draw(Box::new(Sampler { distribution: draw.distribution, parameters, alias, high })))
            }
        };
        Self {
            preset: inputs
                .iter()
                .map(|&input| graph.span(input).low)
                .chain(order.iter().map_while(|&node| graph.value(node)))
                .collect(),
            instructions: order.iter().filter_map(instruction).collect(),
            fixed: order.iter().filter(|&&node| graph.value(node).is_none() && !varies[node.index()]).count(),
            outputs: outputs.iter().map(|&node| place(node) as Register).collect(),
        }
    }

    /// The value of every node, where `inputs` are as `given`.
    pub fn values(graph: &Graph, inputs: &[Node], given: &[f64]) -> impl Fn(Node) -> f64 + use<> {
        let code = Self::new(graph, inputs, &Vec::from_iter(graph.nodes()), None);
        let mut registers = code.registers::<1>();
        registers.iter_mut().zip(given).for_each(|(register, &value)| register[0] = value);
        code.run(&mut registers, None);
        move |node| registers[code.outputs[node.index()]][0]
    }

    pub fn registers<const N: usize>(&self) -> Vec<Lanes<N>> {
        let values = self.preset.iter().copied().chain(self.instructions.iter().map(|_| 0.0));
        values.map(|value| Lanes([value; N])).collect()
    }

    /// Runs all of it. It needs `rng` only if it draws.
    pub fn run<const N: usize>(&self, registers: &mut [Lanes<N>], rng: Option<&mut Rng>) {
        self.execute(0..self.instructions.len(), registers, rng);
    }

    /// Runs what the varying inputs do not change.
    pub fn run_fixed<const N: usize>(&self, registers: &mut [Lanes<N>]) {
        self.execute(0..self.fixed, registers, None);
    }

    /// Runs the rest.
    pub fn run_varying<const N: usize>(&self, registers: &mut [Lanes<N>]) {
        self.execute(self.fixed..self.instructions.len(), registers, None);
    }

    #[inline(never)]
    fn execute<const N: usize>(
        &self,
        part: std::ops::Range<usize>,
        registers: &mut [Lanes<N>],
        mut rng: Option<&mut Rng>,
    ) {
        vectorised(
            #[inline(always)]
            || {
                for (instruction, place) in self.instructions[part.clone()].iter().zip(self.preset.len() + part.start..)
                {
                    let (earlier, [out, ..]) = registers.split_at_mut(place) else { unreachable!() };
                    let at = |register: u32| &earlier[register as usize].0;
                    match instruction {
                        Instruction::Apply(op, [a, b, c]) => op.apply([at(*a), at(*b), at(*c)], out),
                        Instruction::Lookup(table, index) => {
                            out.iter_mut().zip(at(*index)).for_each(|(out, &index)| *out = entry(table, index));
                        }
                        Instruction::Rank(table, number) => {
                            out.iter_mut().zip(at(*number)).for_each(|(out, &number)| *out = rank(table, number));
                        }
                        Instruction::Draw(sampler) => sampler.fill(earlier, out, rng.as_mut().expect("it draws")),
                    }
                }
            },
        );
    }
}

/// Code follows from what it was made of, so whatever holds both need compare only that.
impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.outputs == other.outputs
    }
}

impl Sampler {
    /// It draws also where the draw is not reached, which is cheaper than asking. Nothing uses the value there.
    #[inline(never)]
    fn fill<const N: usize>(&self, registers: &[Lanes<N>], out: &mut [f64; N], shared: &mut Rng) {
        let mut rng = shared.clone();
        match &self.alias {
            Some(alias) => out.fill_with(|| alias.sample(&mut rng)),
            None if self.distribution == Distribution::Uniform => out.fill_with(|| rng.random()),
            None => {
                for (lane, out) in out.iter_mut().enumerate() {
                    let parameters = self.parameters.iter().map(|&register| registers[register][lane]);
                    *out = self.distribution.sample(parameters, &mut rng).min(self.high);
                }
            }
        }
        *shared = rng;
    }
}
