//! Clients behind Pulsar's proxies: which proxy carries them, and what its end does to them.

use rollcast_engine::Span;
use rollcast_kube::ProcessId;
use rollcast_ledger::Trigger;

use super::Clients;
use super::cohorts::{Blame, State};
use super::network::Network;
use crate::bundles::Bundles;
use crate::message::{CohortId, Cx};
use crate::protocol::Reach;
use crate::stack::ProxyConnections;
use crate::stack::settings::PROXIES;

impl Clients {
    /// Spreads the cohorts over the proxies, as the Service did long ago.
    pub(super) fn settle_on_proxies(&mut self, bundles: &Bundles, cx: &Cx<'_>) {
        let Some(proxies) = &cx.world().stack.proxies else { return };
        let random = cx.draws.stream("pulsar.first-proxies");
        for (bundle, row) in bundles.iter() {
            let given = proxies.connections.of(row);
            for id in self.cohorts.ids(bundle) {
                let drawn = random.at(row.key, id.kind.into()).below(proxies.count as usize);
                let given = given.get(usize::from(id.kind)).copied();
                self.cohorts[id].proxy = given.unwrap_or(ProcessId(drawn as u32));
            }
        }
    }

    /// Something happens to all connections through `proxy`.
    pub(crate) fn proxy_changed(
        &mut self,
        proxy: ProcessId,
        what: ProxyConnections,
        trigger: Trigger,
        net: &mut Network<'_, '_>,
    ) {
        for (bundle, _) in net.bundles.iter() {
            for id in self.cohorts.ids(bundle) {
                if self.cohorts[id].proxy == proxy {
                    self.connection_changed(id, what, trigger, net);
                }
            }
        }
    }

    /// The Service gives the attempt a proxy. If none takes it, the attempt is dealt with.
    #[inline]
    pub(super) fn reach_proxy(&mut self, id: CohortId, net: &mut Network<'_, '_>) -> bool {
        let Some(pods) = net.cx.tiers.get(PROXIES) else { return true };
        let picked = self.draw(id, net).fork(u64::MAX).pick(pods.service());
        let proxy = picked.and_then(|pod| pods.pod(pod).process);
        let reach = proxy.map_or(Reach::Refused, |proxy| net.reach_proxy(proxy));
        let cohort = &mut self.cohorts[id];
        cohort.proxy = proxy.unwrap_or(cohort.proxy);
        if reach == Reach::Open {
            return true;
        }
        (cohort.tier, cohort.blame) = (PROXIES, Blame::NoProxy);
        match reach {
            Reach::Vanished => {
                let gives_up = net.cx.now + net.cx.world().client.connection_timeout;
                self.enter(id, State::Dialling, Some(gives_up), net);
            }
            Reach::Frozen => {
                self.enter(id, State::Muted(None), Some(self.request_timeout(id, net)), net)
            }
            _ => self.fail(id, Span::ZERO, Blame::NoProxy, net),
        }
        false
    }

    fn connection_changed(
        &mut self,
        id: CohortId,
        what: ProxyConnections,
        trigger: Trigger,
        net: &mut Network<'_, '_>,
    ) {
        use ProxyConnections::{Closed, Resumed, Silent};
        let (state, now) = (self.cohorts[id].state, net.cx.now);
        let host = match state {
            State::Absent | State::Waiting | State::Dialling => return,
            State::Attached(host) => Some(host),
            _ => None,
        };
        if host.is_some() && what != Resumed {
            self.cut_off(id, trigger, PROXIES, net);
        }
        match (what, state) {
            (Closed, _) => self.back_off(id, Span::ZERO, net),
            (Silent, State::Muted(_)) => {}
            (Silent, _) => {
                let notices = self.keep_alive_fails(id, now, net);
                self.enter(id, State::Muted(host), Some(notices), net);
            }
            (Resumed, State::Muted(Some(host)))
                if net.host(id.bundle) == Some(host) && net.is_running(host) =>
            {
                self.await_topics(id, host, net)
            }
            (Resumed, State::Muted(_)) => self.enter(id, State::Waiting, Some(now), net),
            (Resumed, _) => {}
        }
    }
}
