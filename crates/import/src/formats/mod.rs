//! The text formats that are neither YAML nor JSON.

pub(crate) mod describe;
pub(crate) mod logs;
pub(crate) mod prometheus;
pub(crate) mod properties;
pub(crate) mod sheet;
mod sheet_numbers;
