//! ZooKeeper's members and its elections. `connections` has its clients.

pub(crate) mod connections;

use rollcast_engine::{Span, Stream, Table, Time, Timing, define_id};
use rollcast_kube::{ProcessId, Report};

define_id!(
    /// A server of the ensemble, by its ordinal.
    pub(crate) MemberId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Start {
        process: ProcessId,
        member: MemberId,
        startup: Span,
        /// From then until it has caught up with a leader.
        sync: Span,
    },
    /// SIGTERM. It exits this much later.
    Stop(ProcessId, Span),
    Kill(ProcessId),
    /// It is frozen.
    Silence(ProcessId),
    /// It died with its node, so its connections stay silent.
    Vanish(ProcessId),
    Thaw(ProcessId),
    Wake(Alarm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    Listen(ProcessId),
    Join(ProcessId),
    Exit(ProcessId),
    /// Stale unless the term is still this.
    Elect(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Remind(Time, Alarm),
    /// A timer of the process itself, which waits while it is frozen.
    RemindIn(ProcessId, Time, Alarm),
    Report(ProcessId, Report),
    /// Every member drops its clients.
    QuorumLost,
    /// There is a quorum again, with this leader.
    Elected(ProcessId),
    /// A follower has left a quorum that holds without it.
    Left {
        member: MemberId,
        is_silent: bool,
    },
    /// A member that was silent answers again.
    Thawed(MemberId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Down,
    Booting {
        sync: Span,
    },
    /// It answers `ruok`, but has yet to catch up.
    Syncing,
    Voting,
    Silent,
}

#[derive(Clone, Copy, Default)]
struct Member {
    state: State,
    process: Option<ProcessId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub(crate) election: Timing,
    /// How long followers wait for a silent leader.
    pub(crate) sync_limit: Span,
}

pub(crate) struct Members {
    rules: Rules,
    all: Table<MemberId, Member>,
    leader: Option<MemberId>,
    /// Rises whenever an election is called or called off.
    term: u32,
    is_electing: bool,
    random: Stream,
}

impl Members {
    pub(crate) fn settled(size: u32, leader: MemberId, rules: Rules, random: Stream) -> Self {
        let voting = |index| Member { state: State::Voting, process: Some(ProcessId(index)) };
        let all = (0..size).map(voting).collect();
        Self { rules, all, leader: Some(leader), term: 0, is_electing: false, random }
    }

    pub(crate) fn size(&self) -> u32 {
        self.all.len() as u32
    }

    pub(crate) fn leader(&self) -> Option<ProcessId> {
        self.all[self.leader?].process
    }

    /// How many have no vote.
    pub(crate) fn away(&self) -> u32 {
        self.size() - self.voters().count() as u32
    }

    /// Whether the member takes clients.
    pub(crate) fn serves(&self, member: MemberId) -> bool {
        self.leader.is_some() && self.all[member].state == State::Voting
    }

    /// Whether enough members vote for there to be a leader, now or after an election.
    pub(crate) fn has_majority(&self) -> bool {
        2 * self.voters().count() > self.all.len()
    }

    /// Whether a member is starting, or an election is under way.
    pub(crate) fn is_changing(&self) -> bool {
        let is_starting =
            |row: &Member| matches!(row.state, State::Booting { .. } | State::Syncing);
        self.is_electing || self.all.rows().iter().any(is_starting)
    }

    pub(crate) fn handle(&mut self, now: Time, input: Input, out: &mut Vec<Output>) {
        match input {
            Input::Start { process, member, startup, sync } => {
                // A pod beyond the configured servers runs, but has no vote.
                if self.all.get(member).is_some() {
                    self.leave(now, member, State::Booting { sync }, out);
                    self.all[member].process = Some(process);
                }
                out.push(Output::RemindIn(process, now + startup, Alarm::Listen(process)));
            }
            Input::Stop(process, shutdown) => {
                out.push(Output::Report(process, Report::Serving(false)));
                out.push(Output::RemindIn(process, now + shutdown, Alarm::Exit(process)));
                self.handle(now, Input::Kill(process), out);
            }
            Input::Kill(process) => {
                if let Some((member, _)) = self.member_of(process) {
                    self.leave(now, member, State::Down, out);
                }
            }
            Input::Silence(process) => {
                if let Some((member, State::Voting)) = self.member_of(process) {
                    self.leave(now, member, State::Silent, out);
                }
            }
            Input::Vanish(process) => match self.member_of(process) {
                Some((_, State::Voting | State::Silent)) => {
                    self.handle(now, Input::Silence(process), out)
                }
                _ => self.handle(now, Input::Kill(process), out),
            },
            Input::Thaw(process) => {
                if let Some((member, State::Silent)) = self.member_of(process) {
                    // Whoever still waited for it waits no longer.
                    self.is_electing = false;
                    self.join(now, member, out);
                    out.push(Output::Thawed(member));
                }
            }
            Input::Wake(alarm) => self.wake(now, alarm, out),
        }
    }

    fn wake(&mut self, now: Time, alarm: Alarm, out: &mut Vec<Output>) {
        match alarm {
            Alarm::Listen(process) => match self.member_of(process) {
                Some((member, State::Booting { sync })) => {
                    out.push(Output::Report(process, Report::Serving(true)));
                    if self.leader.is_none() {
                        return self.join(now, member, out);
                    }
                    self.all[member].state = State::Syncing;
                    out.push(Output::RemindIn(process, now + sync, Alarm::Join(process)));
                }
                Some(_) => {}
                None => out.push(Output::Report(process, Report::Serving(true))),
            },
            Alarm::Join(process) => {
                if let Some((member, State::Syncing)) = self.member_of(process) {
                    self.join(now, member, out);
                }
            }
            Alarm::Exit(process) => out.push(Output::Report(process, Report::Exited)),
            Alarm::Elect(term) if term == self.term => {
                // Those who vote have the same data, so the highest id wins.
                (self.leader, self.is_electing) = (self.voters().last(), false);
                out.extend(self.leader().map(Output::Elected));
            }
            Alarm::Elect(_) => {}
        }
    }

    fn join(&mut self, now: Time, member: MemberId, out: &mut Vec<Output>) {
        self.all[member].state = State::Voting;
        self.call_election(now, out);
    }

    fn leave(&mut self, now: Time, member: MemberId, state: State, out: &mut Vec<Output>) {
        let previous = std::mem::replace(&mut self.all[member].state, state);
        let (is_silent, was_leader) = (state == State::Silent, self.leader == Some(member));
        if !matches!(previous, State::Voting | State::Silent) {
        } else if !was_leader && self.has_majority() {
            out.push(Output::Left { member, is_silent });
        } else {
            out.extend(self.leader.take().map(|_| Output::QuorumLost));
            (self.term, self.is_electing) = (self.term + 1, false);
            let unnoticed = if is_silent { self.rules.sync_limit } else { Span::ZERO };
            self.call_election(now + unnoticed, out);
        }
    }

    fn call_election(&mut self, at: Time, out: &mut Vec<Output>) {
        if self.leader.is_none() && !self.is_electing && self.has_majority() {
            (self.term, self.is_electing) = (self.term + 1, true);
            let lasts = self.rules.election.sample(self.random.at(0, self.term.into()));
            out.push(Output::Remind(at + lasts, Alarm::Elect(self.term)));
        }
    }

    fn voters(&self) -> impl Iterator<Item = MemberId> {
        self.all.iter().filter(|(_, row)| row.state == State::Voting).map(|(member, _)| member)
    }

    fn member_of(&self, process: ProcessId) -> Option<(MemberId, State)> {
        let found = self.all.iter().find(|(_, row)| row.process == Some(process));
        found.map(|(member, row)| (member, row.state))
    }
}

#[cfg(test)]
mod tests;
