use std::sync::Arc;

use crate::harms::Harms;
use crate::metric::Metric;
use crate::reasons::{Cause, Trigger};

/// A value for each metric that applies.
#[derive(Clone, Debug, PartialEq)]
pub struct Metrics {
    values: [f64; Metric::COUNT],
    present: u128,
}

const _: () = assert!(Metric::COUNT <= u128::BITS as usize);

impl Metrics {
    /// The value, unless the metric does not apply.
    pub fn get(&self, metric: Metric) -> Option<f64> {
        (self.present & 1 << metric as u32 != 0).then_some(self.values[metric as usize])
    }

    /// The metrics that apply, in the order of [`Metric::ALL`].
    pub fn iter(&self) -> impl Iterator<Item = (Metric, f64)> {
        Metric::ALL.iter().filter_map(|&metric| Some((metric, self.get(metric)?)))
    }

    /// Replaces the value.
    pub fn set(&mut self, metric: Metric, value: f64) {
        *self.slot(metric) = value;
    }

    /// Adds to the value, which starts at zero.
    #[inline]
    pub fn add(&mut self, metric: Metric, amount: f64) {
        *self.slot(metric) += amount;
    }

    /// Keeps the larger of the value, which starts at zero, and `candidate`.
    #[inline]
    pub fn raise(&mut self, metric: Metric, candidate: f64) {
        let value = self.slot(metric);
        *value = value.max(candidate);
    }

    #[inline]
    fn slot(&mut self, metric: Metric) -> &mut f64 {
        self.present |= 1 << metric as u32;
        &mut self.values[metric as usize]
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self { values: [0.0; Metric::COUNT], present: 0 }
    }
}

/// The scores of one namespace or topic.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupScores {
    /// The namespace or topic.
    pub name: Arc<str>,
    /// The metrics that can be told apart by group.
    pub metrics: Metrics,
}

/// What one run cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// The metrics of the whole cluster.
    pub metrics: Metrics,
    /// The metrics of each namespace or topic, in the scenario's order.
    pub groups: Vec<GroupScores>,
    /// The tier and the cause of each part of the harms.
    pub harms: Harms,
    pub(crate) causes: [f64; Cause::COUNT],
    pub(crate) triggers: [f64; Trigger::COUNT],
    pub(crate) move_reasons: [u32; Trigger::COUNT],
}

impl Default for Scores {
    fn default() -> Self {
        Self {
            metrics: Metrics::default(),
            groups: Vec::new(),
            harms: Harms::default(),
            causes: [0.0; Cause::COUNT],
            triggers: [0.0; Trigger::COUNT],
            move_reasons: [0; Trigger::COUNT],
        }
    }
}

impl Scores {
    /// The unit-seconds lost to `cause`. All causes add up to `unavailable_seconds`.
    pub fn cause(&self, cause: Cause) -> f64 {
        self.causes[cause as usize]
    }

    /// The unit-seconds in windows that `trigger` opened. These too add up.
    pub fn trigger(&self, trigger: Trigger) -> f64 {
        self.triggers[trigger as usize]
    }

    /// The moves made for `reason`. All reasons add up to `moves`.
    pub fn moves(&self, reason: Trigger) -> f64 {
        f64::from(self.move_reasons[reason as usize])
    }
}
