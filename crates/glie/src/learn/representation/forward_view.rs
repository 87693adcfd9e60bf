//! Temporal-difference control with a function approximator, in the forward view (van Seijen 2016; Sutton and Barto
//! 2018, section 12.3).
//!
//! Each step's λ-return gathers the errors δ = target - Q(S,A) that follow it, fading by γλ. Once the rest is
//! negligible, w ← w + α (return - Q(S,A)) ∇Q(S,A). That is one update a step, where a trace would make dozens.
//! With λ = 0 it is the one-step rule.

use super::divergence::ensure_bounded;
use super::lanes::Lanes;
use crate::approx::{ActionValues, Approximator, ValueSlice};
use crate::env::{Episode, Percept, Step};
use crate::learn::agent_list::AgentKind;
use crate::learn::interaction::Actor;
use crate::learn::parts::{Backup, Metrics};
use crate::learn::settings::{Explorer, Rate, Resolved, Schedule};
use crate::space::Point;
use crate::support::{Result, Rng, dot_in_lanes};

const DEFAULT_ALPHA: Schedule = Schedule::Linear(0.5, 0.0);
/// The default ε falls from this to 0.
const FIRST_EPSILON: f64 = 0.25;
/// A return is complete once further errors would weigh less than this.
const NEGLIGIBLE: f64 = 0.02;
const LONGEST_WAIT: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct ForwardView<F: Approximator> {
    pub function: F,
    /// Whose rule it follows.
    pub agent: AgentKind,
    pub discount: f64,
    pub alpha: Rate,
    pub explorer: Explorer,
    pub metrics: Metrics,
    pub steps: f64,
    pub largest_reward: f64,
    /// The powers of γλ, from 1 down.
    pub fading: Vec<f64>,
    /// The error of each step whose return is not complete, oldest first. Earlier entries are spent.
    pub errors: Vec<f64>,
    /// A ring. The latest is the step now being taken, and the `waiting` before it await their returns.
    pub visits: Vec<Visit<F::Features>>,
    pub latest: usize,
    pub waiting: usize,
    pub has_chosen: bool,
    /// The values of the allowed actions at the latest visit.
    pub q: Vec<f64>,
    pub action_count: usize,
    /// Where the last few episodes began.
    pub starts: Vec<Point>,
    pub lanes: Lanes<Parked<F::Features>>,
}

/// The `errors`, the `visits`, the `latest` and `waiting` among those, and `has_chosen`, of an episode.
type Parked<X> = (Vec<f64>, Vec<Visit<X>>, [usize; 2], bool);

#[derive(Clone, Debug, Default)]
pub(crate) struct Visit<X> {
    pub features: X,
    pub action: usize,
    pub q: f64,
}

impl<F: Approximator> ForwardView<F> {
    pub fn new(settings: &Resolved, function: F, action_count: usize) -> Self {
        let has_traces = settings.agent.about().rule.is_some_and(|rule| rule.has_traces);
        let fade = if has_traces { settings.given.lambda() * settings.function_discount() } else { 0.0 };
        let powers = std::iter::successors(Some(1.0), |power| Some(power * fade).filter(|&power| power >= NEGLIGIBLE));
        let fading: Vec<_> = powers.take(LONGEST_WAIT).collect();
        let mut agent = Self {
            function,
            agent: settings.agent,
            discount: settings.function_discount(),
            alpha: Rate::Fixed(0.0),
            explorer: settings.explorer(0.0),
            metrics: Metrics::default(),
            steps: 1.0,
            largest_reward: 0.0,
            errors: Vec::new(),
            visits: vec![Visit::default(); (fading.len() + 1).next_power_of_two()],
            fading,
            latest: 0,
            waiting: 0,
            has_chosen: false,
            q: Vec::new(),
            action_count,
            starts: Vec::new(),
            lanes: Lanes::default(),
        };
        agent.follow_schedules(settings, 0.0);
        agent
    }

