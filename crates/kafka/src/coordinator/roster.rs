//! The coordinator's list of members.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rollcast_engine::{Span, Table, Time};

use crate::assignors::{Assignment, Assignor, Candidate, Group};
use crate::protocol::{Claims, Fatal, Identity, MemberId, Refusal};
use crate::sets::Partitions;
use crate::settings::Protocol;

/// What the coordinator knows of one member.
pub(super) struct Seat {
    pub(super) identity: Identity,
    /// When its session last restarted, implied heartbeats aside.
    pub(super) renewed: Time,
    pub(super) beating: bool,
    pub(super) assigned: Partitions,
    /// Classic: its request that awaits an answer.
    pub(super) parked: bool,
    /// Classic: from its last JoinGroup.
    pub(super) claims: Claims,
    /// When it is removed for not having synced, or not having confirmed a revocation.
    pub(super) deadline: Time,
    pub(super) progress: Progress,
}

/// A member's way towards its target under the consumer protocol.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) epoch: i64,
    pub(super) target: Partitions,
    pub(super) revoking: Partitions,
    /// Whether part of its target is still held by others.
    pub(super) awaiting: bool,
    /// Whether it is a static member that left and means to return.
    pub(super) away: bool,
}

impl Seat {
    pub(super) fn new(now: Time, identity: Identity) -> Self {
        Self {
            identity,
            renewed: now,
            beating: false,
            assigned: Partitions::default(),
            parked: false,
            claims: Claims::default(),
            deadline: Time::NEVER,
            progress: Progress::default(),
        }
    }

    pub(super) fn is_classic(&self) -> bool {
        self.identity.settings.protocol == Protocol::Classic
    }

    pub(super) fn expires_at(&self) -> Time {
        if self.beating || self.parked {
            Time::NEVER
        } else {
            self.renewed + self.identity.settings.session_timeout
        }
    }

    pub(super) fn member_id(&self) -> (&str, u64) {
        (&self.identity.prefix, self.identity.uuid)
    }

    /// Its place in Java's hash order, which has nothing to do with the order of ids.
    pub(super) fn hash(&self) -> u64 {
        self.identity.uuid.rotate_left(32)
    }
}

#[derive(Default)]
enum Entry {
    #[default]
    Unknown,
    Seated(Box<Seat>),
    /// A newer process took its seat.
    Replaced,
}

/// A count for each assignor.
type Votes = [usize; Assignor::ALL.len()];

#[derive(Default)]
pub(super) struct Roster {
    entries: Table<MemberId, Entry>,
    /// In order of member id.
    order: Vec<MemberId>,
    by_instance: BTreeMap<Rc<str>, MemberId>,
    classic: usize,
    /// How many classic members list each assignor.
    support: Votes,
    /// How many members ask the coordinator for each of its own assignors.
    remote_votes: Votes,
}

impl Roster {
    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub(super) fn has_classic(&self) -> bool {
        self.classic > 0
    }

    pub(super) fn all_classic(&self) -> bool {
        self.classic == self.len()
    }

    pub(super) fn find(&self, member: MemberId) -> Result<&Seat, Refusal> {
        match self.entries.get(member) {
            Some(Entry::Seated(seat)) => Ok(seat),
            Some(Entry::Replaced) => Err(Refusal::Fatal(Fatal::Fenced)),
            Some(Entry::Unknown) | None => Err(Refusal::UnknownMember),
        }
    }

    pub(super) fn seat(&self, member: MemberId) -> &Seat {
        self.find(member).expect("the member is seated")
    }

