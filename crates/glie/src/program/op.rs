//! The operations of a program, and the range of what each can give. Every number is an `f64`, and true is 1.

use serde::{Deserialize, Serialize};

use crate::support::limits;

/// Declares each operation with what it computes. Those after the semicolon are calls, and the others are instructions.
macro_rules! declare {
    (
        $($(#[$doc:meta])* $name:ident = |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr,)* ;
        $($(#[$call_doc:meta])* $call:ident = |$x:pat_param, $y:pat_param| $called:expr,)*
    ) => {
        /// An operation on up to three numbers: a, b and c.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Op {
            $($(#[$doc])* $name,)*
            $($(#[$call_doc])* $call,)*
        }

        impl Op {
            /// The function to call for each number, unless the processor has an instruction for it.
            pub(super) fn function(self) -> Option<fn(f64, f64) -> f64> {
                match self {
                    $(Self::$call => Some(|$x: f64, $y: f64| $called),)*
                    _ => None,
                }
            }

            /// Applies it to each lane.
            #[inline(always)]
            pub(super) fn apply<const N: usize>(self, [a, b, c]: [&[f64; N]; 3], out: &mut [f64; N]) {
                match self {
                    $(Self::$name => for lane in 0..N {
                        let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                        out[lane] = $body;
                    },)*
                    _ => call(self, a, b, out),
                }
            }
        }
    };
}

declare! {
    /// a + b
    Add = |a, b, _| a + b,
    /// a - b
    Subtract = |a, b, _| a - b,
    /// a × b
    Multiply = |a, b, _| a * b,
    /// a / b
    Divide = |a, b, _| if b == 0.0 { 0.0 } else { a / b },
    /// The smaller, or a if either is NaN
    Min = |a, b, _| if b < a { b } else { a },
    /// The larger, or a if either is NaN
    Max = |a, b, _| if b > a { b } else { a },
    /// a < b
    Less = |a, b, _| f64::from(a < b),
    /// a ≤ b
    LessEqual = |a, b, _| f64::from(a <= b),
    /// a = b
    Equal = |a, b, _| f64::from(a == b),
    /// b where a is not 0, and otherwise c
    Select = |a, b, c| if a != 0.0 { b } else { c },
    /// |a|
    Abs = |a, _, _| a.abs(),
    /// a rounded down
    Floor = |a, _, _| a.floor(),
    /// a rounded to the nearest whole number, and halves to the even one
    Round = |a, _, _| a.round_ties_even(),
    /// √a
    Sqrt = |a, _, _| a.sqrt(),
    ;
    /// a / b rounded down, as in Python
    FloorDivide = |a, b| divided(a, b).0,
    /// The remainder, which has the sign of b
    Modulo = |a, b| divided(a, b).1,
    /// a to the power b
    Power = |a, b| a.powf(b),
    /// Bitwise and
    BitAnd = |a, b| (a as i64 & b as i64) as f64,
    /// Bitwise or
    BitOr = |a, b| (a as i64 | b as i64) as f64,
    /// Bitwise exclusive or
    BitXor = |a, b| (a as i64 ^ b as i64) as f64,
    /// e to the power a
    Exp = |a, _| a.exp(),
    /// Exp(a) - 1
    Expm1 = |a, _| a.exp_m1(),
    /// The natural logarithm
    Log = |a, _| a.ln(),
    /// Log(1 + a)
    Log1p = |a, _| a.ln_1p(),
    /// The logarithm to base 2
    Log2 = |a, _| a.log2(),
    /// The logarithm to base 10
    Log10 = |a, _| a.log10(),
    /// The sine
    Sin = |a, _| a.sin(),
    /// The cosine
    Cos = |a, _| a.cos(),
    /// The tangent
    Tan = |a, _| a.tan(),
    /// The hyperbolic tangent
    Tanh = |a, _| a.tanh(),
    /// The angle of the point (b, a)
    Atan2 = |a, b| a.atan2(b),
    /// The length of (a, b)
    Hypot = |a, b| a.hypot(b),
}

fn call(op: Op, a: &[f64], b: &[f64], out: &mut [f64]) {
    let function = op.function().expect("the other operations are instructions");
    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = function(a, b));
}

/// The quotient and the remainder, which agree with each other even where a / b is rounded up to a whole number.
fn divided(a: f64, b: f64) -> (f64, f64) {
    let rest = a % b;
    let is_opposed = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    let quotient = ((a - rest) / b).round() - f64::from(is_opposed);
    if b == 0.0 { (0.0, 0.0) } else { (quotient, if is_opposed { rest + b } else { rest }) }
}

/// What a number can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
    pub may_be_nan: bool,
}

impl Span {
    pub const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, is_whole: false, may_be_nan: true };

    pub fn whole(low: f64, high: f64) -> Self {
        Self { low, high, is_whole: true, may_be_nan: false }
    }

    pub fn real(low: f64, high: f64) -> Self {
        Self { is_whole: false, ..Self::whole(low, high) }
    }

    pub fn of(numbers: impl IntoIterator<Item = f64>) -> Self {
        numbers.into_iter().fold(Self::whole(f64::INFINITY, f64::NEG_INFINITY), |span, number| Self {
            low: span.low.min(number),
            high: span.high.max(number),
            is_whole: span.is_whole && number == number.floor(),
            may_be_nan: span.may_be_nan || number.is_nan(),
        })
    }

    pub fn size(self) -> f64 {
        self.high.abs().max(self.low.abs())
    }

    pub fn is_finite(self) -> bool {
        self.size().is_finite() && !self.may_be_nan
    }

    pub fn holds(self, number: f64) -> bool {
        self.low <= number && number <= self.high
    }

    /// How many values it has, if they are whole and exact.
    pub fn count(self) -> Option<f64> {
        (self.is_whole && !self.may_be_nan && self.size() <= limits::WHOLE as f64).then_some(self.high - self.low + 1.0)
    }
}

impl Op {
    pub(super) fn of(self, [a, b, c]: [f64; 3]) -> f64 {
        let mut out = [0.0];
        self.apply([&[a], &[b], &[c]], &mut out);
        out[0]
    }

    /// How many numbers it takes.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Select => 3,
            Abs | Floor | Round | Sqrt | Exp | Expm1 | Log | Log1p | Log2 | Log10 | Sin | Cos | Tan | Tanh => 1,
            _ => 2,
        }
    }

    /// Whether it takes one number, and never falls as that rises.
    pub(super) fn is_increasing(self) -> bool {
        self.arity() == 1 && !matches!(self, Self::Abs | Self::Sin | Self::Cos | Self::Tan)
    }

    /// What it can give. Rounding is monotone, so the corners bound the computed results, and not only the true ones.
    pub(super) fn span(self, [a, b, c]: [Span; 3]) -> Span {
        use Op::*;
        let (is_whole, may_be_nan) = (a.is_whole && b.is_whole, a.may_be_nan || b.may_be_nan);
        let corners = |is_whole: bool| {
            let span =
                Span::of([a.low, a.high].into_iter().flat_map(|a| [b.low, b.high].map(|b| self.of([a, b, 0.0]))));
            if span.may_be_nan { Span::ANY } else { Span { is_whole, may_be_nan, ..span } }
        };
        let are_finite = a.is_finite() && b.is_finite();
        match self {
            Multiply if (a.holds(0.0) && !b.is_finite()) || (b.holds(0.0) && !a.is_finite()) => Span::ANY,
            Add | Subtract | Multiply => corners(is_whole),
            Min if b.may_be_nan => Span { high: a.high, may_be_nan: a.may_be_nan, ..corners(is_whole) },
            Max if b.may_be_nan => Span { low: a.low, may_be_nan: a.may_be_nan, ..corners(is_whole) },
            Min | Max => corners(is_whole),
            Less | LessEqual if !may_be_nan => corners(true),
            Equal if a.high < b.low || b.high < a.low => Span::whole(0.0, 0.0),
            Less | LessEqual | Equal => Span::whole(0.0, 1.0),
            Select => Span {
                is_whole: b.is_whole && c.is_whole,
                may_be_nan: b.may_be_nan || c.may_be_nan,
                ..Span::real(b.low.min(c.low), b.high.max(c.high))
            },
            Divide if !b.holds(0.0) => corners(false),
            Divide if are_finite => {
                let size = if b.is_whole { a.size() } else { f64::INFINITY };
                Span::real(if a.low >= 0.0 && b.low >= 0.0 { 0.0 } else { -size }, size)
            }
            FloorDivide if are_finite && Divide.span([a, b, c]).is_finite() => {
                let quotient = Divide.span([a, b, c]);
                Span::whole(if quotient.low == 0.0 { 0.0 } else { quotient.low.floor() - 1.0 }, quotient.high.floor())
            }
            Modulo if are_finite => {
                let inset = f64::from(is_whole);
                Span { is_whole, ..Span::real((b.low + inset).min(0.0), (b.high - inset).max(0.0)) }
            }
            Power if a.low >= 0.0 => corners(is_whole && b.low >= 0.0),
            Power if b.is_whole && b.low >= 0.0 && are_finite => {
                let size = a.size().max(1.0).powf(b.high);
                Span { is_whole, ..Span::real(-size, size) }
            }
            BitAnd if a.low >= 0.0 && b.low >= 0.0 => Span::whole(0.0, a.high.min(b.high)),
            BitAnd | BitOr | BitXor => {
                let size = (a.size().max(b.size()) + 1.0).log2().ceil().exp2();
                Span::whole(if a.low.min(b.low) < 0.0 { -size } else { 0.0 }, size - 1.0)
            }
            Abs => Span { low: if a.holds(0.0) { 0.0 } else { a.low.abs().min(a.high.abs()) }, high: a.size(), ..a },
            Floor | Round => corners(true),
            Sin | Cos if are_finite => Span::real(-1.0, 1.0),
            Atan2 if are_finite => Span::real(-4.0, 4.0),
            Hypot if are_finite => Span::real(0.0, a.size() + b.size()),
            _ if self.is_increasing() => corners(false),
            _ => Span::ANY,
        }
    }
}
