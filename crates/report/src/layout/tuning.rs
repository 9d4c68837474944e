//! The report of `tune`.

use rollcast_study::{Forecast, Tuning, spell};

use super::{caveats, checks, comparison, findings};
use crate::document::{Document, Tone};
use crate::words::{series, several};

pub(super) fn lay_out(document: &mut Document, forecast: &Forecast, tuning: &Tuning) {
    let settings = tuning.settings.iter().map(|(path, value)| format!("{path}={}", spell(value)));
    let (settings, tried) = (series(settings), several(tuning.tried, "point"));
    if !tuning.met {
        document.verdict(
            Tone::Bad.of(format!(
                "Nothing meets the checks, of {tried} tried. The nearest is {settings}."
            )),
        );
    } else {
        let reason = match &tuning.minimized {
            Some(objective) if forecast.checks.is_empty() => {
                format!("It has the best {objective} in the worst variant")
            }
            Some(objective) => {
                format!("Of the points that meet the checks, it has the best {objective}")
            }
            None => "It is the smallest that meets the checks in every variant".to_owned(),
        };
        document.verdict(Tone::Good.of(format!("Use {settings}.")));
        let dropped = match tuning.unconfirmed {
            0 => String::new(),
            points => {
                format!(" {} passed at first, but not there.", several(points, "other point"))
            }
        };
        document.text(format!(
            "{reason} ({tried} tried). The figures below are from a fresh seed.{dropped}"
        ));
    }
    comparison::scoreboard(document, forecast, &[]);
    caveats::troubles(document, forecast);
    checks::section(document, forecast, true);
    if !tuning.met {
        return findings::by_variant(document, forecast);
    }
    for snippet in &tuning.snippets {
        document.heading(&format!("For {}", snippet.target));
        document.code(snippet.text.lines());
    }
    if !tuning.after_next_rollout.is_empty() {
        document.text(format!(
            "This takes effect only after one more rollout: the pods that run now are stopped \
             under their old {}.",
            series(&tuning.after_next_rollout)
        ));
    }
}
