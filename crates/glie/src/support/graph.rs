//! Search in a graph that is given as a function.

/// Which of `count` nodes can be reached from `starts`, themselves included.
pub(crate) fn reachable<I: IntoIterator<Item = usize>>(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<bool> {
    let (mut is_reached, mut open) = (vec![false; count], Vec::from_iter(starts));
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            open.extend(successors(node).into_iter().filter(|&next| !is_reached[next]));
        }
    }
    is_reached
}
