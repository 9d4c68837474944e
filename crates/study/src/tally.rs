//! The outcomes of one variant's runs, folded in run order into what a result keeps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcast_ledger::{Cause, Harm, Metric, Metrics, Trigger, Why};
use rollcast_rollout::{NoOp, Outcome, Simulation};
use rollcast_scenario::{Diagnostic, suggest};

use crate::evidence::Evidence;
use crate::measure::Measure;
use crate::result::{Named, Variant, higher_is_better};
use crate::statistics::{Difference, Summary, percentile, sorted};

/// Each metric's value in each run.
#[derive(Debug, Default)]
struct Columns(BTreeMap<Metric, Vec<f64>>);

impl Columns {
    /// A metric that only some runs report is 0 in the others.
    fn push(&mut self, run: usize, metrics: &Metrics) {
        for (metric, value) in metrics.iter() {
            let column = self.0.entry(metric).or_default();
            column.resize(run, 0.0);
            column.push(value);
        }
        self.0.values_mut().for_each(|column| column.resize(run + 1, 0.0));
    }

    fn named<T>(&self, read: impl Fn(&[f64]) -> T) -> Named<T> {
        self.0.iter().map(|(metric, column)| (metric.name().to_owned(), read(column))).collect()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The work that its runs took.
    pub(crate) events: u64,
    runs: u32,
    whole: Columns,
    groups: Vec<(Arc<str>, Columns)>,
    harms: BTreeMap<(Harm, Why), f64>,
    causes: Vec<f64>,
    triggers: [f64; Trigger::COUNT],
    move_reasons: [f64; Trigger::COUNT],
    waiting_for: Named<u32>,
    /// In how many runs each fault or step did nothing.
    no_ops: BTreeMap<NoOp, u32>,
    pub(crate) evidence: Evidence,
}

impl Tally {
    pub(crate) fn push(&mut self, outcome: Outcome) {
        self.events += outcome.events;
        let (scores, run) = (&outcome.scores, self.runs as usize);
        self.whole.push(run, &scores.metrics);
        if run == 0 {
            self.groups =
                scores.groups.iter().map(|g| (g.name.clone(), Columns::default())).collect();
        }
        for ((_, columns), group) in self.groups.iter_mut().zip(&scores.groups) {
            columns.push(run, &group.metrics);
        }
        for harm in Harm::ALL {
            for (why, amount) in scores.harms.parts(harm) {
                *self.harms.entry((harm, why)).or_default() += amount;
            }
        }
        self.causes.resize(Cause::COUNT, 0.0);
        for (total, &cause) in self.causes.iter_mut().zip(Cause::ALL) {
            *total += scores.cause(cause);
        }
        for &trigger in Trigger::ALL {
            self.triggers[trigger as usize] += scores.trigger(trigger);
            self.move_reasons[trigger as usize] += scores.moves(trigger);
        }
        if let Some(reason) = outcome.waiting_for {
            *self.waiting_for.entry(reason).or_default() += 1;
        }
        for no_op in outcome.no_ops.into_iter().collect::<BTreeSet<_>>() {
            *self.no_ops.entry(no_op).or_default() += 1;
        }
        self.evidence.push(self.runs, outcome.findings);
        self.runs += 1;
    }

    pub(crate) fn runs(&self) -> u32 {
        self.runs
    }

    /// Each metric of each namespace or topic in each run.
    pub(crate) fn samples_by_group(&self) -> Named<Named<Vec<f64>>> {
        let groups = self.groups.iter();
        groups.map(|(name, columns)| (name.to_string(), columns.named(<[f64]>::to_vec))).collect()
    }

    /// The mean of each harm that applies, by what `key` makes of its reasons, largest first.
    fn harms_by(&self, key: impl Fn(Why) -> &'static str) -> Named<Named<f64>> {
        let parts = |harm: Harm| {
            let mut parts: Named<f64> = Named::new();
            for ((_, why), total) in self.harms.iter().filter(|((of, _), _)| *of == harm) {
                *parts.entry(key(*why).to_owned()).or_default() += total / f64::from(self.runs);
            }
            parts.sort_by(|_, a, _, b| b.total_cmp(a));
            (harm.metric().name().to_owned(), parts)
        };
        Harm::ALL
            .into_iter()
            .filter(|harm| self.whole.0.contains_key(&harm.metric()))
            .map(parts)
            .collect()
    }

    /// The time in which 95% of runs end and settle, unless too many never do.
    fn window(&self) -> Option<f64> {
        let column = |metric| self.whole.0.get(&metric);
        let (rollout, settle) = (column(Metric::RolloutSeconds)?, column(Metric::SettleSeconds)?);
        let ends = rollout.iter().zip(settle).map(|(rollout, settle)| rollout + settle);
        let is_sure = column(Metric::Completed)?.iter().all(|completed| *completed == 1.0)
            && percentile(&sorted(column(Metric::Settled)?), 5.0) == 1.0;
        is_sure.then(|| percentile(&sorted(&ends.collect::<Vec<_>>()), 95.0))
    }

