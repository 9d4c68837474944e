//! Sets of partitions, kept as ascending slices.

use std::ops::Deref;
use std::rc::Rc;

/// A set that members and the coordinator pass back and forth without copying it.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Partitions(Option<Rc<[u32]>>);

impl Partitions {
    /// These partitions, which ascend.
    #[inline]
    pub(crate) fn of(ascending: impl IntoIterator<Item = u32>) -> Self {
        collect(ascending, |partitions| partitions.into())
    }

    /// Those that are not in `except`.
    #[inline]
    pub(crate) fn without(&self, except: &Self) -> Self {
        if self.is_empty() || except.is_empty() {
            return self.clone();
        }
        let share_if_all =
            |rest: &[u32]| if rest.len() == self.len() { self.clone() } else { rest.into() };
        collect(difference(self, except), share_if_all)
    }

    /// Becomes `new`, and stays shared if it was that already.
    #[inline]
    pub(crate) fn set(&mut self, new: &[u32]) {
        if **self != *new {
            *self = new.into();
        }
    }
}

impl Deref for Partitions {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl PartialEq for Partitions {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<[u32]>(&**self, &**other) || **self == **other
    }
}

impl From<&[u32]> for Partitions {
    fn from(ascending: &[u32]) -> Self {
        Self((!ascending.is_empty()).then(|| ascending.into()))
    }
}

/// Lends `partitions` as a slice, which for the usual few takes no allocation.
#[inline]
fn collect<T>(partitions: impl IntoIterator<Item = u32>, make: impl FnOnce(&[u32]) -> T) -> T {
    let (mut partitions, mut few) = (partitions.into_iter(), [0; 32]);
    let count = few.iter_mut().zip(&mut partitions).map(|(slot, next)| *slot = next).count();
    if count < few.len() {
        return make(&few[..count]);
    }
    make(&few.into_iter().chain(partitions).collect::<Vec<_>>())
}

/// The partitions of `all` that are not in `except`.
pub(crate) fn difference<'a>(all: &'a [u32], except: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    let mut rest = except;
    all.iter().copied().filter(move |partition| {
        while let [first, later @ ..] = rest
            && first < partition
        {
            rest = later;
        }
        rest.first() != Some(partition)
    })
}

pub(crate) fn intersects(a: &[u32], b: &[u32]) -> bool {
    a.iter().any(|partition| b.binary_search(partition).is_ok())
}
