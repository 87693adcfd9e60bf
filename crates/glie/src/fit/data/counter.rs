//! Counts a log batch by batch. Memory follows the distinct transitions and the open episodes, not the rows.

use foldhash::{HashMap, HashSet};

use super::counts::{Counts, Episodes};
use super::recorder::Recorder;
use super::rows::{LogRow, LogRows, RowRun, check, is_set};
use super::tally::{CUT, Key, Tally, UNMARKED};
use crate::space::{Interner, Label};
use crate::support::{Error, NONE, Result, invalid, limits};

/// A log that has shown no closing row in so many rows has none, so episodes that were cut off need not wait for one.
const ROWS_WITHOUT_CLOSING: f64 = 1e6;

/// Where a row stands in its episode.
#[derive(Clone, Copy)]
struct Position {
    episode: u64,
    step: Option<f64>,
    is_last: bool,
    is_ending: bool,
    /// Whether the row has no action and no reward, and so only holds the last state.
    is_closing: bool,
}

/// An episode that may have more rows to come.
#[derive(Clone, Copy)]
struct Open {
    first_state: u32,
    first_count: f64,
    /// The lowest and highest step so far.
    steps: (f64, f64),
    length: f64,
    time: f64,
    /// The last row, if it still waits to learn its next state.
    waiting: Option<LogRow>,
    has_ended: bool,
    /// While it has only a closing row, what the row before that one leads to. That alone is no episode.
    closing: Option<u32>,
}

/// Counts one log, or one part that holds whole episodes.
#[derive(Default)]
pub struct Counter {
    recorder: Recorder,
    has_episodes: bool,
    starts: Vec<f64>,
    episodes: Episodes,
    /// The episode of the last row, which is usually that of the next.
    current: Option<(u64, Open)>,
    open: HashMap<u64, Open>,
    /// Without an episode column: where the last row led, the length of its episode, and how many came before that.
    chain: Option<(u32, f64)>,
    chains: u64,
    lowest_step: Option<f64>,
    can_mark_endings: bool,
    /// Whether the next state follows from the episode's next row.
    needs_order: bool,
    early_endings: EarlyEndings,
    previous: Option<Position>,
    has_closing_rows: bool,
}

/// Notices a log whose episodes only ever end on their first row, and then go on.
#[derive(Default)]
struct EarlyEndings {
    ids: HashSet<u64>,
    returned: u64,
    has_later_ending: bool,
    has_longer_episode: bool,
}

impl EarlyEndings {
    const MOST_IDS: usize = 10_000;

    fn note(&mut self, episode: u64, open: &Open) {
        self.has_later_ending |= open.has_ended && open.length > 1.0;
        self.has_longer_episode |= !open.has_ended;
        if !self.has_later_ending {
            self.returned += u64::from(self.ids.contains(&episode));
            self.ids.extend((open.has_ended && self.ids.len() < Self::MOST_IDS).then_some(episode));
        }
    }

    fn check(&self) -> Result<()> {
        if self.returned >= 2 && self.has_longer_episode && !self.has_later_ending {
            invalid!(
                "every episode that ends does so on its first row, and then has more rows; put the oldest rows first \
                 or add a step column, and mark only an episode's last row as terminated"
            );
        }
        Ok(())
    }
}

impl Counter {
    /// Counts the next rows. An [`Error::Row`] counts from the first of them.
    pub fn add(&mut self, rows: &LogRows) -> Result<()> {
        check(rows)?;
        (self.can_mark_endings, self.needs_order) = (rows.terminated.is_some(), rows.next.is_none());
        self.has_episodes = rows.episode.is_some();
        let (carry_on, mut at) = (rows.carry_on(), 0);
        while at < rows.state.len() {
            self.add_row(rows, at)?;
            at = self.add_run(rows, at + 1, &carry_on);
        }
        let bytes = 700 * self.recorder.transitions() + 300 * self.open.len();
        limits::ensure_fits(
            bytes as f64,
            "a log with so many distinct transitions and open episodes",
            "use coarser states, or fit it in parts",
        )
    }

