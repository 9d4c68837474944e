//! `loadBalancerHistoryResourcePercentage`: how slowly a smoothed figure follows its samples.

/// The weight that an old figure keeps at each new sample.
#[derive(Clone, Debug)]
pub(crate) struct History {
    /// Its first powers, of which every broker's meter needs one at each of its readings.
    powers: [f64; 16],
}

impl History {
    pub(crate) fn new(weight: f64) -> Self {
        Self { powers: std::array::from_fn(|samples| libm::pow(weight, samples as f64)) }
    }

    pub(crate) fn weight(&self) -> f64 {
        self.powers[1]
    }

    /// The weight that is left after so many samples.
    pub(crate) fn after(&self, samples: u64) -> f64 {
        let power = self.powers.get(samples as usize).copied();
        power.unwrap_or_else(|| libm::pow(self.weight(), samples as f64))
    }
}
