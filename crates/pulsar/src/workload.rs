//! The model as the driver sees it.

use rollcast_engine::{Span, Time};
use rollcast_kube::{KubernetesConfig, PodManagement, Probe, ProcessId, Signal, Template};
use rollcast_ledger::{Cause, Scores, TierId};
use rollcast_rollout::{
    Context, Dial, Ending, Finding, Knob, Model, Notes, Overview, Plan, Problem, Procedure, Scene,
    SettingPaths, Strategy, TierKind, Workload,
};

use crate::cluster::Switch;
use crate::message::Event;
use crate::model::{Pulsar, connect};
use crate::operations::{Action, Canary, PulsarActions, PulsarProcedures};
use crate::procedures::{self, Admin, Command};
use crate::settings::{Manager, PulsarConfig, ShedderKind, Spec, World};
use crate::stack::settings::{StackConfig, ZOOKEEPER};
use crate::store::Rules;
use crate::{books, findings, knobs};

impl Model for Pulsar {
    type Config = PulsarConfig;
    type Tiers = StackConfig;
    type Actions = PulsarActions;
    type Procedures = PulsarProcedures;
    type Spec = Spec;
    type World = World;
    type Event = Event;
    type Command = Command;
    type Admin<'a> = Admin<'a>;

    const MAIN_TIER: TierKind = TierKind { name: "brokers", pod_prefix: "broker" };
    const PATHS: SettingPaths = knobs::PATHS;
    const CAUSES: &'static [Cause] = &[
        Cause::Handoff,
        Cause::LeaseExpiry,
        Cause::BrokerRestart,
        Cause::CrashRecovery,
        Cause::MetadataOutage,
        Cause::LeaderElection,
        Cause::Lookup,
        Cause::Dns,
        Cause::TopicLoad,
        Cause::ClientBackoff,
        Cause::KeepAlive,
        Cause::ConnectTimeout,
    ];

    /// The Apache chart's. A script replays what brokers did, so there a pod is Ready once it
    /// serves, unless the scenario gives a probe or makes DNS wait for one.
    fn default_kubernetes(config: &mut KubernetesConfig, scripted: bool) {
        let chart = Probe {
            initial_delay_seconds: 30,
            timeout_seconds: 5,
            failure_threshold: 10,
            ..Probe::default()
        };
        let prompt = Probe { period_seconds: 1, failure_threshold: 100, ..Probe::default() };
        let is_replay = scripted && config.publish_not_ready != Some(false);
        config.readiness_probe.get_or_insert(if is_replay { prompt } else { chart });
        config.pod_management.get_or_insert(PodManagement::Parallel);
    }

    fn world(
        config: &PulsarConfig,
        tiers: &StackConfig,
        notes: &mut Notes,
    ) -> Result<World, Problem> {
        World::new(config, notes)?.with_stack(tiers, config, notes)
    }

    fn spec(
        config: &PulsarConfig,
        running: &PulsarConfig,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<Spec, Problem> {
        Spec::new(config, running, template, notes)
    }

    fn replicas(spec: &Spec) -> u32 {
        spec.brokers
    }

    fn same_pods(one: &PulsarConfig, other: &PulsarConfig) -> bool {
        one.differs_at_most_in_count(other)
    }

    fn group_names(world: &World) -> Vec<String> {
        world.namespaces.rows().iter().map(|name| name.to_string()).collect()
    }

    fn admit(world: &World, action: &Action) -> Result<(), Problem> {
        admit_action(world, action)
    }

    fn admit_procedure(world: &World, procedure: &Procedure) -> Result<(), Problem> {
        let Some(canary) = procedure.options::<Canary>() else { return Ok(()) };
        for (index, name) in canary.namespaces.iter().enumerate() {
            world.namespace_named(name).map_err(|problem| Problem {
                path: format!("canary.namespaces.{index}"),
                ..problem
            })?;
        }
        Ok(())
    }
}

impl Workload for Pulsar {
    fn knobs(plan: &Plan<Self>) -> Vec<Knob> {
        knobs::knobs(plan)
    }

    fn dials(plan: &Plan<Self>) -> Vec<Dial> {
        knobs::dials(plan)
    }

    fn overview(plan: &Plan<Self>) -> Overview {
        knobs::overview(plan)
    }

    fn strategy(tier: TierId, procedure: &Procedure) -> Option<Box<dyn Strategy<Self>>> {
        procedures::strategy(procedure).filter(|_| tier == TierId::MAIN)
    }

    fn settled(cx: &mut Context<'_, Self>) -> Self {
        Self::running(cx.plan.peak_traffic(), &mut cx.narrow())
    }

    fn signal(&mut self, process: ProcessId, signal: Signal, cx: &mut Context<'_, Self>) {
        let cx = &mut cx.narrow();
        self.route_signal(process, signal, cx);
        self.deliver(cx);
    }

    fn tier_signal(
        &mut self,
        tier: TierId,
        process: ProcessId,
        signal: Signal,
        cx: &mut Context<'_, Self>,
    ) {
        let cx = &mut cx.narrow();
        self.facts.stack.signal(tier, process, signal, connect!(self, cx));
        self.deliver(cx);
    }

