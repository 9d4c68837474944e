use rollcast_engine::{Span, Time};

use crate::config::TrafficConfig;
use crate::notes::Problem;

pub(super) const LARGEST_FACTOR: f64 = 1e6;

/// The factor on every `msg_rate` through the day.
pub(crate) struct Traffic {
    scale: f64,
    daily: Vec<f64>,
    start_hour: f64,
}

impl Traffic {
    const STEP: Span = Span::from_secs(600);

    pub(super) fn new(config: &TrafficConfig) -> Result<Self, Problem> {
        for (index, &factor) in config.daily.iter().enumerate() {
            Problem::unless_in(format!("traffic.daily.{index}"), factor, 0.0..=LARGEST_FACTOR)?;
        }
        let scale = config.scale.unwrap_or(1.0);
        Ok(Self {
            scale: Problem::unless_in("traffic.scale", scale, 0.0..=LARGEST_FACTOR)?,
            daily: config.daily.clone(),
            start_hour: Problem::unless_in("traffic.start_hour", config.start_hour, 0.0..=24.0)?,
        })
    }

    pub(crate) fn factor_at(&self, time: Time) -> f64 {
        let points = self.daily.len();
        if points == 0 {
            return self.scale;
        }
        let position = (self.start_hour + time.as_secs_f64() / 3600.0) / 24.0 * points as f64;
        let before = self.daily[position as usize % points];
        let after = self.daily[(position as usize + 1) % points];
        self.scale * (before + (after - before) * position.fract())
    }

    pub(super) fn peak(&self) -> f64 {
        self.scale * self.daily.iter().copied().reduce(f64::max).unwrap_or(1.0)
    }

    /// The time between changes, if there are any.
    pub(crate) fn step(&self) -> Option<Span> {
        (self.daily.len() > 1).then_some(Self::STEP)
    }
}
