//! One stage of a program: from each key of one cut, through each action or each outcome of a draw, to a key of the
//! next.

use super::code::{Code, LANES, Lanes};
use super::draw::Distribution;
use super::form::Program;
use super::graph::{Graph, Node};
use super::radix::Radix;
use super::staging::Cut;
use crate::support::vectorised;

/// Where one action or one outcome leads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub key: u128,
    pub chance: f64,
    pub reward: f64,
    /// The action's index, or the value drawn.
    pub value: f64,
}

/// Each value of a draw, with its chance.
type Listed = Vec<(f64, f64)>;

#[derive(Clone, Debug)]
enum Choices {
    Actions(usize),
    /// With its outcomes, if its parameters are constants.
    Draw(Distribution, Option<Listed>),
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub from: Radix,
    pub to: Radix,
    choices: Choices,
    /// Its outputs are the reward, whether the action is allowed or the draw is reached, the digits of the next key,
    /// and the draw's parameters.
    pub code: Code,
}

impl Stage {
    /// From the state, through each action that is allowed.
    pub fn decision(graph: &Graph, program: &Program, reward: Node, from: Radix, to: Radix) -> Self {
        let choices = Choices::Actions(program.body.actions.len());
        Self::new(graph, from, to, choices, program.body.action(), &[reward, program.allowed], &[])
    }

    /// Through the draw that follows `cut`.
    pub fn draw(graph: &Graph, Cut { draw, reward, .. }: &Cut, from: Radix, to: Radix) -> Self {
        let constants: Option<Vec<_>> = draw.parameters.iter().map(|&node| graph.value(node)).collect();
        let outcomes = constants.map(|constants| {
            let mut outcomes = Vec::new();
            draw.distribution.outcomes(&constants, &mut outcomes);
            outcomes
        });
        let parameters = if outcomes.is_some() { &[][..] } else { &draw.parameters };
        Self::new(
            graph,
            from,
            to,
            Choices::Draw(draw.distribution, outcomes),
            draw.node,
            &[*reward, draw.is_reached],
            parameters,
        )
    }

    fn new(
        graph: &Graph,
        from: Radix,
        to: Radix,
        choices: Choices,
        choice: Node,
        first: &[Node],
        last: &[Node],
    ) -> Self {
        let (inputs, outputs) = ([from.nodes(), vec![choice]].concat(), [first, &to.nodes(), last].concat());
        Self { code: Code::new(graph, &inputs, &outputs, Some(from.digits.len())), from, to, choices }
    }
}

/// Runs a stage on up to [`LANES`] keys at a time.
pub(crate) struct Expander<'a> {
    stage: &'a Stage,
    registers: Vec<Lanes>,
    /// The parameters that each lane last had, with their outcomes.
    outcomes: Vec<(Vec<f64>, Listed)>,
    /// Those of each key.
    pub branches: Vec<Vec<Branch>>,
    /// Whether outcomes with one key stay apart if their rewards differ.
    pub keeps_rewards: bool,
}

impl<'a> Expander<'a> {
    pub fn new(stage: &'a Stage, keeps_rewards: bool) -> Self {
        let (outcomes, branches) = (vec![Default::default(); LANES], vec![Vec::new(); LANES]);
        Self { stage, registers: stage.code.registers(), outcomes, branches, keeps_rewards }
    }

    /// Sets the [`branches`](Self::branches) of each key.
    pub fn expand(&mut self, keys: &[u128]) {
        let mut branches = std::mem::take(&mut self.branches);
        branches.iter_mut().for_each(Vec::clear);
        let (merges, keeps_rewards) = (matches!(self.stage.choices, Choices::Draw(..)), self.keeps_rewards);
        self.visit(
            keys,
            #[inline(always)]
            |lane, branch| {
                // A tail that changes nothing becomes one outcome here, without being sorted.
                if !(merges && branches[lane].last_mut().is_some_and(|last| last.absorbs(&branch, keeps_rewards))) {
                    branches[lane].push(branch);
                }
            },
        );
        self.branches = branches;
    }

    /// Hands over each branch of each key, with the key's place.
    #[inline(always)]
    pub fn visit(&mut self, keys: &[u128], take: impl FnMut(usize, Branch)) {
        vectorised(
            #[inline(always)]
            || self.visit_in_lanes(keys, take),
        );
    }

