//! From the `tiers` block to validated settings: here each pod's, in `world` the cluster's.

mod config;
mod read;
mod world;

pub use config::StackConfig;
use config::{BookiesConfig, ProxiesConfig, ZooKeeperConfig};
use rollcast_document::closest;
use rollcast_engine::{Span, Timing};
use rollcast_kube::{Kind, KubernetesConfig, PodManagement, Probe, Template};
use rollcast_ledger::TierId;
use rollcast_rollout::Status::{Assumed, Measured};
use rollcast_rollout::{NativeReader, NativeSettings, Notes, Problem, TierKind, Tiers};
pub(crate) use world::StackWorld;

use super::quorums::LedgerConf;
use crate::settings::config::PulsarConfig;

pub(crate) const BOOKIES: TierId = TierId(1);
pub(crate) const PROXIES: TierId = TierId(2);
pub(crate) const ZOOKEEPER: TierId = TierId(3);

/// Far above any real ensemble.
const MOST_MEMBERS: u32 = 99;

/// The validated settings of one kind of pod, in any tier but the brokers'.
#[derive(Clone, Debug)]
pub struct TierSpec {
    pub(super) startup: Timing,
    pub(super) sigterm_delay: Option<Timing>,
    pub(super) shutdown: Timing,
    pub(super) server: Server,
}

#[derive(Clone, Debug)]
pub(super) enum Server {
    Bookie(BookieSpec),
    Proxy { close_connections: Timing },
    ZooKeeper { sync: Timing },
}

#[derive(Clone, Debug)]
pub(super) struct BookieSpec {
    pub(super) journal_replay: Timing,
    pub(super) session_timeout: Span,
    pub(super) session_expiry: Option<Timing>,
    pub(super) retry: Span,
}

impl Tiers<PulsarConfig> for StackConfig {
    type Spec = TierSpec;

