//! The timings that brokers measure themselves.

use rollcast_document::Origin;

use super::traffic::Traffic;
use crate::files::{Content, Part};
use crate::formats::logs::{Measured, broker_line};
use crate::samples::{Samples, duration};
use crate::{Import, numbered_lines};

#[derive(Default)]
struct Log {
    starts: Samples,
    unloads: Samples,
    /// Each drain's time over its bundles, for logs that lack the lines of single bundles.
    mean_unloads: Samples,
    /// Both phases of each drain.
    drains: Vec<(f64, Origin)>,
    disabling: f64,
}

pub(super) fn write(parts: &[Part], traffic: &Traffic, import: &mut Import) {
    let mut log = Log::default();
    for part in parts.iter().filter(|part| matches!(part.content, Content::BrokerLog)) {
        let source = part.origin.source();
        for (number, line) in numbered_lines(source) {
            if let Some(measured) = broker_line(line) {
                log.add(measured, Origin::new(source, number, 0));
            }
        }
    }
    log.write(import);
    if let Some((seconds, origin)) = &traffic.topic_load {
        import.put("pulsar.timing.topic_load", duration(*seconds), origin).because("the mean");
    }
    if !import.has("pulsar.timing.startup") {
        import.lacks_at(
            "pulsar.timing.startup",
            "start-up times",
            "kubectl get pods -o yaml, or kubectl logs of a broker",
        );
    }
    if !import.has("pulsar.timing.bundle_unload") {
        import.lacks_at(
            "pulsar.timing.bundle_unload",
            "unload and drain times",
            "kubectl logs -f of a broker while it stops",
        );
    }
}

impl Log {
    fn add(&mut self, measured: Measured, origin: Origin) {
        match measured {
            Measured::Start(seconds) => self.starts.add(seconds, &origin),
            // A bundle without topics, such as a heartbeat's, is closed in no time.
            Measured::Unload { topics: 0.0, .. } => {}
            Measured::Unload { seconds, .. } => self.unloads.add(seconds, &origin),
            Measured::Disable(seconds) => self.disabling = seconds,
            Measured::Drain { bundles, seconds } => {
                self.mean_unloads.add(seconds / bundles, &origin);
                self.drains.push((std::mem::take(&mut self.disabling) + seconds, origin));
            }
        }
    }

    fn write(self, import: &mut Import) {
        self.starts.write(
            "pulsar.timing.startup",
            "bootstrap_seconds, which leaves out the JVM's own start",
            import,
        );
        // The extensible manager has handed its bundles over before the drain that is logged.
        if self.unloads.is_empty() && import.text(super::LOAD_MANAGER) != Some("extensible") {
            self.mean_unloads.write(
                "pulsar.timing.bundle_unload",
                "a drain's time over its bundles",
                import,
            );
        }
        self.unloads.write("pulsar.timing.bundle_unload", "unloads of bundles with topics", import);
        let Some((longest, origin)) = self.drains.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return;
        };
        let (count, time) = (self.drains.len(), duration(*longest));
        import.notes.push(format!("The longest of {count} logged drains took {time} ({origin})."));
        if import
            .number("kubernetes.terminationGracePeriodSeconds")
            .is_some_and(|grace| grace < *longest)
        {
            import.warn(
                origin,
                format!("this drain took {time}, which is longer than the grace period"),
            );
        }
    }
}
