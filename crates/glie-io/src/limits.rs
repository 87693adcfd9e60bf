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
/// Bytes in a PRISM file.
pub const PRISM: u64 = 20_000_000;
/// Brackets, signs, formulas and constants within each other in a PRISM expression.
pub const NESTING: usize = 1000;
/// Modules in a PRISM file.
pub const MODULES: usize = 1000;
/// Distinct operations in a PRISM model, once its formulas and modules are written out.
pub const OPERATIONS: usize = 1_000_000;
/// The same, counting each time that one is written.
pub const WRITTEN_OPERATIONS: usize = 20_000_000;
