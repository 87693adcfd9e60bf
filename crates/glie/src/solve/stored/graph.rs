//! What can reach what. Nothing here recurses, so a long chain overflows no stack.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use petgraph::unionfind::UnionFind;

use crate::model::Dynamics;
use crate::space::Interner;
use crate::support::{Grouping, Jagged, NONE, each_component, prefetch};

/// A model's transitions, backwards.
#[derive(Clone)]
pub(crate) struct Graph<'a> {
    dynamics: &'a Dynamics,
    /// The pairs that can lead to each state, and to the ending.
    into: Jagged<u32>,
    owner: Vec<u32>,
    always_ends: OnceLock<bool>,
}

/// Sets of states, such as the maximal end components: those that some policy never leaves, and within which it visits
/// every state.
pub(crate) struct Components {
    pub count: usize,
    /// Each state's component, or `NONE`.
    pub of_state: Vec<u32>,
    /// Whether each pair stays inside its state's component.
    pub inside: Vec<bool>,
}

/// The pairs still in play, with each state's count of those that can take it elsewhere.
struct Remaining {
    active: Vec<bool>,
    ways_out: Vec<u32>,
}

impl<'a> Graph<'a> {
    pub fn new(dynamics: &'a Dynamics) -> Self {
        let mut owner = vec![0; dynamics.reward.len()];
        let mut into = Grouping::new(dynamics.states() + 1, dynamics.next.iter().map(|&next| next as usize));
        for state in 0..dynamics.states() {
            for pair in dynamics.pairs(state) {
                owner[pair] = state as u32;
                dynamics.next[dynamics.outcomes(pair)].iter().for_each(|&next| into.put(next as usize, pair as u32));
            }
        }
        Self { dynamics, into: into.finish(), owner, always_ends: OnceLock::new() }
    }

    pub fn owner(&self, pair: usize) -> usize {
        self.owner[pair] as usize
    }

    /// The `(state, pair)` of everything that can lead to `state`.
    #[inline]
    pub fn leading_to(&self, state: usize) -> impl Iterator<Item = (usize, usize)> {
        self.into.row(state).iter().map(|&pair| (self.owner(pair as usize), pair as usize))
    }

    /// Starts to fetch what leads to `state`.
    #[inline]
    pub fn prefetch(&self, state: usize) {
        prefetch(&self.into.items, self.into.starts[state] as usize);
        prefetch(&self.owner, self.dynamics.first_pair[state] as usize);
    }

    /// Marks whatever can reach a marked state by `allowed` pairs. `found` sees each new state before it is marked.
    fn spread(
        &self,
        marked: &mut [bool],
        allowed: impl Fn(usize, usize) -> bool,
        mut found: impl FnMut(usize, &[bool]),
    ) {
        let mut queue: Vec<_> = (0..marked.len()).filter(|&state| marked[state]).collect();
        let mut visited = 0;
        while let Some(&target) = queue.get(visited) {
            for (state, pair) in self.leading_to(target) {
                if !marked[state] && allowed(state, pair) {
                    found(state, marked);
                    marked[state] = true;
                    queue.push(state);
                }
            }
            visited += 1;
        }
    }

    /// The states from which `allowed` pairs can end the episode.
    pub fn can_end(&self, allowed: impl Fn(usize, usize) -> bool) -> Vec<bool> {
        let mut marked: Vec<_> = (0..=self.dynamics.states()).map(|state| self.dynamics.is_over(state)).collect();
        self.spread(&mut marked, allowed, |_, _| ());
        marked
    }

    /// Whether the graph shows at once that every policy ends.
    pub fn always_ends(&self) -> bool {
        *self.always_ends.get_or_init(|| !self.able_to_stay(|_| true).active.contains(&true))
    }

    /// The states that `policy` can reach an ending from, or `None` if that is all of them.
    pub fn stranded(&self, policy: &[u32]) -> Option<Vec<bool>> {
        if self.always_ends() {
            return None;
        }
        Some(self.can_end(|state, pair| policy[state] as usize == pair)).filter(|ends| ends.contains(&false))
    }

    /// Changes `policy` wherever it would never end, to the action likeliest to move towards states that do.
    pub fn make_proper(&self, policy: &mut [u32]) {
        if let Some(ends) = self.stranded(policy) {
            self.lead_to(ends, |_, _| true, policy);
        }
    }

    /// Gives each state that can reach a `marked` one by `allowed` pairs the pair that is likeliest to bring it nearer.
    pub fn lead_to(&self, mut marked: Vec<bool>, allowed: impl Fn(usize, usize) -> bool, policy: &mut [u32]) {
        self.spread(&mut marked, &allowed, |state, marked| {
            let progress =
                |pair| self.dynamics.row(pair).iter().filter(|&(next, _)| marked[next]).map(|(_, p)| p).sum::<f64>();
            let pairs = self.dynamics.pairs(state).rev().filter(|&pair| allowed(state, pair));
            let best = pairs.map(|pair| (progress(pair), pair)).max_by(|a, b| a.0.total_cmp(&b.0));
            policy[state] = best.map_or(NONE, |(_, pair)| pair as u32);
        });
    }

