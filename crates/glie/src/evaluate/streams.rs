//! Simulating a program in many lanes at once. Each lane runs whole episodes, and the log is one lane after another.

use rand::RngExt;

use crate::env::{Episode, StepEnvironment};
use crate::model::StepModel;
use crate::policy::{Policy, pick};
use crate::program::{Code, LANES, Lanes, Node, Program, Runner};
use crate::support::{NONE, Result, Rng, any_of, invalid, limits};

/// A lane stops at the first end of an episode after this many steps.
const STREAM_STEPS: u64 = 1000;
/// The most rows that are held at once.
const MOST_ROWS: u64 = 1 << 22;
/// An action is drawn this often before the allowed ones are listed.
const TRIES: usize = 12;

/// One step, with its states by key.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub state: u64,
    /// There is none after the step itself has ended the episode.
    pub next: Option<std::num::NonZeroU64>,
    pub reward: f64,
    pub action: u32,
    pub episode: Episode,
}

pub(super) struct Streams {
    steps: StepModel,
    runner: Runner,
    /// It finds first states, and lists the actions of single states.
    single: StepEnvironment,
    policy: Policy,
    /// Whether the policy's states have the problem's keys.
    has_own_keys: bool,
    rule: Option<Code>,
    /// The policy's actions among the problem's.
    actions: Vec<Option<u32>>,
    strides: Vec<f64>,
    epsilon: f64,
    limit: u64,
    /// An episode that is too long to hold goes on from this state and step.
    paused: Option<(Vec<i64>, u64)>,
    /// The rows of each lane.
    pub rows: Vec<Vec<Row>>,
}

/// Where the lanes stand. The first registers of `step` hold their states and actions.
struct Position<const N: usize> {
    step: Vec<Lanes<N>>,
    allowed: Vec<Lanes<N>>,
    rule: Vec<Lanes<N>>,
    keys: [f64; N],
    taken: [u64; N],
    is_running: [bool; N],
}

impl Streams {
    /// There are none unless the step is a program, its keys are exact, and the policy is a table or a rule.
    pub fn new(steps: &StepModel, policy: &Policy, epsilon: f64, limit: u64) -> Option<Self> {
        let is_own = policy.rule().map_or(policy.is_plain_table(), |rule| rule.body.product == *steps.product());
        let program = steps.program().filter(|_| is_own && steps.product().size() < limits::WHOLE as f64)?;
        let sizes: Vec<_> = steps.product().variables().iter().map(|variable| variable.size() as f64).collect();
        Some(Self {
            steps: steps.clone(),
            runner: Runner::new(program),
            single: StepEnvironment::new(steps),
            rule: policy.rule().map(|rule| rule.code()),
            actions: policy.actions().positions_in(steps.actions()),
            policy: policy.in_order_of(&steps.product().names()),
            has_own_keys: policy.states().combinations().is_some_and(|states| states.product == *steps.product()),
            strides: (1..=sizes.len()).map(|later| sizes[later..].iter().product()).collect(),
            epsilon,
            limit,
            paused: None,
            rows: Vec::new(),
        })
    }

    /// Makes some of the `wanted` rows, and perhaps more.
    pub fn fill(&mut self, wanted: u64, rng: &mut Rng) -> Result<()> {
        let lanes = wanted.min(MOST_ROWS).div_ceil(self.limit).min(LANES as u64);
        let (steps, each) = (self.steps.clone(), STREAM_STEPS.min(wanted.div_ceil(lanes)));
        let program = steps.program().expect("streams are made only of a program");
        if lanes < 8 || self.paused.is_some() {
            self.run::<1>(program, 1, wanted.min(STREAM_STEPS * 16), rng)
        } else {
            self.run::<LANES>(program, lanes as usize, each, rng)
        }
    }

