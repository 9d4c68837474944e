//! How a model's components pass each other messages within one instant.

use std::mem::ManuallyDrop;

/// A first-in, first-out queue whose messages are written and read where they lie. Moving one that
/// was only just written stalls the processor, and most are read as soon as they are written.
pub struct Mailbox<T> {
    messages: Vec<T>,
    read: usize,
}

impl<T> Mailbox<T> {
    /// Adds a message after all others.
    #[inline(always)]
    pub fn push(&mut self, message: T) {
        // With nothing to drop if growing fails, the compiler builds the message in its slot.
        let message = ManuallyDrop::new(message);
        while self.messages.len() == self.messages.capacity() {
            self.grow();
        }
        self.messages.push(ManuallyDrop::into_inner(message));
    }

    /// Puts these before all that are unread.
    pub fn put_first(&mut self, messages: impl IntoIterator<Item = T>) {
        self.messages.splice(self.read..self.read, messages);
    }

    /// The oldest message that is unread.
    #[inline]
    pub fn read(&mut self) -> Option<&T> {
        if self.read == self.messages.len() {
            self.messages.clear();
            self.read = 0;
            return None;
        }
        self.read += 1;
        self.messages.get(self.read - 1)
    }

    /// Whether `read` would give anything.
    #[inline]
    pub fn has_unread(&self) -> bool {
        self.read < self.messages.len()
    }

    /// What `read` would give, in order.
    #[inline]
    pub fn unread(&self) -> &[T] {
        &self.messages[self.read..]
    }

    #[cold]
    fn grow(&mut self) {
        self.messages.reserve(16);
    }
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self { messages: Vec::new(), read: 0 }
    }
}

impl<T> Extend<T> for Mailbox<T> {
    fn extend<Messages: IntoIterator<Item = T>>(&mut self, messages: Messages) {
        messages.into_iter().for_each(|message| self.push(message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_leave_in_order_and_those_put_first_overtake_only_the_unread() {
        let mut mailbox = Mailbox::default();
        mailbox.extend([1, 4]);
        assert_eq!(mailbox.read(), Some(&1));
        mailbox.put_first([2, 3]);
        assert_eq!(mailbox.unread(), [2, 3, 4]);
        mailbox.extend(5..=40);

        let rest: Vec<_> = std::iter::from_fn(|| mailbox.read().copied()).collect();
        assert_eq!(rest, Vec::from_iter(2..=40));
        assert!(!mailbox.has_unread());
    }
}
