use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::Time;

/// Orders the events of one instant: lower ranks go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u8);

/// Pending events, in order of time, then rank, then insertion.
///
/// ```
/// use rollcast_engine::{Queue, Rank, Time};
///
/// let mut queue = Queue::default();
/// queue.push(Time::from_secs(2), Rank(0), "last");
/// queue.push(Time::from_secs(1), Rank(1), "second");
/// queue.push(Time::from_secs(1), Rank(1), "third");
/// queue.push(Time::from_secs(1), Rank(0), "first");
/// let order: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|(_, event)| event).collect();
/// assert_eq!(order, ["first", "second", "third", "last"]);
/// ```
pub struct Queue<E> {
    heap: BinaryHeap<Entry<E>>,
    now: Time,
    pushed: u64,
}

struct Entry<E> {
    at: Time,
    order: u64,
    event: E,
}

impl<E> Queue<E> {
    /// Schedules `event`. A time in the past means now.
    #[inline]
    pub fn push(&mut self, at: Time, rank: Rank, event: E) {
        let order = u64::from(rank.0) << 56 | self.pushed;
        self.pushed += 1;
        self.heap.push(Entry { at: at.max(self.now), order, event });
    }

    /// Takes the next event, and advances the clock to it.
    #[inline]
    pub fn pop(&mut self) -> Option<(Time, E)> {
        let entry = self.heap.pop()?;
        self.now = entry.at;
        Some((entry.at, entry.event))
    }

    /// The time of the event taken last.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// How many events were ever scheduled.
    pub fn scheduled(&self) -> u64 {
        self.pushed
    }
}

impl<E> Default for Queue<E> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), now: Time::ZERO, pushed: 0 }
    }
}

impl<E> Ord for Entry<E> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.at, other.order).cmp(&(self.at, self.order))
    }
}

impl<E> PartialOrd for Entry<E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Entry<E> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<E> Eq for Entry<E> {}
