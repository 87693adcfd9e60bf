//! Strongly connected components, by Pearce's (2016) form of Tarjan's algorithm. It does not recurse, so a long chain
//! overflows no stack.

use std::ops::ControlFlow;

/// Marks a node whose component has been visited.
const DONE: u32 = u32::MAX;

/// Visits each component after all those that it leads to, with its nodes in the order that the search finished them.
/// Successors may also be the node `nodes`, which is left out.
pub(crate) fn each_component<'a, B>(
    nodes: usize,
    successors: impl Fn(usize) -> &'a [u32],
    mut visit: impl FnMut(&mut [u32]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    // The earliest open node that each is known to reach, counted from 1.
    let mut lowest = vec![0; nodes + 1];
    lowest[nodes] = DONE;
    let (mut path, mut finished, mut opened) = (Vec::new(), Vec::new(), 0);
    // Most models number a state before its successors, so from the back the search stays shallow, and reads in order.
    for root in (0..nodes).rev() {
        if lowest[root] != 0 {
            continue;
        }
        opened += 1;
        lowest[root] = opened;
        let (mut node, mut own, mut first, mut rest) = (root, opened, finished.len() as u32, successors(root));
        loop {
            let mut low = lowest[node];
            let new = rest.iter().position(|&next| {
                let known = lowest[next as usize];
                low = if known == 0 { low } else { low.min(known) };
                known == 0
            });
            lowest[node] = low;
            if let Some(new) = new {
                path.push((node as u32, own, first, &rest[new..]));
                (node, opened) = (rest[new] as usize, opened + 1);
                (lowest[node], own, first, rest) = (opened, opened, finished.len() as u32, successors(node));
                continue;
            }
            finished.push(node as u32);
            if low == own {
                let first = first as usize;
                finished[first..].iter().for_each(|&member| lowest[member as usize] = DONE);
                visit(&mut finished[first..])?;
                finished.truncate(first);
            }
            let Some(parent) = path.pop() else { break };
            (node, own, first, rest) = (parent.0 as usize, parent.1, parent.2, parent.3);
        }
    }
    ControlFlow::Continue(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::support::reachable;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn components_are_the_nodes_that_reach_each_other(edges in prop::collection::vec(prop::collection::vec(0..=12u32, 0..3), 12)) {
            let (mut place, mut count) = ([None; 12], 0);
            let _: ControlFlow<()> = each_component(12, |node| &edges[node], |members| {
                members.iter().for_each(|&member| assert!(place[member as usize].replace(count).is_none()));
                count += 1;
                ControlFlow::Continue(())
            });
            let onward = |node: usize| edges[node].iter().map(|&next| next as usize).filter(|&next| next < 12);
            let reaches: Vec<_> = (0..12).map(|node| reachable(12, [node].into_iter(), onward)).collect();
            for (a, b) in (0..12).flat_map(|a| (0..12).map(move |b| (a, b))) {
                prop_assert_eq!(place[a].unwrap() == place[b].unwrap(), reaches[a][b] && reaches[b][a]);
                prop_assert!(!reaches[a][b] || place[b] <= place[a]);
            }
        }
    }
}
