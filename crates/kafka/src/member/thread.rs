//! The application thread: polls, batches, callbacks and `close()`.

use rollcast_engine::{Span, Ticker, Time, Timing};

use super::reader::{Batch, Poll, Reader, Reading};
use super::shortcuts::Cruise;
use super::{Context, Ending, Member, Output, Release, THREAD_PERIOD};
use crate::config::{Client, Commit, OnUnreadable};
use crate::log::Log;
use crate::pace::PROMPT;
use crate::protocol::Request;

/// The longest that `close()` waits.
const CLOSE_TIMEOUT: Span = Span::from_secs(30);

pub(super) enum Thread {
    /// Inside `poll()`, or streaming: it acts on news at once.
    Polling,
    Away(Absence),
    Cruising(Cruise),
}

/// A stretch outside `poll()`.
pub(super) struct Absence {
    task: Task,
    until: Time,
    /// When `max.poll.interval.ms` runs out, if it does before the end.
    timeout: Time,
}

enum Task {
    Batch {
        batch: Batch,
        drains_at: Time,
        stalled: bool,
    },
    /// A rebalance callback, after which these partitions are served.
    Callback(Option<Vec<u32>>),
}

impl Thread {
    pub(super) fn is_polling(&self) -> bool {
        matches!(self, Self::Polling)
    }

    /// When the batch in hand ends.
    pub(super) fn batch_end(&self) -> Option<Time> {
        match self {
            Self::Away(Absence { task: Task::Batch { .. }, until, .. }) => Some(*until),
            _ => None,
        }
    }

    pub(super) fn is_hauling(&self) -> bool {
        matches!(self, Self::Away(Absence { task: Task::Batch { batch, .. }, .. }) if batch.is_haul)
    }

    /// Whether it is away for anything but an ordinary batch.
    pub(super) fn is_held_up(&self) -> bool {
        !matches!(
            self,
            Self::Polling
                | Self::Cruising(_)
                | Self::Away(Absence {
                    task: Task::Batch { stalled: false, .. },
                    timeout: Time::NEVER,
                    ..
                })
        )
    }
}

