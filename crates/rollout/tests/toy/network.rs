//! The ready-only Service, and the pods' names in DNS.

use rollcast_engine::Time;
use rollcast_kube::{AddressId, Answer, Command, PodId, Resolver};
use rollcast_rollout::View;
use serde_json::{Value, json};

use crate::story::operate;

/// Deletes `toy-0` at 10 s. It is gone at 15 s; its replacement runs from 17 s, and is Ready
/// between 27 s and 28 s. Returns the seconds at which `holds` does not.
fn gaps(mut kubernetes: Value, mut holds: impl FnMut(i64, &View<'_>) -> bool) -> Vec<i64> {
    kubernetes["readinessProbe"] = json!({"periodSeconds": 1});
    let mut gaps = Vec::new();
    operate(json!({"kubernetes": kubernetes}), |second, view, out| {
        gaps.extend((!holds(second, view)).then_some(second));
        if second == 10 {
            out.kube(Command::Delete(PodId(0)));
        }
    });
    gaps
}

fn unpublished(kubernetes: Value) -> Vec<i64> {
    gaps(kubernetes, |_, view| view.pods.is_published(AddressId(0)))
}

#[test]
fn the_service_drops_a_pod_on_deletion_and_takes_its_replacement_once_ready() {
    assert_eq!(gaps(json!({}), |_, view| view.pods.service().len() == 3), Vec::from_iter(11..=27));
}

#[test]
fn a_name_resolves_while_its_pod_is_ready_or_with_the_flag_while_it_has_an_ip() {
    assert_eq!(unpublished(json!({"publishNotReadyAddresses": false})), Vec::from_iter(11..=27));
    assert_eq!(unpublished(json!({"publishNotReadyAddresses": true})), [15, 16]);
}

#[test]
fn an_ip_needs_no_dns_but_is_not_the_replacements() {
    let by_ip = json!({"advertised_as": "pod-ip", "publishNotReadyAddresses": false});
    let still_the_first = |_, view: &View<'_>| view.pods.pod_at(AddressId(0)) == PodId(0);
    assert!(unpublished(by_ip.clone()).is_empty());
    assert!(gaps(by_ip, still_the_first).is_empty());
    assert_eq!(gaps(json!({}), still_the_first)[0], 15);
}

#[test]
fn a_miss_is_remembered_only_if_it_was_asked_for_and_the_clients_memory_adds_to_the_servers() {
    let answers = |asks: &[i64]| {
        let (mut resolver, mut answers) = (Resolver::default(), Vec::new());
        gaps(json!({}), |second, view| {
            let ask = || resolver.resolve(view.now, AddressId(0), view.pods);
            answers.extend(asks.contains(&second).then(ask));
            true
        });
        answers
    };
    let missing_until = |second| Answer::Missing(Time::from_secs(second));
    assert_eq!(answers(&[14, 17]), [Answer::Found; 2]);
    assert_eq!(answers(&[16, 20, 21]), [missing_until(26), missing_until(30), Answer::Found]);
}
