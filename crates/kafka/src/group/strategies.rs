//! The ways to roll brokers and controllers that need more than Kubernetes.

use rollcast_rollout::{ByHand, Commands, Procedure, Progress, Strategy, View};

use super::Kafka;
use super::brokers::Admin;
use crate::cluster::operator::Notice;
use crate::cluster::strimzi::Roller;
use crate::operations::STRIMZI;

impl Kafka {
    pub(super) fn strategy_for_nodes(procedure: &Procedure) -> Option<Box<dyn Strategy<Kafka>>> {
        match procedure {
            Procedure::OnDelete(options) => Some(Box::new(ByHand::new(options))),
            Procedure::Own(own) if own.strategy == STRIMZI => Some(Box::new(Roller::default())),
            _ => None,
        }
    }
}

impl Strategy<Kafka> for ByHand {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Commands<Notice>) -> Progress {
        self.step_behind(admin.cluster().gate(), view, out)
    }
}

impl Strategy<Kafka> for Roller {
    fn step(&mut self, view: &View<'_>, admin: &Admin<'_>, out: &mut Commands<Notice>) -> Progress {
        self.step(view, admin.cluster(), out)
    }
}
