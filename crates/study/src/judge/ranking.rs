//! Which variants are alternatives to each other, and in what order.

use rollcast_ledger::{Metric, Role};

use super::policy::{Policy, weighed_as};
use crate::result::{Decision, Forecast, Variant};
use crate::words::{series, several};

/// Up to this many entries, each is set against every other.
const ALL_PAIRS: usize = 64;

/// The entries of a result, judged against each other.
pub(crate) struct Ranking<'a> {
    /// The alternatives, best first. There is at least one, unless the result is empty.
    pub(crate) ranked: Vec<&'a Variant>,
    /// How many of the first are beaten by none, and are no no-go.
    pub(crate) winners: usize,
    /// The others, each with the reason.
    pub(crate) unranked: Vec<(&'a Variant, String)>,
}

impl Variant {
    /// How it falls short of a whole upgrade, in words that follow its name. Doing less hurts
    /// less, so it is no alternative to a variant that does more.
    pub(crate) fn shortfall(&self) -> Option<(u8, String)> {
        let old = self.metrics.get(Metric::OldPods.name()).map_or(0.0, |summary| summary.min);
        if !self.has_rollout() {
            Some((3, "rolls nothing out".into()))
        } else if old > 0.0 && self.stuck_share() < 1.0 {
            Some((2, format!("leaves {} on the old revision", several(old as usize, "pod"))))
        } else if !self.tiers_left.is_empty() {
            Some((1, format!("leaves the {} on the old revision", series(&self.tiers_left))))
        } else {
            None
        }
    }

    pub(crate) fn is_no_go(&self) -> bool {
        self.decision == Some(Decision::NoGo)
    }
}

impl<'a> Ranking<'a> {
    pub(crate) fn of(forecast: &'a Forecast) -> Self {
        let grade = |variant: &Variant| variant.shortfall().map_or(0, |(grade, _)| grade);
        let fullest = forecast.variants.iter().map(grade).min().unwrap_or_default();
        let (mut ranked, others): (Vec<&Variant>, Vec<&Variant>) =
            forecast.variants.iter().partition(|variant| grade(variant) == fullest);
        let unranked = others.into_iter().filter_map(|v| Some((v, v.shortfall()?.1))).collect();

        let beats = |one: &Variant, other: &Variant| match (one.is_no_go(), other.is_no_go()) {
            (false, true) => true,
            (true, false) => false,
            _ => Policy::USUAL.beats(forecast.runs_of(one), forecast.runs_of(other)),
        };
        let mut keyed: Vec<_> = ranked.iter().map(|variant| (means(variant), *variant)).collect();
        keyed.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
        ranked = keyed.into_iter().map(|(_, variant)| variant).collect();

        let champion =
            ranked.iter().copied().reduce(|best, v| if beats(v, best) { v } else { best });
        let rivals =
            if ranked.len() <= ALL_PAIRS { ranked.clone() } else { Vec::from_iter(champion) };
        let defeats =
            |variant: &Variant| rivals.iter().filter(|rival| beats(rival, variant)).count();
        let mut counted: Vec<_> =
            ranked.iter().map(|variant| (defeats(variant), *variant)).collect();
        counted.sort_by_key(|(defeats, _)| *defeats);
        // Thresholds let three variants beat each other in a ring, and then the fewest defeats win.
        let fewest = counted.first().map_or(0, |(defeats, _)| *defeats);
        let winners = counted.iter().take_while(|(n, v)| *n == fewest && !v.is_no_go()).count();
        Self {
            ranked: counted.into_iter().map(|(_, variant)| variant).collect(),
            winners,
            unranked,
        }
    }

    pub(crate) fn best(&self) -> &[&'a Variant] {
        &self.ranked[..self.winners]
    }
}

/// Orders the variants that the policy cannot tell apart.
fn means(variant: &Variant) -> (Option<Decision>, Vec<f64>) {
    let badness = |metric: Metric| {
        let mean = variant.mean(metric.name()).unwrap_or_default();
        if metric.higher_is_better() { -mean } else { mean }
    };
    let grave = Policy::metrics().filter(|metric| weighed_as(*metric) == Role::Completion);
    (variant.decision, grave.chain([Metric::DowntimeSeconds]).map(badness).collect())
}

