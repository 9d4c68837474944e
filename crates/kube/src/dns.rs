use rollcast_engine::{Table, Time};

use crate::cluster::Cluster;
use crate::ids::AddressId;

/// The cluster's DNS server, which remembers that a name did not exist.
#[derive(Default)]
pub struct Resolver {
    missing_until: Table<AddressId, Time>,
}

/// The answer to a query for a pod's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The name resolves.
    Found,
    /// It does not. The client's own cache says so until this time.
    Missing(Time),
}

impl Resolver {
    /// Asks for `address`. Only a name that was asked for is cached.
    #[inline]
    pub fn resolve(&mut self, now: Time, address: AddressId, cluster: &Cluster) -> Answer {
        let is_cached = self.missing_until.get(address).is_some_and(|&until| now < until);
        if !is_cached && cluster.is_published(address) {
            return Answer::Found;
        }
        let dns = cluster.catalog.templates[cluster.pod(cluster.pod_at(address)).spec].dns;
        if !is_cached {
            *self.missing_until.entry(address) = now + dns.negative_ttl;
        }
        Answer::Missing(now + dns.client_negative_ttl)
    }
}
