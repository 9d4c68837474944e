//! Joins the shards of a sweep into the result that the whole sweep gives.

use std::collections::BTreeMap;

use rollcast_scenario::Diagnostic;

use crate::grid::Shard;
use crate::result::{Forecast, SCORING, ShardStamp};

/// Joins `shards`, each with the name of its file, in any order.
pub fn merge(shards: Vec<(String, Forecast)>) -> Result<Forecast, Diagnostic> {
    let Some((first_file, first)) = shards.first() else {
        return Err(Diagnostic::new("there are no shards to merge"));
    };
    let first_stamp = stamp(first_file, first)?.clone();
    let mut files = BTreeMap::new();
    for (file, shard) in &shards {
        let stamp = stamp(file, shard)?;
        if let Some(what) = mismatch((first, &first_stamp), (shard, stamp)) {
            return Err(Diagnostic::new(format!("{file} and {first_file} differ in their {what}"))
                .with_hint("make every shard with the same release, scenario and flags"));
        }
        if let Some(other) = files.insert(stamp.index, file) {
            let index = stamp.index;
            return Err(Diagnostic::new(format!(
                "shard {index} is repeated, in {other} and {file}"
            )));
        }
        if !is_whole(shard, stamp) {
            return Err(Diagnostic::new(format!("{file} does not hold the points of its shard"))
                .with_hint("make that shard again"));
        }
    }
    let count = first_stamp.count;
    let absent = (1..=count).filter(|index| !files.contains_key(index));
    let missing: Vec<String> = absent.take(10).map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        let verb = if missing.len() == 1 { "is" } else { "are" };
        let message = format!("{} of {count} shards {verb} missing", count - files.len());
        return Err(
            Diagnostic::new(message).with_hint(format!("run --shard {}", missing.join(", ")))
        );
    }

    let parts = shards.into_iter().map(|(_, shard)| shard);
    let joined = parts.reduce(|mut whole, part| {
        whole.variants.extend(part.variants);
        whole.checks.extend(part.checks);
        whole
    });
    let mut whole = Forecast { shard: None, ..joined.unwrap_or_default() };
    whole.put_in_grid_order(&first_stamp.variants);
    // The first release decided nothing, and its scores left too much out to decide on now.
    if whole.scoring == SCORING {
        whole.conclude();
    }
    Ok(whole)
}

fn stamp<'a>(file: &str, shard: &'a Forecast) -> Result<&'a ShardStamp, Diagnostic> {
    let in_range = |stamp: &&ShardStamp| (1..=stamp.count).contains(&stamp.index);
    shard.shard.as_ref().filter(in_range).ok_or_else(|| {
        Diagnostic::new(format!("{file} is not a shard"))
            .with_hint("make shards with `sweep --shard I/N`")
    })
}

fn mismatch(
    (a, a_stamp): (&Forecast, &ShardStamp),
    (b, b_stamp): (&Forecast, &ShardStamp),
) -> Option<&'static str> {
    let differences = [
        ("release of rollcast", (&a.tool_version, a.scoring) != (&b.tool_version, b.scoring)),
        ("seed", a.seed != b.seed),
        ("number of runs", a.runs != b.runs),
        ("axes", a.axes != b.axes),
        ("number of shards", a_stamp.count != b_stamp.count),
        ("scenario", a.name != b.name || !a_stamp.variants.iter().eq(&b_stamp.variants)),
        ("checks", a_stamp.checks != b_stamp.checks),
    ];
    differences.into_iter().find_map(|(what, differs)| differs.then_some(what))
}

fn is_whole(shard: &Forecast, stamp: &ShardStamp) -> bool {
    let points = shard.axes.iter().fold(1_usize, |n, axis| n.saturating_mul(axis.values.len()));
    let part = Shard { index: stamp.index, count: stamp.count };
    let of_variant = |name| part.points(points).map(move |point| (name, Some(point)));
    let found = shard.variants.iter().map(|variant| (&variant.name, variant.point));
    found.eq(stamp.variants.keys().flat_map(of_variant))
}
