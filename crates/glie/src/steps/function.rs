//! A step that is a Rust function.

use rand::RngExt;

use crate::program::Branch;
use crate::space::Product;
use crate::support::{Result, Rng, by_chance, invalid};

/// The outcomes of each state and action. It is called on all threads, and needs to allocate nothing.
///
/// A state is the [code](crate::program::Variable) of each variable, and an action is its index.
///
/// ```
/// use glie::program::{Product, Variable};
/// use glie::{Labels, Outcomes, Result, StepFunction, StepModel};
///
/// /// Walk to cell 0. A step succeeds half of the time.
/// struct Walk;
///
/// impl StepFunction for Walk {
///     fn allows(&self, state: &[i64], _: usize) -> Result<bool> { Ok(state[0] > 0) }
///
///     fn outcomes(&self, state: &[i64], _: usize, out: &mut Outcomes) -> Result<()> {
///         out.add(0.5, &[state[0] - 1], -1.0)?;
///         out.add(0.5, state, -1.0)
///     }
/// }
///
/// let steps = StepModel::of(Product::new([Variable::range("cell", 0..10)?])?, Labels::range(1), Walk)?;
/// let solution = glie::solve(&steps.model(&mut Default::default())?, &glie::SolveSettings::discounted(1.0))?;
/// assert!((solution.values()[9] + 18.0).abs() < 1e-6);
/// # Ok::<(), glie::Error>(())
/// ```
pub trait StepFunction: Send + Sync {
    /// Whether `state` allows `action`. A state that allows none is terminal.
    fn allows(&self, _state: &[i64], _action: usize) -> Result<bool> {
        Ok(true)
    }

    /// Adds each outcome of `action` in `state`.
    fn outcomes(&self, state: &[i64], action: usize, out: &mut Outcomes) -> Result<()>;

    /// Takes one step, which changes `state`, and returns the reward and whether the episode ended. Write this only if
    /// it can be faster than drawing one of the outcomes, which go into `scratch`.
    fn sample(&self, state: &mut [i64], action: usize, scratch: &mut Outcomes, rng: &mut Rng) -> Result<(f64, bool)> {
        scratch.list(self, state, action)?;
        let drawn = by_chance(&scratch.branches, |branch| branch.chance, rng.random()).expect("the chances sum to 1");
        if drawn.key != Outcomes::END {
            scratch.product.decode(drawn.key, state);
        }
        Ok((drawn.reward, drawn.key == Outcomes::END))
    }
}

/// Collects the outcomes of one state and action.
#[derive(Clone, Debug)]
pub struct Outcomes {
    product: Product,
    pub(super) branches: Vec<Branch>,
}

impl Outcomes {
    pub(super) const END: u128 = u128::MAX;

    pub(crate) fn new(product: &Product) -> Self {
        Self { product: product.clone(), branches: Vec::new() }
    }

    /// An outcome that leads to the state with the codes `next`.
    #[inline]
    pub fn add(&mut self, chance: f64, next: &[i64], reward: f64) -> Result<()> {
        let variables = self.product.variables();
        if next.len() != variables.len() {
            invalid!("the next state has {} values, but there are {} variables", next.len(), variables.len());
        }
        if let Some((variable, code)) =
            variables.iter().zip(next).find(|(variable, code)| !variable.codes().contains(code))
        {
            invalid!("the next {} is {code}, but it must be {}", variable.name(), variable.describe());
        }
        self.push(self.product.key(next), chance, reward)
    }

    /// An outcome that ends the episode.
    pub fn end(&mut self, chance: f64, reward: f64) -> Result<()> {
        self.push(Self::END, chance, reward)
    }

    #[inline]
    fn push(&mut self, key: u128, chance: f64, reward: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&chance) || !reward.is_finite() {
            invalid!("an outcome has the chance {chance} and the reward {reward}; give 0 to 1, and a finite number");
        }
        self.branches.extend((chance > 0.0).then_some(Branch { key, chance, reward, value: 0.0 }));
        Ok(())
    }

    pub(super) fn list(&mut self, function: &(impl StepFunction + ?Sized), state: &[i64], action: usize) -> Result<()> {
        self.product.ensure_keys_fit()?;
        self.branches.clear();
        function.outcomes(state, action, self)?;
        let sum: f64 = self.branches.iter().map(|branch| branch.chance).sum();
        if (sum - 1.0).abs() > 1e-9 {
            invalid!("the chances of the outcomes sum to {sum}; they must sum to 1");
        }
        Ok(())
    }
}
