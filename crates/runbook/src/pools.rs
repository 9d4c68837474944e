//! The steps that start a second StatefulSet of brokers.

use rollcast_pulsar::operations::{Canary, ReplacePool};

use crate::gates::{GateFunctions, hook, sorter};
use crate::outline::Roll;
use crate::shell::{quote, seconds};
use crate::tier::Tier;

/// Moves the traffic to the pool that runs revision `number`, and retires every other pool.
pub(crate) fn replace(
    tier: &mut Tier,
    (number, is_new): (usize, bool),
    options: &ReplacePool,
    functions: &mut GateFunctions,
) -> Vec<String> {
    let pool = pool_for(tier, number);
    let (set, wait) = (tier.pool_set(pool), seconds(options.settings_wait));
    let canary = tier.canary.take();
    let canaries = canary.filter(|&(own, _)| own == pool).map_or(0, |(_, size)| size);
    let mut first = Vec::new();
    first.extend(options.pause_balancing.then(|| format!("pause_balancing {wait}")));
    first.extend(canary.map(|_| format!("end_isolation {wait}")));
    if canaries == 0 {
        first.push(format!("create_pool {} {set} 1", tier.source(pool, number, is_new)));
    }
    let others = (0..tier.pools.len()).filter(|&other| other != pool);
    let others: Vec<String> = others.map(|other| tier.pool_set(other)).collect();
    let replace = format!(
        "UNLOAD_GAP={} {}replace_pool {set} {} {} {canaries} '{}' {}",
        1.0 / options.unloads_per_second,
        hook(tier, &options.gates),
        functions.name(tier, &options.gates),
        tier.size(),
        sorter(tier, options.order),
        others.join(" "),
    );
    tier.pool = pool;
    let mut lines = vec![first.join("; "), replace.trim_end().to_owned()];
    lines.retain(|line| !line.is_empty());
    lines
}

/// Reserves a new pool for `namespaces`, moves them there, and holds.
pub(crate) fn canary(
    tier: &mut Tier,
    roll: &Roll,
    options: &Canary,
    namespaces: &[String],
    functions: &mut GateFunctions,
) -> Vec<String> {
    let (number, is_new) = tier.number(roll.revision);
    let pool = pool_for(tier, number);
    let (set, wait, size) = (tier.pool_set(pool), seconds(options.settings_wait), options.brokers);
    // The policy takes regular expressions, and a dot is the only such sign that Pulsar allows in a name.
    let patterns: Vec<String> = namespaces.iter().map(|name| name.replace('.', "[.]")).collect();
    let names: Vec<String> = namespaces.iter().map(|name| quote(name)).collect();
    let mut first = format!(
        "pause_balancing {wait}; isolate {set} {} {wait} {}",
        options.min_limit,
        quote(&patterns.join(","))
    );
    if tier.canary.replace((pool, size)).is_none_or(|(before, _)| before != pool) {
        first += &format!("; create_pool {} {set} {size}", tier.source(pool, number, is_new));
    }
    let moves = format!(
        "UNLOAD_GAP={} {}move_canaries {set} {} {size} {} {} {}",
        1.0 / options.unloads_per_second,
        hook(tier, &options.gates),
        functions.name(tier, &options.gates),
        seconds(options.hold),
        tier.set(),
        names.join(" "),
    );
    vec![first, moves]
}

/// The pool that runs revision `number`, or else a new one.
fn pool_for(tier: &mut Tier, number: usize) -> usize {
    tier.pools.iter().rposition(|&runs| runs == number).unwrap_or_else(|| {
        tier.pools.push(number);
        tier.pools.len() - 1
    })
}
