//! Numbers and flags as people type them and spreadsheets save them.

use glie::text::{parse_number, shortened};

use super::settings::Decimal;

/// What is known of a table's decimal mark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numbers {
    /// Whether `1,234` is a decimal, a thousand and more, or cannot be told.
    lone_comma: Option<Mark>,
    /// The same for `1.234`.
    lone_point: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Decimal,
    Thousands,
}

/// Whether `digits` could be a whole number in groups of three.
fn is_grouped(digits: &str, separator: char) -> bool {
    let mut groups = digits.trim_start_matches(['-', '+']).split(separator);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0') && is_digits(first));
    leads && digits.contains(separator) && groups.all(|group| group.len() == 3 && is_digits(group))
}

impl Numbers {
    /// Goes by the setting, or else by the cells in `sample` that can only be read one way.
    pub fn new<'a>(decimal: Decimal, delimiter: u8, sample: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let shows = |mark: char| {
            let mut cells = sample
                .clone()
                .filter_map(|cell| str::from_utf8(cell).ok())
                .map(|cell| cell.trim_matches(|letter: char| !letter.is_ascii_digit()));
            cells.any(|cell| {
                cell.rfind([',', '.']).is_some_and(|last| cell[last..].starts_with(mark)) && !is_grouped(cell, mark)
            })
        };
        let (lone_comma, lone_point) = match (decimal, shows(','), shows('.'), delimiter == b';') {
            (Decimal::Point, ..) | (Decimal::Auto, false, true, false) => (Some(Mark::Thousands), Some(Mark::Decimal)),
            (Decimal::Comma, ..) => (Some(Mark::Decimal), Some(Mark::Thousands)),
            (Decimal::Auto, true, false, _) => (Some(Mark::Decimal), None),
            (Decimal::Auto, false, false, true) => (Some(Mark::Decimal), Some(Mark::Decimal)),
            (Decimal::Auto, ..) => (None, Some(Mark::Decimal)),
        };
        Self { lone_comma, lone_point }
    }

    /// The number in a cell, or None if it is empty.
    #[inline(always)]
    pub fn parse(self, cell: &[u8]) -> Result<Option<f64>, String> {
        match (cell, fast_float2::parse(cell)) {
            ([], _) => Ok(None),
            (_, Ok(number)) if self.lone_point == Some(Mark::Decimal) => Ok(Some(number)),
            _ => self.parse_as_typed(cell),
        }
    }

    /// A row's place in its episode: a number or a date.
    #[inline(always)]
    pub fn step(self, cell: &[u8]) -> Result<f64, String> {
        // 1/2/2027 and 1/2 are dates in an order that cannot be told, not fractions.
        let number = || self.parse(cell).ok().flatten().filter(|_| !cell.contains(&b'/'));
        parse_date(cell).or_else(number).ok_or_else(|| {
            format!("'{}' is not a step; write it like 3, or 2027-01-31", shortened(&String::from_utf8_lossy(cell)))
        })
    }

    fn parse_as_typed(self, cell: &[u8]) -> Result<Option<f64>, String> {
        let typed = String::from_utf8_lossy(cell);
        let mut plain = typed
            .replace(['\u{2212}', '\u{2013}'], "-")
            .replace(['$', '€', '£', '¥'], "")
            .trim()
            .trim_start_matches('\'')
            .replace("- ", "-");
        if typed.trim().is_empty() {
            return Ok(None);
        }
        // A reward for success is often a column of flags.
        if let Ok(flag) = plain.to_lowercase().parse::<bool>() {
            return Ok(Some(flag.into()));
        }
        // Accountants put a loss in brackets.
        if let Some(loss) = plain.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            plain = format!("-{}", loss.trim());
        }
        let digits = plain.trim_end_matches(['%', ' ', '\u{a0}', '\u{202f}']);
        let (whole, mark) =
            digits.rfind([',', '.']).map_or((digits, None), |last| (&digits[..last], digits[last..].chars().next()));
        let reading = match mark {
            Some(mark) if is_grouped(digits, mark) && whole.contains(mark) => Some(Mark::Thousands),
            Some(mark) if is_grouped(digits, mark) => {
                if mark == ',' {
                    self.lone_comma
                } else {
                    self.lone_point
                }
            }
            _ => Some(Mark::Decimal),
        };
        let grouping = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’']
            .into_iter()
            .find(|&separator| Some(separator) != mark && is_grouped(whole, separator));
        let plain = match (reading, grouping) {
            (None, _) => {
                return Err(format!(
                    "'{digits}' could be a decimal or thousands; say which mark is decimal with --decimal point or --decimal comma"
                ));
            }
            (Some(Mark::Thousands), _) => plain.replace([',', '.'], ""),
            (Some(Mark::Decimal), grouping) => plain.replace(grouping.as_slice(), "").replace(',', "."),
        };
        parse_number(&plain)
            .map(Some)
            .ok_or_else(|| format!("'{}' is not a number; write it like 0.8, 80% or 1/3", shortened(typed.trim())))
    }
}

