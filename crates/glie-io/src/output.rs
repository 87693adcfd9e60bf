//! Saving a file so that a failure, a full disk or a kill leaves the old one whole.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use glie::{Error, Result, invalid};

const MOST_LINKS: usize = 40;

/// A path that has been checked, before any long work, to be writable and not one of the inputs.
#[derive(Clone, Debug)]
pub struct Output {
    named: PathBuf,
    /// Where a link leads, so that the link itself stays.
    target: PathBuf,
}

/// The path that `path` leads to, which need not exist. It stops at a name for an open descriptor, since the file
/// behind that may be shared or nameless.
fn followed(path: &Path) -> PathBuf {
    let onward = |link: &PathBuf| {
        Some(link.with_file_name("").join(link.read_link().ok().filter(|_| descriptor(link).is_none())?))
    };
    let last = std::iter::successors(Some(path.to_path_buf()), onward).take(MOST_LINKS).last().unwrap_or_default();
    let folder =
        last.parent().filter(|_| descriptor(&last).is_none()).and_then(|folder| folder.join(".").canonicalize().ok());
    folder.zip(last.file_name()).map_or(last.clone(), |(folder, name)| folder.join(name))
}

/// The number of the open descriptor that `path` names, if it names one.
fn descriptor(path: &Path) -> Option<u32> {
    match path.to_str()? {
        "-" | "/dev/stdout" => Some(1),
        "/dev/stderr" => Some(2),
        name => name.strip_prefix("/dev/fd/").or(name.strip_prefix("/proc/self/fd/"))?.parse().ok(),
    }
}

impl Output {
    /// Checks `path`, and changes nothing.
    pub fn new(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let path = path.as_ref();
        if inputs.iter().any(|input| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false)) {
            invalid!("{}: this is one of the inputs, and would be overwritten; choose another name", path.display());
        }
        let output = Self { named: path.into(), target: followed(path) };
        match path.metadata() {
            _ if output.is_standard() => {}
            Ok(found) if found.is_dir() => invalid!("{}: this is a folder; give the name of a file", path.display()),
            Ok(found) if found.permissions().readonly() => {
                invalid!("{}: this file is read-only; choose another name", path.display())
            }
            _ if output.is_stream() => {}
            _ => AtomicWriteFile::open(&output.target)
                .and_then(AtomicWriteFile::discard)
                .map_err(|cause| output.failure(&cause))?,
        }
        Ok(output)
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.named
    }

    /// Whether two outputs would write one file.
    pub fn collides_with(&self, other: &Output) -> bool {
        !self.is_stream() && std::path::absolute(&self.target).ok() == std::path::absolute(&other.target).ok()
    }

    /// Whether its name ends with this extension, in any letter case.
    pub fn ends_with(&self, extension: &str) -> bool {
        self.named.to_string_lossy().to_lowercase().ends_with(extension)
    }

    /// Whether it is a pipe or a device, which cannot be replaced and is written to directly.
    pub fn is_stream(&self) -> bool {
        self.named.metadata().is_ok_and(|found| !found.is_file()) || descriptor(&self.target).is_some()
    }

    /// Whether it is standard output, which the name `-` also stands for.
    pub fn is_standard(&self) -> bool {
        descriptor(&self.target) == Some(1)
    }

    /// Runs `work` while no other process does so for this file. Saving replaces the file, so its folder is what is
    /// locked.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // Not every system can lock a folder.
        let _lock =
            self.target.parent().and_then(|folder| File::open(folder).ok()).filter(|folder| folder.lock().is_ok());
        work()
    }

    pub(crate) fn failure(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::Invalid(format!("{}: cannot be written: {cause}", self.named.display()))
    }

    /// Replaces the file with what `fill` writes, or leaves it as it was if anything fails.
    pub fn write_with(&self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let failed = |cause: io::Error| self.failure(&cause);
        if self.is_stream() {
            let out: Box<dyn Write + Send> = match self.is_standard() {
                true => Box::new(io::stdout()),
                false => Box::new(File::options().append(true).open(&self.named).map_err(failed)?),
            };
            let mut out = BufWriter::new(out);
            return fill(&mut out).and_then(|()| out.flush().map_err(failed));
        }
        let mut out = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(&self.target).map_err(failed)?);
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error).and_then(AtomicWriteFile::commit).map_err(failed)
    }

    /// Replaces the file with `bytes`.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|out| out.write_all(bytes).map_err(|cause| self.failure(&cause)))
    }
}
