//! Groups that change their protocol while they run.

use super::*;

#[test]
fn a_converted_group_has_no_barrier_until_its_last_new_member_goes() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[KIP_848]);
    assert_eq!(group.rejoin(A), joined(1, &[A]));

    group.send(C, Request::Leave);
    assert_eq!(group.rejoin(A), []);
    assert_eq!(group.rejoin(B), joined(2, &[A, B]));
}

const POLICY: &str = "group.consumer.migration.policy";

#[test]
fn conversion_fails_the_parked_requests_unless_the_broker_forbids_it() {
    let convert = |policy| {
        let mut group = Bench::new(&[(POLICY, policy)]).founded(false, &[]);
        group.rejoin(A);
        (group.join(C, None, &[KIP_848]).remove(0), group.coordinator.leader().is_some())
    };
    let refused = Reply::Rejected(Refusal::Fatal(Fatal::MigrationRefused));
    assert_eq!(convert("upgrade"), ((A, Reply::Failed(Refusal::RebalanceInProgress)), false));
    assert_eq!(convert("downgrade"), ((C, refused), true));
}

#[test]
fn an_eager_member_frees_its_surplus_and_takes_the_epoch_in_one_rejoin() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[KIP_848]);
    assert_eq!(group.send(B, Request::Heartbeat(0)), [(B, REJOIN)]);

    assert_eq!(group.claim(B, &[2, 3], false), joined(1, &[B]));
    assert_eq!(group.send(B, Request::Sync(1)), [(B, Reply::Synced(Partitions::of([2])))]);
    assert_eq!((group.beat(B), group.beat(C)), (vec![], offered(C, &[3])));
    assert_eq!(group.coordinator.check_commit(A, 0), Ok(()));
    assert_eq!(group.coordinator.check_commit(B, 0), Err(Refusal::IllegalGeneration));
}

#[test]
fn a_cooperative_member_keeps_its_epoch_until_it_has_revoked_and_is_removed_if_it_never_does() {
    let mut group = Bench::stable(false, &[COOPERATIVE]);
    group.join(C, None, &[KIP_848]);
    assert_eq!(group.claim(B, &[1, 3], true), joined(0, &[B]));
    assert_eq!(group.send(B, Request::Sync(0)), [(B, Reply::Synced(Partitions::of([1])))]);
    assert_eq!((group.send(B, Request::Heartbeat(0)), group.beat(C)), (vec![(B, REJOIN)], vec![]));

    group.until(300.0);
    assert_eq!(group.members(), [A, C]);
}

#[test]
fn a_classic_member_is_asked_to_rejoin_once_what_it_waits_for_is_free() {
    let mut group = Bench::stable(false, &[KIP_848]);
    assert_eq!(group.join(C, None, &[]), joined(1, &[C]));
    group.beat(B);
    assert_eq!(group.beat(C), []);

    group.send(B, Request::Confirm(Partitions::of([2])));
    assert_eq!(group.beat(C), [(C, REJOIN)]);
    group.rejoin(C);
    assert_eq!(group.send(C, Request::Sync(1)), [(C, Reply::Synced(Partitions::of([3])))]);
}

#[test]
fn a_static_member_changes_protocol_and_back_with_no_rebalance() {
    let mut group = Bench::stable(true, &[]);
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), offered(C, &[0, 1]));
    assert_eq!(group.join(D, Some("a"), &[]), joined(0, &[D]));

    assert_eq!(group.send(D, Request::Sync(0)), [(D, Reply::Synced(Partitions::of([0, 1])))]);
    assert_eq!((group.coordinator.leader(), group.coordinator.is_at_rest()), (Some(B), true));
}

#[test]
fn turning_classic_with_a_target_outstanding_takes_a_rebalance() {
    let mut group = Bench::stable(true, &[]);
    group.join(C, Some("a"), &[KIP_848]);
    group.join(MemberId(4), None, &[]);
    assert_eq!(group.join(D, Some("a"), &[]), joined(1, &[D]));
    assert!(group.said.contains(&Output::Rebalancing(Reason::Joined(D))));
}

#[test]
fn a_group_that_may_not_turn_back_stays_without_a_barrier_until_it_is_empty() {
    let mut group = Bench::new(&[(POLICY, "upgrade")]).founded(false, &[]);
    group.join(C, None, &[KIP_848]);
    group.send(C, Request::Leave);
    assert_eq!((group.rejoin(A), group.rejoin(B)), (joined(2, &[A]), joined(2, &[B])));

    group.send(A, Request::Leave);
    group.send(B, Request::Leave);
    assert_eq!((group.join(D, None, &[]), group.until(3.0)), (vec![], joined(5, &[D])));
}

#[test]
fn conversion_picks_up_partitions_that_the_leader_had_not_yet_seen() {
    let mut group = Bench::stable(true, &[]);
    group.grow();
    assert_eq!(group.join(C, Some("a"), &[KIP_848]), offered(C, &[0, 1, 5]));
}

#[test]
fn conversion_takes_the_generation_as_the_epoch_and_the_assignment_as_the_target() {
    let mut group = Bench::new(&[("group.consumer.assignors", "range")])
        .founded(true, &[("partition.assignment.strategy", "RoundRobinAssignor")]);
    group.rejoin(A);
    group.rejoin(B);
    group.sync_all();

    assert_eq!(group.join(C, Some("a"), &[KIP_848]), offered(C, &[0, 2]));
    assert_eq!(group.send(B, Request::Heartbeat(1)), []);
}
