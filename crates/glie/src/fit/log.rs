//! The counts of a log with their labels settled.

use super::data::{BLANK_ACTION, Counts, Key, Record, Tally, UNMARKED, consolidate, renumbered};
use crate::space::{Labels, named_state, settle, typos};
use crate::support::{NONE, Result, invalid, percent};

/// A log of this many rows is refused if so large a share of them are in states that occur once.
const TELLING_ROWS: f64 = 100.0;
const MOST_SINGLE_ROWS: f64 = 0.9;

/// For each of the log's tallies, whether it is a stop that is taken for an ending.
pub(super) type Reading = Vec<bool>;

pub(super) struct Log<'a> {
    pub counts: &'a Counts,
    pub states: Labels,
    pub actions: Labels,
    pub tallies: Vec<(Key, Tally)>,
    /// The same transitions weighted by one over their propensities, or none.
    pub weighted: Vec<(Key, Tally)>,
    pub records: Vec<Record>,
    /// Whether the tallies are grouped by episode.
    pub is_by_episode: bool,
    /// The chance of beginning in each state, and how many episodes stand behind that: infinitely many if it was given.
    pub start: Vec<f64>,
    pub episodes: f64,
    /// The rows from each state, and into it.
    pub left: Vec<f64>,
    pub entered: Vec<f64>,
}

impl<'a> Log<'a> {
    pub fn new(counts: &'a Counts, start: Option<&str>, seed: u64) -> Result<Self> {
        let ((states, state_places), (actions, action_places)) =
            (settle(&counts.states, true), settle(&counts.actions, true));
        let (both, is_by_episode) = counts.grouped(seed);
        let [tallies, weighted] = both.map(|mut tallies| {
            tallies.iter_mut().for_each(|(key, _)| *key = renumbered(*key, &state_places, &action_places));
            consolidate(&mut tallies);
            drop_closing_rows(&mut tallies);
            tallies
        });
        let [mut left, mut entered, mut began] = [(); 3].map(|()| vec![0.0; states.len()]);
        if let Some(pair) =
            tallies.windows(2).find(|pair| pair[0].0[0] == pair[1].0[0] && pair[0].0[1] != NONE && pair[1].0[1] == NONE)
        {
            invalid!("state '{}' has rows without an action, though {BLANK_ACTION}", states.get(pair[0].0[0] as usize));
        }
        for ([state, _, next], tally) in &tallies {
            left[*state as usize] += tally.count;
            entered.get_mut(*next as usize).into_iter().for_each(|entered| *entered += tally.count);
        }
        if let Some((_, message)) =
            typos::case_typo(&states, |state| left[state] == 0.0 && entered[state] > 0.0, |state| left[state] > 0.0)
        {
            invalid!("{message}");
        }
        ensure_states_repeat(&left)?;
        state_places.iter().zip(&counts.starts).for_each(|(&state, count)| began[state as usize] += count);
        let mut episodes: f64 = began.iter().sum();
        began.iter_mut().for_each(|count| *count /= episodes);
        if let Some(start) = start {
            began.fill(0.0);
            (began[named_state(&states, &start.into(), "start")?], episodes) = (1.0, f64::INFINITY);
        }
        let records =
            counts.excerpt.records.iter().map(|record| record.renumbered(&state_places, &action_places)).collect();
        Ok(Self {
            counts,
            states,
            actions,
            tallies,
            weighted,
            records,
            is_by_episode,
            start: began,
            episodes,
            left,
            entered,
        })
    }

    /// Notes on what looks like a mistake in the log.
    pub fn warnings(&self) -> Vec<String> {
        let mut notes = typos::warnings(
            &self.states,
            &self.actions,
            |state| self.left[state] > 0.0,
            |state| self.entered[state] as usize,
        );
        if self.counts.has_repeated_part() {
            let note = "Two of the logs have the very same rows. If one was counted twice, the intervals may be too narrow; count the logs again without it.";
            notes.push(note.into());
        }
        if self.counts.has_unread_dates {
            let note = "The dates could not be read, so it was not checked whether actions went by the date. Write them like 2027-01-31, or give --columns ignore=NAME.";
            notes.push(note.into());
        }
        if self.episodes.is_finite() && self.counts.episodes.breaks > 0.5 * self.counts.episodes.rows {
            let note = "Most rows do not follow on from the one before, so nearly every row counts as a start. To get values from where episodes really begin, add an episode or step column, or give start.";
            notes.push(note.into());
        }
        notes
    }
}

fn ensure_states_repeat(rows: &[f64]) -> Result<()> {
    let total: f64 = rows.iter().sum();
    let single = rows.iter().filter(|&&rows| rows == 1.0).count() as f64 / total;
    if total >= TELLING_ROWS && single > MOST_SINGLE_ROWS {
        invalid!(
            "{} of the rows are in a state that no other row is in, so there is nothing to compare an action with. Round \
             or bin the numbers in the state, and leave ids and dates out of it",
            percent(single)
        );
    }
    Ok(())
}

/// An unmarked last row with no action and no reward only holds its episode's last state. Where others like it are
/// paid, though, it is a terminal state that is worth 0, unless that state is also acted in.
fn drop_closing_rows(tallies: &mut Vec<(Key, Tally)>) {
    let is_last = |key: &Key| key[1..] == [NONE, UNMARKED];
    let is_unpaid = |tally: &Tally| tally.extremes == [0.0; 2];
    let are_paid = tallies.iter().any(|(key, tally)| is_last(key) && !is_unpaid(tally));
    let mut acted_in = NONE;
    tallies.retain(|(key, tally)| {
        acted_in = if key[1] == NONE { acted_in } else { key[0] };
        !(is_last(key) && is_unpaid(tally) && (!are_paid || acted_in == key[0]))
    });
}
