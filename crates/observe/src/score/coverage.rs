//! Whether the logs are enough to score the outages. A missing log would make them look longer.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{Doubt, History};
use super::period::Period;
use crate::read::marks::NameId;
use crate::read::stamp::SECOND;
use crate::rollout::{MAIN, Rollout};
use crate::words::some_of;

/// Names each gap. Returns whether the outages can be scored in spite of them.
pub(super) fn check(
    rollout: &Rollout,
    history: &History,
    period: Period,
    warnings: &mut Vec<String>,
) -> bool {
    let mut doubts: BTreeMap<Doubt, Vec<NameId>> = BTreeMap::new();
    for &(_, unit, doubt) in history.doubts.iter().filter(|(at, ..)| period.holds(*at)) {
        doubts.entry(doubt).or_default().push(unit);
    }
    let logged: BTreeSet<usize> =
        rollout.processes.rows().iter().filter_map(|process| Some(process.container?.0)).collect();
    let served = rollout.pods.iter().enumerate().filter(|(_, pod)| {
        rollout.tier_of(pod) == MAIN
            && pod.ready.is_some()
            && pod.gone.is_none_or(|at| at > period.start)
    });
    // Logs under other names than the pods' cannot be checked off. A pod that has just started has no line yet.
    let unlogged = served.filter(|(index, pod)| {
        !logged.is_empty() && !logged.contains(index) && pod.ready < Some(period.end)
    });
    let unlogged = some_of(unlogged.map(|(_, pod)| &*pod.name));
    let has_all_logs = rollout.is_watched && !logged.is_empty() && unlogged.is_empty();
    let has_just_begun = |doubt| {
        history.doubts.iter().all(|&(at, _, other)| other != doubt || period.end - at < 10 * SECOND)
    };

    let mut gaps = Vec::new();
    gaps.extend((!unlogged.is_empty()).then(|| format!("a pod named {unlogged} has no log")));
    let mixed = rollout
        .processes
        .rows()
        .iter()
        .filter(|process| process.is_several && process.last_seen >= period.start);
    let mixed = some_of(mixed.map(|process| &*rollout.marks.logs[process.log].file));
    if !mixed.is_empty() {
        warnings.push(format!("outages and moves are not scored, since {mixed} has the lines of several pods: save them with `kubectl logs --prefix`"));
        return false;
    }
    let mut vanished = Vec::new();
    for (doubt, units) in doubts {
        let units = some_of(units.iter().map(|unit| &*rollout.marks.names[*unit]));
        match doubt {
            Doubt::NoEarlierOwner => gaps.push(format!("no log shows who had {units} before")),
            Doubt::NoLaterOwner if has_all_logs || has_just_begun(doubt) && rollout.is_watched => {
                warnings.push(format!("nobody serves {units} when the files end, so those outages may be longer"));
            }
            Doubt::NoLaterOwner => gaps.push(format!("no log shows who took {units} in the end")),
            Doubt::Vanished(process) => vanished.push(rollout.name_of(process)),
            Doubt::TwoOwners => warnings.push(format!(
                "{units} had two owners at once: one had stalled, a log has a hole, or their clocks differ, so the outages may be off"
            )),
        }
    }
    if !vanished.is_empty() {
        let pods = some_of(vanished);
        warnings.push(format!("the log of {pods} ends with no stop, so its outages begin at a guess; a pod watch would tell when it died"));
    }
    if !gaps.is_empty() {
        warnings.push(format!(
            "outages and moves are not scored, since a log is missing or cut short: {}",
            gaps.join("; ")
        ));
    }
    gaps.is_empty()
}
