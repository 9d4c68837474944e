//! The table of who owns what, and the rules by which a write wins or loses.

use rollcast_engine::{IdSet, Table, Time};
use rollcast_kube::AddressId;
use rollcast_ledger::Trigger;

use crate::bundles::BundleId;
use crate::holdings::Holdings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    /// There is no record.
    #[default]
    Init,
    /// It was released to nobody.
    Free,
    /// `to` is to take it.
    Assigning {
        to: AddressId,
        from: Option<AddressId>,
    },
    Owned {
        by: AddressId,
        from: Option<AddressId>,
    },
    /// `from` is to close it.
    Releasing {
        from: AddressId,
        to: Option<AddressId>,
    },
    /// It was split. The record passes through Splitting within one step of its owner.
    Deleted,
}

impl State {
    pub(super) fn is_in_flight(self) -> bool {
        matches!(self, Self::Assigning { .. } | Self::Releasing { .. })
    }

    /// Whose turn it is.
    pub(super) fn holder(self) -> Option<AddressId> {
        match self {
            Self::Assigning { to: holder, .. }
            | Self::Owned { by: holder, .. }
            | Self::Releasing { from: holder, .. } => Some(holder),
            Self::Init | Self::Free | Self::Deleted => None,
        }
    }

    /// The brokers that a bundle in flight is between.
    pub(super) fn parties(self) -> [Option<AddressId>; 2] {
        match self {
            Self::Assigning { to, from } => [from, Some(to)],
            Self::Releasing { from, to } => [Some(from), to],
            _ => [self.holder(), None],
        }
    }

