//! Sets of partitions, kept as ascending slices.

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
