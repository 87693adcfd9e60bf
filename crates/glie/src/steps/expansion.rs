//! Working out the transitions of some states.

use std::sync::{Arc, OnceLock};

use rand::{RngExt, SeedableRng};

use super::definition::{Definition, Step};
use super::function::{Outcomes, StepFunction};
use crate::program::{Branch, Expander, LANES, Program, Radix, Stage, Staging, merge};
use crate::support::{Error, Result, Rng, invalid};

/// The most outcomes of the pairs that are expanded together.
const MOST_OUTCOMES: usize = 10_000_000;

/// The most keys that are added up in an array.
const DENSE_TARGETS: u128 = 1 << 14;

/// The transitions of some states, by key. An ending has a key past all the states'.
#[derive(Default)]
pub(crate) struct Expanded {
    /// How many pairs each state has.
    pub pairs: Vec<u32>,
    /// The action of each pair, and how many outcomes it has.
    pub actions: Vec<(u32, u32)>,
    pub outcomes: Vec<(u128, f64, f64)>,
    /// The variables whose next value was shared between two points of a grid.
    pub shared: Vec<u32>,
}

impl Expanded {
    #[inline]
    pub(super) fn push(&mut self, action: u32, branches: impl ExactSizeIterator<Item = Branch>) {
        self.actions.push((action, branches.len() as u32));
        self.outcomes.extend(branches.map(|branch| (branch.key, branch.chance, branch.reward)));
    }
}

/// A program's stages, each from a whole cut to the whole of the next.
pub(crate) struct Stages {
    pub program: Arc<Program>,
    pub staging: Staging,
    decision: Stage,
    draws: Vec<Stage>,
    sizes: OnceLock<Sizes>,
}

/// The sizes of a sample of a program's transitions.
pub(crate) struct Sizes {
    pub pairs_per_state: f64,
    pub outcomes_per_pair: f64,
    /// The outcomes of one key, in each stage.
    pub branching: Vec<f64>,
}

impl Stages {
    /// Rewards are maximised, so costs are negated.
    pub fn new(program: &Arc<Program>, is_cost: bool) -> Result<Self> {
        let product = &program.body.product;
        product.ensure_keys_fit()?;
        let staging = Staging::new(program, if is_cost { -1.0 } else { 1.0 })?;
        let of = |nodes: &[_]| Radix::of(&staging.graph, nodes).expect("the keys of each cut fit");
        let mut radixes: Vec<_> = staging.cuts.iter().map(|cut| of(&cut.nodes)).collect();
        radixes.push(staging.last_radix(product, 0..product.variables().len()));
        let decision =
            Stage::decision(&staging.graph, program, staging.reward, of(program.body.state()), radixes[0].clone());
        let stage = |(cut, ends): (_, &[Radix])| Stage::draw(&staging.graph, cut, ends[0].clone(), ends[1].clone());
        let draws = staging.cuts.iter().zip(radixes.windows(2)).map(stage).collect();
        Ok(Self { program: program.clone(), staging, decision, draws, sizes: OnceLock::new() })
    }