    pub(super) fn seat_mut(&mut self, member: MemberId) -> &mut Seat {
        match &mut self.entries[member] {
            Entry::Seated(seat) => seat,
            _ => unreachable!("the member is seated"),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (MemberId, &Seat)> {
        self.order.iter().map(|&member| match &self.entries[member] {
            Entry::Seated(seat) => (member, &**seat),
            _ => unreachable!("the member is seated"),
        })
    }

    pub(super) fn for_each(&mut self, mut visit: impl FnMut(usize, MemberId, &mut Seat)) {
        for (place, &member) in self.order.iter().enumerate() {
            if let Entry::Seated(seat) = &mut self.entries[member] {
                visit(place, member, seat);
            }
        }
    }

    /// The member that has the same instance id.
    pub(super) fn namesake(&self, identity: &Identity) -> Option<MemberId> {
        self.by_instance.get(identity.instance.as_ref()?).copied()
    }

    pub(super) fn insert(&mut self, member: MemberId, seat: Seat) {
        debug_assert!(self.find(member).is_err(), "{member:?} has a seat already");
        let place =
            self.order.partition_point(|&other| self.seat(other).member_id() < seat.member_id());
        self.order.insert(place, member);
        self.by_instance.extend(seat.identity.instance.clone().map(|instance| (instance, member)));
        self.count(&seat, 1);
        *self.entries.entry(member) = Entry::Seated(Box::new(seat));
    }

    pub(super) fn remove(&mut self, member: MemberId) -> Seat {
        let Entry::Seated(seat) = std::mem::take(&mut self.entries[member]) else {
            unreachable!("the member is seated")
        };
        self.order
            .remove(self.order.iter().position(|&other| other == member).expect("it is in order"));
        if let Some(instance) = &seat.identity.instance {
            self.by_instance.remove(instance);
        }
        self.count(&seat, -1);
        *seat
    }

    /// Gives the seat of `old` to `new`, and returns the identity that it had.
    pub(super) fn replace(&mut self, old: MemberId, new: MemberId, identity: Identity) -> Identity {
        // Its instance id is its prefix too, so its place in the order stays.
        let Entry::Seated(mut seat) = std::mem::replace(&mut self.entries[old], Entry::Replaced)
        else {
            unreachable!("the member is seated")
        };
        self.order
            .iter_mut()
            .for_each(|member| *member = if *member == old { new } else { *member });
        if let Some(holder) = identity.instance.as_ref().and_then(|id| self.by_instance.get_mut(id))
        {
            *holder = new;
        }
        self.count(&seat, -1);
        let previous = std::mem::replace(&mut seat.identity, identity);
        self.count(&seat, 1);
        *self.entries.entry(new) = Entry::Seated(seat);
        previous
    }

    fn count(&mut self, seat: &Seat, sign: isize) {
        if let Some(assignor) = seat.identity.settings.remote_assignor {
            let votes = &mut self.remote_votes[assignor as usize];
            *votes = votes.wrapping_add_signed(sign);
        }
        if seat.is_classic() {
            self.classic = self.classic.wrapping_add_signed(sign);
            for &assignor in &seat.identity.settings.assignors {
                let support = &mut self.support[assignor as usize];
                *support = support.wrapping_add_signed(sign);
            }
        }
    }

    /// The first of `assignors` that every classic member lists.
    pub(super) fn first_shared(&self, assignors: &[Assignor]) -> Option<Assignor> {
        assignors.iter().copied().find(|&assignor| self.support[assignor as usize] == self.classic)
    }

    /// The client's assignor that most members prefer, of those that all of them list.
    pub(super) fn elect(&self) -> Option<Assignor> {
        let mut votes = Votes::default();
        let ballots = self.iter().map(|(_, seat)| &seat.identity.settings.assignors);
        for assignor in ballots.filter_map(|listed| self.first_shared(listed)) {
            votes[assignor as usize] += 1;
        }
        winner(&votes)
    }

    /// The coordinator's assignor that most members ask for, if any does.
    pub(super) fn elect_remote(&self) -> Option<Assignor> {
        winner(&self.remote_votes)
    }

    /// The longest that a rebalance waits for anyone.
    pub(super) fn rebalance_timeout(&self) -> Span {
        let timeouts = self.iter().map(|(_, seat)| seat.identity.settings.max_poll_interval);
        timeouts.max().unwrap_or_default()
    }

    /// Runs `assignor`. Its result goes by each member's place in this roster.
    pub(super) fn assign(
        &self,
        assignor: Assignor,
        topics: &[Range<u32>],
        claims: impl Fn(&Seat) -> &[u32],
    ) -> Assignment {
        let members: Vec<Candidate<'_>> = (self.iter())
            .map(|(_, seat)| Candidate {
                instance: seat.identity.instance.as_deref(),
                hash: seat.hash(),
                topics: &seat.identity.topics,
                claims: claims(seat),
                generation: seat.claims.generation,
            })
            .collect();
        assignor.assign(Group { topics, members: &members })
    }

    /// Whether no partition is promised to two members.
    pub(super) fn is_exclusive(&self) -> bool {
        let own =
            |(_, seat): (_, &Seat)| [&seat.assigned[..], &seat.progress.revoking[..]].concat();
        let mut all: Vec<u32> = self.iter().flat_map(own).collect();
        all.sort_unstable();
        all.windows(2).all(|pair| pair[0] != pair[1])
    }
}

fn winner(votes: &Votes) -> Option<Assignor> {
    let standing = Assignor::ALL.into_iter().filter(|&assignor| votes[assignor as usize] > 0);
    standing.max_by_key(|&assignor| votes[assignor as usize])
}
