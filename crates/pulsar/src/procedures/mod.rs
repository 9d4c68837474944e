//! Operators' procedures. They see only the admin API and monitoring, issue only real commands,
//! and work alike with either load manager.

mod admin;
mod canary;
mod gates;
mod on_delete;
mod relief;
mod replace_pool;
mod shell;

pub(crate) use admin::Request;
pub use admin::{Admin, Command};
use rollcast_rollout::{Procedure, Strategy};
use shell::Shell;

use crate::model::Pulsar;

pub(crate) fn strategy(procedure: &Procedure) -> Option<Box<dyn Strategy<Pulsar>>> {
    if let Procedure::OnDelete(options) = procedure {
        Some(Box::new(Shell::new(on_delete::OnDelete::new(options))))
    } else if let Some(options) = procedure.options() {
        Some(Box::new(Shell::new(replace_pool::ReplacePool::new(options))))
    } else {
        Some(Box::new(Shell::new(canary::Canary::new(procedure.options()?))))
    }
}
