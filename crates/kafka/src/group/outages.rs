//! Turns what members do with partitions into the ledger's outage windows.

use rollcast_engine::Time;
use rollcast_ledger::{Cause, GroupId, Ledger, Metric, OwnerId, Trigger, UnitId};

use crate::protocol::MemberId;
use crate::topics::Topics;

pub(super) struct Outages {
    /// By topic number.
    groups: Vec<GroupId>,
    partitions: Vec<Partition>,
}

#[derive(Clone, Default)]
struct Partition {
    /// `None` while it does not exist, or nobody subscribes to it.
    unit: Option<UnitId>,
    /// The last member to take it. An older holder's late loss opens no window.
    holder: Option<MemberId>,
    /// How many members believe that they hold it, and since when there have been so many.
    believers: u32,
    since: Time,
    /// When its open window began, if its owner was a bystander.
    bystander_since: Option<Time>,
    /// What made its last owner let go.
    reason: Option<Trigger>,
}

/// Why a window opens.
#[derive(Clone, Copy)]
pub(super) struct Loss {
    pub(super) trigger: Trigger,
    pub(super) cause: Cause,
    /// Whether the owner is neither stopping nor dead.
    pub(super) bystander: bool,
}

impl Outages {
    pub(super) fn new(partitions: usize, topics: &Topics, ledger: &mut Ledger) -> Self {
        let mut groups = vec![GroupId(0); topics.names.len()];
        for &topic in &topics.listed {
            let group = ledger.add_group(topics.names[topic as usize].clone());
            ledger.add_in(group, Metric::BystanderSeconds, 0.0);
            ledger.add_in(group, Metric::OverlapSeconds, 0.0);
            groups[topic as usize] = group;
        }
        Self { groups, partitions: vec![Partition::default(); partitions] }
    }

    pub(super) fn group(&self, topic: u32) -> GroupId {
        self.groups[topic as usize]
    }

    pub(super) fn unit(&self, partition: u32) -> Option<UnitId> {
        self.partitions[partition as usize].unit
    }

    /// The partition counts from now on. Without a `holder` it starts out unavailable.
    pub(super) fn add(
        &mut self,
        now: Time,
        partition: u32,
        unit: UnitId,
        holder: Option<MemberId>,
        ledger: &mut Ledger,
    ) {
        let believers = holder.is_some().into();
        self.partitions[partition as usize] =
            Partition { unit: Some(unit), holder, believers, ..Partition::default() };
        if holder.is_none() {
            ledger.open(now, unit, Trigger::TopicGrowth, Cause::Rebalance);
        }
    }

    pub(super) fn retire(&mut self, now: Time, partition: u32, ledger: &mut Ledger) {
        let row = &mut self.partitions[partition as usize];
        row.close(now, ledger);
        if let Some(unit) = row.unit.take() {
            ledger.retire(now, unit);
        }
    }

    /// A member's assign callback begins.
    pub(super) fn warm(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            row.holder = Some(member);
            row.count_believers(now, 1, ledger);
            if let Some(unit) = row.unit {
                ledger.explain(now, unit, Cause::WarmUp);
            }
        }
    }

    /// A member is ready to process these. `reason` explains a move that had no window.
    pub(super) fn serve(
        &mut self,
        now: Time,
        partitions: &[u32],
        (member, owner): (MemberId, OwnerId),
        reason: Trigger,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            if let Some(unit) = row.unit.filter(|_| row.holder == Some(member)) {
                row.close(now, ledger);
                ledger.serve(now, unit, owner, row.reason.take().unwrap_or(reason));
            }
        }
    }

    /// A member no longer holds these.
    pub(super) fn release(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        loss: Loss,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            row.count_believers(now, -1, ledger);
            row.interrupt(now, member, loss, ledger);
        }
    }

    /// A member holds these, but cannot process them.
    pub(super) fn block(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        ledger: &mut Ledger,
    ) {
        let loss =
            Loss { trigger: Trigger::BadRecord, cause: Cause::PoisonRecord, bystander: true };
        for &partition in partitions {
            self.partitions[partition as usize].interrupt(now, member, loss, ledger);
        }
    }

    /// The coordinator no longer keeps these for a member that is gone. Returns how many waited.
    /// If its session `expired`, they were never waiting for a restart.
    pub(super) fn free(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        expired: bool,
        ledger: &mut Ledger,
    ) -> usize {
        let rows = partitions.iter().map(|&partition| &self.partitions[partition as usize]);
        let mut waited = 0;
        for unit in rows.filter(|row| row.holder == Some(member)).filter_map(|row| row.unit) {
            if expired {
                ledger.explain_in_hindsight(unit, Cause::SessionExpiry);
            }
            ledger.explain(now, unit, Cause::Rebalance);
            waited += 1;
        }
        waited
    }

    /// A partition that counts, but that nobody has ever taken.
    pub(super) fn never_served(&self) -> Option<u32> {
        self.partitions
            .iter()
            .position(|row| row.unit.is_some() && row.holder.is_none())
            .map(|at| at as u32)
    }

    pub(super) fn finish(&mut self, now: Time, ledger: &mut Ledger) {
        for row in &mut self.partitions {
            row.count_believers(now, 0, ledger);
            row.close(now, ledger);
        }
    }
}

impl Partition {
    #[inline]
    fn interrupt(&mut self, now: Time, member: MemberId, loss: Loss, ledger: &mut Ledger) {
        let Some(unit) = self.unit.filter(|_| self.holder == Some(member)) else { return };
        if !ledger.is_down(unit) {
            self.bystander_since = loss.bystander.then_some(now);
            self.reason = Some(loss.trigger);
        }
        ledger.open(now, unit, loss.trigger, loss.cause);
    }

    #[inline]
    fn close(&mut self, now: Time, ledger: &mut Ledger) {
        let Some(unit) = self.unit else { return };
        ledger.close(now, unit);
        if let Some(since) = self.bystander_since.take() {
            ledger.add_for(unit, Metric::BystanderSeconds, (now - since).as_secs_f64());
        }
    }

    #[inline]
    fn count_believers(&mut self, now: Time, change: i32, ledger: &mut Ledger) {
        if let Some(unit) = self.unit.filter(|_| self.believers > 1) {
            ledger.add_for(unit, Metric::OverlapSeconds, (now - self.since).as_secs_f64());
        }
        (self.believers, self.since) = (self.believers.saturating_add_signed(change), now);
    }
}
