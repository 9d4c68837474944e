//! How a member stops: by `close()`, a fatal error, a freeze or a kill.

use rollcast_engine::{Span, Time};

use super::Member;
use super::life::{Freeze, Life};
use super::message::{Context, Output, Release};
use super::reader::Reader;
use super::thread::{Absence, Task, Thread};
use crate::config::Commit;
use crate::log::{Handover, Log};
use crate::protocol::Request;

impl Member {
    /// Takes one step, and says whether there was one to take.
    #[cold]
    pub(super) fn closing_step(&mut self, cx: &mut Context<'_>) -> bool {
        let leaves = self.profile.leaves_on_close();
        self.life = match self.life {
            Life::Failing(fatal) => {
                cx.out.push(Output::Failed(fatal));
                self.release(self.reader.partitions(), Release::Lost, cx);
                Life::Failed
            }
            Life::Failed => {
                cx.out.push(Output::Closed { failed: true });
                Life::Ended { closed: false }
            }
            Life::Stopping => {
                self.begin_close(cx);
                Life::Committing
            }
            Life::Committing if cx.now >= self.not_before.step => {
                self.release(self.reader.partitions(), Release::Closed { leaves }, cx);
                Life::Revoking
            }
            Life::Revoking => {
                self.depart(leaves, cx);
                let lingers = self.classic.awaits_barrier();
                let until = if lingers { cx.now + self.profile.close_timeout } else { cx.now };
                cx.remind(until);
                Life::Lingering(until)
            }
            Life::Lingering(until) if cx.now >= until || !self.classic.awaits_barrier() => {
                cx.out.push(Output::Closed { failed: false });
                Life::Ended { closed: true }
            }
            Life::Running | Life::Committing | Life::Lingering(_) | Life::Ended { .. } => {
                return false;
            }
        };
        true
    }

    fn begin_close(&mut self, cx: &mut Context<'_>) {
        self.reader.pause(cx.now, cx.log, &self.profile);
        if !self.classic.has_request_out() {
            self.commit(cx);
        }
        let draw = self.jitter.next();
        let poll = self.profile.timing.poll.sample(draw);
        let turn = match self.profile.is_librdkafka() {
            // Nothing wakes its poll, which ends with a record or its timeout.
            true => {
                draw.fork(1).within(poll.min(Span::from_secs_f64(1.0 / self.reader.rate(cx.log))))
            }
            false if self.is_classic() => Span::ZERO,
            // The consumer protocol's client needs one more turn of its event loop.
            false => poll,
        };
        let latency = self.commit_latency() + turn;
        if self.classic.answer.is_none() {
            self.wait(latency, cx);
        }
    }

    pub(super) fn freeze(&mut self, cx: &mut Context<'_>) {
        self.freeze = Some(Freeze { since: cx.now, was_beating: self.heartbeat.is_running() });
        self.reader.pause(cx.now, cx.log, &self.profile);
        self.reader.stop_draining(cx.now, cx.log);
        self.stop_heartbeats(cx);
    }

    pub(super) fn thaw(&mut self, cx: &mut Context<'_>) {
        let Some(Freeze { since, was_beating }) = self.freeze.take() else { return };
        if let Thread::Away(absence) = &mut self.thread {
            let pause = cx.now - since;
            absence.until += pause;
            if let Task::Batch { batch, stalled_until, .. } = &mut absence.task {
                *batch = batch.delayed(pause);
                if let Some(until) = stalled_until {
                    *until += pause;
                    cx.remind(*until);
                }
            }
            cx.remind(absence.until);
        }
        if was_beating {
            self.restart_heartbeats(cx.now);
            cx.send(Request::Heartbeat(self.classic.generation));
        }
        cx.remind(cx.now);
    }

    pub(super) fn die(&mut self, cx: &mut Context<'_>) {
        self.stop_heartbeats(cx);
        let partitions = self.reader.partitions();
        self.reader.hand_over(cx.now, &partitions, Handover::Died, cx.log);
        let in_hand = match self.profile.commit {
            // A stream is on average halfway through a batch, which it has already committed.
            Commit::BeforeProcessing => self.reader.stream_cycle().unwrap_or_default() / 2,
            Commit::Auto | Commit::AfterBatch => Span::ZERO,
        };
        self.reader.end_stream(cx.now, cx.now - in_hand, cx.log, &self.profile);
        self.book_work(cx.now, cx.log);
        if !partitions.is_empty() {
            cx.out.push(Output::Released(partitions, Release::Died));
        }
        self.reader = Reader::default();
        self.life = Life::Ended { closed: self.has_closed() };
    }

    /// Books the work done so far, as the member dies or the run ends.
    pub(crate) fn book_work(&mut self, now: Time, log: &mut Log) {
        if let Thread::Away(Absence { task: Task::Batch { batch, .. }, .. }) = self.thread {
            let frozen = self.freeze.map_or(Span::ZERO, |freeze| now - freeze.since);
            self.reader.end_batch(now, now, batch.delayed(frozen), log, &self.profile);
        } else if let Thread::Steady(steady) = self.thread {
            self.book_steady_state(now, steady, log);
        }
        self.reader.pause(now, log, &self.profile);
    }
}
