//! Working out the transitions of guarded commands.
//!
//! All guards and updates are computed for a batch of states at once. Each guard becomes a mask with a bit for each
//! state, so the commands that run together are found for the whole batch by and-ing masks.

use std::sync::{Mutex, PoisonError};

use super::expansion::Expanded;
use crate::program::{Branch, Code, Commands, Fault, LANES, Lanes, Node, Radix, merge};
use crate::space::{Interner, Labels, Product};
use crate::support::{Error, NONE, Result, invalid, vectorised};

/// A model may be a long chain, whose states come a few at a time.
const FEW_LANES: usize = 8;
/// The most outcomes of the states of one batch.
const MOST_OUTCOMES: usize = 1 << 24;
/// The action of a state in which no command can run. No command has such a name.
const DEADLOCK: &str = "deadlock-loop";

/// A variable's part in a key: its stride, and the registers of its next and its present code.
type Move = (u128, usize, usize);

/// A command, with registers in place of nodes.
struct Compiled {
    guard: usize,
    is_faulty: usize,
    updates: Vec<(usize, Vec<Move>)>,
}

/// The commands that make the actions with one label, by module, and the register of their reward.
struct Group {
    modules: Vec<Vec<u32>>,
    reward: usize,
}

pub(crate) struct CommandExpansion<'a> {
    source: &'a Commands,
    product: &'a Product,
    keys: Radix,
    code: Code,
    commands: Vec<Compiled>,
    groups: Vec<Group>,
    every_step: Vec<Move>,
    /// The registers of the fields of [`Commands`] with these names.
    is_terminal: usize,
    terminal_reward: usize,
    state_reward: usize,
    is_faulty: usize,
    /// An action has the number of its group, unless its state has several of that group. Those are numbered as they
    /// are met, by their group and their commands.
    rivals: Mutex<Interner<(u32, Vec<u32>)>>,
}

/// One way to run commands together, and the states of the batch in which they can.
struct Choice {
    group: usize,
    commands: std::ops::Range<usize>,
    mask: u64,
    action: u32,
}

/// The choices of one batch.
#[derive(Default)]
struct Batch {
    guards: Vec<u64>,
    commands: Vec<u32>,
    choices: Vec<Choice>,
    /// The places among those of each state's choices.
    own: Vec<Vec<u32>>,
}

#[inline(always)]
fn mask<const N: usize>(flags: &Lanes<N>) -> u64 {
    (0..N).fold(0, |mask, lane| mask | u64::from(flags[lane] != 0.0) << lane)
}

fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(lane)
    })
}

impl<'a> CommandExpansion<'a> {
    pub fn new(source: &'a Commands, product: &'a Product) -> Self {
        let mut graph = source.graph.clone();
        let mut any = |faults: &[Fault]| faults.iter().fold(Node::ZERO, |any, fault| graph.or(any, fault.when));
        let (is_faulty, faults) =
            (any(&source.faults), Vec::from_iter(source.commands.iter().map(|it| any(&it.faults))));
        let updates = || source.commands.iter().flat_map(|command| &command.updates);
        let assigned = updates().flat_map(|update| &update.assignments).chain(&source.every_step).map(|it| it.1);
        let outputs: Interner<Node> =
            [Node::ZERO, source.is_terminal, source.terminal_reward, source.state_reward, is_faulty]
                .into_iter()
                .chain(source.commands.iter().map(|command| command.guard).chain(faults.iter().copied()))
                .chain(
                    updates()
                        .map(|update| update.chance)
                        .chain(assigned)
                        .chain(source.action_rewards.values().copied()),
                )
                .collect();
        let code = Code::new(&graph, &source.inputs, &Vec::from_iter(outputs.iter().copied()), None);

        let register = |node: Node| code.outputs[outputs.get_index_of(&node).expect("it is an output")];
        let keys = Radix::of(&graph, &source.inputs).expect("the keys fit");
        let moves = |assignments: &[(usize, Node)]| {
            assignments.iter().map(|&(index, code)| (keys.digits[index].stride, register(code), index)).collect()
        };
        let commands = source.commands.iter().zip(faults).map(|(command, is_faulty)| Compiled {
            guard: register(command.guard),
            is_faulty: register(is_faulty),
            updates: command.updates.iter().map(|it| (register(it.chance), moves(&it.assignments))).collect(),
        });
        let group = |modules: Vec<Vec<u32>>| {
            let reward = source.action_rewards.get(&source.commands[modules[0][0] as usize].label);
            Group { modules, reward: register(reward.copied().unwrap_or(Node::ZERO)) }
        };
        let deadlock = Group { modules: Vec::new(), reward: register(Node::ZERO) };
        Self {
            commands: commands.collect(),
            groups: source.groups().into_iter().map(group).chain([deadlock]).collect(),
            every_step: moves(&source.every_step),
            is_terminal: register(source.is_terminal),
            terminal_reward: register(source.terminal_reward),
            state_reward: register(source.state_reward),
            is_faulty: register(is_faulty),
            rivals: Mutex::default(),
            source,
            product,
            keys,
            code,
        }
    }

