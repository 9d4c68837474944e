use std::marker::PhantomData;

use crate::id::Id;

/// A set of ids with a bit for each, so that changing it allocates nothing.
///
/// ```
/// use rollcast_engine::{IdSet, define_id};
///
/// define_id!(Seat);
/// let mut taken = IdSet::default();
/// assert!(taken.insert(Seat(200)) && taken.insert(Seat(3)) && taken.insert(Seat(63)));
/// assert!(!taken.insert(Seat(3)));
/// assert!(taken.remove(Seat(63)) && !taken.remove(Seat(62)) && !taken.remove(Seat(1000)));
/// assert!(taken.contains(Seat(3)) && !taken.contains(Seat(63)) && !taken.contains(Seat(1000)));
/// assert_eq!(taken.iter().collect::<Vec<_>>(), [Seat(3), Seat(200)]);
/// ```
pub struct IdSet<I> {
    words: Vec<u64>,
    id: PhantomData<fn(I)>,
}

impl<I: Id> IdSet<I> {
    /// Adds `id`, and returns whether it is new.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        let (word, bit) = place(id);
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        let is_new = self.words[word] & bit == 0;
        self.words[word] |= bit;
        is_new
    }

    /// Takes `id` out, and returns whether it was there.
    #[inline]
    pub fn remove(&mut self, id: I) -> bool {
        let (word, bit) = place(id);
        self.words
            .get_mut(word)
            .is_some_and(|word| std::mem::replace(word, *word & !bit) & bit != 0)
    }

    /// Whether `id` is there.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        let (word, bit) = place(id);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The ids, ascending.
    pub fn iter(&self) -> impl Iterator<Item = I> {
        let occupied = self.words.iter().enumerate().filter(|&(_, &bits)| bits != 0);
        occupied.flat_map(|(word, &bits)| {
            let rests = std::iter::successors(Some(bits), |rest| {
                Some(rest & (rest - 1)).filter(|&rest| rest != 0)
            });
            rests.map(move |rest| I::from_index(64 * word + rest.trailing_zeros() as usize))
        })
    }
}

impl<I> Default for IdSet<I> {
    fn default() -> Self {
        Self { words: Vec::new(), id: PhantomData }
    }
}

#[inline]
fn place(id: impl Id) -> (usize, u64) {
    (id.index() / 64, 1 << (id.index() % 64))
}
