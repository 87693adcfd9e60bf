//! One HTML file, with no scripts and nothing to fetch.

use askama::Template;
use glie::settings::as_typed;

use crate::describe::Describe;
use crate::figure::Figure;
use crate::summary::Summary;

const ROWS: usize = 40;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    summary: Summary,
    figures: Vec<Figure>,
    background: Vec<(&'static str, Vec<String>)>,
    settings: Vec<(String, String)>,
}

/// The report for a result.
pub fn page(result: &(impl Describe + ?Sized)) -> String {
    let given = result.settings().into_iter().filter(|(_, value)| !value.is_null() && *value != false);
    let version = ("glie version".into(), env!("CARGO_PKG_VERSION").into());
    let settings = given.map(|(name, value)| (name, as_typed(&value))).chain([version]).collect();
    let background = result.background().into_iter().filter(|(_, items)| !items.is_empty()).collect();
    Page { summary: result.summary_of(ROWS), figures: result.figures(), background, settings }.to_string()
}