impl Member {
    pub(super) fn pass_thread_timers(&mut self, cx: &mut Context<'_>) {
        let Thread::Away(absence) = &mut self.thread else { return };
        if let Task::Batch { drains_at, .. } = &mut absence.task
            && (*drains_at..absence.until).contains(&cx.now)
        {
            *drains_at = Time::NEVER;
            self.reader.begin_records(cx.now, absence.until, cx.log);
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
                self.reader.end_batch(cx.now, batch, cx.log, &self.profile);
                if self.profile.commit == Commit::AfterBatch
                    || (batch.is_haul && self.profile.commit != Commit::Auto)
                {
                    self.commit(cx);
                }
            }
            Task::Callback(gained) => cx.out.extend(gained.map(Output::Serving)),
        }
    }

    /// The heartbeat thread gives up on the application.
    fn time_out(&mut self, away: Span, cx: &mut Context<'_>) {
        if self.heart.is_running() {
            cx.out.push(Output::PollTimedOut(away));
            self.depart(self.instance.is_none(), cx);
            (self.lost, self.classic.has_id) = (true, false);
        }
    }

    /// Does all that the application can do at this instant.
    pub(super) fn run_thread(&mut self, cx: &mut Context<'_>) {
        if self.steps_in_background() {
            while self.classic_step(cx) {}
        }
        while self.thread.is_polling() && self.step(cx) {}
        if self.thread.is_polling() && self.ending.is_none() {
            self.read(cx);
        }
    }

    /// librdkafka joins and syncs on a thread of its own, unless a callback needs the application.
    fn steps_in_background(&self) -> bool {
        self.profile.app.client == Client::Librdkafka
            && self.is_classic()
            && self.thread.batch_end().is_some()
            && !self.profile.has_callbacks()
            && !self.lost
            && self.ending.is_none()
    }

    /// Takes one step, and says whether there was one to take.
    fn step(&mut self, cx: &mut Context<'_>) -> bool {
        if let Some(ending) = self.ending {
            return self.closing_step(ending, cx);
        }
        if std::mem::take(&mut self.lost) {
            self.release(self.reader.partitions(), Release::Lost, cx);
            self.classic.start_over();
            self.epochs.start_over();
            return true;
        }
        if self.is_classic() { self.classic_step(cx) } else { self.epochs_step(cx) }
    }

    fn closing_step(&mut self, ending: Ending, cx: &mut Context<'_>) -> bool {
        let leaves = self.profile.leaves_on_close();
        self.ending = Some(match ending {
            Ending::Failed(fatal) => {
                self.failed = true;
                cx.out.push(Output::Failed(fatal));
                self.release(self.reader.partitions(), Release::Lost, cx);
                Ending::Lingering(cx.now)
            }
            Ending::Asked => {
                self.reader.pause(cx.now, cx.log, &self.profile);
                self.commit(cx);
                let draw = self.draw();
                // The consumer protocol's client needs one more turn of its event loop.
                let turn = if self.is_classic() {
                    Span::ZERO
                } else {
                    self.profile.timing.poll.sample(draw)
                };
                let latency = self.profile.commit_latency(draw) + turn;
                if self.classic.answer.is_none() {
                    self.wait(latency, cx);
                }
                Ending::Committing
            }
            Ending::Committing if cx.now >= self.step_at => {
                self.release(self.reader.partitions(), Release::Closed { leaves }, cx);
                Ending::Revoking
            }
            Ending::Revoking => {
                self.depart(leaves, cx);
                let lingers = !leaves && self.classic.awaits_barrier();
                let until = if lingers { cx.now + CLOSE_TIMEOUT } else { cx.now };
                cx.remind(until);
                Ending::Lingering(until)
            }
            Ending::Lingering(until) if cx.now >= until || !self.classic.awaits_barrier() => {
                cx.out.push(Output::Closed { failed: self.failed });
                Ending::Closed
            }
            Ending::Committing | Ending::Lingering(_) | Ending::Closed | Ending::Dead => {
                return false;
            }
        });
        true
    }

    /// Gives up partitions, and runs the revoke callback for them.
    pub(super) fn release(&mut self, partitions: Vec<u32>, why: Release, cx: &mut Context<'_>) {
        if partitions.is_empty() {
            return;
        }
        self.reader.remove(cx.now, &partitions, cx.log, &self.profile);
        let draw = self.draw();
        let work = callback_length(&self.profile.timing.revoke, &partitions, draw);
        cx.out.push(Output::Released(partitions, why));
        self.poisoned &= !self.reader.is_empty();
        if work > Span::ZERO {
            self.leave_poll(Task::Callback(None), cx.now + work, cx);
        }
    }

    /// Takes on partitions, and runs the assign callback for them.
    pub(super) fn gain(&mut self, partitions: Vec<u32>, cx: &mut Context<'_>) {
        self.commits.restart(cx.now, &self.profile);
        let draw = self.draw();
        let work = callback_length(&self.profile.timing.assign, &partitions, draw);
        if !partitions.is_empty() {
            self.reader.add(cx.now, &partitions, cx.log, &self.profile);
            self.poisoned = false;
        }
        if work > Span::ZERO {
            self.reader.pause(cx.now, cx.log, &self.profile);
            cx.out.push(Output::Gained(partitions.clone()));
            self.leave_poll(Task::Callback(Some(partitions)), cx.now + work, cx);
        } else {
            cx.out.push(Output::GainedAtOnce(partitions));
        }
    }

    fn read(&mut self, cx: &mut Context<'_>) {
        let has_nothing_to_do = self.reader.is_empty() && self.stall == Span::ZERO;
        if has_nothing_to_do || self.classic.has_stopped_fetching(&self.profile) {
            return;
        }
        self.commit_if_due(cx);
        if !self.is_classic() || self.classic.is_in_generation() {
            self.reader.learn_offsets(cx.now, cx.log, &self.profile);
        }
        if self.is_blocked(cx) || self.begin_cruise(cx) {
            return;
        }
        let haul = self.haul_length(cx.now);
        let stall = std::mem::take(&mut self.stall);
        let poll = Poll { stall, haul, draw: self.luck.fork(cx.now.as_micros() as u64) };
        match self.reader.read(cx.now, poll, cx.log, &self.profile) {
            Reading::Streaming => {}
            Reading::Waiting(until) => self.wait_for_record(until, cx),
            Reading::Working(batch) => self.begin_batch(batch, stall > Span::ZERO, cx),
        }
        // A refused commit throws at the next poll, which a member with no batch makes at once.
        if self.lost && self.thread.is_polling() {
            cx.remind(cx.now);
        }
    }

    fn wait_for_record(&mut self, until: Time, cx: &mut Context<'_>) {
        if self.record_at <= cx.now || until + PROMPT < self.record_at {
            self.record_at = until;
            cx.remind(until);
        }
    }

    /// A record that cannot be deserialized fails every poll, and so stops all partitions.
    fn is_blocked(&mut self, cx: &mut Context<'_>) -> bool {
        let app = &self.profile.app;
        let blocked = app.unreadable.is_some()
            && app.on_unreadable == OnUnreadable::Block
            && self.reader.faces_unreadable(cx.log, &self.profile);
        if blocked != std::mem::replace(&mut self.poisoned, blocked) {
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
                let polled = Ticker::new(assigned, cycle).last_at_or_before(cx.now);
                let fixed = pace.mean_length(f64::MIN_POSITIVE);
                self.reader.start_in_batch(polled, cycle, cx.log);

                self.begin_batch(
                    Batch { records_from: polled + fixed, until: polled + cycle, is_haul: false },
                    false,
                    cx,
                );
            }
            None => {
                self.read(cx);
                for &partition in partitions {
                    cx.log.commit(partition, committed);
                }
            }
        }
    }

    pub(super) fn begin_batch(&mut self, batch: Batch, stalled: bool, cx: &mut Context<'_>) {
        self.quiet_batches = self.quiet_batches.saturating_add(1);
        if self.profile.commit == Commit::BeforeProcessing && !batch.is_haul {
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
        self.leave_poll(Task::Batch { batch, drains_at, stalled }, batch.until, cx);
    }

    fn leave_poll(&mut self, task: Task, until: Time, cx: &mut Context<'_>) {
        let mut timeout = Time::NEVER;
        let limit = cx.now + self.profile.consumer.max_poll_interval;
        if limit < until {
            timeout = until.min(limit + self.draw().within(THREAD_PERIOD));
            cx.remind(timeout);
        }
        cx.remind(until);
        self.thread = Thread::Away(Absence { task, until, timeout });
    }

    pub(super) fn freeze(&mut self, cx: &mut Context<'_>) {
        self.frozen_since = Some(cx.now);
        self.reader.pause(cx.now, cx.log, &self.profile);
        self.reader.stop_draining(cx.now, cx.log);
        self.beats_on_thaw = self.heart.is_running();
        self.stop_heart(cx);
    }

    pub(super) fn thaw(&mut self, cx: &mut Context<'_>) {
        let Some(since) = self.frozen_since.take() else { return };
        if let Thread::Away(absence) = &mut self.thread {
            let pause = cx.now - since;
            absence.until += pause;
            if let Task::Batch { batch, .. } = &mut absence.task {
                *batch = batch.delayed(pause);
            }
            cx.remind(absence.until);
        }
        if self.beats_on_thaw {
            self.restart_heart(cx.now);
            cx.send(Request::Heartbeat(self.classic.generation));
        }
        cx.remind(cx.now);
    }

    pub(super) fn die(&mut self, cx: &mut Context<'_>) {
        self.stop_heart(cx);
        let in_hand = match self.profile.commit {
            // A stream is on average halfway through a batch, which it has already committed.
            Commit::BeforeProcessing => self.reader.stream_cycle().unwrap_or_default() / 2,
            Commit::Auto | Commit::AfterBatch => Span::ZERO,
        };
        self.reader.end_stream(cx.now, cx.now - in_hand, cx.log, &self.profile);
        self.book_work(cx.now, cx.log);
        let partitions = self.reader.partitions();
        if !partitions.is_empty() {
            cx.out.push(Output::Released(partitions, Release::Died));
        }
        self.reader = Reader::default();
        self.ending = Some(Ending::Dead);
    }

    /// Books the work done so far, as the member dies or the run ends.
    pub(crate) fn book_work(&mut self, now: Time, log: &mut Log) {
        if let Thread::Away(Absence { task: Task::Batch { batch, .. }, .. }) = self.thread {
            let frozen = self.frozen_since.map_or(Span::ZERO, |since| now - since);
            self.reader.end_batch(now, batch.delayed(frozen), log, &self.profile);
        } else if let Thread::Cruising(cruise) = self.thread {
            self.book_cruise(now, cruise, log);
        }
        self.reader.pause(now, log, &self.profile);
    }
}

fn callback_length(each: &Timing, partitions: &[u32], draw: rollcast_engine::Draw) -> Span {
    if each.high() == Span::ZERO {
        return Span::ZERO;
    }
    partitions.iter().fold(Span::ZERO, |sum, &at| sum + each.sample(draw.fork(at.into())))
}