    #[inline]
    fn handle(&mut self, Event(timer): Event, cx: &mut Context<'_, Self>) {
        let cx = &mut cx.narrow();
        self.route_timer(timer, cx);
        self.deliver(cx);
    }

    fn act(
        &mut self,
        action: &Action,
        target: Option<ProcessId>,
        cx: &mut Context<'_, Self>,
    ) -> bool {
        let cx = &mut cx.narrow();
        let had_effect = self.route_action(action, target, cx);
        self.deliver(cx);
        had_effect
    }

    fn command(&mut self, Command(request): Command, cx: &mut Context<'_, Self>) {
        let cx = &mut cx.narrow();
        self.route_request(request, cx);
        self.deliver(cx);
    }

    fn traffic_changed(&mut self, cx: &mut Context<'_, Self>) {
        let cx = &mut cx.narrow();
        self.facts.topics.loads.set_factor(cx);
        self.books.traffic_changed(&self.facts.bundles, cx);
        self.post_strains(cx);
    }

    fn leader(&self) -> Option<ProcessId> {
        let registry = &self.facts.registry;
        registry.leader(Manager::Modular).or(registry.leader(Manager::Extensible))
    }

    fn tier_leader(&self, tier: TierId) -> Option<ProcessId> {
        self.facts.stack.zookeeper_leader().filter(|_| tier == ZOOKEEPER)
    }

    fn admin<'a>(&'a self, scene: Scene<'a, Self>) -> Admin<'a> {
        Admin {
            facts: &self.facts,
            managers: &self.managers,
            clients: &self.clients,
            noise: self.monitoring,
            scene,
        }
    }

    fn caught_up_at(&mut self, cx: &mut Context<'_, Self>) -> Option<Time> {
        let cx = &mut cx.narrow();
        let is_busy = self.facts.brokers.is_changing()
            || self.facts.store.is_troubled()
            || self.ensemble.is_restarting()
            || self.facts.stack.is_changing()
            || self.managers.extensible.table.is_busy();
        self.facts.topics.loads.caught_up_at(cx).filter(|_| !is_busy)
    }

    /// Longer than balancing can take to make up its mind: for a change to be reported, for the
    /// shedder to see it often enough, and for shed bundles to become eligible again.
    fn quiet_period(&self, scene: Scene<'_, Self>) -> Span {
        let Some(leader) = self.leader() else { return Span::ZERO };
        let conf = &scene.spec(leader).conf;
        let is_on =
            |switch: Switch| switch.is_enabled(conf) && !self.facts.dynamic.is_paused(switch);
        let sampled = conf.reports.stats_period.max(conf.reports.usage_period) * 2;
        let split = if is_on(Switch::Splitting) {
            conf.splitting.interval * (u64::from(conf.splitting.hits) + 2)
        } else {
            Span::ZERO
        };
        if !is_on(Switch::Shedding) {
            return sampled + split;
        }
        let (settings, interval) = (&conf.shedding, conf.balancing.interval);
        let decides = match conf.balancing.shedder {
            // Smoothing covers nine tenths of a step in this many rounds.
            ShedderKind::Threshold => {
                interval.scaled((2.3 / (1.0 - settings.history.weight())).min(60.0))
            }
            ShedderKind::Avg => interval * (u64::from(settings.low_hits) + 1),
            ShedderKind::Transfer => {
                interval * (u64::from(settings.transfer_hits) + 2) + settings.cooldown
            }
            ShedderKind::Overload | ShedderKind::Uniform => interval,
        };
        let has_shed = self.evidence.has_shed();
        let eligible_again = if has_shed { conf.balancing.grace + interval } else { Span::ZERO };
        sampled + split.max(eligible_again).max(conf.reports.longest_interval + decides)
    }

    fn finish(&mut self, cx: &mut Context<'_, Self>) {
        let cx = &mut cx.narrow();
        self.facts.topics.loads.caught_up_at(cx);
        let loads: Vec<f64> = self.facts.serving_loads(cx.pods).map(|(_, load)| load).collect();
        books::record_final_loads(&loads, cx);
    }

    fn findings(&self, ending: Ending, scores: &Scores, scene: Scene<'_, Self>) -> Vec<Finding> {
        findings::find(&self.evidence, &self.facts, ending, scores, scene)
    }
}

fn admit_action(world: &World, action: &Action) -> Result<(), Problem> {
    match action {
        Action::Unload { bundle, .. } => world.bundle_named(bundle).map(drop),
        Action::RestartZooKeeper(_) if world.store == Rules::Oxia => {
            Err(Problem::new("", "this cluster's metadata store is Oxia")
                .hint("use `metadata_outage`"))
        }
        Action::RestartZooKeeper(restart) => {
            Problem::unless_in("members", restart.members, 1..=99)?;
            Problem::unless_in("batch", restart.batch, 1..=restart.members).map(drop)
        }
        _ => Ok(()),
    }
}
