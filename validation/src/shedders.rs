//! A case of `truth/shedders/`, put to the shedders that the simulation uses.

use anyhow::{Result, anyhow, bail};
use rollcast_engine::Span;
use rollcast_pulsar::shedding::transfer::{Ranked, Report, Smoothed, Surroundings, top_bundles};
use rollcast_pulsar::shedding::{
    AvgShedder, BrokerLoad, BundleLoad, OverloadShedder, Proposal, Shedder, ThresholdShedder,
    TransferShedder, UniformLoadShedder,
};
use rollcast_pulsar::{Conf, Release, Usage};
use rollcast_rollout::NativeSettings;
use serde::{Deserialize, Serialize};

/// One shedder's life.
#[derive(Deserialize)]
pub struct Case {
    shedder: String,
    #[serde(default)]
    config: NativeSettings,
    rounds: Vec<Round>,
}

/// A bundle that a round proposes to unload.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Move {
    bundle: String,
    from: String,
    to: Option<String>,
}

#[derive(Deserialize)]
struct Round {
    brokers: Vec<Broker>,
    #[serde(default)]
    recently_unloaded: Vec<String>,
}

#[derive(Deserialize)]
struct Broker {
    name: String,
    #[serde(flatten)]
    sample: Sample,
    bundles: Vec<Bundle>,
    #[serde(default)]
    earlier_samples: Vec<Sample>,
    has_load_data: Option<bool>,
    has_bundle_data: Option<bool>,
    registered: Option<bool>,
    #[serde(default)]
    load_data_age_seconds: f64,
    seconds_since_unload: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Sample {
    cpu_pct: f64,
    bandwidth_in_pct: f64,
    bandwidth_out_pct: f64,
    throughput: f64,
}

#[derive(Deserialize)]
struct Bundle {
    name: String,
    msg_rate_in: f64,
    msg_rate_out: f64,
    throughput_in: f64,
    throughput_out: f64,
}

/// Numbers for the names of a case's brokers and bundles, the same in every round.
struct Names<'a>(Vec<&'a str>);

impl Names<'_> {
    fn id(&self, name: &str) -> u32 {
        self.0.partition_point(|&other| other < name) as u32
    }

    fn name(&self, id: u32) -> &str {
        self.0[id as usize]
    }
}

/// One round, as a shedder sees it.
struct View<'a> {
    round: &'a Round,
    names: &'a Names<'a>,
    conf: &'a Conf,
}

impl Case {
    /// Each round's proposals, in order of their bundles' names.
    pub fn decide(&self) -> Result<Vec<Vec<Move>>> {
        // The recorded classes are of 4.2 and later, whose logic is that of the model's 5.0.
        let conf = Conf::new(&self.config, Release::V5).map_err(|problem| anyhow!("{problem}"))?;
        let brokers = self.rounds.iter().flat_map(|round| &round.brokers);
        let bundles =
            brokers.clone().flat_map(|broker| &broker.bundles).map(|bundle| bundle.name.as_str());
        let mut names = Names(brokers.map(|broker| broker.name.as_str()).chain(bundles).collect());
        names.0.sort_unstable();

        let mut modular: Option<Box<dyn Shedder>> = match self.shedder.as_str() {
            "threshold" => Some(Box::<ThresholdShedder>::default()),
            "avg" => Some(Box::<AvgShedder>::default()),
            "overload" => Some(Box::new(OverloadShedder)),
            "uniform" => Some(Box::new(UniformLoadShedder)),
            "transfer" => None,
            other => bail!("there is no shedder `{other}`"),
        };
        let (mut transfer, mut present) = (TransferShedder::default(), Vec::new());
        let decide = |round| {
            let view = View { round, names: &names, conf: &conf };
            let proposals = match &mut modular {
                Some(shedder) => view.shed(shedder.as_mut(), &mut present),
                None => transfer.shed(view.reports(), &view, conf.shedding()),
            };
            let name = |id| names.name(id).to_owned();
            let named = |Proposal { bundle, from, to }| Move {
                bundle: name(bundle),
                from: name(from),
                to: to.map(name),
            };
            let mut moves: Vec<Move> = proposals.into_iter().map(named).collect();
            moves.sort();
            moves
        };
        Ok(self.rounds.iter().map(decide).collect())
    }
}

