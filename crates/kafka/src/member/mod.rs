//! One consumer: an application thread that polls and processes, and a heartbeat beside it.
//!
//! The application acts on news only when it polls, which is at once if it is idle and after its
//! batch otherwise. Each protocol step waits for an answer, so a busy member takes one a poll.

mod classic;
mod commits;
mod epochs;
mod heart;
mod reader;
mod shortcuts;
mod thread;

use std::collections::VecDeque;
use std::sync::Arc;

use rollcast_engine::{Draw, Span, Time};

use self::heart::Heart;
use self::reader::Reader;
use self::thread::Thread;
use crate::coordinator::Coordinator;
use crate::log::Log;
use crate::profile::Profile;
use crate::protocol::{Fatal, Identity, MemberId, Refusal, Reply, Request};
use crate::settings::Protocol;

/// An idle member's heartbeats come up to this much after their timer. Measured.
const IDLE_LATENESS: Span = Span::from_millis(40);

/// How often the heartbeat thread looks at its timers while the application is busy.
const THREAD_PERIOD: Span = Span::from_millis(100);

/// Each heartbeat interval is longer than its setting by this, on average. Measured.
const DRIFT: Span = Span::from_millis(1);

/// Round trips before a first request: versions, metadata and finding the coordinator.
const CONNECT_TRIPS: u64 = 6;

pub(crate) struct Member {
    id: MemberId,
    profile: Arc<Profile>,
    instance: Option<Arc<str>>,
    id_prefix: Arc<str>,
    luck: Draw,
    draws: u64,
    heart: Heart,
    reader: Reader,
    thread: Thread,
    commits: commits::Commits,
    classic: classic::Membership,
    epochs: epochs::Membership,
    /// Its next protocol step may not come before this.
    step_at: Time,
    /// When it will look for a record again, having found none.
    record_at: Time,
    /// Whether it knows that its partitions are no longer its own.
    lost: bool,
    stall: Span,
    /// Batches since anything last happened to it.
    quiet_batches: u32,
    ending: Option<Ending>,
    failed: bool,
    frozen_since: Option<Time>,
    beats_on_thaw: bool,
    poisoned: bool,
}

/// The steps of `close()`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Asked,
    Failed(Fatal),
    Committing,
    Revoking,
    /// A JoinGroup is still parked, and `close()` waits for it until this time.
    Lingering(Time),
    Closed,
    Dead,
}

#[derive(Debug)]
pub(crate) enum Input {
    /// A time that it asked for has come. Too many do no harm.
    Timer,

    News,
    /// An answer, which left the coordinator after this delay.
    Reply(Reply, Span),
    /// Its next batch hangs for this long.
    Stall(Span),
    TrafficChanged,
    Close,
    Kill,
    Freeze,
    Thaw,
}

/// Which of its threads a member wants woken.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Alarm {
    Timer,
    Beat,
}

/// What a member does that the books must know.
#[derive(Debug)]
pub(crate) enum Output {
    /// Its assign callback begins.
    Gained(Vec<u32>),
    /// As `Gained` and then `Serving`, with a callback that takes no time.
    GainedAtOnce(Vec<u32>),
    /// Its assign callback has ended.
    Serving(Vec<u32>),
    Released(Vec<u32>, Release),
    /// An unreadable record began or ceased to block all of these.
    Poisoned(Vec<u32>, bool),
    /// It stays away from `poll()` too long: this long in all.
    PollTimedOut(Span),
    Failed(Fatal),
    Closed {
        failed: bool,
    },
}

/// Why a member gave up partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Release {
    Revoked,
    Lost,
    /// It closed, and said whether it would leave the group.
    Closed {
        leaves: bool,
    },
    Died,
}

/// What a member acts on and through.
pub(crate) struct Context<'a> {
    pub(crate) now: Time,
    pub(crate) log: &'a mut Log,
    pub(crate) coordinator: &'a Coordinator,
    pub(crate) member: MemberId,
    pub(crate) out: &'a mut Vec<Output>,
    pub(crate) requests: &'a mut VecDeque<(MemberId, Request)>,
    pub(crate) alarms: &'a mut Vec<(Time, Alarm)>,
    /// Whether to schedule even the ticks that change nothing.
    pub(crate) every_tick: bool,
}

