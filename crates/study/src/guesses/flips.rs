//! Finds the assumed values at which a verdict would change.
//!
//! Each guess is tried on a very few runs, and only one that looks dangerous gets more.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rollcast_scenario::{Diagnostic, Resolved};

use super::guess::Guess;
use super::measuring::how_to_measure;
use crate::judge::Policy;
use crate::result::{Decision, Flip, Forecast, Variant};
use crate::study::Study;
use crate::subject::Subject;
use crate::tally::Tally;
use crate::trial::Trial;

/// Runs for a first look at a guess, and for each step towards the value at which it flips.
const GLANCE: u32 = 2;
const CLOSER_LOOK: u32 = 10;
/// With fewer runs than that, of more events than this, the search would be nearly all of the wait.
const LARGE_RUN: u64 = 50_000;
const BISECTIONS: u32 = 5;
/// How many suspects are followed up, and how many of them a verdict names.
const MOST_SUSPECTS: usize = 4;
const MOST_FLIPS: usize = 2;
/// How many of the variants behind the winner are tried against it.
const MOST_RIVALS: usize = 3;

/// A variant with every value as assumed.
#[derive(Clone, Copy)]
struct AsAssumed<'a> {
    subject: &'a Subject<'a>,
    resolved: &'a Resolved,
    tally: &'a Tally,
    variant: &'a Variant,
}

/// What a wrong guess could overturn.
#[derive(Clone, Copy)]
enum Claim<'a> {
    Passes(AsAssumed<'a>),
    Beats(AsAssumed<'a>, AsAssumed<'a>),
}

