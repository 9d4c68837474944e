//! One consumer: an application thread that polls and processes, and a heartbeat beside it.
//!
//! The application acts on news only when it polls, which is at once if it is idle and after its
//! batch otherwise. Each protocol step waits for an answer, so a busy member takes one a poll.

mod batch;
mod callbacks;
mod classic;
mod closing;
mod commit_timer;
mod commits;
mod epochs;
mod heartbeat;
mod jitter;
mod life;
mod load;
mod membership;
mod message;
mod polling;
mod reader;
mod shortcuts;
mod thread;

use std::rc::Rc;

use rollcast_engine::{Draw, Span, Time};

use self::commit_timer::Commits;
use self::heartbeat::HeartbeatTimer;
use self::jitter::Jitter;
use self::life::{Freeze, Life};
use self::load::Load;
use self::membership::{Classic, Epochs};
pub(crate) use self::message::{Alarm, Context, HoldUp, Input, Output, Release};
use self::reader::Reader;
use self::thread::Thread;
use crate::config::UnhealthyWhen;
use crate::log::{Handover, Log};
use crate::profile::Profile;
use crate::protocol::{Identity, Refusal, Reply, Request};
use crate::sets::{Partitions, difference};

/// Round trips before a first request: versions, metadata and finding the coordinator.
const CONNECT_TRIPS: u64 = 6;

pub(crate) struct Member {
    profile: Rc<Profile>,
    instance: Option<Rc<str>>,
    id_prefix: Rc<str>,
    jitter: Jitter,
    life: Life,
    freeze: Option<Freeze>,
    /// Whether it knows that its partitions are no longer its own.
    is_lost: bool,
    heartbeat: HeartbeatTimer,
    reader: Reader,
    thread: Thread,
    load: Load,
    commits: Commits,
    classic: Classic,
    epochs: Epochs,
    not_before: NotBefore,
    /// How long its next batch will hang.
    stall: Span,
    /// Batches since anything last happened to it.
    quiet_batches: u32,
}

/// The earliest times at which a member goes on.
#[derive(Default)]
struct NotBefore {
    /// With its next protocol step.
    step: Time,
    /// With looking for a record, having found none.
    record: Time,
    /// With a batch, as its poll has not returned.
    batch: Time,
    /// With fetching, as its fetcher sleeps.
    fetch: Time,
}

impl Member {
    pub(crate) fn new(
        profile: Rc<Profile>,
        instance: Option<Rc<str>>,
        id_prefix: Rc<str>,
        wake_up: Span,
        seed: Draw,
    ) -> Self {
        Self {
            profile,
            id_prefix,
            instance,
            jitter: Jitter::new(seed, wake_up),
            life: Life::Running,
            freeze: None,
            is_lost: false,
            heartbeat: HeartbeatTimer::stopped(),
            reader: Reader::default(),
            thread: Thread::Polling,
            load: Load::default(),
            commits: Commits::default(),
            classic: Classic::default(),
            epochs: Epochs::default(),
            not_before: NotBefore::default(),
            stall: Span::ZERO,
            quiet_batches: 0,
        }
    }

    /// Its first poll: it connects, and then joins.
    pub(crate) fn start(&mut self, cx: &mut Context<'_>) {
        let (draw, timing) = (self.jitter.next(), &self.profile.timing);
        let connect =
            timing.connect.sample(draw) + timing.network.sample(draw.fork(0)) * CONNECT_TRIPS;
        self.epochs.first_poll_ends = cx.now + timing.poll.sample(draw.fork(1));
        self.wait(connect, cx);
    }

    /// Starts as a member of a stable group whose last rebalance was `age` ago.
    pub(crate) fn start_settled(
        &mut self,
        partitions: &Partitions,
        age: Span,
        cx: &mut Context<'_>,
    ) {
        // Under the consumer protocol no rebalance ever aligned the members.
        let age = if self.is_classic() { age } else { age + self.jitter.next().within(age) };
        let assigned = cx.now - age + self.commit_latency();
        self.classic.start_settled(partitions);
        self.epochs.start_settled();
        self.reader.add(cx.now, partitions, cx.log, &self.profile);
        self.weigh_load(cx);
        self.take_up_reading(partitions, assigned, cx);
        let interval = self.profile.consumer.heartbeat_interval;
        let beats = (age.as_micros() / interval.as_micros()).saturating_sub(1);
        self.restart_heartbeats(cx.now - age + interval * beats);
        self.conclude(cx);
    }

