//! When the rollout began and ended. The files reach further back, and may hold earlier ones.

use rollcast_engine::Time;
use rollcast_ledger::Trigger;

use super::history::{History, Step};
use crate::read::marks::What;
use crate::read::stamp::{self, MINUTE, Micros};
use crate::rollout::Rollout;
use crate::scope::Scope;

/// Stops that are further apart than this belong to two rollouts.
const PAUSE: Micros = 30 * MINUTE;
/// The longest that a rollout's first new pod may run before its first stop, and that a cluster
/// may take to settle after its last.
const MARGIN: Micros = 15 * MINUTE;

#[derive(Clone, Copy)]
pub(crate) struct Period {
    pub(crate) start: Micros,
    pub(crate) end: Micros,
}

impl Period {
    pub(crate) fn holds(self, at: Micros) -> bool {
        (self.start..=self.end).contains(&at)
    }

    /// On the ledger's clock.
    pub(crate) fn time(self, at: Micros) -> Time {
        Time::from_micros(at.clamp(self.start, self.end) - self.start)
    }

    pub(super) fn find(
        rollout: &Rollout,
        history: &History,
        scope: &Scope,
        warnings: &mut Vec<String>,
    ) -> Option<Self> {
        let (since, until) = (scope.since, scope.until);
        let asked = since.unwrap_or(Micros::MIN)..=until.unwrap_or(Micros::MAX);
        let mut stops = stops(rollout, history);
        stops.retain(|at| asked.contains(at));
        stops.sort_unstable();
        let last = *stops.last()?;
        let pause = stops
            .windows(2)
            .rposition(|pair| pair[1] - pair[0] > PAUSE)
            .filter(|_| since.is_none());
        let first = stops[pause.map_or(0, |index| index + 1)];
        if let Some(index) = pause {
            let earlier = stamp::spell(stops[index]);
            warnings.push(format!("pods also stopped up to {earlier}, which is taken for an earlier rollout; --since includes it"));
        }
        let start = surges(rollout, first)
            .chain(unlogged_stops(rollout, history, first))
            .filter(|at| asked.contains(at))
            .fold(first, Micros::min);

        let pods = rollout
            .pods
            .iter()
            .flat_map(|pod| [pod.created, pod.ready, pod.exited(), pod.gone])
            .flatten();
        let mut times: Vec<Micros> = pods
            .chain(rollout.processes.rows().iter().filter_map(|process| process.serves))
            .collect();
        times.sort_unstable();
        let done = times
            .into_iter()
            .fold(last, |done, at| if at - done <= PAUSE { done.max(at) } else { done });
        let settled =
            rollout.events.iter().map(|(mark, _)| mark.at).rfind(|at| *at <= done + MARGIN);
        let end = done.max(settled.unwrap_or(done)).min(*asked.end());
        Some(Self { start, end })
    }
}

/// When pods or processes stopped. A coordinator or a controller is asked only if they do not tell.
fn stops(rollout: &Rollout, history: &History) -> Vec<Micros> {
    let mut stops: Vec<Micros> = rollout.pods.iter().filter_map(|pod| pod.deleted).collect();
    stops.extend(rollout.processes.rows().iter().filter_map(|process| process.stops));
    let deaths = history
        .steps
        .iter()
        .filter(|(.., step)| matches!(step, Step::Opens(Trigger::Crash | Trigger::ForcedKill, _)));
    stops.extend(deaths.map(|&(at, ..)| at));
    // A new revision that never becomes Ready stops no pod.
    let oldest = |workload: &str| {
        rollout.pods.iter().find(|pod| pod.workload == workload)?.revision.as_ref()
    };
    for workload in rollout.tiers.keys() {
        let old = oldest(workload);
        let new = rollout.pods.iter().filter(|pod| {
            pod.workload == *workload && old.is_some() && pod.revision.as_ref() != old
        });
        stops.extend(new.filter_map(|pod| pod.created));
    }
    if stops.is_empty() {
        let is_stop = |what| {
            matches!(
                what,
                What::MemberLeaves
                    | What::MemberExpires
                    | What::BrokerStops(_)
                    | What::BrokerExpires(_)
            )
        };
        stops.extend(
            rollout.events.iter().filter(|(mark, _)| is_stop(mark.what)).map(|(mark, _)| mark.at),
        );
    }
    stops
}

/// Signs that the rollout began before the `first` stop that was logged, with a member whose log is missing.
fn unlogged_stops(
    rollout: &Rollout,
    history: &History,
    first: Micros,
) -> impl Iterator<Item = Micros> {
    let leaves = rollout.events.iter().filter(|(mark, _)| mark.what == What::MemberLeaves);
    let signs = leaves.map(|(mark, _)| mark.at).chain(history.inherited.iter().copied());
    signs.filter(move |at| rollout.pods.is_empty() && first - at <= MARGIN)
}

/// When the pods and processes began that were started to replace others, before the `first` stop.
fn surges(rollout: &Rollout, first: Micros) -> impl Iterator<Item = Micros> {
    let deleted =
        rollout.pods.iter().filter(|pod| pod.deleted >= Some(first) && pod.created < Some(first));
    let settled = deleted.filter_map(|pod| pod.ready.or(pod.created)).max();
    // Where revisions are known, they have told already.
    let is_unlabelled = |workload: &str| {
        rollout.pods.iter().any(|pod| pod.workload == workload && pod.revision.is_none())
    };
    let has_old = |workload: &str| {
        rollout.pods.iter().any(|pod| pod.workload == workload && pod.deleted.is_some())
    };
    let unsure: Vec<&String> =
        rollout.tiers.keys().filter(|name| is_unlabelled(name) || !has_old(name)).collect();
    let pods = rollout.pods.iter().filter(move |pod| {
        pod.deleted.is_none() && pod.created > settled && unsure.contains(&&pod.workload)
    });

    let unwatched = || {
        rollout
            .processes
            .rows()
            .iter()
            .filter(|process| process.role.is_some() && rollout.pods.is_empty())
    };
    let stopped = unwatched()
        .filter(move |process| process.stops >= Some(first) && process.first_seen < first);
    let serving = stopped
        .map(|process| process.first_read.or(process.serves).unwrap_or(process.first_seen))
        .max();
    let processes = unwatched().filter(move |process| {
        process.stops.is_none() && serving.is_some() && process.serves > serving
    });

    let is_alone = rollout.pods.is_empty() && unwatched().all(|process| process.stops.is_none());
    let joins = rollout
        .events
        .iter()
        .filter(move |(mark, _)| is_alone && mark.what == What::MemberJoinsStableGroup);
    let starts =
        pods.filter_map(|pod| pod.created).chain(processes.map(|process| process.first_seen));
    starts.chain(joins.map(|(mark, _)| mark.at)).filter(move |at| first - at <= MARGIN)
}
