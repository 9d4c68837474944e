//! What a variant is, for a reader who has not seen the scenario.

use rollcast_scenario::{BASE, Override, Resolved, looks_secret};
use serde_json::Value;

use crate::result::{Named, Simulated};
use crate::subject::Subject;
use crate::words::{number, percent, series, several};

/// The base goes by what it does. Every other variant has a name that its author chose.
pub(crate) fn label(subject: &Subject, resolved: &Resolved) -> String {
    if subject.name != BASE {
        return String::new();
    }
    let phases = resolved.value("rollout.phases").map_or(0, |phases| phases.items().len());
    let what = match strategy(resolved).as_str() {
        _ if phases > 1 => format!("{phases} phases"),
        "none" => "no rollout".to_owned(),
        "rolling-update" => "rolling update".to_owned(),
        other => other.to_owned(),
    };
    format!("{what} (today)")
}

pub(crate) fn strategy(resolved: &Resolved) -> String {
    let text = |path| resolved.value(path).and_then(|node| node.text());
    let name = text("rollout.phases[0].strategy").or(text("rollout.strategy"));
    name.unwrap_or("rolling-update").to_lowercase().replace('_', "-")
}

/// What the variant overrides, but for settings that no model reads, where credentials are.
pub(crate) fn changes(subject: &Subject, resolved: &Resolved) -> Named<Value> {
    let own = subject.scenario.variants().iter().find(|variant| variant.name == subject.variant);
    let ignored = &resolved.notes().ignored;
    let is_shown = |change: &&Override| {
        let mut is_shown = true;
        change.value.for_each_leaf(&change.path.to_string(), &mut |path, leaf| {
            is_shown &= !ignored.iter().any(|ignored| path.ends_with(ignored))
                && !looks_secret(path)
                && !leaf.text().is_some_and(looks_secret);
        });
        let is_one_of_many = change.value.is_list() && looks_secret(&change.value.to_string());
        is_shown && !is_one_of_many
    };
    let shown = own.into_iter().flat_map(|variant| &variant.overrides).filter(is_shown);
    shown.map(|change| (change.path.to_string(), change.value.to_json())).collect()
}

/// What the runs are of, so that nobody takes them for more.
pub(crate) fn simulated(resolved: &Resolved) -> Simulated {
    let (overview, tiers) = (resolved.simulation.overview(), resolved.simulation.tiers());
    let present =
        tiers.iter().filter_map(|tier| Some((tier.replicas.filter(|pods| *pods > 0)?, tier.kind)));
    let pods = present.map(|(pods, kind)| match (pods, kind.name.ends_with('s')) {
        (_, false) => several(pods as usize, &format!("{} pod", kind.name)),
        (1, true) => format!("1 {}", kind.pod_prefix),
        (_, true) => format!("{pods} {}", kind.name),
    });
    let units = several(overview.units, overview.unit);
    let load = overview
        .load
        .map(|load| format!(", {} of what the {} can carry", percent(load), tiers[0].kind.name));
    let facts = [
        ("Size", series(pods.chain([units]))),
        ("Software", overview.software),
        (
            "Traffic",
            format!("{} messages a second{}", number(overview.msg_rate), load.unwrap_or_default()),
        ),
    ];
    let absent = tiers.iter().filter(|tier| tier.replicas.is_none());
    Simulated {
        system: resolved.system.key().to_owned(),
        unit: overview.unit.to_owned(),
        group: overview.group.to_owned(),
        facts: facts.into_iter().map(|(title, fact)| (title.to_owned(), fact)).collect(),
        left_out: absent.map(|tier| tier.kind.name.to_owned()).collect(),
    }
}