    /// How many keys the branches can lead to.
    pub fn targets(&self) -> u128 {
        self.stage.to.size
    }

    #[inline(always)]
    fn visit_in_lanes(&mut self, keys: &[u128], mut take: impl FnMut(usize, Branch)) {
        let Self { stage: Stage { from, to, choices, code }, registers, outcomes, .. } = self;
        let (choice, [reward, is_open, rest @ ..]) = (from.digits.len(), &code.outputs[..]) else { unreachable!() };
        let (digits, parameters) = rest.split_at(to.digits.len());
        from.decode(keys, registers);
        code.run_fixed(registers);
        let mut next = [0; LANES];

        let (distribution, constant) = match choices {
            Choices::Draw(distribution, constant) => (*distribution, constant),
            Choices::Actions(count) => {
                for action in (0..*count).map(|action| action as f64) {
                    registers[choice].fill(action);
                    code.run_varying(registers);
                    to.encode(registers, digits, &mut next);
                    for lane in (0..keys.len()).filter(|&lane| registers[*is_open][lane] != 0.0) {
                        take(
                            lane,
                            Branch { key: next[lane], chance: 1.0, reward: registers[*reward][lane], value: action },
                        );
                    }
                }
                return;
            }
        };
        // Neighbouring keys often have the same parameters, and then share the outcomes of the first.
        let mut sources = [0; LANES];
        for lane in 0..if constant.is_none() { keys.len() } else { 0 } {
            let given = parameters.iter().map(|&register| registers[register][lane]);
            let before = sources[lane.saturating_sub(1)];
            sources[lane] =
                if lane > 0 && given.clone().eq(outcomes[before].0.iter().copied()) { before } else { lane };
            let (known, own) = &mut outcomes[sources[lane]];
            if sources[lane] == lane && !given.clone().eq(known.iter().copied()) {
                known.clear();
                known.extend(given);
                distribution.outcomes(known, own);
            }
        }
        let mut lists: [&[(f64, f64)]; LANES] = [&[]; LANES];
        for (lane, list) in lists.iter_mut().enumerate().take(keys.len()) {
            let listed = constant.as_ref().unwrap_or(&outcomes[sources[lane]].1);
            // Chances that are all 0 are a fault, which has been paid already.
            *list = if listed.is_empty() || registers[*is_open][lane] == 0.0 { &[(0.0, 1.0)] } else { listed };
        }
        for turn in 0..lists.iter().map(|list| list.len()).max().unwrap_or(0) {
            for (value, list) in registers[choice].iter_mut().zip(&lists[..keys.len()]) {
                *value = list.get(turn).map_or(*value, |outcome| outcome.0);
            }
            code.run_varying(registers);
            to.encode(registers, digits, &mut next);
            for (lane, list) in lists[..keys.len()].iter().enumerate() {
                if let Some(&(value, chance)) = list.get(turn) {
                    take(lane, Branch { key: next[lane], chance, reward: registers[*reward][lane], value });
                }
            }
        }
    }
}

impl Branch {
    /// Takes in `other` if it leads to the same key, with the mean of their rewards.
    #[inline(always)]
    fn absorbs(&mut self, other: &Self, keeps_rewards: bool) -> bool {
        let is_alike = self.key == other.key && (!keeps_rewards || self.reward == other.reward);
        if is_alike {
            let chance = self.chance + other.chance;
            if self.reward != other.reward {
                let parts = [self.chance * self.reward, other.chance * other.reward];
                // Rewards that cancel give exactly 0, so that a fair bet is not mistaken for a gain.
                let is_fair = (parts[0] + parts[1]).abs() < 4.0 * f64::EPSILON * parts[0].abs();
                self.reward = if is_fair { 0.0 } else { (parts[0] + parts[1]) / chance };
            }
            self.chance = chance;
        }
        is_alike
    }
}

/// Sorts the outcomes of one key, and makes one of those that are alike.
pub(crate) fn merge(branches: &mut Vec<Branch>, keeps_rewards: bool) {
    branches.retain(|branch| branch.chance > 0.0);
    if !branches.is_sorted_by(|a, b| a.key < b.key) {
        branches.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| a.reward.total_cmp(&b.reward)));
        branches.dedup_by(|later, kept| kept.absorbs(later, keeps_rewards));
    }
}
