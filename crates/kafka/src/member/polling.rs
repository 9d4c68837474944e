//! The application's loop: it polls, takes the protocol's steps, and works through batches.

use rollcast_engine::{Span, Ticker, Time};

use super::Member;
use super::batch::{Batch, Poll, Reading};
use super::life::Life;
use super::message::{Context, Output, Release};
use super::thread::{Absence, Task, Thread};
use crate::config::{Commit, OnUnreadable};
use crate::pace::PROMPT;

impl Member {
    #[inline(never)]
    pub(super) fn pass_thread_timers(&mut self, cx: &mut Context<'_>) {
        let Thread::Away(absence) = &mut self.thread else { return };
        if let Task::Batch { drains_at, stalled_until, .. } = &mut absence.task {
            stalled_until.take_if(|until| *until <= cx.now);
            if (*drains_at..absence.until).contains(&cx.now) {
                *drains_at = Time::NEVER;
                self.reader.begin_records(cx.now, absence.until, cx.log);
            }
        }
        let ends = absence.until <= cx.now;
        if absence.timeout <= cx.now {
            absence.timeout = Time::NEVER;
            let away = absence.until - cx.now + self.profile.consumer.max_poll_interval;
            self.time_out(away, cx);
        }
        if ends {
            self.return_to_poll(cx);
        }
    }

    pub(super) fn return_to_poll(&mut self, cx: &mut Context<'_>) {
        let Thread::Away(absence) = std::mem::replace(&mut self.thread, Thread::Polling) else {
            return;
        };
        match absence.task {
            Task::Batch { batch, .. } => {
                self.reader.end_batch(cx.now, cx.now, batch, cx.log, &self.profile);
                if self.profile.commit == Commit::AfterBatch
                    || (batch.is_series() && self.profile.commit != Commit::Auto)
                {
                    self.commit(cx);
                }
                if self.profile.waits_to_fill_batches()
                    && !self.reader.has_backlog
                    && !self.profile.pace.has_short_batches()
                {
                    self.sit_out_poll(cx.now, cx);
                }
            }
            Task::Callback(gained) => cx.out.extend(gained.map(Output::Serving)),
        }
    }

    /// The heartbeat thread gives up on the application.
    fn time_out(&mut self, away: Span, cx: &mut Context<'_>) {
        if self.heartbeat.is_running() {
            cx.out.push(Output::PollTimedOut(away));
            self.depart(self.instance.is_none(), cx);
            (self.is_lost, self.classic.has_id) = (true, false);
        }
    }

    /// Does all that the application can do at this instant.
    pub(super) fn run_thread(&mut self, cx: &mut Context<'_>) {
        if self.profile.is_librdkafka() {
            self.step_in_background(cx);
        }
        while self.is_free() && self.step(cx) {}
        if self.is_free() && self.life.is_running() {
            self.read(cx);
        }
    }

    fn is_free(&self) -> bool {
        self.thread.is_polling() && !self.commits.awaits_answer
    }

    /// librdkafka takes each step on a thread of its own, unless it is one for the callback.
    #[inline(never)]
    fn step_in_background(&mut self, cx: &mut Context<'_>) {
        while self.may_step_in_background() && self.protocol_step(cx) {}
    }

    fn may_step_in_background(&self) -> bool {
        let needs_callback = || {
            if self.is_classic() {
                self.classic.needs_callback(&self.profile)
            } else {
                self.epochs.needs_callback()
            }
        };
        (self.thread.batch().is_some() || self.commits.awaits_answer)
            && !(self.profile.has_listener() && needs_callback())
            && !self.is_lost
            && self.life.is_running()
    }

    #[inline]
    fn protocol_step(&mut self, cx: &mut Context<'_>) -> bool {
        if self.is_classic() { self.classic_step(cx) } else { self.epochs_step(cx) }
    }

    /// Takes one step, and says whether there was one to take.
    #[inline]
    fn step(&mut self, cx: &mut Context<'_>) -> bool {
        if !self.life.is_running() {
            return self.closing_step(cx);
        }
        if std::mem::take(&mut self.is_lost) {
            self.release(self.reader.partitions(), Release::Lost, cx);
            self.classic.start_over();
            self.epochs.start_over();
            return true;
        }
        self.protocol_step(cx)
    }

    /// A member with long batches stays in the poll that begins `from` then until its timeout.
    pub(super) fn sit_out_poll(&mut self, from: Time, cx: &mut Context<'_>) {
        if self.reader.slow {
            let draw = self.jitter.at(from);
            self.not_before.batch = from + self.profile.timing.poll.sample(draw);
            cx.remind(self.not_before.batch);
        }
    }

    #[inline]
    fn read(&mut self, cx: &mut Context<'_>) {
        let has_nothing_to_do = self.reader.is_empty() && self.stall == Span::ZERO;
        if has_nothing_to_do
            || cx.now < self.not_before.fetch.max(self.not_before.batch)
            || self.classic.has_stopped_fetching(&self.profile)
        {
            return;
        }
        self.commit_if_due(cx);
        if self.commits.awaits_answer {
            return self.reader.pause(cx.now, cx.log, &self.profile);
        }
        let streams_on = self.reader.streams_all()
            && self.stall == Span::ZERO
            && self.profile.app.unreadable.is_none();
        if !streams_on {
            self.poll(cx);
        }
    }

