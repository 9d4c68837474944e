//! From the cohorts' states to the ledger: who is unserved, why, and which sends fail.

use rollcast_kube::ProcessId;
use rollcast_ledger::{Cause, Metric, Trigger};

use super::{Blame, Clients, Cohort, CohortId, State};
use crate::bundles::BundleId;
use crate::managers::Managers;
use crate::message::{Env, Message};
use crate::settings::Side;

impl Clients {
    /// Brings the bundle's window up to date.
    pub(crate) fn account(&mut self, bundle: BundleId, managers: &Managers, env: &mut Env<'_, '_>) {
        let now = env.cx.now;
        let Some(unit) = env.facts.bundles[bundle].unit.filter(|_| self.down.contains(bundle))
        else {
            return;
        };
        let (mut unserved, mut has_producers) = (0.0, false);
        let mut own_cause = None;
        for (cohort, kind) in self.cohorts.of(bundle).iter().zip(&env.cx.world().client.cohorts) {
            let cause = Self::waits_for(cohort, env);
            // A consumer has nothing to read until its producers are back.
            has_producers = cause.is_none() && (kind.side == Side::Producer || has_producers);
            unserved += if has_producers { 0.0 } else { kind.share / 2.0 };
            if let Some(cause) = cause {
                own_cause = Some(own_cause.map_or(cause, |own| cause.min(own)));
            }
        }
        match own_cause {
            Some(own) => {
                let cause = managers.missing(bundle, env).unwrap_or(own);
                env.cx.ledger.update(now, unit, unserved.min(1.0), cause);
            }
            None => {
                self.down.remove(bundle);
                env.out.extend(
                    env.cx.ledger.close(now, unit).map(|window| Message::Recovered(bundle, window)),
                );
            }
        }
    }

    /// Counts the sends that have failed for producers that are still cut off.
    pub(crate) fn finish(&self, env: &mut Env<'_, '_>) {
        for id in self.down.iter().flat_map(|bundle| self.cohorts.ids(bundle)) {
            if !matches!(self.cohorts[id].state, State::Attached(_)) {
                self.count_failed_sends(id, env);
            }
        }
    }

    pub(super) fn attach(&mut self, id: CohortId, process: ProcessId, env: &mut Env<'_, '_>) {
        let bundle = id.bundle;
        debug_assert_eq!(
            env.facts.topics.host(bundle),
            Some(process),
            "clients attach only to the host"
        );
        self.count_failed_sends(id, env);
        let (side, attempts) = (self.kind(id, env).side, self.cohorts[id].failures);
        env.note(bundle, |pods| {
            let clients = if side == Side::Producer { "producers" } else { "consumers" };
            let how = if attempts == 0 {
                "with no lookup".into()
            } else {
                format!("at attempt {attempts}")
            };
            format!("its {clients} are back on {}, {how}", pods.process_name(process))
        });
        self.enter(id, State::Attached(process), None, env);
        if let Some(unit) = env.facts.bundles[bundle].unit {
            let (now, owner, reason) =
                (env.cx.now, env.cx.owner(process), env.cx.ledger.trigger(unit));
            if env.cx.ledger.serve(now, unit, owner, reason) && reason == Trigger::Shedding {
                env.cx.ledger.add(Metric::SheddingMoves, 1.0);
            }
        }
    }

    /// What the cohort itself still lacks, if the cluster lacks nothing.
    #[inline]
    fn waits_for(cohort: &Cohort, env: &Env<'_, '_>) -> Option<Cause> {
        Some(match (cohort.state, cohort.blame) {
            (State::Absent | State::Attached(_), _) => return None,
            (State::Hanging(host), _) if env.facts.brokers.is_running(host) => Cause::Handoff,
            (State::Hanging(_), _) => Cause::ClientBackoff,
            (State::Loading(host), _) if env.facts.store.reachable_at(host) > env.cx.now => {
                Cause::MetadataOutage
            }
            (State::Loading(_), _) => Cause::TopicLoad,
            (State::Waiting | State::Held(_), Blame::NoReadyBroker) => Cause::BrokerRestart,
            (State::Waiting | State::Held(_), Blame::DeadChoice(process))
                if env.facts.registry.is_listed(process) =>
            {
                Cause::LeaseExpiry
            }
            (State::Connecting(_) | State::Deferred(_) | State::Held(_), _) => Cause::Lookup,
            (State::Waiting, Blame::Dns) => Cause::Dns,
            (State::Waiting, Blame::SlowLoad(ready)) if env.cx.now < ready => Cause::TopicLoad,
            (State::Waiting, _) => Cause::ClientBackoff,
        })
    }

    /// Whenever the oldest queued message times out, the whole queue fails and fills again. A
    /// full queue fails further sends at once, unless it blocks. Each topic has its own client.
    fn count_failed_sends(&self, id: CohortId, env: &mut Env<'_, '_>) {
        let (kind, client) = (self.kind(id, env), &env.cx.world().client);
        let bundle = &env.facts.bundles[id.bundle];
        let flow = bundle.flow.scaled(env.cx.traffic);
        if kind.side == Side::Consumer || flow.rate_in == 0.0 {
            return;
        }
        let away = (env.cx.now - self.cohorts[id].cut_at).as_secs_f64();
        let fills_in = flow.topics
            * (client.most_pending / flow.rate_in).min(client.memory_limit / flow.bytes_in);
        let timeout = client.send_timeout.map_or(f64::MAX, |timeout| timeout.as_secs_f64());
        let (timeouts, rest) = ((away / timeout).floor(), away % timeout);
        let seconds = match client.blocks_when_full {
            true => timeouts * timeout.min(fills_in),
            false => away - rest.min(fills_in),
        };
        env.cx.ledger.add_in(
            bundle.namespace,
            Metric::FailedSends,
            seconds * flow.rate_in * kind.share,
        );
    }
}
