//! The whole group as a workload: what a rollout can do to it, and what it is worth at the end.

mod books;
mod brokers;
mod cluster_books;
mod demand;
mod failover;
mod groups;
mod hosting;
mod link;
mod narration;
mod observations;
mod process;
mod processes;
mod router;
mod strategies;
mod traffic;
mod windows;

use std::rc::Rc;

use rollcast_engine::{Mailbox, Span, Stream, Table, Time, define_id};
use rollcast_kube::{ProcessId, Signal, SpecId, Template};
use rollcast_ledger::{Cause, Metric, Scores, TierId, Trigger};
use rollcast_rollout::{
    Context, Dial, Ending, Finding, Knob, Lag, Model, Notes, Overview, OwnStrategy, Plan, Problem,
    Procedure, Scene, SettingPaths, Strategy, Workload,
};

use self::books::Books;
pub use self::brokers::Admin;
use self::brokers::Brokers;
use self::demand::Demand;
use self::link::{CoordinatorLink, Reach};
use self::process::Process;
use crate::cluster::check_needs;
use crate::cluster::config::KafkaTiers;
use crate::cluster::operator::Notice;
use crate::config::KafkaConfig;
use crate::coordinator::{self, Coordinator};
use crate::findings::{self, Case, Evidence};
use crate::knobs;
use crate::log::{Log, Offsets};
use crate::member::{self, Alarm, Input, Member};
use crate::operations::{Action, KafkaActions, KafkaProcedures};
use crate::profile::{Profile, Spec};
use crate::protocol::{MemberId, Request};
use crate::topics::{MOST_PARTITIONS, Topics};

type Cx<'a> = Context<'a, Kafka>;

/// One run of a consumer group.
pub struct Kafka {
    groups: Table<GroupKey, Group>,
    log: Log,
    books: Books,
    demand: Demand,
    /// `None` if the brokers and the controllers are ideal.
    brokers: Option<Box<Brokers>>,
    link: CoordinatorLink,
    profiles: Table<SpecId, Option<Rc<Profile>>>,
    members: Table<MemberId, Resident>,
    processes: Table<ProcessId, Process>,
    /// The members that have not ended, oldest first.
    live: Vec<MemberId>,
    evidence: Evidence,
    /// What started the latest rebalance.
    trigger: Trigger,
    /// When a member last had a backlog.
    last_behind: Time,
    draws: Stream,
    utilisation_at_start: f64,
    requests: Mailbox<(MemberId, Request)>,
    alarms: Vec<(Time, Alarm)>,
    member_outputs: Mailbox<member::Output>,
    coordinator_outputs: Mailbox<coordinator::Output>,
}

define_id!(
    /// One value of `group.id`.
    pub GroupKey
);

struct Group {
    id: String,
    coordinator: Coordinator,
    offsets: Offsets,
}

/// A member, and where it runs.
struct Resident {
    member: Member,
    process: ProcessId,
    group: GroupKey,
    has_joined: bool,
}

/// A timer of the group.
#[derive(Clone, Copy, Debug)]
pub struct Event(Timer);

#[derive(Clone, Copy, Debug)]
enum Timer {
    Coordinator(GroupKey),
    Member(MemberId, Alarm),
    Cluster(brokers::Alarm),
    Started(ProcessId),
    CloseBegins(ProcessId),
    ShutdownPhaseEnds(ProcessId),
}

impl Model for Kafka {
    type Config = KafkaConfig;
    type Tiers = KafkaTiers;
    type Actions = KafkaActions;
    type Procedures = KafkaProcedures;
    type Spec = Spec;
    type World = Topics;
    type Event = Event;
    type Command = Notice;
    type Admin<'a> = Admin<'a>;

