//! Which variant is best, and whether that is more than noise.

use std::cmp::Ordering;

use crate::result::{HEADLINE, Variant};

/// The variants, best first: those that complete most often, then those that settle in most
/// runs, then by mean downtime. A stuck rollout stops hurting, so downtime alone would favour it.
pub fn ranking(variants: &[Variant]) -> Vec<&Variant> {
    let mut ranked: Vec<&Variant> = variants.iter().collect();
    ranked.sort_by(|a, b| {
        let downtime = |variant: &Variant| variant.mean(HEADLINE).unwrap_or_default();
        by_health(a, b).then(downtime(a).total_cmp(&downtime(b)))
    });
    ranked
}

fn by_health(a: &Variant, b: &Variant) -> Ordering {
    a.stuck_share().total_cmp(&b.stuck_share()).then(b.usually_settles().cmp(&a.usually_settles()))
}

/// Whether `a` ranks above `b` by more than noise.
pub(crate) fn clearly_better(a: &Variant, b: &Variant) -> bool {
    match by_health(a, b) {
        Ordering::Equal => a
            .difference_from(b, HEADLINE)
            .is_some_and(|difference| difference.mean < 0.0 && difference.exceeds_noise()),
        order => order.is_lt(),
    }
}

/// The ranking of the variants that are alternatives. Beside a rollout, a fault alone is none.
pub fn contenders(variants: &[Variant]) -> Vec<&Variant> {
    let mut ranked = ranking(variants);
    if variants.iter().any(Variant::has_rollout) {
        ranked.retain(|variant| variant.has_rollout());
    }
    ranked
}

/// The best contender, and those that cannot be told from it. None wins that never completes.
pub fn winners(variants: &[Variant]) -> Vec<&Variant> {
    let mut ranked = contenders(variants);
    if let Some(&best) = ranked.first() {
        ranked.retain(|other| other.stuck_share() < 1.0 && !clearly_better(best, other));
    }
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variant(name: &str, downtime: [f64; 3], completed: [f64; 3]) -> Variant {
        Variant::from_samples(name, [(HEADLINE, &downtime), ("completed", &completed)])
    }

    fn names(variants: &[Variant]) -> Vec<&str> {
        winners(variants).iter().map(|variant| variant.name.as_str()).collect()
    }

    #[test]
    fn a_variant_that_completes_less_often_never_wins() {
        let slow = variant("slow", [9.0, 8.0, 9.0], [1.0; 3]);
        let stuck = variant("stuck", [1.0, 1.0, 0.0], [1.0, 1.0, 0.0]);
        assert_eq!(names(&[stuck, slow]), ["slow"]);
        assert!(names(&[variant("never", [0.0; 3], [0.0; 3])]).is_empty());
    }

    #[test]
    fn rolling_nothing_out_does_not_beat_a_rollout() {
        let variant = |name, seconds| {
            Variant::from_samples(name, [(HEADLINE, [seconds]), ("rollout_seconds", [seconds])])
        };
        assert_eq!(names(&[variant("idle", 0.0), variant("deploy", 9.0)]), ["deploy"]);
        assert_eq!(names(&[variant("idle", 0.0)]), ["idle"]);
    }

    #[test]
    fn variants_within_noise_share_the_win() {
        let a = variant("a", [1.0, 2.0, 3.0], [1.0; 3]);
        let b = variant("b", [2.0, 1.0, 3.5], [1.0; 3]);
        let c = variant("c", [6.0, 7.0, 8.1], [1.0; 3]);
        assert_eq!(names(&[c, b, a]), ["a", "b"]);
    }
}
