//! Sets of partitions, kept as ascending slices.

use std::ops::Deref;
use std::rc::Rc;

/// A set that members and the coordinator pass back and forth without copying it.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Partitions(Option<Rc<[u32]>>);

impl Partitions {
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

impl FromIterator<u32> for Partitions {
    fn from_iter<I: IntoIterator<Item = u32>>(ascending: I) -> Self {
        Vec::from_iter(ascending)[..].into()
    }
}

/// The partitions of `all` that are not in `except`.
pub(crate) fn difference<'a>(all: &'a [u32], except: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    let mut except = except.iter().peekable();
    all.iter().copied().filter(move |partition| {
        while except.next_if(|&other| other < partition).is_some() {}
        except.peek() != Some(&partition)
    })
}

pub(crate) fn intersects(a: &[u32], b: &[u32]) -> bool {
    difference(a, b).count() < a.len()
}
