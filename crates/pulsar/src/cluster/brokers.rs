//! A broker process from its start to its exit.

use rollcast_engine::{Draws, Span, Stream, Table, Time};
use rollcast_kube::{AddressId, Advertised, Phase, ProcessId, Report};
use rollcast_ledger::Trigger;

use crate::message::{Cx, Message, News, Outbox, Step, Timer};
use crate::protocol::Reach;
use crate::settings::Manager;
use crate::store::{self, Store};

/// As in the chart's start script.
const START_GUARD_PERIOD: Span = Span::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    /// Its ports are closed.
    Booting,
    /// Its ports are open, but it answers nothing yet.
    Listening,
    /// Others can choose it, though it cannot take bundles yet.
    Registered,
    Serving,
    /// The first step of a graceful stop: it leaves the load manager.
    Disabling,
    /// The second: it releases its bundles.
    Draining,
    /// The third: it refuses lookups, and closes its services.
    Closing,
    /// Still the third, with its clients' connections closed.
    Disconnected,
    Dead,
}

#[derive(Clone, Copy)]
struct Broker {
    state: State,
    manager: Manager,
    /// Since when it has been frozen, or its node gone.
    silent_since: Option<Time>,
    startup: Span,
    listening_since: Time,
    died_at: Time,
}

const NEVER_STARTED: Broker = Broker {
    state: State::Dead,
    manager: Manager::Modular,
    silent_since: None,
    startup: Span::ZERO,
    listening_since: Time::ZERO,
    died_at: Time::ZERO,
};

impl Default for Broker {
    fn default() -> Self {
        NEVER_STARTED
    }
}

pub(crate) struct Brokers {
    all: Table<ProcessId, Broker>,
    startup: Stream,
    shutdown: Stream,
    /// Brokers that are starting or stopping.
    changing: Vec<ProcessId>,
    /// Stops that began while another broker was starting.
    pub(crate) overlaps: u32,
}

impl Brokers {
    pub(crate) fn settled(draws: &Draws, cx: &Cx<'_>) -> Self {
        let serving = |process| Broker {
            state: State::Serving,
            manager: cx.spec(process).conf.manager,
            ..Broker::default()
        };
        Self {
            all: cx.pods.live().filter_map(|(_, pod)| pod.process).map(serving).collect(),
            startup: draws.stream("pulsar.startup"),
            shutdown: draws.stream("pulsar.shutdown"),
            changing: Vec::new(),
            overlaps: 0,
        }
    }

    #[inline]
    pub(crate) fn state(&self, process: ProcessId) -> State {
        self.get(process).state
    }

    #[inline]
    pub(crate) fn manager(&self, process: ProcessId) -> Manager {
        self.get(process).manager
    }

    #[inline]
    pub(crate) fn silent_since(&self, process: ProcessId) -> Option<Time> {
        self.get(process).silent_since
    }

    pub(crate) fn listening_since(&self, process: ProcessId) -> Time {
        self.get(process).listening_since
    }

    /// Whether it is neither dead nor frozen.
    #[inline]
    pub(crate) fn is_running(&self, process: ProcessId) -> bool {
        let broker = self.get(process);
        broker.state != State::Dead && broker.silent_since.is_none()
    }

    /// Whether it answers lookups and takes clients.
    #[inline]
    pub(crate) fn is_serving(&self, process: ProcessId) -> bool {
        self.is_running(process)
            && (State::Serving..=State::Draining).contains(&self.state(process))
    }

    #[inline]
    pub(crate) fn reach(&self, process: ProcessId) -> Reach {
        match self.get(process) {
            Broker { state: State::Dead, silent_since: Some(_), .. } => Reach::Vanished,
            Broker { state: State::Booting | State::Disconnected | State::Dead, .. } => {
                Reach::Refused
            }
            Broker { silent_since: Some(_), .. } => Reach::Frozen,
            Broker { state: State::Listening, .. } => Reach::Starting,
            _ => Reach::Open,
        }
    }

    /// As [`reach`](Self::reach), for a client that dials the address that the broker advertised.
    /// If that is the IP of a pod that is gone, there is soon no host left to refuse.
    pub(crate) fn dial(&self, process: ProcessId, cx: &Cx<'_>) -> Reach {
        let (reach, row) = (self.reach(process), cx.pods.process(process));
        let has_vanished = || {
            let draw = self.shutdown.at(row.key, 1);
            cx.pods.pod(row.pod).phase == Phase::Gone
                && cx.pods.template(process).advertised == Advertised::PodIp
                && cx.now
                    >= self.get(process).died_at
                        + cx.spec(process).timing.address_release.sample(draw)
        };
        if reach == Reach::Refused && has_vanished() { Reach::Vanished } else { reach }
    }

    pub(crate) fn is_changing(&self) -> bool {
        !self.changing.is_empty()
    }

    pub(crate) fn start(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let spec = cx.spec(process);
        let startup = spec.timing.startup.sample(self.startup.at(cx.pods.process(process).key, 0));
        *self.all.entry(process) = Broker {
            state: State::Booting,
            manager: spec.conf.manager,
            startup,
            ..Broker::default()
        };
        self.changing.push(process);
        schedule(process, Span::ZERO, Step::CheckGuard, cx);
    }

