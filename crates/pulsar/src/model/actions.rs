//! What comes from outside: faults, the steps of a script, hooks and operators' commands.

use rollcast_engine::Span;
use rollcast_kube::{ProcessId, Report, ShutdownApi, Via};
use rollcast_ledger::GroupId;
use rollcast_ledger::timeline::Subject;

use super::state::{Pulsar, lend};
use crate::bundles::Range;
use crate::message::Cx;
use crate::operations::Action;
use crate::procedures::Request;
use crate::settings::PolicyUnload;
use crate::store::faults;

impl Pulsar {
    /// Returns whether it had any effect.
    pub(crate) fn route_action(
        &mut self,
        action: &Action,
        target: Option<ProcessId>,
        cx: &mut Cx<'_>,
    ) -> bool {
        match (action, target) {
            (&Action::ShutdownApi(call), Some(target)) => {
                return self.call_shutdown_api(call, target, None, cx);
            }
            (Action::StickUnload, Some(target)) => {
                self.managers.stick_next_unload(target, &self.facts)
            }
            (&Action::CutOffMetadata { lasting }, Some(target)) => {
                faults::cut_off(target, lasting, cx, &mut self.outbox);
            }
            (&Action::MetadataOutage { lasting }, _) if lasting > Span::ZERO => {
                cx.note(Subject::Cluster, || {
                    format!("the metadata store has no quorum for {lasting}")
                });
                faults::take_quorum(lasting, cx, &mut self.outbox);
            }
            (&Action::RestartZooKeeper(restart), _) => self.ensemble.restart(restart, cx),
            (Action::Unload { bundle, to }, _) => {
                let Ok((namespace, range)) = cx.world().bundle_named(bundle) else { return false };
                let to = to.as_ref().map(|name| cx.pods.pod(cx.pods.pod_named(name)?).process);
                return to != Some(None) && self.unload_range(namespace, range, to.flatten(), cx);
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn route_request(&mut self, request: Request, cx: &mut Cx<'_>) {
        let dynamic = &mut self.facts.dynamic;
        match request {
            Request::Pause(switch) => dynamic.pause(cx.now, switch, true),
            Request::Resume(switch) => dynamic.pause(cx.now, switch, false),
            Request::Isolate { policy, unload, .. } => {
                dynamic.isolate(cx.now, Some(policy.clone()));
                for &namespace in
                    policy.namespaces.iter().filter(|_| unload == PolicyUnload::Always)
                {
                    self.unload_range(namespace, Range::ALL, None, cx);
                }
            }
            Request::CheckHealth(pod) => {
                let broker = cx.pods.pod(pod).process;
                if let Some(broker) = broker.filter(|&broker| self.facts.brokers.is_serving(broker))
                {
                    self.facts.topics.warm_up(broker, cx.now, cx);
                }
            }
            Request::EndIsolation => dynamic.isolate(cx.now, None),
            Request::Unload { bundle, to, .. } => match to.map(|pod| cx.pods.pod(pod).process) {
                Some(None) => {}
                to => _ = self.managers.unload(bundle, to.flatten(), lend!(self, cx)),
            },
        }
    }

    /// Returns whether any unload was accepted.
    fn unload_range(
        &mut self,
        namespace: GroupId,
        range: Range,
        to: Option<ProcessId>,
        cx: &mut Cx<'_>,
    ) -> bool {
        let mut accepted = false;
        for bundle in self.facts.bundles.within(namespace, range) {
            accepted |= self.managers.unload(bundle, to, lend!(self, cx));
        }
        accepted
    }

    /// A failed call ends the hook, and so does one that does not wait for the reply.
    pub(super) fn run_hook(&mut self, process: ProcessId, cx: &mut Cx<'_>) {
        let call = cx.pods.template(process).pre_stop.shutdown_api.unwrap_or_default();
        if !self.call_shutdown_api(call, process, call.wait.then_some(process), cx) || !call.wait {
            cx.report(process, Report::HookDone);
        }
    }

    /// Returns whether any broker took the call.
    fn call_shutdown_api(
        &mut self,
        call: ShutdownApi,
        meant: ProcessId,
        caller: Option<ProcessId>,
        cx: &mut Cx<'_>,
    ) -> bool {
        let reached = match call.via {
            Via::Pod => Some(meant),
            Via::Service => {
                let draw = cx.draws.stream("pulsar.shutdown-api").at(cx.pods.process(meant).key, 0);
                draw.pick(cx.pods.service()).and_then(|pod| cx.pods.pod(pod).process)
            }
        };
        let Some(broker) = reached.filter(|&broker| self.facts.brokers.is_serving(broker)) else {
            return false;
        };
        cx.note_of(broker, || "is told to stop by the shutdown API".into());
        self.evidence.wrong_stops += u32::from(broker != meant);
        self.stop(broker, call.unloads_per_second, caller, cx);
        true
    }
}
