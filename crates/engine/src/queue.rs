//! A radix heap with digits of one byte, also known as a hierarchical timing wheel.
//!
//! An event is filed under the highest byte in which its time differs from the clock, and under
//! that byte's value. The first occupied bucket then holds the next event. When the clock moves to
//! it, only the rest of that bucket needs filing again, each under a lower byte than before. So an
//! event costs at most eight steps however many are pending, and in a sparse queue just one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::time::Time;

const BUCKETS: usize = 8 * 256;
/// Ends a list of nodes.
const END: u32 = u32::MAX;
const FIRST_CAPACITY: usize = 64;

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
    /// Events stay where they were put. Only the links between their nodes change.
    events: Vec<Option<E>>,
    nodes: Vec<Node>,
    first_free: u32,
    /// The nodes of this very instant, by their `order`.
    present: BinaryHeap<Reverse<(u64, u32)>>,
    future: Buckets,
    now: Time,
    pushed: u64,
}

#[derive(Clone, Copy)]
struct Node {
    at: Time,
    /// The rank, then the number of the insertion.
    order: u64,
    /// In its bucket, or among the free nodes.
    next: u32,
}

impl<E> Queue<E> {
    /// Schedules `event`. A time in the past means now.
    #[inline(always)]
    pub fn push(&mut self, at: Time, rank: Rank, event: E) {
        // Only this is inlined, so that the event is built in its slot.
        let index = self.add_node(at, rank);
        self.events[index as usize] = Some(event);
    }

    #[inline(never)]
    fn add_node(&mut self, at: Time, rank: Rank) -> u32 {
        let order = u64::from(rank.0) << 56 | self.pushed;
        self.pushed += 1;
        if self.first_free == END {
            self.grow();
        }
        let index = self.first_free;
        let node = &mut self.nodes[index as usize];
        self.first_free = node.next;
        (node.at, node.order) = (at.max(self.now), order);
        self.file(index);
        index
    }

    /// Takes the next event, and advances the clock to it.
    #[inline]
    pub fn pop(&mut self) -> Option<(Time, E)> {
        let index = if self.present.is_empty() {
            self.advance()
        } else {
            self.present.pop().map(|Reverse((_, index))| index)
        }?;
        self.nodes[index as usize].next = std::mem::replace(&mut self.first_free, index);
        Some((self.now, self.events[index as usize].take()?))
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

    /// The most events that were ever pending at once.
    pub fn most_pending(&self) -> usize {
        self.events.len()
    }

    /// Moves the clock to the next event, and returns its node.
    #[inline]
    fn advance(&mut self) -> Option<u32> {
        let head = self.future.take_first()?;
        let (mut first, mut least) = (head, self.nodes[head as usize]);
        let mut index = least.next;
        if index == END {
            self.now = least.at;
            return Some(head);
        }
        while index != END {
            let node = self.nodes[index as usize];
            if (node.at, node.order) < (least.at, least.order) {
                (first, least) = (index, node);
            }
            index = node.next;
        }
        self.now = least.at;
        index = head;
        while index != END {
            let next = self.nodes[index as usize].next;
            if index != first {
                self.file(index);
            }
            index = next;
        }
        Some(first)
    }

    #[inline]
    fn file(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        // The clock starts at zero, so no time here is negative.
        let (at, now) = (node.at.as_micros() as u64, self.now.as_micros() as u64);
        match (at ^ now).checked_ilog2() {
            None => self.present.push(Reverse((node.order, index))),
            Some(bit) => {
                let byte = bit as usize / 8;
                let value = usize::from((at >> (8 * byte)) as u8);
                node.next = self.future.replace_head(256 * byte + value, index);
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.first_free = self.nodes.len() as u32;
        self.nodes.push(Node { at: Time::NEVER, order: 0, next: END });
        self.events.push(None);
    }
}

impl<E> Default for Queue<E> {
    fn default() -> Self {
        Self {
            events: Vec::with_capacity(FIRST_CAPACITY),
            nodes: Vec::with_capacity(FIRST_CAPACITY),
            first_free: END,
            present: BinaryHeap::new(),
            future: Buckets { heads: Box::new([END; _]), occupied: [0; _], occupied_words: 0 },
            now: Time::ZERO,
            pushed: 0,
        }
    }
}

/// The head of each bucket's list, with a bit for each bucket and a bit for each word of those.
struct Buckets {
    heads: Box<[u32; BUCKETS]>,
    occupied: [u64; BUCKETS / 64],
    occupied_words: u32,
}

impl Buckets {
    #[inline]
    fn replace_head(&mut self, bucket: usize, head: u32) -> u32 {
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.occupied_words |= 1 << (bucket / 64);
        std::mem::replace(&mut self.heads[bucket], head)
    }

    /// Empties the first occupied bucket, and returns its head.
    #[inline]
    fn take_first(&mut self) -> Option<u32> {
        let word = self.occupied_words.trailing_zeros() as usize;
        let bits = self.occupied.get_mut(word)?;
        let bucket = 64 * word + bits.trailing_zeros() as usize;
        *bits &= *bits - 1;
        self.occupied_words ^= u32::from(*bits == 0) << word;
        Some(std::mem::replace(&mut self.heads[bucket], END))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Draws, Span};

    #[test]
    fn events_leave_in_the_order_of_a_plain_heap() {
        for seed in 0..200 {
            let stream = Draws::new(seed, 0).stream("queue");
            let (mut queue, mut heap) = (Queue::default(), BinaryHeap::new());
            let pop_heap = |heap: &mut BinaryHeap<_>| heap.pop().map(|Reverse((at, _, n))| (at, n));
            // From queues that are nearly all ties to ones that reach the end of time, and from
            // those that keep running dry to those that keep growing.
            let (widest, pushes) = (1 + seed as usize % 64, 0.4 + 0.1 * (seed % 5) as f64);
            for step in 0..2_000 {
                let draw = stream.at(0, step);
                if draw.chance(pushes) {
                    let reach = Span::from_micros(2 << draw.fork(0).below(widest).min(62));
                    let at = queue.now() + draw.fork(1).within(reach) - Span::TICK;
                    let rank = Rank([0, 1, 2, 255][draw.fork(2).below(4)]);
                    heap.push(Reverse((at.max(queue.now()), rank, step)));
                    queue.push(at, rank, step);
                } else {
                    assert_eq!(queue.pop(), pop_heap(&mut heap), "seed {seed}, step {step}");
                }
            }
            let rest: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
            assert_eq!(rest, Vec::from_iter(std::iter::from_fn(|| pop_heap(&mut heap))));
        }
    }

    #[test]
    fn a_lower_rank_pushed_at_the_present_instant_overtakes_what_waits() {
        let (mut queue, at) = (Queue::default(), Time::from_secs(1));
        queue.push(at, Rank(2), "first");
        queue.push(at, Rank(2), "third");
        queue.push(Time::NEVER, Rank(0), "last");
        assert_eq!(queue.pop(), Some((at, "first")));
        queue.push(Time::ZERO, Rank(1), "second");

        let rest: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(rest, [(at, "second"), (at, "third"), (Time::NEVER, "last")]);
    }
}
