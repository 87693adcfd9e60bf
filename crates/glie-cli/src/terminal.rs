//! Printing.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use glie::Result;

/// Prints a line. A reader that has gone away, as `head` does, is no failure.
pub(crate) fn print(line: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => glie::invalid!("the output cannot be written: {cause}"),
        _ => Ok(()),
    }
}

pub(crate) fn complain(message: impl Display) {
    remark(format_args!("glie: {message}"));
}

/// Prints a line on stderr.
pub(crate) fn remark(line: impl Display) {
    // There is nowhere left to report a failure to print.
    let _ = writeln!(std::io::stderr(), "{line}");
}
