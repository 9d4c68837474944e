//! The toy: processes that start, serve one unit each, stop, and write down what they hear.

use std::convert::Infallible;

use rollcast_engine::{Span, Time};
use rollcast_kube::{
    Cluster, Kind, KubernetesConfig, Life, PodId, ProcessId, Report, Signal, Template,
};
use rollcast_ledger::timeline::Subject;
use rollcast_ledger::{Cause, TierId, Trigger, UnitId};
use rollcast_rollout::{
    ActionKeys, Context, Lag, Model, NoProcedures, Notes, Problem, Scene, Site, TierKind, Tiers,
    Verb, Workload,
};
use serde::Deserialize;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    replicas: u32,
    startup: Span,
    shutdown: Span,
    /// How long the call that a preStop hook makes takes.
    hook: Span,
    /// Seconds in place of `startup` and `shutdown`, by ordinal or by order of creation.
    startups: Vec<f64>,
    shutdowns: Vec<f64>,
}

impl Default for Config {
    fn default() -> Self {
        let [startup, shutdown, hook] = [10, 5, 3].map(Span::from_secs);
        Self { replicas: 3, startup, shutdown, hook, startups: Vec::new(), shutdowns: Vec::new() }
    }
}

/// Two more tiers, whose processes only start and stop.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToyTiers {
    stores: Option<Tier>,
    gates: Option<Tier>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Tier {
    kubernetes: KubernetesConfig,
    #[serde(flatten)]
    config: Config,
}

impl ToyTiers {
    fn get(&self, tier: TierId) -> Option<&Tier> {
        [&self.stores, &self.gates][usize::from(tier.0) - 1].as_ref()
    }
}

impl Tiers<Config> for ToyTiers {
    type Spec = Config;

    const KINDS: &'static [TierKind] = &[
        TierKind { name: "stores", pod_prefix: "store" },
        TierKind { name: "gates", pod_prefix: "gate" },
    ];

    fn pods(&self, tier: TierId, _: bool) -> Option<(u32, KubernetesConfig)> {
        let Tier { mut kubernetes, config } = self.get(tier)?.clone();
        kubernetes.timing.schedule = Some(rollcast_engine::Timing::fixed(Span::from_secs(2)));
        Some((config.replicas, kubernetes))
    }

    fn spec(
        &self,
        tier: TierId,
        _: &Self,
        _: &Config,
        _: &Template,
        _: &mut Notes,
    ) -> Result<Config, Problem> {
        Ok(self.get(tier).unwrap().config.clone())
    }

    fn same_pods(tier: TierId, (one, _): (&Self, &Config), (other, _): (&Self, &Config)) -> bool {
        Toy::same_pods(&one.get(tier).unwrap().config, &other.get(tier).unwrap().config)
    }
}

pub(crate) struct Toy {
    /// One for each of the first pods' slots.
    units: Vec<UnitId>,
}

impl Toy {
    fn unit(&self, process: ProcessId, cx: &Context<'_, Self>) -> Option<UnitId> {
        self.units.get(cx.pods.process(process).slot.0 as usize).copied()
    }

    /// Writes down `what`, and when a process ends, cuts off its unit unless another serves it.
    fn witness(&self, process: ProcessId, what: &str, ends: bool, cx: &mut Context<'_, Self>) {
        let text = format!("{what} {}", cx.pods.process_name(process));
        cx.note(Subject::Cluster, || text);
        let slot = cx.pods.process(process).slot;
        let others = cx.pods.live().filter_map(|(_, pod)| pod.process).filter(|&id| id != process);
        let is_served = (others.map(|id| cx.pods.process(id)))
            .any(|other| other.slot == slot && other.serving && other.life != Life::Dead);
        if let Some(unit) = self.unit(process, cx).filter(|_| ends && !is_served) {
            cx.ledger.open(cx.now, unit, Trigger::Shutdown, Cause::MemberRestart);
        }
    }
}

/// A StatefulSet pod's ordinal, or how many pods of its revision a Deployment created before it.
fn place(process: ProcessId, pods: &Cluster) -> usize {
    let id = pods.process(process).pod;
    let is_elder = |&elder: &u32| pods.pod(PodId(elder)).revision == pods.pod(id).revision;
    match pods.template(process).kind {
        Kind::StatefulSet => pods.pod(id).slot.0 as usize,
        Kind::Deployment => (0..id.0).filter(is_elder).count(),
    }
}

/// The toy's one fault, which lasts for a time.
#[derive(Deserialize)]
pub(crate) struct ToyActions {
    stall: Option<String>,
}

impl ActionKeys for ToyActions {
    type Action = Span;

    fn verbs(&self, site: Site<'_>) -> Vec<Verb<Span>> {
        vec![Verb::aimed("stall", &self.stall, &["for"], || site.lasting("stall"))]
    }
}

