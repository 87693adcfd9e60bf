//! The sizes past which a file is refused.

/// Bytes in one row of a text table.
pub const LINE: usize = 1 << 22;
/// Bytes in one label.
pub const LABEL: usize = 10_000;
/// Bytes that a gzipped table unpacks to. It is read as a stream, so this bounds time and not memory.
pub const UNPACKED: u64 = 200_000_000_000;
/// Bytes that a workbook unpacks to.
pub const WORKBOOK: u64 = 2_000_000_000;
/// Bytes in a map or a study file.
pub const TEXT: u64 = 200_000_000;
