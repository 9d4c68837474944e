//! A real rollout as a result, alone or beside its forecast.

use std::path::Path;

use rollcast_document::{Diagnostic, Source, printable};
use rollcast_engine::Span;
use rollcast_ledger::timeline::PodState;
use rollcast_ledger::{Metric, TierId};
use rollcast_scenario::{Resolved, Scenario, System};
use rollcast_study::{Forecast, Observation, Replay, Variant};

use crate::fit::{self, Fitted};
use crate::read::Recording;
use crate::read::stamp::{self, Micros};
use crate::rollout::{Expected, MAIN, Rollout};
use crate::scope::Scope;
use crate::score::{Rules, Scored, score};
use crate::timings::measure;
use crate::words::some_of;

/// The scenario that forecast the rollout.
#[derive(Clone, Copy)]
pub struct Against<'a> {
    /// The scenario.
    pub scenario: &'a Scenario,
    /// The variant that was carried out.
    pub variant: &'a str,
}

/// What a recording shows.
pub struct Observed {
    /// The variant `observed` alone, with its timeline.
    replay: Replay,
    fitted: Vec<Fitted>,
    /// When it began, and in which files.
    source: String,
}

impl Observed {
    /// Scores the last rollout in `recording`. With a scenario, it also compares the timings.
    pub fn of(
        recording: &Recording,
        scope: &Scope,
        against: Option<Against>,
    ) -> Result<Self, Diagnostic> {
        let resolved = against
            .map(|Against { scenario, variant }| scenario.resolve(variant, &[]))
            .transpose()?;
        let (expected, mut warnings) =
            (resolved.as_ref().map(expected).unwrap_or_default(), recording.warnings());
        let rollout = Rollout::of(recording, scope, &expected, &mut warnings)?;
        let system = if rollout.is_pulsar { System::Pulsar } else { System::Kafka };
        let has_kafka_logs = !rollout.is_pulsar
            || rollout.marks.clients.rows().iter().any(|client| client.group.is_some());
        if resolved.as_ref().is_some_and(|resolved| {
            resolved.system != system || expected.is_pulsar && has_kafka_logs
        }) {
            return Err(Diagnostic::new("the scenario and the files are not of the same system")
                .with_hint(
                    "give Pulsar's logs with a Pulsar scenario, and Kafka's with a Kafka one",
                ));
        }
        let Some(Scored { period, scores, timeline }) =
            score(&rollout, scope, rules(resolved.as_ref()), &mut warnings)
        else {
            let reasons: String =
                warnings.iter().take(5).map(|warning| format!("; {warning}")).collect();
            return Err(Diagnostic::new(format!("the files show no pod or process that stops{reasons}")).with_hint(
                "give a pod watch, or the logs of the old pods and the new ones; librdkafka needs `debug=consumer`",
            ));
        };
        if scores.metrics.get(Metric::Completed) == Some(0.0) {
            warnings.push("the files end before every pod is Ready on one revision".into());
        }
        let fitted = fit::place(&measure(&rollout, period), system.key(), resolved.as_ref());
        warnings.extend(resolved.iter().flat_map(|resolved| overridden(resolved, &fitted)));

        let observation = Observation {
            began: stamp::spell(period.start),
            seconds: stamp::seconds(period.end - period.start),
            stops: timeline.pods.iter().filter(|change| change.state == PodState::Stopping).count(),
            timings: fitted.iter().map(|timing| timing.summary.clone()).collect(),
        };
        let files =
            recording.files.iter().map(|file| file.rsplit(['/', '\\']).next().unwrap_or(file));
        let source =
            printable(&format!("rollout of {}, from {}", observation.began, some_of(files)));
        let forecast =
            Forecast::observed(Variant::observed(&scores, system), observation, warnings);
        Ok(Self { replay: Replay { run: 0, forecast, timeline }, fitted, source })
    }

    /// The result. A `forecast` of one variant comes first, and the real rollout is placed among its runs.
    pub fn result(&self, forecast: Option<Forecast>) -> Forecast {
        let observed = self.replay.forecast.clone();
        match forecast {
            Some(forecast) => observed.beside(forecast),
            None => observed,
        }
    }

    /// The text of `scenario`, which lies in the folder `from`, with the measured timings. It is
    /// to be saved in the folder `to`.
    pub fn fit(&self, scenario: &Source, from: &Path, to: &Path) -> Result<String, Diagnostic> {
        if self.fitted.is_empty() {
            return Err(Diagnostic::new(
                "the files time nothing that the scenario has, so there is nothing to save",
            )
            .with_hint("add a pod watch, or the logs of the old pods and the new ones"));
        }
        let real = |folder: &Path| {
            let failed =
                |error| Diagnostic::io(format!("cannot find {}: {error}", folder.display()));
            Path::new(".").join(folder).canonicalize().map_err(failed)
        };
        let (from, to) = (real(from)?, real(to)?);
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let up = to.iter().skip(shared).map(|_| "..".as_ref());
        let way: std::path::PathBuf = up.chain(from.iter().skip(shared)).collect();
        fit::rewrite(scenario, &self.fitted, &self.source, (from != to).then_some(&way))
    }

    /// The real rollout as one run, for a timeline.
    pub fn into_replay(self) -> Replay {
        self.replay
    }
}

fn expected(resolved: &Resolved) -> Expected {
    let (simulation, key) =
        (&resolved.simulation, |id, name| if id == TierId::MAIN { MAIN } else { name });
    let tiers = simulation.tiers();
    let named = tiers.iter().filter_map(|tier| {
        let name = simulation.catalogs().get(tier.id)?.templates.rows()[0].name.clone();
        Some((key(tier.id, tier.kind.name), name))
    });
    Expected {
        tiers: named.collect(),
        rolled: tiers
            .iter()
            .find(|tier| tier.is_rolled)
            .map_or(MAIN, |tier| key(tier.id, tier.kind.name)),
        is_pulsar: resolved.system == System::Pulsar,
        group: resolved.value("kafka.consumer.group.id").and_then(|id| id.text()).map(String::from),
    }
}

fn rules(resolved: Option<&Resolved>) -> Rules {
    let min_ready = resolved.and_then(|resolved| {
        let (tier, roll) =
            resolved.simulation.phases().iter().flat_map(|phase| phase.rolled()).last()?;
        Some(resolved.simulation.catalogs()[tier].templates[roll.spec].min_ready)
    });
    let outage_gap =
        resolved.and_then(|resolved| resolved.value("outage_gap")?.read("outage_gap").ok());
    Rules {
        outage_gap: outage_gap.unwrap_or(Span::from_secs(1)),
        min_ready: min_ready.unwrap_or_default().as_micros() as Micros,
    }
}

fn overridden<'a>(
    resolved: &'a Resolved,
    fitted: &'a [Fitted],
) -> impl Iterator<Item = String> + 'a {
    let changes = resolved.value("rollout.to").into_iter().flat_map(|to| to.entries());
    let paths = changes
        .map(|entry| entry.key.as_str())
        .filter(|key| fitted.iter().any(|timing| timing.summary.path == *key));
    paths.map(|path| {
        format!(
            "`rollout.to` gives new pods their own `{path}`, which was neither compared nor fitted"
        )
    })
}
