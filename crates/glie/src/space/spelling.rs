//! Labels as they are written, which is all that is left of them after CSV.

use super::label::Label;

/// Text that is equal for labels that differ only in type, or in how a tuple, list or dict of them is written.
pub(crate) fn spelling(label: &Label) -> String {
    match &parts(label)[..] {
        [only] => only.clone(),
        parts => format!("({})", parts.join(",")),
    }
}

/// The spelling of each single value in a label, however they are nested.
pub(crate) fn parts(label: &Label) -> Vec<String> {
    match label {
        Label::Tuple(nested) => nested.iter().flat_map(parts).collect(),
        Label::Bool(value) => vec![u8::from(*value).to_string()],
        Label::Float(bits) => vec![(f64::from_bits(*bits) + 0.0).to_string()],
        Label::Text(text) | Label::Object(text) => written_parts(text).into_iter().map(single).collect(),
        _ => vec![label.to_string()],
    }
}

/// The values in `(1, 2)`, `[1, 2]` or `[1 2]`, and those in `{'y': 2, 'x': 1}` by sorted key.
fn written_parts(text: &str) -> Vec<&str> {
    let bare = |part| str::trim_matches(part, [' ', '\'', '"', '(', ')', '[', ']']);
    let within = |opens: char, closes: char| text.strip_prefix(opens)?.strip_suffix(closes);
    let entries = within('{', '}')
        .and_then(|inner| inner.split(',').map(|entry| entry.split_once(':')).collect::<Option<Vec<_>>>());
    match (entries, within('(', ')'), within('[', ']')) {
        (Some(mut entries), ..) => {
            entries.sort_by_key(|entry| bare(entry.0));
            entries.into_iter().map(|entry| bare(entry.1)).collect()
        }
        (_, _, Some(inner)) if !inner.contains(',') => inner.split_whitespace().map(bare).collect(),
        (_, Some(inner), _) | (_, _, Some(inner)) => inner.trim_end_matches(',').split(',').map(bare).collect(),
        _ => vec![text],
    }
}

/// A date and time with a space between them, and without a fraction or a time that is all zeros.
fn moment(text: &str) -> Option<String> {
    let (date, rest) = text.split_at_checked(10)?;
    let is_date = date
        .bytes()
        .enumerate()
        .all(|(at, byte)| if at % 3 == 1 && at > 1 { byte == b'-' } else { byte.is_ascii_digit() });
    let time = rest.strip_prefix(['T', ' ']).filter(|_| is_date)?;
    let (time, zone) = time.split_at(time.find(['+', '-', 'Z']).unwrap_or(time.len()));
    let time = if time.contains('.') { time.trim_end_matches('0').trim_end_matches('.') } else { time };
    Some(if (time, zone) == ("00:00:00", "") {
        date.into()
    } else {
        format!("{date} {time}{}", zone.replace('Z', "+00:00"))
    })
}

fn single(text: &str) -> String {
    let text = text.trim();
    if let Some(moment) = moment(text) {
        return moment;
    }
    let whole = text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
    boolean(text).map_or_else(|| whole.unwrap_or(text).into(), |flag| u8::from(flag).to_string())
}

/// A boolean as Python, Rust or R writes it.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "True" | "true" | "TRUE" => Some(true),
        "False" | "false" | "FALSE" => Some(false),
        _ => None,
    }
}

/// The number that `label` was rounded from, if it is one of single precision.
pub(crate) fn unrounded(label: &Label) -> Option<Label> {
    let number = label.number().filter(|number| number.fract() != 0.0 && f64::from(*number as f32) == *number)?;
    (number as f32).to_string().parse::<f64>().ok().map(Label::from)
}

#[test]
fn a_state_is_spelt_alike_whichever_way_it_came() {
    let typed = spelling(&(1, true, "a").into());
    for text in [
        "(1, True, 'a')",
        "(1.0,true,a)",
        "[1, TRUE, \"a\"]",
        "[1 1 a]",
        "((1, True), a)",
        "{'z': 'a', 'x': 1, 'y': True}",
    ] {
        assert_eq!(spelling(&text.into()), typed, "{text}");
    }
    assert_ne!(spelling(&"00".into()), spelling(&0.into()));
}