impl Study<'_> {
    /// Adds to a concluded `forecast` the guesses on which its winner or a pass rests.
    pub(crate) fn doubt(
        &self,
        forecast: &mut Forecast,
        resolved: &[Resolved],
        tallies: &[Tally],
    ) -> Result<(), Diagnostic> {
        let all = self.subjects.iter().zip(resolved).zip(tallies).zip(&forecast.variants);
        let all: Vec<AsAssumed> = all
            .map(|(((subject, resolved), tally), variant)| AsAssumed {
                subject,
                resolved,
                tally,
                variant,
            })
            .filter(|one| !one.variant.is_no_go())
            .collect();
        let verdict = forecast.verdict.clone().unwrap_or_default();
        let named = |name: &String| all.iter().find(|one| one.variant.name == *name).copied();
        let checked = all.iter().filter(|one| !one.subject.checks.is_empty());
        let mut claims: Vec<Claim> = checked.copied().map(Claim::Passes).collect();
        if let Some(winner) = verdict.best.first().and_then(named).filter(|_| forecast.runs > 1) {
            let rivals = verdict.ranking.iter().skip(1).filter_map(named).take(MOST_RIVALS);
            claims.extend(rivals.map(|rival| Claim::Beats(winner, rival)));
        }
        let is_quick_look = |one: &AsAssumed| {
            one.tally.runs() < CLOSER_LOOK
                && one.tally.events > LARGE_RUN * u64::from(one.tally.runs())
        };
        if !claims.is_empty() && all.iter().any(is_quick_look) {
            let untried = format!(
                "Assumed values were not tried: at this size that takes {CLOSER_LOOK} runs or more."
            );
            forecast.verdict.get_or_insert_default().caveats.push(untried);
            return Ok(());
        }
        let flips = claims.par_iter().map(|claim| self.flips_of(*claim));
        let mut flips: Vec<Flip> = flips.collect::<Result<Vec<_>, _>>()?.concat();
        self.go_on()?;

        for variant in &mut forecast.variants {
            let own =
                flips.iter().find(|flip| flip.variant == variant.name && flip.check.is_some());
            if let Some(flip) = own {
                variant.decision = Some(Decision::Caution);
                variant.reasons.push(format!("It passes only by a guess of {}.", flip.path));
            }
        }
        forecast.conclude();
        let verdict = forecast.verdict.get_or_insert_default();
        flips.sort_by_key(|flip| (flip.check.is_some(), !verdict.best.contains(&flip.variant)));
        let mut told = BTreeSet::new();
        let news = flips.iter().filter(|flip| told.insert(&flip.path));
        verdict.caveats.splice(0..0, news.take(MOST_FLIPS).map(caveat));
        verdict.rests_on = flips;
        Ok(())
    }

    fn flips_of(&self, claim: Claim) -> Result<Vec<Flip>, Diagnostic> {
        let guesses = match claim {
            Claim::Passes(one) => Guess::all([one.resolved]),
            Claim::Beats(one, other) => Guess::all([one.resolved, other.resolved]),
        };
        let mut trials = Vec::new();
        for guess in guesses.iter().filter(|guess| !guess.is_recorded) {
            let [low, high] = Guess::factors();
            let only_higher =
                guess.is_zero() || guess.is_a_wait() && matches!(claim, Claim::Passes(_));
            trials.extend((!only_higher).then_some((guess, low)));
            trials.push((guess, high));
        }
        let is_suspect = |(guess, factor): &(&Guess, f64)| {
            self.overturned(claim, guess, *factor, GLANCE).is_some()
        };
        let mut suspects: Vec<_> = trials.into_par_iter().filter(is_suspect).collect();
        // An assumed zero is the least likely of all to be true.
        suspects.sort_by_key(|(guess, _)| !guess.is_zero());

        let mut flips = Vec::new();
        for (guess, far) in suspects.into_iter().take(MOST_SUSPECTS) {
            self.go_on()?;
            flips.extend(self.locate(claim, guess, far));
            if flips.len() == MOST_FLIPS {
                break;
            }
        }
        Ok(flips)
    }

    /// Where `claim` stops holding, if it does not hold with `guess` times `far`.
    fn locate(&self, claim: Claim, guess: &Guess, mut far: f64) -> Option<Flip> {
        let check = self.overturned(claim, guess, far, 3 * CLOSER_LOOK)?;
        let mut near = guess.own_factor();
        for _ in 0..BISECTIONS {
            let middle = (near * far).sqrt();
            match self.overturned(claim, guess, middle, CLOSER_LOOK) {
                Some(_) => far = middle,
                None => near = middle,
            }
        }
        let (Claim::Passes(one) | Claim::Beats(_, one)) = claim;
        Some(Flip {
            path: guess.path.clone(),
            assumed: guess.gist(),
            flips_at: guess.gist_at(far),
            variant: one.variant.name.clone(),
            check: Some(check).filter(|check| !check.is_empty()),
            measure: how_to_measure(&guess.path, one.resolved).to_owned(),
        })
    }

    /// If the first `runs` overturn `claim`, the check that fails, or no text if the winner changes.
    fn overturned(&self, claim: Claim, guess: &Guess, factor: f64, runs: u32) -> Option<String> {
        match claim {
            Claim::Passes(one) => {
                let trial = self.trial(one, guess, factor, runs)?;
                let mut checks = one.subject.checks.iter();
                let failed = checks.find(|check| check.would_fail(one.tally, &trial.tally))?;
                Some(failed.text.clone())
            }
            Claim::Beats(winner, rival) => {
                let [winner, rival] = [winner, rival].map(|one| {
                    let trial = self.trial(one, guess, factor, runs)?;
                    Some((projected(one.variant, &trial.variant), one.subject))
                });
                let (winner, rival) = (winner?, rival?);
                let [winner, rival] =
                    [&winner, &rival].map(|(runs, subject)| subject.runs_of(runs));
                Policy::USUAL.beats(rival, winner).then(String::new)
            }
        }
    }

    /// A variant that sets the value itself keeps its own. A value that is refused cannot be true.
    fn trial<'a>(
        &self,
        one: AsAssumed<'a>,
        guess: &Guess,
        factor: f64,
        runs: u32,
    ) -> Option<Trial<'a>> {
        let change = guess.within(one.resolved).map(|own| own.times(factor));
        let trial = Trial::new(one.subject, change.as_slice()).ok()?;
        trial.extended(runs.min(one.subject.runs), self.progress).ok()
    }
}

/// All the runs of `whole`, moved as far as `trial` moves the first few.
fn projected(whole: &Variant, trial: &Variant) -> Variant {
    let moved = whole.samples.iter().filter_map(|(metric, samples)| {
        let few = trial.samples.get(metric)?;
        let step =
            few.iter().zip(samples).map(|(new, old)| new - old).sum::<f64>() / few.len() as f64;
        Some((metric.as_str(), samples.iter().map(|sample| sample + step).collect::<Vec<_>>()))
    });
    Variant::from_samples(&whole.name, moved)
}

fn caveat(flip: &Flip) -> String {
    let Flip { path, assumed, flips_at, variant, check, measure } = flip;
    let outcome = match check {
        Some(check) => format!("{variant} fails {check}"),
        None => format!("{variant} wins"),
    };
    format!(
        "This rests on {path}, assumed to be {assumed}: at about {flips_at}, {outcome}. {measure}"
    )
}