impl Model for Toy {
    type Config = Config;
    type Tiers = ToyTiers;
    type Actions = ToyActions;
    type Procedures = NoProcedures;
    type Spec = Config;
    type World = ();
    type Event = (TierId, ProcessId, Report);
    type Command = Infallible;
    type Admin<'a> = ();

    const MAIN_TIER: TierKind = TierKind { name: "toys", pod_prefix: "toy" };

    const HAS_LAG: bool = true;

    fn world(_: &Config, _: &Self::Tiers, _: &mut Notes) -> Result<(), Problem> {
        Ok(())
    }

    fn spec(config: &Config, _: &Config, _: &Template, _: &mut Notes) -> Result<Config, Problem> {
        Ok(config.clone())
    }

    fn replicas(spec: &Config) -> u32 {
        spec.replicas
    }

    fn same_pods(one: &Config, other: &Config) -> bool {
        Config { replicas: other.replicas, ..one.clone() } == *other
    }

    fn group_names((): &()) -> Vec<String> {
        vec!["all".into()]
    }
}

impl Workload for Toy {
    fn settled(cx: &mut Context<'_, Self>) -> Self {
        let group = cx.ledger.add_group("all".into());
        let add = |_| cx.ledger.add_unit(Time::ZERO, group, 1.0, None, String::new);
        Self { units: (0..cx.pods.live_count()).map(add).collect() }
    }

    fn signal(&mut self, process: ProcessId, signal: Signal, cx: &mut Context<'_, Self>) {
        self.witness(process, &format!("{signal:?}"), matches!(signal, Signal::Kill(_)), cx);
        let spec = cx.spec(process);
        let own = |times: &[f64]| {
            let place = place(process, cx.pods).checked_rem(times.len())?;
            Some(Span::from_secs_f64(times[place]))
        };
        let (delay, report) = match signal {
            Signal::Start => (own(&spec.startups).unwrap_or(spec.startup), Report::Serving(true)),
            Signal::PreStop => (spec.hook, Report::HookDone),
            Signal::Term => (own(&spec.shutdowns).unwrap_or(spec.shutdown), Report::Exited),
            Signal::Kill(_) | Signal::Freeze | Signal::Thaw => return,
        };
        cx.after_in(process, delay, (TierId::MAIN, process, report));
    }

    fn tier_signal(
        &mut self,
        tier: TierId,
        process: ProcessId,
        signal: Signal,
        cx: &mut Context<'_, Self>,
    ) {
        let text = format!("{signal:?} {}", cx.tiers[tier].process_name(process));
        cx.note(Subject::Cluster, || text);
        let spec = cx.tier_spec(tier, process);
        let (delay, report) = match signal {
            Signal::Start => (spec.startup, Report::Serving(true)),
            Signal::Term => (spec.shutdown, Report::Exited),
            _ => return,
        };
        cx.tier_schedule_in(tier, process, cx.now + delay, (tier, process, report));
    }

    /// Each pod is worth a lag of 10 at ordinary traffic.
    fn lag(&mut self, cx: &mut Context<'_, Self>) -> Option<Lag> {
        Some(Lag { records: 10.0 * self.units.len() as f64 * cx.traffic, partitions: 100 })
    }

    fn handle(&mut self, (tier, process, report): Self::Event, cx: &mut Context<'_, Self>) {
        if tier != TierId::MAIN {
            return cx.tier_report(tier, process, report);
        }
        let serves = report == Report::Serving(true);
        let what = if serves { "Serving".into() } else { format!("{report:?}") };
        self.witness(process, &what, report == Report::Exited, cx);
        if let Some(unit) = self.unit(process, cx).filter(|_| serves) {
            cx.ledger.close(cx.now, unit);
        }
        cx.report(process, report);
    }

    /// A stalled toy fails its probes.
    fn act(&mut self, &lasting: &Span, on: Option<ProcessId>, cx: &mut Context<'_, Self>) -> bool {
        let Some(process) = on else { return false };
        cx.report(process, Report::Serving(false));
        cx.after_in(process, lasting, (TierId::MAIN, process, Report::Serving(true)));
        true
    }

    fn command(&mut self, command: Infallible, _: &mut Context<'_, Self>) {
        match command {}
    }

    fn traffic_changed(&mut self, cx: &mut Context<'_, Self>) {
        let text = format!("Traffic x{}", cx.traffic);
        cx.note(Subject::Cluster, || text);
    }

    /// The first process of `toy-1` leads, and nobody succeeds it.
    fn leader(&self) -> Option<ProcessId> {
        Some(ProcessId(1)).filter(|_| self.units.len() > 1)
    }

    fn admin<'a>(&'a self, _: Scene<'a, Self>) {}

    fn caught_up_at(&mut self, _: &mut Context<'_, Self>) -> Option<Time> {
        Some(Time::ZERO)
    }

    fn quiet_period(&self, _: Scene<'_, Self>) -> Span {
        Span::from_secs(60)
    }
}
