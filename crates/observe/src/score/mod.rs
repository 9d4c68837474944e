//! Posts a rollout to the ledger, and keeps only the scores that the files can show.

mod bundles;
mod counts;
mod coverage;
mod history;
mod partitions;
mod period;
mod pods;

use std::collections::{BTreeMap, BTreeSet};

use rollcast_engine::{Span, Time};
use rollcast_ledger::{Ledger, Metric, Metrics, OwnerId, Scores, Timeline, Trigger};

use self::history::{Doubt, History, Step};
pub(crate) use self::period::Period;
pub(crate) use self::pods::is_whole;
use crate::read::marks::{NameId, Role};
use crate::read::stamp::Micros;
use crate::rollout::{MAIN, Rollout};
use crate::scope::Scope;

/// What follows from who served each unit and when. The rest needs the traffic, which no log has.
const OF_WINDOWS: [Metric; 7] = [
    Metric::DowntimeSeconds,
    Metric::UnavailableSeconds,
    Metric::MaxOutageSeconds,
    Metric::Outages,
    Metric::PeakUnavailableFraction,
    Metric::Moves,
    Metric::MaxMovesPerUnit,
];

/// The settings that a score's definition depends on.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) outage_gap: Span,
    pub(crate) min_ready: Micros,
}

pub(crate) struct Scored {
    pub(crate) period: Period,
    pub(crate) scores: Scores,
    pub(crate) timeline: Timeline,
}

/// `None` if no pod stopped.
pub(crate) fn score(
    rollout: &Rollout,
    scope: &Scope,
    rules: Rules,
    warnings: &mut Vec<String>,
) -> Option<Scored> {
    let mut history =
        if rollout.is_pulsar { bundles::history(rollout) } else { partitions::history(rollout) };
    let period = Period::find(rollout, &history, scope, warnings)?;
    let mut is_shown =
        !history.steps.is_empty() && coverage::check(rollout, &history, period, warnings);
    if is_shown && rolls_kafka_brokers(rollout, period) {
        warnings.push("outages are not scored, since consumers do not log how long a broker's restart held them up".into());
        is_shown = false;
    }

    let mut ledger = Ledger::new(rules.outage_gap, true);
    let owners = pods::draw(rollout, period, ledger.timeline().expect("it keeps one"));
    if is_shown {
        history.steps.sort_by_key(|&(at, ..)| at);
        post(rollout, &history, period, &owners, &mut ledger);
    }
    counts::note(rollout, period, &mut ledger);
    let (mut scores, timeline) = ledger.finish(period.time(period.end));

    let shown = |all: &Metrics| {
        let mut metrics = Metrics::default();
        all.iter()
            .filter(|(metric, _)| is_shown && OF_WINDOWS.contains(metric))
            .for_each(|(metric, value)| metrics.set(metric, value));
        metrics
    };
    scores.metrics = shown(&scores.metrics);
    scores.groups.iter_mut().for_each(|group| group.metrics = shown(&group.metrics));
    pods::score(rollout, period, rules.min_ready, &mut scores.metrics);
    let counts = [
        (Metric::Rebalances, counts::rebalances(rollout, period)),
        (Metric::LeaderMoves, counts::leader_moves(rollout, period)),
    ];
    for (metric, count) in counts {
        count.into_iter().for_each(|count| scores.metrics.set(metric, count.into()));
    }
    let mut timeline = timeline.expect("it keeps one");
    // An outage that lasts to the end of a timeline reads as one that never ended.
    if history
        .doubts
        .iter()
        .all(|&(at, _, doubt)| doubt != Doubt::NoLaterOwner || !period.holds(at))
    {
        timeline.end += Span::from_secs(1);
    }
    Some(Scored { period, scores, timeline })
}

fn rolls_kafka_brokers(rollout: &Rollout, period: Period) -> bool {
    let stops = |at: Option<Micros>| at.is_some_and(|at| period.holds(at));
    let mut processes = rollout.processes.rows().iter();
    processes.any(|process| process.role == Some(Role::KafkaBroker) && stops(process.stops))
        || !rollout.is_pulsar
            && rollout.pods.iter().any(|pod| rollout.tier_of(pod) != MAIN && stops(pod.deleted))
}

/// `history` is in order.
fn post(
    rollout: &Rollout,
    history: &History,
    period: Period,
    owners: &BTreeMap<&str, OwnerId>,
    ledger: &mut Ledger,
) {
    let steps = &history.steps[..history.steps.partition_point(|(at, ..)| *at <= period.end)];
    let (earlier, steps) = steps.split_at(steps.partition_point(|(at, ..)| *at < period.start));
    // Each unit's owner at the start, and the opening of a window that is still open then.
    let mut starts: BTreeMap<NameId, (Option<OwnerId>, Option<Step>)> =
        steps.iter().map(|&(_, unit, _)| (unit, (None, None))).collect();
    for &(_, unit, step) in earlier {
        let (owner, opening) = starts.entry(unit).or_default();
        match step {
            Step::Served(process) => *owner = Some(owners[rollout.name_of(process)]),
            Step::Opens(..) => *opening = Some(step),
            Step::Closes => *opening = None,
            Step::Waits(..) => {}
        }
    }
    // A topic that was given up long ago, and never read again, is no part of this rollout.
    let is_active: BTreeSet<NameId> = steps.iter().map(|&(_, unit, _)| unit).collect();
    starts.retain(|unit, (_, opening)| opening.is_none() || is_active.contains(unit));

    let mut names: Vec<(&str, &str, NameId)> = starts
        .keys()
        .map(|&unit| {
            let name = &*rollout.marks.names[unit];
            (
                name.rsplit_once(if rollout.is_pulsar { '/' } else { '-' })
                    .map_or(name, |(group, _)| group),
                name,
                unit,
            )
        })
        .collect();
    names.sort_by_key(|&(group, name, _)| (group, name.len(), name));
    let mut units = BTreeMap::new();
    for members in names.chunk_by(|a, b| a.0 == b.0) {
        let group = ledger.add_group(members[0].0.into());
        for &(_, name, unit) in members {
            let id = ledger.add_unit(Time::ZERO, group, 0.0, starts[&unit].0, || name.into());
            units.insert(unit, (id, Trigger::Shutdown));
        }
    }
    let still_open =
        starts.iter().filter_map(|(&unit, &(_, opening))| Some((period.start, unit, opening?)));
    for (at, unit, step) in still_open.chain(steps.iter().copied()) {
        let (now, (id, reason)) =
            (period.time(at), units.get_mut(&unit).expect("every unit was added"));
        match step {
            Step::Opens(trigger, cause) => {
                *reason = trigger;
                ledger.open(now, *id, trigger, cause);
            }
            Step::Waits(cause, unserved) => ledger.update(now, *id, unserved, cause),
            Step::Closes => _ = ledger.close(now, *id),
            Step::Served(process) => {
                _ = ledger.serve(now, *id, owners[rollout.name_of(process)], *reason)
            }
        }
    }
}
