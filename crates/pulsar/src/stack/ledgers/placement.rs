//! Which bookies a broker picks for a ledger.

use rollcast_engine::{Draw, Ticker, Time};

use crate::stack::bookies::{BookieId, Bookies, Reach};
use crate::stack::quorums::{HealthCheck, LARGEST_ENSEMBLE};

/// The bookies of one ledger, in the order of its rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ensemble {
    bookies: [u16; LARGEST_ENSEMBLE],
    size: u8,
}

impl Ensemble {
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = BookieId> {
        self.bookies[..self.size.into()].iter().map(|&bookie| BookieId(bookie.into()))
    }

    #[inline]
    pub(super) fn contains(&self, bookie: BookieId) -> bool {
        self.iter().any(|member| member == bookie)
    }

    /// The places, one bit each, whose bookies refuse writes, and those whose bookies are silent.
    #[inline]
    pub(super) fn away(&self, bookies: &Bookies) -> (u32, u32) {
        self.iter().zip(0..).fold((0, 0), |(refused, silent), (bookie, place)| {
            match bookies.reach(bookie) {
                Reach::Open => (refused, silent),
                Reach::Refused => (refused | 1 << place, silent),
                Reach::Silent => (refused, silent | 1 << place),
            }
        })
    }

    pub(super) fn set(&mut self, place: usize, bookie: BookieId) {
        self.bookies[place] = bookie.0 as u16;
        self.size = self.size.max(place as u8 + 1);
    }
}

impl FromIterator<BookieId> for Ensemble {
    fn from_iter<Members: IntoIterator<Item = BookieId>>(members: Members) -> Self {
        let mut ensemble = Self::default();
        members.into_iter().enumerate().for_each(|(place, bookie)| ensemble.set(place, bookie));
        ensemble
    }
}

/// The bookies that one broker avoids, for their timeouts.
#[derive(Default)]
pub(super) struct Quarantine {
    suspects: Vec<Suspect>,
}

struct Suspect {
    bookie: BookieId,
    /// The health check that counts these errors.
    checked_at: Time,
    errors: f64,
    /// Not after `checked_at` while the errors are too few.
    until: Time,
}

impl Quarantine {
    /// Counts writes that timed out. Returns whether they put the bookie in quarantine, which
    /// begins at the next of the `checks`.
    pub(super) fn count(
        &mut self,
        now: Time,
        bookie: BookieId,
        errors: f64,
        checks: Ticker,
        rules: HealthCheck,
    ) -> bool {
        let checked_at = checks.next_after(now);
        self.suspects.retain(|suspect| suspect.until > now);
        let known = self.suspects.iter().position(|suspect| {
            suspect.bookie == bookie && (suspect.checked_at == checked_at || suspect.holds(now))
        });
        let place = known.unwrap_or_else(|| {
            self.suspects.push(Suspect { bookie, checked_at, errors: 0.0, until: checked_at });
            self.suspects.len() - 1
        });
        let suspect = &mut self.suspects[place];
        suspect.errors += errors;
        let begins = suspect.until == checked_at && suspect.errors >= rules.errors;
        if begins {
            suspect.until = checked_at + rules.quarantine;
        }
        begins && suspect.until > checked_at
    }

    /// Picks one of `usable` at random that `ensemble` lacks. A quarantined one is taken only if
    /// there is no other.
    #[inline]
    pub(super) fn pick(
        &self,
        now: Time,
        usable: &[BookieId],
        ensemble: &Ensemble,
        draw: Draw,
    ) -> Option<BookieId> {
        let is_free = |&bookie: &BookieId| !ensemble.contains(bookie);
        let is_trusted = |&bookie: &BookieId| {
            !self.suspects.iter().any(|suspect| suspect.bookie == bookie && suspect.holds(now))
        };
        // A first guess is nearly always good in a large cluster, and spares it the search.
        draw.pick(usable).filter(|bookie| is_free(bookie) && is_trusted(bookie)).or_else(|| {
            let free = usable.iter().copied().filter(is_free);
            any_of(free.clone().filter(is_trusted), draw.fork(0))
                .or_else(|| any_of(free, draw.fork(0)))
        })
    }
}

impl Suspect {
    fn holds(&self, now: Time) -> bool {
        (self.checked_at..self.until).contains(&now)
    }
}

#[inline]
fn any_of(mut bookies: impl Iterator<Item = BookieId> + Clone, draw: Draw) -> Option<BookieId> {
    let count = bookies.clone().count();
    bookies.nth(draw.below(count.max(1)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rollcast_engine::{Draws, Span};

    use super::*;

    const RULES: HealthCheck = HealthCheck {
        interval: Span::from_secs(60),
        errors: 5.0,
        quarantine: Span::from_secs(1800),
    };

    fn count(quarantine: &mut Quarantine, secs: i64, errors: f64) -> bool {
        let checks = Ticker::new(Time::ZERO, RULES.interval);
        quarantine.count(Time::from_secs(secs), BookieId(2), errors, checks, RULES)
    }

    /// Every bookie of three that can be picked beside `taken`.
    fn picks(quarantine: &Quarantine, secs: i64, taken: &[u32]) -> Vec<u32> {
        let (usable, random) = ([0, 1, 2].map(BookieId), Draws::new(1, 0).stream("test"));
        let ensemble = taken.iter().copied().map(BookieId).collect();
        let pick =
            |key| quarantine.pick(Time::from_secs(secs), &usable, &ensemble, random.at(key, 0));
        let picked: BTreeSet<u32> = (0..50).filter_map(pick).map(|bookie| bookie.0).collect();
        picked.into_iter().collect()
    }

    #[test]
    fn enough_errors_in_one_interval_start_a_quarantine_at_its_end() {
        let mut quarantine = Quarantine::default();
        let counts = [(10, 3.0), (70, 3.0), (80, 3.0), (90, 3.0), (200, 9.0)];
        let begins = counts.map(|(secs, errors)| count(&mut quarantine, secs, errors));
        assert_eq!(begins, [false, false, true, false, false]);
        let picked = [119, 120, 1920].map(|secs| picks(&quarantine, secs, &[0]));
        assert_eq!(picked, [vec![1, 2], vec![1], vec![1, 2]]);
    }

    #[test]
    fn a_quarantined_bookie_is_taken_when_there_is_no_other() {
        let mut quarantine = Quarantine::default();
        assert!(count(&mut quarantine, 0, 5.0));
        assert_eq!(picks(&quarantine, 100, &[0, 1]), [2]);
        assert!(picks(&quarantine, 100, &[0, 1, 2]).is_empty());
    }

    #[test]
    fn each_bookie_has_its_own_count() {
        let mut quarantine = Quarantine::default();
        let checks = Ticker::new(Time::ZERO, RULES.interval);
        assert!(!quarantine.count(Time::ZERO, BookieId(1), 3.0, checks, RULES));
        assert!(!count(&mut quarantine, 1, 3.0));
    }
}