    pub(crate) fn step(
        &mut self,
        process: ProcessId,
        step: Step,
        store: &Store,
        is_address_taken: impl FnOnce(AddressId) -> bool,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        let (startup, timing) = (self.all[process].startup, &cx.spec(process).timing);
        let registers = startup.scaled(timing.registers_at);
        let listens = startup.scaled(timing.ports_open_at).min(registers);
        let state = &mut self.all[process].state;
        match step {
            Step::CheckGuard
                if cx.spec(process).start_guard
                    && is_address_taken(cx.pods.process(process).address) =>
            {
                cx.note_of(process, || "waits for its predecessor's registration to go".into());
                schedule(process, START_GUARD_PERIOD, step, cx);
            }
            Step::CheckGuard => schedule(process, listens, Step::Listen, cx),
            Step::Listen => {
                *state = State::Listening;
                self.all[process].listening_since = cx.now;
                schedule(process, registers - listens, Step::Register, cx);
            }
            Step::Register if !store.is_reachable(process) => {
                out.push(Message::AwaitStore(process, Timer::Broker(process, step)));
            }
            Step::Register => {
                *state = State::Registered;
                let draw = self.startup.at(cx.pods.process(process).key, 1);
                let open = store::Input::Open(process, cx.spec(process).session(draw), draw);
                out.extend([Message::Store(open), Message::Register(process)]);
                schedule(process, startup - registers, Step::Serve, cx);
            }
            Step::Serve => {
                *state = State::Serving;
                self.changing.retain(|&other| other != process);
                cx.report(process, Report::Serving(true));
                cx.note_of(process, || "is registered, and serves".into());
                out.push(Message::Manager(process, News::Serving));
            }
            Step::CloseConnections => {
                *state = State::Disconnected;
                out.push(Message::ConnectionsClosed(process));
            }
            Step::Exit => out.push(Message::Exit {
                process,
                closes_session: true,
                trigger: Trigger::Shutdown,
            }),
        }
    }

    /// Begins a graceful stop. A broker that has not finished starting just exits.
    pub(crate) fn stop(&mut self, process: ProcessId, out: &mut Outbox) {
        match self.state(process) {
            State::Serving => {
                let is_starting = |&other: &ProcessId| self.state(other) < State::Serving;
                self.overlaps += u32::from(self.changing.iter().any(is_starting));
                self.all[process].state = State::Disabling;
                self.changing.push(process);
                out.push(Message::Manager(process, News::Disable));
            }
            State::Booting | State::Listening | State::Registered => {
                out.push(Message::Exit {
                    process,
                    closes_session: true,
                    trigger: Trigger::Shutdown,
                });
            }
            _ => {}
        }
    }

    /// The broker considers its metadata session lost. Returns whether its policy is to halt.
    pub(crate) fn lose_session(process: ProcessId, cx: &mut Cx<'_>) -> bool {
        let halts = cx.spec(process).conf.session.halts_when_lost;
        if halts {
            cx.note_of(process, || "has lost its session, and halts".into());
        }
        halts
    }

    /// It registers again, unless it is stopping.
    pub(crate) fn regain_session(&self, process: ProcessId, out: &mut Outbox) {
        out.extend((self.state(process) <= State::Serving).then_some(Message::Register(process)));
    }

    /// Why two live brokers came to open the same bundle.
    pub(crate) fn why_rivals(&self, one: ProcessId, other: ProcessId) -> Trigger {
        if self.manager(one) == self.manager(other) {
            Trigger::SessionLoss
        } else {
            Trigger::Migration
        }
    }

    pub(crate) fn begin_drain(&mut self, process: ProcessId) {
        self.all[process].state = State::Draining;
    }

    /// The last step, and the only one that `brokerShutdownTimeoutMs` bounds.
    pub(crate) fn close(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        self.all[process].state = State::Closing;
        cx.report(process, Report::Serving(false));
        let (spec, draw) = (cx.spec(process), self.shutdown.at(cx.pods.process(process).key, 0));
        let shutdown = spec.timing.shutdown.sample(draw).min(spec.conf.serving.shutdown_timeout);
        schedule(
            process,
            spec.timing.close_connections.sample(draw.fork(0)).min(shutdown),
            Step::CloseConnections,
            cx,
        );
        schedule(process, shutdown, Step::Exit, cx);
    }

    pub(crate) fn set_silent(&mut self, process: ProcessId, since: Option<Time>) {
        let broker = &mut self.all[process];
        broker.silent_since = since.map(|since| broker.silent_since.unwrap_or(since));
    }

    pub(crate) fn mark_dead(&mut self, process: ProcessId, now: Time) {
        (self.all[process].state, self.all[process].died_at) = (State::Dead, now);
        self.changing.retain(|&other| other != process);
    }

    #[inline]
    fn get(&self, process: ProcessId) -> &Broker {
        self.all.get(process).unwrap_or(&NEVER_STARTED)
    }
}

fn schedule(process: ProcessId, delay: Span, step: Step, cx: &mut Cx<'_>) {
    cx.after_in(process, delay, Timer::Broker(process, step).into());
}
