//! A run as the page's script plays it. Units are counted and not named, so that ten thousand of
//! them weigh little more than a hundred.

use std::collections::BTreeMap;

use rollcast_engine::{Id, Time};
use rollcast_ledger::timeline::PodState;
use rollcast_ledger::{Cause, TierId, Timeline, UnitId};
use serde::Serialize;

use crate::document::printable;
use crate::shown_run::{RunKind, ShownRun};
use crate::story;
use crate::timeline::{Holdup, holdups, reason, rollout_end, shown_end};
use crate::words::Nouns;

/// Time gets coarser until a list is this short,
const MOST_ROWS: usize = 12_000;
/// but a run keeps at least this many moments.
const FEWEST_MOMENTS: i64 = 600;
const MOST_EVENTS: usize = 1_500;
/// The namespaces or topics past these go by one name.
const MOST_GROUPS: usize = 12;
const NO_POD: i64 = -1;

/// The `Run` of `replay.js`, which describes each list.
#[derive(Serialize)]
pub(super) struct Playback {
    variant: String,
    kind: RunKind,
    run: u32,
    end: i64,
    rolled: i64,
    unit: String,
    tiers: Vec<String>,
    pods: Vec<(String, usize)>,
    groups: Vec<String>,
    reasons: Vec<(String, bool)>,
    states: Vec<(i64, usize, &'static str, u32)>,
    moves: Vec<Vec<i64>>,
    cuts: Vec<Vec<i64>>,
    events: Vec<(i64, String)>,
}

/// What holds a unit up. Of several at once, the least is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hindrance {
    only_slows: bool,
    cause: Cause,
    tier: TierId,
}

#[derive(Clone, Copy)]
enum Change {
    Owner(i64),
    Begins(Hindrance),
    Ends(Hindrance),
}

/// When a count changed, what it counts, and by how much.
type Delta<const N: usize> = (i64, [i64; N], i64);

impl Playback {
    pub(super) fn of(shown: &ShownRun) -> Self {
        let (timeline, forecast) = (&shown.replay.timeline, &shown.replay.forecast);
        let nouns = Nouns::of(forecast);
        let end = (shown_end(timeline).ceil() * 1e3) as i64;
        let Counts { moves, cuts, holdups } = Counts::of(timeline);
        let (cuts, tick) = coarsen(&cuts, end);

        let mut groups: Vec<String> =
            forecast.variants[0].namespaces.keys().map(|name| printable(name)).collect();
        groups.truncate(MOST_GROUPS);
        groups.resize(MOST_GROUPS + 1, format!("other {}s", nouns.group));
        let named = |holdup: &Hindrance| {
            (printable(&reason(timeline, holdup.cause, holdup.tier)), !holdup.only_slows)
        };
        let pods = timeline.pod_names.iter();
        let tier_of = |pod| {
            let place =
                timeline.tiers.iter().position(|(tier, _)| *tier == timeline.pod_tiers[pod]);
            place.expect("a pod's tier is listed")
        };
        let states = timeline.pods.iter().map(|change| {
            (millis(change.at), change.name.index(), state_name(change.state), change.revision)
        });
        let events = story::landmarks(&shown.replay).into_iter().take(MOST_EVENTS);
        Self {
            variant: printable(&forecast.variants[0].name),
            kind: shown.kind,
            run: shown.replay.run,
            end,
            rolled: end.min((rollout_end(timeline) * 1e3) as i64),
            unit: nouns.unit.to_owned(),
            tiers: timeline.tiers.iter().map(|(_, name)| printable(name)).collect(),
            pods: pods.map(|(id, name)| (printable(name), tier_of(id))).collect(),
            groups,
            reasons: holdups.iter().map(named).collect(),
            states: states.collect(),
            moves: merge(&moves, tick),
            cuts,
            events: events.map(|(at, text)| (ceil(millis(at), tick), printable(&text))).collect(),
        }
    }
}

#[derive(Default)]
struct Counts {
    /// By the pods that units left and reached.
    moves: Vec<Delta<2>>,
    /// By pod, group and place in `holdups`.
    cuts: Vec<Delta<3>>,
    holdups: Vec<Hindrance>,
}

