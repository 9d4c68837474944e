//! The log lines in which brokers and Spring applications time themselves.

use rollcast_document::parse_number;

/// What one line measured, in seconds.
#[derive(Debug, PartialEq)]
pub(crate) enum Measured {
    Start(f64),
    Unload {
        topics: f64,
        seconds: f64,
    },
    /// The drain's first phase, in which the extensible manager hands its bundles over.
    Disable(f64),
    Drain {
        bundles: f64,
        seconds: f64,
    },
}

pub(crate) fn is_broker_log(text: &str) -> bool {
    (text.contains("completed in") || text.contains("bootstrap_seconds"))
        && text.lines().any(|line| broker_line(line).is_some())
}

pub(crate) fn is_application_log(text: &str) -> bool {
    text.contains(" running for ") && text.lines().any(|line| application_start(line).is_some())
}

/// Whether one of the first lines starts with a time or a pod's name, and has a level.
pub(crate) fn is_log(text: &str) -> bool {
    let is_level = |word: &str| ["DEBUG", "INFO", "WARN", "ERROR"].contains(&word);
    let starts_well = |line: &&str| line.starts_with(|c: char| c.is_ascii_digit() || c == '[');
    let mut lines = text.lines().take(50).filter(starts_well);
    lines.any(|line| line.split([' ', '[', ']']).take(12).any(is_level))
}

pub(crate) fn broker_line(line: &str) -> Option<Measured> {
    if line.trim_start().starts_with('#') {
        return None;
    }
    if let Some(seconds) = number_after(line, "bootstrap_seconds") {
        return Some(Measured::Start(seconds));
    }
    let time = number_after(line, " completed in ")?;
    if let Some(topics) = number_after(line, " namespace-bundle with ") {
        Some(Measured::Unload { topics, seconds: time / 1e3 })
    } else if line.contains(" namespace-bundles completed in ") {
        Some(Measured::Drain { bundles: number_after(line, "Unloading ")?, seconds: time })
    } else {
        line.contains("Disable broker in load manager").then_some(Measured::Disable(time))
    }
}

/// Spring Boot's "Started App in 9.1 seconds (process running for 10.2)".
pub(crate) fn application_start(line: &str) -> Option<f64> {
    number_after(line, " running for ").filter(|_| line.contains("Started "))
}

fn number_after(line: &str, mark: &str) -> Option<f64> {
    let rest = line.split_once(mark)?.1.trim_start_matches(['=', ':', '"', ' ']);
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
    parse_number(rest[..end].trim_end_matches('.'))
}