    fn expanders(&self, keeps_rewards: bool) -> Vec<Expander<'_>> {
        [&self.decision].into_iter().chain(&self.draws).map(|stage| Expander::new(stage, keeps_rewards)).collect()
    }

    /// Takes each `(pair, branch)` through a stage, and merges each pair's outcomes.
    fn advance(&self, expander: &mut Expander, items: &mut Vec<(u32, Branch)>, is_last: bool) -> Result<bool> {
        let (mut next, mut own, mut has_split) = (Vec::with_capacity(2 * items.len()), Vec::new(), false);
        let end = if is_last { self.decision.from.size } else { u128::MAX };
        let pairs = items.last().map_or(0, |last| last.0 as usize + 1);
        let targets = expander.targets().min(end.saturating_add(1));
        if !expander.keeps_rewards && targets <= DENSE_TARGETS && 16 * items.len() >= pairs * (targets as usize).max(64)
        {
            return Ok(advance_densely(expander, items, pairs, targets as usize));
        }
        for (first, batch) in (0..).step_by(LANES).zip(items.chunks(LANES)) {
            let keys: [u128; LANES] = std::array::from_fn(|lane| batch.get(lane).map_or(0, |item| item.1.key));
            expander.expand(&keys[..batch.len()]);
            for (at, (&(pair, from), branches)) in (first..).zip(batch.iter().zip(&expander.branches)) {
                has_split |= branches.len() > 1;
                let onward = |to: &Branch| Branch {
                    key: to.key.min(end),
                    chance: from.chance * to.chance,
                    reward: from.reward + to.reward,
                    value: to.value,
                };
                own.extend(branches.iter().map(onward));
                let is_whole = items.get(at + 1).is_none_or(|item: &(u32, Branch)| item.0 != pair);
                if is_whole || own.len() > MOST_OUTCOMES {
                    merge(&mut own, expander.keeps_rewards);
                }
                if next.len() + 2 * own.len() > MOST_OUTCOMES {
                    invalid!("its steps have too many outcomes to list; use learn or simulate, which list none");
                }
                next.extend(own.drain(..if is_whole { own.len() } else { 0 }).map(|branch| (pair, branch)));
            }
        }
        *items = next;
        Ok(has_split)
    }

    fn expand(&self, states: &[u128], keeps_rewards: bool) -> Result<Expanded> {
        let (mut expanders, mut expanded, mut items) = (self.expanders(keeps_rewards), Expanded::default(), Vec::new());
        let (decision, draws) = expanders.split_first_mut().expect("the decision comes first");
        for states in states.chunks(LANES) {
            decision.expand(states);
            expanded.pairs.extend(decision.branches[..states.len()].iter().map(|own| own.len() as u32));
            let pairs = states
                .iter()
                .zip(&decision.branches)
                .flat_map(|(&state, own)| own.iter().map(move |pair| (state, pair)));
            for pairs in Vec::from_iter(pairs).chunks(LANES) {
                items.clear();
                items.extend((0..).zip(pairs.iter().map(|pair| *pair.1)));
                for (stage, expander) in draws.iter_mut().enumerate() {
                    let has_split = self.advance(expander, &mut items, stage + 1 == self.draws.len())?;
                    let shares = self.staging.cuts[stage].draw.shares;
                    expanded.shared.extend(shares.filter(|variable| has_split && !expanded.shared.contains(variable)));
                }
                for (own, &(state, pair)) in items.chunk_by(|a, b| a.0 == b.0).zip(pairs) {
                    if own.iter().any(|item| !item.1.reward.is_finite()) {
                        return Err(self.fault(state, pair.value as usize));
                    }
                    expanded.push(pair.value as u32, own.iter().map(|item| item.1));
                }
            }
        }
        Ok(expanded)
    }

    /// What goes wrong with this pair. Each intermediate state keeps one way to reach it, or a faulty way if there is
    /// one.
    pub fn fault(&self, state: u128, action: usize) -> Error {
        let mut expanders = self.expanders(true);
        expanders[0].expand(&[state]);
        let pair = expanders[0].branches[0].iter().filter(|pair| pair.value as usize == action);
        let graph = &self.program.body.graph;
        let mut ways: Vec<_> =
            pair.map(|pair| (pair.key, !pair.reward.is_finite(), vec![0.0; graph.draws.len()])).collect();
        for (expander, cut) in expanders[1..].iter_mut().zip(&self.staging.cuts) {
            let (place, mut next) =
                (graph.draws.iter().position(|draw| draw.node == cut.draw.node), indexmap::IndexMap::new());
            for (key, was_faulty, draws) in ways {
                expander.expand(&[key]);
                for branch in &expander.branches[0] {
                    next.entry((branch.key, was_faulty || !branch.reward.is_finite())).or_insert_with(|| {
                        let mut draws = draws.clone();
                        place.into_iter().for_each(|place| draws[place] = branch.value);
                        draws
                    });
                }
            }
            ways = next.into_iter().map(|((key, is_faulty), draws)| (key, is_faulty, draws)).collect();
            ways = ways.iter().find(|way| way.1).map(|way| vec![way.clone()]).unwrap_or(ways);
        }
        let draws = ways.pop().map_or(Vec::new(), |way| way.2);
        self.program.fault(&self.program.body.product.codes_of(state), action, &draws)
    }

    pub(super) fn sizes(&self) -> &Sizes {
        self.sizes.get_or_init(|| self.sample_sizes())
    }

    /// Measures some pairs that are chosen at random, but are the same each time.
    fn sample_sizes(&self) -> Sizes {
        const PAIRS: usize = 16;
        let (Stage { from, to, code, .. }, rng) = (&self.decision, &mut Rng::seed_from_u64(0));
        let (mut registers, mut keys, mut items, rounds) = (code.registers(), [0; LANES], Vec::new(), 4);
        for _ in 0..rounds {
            from.decode(&Vec::from_iter((0..LANES).map(|_| rng.random_range(0..from.size))), &mut registers);
            registers[from.digits.len()].fill_with(|| rng.random_range(0..self.program.body.actions.len()) as f64);
            code.run(&mut registers, None);
            to.encode(&registers, &code.outputs[2..], &mut keys);
            let allowed = keys.iter().zip(registers[code.outputs[1]].0).filter(|pair| pair.1 != 0.0);
            items.extend(allowed.map(|(&key, _)| (0, Branch { key, chance: 1.0, reward: 0.0, value: 0.0 })));
        }
        let pairs_per_state = (self.program.body.actions.len() * items.len().max(1)) as f64 / (rounds * LANES) as f64;
        items.truncate(PAIRS);
        items.iter_mut().zip(0..).for_each(|(item, pair)| item.0 = pair);

        let mut sizes = Sizes { pairs_per_state, outcomes_per_pair: 1.0, branching: Vec::new() };
        for (stage, expander) in self.expanders(false)[1..].iter_mut().enumerate() {
            // A sample of the intermediate states merges less than all of them would, so the estimate errs high.
            items.truncate(32 * LANES);
            let before = items.len().max(1);
            expander.expand(&Vec::from_iter(
                items
                    .iter()
                    .map(|item| item.1.key)
                    .step_by(before.div_ceil(LANES))
                    .chain(items.is_empty().then_some(0)),
            ));
            let own = expander.branches.iter().filter(|own| !own.is_empty());
            sizes.branching.push(own.clone().map(Vec::len).sum::<usize>() as f64 / own.count().max(1) as f64);
            if self.advance(expander, &mut items, stage + 1 == self.draws.len()).is_err() {
                sizes.outcomes_per_pair = f64::INFINITY;
            }
            sizes.outcomes_per_pair *= items.len().max(1) as f64 / before as f64;
        }
        sizes.outcomes_per_pair = sizes.outcomes_per_pair.min(from.size as f64);
        sizes
    }
}

