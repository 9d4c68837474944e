//! The coordinator alone, with the test playing the members.

use rollcast_engine::Draws;
use rollcast_rollout::{NativeReader, NativeSettings};

use super::*;
use crate::config::Client;
use crate::settings::Consumer;

const A: MemberId = MemberId(0);
const B: MemberId = MemberId(1);
const C: MemberId = MemberId(2);
const KIP_848: (&str, &str) = ("group.protocol", "consumer");

fn settings(pairs: &[(&str, &str)]) -> NativeSettings {
    NativeSettings(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect())
}

struct Bench {
    coordinator: Coordinator,
    now: Time,
}

impl Bench {
    /// An empty group on one topic of four partitions, whose log writes take no time.
    fn new(broker: &[(&str, &str)]) -> Self {
        let broker = Broker::read(&mut NativeReader::new("", &settings(broker))).unwrap();
        let topics = std::iter::once(0..4).collect();
        Self {
            coordinator: Coordinator::new(Arc::new(broker), Span::ZERO, topics, true),
            now: Time::ZERO,
        }
    }

    /// `A` holds partitions 0 and 1, and `B` 2 and 3. Their instance ids are `a` and `b`, if any.
    fn stable(is_static: bool, consumer: &[(&str, &str)]) -> Self {
        let mut bench = Self::new(&[]);
        let founder = |member, name: &'static str| {
            (member, bench.identity(member, is_static.then_some(name), consumer))
        };
        let founders = vec![founder(A, "a"), founder(B, "b")];
        bench.coordinator.found(founders, Draws::new(0, 0).stream("").at(0, 0));
        bench
    }

    fn identity(
        &self,
        member: MemberId,
        instance: Option<&str>,
        consumer: &[(&str, &str)],
    ) -> Identity {
        let consumer = settings(consumer);
        let consumer = Consumer::read(
            &mut NativeReader::new("", &consumer),
            Client::Java,
            &self.coordinator.broker,
        );
        Identity {
            instance: instance.map(Arc::from),
            prefix: "member".into(),
            uuid: member.0.into(),
            settings: Arc::new(consumer.unwrap()),
            topics: [0].into(),
        }
    }

    fn join(
        &mut self,
        member: MemberId,
        instance: Option<&str>,
        consumer: &[(&str, &str)],
    ) -> Vec<(MemberId, Reply)> {
        let identity = Box::new(self.identity(member, instance, consumer));
        match identity.settings.protocol {
            Protocol::Classic => {
                self.send(member, Request::Join(Some(identity), Claims::default()))
            }
            Protocol::Consumer => self.send(member, Request::Enter(identity)),
        }
    }

    fn rejoin(&mut self, member: MemberId) -> Vec<(MemberId, Reply)> {
        self.send(member, Request::Join(None, Claims::default()))
    }

    fn send(&mut self, member: MemberId, request: Request) -> Vec<(MemberId, Reply)> {
        self.coordinator.handle(self.now, member, request);
        self.until(self.now.as_secs_f64())
    }

    /// Lets time pass, and returns the replies.
    fn until(&mut self, seconds: f64) -> Vec<(MemberId, Reply)> {
        self.now = Time::ZERO + Span::from_secs_f64(seconds);
        while self.coordinator.alarm <= self.now {
            self.coordinator.wake(self.coordinator.alarm);
        }
        let reply = |output| match output {
            Output::Reply(member, reply, _) => Some((member, reply)),
            _ => None,
        };
        self.coordinator.out.drain(..).filter_map(reply).collect()
    }

    fn members(&self) -> Vec<MemberId> {
        self.coordinator.members().collect()
    }
}

fn joined(generation: i64, members: &[MemberId]) -> Vec<(MemberId, Reply)> {
    members.iter().map(|&member| (member, Reply::Joined(generation))).collect()
}

#[test]
fn the_initial_delay_starts_again_when_another_member_arrives() {
    let (mut alone, mut pair) = (Bench::new(&[]), Bench::new(&[]));
    alone.join(A, None, &[]);
    pair.join(A, None, &[]);
    pair.join(B, None, &[]);

    assert_eq!((alone.until(2.9), alone.until(3.0)), (vec![], joined(1, &[A])));
    assert_eq!((pair.until(5.9), pair.until(6.0)), (vec![], joined(1, &[A, B])));
}

#[test]
fn the_barrier_opens_for_the_last_member_and_followers_wait_for_the_leaders_sync() {
    let mut group = Bench::stable(false, &[]);
    let leader = group.coordinator.leader().unwrap();
    assert_eq!(group.join(C, None, &[]), []);
    assert_eq!(
        group.send(A, Request::Heartbeat(0)),
        [(A, Reply::Rejected(Refusal::RebalanceInProgress))]
    );
    assert_eq!(group.coordinator.check_commit(A, 0), Ok(()));

    assert_eq!(group.rejoin(A), []);
    assert_eq!(group.rejoin(B), joined(1, &[A, B, C]));
    assert_eq!(group.coordinator.check_commit(A, 0), Err(Refusal::IllegalGeneration));
    assert_eq!(group.coordinator.check_commit(A, 1), Err(Refusal::RebalanceInProgress));
    assert_eq!(group.send(C, Request::Sync(1)), []);
    assert!(group.send(leader, Request::Sync(1)).contains(&(C, Reply::Synced(vec![3]))));
}