    /// The transitions of the states with these keys. Their actions have numbers that [`actions`](Self::actions) sorts.
    pub fn expand(&self, states: &[u128]) -> Result<Expanded> {
        if states.len() <= 2 * FEW_LANES {
            self.expand_in::<FEW_LANES>(states)
        } else {
            self.expand_in::<LANES>(states)
        }
    }

    fn expand_in<const N: usize>(&self, states: &[u128]) -> Result<Expanded> {
        let (mut registers, mut expanded) = (self.code.registers::<N>(), Expanded::default());
        let (mut batch, mut outcomes) = (Batch { own: vec![Vec::new(); N], ..Batch::default() }, Vec::new());
        for states in states.chunks(N) {
            vectorised(
                #[inline(always)]
                || self.keys.decode(states, &mut registers),
            );
            self.code.run(&mut registers, None);
            let present = u64::MAX >> (64 - states.len());
            if let Some(lane) = lanes_of(mask(&registers[self.is_faulty]) & present).next() {
                return Err(self.fault(&self.source.faults, states[lane]));
            }
            let live = present & !mask(&registers[self.is_terminal]);
            self.choose(&registers, live, states, &mut batch)?;

            let most = expanded.outcomes.len() + MOST_OUTCOMES;
            for (lane, (&state, own)) in states.iter().zip(&mut batch.own).enumerate() {
                let at = |register: usize| registers[register][lane];
                let is_paid = own.is_empty() && at(self.terminal_reward) != 0.0;
                expanded.pairs.push(own.len() as u32 + u32::from(is_paid));
                if is_paid {
                    expanded.actions.push((NONE, 1));
                    expanded.outcomes.push((u128::MAX, 1.0, at(self.terminal_reward)));
                }
                for choice in own.drain(..).map(|place| &batch.choices[place as usize]) {
                    let reward = at(self.state_reward) + at(self.groups[choice.group].reward);
                    outcomes.clear();
                    outcomes.push(Branch { key: moved(state, &self.every_step, at), chance: 1.0, reward, value: 0.0 });
                    for command in batch.commands[choice.commands.clone()].iter().map(|&at| &self.commands[at as usize])
                    {
                        if expanded.outcomes.len() + outcomes.len() * command.updates.len() > most {
                            invalid!("state {} has too many outcomes to list", self.describe(state));
                        }
                        branch(&mut outcomes, command, at);
                    }
                    if outcomes.len() > 1 {
                        merge(&mut outcomes, false);
                    }
                    expanded.push(choice.action, outcomes.iter().copied());
                }
            }
        }
        Ok(expanded)
    }

    /// Finds the choices of the `live` states, each one's in the order of its actions.
    fn choose<const N: usize>(
        &self,
        registers: &[Lanes<N>],
        live: u64,
        states: &[u128],
        batch: &mut Batch,
    ) -> Result<()> {
        batch.commands.clear();
        batch.choices.clear();
        batch.guards.clear();
        vectorised(
            #[inline(always)]
            || {
                self.commands.iter().for_each(
                    #[inline(always)]
                    |command| batch.guards.push(mask(&registers[command.guard])),
                )
            },
        );
        let (mut stuck, mut path) = (live, Vec::new());
        for (group, Group { modules, .. }) in self.groups.iter().enumerate() {
            let any = |own: &Vec<u32>| own.iter().fold(0, |any, &command| any | batch.guards[command as usize]);
            let enabled = if modules.is_empty() { stuck } else { modules.iter().fold(live, |all, own| all & any(own)) };
            if enabled == 0 {
                continue;
            }
            stuck &= !enabled;
            let first = batch.choices.len();
            batch.combine(group, modules, enabled, &mut path);
            if batch.commands.len() > MOST_OUTCOMES {
                invalid!(
                    "state {} has too many actions to list",
                    self.describe(states[enabled.trailing_zeros() as usize])
                );
            }
            let (_, shared) = batch.choices[first..]
                .iter()
                .fold((0, 0), |(once, twice), choice| (once | choice.mask, twice | (once & choice.mask)));
            for place in first..batch.choices.len() {
                let Choice { ref commands, mask: all, .. } = batch.choices[place];
                let commands = commands.clone();
                for &command in &batch.commands[commands.clone()] {
                    let is_faulty = &registers[self.commands[command as usize].is_faulty];
                    if let Some(lane) = lanes_of(all).find(|&lane| is_faulty[lane] != 0.0) {
                        return Err(self.fault(&self.source.commands[command as usize].faults, states[lane]));
                    }
                }
                lanes_of(all & !shared).for_each(|lane| batch.own[lane].push(place as u32));
                if all & shared != 0 {
                    let name = (group as u32, batch.commands[commands.clone()].to_vec());
                    let number = self.rivals.lock().unwrap_or_else(PoisonError::into_inner).insert_full(name).0;
                    lanes_of(all & shared).for_each(|lane| batch.own[lane].push(batch.choices.len() as u32));
                    batch.choices.push(Choice {
                        group,
                        commands,
                        mask: all,
                        action: (self.groups.len() + number) as u32,
                    });
                }
            }
        }
        Ok(())
    }

