//! What hurt in a run, and which setting would help.

mod evidence;
mod membership;
mod rebalances;
mod records;
mod stopping;

pub(crate) use evidence::{Cut, Evidence, Expiry, Occupancy};
use rollcast_engine::Span;
use rollcast_kube::{Kind, ProcessId, Template};
use rollcast_ledger::{Cause, Metric};
use rollcast_rollout::{Ending, Finding, Scene};

use crate::Kafka;
use crate::profile::Profile;
use crate::settings::{Protocol, millis};
use crate::topics::Layout;

/// Everything that a finding may rest on.
struct Case<'a> {
    evidence: &'a Evidence,
    members: &'a [Occupancy],
    layout: &'a Layout,
    ending: Ending,
    scene: Scene<'a, Kafka>,
}

pub(crate) fn diagnose(
    evidence: &Evidence,
    members: &[Occupancy],
    layout: &Layout,
    ending: Ending,
    scene: Scene<'_, Kafka>,
) -> Vec<Finding> {
    let case = Case { evidence, members, layout, ending, scene };
    let checks = [
        membership::ids_never_return,
        membership::restart_outlasts_session,
        membership::long_session_after_crash,
        membership::topic_never_assigned,
        stopping::grace_too_short,
        stopping::shutdown_phase_too_short,
        stopping::exit_without_close,
        stopping::restarts_overlap,
        stopping::ready_needs_partition,
        rebalances::absent_member_holds_barrier,
        rebalances::slow_member_holds_barrier,
        rebalances::eager_callbacks,
        rebalances::never_stable,
        rebalances::poll_interval_exceeded,
        rebalances::growth_unnoticed,
        rebalances::members_left_idle,
        records::over_capacity,
        records::lost,
        records::duplicated,
        records::unreadable,
    ];
    checks.iter().filter_map(|check| check(&case)).chain(membership::fatal_errors(&case)).collect()
}

impl<'a> Case<'a> {
    fn profile(&self, process: ProcessId) -> &'a Profile {
        &self.scene.spec(process).profile
    }

    fn running(&self) -> &'a Profile {
        &self.scene.plan.running().profile
    }

    fn template(&self) -> &'a Template {
        &self.scene.pods.catalog().templates.rows()[0]
    }

    fn name(&self, process: ProcessId) -> &'a str {
        self.scene.pods.process_name(process)
    }

    fn metric(&self, metric: Metric) -> f64 {
        self.scene.ledger.metric(metric)
    }

    fn cause(&self, cause: Cause) -> f64 {
        self.scene.ledger.breakdown().cause(cause)
    }

    fn partitions(&self) -> usize {
        self.running().topics.iter().map(|&topic| self.layout.topics[topic as usize].len()).sum()
    }

    fn is_eager(&self) -> bool {
        !self.running().consumer.is_cooperative()
    }

    /// Whether instance ids from pod names would be new to the group, and would last.
    fn could_be_static(&self) -> bool {
        self.running().consumer.instance_id.is_none() && self.template().kind == Kind::StatefulSet
    }

    /// The partition-seconds that it would cost to stop the whole group for as long as these
    /// records take to arrive. It ranks findings about records among those about outages.
    fn weigh_records(&self, records: f64) -> f64 {
        records / self.rate().max(1.0) * self.partitions() as f64
    }

    fn rate(&self) -> f64 {
        self.members.iter().map(|member| member.rate).sum()
    }

    /// Adds the overrides that give this profile's members a session of `timeout`.
    fn fix_session(&self, mut finding: Finding, profile: &Profile, timeout: Span) -> Finding {
        let broker = &self.scene.plan.running().broker;
        if profile.consumer.protocol == Protocol::Consumer {
            finding = finding.fix("kafka.broker.consumer.session.timeout.ms", millis(timeout));
            if timeout > Span::from_secs(45) {
                finding = finding
                    .fix("kafka.broker.group.consumer.max.session.timeout.ms", millis(timeout));
            }
            return finding;
        }
        if timeout > *broker.classic_sessions.end() {
            finding = finding.fix("kafka.broker.group.max.session.timeout.ms", millis(timeout));
        }
        finding.fix("kafka.consumer.session.timeout.ms", millis(timeout))
    }
}

fn fix_cooperative(finding: Finding) -> Finding {
    finding.fix("kafka.consumer.partition.assignment.strategy", "CooperativeStickyAssignor")
}

fn fix_static(finding: Finding) -> Finding {
    finding.fix("kafka.consumer.group.instance.id", "\"${POD_NAME}\"")
}

/// A span to the tenth of a second.
fn rounded(span: Span) -> Span {
    Span::from_millis((millis(span) + 50) / 100 * 100)
}

/// A span rounded up to ten seconds, as someone would set it.
fn round_up(span: Span) -> Span {
    Span::from_secs(millis(span).div_ceil(10_000) * 10)
}
