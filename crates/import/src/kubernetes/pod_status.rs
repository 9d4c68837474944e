use rollcast_document::Node;

use super::Workload;
use crate::Import;
use crate::samples::Samples;

/// A pod that turned Ready later than this after its start had been unready in between.
const LONGEST_START_SECONDS: f64 = 1_800.0;

impl Workload<'_> {
    /// Measures scheduling and start-up on the pods whose container never restarted.
    pub(super) fn write_start_times(&self, import: &mut Import) {
        let (mut schedule, mut startup) = (Samples::default(), Samples::default());
        // With no probe a container is Ready at once, which says nothing of its application.
        let is_probed =
            ["readinessProbe", "startupProbe"].iter().any(|key| self.container.get(key).is_some());
        for pod in self.pods() {
            let Some(started) = self.first_start(pod) else { continue };
            if let Some(seconds) =
                seconds_between(pod.at("metadata.creationTimestamp"), Some(started))
            {
                schedule.add(seconds, &started.origin);
            }
            let is_ready = |condition: &&Node| {
                condition.text_at("type") == Some("Ready")
                    && condition.get("status").and_then(Node::flag) == Some(true)
            };
            let ready = pod.items_at("status.conditions").iter().find(is_ready);
            let seconds =
                seconds_between(Some(started), ready.and_then(|c| c.get("lastTransitionTime")));
            if let Some(seconds) = seconds.filter(|s| is_probed && *s <= LONGEST_START_SECONDS) {
                startup.add(seconds, &started.origin);
            }
        }
        schedule.write("kubernetes.timing.schedule", "pod created to container started", import);
        startup.write(
            &format!("{}.timing.startup", import.system.key()),
            "container started to Ready, which includes the wait for a probe",
            import,
        );
    }

    fn first_start<'p>(&self, pod: &'p Node) -> Option<&'p Node> {
        let statuses = pod.items_at("status.containerStatuses");
        let status = statuses.iter().find(|s| s.text_at("name") == Some(self.container_name()))?;
        let restarts = status.get("restartCount").and_then(Node::number).unwrap_or(0.0);
        status.at("state.running.startedAt").filter(|_| restarts == 0.0)
    }
}

fn seconds_between(from: Option<&Node>, to: Option<&Node>) -> Option<f64> {
    let instant = |node: Option<&Node>| node?.text()?.parse::<jiff::Timestamp>().ok();
    Some(instant(to)?.duration_since(instant(from)?).as_secs_f64())
}
