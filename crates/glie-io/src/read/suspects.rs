//! Columns that have no role, but whose names suggest that leaving them out would change the problem.

use super::role::{Purpose, Role, without_unit};

/// Words that add nothing to what a name suggests.
const FILLERS: &str = "action average avg ep episode expected flag flags game has in is jump mean next of per run \
    state step task the trajectory transition trial was";
const UNITS: &str = "day h hour min minute month ms s sec second week year";
/// Whole names, without fillers, units or a plural's `s`.
const ENDINGS: &str = "censored complete completed continue cut cutoff done end ended ending eoe eos final finish \
    finished last mask nonterminal notdone over reset stop stopped term terminal timelimit trunc";
/// These name what happened, and so never a cut-off.
const OUTCOMES: &str = "alive churn churned dead death died exit exited quit survived";
const ENDING_STEMS: &str = "absorb terminat timedout timeout truncat";
const RATES: &str = "hazard hazardrate intensity lambda rate λ";
const DURATIONS: &str = "deltat deltatime dt duration dwelltime elapsed elapsedtime holdingtime sojourn \
    sojourntime tau timedelta δt τ";
/// With the word "time", any of these names a duration.
const LASTING: &str = "processing repair service spent taken travel wait waiting";
/// Any one of these words in a name may say whose rows they are, or where they lead.
const LINKS: &str = "after customer ep episode id new next patient prime run session subject traj trajectory trial \
    user";

/// The words of a name in lower case, whether it is written `is_last`, `isLast` or `Is last`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in without_unit(name).chars() {
        spaced
            .extend((std::mem::replace(&mut was_lower, letter.is_lowercase()) && letter.is_uppercase()).then_some(' '));
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

/// Whether the list has the word, or its singular.
fn is_among(list: &str, word: &str) -> bool {
    has(list, word) || word.strip_suffix('s').is_some_and(|singular| has(list, singular))
}

/// Why the column `name` cannot be passed over, if it cannot. `has_links` says whether another column tells which rows
/// follow each other, and `is_settled` whether a role is present, or was left out on purpose.
pub(super) fn objection(
    name: &str,
    purpose: Purpose,
    has_links: bool,
    is_settled: impl Fn(Role) -> bool,
) -> Option<String> {
    let words = words(name);
    let core: String =
        words.iter().map(String::as_str).filter(|word| !has(FILLERS, word) && !is_among(UNITS, word)).collect();
    let is_log = purpose == Purpose::Log;
    let is_units = core.is_empty()
        && words.iter().any(|word| word.len() > 2 && word.strip_suffix('s').is_some_and(|unit| has(UNITS, unit)));
    let is_lasting =
        core.split_once("time").is_some_and(|(before, after)| is_among(LASTING, &[before, after].concat()));
    let could_end = is_among(ENDINGS, &core)
        || (is_among(OUTCOMES, &core) && !is_settled(Role::Terminated))
        || ENDING_STEMS.split(' ').any(|stem| words.concat().contains(stem));
    let advice = if could_end && !(is_settled(Role::Terminated) && (!is_log || is_settled(Role::Truncated))) {
        let ways = [(Role::Terminated, "an ending"), (Role::Truncated, "a cut-off by a time limit")];
        let ways = ways[..1 + usize::from(is_log)].iter().filter(|way| !is_settled(way.0));
        let ways: Vec<_> = ways
            .map(|(role, what)| format!("If it is true at {what}, give --columns {}='{name}'.", role.name()))
            .collect();
        format!("may mark where episodes end. {}", ways.join(" "))
    } else if is_among(RATES, &core) {
        "may hold transition rates, but glie's steps have probabilities. Uniformise the model: divide each rate by the \
         largest total of any state and action, and give the rest of the probability to staying."
            .into()
    } else if is_among(DURATIONS, &core) || is_units || is_lasting || (!is_log && core == "time") {
        "may say how long a step lasts, but glie takes all steps to last the same. Make them equal, with the time that \
         is left as part of the state."
            .into()
    } else if is_log && !has_links && words.iter().any(|word| is_among(LINKS, word)) {
        format!(
            "may say which rows follow each other. If so, give --columns episode='{name}' or --columns next_state='{name}'."
        )
    } else {
        return None;
    };
    Some(format!("the column '{name}' {advice} If it means something else, give --columns ignore='{name}'"))
}
