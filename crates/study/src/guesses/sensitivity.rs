//! A whole comparison again, with each assumed value lower and then higher.

use rollcast_scenario::{Diagnostic, Resolved};

use super::guess::Guess;
use crate::judge::{Policy, Ranking};
use crate::result::{CheckOutcome, Forecast, HEADLINE, Sensitivity, TimingEffect, Trial, Variant};
use crate::settings::overrides;
use crate::study::Study;

impl Study<'_> {
    /// A comparison, repeated with each assumed value lower and then higher.
    pub fn compare_with_sensitivity(&self) -> Result<Forecast, Diagnostic> {
        let mut forecast = self.compare()?;
        let resolved = self.resolve_all(&[])?;
        let guesses = Guess::all(&resolved);
        self.progress.expect(self.runs_per_point() * 2 * guesses.len() as u64);

        let mut timings = Vec::new();
        for guess in guesses {
            let mut trials = Vec::new();
            for factor in Guess::factors() {
                // What the real system would refuse cannot be the true value.
                let Ok(changed) = self.with_scaled(&resolved, &guess, factor) else { continue };
                let (variants, checks) = self.assess(&changed, &self.simulate_all(&changed)?)?;
                let after = Forecast {
                    variants,
                    checks,
                    seed: forecast.seed,
                    runs: forecast.runs,
                    ..Forecast::default()
                };
                trials.push(trial(guess.spelled(factor), &forecast, &after));
            }
            timings.push(TimingEffect { path: guess.path, swing: swing(&trials), trials });
        }
        let reverses =
            |effect: &TimingEffect| effect.trials.iter().any(|t| !t.reversals.is_empty());
        let fails =
            |effect: &TimingEffect| effect.trials.iter().any(|t| !t.failed_checks.is_empty());
        let decides = |effect: &TimingEffect| reverses(effect) || fails(effect);
        timings.sort_by(|a, b| decides(b).cmp(&decides(a)).then(b.swing.total_cmp(&a.swing)));
        let place = |path: &String| timings.iter().position(|effect| effect.path == *path);
        forecast.assumed.sort_by_key(|assumption| place(&assumption.path).unwrap_or(usize::MAX));
        forecast.sensitivity = Some(Sensitivity {
            ranking: Ranking::of(&forecast).ranked.iter().map(|v| v.name.clone()).collect(),
            ranking_survives: !timings.iter().any(reverses),
            checks_survive: Some(!timings.iter().any(fails)),
            timings,
        });
        Ok(forecast)
    }

    /// A variant that sets the value itself keeps its own.
    fn with_scaled(
        &self,
        resolved: &[Resolved],
        guess: &Guess,
        factor: f64,
    ) -> Result<Vec<Resolved>, Diagnostic> {
        let each = self.subjects.iter().zip(resolved).map(|(subject, resolved)| {
            let change = guess.within(resolved).map(|own| own.times(factor));
            subject.resolve(&overrides(change.as_slice())?)
        });
        each.collect()
    }
}

fn trial(value: String, before: &Forecast, after: &Forecast) -> Trial {
    let order = Ranking::of(before).ranked;
    let beats = |forecast: &Forecast, one: &Variant, other: &Variant| {
        let both = forecast.variant(&one.name).zip(forecast.variant(&other.name));
        both.is_some_and(|(one, other)| {
            (one.is_no_go(), other.is_no_go()) != (true, false)
                && Policy::USUAL.beats(forecast.runs_of(one), forecast.runs_of(other))
        })
    };
    let pairs = order
        .iter()
        .enumerate()
        .flat_map(|(place, higher)| order[place + 1..].iter().map(move |lower| (*lower, *higher)));
    let reversed = pairs
        .filter(|(lower, higher)| beats(after, lower, higher) && !beats(before, lower, higher));
    let failed_before = |check: &CheckOutcome| {
        before
            .checks
            .iter()
            .any(|old| !old.passed && (&old.variant, &old.check) == (&check.variant, &check.check))
    };
    let Ranking { ranked, unranked, .. } = Ranking::of(after);
    let all = ranked.into_iter().chain(unranked.into_iter().map(|(variant, _)| variant));
    Trial {
        value,
        downtime_seconds: all
            .map(|v| (v.name.clone(), v.mean(HEADLINE).unwrap_or_default()))
            .collect(),
        reversals: reversed
            .map(|(lower, higher)| (lower.name.clone(), higher.name.clone()))
            .collect(),
        failed_checks: after
            .checks
            .iter()
            .filter(|c| !c.passed && !failed_before(c))
            .cloned()
            .collect(),
    }
}

fn swing(trials: &[Trial]) -> f64 {
    let [low, high] = trials else { return 0.0 };
    let moves =
        low.downtime_seconds.iter().map(|(name, low)| (high.downtime_seconds[name] - low).abs());
    moves.fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(a: [f64; 3], b: [f64; 3]) -> Forecast {
        let variants = [("a", a), ("b", b)]
            .map(|(name, runs)| Variant::from_samples(name, [(HEADLINE, runs)]));
        Forecast { runs: 3, variants: variants.into(), ..Forecast::default() }
    }

    #[test]
    fn only_a_clear_change_of_places_is_a_reversal() {
        let before = pair([1.0; 3], [2.0; 3]);
        let reversals = |after| trial(String::new(), &before, &after).reversals;

        assert_eq!(reversals(pair([5.0; 3], [2.0; 3])), [("b".to_owned(), "a".to_owned())]);
        assert_eq!(reversals(pair([1.0, 2.0, 4.0], [2.0; 3])), []);
    }
}