    fn run<const N: usize>(&mut self, program: &Program, lanes: usize, least: u64, rng: &mut Rng) -> Result<()> {
        let (runner, variables) = (self.runner.clone(), self.strides.len());
        let mut at = Position::<N> {
            step: runner.step.registers(),
            allowed: runner.allowed.registers(),
            rule: self.rule.as_ref().map_or(Vec::new(), Code::registers),
            keys: [0.0; N],
            taken: [0; N],
            is_running: std::array::from_fn(|lane| lane < lanes),
        };
        self.rows.resize(lanes, Vec::new());
        self.rows.iter_mut().for_each(Vec::clear);
        match self.paused.take() {
            Some((state, taken)) => {
                at.step.iter_mut().zip(state).for_each(|(register, code)| register[0] = code as f64);
                at.taken[0] = taken;
            }
            None => (0..lanes).try_for_each(|lane| self.restart(&mut at, lane, least, rng))?,
        }
        let mut next = vec![Lanes([0.0; N]); variables];
        at.keys = self.keys(&at.step);
        loop {
            self.choose(program, &mut at, least, rng)?;
            if N == 1 && at.is_running[0] && self.rows[0].len() as u64 >= least {
                self.paused =
                    Some((at.step[..variables].iter().map(|register| register[0] as i64).collect(), at.taken[0]));
            }
            if self.paused.is_some() || !at.is_running.contains(&true) {
                return Ok(());
            }
            runner.step.run(&mut at.step, Some(rng));
            next.iter_mut().zip(&runner.step.outputs[3..]).for_each(|(next, &output)| *next = at.step[output]);
            let (keys, mut ended) = (self.keys(&next), 0u64);
            for lane in (0..lanes).filter(|&lane| at.is_running[lane]) {
                let (reward, is_over) = runner.outcome(program, &at.step, lane)?;
                at.taken[lane] += 1;
                ended |= u64::from(is_over || at.taken[lane] == self.limit) << lane;
                self.rows[lane].push(Row {
                    state: at.keys[lane] as i64 as u64,
                    next: std::num::NonZeroU64::new(if is_over { 0 } else { keys[lane] as i64 as u64 + 1 }),
                    reward,
                    action: at.step[variables][lane] as u32,
                    episode: if is_over { Episode::Terminated } else { Episode::Running },
                });
            }
            at.step[..variables].copy_from_slice(&next);
            at.keys = keys;
            while ended != 0 {
                let lane = ended.trailing_zeros() as usize;
                ended &= ended - 1;
                if self.list_allowed(&at, lane)?.is_some_and(<[u32]>::is_empty) {
                    self.terminate(lane);
                }
                self.restart(&mut at, lane, least, rng)?;
            }
        }
    }

    #[inline(always)]
    fn keys<const N: usize>(&self, state: &[Lanes<N>]) -> [f64; N] {
        let mut keys = [0.0; N];
        for ((register, stride), variable) in state.iter().zip(&self.strides).zip(self.steps.product().variables()) {
            let low = variable.codes().start as f64;
            (0..N).for_each(|lane| keys[lane] += stride * (register[lane] - low));
        }
        keys
    }

    fn terminate(&mut self, lane: usize) {
        self.rows[lane].last_mut().into_iter().for_each(|row| row.episode = Episode::Terminated);
    }

    /// Begins the lane's next episode, unless it has made enough rows.
    fn restart<const N: usize>(&mut self, at: &mut Position<N>, lane: usize, least: u64, rng: &mut Rng) -> Result<()> {
        let state = self.single.begin(rng)?;
        at.step.iter_mut().zip(state).for_each(|(register, &code)| register[lane] = code as f64);
        (at.keys[lane], at.taken[lane]) = (self.steps.product().key(state) as f64, 0);
        at.is_running[lane] = (self.rows[lane].len() as u64) < least;
        Ok(())
    }

    fn list_allowed<const N: usize>(&mut self, at: &Position<N>, lane: usize) -> Result<Option<&[u32]>> {
        self.single.enter(at.step.iter().map(|register| register[lane] as i64))
    }

    /// The index of the policy's action in a lane, if it has one. It is `NONE` if the problem has no such action.
    #[inline(always)]
    fn proposal<const N: usize>(&self, at: &Position<N>, lane: usize, rng: &mut Rng) -> Result<Option<u32>> {
        let (policy, product) = (&self.policy, self.steps.product());
        let own = match policy.rule().zip(self.rule.as_ref()) {
            Some((rule, code)) => Some(rule.choice(code, &at.rule, lane)? as u32),
            None => {
                let key = at.keys[lane] as i64 as u128;
                let state = match policy.states().combinations().filter(|_| self.has_own_keys) {
                    Some(states) => states.place(key),
                    None => policy.states().find(&product.label(&product.codes_of(key))),
                };
                let steps_left =
                    policy.horizon().map_or(u64::MAX, |horizon| horizon.saturating_sub(at.taken[lane]).max(1));
                state.and_then(|state| pick(policy.entries_at(state, steps_left), rng)).map(|entry| entry.action)
            }
        };
        Ok(own.map(|own| self.actions[own as usize].unwrap_or(NONE)))
    }

