//! Lines with bands, and estimates with intervals.

use std::sync::Arc;

use kuva::TickFormat;
use kuva::plot::legend::LegendPosition;
use kuva::plot::{LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, Scene, render_multiple};

use super::scene::{COLOURS, FONT, WIDTH, literal, tick};

const MOST_POINTS: usize = 500;
const GREY: &str = "#6b7480";

/// `[x, y, low, high]`. Without a band, the last two equal y.
pub(crate) type Point = [f64; 4];

#[derive(Default)]
pub(crate) struct Chart {
    x_label: String,
    y_label: String,
    lines: Vec<(String, Vec<Point>)>,
    levels: Vec<(String, f64)>,
    is_log: bool,
    pub is_stepped: bool,
    /// Names for the heights 1, 2, ...
    pub categories: Vec<String>,
}

fn styled(layout: Layout, height: f64) -> Layout {
    let layout = layout
        .with_width(WIDTH)
        .with_height(height)
        .with_font_family(FONT)
        .with_tick_size(13)
        .with_label_size(14)
        .with_body_size(13);
    layout.with_ticks(5).with_legend_box(false).with_legend_position(LegendPosition::OutsideBottomColumns)
}

/// A log axis is given little room for its numbers.
fn short(value: f64) -> String {
    if value < 0.009 { format!("{value:.0e}") } else { tick(value) }
}

fn numbers() -> TickFormat {
    TickFormat::Custom(Arc::new(tick))
}

/// The range that shows these numbers, with room to spare if they are all but equal.
fn range(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    let (low, high) = numbers.fold((f64::MAX, f64::MIN), |(low, high), number| (low.min(number), high.max(number)));
    let spare = if high - low > 1e-5 * high.abs() {
        0.0
    } else if high == 0.0 {
        1.0
    } else {
        0.1 * high.abs()
    };
    (low - spare, high + spare)
}

impl Chart {
    pub fn new(x_label: &str, y_label: &str) -> Self {
        Self { x_label: x_label.into(), y_label: y_label.into(), ..Self::default() }
    }

    pub fn logarithmic(x_label: &str, y_label: &str) -> Self {
        Self { is_log: true, ..Self::new(x_label, y_label) }
    }

    pub fn line(self, name: &str, points: impl Iterator<Item = (f64, f64)>) -> Self {
        self.band(name, points.map(|(x, y)| [x, y, y, y]))
    }

    /// Points that are not finite are left out, and a long line is thinned.
    pub fn band(mut self, name: &str, points: impl Iterator<Item = Point>) -> Self {
        let drawable = points.filter(|point| point[1].is_finite() && (!self.is_log || point[1] > 0.0));
        let points: Vec<_> = drawable
            .map(|[x, y, low, high]| if (high - low).is_finite() { [x, y, low, high] } else { [x, y, y, y] })
            .collect();
        let stride = points.len().div_ceil(MOST_POINTS).max(1);
        let kept = points.iter().enumerate().filter(|(index, _)| index % stride == 0 || index + 1 == points.len());
        self.lines.push((name.into(), kept.map(|(_, point)| *point).collect()));
        self
    }

    /// A dashed level to compare with.
    pub fn level(mut self, name: &str, height: f64) -> Self {
        self.levels.extend(height.is_finite().then(|| (name.into(), height)));
        self
    }

