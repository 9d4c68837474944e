//! What clients suffer, and who is to blame for each part of it.

use crate::metric::Metric;
use crate::reasons::Cause;

/// One of a system's groups of pods, such as its brokers or its bookies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TierId(pub u8);

impl TierId {
    /// The tier that the scenario's top-level blocks describe.
    pub const MAIN: Self = Self(0);
    /// The most tiers that a system may have.
    pub const MOST: usize = 4;
}

/// A metric whose every part has a tier and a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// Traffic that is offered and not served.
    Downtime,
    /// Messages that a producer gives up on.
    FailedSends,
    /// Messages that are stored or processed twice.
    Duplicates,
    /// Messages that nobody will ever process.
    Loss,
}

impl Harm {
    /// Every harm, in the order in which results list them.
    pub const ALL: [Self; 4] = [Self::Downtime, Self::FailedSends, Self::Duplicates, Self::Loss];

    /// The metric that its parts add up to.
    pub const fn metric(self) -> Metric {
        match self {
            Self::Downtime => Metric::DowntimeSeconds,
            Self::FailedSends => Metric::FailedSends,
            Self::Duplicates => Metric::Duplicates,
            Self::Loss => Metric::LostMessages,
        }
    }
}

/// A cause, and the tier in which it lies. A bare [`Cause`] lies in the main tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Why {
    /// The tier.
    pub tier: TierId,
    /// The cause.
    pub cause: Cause,
}

impl Cause {
    /// This cause, in `tier`.
    pub const fn in_tier(self, tier: TierId) -> Why {
        Why { tier, cause: self }
    }
}

impl From<Cause> for Why {
    #[inline]
    fn from(cause: Cause) -> Self {
        cause.in_tier(TierId::MAIN)
    }
}

/// How much of each harm has each tier and cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Harms(Box<[[[f64; Cause::COUNT]; TierId::MOST]; Harm::ALL.len()]>);

impl Harms {
    /// The parts of `harm` that are above zero.
    pub fn parts(&self, harm: Harm) -> impl Iterator<Item = (Why, f64)> {
        let tiers = (0..).map(TierId).zip(&self.0[harm as usize]);
        let parts = tiers.flat_map(|(tier, amounts)| {
            Cause::ALL
                .iter()
                .zip(amounts)
                .map(move |(cause, &amount)| (cause.in_tier(tier), amount))
        });
        parts.filter(|&(_, amount)| amount > 0.0)
    }

    /// The part of `harm` that has `cause`, in any tier.
    pub fn of(&self, harm: Harm, cause: Cause) -> f64 {
        self.0[harm as usize].iter().map(|amounts| amounts[cause as usize]).sum()
    }

    #[inline]
    pub(crate) fn add(&mut self, harm: Harm, why: Why, amount: f64) {
        self.0[harm as usize][why.tier.0 as usize][why.cause as usize] += amount;
    }
}

impl Default for Harms {
    fn default() -> Self {
        Self(Box::new([[[0.0; Cause::COUNT]; TierId::MOST]; Harm::ALL.len()]))
    }
}
