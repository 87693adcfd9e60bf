//! Labels that are combinations of variables, and are made only when they are asked for.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::product::Product;
use crate::support::saved_forms;

#[derive(Debug)]
pub(crate) struct Combinations {
    pub product: Product,
    /// The key of each state, unless they are all the combinations in order.
    pub keys: Option<Vec<u128>>,
    places: OnceLock<HashMap<u128, u32>>,
}

saved_forms! {
    Combinations { product: Product, keys: Option<Vec<u128>>; places }
}

impl Combinations {
    pub fn new(product: &Product, keys: Option<Vec<u128>>) -> Self {
        Self { product: product.clone(), keys, places: OnceLock::new() }
    }

    #[inline]
    pub fn key(&self, place: usize) -> u128 {
        self.keys.as_ref().map_or(place as u128, |keys| keys[place])
    }

    #[inline]
    pub fn place(&self, key: u128) -> Option<usize> {
        let Some(keys) = &self.keys else { return Some(key as usize) };
        self.places.get_or_init(|| keys.iter().copied().zip(0..).collect()).get(&key).map(|&place| place as usize)
    }
}