    /// The value in each run.
    pub(crate) fn samples(&self, measure: &Measure) -> Result<&[f64], Diagnostic> {
        let columns = match &measure.group {
            None => &self.whole,
            Some(name) => {
                let found = self.groups.iter().find(|(group, _)| **group == **name);
                let names = self.groups.iter().map(|(group, _)| &**group);
                &found
                    .ok_or_else(|| {
                        Diagnostic::new(format!("there is no namespace or topic `{name}`"))
                            .with_hint(suggest(name, names))
                    })?
                    .1
            }
        };
        columns.0.get(&measure.metric).map(Vec::as_slice).ok_or_else(|| {
            let known: Vec<&str> = columns.0.keys().map(|metric| metric.name()).collect();
            Diagnostic::new(format!("`{measure}` does not apply to this scenario"))
                .with_hint(format!("these do: {}", known.join(", ")))
        })
    }

    /// Paired differences from `base`, for the metrics that both have.
    pub(crate) fn minus(&self, base: &Self) -> Named<Difference> {
        let difference = |(metric, column): (&Metric, &Vec<f64>)| {
            Some((metric.name().to_owned(), Difference::paired(column, base.whole.0.get(metric)?)))
        };
        self.whole.0.iter().filter_map(difference).collect()
    }

    /// The entry of a result, but for what only the study knows.
    pub(crate) fn summarise(&self, name: &str, simulation: &dyn Simulation) -> Variant {
        let (runs, listed, tiers) = (f64::from(self.runs), simulation.causes(), simulation.tiers());
        let has_tiers = tiers.iter().filter(|tier| tier.replicas.is_some()).count() > 1;
        let tier_name = |why: Why| tiers[usize::from(why.tier.0)].kind.name;
        let causes = Cause::ALL.iter().zip(self.causes.iter().copied());
        let causes = causes.filter(|&(cause, total)| total > 0.0 || listed.contains(cause));
        let by_trigger = |totals: [f64; Trigger::COUNT]| -> Named<f64> {
            let totals = Trigger::ALL.iter().zip(totals);
            totals.map(|(trigger, total)| (trigger.name().to_owned(), total / runs)).collect()
        };
        let by_group =
            |(name, columns): &(Arc<str>, Columns)| (name.to_string(), columns.named(Summary::of));
        let warning = |(no_op, &count): (&NoOp, &u32)| {
            let (message, runs) = (&no_op.message, self.runs);
            (!no_op.by_chance || count == runs)
                .then(|| format!("{message} ({count} of {runs} runs)"))
        };
        let mut waiting_for = self.waiting_for.clone();
        waiting_for.sort_by(|_, a, _, b| b.cmp(a));
        Variant {
            causes: causes.map(|(cause, total)| (cause.name().to_owned(), total / runs)).collect(),
            harms: self.harms_by(|why| why.cause.name()),
            harms_by_tier: if has_tiers { self.harms_by(tier_name) } else { Named::new() },
            window_seconds: self.window(),
            triggers: by_trigger(self.triggers),
            move_reasons: by_trigger(self.move_reasons),
            namespaces: self.groups.iter().map(by_group).collect(),
            waiting_for,
            findings: self.evidence.findings(),
            warnings: self.no_ops.iter().filter_map(warning).collect(),
            ..Variant::from_samples(name, self.whole.0.iter().map(|(m, column)| (m.name(), column)))
        }
    }
}

impl Variant {
    pub(crate) fn from_samples<'a>(
        name: &str,
        samples: impl IntoIterator<Item = (&'a str, impl AsRef<[f64]>)>,
    ) -> Self {
        let mut variant = Self { name: name.to_owned(), ..Self::default() };
        for (metric, column) in samples {
            let column = column.as_ref();
            variant.metrics.insert(metric.into(), Summary::of(column));
            variant
                .worst_runs
                .insert(metric.into(), extreme_run(column, !higher_is_better(metric)));
            variant.samples.insert(metric.into(), column.to_vec());
        }
        variant
    }
}

/// The first run with the highest value, or with the lowest.
pub(crate) fn extreme_run(samples: &[f64], highest: bool) -> u32 {
    let sign = if highest { -1.0 } else { 1.0 };
    let runs = (0..).zip(samples);
    runs.min_by(|(_, a), (_, b)| (sign * *a).total_cmp(&(sign * *b))).map_or(0, |(run, _)| run)
}
