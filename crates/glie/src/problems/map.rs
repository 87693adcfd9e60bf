//! A grid world from a map that is typed as text.

use super::board::{Board, Direction};
use super::parameters::{Parameters, ensure_room};
use crate::model::{Model, Rows, Square};
use crate::space::Labels;
use crate::support::{Error, Result, invalid, parse_number, text};

const SETTINGS: &[(&str, &str)] = &[
    ("step", "0"),
    ("slip", "0"),
    ("goal", "1"),
    ("hole", "0"),
    ("cliff", "-100"),
    ("discount", ""),
    ("episode_limit", ""),
];

#[derive(Clone, Copy, PartialEq)]
enum Ground {
    Open,
    Start,
    Wall,
    Goal,
    Hole,
    Cliff,
    /// A terminal square that is worth this.
    Prize(f64),
}

impl Ground {
    fn read(typed: &str) -> Option<Self> {
        match typed {
            "." | "F" | "f" | "_" => Some(Self::Open),
            "S" | "s" => Some(Self::Start),
            "#" | "W" | "w" => Some(Self::Wall),
            "G" | "g" => Some(Self::Goal),
            "H" | "h" => Some(Self::Hole),
            "C" | "c" => Some(Self::Cliff),
            _ => parse_number(typed).filter(|prize| prize.is_finite()).map(Self::Prize),
        }
    }

    fn mark(self) -> Option<String> {
        match self {
            Self::Open | Self::Start => None,
            Self::Wall => Some("#".into()),
            Self::Goal => Some("G".into()),
            Self::Hole => Some("H".into()),
            Self::Cliff => Some("C".into()),
            Self::Prize(prize) => Some(format!("{}{}", if prize > 0.0 { "+" } else { "" }, text::number(prize))),
        }
    }
}

/// Builds a grid world from a map. An [`Error::Row`] counts lines.
///
/// `.` is open, `#` a wall, `S` a start, `G` a goal, `H` a hole, `C` a cliff, and a number a terminal square that is
/// worth that. Lines such as `step: -0.04` set `step`, `slip`, `goal`, `hole`, `cliff`, `discount` and `episode_limit`.
///
/// ```
/// let model = glie::problems::from_map("step: -1\nS . #\n. . G")?;
/// let solution = glie::solve(&model, &glie::SolveSettings::discounted(1.0))?;
/// assert!((solution.start_value() + 2.0).abs() < 1e-6);
/// # Ok::<(), glie::Error>(())
/// ```
pub fn from_map(map: &str) -> Result<Model> {
    let mut settings = Parameters::new(SETTINGS);
    let mut lines = Vec::new();
    for (row, line) in map.split_terminator(if map.contains('\n') { '\n' } else { '\r' }).enumerate() {
        let line = line.split("//").next().unwrap_or_default().trim();
        match line.split_once([':', '=']) {
            Some((name, value)) => {
                let set = settings.set(name, value).and_then(|()| settings.check(name));
                set.map_err(|cause| Error::Row { row, message: cause.to_string() })?;
            }
            None if line.is_empty() => {}
            None => lines.push((row, line)),
        }
    }
    let is_spaced = lines.iter().any(|(_, line)| line.contains(char::is_whitespace));
    let (mut grounds, mut columns) = (Vec::new(), 0);
    for &(row, line) in &lines {
        let squares: Vec<_> =
            if is_spaced { line.split_whitespace().collect() } else { line.split_inclusive(|_| true).collect() };
        let is_digit = |column: usize| line.as_bytes().get(column).is_some_and(u8::is_ascii_digit);
        for (column, typed) in squares.iter().enumerate() {
            // Without spaces, 10 could be one square or two.
            let is_clear = is_spaced || !(is_digit(column) && is_digit(column + 1));
            grounds.push(Ground::read(typed).filter(|_| is_clear).ok_or_else(|| Error::Row {
                row,
                message: format!(
                    "square {} is '{}'; a square is . # S G H C or a number, and a number of several characters needs \
                     spaces between all the squares",
                    column + 1,
                    text::shortened(typed)
                ),
            })?);
        }
        if columns != 0 && squares.len() != columns {
            return Err(Error::Row {
                row,
                message: format!("this row has {} squares, but the first has {columns}", squares.len()),
            });
        }
        columns = squares.len();
    }
    if !grounds.iter().any(|ground| matches!(ground, Ground::Open | Ground::Start)) {
        invalid!("the map has no open squares; draw them as rows of . # S G H C or numbers");
    }
    build(Board { rows: lines.len(), columns }, &grounds, &settings)
}

