//! `rollcast ui`: a page on loopback, in which a scenario is edited and its forecast follows.
//!
//! The server keeps nothing between requests. Each brings the scenario's text and any dropped
//! files, and is answered by the code that answers the command line. It touches the disk only in
//! [`Start::new`], before it listens.

mod api;
mod assets;
mod guards;
mod jobs;
mod reply;
mod server;
mod start;
mod workspace;

pub(crate) use server::Server;
pub(crate) use start::Start;
