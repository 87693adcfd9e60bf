//! What the reader of a file format has to do.

use glie::Result;

use super::batch::{Dictionaries, Filled};
use super::header::Header;

/// Some rows, ready for any thread to decode.
pub(super) type Piece = Box<dyn FnOnce(&Dictionaries) -> Result<Filled> + Send>;

pub(super) trait Reader: Send {
    fn header(&self) -> &Header;
    fn next_piece(&mut self) -> Result<Option<Piece>>;

    /// About how many rows there are, or 0 if that is not known.
    fn expected_rows(&self) -> usize {
        0
    }
}