    pub fn follow_schedules(&mut self, settings: &Resolved, progress: f64) {
        let progress = settings.open_ended(progress, self.steps);
        self.alpha = settings.given.alpha.unwrap_or(DEFAULT_ALPHA).at_progress(progress);
        self.explorer = settings.explorer_or(FIRST_EPSILON - FIRST_EPSILON * progress, progress);
    }

    /// The mean of max_a Q(s,a) over the states where the last few episodes began.
    pub fn start_value(&self) -> Result<f64> {
        let (mut features, mut q, mut sum) = (F::Features::default(), vec![0.0; self.action_count], 0.0);
        for point in &self.starts {
            self.function.encode(point, &mut features)?;
            self.function.values(&features, &mut q);
            sum += ValueSlice { q: &q, steps: self.steps }.max();
        }
        Ok(sum / self.starts.len() as f64)
    }

    #[inline(always)]
    fn ring(&self, back: usize) -> usize {
        self.latest.wrapping_sub(back) & (self.visits.len() - 1)
    }

    /// Fills in the latest visit, and returns the place of its action among the allowed ones.
    #[inline(always)]
    fn choose(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        let mut flattened = Point::new();
        let point = percept.observation.numbers(&mut flattened)?;
        let visit = &mut self.visits[self.latest];
        self.function.encode(point, &mut visit.features)?;
        self.q.resize(self.action_count, 0.0);
        self.function.values(&visit.features, &mut self.q);
        if let Some(allowed) = percept.allowed.as_ref().filter(|allowed| !allowed.is_empty()) {
            self.q = allowed.iter().map(|&action| self.q[action as usize]).collect();
        }
        let (place, epsilon) = self.explorer.choose(ValueSlice { q: &self.q, steps: self.steps }, rng);
        visit.action =
            percept.allowed.as_ref().and_then(|allowed| allowed.get(place)).map_or(place, |&action| action as usize);
        visit.q = self.q[place];
        self.metrics.epsilon += epsilon;
        self.has_chosen = true;
        Ok(place)
    }

    /// Learns from the oldest waiting steps, until only `keep` wait.
    #[inline(always)]
    fn complete_returns(&mut self, keep: usize) {
        while self.waiting > keep {
            let errors = &self.errors[self.errors.len() - self.waiting..];
            let gathered = dot_in_lanes(errors, &self.fading[..errors.len()]);
            let (visit, alpha) = (&self.visits[self.ring(self.waiting)], self.alpha.at(self.steps));
            self.metrics.change +=
                self.function.move_towards(&visit.features, visit.action, visit.q + gathered, alpha).abs();
            self.metrics.alpha += alpha;
            self.waiting -= 1;
        }
    }

    #[inline(always)]
    fn learn(&mut self, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        // This needs nothing from the step, so the processor does it while it still waits for that.
        self.complete_returns(self.fading.len() - 1);
        let q = self.visits[self.latest].q;
        (self.latest, self.has_chosen) = (self.ring(usize::MAX), false);
        let (mut target, mut keeps_traces) = (step.reward, false);
        if let Some(rule) = self.agent.about().rule.filter(|_| step.episode != Episode::Terminated) {
            let next_action = self.choose(&step.observation, rng)?;
            let next = ValueSlice { q: &self.q, steps: self.steps };
            let backup =
                Backup { reward: step.reward, discount: self.discount, next, next_action, explorer: self.explorer };
            (target, keeps_traces) = (rule.apply)(backup);
        }
        self.largest_reward = self.largest_reward.max(step.reward.abs());
        ensure_bounded(target, 100.0, self.largest_reward, self.discount, self.steps)?;
        if self.errors.len() == 4 * LONGEST_WAIT {
            self.errors.drain(..3 * LONGEST_WAIT);
        }
        self.errors.push(target - q);
        self.waiting += 1;
        self.steps += 1.0;
        if !keeps_traces {
            self.complete_returns(0);
        }
        Ok(())
    }
}

