//! What a spreadsheet's headings and units mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    Bundle,
    Namespace,
    Owner,
    Topics,
    Topic,
    Partition,
    Rate,
    RateOut,
    Throughput,
    Size,
}

impl Column {
    pub(super) const NUMERIC: [Self; 5] =
        [Self::Topics, Self::Rate, Self::RateOut, Self::Throughput, Self::Size];

    /// A unit in brackets is dropped only if it is the one that we read.
    pub(super) fn named(heading: &str) -> Option<Self> {
        let (name, unit) = heading.split_once(['(', '[']).unwrap_or((heading, ""));
        let unit = letters(unit);
        if !(["", "bytes", "bytess", "b", "bs"].contains(&unit.as_str()) || is_rate_unit(&unit)) {
            return None;
        }
        Some(match letters(name).trim_start_matches("pulsar") {
            "bundle" | "bundlename" | "range" | "bundlerange" => Self::Bundle,
            "namespace" => Self::Namespace,
            "owner" | "broker" => Self::Owner,
            "topics" | "topiccount" | "topicscount" => Self::Topics,
            "topic" | "topicname" => Self::Topic,
            "partition" | "partitionid" => Self::Partition,
            "msgrate" | "msgratein" | "rate" | "ratein" | "messagerate" => Self::Rate,
            "msgrateout" | "rateout" => Self::RateOut,
            "msgthroughputin" | "throughputin" | "throughput" => Self::Throughput,
            "msgsize" | "messagesize" => Self::Size,
            name if name.starts_with(['m', 'r']) && is_rate_unit(name) => Self::Rate,
            _ => return None,
        })
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether these `letters` spell messages per second, as those of `msg/s` or `Records in per sec` do.
fn is_rate_unit(letters: &str) -> bool {
    let is_per_second = |rest: &str| {
        let rest = rest.strip_prefix("in").unwrap_or(rest);
        ["s", "sec", "second"].contains(&rest.strip_prefix("per").unwrap_or(rest))
    };
    let things = ["", "1", "msg", "msgs", "messages", "records"];
    things.iter().filter_map(|thing| letters.strip_prefix(thing)).any(is_per_second)
}

/// A dashboard exports a rate as it shows it: `12 msg/s`.
pub(super) fn without_unit(cell: &str, column: Column) -> &str {
    let is_rate = matches!(column, Column::Rate | Column::RateOut);
    match cell.rsplit_once(' ') {
        Some((number, unit)) if is_rate && unit.contains('/') && is_rate_unit(&letters(unit)) => {
            number
        }
        _ => cell,
    }
}
