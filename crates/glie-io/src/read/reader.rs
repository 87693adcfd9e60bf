//! What the reader of a file format has to do.

use glie::Result;

use super::batch::{Dictionaries, Filled};
use super::header::Header;

/// Some rows, ready for any thread to decode. It puts each role's cells into a `Filler`, as text or with `typed::add`.
pub(super) type Piece = Box<dyn FnOnce(&Dictionaries) -> Result<Filled> + Send>;

pub(super) trait Reader: Send {
    /// The roles of the columns, which `Header::new` works out from their names.
    fn header(&self) -> &Header;

    /// The next rows, in the order of the file, until there are none.
    fn next_piece(&mut self) -> Result<Option<Piece>>;

    /// About how many rows there are, or 0 if that is not known.
    fn expected_rows(&self) -> usize {
        0
    }
}