impl<F: Approximator> Actor<Percept> for ForwardView<F> {
    #[inline]
    fn act(&mut self, percept: &Percept, rng: &mut Rng) -> Result<usize> {
        if !self.has_chosen {
            self.choose(percept, rng)?;
            self.starts.truncate(19);
            self.starts.insert(0, percept.observation.point()?);
        }
        Ok(self.visits[self.latest].action)
    }

    fn observe(&mut self, _: &Percept, _: usize, step: &Step<Percept>, rng: &mut Rng) -> Result<()> {
        // In a vector environment, the warm-up may have chosen the action.
        if !self.has_chosen {
            return Ok(());
        }
        crate::support::vectorised(
            #[inline(always)]
            || self.learn(step, rng),
        )
    }

    fn end_episode(&mut self, _: bool) {
        self.complete_returns(0);
        self.has_chosen = false;
    }

    fn switch_to(&mut self, lane: usize) {
        let ring = self.visits.len();
        self.lanes.switch(lane, |(errors, visits, [latest, waiting], has_chosen)| {
            std::mem::swap(&mut self.errors, errors);
            std::mem::swap(&mut self.visits, visits);
            std::mem::swap(&mut self.latest, latest);
            std::mem::swap(&mut self.waiting, waiting);
            std::mem::swap(&mut self.has_chosen, has_chosen);
        });
        self.visits.resize_with(ring, Visit::default);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::learn::agents::AnyAgent;
    use crate::learn::parts::Transition;
    use crate::learn::settings::LearnSettings;
    use crate::space::Observation;

    /// One weight for each of two actions in each state, which makes it a table.
    #[derive(Clone, Debug)]
    struct OneHot(Vec<[f64; 2]>);

    impl Approximator for OneHot {
        type Features = usize;

        fn encode(&self, point: &[f64], state: &mut usize) -> Result<()> {
            *state = point[0] as usize;
            Ok(())
        }

        fn values(&self, &state: &usize, q: &mut [f64]) {
            q.copy_from_slice(&self.0[state]);
        }

        fn move_towards(&mut self, &state: &usize, action: usize, target: f64, alpha: f64) -> f64 {
            let change = alpha * (target - self.0[state][action]);
            self.0[state][action] += change;
            change
        }
    }

    #[test]
    fn a_rule_gives_the_same_values_on_a_table_and_on_a_function_that_is_one() {
        for &agent in AgentKind::ALL.iter().filter(|agent| agent.about().rule.is_some_and(|rule| !rule.has_traces)) {
            let rates =
                LearnSettings { alpha: Some(0.5.into()), epsilon: Some(0.4.into()), ..LearnSettings::new(0.9, 1) };
            let settings = LearnSettings { agent, ..rates }.resolve(None, None, true).unwrap();
            let (mut table, mut function) =
                (AnyAgent::new(&settings), ForwardView::new(&settings, OneHot(vec![[0.0; 2]; 4]), 2));
            let [mut world, mut first, mut second] = [0, 1, 1].map(Rng::seed_from_u64);
            (0..4).for_each(|_| table.add_state(2, &mut world));
            let seen = |state: usize| Percept { observation: Observation::continuous(&[state as f64]), allowed: None };
            for state in (0..4).cycle().take(400) {
                let (action, reward, next) = (table.act(state, &mut first), world.random(), (state + 1) % 4);
                assert_eq!(function.act(&seen(state), &mut second).unwrap(), action, "{agent}");
                table.observe(Transition { state, action, reward, next: (next > 0).then_some(next) }, &mut first);
                let episode = if next > 0 { Episode::Running } else { Episode::Terminated };
                function
                    .observe(&seen(state), action, &Step { observation: seen(next), reward, episode }, &mut second)
                    .unwrap();
            }
            for (weight, cell) in function.function.0.as_flattened().iter().zip(table.values().table.cells()) {
                assert!(cell.q > 0.0 && (weight - cell.q).abs() < 1e-12, "{agent}");
            }
        }
    }
}
