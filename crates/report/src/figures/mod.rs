//! The plots.

mod chart;
mod draw;
mod sweep;
mod timeline;
mod variants;

use rollcast_study::Forecast;

pub use chart::Figure;
pub(crate) use chart::shorten;
pub use timeline::timeline_figure;

/// The scores that are plotted side by side.
const PLOTTED: [&str; 4] =
    ["downtime_seconds", "max_outage_seconds", "max_delay_seconds", "rollout_seconds"];

/// The figures that suit `forecast`.
pub fn figures(forecast: &Forecast) -> Vec<Figure> {
    let variants = &forecast.variants;
    match forecast.axes.len() {
        _ if variants.is_empty() || forecast.shard.is_some() => Vec::new(),
        axes if axes == 0 || forecast.tuning.is_some() => {
            let scores = (variants.len() > 1).then(|| variants::scores(variants));
            let spread = (forecast.runs > 1).then(|| variants::distributions(variants));
            [scores, Some(variants::causes(variants)), spread].into_iter().flatten().collect()
        }
        1 => vec![sweep::lines(forecast)],
        _ => PLOTTED[..2].iter().map(|metric| sweep::heat_maps(forecast, metric)).collect(),
    }
}
