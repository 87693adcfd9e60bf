//! Branch and bound over many actions, with the result of trying them all. A range of actions is skipped when interval
//! arithmetic shows that none in it beats the best so far, or that Q only rises or only falls across it.

use crate::program::{Bounds, Code, Graph, LANES, Lanes, Node, as_index, slope};

/// The most entries of all the levels of a [`RangeMaxima`].
const MOST_MAXIMA: f64 = 16e6;
/// Ranges are split until they hold no more than this many actions between them, or four each.
const FEW_ACTIONS: usize = 2 * LANES;
/// A slope counts as above or below 0 only by more than this share of its parts, which covers their rounding.
const SLOPE_ERROR: f64 = 1e-9;

pub(super) struct Pruning {
    /// From a state and a range of actions to the highest reward, whether any may be allowed, the lowest and the
    /// highest post-decision state, the least and the most that the reward rises, and whether those two hold.
    code: Code,
    /// Two post-decision states of one state differ by a multiple of this.
    stride: usize,
    actions: u32,
    has_slopes: bool,
}

/// The highest of 2^k entries of an array, a stride apart, from each place on: a sparse table.
struct RangeMaxima(Vec<Vec<f64>>);

/// What is known of any range of the first array, which begins at the post-decision state `base`.
pub(super) struct Ranges {
    base: usize,
    values: RangeMaxima,
    /// The most that it rises, and falls, from one action to the next.
    steps: Option<[RangeMaxima; 2]>,
}

impl RangeMaxima {
    fn new(array: Vec<f64>, stride: usize, longest: usize) -> Self {
        let mut levels = vec![array];
        for reach in (0..longest.ilog2()).map(|level| stride << level) {
            let shorter = &levels[levels.len() - 1];
            levels
                .push(shorter.iter().zip(shorter.iter().skip(reach)).map(|(own, further)| own.max(*further)).collect());
        }
        Self(levels)
    }

    #[inline(always)]
    fn of(&self, level: usize, places: [usize; 2]) -> f64 {
        let at = |place: usize| self.0.get(level).and_then(|level| level.get(place)).copied().unwrap_or(f64::INFINITY);
        if at(places[0]) > at(places[1]) { at(places[0]) } else { at(places[1]) }
    }
}

impl Pruning {
    /// `outputs` are the reward, whether the action is allowed, and the place in an array of `size` entries.
    pub fn new(
        graph: &mut Graph,
        state: &[Node],
        action: Node,
        outputs: [Node; 3],
        stride: usize,
        size: f64,
    ) -> Option<Self> {
        let last = graph.span(action).high;
        let ends = [(); 2].map(|()| graph.input(0.0, last));
        let bounds = Bounds::new(graph, &outputs, action, ends);
        let [[_, reward], [are_allowed, allowed], [low, high]] = outputs.map(|node| bounds.of(node));
        let one_stride = ([graph.constant(stride as f64); 2], Node::ONE);
        let is_regular = slope(graph, &bounds, outputs[2], action) == Some(one_stride);
        let rise = slope(graph, &bounds, outputs[0], action).filter(|_| is_regular);
        let ([least, most], is_valid) = rise.unwrap_or(([Node::ZERO; 2], Node::ZERO));
        let outputs = [reward, allowed, low, high, least, most, graph.and(is_valid, are_allowed)];
        let code = Code::new(graph, &[state, &ends].concat(), &outputs, Some(state.len()));
        (size * last.log2() <= MOST_MAXIMA).then_some(Self {
            code,
            stride,
            actions: last as u32 + 1,
            has_slopes: rise.is_some(),
        })
    }

    pub fn ranges(&self, array: &[f64], base: usize) -> Ranges {
        // Where the post-decision state moves by one stride for each action, no range is longer than the first.
        let longest = if self.has_slopes { self.first_width() as usize + 2 } else { array.len().div_ceil(self.stride) };
        let maxima = |array: Vec<f64>| RangeMaxima::new(array, self.stride, longest);
        let steps = |sign: f64| {
            let later = array.iter().skip(self.stride).map(Some).chain(std::iter::repeat(None));
            let step =
                |(own, later): (&f64, Option<&f64>)| later.map_or(f64::NEG_INFINITY, |later| sign * (later - own));
            maxima(
                array
                    .iter()
                    .zip(later)
                    .map(step)
                    .map(|step| if step.is_nan() { f64::INFINITY } else { step })
                    .collect(),
            )
        };
        Ranges { base, values: maxima(array.to_vec()), steps: self.has_slopes.then(|| [1.0, -1.0].map(steps)) }
    }

    fn first_width(&self) -> u32 {
        self.actions.div_ceil(LANES as u32).next_power_of_two()
    }

    pub fn registers(&self) -> Vec<Lanes> {
        self.code.registers()
    }

    /// Sets the first of `open` to the actions that may be worth more than `best`, in the state that fills the first
    /// `variables` registers.
    #[inline(always)]
    pub fn contenders(
        &self,
        registers: &mut [Lanes],
        variables: usize,
        ranges: &Ranges,
        best: f64,
        [open, kept]: &mut [Vec<u32>; 2],
    ) {
        self.code.run_fixed(registers);
        let (mut width, last) = (self.first_width(), self.actions - 1);
        open.clear();
        open.extend((0..self.actions.div_ceil(width)).map(|part| part * width));
        while width > 1 {
            kept.clear();
            for firsts in open.chunks(LANES) {
                // An action is beaten by its neighbour, so the slopes reach one further on each side.
                for (lane, &first) in firsts.iter().enumerate() {
                    registers[variables][lane] = first.saturating_sub(1).into();
                    registers[variables + 1][lane] = (first + width).min(last).into();
                }
                self.code.run_varying(registers);
                let [reward, allowed, low, high, least, most, is_valid] =
                    std::array::from_fn(|at| &registers[self.code.outputs[at]].0);
                for (lane, &first) in firsts.iter().enumerate().filter(|(lane, _)| allowed[*lane] != 0.0) {
                    let [low, high] = [low[lane], high[lane]].map(|post| as_index(post) - ranges.base);
                    // Two runs that overlap cover the range.
                    let level = (((high - low) as f64 / self.stride as f64) as u32 + 1).ilog2() as usize;
                    let places = [low, high - self.stride * ((1 << level) - 1)];
                    let is_monotone =
                        ranges.steps.as_ref().filter(|_| is_valid[lane] != 0.0).is_some_and(|[rises, falls]| {
                            let is_negative =
                                |own: f64, later: f64| own + later < -SLOPE_ERROR * (own.abs() + later.abs());
                            (first > 0 && is_negative(most[lane], rises.of(level, places)))
                                || (first + width <= last && is_negative(-least[lane], falls.of(level, places)))
                        });
                    let is_beaten = is_monotone || reward[lane] + ranges.values.of(level, places) <= best;
                    kept.extend((!is_beaten).then_some(first));
                }
            }
            let is_few = kept.len() * width as usize <= FEW_ACTIONS;
            let parts = if is_few { width } else { (1 << (LANES / kept.len()).max(4).ilog2()).min(width) };
            width /= parts;
            open.clear();
            kept.iter().for_each(|&first| open.extend((0..parts).map(|part| first + part * width)));
            open.truncate(open.partition_point(|&first| first <= last));
        }
    }
}
