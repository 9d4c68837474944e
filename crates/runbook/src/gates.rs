//! What must hold before the next pod stops.

use rollcast_pulsar::operations::{Gates, Health};
use rollcast_rollout::config::Order;

use crate::shell::function;
use crate::tier::{Role, Tier};

const VOTERS: &str = r#"gate "every voter to catch up" are_voters_caught_up"#;

/// The gate functions of one script. Each takes the workload, then the pods that have just started.
#[derive(Default)]
pub(crate) struct GateFunctions(Vec<(String, Vec<String>)>);

impl GateFunctions {
    /// The name of the function that passes `gates` for `tier`.
    pub(crate) fn name(&mut self, tier: &Tier, gates: &Gates) -> String {
        let (stem, body) = (format!("{}_gates", tier.kind.name), body(tier.role, gates));
        let siblings = || self.0.iter().filter(|(name, _)| name.starts_with(&stem));
        if let Some((name, _)) = siblings().find(|(_, known)| *known == body) {
            return name.clone();
        }
        let name = match siblings().count() {
            0 => stem.clone(),
            count => format!("{stem}_{}", count + 1),
        };
        self.0.push((name.clone(), body));
        name
    }

    /// The first function that was asked for `tier`.
    pub(crate) fn first(&self, tier: &Tier) -> Option<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).find(|name| name.starts_with(tier.kind.name))
    }

    pub(crate) fn text(&self) -> String {
        self.0.iter().map(|(name, body)| function(name, "", body)).collect()
    }
}

fn body(role: Role, gates: &Gates) -> Vec<String> {
    let mut lines = vec![match gates.ready {
        true => r#"gate "every pod of $1 to be Ready" is_available "$1""#,
        false => r#"gate "every pod of $1 to exist" is_whole "$1" '"ready", "down"'"#,
    }];
    match role {
        Role::PulsarBrokers => lines.extend(pulsar_brokers(gates)),
        Role::Bookies => {
            lines.push(r#"gate "every bookie to be listed as writable" all_writable "$1""#)
        }
        Role::ZooKeeper => {
            lines.push(r#"gate "every member to be in the quorum" all_in_quorum "$1""#)
        }
        // A broker may be a controller too.
        Role::KafkaBrokers => lines.extend([
            r#"pause "$FENCE_SECONDS"; gate "every replica to be in sync" are_isrs_full"#,
            VOTERS,
        ]),
        Role::Controllers => lines.push(VOTERS),
        Role::Proxies | Role::Consumers | Role::Strimzi => {}
    }
    lines.into_iter().map(String::from).collect()
}

fn pulsar_brokers(gates: &Gates) -> impl Iterator<Item = &'static str> {
    // A health check at a broker's own address also shows that its name resolves.
    let is_direct = gates.healthy == Health::OwnAddress;
    [
        (gates.listed, r#"gate "${*:2} to be listed" for_all broker_id "${@:2}""#),
        (is_direct, r#"gate "${*:2} to pass a health check" for_all is_healthy "${@:2}""#),
        (
            gates.healthy == Health::Service,
            r#"gate "any broker to pass a health check" pulsar-admin brokers healthcheck"#,
        ),
        (
            gates.resolvable && !is_direct,
            r#"gate "${*:2} to answer" for_all is_reachable "${@:2}""#,
        ),
        (gates.traffic, r#"gate "the clients to be connected again" are_clients_back"#),
        (
            gates.load_view || gates.reports,
            r#"gate "every broker to report a load below 95%" have_room; pause "$REPORT_SECONDS""#,
        ),
    ]
    .into_iter()
    .filter_map(|(is_wanted, line)| is_wanted.then_some(line))
}

/// What goes before a command that stops brokers, so that the traffic gate has a count to reach.
pub(crate) fn hook(tier: &Tier, gates: &Gates) -> &'static str {
    if tier.role == Role::PulsarBrokers && gates.traffic {
        "BEFORE_EACH=count_clients "
    } else {
        ""
    }
}

/// A filter that puts pods, given from the highest ordinal down, in `order`.
pub(crate) fn sorter(tier: &Tier, order: Order) -> String {
    let finder = match tier.role {
        Role::PulsarBrokers => Some("pulsar_leader"),
        Role::ZooKeeper => Some("zookeeper_leader"),
        // No tool of Kafka's names a group's leader.
        _ => None,
    };
    match (order, finder) {
        (Order::LeaderLast, Some(finder)) => format!("leader_last {finder}"),
        (Order::LeaderFirst, Some(finder)) => format!("leader_first {finder}"),
        (Order::LowestFirst, _) => "sort -V".into(),
        (Order::Random, _) => "sort -R".into(),
        _ => "sort -rV".into(),
    }
}