impl Context<'_> {
    fn send(&mut self, request: Request) {
        self.requests.push_back((self.member, request));
    }

    fn remind(&mut self, at: Time) {
        self.alarms.push((at, Alarm::Timer));
    }
}

impl Member {
    pub(crate) fn new(
        id: MemberId,
        profile: Arc<Profile>,
        instance: Option<Arc<str>>,
        client_id: Arc<str>,
        luck: Draw,
    ) -> Self {
        Self {
            id,
            profile,
            id_prefix: instance.clone().unwrap_or(client_id),
            instance,
            luck,
            draws: 0,
            heart: Heart::stopped(),
            reader: Reader::default(),
            thread: Thread::Polling,
            commits: commits::Commits::default(),
            classic: classic::Membership::default(),
            epochs: epochs::Membership::default(),
            step_at: Time::ZERO,
            record_at: Time::ZERO,
            lost: false,
            stall: Span::ZERO,
            quiet_batches: 0,
            ending: None,
            failed: false,
            frozen_since: None,
            beats_on_thaw: false,
            poisoned: false,
        }
    }

    /// Its first poll: it connects, and then joins.
    pub(crate) fn start(&mut self, cx: &mut Context<'_>) {
        let connect = self.network() * CONNECT_TRIPS;
        self.wait(connect, cx);
    }

    /// Starts as a member of a stable group whose last rebalance was `age` ago.
    pub(crate) fn start_settled(&mut self, partitions: &[u32], age: Span, cx: &mut Context<'_>) {
        // Under the consumer protocol no rebalance ever aligned the members.
        let age = if self.is_classic() { age } else { age + self.draw().within(age) };
        let draw = self.draw();
        let assigned = cx.now - age + self.profile.commit_latency(draw);
        self.classic.start_settled(partitions);
        self.epochs.start_settled();
        self.reader.add(cx.now, partitions, cx.log, &self.profile);
        self.take_up_reading(partitions, assigned, cx);
        let interval = self.profile.consumer.heartbeat_interval;
        let beats = (age.as_micros() / interval.as_micros()).saturating_sub(1);
        self.restart_heart(cx.now - age + interval * beats);
        self.conclude(cx);
    }

    pub(crate) fn handle(&mut self, input: Input, cx: &mut Context<'_>) {
        if self.has_ended() {
            return;
        }

        let cut = !matches!(input, Input::Timer) && self.end_shortcut(cx);
        self.catch_up_on_commits(cx);
        // News waits for a heartbeat, and these answers are still on their way.
        let early =
            matches!(input, Input::News | Input::Reply(Reply::Joined(_) | Reply::Synced(_), _));
        let polls = cut || !early;
        match input {
            Input::Timer if self.frozen_since.is_some() => {}
            Input::Timer => self.pass_thread_timers(cx),

            Input::News => self.heart.expect_news(true),
            Input::Reply(reply, delay) => self.receive(reply, delay, cx),
            Input::Stall(length) => self.stall += length,
            Input::TrafficChanged => self.reader.pause(cx.now, cx.log, &self.profile),
            Input::Close => drop(self.ending.get_or_insert(Ending::Asked)),
            Input::Kill => return self.die(cx),
            Input::Freeze => self.freeze(cx),
            Input::Thaw => self.thaw(cx),
        }
        if polls && self.frozen_since.is_none() {
            self.run_thread(cx);
        }
        self.conclude(cx);
    }

    /// The time of an [`Alarm::Beat`] has come.
    pub(crate) fn beat(&mut self, cx: &mut Context<'_>) {
        if self.heart.take_due(cx.now) {
            cx.send(Request::Heartbeat(self.classic.generation));
            self.plan_beat(cx);
        }
    }

    /// How it introduces itself. Each call draws a new member id.
    pub(crate) fn identity(&mut self) -> Identity {
        Identity {
            instance: self.instance.clone(),
            prefix: self.id_prefix.clone(),
            uuid: self.draw().bits(),
            settings: self.profile.consumer.clone(),
            topics: self.profile.topics.clone(),
        }
    }

