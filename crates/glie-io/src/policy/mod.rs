//! Policies as CSV, which anything can read, and as Parquet, which loses nothing.

mod parquet;
mod table;

use std::path::Path;

use glie::{Labels, Policy, Result};

use crate::output::Output;
use crate::read::{Source, TableSettings, in_file};
use crate::table::{Column, Table};
use crate::tables;
use crate::write::Format;

/// Refuses beforehand what the output cannot hold. `is_continuous` says whether the policy will have bins, tiles or a network.
pub fn check_policy_output(output: &Output, labels: &[&Labels], is_continuous: bool) -> Result<()> {
    if output.format()? == Format::Parquet {
        return Ok(());
    }
    let advice =
        |why: String| Err(in_file(output.path(), &format_args!("CSV cannot hold {why}; save the policy as .parquet")));
    if is_continuous {
        return advice("the bins, tiles or network that the policy reads observations with".into());
    }
    for labels in labels.iter().filter(|labels| !labels.is_range()) {
        let mut written = foldhash::HashSet::default();
        let is_whole = |text: &str| text.trim_end_matches(".0").parse::<i64>().is_ok();
        let all_whole = labels.iter().all(|label| is_whole(&label.to_string()));
        for text in labels.iter().map(|label| label.to_string()) {
            let plain = text.strip_suffix(".0").filter(|_| is_whole(&text)).unwrap_or(&text);
            let changes = all_whole && plain.parse::<i64>().is_ok_and(|whole| whole.to_string() != plain);
            if changes
                || text.is_empty()
                || text.trim() != text
                || text.contains(['\0', '\u{1f}', '\u{fffd}'])
                || !written.insert(plain.to_string())
            {
                return advice(format!(
                    "the label '{}', which would not read back as itself",
                    glie::text::shortened(&text)
                ));
            }
        }
    }
    Ok(())
}

/// Saves a policy, in the format that the name asks for.
pub fn save_policy(policy: &Policy, output: &Output) -> Result<()> {
    check_policy_output(output, &[policy.states(), policy.actions()], !policy.is_plain_table())?;
    if output.format()? == Format::Parquet {
        parquet::save(policy, output)
    } else if policy.actions().is_empty() && !policy.states().is_empty() {
        // A table without rows would be taken for a mistake, so a policy that never acts shows a terminal state.
        let (state, action) = (Column::labels(policy.states(), [Some(0)]), Column::labels(policy.actions(), [None]));
        output.write_table(&Table::default().with("state", state).with("action", action))
    } else {
        output.write_table(&tables::policy(policy))
    }
}

/// Saves a fit's policy. In CSV, each state comes with what the log says about it, those that matter most first.
pub fn save_advice(fit: &glie::Fit, output: &Output) -> Result<()> {
    let is_plain_policy = output.format()? == Format::Parquet || fit.is_given || fit.policy.horizon().is_some();
    check_policy_output(output, &[fit.model.states(), fit.model.actions()], false)?;
    if is_plain_policy { save_policy(&fit.policy, output) } else { output.write_table(&tables::advice(fit)) }
}

/// Loads a policy that glie saved, or any table with the columns `state` and `action`.
pub fn load_policy(path: &Path) -> Result<Policy> {
    read_policy(path.into(), &TableSettings::default())
}

/// Reads a policy that goes with a table read by `settings`. It may name its states and actions as that table does.
pub fn read_policy(source: Source, settings: &TableSettings) -> Result<Policy> {
    if let Source::File(path) = &source
        && let Some(policy) = parquet::load(path)?
    {
        return Ok(policy);
    }
    table::read(source, &TableSettings { columns: settings.columns.clone(), ..TableSettings::default() })
}
