//! Running a program as a simulator, and saying what went wrong in one step.

use super::code::{Code, LANES, Lanes};
use super::draw::Distribution;
use super::form::{Body, Fault, Program, Rule};
use super::graph::Node;
use super::radix::Radix;
use crate::space::{Label, Labels};
use crate::support::{Error, Result, Rng, limits};

/// One draw of a [`Trace`].
#[derive(Clone, Debug, PartialEq)]
pub struct Drawn {
    /// What it was drawn from.
    pub distribution: Distribution,
    /// The distribution's parameters.
    pub parameters: Vec<f64>,
    /// What was drawn.
    pub value: f64,
    /// The variable whose next value it shared between two points of a grid, if that is what it did.
    pub shares: Option<u32>,
}

/// One step of a program, with all that it drew, so that it can be held against the source that it was compiled from.
#[derive(Debug)]
pub struct Trace {
    /// Whether the action is allowed. If it is not, the rest means nothing.
    pub is_allowed: bool,
    /// The draws that were reached, in order.
    pub draws: Vec<Drawn>,
    /// The codes of the next state, the reward, and whether the episode ended; or the fault.
    pub outcome: Result<(Vec<i64>, f64, bool)>,
}

impl Body {
    /// The value of every node, with these draws.
    fn values(&self, state: &[i64], action: usize, draws: &[f64]) -> impl Fn(Node) -> f64 + use<> {
        let inputs: Vec<_> = self.inputs.iter().copied().chain(self.graph.draws.iter().map(|draw| draw.node)).collect();
        let given = state.iter().map(|&code| code as f64).chain([action as f64]).chain(draws.iter().copied());
        Code::values(&self.graph, &inputs, &Vec::from_iter(given))
    }
}

impl Program {
    /// What goes wrong in a step that has these draws, one for each in the graph.
    pub(crate) fn fault(&self, state: &[i64], action: usize, draws: &[f64]) -> Error {
        let (Body { graph, product, actions, .. }, value) = (&self.body, self.body.values(state, action, draws));
        let (message, last) = Fault::first(&self.body.faults, &value).unwrap_or_else(|| {
            let advice = "to forbid an action, say that it is not allowed";
            let message = format!(
                "the reward is {:?}; it must be below {:e} in size ({advice})",
                value(self.reward),
                limits::REWARD
            );
            (message, Node(u32::MAX))
        });
        let made = graph
            .draws
            .iter()
            .filter(|draw| draw.node < last && draw.shares.is_none() && value(draw.is_reached) != 0.0);
        let made: Vec<_> = made.map(|draw| format!("{} gave {}", draw.name, value(draw.shown))).collect();
        let made = if made.is_empty() { String::new() } else { format!(", after {}", made.join(" and ")) };
        Error::Invalid(format!(
            "{message}. That is in state {}, with action {}{made}",
            product.describe(state),
            actions.get(action)
        ))
    }
}

/// A program, ready to be simulated.
#[derive(Clone, Debug)]
pub(crate) struct Runner {
    /// From the state and the action to whether that is allowed.
    pub allowed: Code,
    /// Its outputs are whether there is a fault, the reward, whether the episode ends, the next state, and each draw.
    pub step: Code,
}

impl Runner {
    pub fn new(program: &Program) -> Self {
        let Body { graph, inputs, .. } = &program.body;
        let draws: Vec<_> = graph.draws.iter().map(|draw| draw.node).collect();
        let outputs = [&[program.is_faulty, program.reward, program.terminated], &program.next[..], &draws].concat();
        Self {
            allowed: Code::new(graph, inputs, &[program.allowed], Some(inputs.len() - 1)),
            step: Code::new(graph, inputs, &outputs, None),
        }
    }

    /// The reward of a lane that has taken its step, and whether its episode ended.
    #[inline(always)]
    pub fn outcome<const N: usize>(
        &self,
        program: &Program,
        registers: &[Lanes<N>],
        lane: usize,
    ) -> Result<(f64, bool)> {
        let output = |at: usize| registers[self.step.outputs[at]][lane];
        if output(0) == 0.0 && output(1).abs() <= limits::REWARD {
            return Ok((output(1), output(2) != 0.0));
        }
        Err(self.fault(program, registers, lane))
    }

    #[cold]
    fn fault<const N: usize>(&self, program: &Program, registers: &[Lanes<N>], lane: usize) -> Error {
        let count = program.next.len();
        let state: Vec<_> = registers[..count].iter().map(|register| register[lane] as i64).collect();
        let draws: Vec<_> = self.step.outputs[3 + count..].iter().map(|&output| registers[output][lane]).collect();
        program.fault(&state, registers[count][lane] as usize, &draws)
    }

    /// Takes one step, which changes `state`.
    pub fn advance(
        &self,
        program: &Program,
        registers: &mut [Lanes<1>],
        state: &mut [i64],
        action: usize,
        rng: &mut Rng,
    ) -> Result<(f64, bool)> {
        registers.iter_mut().zip(&*state).for_each(|(register, &code)| register[0] = code as f64);
        registers[state.len()][0] = action as f64;
        self.step.run(registers, Some(rng));
        state.iter_mut().zip(&self.step.outputs[3..]).for_each(|(code, &output)| *code = registers[output][0] as i64);
        self.outcome(program, registers, 0)
    }

