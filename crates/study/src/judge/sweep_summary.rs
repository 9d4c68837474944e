//! The verdict of a sweep: the points that pass, and the best of them.

use crate::axis::magnitude;
use indexmap::IndexSet;

use super::ranking::Ranking;
use super::summary::caveats;
use crate::result::{Forecast, HEADLINE, Named, Variant, Verdict};
use crate::settings::spell;
use crate::words::{after_colon, amount, few_of, short_path};

pub(super) fn verdict(forecast: &Forecast, ranking: &Ranking) -> Verdict {
    let mut passing_points: Named<Vec<usize>> = Named::new();
    for entry in &forecast.variants {
        let points = passing_points.entry(entry.name.clone()).or_default();
        points.extend(entry.point.filter(|_| !entry.is_no_go()));
    }
    let names = |entries: &[&Variant]| -> Vec<String> {
        let distinct: IndexSet<&String> = entries.iter().map(|entry| &entry.name).collect();
        distinct.into_iter().cloned().collect()
    };
    let ranked = names(&ranking.ranked);
    let apart = ranking.unranked.iter().filter(|(entry, _)| !ranked.contains(&entry.name));
    Verdict {
        best: names(ranking.best()),
        summary: summary(forecast, ranking, &passing_points),
        caveats: caveats(ranking),
        unranked: apart.map(|(entry, why)| (entry.name.clone(), why.clone())).collect(),
        ranking: ranked,
        best_point: ranking.best().first().and_then(|entry| entry.point),
        passing_points,
        ..Verdict::default()
    }
}

fn summary(forecast: &Forecast, ranking: &Ranking, passing: &Named<Vec<usize>>) -> String {
    let Some(lead) = ranking.ranked.first() else { return String::new() };
    let all = forecast.variants.len() / passing.len();
    let who = if passing.len() > 1 { format!("{} at ", lead.name) } else { String::new() };
    if passing.values().all(Vec::is_empty) {
        let why = lead.reasons.first().map(|reason| after_colon(reason)).unwrap_or_default();
        return format!("No point passes. The nearest is {who}{}: {why}", point(lead));
    }
    let of_variant = |(name, points): (&String, &Vec<usize>)| {
        let name = if passing.len() > 1 { name } else { "It" };
        match points.len() {
            0 => format!("{name} passes nowhere"),
            count if count == all => format!("{name} passes everywhere"),
            _ => format!("{name} passes only at {}", places(forecast, points, all)),
        }
    };
    let passes = match passing.values().all(|points| points.len() == all) {
        true => "Every point passes".to_owned(),
        false => passing.iter().take(4).map(of_variant).collect::<Vec<_>>().join("; "),
    };
    let as_good = ranking.best().iter().filter(|entry| entry.name == lead.name);
    let mut as_good: Vec<usize> = as_good.filter_map(|entry| entry.point).collect();
    as_good.sort_unstable();
    let downtime = amount(HEADLINE, lead.mean(HEADLINE).unwrap_or_default());
    let best = match as_good.len() {
        0 => return format!("{passes}."),
        count if count == all && passing.len() == 1 => "None is better than another".to_owned(),
        count if count == all => format!("Best is {} at any point", lead.name),
        count if count > 1 && forecast.axes.len() == 1 => {
            format!("Best is {who}{}", places(forecast, &as_good, all))
        }
        _ => format!("Best is {who}{}", point(lead)),
    };
    let but = lead.reasons.first().map(|reason| format!(" But {}", after_colon(reason)));
    format!("{passes}. {best}, with {downtime} of downtime.{}", but.unwrap_or_default())
}

fn point(entry: &Variant) -> String {
    let settings = entry.settings.iter();
    let settings = settings.map(|(path, value)| format!("{}={}", short_path(path), spell(value)));
    settings.collect::<Vec<_>>().join(", ")
}

/// Points in rising order, as stretches of the one axis or else as a count.
fn places(forecast: &Forecast, points: &[usize], all: usize) -> String {
    let [axis] = &forecast.axes[..] else {
        let entry = |place: &usize| forecast.variants.iter().find(|v| v.point == Some(*place));
        return match points {
            [_] | [_, _] => {
                few_of(points.iter().filter_map(entry).map(|v| format!("({})", point(v))))
            }
            _ => format!("{} of {all} points", points.len()),
        };
    };
    let value = |point: &usize| axis.values.get(*point).map(spell).unwrap_or_default();
    let is_ordered = axis.values.iter().all(|value| magnitude(&spell(value)).is_some());
    let stretches = points.chunk_by(|a, b| is_ordered && a + 1 == *b).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{} to {}", value(first), value(last))],
        _ => run.iter().map(value).collect(),
    });
    format!("{}={}", short_path(&axis.path), few_of(stretches))
}
