//! The `broker.conf` keys that the model reads, with each release's defaults.

use rollcast_engine::Span;
use rollcast_rollout::{NativeReader as Reader, Notes, Problem};

use super::parts::{
    Balancing, Channel, Placement, Reports, Serving, Session, ShedderKind, Splitting,
};
use crate::bundles::SplitLimits;
use crate::settings::config::Manager;
use crate::settings::release::Release;
use crate::shedding;
use crate::shedding::history::History;
use crate::traffic::Usage;

const SECOND: Span = Span::from_secs(1);
const MINUTE: Span = Span::from_secs(60);
const MIB: f64 = 1024.0 * 1024.0;
const LARGE: f64 = 1e18;

fn percent(reader: &mut Reader<'_>, name: &'static str, default: f64) -> Result<f64, Problem> {
    Ok(reader.number(name, default, 0.0..=1e6)? / 100.0)
}

fn count(
    reader: &mut Reader<'_>,
    name: &'static str,
    default: i64,
    least: i64,
) -> Result<u32, Problem> {
    Ok(reader.integer(name, default, least..=i32::MAX.into())? as u32)
}

/// A limit that 0 or less turns off.
fn limit(reader: &mut Reader<'_>, name: &'static str, default: f64) -> Result<f64, Problem> {
    let limit = reader.number(name, default, -LARGE..=LARGE)?;
    Ok(if limit > 0.0 { limit } else { f64::INFINITY })
}

pub(super) fn manager(
    reader: &mut Reader<'_>,
    release: Release,
    chosen: Option<Manager>,
    notes: &mut Notes,
) -> Result<Manager, Problem> {
    const KEY: &str = "loadManagerClassName";
    let classes = [
        ("ModularLoadManagerImpl", Manager::Modular),
        ("ExtensibleLoadManagerImpl", Manager::Extensible),
    ];
    let named = reader.choice(KEY, &classes)?;
    if chosen.is_some() && named.is_some() && chosen != named {
        let warning = reader.problem(KEY, format!("`pulsar.load_manager` overrules `{KEY}`"));
        notes.warn(warning.hint("set only one of them"));
    }
    let manager = chosen.or(named).unwrap_or_default();
    if manager == Manager::Extensible && release == Release::V2 {
        let problem = Problem::new("pulsar.release", "the extensible load manager came with 3.0");
        return Err(problem.hint("use a later release, or `load_manager: modular`"));
    }
    Ok(manager)
}

pub(super) fn session(reader: &mut Reader<'_>) -> Result<Session, Problem> {
    const KEY: &str = "metadataStoreSessionTimeoutMillis";
    const OLD_KEY: &str = "zooKeeperSessionTimeoutMillis";
    let (new, old) = (reader.millis(KEY, 30_000, 1)?, reader.millis(OLD_KEY, -1, -1)?);
    let (timeout, timeout_key) = if old > Span::ZERO { (old, OLD_KEY) } else { (new, KEY) };
    let policies = [("reconnect", false), ("shutdown", true)];
    Ok(Session {
        timeout,
        timeout_key,
        operation_timeout: reader.span("metadataStoreOperationTimeoutSeconds", SECOND, 30, 1)?,
        halts_when_lost: reader
            .choice("zookeeperSessionExpiredPolicy", &policies)?
            .unwrap_or(false),
    })
}

pub(super) fn serving(reader: &mut Reader<'_>) -> Result<Serving, Problem> {
    Ok(Serving {
        shutdown_timeout: reader.millis("brokerShutdownTimeoutMs", 60_000, 0)?,
        unload_timeout: reader.millis("namespaceBundleUnloadingTimeoutMs", 60_000, 0)?,
        topic_load_timeout: reader.span("topicLoadTimeoutSeconds", SECOND, 60, 1)?,
        concurrent_lookups: count(reader, "maxConcurrentLookupRequest", 50_000, 1)?.into(),
        concurrent_topic_loads: count(reader, "maxConcurrentTopicLoadRequest", 5_000, 1)?.into(),
    })
}

