use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::time::Span;

/// The source of all randomness in one run.
///
/// A draw is a pure function of the seed, the run, a purpose, a key and a count. Variants of a
/// scenario therefore see the same luck, however far their histories diverge.
///
/// ```
/// use rollcast_engine::Draws;
///
/// let startup = Draws::new(1, 17).stream("startup");
/// let (broker, restarts) = (3, 0);
/// assert_eq!(startup.at(broker, restarts), Draws::new(1, 17).stream("startup").at(3, 0));
/// assert_ne!(startup.at(broker, restarts), startup.at(broker, restarts + 1));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Draws {
    key: [u8; 32],
}

/// The draws of one purpose in one run. Making one costs a ChaCha block, so keep it.
#[derive(Clone, Copy, Debug)]
pub struct Stream(u64);

/// 64 random bits, and the distributions made from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Draw(u64);

impl Draws {
    /// The draws of run number `run` under `seed`.
    pub fn new(seed: u64, run: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&run.to_le_bytes());
        Self { key }
    }

    /// The stream for `purpose`, independent of every other.
    pub fn stream(&self, purpose: &str) -> Stream {
        let mut generator = ChaCha8Rng::from_seed(self.key);
        generator.set_stream(stable_hash(purpose.as_bytes()));
        Stream(generator.next_u64())
    }
}

impl Stream {
    /// Draw number `count` for the thing that `key` names.
    #[inline]
    pub fn at(self, key: u64, count: u64) -> Draw {
        Draw(self.0).fork(key).fork(count)
    }
}

impl Draw {
    /// An independent draw, for when one occasion needs several.
    #[inline]
    pub fn fork(self, index: u64) -> Self {
        // One step of SplitMix64.
        let mut bits =
            self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    /// The raw bits: a random rank, or a key for further draws.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Uniform between 0 and 1, both excluded.
    #[inline]
    pub fn unit(self) -> f64 {
        ((self.0 >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// Uniform in `0..count`.
    #[inline]
    pub fn below(self, count: usize) -> usize {
        ((u128::from(self.0) * count as u128) >> 64) as usize
    }

    /// One of `items`, unless there is none.
    #[inline]
    pub fn pick<T: Copy>(self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).copied()
    }

    /// Uniform from zero up to `span`.
    #[inline]
    pub fn within(self, span: Span) -> Span {
        Span::from_micros(((u128::from(self.0) * u128::from(span.as_micros())) >> 64) as u64)
    }

    /// True with this probability.
    #[inline]
    pub fn chance(self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// Exponential, with a mean of 1.
    pub fn exponential(self) -> f64 {
        -libm::log(self.unit())
    }

    /// Standard normal, by the Box-Muller transform.
    pub fn normal(self) -> f64 {
        self.normal_by(libm::log, |turn| libm::cos(std::f64::consts::TAU * turn))
    }

    /// `cos` takes a share of a full turn.
    #[inline]
    pub(crate) fn normal_by(self, log: impl Fn(f64) -> f64, cos: impl Fn(f64) -> f64) -> f64 {
        (-2.0 * log(self.unit())).sqrt() * cos(self.fork(u64::MAX - 1).unit())
    }
}

/// A hash (FNV-1a) that is the same in every process and release, to turn a name into a key.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_draws_have_the_right_moments_and_neighbours_are_independent() {
        let stream = Draws::new(1, 0).stream("test");
        let draws: Vec<f64> = (0..100_000).map(|n| stream.at(n / 300, n % 300).normal()).collect();
        let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / 1e5;

        assert!(mean(&mut draws.iter().copied()).abs() < 0.01);
        assert!((mean(&mut draws.iter().map(|x| x * x)) - 1.0).abs() < 0.02);
        for lag in [1, 300] {
            assert!(mean(&mut draws.iter().zip(&draws[lag..]).map(|(a, b)| a * b)).abs() < 0.01);
        }
    }

    #[test]
    fn seed_run_and_purpose_each_change_a_draw() {
        let draw = |seed, run, purpose| Draws::new(seed, run).stream(purpose).at(0, 0);
        for other in [draw(2, 1, "a"), draw(1, 2, "a"), draw(1, 1, "b")] {
            assert_ne!(draw(1, 1, "a"), other);
        }
    }
}