/// As [`Stages::advance`], by adding up in an array for each pair, where many ways lead to each of few keys.
fn advance_densely(expander: &mut Expander, items: &mut Vec<(u32, Branch)>, pairs: usize, targets: usize) -> bool {
    // The chance, and what is gained and lost.
    let (mut sums, mut ways) = (vec![[0.0; 3]; pairs * targets], 0);
    for batch in items.chunks(LANES) {
        let keys: [u128; LANES] = std::array::from_fn(|lane| batch.get(lane).map_or(0, |item| item.1.key));
        expander.visit(
            &keys[..batch.len()],
            #[inline(always)]
            |lane, to| {
                let (pair, from) = &batch[lane];
                let (chance, reward) = (from.chance * to.chance, from.reward + to.reward);
                let sum = &mut sums[*pair as usize * targets + (to.key as usize).min(targets - 1)];
                sum[0] += chance;
                sum[1 + usize::from(reward < 0.0)] += chance * reward;
                ways += 1;
            },
        );
    }
    let has_split = ways > items.len();
    items.clear();
    for (at, &[chance, gained, lost]) in sums.iter().enumerate().filter(|(_, sum)| sum[0] > 0.0) {
        let reward = if (gained + lost).abs() < 4.0 * f64::EPSILON * gained { 0.0 } else { (gained + lost) / chance };
        items.push(((at / targets) as u32, Branch { key: (at % targets) as u128, chance, reward, value: 0.0 }));
    }
    has_split
}

/// Works out transitions, from a step of either kind. Rewards are maximised.
pub(crate) enum Expansion<'a> {
    Program(Arc<Stages>),
    Function(&'a Definition, &'a dyn StepFunction),
}

impl<'a> Expansion<'a> {
    pub fn new(definition: &'a Definition) -> Result<Self> {
        Ok(match &definition.step {
            Step::Program(program) => Self::Program(Arc::new(Stages::new(program, definition.is_cost)?)),
            Step::Function(function) => Self::Function(definition, &**function),
        })
    }

    /// With `keeps_rewards`, outcomes that lead to one state stay apart if their rewards differ.
    pub fn expand(&self, states: &[u128], keeps_rewards: bool) -> Result<Expanded> {
        let (definition, function) = match self {
            Self::Program(stages) => return stages.expand(states, keeps_rewards),
            Self::Function(definition, function) => (definition, *function),
        };
        let (mut expanded, mut outcomes) = (Expanded::default(), Outcomes::new(&definition.product));
        let (mut state, sign) =
            (vec![0; definition.product.variables().len()], if definition.is_cost { -1.0 } else { 1.0 });
        for &key in states {
            definition.product.decode(key, &mut state);
            let before = expanded.actions.len();
            for action in 0..definition.actions.len() {
                if function.allows(&state, action)? {
                    outcomes
                        .list(function, &state, action)
                        .map_err(|error| definition.placed(error, &state, action))?;
                    merge(&mut outcomes.branches, keeps_rewards);
                    let signed = |branch: &Branch| Branch { reward: sign * branch.reward, ..*branch };
                    expanded.push(action as u32, outcomes.branches.iter().map(signed));
                }
            }
            expanded.pairs.push((expanded.actions.len() - before) as u32);
        }
        Ok(expanded)
    }

    /// About how many transitions a state has, where that can be told beforehand.
    pub fn transitions_per_state(&self) -> Option<f64> {
        let Self::Program(stages) = self else { return None };
        let sizes = stages.sizes();
        Some(sizes.pairs_per_state * sizes.outcomes_per_pair)
    }
}
