//! Each pod's life, from a watch, a list, or events.

use std::collections::BTreeMap;

use super::objects::{Container, Object, Reference};
use super::stamp::{self, Micros, SECOND, is_pod_name};

const SIDECARS: [&str; 4] = ["istio-proxy", "linkerd-proxy", "envoy", "vault-agent"];
const SIGKILLED: i32 = 137;

/// One pod object. A time that is `None` was not seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pod {
    pub(crate) name: String,
    /// Its StatefulSet or Deployment, or else its own name.
    pub(crate) workload: String,
    pub(crate) strimzi_cluster: Option<String>,
    pub(crate) revision: Option<String>,
    /// The application's container.
    pub(crate) container: String,
    /// Whether a watch or a list showed it, and not events alone.
    pub(crate) has_status: bool,
    pub(crate) created: Option<Micros>,
    /// Each run of the container, by the stamp of its start: when it started, and when it exited.
    pub(crate) runs: BTreeMap<Micros, (Micros, Option<Micros>)>,
    /// When it was first seen Ready.
    pub(crate) ready: Option<Micros>,
    /// The last change of its Ready condition, and whether that holds.
    pub(crate) readiness: Option<(Micros, bool)>,
    pub(crate) deleted: Option<Micros>,
    /// Whether its grace period ran out, if its end was seen.
    pub(crate) was_killed: Option<bool>,
    pub(crate) gone: Option<Micros>,
    /// Whether a watch told of its removal, which may come with no time.
    is_removed: bool,
    pub(crate) probe_period: Option<Micros>,
    /// How long its preStop hook takes, if that can be told.
    pub(crate) pre_stop: Option<Micros>,
}

impl Pod {
    pub(crate) fn started(&self) -> Option<Micros> {
        self.runs.values().next().map(|&(started, _)| started)
    }

    pub(crate) fn exited(&self) -> Option<Micros> {
        self.runs.values().next_back()?.1
    }