    /// Sets `out` to the actions, of so many, that `state` allows.
    pub fn list_allowed(&self, registers: &mut [Lanes], state: &[i64], actions: usize, out: &mut Vec<u32>) {
        out.clear();
        registers.iter_mut().zip(state).for_each(|(register, &code)| register.fill(code as f64));
        self.allowed.run_fixed(registers);
        for first in (0..actions).step_by(LANES) {
            registers[state.len()].0 = std::array::from_fn(|lane| (actions - 1).min(first + lane) as f64);
            self.allowed.run_varying(registers);
            let flags = (first as u32..actions as u32).zip(registers[self.allowed.outputs[0]].0);
            out.extend(flags.filter(|flag| flag.1 != 0.0).map(|flag| flag.0));
        }
    }
}

impl Program {
    /// A function that takes one step from a state's codes with an action's index.
    pub fn tracer(&self) -> impl FnMut(&[i64], usize, &mut Rng) -> Trace {
        let Body { graph, inputs, .. } = &self.body;
        let code = Code::new(graph, inputs, &Vec::from_iter(graph.nodes()), None);
        let mut registers = code.registers::<1>();
        move |state, action, rng| {
            let given = state.iter().map(|&code| code as f64).chain([action as f64]);
            registers.iter_mut().zip(given).for_each(|(register, value)| register[0] = value);
            code.run(&mut registers, Some(rng));
            let value = |node: Node| registers[code.outputs[node.index()]][0];
            let drawn = graph.draws.iter().filter(|draw| value(draw.is_reached) != 0.0).map(|draw| Drawn {
                distribution: draw.distribution,
                parameters: draw.parameters.iter().map(|&node| value(node)).collect(),
                value: value(draw.node),
                shares: draw.shares,
            });
            let is_allowed = value(self.allowed) != 0.0;
            let outcome =
                match !is_allowed || (value(self.is_faulty) == 0.0 && value(self.reward).abs() <= limits::REWARD) {
                    true => Ok((
                        self.next.iter().map(|&node| value(node) as i64).collect(),
                        value(self.reward),
                        value(self.terminated) != 0.0,
                    )),
                    false => {
                        Err(self.fault(state, action, &Vec::from_iter(graph.draws.iter().map(|draw| value(draw.node)))))
                    }
                };
            Trace { is_allowed, draws: drawn.collect(), outcome }
        }
    }
}

impl Rule {
    /// From the state to whether there is a fault, and the index of the action.
    pub(crate) fn code(&self) -> Code {
        Code::new(&self.body.graph, self.body.state(), &[self.is_faulty, self.choice], None)
    }

    /// The index of the action in a lane that has run [`code`](Self::code).
    #[inline(always)]
    pub(crate) fn choice<const N: usize>(&self, code: &Code, registers: &[Lanes<N>], lane: usize) -> Result<usize> {
        if registers[code.outputs[0]][lane] == 0.0 {
            return Ok(registers[code.outputs[1]][lane] as usize);
        }
        let state: Vec<_> = registers[..self.body.state().len()].iter().map(|register| register[lane] as i64).collect();
        let message =
            Fault::first(&self.body.faults, self.body.values(&state, 0, &[])).unwrap_or((String::new(), Node::ZERO)).0;
        Err(Error::Invalid(format!("{message}. That is the policy in state {}", self.body.product.describe(&state))))
    }

    /// The index of the action for each of `wanted`, which are places among `states`.
    pub(crate) fn choose_all(&self, states: &Labels, wanted: &[usize]) -> Result<Vec<u32>> {
        let code = self.code();
        let own = states.combinations().filter(|states| states.product == self.body.product);
        let Some((states, radix)) = own.zip(Radix::of(&self.body.graph, self.body.state())) else {
            return wanted.iter().map(|&state| Ok(self.choose(&code, &states.get(state))? as u32)).collect();
        };
        let (mut registers, mut chosen) = (code.registers::<LANES>(), Vec::with_capacity(wanted.len()));
        for wanted in wanted.chunks(LANES) {
            radix.decode(&Vec::from_iter(wanted.iter().map(|&state| states.key(state))), &mut registers);
            code.run(&mut registers, None);
            (0..wanted.len())
                .try_for_each(|lane| self.choice(&code, &registers, lane).map(|action| chosen.push(action as u32)))?;
        }
        Ok(chosen)
    }

    /// The index of the action for `state`.
    pub(crate) fn choose(&self, code: &Code, state: &Label) -> Result<usize> {
        let codes = self.body.product.codes(state);
        let codes = codes
            .ok_or_else(|| Error::Invalid(format!("the policy was made for a problem that has no state '{state}'")))?;
        let mut registers = code.registers::<1>();
        registers.iter_mut().zip(codes).for_each(|(register, code)| register[0] = code as f64);
        code.run(&mut registers, None);
        self.choice(code, &registers, 0)
    }
}
