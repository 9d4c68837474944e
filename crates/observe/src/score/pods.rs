//! What the pods did: the rollout's length and its costs, and their lanes on the timeline.

use std::collections::{BTreeMap, BTreeSet};

use rollcast_ledger::timeline::{PodChange, PodState};
use rollcast_ledger::{Metric, Metrics, OwnerId, TierId, Timeline};

use super::period::Period;
use crate::read::pods::Pod;
use crate::read::stamp::{Micros, seconds};
use crate::rollout::{MAIN, Process, Rollout, Tier};

/// Whether the pods of one workload are all Ready on one revision, with none missing.
pub(crate) fn is_whole(pods: &[&Pod]) -> bool {
    let live: Vec<_> = pods.iter().filter(|pod| pod.deleted.is_none()).collect();
    let revisions: BTreeSet<_> = live.iter().map(|pod| &pod.revision).collect();
    let newest = pods.iter().max_by_key(|pod| pod.created).map(|pod| &pod.revision);
    // Every deletion is followed by a creation, unless new pods came first.
    let first_deletion = pods.iter().filter_map(|pod| pod.deleted).min();
    let is_replacing = live.iter().any(|pod| pod.created >= first_deletion)
        || pods.iter().any(|pod| Some(&pod.revision) != newest);
    live.is_empty()
        || (is_replacing || first_deletion.is_none())
            && revisions.len() == 1
            && live.iter().all(|pod| pod.is_ready())
}

/// Adds what a watch shows. `min_ready` is how long a Ready pod still holds the rollout up.
pub(super) fn score(rollout: &Rollout, period: Period, min_ready: Micros, metrics: &mut Metrics) {
    let pods: Vec<&Pod> = rollout
        .pods
        .iter()
        .filter(|pod| {
            pod.gone.is_none_or(|at| at >= period.start) && pod.created <= Some(period.end)
        })
        .collect();
    if !pods.iter().any(|pod| pod.has_status) {
        return;
    }
    let mut tiers: BTreeMap<Tier, Vec<&Pod>> = BTreeMap::new();
    pods.iter().for_each(|pod| tiers.entry(rollout.tier_of(pod)).or_default().push(pod));
    let of = |workload: &String| {
        pods.iter().copied().filter(|pod| pod.workload == *workload).collect::<Vec<_>>()
    };
    let is_done = rollout.tiers.keys().all(|workload| is_whole(&of(workload)))
        && tiers.values().all(|pods| has_its_size(pods, period));
    metrics.set(Metric::Completed, f64::from(is_done));
    // A list that was taken afterwards does not show when the rollout began.
    if is_done && pods.iter().any(|pod| pod.deleted.is_some()) {
        let ready = pods
            .iter()
            .filter_map(|pod| pod.ready)
            .filter(|at| period.holds(*at))
            .map(|at| at + min_ready);
        let last =
            ready.chain(pods.iter().filter_map(|pod| pod.deleted)).max().unwrap_or(period.start);
        metrics.set(Metric::RolloutSeconds, seconds(last - period.start).max(0.0));
    }
    if !rollout.is_watched {
        return;
    }
    let ended = || pods.iter().filter(|pod| pod.gone.is_some());
    if ended().all(|pod| pod.was_killed.is_some() || pod.runs.is_empty()) {
        metrics.set(
            Metric::ForcedKills,
            ended().filter(|pod| pod.was_killed == Some(true)).count() as f64,
        );
    }
    let restarts = pods
        .iter()
        .flat_map(|pod| pod.runs.values().skip(1))
        .filter(|(started, _)| period.holds(*started));
    metrics.set(Metric::ContainerRestarts, restarts.count() as f64);
    metrics
        .set(Metric::ExtraPodSeconds, tiers.values().map(|pods| extra_seconds(pods, period)).sum());
}

/// Whether it has as many pods as at the start. Fewer are enough once none has been awaited for a while.
fn has_its_size(pods: &[&Pod], period: Period) -> bool {
    let live = pods.iter().filter(|pod| pod.deleted.is_none()).count();
    let is_shrinking_done =
        pods.iter().all(|pod| pod.deleted.is_none() || pod.gone.is_some_and(|at| at < period.end));
    live >= pods.iter().filter(|pod| pod.created < Some(period.start)).count()
        || live > 0 && is_shrinking_done
}