    #[inline(never)]
    fn poll(&mut self, cx: &mut Context<'_>) {
        if (!self.is_classic() || self.classic.is_in_generation())
            && let Err(fatal) = self.reader.learn_offsets(cx.now, cx.offsets, cx.log, &self.profile)
        {
            self.life = Life::Failing(fatal);
            self.stop_heartbeats(cx);
            return cx.remind(cx.now);
        }
        if self.is_blocked(cx) || self.begin_steady_state(cx) {
            return;
        }
        let series = self.series_length(cx.now);
        let stall = std::mem::take(&mut self.stall);
        let poll = Poll { stall, series, draw: self.jitter.at(cx.now) };
        match self.reader.read(cx.now, poll, cx.log, &self.profile) {
            Reading::Streaming => {}
            Reading::Waiting(until) => self.wait_for_record(until, cx),
            Reading::Working(batch) => self.begin_batch(batch, stall, cx),
        }
    }

    fn wait_for_record(&mut self, until: Time, cx: &mut Context<'_>) {
        if self.not_before.record <= cx.now || until + PROMPT < self.not_before.record {
            self.not_before.record = until;
            cx.remind(until);
        }
    }

    /// A record that cannot be deserialized fails every poll, and so stops all partitions.
    fn is_blocked(&mut self, cx: &mut Context<'_>) -> bool {
        let app = &self.profile.app;
        let blocked = app.unreadable.is_some()
            && app.on_unreadable == OnUnreadable::Block
            && self.reader.faces_unreadable(cx.log, &self.profile);
        if blocked != std::mem::replace(&mut self.load.is_blocked, blocked) {
            self.reader.pause(cx.now, cx.log, &self.profile);
            cx.out.push(Output::Poisoned(self.reader.partitions(), blocked));
        }
        if blocked {
            self.stall = Span::ZERO;
        }
        blocked
    }

    /// Starts reading as it would be, long after its partitions were `assigned`.
    pub(super) fn take_up_reading(
        &mut self,
        partitions: &[u32],
        assigned: Time,
        cx: &mut Context<'_>,
    ) {
        let pace = &self.profile.pace;
        let rate: f64 = partitions.iter().map(|&partition| cx.log.rate(partition)).sum();
        let cycle = pace.steady_cycle(rate);
        let committed = self.commits.start_settled(cx.now, assigned, &self.profile);
        match cycle.filter(|&length| !pace.is_prompt(cycle) && rate * length.as_secs_f64() >= 1.0) {
            Some(cycle) => {
                let wait = if self.profile.waits_to_fill_batches() {
                    self.profile.timing.poll.median()
                } else {
                    Span::ZERO
                };
                let polled = Ticker::new(assigned, cycle + wait).last_at_or_before(cx.now);
                let fixed = pace.mean_length(f64::MIN_POSITIVE);
                self.reader.start_in_batch(polled, cycle, cx.log, &self.profile);
                let before_batch = self.reader.offsets(polled, &self.profile);
                let in_hand = if self.profile.consumer.stores_on_poll { cycle } else { Span::ZERO };
                let age = if self.profile.commit == Commit::Auto {
                    in_hand.max(polled - committed)
                } else {
                    in_hand
                };
                cx.offsets.store(before_batch.map(|(partition, offset)| (partition, offset - age)));
                self.begin_batch(
                    Batch { records_from: polled + fixed, until: polled + cycle, polls: 1 },
                    Span::ZERO,
                    cx,
                );
            }
            None => {
                self.read(cx);
                cx.offsets.store(partitions.iter().map(|&partition| (partition, committed)));
            }
        }
    }

    pub(super) fn begin_batch(&mut self, batch: Batch, stall: Span, cx: &mut Context<'_>) {
        self.quiet_batches = self.quiet_batches.saturating_add(1);
        if self.profile.commit == Commit::BeforeProcessing && !batch.is_series() {
            self.commit(cx);
        }
        let mut drains_at = Time::NEVER;
        if batch.until - batch.records_from.max(cx.now) > PROMPT {
            if batch.records_from > cx.now {
                drains_at = batch.records_from;
                cx.remind(drains_at);
            } else {
                self.reader.begin_records(cx.now, batch.until, cx.log);
            }
        }
        let stalled_until = (stall > Span::ZERO).then_some(cx.now + stall);
        stalled_until.inspect(|&until| cx.remind(until));
        self.leave_poll(Task::Batch { batch, drains_at, stalled_until }, batch.until, cx);
    }

    pub(super) fn leave_poll(&mut self, task: Task, until: Time, cx: &mut Context<'_>) {
        let mut timeout = Time::NEVER;
        let limit = cx.now + self.profile.consumer.max_poll_interval;
        if limit < until {
            let draw = self.jitter.next();
            timeout = until.min(limit + self.profile.timing.busy_heartbeat_lateness.sample(draw));
            cx.remind(timeout);
        }
        cx.remind(until);
        self.thread = Thread::Away(Absence { task, until, timeout });
    }
}
