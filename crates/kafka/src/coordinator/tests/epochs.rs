//! The consumer protocol (KIP-848).

use super::*;

#[test]
fn a_partition_passes_on_only_once_its_revocation_is_confirmed() {
    let mut group = Bench::stable(false, &[KIP_848]);
    assert_eq!(group.join(C, None, &[KIP_848]), [(C, Reply::Offered(Partitions::of([])))]);
    assert_eq!(group.send(A, Request::Heartbeat(0)), []);
    assert_eq!(group.send(B, Request::Heartbeat(0)), [(B, Reply::Offered(Partitions::of([2])))]);

    group.send(B, Request::Confirm(Partitions::of([2, 3])));
    assert_eq!(group.send(C, Request::Heartbeat(0)), []);
    group.send(B, Request::Confirm(Partitions::of([2])));
    assert_eq!(group.send(C, Request::Heartbeat(0)), [(C, Reply::Offered(Partitions::of([3])))]);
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
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), [(C, Reply::Offered(Partitions::of([0, 1])))]);
    assert_eq!(group.coordinator.generation(), 0);
}

#[test]
fn the_assignment_interval_holds_back_a_second_target() {
    let mut group = Bench::new(&[("group.consumer.assignment.interval.ms", "1000")]);
    group.join(A, None, &[KIP_848]);
    group.join(B, None, &[KIP_848]);
    assert_eq!(group.send(A, Request::Heartbeat(0)), []);

    group.until(1.0);
    assert_eq!(group.send(A, Request::Heartbeat(0)), [(A, Reply::Offered(Partitions::of([0, 1])))]);
}

/// `C` has joined and waits for partition 3, which `B` has been told to revoke.
fn revoking(is_static: bool) -> Bench {
    let mut group = Bench::stable(is_static, &[KIP_848]);
    group.join(C, None, &[KIP_848]);
    group.beat(A);
    group.beat(B);
    group
}

#[test]
fn the_first_member_gets_everything_at_once_and_there_is_no_leader() {
    let mut group = Bench::new(&[("group.consumer.migration.policy", "disabled")]);
    assert_eq!(group.join(A, None, &[KIP_848]), offered(A, &[0, 1, 2, 3]));
    assert_eq!((group.coordinator.generation(), group.coordinator.leader()), (1, None));
    assert_eq!(group.coordinator.check_commit(A, 0), Ok(()));
}

#[test]
fn only_those_who_wait_are_told_that_a_partition_is_free() {
    let mut group = revoking(false);
    assert_eq!((group.beat(B), group.beat(C)), (vec![], vec![]));
    assert!(!group.coordinator.is_at_rest());

    assert_eq!(
        (group.send(B, Request::Confirm(Partitions::of([2]))), group.told()),
        (vec![], vec![C])
    );
    assert!(!group.coordinator.is_at_rest());
    group.until(1000.0);
    assert_eq!(group.members(), [A, B, C]);
}

#[test]
fn a_partition_that_its_member_never_took_up_is_free_without_a_confirmation() {
    let mut group = Bench::stable(false, &[KIP_848]);
    group.join(C, None, &[KIP_848]);
    assert_eq!(group.send(B, Request::Confirm(Partitions::of([2]))), offered(B, &[2]));
    assert_eq!(group.beat(C), offered(C, &[3]));
}

#[test]
fn after_a_leave_each_heir_starts_at_its_own_next_heartbeat() {
    let mut group = revoking(false);
    group.send(B, Request::Leave);
    assert_eq!((group.told(), group.coordinator.generation()), (vec![B, C], 2));
    assert!(group.said.contains(&Output::NewsForAnyone));
    assert_eq!(group.coordinator.assignment(C), Some(&Partitions::of([])));

    assert_eq!(group.beat(C), offered(C, &[2, 3]));
    let unknown = Reply::Rejected(Refusal::UnknownMember);
    assert_eq!(group.send(B, Request::Confirm(Partitions::of([]))), [(B, unknown)]);
}

