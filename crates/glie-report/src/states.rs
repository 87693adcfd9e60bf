//! A policy and its values, drawn in whichever way suits the states.

use std::collections::BTreeMap;

use glie::learn::{Bins, Tiles};
use glie::policy::Perception;
use glie::problems::Layout;
use glie::text::{digits, number};
use glie::{Label, Labels, Model, Policy};

use crate::figure::chart::Chart;
use crate::figure::heat::{Axis, Cell, Heat, Scale};
use crate::{Figure, Listing};

/// A larger map shows every so many states, which keeps the file small.
const MOST_CELLS: usize = 64;
const MOST_KINDS: usize = 8;
const TERMINAL_COLUMNS: usize = 50;
const SLICE_CELLS: usize = 32;

/// What is known of each state.
pub(crate) struct View<'a> {
    pub states: &'a Labels,
    pub policy: &'a Policy,
    /// It names the actions, and lays out a grid.
    pub model: Option<&'a Model>,
    pub values: &'a [f64],
    pub value_name: &'a str,
    pub variables: &'a [String],
    pub visits: Option<Vec<f64>>,
}

/// Two variables, with the state in each cell, row by row.
struct Plane {
    across: Axis,
    down: Axis,
    states: Vec<Option<usize>>,
    /// What the other variables are held at.
    held: String,
}

