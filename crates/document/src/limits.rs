//! How much input is read. Each limit is checked before the work that it bounds.

/// The size of one file.
pub const FILE_BYTES: u64 = 160 << 20;
/// Lines, commas, opening brackets and doubled dashes in one YAML or JSON file, which bound its values.
pub const VALUES: usize = 12_000_000;
/// The values that all of a file's aliases stand for.
pub const ALIASED_VALUES: usize = 1_000_000;
/// Lists and maps within each other, and the steps of a path.
pub const DEPTH: usize = 100;
