//! Saved work: a header that says what it is, a checksum, and MessagePack with named fields.

use std::io::Read;
use std::path::Path;

use glie::{Error, Result, invalid};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output::Output;

const MAGIC: &[u8; 4] = b"GLIE";
/// Raise this, with a migration from the one before, whenever anything saved changes shape. Format 2 only adds fields,
/// which take their defaults in format 1.
const VERSION: u16 = 2;
/// The magic, the version, the kind, the checksum and the length.
const HEADER: usize = 4 + 2 + 2 + 4 + 8;

/// What a saved file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A learning run that can go on.
    Agent = 1,
    /// The counts of a log.
    Counts = 2,
    /// One trial of a study.
    Trial = 3,
    /// A Python object on its way through pickle.
    Pickle = 4,
}

impl Kind {
    fn name(self) -> &'static str {
        ["agent", "counts", "trial", "object"][self as usize - 1]
    }
}

/// Whether these are the first bytes of saved work.
pub(crate) fn is_saved(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && head.get(5) == Some(&0)
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The body at the front of `bytes` and what follows it, if all of it is there and matches its checksum.
fn body(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, rest) = bytes.split_at_checked(HEADER).filter(|(header, _)| header.starts_with(MAGIC))?;
    let is_whole = |(body, _): &(&[u8], &[u8])| u64::from(crc32fast::hash(body)) == number(&header[8..12]);
    rest.split_at_checked(number(&header[12..]) as usize).filter(|found| number(&header[4..6]) > 0 && is_whole(found))
}

/// Whether `bytes` begin like saved work, or like what a crash leaves of it.
pub(crate) fn may_be_torn(bytes: &[u8]) -> bool {
    bytes.iter().zip(MAGIC).all(|(found, magic)| found == magic || *found == 0)
}

/// `bytes` from the first thing in them that was saved whole.
pub(crate) fn next_whole(bytes: &[u8]) -> Option<&[u8]> {
    memchr::memmem::find_iter(bytes, MAGIC).map(|at| &bytes[at..]).find(|rest| body(rest).is_some())
}

/// Serialises `value`.
pub fn to_bytes(value: &impl Serialize, kind: Kind) -> Result<Vec<u8>> {
    let mut bytes = vec![0; HEADER];
    rmp_serde::encode::write_named(&mut bytes, value).map_err(|cause| Error::Invalid(cause.to_string()))?;
    let (checksum, length) = (crc32fast::hash(&bytes[HEADER..]), (bytes.len() - HEADER) as u64);
    let header = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &(kind as u16).to_le_bytes(),
        &checksum.to_le_bytes(),
        &length.to_le_bytes(),
    ];
    bytes[..HEADER].copy_from_slice(&header.concat());
    Ok(bytes)
}

/// Reads the value at the front of `bytes`, and moves past it.
pub fn from_bytes<T: DeserializeOwned>(bytes: &mut &[u8], kind: Kind) -> Result<T> {
    let name = kind.name();
    let Some(header) = bytes.get(..HEADER).filter(|header| header.starts_with(MAGIC)) else {
        invalid!("this is not a saved {name} file, or it is damaged");
    };
    let number = |at: std::ops::Range<usize>| number(&header[at]);
    if number(4..6) > VERSION.into() {
        invalid!(
            "this was saved by a newer glie, in format {}; this one reads format {VERSION}, so upgrade it",
            number(4..6)
        );
    }
    if number(6..8) != kind as u64 {
        invalid!("this was saved by glie, but is not a saved {name} file");
    }
    let Some((body, rest)) = body(bytes) else {
        invalid!("the saved {name} file is damaged or cut short; restore it from a copy");
    };
    *bytes = rest;
    rmp_serde::from_slice(body).map_err(|cause| Error::Invalid(format!("the saved {name} file is damaged: {cause}")))
}

/// Saves `value`, atomically.
pub fn save(value: &impl Serialize, kind: Kind, output: &Output) -> Result<()> {
    output.write(&to_bytes(value, kind)?)
}

/// Loads what [`save`] saved.
pub fn load<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<T> {
    let (mut file, mut bytes) = (crate::read::open(path)?, Vec::new());
    // Some other file is recognised by its first bytes, however large it is.
    let read = (&mut file)
        .take(HEADER as u64)
        .read_to_end(&mut bytes)
        .and_then(|_| if bytes.starts_with(MAGIC) { file.read_to_end(&mut bytes) } else { Ok(0) });
    read.map_err(|cause| crate::read::in_file(path, &cause))?;
    from_bytes(&mut &bytes[..], kind).map_err(|cause| crate::read::in_file(path, &cause))
}