pub(super) fn reports(reader: &mut Reader<'_>, release: Release) -> Result<Reports, Problem> {
    let mut weight = |name, default| reader.number(name, default, 0.0..=1e6);
    // Pulsar spelt these two without their `d` until 4.0, and still reads both spellings.
    let (old_in, old_out) = (
        weight("loadBalancerBandwithInResourceWeight", 1.0)?,
        weight("loadBalancerBandwithOutResourceWeight", 1.0)?,
    );
    let (new_in, new_out) = (
        weight("loadBalancerBandwidthInResourceWeight", 1.0)?,
        weight("loadBalancerBandwidthOutResourceWeight", 1.0)?,
    );
    let either = |new: f64, old: f64| if new == 1.0 || release < Release::V4 { old } else { new };
    let weights = Usage {
        cpu: weight("loadBalancerCPUResourceWeight", 1.0)?,
        bandwidth_in: either(new_in, old_in),
        bandwidth_out: either(new_out, old_out),
    };
    let gigabits = reader.number("loadBalancerOverrideBrokerNicSpeedGbps", 0.0, 0.0..=1e6)?;
    Ok(Reports {
        stats_period: reader.span("statsUpdateFrequencyInSecs", SECOND, 60, 1)?,
        stats_delay: reader.span("statsUpdateInitialDelayInSecs", SECOND, 60, 0)?,
        usage_period: reader.span("loadBalancerHostUsageCheckIntervalMinutes", MINUTE, 1, 1)?,
        least_interval: reader.millis("loadBalancerReportUpdateMinIntervalMillis", 5_000, 1)?,
        longest_interval: reader.span(
            "loadBalancerReportUpdateMaxIntervalMinutes",
            MINUTE,
            15,
            1,
        )?,
        change: percent(reader, "loadBalancerReportUpdateThresholdPercentage", 10.0)?,
        weights,
        nic_speed: (gigabits > 0.0).then_some(gigabits * 1e9 / 8.0),
    })
}

pub(super) fn balancing(
    reader: &mut Reader<'_>,
    release: Release,
    manager: Manager,
    notes: &mut Notes,
) -> Result<Balancing, Problem> {
    let (shedder, placement) = strategies(reader, release, manager, notes)?;
    let excluded = reader.text("loadBalancerSheddingExcludedNamespaces").unwrap_or_default();
    Ok(Balancing {
        shedder,
        placement,
        sheds: reader.flag("loadBalancerEnabled", true)?
            & reader.flag("loadBalancerSheddingEnabled", true)?,
        interval: reader.span("loadBalancerSheddingIntervalMinutes", MINUTE, 1, 1)?,
        grace: reader.span("loadBalancerSheddingGracePeriodMinutes", MINUTE, 30, 0)?,
        distributes_evenly: reader
            .flag("loadBalancerDistributeBundlesEvenlyEnabled", release < Release::V5)?,
        most_topics: limit(reader, "loadBalancerBrokerMaxTopics", 50_000.0)?,
        prefers_later_versions: reader.flag("preferLaterVersions", false)?,
        usage_margin: percent(
            reader,
            "loadBalancerAverageResourceUsageDifferenceThresholdPercentage",
            10.0,
        )?,
        excluded_namespaces: excluded
            .split(',')
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty())
            .collect(),
        redirects_to_newest: reader.flag("loadManagerMigrationEnabled", false)?
            || release < Release::V5,
    })
}

