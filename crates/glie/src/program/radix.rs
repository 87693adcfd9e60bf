//! Several whole numbers as one key, in which each is a digit.

use super::code::{LANES, Lanes, Register};
use super::graph::{Graph, Node, as_index};
use crate::support::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Digit {
    pub node: Node,
    pub low: f64,
    pub size: f64,
    pub stride: u128,
}

/// Keys are counted with the last digit changing fastest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Radix {
    pub digits: Vec<Digit>,
    /// How many keys there are, counting those of any digits that were [left out](Self::only).
    pub size: u128,
}

impl Radix {
    /// Each node with its lowest value and its count of values. There is none if the keys would not fit.
    pub fn new(digits: impl DoubleEndedIterator<Item = (Node, f64, f64)>) -> Option<Self> {
        let mut radix = Self { digits: Vec::new(), size: 1 };
        for (node, low, size) in digits.rev() {
            radix.digits.insert(0, Digit { node, low, size, stride: radix.size });
            radix.size = radix.size.checked_mul(size as u128)?;
        }
        Some(radix)
    }

    /// Each node with all the values that it can have.
    pub fn of(graph: &Graph, nodes: &[Node]) -> Option<Self> {
        let digits = nodes.iter().map(|&node| Some((node, graph.span(node).low, graph.span(node).count()?)));
        Self::new(digits.collect::<Option<Vec<_>>>()?.into_iter())
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.digits.iter().map(|digit| digit.node).collect()
    }

    /// The part of a key that some of the digits make.
    pub fn only(&self, is_kept: impl Fn(Node) -> bool) -> Self {
        Self { digits: self.digits.iter().copied().filter(|digit| is_kept(digit.node)).collect(), ..*self }
    }

    fn is_exact(&self) -> bool {
        self.size <= limits::WHOLE.into()
    }

    /// Puts the digits of some keys into the first registers. Lanes past the last key repeat it.
    #[inline(always)]
    pub fn decode<const N: usize>(&self, keys: &[u128], registers: &mut [Lanes<N>]) {
        let (mut keys, mut digits) = (std::array::from_fn(|lane| keys[lane.min(keys.len() - 1)]), &self.digits[..]);
        // As many digits as a float holds exactly are split off at once.
        while let Some(last) = digits.last() {
            let (past, most) =
                (|digit: &Digit| digit.stride * digit.size as u128, last.stride.saturating_mul(limits::WHOLE.into()));
            let first = digits.iter().position(|first| past(first) <= most).unwrap_or(digits.len() - 1);
            let size = past(&digits[first]) / last.stride;
            let part = |key: &mut u128| {
                let rest = if first == 0 { 0 } else { *key / size };
                (std::mem::replace(key, rest) - rest * size) as i64 as f64
            };
            split(&digits[first..], keys.each_mut().map(part), &mut registers[first..]);
            digits = &digits[..first];
        }
    }

    /// As [`decode`](Self::decode), for keys that floats hold exactly.
    #[inline(always)]
    pub fn decode_exact(&self, keys: [f64; LANES], registers: &mut [Lanes]) {
        split(&self.digits, keys, registers);
    }

    /// The key of each lane, whose digits are in the registers `places`.
    #[inline(always)]
    pub fn encode(&self, registers: &[Lanes], places: &[Register], keys: &mut [u128; LANES]) {
        if self.is_exact() {
            let exact = self.encode_exact(registers, places);
            return keys.iter_mut().zip(exact).for_each(|(key, exact)| *key = as_index(exact) as u128);
        }
        keys.fill(0);
        for (digit, &place) in self.digits.iter().zip(places) {
            let values = keys.iter_mut().zip(&registers[place].0);
            values.for_each(|(key, value)| *key += digit.stride * u128::from((value - digit.low) as u64));
        }
    }

    /// As [`encode`](Self::encode), for keys that floats hold exactly.
    #[inline(always)]
    fn encode_exact(&self, registers: &[Lanes], places: &[Register]) -> [f64; LANES] {
        let mut keys = [0.0; LANES];
        for (digit, &place) in self.digits.iter().zip(places) {
            let (stride, values) = (digit.stride as i64 as f64, &registers[place].0);
            (0..LANES).for_each(|lane| keys[lane] += stride * (values[lane] - digit.low));
        }
        keys
    }
}

#[inline(always)]
fn split<const N: usize>(digits: &[Digit], mut keys: [f64; N], registers: &mut [Lanes<N>]) {
    for (digit, register) in digits.iter().zip(registers).rev() {
        for (key, value) in keys.iter_mut().zip(&mut register.0) {
            let rest = (*key / digit.size).floor();
            (*key, *value) = (rest, digit.low + (*key - rest * digit.size));
        }
    }
}
