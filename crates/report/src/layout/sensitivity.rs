//! Whether the ranking rests on the assumed timings.

use rollcast_study::{Forecast, TimingEffect};

use super::caveats::gist;
use crate::document::{Document, Table, Tone};
use crate::units::duration;
use crate::words::series;

pub(super) fn lay_out(document: &mut Document, forecast: &Forecast) {
    let Some(sensitivity) = &forecast.sensitivity else { return };
    document.heading("Sensitivity to the assumed timings");
    let Some(first) = sensitivity.timings.first() else {
        return document.text("No timing is assumed, so the ranking rests on your own figures.");
    };
    let (order, path) = (sensitivity.ranking.join(", "), &first.path);
    document.text(match first.trials.iter().find_map(|t| Some((&t.value, t.reversals.first()?))) {
        Some((value, (better, worse))) => Tone::Bad.of(format!(
            "The ranking ({order}) does not survive: with {path} at {value}, {better} beats \
             {worse}. That timing is most worth measuring."
        )),
        None if first.swing == 0.0 => Tone::Good.of(format!(
            "The ranking ({order}) survives every trial: no assumed timing moves the downtime."
        )),
        None => Tone::Good.of(format!(
            "The ranking ({order}) survives every trial. Most worth measuring: {path}."
        )),
    });
    let timings = || sensitivity.timings.iter();
    let tried =
        |effect: &TimingEffect| series(effect.trials.iter().map(|trial| gist(&trial.value)));
    let ranking = |effect: &TimingEffect| match effect.trials.iter().all(|t| t.reversals.is_empty())
    {
        true => Tone::Plain.of("holds"),
        false => Tone::Bad.of("changes"),
    };
    let table = Table::default()
        .words("timing", timings().map(|effect| &effect.path))
        .figures("downtime moves by", timings().map(|effect| duration(effect.swing)))
        .words("ranking", timings().map(ranking))
        .words("tried", timings().map(|effect| Tone::Quiet.of(tried(effect))));
    document.table(table);
}