fn strategies(
    reader: &mut Reader<'_>,
    release: Release,
    manager: Manager,
    notes: &mut Notes,
) -> Result<(ShedderKind, Placement), Problem> {
    const SHEDDER: &str = "loadBalancerLoadSheddingStrategy";
    const PLACEMENT: &str = "loadBalancerLoadPlacementStrategy";
    let named = reader.choice(
        SHEDDER,
        &[
            ("ThresholdShedder", ShedderKind::Threshold),
            ("AvgShedder", ShedderKind::Avg),
            ("OverloadShedder", ShedderKind::Overload),
            ("UniformLoadShedder", ShedderKind::Uniform),
            ("TransferShedder", ShedderKind::Transfer),
        ],
    )?;
    let placement = reader.choice(
        PLACEMENT,
        &[
            ("LeastLongTermMessageRate", Placement::LeastLongTermMessageRate),
            ("LeastResourceUsageWithWeight", Placement::LeastResourceUsageWithWeight),
            ("AvgShedder", Placement::Avg),
        ],
    )?;
    if manager == Manager::Extensible {
        return Ok((ShedderKind::Transfer, Placement::LeastResourceUsageWithWeight));
    }
    let (usual_shedder, usual_placement) = match release {
        Release::V5 => (ShedderKind::Avg, Placement::Avg),
        _ => (ShedderKind::Threshold, Placement::LeastLongTermMessageRate),
    };
    if named == Some(ShedderKind::Transfer) {
        let message = "TransferShedder needs the extensible load manager, so the default is used";
        notes.warn(reader.problem(SHEDDER, message).hint("set `pulsar.load_manager: extensible`"));
    }
    let shedder = named.filter(|&named| named != ShedderKind::Transfer).unwrap_or(usual_shedder);
    match placement.unwrap_or(usual_placement) {
        _ if shedder == ShedderKind::Avg && release == Release::V2 => {
            let problem = reader.problem(SHEDDER, "AvgShedder came with 3.0.6");
            Err(problem.hint("use a later `pulsar.release`, or ThresholdShedder"))
        }
        Placement::Avg if shedder != ShedderKind::Avg && release < Release::V5 => {
            let message = "Pulsar does not start with AvgShedder as placement but not as shedder";
            Err(reader.problem(PLACEMENT, message).hint(format!("set `{SHEDDER}: AvgShedder` too")))
        }
        Placement::Avg if shedder != ShedderKind::Avg => {
            Ok((shedder, Placement::LeastLongTermMessageRate))
        }
        placement => Ok((shedder, placement)),
    }
}

pub(super) fn shedding(
    reader: &mut Reader<'_>,
    release: Release,
) -> Result<shedding::Settings, Problem> {
    let unload_share = if release == Release::V5 { 0.5 } else { 0.2 };
    Ok(shedding::Settings {
        overloaded: percent(reader, "loadBalancerBrokerOverloadedThresholdPercentage", 85.0)?,
        history: History::new(reader.number(
            "loadBalancerHistoryResourcePercentage",
            0.9,
            0.0..=1.0,
        )?),
        threshold: percent(reader, "loadBalancerBrokerThresholdShedderPercentage", 10.0)?,
        threshold_floor: MIB
            * reader.number("loadBalancerBundleUnloadMinThroughputThreshold", 10.0, 0.0..=LARGE)?,
        lower_boundary: reader.flag("lowerBoundarySheddingEnabled", false)?,
        unload_share: reader.number("maxUnloadPercentage", unload_share, 0.0..=1.0)?,
        least_rate: reader.number("minUnloadMessage", 1000.0, 0.0..=LARGE)?,
        least_throughput: reader.number("minUnloadMessageThroughput", MIB, 0.0..=LARGE)?,
        most_bundles: limit(reader, "maxUnloadBundleNumPerShedding", -1.0)? as usize,
        rate_gap: limit(reader, "loadBalancerMsgRateDifferenceShedderThreshold", 50.0)? / 100.0,
        throughput_ratio: limit(
            reader,
            "loadBalancerMsgThroughputMultiplierDifferenceShedderThreshold",
            4.0,
        )?,
        uniform_slack: if release < Release::V5 { 1000.0 } else { 0.0 },
        low_gap: percent(reader, "loadBalancerAvgShedderLowThreshold", 15.0)?,
        high_gap: percent(reader, "loadBalancerAvgShedderHighThreshold", 40.0)?,
        low_hits: count(reader, "loadBalancerAvgShedderHitCountLowThreshold", 8, 0)?,
        high_hits: count(reader, "loadBalancerAvgShedderHitCountHighThreshold", 2, 0)?,
        target_deviation: reader.number("loadBalancerBrokerLoadTargetStd", 0.25, 0.0..=1e6)?,
        transfer_hits: count(reader, "loadBalancerSheddingConditionHitCountThreshold", 3, 0)?,
        most_pairs: count(reader, "loadBalancerMaxNumberOfBrokerSheddingPerCycle", 3, 0)?,
        top_bundles: limit(reader, "loadBalancerMaxNumberOfBundlesInBundleLoadReport", 10.0)?
            as usize,
        report_lifetime: reader.span("loadBalancerBrokerLoadDataTTLInSeconds", SECOND, 1800, 0)?,
        cooldown: reader.span("loadBalanceSheddingDelayInSeconds", SECOND, 180, 0)?,
        transfers: reader.flag("loadBalancerTransferEnabled", true)?,
        counts_swaps: reader.flag("loadBalancerDebugModeEnabled", false)?,
    })
}

