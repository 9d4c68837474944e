//! What signals and time do to the processes of brokers and controllers.

use rollcast_engine::{Span, Ticker, Time};
use rollcast_kube::Death;
use rollcast_ledger::Trigger;

use super::node::{Lifetime, NodeState, Registration};
use super::peer::NodeId;
use super::{Cluster, News, Output, Purpose, Timer};

impl Cluster {
    pub(crate) fn start(&mut self, now: Time, id: NodeId, lifetime: Lifetime, has_lost_disk: bool) {
        self.now = now;
        // Two processes cannot share a log directory, so an earlier one must have gone.
        if self.nodes[id].is_alive() {
            if matches!(self.nodes[id].state, NodeState::Draining { announced: Some(_) }) {
                self.fence(id);
            }
            self.end(id, NodeState::Down, true);
        }
        let node = &mut self.nodes[id];
        (node.lifetime, node.is_routed) = (lifetime, !lifetime.needs_route);
        node.enter(NodeState::Booting, now + lifetime.startup);
        if has_lost_disk && self.is_broker(id) {
            self.nodes[id].needs_recovery = false;
            self.wipe(id);
        }
        self.step_node(id);
    }

    pub(crate) fn terminate(&mut self, now: Time, id: NodeId) {
        (self.now, self.trigger) = (now, Trigger::Shutdown);
        let is_controlled = self.is_broker(id) && self.settings.server.controlled_shutdown;
        match self.nodes[id].state {
            NodeState::Serving if is_controlled => self.nodes[id].ask_to_stop(now),
            NodeState::Down
            | NodeState::Vanished
            | NodeState::Draining { .. }
            | NodeState::Flushing => {}
            _ => self.flush(id),
        }
        self.step_node(id);
    }

    pub(crate) fn kill(&mut self, now: Time, id: NodeId, death: Death) {
        self.now = now;
        self.trigger =
            if death == Death::GraceExpired { Trigger::ForcedKill } else { Trigger::Crash };
        let node = &mut self.nodes[id];
        // The marker of the last clean stop is removed only when the logs are loaded.
        node.needs_recovery |=
            node.is_alive() && !matches!(node.state, NodeState::Booting | NodeState::Connecting);
        self.end(
            id,
            if death == Death::NodeLost { NodeState::Vanished } else { NodeState::Down },
            false,
        );
        self.step_node(id);
    }

    pub(crate) fn freeze(&mut self, now: Time, id: NodeId) {
        (self.now, self.trigger) = (now, Trigger::SessionLoss);
        self.nodes[id].frozen_since = Some(now);
        self.nodes[id].fall_silent(now, &self.settings.server);
        self.lose_vote(id, false);
        self.step_node(id);
    }

    pub(crate) fn thaw(&mut self, now: Time, id: NodeId) {
        (self.now, self.trigger) = (now, Trigger::BrokerReturn);
        let node = &mut self.nodes[id];
        let Some(since) = node.frozen_since.take() else { return };
        if node.deadline != Time::NEVER {
            node.deadline += now - since;
        }
        if matches!(node.state, NodeState::Serving | NodeState::Draining { .. }) {
            node.session_ends = Time::NEVER;
        }
        if node.state != NodeState::Booting {
            self.regain_vote(id);
        }
        self.step_node(id);
    }

    /// Clients can reach the broker from now on.
    pub(crate) fn route_to(&mut self, now: Time, id: NodeId) {
        (self.now, self.nodes[id].is_routed) = (now, true);
        self.step_node(id);
    }

    /// Does all that is due for a node, and lets its partitions know.
    pub(super) fn step_node(&mut self, id: NodeId) {
        if self.now >= self.nodes[id].session_ends && self.quorum.has_controller() {
            self.tell(id, News::SessionExpired);
            self.fence(id);
        }
        while self.nodes[id].frozen_since.is_none() && self.step_process(id) {}
        self.publish(id);
        self.remind(self.nodes[id].next_change(self.now), Timer::Node(id));
    }

