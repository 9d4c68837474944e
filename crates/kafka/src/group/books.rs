//! All that the model posts to the ledger: windows, shortfalls, and what became of the records.

use rollcast_engine::Time;
use rollcast_ledger::timeline::{Series, Subject};
use rollcast_ledger::{Cause, GroupId, Harm, Ledger, Metric, OwnerId, Trigger, UnitId};

use super::windows::{Blockage, Outage, Partition};
use crate::cluster::BROKERS;
use crate::log::{Handover, Log, Totals};
use crate::member::HoldUp;
use crate::protocol::MemberId;
use crate::topics::Topics;

pub(super) struct Books {
    /// By topic number.
    pub(super) groups: Vec<GroupId>,
    partitions: Vec<Partition>,
    down: u32,
    /// Kept for their allocations: what goes to the ledger in one call.
    opened: Vec<UnitId>,
    handed: Vec<(UnitId, Trigger)>,
}

impl Books {
    pub(super) fn new(partitions: usize, topics: &Topics, ledger: &mut Ledger) -> Self {
        let mut groups = vec![GroupId(0); topics.names.len()];
        for &topic in &topics.listed {
            let group = ledger.add_group(topics.names[topic as usize].clone());
            ledger.add_in(group, Metric::BystanderSeconds, 0.0);
            ledger.add_in(group, Metric::OverlapSeconds, 0.0);
            groups[topic as usize] = group;
        }
        ledger.expect_units(partitions, false);
        let partitions = vec![Partition::default(); partitions];
        Self { groups, partitions, down: 0, opened: Vec::new(), handed: Vec::new() }
    }

    /// The partition counts from now on. Without a `holder` it starts out unavailable.
    pub(super) fn add(
        &mut self,
        now: Time,
        partition: u32,
        holder: Option<(MemberId, OwnerId)>,
        (log, topics): (&Log, &Topics),
        ledger: &mut Ledger,
    ) {
        let (holder, owner) = holder.unzip();
        let row = self.enter(now, partition, owner, (log, topics), ledger);
        (row.holder, row.believers, row.is_down) =
            (holder, holder.is_some().into(), holder.is_none());
        if let Some(unit) = row.unit.filter(|_| row.is_down) {
            row.cause = Some(Cause::Rebalance);
            ledger.open(now, unit, Trigger::TopicGrowth, Cause::Rebalance);
        }
        row.post_blockage(now, ledger);
        self.down += u32::from(holder.is_none());
    }

    /// The partition counts from now on for its producers alone.
    pub(super) fn add_unread(
        &mut self,
        now: Time,
        partition: u32,
        names: (&Log, &Topics),
        ledger: &mut Ledger,
    ) {
        let row = self.enter(now, partition, None, names, ledger);
        row.is_unread = true;
        row.post_blockage(now, ledger);
    }

    fn enter(
        &mut self,
        now: Time,
        partition: u32,
        owner: Option<OwnerId>,
        (log, topics): (&Log, &Topics),
        ledger: &mut Ledger,
    ) -> &mut Partition {
        self.retire(now, partition, ledger);
        let topic = log.topic(partition) as usize;
        let name = || format!("{}-{}", topics.names[topic], log.number(partition));
        let unit = Some(ledger.add_unit(now, self.groups[topic], log.rate(partition), owner, name));
        let row = &mut self.partitions[partition as usize];
        *row = Partition { unit, blockages: row.blockages, ..Partition::default() };
        row
    }

    pub(super) fn unit(&self, partition: u32) -> Option<UnitId> {
        self.partitions[partition as usize].unit
    }

    /// The member that holds the partition, if any, unless several believe that they do.
    pub(super) fn sole_holder(&self, partition: u32) -> Option<Option<MemberId>> {
        let row = &self.partitions[partition as usize];
        match row.believers {
            0 => Some(None),
            1 if !row.is_down => Some(row.holder),
            _ => None,
        }
    }