    fn describe(&self, state: u128) -> String {
        self.product.describe(&self.product.codes_of(state))
    }

    #[cold]
    fn fault(&self, faults: &[Fault], state: u128) -> Error {
        let codes = self.product.codes_of(state).into_iter().map(|code| code as f64);
        let value = Code::values(&self.source.graph, &self.source.inputs, &Vec::from_iter(codes));
        let message = Fault::first(faults, value).map(|fault| fault.0).unwrap_or_default();
        Error::Invalid(format!("{message}. That is in state {}", self.describe(state)))
    }

    /// Names the actions that are `taken`, and numbers them in the order of the commands.
    pub fn actions(self, taken: &mut [u32]) -> Labels {
        let Self { source: Commands { commands, .. }, groups, rivals, .. } = self;
        let mut counts = foldhash::HashMap::<&str, usize>::default();
        let names = Vec::from_iter(commands.iter().map(|command| {
            let count = counts.entry(&command.module).and_modify(|count| *count += 1).or_insert(1);
            format!("{}.{count}", command.module)
        }));
        let alone = (0..groups.len() as u32).map(|group| (group, Vec::new()));
        let all: Vec<_> = alone.chain(rivals.into_inner().unwrap_or_else(PoisonError::into_inner)).collect();
        let mut numbers = vec![NONE; all.len()];
        taken.iter().filter(|&&action| action != NONE).for_each(|&action| numbers[action as usize] = 0);
        let mut order: Vec<_> = (0..all.len()).filter(|&action| numbers[action] != NONE).collect();
        order.sort_by_key(|&action| &all[action]);
        order.iter().zip(0..).for_each(|(&action, number)| numbers[action] = number);
        taken.iter_mut().filter(|action| **action != NONE).for_each(|action| *action = numbers[*action as usize]);

        let name = |action: usize| {
            let ((group, own), modules) = (all[action].clone(), &groups[all[action].0 as usize].modules);
            let Some(first) = modules.first().map(|own| own[0] as usize) else { return DEADLOCK.into() };
            let label = commands[first].label.as_ref().unwrap_or(&names[first]);
            let telling = own.iter().zip(&groups[group as usize].modules).filter(|(_, all)| all.len() > 1);
            let telling: Vec<_> = telling.map(|(&command, _)| &names[command as usize][..]).collect();
            if telling.is_empty() { label.clone() } else { format!("{label}[{}]", telling.join(" ")) }
        };
        order.into_iter().map(name).collect()
    }
}

impl Batch {
    /// Adds each way to go on from `path` with one command of each of `modules`, in the states of `mask`.
    fn combine(&mut self, group: usize, modules: &[Vec<u32>], mask: u64, path: &mut Vec<u32>) {
        let Some((own, later)) = modules.split_first() else {
            let commands = self.commands.len()..self.commands.len() + path.len();
            self.commands.extend(&*path);
            return self.choices.push(Choice { group, commands, mask, action: group as u32 });
        };
        for &command in own {
            let mask = mask & self.guards[command as usize];
            if mask != 0 && self.commands.len() <= MOST_OUTCOMES {
                path.push(command);
                self.combine(group, later, mask, path);
                path.pop();
            }
        }
    }
}

/// The key after some variables have changed. Keys wrap around, so that a fall is an addition too.
#[inline(always)]
fn moved(key: u128, moves: &[Move], at: impl Fn(usize) -> f64) -> u128 {
    let change = |&(stride, next, now): &Move| stride.wrapping_mul((at(next) - at(now)) as i64 as u128);
    moves.iter().map(change).fold(key, u128::wrapping_add)
}

/// Takes each of the outcomes so far through each update of `command`.
#[inline(always)]
fn branch(outcomes: &mut Vec<Branch>, command: &Compiled, at: impl Fn(usize) -> f64 + Copy) {
    if let [(_, moves)] = &command.updates[..] {
        return outcomes.iter_mut().for_each(|outcome| outcome.key = moved(outcome.key, moves, at));
    }
    let before = outcomes.len();
    for (chance, moves) in command.updates.iter().filter(|update| at(update.0) > 0.0) {
        let change = moved(0, moves, at);
        for from in 0..before {
            let from = outcomes[from];
            outcomes.push(Branch { key: from.key.wrapping_add(change), chance: from.chance * at(*chance), ..from });
        }
    }
    outcomes.drain(..before);
}
