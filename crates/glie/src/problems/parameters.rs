//! The `name=value` parameters of a built-in problem or a map.

use std::ops::RangeInclusive;

use crate::support::{Result, invalid, limits, parse_count, parse_number, unknown_name};

pub(super) struct Parameters<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Parameters<'a> {
    pub fn new(defaults: &[(&'a str, &'a str)]) -> Self {
        Self(defaults.to_vec())
    }

    pub fn parse(defaults: &[(&'a str, &'a str)], typed: &'a str) -> Result<Self> {
        let mut parameters = Self::new(defaults);
        for setting in typed.split(',').filter(|setting| !setting.trim().is_empty()) {
            let Some((name, value)) = setting.split_once('=') else {
                invalid!("'{setting}' is not a parameter; write name=value, with commas between parameters");
            };
            parameters.set(name, value)?;
        }
        Ok(parameters)
    }

    pub fn set(&mut self, name: &str, value: &'a str) -> Result<()> {
        let plain = name.trim().to_lowercase().replace(['-', ' '], "_");
        match self.0.iter_mut().find(|(known, _)| *known == plain) {
            Some(parameter) => parameter.1 = value.trim(),
            None => invalid!(
                "{}",
                unknown_name("parameter", name.trim(), &self.0.iter().map(|known| known.0).collect::<Vec<_>>())
            ),
        }
        Ok(())
    }

    pub fn typed(&self, name: &str) -> &'a str {
        self.0.iter().find(|(known, _)| *known == name).map_or("", |parameter| parameter.1)
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        match parse_number(self.typed(name)) {
            Some(number) if number.is_finite() => Ok(number),
            _ => {
                invalid!("{name} is '{}'; it must be a number, with a decimal point if it needs one", self.typed(name))
            }
        }
    }

    pub fn chance(&self, name: &str) -> Result<f64> {
        match self.number(name)? {
            chance @ 0.0..=1.0 => Ok(chance),
            other => invalid!("{name} is {other}; it must be from 0 to 1"),
        }
    }

    pub fn count(&self, name: &str, allowed: RangeInclusive<usize>) -> Result<usize> {
        match parse_count(self.typed(name)) {
            Ok(count) if allowed.contains(&(count as usize)) => Ok(count as usize),
            _ => invalid!(
                "{name} is '{}'; it must be a whole number from {} to {}",
                self.typed(name),
                allowed.start(),
                allowed.end()
            ),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.typed(name).to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            other => invalid!("{name} is '{other}'; it must be true or false"),
        }
    }
}

/// Refuses, before any is made, more transitions than fit.
pub(super) fn ensure_room(transitions: f64) -> Result<()> {
    limits::ensure_at_most(transitions, limits::TRANSITIONS, "transitions")?;
    limits::ensure_fits(64.0 * transitions, "a problem of this size", "make it smaller")
}
