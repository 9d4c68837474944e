//! Sets of partitions, kept as ascending slices.

use std::ops::Deref;
use std::rc::Rc;

/// A set that members and the coordinator pass back and forth without copying it.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Partitions(Option<Rc<[u32]>>);

impl Partitions {
    /// These partitions, which ascend.
    #[inline]
    pub(crate) fn of(ascending: impl IntoIterator<Item = u32, IntoIter: Clone>) -> Self {
        let mut partitions = ascending.into_iter();
        // With the length known beforehand, it takes one allocation and not two.
        let count = partitions.clone().count();
        Self(
            (count > 0)
                .then(|| (0..count).map(|_| partitions.next().unwrap_or_default()).collect()),
        )
    }

    /// Those that are not in `except`.
    #[inline]
    pub(crate) fn without(&self, except: &Self) -> Self {
        match difference(self, except).count() {
            count if count == self.len() => self.clone(),
            0 => Self::default(),
            _ => Self::of(difference(self, except)),
        }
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

/// The partitions of `all` that are not in `except`.
pub(crate) fn difference<'a>(
    all: &'a [u32],
    except: &'a [u32],
) -> impl Iterator<Item = u32> + Clone + 'a {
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
    difference(a, b).count() < a.len()
}