    fn remaining(&self, active: Vec<bool>) -> Remaining {
        let mut ways_out = vec![0; self.dynamics.states() + 1];
        for pair in (0..active.len()).filter(|&pair| active[pair]) {
            let state = self.owner(pair);
            ways_out[state] += u32::from(self.dynamics.row(pair).next.iter().any(|&next| next as usize != state));
        }
        Remaining { active, ways_out }
    }

    /// Drops `pair`, which leaves its state, and queues the state if it now has no way out.
    fn drop_pair(&self, remaining: &mut Remaining, pair: usize, trapped: &mut Vec<usize>) {
        if std::mem::take(&mut remaining.active[pair]) {
            let state = self.owner(pair);
            remaining.ways_out[state] -= 1;
            trapped.extend((remaining.ways_out[state] == 0).then_some(state));
        }
    }

    /// Drops every pair that risks entering a trapped state, and so on for the states which that traps.
    fn avoid(&self, remaining: &mut Remaining, mut trapped: Vec<usize>) {
        while let Some(trap) = trapped.pop() {
            for (_, pair) in self.leading_to(trap).filter(|&(state, _)| state != trap) {
                self.drop_pair(remaining, pair, &mut trapped);
            }
        }
    }

    /// Gives each state from which some policy may never end the episode the pair of such a policy.
    pub fn avoid_ending(&self, policy: &mut [u32]) {
        let (dynamics, loops) = (self.dynamics, self.end_components(|_| true));
        dynamics
            .all_pairs()
            .filter(|&(_, pair)| loops.inside[pair])
            .for_each(|(state, pair)| policy[state] = pair as u32);
        self.lead_to(loops.of_state.iter().map(|&own| own != NONE).chain([false]).collect(), |_, _| true, policy);
    }

    /// The states from which some policy of `allowed` pairs is sure to end the episode, and the pairs that keep it so.
    pub fn sure_to_end(&self, allowed: impl Fn(usize) -> bool) -> (Vec<bool>, Vec<bool>) {
        let everything: Vec<_> = (0..self.owner.len()).map(allowed).collect();
        let mut ends = self.can_end(|_, pair| everything[pair]);
        if !ends.contains(&false) {
            return (ends, everything);
        }
        let mut remaining = self.remaining(everything);
        loop {
            self.avoid(&mut remaining, (0..ends.len()).filter(|&state| !ends[state]).collect());
            let still = self.can_end(|_, pair| remaining.active[pair]);
            if still == ends {
                return (ends, remaining.active);
            }
            ends = still;
        }
    }

    /// Drops the `allowed` pairs that risk a state which cannot be left by those. What is left holds every end component.
    fn able_to_stay(&self, allowed: impl Fn(usize) -> bool) -> Remaining {
        let mut remaining = self.remaining((0..self.owner.len()).map(allowed).collect());
        let trapped = (0..=self.dynamics.states()).filter(|&state| remaining.ways_out[state] == 0).collect();
        self.avoid(&mut remaining, trapped);
        remaining
    }

    /// The maximal end components that use only `allowed` pairs (de Alfaro 1997): split into strongly connected
    /// components, drop the pairs that leave theirs, and repeat on those that lost one.
    pub fn end_components(&self, allowed: impl Fn(usize) -> bool) -> Components {
        let dynamics = self.dynamics;
        let mut remaining = self.able_to_stay(allowed);

        let (mut of_state, mut count) = (vec![NONE; dynamics.states()], 0);
        let mut node = vec![NONE; dynamics.states()];
        let mut unsettled: Vec<_> = (0..dynamics.states()).collect();
        while !unsettled.is_empty() {
            let mut members = std::mem::take(&mut unsettled);
            members.retain(|&state| dynamics.pairs(state).any(|pair| remaining.active[pair]));
            members.iter().zip(0..).for_each(|(&state, place)| node[state] = place);
            let (mut edges, mut groups) = (Jagged::default(), Jagged::default());
            for &state in &members {
                let rows = dynamics.pairs(state).filter(|&pair| remaining.active[pair]).map(|pair| dynamics.row(pair));
                edges.push_row(rows.flat_map(|row| row.next).map(|&next| node[next as usize]));
            }
            let _: ControlFlow<()> = each_component(
                members.len(),
                |place| edges.row(place),
                |group| {
                    group.iter().for_each(|&place| node[members[place as usize]] = groups.len() as u32);
                    groups.push_row(group.iter().copied());
                    ControlFlow::Continue(())
                },
            );
            let mut trapped = Vec::new();
            for group in groups.rows() {
                let states = group.iter().map(|&place| members[place as usize]);
                let mut whole = true;
                for (state, pair) in
                    states.clone().flat_map(|state| dynamics.pairs(state).map(move |pair| (state, pair)))
                {
                    if remaining.active[pair]
                        && dynamics.row(pair).next.iter().any(|&next| node[next as usize] != node[state])
                    {
                        self.drop_pair(&mut remaining, pair, &mut trapped);
                        whole = false;
                    }
                }
                if whole {
                    states.for_each(|state| of_state[state] = count as u32);
                    count += 1;
                } else {
                    unsettled.extend(states);
                }
            }
            self.avoid(&mut remaining, trapped);
        }
        Components { count, of_state, inside: remaining.active }
    }

