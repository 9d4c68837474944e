use indexmap::IndexMap;

/// Values by name, in the order in which they are shown.
pub type Named<T> = IndexMap<String, T>;
