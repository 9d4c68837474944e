//! A broker's BookKeeper client: its quorums and its timeouts.

use std::fmt;

use rollcast_engine::Span;
use rollcast_rollout::{NativeReader, Problem};

/// Far above any ensemble in use. It keeps a ledger small enough to copy.
pub(crate) const LARGEST_ENSEMBLE: usize = 16;

pub(crate) const ENSEMBLE_KEY: &str = "managedLedgerDefaultEnsembleSize";
pub(crate) const WRITE_KEY: &str = "managedLedgerDefaultWriteQuorum";
pub(crate) const ACK_KEY: &str = "managedLedgerDefaultAckQuorum";

/// A ledger lies on `ensemble` bookies. Each entry goes to `write` of them in rotation, and is
/// acknowledged once `ack` have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quorums {
    pub(crate) ensemble: u8,
    pub(crate) write: u8,
    pub(crate) ack: u8,
}

impl Quorums {
    /// Whether writes stop while the bookies at these places, one bit each, are away. Entries
    /// are acknowledged in order, so one write quorum that falls short holds up all.
    #[inline]
    pub(crate) fn blocks_writes(self, away: u32) -> bool {
        self.most_away_in_a_write_quorum(away) > self.write.saturating_sub(self.ack)
    }

    /// Whether a crashed writer's ledger cannot be fenced and read to its end.
    pub(crate) fn blocks_recovery(self, away: u32) -> bool {
        self.most_away_in_a_write_quorum(away) >= self.ack
    }

    fn most_away_in_a_write_quorum(self, away: u32) -> u8 {
        let (twice, quorum) = (away | away << self.ensemble, (1 << self.write) - 1);
        let counts = (0..self.ensemble).map(|first| (twice >> first & quorum).count_ones() as u8);
        counts.max().unwrap_or(0)
    }
}

impl fmt::Display for Quorums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.ensemble, self.write, self.ack)
    }
}

/// The `broker.conf` keys of the BookKeeper client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LedgerConf {
    pub(crate) quorums: Quorums,
    pub(crate) write_timeout: Span,
    /// Whether a failed write is let be while the other copies make up the ack quorum.
    pub(crate) delays_ensemble_change: bool,
    /// With a session of its own, how long the client waits after a lost connection.
    pub(crate) metadata_retry: Span,
    pub(crate) health_check: Option<HealthCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HealthCheck {
    pub(crate) interval: Span,
    pub(crate) errors: f64,
    pub(crate) quarantine: Span,
}

impl LedgerConf {
    pub(crate) fn read(reader: &mut NativeReader<'_>) -> Result<Self, Problem> {
        const SECOND: Span = Span::from_secs(1);
        let mut size = |key| reader.integer(key, 2, 1..=LARGEST_ENSEMBLE as i64).map(|n| n as u8);
        let quorums =
            Quorums { ensemble: size(ENSEMBLE_KEY)?, write: size(WRITE_KEY)?, ack: size(ACK_KEY)? };
        let health_check = HealthCheck {
            interval: reader.span("bookkeeperClientHealthCheckIntervalSeconds", SECOND, 60, 1)?,
            errors: reader.number(
                "bookkeeperClientHealthCheckErrorThresholdPerInterval",
                5.0,
                0.0..=1e18,
            )?,
            quarantine: reader.span(
                "bookkeeperClientHealthCheckQuarantineTimeInSeconds",
                SECOND,
                1800,
                0,
            )?,
        };
        let checks_health = reader.flag("bookkeeperClientHealthCheckEnabled", true)?;
        Ok(Self {
            quorums,
            write_timeout: reader.span("bookkeeperClientTimeoutInSeconds", SECOND, 30, 1)?,
            delays_ensemble_change: reader.flag("bookkeeper_delayEnsembleChange", false)?,
            metadata_retry: reader.millis("bookkeeper_zkTimeout", 10_000, 1)?,
            health_check: checks_health.then_some(health_check),
        })
    }

    /// Refuses quorums with which no ledger could be created on this many bookies.
    pub(crate) fn check(&self, bookies: u32) -> Result<(), Problem> {
        let Quorums { ensemble, write, ack } = self.quorums;
        if ensemble < write || write < ack {
            let key = if ensemble < write { WRITE_KEY } else { ACK_KEY };
            let message = format!("BookKeeper refuses the quorums {}", self.quorums);
            return Err(Problem::new(format!("pulsar.conf.{key}"), message).hint(format!(
                "`{ENSEMBLE_KEY}` must be at least `{WRITE_KEY}`, and that at least `{ACK_KEY}`"
            )));
        }
        if bookies < ensemble.into() {
            let message = format!(
                "a ledger needs an ensemble of {ensemble} bookies, but the cluster has only {bookies}"
            );
            return Err(Problem::new("tiers.bookies.replicas", message).hint(format!(
                "run {} bookies, so that one can restart, or lower `{ENSEMBLE_KEY}`",
                ensemble + 1
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quorums(ensemble: u8, write: u8, ack: u8) -> Quorums {
        Quorums { ensemble, write, ack }
    }

    #[test]
    fn writes_stop_once_any_write_quorum_falls_short() {
        assert!(quorums(2, 2, 2).blocks_writes(0b01) && !quorums(2, 2, 2).blocks_writes(0));
        assert!(!quorums(3, 3, 2).blocks_writes(0b100) && quorums(3, 3, 2).blocks_writes(0b101));
        // The last bookie and the first share a write quorum.
        assert!(!quorums(4, 2, 1).blocks_writes(0b0101) && quorums(4, 2, 1).blocks_writes(0b1001));
        assert!(quorums(16, 16, 16).blocks_writes(1 << 15));
    }

    #[test]
    fn recovery_stops_once_an_ack_quorum_is_away() {
        assert!(!quorums(2, 2, 2).blocks_recovery(0b01) && quorums(2, 2, 2).blocks_recovery(0b11));
        assert!(quorums(2, 2, 1).blocks_recovery(0b10));
    }

    #[test]
    fn quorums_must_nest_and_fit_the_bookies() {
        let settings = rollcast_rollout::NativeSettings::default();
        let defaults = LedgerConf::read(&mut NativeReader::new("", &settings)).unwrap();
        let refusal = |quorums, bookies| LedgerConf { quorums, ..defaults }.check(bookies).err();
        assert!(refusal(quorums(3, 2, 1), 4).or(refusal(quorums(2, 2, 2), 2)).is_none());
        for (quorums, bookies, words) in [
            (quorums(2, 3, 2), 9, [WRITE_KEY, "2/3/2"]),
            (quorums(3, 2, 3), 9, [ACK_KEY, "3/2/3"]),
            (quorums(2, 2, 3), 9, [ACK_KEY, "2/2/3"]),
            (
                quorums(3, 2, 2),
                2,
                ["tiers.bookies.replicas", "of 3 bookies, but the cluster has only 2"],
            ),
        ] {
            let problem = refusal(quorums, bookies).unwrap();
            assert!(
                problem.path.ends_with(words[0]) && problem.message.contains(words[1]),
                "{problem:?}"
            );
        }
    }
}
