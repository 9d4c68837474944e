//! The cluster in its pods: carries signals to it, and its news to the kubelets, the books and
//! the members.

use rollcast_engine::{Draw, Span, Stream, Table, Time};
use rollcast_kube::{Death, ProcessId, Report, Signal, Slot, SpecId};
use rollcast_ledger::timeline::Subject;
use rollcast_ledger::{Cause, TierId, Trigger, Why};
use rollcast_rollout::findings::counted;

use super::brokers::{Alarm, Brokers, Host};
use super::demand::Demand;
use super::link::Reach;
use super::windows::Blockage;
use super::{Cx, Event, Kafka, Timer};
use crate::cluster::config::{BrokerReadyWhen, Storage};
use crate::cluster::operator::Notice;
use crate::cluster::{BROKERS, CONTROLLERS, Cluster, CohortId, News, NodeId, Output, Service};
use crate::findings::BrokerEvidence;
use crate::member::Input;
use crate::operations::{Action, Condition};

/// How soon it looks again whether a pod has become Ready, at first.
const GLANCE: Span = Span::from_millis(100);

impl Brokers {
    /// `None` if both tiers are ideal.
    pub(super) fn new(demand: &Demand, cx: &Cx<'_>) -> Option<Box<Self>> {
        let tiers = || cx.tiers.iter().skip(1);
        let settings = cx.plan.tier_spec(tiers().next()?.0, SpecId(0)).settings.clone();
        let hosts = tiers().flat_map(|(tier, pods)| {
            pods.live()
                .filter_map(move |(pod, row)| Some(Host { tier, process: row.process?, pod }))
        });
        let (hosts, draws): (Table<NodeId, Host>, _) =
            (hosts.collect(), cx.draws.stream("kafka.nodes"));
        let lifetime = |id| {
            let Host { tier, process, .. } = hosts[id];
            cx.tier_spec(tier, process).lifetime(draw(draws, tier, process, cx))
        };
        let cluster =
            Cluster::new(settings, &demand.extents(cx), cx.draws.stream("kafka.cluster"), lifetime);
        let evidence = BrokerEvidence::default();
        Some(Box::new(Self {
            cluster,
            evidence,
            hosts,
            draws,
            wakes_at: Time::NEVER,
            outputs: Vec::new(),
            changed: Vec::new(),
        }))
    }

    pub(super) fn signal(
        &mut self,
        tier: TierId,
        process: ProcessId,
        signal: Signal,
        cx: &mut Cx<'_>,
    ) {
        let (now, slot) = (cx.now, cx.tiers[tier].process(process).slot);
        if slot.0 >= cx.plan.replicas()[tier] {
            // A script has started a node that holds nothing, and has no vote.
            let report =
                if signal == Signal::Term { Report::Exited } else { Report::Serving(true) };
            return cx.tier_report(tier, process, report);
        }
        let id = self.cluster.node(tier, slot);
        match signal {
            Signal::Start => self.start(id, tier, process, cx),
            _ if self.hosts[id].process != process => {}
            Signal::PreStop => unreachable!("a hook that calls the application is refused"),
            Signal::Term => {
                self.evidence.stops_too_soon |=
                    tier == BROKERS && self.another_only_seems_ready(id, cx);
                self.cluster.terminate(now, id);
            }
            Signal::Kill(death) => {
                if death == Death::GraceExpired && tier == BROKERS {
                    self.evidence.see_forced_kill(process);
                }
                self.cluster.kill(now, id, death);
            }
            Signal::Freeze => self.cluster.freeze(now, id),
            Signal::Thaw => self.cluster.thaw(now, id),
        }
    }

    fn start(&mut self, id: NodeId, tier: TierId, process: ProcessId, cx: &mut Cx<'_>) {
        let (spec, pods) = (cx.tier_spec(tier, process), &cx.tiers[tier]);
        let pod = pods.process(process).pod;
        let earlier = std::mem::replace(&mut self.hosts[id], Host { tier, process, pod });
        cx.tier_report(tier, earlier.process, Report::Exited);
        let has_lost_disk = spec.storage == Storage::Ephemeral && earlier.pod != pod;
        self.cluster.start(
            cx.now,
            id,
            spec.lifetime(draw(self.draws, tier, process, cx)),
            has_lost_disk,
        );
        let revision = |id| pods.process(self.hosts[id].process).revision;
        if tier == BROKERS && self.cluster.brokers().all(|other| revision(other) == revision(id)) {
            self.cluster.adopt(cx.now, &spec.settings);
        }
    }

    fn another_only_seems_ready(&self, id: NodeId, cx: &Cx<'_>) -> bool {
        let is_ready = |other| cx.tiers[BROKERS].pod(self.hosts[other].pod).ready;
        self.cluster
            .brokers()
            .any(|other| other != id && self.cluster.is_out_of_sync(other) && is_ready(other))
    }

