//! From PRISM files to a model.

use std::path::Path;

use glie::{Error, Model, Monitor, Result};

use super::translate::{PrismSettings, Text, translate};
use crate::limits;
use crate::read::{in_file, is_standard, read_bytes, read_head};

/// Expressions are read by recursion, and those at the limit of nesting need more stack than a thread usually has.
const STACK: usize = 1 << 27;

/// Whether a file is in the PRISM language: by its extension, or else by a line that begins a model or a module.
pub fn is_prism(path: &Path) -> bool {
    let begins = |line: &str| match Vec::from_iter(line.split("//").next().unwrap_or_default().split_whitespace())[..] {
        ["mdp"] | ["mdp", "module" | "const" | "global", ..] => true,
        ["module", name] => name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'),
        _ => false,
    };
    match &path.extension().unwrap_or_default().to_string_lossy().to_lowercase()[..] {
        "prism" | "nm" | "pm" | "sm" => true,
        "csv" | "tsv" | "gz" | "parquet" | "xlsx" | "map" | "grid" => false,
        _ => read_head(path).is_ok_and(|head| head.split(['\r', '\n']).any(begins)),
    }
}

/// Only comments can hold anything but ASCII, so their encoding does not matter.
fn read(path: &Path) -> Result<Text> {
    let text = String::from_utf8_lossy(&read_bytes(path, limits::PRISM)?).replace("\r\n", "\n").replace('\r', "\n");
    Ok(Text { source: if is_standard(path) { "standard input".into() } else { path.display().to_string() }, text })
}

/// Reads an `mdp` in the PRISM language, and lists the states that it can reach.
///
/// With a property, the model brings its criterion, and its start value is the number that PRISM would print.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("coin.prism");
/// std::fs::write(&path, "mdp module coin heads : [0..2]; [toss] heads<2 -> 0.5 : (heads'=heads+1) + 0.5 : true; endmodule")?;
/// let settings = glie_io::PrismSettings { property: Some("Tmin=? [ F heads=2 ]".into()), ..Default::default() };
/// let model = glie_io::read_prism(&path, &settings, &mut Default::default())?;
/// assert_eq!(glie::solve(&model, &Default::default())?.start_value(), 4.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_prism(path: &Path, settings: &PrismSettings, monitor: &mut Monitor) -> Result<Model> {
    let (model, properties) = (read(path)?, settings.properties.as_deref().map(read).transpose()?);
    let translated = std::thread::scope(|scope| {
        let work = || translate(&model, properties.as_ref(), settings);
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        thread.map_err(|cause| in_file(path, &cause))?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    let mut listed = Model::from_commands(&translated.commands, monitor).map_err(|error| match error {
        Error::Invalid(message) if !message.contains(": line ") => in_file(path, &message),
        placed => placed,
    })?;
    if let Some(name) = path.file_name().filter(|_| !is_standard(path)) {
        listed = listed.with_name(&name.to_string_lossy());
    }
    if let Some(property) = translated.property {
        if listed.start().len() > 1 {
            let starts = listed.start().len();
            return Err(in_file(
                path,
                &format_args!(
                    "there are {starts} initial states, so a property has no one value; make init ... endinit choose one"
                ),
            ));
        }
        listed = listed.with_property(property);
    }
    let listed = translated.note.iter().fold(listed, |model, note| model.with_note(note));
    Ok(if translated.is_cost { listed.into_costs() } else { listed })
}