    /// None if there is no line to draw.
    pub fn scene(mut self) -> Option<Scene> {
        self.lines.iter().find(|(_, points)| points.len() > 1)?;
        // A later level that is far away would flatten all the rest.
        let near = self.lines.iter().flat_map(|line| &line.1).map(|point| point[1]);
        let (low, high) = range(near.chain(self.levels.first().map(|level| level.1)));
        self.levels.retain(|level| (low - level.1).max(level.1 - high) <= 20.0 * (high - low));
        let points = self.lines.iter().flat_map(|(_, points)| points);
        let across = range(points.clone().map(|point| point[0]));
        let heights =
            points.flat_map(|point| point[1..].iter().copied()).chain(self.levels.iter().map(|level| level.1));
        let up = match (self.is_log, self.categories.len()) {
            (true, _) => Some(range(heights.map(f64::log10))).map(|(low, high)| (10f64.powf(low), 10f64.powf(high)))?,
            (_, 0) => range(heights),
            (_, count) => (0.5, count as f64 + 0.5),
        };

        let is_named = self.lines.len() + self.levels.len() > 1;
        let mut plots = Vec::new();
        for (index, (name, points)) in self.lines.iter().enumerate().filter(|(_, line)| line.1.len() > 1) {
            let mut line = LinePlot::new()
                .with_data(points.iter().map(|point| (point[0], point[1])))
                .with_color(COLOURS[index % COLOURS.len()]);
            if points.iter().any(|point| point[2] < point[3]) {
                line = line.with_band(points.iter().map(|point| point[2]), points.iter().map(|point| point[3]));
            }
            line = if index >= COLOURS.len() { line.with_dashdot() } else { line };
            line = if self.is_stepped { line.with_step() } else { line };
            plots.push(Plot::Line(
                if is_named { line.with_legend(literal(name, 48)) } else { line }.with_stroke_width(2.0),
            ));
        }
        for (index, (name, height)) in self.levels.iter().enumerate() {
            let line = LinePlot::new()
                .with_data([(across.0, *height), (across.1, *height)])
                .with_color(GREY)
                .with_stroke_width(1.5)
                .with_legend(name);
            plots.push(Plot::Line(if index == 0 { line.with_dashed() } else { line.with_dotted() }));
        }

        let mut layout = Layout::auto_from_plots(&plots);
        let spare = if self.is_log || !self.categories.is_empty() { 0.0 } else { 0.02 * (up.1 - up.0) };
        (layout.x_range, layout.y_range) =
            (across, (up.0 - if up.0 >= 0.0 { spare.min(up.0) } else { spare }, up.1 + spare));
        (layout.data_x_range, layout.data_y_range) = (Some(layout.x_range), Some(layout.y_range));
        let named = if is_named { plots.len() } else { 0 };
        layout = styled(layout, 300.0 + 16.0 * named as f64)
            .with_x_label(literal(&self.x_label, 50))
            .with_y_label(literal(&self.y_label, 30))
            .with_x_tick_format(numbers());
        layout = match (self.is_log, self.categories.is_empty()) {
            (true, _) => layout.with_log_y().with_y_tick_format(TickFormat::Custom(Arc::new(short))),
            (_, true) => layout.with_y_tick_format(numbers()),
            (_, false) => layout.with_y_categories(self.categories.iter().map(|name| literal(name, 16)).collect()),
        };
        // Steps and iterations have no halves.
        let is_short = across.1 - across.0 < 8.0 && across.0.fract() == 0.0;
        let mut scene = render_multiple(plots, if is_short { layout.with_x_tick_step(1.0) } else { layout });
        // A legend of long names runs past the height that was asked for.
        let bottoms =
            scene.elements.iter().map(|part| if let Primitive::Text { y, .. } = part { y + 8.0 } else { 0.0 });
        scene.height = bottoms.fold(0.0, f64::max);
        Some(scene)
    }
}

/// A name, with `[estimate, low, high]`.
pub(crate) type Row = (String, [f64; 3]);

/// The rows, from the top. None if there is nothing finite to draw.
pub(crate) fn intervals(x_label: &str, rows: &[Row]) -> Option<Scene> {
    // An interval with no estimate is drawn from its middle, without a dot.
    let middle = |&[estimate, low, high]: &[f64; 3]| if estimate.is_nan() { 0.5 * (low + high) } else { estimate };
    let rows: Vec<_> = rows.iter().filter(|(_, row)| middle(row).is_finite()).take(24).collect();
    let whiskers = |row: &[f64; 3]| {
        if (row[2] - row[1]).is_finite() { (middle(row) - row[1], row[2] - middle(row)) } else { (0.0, 0.0) }
    };
    let ends = rows.iter().flat_map(|(_, row)| [middle(row) - whiskers(row).0, middle(row) + whiskers(row).1]);
    let (low, high) = rows.first().map(|_| range(ends))?;
    let plot = |has_dot: bool| {
        let own = rows.iter().rev().zip(1..).filter(move |((_, row), _)| row[0].is_nan() != has_dot);
        let dots = ScatterPlot::new().with_data(own.clone().map(|((_, row), height)| (middle(row), f64::from(height))));
        let dots = dots.with_x_err_asymmetric(own.map(|((_, row), _)| whiskers(row))).with_color(COLOURS[0]);
        Plot::Scatter(dots.with_size(if has_dot { 5.0 } else { 0.0 }))
    };
    let plots = vec![plot(true), plot(false)];
    let layout = Layout::new((low - 0.05 * (high - low), high + 0.05 * (high - low)), (0.5, rows.len() as f64 + 0.5));
    let layout = styled(layout, 90.0 + 30.0 * rows.len().max(3) as f64)
        .with_ticks(4)
        .with_x_label(x_label)
        .with_x_tick_format(numbers());
    Some(render_multiple(
        plots,
        layout.with_y_categories(rows.iter().rev().map(|(name, _)| literal(name, 26)).collect()),
    ))
}
