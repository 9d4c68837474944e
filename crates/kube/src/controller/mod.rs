//! Which pods should exist. Each controller is a function from the pods to a list of changes.

mod deployment;
pub(crate) mod members;
mod reconcile;
pub(crate) mod set;
mod stateful_set;