impl View<'_> {
    fn choice(&self, state: usize) -> Option<usize> {
        let own = self.policy.states();
        self.policy.choice(if own == self.states { state } else { own.find(&self.states.get(state))? })
    }

    fn in_model(&self, action: usize) -> Option<(&Model, usize)> {
        self.model.and_then(|model| Some((model, model.actions().find(&self.policy.actions().get(action))?)))
    }

    fn action_name(&self, action: usize) -> String {
        self.in_model(action).map_or_else(
            || self.policy.actions().get(action).to_string(),
            |(model, action)| model.describe_action(action),
        )
    }

    fn variable(&self, index: usize) -> String {
        self.variables.get(index).cloned().unwrap_or_else(|| format!("variable {}", index + 1))
    }

    fn layout(&self) -> Option<&Layout> {
        self.model.filter(|model| model.states() == self.states)?.layout()
    }

    fn mark(&self, layout: &Layout, square: usize) -> Option<String> {
        let arrow = || {
            Some(layout.arrows.get(self.in_model(self.choice(layout.squares[square].state? as usize)?)?.1)?.to_string())
        };
        layout.squares[square].mark.as_deref().map(String::from).or_else(arrow)
    }

    /// A grid's policy as text, if it fits a terminal.
    pub fn arrows(&self) -> Option<String> {
        let layout = self.layout().filter(|layout| {
            layout.columns <= TERMINAL_COLUMNS && layout.squares.len() <= TERMINAL_COLUMNS * layout.columns
        })?;
        let marks: Vec<_> =
            (0..layout.squares.len()).map(|square| self.mark(layout, square).unwrap_or("·".into())).collect();
        let width = marks.iter().map(|mark| mark.chars().count()).max()?;
        let rows = marks
            .chunks(layout.columns)
            .map(|row| row.iter().fold(" ".to_string(), |line, mark| format!("{line} {mark:>width$}")));
        Some(rows.collect::<Vec<_>>().join("\n"))
    }

    /// The first states with their actions and values, unless a grid shows them better.
    pub fn listing(&self, most: usize) -> Option<Listing> {
        let has_value = |state: &usize| self.values.get(*state).is_some_and(|value| !value.is_nan());
        let states = (0..self.states.len()).filter(has_value);
        let row = |state: usize| {
            vec![
                self.states.get(state).to_string(),
                self.choice(state).map_or(String::new(), |action| self.action_name(action)),
                number(self.values[state]),
            ]
        };
        let total = states.clone().count();
        (total > 0 && (total <= most || self.arrows().is_none())).then(|| {
            Listing::new("States", &["state", "action", &format!("#{}", self.value_name)], states.map(row), total, most)
        })
    }

    pub fn figures(&self) -> Vec<Figure> {
        match (self.policy.perception(), self.layout()) {
            (Some(Perception::Tiles(tiles)), _) => self.tile_figures(tiles),
            (_, Some(layout)) => self.grid_figures(layout),
            (perception, None) => {
                let bins = if let Some(Perception::Bins(bins)) = perception { Some(bins) } else { None };
                let planes = self.planes(bins);
                if planes.is_empty() { self.line_figures() } else { self.plane_figures(&planes) }
            }
        }
    }

    fn visit_cell(&self, state: usize) -> Option<f64> {
        Some(self.visits.as_ref()?[state]).filter(|&visits| visits > 0.0).map(f64::log10)
    }

    fn grid_figures(&self, layout: &Layout) -> Vec<Figure> {
        let rows = layout.squares.len() / layout.columns;
        let stride = rows.max(layout.columns).div_ceil(MOST_CELLS);
        let axis = |name: &str, len: usize| Axis {
            name: name.into(),
            ticks: (0..len).step_by(stride).map(|index| index.to_string()).collect(),
        };
        let heat = |name: &str, with_arrows: bool, number: &dyn Fn(usize) -> Option<f64>| {
            let squares = (0..rows)
                .step_by(stride)
                .flat_map(|row| (0..layout.columns).step_by(stride).map(move |column| row * layout.columns + column));
            let cell = |square: usize| {
                let own = &layout.squares[square];
                let number = own
                    .state
                    .filter(|_| own.mark.is_none())
                    .and_then(|state| number(state as usize))
                    .unwrap_or(f64::NAN);
                Cell { number, mark: self.mark(layout, square).filter(|_| with_arrows || own.mark.is_some()) }
            };
            Heat {
                across: axis("column", layout.columns),
                down: axis("row", rows),
                cells: squares.map(cell).collect(),
                scale: Scale::Amount(name.into()),
                is_square: true,
            }
            .scene()
        };
        let thinned = if stride > 1 { format!(" One square in {stride} is shown each way.") } else { String::new() };
        let caption = format!("Arrows show the action, and colour the {}.{thinned}", self.value_name);
        let policy = Figure::new(
            "policy",
            "Policy and values",
            caption,
            heat(self.value_name, true, &|state| self.values.get(state).copied()),
        );
        let visits = self.visits.as_ref().map(|_| {
            Figure::new(
                "visits",
                "Visits",
                format!("{VISITS}{thinned}"),
                heat(LOG_VISITS, false, &|state| self.visit_cell(state)),
            )
        });
        [policy].into_iter().chain(visits).collect()
    }

    /// For states that are tuples of numbers: the two variables with the most values, at the other variables' commonest
    /// values, or at all of them if they are few.
    fn planes(&self, bins: Option<&Bins>) -> Vec<Plane> {
        let numbers = |label: Label| {
            label
                .parts()
                .iter()
                .map(|part| part.number().or_else(|| part.to_string().parse().ok()))
                .collect::<Option<Vec<f64>>>()
        };
        let first = self.states.iter().take(100).filter_map(numbers).find(|point| point.len() > 1);
        let Some(width) = first.map(|point| point.len()) else { return Vec::new() };
        let points: Vec<_> = (0..self.states.len())
            .filter_map(|state| Some((state, numbers(self.states.get(state)).filter(|point| point.len() == width)?)))
            .collect();
        let values = |variable: usize| {
            let mut values: Vec<_> = points.iter().map(|(_, point)| point[variable]).collect();
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        let values: Vec<_> = (0..width).map(values).collect();
        let mut order: Vec<_> = (0..width).collect();
        order.sort_by_key(|&variable| {
            bins.and_then(|bins| bins.edges.get(variable)).map_or(values[variable].len(), Vec::len)
        });
        let (down, across) = (order[width - 2].min(order[width - 1]), order[width - 2].max(order[width - 1]));
        let others: Vec<_> = (0..width).filter(|&variable| variable != down && variable != across).collect();

        let mut slices = BTreeMap::<Vec<usize>, Vec<_>>::new();
        let place = |variable: usize, point: &[f64]| values[variable].partition_point(|&value| value < point[variable]);
        for (state, point) in &points {
            slices.entry(others.iter().map(|&variable| place(variable, point)).collect()).or_default().push((
                *state,
                place(down, point),
                place(across, point),
            ));
        }
        let mut slices: Vec<_> = slices.into_iter().collect();
        if slices.len() > 3 {
            let weight = |members: &[(usize, usize, usize)]| {
                members.iter().map(|member| self.visits.as_ref().map_or(1.0, |visits| visits[member.0])).sum::<f64>()
            };
            slices = slices.into_iter().max_by(|a, b| weight(&a.1).total_cmp(&weight(&b.1))).into_iter().collect();
        }
        let shown = |variable: usize, place: usize| match (
            bins.and_then(|bins| bins.edges.get(variable)),
            values[variable][place],
        ) {
            (Some(edges), bin) if !edges.is_empty() => {
                match (edges.get((bin as usize).wrapping_sub(1)), edges.get(bin as usize)) {
                    (Some(low), Some(high)) => digits(0.5 * (low + high), 2),
                    (None, _) => format!("<{}", digits(edges[0], 2)),
                    (Some(low), None) => format!(">{}", digits(*low, 2)),
                }
            }
            (_, value) => number(value),
        };
        let stride = |variable: usize| values[variable].len().div_ceil(MOST_CELLS);
        let axis = |variable: usize| Axis {
            name: self.variable(variable),
            ticks: (0..values[variable].len()).step_by(stride(variable)).map(|place| shown(variable, place)).collect(),
        };
        let plane = |(held, members): (Vec<usize>, Vec<(usize, usize, usize)>)| {
            let (across_axis, mut down_axis) = (axis(across), axis(down));
            down_axis.ticks.reverse();
            let (columns, rows) = (across_axis.ticks.len(), down_axis.ticks.len());
            let mut states = vec![None; columns * rows];
            for (state, row, column) in members.into_iter().rev() {
                states[(rows - 1 - row / stride(down)) * columns + column / stride(across)] = Some(state);
            }
            let held: Vec<_> = others
                .iter()
                .zip(held)
                .map(|(&variable, place)| format!("{} {}", self.variable(variable), shown(variable, place)))
                .collect();
            Plane { across: across_axis, down: down_axis, states, held: held.join(", ") }
        };
        if 2 * points.len() < self.states.len() { Vec::new() } else { slices.into_iter().map(plane).collect() }
    }

    /// How to colour the actions: as amounts if they are many numbers, and otherwise as kinds, the commonest first.
    fn action_scale(&self, chosen: impl Iterator<Item = usize>) -> (Scale, Vec<f64>) {
        let actions = self.policy.actions();
        let mut uses = vec![0usize; actions.len()];
        chosen.for_each(|action| uses[action] += 1);
        let mut used: Vec<_> = (0..actions.len()).filter(|&action| uses[action] > 0 || actions.len() <= 4).collect();
        if let Some(amounts) = actions
            .iter()
            .map(|action| action.number())
            .collect::<Option<Vec<_>>>()
            .filter(|_| actions.len() > MOST_KINDS)
        {
            return (Scale::Amount("action".into()), amounts);
        }
        let is_crowded = used.len() > MOST_KINDS;
        if is_crowded {
            used.sort_by_key(|&action| std::cmp::Reverse(uses[action]));
            used.truncate(MOST_KINDS - 1);
        }
        let mut kinds = vec![used.len() as f64; actions.len()];
        used.iter().enumerate().for_each(|(kind, &action)| kinds[action] = kind as f64);
        (
            Scale::Kinds(
                used.iter().map(|&action| self.action_name(action)).chain(is_crowded.then(|| "other".into())).collect(),
            ),
            kinds,
        )
    }

    fn plane_figures(&self, planes: &[Plane]) -> Vec<Figure> {
        let mut figures = Vec::new();
        for (index, plane) in planes.iter().enumerate() {
            let (scale, colours) = self
                .action_scale(planes.iter().flat_map(|plane| &plane.states).filter_map(|&state| self.choice(state?)));
            let mut add =
                |name: &str, title: &str, caption: &str, scale: Scale, number: &dyn Fn(usize) -> Option<f64>| {
                    let cells = plane
                        .states
                        .iter()
                        .map(|state| Cell { number: state.and_then(number).unwrap_or(f64::NAN), mark: None })
                        .collect();
                    let scene =
                        Heat { across: plane.across.clone(), down: plane.down.clone(), cells, scale, is_square: false }
                            .scene();
                    let name = if index == 0 { name.into() } else { format!("{name}-{}", index + 1) };
                    let title =
                        if plane.held.is_empty() { title.into() } else { format!("{title}, with {}", plane.held) };
                    figures.push(Figure::new(&name, &title, caption, scene));
                };
            add("policy", "Policy", "The action in each state. Grey cells have none.", scale, &|state| {
                Some(colours[self.choice(state)?])
            });
            add(
                "values",
                "Values",
                &format!("The {} of each state.", self.value_name),
                Scale::Amount(self.value_name.into()),
                &|state| self.values.get(state).copied(),
            );
            if self.visits.is_some() && index == 0 {
                add("visits", "Visits", VISITS, Scale::Amount(LOG_VISITS.into()), &|state| self.visit_cell(state));
            }
        }
        figures
    }

    /// For states that are numbers.
    fn line_figures(&self) -> Vec<Figure> {
        let Some(places) = self.states.iter().map(|state| state.number()).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let name = self.variables.first().map_or("state", String::as_str);
        let line = |chart: Chart, height: &dyn Fn(usize) -> Option<f64>| {
            chart.line("", order.iter().filter_map(|&state| Some((places[state], height(state)?)))).scene()
        };
        let (scale, heights) = self.action_scale((0..places.len()).filter_map(|state| self.choice(state)));
        let mut actions = Chart::new(name, "action");
        (actions.is_stepped, actions.categories) =
            (true, if let Scale::Kinds(names) = scale { names } else { Vec::new() });
        let lowest = f64::from(!actions.categories.is_empty());
        let scenes = [
            (
                "policy",
                "Policy",
                "The action in each state.".into(),
                line(actions, &|state| Some(lowest + heights[self.choice(state)?])),
            ),
            (
                "values",
                "Values",
                format!("The {} of each state.", self.value_name),
                line(Chart::new(name, self.value_name), &|state| self.values.get(state).copied()),
            ),
            (
                "visits",
                "Visits",
                "How often each state was acted in.".into(),
                line(Chart::new(name, "visits"), &|state| Some(self.visits.as_ref()?[state])),
            ),
        ];
        scenes
            .into_iter()
            .filter_map(|(name, title, caption, scene)| Some(Figure::new(name, title, caption, scene?)))
            .collect()
    }

    /// A slice through the middle, over the two measurements that the action depends on most.
    fn tile_figures(&self, tiles: &Tiles) -> Vec<Figure> {
        let ranges = tiles.ranges();
        let at = |variable: usize, share: f64| ranges[variable].0 + share * (ranges[variable].1 - ranges[variable].0);
        let best = |point: &[f64]| tiles.best_action(point, None).ok().flatten();
        let influence = |variable: usize| {
            let switches = |probe: &usize| {
                let mut point: Vec<_> = (0..ranges.len())
                    .map(|other| at(other, 0.25 + 0.5 * (*probe as f64 * (other as f64 + 2.3).sqrt()).fract()))
                    .collect();
                let ends = [0.25, 0.75].map(|share| {
                    point[variable] = at(variable, share);
                    best(&point)
                });
                ends[0] != ends[1]
            };
            (0..200).filter(switches).count()
        };
        let mut order: Vec<_> = (0..ranges.len()).collect();
        order.sort_by_cached_key(|&variable| std::cmp::Reverse(influence(variable)));
        let (across, down) =
            order.get(1).map_or((order[0], None), |&second| (order[0].min(second), Some(order[0].max(second))));

        let share = |cell: usize| (cell as f64 + 0.5) / SLICE_CELLS as f64;
        let axis = |variable: usize| Axis {
            name: self.variable(variable),
            ticks: (0..SLICE_CELLS).map(|cell| digits(at(variable, share(cell)), 2)).collect(),
        };
        let mut down_axis = down.map_or(Axis { name: String::new(), ticks: vec![String::new()] }, axis);
        down_axis.ticks.reverse();
        let point = |cell: usize| {
            let own = |variable: usize| {
                if variable == across {
                    share(cell % SLICE_CELLS)
                } else if Some(variable) == down {
                    1.0 - share(cell / SLICE_CELLS)
                } else {
                    0.5
                }
            };
            (0..ranges.len()).map(|variable| at(variable, own(variable))).collect::<Vec<_>>()
        };
        let points: Vec<_> = (0..SLICE_CELLS * down_axis.ticks.len()).map(point).collect();
        let (scale, colours) = self.action_scale(points.iter().filter_map(|point| best(point)));
        let heat = |scale: Scale, number: &dyn Fn(&[f64]) -> Option<f64>| {
            let cells =
                points.iter().map(|point| Cell { number: number(point).unwrap_or(f64::NAN), mark: None }).collect();
            Heat { across: axis(across), down: down_axis.clone(), cells, scale, is_square: false }.scene()
        };
        let held =
            if ranges.len() > 2 { " The other measurements are held at the middle of their ranges." } else { "" };
        let values = heat(Scale::Amount(self.value_name.into()), &|point| Some(tiles.q(point).ok()?[best(point)?]));
        vec![
            Figure::new(
                "policy",
                "Policy",
                format!("The action, over the range that random play showed.{held}"),
                heat(scale, &|point| Some(colours[best(point)?])),
            ),
            Figure::new(
                "values",
                "Values",
                format!("What the agent expects. It is unreliable where the agent never went.{held}"),
                values,
            ),
        ]
    }
}

const VISITS: &str = "How often each state was acted in, in powers of ten. Grey cells never were.";
const LOG_VISITS: &str = "log₁₀ visits";