    /// Whether it belongs to `workload`, to a pool that replaces it, such as `workload-v2`, or to
    /// a Strimzi cluster of that name.
    pub(crate) fn is_of(&self, workload: &str) -> bool {
        let is_pool = |rest: &str| {
            rest.strip_prefix("-v").is_some_and(|number| number.parse::<u32>().is_ok())
        };
        self.workload.strip_prefix(workload).is_some_and(|rest| rest.is_empty() || is_pool(rest))
            || self.strimzi_cluster.as_deref() == Some(workload)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.readiness.is_some_and(|(_, holds)| holds)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Pods {
    /// By uid, since a StatefulSet reuses names.
    pub(crate) seen: BTreeMap<String, Pod>,
    /// What events tell of each name: its workload, and its last creation and deletion.
    told: BTreeMap<String, (String, Option<Micros>, Option<Micros>)>,
    /// Whether any came from a watch, which misses no deletion.
    pub(crate) is_watched: bool,
}

impl Pods {
    /// Takes what kubectl printed at `arrived`. Returns whether it held a pod or an event.
    pub(super) fn take(&mut self, object: &Object, arrived: Option<Micros>) -> bool {
        if let Some(inner) = &object.object {
            if inner.kind.as_deref() != Some("Pod") {
                return self.take(inner, arrived);
            }
            self.is_watched = true;
            self.pod(inner, object.change.as_deref() == Some("DELETED"), arrived);
        } else if let Some(items) = &object.items {
            return items.iter().filter(|item| self.take(item, None)).count() > 0;
        } else if let Some(about) = &object.involved_object {
            self.event(object, about);
        } else if object
            .kind
            .as_deref()
            .map_or(!object.spec.containers.is_empty(), |kind| kind == "Pod")
        {
            self.pod(object, false, arrived);
        } else {
            return false;
        }
        true
    }

    pub(crate) fn len(&self) -> usize {
        self.seen.len() + self.told.len()
    }

    fn pod(&mut self, object: &Object, is_gone: bool, arrived: Option<Micros>) {
        let meta = &object.metadata;
        let owner = meta.owner_references.first();
        if !is_pod_name(&meta.name) || owner.is_some_and(|owner| owner.kind == "Job") {
            return;
        }
        let stamped = |text: &Option<String>| Some(stamp::parse(text.as_deref()?)?.at);
        // Kubernetes drops the fraction of a second, which the time of arrival gives back.
        let refine =
            |at: Micros| arrived.filter(|now| (at..at + SECOND).contains(now)).unwrap_or(at);
        let time = |text: &Option<String>| stamped(text).map(refine);

        let key = format!("{} {} {:?}", meta.name, meta.uid, meta.creation_timestamp);
        let pod = self.seen.entry(key).or_insert_with(|| described(object));
        pod.created = pod.created.or(time(&meta.creation_timestamp));
        let grace = Micros::from(meta.deletion_grace_period_seconds.unwrap_or(0)) * SECOND;
        let deleted = stamped(&meta.deletion_timestamp).map(|deadline| deadline - grace);
        if let Some(at) = deleted.filter(|at| pod.deleted.is_none_or(|known| at + SECOND <= known))
        {
            pod.deleted = Some(refine(at));
        }
        let status =
            object.status.container_statuses.iter().find(|status| status.name == pod.container);
        let states = status.into_iter().flat_map(|status| [&status.last_state, &status.state]);
        for run in states.filter_map(|state| state.running.as_ref().or(state.terminated.as_ref())) {
            let Some(start) = stamped(&run.started_at) else { continue };
            let (_, exited) = pod.runs.entry(start).or_insert((refine(start), None));
            *exited = exited.or(time(&run.finished_at));
        }
        if let Some(end) =
            status.and_then(|status| status.state.terminated.as_ref()).filter(|_| deleted.is_some())
        {
            pod.was_killed =
                Some(end.exit_code == SIGKILLED && end.reason.as_deref() != Some("OOMKilled"));
        }
        let ready = object.status.conditions.iter().find(|condition| condition.kind == "Ready");
        if let Some((at, holds)) = ready
            .and_then(|ready| Some((stamped(&ready.last_transition_time)?, ready.status == "True")))
        {
            if pod.readiness.is_none_or(|(known, _)| at >= known) {
                pod.readiness = Some((at, holds));
            }
            if holds && pod.ready.is_none_or(|known| at + SECOND <= known) {
                pod.ready = Some(refine(at));
            }
        }
        // The kubelet's own, last delete has a grace of 0, and stamps the pod anew.
        let last_delete =
            deleted.filter(|_| meta.deletion_grace_period_seconds == Some(0)).map(refine);
        pod.is_removed |= is_gone;
        if pod.is_removed || last_delete.is_some() {
            let gone = last_delete.max(pod.exited()).or(arrived).or(pod.deleted);
            pod.gone = pod.gone.or(gone);
            pod.deleted = pod.deleted.or(pod.gone);
        }
    }

    /// Equal events merge and keep their last time, which is this rollout's.
    fn event(&mut self, event: &Object, about: &Reference) -> Option<()> {
        let at = stamp::parse(event.last_timestamp.as_deref().or(event.event_time.as_deref())?)?.at;
        let is_creation = match event.reason.as_deref()? {
            "SuccessfulCreate" => true,
            "SuccessfulDelete" => false,
            _ => return None,
        };
        let message = event.message.as_deref().filter(|_| about.kind != "Job")?;
        let (_, rest) = message.split_once("pod: ").or_else(|| message.split_once(" Pod "))?;
        let name = rest.split(' ').next().filter(|name| is_pod_name(name))?;
        let (workload, created, deleted) = self.told.entry(name.into()).or_default();
        *workload = workload_of(about)?;
        let time = if is_creation { created } else { deleted };
        *time = Some(at).max(*time);
        Some(())
    }

    /// Every pod: those that were seen, and those that only events tell of.
    pub(crate) fn all(&self) -> Vec<Pod> {
        let mut pods: Vec<Pod> = self.seen.values().cloned().collect();
        let mut namesakes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        self.seen
            .values()
            .enumerate()
            .for_each(|(index, pod)| namesakes.entry(&pod.name).or_default().push(index));
        for (name, (workload, created, deleted)) in &self.told {
            let seen = namesakes.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            let blank = Pod { name: name.clone(), workload: workload.clone(), ..Pod::default() };
            let is_reborn = deleted.is_some() && created >= deleted;
            if let Some(at) = *deleted {
                match seen.iter().rfind(|&&index| pods[index].created < Some(at - SECOND)) {
                    Some(&index) => pods[index].deleted = pods[index].deleted.or(*deleted),
                    None => pods.push(Pod {
                        created: created.filter(|_| !is_reborn),
                        deleted: *deleted,
                        ..blank.clone()
                    }),
                }
            }
            if let Some(at) = created.filter(|_| is_reborn || deleted.is_none())
                && !seen.iter().any(|&index| pods[index].created >= Some(at - 2 * SECOND))
            {
                pods.push(Pod { created: Some(at), ..blank });
            }
        }
        pods.sort_by(|a, b| (a.created, &a.name).cmp(&(b.created, &b.name)));
        // A name is free again only once its pod is gone.
        let mut successors: BTreeMap<String, Option<Micros>> = BTreeMap::new();
        for pod in pods.iter_mut().rev() {
            pod.gone = pod.gone.or(successors.insert(pod.name.clone(), pod.created).flatten());
            pod.deleted = pod.deleted.or(pod.gone);
        }
        pods
    }
}

/// What never changes about a pod.
fn described(object: &Object) -> Pod {
    let (meta, containers) = (&object.metadata, &object.spec.containers);
    let named = containers
        .iter()
        .find(|container| Some(&container.name) == meta.annotations.default_container.as_ref());
    let container = named.or_else(|| {
        containers.iter().find(|container| !SIDECARS.contains(&container.name.as_str()))
    });
    let probe = container.and_then(|container| {
        container.startup_probe.as_ref().or(container.readiness_probe.as_ref())
    });
    let revision = ["controller-revision-hash", "pod-template-hash"]
        .iter()
        .find_map(|&label| meta.labels.get(label));
    Pod {
        name: meta.name.clone(),
        workload: meta
            .owner_references
            .first()
            .and_then(workload_of)
            .unwrap_or_else(|| meta.name.clone()),
        strimzi_cluster: meta
            .labels
            .get("strimzi.io/cluster")
            .filter(|_| meta.labels.contains_key("strimzi.io/pool-name"))
            .cloned(),
        revision: revision.cloned(),
        container: container.map(|container| container.name.clone()).unwrap_or_default(),
        has_status: true,
        probe_period: probe.map(|probe| Micros::from(probe.period_seconds.unwrap_or(10)) * SECOND),
        pre_stop: container.and_then(pre_stop).map(|seconds| Micros::from(seconds) * SECOND),
        ..Pod::default()
    }
}

/// A ReplicaSet has its Deployment's name, and a hash.
fn workload_of(owner: &Reference) -> Option<String> {
    let name = owner
        .name
        .rsplit_once('-')
        .filter(|_| owner.kind == "ReplicaSet")
        .map_or(&*owner.name, |(name, _)| name);
    is_pod_name(name).then(|| name.into())
}

fn pre_stop(container: &Container) -> Option<u32> {
    let Some(hook) = &container.lifecycle.pre_stop else { return Some(0) };
    if let Some(sleep) = &hook.sleep {
        return Some(sleep.seconds);
    }
    let command = hook.exec.as_ref()?.command.join(" ");
    let script = command.split_once(" -c ").map_or(&*command, |(_, script)| script);
    script
        .trim_start_matches("/usr")
        .trim_start_matches("/bin/")
        .strip_prefix("sleep ")?
        .trim()
        .trim_end_matches('s')
        .parse()
        .ok()
}