    pub(crate) fn instance(&self) -> Option<&str> {
        self.instance.as_deref()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.ending, Some(Ending::Closed | Ending::Dead))
    }

    /// Whether it got to the end of a `close()` that it was asked for.
    pub(crate) fn has_closed(&self) -> bool {
        self.ending == Some(Ending::Closed) && !self.failed
    }

    /// The length of its batches once it has caught up, unless it never will or has no traffic.
    pub(crate) fn cycle(&self, log: &Log) -> Option<Span> {
        self.profile.pace.steady_cycle(self.rate(log)).filter(|_| self.reader.slow)
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.reader.behind
    }

    /// Whether it is in the group, with no step or stall ahead of it.
    pub(crate) fn is_at_rest(&self) -> bool {
        let in_step =
            if self.is_classic() { self.classic.is_stable() } else { self.epochs.is_stable() };
        let held_up =
            self.stall > Span::ZERO || self.thread.is_held_up() || self.frozen_since.is_some();
        self.has_ended() || (in_step && !held_up && !self.lost && self.ending.is_none())
    }

    /// The records a second that arrive on its partitions.
    pub(crate) fn rate(&self, log: &Log) -> f64 {
        self.reader.rate(log)
    }

    fn is_classic(&self) -> bool {
        self.profile.consumer.protocol == Protocol::Classic
    }

    fn receive(&mut self, reply: Reply, delay: Span, cx: &mut Context<'_>) {
        match reply {
            Reply::Offered(partitions) => self.receive_offer(partitions, cx),
            Reply::Rejected(refusal) => self.suffer(refusal, cx),
            Reply::Joined(_) | Reply::Synced(_) | Reply::Failed(_) => {
                self.classic.answer = Some(reply);
                let arrival = delay + self.network();
                self.wait(arrival, cx);
            }
        }
    }

    /// A heartbeat or a commit was refused.
    fn suffer(&mut self, refusal: Refusal, cx: &mut Context<'_>) {
        match refusal {
            Refusal::RebalanceInProgress => return self.classic.must_rejoin = true,
            Refusal::IllegalGeneration => {}
            Refusal::UnknownMember => self.classic.has_id = false,
            Refusal::Fatal(fatal) => drop(self.ending.get_or_insert(Ending::Failed(fatal))),
        }
        self.lost = true;
        self.stop_heart(cx);
    }

    /// Schedules what the latest input has made necessary.
    fn conclude(&mut self, cx: &mut Context<'_>) {
        self.plan_beat(cx);
        self.plan_commits(cx);
    }

    #[inline]
    fn plan_beat(&mut self, cx: &mut Context<'_>) {
        if let Some(beat) = self.heart.schedule(cx.now, cx.every_tick) {
            cx.alarms.push((beat, Alarm::Beat));
        }
    }

    fn restart_heart(&mut self, at: Time) {
        let draw = self.draw();
        let period =
            self.profile.consumer.heartbeat_interval + DRIFT / 2 + draw.fork(0).within(DRIFT);
        let late = draw.within(if self.reader.slow { THREAD_PERIOD } else { IDLE_LATENESS });
        self.heart.restart(at, period, late);
    }

    fn stop_heart(&mut self, cx: &mut Context<'_>) {
        if let Some(last_beat) = self.heart.stop(cx.now) {
            let renewed =
                if self.is_classic() { last_beat.max(self.commits.last) } else { last_beat };
            cx.send(Request::Quiet(renewed));
        }
    }

    /// Says goodbye, if a member of its kind does.
    fn depart(&mut self, leaves: bool, cx: &mut Context<'_>) {
        self.stop_heart(cx);
        if leaves {
            cx.send(Request::Leave);
        } else if !self.is_classic() && self.instance.is_some() {
            cx.send(Request::StepAway);
        }
    }

    fn wait(&mut self, span: Span, cx: &mut Context<'_>) {
        self.step_at = cx.now + span;
        cx.remind(self.step_at);
    }

    fn network(&mut self) -> Span {
        let draw = self.draw();
        self.profile.timing.network.sample(draw)
    }

    fn draw(&mut self) -> Draw {
        self.draws += 1;
        self.luck.fork(self.draws)
    }
}