impl Parameters<'_> {
    fn check(&self, name: &str) -> Result<()> {
        match name.trim().to_lowercase().replace(['-', ' '], "_").as_str() {
            "episode_limit" => self.count("episode_limit", 1..=u32::MAX as usize).map(drop),
            chance @ ("slip" | "discount") => self.chance(chance).map(drop),
            reward => self.number(reward).map(drop),
        }
    }
}

fn build(board: Board, grounds: &[Ground], settings: &Parameters) -> Result<Model> {
    ensure_room(12.0 * board.squares() as f64)?;
    let (step, slip) = (settings.number("step")?, settings.chance("slip")?);
    let (goal, hole, cliff) = (settings.number("goal")?, settings.number("hole")?, settings.number("cliff")?);
    let mut numbers = 0..;
    let state_of: Vec<_> = grounds
        .iter()
        .map(|ground| if matches!(ground, Ground::Wall | Ground::Cliff) { None } else { numbers.next() })
        .collect();
    let states = || state_of.iter().enumerate().filter_map(|(square, state)| Some((square, (*state)?)));
    let starts: Vec<u32> =
        states().filter(|&(square, _)| grounds[square] == Ground::Start).map(|(_, state)| state).collect();
    if starts.is_empty() && grounds.contains(&Ground::Cliff) {
        invalid!("a cliff sends the agent back to the start; mark one with S");
    }

    let mut rows = Rows::default();
    for (square, state) in states() {
        if let Ground::Prize(prize) = grounds[square] {
            rows.push(state, Model::NO_ACTION, Model::END, 1.0, prize);
        }
        let moves = Direction::CLOCKWISE
            .into_iter()
            .zip(0..)
            .filter(|_| matches!(grounds[square], Ground::Open | Ground::Start));
        for (intended, action) in moves {
            for (direction, chance) in intended.slipping(slip) {
                let target = board.moved(square, direction);
                let next = state_of[target].unwrap_or(state);
                match grounds[target] {
                    Ground::Cliff => starts
                        .iter()
                        .for_each(|&start| rows.push(state, action, start, chance / starts.len() as f64, cliff)),
                    Ground::Goal => rows.push(state, action, next, chance, step + goal),
                    Ground::Hole => rows.push(state, action, next, chance, step + hole),
                    _ => rows.push(state, action, next, chance, step),
                }
            }
        }
    }

    let labels: Labels = states().map(|(square, _)| (square / board.columns, square % board.columns)).collect();
    let layout = board.layout(Direction::CLOCKWISE, |square| Square {
        state: state_of[square],
        mark: grounds[square].mark().map(Into::into),
    });
    let mut model = rows
        .build(labels, Direction::CLOCKWISE.map(Direction::name).into_iter().collect())
        .map_err(Error::without_row)?;
    model = model.with_layout(layout).with_variables(["row", "column"]);
    if !starts.is_empty() {
        model = model.with_start(starts.iter().map(|&start| (start as usize, 1.0 / starts.len() as f64)))?;
    }
    if !settings.typed("discount").is_empty() {
        model = model.with_discount(settings.chance("discount")?)?;
    }
    if !settings.typed("episode_limit").is_empty() {
        model = model.with_episode_limit(settings.count("episode_limit", 1..=u32::MAX as usize)? as u64)?;
    }
    Ok(model)
}

pub(super) fn russell_norvig(parameters: &Parameters) -> Result<Model> {
    let (step, slip) = (parameters.number("step")?, parameters.chance("slip")?);
    from_map(&format!("step: {step}\nslip: {slip}\n. . . +1\n. # . -1\nS . . ."))
}

pub(super) fn dyna_maze(_: &Parameters) -> Result<Model> {
    from_map(".......#G\n..#....#.\nS.#....#.\n..#......\n.....#...\n.........")
}
