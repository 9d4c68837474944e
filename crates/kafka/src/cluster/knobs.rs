//! What the operator of the brokers and the producers can change, besides any tier's pods.

use rollcast_engine::Span;
use rollcast_kube::Template;
use rollcast_rollout::{Fix, Knob, Procedure};

use super::settings::Settings;
use crate::producer::Producer;

const MIN_READY: &str = "tiers.brokers.kubernetes.minReadySeconds";

/// `roll` is how the brokers are rolled, if they are.
pub(crate) fn knobs(
    settings: &Settings,
    template: &Template,
    roll: Option<&Procedure>,
) -> Vec<Knob> {
    let of_producers =
        |title: &str, needs: fn(&Producer) -> Option<(&'static str, &'static str)>| {
            let fix = settings.fix_producers(Fix::new(title), needs);
            (!fix.steps.is_empty()).then_some(fix)
        };
    // A catch-up can take far longer than the waits that suit other pods.
    let waits = [300, 900].map(|seconds| {
        let is_longer = roll == Some(&Procedure::RollingUpdate)
            && Span::from_secs(seconds) > template.min_ready;
        is_longer.then(|| {
            Fix::new(format!("Wait {seconds} s after each broker is Ready")).set(MIN_READY, seconds)
        })
    });
    let unthrottled = Fix::new("Remove the replication throttle")
        .set("kafka.broker.follower.replication.throttled.rate", "null");
    let acks = of_producers("Send with acks=all", |at| {
        (!at.awaits_followers).then_some((at.acks_name, "all"))
    });
    let idempotence = of_producers("Make the producers idempotent", |at| {
        at.may_duplicate().then_some(("enable.idempotence", "true"))
    });
    vec![
        Knob::new(MIN_READY, waits),
        Knob::new("throttle", [settings.throttles().then_some(unthrottled)]),
        Knob::new("acks", [acks]),
        Knob::new("idempotence", [idempotence]),
    ]
}