    /// Takes one step, and says whether there was one to take.
    fn step_process(&mut self, id: NodeId) -> bool {
        if self.try_to_register(id) {
            return true;
        }
        let (now, has_controller) = (self.now, self.quorum.has_controller());
        let node = &mut self.nodes[id];
        let is_due = now >= node.deadline;
        match node.state {
            NodeState::Booting if is_due => self.boot(id),
            NodeState::Connecting if has_controller => self.load_logs(id),
            NodeState::Loading if is_due => {
                node.needs_recovery = false;
                node.enter(NodeState::Loaded, Time::NEVER);
            }
            NodeState::Loaded if node.applying.is_none() && has_controller => {
                if is_due {
                    node.enter(NodeState::Serving, Time::NEVER);
                    self.unfence(id);
                    self.tell(id, News::Listening);
                } else if node.deadline == Time::NEVER {
                    self.nodes[id].deadline = now + self.metadata_delay(id);
                } else {
                    return false;
                }
            }
            NodeState::Serving if node.registration == Registration::Fenced && has_controller => {
                self.unfence(id)
            }
            NodeState::Draining { .. } if is_due => self.flush(id),
            NodeState::Draining { announced } if has_controller => {
                return self.drain(id, announced);
            }
            NodeState::Flushing if is_due => {
                self.end(id, NodeState::Down, true);
                self.tell(id, News::Exited);
            }
            _ => return false,
        }
        true
    }

    fn boot(&mut self, id: NodeId) {
        self.regain_vote(id);
        if self.is_broker(id) {
            self.nodes[id].enter(NodeState::Connecting, Time::NEVER);
            self.nodes[id].apply(self.now, &self.settings.server);
        } else {
            self.nodes[id].enter(NodeState::Serving, Time::NEVER);
        }
        self.tell(id, News::Booted);
    }

    fn try_to_register(&mut self, id: NodeId) -> bool {
        let (now, node) = (self.now, &mut self.nodes[id]);
        let Some(application) = node.applying else { return false };
        if now >= application.gives_up {
            self.end(id, NodeState::Down, true);
            self.tell(id, News::GaveUp);
        } else if now < application.next_try || !self.quorum.has_controller() {
            return false;
        } else if node.registration == Registration::Fenced {
            node.applying = None;
        } else {
            node.be_refused(now, &self.settings.server);
        }
        true
    }

    fn load_logs(&mut self, id: NodeId) {
        let Lifetime { log_load, recovery_rate, .. } = self.nodes[id].lifetime;
        let mut recovery = Span::ZERO;
        if self.nodes[id].needs_recovery {
            let rate = recovery_rate * self.settings.server.recovery_threads;
            recovery = Span::from_secs_f64(self.unflushed_bytes(id) / rate).min(Span::LONGEST);
            self.tell(id, News::Recovering(recovery));
        }
        self.nodes[id].enter(NodeState::Loading, self.now + log_load + recovery);
    }

    /// One heartbeat of a controlled shutdown. Returns whether anything came of it.
    fn drain(&mut self, id: NodeId, announced: Option<Time>) -> bool {
        let now = self.now;
        let may_go = match announced {
            _ if self.nodes[id].registration == Registration::Fenced => true,
            None => {
                let led = self.hand_over(id);
                let announced = now + self.metadata_delay(id);
                self.nodes[id].await_peers(now, announced);
                !led
            }
            Some(announced) => {
                let mut peers = self.brokers().filter(|&peer| peer != id);
                self.nodes[id].heartbeats.last_at_or_before(now) == now
                    && peers.all(|peer| self.nodes[peer].has_confirmed(now, announced))
            }
        };
        if may_go {
            self.fence(id);
            self.flush(id);
        }
        may_go
    }

    /// It closes its sockets, and writes out its logs. A broker's own controller stops last.
    fn flush(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.fall_silent(self.now, &self.settings.server);
        node.applying = None;
        node.enter(NodeState::Flushing, self.now + node.lifetime.shutdown);
        if !self.is_broker(id) {
            self.lose_vote(id, true);
        }
    }

    fn end(&mut self, id: NodeId, state: NodeState, resigns: bool) {
        let node = &mut self.nodes[id];
        node.fall_silent(self.now, &self.settings.server);
        (node.applying, node.frozen_since) = (None, None);
        node.enter(state, Time::NEVER);
        self.lose_vote(id, resigns);
    }

    pub(super) fn restart_heartbeats(&mut self, id: NodeId) {
        self.nodes[id].heartbeats = Ticker::new(self.now, self.settings.server.heartbeat_interval);
    }

    pub(super) fn metadata_delay(&self, id: NodeId) -> Span {
        self.settings.metadata.sample(self.draw(Purpose::Metadata).fork(id.0.into()))
    }

    pub(super) fn tell(&mut self, id: NodeId, news: News) {
        self.out.push(Output::Node(id, news));
    }
}
