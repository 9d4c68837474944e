//! Static membership under the classic protocol.

use super::*;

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
    assert_eq!(group.send(C, Request::Sync(0)), [(C, Reply::Synced(Partitions::of([0, 1])))]);
    assert_eq!(group.coordinator.check_commit(A, 0), Err(Refusal::Fatal(Fatal::Fenced)));

    let cooperative = [("partition.assignment.strategy", "CooperativeStickyAssignor")];
    assert_eq!(group.join(MemberId(3), Some("a"), &cooperative), []);
    assert_eq!(group.rejoin(B), joined(1, &[MemberId(3), B]));
}

#[test]
fn the_newest_process_inherits_the_lead_and_the_old_one_is_told() {
    for (old, name) in [(A, "a"), (B, "b")] {
        let mut group = Bench::stable(true, &[]);
        let leader = group.coordinator.leader();
        group.join(C, Some(name), &[]);

        let fenced = Output::Unseated(old, Removal::Replaced, Span::ZERO);
        assert_eq!(group.said, [fenced, Output::Outdated(old)]);
        assert_eq!(group.coordinator.leader(), if leader == Some(old) { Some(C) } else { leader });
    }
}

#[test]
fn a_process_that_replaces_itself_after_a_poll_timeout_is_not_fenced() {
    let mut group = Bench::stable(true, &[]);
    assert_eq!(group.join(A, Some("a"), &[]), joined(0, &[A]));
    assert_eq!((group.coordinator.check_commit(A, 0), group.said), (Ok(()), vec![]));
}

#[test]
fn the_successor_brings_its_own_session_timeout() {
    let mut group = Bench::stable(true, &[]);
    group.until(100.0);
    group.join(C, Some("a"), &[("session.timeout.ms", "10000")]);
    group.until(109.9);
    assert_eq!(group.members(), [C, B]);
    group.until(110.0);
    assert_eq!(group.members(), [B]);
}

#[test]
fn a_return_during_a_rebalance_counts_as_the_join_and_fences_a_parked_one() {
    let mut group = Bench::stable(true, &[]);
    group.rejoin(A);
    let fenced = Reply::Failed(Refusal::Fatal(Fatal::Fenced));
    assert_eq!(group.join(C, Some("a"), &[]), [(A, fenced)]);
    assert_eq!(group.join(D, Some("b"), &[]), joined(1, &[C, D]));
}

#[test]
fn a_return_before_the_leader_has_synced_starts_another_rebalance() {
    let mut group = Bench::stable(true, &[]);
    group.rejoin(A);
    group.rejoin(B);
    assert_eq!(group.join(C, Some("a"), &[]), []);
    assert_eq!(group.rejoin(B), joined(2, &[C, B]));
}

#[test]
fn an_absent_member_holds_the_barrier_until_it_expires_and_then_returns_as_a_stranger() {
    let mut group = Bench::stable(true, &[]);
    group.send(B, Request::Quiet(Time::ZERO));
    group.rejoin(A);
    assert_eq!((group.until(44.9), group.until(45.0)), (vec![], joined(1, &[A])));
    group.sync_all();

    assert_eq!(group.join(C, Some("b"), &[]), []);
    assert_eq!(group.beat(A), [(A, REJOIN)]);
}

#[test]
fn a_member_absent_at_the_deadline_gets_partitions_and_a_fresh_session() {
    let mut group = Bench::stable(true, &[("max.poll.interval.ms", "20000")]);
    group.send(B, Request::Quiet(Time::ZERO));
    group.rejoin(A);
    assert_eq!((group.until(20.0), group.told()), (joined(1, &[A]), vec![B]));
    assert_eq!(group.send(A, Request::Sync(1)), [(A, Reply::Synced(Partitions::of([0, 1])))]);

    group.until(40.0);
    assert_eq!(group.said[0], Output::Unseated(B, Removal::Late, Span::from_secs(20)));
}

#[test]
fn if_nobody_has_joined_by_the_deadline_the_group_waits_as_long_again() {
    let mut group = Bench::stable(true, &[]);
    group.join(C, None, &[]);
    group.rejoin(A);
    group.rejoin(B);
    group.sync_all();
    group.send(C, Request::Leave);
    group.until(300.0);
    assert_eq!((group.coordinator.generation(), group.members()), (1, vec![A, B]));

    group.rejoin(B);
    assert_eq!((group.until(599.9), group.until(600.0)), (vec![], joined(2, &[B])));
}
