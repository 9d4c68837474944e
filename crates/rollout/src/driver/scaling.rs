//! Gives the autoscaler its turn, for the whole run.

use rollcast_ledger::TierId;
use rollcast_ledger::timeline::Subject;

use super::simulator::Simulator;
use crate::autoscaler::History;
use crate::event::{Event, rank};
use crate::workload::Workload;

pub(super) struct Scaling {
    history: Option<History>,
    pub(super) ups: u32,
    pub(super) downs: u32,
}

impl Scaling {
    pub(super) fn new<W: Workload>(simulator: &mut Simulator<'_, W>) -> Self {
        if let Some(config) = simulator.plan().autoscaler() {
            let phase = simulator.draws().stream("autoscaler").at(0, 0).within(config.period);
            simulator.push(simulator.now() + phase, rank::CONTROLLERS, Event::Autoscaler);
        }
        Self { history: simulator.autoscaled(TierId::MAIN).map(History::new), ups: 0, downs: 0 }
    }

    pub(super) fn sync<W: Workload>(&mut self, simulator: &mut Simulator<'_, W>) {
        let (now, config) = (simulator.now(), simulator.plan().autoscaler());
        let (Some(config), Some(history), Some(current)) =
            (config, &mut self.history, simulator.autoscaled(TierId::MAIN))
        else {
            return;
        };
        simulator.push(now + config.period, rank::CONTROLLERS, Event::Autoscaler);
        let Some(lag) = simulator.with(|workload, cx| workload.lag(cx)) else { return };
        let desired = history.decide(now, config, lag, current);
        if desired != current {
            *if desired > current { &mut self.ups } else { &mut self.downs } += 1;
            simulator.ledger().note(now, Subject::Rollout, || {
                format!(
                    "the autoscaler goes from {current} to {desired} pods, at a lag of {:.0}",
                    lag.records
                )
            });
            simulator.autoscale(desired);
        }
    }
}
