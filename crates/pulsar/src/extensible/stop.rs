//! The first step of a graceful stop, in which ownership moves.

use std::collections::BTreeMap;

use rollcast_engine::{Span, Time};
use rollcast_kube::ProcessId;
use rollcast_ledger::Trigger;
use rollcast_rollout::findings::counted;

use super::ownership::Ownership;
use super::view::Pool;
use crate::bundles::BundleId;
use crate::env::Env;
use crate::message::{ExtensibleTimer, Message, News};
use crate::settings::{Manager, Release, SYSTEM_NAMESPACE};

// These waits are fixed in Pulsar's source.
const LEADER_WAIT: Span = Span::from_secs(10);
const WRITE_WAIT: Span = Span::from_secs(30);
/// How long it waits for its bundles to leave, and how long it sleeps between looks.
const LINGER: Span = Span::from_secs(5);
const SLEEP: Span = Span::from_millis(2500);
const SHORT_SLEEP: Span = Span::from_millis(100);

/// The brokers that are in this step.
#[derive(Default)]
pub(super) struct Stops(BTreeMap<ProcessId, Stop>);

enum Stop {
    AwaitsLeader {
        until: Time,
    },
    /// It writes overrides, a batch at a time.
    Overrides(Handover),
    Lingers {
        round: Round,
        until: Time,
    },
}

struct Handover {
    round: Round,
    /// The last is next.
    left: Vec<BundleId>,
    pool: Pool,
    gives_up: Time,
}

/// The bundles of `pulsar/system` go once all others have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Ordinary,
    System,
}

impl Round {
    fn of(bundle: BundleId, env: &Env<'_, '_>) -> Self {
        let namespace = &env.cx.world().namespaces[env.facts.bundles[bundle].namespace];
        if **namespace == *SYSTEM_NAMESPACE { Self::System } else { Self::Ordinary }
    }
}

impl Stops {
    pub(super) fn disable(&mut self, broker: ProcessId, table: &Ownership, env: &mut Env<'_, '_>) {
        self.0.insert(broker, Stop::AwaitsLeader { until: env.cx.now + LEADER_WAIT });
        env.remind(
            broker,
            env.cx.now + Self::round_trip(broker, 0, table, env),
            ExtensibleTimer::Stop(broker),
        );
    }

    pub(super) fn forget(&mut self, broker: ProcessId) {
        self.0.remove(&broker);
    }

    pub(super) fn continue_stop(
        &mut self,
        broker: ProcessId,
        table: &mut Ownership,
        env: &mut Env<'_, '_>,
    ) {
        let (now, conf) = (env.cx.now, env.conf(broker));
        let has_leader = env.facts.registry.leader(Manager::Extensible).is_some();
        let (stop, next) = match self.0.remove(&broker) {
            Some(Stop::AwaitsLeader { .. }) if has_leader => {
                (Self::begin_round(broker, Round::Ordinary, table, env), now)
            }
            Some(Stop::AwaitsLeader { until }) if now < until => {
                (Stop::AwaitsLeader { until }, now + SHORT_SLEEP)
            }
            Some(Stop::Overrides(handover)) => Self::override_batch(broker, handover, table, env),
            Some(Stop::Lingers { round, until })
                if now < until && Self::still_has_bundles(broker, round, table, env) =>
            {
                let sleep = if conf.release == Release::V4 { SLEEP } else { SHORT_SLEEP };
                (Stop::Lingers { round, until }, now + sleep)
            }
            Some(Stop::Lingers { round: Round::Ordinary, .. })
                if !Self::due_in(Round::System, broker, table, env).is_empty() =>
            {
                (Self::begin_round(broker, Round::System, table, env), now)
            }
            Some(_) => {
                let is_connected = env.facts.is_connected(broker);
                env.out.extend(
                    [Message::Deregister(broker), Message::Resign(broker)]
                        .into_iter()
                        .filter(|_| is_connected),
                );
                return env.send(Message::Manager(broker, News::Disabled));
            }
            None => return,
        };
        self.0.insert(broker, stop);
        env.remind(broker, next, ExtensibleTimer::Stop(broker));
    }

