//! A batch of a log's rows, and what it must be like.

use foldhash::HashSet;

use crate::support::{Error, NONE, Result, invalid, limits};

pub(crate) const BLANK_ACTION: &str = "other rows of this state have one; if nothing was done, give that a name, such as 'wait'; and if the row only holds an episode's last state, leave its reward empty too";

/// Some rows of a log, by column, with states and actions given by index. A column that the log lacks is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogRows<'a> {
    /// The state.
    pub state: &'a [u32],
    /// The action, or [`Model::NO_ACTION`](crate::Model::NO_ACTION).
    pub action: &'a [u32],
    /// The reward. A row with no action may have NaN, and then only holds its episode's last state.
    pub reward: &'a [f64],
    /// The next state, or [`Model::END`](crate::Model::END). Without it, the episode's next row tells.
    pub next: Option<&'a [u32]>,
    /// Whether the episode ended.
    pub terminated: Option<&'a [bool]>,
    /// Whether the episode was cut short.
    pub truncated: Option<&'a [bool]>,
    /// Which episode the row belongs to. Episodes may be interleaved. Without it, the flags tell where they end.
    pub episode: Option<&'a [u64]>,
    /// The row's place in its episode.
    pub step: Option<&'a [f64]>,
    /// When the row happened, or NaN. It serves to notice rows that are out of order, and actions that go by the date.
    pub time: Option<&'a [f64]>,
    /// The chance with which the row's action was chosen. A row with no action may have NaN.
    pub propensity: Option<&'a [f64]>,
    /// How many times the row happened.
    pub count: Option<&'a [f64]>,
}

/// One row of a log.
#[derive(Clone, Copy)]
pub(super) struct LogRow {
    pub state: u32,
    pub action: u32,
    pub reward: f64,
    pub count: f64,
    /// NaN where the log has none.
    pub propensity: f64,
    pub time: f64,
    pub step: f64,
    /// Its episode, and how many rows of that came before it.
    pub episode: u64,
    pub index: u64,
}

/// Rows of a batch, from `first`, that follow each other in one episode.
#[derive(Clone, Copy)]
pub(super) struct RowRun<'a> {
    pub rows: &'a LogRows<'a>,
    pub first: usize,
    pub episode: u64,
    pub index: u64,
    /// Whether the episode was inferred from the next states, whose order then counts and not that of any steps.
    pub is_chain: bool,
}

impl RowRun<'_> {
    #[inline(always)]
    pub fn row(self, offset: usize) -> LogRow {
        let (at, index) = (self.first + offset, self.index + offset as u64);
        let step = self.rows.step.filter(|_| !self.is_chain).map_or(index as f64, |steps| steps[at]);
        LogRow { episode: self.episode, index, step, ..self.rows.row(at) }
    }
}

#[inline(always)]
pub(super) fn is_set(flags: Option<&[bool]>, at: usize) -> bool {
    flags.is_some_and(|flags| flags[at])
}

impl LogRows<'_> {
    /// A row that does not know its episode yet.
    #[inline(always)]
    pub(super) fn row(&self, at: usize) -> LogRow {
        let (state, action, reward) = (self.state[at], self.action[at], self.reward[at]);
        let (count, time) =
            (self.count.map_or(1.0, |counts| counts[at]), self.time.map_or(f64::NAN, |times| times[at]));
        let propensity = self.propensity.map_or(f64::NAN, |chances| if action == NONE { 1.0 } else { chances[at] });
        LogRow { state, action, reward, count, propensity, time, step: 0.0, episode: 0, index: 0 }
    }

    /// For each row, whether it comes straight after the one before in one episode, and neither is special in any way.
    pub(super) fn carry_on(&self) -> Vec<bool> {
        /// A column at a time, the compiler takes many rows at once.
        #[inline(always)]
        fn require<T: Copy>(flags: &mut [bool], before: Option<&[T]>, own: Option<&[T]>, holds: impl Fn(T, T) -> bool) {
            let Some((before, [_, own @ ..])) = before.zip(own) else { return };
            flags[1..].iter_mut().zip(before).zip(own).for_each(|((flag, &before), &own)| *flag &= holds(before, own));
        }
        let mut flags = vec![self.count.is_none(); self.state.len()];
        require(&mut flags, Some(self.action), Some(self.action), |before, own| (before != NONE) & (own != NONE));
        require(&mut flags, self.terminated, self.terminated, |_, own| !own);
        require(&mut flags, self.truncated, self.truncated, |_, own| !own);
        require(&mut flags, self.next, self.next, |_, own| own != NONE);
        require(&mut flags, self.next, Some(self.state), |before, own| before == own);
        require(&mut flags, self.episode, self.episode, |before, own| before == own);
        require(&mut flags, self.step, self.step, |before, own| before < own);
        require(&mut flags, self.time, self.time, |before, own| before <= own || own.is_nan());
        flags
    }
}

