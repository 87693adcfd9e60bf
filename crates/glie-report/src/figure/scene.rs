//! One picture, and the style that all of them share.

use glie::text::digits;
use glie::{Error, Result};
use kuva::backend::svg::SvgBackend;
use kuva::render::render::{Primitive, Scene};

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(super) const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#444444"];
pub(super) const INK: &str = "#1d2329";
pub(super) const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
pub(super) const WIDTH: f64 = 500.0;

/// One picture, with what to say about it.
pub struct Figure {
    /// A short name, fit for a file.
    pub name: String,
    /// What it shows.
    pub title: String,
    /// How to read it.
    pub caption: String,
    scene: Scene,
}

/// Figures in the order that they were added.
#[derive(Default)]
pub(crate) struct Figures(pub Vec<Figure>);

impl Figures {
    /// Adds one, unless it has nothing to draw.
    pub fn add(&mut self, name: &str, title: &str, caption: &str, scene: impl Into<Option<Scene>>) {
        let Some(mut scene) = scene.into() else { return };
        // Several figures share one page, where their ids must differ.
        for element in &mut scene.elements {
            if let Primitive::ClipStart { id, .. } = element {
                *id = format!("{name}-{id}");
            }
        }
        self.0.push(Figure { name: name.into(), title: title.into(), caption: caption.into(), scene });
    }
}

impl Figure {
    /// The picture as SVG, in which text stays text.
    pub fn svg(&self) -> String {
        let (svg, Scene { width, height, .. }) = (SvgBackend.render_scene(&self.scene), &self.scene);
        if svg.contains("viewBox") {
            svg
        } else {
            svg.replacen("<svg", &format!("<svg viewBox=\"0 0 {width} {height}\""), 1)
        }
    }

    /// The picture as PNG, at three times its size.
    pub fn png(&self) -> Result<Vec<u8>> {
        kuva::PngBackend::new().with_scale(3.0).render_scene(&self.scene).map_err(Error::Invalid)
    }
}

/// The user's text, cut to `most` characters, and escaped so that the plotting library does not take `$` for maths.
pub(super) fn literal(text: &str, most: usize) -> String {
    let cut = text.chars().count() > most;
    let kept: String = text
        .chars()
        .take(most - usize::from(cut))
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect();
    kept.replace('$', "\\$") + if cut { "…" } else { "" }
}

/// A number for an axis.
pub(super) fn tick(value: f64) -> String {
    match value.abs() {
        ..1e-300 => "0".into(),
        ..1e-3 | 1e9.. => format!("{:e}", digits(value, 3).parse().unwrap_or(value)),
        1e6.. => digits(value / 1e6, 6) + "M",
        1e4.. => digits(value / 1e3, 6) + "k",
        _ => digits(value, 6),
    }
}