    #[inline(always)]
    fn add_row(&mut self, rows: &LogRows, at: usize) -> Result<()> {
        let (mut row, step) = (rows.row(at), rows.step.map(|steps| steps[at]));
        let (told, is_flagged) = (rows.next.map(|next| next[at]), is_set(rows.terminated, at));
        let is_blank = row.action == NONE && row.reward.is_nan();
        let is_closing = row.action == NONE && (is_blank || row.reward == 0.0) && told.is_none_or(|told| told == NONE);
        // Where there are flags, they alone say which rows are endings.
        let is_cut = is_set(rows.truncated, at) || (told == Some(NONE) && (self.can_mark_endings || is_blank));
        let is_ending = is_flagged || (told == Some(NONE) && !is_cut);
        let episode = rows.episode.map_or_else(|| self.unnamed_episode(step, is_closing), |episodes| episodes[at]);
        let position = Position { episode, step, is_last: is_cut || is_ending, is_ending, is_closing };
        let fault = |message: &str| Error::Row { row: at, message: message.into() };

        let previous = self.previous.replace(position);
        if row.action == NONE {
            row.reward = if is_blank { 0.0 } else { row.reward };
            self.has_closing_rows |= is_closing;
            let is_over = |previous: Position| previous.is_ending && !previous.is_closing && rows.count.is_none();
            let is_named = rows.episode.is_some();
            match previous.filter(|&previous| is_over(previous) && (!is_named || previous.episode == episode)) {
                Some(previous) if is_closing && (!is_named || step >= previous.step) => return Ok(()),
                Some(_) if !is_closing && self.needs_order && step.is_none() => {
                    return Err(fault(
                        "this row has a reward but no action, and comes after its episode ended; mark this row as terminated in place of the one before, or leave its reward empty",
                    ));
                }
                _ => {}
            }
        }
        self.episodes.has_endings |= is_ending;
        let is_counted = !is_closing || (is_ending && !self.needs_order);
        self.episodes.rows += if is_counted { row.count } else { 0.0 };
        if rows.episode.is_some() || self.needs_order {
            self.follow(&mut row, position).map_err(fault)?;
        } else if is_closing {
            (self.chain, self.chains, row.episode) = (None, self.chains + 1, self.chains + 1);
        } else {
            self.infer(&mut row, step, told.filter(|_| !position.is_last && rows.count.is_none()));
        }
        // Without next states, a row that goes on waits for the next of its episode.
        let next = if is_ending { Some(NONE) } else { told.map(|told| if told == NONE { CUT } else { told }) };
        next.filter(|_| is_counted).into_iter().for_each(|next| self.tally(row, next));
        if let Some((episode, open)) = self.current.take_if(|(_, open)| open.closing.is_some() && step.is_none()) {
            self.close(episode, open);
        }
        Ok(())
    }

