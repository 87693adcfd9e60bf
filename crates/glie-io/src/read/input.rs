//! Opening a file, or standard input for the name `-`.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use glie::{Error, Result, invalid};

use crate::limits;

/// Standard input, once it has been copied to a file that can be read again.
static COPY: Mutex<Option<File>> = Mutex::new(None);

pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether [`first_bytes`] can look at it without using it up.
pub(crate) fn can_peek(path: &Path) -> bool {
    is_standard(path) || path.is_file()
}

pub(crate) fn in_file(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::Invalid(if is_standard(path) {
        format!("standard input: {cause}")
    } else {
        format!("{}: {cause}", path.display())
    })
}

/// The file from its start. Those for standard input share one position.
pub(crate) fn open(path: &Path) -> Result<File> {
    let failed = |cause: io::Error| in_file(path, &format_args!("cannot be opened: {cause}"));
    if is_standard(path) {
        let mut copy = COPY.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = copy.take().map_or_else(copy_of_standard_input, Ok).map_err(failed)?;
        file.rewind().map_err(failed)?;
        return copy.insert(file).try_clone().map_err(failed);
    }
    if path.is_dir() {
        invalid!("{}: this is a folder; give the files in it", path.display());
    }
    File::open(path).map_err(failed)
}

fn copy_of_standard_input() -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut io::stdin().take(limits::UNPACKED), &mut file).map(|_| file)
}

fn is_uncopied(path: &Path) -> bool {
    is_standard(path) && COPY.lock().unwrap_or_else(PoisonError::into_inner).is_none()
}

/// The bytes in order, so that standard input need not be copied.
pub(super) fn stream(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(if is_uncopied(path) { Box::new(io::stdin()) } else { Box::new(open(path)?) })
}

/// The start of a file that [`can_peek`], and otherwise nothing.
pub(crate) fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let read = match () {
        () if is_uncopied(path) => io::stdin().lock().fill_buf().map(|bytes| head.extend(bytes)),
        () if can_peek(path) => open(path)?.take(1 << 14).read_to_end(&mut head).map(drop),
        () => Ok(()),
    };
    read.map(|()| head).map_err(|cause| in_file(path, &cause))
}

/// Bytes to UTF-8. A byte-order mark may say that they are UTF-16.
pub(super) fn decoded(bytes: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The whole of a text file, up to the limit. It may not be valid UTF-8.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoded(stream(path)?).take(limit + 1).read_to_end(&mut bytes).map_err(|cause| in_file(path, &cause))?;
    if bytes.len() as u64 > limit {
        return Err(in_file(path, &format_args!("the file is past the limit of {limit} bytes")));
    }
    Ok(bytes)
}

/// The whole of a text file, up to the limit.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read_bytes(path, limits::TEXT)?)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| in_file(path, &"this is not UTF-8 text; save the file as UTF-8"))
}

/// [`first_bytes`], as text.
pub(crate) fn read_head(path: &Path) -> Result<String> {
    let mut head = Vec::new();
    decoded(io::Cursor::new(first_bytes(path)?)).read_to_end(&mut head).map_err(|cause| in_file(path, &cause))?;
    Ok(String::from_utf8_lossy(&head).into())
}
