//! Numbering combinations of variables in the order that they are met.

use std::hash::Hash;

use super::product::Product;
use crate::support::{Lookup, NONE};

/// Up to this many combinations, the number of a state is looked up in an array.
const DENSE: u128 = 1 << 22;
/// How many keys ahead a slot is fetched.
const AHEAD: usize = 16;

pub(crate) struct StateIndex {
    /// The key of each state.
    pub keys: Vec<u128>,
    end: u128,
    numbers: Numbers,
}

enum Numbers {
    /// One more than each number, so that memory which is never written is never needed.
    Dense(Vec<u32>),
    Narrow(Lookup<u64>),
    Wide(Lookup<u128>),
}

impl StateIndex {
    pub fn new(product: &Product, first: &[u128]) -> Self {
        let end = product.count();
        let numbers = match end {
            ..=DENSE => Numbers::Dense(vec![0; end as usize]),
            _ if end <= u64::MAX.into() => Numbers::Narrow(Lookup::default()),
            _ => Numbers::Wide(Lookup::default()),
        };
        let mut index = Self { keys: Vec::new(), end, numbers };
        index.number(first.iter().copied(), &mut Vec::new());
        index
    }

    /// Adds the number of each of `wanted` to `out`. A key past all the combinations has `NONE`.
    pub fn number(&mut self, wanted: impl Iterator<Item = u128> + Clone, out: &mut Vec<u32>) {
        let Self { keys, end, numbers } = self;
        let mut add = |key: u128| {
            keys.push(key);
            keys.len() as u32 - 1
        };
        match numbers {
            Numbers::Dense(numbers) => out.extend(wanted.map(|key| {
                let Some(number) = numbers.get_mut(key.min(*end) as usize) else { return NONE };
                *number = if *number == 0 { add(key) + 1 } else { *number };
                *number - 1
            })),
            Numbers::Narrow(numbers) => look_up(numbers, |key| key as u64, wanted, *end, add, out),
            Numbers::Wide(numbers) => look_up(numbers, |key| key, wanted, *end, add, out),
        }
    }
}

fn look_up<K: Copy + Default + Eq + Hash>(
    numbers: &mut Lookup<K>,
    narrowed: impl Fn(u128) -> K,
    wanted: impl Iterator<Item = u128> + Clone,
    end: u128,
    mut add: impl FnMut(u128) -> u32,
    out: &mut Vec<u32>,
) {
    let mut later = wanted.clone().skip(AHEAD);
    out.extend(wanted.map(|key| {
        later.next().into_iter().for_each(|later| numbers.expect(&narrowed(later)));
        if key < end { numbers.entry(narrowed(key), || (add(key), ())).0 } else { NONE }
    }));
}