    /// Counts the rows from `first` that simply carry on the episode of the row before, as most do, and returns where
    /// they end. It does what [`add_row`](Self::add_row) would, several times as fast.
    #[inline(always)]
    fn add_run(&mut self, rows: &LogRows, first: usize, carry_on: &[bool]) -> usize {
        let Some(previous) = self.previous.as_mut().filter(|row| !row.is_last && !row.is_closing) else {
            return first;
        };
        let is_open = |open: &Open| !open.has_ended && previous.step.is_none_or(|step| step == open.steps.1);
        let (episode, length, is_chain) = match (&self.current, self.chain) {
            (Some((episode, open)), _) if is_open(open) => (*episode, open.length, false),
            (None, Some((_, length))) => (self.chains, length, true),
            _ => return first,
        };
        let end = first + carry_on[first..].iter().take_while(|&&goes_on| goes_on).count();
        if end == first {
            return first;
        }
        // Without next states, each row is counted when the one after it comes.
        let (from, next) = rows.next.map_or((first - 1, &rows.state[first..end]), |next| (first, &next[first..end]));
        let run = RowRun { rows, episode, first: from, index: length as u64 + from as u64 - first as u64, is_chain };
        self.recorder.record_run(run, next);
        let (added, last) = ((end - first) as f64, run.row(end - 1 - from));
        self.episodes.rows += added;
        previous.step = previous.step.map(|_| rows.step.map_or(0.0, |steps| steps[end - 1]));
        if let Some((_, open)) = &mut self.current {
            (open.length, open.steps.1, open.time) = (length + added, last.step, last.time);
            open.waiting = self.needs_order.then_some(last);
        } else {
            self.chain = rows.next.map(|next| (next[end - 1], length + added));
            self.episodes.longest.0 = self.episodes.longest.0.max(length + added);
        }
        end
    }

    /// Without an episode column, the episode of the last row, or the one after it if that is over.
    #[inline(always)]
    fn unnamed_episode(&mut self, step: Option<f64>, is_closing: bool) -> u64 {
        let Some(previous) = self.previous.filter(|_| self.needs_order) else { return 0 };
        let is_over =
            previous.is_closing || (previous.is_last && !is_closing) || step.is_some_and(|_| step <= previous.step);
        if is_over && let Some((episode, open)) = self.current.take() {
            self.close(episode, open);
        }
        previous.episode + u64::from(is_over)
    }

    #[inline(always)]
    fn tally(&mut self, row: LogRow, next: u32) {
        // A last row without an action only shows where the one before it led.
        if row.count > 0.0 && (next != CUT || row.action != NONE) {
            self.recorder.record(row, next, self.has_episodes);
        }
    }

    fn begin(&mut self, state: u32, count: f64) {
        if self.starts.len() <= state as usize {
            self.starts.resize(state as usize + 1, 0.0);
        }
        self.starts[state as usize] += count;
    }

    /// Without an episode column, an episode begins at the lowest step; or else after an ending or a break in the
    /// chain.
    #[inline(always)]
    fn infer(&mut self, row: &mut LogRow, step: Option<f64>, leads_to: Option<u32>) {
        let continued = self.chain.filter(|chain| chain.0 == row.state);
        match step {
            Some(step) if self.lowest_step.is_none_or(|lowest| step <= lowest) => {
                if self.lowest_step.replace(step) != Some(step) {
                    self.starts.clear();
                }
                self.begin(row.state, row.count);
            }
            None if continued.is_none() => {
                self.episodes.breaks += row.count * f64::from(self.chain.is_some());
                self.begin(row.state, row.count);
            }
            _ => {}
        }
        let length = continued.map_or(1.0, |chain| chain.1 + 1.0);
        self.chains += u64::from(continued.is_none());
        (row.episode, row.index, row.step) = (self.chains, length as u64 - 1, length - 1.0);
        self.episodes.longest.0 = self.episodes.longest.0.max(length);
        self.chain = leads_to.map(|next| (next, length));
    }