    pub(super) fn wake_at(&mut self, at: Time, cx: &mut Cx<'_>) {
        if at < self.wakes_at {
            self.wakes_at = at;
            cx.schedule(at, Event(Timer::Cluster(Alarm::Cluster)));
        }
    }

    pub(super) fn wake(&mut self, alarm: Alarm, cx: &mut Cx<'_>) {
        match alarm {
            Alarm::Cluster if cx.now >= self.wakes_at => self.wakes_at = Time::NEVER,
            Alarm::Cluster => {}
            Alarm::Readiness(process) => self.await_readiness(process, cx),
            Alarm::Routed(process) => {
                cx.tier_note_of(BROKERS, process, || "can be reached by clients".into());
                let Slot(ordinal) = cx.tiers[BROKERS].process(process).slot;
                self.cluster.route_to(cx.now, NodeId(ordinal));
            }
        }
    }

    fn await_readiness(&self, process: ProcessId, cx: &mut Cx<'_>) {
        let Some(route) = &cx.tier_spec(BROKERS, process).route else { return };
        let (pods, row) = (&cx.tiers[BROKERS], cx.tiers[BROKERS].process(process));
        let (wait, alarm) = match pods.pod(row.pod).ready {
            true => (route.sample(self.draws.at(row.key, 1)), Alarm::Routed(process)),
            false => (GLANCE.max((cx.now - row.started) / 200), Alarm::Readiness(process)),
        };
        cx.tier_schedule_in(BROKERS, process, cx.now + wait, Event(Timer::Cluster(alarm)));
    }

    /// A step of a script. Returns whether it had any effect, or whether what it waits for holds.
    pub(super) fn act(&mut self, action: &Action, cx: &mut Cx<'_>) -> bool {
        match action {
            Action::ElectLeaders => self.cluster.elect_preferred(cx.now),
            Action::WaitFor(Condition::Started) => self.cluster.has_started(),
            Action::WaitFor(Condition::InSync) => self.cluster.is_in_sync(),
            _ => false,
        }
    }

    pub(super) fn hear_operator(&mut self, Notice::ReconciliationFailed { timed_out }: Notice) {
        self.evidence.failed_reconciliations += 1;
        self.evidence.readiness_timeouts += u32::from(timed_out);
    }

    /// The process of the active controller, if it is in this tier.
    pub(super) fn leader(&self, tier: TierId) -> Option<ProcessId> {
        let host = self.hosts[self.cluster.active_controller()?];
        (host.tier == tier).then_some(host.process)
    }

    fn hear_node(&mut self, id: NodeId, news: News, cx: &mut Cx<'_>) {
        let Host { tier, process, .. } = self.hosts[id];
        cx.tier_note_of(tier, process, || describe(news, tier));
        let passes_probes = match news {
            News::Booted => BrokerReadyWhen::Started,
            News::Listening => {
                self.await_readiness(process, cx);
                BrokerReadyWhen::Listening
            }
            News::InSync(_) => BrokerReadyWhen::InSync,
            News::Exited | News::GaveUp => return cx.tier_report(tier, process, Report::Exited),
            News::Recovering(span) => {
                return self.evidence.longest_recovery = self.evidence.longest_recovery.max(span);
            }
            News::HandedOver(_) | News::SessionExpired | News::Elected => return,
        };
        if cx.tier_spec(tier, process).ready_when == passes_probes {
            cx.tier_report(tier, process, Report::Serving(true));
        }
    }

    fn blame(&self, cause: Cause) -> Why {
        let is_controllers = cause == Cause::NoQuorum && self.cluster.settings().controllers > 0;
        cause.in_tier(if is_controllers { CONTROLLERS } else { BROKERS })
    }
}

