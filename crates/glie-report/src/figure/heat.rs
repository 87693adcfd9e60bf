//! Coloured cells over two axes, with a mark in each if there is room.

use glie::text::digits;
use kuva::plot::ColorMap;
use kuva::render::color::Color;
use kuva::render::render::{Primitive, Scene, TextAnchor};

use super::scene::{COLOURS, FONT, INK, WIDTH, literal, tick};

const TEXT: u32 = 13;
/// About how wide one character is.
const LETTER: f64 = 8.0;
const BLANK: &str = "#eef0f2";

#[derive(Clone, Default)]
pub(crate) struct Axis {
    pub name: String,
    /// One for each cell.
    pub ticks: Vec<String>,
}

/// What the numbers in the cells are.
pub(crate) enum Scale {
    /// Amounts of this, shown in shades.
    Amount(String),
    /// Indices into these names, shown in distinct colours.
    Kinds(Vec<String>),
}

#[derive(Clone)]
pub(crate) struct Cell {
    /// NaN leaves it blank.
    pub number: f64,
    pub mark: Option<String>,
}

pub(crate) struct Heat {
    pub across: Axis,
    /// From the top.
    pub down: Axis,
    /// Row by row.
    pub cells: Vec<Cell>,
    pub scale: Scale,
    pub is_square: bool,
}

fn text(scene: &mut Scene, place: (f64, f64), content: String, anchor: TextAnchor) {
    scene.add(styled_text(place, content, anchor, (TEXT, INK, None)));
}

/// The style is the size, the colour, and any angle to turn by.
fn styled_text((x, y): (f64, f64), content: String, anchor: TextAnchor, style: (u32, &str, Option<f64>)) -> Primitive {
    let (size, color, rotate) = (style.0, Some(style.1.into()), style.2);
    Primitive::Text { x, y, content, size, anchor, rotate, bold: false, color }
}

fn rectangle(scene: &mut Scene, (x, y): (f64, f64), (width, height): (f64, f64), fill: Color) {
    scene.add(Primitive::Rect { x, y, width, height, fill, stroke: None, stroke_width: None, opacity: None });
}

fn shade(share: f64) -> Color {
    ColorMap::Viridis.map(share).as_str().into()
}

impl Heat {
    /// A map with no marks, in which a cell without a number is blank.
    pub fn plain(across: &Axis, down: &Axis, scale: Scale, numbers: impl Iterator<Item = Option<f64>>) -> Scene {
        let cells = numbers.map(|number| Cell { number: number.unwrap_or(f64::NAN), mark: None }).collect();
        Self { across: across.clone(), down: down.clone(), cells, scale, is_square: false }.scene()
    }

    pub fn scene(&self) -> Scene {
        let (columns, rows) = (self.across.ticks.len(), self.down.ticks.len());
        let widest =
            |ticks: &[String]| ticks.iter().map(|tick| tick.chars().count().min(10)).max().unwrap_or(1) as f64 * LETTER;
        let (left, top) = (widest(&self.down.ticks) + 34.0, 8.0);
        let mut size = ((WIDTH - left - 20.0) / columns as f64, 300.0 / rows as f64);
        if self.is_square {
            size = (size.0.min(1.3 * size.1), size.0.min(1.3 * size.1));
        }
        let (right, bottom) = (left + size.0 * columns as f64, top + size.1 * rows as f64);
        let mut scene = Scene::new(WIDTH, bottom + 104.0);
        scene.font_family = Some(FONT.into());

        let finite = self.cells.iter().map(|cell| cell.number).filter(|number| number.is_finite());
        let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), number| (low.min(number), high.max(number)));
        let gap = if size.0.min(size.1) >= 12.0 { 1.0 } else { -0.6 };
        for (index, Cell { number, mark }) in self.cells.iter().enumerate() {
            let corner = (left + size.0 * (index % columns) as f64, top + size.1 * (index / columns) as f64);
            let share = if high > low { (number - low) / (high - low) } else { 0.5 };
            let (fill, is_dark) = match &self.scale {
                _ if mark.as_deref() == Some("#") => ("#6b7480".into(), true),
                _ if !number.is_finite() => (BLANK.into(), false),
                Scale::Amount(_) => (shade(share), share < 0.55),
                Scale::Kinds(_) => (COLOURS[*number as usize % COLOURS.len()].into(), false),
            };
            rectangle(&mut scene, corner, (size.0 - gap, size.1 - gap), fill);
            if let Some(mark) = mark.as_ref().filter(|mark| *mark != "#" && size.0 >= 9.0) {
                let height = (0.6 * size.1).min(1.2 * size.0 / mark.chars().count() as f64).clamp(8.0, 28.0);
                let middle = (corner.0 + size.0 / 2.0, corner.1 + size.1 / 2.0 + 0.33 * height);
                let style = (height as u32, if is_dark { "#ffffff" } else { INK }, None);
                scene.add(styled_text(middle, literal(mark, 8), TextAnchor::Middle, style));
            }
        }

        let stride = ((widest(&self.across.ticks) + 12.0) / size.0).ceil() as usize;
        for (index, name) in self.across.ticks.iter().enumerate().step_by(stride) {
            let place = (left + size.0 * (index as f64 + 0.5), bottom + 17.0);
            text(&mut scene, place, literal(name, 10), TextAnchor::Middle);
        }
        let stride = if size.1 >= 16.0 { 1 } else { (26.0 / size.1).ceil() as usize };
        for (index, name) in self.down.ticks.iter().enumerate().step_by(stride) {
            let place = (left - 6.0, top + size.1 * (index as f64 + 0.5) + 4.0);
            text(&mut scene, place, literal(name, 10), TextAnchor::End);
        }
        text(&mut scene, ((left + right) / 2.0, bottom + 38.0), literal(&self.across.name, 44), TextAnchor::Middle);
        let place = (15.0, (top + bottom) / 2.0);
        scene.add(styled_text(place, literal(&self.down.name, 36), TextAnchor::Middle, (TEXT, INK, Some(-90.0))));
        self.key(&mut scene, (left, bottom + 56.0), (low, high));
        scene
    }

    fn key(&self, scene: &mut Scene, (left, top): (f64, f64), (low, high): (f64, f64)) {
        match &self.scale {
            Scale::Amount(name) if low <= high => {
                for step in (0..50).map(f64::from) {
                    let share = if high > low { step / 49.0 } else { 0.5 };
                    rectangle(scene, (left + 5.0 * step, top), (5.6, 12.0), shade(share));
                }
                let shown = |value: f64| {
                    tick(digits(value, if high - low < 0.02 * high.abs() { 6 } else { 3 }).parse().unwrap_or(value))
                };
                text(scene, (left, top + 29.0), shown(low), TextAnchor::Start);
                text(scene, (left + 250.0, top + 29.0), shown(high), TextAnchor::End);
                text(scene, (left + 260.0, top + 11.0), literal(name, 20), TextAnchor::Start);
            }
            Scale::Amount(_) => {}
            Scale::Kinds(names) => {
                for (index, name) in names.iter().enumerate() {
                    let (x, y) = (left + 110.0 * (index % 4) as f64, top + 22.0 * (index / 4) as f64);
                    rectangle(scene, (x, y), (13.0, 13.0), COLOURS[index % COLOURS.len()].into());
                    text(scene, (x + 18.0, y + 11.0), literal(name, 11), TextAnchor::Start);
                }
            }
        }
    }
}
