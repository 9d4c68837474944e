//! Scales the main tier on lag, as KEDA does through a HorizontalPodAutoscaler.

use std::collections::VecDeque;

use rollcast_engine::{Span, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::notes::Problem;
use crate::tiers::MOST_PODS;

/// Scales the main tier on its lag. The defaults are those of KEDA and of the
/// HorizontalPodAutoscaler that it creates.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Autoscaler {
    /// The fewest pods. Traffic never stops in a run, so 0 acts as 1. Default: 0.
    pub min: u32,
    /// The most pods. Default: 100.
    pub max: u32,
    /// The lag that one pod should carry: KEDA's `lagThreshold`. Default: 10.
    pub lag_per_pod: f64,
    /// Whether it may run more pods than partitions: `allowIdleConsumers`. Default: false.
    pub allow_idle_consumers: bool,
    /// How often it reads the lag: the autoscaler's sync period. Default: 15s.
    pub period: Span,
    /// With KEDA's `useCachedMetrics`, its `pollingInterval`. Default: none; each reading is fresh.
    pub polling_interval: Option<Span>,
    /// It leaves the count alone while the lag is within this share of its target. Default: 0.1.
    pub tolerance: f64,
    /// `behavior.scaleUp`. Default: no window, and 4 pods or 100% in 15s, whichever is more.
    /// With neither this nor `scale_down`, it aims at the highest reading of 300 seconds, and at
    /// most doubles or goes to 4 pods.
    pub scale_up: ScalingRules,
    /// `behavior.scaleDown`. Default: a window of 300 seconds, and 100% in 15s.
    pub scale_down: ScalingRules,
}

/// How fast an autoscaler goes in one direction.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScalingRules {
    /// It goes only as far as every reading of this many seconds agrees.
    pub stabilization_window_seconds: Option<u32>,
    /// Limits on the change within a period.
    pub policies: Vec<ScalingPolicy>,
    /// Which of those counts. Default: `Max`, the one that allows most.
    pub select_policy: SelectPolicy,
}

/// A limit on the change of the pod count within a period.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ScalingPolicy {
    /// What `value` counts.
    #[serde(rename = "type")]
    pub unit: PolicyUnit,
    /// The largest change.
    pub value: u32,
    /// The period.
    pub period_seconds: u32,
}

/// What a scaling policy's value counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum PolicyUnit {
    /// Pods.
    Pods,
    /// Percent of the pods at the period's start.
    Percent,
}

/// Which of several scaling policies counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum SelectPolicy {
    /// The one that allows the largest change.
    #[default]
    Max,
    /// The one that allows the smallest.
    Min,
    /// It never scales in this direction.
    Disabled,
}

/// What an autoscaler can learn of a workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lag {
    /// Records beyond the committed offsets.
    pub records: f64,
    /// The most pods that can share the work.
    pub partitions: u32,
}

impl Default for Autoscaler {
    fn default() -> Self {
        Self {
            min: 0,
            max: 100,
            lag_per_pod: 10.0,
            allow_idle_consumers: false,
            period: Span::from_secs(15),
            polling_interval: None,
            tolerance: 0.1,
            scale_up: ScalingRules::default(),
            scale_down: ScalingRules::default(),
        }
    }
}

impl Autoscaler {
    /// The same with Kubernetes' defaults filled in, unless the API server would refuse it.
    pub(crate) fn validated(&self) -> Result<Self, Problem> {
        let max = Problem::unless_in("autoscaler.max", self.max, 1..=MOST_PODS)?;
        Problem::unless_in("autoscaler.min", self.min, 0..=max)?;
        Problem::unless_in("autoscaler.lag_per_pod", self.lag_per_pod, 1.0..=1e15)?;
        Problem::unless_in("autoscaler.tolerance", self.tolerance, 0.0..=1.0)?;
        let periods = Span::from_secs(1)..=Span::from_secs(3600);
        Problem::unless_in("autoscaler.period", self.period, periods)?;
        let policy = |unit, value| ScalingPolicy { unit, value, period_seconds: 15 };
        let (pods, all) = (policy(PolicyUnit::Pods, 4), policy(PolicyUnit::Percent, 100));
        // The API server fills in the default policies only if there is a `behavior`.
        let (up, down) =
            if self.has_behavior() { (&[pods, all][..], &[all][..]) } else { (&[][..], &[][..]) };
        Ok(Self {
            min: self.min.max(1),
            scale_up: self.scale_up.validated("autoscaler.scale_up", 0, up)?,
            scale_down: self.scale_down.validated("autoscaler.scale_down", 300, down)?,
            ..self.clone()
        })
    }