pub(super) fn splitting(reader: &mut Reader<'_>, notes: &mut Notes) -> Result<Splitting, Problem> {
    let mut always_on = |name, default| {
        let limit = reader.number(name, default, -LARGE..=LARGE)?;
        if limit <= 0.0 {
            let message = format!(
                "`{name}: {limit}` does not turn the limit off: busy bundles keep splitting"
            );
            let hint = "use a large value, or `loadBalancerAutoBundleSplitEnabled: false`";
            notes.warn(reader.problem(name, message).hint(hint));
        }
        Ok::<_, Problem>(limit)
    };
    let limits = SplitLimits {
        topics: always_on("loadBalancerNamespaceBundleMaxTopics", 1000.0)?,
        rate: always_on("loadBalancerNamespaceBundleMaxMsgRate", 30_000.0)?,
        throughput: MIB * always_on("loadBalancerNamespaceBundleMaxBandwidthMbytes", 100.0)?,
        sessions: limit(reader, "loadBalancerNamespaceBundleMaxSessions", 1000.0)?,
        bundles: count(reader, "loadBalancerNamespaceMaximumBundles", 128, 0)?,
    };
    Ok(Splitting {
        enabled: reader.flag("loadBalancerEnabled", true)?
            & reader.flag("loadBalancerAutoBundleSplitEnabled", true)?,
        unloads: reader.flag("loadBalancerAutoUnloadSplitBundlesEnabled", true)?,
        limits,
        interval: reader.span("loadBalancerSplitIntervalMinutes", MINUTE, 1, 1)?,
        hits: count(reader, "loadBalancerNamespaceBundleSplitConditionHitCountThreshold", 3, 0)?,
        per_round: count(reader, "loadBalancerMaxNumberOfBundlesToSplitPerCycle", 10, 0)? as usize,
    })
}

pub(super) fn channel(reader: &mut Reader<'_>, release: Release) -> Result<Channel, Problem> {
    let tables = [
        ("ServiceUnitStateTableViewImpl", false),
        ("ServiceUnitStateMetadataStoreTableViewImpl", true),
    ];
    let batch = count(reader, "loadBalancerServiceUnitStateMaxConcurrentOverrides", 64, 1)?;
    let table = reader.choice("loadManagerServiceUnitStateTableViewClassName", &tables)?;
    let has_phases = release >= Release::V4;
    Ok(Channel {
        in_metadata_store: table.unwrap_or(false) && has_phases,
        multi_phase: reader.flag("loadBalancerMultiPhaseBundleUnload", true)? && has_phases,
        override_batch: if has_phases { batch as usize } else { 1 },
        in_flight_timeout: reader.millis(
            "loadBalancerInFlightServiceUnitStateWaitingTimeInMillis",
            30_000,
            1,
        )?,
        monitor_period: reader.span(
            "loadBalancerServiceUnitStateMonitorIntervalInSeconds",
            SECOND,
            60,
            1,
        )?,
    })
}
