//! Names and lists as sentences and labels need them.

use rollcast_ledger::Metric;
use rollcast_study::Variant;

/// "1 run", "2 runs".
pub(crate) fn several(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and c".
pub(crate) fn series(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A metric's name in a sentence or above a column.
pub(crate) fn title(metric: &str) -> String {
    match metric {
        "max_outage_seconds" => "longest outage",
        "max_delay_seconds" => "longest delay",
        "rollout_seconds" => "rollout time",
        "extra_pod_seconds" => "spare pod time",
        "overload_seconds" => "broker overload",
        other => other.trim_end_matches("_seconds"),
    }
    .replace('_', " ")
}

pub(crate) fn capitalised(metric: &str) -> String {
    let mut title = title(metric);
    title[..1].make_ascii_uppercase();
    title
}

/// Cuts the middle out of a long name, whose ends tell it from its like.
pub(crate) fn shorten(name: &str) -> String {
    const LONGEST: usize = 30;
    let characters: Vec<char> = name.chars().collect();
    if characters.len() <= LONGEST {
        return name.to_owned();
    }
    let (head, tail) = (&characters[..LONGEST / 2], &characters[characters.len() - LONGEST / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// What the simulated system calls things.
pub(crate) struct Nouns {
    pub(crate) unit: &'static str,
    pub(crate) group: &'static str,
}

impl Nouns {
    pub(crate) fn of(variant: &Variant) -> Self {
        if variant.metrics.contains_key(Metric::Rebalances.name()) {
            Self { unit: "partition", group: "topic" }
        } else {
            Self { unit: "bundle", group: "namespace" }
        }
    }
}
