//! Figures in the units that people think in, to about three digits.

use rollcast_ledger::{Metric, Quantity};
use rollcast_study::Summary;

/// The unit of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Seconds,
    Percent,
    /// A count of what the axis's label names.
    Plain,
}

impl Unit {
    pub(crate) fn of(metric: &str) -> Self {
        match Metric::from_name(metric).map(Metric::quantity) {
            Some(Quantity::Seconds) => Self::Seconds,
            Some(Quantity::Fraction | Quantity::Flag) => Self::Percent,
            _ => Self::Plain,
        }
    }

    /// The size and symbol of the multiple that suits values up to `high`.
    pub(crate) fn multiple_for(self, high: f64) -> (f64, &'static str) {
        match self {
            Self::Seconds if high > 18_000.0 => (3600.0, "hours"),
            Self::Seconds if high > 400.0 => (60.0, "minutes"),
            Self::Seconds if high < 0.1 => (1e-3, "milliseconds"),
            Self::Seconds => (1.0, "seconds"),
            Self::Percent => (0.01, "%"),
            Self::Plain => (1.0, ""),
        }
    }
}

/// A value of `metric`, with its unit.
pub(crate) fn amount(metric: &str, value: f64) -> String {
    match Metric::from_name(metric).map(Metric::quantity) {
        Some(Quantity::Seconds) if metric == Metric::RolloutSeconds.name() && value >= 100.0 => {
            long_duration(value)
        }
        Some(Quantity::Seconds) => duration(value),
        Some(Quantity::SummedSeconds) => format!("{} s", count(value)),
        Some(Quantity::Fraction | Quantity::Flag) => percent(value),
        Some(Quantity::Count) | None => count(value),
    }
}

/// Outages stay in seconds for long, so that a column of them compares at a glance.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds.abs() {
        0.0 => "0 s".to_owned(),
        ..0.9995 => format!("{} ms", count(seconds * 1e3)),
        ..999.5 => format!("{} s", count(seconds)),
        _ => long_duration(seconds),
    }
}

fn long_duration(seconds: f64) -> String {
    let (size, symbol) = if seconds < 10_800.0 { (60.0, "min") } else { (3600.0, "h") };
    format!("{} {symbol}", count((seconds / size * 10.0).round() / 10.0))
}

/// Half the width of the mean's confidence interval, as a share of the mean.
pub(crate) fn noise(summary: &Summary) -> String {
    match (summary.ci95[1] - summary.mean) / summary.mean.abs() * 100.0 {
        percent @ 9.95.. => format!("±{percent:.0}%"),
        percent @ 0.05.. => format!("±{percent:.1}%"),
        _ => "±0%".to_owned(),
    }
}

pub(crate) fn count(value: f64) -> String {
    let (scaled, suffix) = match value.abs() {
        999_500_000.0.. => (value / 1e9, "G"),
        999_500.0.. => (value / 1e6, "M"),
        9_999.5.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let decimals = match scaled.abs() {
        99.95.. => 0,
        9.995.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    let digits = format!("{scaled:.decimals$}");
    let digits =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{}{suffix}", if digits == "-0" { "0" } else { digits })
}

/// Never rounds to 0% or 100% what is not: one stuck run in a thousand must show.
pub(crate) fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent > 0.0 && percent < 0.5 => "<1%".to_owned(),
        percent if (99.5..100.0).contains(&percent) => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// A moment of a run, as `m:ss.s` or `h:mm:ss.s`.
pub(crate) fn clock(seconds: f64) -> String {
    let tenths = (seconds.max(0.0) * 10.0).round() as u64;
    let (minutes, rest) = (tenths / 600, format!("{:02}.{}", tenths / 10 % 60, tenths % 10));
    match minutes / 60 {
        0 => format!("{minutes}:{rest}"),
        hours => format!("{hours}:{:02}:{rest}", minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_about_three_digits() {
        let durations = [0.0, 0.0123, 0.9999, 14.64, 100.0, 1200.0, 172_800.0].map(duration);
        assert_eq!(durations, ["0 s", "12.3 ms", "1 s", "14.6 s", "100 s", "20 min", "48 h"]);
        assert_eq!([1234.0, 12_345.0, 999_999.0].map(count), ["1234", "12.3k", "1M"]);
        assert_eq!([59.96, 3725.0].map(clock), ["1:00.0", "1:02:05.0"]);
    }

    #[test]
    fn a_rare_failure_is_not_rounded_away() {
        assert_eq!([0.0, 0.001, 0.999, 1.0].map(percent), ["0%", "<1%", ">99%", "100%"]);
    }
}