/// Pods above the more of the counts before and after, over time.
fn extra_seconds(pods: &[&Pod], period: Period) -> f64 {
    let before = pods.iter().filter(|pod| pod.created < Some(period.start)).count();
    let allowed = before
        .max(pods.iter().filter(|pod| pod.deleted.is_none() && pod.is_ready()).count())
        as i64;
    let lives = pods.iter().flat_map(|pod| {
        [(pod.created.unwrap_or(period.start), 1), (pod.gone.unwrap_or(period.end), -1)]
    });
    let mut changes: Vec<(Micros, i64)> =
        lives.map(|(at, change)| (at.clamp(period.start, period.end), change)).collect();
    changes.sort_unstable();
    let (mut count, mut since, mut extra) = (0, period.start, 0.0);
    for (at, change) in changes {
        extra += (count - allowed).max(0) as f64 * seconds(at - since);
        (count, since) = (count + change, at);
    }
    extra
}

/// Gives each pod its lane, and returns the names' ids. A process stands in for a pod that no watch shows.
pub(super) fn draw<'a>(
    rollout: &'a Rollout,
    period: Period,
    timeline: &mut Timeline,
) -> BTreeMap<&'a str, OwnerId> {
    let watched: BTreeSet<&str> = rollout.pods.iter().map(|pod| &*pod.name).collect();
    let mut lives: Vec<_> = rollout
        .pods
        .iter()
        .map(|pod| (rollout.tier_of(pod), &*pod.name, states_of_pod(pod)))
        .collect();
    for process in rollout.processes.rows() {
        let name = &*rollout.pod_names[process.log];
        if let Some(role) = process.role.filter(|_| !watched.contains(name)) {
            lives.push((role.tier(), name, states_of_process(process)));
        }
    }
    lives.sort_by_key(|&(tier, name, _)| (tier, name.len(), name));

    let (mut ids, mut tiers) = (BTreeMap::new(), Vec::new());
    for (pod, (tier, name, mut states)) in (0..).zip(lives) {
        if tiers.last() != Some(&tier) {
            let main = if rollout.is_pulsar { "brokers" } else { "consumers" };
            timeline
                .tiers
                .push((TierId(tiers.len() as _), if tier == MAIN { main } else { tier }.into()));
            tiers.push(tier);
        }
        let name = *ids.entry(name).or_insert_with(|| {
            timeline.pod_tiers.push(TierId(tiers.len() as u8 - 1));
            timeline.pod_names.push(name.to_owned())
        });
        states.sort_by_key(|&(at, _)| at);
        let revision = u32::from(states.first().is_some_and(|&(at, _)| at >= period.start));
        let earlier = states.iter().filter(|(at, _)| *at < period.start).count();
        let shown = states[earlier.saturating_sub(1)..].iter().filter(|&&(at, state)| {
            at <= period.end && (at >= period.start || state != PodState::Gone)
        });
        timeline.pods.extend(shown.map(|&(at, state)| PodChange {
            at: period.time(at),
            name,
            pod,
            revision,
            state,
        }));
    }
    timeline.pods.sort_by_key(|change| change.at);
    ids
}

fn states_of_pod(pod: &Pod) -> Vec<(Micros, PodState)> {
    // Events tell nothing of readiness, and a pod that they only see deleted had been running.
    let first = pod.created.filter(|_| pod.has_status || pod.deleted.is_none());
    let mut states =
        vec![first.map_or((Micros::MIN, PodState::Ready), |at| (at, PodState::Scheduling))];
    for &(started, exited) in pod.runs.values() {
        states.push((started, PodState::Starting));
        states.extend(exited.map(|at| (at, PodState::Down)));
    }
    let again =
        pod.readiness.filter(|&(at, holds)| holds && Some(at) > pod.ready).map(|(at, _)| at);
    states.extend(pod.ready.into_iter().chain(again).map(|at| (at, PodState::Ready)));
    states.retain(|&(at, _)| pod.deleted.is_none_or(|deleted| at < deleted));
    states.extend(pod.deleted.map(|at| (at, PodState::Stopping)));
    states.extend(pod.gone.map(|at| (at, PodState::Gone)));
    states
}

fn states_of_process(process: &Process) -> Vec<(Micros, PodState)> {
    let ready = process.serves.or(process.boots.is_none().then_some(Micros::MIN));
    let gone = process.closed.or(process.stops.map(|_| process.last_seen));
    let states = [
        (process.boots, PodState::Starting),
        (ready, PodState::Ready),
        (process.stops, PodState::Stopping),
        (gone, PodState::Gone),
    ];
    states.into_iter().filter_map(|(at, state)| Some((at?, state))).collect()
}