#[cfg(test)]
mod tests {
    use super::super::policy::tests::variant;
    use super::*;

    fn best(variants: &[Variant]) -> Vec<String> {
        let forecast = Forecast { runs: 20, variants: variants.to_vec(), ..Forecast::default() };
        Ranking::of(&forecast).best().iter().map(|variant| variant.name.clone()).collect()
    }

    fn lasting(name: &str, downtime: f64, more: (&str, f64)) -> Variant {
        variant(name, &[("downtime_seconds", downtime), more])
    }

    #[test]
    fn a_variant_that_loses_more_is_never_best() {
        let lossy = lasting("lossy", 1.0, ("lost_messages", 210.0));
        assert_eq!(best(&[lossy, lasting("slow", 90.0, ("lost_messages", 0.0))]), ["slow"]);
    }

    #[test]
    fn doing_less_does_not_beat_a_whole_rollout() {
        let whole = lasting("whole", 9.0, ("old_pods", 0.0));
        let staged = lasting("staged", 1.0, ("old_pods", 5.0));
        let idle = lasting("idle", 0.0, ("rollout_seconds", 0.0));

        assert_eq!(best(&[idle.clone(), staged.clone(), whole]), ["whole"]);
        assert_eq!(best(&[idle.clone(), staged]), ["staged"]);
        assert_eq!(best(&[idle]), ["idle"]);
    }

    #[test]
    fn variants_that_differ_by_too_little_share_the_win_and_a_no_go_has_none() {
        let of = |name, downtime| lasting(name, downtime, ("completed", 1.0));
        assert_eq!(best(&[of("c", 7.0), of("b", 2.05), of("a", 2.0)]), ["a", "b"]);

        let no_go = Variant { decision: Some(Decision::NoGo), ..of("a", 2.0) };
        assert_eq!(best(&[no_go.clone(), of("c", 7.0)]), ["c"]);
        assert!(best(std::slice::from_ref(&no_go)).is_empty());

        let forecast = Forecast {
            runs: 20,
            variants: vec![no_go, of("b", 3.0), of("c", 7.0)],
            ..Forecast::default()
        };
        let order = Ranking::of(&forecast).ranked.into_iter().map(|variant| &*variant.name);
        assert_eq!(Vec::from_iter(order), ["b", "c", "a"]);
    }

    #[test]
    fn a_rollout_that_always_sticks_is_an_alternative_and_one_that_skips_a_tier_is_not() {
        let stuck = variant("stuck", &[("completed", 0.0), ("old_pods", 5.0)]);
        assert_eq!(stuck.shortfall(), None);

        let partial = Variant { tiers_left: vec!["proxies".into()], ..variant("partial", &[]) };
        assert_eq!(partial.shortfall(), Some((1, "leaves the proxies on the old revision".into())));
    }

    #[test]
    fn of_a_few_entries_each_is_set_against_every_other() {
        // The champion beats neither of the others by enough, but one of those beats the last.
        let of = |name, downtime, seconds| lasting(name, downtime, ("rollout_seconds", seconds));
        let found = best(&[of("a", 10.0, 1000.0), of("b", 10.1, 930.0), of("c", 10.2, 1070.0)]);
        assert_eq!(found, ["a", "b"]);
    }

    #[test]
    fn of_many_entries_those_win_that_the_champion_does_not_beat() {
        let of =
            |at: u32| lasting(&at.to_string(), 100.0 + 4.0 * f64::from(at), ("completed", 1.0));
        assert_eq!(best(&Vec::from_iter((0..70).rev().map(of))), ["0", "1"]);
    }

    #[test]
    fn of_two_that_noise_cannot_part_the_one_that_sticks_less_often_comes_first() {
        let noisy = |name, stuck: std::ops::Range<u32>| {
            let runs = (0..20).map(|run| f64::from(!stuck.contains(&run)));
            Variant::from_samples(name, [("completed", Vec::from_iter(runs))])
        };
        assert_eq!(best(&[noisy("often", 0..3), noisy("seldom", 3..5)]), ["seldom", "often"]);
    }
}