    const KINDS: &'static [TierKind] = &[
        TierKind { name: "bookies", pod_prefix: "bookie" },
        TierKind { name: "proxies", pod_prefix: "proxy" },
        TierKind { name: "zookeeper", pod_prefix: "zookeeper" },
    ];

    /// The Apache chart's defaults. A script replays what servers did, so there a pod is Ready
    /// once it serves.
    fn pods(&self, tier: TierId, scripted: bool) -> Option<(u32, KubernetesConfig)> {
        let (replicas, kubernetes, [delay, period, failures]) = match tier {
            BOOKIES => {
                self.bookies.as_ref().map(|own| (own.count(), &own.kubernetes, [10, 30, 60]))
            }
            PROXIES => {
                self.proxies.as_ref().map(|own| (own.count(), &own.kubernetes, [30, 10, 10]))
            }
            _ => self.zookeeper.as_ref().map(|own| (own.count(), &own.kubernetes, [20, 30, 10])),
        }?;
        let chart = Probe {
            initial_delay_seconds: delay,
            period_seconds: period,
            failure_threshold: failures,
            timeout_seconds: if tier == ZOOKEEPER { 30 } else { 5 },
            ..Probe::default()
        };
        let prompt = Probe { period_seconds: 1, failure_threshold: 100, ..Probe::default() };
        let mut kubernetes = kubernetes.clone();
        kubernetes.readiness_probe.get_or_insert(if scripted { prompt } else { chart });
        kubernetes.liveness_probe = kubernetes.liveness_probe.or((!scripted).then_some(chart));
        kubernetes.pod_management.get_or_insert(PodManagement::Parallel);
        Some((replicas, kubernetes))
    }

    fn spec(
        &self,
        tier: TierId,
        running: &Self,
        main: &PulsarConfig,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<TierSpec, Problem> {
        self.refuse_cluster_changes(running)?;
        check_template(tier, template)?;
        match (tier, self) {
            (BOOKIES, Self { bookies: Some(bookies), .. }) => bookies.spec(main, notes),
            (PROXIES, Self { proxies: Some(proxies), .. }) => Ok(proxies.spec(notes)),
            (_, Self { zookeeper: Some(zookeeper), .. }) => Ok(zookeeper.spec(notes)),
            _ => unreachable!("only a tier that is present has pods"),
        }
    }

    fn same_pods(tier: TierId, one: (&Self, &PulsarConfig), other: (&Self, &PulsarConfig)) -> bool {
        fn same<'a, T, Part: PartialEq>(
            tiers: [&'a Option<T>; 2],
            part: fn(&'a T) -> Part,
        ) -> bool {
            tiers[0].as_ref().map(part) == tiers[1].as_ref().map(part)
        }
        let (one, other) = (one.0, other.0);
        match tier {
            BOOKIES => same([&one.bookies, &other.bookies], |own| (&own.conf, &own.timing)),
            PROXIES => same([&one.proxies, &other.proxies], |own| &own.timing),
            _ => same([&one.zookeeper, &other.zookeeper], |own| (&own.conf, &own.timing)),
        }
    }
}

impl StackConfig {
    fn refuse_cluster_changes(&self, running: &Self) -> Result<(), Problem> {
        let bookies = self.bookies.iter().zip(&running.bookies).flat_map(|(new, old)| {
            [
                ("bookies.separate_session", new.separate_session != old.separate_session),
                ("bookies.ensembles", new.ensembles != old.ensembles),
                ("bookies.timing.slow_write", new.timing.slow_write != old.timing.slow_write),
                (
                    "bookies.timing.ensemble_change",
                    new.timing.ensemble_change != old.timing.ensemble_change,
                ),
            ]
        });
        let proxies = (self.proxies.iter().zip(&running.proxies))
            .map(|(new, old)| ("proxies.connections", new.connections != old.connections));
        let zookeeper = self.zookeeper.iter().zip(&running.zookeeper).flat_map(|(new, old)| {
            [
                ("zookeeper.replicas", new.count() != old.count()),
                ("zookeeper.leader", new.leader != old.leader),
                ("zookeeper.timing.election", new.timing.election != old.timing.election),
            ]
        });
        match bookies.chain(proxies).chain(zookeeper).find(|&(_, changed)| changed) {
            Some((key, _)) => {
                let message = format!("a pod or a revision cannot change `tiers.{key}`");
                Err(Problem::new(format!("tiers.{key}"), message)
                    .hint("set it at the top level or in a variant"))
            }
            None => Ok(()),
        }
    }
}

fn check_template(tier: TierId, template: &Template) -> Result<(), Problem> {
    let name = StackConfig::KINDS[usize::from(tier.0) - 1].name;
    let problem = |key, message| Problem::new(format!("tiers.{name}.kubernetes.{key}"), message);
    if template.pre_stop.shutdown_api.is_some() {
        return Err(problem("preStop", "only brokers have a shutdown API").hint("use `sleep`"));
    }
    if template.kind == Kind::Deployment && tier != PROXIES {
        return Err(problem("kind", "these pods are known by their names, and keep their disks")
            .hint("use `StatefulSet`"));
    }
    Ok(())
}

fn typical(median_millis: u64, p99_millis: u64) -> Timing {
    Timing::log_normal(Span::from_millis(median_millis), Span::from_millis(p99_millis))
}

fn within_a_second() -> Timing {
    Timing::uniform(Span::ZERO, Span::from_secs(1))
}

/// Counts a server's other settings as ignored, but warns of a near miss of one that is read.
fn finish(reader: NativeReader<'_>, settings: &NativeSettings, notes: &mut Notes) {
    let names = settings.0.keys().map(String::as_str);
    let others: Vec<&str> = names.filter(|name| closest(name, reader.asked()).is_none()).collect();
    reader.finish(others.into_iter(), notes);
}

impl BookiesConfig {
    fn count(&self) -> u32 {
        self.replicas.unwrap_or(4)
    }

    fn spec(&self, brokers: &PulsarConfig, notes: &mut Notes) -> Result<TierSpec, Problem> {
        LedgerConf::read(&mut NativeReader::new("pulsar.conf", &brokers.conf))?
            .check(self.count())?;
        let mut reader = NativeReader::new("tiers.bookies.conf", &self.conf);
        let session_timeout = reader.millis("zkTimeout", 30_000, 1)?;
        let usual_retry = (session_timeout.as_micros() / 1000) as i64;
        let retry = reader.millis("zkRetryBackoffStartMs", usual_retry, 0)?;
        finish(reader, &self.conf, notes);
        let mut guess = |key: &str, given, default| {
            notes.timing(&format!("tiers.bookies.timing.{key}"), given, default, Assumed)
        };
        let timing = &self.timing;
        Ok(TierSpec {
            startup: guess("startup", &timing.startup, typical(20_000, 45_000)),
            sigterm_delay: Some(guess("sigterm_delay", &timing.sigterm_delay, within_a_second())),
            shutdown: guess("shutdown", &timing.shutdown, typical(2_000, 10_000)),
            server: Server::Bookie(BookieSpec {
                journal_replay: guess(
                    "journal_replay",
                    &timing.journal_replay,
                    typical(3_000, 30_000),
                ),
                session_timeout,
                session_expiry: timing.session_expiry.clone(),
                retry,
            }),
        })
    }
}

impl ProxiesConfig {
    fn count(&self) -> u32 {
        self.replicas.unwrap_or(3)
    }

    fn spec(&self, notes: &mut Notes) -> TierSpec {
        let mut read = |key: &str, given, default, status| {
            notes.timing(&format!("tiers.proxies.timing.{key}"), given, default, status)
        };
        let (timing, ms) = (&self.timing, Span::from_millis);
        let (closes, exits) = (Timing::fixed(ms(2000)), Timing::uniform(ms(4200), ms(4600)));
        TierSpec {
            startup: read("startup", &timing.startup, typical(20_000, 40_000), Assumed),
            sigterm_delay: None,
            shutdown: read("shutdown", &timing.shutdown, exits, Measured),
            server: Server::Proxy {
                close_connections: read(
                    "close_connections",
                    &timing.close_connections,
                    closes,
                    Measured,
                ),
            },
        }
    }
}

impl ZooKeeperConfig {
    fn count(&self) -> u32 {
        self.replicas.unwrap_or(3)
    }

    fn spec(&self, notes: &mut Notes) -> TierSpec {
        let mut read = |key: &str, given, default, status| {
            notes.timing(&format!("tiers.zookeeper.timing.{key}"), given, default, status)
        };
        let (timing, exits) = (&self.timing, Timing::fixed(Span::from_millis(350)));
        TierSpec {
            startup: read("startup", &timing.startup, typical(8_000, 20_000), Assumed),
            sigterm_delay: Some(read(
                "sigterm_delay",
                &timing.sigterm_delay,
                within_a_second(),
                Assumed,
            )),
            shutdown: read("shutdown", &timing.shutdown, exits, Measured),
            server: Server::ZooKeeper {
                sync: read("sync", &timing.sync, typical(1_000, 10_000), Assumed),
            },
        }
    }
}