    fn has_behavior(&self) -> bool {
        [&self.scale_up, &self.scale_down] != [&ScalingRules::default(); 2]
    }

    /// How long it can wait before it acts on a lag that no longer changes.
    pub(crate) fn patience(&self) -> Span {
        let slowest = |rules: &ScalingRules| {
            let periods = rules.policies.iter().map(|policy| seconds(policy.period_seconds));
            periods.fold(rules.window(), Span::max)
        };
        slowest(&self.scale_up).max(slowest(&self.scale_down))
            + self.polling_interval.unwrap_or_default()
            + self.period * 2
    }
}

impl ScalingRules {
    fn validated(
        &self,
        path: &str,
        window: u32,
        policies: &[ScalingPolicy],
    ) -> Result<Self, Problem> {
        let window = self.stabilization_window_seconds.unwrap_or(window);
        Problem::unless_in(format!("{path}.stabilizationWindowSeconds"), window, 0..=3600)?;
        for (index, policy) in self.policies.iter().enumerate() {
            let path = format!("{path}.policies.{index}");
            Problem::unless_in(format!("{path}.value"), policy.value, 1..=1_000_000)?;
            Problem::unless_in(format!("{path}.periodSeconds"), policy.period_seconds, 1..=1800)?;
        }
        let policies = if self.policies.is_empty() { policies } else { &self.policies }.to_vec();
        Ok(Self { stabilization_window_seconds: Some(window), policies, ..*self })
    }

    fn window(&self) -> Span {
        seconds(self.stabilization_window_seconds.unwrap_or(0))
    }
}

fn seconds(count: u32) -> Span {
    Span::from_secs(count.into())
}

/// What an autoscaler remembers during a run.
pub(crate) struct History {
    /// The counts that its readings called for, oldest first.
    recommended: VecDeque<(Time, u32)>,
    /// When it changed the count, and from what.
    changes: Vec<(Time, u32)>,
    cached: Option<(Time, Lag)>,
}

impl History {
    /// The count at the start is what the last reading called for.
    pub(crate) fn new(replicas: u32) -> Self {
        Self { recommended: [(Time::ZERO, replicas)].into(), changes: Vec::new(), cached: None }
    }

    /// The count that the tier should have, given that it has `current` pods.
    pub(crate) fn decide(&mut self, now: Time, config: &Autoscaler, lag: Lag, current: u32) -> u32 {
        let polled = config.polling_interval.unwrap_or_default();
        self.cached = self.cached.filter(|&(at, _)| now - at < polled);
        let (_, Lag { records, partitions }) = *self.cached.get_or_insert((now, lag));
        let most_lag = config.lag_per_pod * f64::from(partitions);
        let records = if config.allow_idle_consumers { records } else { records.min(most_lag) };
        let needed = records / config.lag_per_pod;
        let is_near = (needed / f64::from(current) - 1.0).abs() <= config.tolerance;
        let recommended = if is_near { current } else { needed.ceil() as u32 };

        let (least, most) = self.recent_range(now, config, recommended);
        let desired = if config.scale_up.policies.is_empty() {
            // With no `behavior` the controller follows its older rules.
            most.min((2 * current).max(4))
        } else if least > current {
            least.min(self.limit(now, &config.scale_up, current, 1.0))
        } else if most < current {
            most.max(self.limit(now, &config.scale_down, current, -1.0))
        } else {
            current
        }
        .clamp(config.min, config.max);
        self.changes.extend((desired != current).then_some((now, current)));
        desired
    }