impl Kafka {
    /// Lets the cluster act, if there is one, and passes on all that follows.
    pub(super) fn with_brokers<T>(
        &mut self,
        cx: &mut Cx<'_>,
        act: impl FnOnce(&mut Brokers, &mut Cx<'_>) -> T,
    ) -> Option<T> {
        let mut brokers = self.brokers.take()?;
        let result = act(&mut brokers, cx);
        let mut outputs = std::mem::take(&mut brokers.outputs);
        brokers.cluster.run(cx.now, &mut outputs);
        let mut reach = None;
        for output in outputs.drain(..) {
            self.hear_cluster(&mut brokers, output, &mut reach, cx);
        }
        let next = brokers.cluster.next_change();
        brokers.wake_at(next, cx);
        brokers.outputs = outputs;
        let mut changed = std::mem::take(&mut brokers.changed);
        // A member that ends may change the traffic.
        self.brokers = Some(brokers);
        // Each cohort has added a run in order, which the stable sort only has to merge.
        changed.sort();
        for held in changed.chunk_by(|one, other| one.0 == other.0) {
            self.tell(
                held[0].0,
                Input::Fetchable(held.iter().map(|&(_, partition)| partition).collect()),
                cx,
            );
        }
        if let Some(reach) = reach {
            self.set_reach(reach, cx);
        }
        Some(result)
    }

    fn hear_cluster(
        &mut self,
        brokers: &mut Brokers,
        output: Output,
        reach: &mut Option<Reach>,
        cx: &mut Cx<'_>,
    ) {
        match output {
            Output::Node(id, news) => brokers.hear_node(id, news, cx),
            Output::Service { cohort, service, trigger } => {
                self.see_service(brokers, cohort, service, trigger, cx)
            }
            Output::Coordinator(Service { reads: Some(_), .. }) => *reach = Some(Reach::Away),
            Output::Coordinator(Service { writes: Some(_), .. }) => {
                *reach = Some(Reach::CannotWrite)
            }
            Output::Coordinator(_) => *reach = Some(Reach::Open),
            Output::Harm { cohort, producer, harm, each, cause } => {
                let partitions = brokers.cluster.partitions(cohort);
                self.books.harm_sends(
                    partitions,
                    producer,
                    (harm, each, brokers.blame(cause)),
                    cx.ledger,
                );
            }
            Output::Waited { cohort, producer, wait } => {
                self.books.delay_sends(
                    cx.now,
                    brokers.cluster.partitions(cohort),
                    producer,
                    wait,
                    cx.ledger,
                );
            }
            Output::PreferredElection(moved) => cx.note(Subject::Cluster, || {
                format!("a preferred election moves {} back", counted(moved as usize, "leader"))
            }),
            Output::NoController { has_majority } => {
                cx.note(Subject::Cluster, || match has_majority {
                    true => "the controllers elect a new active one".into(),
                    false => {
                        "the controllers have lost their majority, so no leader or ISR can change"
                            .into()
                    }
                })
            }
        }
    }

    fn see_service(
        &mut self,
        brokers: &mut Brokers,
        cohort: CohortId,
        service: Service,
        trigger: Trigger,
        cx: &mut Cx<'_>,
    ) {
        let blockage = |(share, cause): (f64, Cause)| Blockage {
            share: share as f32,
            why: brokers.blame(cause),
            trigger,
        };
        let writes = service.writes.map(blockage);
        // Where both wait in full, what the producers lack comes first.
        let all = writes
            .filter(|writes| writes.share == 1.0)
            .or(service.reads.map(|cause| blockage((1.0, cause))));
        for &partition in brokers.cluster.partitions(cohort) {
            self.books.set_blockages(cx.now, partition, [writes, all.or(writes)], cx.ledger);
            if !self.log.set_cut_off(partition, all.is_some()) {
                continue;
            }
            match self.books.sole_holder(partition) {
                Some(holder) => brokers.changed.extend(holder.map(|member| (member, partition))),
                None => brokers.changed.extend(self.live.iter().map(|&member| (member, partition))),
            }
        }
    }

    /// Books what is still open in the cluster, as the run ends.
    pub(super) fn finish_brokers(&mut self, cx: &mut Cx<'_>) {
        let Some(mut brokers) = self.brokers.take() else { return };
        let mut outputs = Vec::new();
        brokers.evidence.totals = brokers.cluster.finish(cx.now, &mut outputs);
        for output in outputs {
            self.hear_cluster(&mut brokers, output, &mut None, cx);
        }
        self.books.finish_cluster(cx.now, &brokers.evidence, brokers.cluster.settings(), cx.ledger);
        self.brokers = Some(brokers);
    }
}

fn draw(draws: Stream, tier: TierId, process: ProcessId, cx: &Cx<'_>) -> Draw {
    draws.at(cx.tiers[tier].process(process).key, 0)
}

/// Words that follow the pod's name.
fn describe(news: News, tier: TierId) -> String {
    match news {
        News::Booted if tier == BROKERS => "has started, and asks to register".into(),
        News::Booted => "has started, and votes".into(),
        News::Recovering(span) => {
            format!("did not stop cleanly, so it reads its logs again for {}", span.whole_secs())
        }
        News::Listening => "is unfenced, and opens its port".into(),
        News::InSync(span) => {
            format!("is in every ISR, after catching up for {}", span.whole_secs())
        }
        News::HandedOver(led) => {
            format!("leaves every ISR, and gives up {}", counted(led as usize, "leadership"))
        }
        News::SessionExpired => "is fenced, as its session has expired".into(),
        News::Elected => "becomes the active controller".into(),
        News::GaveUp => "could not register in time, and exits".into(),
        News::Exited => "has stopped cleanly".into(),
    }
}