    #[inline(always)]
    fn follow(&mut self, row: &mut LogRow, position: Position) -> std::result::Result<(), &'static str> {
        let Position { episode, step, is_last, is_ending, is_closing } = position;
        let known = match self.current.take() {
            Some((current, open)) if current == episode => Some(open),
            other => {
                self.open.extend(other);
                self.open.remove(&episode)
            }
        };
        let at = step.unwrap_or(known.map_or(0.0, |open| open.length));
        // An id that has rows on both sides of an ending stands for two episodes.
        let known = known.filter(|open| {
            let is_beyond = (open.has_ended && at > open.steps.1 && !is_closing)
                || (is_last && at < open.steps.0 && open.closing.is_none());
            let is_reused = (open.has_ended && at == open.steps.0) || (self.needs_order && is_beyond);
            if is_reused {
                self.close(episode, *open);
            }
            !is_reused
        });
        let mut open = known.unwrap_or(Open {
            first_state: row.state,
            first_count: row.count,
            steps: (at, at),
            length: 0.0,
            time: row.time,
            waiting: None,
            has_ended: false,
            closing: is_closing.then_some(if is_ending { NONE } else { row.state }),
        });
        (row.episode, row.index, row.step) = (episode, open.length as u64, at);
        if self.needs_order {
            self.link(&mut open, *row, at, position)?;
        }
        if at < open.steps.0 {
            (open.first_state, open.first_count) = (row.state, row.count);
        }
        open.steps = (open.steps.0.min(at), open.steps.1.max(at));
        open.length += 1.0;
        open.has_ended |= is_last;
        open.closing = open.closing.filter(|_| is_closing);

        // With steps, rows may come in any order, so an episode is only forgotten once none can be missing.
        let lowest = *self.lowest_step.insert(self.lowest_step.map_or(at.min(1.0), |lowest| lowest.min(at)));
        // Step 1 is the first only if no step 0 is still to come, which rows that run backward leave in doubt.
        let runs_forward = step.is_none() || (at == open.steps.1 && open.length > 1.0);
        let has_begun = open.steps.0 <= lowest && (lowest < 1.0 || runs_forward);
        // A closing row may yet say where the last row led, or one before a closing row may yet come.
        let may_close = self.has_closing_rows || self.episodes.rows < ROWS_WITHOUT_CLOSING;
        let is_waiting = (open.waiting.is_some() && may_close) || open.closing.is_some();
        if open.has_ended && has_begun && !is_waiting && open.length == open.steps.1 - open.steps.0 + 1.0 {
            self.close(episode, open);
        } else {
            self.current = Some((episode, open));
        }
        Ok(())
    }

    /// Tallies the transition between a row at step `at` and its neighbour, at either end of the episode so far.
    #[inline(always)]
    fn link(
        &mut self,
        open: &mut Open,
        row: LogRow,
        at: f64,
        position: Position,
    ) -> std::result::Result<(), &'static str> {
        if row.time < std::mem::replace(&mut open.time, row.time) && position.step.is_none() {
            return Err(
                "this row is dated before the last one of its episode; put the oldest rows first, or order them by that column with --columns step=NAME",
            );
        } else if at < open.steps.0 {
            if !position.is_ending {
                self.tally(row, open.closing.unwrap_or(open.first_state));
            }
        } else if open.length > 0.0 && at <= open.steps.1 {
            return Err(
                "this step repeats one of its episode, or lies between two that came before; remove repeated rows and sort the rows by step, or add a next_state column",
            );
        } else {
            let waits = !(position.is_ending || (position.is_closing && (open.has_ended || position.is_last)));
            if let Some(earlier) = std::mem::replace(&mut open.waiting, waits.then_some(row)) {
                self.tally(
                    earlier,
                    if position.is_closing && position.is_ending && !open.has_ended { NONE } else { row.state },
                );
            }
        }
        Ok(())
    }

    fn close(&mut self, episode: u64, open: Open) {
        if open.closing.is_some() {
            return;
        }
        self.begin(open.first_state, open.first_count);
        self.episodes.note_length((open.length, 1.0));
        if self.needs_order {
            self.early_endings.note(episode, &open);
        }
        if let Some(last) = open.waiting {
            self.tally(last, if self.can_mark_endings || open.has_ended { CUT } else { UNMARKED });
        }
    }

    /// The counts, with the labels that the indices stand for.
    pub fn finish(mut self, states: Vec<Label>, actions: Vec<Label>) -> Result<Counts> {
        let mut open: Vec<_> = std::mem::take(&mut self.open).into_iter().chain(self.current).collect();
        open.sort_unstable_by_key(|(episode, _)| *episode);
        open.into_iter().for_each(|(episode, open)| self.close(episode, open));
        self.early_endings.check()?;
        let pieces = Some(self.recorder.pieces);
        let ([tallies, weighted], excerpt) = self.recorder.finish();
        let is_known = |index: u32, labels: &[Label]| (index as usize) < labels.len();
        let is_labelled = |&([state, action, next], _): &(Key, Tally)| {
            is_known(state, &states)
                && (action == NONE || is_known(action, &actions))
                && (next >= CUT || is_known(next, &states))
        };
        if !tallies.iter().all(is_labelled) || self.starts.len() > states.len() {
            invalid!("a row names a state or an action that has no label");
        }
        self.starts.resize(states.len(), 0.0);
        let (starts, episodes) = (self.starts, self.episodes);
        Ok(Counts { states, actions, tallies, weighted, excerpt, pieces, starts, episodes, ..Counts::default() }
            .marked())
    }
}

