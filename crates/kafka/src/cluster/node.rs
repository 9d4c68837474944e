//! One broker's or controller's process, from its start to its exit, and its session.

use rollcast_engine::{Span, Ticker, Time};

use super::peer::Port;
use super::server::Server;

/// A refused registration is tried again after this, doubling up to the session timeout.
const FIRST_RETRY: Span = Span::from_millis(100);

/// A stopping broker asks for the second time after this, and then at each heartbeat.
const SECOND_ASKING: Span = Span::from_millis(50);

/// How long a stopping broker waits for the controller's leave.
const CONTROLLED_SHUTDOWN_LIMIT: Span = Span::from_secs(300);

/// How long each part of one process's life takes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lifetime {
    /// From its start to its first try to register, or to its vote.
    pub(crate) startup: Span,
    /// From then until its logs are loaded, after a clean stop.
    pub(crate) log_load: Span,
    /// From the controller's leave to its exit.
    pub(crate) shutdown: Span,
    /// Bytes a second.
    pub(crate) copy_rate: f64,
    /// Bytes a second, on each thread.
    pub(crate) recovery_rate: f64,
    /// Whether clients reach it only once they are told so.
    pub(crate) needs_route: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeState {
    Down,
    /// Its node vanished, so nothing resets its connections.
    Vanished,
    Booting,
    /// It needs a controller before it can load its logs.
    Connecting,
    Loading,
    /// It fetches, and waits to be unfenced.
    Loaded,
    Serving,
    /// It has asked for a controlled shutdown. The peers can know of it from `announced`.
    Draining {
        announced: Option<Time>,
    },
    Flushing,
}

/// What the controller holds about a broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Registration {
    Fenced,
    Unfenced,
    ShuttingDown,
}

pub(super) struct Node {
    pub(super) lifetime: Lifetime,
    pub(super) state: NodeState,
    /// When the state ends by itself.
    pub(super) deadline: Time,
    pub(super) registration: Registration,
    /// When the controller fences it, once its heartbeats have stopped.
    pub(super) session_ends: Time,
    /// Its tries to register, until one succeeds.
    pub(super) applying: Option<Application>,
    pub(super) heartbeats: Ticker,
    pub(super) frozen_since: Option<Time>,
    /// Whether its last process died without writing the clean-shutdown marker.
    pub(super) needs_recovery: bool,
    pub(super) is_routed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Application {
    pub(super) next_try: Time,
    pub(super) gives_up: Time,
    pub(super) backoff: Span,
}

impl Node {
    pub(super) fn settled(lifetime: Lifetime, heartbeats: Ticker) -> Self {
        Self {
            lifetime,
            state: NodeState::Serving,
            deadline: Time::NEVER,
            registration: Registration::Unfenced,
            session_ends: Time::NEVER,
            applying: None,
            heartbeats,
            frozen_since: None,
            needs_recovery: false,
            is_routed: true,
        }
    }

    pub(super) fn enter(&mut self, state: NodeState, deadline: Time) {
        (self.state, self.deadline) = (state, deadline);
    }

    pub(super) fn is_alive(&self) -> bool {
        !matches!(self.state, NodeState::Down | NodeState::Vanished)
    }

    pub(super) fn port(&self) -> Port {
        match self.state {
            NodeState::Vanished => Port::Silent,
            NodeState::Serving | NodeState::Draining { .. } if self.frozen_since.is_some() => {
                Port::Silent
            }
            NodeState::Serving | NodeState::Draining { .. } if self.is_routed => Port::Open,
            NodeState::Serving | NodeState::Draining { .. } => Port::Unrouted,
            _ => Port::Closed,
        }
    }

    /// It fetches as soon as its logs are loaded, registered or not.
    pub(super) fn fetches(&self) -> bool {
        let state = self.state;
        self.frozen_since.is_none()
            && matches!(
                state,
                NodeState::Loaded | NodeState::Serving | NodeState::Draining { announced: None }
            )
    }

    pub(super) fn apply(&mut self, now: Time, server: &Server) {
        let gives_up = now + server.registration_timeout;
        self.applying = Some(Application { next_try: now, gives_up, backoff: FIRST_RETRY });
    }

    /// The controller refuses it, as its predecessor's session is still live.
    pub(super) fn be_refused(&mut self, now: Time, server: &Server) {
        if let Some(application) = &mut self.applying {
            application.next_try = now + application.backoff;
            application.backoff = (application.backoff * 2).min(server.session_timeout);
        }
    }

    pub(super) fn ask_to_stop(&mut self, now: Time) {
        self.enter(NodeState::Draining { announced: None }, now + CONTROLLED_SHUTDOWN_LIMIT);
    }

    /// The controller has moved its leaders. It goes on asking whether it may go.
    pub(super) fn await_peers(&mut self, now: Time, announced: Time) {
        self.state = NodeState::Draining { announced: Some(announced) };
        self.heartbeats = Ticker::new(now + SECOND_ASKING, self.heartbeats.period());
    }

    /// The controller cannot see a death, so its clock runs from the last heartbeat.
    pub(super) fn fall_silent(&mut self, now: Time, server: &Server) {
        if self.registration != Registration::Fenced && self.session_ends == Time::NEVER {
            self.session_ends = self.heartbeats.last_at_or_before(now) + server.session_timeout;
        }
    }

    /// Whether the controller no longer waits to hear that it knows of a change made at `time`.
    pub(super) fn has_confirmed(&self, now: Time, time: Time) -> bool {
        self.registration == Registration::Fenced
            || (self.session_ends == Time::NEVER && self.heartbeats.last_at_or_before(now) >= time)
    }

    /// When it next does something, or has something done to it.
    pub(super) fn next_change(&self, now: Time) -> Time {
        let mut times = [self.session_ends, Time::NEVER, Time::NEVER, Time::NEVER];
        if self.frozen_since.is_none() {
            times[1] = self.deadline;
            if let Some(application) = self.applying {
                (times[2], times[3]) = (application.next_try, application.gives_up);
            } else if matches!(self.state, NodeState::Draining { announced: Some(_) }) {
                times[2] = self.heartbeats.next_after(now);
            }
        }
        times.into_iter().filter(|&at| at > now).min().unwrap_or(Time::NEVER)
    }
}