    fn may_become(self, next: Self) -> bool {
        match (self, next) {
            (Self::Init, _)
            | (Self::Free, Self::Assigning { from: None, .. })
            | (Self::Owned { .. }, Self::Deleted) => true,
            (Self::Assigning { to, from }, Self::Owned { by, from: same }) => {
                (to, from) == (by, same)
            }
            (Self::Owned { by, .. }, Self::Releasing { from, to }) => from == by && to != Some(by),
            (Self::Releasing { from, to }, Self::Assigning { to: next, from: same }) => {
                (Some(from), to) == (same, Some(next))
            }
            (Self::Releasing { to, .. }, Self::Free) => to.is_none(),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub(super) state: State,
    pub(super) version: u32,
    pub(super) force: bool,
    /// Why the bundle is on the move. The real record does not say.
    pub(super) reason: Trigger,
}

pub(super) type Write = (BundleId, Record);

impl Record {
    /// What a broker that sees this record writes next.
    pub(super) fn next(self, state: State) -> Self {
        Self { state, version: self.version + 1, force: false, ..self }
    }
}

#[derive(Clone, Copy)]
struct Row {
    record: Record,
    written_at: Time,
    /// The owner before the present one or the present move, and when it stopped being that.
    previous_owner: Option<(AddressId, Time)>,
}

const UNWRITTEN: Row = Row {
    record: Record { state: State::Init, version: 0, force: false, reason: Trigger::Crash },
    written_at: Time::from_micros(i64::MIN),
    previous_owner: None,
};

impl Default for Row {
    fn default() -> Self {
        UNWRITTEN
    }
}

pub(super) struct Channel {
    rows: Table<BundleId, Row>,
    holders: Holdings<AddressId>,
    in_flight: IdSet<BundleId>,
}

impl Channel {
    pub(super) fn new() -> Self {
        Self { rows: Table::default(), holders: Holdings::new(), in_flight: IdSet::default() }
    }

    #[inline]
    pub(super) fn record(&self, bundle: BundleId) -> Record {
        self.row(bundle).record
    }

    pub(super) fn written_at(&self, bundle: BundleId) -> Time {
        self.row(bundle).written_at
    }

    /// The state as a broker has it that has read nothing since `time`.
    pub(super) fn state_as_of(&self, bundle: BundleId, time: Time) -> State {
        match *self.row(bundle) {
            Row { record, written_at, .. } if written_at <= time => record.state,
            Row { previous_owner: Some((by, until)), .. } if until > time => {
                State::Owned { by, from: None }
            }
            _ => State::Free,
        }
    }

    pub(super) fn held(&self, address: AddressId) -> &[BundleId] {
        self.holders.of(address)
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = AddressId> {
        self.holders.holders()
    }

    pub(super) fn in_flight(&self) -> impl Iterator<Item = BundleId> {
        self.in_flight.iter()
    }

    /// Applies a write, and returns whether it won. Of two racing writers the first wins, even
    /// against `force`. The loser is not told.
    pub(super) fn commit(&mut self, now: Time, bundle: BundleId, record: Record) -> bool {
        let row = self.rows.entry(bundle);
        let old = row.record;
        if record.version <= old.version
            || old.state == State::Deleted
            || !(record.force || old.state.may_become(record.state))
        {
            return false;
        }
        if let State::Owned { by, .. } = old.state {
            row.previous_owner = Some((by, now));
        }
        (row.record, row.written_at) = (record, now);
        if old.state.holder() != record.state.holder() {
            self.holders.set(bundle, record.state.holder());
        }
        if record.state.is_in_flight() {
            self.in_flight.insert(bundle);
        } else {
            self.in_flight.remove(bundle);
        }
        true
    }

    /// Whether the only way that this write can lose is to a rival of its own version.
    pub(super) fn is_legal(&self, bundle: BundleId, record: Record) -> bool {
        let old = self.record(bundle);
        record.force || record.version <= old.version || old.state.may_become(record.state)
    }

    #[inline]
    fn row(&self, bundle: BundleId) -> &Row {
        self.rows.get(bundle).unwrap_or(&UNWRITTEN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUNDLE: BundleId = BundleId(0);
    const A: AddressId = AddressId(0);
    const B: AddressId = AddressId(1);

    fn owned_by_a() -> Channel {
        let mut channel = Channel::new();
        assert!(write(&mut channel, 1, State::Assigning { to: A, from: None }));
        assert!(write(&mut channel, 2, State::Owned { by: A, from: None }));
        channel
    }

    fn write(channel: &mut Channel, secs: i64, state: State) -> bool {
        channel.commit(Time::from_secs(secs), BUNDLE, channel.record(BUNDLE).next(state))
    }

    #[test]
    fn a_transfer_passes_through_releasing_and_assigning() {
        let mut channel = owned_by_a();
        assert!(write(&mut channel, 10, State::Releasing { from: A, to: Some(B) }));
        assert_eq!((channel.held(A), channel.in_flight().count()), (&[BUNDLE][..], 1));
        assert!(!write(&mut channel, 11, State::Owned { by: B, from: Some(A) }));
        assert!(!write(&mut channel, 11, State::Free));
        assert!(write(&mut channel, 11, State::Assigning { to: B, from: Some(A) }));
        assert!(!write(&mut channel, 12, State::Owned { by: A, from: Some(A) }));
        assert!(write(&mut channel, 12, State::Owned { by: B, from: Some(A) }));

        assert_eq!(
            (channel.held(A).len(), channel.held(B).len(), channel.in_flight().count()),
            (0, 1, 0)
        );
        assert_eq!(
            channel.state_as_of(BUNDLE, Time::from_secs(5)),
            State::Owned { by: A, from: None }
        );
    }

    #[test]
    fn only_the_owner_releases_and_never_to_itself() {
        let mut channel = owned_by_a();
        assert!(!write(&mut channel, 10, State::Releasing { from: B, to: None }));
        assert!(!write(&mut channel, 10, State::Releasing { from: A, to: Some(A) }));
        assert!(!write(&mut channel, 10, State::Assigning { to: B, from: None }));
    }

    #[test]
    fn force_skips_the_table_but_loses_a_race() {
        let mut channel = owned_by_a();
        let forced = Record {
            force: true,
            ..channel.record(BUNDLE).next(State::Owned { by: B, from: Some(A) })
        };
        assert!(write(&mut channel, 10, State::Releasing { from: A, to: None }));
        assert!(!channel.commit(Time::from_secs(11), BUNDLE, forced));
        assert!(channel.commit(
            Time::from_secs(11),
            BUNDLE,
            Record { version: forced.version + 1, ..forced }
        ));
    }
}