    /// A time that it asked for has come. Too many do no harm.
    pub(crate) fn wake(&mut self, cx: &mut Context<'_>) {
        if self.has_ended() {
            return;
        }
        self.catch_up_on_commits(cx);
        if self.freeze.is_none() && !self.thread.is_polling() {
            self.pass_thread_timers(cx);
        }
        self.go_on(cx);
    }

    /// Its next heartbeat matters.
    pub(crate) fn hear_news(&mut self, cx: &mut Context<'_>) {
        if self.has_ended() {
            return;
        }
        self.end_shortcut(cx);
        self.heartbeat.expect_news(true);
        if self.thread.is_polling() {
            // Nothing else changes before the heartbeat.
            return self.plan_beat(cx);
        }
        self.catch_up_on_commits(cx);
        self.conclude(cx);
    }

    /// An answer, which left the coordinator after `delay`.
    #[inline]
    pub(crate) fn receive(&mut self, reply: &Reply, delay: Span, cx: &mut Context<'_>) {
        if self.has_ended() {
            return;
        }
        self.end_shortcut(cx);
        self.catch_up_on_commits(cx);
        match *reply {
            Reply::Offered(ref partitions) => self.receive_offer(partitions.clone(), cx),
            Reply::Rejected(refusal) => self.heed_refusal(refusal, cx),
            Reply::Committed(answer) => self.receive_commit_answer(answer, cx),
            Reply::Failed(_) => self.await_answer(reply, delay, cx),
            // These are still on their way, so there is nothing to poll for.
            Reply::Joined(_) | Reply::Synced(_) => {
                if matches!(reply, Reply::Synced(_)) {
                    self.send_owed_heartbeat(cx);
                }
                self.await_answer(reply, delay, cx);
                return self.conclude(cx);
            }
        }
        self.go_on(cx);
    }

    pub(crate) fn handle(&mut self, input: Input, cx: &mut Context<'_>) {
        if self.has_ended() {
            return;
        }
        self.end_shortcut(cx);
        self.catch_up_on_commits(cx);
        match input {
            Input::Outdated => {
                self.heartbeat.expect_news(true);
                self.commits.is_outdated = true;
                self.reader.hand_over(cx.now, &self.reader.partitions(), Handover::Evicted, cx.log);
                // It learns of that only with a heartbeat or a commit.
                return self.conclude(cx);
            }
            Input::Stall(length) => self.stall += length,
            Input::TrafficChanged => {
                self.reader.pause(cx.now, cx.log, &self.profile);
                self.weigh_load(cx);
            }
            Input::Fetchable(partitions) => {
                self.reader.follow_leaders(cx.now, &partitions, cx.log, &self.profile)
            }
            Input::Commits { are_taken } => {
                self.commits.set_taken(cx.now, are_taken, &self.profile)
            }
            Input::Close => self.life.begin_to_end(Life::Stopping),
            Input::Kill => return self.die(cx),
            Input::Freeze => self.freeze(cx),
            Input::Thaw => self.thaw(cx),
        }
        self.go_on(cx);
    }

    fn go_on(&mut self, cx: &mut Context<'_>) {
        if self.freeze.is_none() {
            self.run_thread(cx);
        }
        self.conclude(cx);
    }

    /// The time of an [`Alarm::Beat`] has come.
    pub(crate) fn beat(&mut self, cx: &mut Context<'_>) {
        if self.heartbeat.take_due(cx.now) {
            cx.send(Request::Heartbeat(self.classic.generation));
            self.plan_beat(cx);
        }
    }