#[test]
fn a_change_before_the_leader_has_synced_voids_the_round() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[]);
    group.rejoin(A);
    group.rejoin(B);
    group.send(C, Request::Sync(1));

    assert_eq!(group.send(A, Request::Leave), [(C, Reply::Failed(Refusal::RebalanceInProgress))]);
}

#[test]
fn a_session_runs_from_the_last_heartbeat() {
    let mut group = Bench::stable(false, &[]);
    group.until(100.0);
    group.send(A, Request::Quiet(Time::from_secs(98)));

    group.until(142.9);
    assert_eq!(group.members(), [A, B]);
    group.until(143.0);
    assert_eq!(
        group.send(A, Request::Heartbeat(0)),
        [(A, Reply::Rejected(Refusal::UnknownMember))]
    );
}

#[test]
fn the_rebalance_timeout_drops_a_dynamic_member_and_a_static_one_only_after_the_sync_deadline() {
    let (mut dynamic, mut fixed) = (Bench::stable(false, &[]), Bench::stable(true, &[]));
    for group in [&mut dynamic, &mut fixed] {
        group.rejoin(A);
        assert_eq!((group.until(299.9), group.until(300.0)), (vec![], joined(1, &[A])));
        group.send(A, Request::Sync(1));
    }

    assert_eq!((dynamic.members(), fixed.members()), (vec![A], vec![A, B]));
    fixed.until(600.0);
    assert_eq!(fixed.members(), [A]);
}

#[test]
fn a_static_member_takes_over_with_no_rebalance_unless_it_changes_the_vote() {
    let mut group = Bench::stable(true, &[]);
    assert_eq!(group.join(C, Some("a"), &[]), joined(0, &[C]));
    assert_eq!(group.send(C, Request::Sync(0)), [(C, Reply::Synced(vec![0, 1]))]);
    assert_eq!(group.coordinator.check_commit(A, 0), Err(Refusal::Fatal(Fatal::Fenced)));

    let cooperative = [("partition.assignment.strategy", "cooperative-sticky")];
    assert_eq!(group.join(MemberId(3), Some("a"), &cooperative), []);
    assert_eq!(group.rejoin(B), joined(1, &[B, MemberId(3)]));
}

#[test]
fn a_partition_passes_on_only_once_its_revocation_is_confirmed() {
    let mut group = Bench::stable(false, &[KIP_848]);
    assert_eq!(group.join(C, None, &[KIP_848]), [(C, Reply::Offered(vec![]))]);
    assert_eq!(group.send(A, Request::Heartbeat(0)), []);
    assert_eq!(group.send(B, Request::Heartbeat(0)), [(B, Reply::Offered(vec![2]))]);

    group.send(B, Request::Confirm(vec![2, 3]));
    assert_eq!(group.send(C, Request::Heartbeat(0)), []);
    group.send(B, Request::Confirm(vec![2]));
    assert_eq!(group.send(C, Request::Heartbeat(0)), [(C, Reply::Offered(vec![3]))]);
    assert!(group.coordinator.is_at_rest());
}

#[test]
fn a_member_that_never_confirms_a_revocation_is_removed() {
    let mut group = Bench::stable(false, &[KIP_848]);
    group.join(C, None, &[KIP_848]);
    group.send(B, Request::Heartbeat(0));

    group.until(300.0);
    assert_eq!((group.members(), group.coordinator.generation()), (vec![A, C], 2));
}

#[test]
fn an_instance_id_is_free_only_after_its_member_has_stepped_away() {
    let mut group = Bench::stable(true, &[KIP_848]);
    let refused = Reply::Rejected(Refusal::Fatal(Fatal::UnreleasedInstance));
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), [(C, refused)]);

    group.send(A, Request::StepAway);
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), [(C, Reply::Offered(vec![0, 1]))]);
    assert_eq!(group.coordinator.generation(), 0);
}

#[test]
fn a_converted_group_has_no_barrier_until_its_last_new_member_goes() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[KIP_848]);
    assert_eq!(group.rejoin(A), joined(1, &[A]));

    group.send(C, Request::Leave);
    assert_eq!(group.rejoin(A), []);
    assert_eq!(group.rejoin(B), joined(2, &[A, B]));
}

#[test]
fn the_assignment_interval_holds_back_a_second_target() {
    let mut group = Bench::new(&[("group.consumer.assignment.interval.ms", "1000")]);
    group.join(A, None, &[KIP_848]);
    group.join(B, None, &[KIP_848]);
    assert_eq!(group.send(A, Request::Heartbeat(0)), []);

    group.until(1.0);
    assert_eq!(group.send(A, Request::Heartbeat(0)), [(A, Reply::Offered(vec![0, 1]))]);
}
