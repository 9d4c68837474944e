//! The rebalance listener: gaining partitions, and giving them up.

use rollcast_engine::{Draw, Span, Timing};

use super::Member;
use super::message::{Context, Output, Release};
use super::thread::Task;
use crate::log::Handover;
use crate::sets::Partitions;

impl Member {
    /// Gives up partitions, and runs the revoke callback for them.
    pub(super) fn release(&mut self, partitions: Partitions, why: Release, cx: &mut Context<'_>) {
        if partitions.is_empty() {
            return;
        }
        let handover = if why == Release::Lost { Handover::Evicted } else { Handover::Revoked };
        self.reader.hand_over(cx.now, &partitions, handover, cx.log);
        self.reader.remove(cx.now, &partitions, cx.log, &self.profile);
        self.weigh_load(cx);
        let draw = self.jitter.next();
        let work = callback_length(&self.profile.timing.revoke, &partitions, draw);
        self.pause_for_callback(work, 0.0, cx);
        cx.out.push(Output::Released(partitions, why));
        self.load.is_blocked &= !self.reader.is_empty();
        if work > Span::ZERO {
            self.leave_poll(Task::Callback(None), cx.now + work, cx);
        }
    }

    /// Takes on partitions, and runs the assign callback for them.
    pub(super) fn gain(&mut self, partitions: Partitions, cx: &mut Context<'_>) {
        self.commits.restart(cx.now, &self.profile);
        let draw = self.jitter.next();
        let work = callback_length(&self.profile.timing.assign, &partitions, draw);
        self.pause_for_callback(work, self.profile.timing.fetcher_sleep_chance, cx);
        if !partitions.is_empty() {
            self.reader.add(cx.now, &partitions, cx.log, &self.profile);
            self.weigh_load(cx);
            self.load.is_blocked = false;
        }
        if work > Span::ZERO {
            self.reader.pause(cx.now, cx.log, &self.profile);
            cx.out.push(Output::Gained(partitions.clone()));
            self.leave_poll(Task::Callback(Some(partitions)), cx.now + work, cx);
        } else {
            cx.out.push(Output::GainedAtOnce(partitions));
        }
    }

    /// librdkafka pauses the partitions that it keeps for a callback, and drops their queued
    /// records. The poll that runs it has no batch to return, and the fetcher may sleep on.
    #[inline]
    fn pause_for_callback(&mut self, work: Span, sleep_chance: f64, cx: &mut Context<'_>) {
        if !self.profile.is_librdkafka() || !self.profile.has_listener() || self.reader.is_empty() {
            return;
        }
        self.sit_out_poll(cx.now + work, cx);
        let draw = self.jitter.next();
        if draw.chance(sleep_chance) {
            self.not_before.fetch =
                cx.now + work + self.profile.timing.fetcher_sleep.sample(draw.fork(0));
            self.reader.pause(cx.now, cx.log, &self.profile);
            cx.remind(self.not_before.fetch);
        }
    }
}

#[inline]
fn callback_length(each: &Timing, partitions: &[u32], draw: Draw) -> Span {
    if each.high() == Span::ZERO {
        return Span::ZERO;
    }
    partitions.iter().fold(Span::ZERO, |sum, &at| sum + each.sample(draw.fork(at.into())))
}