    const MAIN_TIER: rollcast_rollout::TierKind =
        rollcast_rollout::TierKind { name: "consumers", pod_prefix: "consumer" };
    const PATHS: SettingPaths = knobs::PATHS;
    const HAS_LAG: bool = true;
    const CAUSES: &'static [Cause] = &[
        Cause::Rebalance,
        Cause::MemberRestart,
        Cause::SessionExpiry,
        Cause::WarmUp,
        Cause::PoisonRecord,
    ];

    fn world(
        config: &KafkaConfig,
        tiers: &KafkaTiers,
        notes: &mut Notes,
    ) -> Result<Topics, Problem> {
        check_needs(tiers, config, notes)?;
        Ok(Topics { has_brokers: tiers.brokers.is_some(), ..Topics::new(config)? })
    }

    fn spec(
        config: &KafkaConfig,
        running: &KafkaConfig,
        template: &Template,
        notes: &mut Notes,
    ) -> Result<Spec, Problem> {
        if template.pre_stop.shutdown_api.is_some() {
            let problem =
                Problem::new("kubernetes.preStop.shutdown_api", "Kafka has no shutdown API");
            return Err(problem.hint("use `sleep`"));
        }
        Spec::new(config, running, notes)
    }

    fn replicas(spec: &Spec) -> u32 {
        spec.replicas
    }

    fn same_pods(one: &KafkaConfig, other: &KafkaConfig) -> bool {
        let subscription = |config: &KafkaConfig| -> Vec<bool> {
            config.topics.iter().map(|topic| topic.subscribed.unwrap_or(true)).collect()
        };
        (&one.consumer, &one.app, &one.timing) == (&other.consumer, &other.app, &other.timing)
            && subscription(one) == subscription(other)
    }

    fn group_names(topics: &Topics) -> Vec<String> {
        topics.listed.iter().map(|&topic| topics.names[topic as usize].to_string()).collect()
    }

    fn admit(topics: &Topics, action: &Action) -> Result<(), Problem> {
        match action {
            Action::ElectLeaders | Action::WaitFor(_) if !topics.has_brokers => {
                Err(Problem::new("", "this action needs brokers")
                    .hint("add `tiers: {brokers: {replicas: 3}}`"))
            }
            Action::Stall { .. } | Action::ElectLeaders | Action::WaitFor(_) => Ok(()),
            Action::AddPartitions { topic, partitions } => {
                topics.find("", topic)?;
                Problem::unless_in("partitions", *partitions, 1..=MOST_PARTITIONS).map(drop)
            }
        }
    }

    fn follows(tier: TierId, _: OwnStrategy) -> bool {
        tier != TierId::MAIN
    }
}