    /// Adds a reading. Returns the least in the window for scaling up, and the greatest in that
    /// for scaling down.
    fn recent_range(&mut self, now: Time, config: &Autoscaler, recommended: u32) -> (u32, u32) {
        let (up, down) = (config.scale_up.window(), config.scale_down.window());
        self.recommended.retain(|&(at, _)| now - at < up.max(down));
        let within = |window| {
            self.recommended
                .iter()
                .filter(move |&&(at, _)| now - at < window)
                .map(|&(_, count)| count)
        };
        let (least, most) =
            (within(up).fold(recommended, u32::min), within(down).fold(recommended, u32::max));
        self.recommended.push_back((now, recommended));
        (least, most)
    }

    /// The furthest count that the rules allow now, in the direction of `sign`.
    fn limit(&self, now: Time, rules: &ScalingRules, current: u32, sign: f64) -> u32 {
        let steps = rules.policies.iter().map(|policy| {
            let recent = |change: &&(Time, u32)| now - change.0 < seconds(policy.period_seconds);
            let first = self.changes.iter().rev().take_while(recent).last();
            let start = f64::from(first.map_or(current, |&(_, before)| before));
            let step = match policy.unit {
                PolicyUnit::Pods => f64::from(policy.value),
                PolicyUnit::Percent => (start * f64::from(policy.value) / 100.0).ceil(),
            };
            (step + sign * (start - f64::from(current))).max(0.0)
        });
        let step = match rules.select_policy {
            SelectPolicy::Max => steps.fold(0.0, f64::max),
            SelectPolicy::Min => steps.fold(f64::MAX, f64::min),
            SelectPolicy::Disabled => 0.0,
        };
        (f64::from(current) + sign * step) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pod count after each of these readings, which come 15 s apart.
    fn counts(config: Autoscaler, mut current: u32, lags: &[f64]) -> Vec<u32> {
        let (config, mut history) = (config.validated().unwrap(), History::new(current));
        let decide = |(&records, index): (&f64, i64)| {
            let lag = Lag { records, partitions: 40 };
            current = history.decide(Time::from_secs(15 * index), &config, lag, current);
            current
        };
        lags.iter().zip(1..).map(decide).collect()
    }

    #[test]
    fn with_no_behavior_one_spike_keeps_it_doubling() {
        assert_eq!(
            counts(Autoscaler::default(), 1, &[200.0, 0.0, 0.0, 0.0, 0.0]),
            [4, 8, 16, 20, 20]
        );
    }

    #[test]
    fn it_grows_by_four_pods_or_doubles_each_period_up_to_the_partitions() {
        let scale_up =
            ScalingRules { stabilization_window_seconds: Some(0), ..ScalingRules::default() };
        let config = Autoscaler { scale_up, ..Autoscaler::default() };
        assert_eq!(counts(config.clone(), 2, &[1e6; 5]), [6, 12, 24, 40, 40]);
        assert_eq!(counts(config, 2, &[1e6, 0.0]), [6, 6]);
        let idle = Autoscaler { allow_idle_consumers: true, max: 50, ..Autoscaler::default() };
        assert_eq!(counts(idle, 24, &[1e6; 2]), [48, 50]);
    }

    #[test]
    fn it_shrinks_only_when_five_minutes_of_readings_agree() {
        let counts = counts(Autoscaler { min: 2, ..Autoscaler::default() }, 8, &[0.0; 20]);
        assert_eq!(counts[18..], [8, 2]);
    }

    #[test]
    fn it_ignores_a_lag_within_a_tenth_of_its_target() {
        assert_eq!(counts(Autoscaler::default(), 10, &[109.0, 111.0]), [10, 12]);
    }

    #[test]
    fn a_policy_limits_the_change_within_its_period() {
        let one_a_minute = ScalingPolicy { unit: PolicyUnit::Pods, value: 1, period_seconds: 60 };
        let scale_up = ScalingRules { policies: vec![one_a_minute], ..ScalingRules::default() };
        let config = Autoscaler { scale_up, ..Autoscaler::default() };
        assert_eq!(counts(config, 3, &[1e6; 6]), [4, 4, 4, 4, 5, 5]);
    }

    #[test]
    fn a_cached_reading_is_as_old_as_the_polling_interval() {
        let polling_interval = Some(Span::from_secs(30));
        let config = Autoscaler { polling_interval, ..Autoscaler::default() };
        assert_eq!(counts(config, 3, &[30.0, 60.0, 60.0]), [3, 3, 6]);
    }
}