/// The nanoseconds since 1970 of a date in ISO 8601, with or without a time.
#[inline]
pub(super) fn parse_date(cell: &[u8]) -> Option<f64> {
    let text = str::from_utf8(Some(cell).filter(|cell| cell.get(4) == Some(&b'-'))?).ok()?;
    // A zone's name in brackets only repeats the offset before it.
    let text = text.strip_suffix(']').and_then(|rest| rest.split_once('[')).map_or(text, |(dated, _)| dated);
    // The time, the seconds and the zone may each be left out.
    let has_zone = text.bytes().skip(10).any(|byte| matches!(byte, b'+' | b'-' | b'Z' | b'z'));
    let rest = match text.len() {
        10 => "T00:00:00Z",
        16 => ":00Z",
        _ => ["Z", ""][usize::from(has_zone)],
    };
    let usual = chrono::DateTime::parse_from_rfc3339(&[text, rest].concat()).map(|moment| moment.timestamp_nanos_opt());
    usual.unwrap_or_else(|_| arrow_cast::parse::string_to_timestamp_nanos(text).ok()).map(|nanos| nanos as f64)
}

/// The flag in a cell. An empty one is false.
#[inline]
pub(super) fn parse_flag(cell: &[u8]) -> Result<bool, String> {
    match cell {
        b"" | b"0" | b"false" | b"False" => Ok(false),
        b"1" | b"true" | b"True" => Ok(true),
        _ => {
            let typed = String::from_utf8_lossy(cell).trim().to_lowercase();
            match (typed.as_str(), typed.replace(',', ".").parse()) {
                ("true" | "t" | "yes" | "y" | "wahr" | "vrai" | "verdadero", _) | (_, Ok(1.0)) => Ok(true),
                ("" | "na" | "nan" | "null" | "none" | "false" | "f" | "no" | "n" | "falsch" | "faux" | "falso", _)
                | (_, Ok(0.0)) => Ok(false),
                _ => Err(format!(
                    "'{}' is neither true nor false; write true, yes or 1, or false, no or 0",
                    shortened(&typed)
                )),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str, delimiter: u8, beside: &str) -> Result<Option<f64>, String> {
        Numbers::new(Decimal::Auto, delimiter, [beside.as_bytes(), cell.as_bytes()].into_iter()).parse(cell.as_bytes())
    }

    #[test]
    fn numbers_that_can_be_read_only_one_way_are_read() {
        let forms =
            [("0,125", 0.125), ("12,5 %", 0.125), ("1/8", 0.125), ("\u{2212}3", -3.0), ("(3)", -3.0), ("-$3.00", -3.0)];
        let grouped = [
            ("1,234.5", 1234.5),
            ("1.234,5", 1234.5),
            ("1 234,5", 1234.5),
            ("1'234.5", 1234.5),
            ("1,234,567", 1234567.0),
        ];
        for (cell, number) in forms.into_iter().chain(grouped) {
            assert_eq!(read(cell, b'\t', ""), Ok(Some(number)), "{cell}");
        }
        assert!(["1,2,3", "1 2", "ten", "1.2.3", "$"].iter().all(|cell| read(cell, b'\t', "").is_err()));
    }

    #[test]
    fn a_lone_mark_is_read_by_its_neighbours_or_refused() {
        assert_eq!(read("1,234", b';', "0,5"), Ok(Some(1.234)));
        assert_eq!(read("1,234", b',', "0.5"), Ok(Some(1234.0)));
        assert!(read("1,234", b'\t', "7").unwrap_err().contains("--decimal"));
        assert!(read("1.234", b';', "0,5").unwrap_err().contains("--decimal"));
    }
}
