//! Games of chance from Sutton and Barto.

use super::parameters::{Parameters, ensure_room};
use crate::model::{Model, Rows};
use crate::space::{Label, Labels};
use crate::support::Result;

/// The state is the capital and the action is the stake. Reaching the goal pays 1.
pub(super) fn gambler(parameters: &Parameters) -> Result<Model> {
    let (goal, win) = (parameters.count("goal", 2..=100_000)? as u32, parameters.chance("win")?);
    ensure_room(f64::from(goal).powi(2) / 2.0)?;
    let mut rows = Rows::default();
    for capital in 1..goal {
        for stake in 1..=capital.min(goal - capital) {
            rows.push(capital, stake - 1, capital - stake, 1.0 - win, 0.0);
            rows.push(capital, stake - 1, capital + stake, win, f64::from(capital + stake == goal));
        }
    }
    let model = rows.build(Labels::range(goal as usize + 1), (1..=goal / 2).collect())?;
    model.with_variables(["capital"]).with_start([(goal as usize / 2, 1.0)])
}

/// A total, and whether an ace in it still counts as 11.
#[derive(Clone, Copy, PartialEq)]
struct Hand(u32, bool);

impl Hand {
    const EMPTY: Self = Self(0, false);

    fn with(self, card: u32) -> Self {
        let hard = self.0 - 10 * u32::from(self.1) + card;
        let is_soft = (self.1 || card == 1) && hard <= 11;
        Self(hard + 10 * u32::from(is_soft), is_soft)
    }

    /// Adds the chance of each total that the dealer ends on; 22 stands for going bust.
    fn play_out(self, chance: f64, totals: &mut [f64; 23]) {
        match self.0 {
            17.. => totals[self.0.min(22) as usize] += chance,
            _ => cards().for_each(|(card, drawn)| self.with(card).play_out(chance * drawn, totals)),
        }
    }
}

fn cards() -> impl Iterator<Item = (u32, f64)> {
    (1..=10).map(|card| (card, if card == 10 { 4.0 / 13.0 } else { 1.0 / 13.0 }))
}

/// States and actions are those of Gymnasium's Blackjack-v1, except that a natural, which wins unless the dealer has
/// one too, is a state of its own.
pub(super) fn blackjack(_: &Parameters) -> Result<Model> {
    let hands =
        (4..=21).flat_map(|total| [Hand(total, false), Hand(total, true)]).filter(|hand| !hand.1 || hand.0 >= 12);
    let states: Vec<_> = hands.flat_map(|hand| (1..=10).map(move |shown| (hand, shown))).collect();
    let natural = states.len();
    let index = |hand: Hand, shown: u32| states.iter().position(|&state| state == (hand, shown));
    let dealer_totals = |shown: u32| {
        let mut totals = [0.0; 23];
        Hand::EMPTY.with(shown).play_out(1.0, &mut totals);
        totals
    };
    let dealer: Vec<_> = (1..=10).map(dealer_totals).collect();

    let mut rows = Rows::default();
    for (&(hand, shown), state) in states.iter().zip(0..) {
        let totals = &dealer[shown as usize - 1];
        let own = hand.0 as usize;
        let results = [
            (totals[own + 1..22].iter().sum(), -1.0),
            (totals[own], 0.0),
            (totals[..own].iter().sum::<f64>() + totals[22], 1.0),
        ];
        results.into_iter().for_each(|(chance, reward)| rows.push(state, 0, Model::END, chance, reward));
        for (card, chance) in cards() {
            match index(hand.with(card), shown) {
                Some(next) => rows.push(state, 1, next as u32, chance, 0.0),
                None => rows.push(state, 1, Model::END, chance, -1.0),
            }
        }
    }
    let dealer_natural = 2.0 * (1.0 / 13.0) * (4.0 / 13.0);
    rows.push(natural as u32, Model::NO_ACTION, Model::END, dealer_natural, 0.0);
    rows.push(natural as u32, Model::NO_ACTION, Model::END, 1.0 - dealer_natural, 1.0);

    let mut start = vec![0.0; natural + 1];
    for ((first, a), (second, b)) in cards().flat_map(|first| cards().map(move |second| (first, second))) {
        let hand = Hand::EMPTY.with(first).with(second);
        cards()
            .for_each(|(shown, c)| start[index(hand, shown).filter(|_| hand.0 < 21).unwrap_or(natural)] += a * b * c);
    }
    let labels =
        states.iter().map(|&(hand, shown)| Label::from((hand.0, shown, u32::from(hand.1)))).chain(["natural".into()]);
    let model = rows.build(labels.collect(), Labels::range(2))?.with_action_names(["stick", "hit"]);
    model.with_variables(["player's total", "dealer's card", "usable ace"]).with_start(start.into_iter().enumerate())
}
