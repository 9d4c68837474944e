//! The text of a script: what it does, its settings, its steps, and then what they call.

use rollcast_engine::Span;

use crate::library;
use crate::shell::{function, one_line, quote};
use crate::steps::Steps;
use crate::tier::{Role, Tier};

/// A gate's time limit, on top of the waits that the pods' own settings ask for.
const GATE_MARGIN: Span = Span::from_secs(900);

pub(crate) fn assemble(title: &str, steps: &Steps) -> String {
    let mut tiers: Vec<&Tier> = steps.touched.iter().map(|&tier| &steps.tiers[tier]).collect();
    tiers.dedup_by_key(|tier| tier.variable());
    let files = tiers.iter().map(|tier| tier.revisions.len() - 1).max().unwrap_or(0);
    let usage: String = (1..=files).map(|number| format!("FILE{number} ")).collect();
    let code = code(steps, &tiers, files);
    let needs = library::needed_by(&format!("{code}\nmain"));
    let about_files = match tiers.iter().find_map(|tier| tier.template.helm_release.as_deref()) {
        _ if files == 0 => String::new(),
        Some(release) => format!(
            " Set HELM_ARGS='{} CHART'. A FILE then holds all the new values.",
            one_line(release)
        ),
        None => " A FILE holds the new manifests, or Helm values: see HELM_ARGS.".into(),
    };
    // shellcheck follows no call through a variable, and doubts a `$` in a user's quoted name.
    format!(
        "#!/usr/bin/env bash\n\
         # Runbook for {}. Written by rollcast; needs bash 4.4, coreutils, kubectl and jq.\n\
         # Usage: [--dry-run] {usage}| --rollback.{about_files}\n\
         # It stops at the first gate that fails, and restores what it paused. Run it again to go on.\n\
         # shellcheck disable=SC2016,SC2317,SC2329\n\
         set -euo pipefail; shopt -s inherit_errexit; umask 077\n\
         \n# Settings. The environment overrides them.\n{}{}\
         \n# The plan\n{code}\n{}main \"$@\"\n",
        one_line(title),
        names(&tiers),
        needs.settings,
        needs.functions,
    )
}

fn names(tiers: &[&Tier]) -> String {
    let default =
        |variable: &str, value: &str| format!("[[ ${{{variable}-}} ]] || {variable}={value}\n");
    let namespace = match tiers.iter().find_map(|tier| tier.template.namespace.as_deref()) {
        Some(namespace) => quote(namespace),
        None => "$(command kubectl config view --minify -o 'jsonpath={..namespace}' | grep . || echo default)".into(),
    };
    let mut text = default("NAMESPACE", &namespace);
    for tier in tiers {
        text += &default(&tier.variable(), &quote(&tier.resource()));
    }
    let waits = tiers.iter().map(|tier| tier.template.grace + tier.template.min_ready).max();
    let limit = (waits.unwrap_or_default() + GATE_MARGIN).as_secs_f64().ceil();
    text + &format!(": \"${{GATE_SECONDS:={limit}}}\"\n")
}

fn code(steps: &Steps, tiers: &[&Tier], files: usize) -> String {
    let mut text = format!(
        "FILE_COUNT={files} STEPS={} WORKLOADS=({}) AFTERWARDS={}\n",
        steps.list.len(),
        tiers.iter().map(|tier| tier.pool_set(0)).collect::<Vec<_>>().join(" "),
        afterwards(tiers),
    );
    for (number, step) in (1..).zip(&steps.list) {
        text += &function(&format!("step_{number}"), &step.title, &step.commands);
    }
    for (number, step) in (1..).zip(&steps.list) {
        text += &function(&format!("undo_{number}"), "", &step.undo);
    }
    text += &steps.gates.text();
    let for_each = |command: &dyn Fn(&Tier) -> Option<String>| {
        [tiers.iter().filter_map(|tier| command(tier)).collect::<Vec<_>>().join("; ")]
    };
    let checks = for_each(&|tier| match tier.role {
        Role::Strimzi => Some("strimzi_gates".into()),
        _ => Some(format!("check_tier {} {}", steps.gates.first(tier)?, tier.pool_set(0))),
    });
    let saves = for_each(&|tier| match tier.role {
        Role::Strimzi => Some("save_strimzi 0".into()),
        _ => Some(format!("save {} 0", tier.pool_set(0))),
    });
    let sizes = for_each(&|tier| match tier.role {
        Role::Strimzi => Some(format!(
            "has_nodes {} {}",
            tier.kind.name.trim_end_matches('s'),
            tier.first_replicas
        )),
        _ => Some(format!("has_pods {} {}", tier.pool_set(0), tier.first_replicas)),
    });
    text += &function("check_sizes", "", &sizes);
    text += &(function("check_all", "", &checks) + &function("save_all", "", &saves));
    let is_pulsar = tiers.iter().any(|tier| tier.role == Role::PulsarBrokers);
    let mut look = vec![if files > 0 { "check_files" } else { ":" }];
    look.extend(is_pulsar.then_some("find_cluster"));
    text + &function("look_around", "", &[look.join("; ")])
}

fn afterwards(tiers: &[&Tier]) -> String {
    match tiers.iter().find(|tier| tier.pool > 0) {
        Some(tier) => format!(
            "\"Put {} in your manifests or Helm release, or they will create the old pool again.\"",
            tier.set().trim_matches('"')
        ),
        None => "''".into(),
    }
}
