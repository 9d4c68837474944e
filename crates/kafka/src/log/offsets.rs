//! A consumer group's committed offsets.

use rollcast_engine::Time;

use crate::protocol::Positions;

/// By partition. [`Time::NEVER`] stands for none.
pub(crate) struct Offsets(Vec<Time>);

impl Offsets {
    /// The same offset, or none, on each of so many partitions.
    pub(crate) fn new(partitions: usize, offset: Option<Time>) -> Self {
        Self(vec![offset.unwrap_or(Time::NEVER); partitions])
    }

    #[inline]
    pub(crate) fn get(&self, partition: u32) -> Option<Time> {
        Some(self.0[partition as usize]).filter(|&offset| offset != Time::NEVER)
    }

    #[inline]
    pub(crate) fn store(&mut self, offsets: impl IntoIterator<Item = (u32, Time)>) {
        for (partition, offset) in offsets {
            self.0[partition as usize] = offset;
        }
    }

    #[inline]
    pub(crate) fn commit(&mut self, positions: &Positions) {
        match positions {
            Positions::Level(partitions, at) => self.store(partitions.iter().map(|&p| (p, *at))),
            Positions::Each(offsets) => self.store(offsets.iter().copied()),
        }
    }

    pub(crate) fn forget(&mut self, partition: u32) {
        self.0[partition as usize] = Time::NEVER;
    }
}
