//! The factored form of random programs, against their stored rows and against running them.

use rand::{RngExt, SeedableRng};

use crate::model::StepModel;
use crate::program::{Builder, Distribution, Node, Op, Product, Variable};
use crate::solve::{SolveSettings, solve};
use crate::space::Labels;
use crate::support::{Monitor, Rng};

struct Writer {
    builder: Builder,
    rng: Rng,
    wholes: Vec<Node>,
}

impl Writer {
    fn new(seed: u64, sizes: &[i64], actions: usize) -> Self {
        let variable = |(&size, name): (&i64, char)| Variable::range(&name.to_string(), -1..size - 1).unwrap();
        let builder =
            Builder::new(Product::new(sizes.iter().zip('a'..).map(variable)).unwrap(), Labels::range(actions)).unwrap();
        let wholes = (0..sizes.len()).map(|index| builder.variable(index)).chain([builder.action()]).collect();
        Self { builder, rng: Rng::seed_from_u64(seed), wholes }
    }

    fn any(&mut self) -> Node {
        self.wholes[self.rng.random_range(0..self.wholes.len())]
    }

    fn with(&mut self, op: Op, node: Node, constant: f64) -> Node {
        let constant = self.builder.constant(constant);
        self.builder.apply(op, &[node, constant])
    }

    fn add_whole(&mut self) {
        use Op::*;
        let (op, operands) = (
            [Add, Subtract, Min, Max, Less, Equal, Select, Multiply][self.rng.random_range(0..8)],
            [(); 3].map(|()| self.any()),
        );
        let node = self.builder.apply(op, &operands[..op.arity()]);
        let small = self.with(Modulo, node, 5.0);
        self.wholes.push(small);
    }

    fn add_draw(&mut self) {
        let source = self.any();
        let (count, share) = (self.with(Op::Modulo, source, 3.0), self.builder.constant(0.3));
        let chance = self.with(Op::Divide, count, 2.0);
        let drawn = match self.rng.random_range(0..3) {
            0 => self.builder.draw(Distribution::Binomial, &[count, share], "").unwrap(),
            1 => self.builder.draw(Distribution::Poisson, &[share], "").unwrap(),
            _ => {
                let uniform = self.builder.draw(Distribution::Uniform, &[], "").unwrap();
                self.builder.apply(Op::Less, &[uniform, chance])
            }
        };
        self.wholes.extend([drawn; 2]);
    }

    /// A function of the action that may have peaks, kinks, jumps and poles.
    fn curve(&mut self, depth: usize) -> Node {
        use Op::*;
        if depth == 0 {
            let (source, shift) =
                (if self.rng.random() { self.builder.action() } else { self.any() }, self.rng.random_range(-1.0..1.0));
            let scaled = self.with(Divide, source, self.builder.span(source).1 + 1.0);
            return self.with(Add, scaled, shift);
        }
        let (a, b) = (self.curve(depth - 1), self.curve(depth - 1));
        let square = self.builder.apply(Multiply, &[a, a]);
        let positive = self.with(Add, square, 0.1);
        match self.rng.random_range(0..12) {
            pick @ ..5 => self.builder.apply([Add, Subtract, Multiply, Min, Max][pick], &[a, b]),
            pick @ ..7 => self.builder.apply([Log, Sqrt][pick - 5], &[positive]),
            7 => self.with(Power, positive, -0.7),
            8 => self.builder.apply(Divide, &[b, positive]),
            9 => self.builder.apply(Abs, &[a]),
            _ => {
                let test = self.builder.apply(Less, &[a, b]);
                self.builder.apply(Select, &[test, positive, b])
            }
        }
    }
}

fn assert_forms_agree(steps: &StepModel, settings: &SolveSettings, seed: u64) {
    let factored = steps.definition.in_factored_form().unwrap();
    let listed = factored.listed(&mut Monitor::default()).unwrap();
    let (own, theirs) = (solve(&factored, settings).unwrap(), solve(&listed, settings).unwrap());
    let followed = crate::solve::evaluate(&listed, &own.policy(), settings).unwrap();
    assert!(own.converged(), "seed {seed}");
    for other in [&theirs, &followed] {
        let pairs = own.gains().unwrap_or(own.values()).iter().zip(other.gains().unwrap_or(other.values()));
        let error = pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(error <= 2.0 * own.error_bound() + other.error_bound() + 1e-12, "seed {seed}: {error}, {settings:?}");
    }
}

#[test]
fn random_programs_have_one_answer_in_both_forms() {
    for seed in 0..300 {
        let mut writer = Writer::new(seed, &[3, 5, 4], 3);
        if seed % 3 == 0 {
            let (action, other) = (writer.builder.action(), writer.builder.variable(1));
            let allowed = writer.builder.apply(Op::LessEqual, &[action, other]);
            writer.builder.allow(allowed);
        }
        for _ in 0..6 {
            if writer.rng.random_bool(0.35) { writer.add_draw() } else { writer.add_whole() }
        }
        let next = [3.0, 5.0, 4.0].map(|size| {
            let source = writer.any();
            let raised = writer.with(Op::Max, source, -1.0);
            writer.with(Op::Min, raised, size - 2.0)
        });
        let (reward, ends) = (writer.curve(2), if seed % 4 == 0 { writer.any() } else { Node::ZERO });
        let steps = StepModel::compiled(writer.builder.finish(&next, reward, ends).unwrap());
        let steps = if seed % 5 == 0 { steps.reachable_from((0, 3, 1)).unwrap().into_costs() } else { steps };
        let horizon = SolveSettings { horizon: Some(4), ..Default::default() };
        for settings in
            [SolveSettings::discounted(0.97), SolveSettings { average: true, ..Default::default() }, horizon]
        {
            assert_forms_agree(&steps, &settings, seed);
        }
    }
}

#[test]
fn pruning_many_actions_loses_none_that_matter() {
    for seed in 0..150 {
        let (actions, is_copied) = (1100, seed % 2 == 0);
        let mut writer = Writer::new(seed, &[if is_copied { actions } else { 12 }], actions as usize);
        if seed % 3 == 0 {
            let curve = writer.curve(1);
            let allowed = writer.with(Op::Less, curve, 0.9);
            let is_first = writer.with(Op::Equal, writer.builder.action(), 0.0);
            let allowed = writer.builder.apply(Op::Max, &[allowed, is_first]);
            writer.builder.allow(allowed);
        }
        let place = writer.with(Op::FloorDivide, writer.builder.action(), if is_copied { 1.0 } else { 100.0 });
        let (next, reward) = (writer.with(Op::Subtract, place, 1.0), writer.curve(3));
        let steps = StepModel::compiled(writer.builder.finish(&[next], reward, Node::ZERO).unwrap());
        assert_forms_agree(&steps, &SolveSettings { horizon: Some(3), ..Default::default() }, seed);
    }
}