    /// The sets of two or more states that outcomes of `allowed` pairs link, where `links(state, next)` says so.
    pub fn connected_by(&self, allowed: impl Fn(usize) -> bool, links: impl Fn(usize, usize) -> bool) -> Components {
        let dynamics = self.dynamics;
        let (mut sets, mut is_linked) = (UnionFind::new(dynamics.states()), vec![false; dynamics.states()]);
        for (state, pair) in dynamics.all_pairs().filter(|&(_, pair)| allowed(pair)) {
            for (next, _) in dynamics.row(pair).iter().filter(|&(next, _)| next != state && links(state, next)) {
                sets.union(state, next);
                (is_linked[state], is_linked[next]) = (true, true);
            }
        }
        let mut roots = Interner::<usize>::default();
        let number = |(root, is_linked)| if is_linked { roots.insert_full(root).0 as u32 } else { NONE };
        let of_state: Vec<_> = sets.into_labeling().into_iter().zip(is_linked).map(number).collect();
        let stays = |(state, pair): (usize, usize)| {
            let is_in = |(next, _): (usize, f64)| of_state.get(next) == Some(&of_state[state]);
            of_state[state] != NONE && allowed(pair) && dynamics.row(pair).iter().all(is_in)
        };
        Components { count: roots.len(), inside: dynamics.all_pairs().map(stays).collect(), of_state }
    }

    /// The recurrent classes of `policy`.
    pub fn recurrent_classes(&self, policy: &[u32]) -> Components {
        self.end_components(|pair| policy[self.owner(pair)] as usize == pair)
    }
}

/// The states with successors first, if no state can be returned to once it is left. It gives up at the first loop,
/// so it costs little where it fails.
pub(crate) fn acyclic_order(dynamics: &Dynamics) -> Option<Vec<u32>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    // Stages are usually numbered in order, and are then also swept in the order of memory.
    let (states, end) = (0..dynamics.states() as u32, dynamics.end() as u32);
    if states.clone().all(|state| dynamics.successors(state as usize).iter().all(|&next| next >= state)) {
        return Some(states.rev().collect());
    }
    if states.clone().all(|state| dynamics.successors(state as usize).iter().all(|&next| next <= state || next == end))
    {
        return Some(states.collect());
    }
    let mut marks = vec![Mark::New; dynamics.states() + 1];
    marks[dynamics.end()] = Mark::Done;
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for root in 0..dynamics.states() {
        if marks[root] == Mark::New {
            marks[root] = Mark::Open;
            path.push((root, dynamics.successors(root).iter()));
        }
        while let Some((state, successors)) = path.last_mut() {
            match successors.map(|&next| next as usize).find(|&next| marks[next] != Mark::Done && next != *state) {
                Some(next) if marks[next] == Mark::Open => return None,
                Some(next) => {
                    marks[next] = Mark::Open;
                    path.push((next, dynamics.successors(next).iter()));
                }
                None => {
                    marks[*state] = Mark::Done;
                    order.push(*state as u32);
                    path.pop();
                }
            }
        }
    }
    Some(order)
}

/// Whether a few steps lead almost anywhere, so that no order of the states is better than another.
pub(crate) fn is_well_connected(dynamics: &Dynamics) -> bool {
    let states = dynamics.states();
    reaches(|state| dynamics.successors(state), states, states / 2, 4, (states * 3 / 4).min(2000))
}

/// Whether so many `steps` lead `from` one of `states` to more than `enough` others.
pub(crate) fn reaches<'a>(
    successors: impl Fn(usize) -> &'a [u32],
    states: usize,
    from: usize,
    steps: usize,
    enough: usize,
) -> bool {
    let mut seen = vec![false; states + 1];
    seen[states] = true;
    let (mut queue, mut visited) = (vec![from], 0);
    for _ in 0..if enough < states { steps } else { 0 } {
        for index in std::mem::replace(&mut visited, queue.len())..queue.len() {
            for &next in successors(queue[index]) {
                if !std::mem::replace(&mut seen[next as usize], true) {
                    queue.push(next as usize);
                }
            }
            if queue.len() > enough {
                return true;
            }
        }
    }
    false
}