    /// How it introduces itself. Each call draws a new member id.
    pub(crate) fn identity(&mut self) -> Identity {
        Identity {
            instance: self.instance.clone(),
            prefix: self.id_prefix.clone(),
            uuid: self.jitter.next().bits(),
            settings: self.profile.consumer.clone(),
            topics: self.profile.topics.clone(),
        }
    }

    pub(crate) fn instance(&self) -> Option<&str> {
        self.instance.as_deref()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.life, Life::Ended { .. })
    }

    /// Whether a `close()` that it was asked for has done its work, returned or not.
    pub(crate) fn has_closed(&self) -> bool {
        matches!(self.life, Life::Lingering(_) | Life::Ended { closed: true })
    }

    /// The length of its batches once it has caught up, unless it never will or has no traffic.
    pub(crate) fn cycle(&self, log: &Log) -> Option<Span> {
        self.profile.pace.steady_cycle(self.rate(log)).filter(|_| self.reader.slow)
    }

    /// Whether it is working off a backlog, or can never catch up.
    pub(crate) fn is_behind(&self) -> bool {
        (self.reader.has_backlog && self.reader.is_recovering) || self.is_overloaded()
    }

    pub(crate) fn is_overloaded(&self) -> bool {
        self.load.overload().is_some()
    }

    /// Whether it has closed, died or been frozen, and so will not poll.
    pub(crate) fn is_gone(&self) -> bool {
        self.has_ended() || self.has_closed() || self.freeze.is_some()
    }

    /// Whether it makes its pod's probes fail.
    pub(crate) fn is_unhealthy(&self) -> bool {
        self.load.is_rebalancing && !self.has_ended()
    }

    /// The partitions that it believes to be its own.
    pub(crate) fn partitions(&self) -> Partitions {
        self.reader.partitions()
    }

    fn is_in_step(&self) -> bool {
        if self.is_classic() { self.classic.is_stable() } else { self.epochs.is_stable() }
    }

    /// Whether it is in the group, with no step or stall ahead of it.
    pub(crate) fn is_at_rest(&self) -> bool {
        let held_up = self.stall > Span::ZERO || self.thread.is_held_up() || self.freeze.is_some();
        self.has_ended()
            || (self.is_in_step() && !held_up && !self.is_lost && self.life.is_running())
    }

    /// The records a second that arrive on its partitions.
    pub(crate) fn rate(&self, log: &Log) -> f64 {
        self.reader.rate(log)
    }

    /// Its highest traffic so far, as a share of what it can process.
    pub(crate) fn peak_utilisation(&self) -> f64 {
        self.load.peak()
    }

    fn is_classic(&self) -> bool {
        self.profile.is_classic
    }

    #[inline]
    fn await_answer(&mut self, reply: &Reply, delay: Span, cx: &mut Context<'_>) {
        self.classic.answer = Some(reply.clone());
        let arrival = delay + self.round_trip();
        self.wait(arrival, cx);
    }

    /// A heartbeat or a commit was refused. Answers keep their order, so while a request to join
    /// is out, this one is about the membership before. The real clients ignore it too.
    fn heed_refusal(&mut self, refusal: Refusal, cx: &mut Context<'_>) {
        let is_stale = matches!(refusal, Refusal::UnknownMember | Refusal::IllegalGeneration)
            && (self.classic.awaits_barrier() || self.epochs.is_entering);
        if !is_stale {
            self.handle_refusal(refusal, cx);
        }
    }

    fn handle_refusal(&mut self, refusal: Refusal, cx: &mut Context<'_>) {
        match refusal {
            Refusal::RebalanceInProgress => return self.classic.must_rejoin = true,
            Refusal::IllegalGeneration => {}
            Refusal::UnknownMember => self.classic.has_id = false,
            Refusal::Fatal(fatal) => self.life.begin_to_end(Life::Failing(fatal)),
        }
        self.is_lost = true;
        self.stop_heartbeats(cx);
    }

    /// Schedules what the latest input has made necessary.
    #[inline]
    fn conclude(&mut self, cx: &mut Context<'_>) {
        self.plan_beat(cx);
        self.plan_commits(cx);
        let is_unhindered = self.thread.is_polling()
            && self.freeze.is_none()
            && !self.commits.awaits_answer
            && cx.now >= self.not_before.fetch;
        if !(is_unhindered && self.load.is_unremarkable()) {
            self.report_hold_up(cx);
        }
        if self.profile.app.unhealthy_when == UnhealthyWhen::Rebalancing {
            self.report_health(cx);
        }
    }

    #[inline(never)]
    fn report_health(&mut self, cx: &mut Context<'_>) {
        let in_callback = self.thread.batch().is_none() && self.thread.hold_up().is_some();
        let rebalancing = !self.is_in_step() || in_callback;
        if std::mem::replace(&mut self.load.is_rebalancing, rebalancing) != rebalancing {
            cx.out.push(Output::HealthChanged);
        }
    }

    /// Its partitions or their traffic have changed.
    fn weigh_load(&mut self, cx: &Context<'_>) {
        self.load.set_utilisation(self.reader.offered(cx.log) / self.profile.pace.capacity());
    }

    #[inline(never)]
    fn report_hold_up(&mut self, cx: &mut Context<'_>) {
        let waits = self.commits.awaits_answer || cx.now < self.not_before.fetch;
        let (hold_up, unserved) = match self.thread.hold_up() {
            _ if self.reader.is_empty() => (None, &[][..]),
            _ if self.freeze.is_some() => (Some(HoldUp::Stalled), &[][..]),
            Some((hold_up, unserved)) => (Some(hold_up), unserved),
            None if self.commits.awaits_answer && !self.commits.are_taken => {
                (Some(HoldUp::Committing), &[][..])
            }
            None if waits => (Some(HoldUp::Rebalancing), &[][..]),
            None => (self.load.overload(), &[][..]),
        };
        if self.load.report(hold_up) {
            let partitions = Partitions::of(difference(&self.reader.partitions(), unserved));
            cx.out.push(Output::HeldUp(partitions, hold_up));
        }
    }

    #[inline]
    fn plan_beat(&mut self, cx: &mut Context<'_>) {
        if let Some(beat) = self.heartbeat.schedule(cx.now, cx.every_tick) {
            cx.alarms.push((beat, Alarm::Beat));
        }
    }

    fn restart_heartbeats(&mut self, at: Time) {
        let (draw, timing) = (self.jitter.next(), &self.profile.timing);
        let period =
            self.profile.consumer.heartbeat_interval + timing.heartbeat_drift.sample(draw.fork(0));
        // Java's heartbeat thread looks at its timer only now and then, unless a poll wakes it.
        let is_busy = self.reader.slow && !self.profile.is_librdkafka();
        let late =
            if is_busy { &timing.busy_heartbeat_lateness } else { &timing.heartbeat_lateness }
                .sample(draw);
        // The timer fires late, and then the answer reaches the application late.
        let late = late + self.jitter.wake_ups(2, draw.fork(1));
        self.heartbeat.restart(at, period, late);
    }

    fn stop_heartbeats(&mut self, cx: &mut Context<'_>) {
        if let Some(last_beat) = self.heartbeat.stop(cx.now) {
            let renewed =
                if self.is_classic() { last_beat.max(self.commits.last) } else { last_beat };
            cx.send(Request::Quiet(renewed));
        }
    }

    /// Says goodbye, if a member of its kind does.
    fn depart(&mut self, leaves: bool, cx: &mut Context<'_>) {
        self.stop_heartbeats(cx);
        if leaves {
            cx.send(Request::Leave);
        } else if !self.is_classic() && self.instance.is_some() {
            cx.send(Request::StepAway);
        }
    }

    fn wait(&mut self, span: Span, cx: &mut Context<'_>) {
        self.not_before.step = cx.now + span;
        cx.remind(self.not_before.step);
    }

    /// From a request to the moment at which a thread acts on the answer.
    #[inline]
    fn round_trip(&mut self) -> Span {
        let draw = self.jitter.next();
        self.profile.timing.network.sample(draw) + self.jitter.wake_ups(1, draw.fork(0))
    }
}
