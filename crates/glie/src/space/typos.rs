//! Labels that look like typos.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::label::Label;
use super::labels::Labels;

/// With more labels than this, a program made them.
const MOST_TYPED: usize = 10_000;
/// A typo is rare, and makes few dead ends.
const MOST_DEAD_ENDS: usize = 20;
const MOST_MISTYPED_ROWS: usize = 2;

/// Finds a state that is entered but has no rows, and differs from one that has only in letter case. It would otherwise
/// be taken for terminal. Returns it with a message.
pub fn case_typo(
    states: &Labels,
    is_dead_end: impl Fn(usize) -> bool,
    has_rows: impl Fn(usize) -> bool,
) -> Option<(usize, String)> {
    let lowercase = |state: usize| states.get(state).to_string().to_lowercase();
    let has_letters = |state: usize| states.get(state).parts().iter().any(|part| matches!(part, Label::Text(_)));
    let dead_ends: HashMap<_, _> = (0..states.len())
        .rev()
        .filter(|&state| is_dead_end(state) && has_letters(state))
        .map(|state| (lowercase(state), state))
        .collect();
    let candidates = (0..if dead_ends.is_empty() { 0 } else { states.len() }).filter(|&state| has_rows(state));
    let (typo, meant) = candidates.into_iter().find_map(|state| Some((*dead_ends.get(&lowercase(state))?, state)))?;
    let (found, meant) = (states.get(typo), states.get(meant));
    Some((
        typo,
        format!(
            "the next state '{found}' has no rows, but '{meant}' has; spell them alike, or mark the rows into '{found}' as terminated"
        ),
    ))
}

/// Whether text is one of the ways that programs write an empty cell.
pub fn is_missing(text: &str) -> bool {
    ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"].contains(&text)
}

/// A label without letter case or width, doubled spaces or a last full stop.
pub(crate) fn folded(label: &Label) -> String {
    label
        .to_string()
        .nfkc()
        .collect::<String>()
        .to_lowercase()
        .trim_end_matches('.')
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Notes on labels that could be meant as they are, but are more likely typos.
pub(crate) fn warnings(
    states: &Labels,
    actions: &Labels,
    has_rows: impl Fn(usize) -> bool,
    rows_into: impl Fn(usize) -> usize,
) -> Vec<String> {
    let typed = |labels: &Labels| {
        if labels.is_range() || labels.len() > MOST_TYPED { Vec::new() } else { labels.iter().collect() }
    };
    let (states, actions) = (typed(states), typed(actions));
    let lookalikes = [("states", &states), ("actions", &actions)].map(|(kind, labels)| {
        let mut seen = HashMap::default();
        // Codes of a letter or two often do differ by case alone.
        let mut words =
            labels.iter().filter(|label| label.to_string().chars().filter(|c| c.is_alphabetic()).count() > 2);
        let (first, second) = words.find_map(|label| Some((seen.insert(folded(label), label)?, label)))?;
        Some(format!("'{first}' and '{second}' are taken as two {kind}. If they are one, spell them alike."))
    });
    let gaps = [("a state", &states), ("an action", &actions)].map(|(kind, labels)| {
        // "None" is a usual name for doing or having nothing.
        let is_gap = |part: &Label| matches!(part, Label::Text(text) if is_missing(text) && &**text != "None");
        let label = labels.iter().find(|label| label.parts().iter().any(is_gap))?;
        Some(format!("'{label}' is taken as {kind} like any other. If it marks a missing value, fill it in."))
    });
    lookalikes.into_iter().chain(gaps).chain([misspelt_dead_end(&states, has_rows, rows_into)]).flatten().collect()
}

fn misspelt_dead_end(
    states: &[Label],
    has_rows: impl Fn(usize) -> bool,
    rows_into: impl Fn(usize) -> usize,
) -> Option<String> {
    let (live, dead): (Vec<_>, Vec<_>) = (0..states.len()).partition(|&state| has_rows(state));
    // Names that differ in a digit, or in a word of a few letters, are usually both meant.
    let is_near = |found: &str, meant: &str| {
        let digits = |text: &str| text.replace(|letter: char| !letter.is_numeric(), "");
        let words = |text| str::split(text, |letter: char| !letter.is_alphabetic());
        let changed = words(found).zip(words(meant)).find(|(found, meant)| found != meant);
        changed.is_none_or(|(found, meant)| found.len().max(meant.len()) >= 4)
            && digits(found) == digits(meant)
            && strsim::osa_distance(found, meant) == 1
    };
    dead.iter().filter(|&&state| dead.len() <= MOST_DEAD_ENDS && states[state].number().is_none()).find_map(|&state| {
        let found = states[state].to_string();
        let meant = live.iter().map(|&state| states[state].to_string()).find(|meant| is_near(&found, meant))?;
        (1..=MOST_MISTYPED_ROWS).contains(&rows_into(state)).then(|| {
            format!(
                "'{found}' has no rows of its own, so nothing follows it. If it is a typo for '{meant}', correct it."
            )
        })
    })
}