impl View<'_> {
    /// `present` holds the brokers of the round before.
    fn shed(&self, shedder: &mut dyn Shedder, present: &mut Vec<u32>) -> Vec<Proposal> {
        let load = |broker: &Broker| BrokerLoad {
            id: self.names.id(&broker.name),
            usage: self.usage(broker.sample),
            rate: self.bundles(broker).map(|bundle| bundle.rate).sum(),
            throughput: self.throughput(broker),
            bundles: broker.bundles.len(),
        };
        let brokers: Vec<BrokerLoad> = self.round.brokers.iter().map(load).collect();
        let before = std::mem::replace(present, brokers.iter().map(|broker| broker.id).collect());
        before.into_iter().filter(|id| !present.contains(id)).for_each(|id| shedder.forget(id));
        let eligible = |index: usize| {
            let bundles = self
                .bundles(&self.round.brokers[index])
                .filter(|bundle| !self.was_recently_unloaded(bundle.id));
            bundles
                .map(|Ranked { id, rate, bytes_in, bytes_out }| BundleLoad {
                    id,
                    rate,
                    throughput: bytes_in + bytes_out,
                })
                .collect()
        };
        shedder.shed(&brokers, &eligible, self.conf.shedding())
    }

    fn reports(&self) -> Vec<Report> {
        let report = |broker: &Broker| {
            let latest = Sample { throughput: self.throughput(broker), ..broker.sample };
            let samples = broker.earlier_samples.iter().chain([&latest]);
            let raw = samples.map(|&sample| Smoothed {
                load: self.usage(sample),
                throughput: sample.throughput,
            });
            Report {
                id: self.names.id(&broker.name),
                smoothed: raw
                    .reduce(|old, new| old.towards(new, 1, self.conf.shedding()))
                    .unwrap_or_default(),
                throughput: latest.throughput,
                age: Span::from_secs_f64(broker.load_data_age_seconds),
                since_unload: broker.seconds_since_unload.map(Span::from_secs_f64),
            }
        };
        self.round
            .brokers
            .iter()
            .filter(|broker| broker.has_load_data != Some(false))
            .map(report)
            .collect()
    }

    fn usage(&self, sample: Sample) -> f64 {
        let percent = Usage {
            cpu: sample.cpu_pct,
            bandwidth_in: sample.bandwidth_in_pct,
            bandwidth_out: sample.bandwidth_out_pct,
        };
        percent.weighted(self.conf.weights()) / 100.0
    }

    fn throughput(&self, broker: &Broker) -> f64 {
        self.bundles(broker).map(|bundle| bundle.bytes_in + bundle.bytes_out).sum()
    }

    fn bundles(&self, broker: &Broker) -> impl Iterator<Item = Ranked> {
        broker.bundles.iter().map(|bundle| Ranked {
            id: self.names.id(&bundle.name),
            rate: bundle.msg_rate_in + bundle.msg_rate_out,
            bytes_in: bundle.throughput_in,
            bytes_out: bundle.throughput_out,
        })
    }

    fn broker(&self, id: u32) -> Option<&Broker> {
        self.round.brokers.iter().find(|broker| broker.name == self.names.name(id))
    }
}

impl Surroundings for View<'_> {
    fn all_have_reported(&self) -> bool {
        self.round
            .brokers
            .iter()
            .all(|broker| broker.registered == Some(false) || broker.has_load_data != Some(false))
    }

    fn top_bundles(&self, broker: u32) -> Vec<Ranked> {
        let reported = self.broker(broker).filter(|broker| broker.has_bundle_data != Some(false));
        let is_excluded = |bundle: &Ranked| {
            self.names
                .name(bundle.id)
                .rsplit_once('/')
                .is_some_and(|(namespace, _)| !self.conf.reports_bundles_of(namespace))
        };
        let bundles = reported.into_iter().flat_map(|broker| self.bundles(broker));
        top_bundles(bundles.filter(|bundle| !is_excluded(bundle)).collect(), self.conf.shedding())
    }

    fn owns(&self, _: u32, _: u32) -> bool {
        true
    }

    fn was_recently_unloaded(&self, bundle: u32) -> bool {
        self.round.recently_unloaded.iter().any(|name| name == self.names.name(bundle))
    }

    fn may_go(&self, _: u32, to: u32) -> bool {
        self.broker(to).is_some_and(|broker| broker.registered != Some(false))
    }
}