    /// What the brokers keep from a partition's producers from now on, and from all its clients.
    #[inline]
    pub(super) fn set_blockages(
        &mut self,
        now: Time,
        partition: u32,
        blockages: [Option<Blockage>; 2],
        ledger: &mut Ledger,
    ) {
        let row = &mut self.partitions[partition as usize];
        let was_blocked = row.blockage().is_some();
        row.blockages = blockages;
        match (row.unit, row.blockage(), row.cause) {
            (Some(_), Some(_), _) => row.post_blockage(now, ledger),
            (Some(unit), None, Some(cause)) if was_blocked => ledger.update(now, unit, 1.0, cause),
            (Some(unit), None, None) if was_blocked => _ = ledger.close(now, unit),
            _ => {}
        }
    }

    /// How many partitions nobody serves.
    pub(super) fn down(&self) -> u32 {
        self.down
    }

    pub(super) fn set_rates(&self, now: Time, rates: &[f64], ledger: &mut Ledger) {
        for (row, &rate) in self.partitions.iter().zip(rates) {
            if let Some(unit) = row.unit {
                ledger.set_rate(now, unit, rate);
            }
        }
    }

    /// A member keeps these, but does not serve all their traffic; or it does again.
    pub(super) fn hold_up(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        hold_up: Option<HoldUp>,
        ledger: &mut Ledger,
    ) {
        let (share, cause) = match hold_up {
            None => (0.0, Cause::Overload),
            Some(HoldUp::Overloaded(share)) => (share, Cause::Overload),
            Some(HoldUp::Stalled) => (1.0, Cause::Stall),
            Some(HoldUp::WarmingUp) => (1.0, Cause::WarmUp),
            Some(HoldUp::Rebalancing) => (1.0, Cause::Rebalance),
            Some(HoldUp::Committing) => (1.0, Cause::Coordinator),
        };
        let cause = if cause == Cause::Coordinator { cause.in_tier(BROKERS) } else { cause.into() };
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            if let Some(unit) = row.unit.filter(|_| row.holder == Some(member)) {
                row.is_held_up = hold_up.is_some();
                ledger.shortfall(now, unit, share, cause);
            }
        }
    }

    /// A member of another group has been reading these all along, and is now the only one.
    pub(super) fn pass_on(
        &mut self,
        now: Time,
        partitions: &[u32],
        from: MemberId,
        to: MemberId,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            if row.holder == Some(from) {
                row.holder = Some(to);
                row.end_hold_up(now, ledger);
            }
        }
    }

    pub(super) fn retire(&mut self, now: Time, partition: u32, ledger: &mut Ledger) {
        let row = &mut self.partitions[partition as usize];
        self.down -= u32::from(row.close(now, ledger));
        row.post_bystander_time(ledger);
        if let Some(unit) = row.unit.take() {
            ledger.retire(now, unit);
        }
    }

    /// A member holds these from now on.
    #[inline]
    pub(super) fn take_on(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            row.holder = Some(member);
            row.end_hold_up(now, ledger);
            row.count_believers(now, 1, ledger);
        }
    }

    /// The same, with an assign callback that takes time.
    pub(super) fn warm(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        ledger: &mut Ledger,
    ) {
        self.take_on(now, partitions, member, ledger);
        for &partition in partitions {
            self.partitions[partition as usize].explain(now, Cause::WarmUp, ledger);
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
        self.handed.clear();
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            let Some(unit) = row.unit.filter(|_| row.holder == Some(member)) else { continue };
            self.down -= u32::from(row.recover(now));
            let reason = row.reason.take().unwrap_or(reason);
            if row.blockage().is_some() {
                row.post_blockage(now, ledger);
                ledger.serve(now, unit, owner, reason);
            } else {
                self.handed.push((unit, reason));
            }
        }
        ledger.hand_each(now, &self.handed, owner);
    }

    /// A member no longer holds these.
    pub(super) fn release(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        outage: Outage,
        ledger: &mut Ledger,
    ) {
        for &partition in partitions {
            self.partitions[partition as usize].count_believers(now, -1, ledger);
        }
        self.interrupt(now, partitions, member, outage, ledger);
    }

    /// A member holds these, but cannot process them.
    pub(super) fn block(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        ledger: &mut Ledger,
    ) {
        let outage =
            Outage { trigger: Trigger::BadRecord, cause: Cause::PoisonRecord, bystander: true };
        self.interrupt(now, partitions, member, outage, ledger);
    }

    fn interrupt(
        &mut self,
        now: Time,
        partitions: &[u32],
        member: MemberId,
        outage: Outage,
        ledger: &mut Ledger,
    ) {
        self.opened.clear();
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            let Some(unit) = row.unit.filter(|_| row.holder == Some(member)) else { continue };
            row.end_hold_up(now, ledger);
            self.down += u32::from(row.interrupt(now, outage));
            if !row.is_blocked_in_full() {
                self.opened.push(unit);
            }
        }
        ledger.open_each(now, &self.opened, outage.trigger, outage.cause.into());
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
        let mut waited = 0;
        for &partition in partitions {
            let row = &mut self.partitions[partition as usize];
            let Some(unit) = row.unit.filter(|_| row.holder == Some(member)) else { continue };
            if expired && !row.is_blocked_in_full() {
                ledger.explain_in_hindsight(unit, Cause::SessionExpiry);
            }
            row.explain(now, Cause::Rebalance, ledger);
            waited += 1;
        }
        waited
    }

    /// A partition that counts, but that nobody has ever taken.
    pub(super) fn never_served(&self) -> Option<u32> {
        self.partitions
            .iter()
            .position(|row| row.unit.is_some() && !row.is_unread && row.holder.is_none())
            .map(|at| at as u32)
    }

    /// Closes the windows, and posts what became of the records.
    pub(super) fn finish(
        &mut self,
        now: Time,
        log: &mut Log,
        gauges: [(Metric, f64); 3],
        ledger: &mut Ledger,
    ) {
        for row in &mut self.partitions {
            row.count_believers(now, 0, ledger);
            row.blockages = [None; 2];
            row.close(now, ledger);
            row.post_bystander_time(ledger);
        }
        for (metric, value) in gauges {
            ledger.raise(metric, value);
        }
        for (&group, (totals, peak_lag)) in self.groups.iter().zip(log.finish(now)) {
            for (harm, cause, records) in harms(&totals) {
                ledger.count_in(group, harm, records, cause);
            }
            ledger.add_in(group, Metric::SkippedMessages, whole(totals.skipped));
            for (metric, peak) in peaks(&totals) {
                ledger.raise_in(group, metric, peak);
            }
            ledger.raise_in(group, Metric::PeakLag, whole(peak_lag));
        }
        ledger.raise(Metric::PeakLag, whole(log.peak_lag()));

        for &(at, lag) in log.lag_trace() {
            ledger.sample(at, Series::Lag, Subject::Cluster, lag);
        }
        for (row, totals) in self.partitions.iter().zip(log.by_partition()) {
            if let (Some(unit), Some(timeline)) = (row.unit, ledger.timeline()) {
                let sums = [
                    (Metric::Duplicates, totals.duplicates.map(whole).iter().sum()),
                    (Metric::LostMessages, totals.lost.map(whole).iter().sum()),
                    (Metric::SkippedMessages, whole(totals.skipped)),
                ];
                timeline.units[unit].scores.extend(peaks(totals).into_iter().chain(sums));
            }
        }
    }
}

/// The records that were repeated or lost, by cause.
fn harms(totals: &Totals) -> impl Iterator<Item = (Harm, Cause, f64)> {
    Handover::ALL.into_iter().flat_map(|why| {
        let (repeats, loses) = match why {
            Handover::Revoked => (Cause::Rebalance, Cause::EarlyCommit),
            Handover::Died => (Cause::MemberDeath, Cause::EarlyCommit),
            Handover::Evicted => (Cause::Eviction, Cause::EarlyCommit),
            Handover::Reset => (Cause::OffsetReset, Cause::OffsetReset),
        };
        [
            (Harm::Duplicates, repeats, whole(totals.duplicates[why as usize])),
            (Harm::Loss, loses, whole(totals.lost[why as usize])),
        ]
    })
}

/// The scores of which the worst partition's counts.
fn peaks(totals: &Totals) -> [(Metric, f64); 2] {
    [
        (Metric::PeakPartitionLag, whole(totals.partition_lag)),
        (Metric::MaxDelaySeconds, totals.max_delay.as_secs_f64()),
    ]
}

/// Sums of fractions of a record leave crumbs, which would read as faults.
fn whole(records: f64) -> f64 {
    if records < 1e-3 { 0.0 } else { records }
}
