//! A hash table from small keys to numbers whose slots can be fetched ahead, which the usual ones do not offer. Once a
//! table outgrows the cache, that makes a run of lookups several times faster.

use std::hash::{BuildHasher, Hash};

use super::cpu::prefetch;
use super::jagged::NONE;

/// Open addressing, at most half full. Each key has a number, which is never `u32::MAX`, and may carry more beside it.
pub struct Lookup<K, V = ()> {
    slots: Vec<(K, u32, V)>,
    len: usize,
    hasher: foldhash::fast::RandomState,
}

impl<K: Copy + Default, V: Copy + Default> Default for Lookup<K, V> {
    fn default() -> Self {
        Self { slots: vec![(K::default(), NONE, V::default()); 16], len: 0, hasher: Default::default() }
    }
}

impl<K: Copy + Default + Eq + Hash, V: Copy + Default> Lookup<K, V> {
    #[inline(always)]
    fn home(&self, key: &K) -> usize {
        // Linear probing needs every bit of the hash mixed in.
        (self.hasher.hash_one(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `key`, or the empty one where it belongs.
    #[inline(always)]
    fn place(&self, key: &K) -> usize {
        let mut place = self.home(key);
        while self.slots[place].0 != *key && self.slots[place].1 != NONE {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }

    /// Whether the table is too large to stay in the cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        size_of_val(&self.slots[..]) > 1 << 20
    }

    /// Starts to fetch the slots where `key` is likely to be.
    #[inline(always)]
    pub fn expect(&self, key: &K) {
        let home = self.home(key);
        prefetch(&self.slots, home);
        prefetch(&self.slots, home + 1);
    }

    /// The number of `key`.
    #[inline(always)]
    pub fn get(&self, key: &K) -> Option<u32> {
        Some(self.slots[self.place(key)].1).filter(|&number| number != NONE)
    }

    /// The number of `key` and what it carries, which `new` gives if it had none.
    #[inline(always)]
    pub fn entry(&mut self, key: K, new: impl FnOnce() -> (u32, V)) -> (u32, &mut V) {
        if 2 * self.len == self.slots.len() {
            self.grow();
        }
        let place = self.place(&key);
        let slot = &mut self.slots[place];
        if slot.1 == NONE {
            (slot.0, (slot.1, slot.2), self.len) = (key, new(), self.len + 1);
        }
        (slot.1, &mut slot.2)
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(&mut self.slots, vec![(K::default(), NONE, V::default()); 4 * self.len]);
        for slot in old.into_iter().filter(|slot| slot.1 != NONE) {
            let place = self.place(&slot.0);
            self.slots[place] = slot;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]
        #[test]
        fn it_agrees_with_the_standard_map(keys in prop::collection::vec(0..300u32, 0..500)) {
            let (mut lookup, mut plain) = (super::Lookup::default(), std::collections::HashMap::new());
            for (key, new) in keys.into_iter().zip(0..) {
                prop_assert_eq!(lookup.get(&key), plain.get(&key).copied());
                prop_assert_eq!(lookup.entry(key, || (new, ())).0, *plain.entry(key).or_insert(new));
            }
        }
    }
}