impl Counts {
    /// Counts `(state, action, reward, next state)` in the order that they happened. No next state ends the episode.
    pub fn from_transitions<S: Into<Label>, A: Into<Label>>(
        log: impl IntoIterator<Item = (S, A, f64, Option<S>)>,
    ) -> Result<Self> {
        let (mut states, mut actions) = (Interner::<Label>::default(), Interner::<Label>::default());
        let (mut state, mut action, mut reward, mut next) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in log {
            state.push(states.insert_full(row.0.into()).0 as u32);
            action.push(actions.insert_full(row.1.into()).0 as u32);
            reward.push(row.2);
            next.push(row.3.map_or(NONE, |next| states.insert_full(next.into()).0 as u32));
        }
        let mut counter = Counter::default();
        counter.add(&LogRows {
            state: &state,
            action: &action,
            reward: &reward,
            next: Some(&next),
            ..LogRows::default()
        })?;
        counter.finish(states.into_iter().collect(), actions.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]
        /// A batch of one row has no runs.
        #[test]
        fn runs_are_counted_as_their_rows_would_be(log in prop::collection::vec((0..3u32, 0..40u8), 1..150), columns in 0..32u8) {
            let has = |column: u8| columns & (1 << column) != 0;
            let at = |event: u8| log.iter().map(move |row| row.1 == event);
            let state: Vec<_> = log.iter().map(|row| row.0).collect();
            let next: Vec<_> = state.iter().cycle().skip(1).zip(at(0)).map(|(&next, breaks)| (next + u32::from(breaks)) % 3).collect();
            let (ends, action): (Vec<_>, Vec<_>) = (at(1).collect(), log.iter().map(|row| u32::from(row.1 % 2)).collect());
            let episode: Vec<_> = at(2).scan(0, |id, is_new| { *id = (*id + u64::from(is_new)) % 3; Some(*id) }).collect();
            let step: Vec<_> = at(3).scan(0.0, |step, is_new| { *step = if is_new { 0.0 } else { *step + 1.0 }; Some(*step) }).collect();
            let count = |size: usize| {
                let mut counter = Counter::default();
                for first in (0..log.len()).step_by(size) {
                    let part = first..log.len().min(first + size);
                    counter.add(&LogRows {
                        state: &state[part.clone()],
                        action: &action[part.clone()],
                        reward: &step[part.clone()],
                        next: has(0).then_some(&next[part.clone()]),
                        terminated: has(1).then_some(&ends[part.clone()]),
                        episode: has(2).then_some(&episode[part.clone()]),
                        step: has(3).then_some(&step[part.clone()]),
                        time: has(4).then_some(&step[part]),
                        ..LogRows::default()
                    }).ok()?;
                }
                counter.finish((0..3).map(Label::from).collect(), (0..2).map(Label::from).collect()).ok()
            };
            prop_assert_eq!(format!("{:?}", count(1)), format!("{:?}", count(100)));
        }
    }
}
