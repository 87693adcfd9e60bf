//! What the labels of a table mean once all of them are known.

use crate::label::Interner;
use crate::{Label, Labels};

fn whole(label: &Label) -> Option<i64> {
    match label {
        Label::Int(whole) => Some(*whole),
        Label::Float(_) => {
            label.number().filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|number| number as i64)
        }
        Label::Text(text) => {
            let (digits, decimals) = text.split_once('.').unwrap_or((text, ""));
            digits.replace('\u{2212}', "-").parse().ok().filter(|_| decimals.bytes().all(|digit| digit == b'0'))
        }
        _ => None,
    }
}

/// Types the labels as they were read, and merges those that turn out to be one. Labels that are all whole numbers are
/// integers, and are sorted; so is each variable of a tuple. Others keep their order, unless `sort` is set.
/// Returns the labels, and the place of each of the raw ones among them.
pub fn settle(raw: &[Label], sort: bool) -> (Labels, Vec<u32>) {
    let width = raw.iter().map(|label| label.parts().len()).max().unwrap_or(0);
    let column = |index: usize| raw.iter().filter_map(move |label| label.parts().get(index));
    // Where some of a variable's values came typed as integers, the same values read as text must join them.
    let kinds: Vec<_> = (0..width)
        .map(|index| {
            (column(index).all(|part| whole(part).is_some()), column(index).any(|part| matches!(part, Label::Int(_))))
        })
        .collect();
    let typed_part = |(part, &(all_whole, some_typed)): (&Label, &(bool, bool))| match whole(part) {
        Some(number) if all_whole || (some_typed && (number == 0 || !part.to_string().starts_with(['0', '+']))) => {
            Label::Int(number)
        }
        _ => part.clone(),
    };
    let typed = |label: &Label| match label {
        Label::Tuple(parts) => Label::Tuple(parts.iter().zip(&kinds).map(typed_part).collect()),
        single => typed_part((single, &kinds[0])),
    };
    let typed: Vec<_> = raw.iter().map(typed).collect();
    if !(sort || kinds.iter().all(|kind| kind.0) || typed.iter().all(|label| label.number().is_some())) {
        let mut distinct = Interner::<Label>::default();
        let places = typed.into_iter().map(|label| distinct.insert_full(label).0 as u32).collect();
        return (distinct.into_iter().collect(), places);
    }
    let mut order: Vec<_> = typed.into_iter().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.natural_order(&b.0));
    let (mut distinct, mut places) = (Vec::new(), vec![0; raw.len()]);
    for (label, index) in order {
        if distinct.last() != Some(&label) {
            distinct.push(label);
        }
        places[index] = distinct.len() as u32 - 1;
    }
    (distinct.into_iter().collect(), places)
}