impl Workload for Kafka {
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
        Self::strategy_for_nodes(procedure).filter(|_| tier != TierId::MAIN)
    }

    fn settled(cx: &mut Cx<'_>) -> Self {
        let demand = Demand::new(cx);
        let rates = demand.rates(false, cx);
        let founders = cx.pods.live_count() * cx.plan.running().profile.concurrency as usize;
        let mut group = Self {
            groups: Table::default(),
            books: Books::new(rates.len(), cx.world(), cx.ledger),
            log: Log::new(&demand.layout.topic_of, rates, cx.ledger.timeline().is_some()),
            brokers: Brokers::new(&demand, cx),
            link: CoordinatorLink::default(),
            demand,
            profiles: Table::default(),
            // A rollout replaces every member once.
            members: Table::with_capacity(2 * founders),
            processes: Table::default(),
            live: Vec::new(),
            evidence: Evidence::default(),
            trigger: Trigger::MemberJoin,
            last_behind: Time::ZERO,
            draws: cx.draws.stream("kafka"),
            utilisation_at_start: 0.0,
            requests: Mailbox::default(),
            alarms: Vec::new(),
            member_outputs: Mailbox::default(),
            coordinator_outputs: Mailbox::default(),
        };
        group.establish(cx);
        if cx.world().has_brokers {
            group.offer_to_brokers(cx);
            group.with_brokers(cx, |_, _| ());
        }
        group
    }

    fn signal(&mut self, process: ProcessId, signal: Signal, cx: &mut Cx<'_>) {
        match signal {
            Signal::Start => self.launch(process, cx),
            Signal::PreStop => unreachable!("a hook that calls the application is refused"),
            Signal::Term => self.terminate(process, cx),
            Signal::Kill(death) => self.kill(process, death, cx),
            Signal::Freeze => self.tell_process(process, || Input::Freeze, cx),
            Signal::Thaw => self.tell_process(process, || Input::Thaw, cx),
        }
        self.pump(cx);
    }

    fn tier_signal(&mut self, tier: TierId, process: ProcessId, signal: Signal, cx: &mut Cx<'_>) {
        self.with_brokers(cx, |brokers, cx| brokers.signal(tier, process, signal, cx));
        self.pump(cx);
    }

    #[inline]
    fn handle(&mut self, Event(timer): Event, cx: &mut Cx<'_>) {
        match timer {
            Timer::Cluster(alarm) => {
                self.with_brokers(cx, |brokers, cx| brokers.wake(alarm, cx));
            }
            // Its successor starts every clock again.
            Timer::Coordinator(_) if self.link.reach == Reach::Away => {}
            Timer::Coordinator(group) => {
                self.groups[group].coordinator.wake(cx.now);
                self.relay(group, cx);
            }
            Timer::Member(member, Alarm::Timer) => self.drive(member, cx, Member::wake),
            Timer::Member(member, Alarm::Beat) => self.drive(member, cx, Member::beat),
            Timer::Started(process) => self.start_polling(process, cx),
            Timer::CloseBegins(process) => self.close(process, cx),
            Timer::ShutdownPhaseEnds(process) => self.give_up_closing(process, cx),
        }
        self.pump(cx);
    }

    fn act(&mut self, action: &Action, target: Option<ProcessId>, cx: &mut Cx<'_>) -> bool {
        let had_effect = match (action, target) {
            (&Action::Stall { lasting }, Some(process)) => {
                self.tell_process(process, || Input::Stall(lasting), cx);
                self.members_of(process).any(|member| !self.members[member].member.has_ended())
            }
            (Action::AddPartitions { topic, partitions }, _) => {
                cx.world().find("", topic).is_ok_and(|topic| self.grow(&[(topic, *partitions)], cx))
            }
            _ => self.with_brokers(cx, |brokers, cx| brokers.act(action, cx)) == Some(true),
        };
        self.pump(cx);
        had_effect
    }

    fn command(&mut self, notice: Notice, _: &mut Cx<'_>) {
        self.brokers.iter_mut().for_each(|brokers| brokers.hear_operator(notice));
    }

    fn begin_phase(&mut self, spec: SpecId, cx: &mut Cx<'_>) {
        self.aim_at(spec, cx);
        self.pump(cx);
    }

    fn traffic_changed(&mut self, cx: &mut Cx<'_>) {
        self.apply_rates(cx);
        self.pump(cx);
    }

    fn leader(&self) -> Option<ProcessId> {
        self.coordinators().find_map(Coordinator::leader).map(|member| self.members[member].process)
    }

    fn lag(&mut self, cx: &mut Cx<'_>) -> Option<Lag> {
        self.committed_lag(cx)
    }

    fn tier_leader(&self, tier: TierId) -> Option<ProcessId> {
        self.brokers.as_ref()?.leader(tier)
    }

    fn admin<'a>(&'a self, _: Scene<'a, Self>) -> Admin<'a> {
        Admin(self.brokers.as_ref().map(|brokers| &brokers.cluster))
    }

    fn caught_up_at(&mut self, cx: &mut Cx<'_>) -> Option<Time> {
        if self.brokers.as_ref().is_some_and(|brokers| !brokers.cluster.is_at_rest()) {
            return None;
        }
        let member = |id: MemberId| &self.members[id].member;
        let is_stable = |coordinator: &Coordinator| {
            coordinator.is_at_rest() && coordinator.members().all(|id| !member(id).has_ended())
        };
        // Records that are being dropped are a harm that goes on.
        let skips = self
            .live
            .iter()
            .filter_map(|&id| cx.spec(self.members[id].process).profile.skips_until());
        let skips_until = skips.max().unwrap_or(Time::ZERO);
        let at_rest = self.coordinators().all(is_stable)
            && skips_until <= cx.now
            && self.live.iter().all(|&id| member(id).is_at_rest() && !member(id).is_behind())
            && !self.processes.rows().iter().any(Process::is_starting);
        at_rest.then_some(self.last_behind.max(skips_until))
    }

    /// A slow member's lag peaks three batches after its last change.
    fn quiet_period(&self, _: Scene<'_, Self>) -> Span {
        let cycles = self.live.iter().filter_map(|&id| self.members[id].member.cycle(&self.log));
        Span::from_secs(10) + cycles.max().unwrap_or_default() * 4
    }

    fn finish(&mut self, cx: &mut Cx<'_>) {
        self.evidence.members = self.live.iter().map(|&id| self.occupancy(id, cx)).collect();
        self.evidence.unread_topic = self.books.never_served().map(|at| self.log.topic(at));
        for &id in &self.live {
            self.members[id].member.book_work(cx.now, &mut self.log);
        }
        let generations: i64 = self.coordinators().map(Coordinator::generation).sum();
        let gauges = [
            (Metric::Rebalances, generations as f64),
            (Metric::Utilisation, self.utilisation_at_start),
            (Metric::PeakUtilisation, self.peak_utilisation()),
        ];
        self.finish_brokers(cx);
        self.books.finish(cx.now, &mut self.log, gauges, cx.ledger);
    }

    fn findings(&self, ending: Ending, scores: &Scores, scene: Scene<'_, Self>) -> Vec<Finding> {
        let of_brokers = self.brokers.iter().flat_map(|brokers| {
            findings::diagnose_brokers(&brokers.evidence, brokers.cluster.settings(), scores, scene)
        });
        if self.members.is_empty() {
            return of_brokers.collect();
        }
        let of_group = findings::diagnose(&Case {
            evidence: &self.evidence,
            layout: &self.demand.layout,
            ending,
            scores,
            now: scene.now,
            pods: scene.pods,
            specs: scene.plan.specs(),
            topics: scene.plan.world(),
            phases: scene.plan.phases(),
            autoscaler: scene.plan.autoscaler(),
        });
        of_brokers.chain(of_group).collect()
    }
}

impl Kafka {
    fn peak_utilisation(&self) -> f64 {
        self.members.rows().iter().map(|row| row.member.peak_utilisation()).fold(0.0, f64::max)
    }
}