    fn begin_round(
        broker: ProcessId,
        round: Round,
        table: &Ownership,
        env: &mut Env<'_, '_>,
    ) -> Stop {
        let row = env.cx.pods.process(broker);
        let due = Self::due_in(round, broker, table, env);
        let left = env.facts.bundles.shuffled(&due, row.key, env.cx.draws);
        env.cx.note_of(broker, || {
            let kind = if round == Round::System { "system bundle" } else { "bundle" };
            format!("hands its {} to other brokers", counted(left.len(), kind))
        });
        // Release 4.0 has shut its load view by now, so it places at random.
        let pool = Pool::new(broker, Some(row.address), env.conf(broker).release != Release::V4);
        Stop::Overrides(Handover { round, left, pool, gives_up: env.cx.now + WRITE_WAIT })
    }

    fn due_in(
        round: Round,
        broker: ProcessId,
        table: &Ownership,
        env: &Env<'_, '_>,
    ) -> Vec<BundleId> {
        let mut bundles = table.involving(env.cx.pods.process(broker).address);
        bundles.retain(|&bundle| Round::of(bundle, env) == round);
        bundles
    }

    /// A batch bounds the writes that are not yet stored. Nothing waits for the transfers.
    fn override_batch(
        broker: ProcessId,
        mut handover: Handover,
        table: &mut Ownership,
        env: &mut Env<'_, '_>,
    ) -> (Stop, Time) {
        let (now, conf) = (env.cx.now, env.conf(broker));
        let Handover { round, ref mut left, ref mut pool, gives_up } = handover;
        if !table.links.can_write(broker, env)
            && now < gives_up
            && left.len() >= conf.channel.override_batch
        {
            return (Stop::Overrides(handover), now + SHORT_SLEEP);
        }
        let address = env.cx.pods.process(broker).address;
        let batch = left.split_off(left.len().saturating_sub(conf.channel.override_batch));
        let mut stored = now;
        for &bundle in &batch {
            let record = table.channel.record(bundle);
            if record.state.parties().contains(&Some(address)) {
                let record = table.override_of(
                    bundle,
                    conf.release >= Release::V4,
                    Trigger::Shutdown,
                    pool,
                    env,
                );
                stored = stored.max(table.write(broker, bundle, record, env).unwrap_or(now));
            }
        }
        if !left.is_empty() {
            return (Stop::Overrides(handover), stored);
        }
        let draw = table.random.at(env.cx.pods.process(broker).key, u64::MAX);
        let is_partial = (1..conf.channel.override_batch).contains(&batch.len());
        let sleeps = round == Round::Ordinary
            && is_partial
            && (conf.channel.in_metadata_store
                || draw.chance(env.cx.spec(broker).timing.stop_sleep_chance));
        let look = stored + Self::round_trip(broker, 1, table, env);
        (Stop::Lingers { round, until: look + LINGER }, if sleeps { look + SLEEP } else { look })
    }

    /// Release 5.0 stays to redirect its clients. Earlier ones look only for what they still own.
    fn still_has_bundles(
        broker: ProcessId,
        round: Round,
        table: &Ownership,
        env: &Env<'_, '_>,
    ) -> bool {
        let waits_for_moves = env.conf(broker).release == Release::V5;
        let bundles = Self::due_in(round, broker, table, env);
        bundles.into_iter().any(|bundle| waits_for_moves || table.is_at_rest(bundle))
    }

    /// The time to catch up with the channel.
    fn round_trip(broker: ProcessId, count: u64, table: &Ownership, env: &Env<'_, '_>) -> Span {
        env.cx
            .spec(broker)
            .timing
            .channel
            .sample(table.random.at(env.cx.pods.process(broker).key, count).fork(0))
    }
}
