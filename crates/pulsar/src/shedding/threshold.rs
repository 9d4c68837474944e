use std::collections::BTreeMap;

use ordered_float::OrderedFloat;

use super::shedder::{BrokerLoad, Eligible, OVERSHOOT, Proposal, Settings, Shedder, cover};

/// Sheds from brokers whose smoothed usage is well above the mean.
#[derive(Default)]
pub struct ThresholdShedder {
    smoothed: BTreeMap<u32, f64>,
}

impl ThresholdShedder {
    /// Each broker's smoothed usage after one more step, and their mean.
    fn smooth(&mut self, brokers: &[BrokerLoad], history: f64) -> (Vec<f64>, f64) {
        let step = |broker: &BrokerLoad| {
            let smoothed = self.smoothed.entry(broker.id);
            let blend = |old: &mut f64| *old = history * *old + (1.0 - history) * broker.usage;
            *smoothed.and_modify(blend).or_insert(broker.usage)
        };
        let usages: Vec<f64> = brokers.iter().map(step).collect();
        let mean = usages.iter().sum::<f64>() / usages.len().max(1) as f64;
        (usages, mean)
    }
}

impl Shedder for ThresholdShedder {
    fn shed(
        &mut self,
        brokers: &[BrokerLoad],
        eligible: &Eligible<'_>,
        settings: &Settings,
    ) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        let shed = |index: usize, share: f64, proposals: &mut Vec<Proposal>| {
            let goal = brokers[index].throughput * share;
            if goal >= settings.threshold_floor {
                cover(goal, brokers, index, eligible, proposals);
            }
        };
        let (usages, mean) = self.smooth(brokers, settings.history.weight());
        if mean == 0.0 {
            return proposals;
        }
        for (index, usage) in usages.into_iter().enumerate() {
            if usage >= mean + settings.threshold {
                shed(index, usage - mean - settings.threshold + OVERSHOOT, &mut proposals);
            }
        }
        if proposals.is_empty() && settings.lower_boundary {
            // Pulsar smooths a second time here.
            let (usages, mean) = self.smooth(brokers, settings.history.weight());
            let boundary = mean - settings.threshold;
            let donor = (0..brokers.len())
                .filter(|&index| brokers[index].bundles >= 2 && usages[index] > boundary)
                .max_by_key(|&index| OrderedFloat(usages[index]));
            if let Some(donor) = donor.filter(|_| usages.iter().any(|&usage| usage < boundary)) {
                shed(donor, settings.threshold / 2.0, &mut proposals);
            }
        }
        proposals
    }

    fn forget(&mut self, broker: u32) {
        self.smoothed.remove(&broker);
    }
}
