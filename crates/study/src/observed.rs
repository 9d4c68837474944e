//! A real rollout in the format of a result.

use rollcast_ledger::{Cause, GroupScores, Harm, Metric, Scores, Trigger};
use rollcast_scenario::System;

use crate::result::{FORMAT, Forecast, Named, OBSERVED, Observation, SCORING, Simulated, Variant};
use crate::statistics::Summary;

impl Variant {
    /// One real run, with only the metrics that `scores` has.
    pub fn observed(scores: &Scores, system: System) -> Self {
        let metrics = scores.metrics.iter().map(|(metric, value)| (metric.name(), [value]));
        let (unit, group) = system.unit_names();
        let simulated = Simulated {
            system: system.key().into(),
            unit: unit.into(),
            group: group.into(),
            ..Simulated::default()
        };
        let variant = Self { simulated: Some(simulated), ..Self::from_samples(OBSERVED, metrics) };
        if scores.metrics.get(Metric::DowntimeSeconds).is_none() {
            return variant;
        }
        let by_cause = |amount: &dyn Fn(Cause) -> f64| -> Named<f64> {
            let amounts = Cause::ALL.iter().map(|&cause| (cause.name().to_owned(), amount(cause)));
            amounts.filter(|(_, amount)| *amount > 0.0).collect()
        };
        let by_trigger = |amount: fn(&Scores, Trigger) -> f64| -> Named<f64> {
            Trigger::ALL
                .iter()
                .map(|&trigger| (trigger.name().to_owned(), amount(scores, trigger)))
                .collect()
        };
        let of_group = |GroupScores { name, metrics }: &GroupScores| {
            let summaries = metrics
                .iter()
                .map(|(metric, value)| (metric.name().to_owned(), Summary::of(&[value])));
            (name.to_string(), summaries.collect())
        };
        let downtime = by_cause(&|cause| scores.harms.of(Harm::Downtime, cause));
        Self {
            harms: Named::from([(Metric::DowntimeSeconds.name().to_owned(), downtime)]),
            causes: by_cause(&|cause| scores.cause(cause)),
            triggers: by_trigger(Scores::trigger),
            move_reasons: by_trigger(Scores::moves),
            namespaces: scores.groups.iter().map(of_group).collect(),
            ..variant
        }
    }
}

impl Forecast {
    /// The result of observing a rollout.
    pub fn observed(variant: Variant, observation: Observation, warnings: Vec<String>) -> Self {
        Self {
            format: FORMAT,
            scoring: SCORING,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            runs: 1,
            variants: vec![variant],
            observation: Some(observation),
            warnings,
            ..Self::default()
        }
    }

    /// This observed rollout after the first variant of `forecast`, and placed among its runs.
    #[must_use]
    pub fn beside(mut self, mut forecast: Self) -> Self {
        let (base, observed) = (forecast.variants.swap_remove(0), &mut self.variants[0]);
        let place = |(metric, summary): (&String, &Summary)| {
            Some((metric.clone(), percentile(summary.mean, base.samples.get(metric)?)))
        };
        observed.percentiles = observed.metrics.iter().filter_map(place).collect();
        observed.sampling = Some((forecast.seed, 1));
        self.variants.insert(0, base);
        self.warnings.append(&mut forecast.warnings);
        let Self { variants, observation, warnings, .. } = self;
        Self { variants, observation, warnings, verdict: None, checks: Vec::new(), ..forecast }
    }
}

/// The share of `runs` below `value`, from 0 to 100. Those that equal it count half.
fn percentile(value: f64, runs: &[f64]) -> f64 {
    let rank = |run: &f64| if (run - value).abs() < 1e-9 { 0.5 } else { f64::from(*run < value) };
    100.0 * runs.iter().map(rank).sum::<f64>() / runs.len() as f64
}
