//! The `glie` command, as a library so that the Python package ships it too.

#![deny(unsafe_code)]

mod arguments;
mod commands;
mod exit;
mod outputs;
mod progress;
mod signals;
mod terminal;

use std::ffi::OsString;

use self::exit::Exit;

/// Runs the command with these arguments, the first being its own name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match arguments::parse(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            // There is nowhere left to report a failure to print.
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let exit = glie::threads::capped(cli.threads.map_or(0, usize::from), || commands::run(cli));
    exit.unwrap_or_else(|error| {
        terminal::complain(&error);
        if matches!(error, glie::Error::Interrupted) { Exit::Interrupted } else { Exit::BadInput }
    }) as u8
}
