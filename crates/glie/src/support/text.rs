//! Numbers as people read and type them.

/// `value` to `significant` digits, without trailing zeros.
pub fn digits(value: f64, significant: usize) -> String {
    if !value.is_finite() {
        return value.to_string();
    }
    let scientific = format!("{value:.*e}", significant.max(1) - 1);
    let rounded = scientific.parse::<f64>().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-4..1e12).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// `value` to six digits.
pub fn number(value: f64) -> String {
    digits(value, 6)
}

/// `value` to those of six digits that an error of `bound` leaves. It is 0 if it cannot be told from that.
pub fn proved(value: f64, bound: f64) -> String {
    let known = (value.abs() / bound).log10();
    if known <= 0.0 { "0".into() } else { digits(value, known.ceil().min(6.0) as usize) }
}

/// An error bound to two digits, rounded up so that it stays true.
pub fn bound(value: f64) -> String {
    let nearest = digits(value, 2);
    if nearest.parse().is_ok_and(|shown: f64| shown < value) {
        return digits(value + 0.5 * 10f64.powf(value.log10().floor() - 1.0), 2);
    }
    nearest
}

/// A whole number with thousands separators.
pub fn count(value: f64) -> String {
    if !(0.0..1e15).contains(&value) {
        return digits(value, 3);
    }
    let plain = format!("{value:.0}");
    let groups: Vec<_> = plain.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count with its noun: "1 state", "2,000 states".
pub fn counted(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", count(value as f64), if value == 1 { "" } else { "s" })
}

/// A share as a percentage that shows 0% and 100% only when they are exact.
pub fn percent(share: f64) -> String {
    let shown = (3..12).map(|precision| digits(100.0 * share, precision)).find(|shown| shown != "100");
    format!("{}%", shown.as_deref().unwrap_or("100"))
}

/// The user's text cut to a length that suits a message, with control characters made visible.
pub fn shortened(text: &str) -> String {
    let visible =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.to_string() };
    text.chars().take(60).map(visible).chain(text.chars().nth(60).map(|_| "…".into())).collect()
}

/// Reads `0.8`, `80%` or `1/3`, with a plain or typographic minus.
pub fn parse_number(typed: &str) -> Option<f64> {
    let plain = |part: &str| part.trim().replace(['\u{2212}', '\u{2013}'], "-").parse::<f64>().ok();
    let typed = typed.trim();
    match (typed.strip_suffix('%'), typed.split_once('/')) {
        (Some(hundredths), _) => Some(plain(hundredths)? / 100.0),
        (None, Some((above, below))) => Some(plain(above)? / plain(below)?),
        (None, None) => plain(typed),
    }
}

/// Reads a count typed as `100000`, `100_000`, `100,000`, `1e5`, `100k` or `2M`.
pub fn parse_count(typed: &str) -> Result<u64, String> {
    let grouped = typed.split(',').skip(1).all(|group| group.len() == 3);
    let plain = typed.trim().replace(['_', ','], "");
    let plain = plain.replace(['k', 'K'], "e3").replace('M', "e6");
    let count = plain.parse().ok().or_else(|| plain.parse().ok().and_then(whole));
    count.filter(|_| grouped).ok_or_else(|| format!("'{typed}' is not a whole number of 0 or more"))
}

pub(crate) fn whole(value: f64) -> Option<u64> {
    (value.fract() == 0.0 && (0.0..1.8e19).contains(&value)).then_some(value as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn numbers_read_as_typed() {
        assert_eq!(["0.8", " 80 % ", "4/5", "\u{2212}2"].map(parse_number), [0.8, 0.8, 0.8, -2.0].map(Some));
        assert_eq!(["100k", "1e5", "100_000", "100,000", "0.1M"].map(|c| parse_count(c).unwrap()), [100_000; 5]);
        assert!(["1,5", "-3", "2.5", ""].iter().all(|typed| parse_count(typed).is_err()));
    }

    #[test]
    fn numbers_show_briefly() {
        assert_eq!([number(0.414640361), number(-0.0), number(2.5e-9)], ["0.41464", "0", "2.5e-9"]);
        assert_eq!([proved(3e-17, 1e-15), proved(1.23456e-5, 1e-7), proved(0.0, 0.0)], ["0", "1.23e-5", "0"]);
        assert_eq!([count(1234567.0), percent(0.99996), percent(1.0)], ["1,234,567", "99.996%", "100%"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]
        #[test]
        fn a_shown_bound_is_never_below_the_bound(exponent in -20.0..20.0f64) {
            let value = 10f64.powf(exponent);
            let shown: f64 = bound(value).parse().unwrap();
            prop_assert!(value <= shown && shown < 1.11 * value);
        }
    }
}
