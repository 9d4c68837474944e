//! One run: its components, and the routers between them.

mod actions;
mod hosting;
mod router;
mod sessions;
mod state;

pub use state::Pulsar;
pub(crate) use state::connect;
#[cfg(test)]
pub(crate) use state::network;