#[test]
fn a_member_that_steps_away_keeps_its_partitions_except_those_it_was_revoking() {
    let mut group = revoking(true);
    group.send(B, Request::StepAway);
    assert_eq!(group.beat(C), offered(C, &[3]));
    assert_eq!(group.join(D, Some("b"), &[KIP_848]), offered(D, &[2]));

    let taken = Reply::Rejected(Refusal::Fatal(Fatal::UnreleasedInstance));
    assert_eq!(group.join(B, Some("b"), &[KIP_848]), [(B, taken)]);
}

#[test]
fn a_killed_static_member_can_return_once_its_session_has_expired() {
    let mut group = Bench::stable(true, &[KIP_848]);
    group.send(A, Request::Quiet(Time::ZERO));
    group.until(45.0);
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), offered(C, &[0, 1]));
    assert_eq!(group.coordinator.generation(), 2);
}

#[test]
fn a_return_with_other_topics_or_another_vote_raises_the_epoch() {
    let epoch = |consumer: &[_], topics: &[u32]| {
        let mut group = Bench::stable(true, &[KIP_848]);
        group.send(A, Request::StepAway);
        let identity = Identity { topics: topics.into(), ..group.identity(C, Some("a"), consumer) };
        group.send(C, Request::Enter(Box::new(identity)));
        group.coordinator.generation()
    };
    let voter = [KIP_848, ("group.remote.assignor", "range")];
    assert_eq!([epoch(&[KIP_848], &[0]), epoch(&[KIP_848], &[]), epoch(&voter, &[0])], [0, 1, 1]);
}

#[test]
fn new_partitions_raise_the_epoch_and_the_vote_decides_who_gets_them() {
    let grown = |consumer: &[_]| {
        let mut group = Bench::stable(false, consumer);
        group.grow();
        assert_eq!(group.said[0], Output::Rebalancing(Reason::TopicGrew));
        group.beat(B)
    };
    assert_eq!(grown(&[KIP_848]), offered(B, &[2, 3, 5]));
    assert_eq!(grown(&[KIP_848, ("group.remote.assignor", "range")]), offered(B, &[3]));
}

#[test]
fn a_heartbeat_is_asked_for_when_a_held_back_target_is_due() {
    let mut group = Bench::new(&[("group.consumer.assignment.interval.ms", "1000")]);
    group.join(A, None, &[KIP_848]);
    group.join(B, None, &[KIP_848]);
    group.until(0.9);
    assert_eq!(group.said, []);
    group.until(1.0);
    assert_eq!(group.said, [Output::NewsForAnyone]);
}

#[test]
fn the_group_has_a_size_limit_of_its_own_which_binds_classic_members_too() {
    let limits = [("group.max.size", "9"), ("group.consumer.max.size", "2")];
    let mut group = Bench::new(&limits).founded(false, &[KIP_848]);
    let full = Refusal::Fatal(Fatal::GroupFull);
    assert_eq!(group.join(C, None, &[KIP_848]), [(C, Reply::Rejected(full))]);
    assert_eq!(group.join(C, None, &[]), [(C, Reply::Failed(full))]);

    let mut classic = Bench::new(&limits).founded(false, &[]);
    assert_eq!(classic.join(C, None, &[KIP_848]), [(C, Reply::Rejected(full))]);
}

#[test]
fn the_assignment_interval_runs_from_the_last_target_and_not_the_last_heartbeat() {
    let mut group = Bench::new(&[("group.consumer.assignment.interval.ms", "1000")]);
    group.join(A, None, &[KIP_848]);
    group.until(5.0);
    group.beat(A);
    group.join(B, None, &[KIP_848]);
    assert_eq!(group.beat(A), offered(A, &[0, 1]));
}

#[test]
fn with_no_votes_the_brokers_first_assignor_is_used() {
    let mut group =
        Bench::new(&[("group.consumer.assignors", "range,uniform")]).founded(false, &[KIP_848]);
    group.grow();
    assert_eq!(group.beat(B), offered(B, &[3]));
}

#[test]
fn a_partition_promised_while_it_is_still_being_revoked_breaks_the_invariant() {
    let mut roster = revoking(false).coordinator.roster;
    assert!(roster.is_exclusive());
    roster.seat_mut(C).assigned = Partitions::of([3]);
    assert!(!roster.is_exclusive());
}
