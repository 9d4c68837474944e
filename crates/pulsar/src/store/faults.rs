//! Faults of the store, and a rolling restart of ZooKeeper as the disconnects and outages that
//! brokers see. They alone know how long they last.

use rollcast_engine::{Draws, Span, Stream};
use rollcast_kube::ProcessId;
use rollcast_ledger::timeline::Subject;

use super::Input;
use crate::message::{Cx, Message, Outbox, Timer};
use crate::operations::ZooKeeperRestart;
use crate::stack::zookeeper::connections::RECONNECT_PAUSE;

pub(crate) struct Ensemble {
    /// Each restart, with how many members it has stopped.
    restarts: Vec<(ZooKeeperRestart, u32)>,
    random: Stream,
}

impl Ensemble {
    pub(crate) fn new(draws: &Draws) -> Self {
        Self { restarts: Vec::new(), random: draws.stream("pulsar.zookeeper") }
    }

    pub(crate) fn is_restarting(&self) -> bool {
        self.restarts.iter().any(|(restart, stopped)| *stopped < restart.members)
    }

    pub(crate) fn restart(&mut self, restart: ZooKeeperRestart, cx: &mut Cx<'_>) {
        cx.after(Span::ZERO, Timer::Ensemble(self.restarts.len() as u32).into());
        self.restarts.push((restart, 0));
    }

    pub(crate) fn stop_next(
        &mut self,
        index: u32,
        brokers: impl Iterator<Item = ProcessId>,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let (restart, stopped) = &mut self.restarts[index as usize];
        let members = *stopped..(*stopped + restart.batch).min(restart.members);
        *stopped = members.end;
        if members.end < restart.members {
            cx.after(restart.down + restart.wait, Timer::Ensemble(index).into());
        }
        let down = members.len();
        cx.note(Subject::Cluster, || {
            format!("{down} of ZooKeeper's {} members stop", restart.members)
        });
        if 2 * down >= restart.members as usize {
            return take_quorum(restart.down, cx, out);
        }

        let draw = self.random.at(index.into(), members.start.into());
        let leader = self.random.at(index.into(), u64::MAX).below(restart.members as usize) as u32;
        let holds_election = members.contains(&leader);
        if holds_election {
            let election = cx.plan.running().timing.election.sample(draw);
            take_quorum(election, cx, out);
        }
        let share_down = down as f64 / f64::from(restart.members);
        for process in brokers {
            let mut draw = draw.fork(cx.pods.process(process).key);
            if !holds_election && !draw.chance(share_down) {
                continue;
            }
            let mut away = draw.fork(0).within(RECONNECT_PAUSE);
            // With one name for all servers, a connect to a dead one hangs for a whole timeout.
            let timeout = cx.world().store.negotiate(cx.spec(process).conf.session.timeout);
            while restart.routes_to_unready
                && away < restart.down
                && draw.fork(1).chance(share_down)
            {
                away += timeout;
                draw = draw.fork(2);
            }
            cut_off(process, away, cx, out);
        }
    }
}

pub(crate) fn take_quorum(lasting: Span, cx: &mut Cx<'_>, out: &mut Outbox) {
    out.push(Message::Store(Input::QuorumLost));
    cx.after(lasting, Timer::QuorumBack.into());
}

pub(crate) fn cut_off(broker: ProcessId, lasting: Span, cx: &mut Cx<'_>, out: &mut Outbox) {
    out.push(Message::Store(Input::CutOff(broker)));
    cx.after(lasting, Timer::Reconnected(broker).into());
}
