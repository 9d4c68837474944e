//! What the API server would refuse in a pod spec.

use rollcast_engine::{Span, Timing};
use rollcast_kube::{Amount, Kind, KubernetesConfig, Probe, Template};

use crate::notes::{Notes, Problem, Status};

/// `path` is where the block stands, such as `kubernetes`.
pub(super) fn validate(
    path: &str,
    config: &KubernetesConfig,
    scripted: bool,
    notes: &mut Notes,
) -> Result<Template, Problem> {
    let schedule = if scripted {
        Timing::fixed(Span::ZERO)
    } else {
        let default = Timing::log_normal(Span::from_secs(5), Span::from_secs(30));
        notes.timing(
            &format!("{path}.timing.schedule"),
            &config.timing.schedule,
            default,
            Status::Assumed,
        )
    };
    let template = Template::new(config, schedule);
    check_probe(path, "readinessProbe", template.readiness, u32::MAX)?;
    check_probe(path, "livenessProbe", template.liveness, 1)?;
    check_probe(path, "startupProbe", template.startup, 1)?;
    check_update(path, &template, notes)?;

    let period = template.max_container_restart_period;
    if period < Span::from_secs(1) || period > Span::from_secs(300) {
        let path = format!("{path}.timing.max_container_restart_period");
        return Err(Problem::new(path, "the kubelet refuses this period").hint("use 1s to 5m"));
    }
    if let (Some(_), Some(_)) = (template.pre_stop.sleep, template.pre_stop.shutdown_api) {
        let problem = Problem::new(format!("{path}.preStop"), "a container has one preStop hook");
        return Err(problem.hint("keep either `sleep` or `shutdown_api`"));
    }
    if let Some(call) = template.pre_stop.shutdown_api {
        let path = format!("{path}.preStop.shutdown_api.unloads_per_second");
        Problem::unless_in(path, call.unloads_per_second, 0.0..=1e6)?;
    }
    if template.budget.max_unavailable.is_some() && template.budget.min_available.is_some() {
        let problem = Problem::new(format!("{path}.disruption_budget"), "a budget has one limit");
        return Err(problem.hint("keep either `maxUnavailable` or `minAvailable`"));
    }
    Ok(template)
}

fn check_probe(
    path: &str,
    name: &str,
    probe: Option<Probe>,
    most_successes: u32,
) -> Result<(), Problem> {
    let Some(probe) = probe else { return Ok(()) };
    for (key, value, most) in [
        ("periodSeconds", probe.period_seconds, u32::MAX),
        ("timeoutSeconds", probe.timeout_seconds, u32::MAX),
        ("failureThreshold", probe.failure_threshold, u32::MAX),
        ("successThreshold", probe.success_threshold, most_successes),
    ] {
        Problem::unless_in(format!("{path}.{name}.{key}"), value, 1..=most.min(1_000_000))?;
    }
    Ok(())
}

fn check_update(path: &str, template: &Template, notes: &mut Notes) -> Result<(), Problem> {
    let is_zero =
        |amount: Option<Amount>| matches!(amount, Some(Amount::Pods(0) | Amount::Percent(0)));
    let unavailable = |message| Problem::new(format!("{path}.maxUnavailable"), message);
    if let Some(Amount::Percent(101..)) = template.max_unavailable {
        return Err(unavailable("`maxUnavailable` cannot be above 100%").hint("use 100% or less"));
    }
    match template.kind {
        Kind::Deployment if is_zero(template.max_unavailable) && is_zero(template.max_surge) => {
            let problem = unavailable("`maxUnavailable` cannot be 0 when `maxSurge` is 0");
            return Err(problem.hint("raise one of them to 1"));
        }
        Kind::StatefulSet if is_zero(template.max_unavailable) => {
            let problem = unavailable("a StatefulSet's `maxUnavailable` cannot be 0");
            return Err(problem.hint("use 1 or more, or set `kind: Deployment`"));
        }
        Kind::StatefulSet if template.max_surge.is_some() => notes.warn(
            Problem::new(format!("{path}.maxSurge"), "a StatefulSet never surges")
                .hint("set `kind: Deployment`, or leave `maxSurge` out"),
        ),
        Kind::Deployment if template.partition > 0 => notes.warn(
            Problem::new(format!("{path}.partition"), "a Deployment has no partition")
                .hint("set `kind: StatefulSet`, or leave `partition` out"),
        ),
        _ => {}
    }
    Ok(())
}