    /// Gives each running lane an allowed action. A lane that has none ends its episode, and begins another.
    #[inline(always)]
    fn choose<const N: usize>(
        &mut self,
        program: &Program,
        at: &mut Position<N>,
        least: u64,
        rng: &mut Rng,
    ) -> Result<()> {
        let (variables, actions) = (self.strides.len(), self.steps.actions().len());
        let (is_random, mut waiting) =
            (self.rule.is_none() && self.policy.is_empty() && self.policy.fallback().is_empty(), at.is_running);
        if is_random && program.allowed == Node::ONE {
            at.step[variables].fill_with(|| any_of(actions, rng) as u32 as f64);
            return Ok(());
        }
        while waiting.contains(&true) {
            if let Some(code) = &self.rule {
                at.rule[..variables].copy_from_slice(&at.step[..variables]);
                code.run(&mut at.rule, None);
            }
            // A lane is settled alone if the policy fails there, takes a fallback, or has an action that is not
            // allowed.
            let (mut guesses, mut alone) = ([false; N], [const { None }; N]);
            for lane in (0..N).filter(|&lane| waiting[lane]) {
                let explores = is_random || (self.epsilon > 0.0 && rng.random_bool(self.epsilon));
                match if explores { Ok(None) } else { self.proposal(at, lane, rng) } {
                    Ok(Some(action)) if action != NONE => at.step[variables][lane] = action.into(),
                    Ok(None) if explores || self.policy.fallback().is_empty() => guesses[lane] = true,
                    other => alone[lane] = Some(other),
                }
            }
            at.allowed[..variables].copy_from_slice(&at.step[..variables]);
            self.runner.allowed.run_fixed(&mut at.allowed);
            for _ in 0..TRIES {
                (0..N)
                    .filter(|&lane| guesses[lane] && waiting[lane])
                    .for_each(|lane| at.step[variables][lane] = any_of(actions, rng) as u32 as f64);
                at.allowed[variables] = at.step[variables];
                self.runner.allowed.run_varying(&mut at.allowed);
                let allowed = &at.allowed[self.runner.allowed.outputs[0]];
                (0..N).for_each(|lane| waiting[lane] &= allowed[lane] == 0.0 || alone[lane].is_some());
                if !(0..N).any(|lane| guesses[lane] && waiting[lane]) {
                    break;
                }
            }
            for lane in 0..N {
                if waiting[lane] {
                    let held = (!guesses[lane]).then_some(at.step[variables][lane] as u32);
                    let is_settled =
                        self.settle(at, lane, alone[lane].take().unwrap_or(Ok(held)), guesses[lane], rng)?;
                    if !is_settled {
                        self.terminate(lane);
                        self.restart(at, lane, least, rng)?;
                    }
                    waiting[lane] = !is_settled && at.is_running[lane];
                }
            }
        }
        Ok(())
    }

    /// Chooses from the list of a lane's allowed actions. Returns false if there are none.
    #[cold]
    fn settle<const N: usize>(
        &mut self,
        at: &mut Position<N>,
        lane: usize,
        proposed: Result<Option<u32>>,
        guesses: bool,
        rng: &mut Rng,
    ) -> Result<bool> {
        let count = self.steps.actions().len() as u32;
        let allowed = self.list_allowed(at, lane)?.map_or_else(|| (0..count).collect(), <[u32]>::to_vec);
        if allowed.is_empty() {
            return Ok(false);
        }
        if proposed?.is_some() {
            let state = self.steps.product().codes_of(at.keys[lane] as u128);
            invalid!("state {} does not allow the policy's action", self.steps.product().describe(&state));
        }
        let fallback =
            self.policy.fallback_among(Some(&allowed), |own| self.actions[own as usize]).filter(|_| !guesses);
        at.step[self.strides.len()][lane] =
            fallback.map_or_else(|| allowed[any_of(allowed.len(), rng)].into(), |action| action as f64);
        Ok(true)
    }
}
