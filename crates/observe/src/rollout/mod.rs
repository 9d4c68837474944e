//! The recording put in order: one clock, one group, and who wrote each mark.

mod clocks;
mod processes;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};

use rollcast_document::{Diagnostic, suggest};
use rollcast_engine::Table;

pub(crate) use self::processes::{Process, ProcessId, middle};
pub(crate) use self::workloads::{Expected, MAIN, Tier};
use crate::read::Recording;
use crate::read::marks::{LogId, Mark, Marks, NameId, Role, What};
use crate::read::pods::Pod;
use crate::scope::Scope;
use crate::words::some_of;

pub(crate) struct Rollout {
    pub(crate) marks: Marks,
    /// The marks in order, each with its process.
    pub(crate) events: Vec<(Mark, ProcessId)>,
    pub(crate) processes: Table<ProcessId, Process>,
    /// The pod that wrote each log.
    pub(crate) pod_names: Table<LogId, String>,
    /// Oldest first.
    pub(crate) pods: Vec<Pod>,
    pub(crate) tiers: BTreeMap<String, Tier>,
    pub(crate) is_watched: bool,
    pub(crate) is_pulsar: bool,
}

impl Rollout {
    pub(crate) fn of(
        recording: &Recording,
        scope: &Scope,
        expected: &Expected,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Diagnostic> {
        let (mut marks, mut pods) = (recording.marks.clone(), recording.pods.all());
        let known: BTreeSet<&str> = pods.iter().map(|pod| &*pod.name).collect();
        let mut pod_names = Table::default();
        for log in marks.logs.rows() {
            pod_names.push(workloads::pod_name(log, &known));
        }
        if let Some(wanted) = &scope.workload {
            keep_workload(&mut pods, wanted)?;
        }
        let is_pulsar = marks.logs.rows().iter().any(|log| log.role == Some(Role::PulsarBroker));
        let is_pulsar = is_pulsar
            || expected.is_pulsar
            || pods.iter().any(|pod| pod.workload.contains("pulsar"));
        let expected = &Expected { is_pulsar, ..expected.clone() };
        let tiers = workloads::choose(&pods, (&marks.logs, &pod_names), expected, warnings);
        pods.retain(|pod| tiers.contains_key(&pod.workload));

        let mut sorted = marks.sorted();
        clocks::align(&mut marks, &mut sorted, (&pod_names, &pods), warnings);
        if let Some(group) = choose_group(&marks, &sorted, scope, expected, warnings)? {
            keep_group(&marks, &mut sorted, group);
        }
        let (mut processes, authors) = processes::split(&marks, &sorted);
        let mut namesakes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        pods.iter()
            .enumerate()
            .for_each(|(index, pod)| namesakes.entry(&pod.name).or_default().push(index));
        for process in processes.rows_mut() {
            process.find_container(
                namesakes.get(&*pod_names[process.log]).map_or(&[], Vec::as_slice),
                &pods,
            );
        }
        let events = sorted.into_iter().zip(authors).collect();
        Ok(Self {
            marks,
            events,
            processes,
            pod_names,
            pods,
            tiers,
            is_watched: recording.pods.is_watched,
            is_pulsar,
        })
    }

    pub(crate) fn name_of(&self, process: ProcessId) -> &str {
        &self.pod_names[self.processes[process].log]
    }

    pub(crate) fn tier_of(&self, pod: &Pod) -> Tier {
        self.tiers[&pod.workload]
    }

    /// The marks in the logs of `role`.
    pub(crate) fn events_of(&self, role: Role) -> impl Iterator<Item = (Mark, ProcessId)> + Clone {
        self.events
            .iter()
            .copied()
            .filter(move |(_, process)| self.processes[*process].role == Some(role))
    }
}

fn keep_workload(pods: &mut Vec<Pod>, wanted: &str) -> Result<(), Diagnostic> {
    if !pods.is_empty() && !pods.iter().any(|pod| pod.is_of(wanted)) {
        let known: BTreeSet<&str> = pods.iter().map(|pod| &*pod.workload).collect();
        return Err(Diagnostic::new(format!("no pod belongs to a workload `{wanted}`"))
            .with_hint(suggest(wanted, known)));
    }
    pods.retain(|pod| pod.is_of(wanted));
    Ok(())
}

/// The group that was asked for, or else the scenario's, or else the one whose members tell most.
fn choose_group(
    marks: &Marks,
    sorted: &[Mark],
    scope: &Scope,
    expected: &Expected,
    warnings: &mut Vec<String>,
) -> Result<Option<NameId>, Diagnostic> {
    let mut counts: BTreeMap<NameId, (usize, usize)> = BTreeMap::new();
    for client in sorted.iter().map(|mark| &marks.clients[mark.client]) {
        if let Some(group) = client.group {
            let (by_members, by_coordinator) = counts.entry(group).or_default();
            *if client.is_coordinator { by_coordinator } else { by_members } += 1;
        }
    }
    let name = |group: &NameId| &*marks.names[*group];
    let find = |wanted: &str| counts.keys().copied().find(|group| name(group) == wanted);
    if let Some(wanted) = &scope.group {
        let unknown = || {
            Diagnostic::new(format!("no log tells of a group `{wanted}`"))
                .with_hint(suggest(wanted, counts.keys().map(name)))
        };
        return find(wanted).map(Some).ok_or_else(unknown);
    }
    if let Some(group) = expected.group.as_deref().and_then(find) {
        return Ok(Some(group));
    }
    let Some((best, &(by_members, _))) = counts.iter().max_by_key(|(_, count)| **count) else {
        return Ok(None);
    };
    let rivals =
        counts.iter().filter(|(group, count)| *group != best && (count.0 > 0 || by_members == 0));
    let rivals = some_of(rivals.map(|(group, _)| name(group)));
    if !rivals.is_empty() {
        warnings.push(format!(
            "this scores the group {}; the logs also tell of {rivals}, and --group chooses one",
            name(best)
        ));
    }
    Ok(Some(*best))
}

fn keep_group(marks: &Marks, sorted: &mut Vec<Mark>, group: NameId) {
    let is_foreign = |mark: &Mark| marks.clients[mark.client].group.is_some_and(|own| own != group);
    let mixed: BTreeSet<LogId> =
        sorted.iter().filter(|mark| is_foreign(mark)).map(|mark| marks.log_of(mark)).collect();
    // Where a line does not name its consumer, it is ours if our consumer was just given that partition.
    let mut assigned = BTreeSet::new();
    sorted.retain(|mark| {
        let log = marks.log_of(mark);
        match mark.what {
            _ if is_foreign(mark) => false,
            What::Acquires(unit) => {
                assigned.insert((log, unit));
                true
            }
            What::Reads(unit)
                if marks.clients[mark.client].group.is_none() && mixed.contains(&log) =>
            {
                assigned.remove(&(log, unit))
            }
            _ => true,
        }
    });
}