pub(super) fn check(rows: &LogRows) -> Result<()> {
    let flags = [rows.terminated, rows.truncated].map(|column| column.map(<[_]>::len));
    let numbers =
        [Some(rows.reward), rows.step, rows.time, rows.count, rows.propensity].map(|column| column.map(<[_]>::len));
    let labels = [Some(rows.action.len()), rows.next.map(<[_]>::len), rows.episode.map(<[_]>::len)];
    if flags.iter().chain(&numbers).chain(&labels).flatten().any(|&len| len != rows.state.len()) {
        invalid!("the columns differ in length");
    }
    if rows.next.is_none() && rows.episode.is_none() && rows.terminated.or(rows.truncated).is_none() {
        invalid!("a log needs a next_state column, or else an episode column or flags that mark where episodes end");
    }
    let find = |column: Option<&[f64]>, name: &str, must: &str, is_valid: fn(f64) -> bool| {
        let column = column.unwrap_or_default();
        match column.iter().position(|&value| !is_valid(value)) {
            Some(row) => Err(Error::Row { row, message: format!("the {name} is {}; it must be {must}", column[row]) }),
            None => Ok(()),
        }
    };
    let is_paid = |row: usize| {
        let is_closing = || rows.action[row] == NONE && rows.next.is_none_or(|next| next[row] == NONE);
        rows.reward[row].abs() <= 1e150 || (rows.reward[row].is_nan() && is_closing())
    };
    if let Some(row) = (0..rows.reward.len()).find(|&row| !is_paid(row)) {
        let message = match rows.reward[row] {
            reward if reward.is_nan() => "the reward is empty or NaN; fill it in, with 0 if there is none".into(),
            reward if reward.is_finite() => format!("the reward is {reward:e}; its size must be at most 1e150"),
            reward => format!("the reward is {reward}; it must be a finite number"),
        };
        return Err(Error::Row { row, message });
    }
    find(rows.step, "step", "a finite number", f64::is_finite)?;
    find(rows.count, "count", "a whole number of 0 or more", |count| {
        count.fract() == 0.0 && (0.0..1e15).contains(&count)
    })?;
    let chances = rows.propensity.unwrap_or_default();
    if let Some(row) =
        (0..chances.len()).find(|&row| rows.action[row] != NONE && !(1e-100..=1.0).contains(&chances[row]))
    {
        let found = if chances[row].is_nan() { "empty".into() } else { chances[row].to_string() };
        let message = format!(
            "the propensity is {found}; it is the chance of the row's action, above 0 and at most 1. If the column means something else, give --columns ignore=NAME"
        );
        return Err(Error::Row { row, message });
    }
    if rows.next.is_some() && rows.action.contains(&NONE) {
        let pairs = || rows.state.iter().zip(rows.action);
        let acting: HashSet<_> = pairs().filter(|pair| *pair.1 != NONE).map(|pair| pair.0).collect();
        let may_close = |row: usize| {
            rows.next.is_some_and(|next| next[row] == NONE) && (rows.reward[row].is_nan() || rows.reward[row] == 0.0)
        };
        let is_gap = |&row: &usize| rows.action[row] == NONE && acting.contains(&rows.state[row]) && !may_close(row);
        if let Some(row) = (0..rows.state.len()).find(is_gap) {
            return Err(Error::Row { row, message: format!("the action is empty, though {BLANK_ACTION}") });
        }
    }
    match rows.state.iter().position(|&state| state as usize >= limits::STATES) {
        Some(row) => Err(Error::Row { row, message: "the state is missing".into() }),
        None => Ok(()),
    }
}