impl Counts {
    fn of(timeline: &Timeline) -> Self {
        let mut counts = Self::default();
        let mut units = vec![(NO_POD, Vec::new()); timeline.units.len()];
        for (at, unit, change) in changes(timeline) {
            let (at, (owner, holdups)) = (millis(at), &mut units[unit.index()]);
            let group = timeline.units[unit].group.index().min(MOST_GROUPS) as i64;
            counts.cut(at, *owner, group, holdups, -1);
            match change {
                Change::Owner(next) if next == *owner => {}
                Change::Owner(next) => {
                    counts.moves.push((at, [std::mem::replace(owner, next), next], 1));
                }
                Change::Begins(holdup) => holdups.push(holdup),
                Change::Ends(holdup) => {
                    let place = holdups.iter().position(|other| *other == holdup);
                    holdups.swap_remove(place.expect("it began before it ended"));
                }
            }
            counts.cut(at, *owner, group, holdups, 1);
        }
        counts
    }

    fn cut(&mut self, at: i64, pod: i64, group: i64, holdups: &[Hindrance], by: i64) {
        let Some(holdup) = holdups.iter().min() else { return };
        let place = self.holdups.iter().position(|known| known == holdup).unwrap_or_else(|| {
            self.holdups.push(*holdup);
            self.holdups.len() - 1
        });
        self.cuts.push((at, [pod, group, place as i64], by));
    }
}

fn changes(timeline: &Timeline) -> Vec<(Time, UnitId, Change)> {
    let owners = timeline.ownership.iter();
    let mut changes: Vec<_> =
        owners.map(|o| (o.at, o.unit, Change::Owner(o.owner.index() as i64))).collect();
    let retired = timeline.units.iter().filter_map(|(id, unit)| Some((unit.retired?, id)));
    changes.extend(retired.map(|(at, unit)| (at, unit, Change::Owner(NO_POD))));
    for Holdup { unit, from, to, only_slows, cause, tier, .. } in holdups(timeline) {
        let holdup = Hindrance { only_slows, cause, tier };
        changes.push((from, unit, Change::Begins(holdup)));
        // What lasts to the end of the run has not ended.
        changes.extend((to < timeline.end).then_some((to, unit, Change::Ends(holdup))));
    }
    changes.sort_by_key(|(at, ..)| *at);
    changes
}

/// The rows of `deltas` at the finest tick that keeps them few, and that tick.
fn coarsen<const N: usize>(deltas: &[Delta<N>], end: i64) -> (Vec<Vec<i64>>, i64) {
    let mut tick = 1;
    loop {
        let rows = merge(deltas, tick);
        if rows.len() <= MOST_ROWS || 4 * tick * FEWEST_MOMENTS > end {
            return (rows, tick);
        }
        tick *= 4;
    }
}

/// Each change moves to the next tick, so that the counts are true at every tick.
fn merge<const N: usize>(deltas: &[Delta<N>], tick: i64) -> Vec<Vec<i64>> {
    let mut sums: BTreeMap<(i64, [i64; N]), i64> = BTreeMap::new();
    for (at, key, by) in deltas {
        *sums.entry((ceil(*at, tick), *key)).or_default() += by;
    }
    let changed = sums.into_iter().filter(|(_, sum)| *sum != 0);
    changed.map(|((at, key), sum)| [&[at], &key[..], &[sum]].concat()).collect()
}

fn ceil(at: i64, tick: i64) -> i64 {
    (at + tick - 1) / tick * tick
}

fn millis(at: Time) -> i64 {
    (at.as_secs_f64() * 1e3).round().max(0.0) as i64
}

fn state_name(state: PodState) -> &'static str {
    match state {
        PodState::Scheduling => "scheduling",
        PodState::Starting => "starting",
        PodState::Ready => "ready",
        PodState::Stopping => "stopping",
        PodState::Paused => "paused",
        PodState::Down => "down",
        PodState::Gone => "gone",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_gets_short_and_still_adds_up() {
        let deltas: Vec<Delta<1>> = (0..200_000).map(|at| (at * 3, [at % 2], 1)).collect();
        let (rows, tick) = coarsen(&deltas, 600_000);

        assert!(rows.len() <= MOST_ROWS && tick <= 1000);
        assert_eq!(rows.iter().map(|row| row[2]).sum::<i64>(), 200_000);
    }
}
