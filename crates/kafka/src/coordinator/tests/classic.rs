//! Joining, syncing and sessions under the classic protocol.

use super::*;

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
    assert!(
        group.send(leader, Request::Sync(1)).contains(&(C, Reply::Synced(Partitions::of([3]))))
    );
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
fn arrivals_prolong_the_initial_delay_only_up_to_the_rebalance_timeout() {
    let hasty = [("max.poll.interval.ms", "7000")];
    let mut group = Bench::new(&[]);
    for (seconds, member) in [(0.0, A), (2.0, B), (5.0, C), (6.5, D)] {
        assert_eq!(group.until(seconds), []);
        group.join(member, None, &hasty);
    }
    assert_eq!(group.beat(A), [(A, REJOIN)]);

    assert_eq!((group.until(6.9), group.until(7.0)), (vec![], joined(1, &[A, B, C, D])));
}

#[test]
fn a_group_that_ends_empty_counts_a_generation_and_waits_again_for_its_next_member() {
    let mut group = Bench::new(&[]);
    group.join(A, None, &[]);
    group.until(3.0);
    group.send(A, Request::Leave);
    assert_eq!((group.coordinator.generation(), group.coordinator.leader()), (2, None));

    group.until(4.0);
    group.join(B, None, &[]);
    assert_eq!((group.until(6.9), group.until(7.0)), (vec![], joined(3, &[B])));
}

#[test]
fn a_leave_waits_behind_a_parked_join_and_then_voids_the_round() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[]);
    group.rejoin(A);
    assert_eq!((group.send(A, Request::Leave), group.members()), (vec![], vec![A, B, C]));

    assert_eq!(group.rejoin(B), joined(1, &[A, B, C]));
    assert_eq!(group.members(), [B, C]);
    assert_eq!(group.send(B, Request::Sync(1)), [(B, Reply::Failed(Refusal::RebalanceInProgress))]);
}

#[test]
fn changes_merge_into_a_running_rebalance_and_do_not_move_its_deadline() {
    let mut group = Bench::stable(false, &[]);
    group.until(10.0);
    group.join(C, None, &[]);
    assert_eq!(group.said[0], Output::Rebalancing(Reason::Joined(C)));
    assert_eq!((group.told(), group.coordinator.is_at_rest()), (vec![A, B, C], false));

    group.until(200.0);
    group.join(D, None, &[("max.poll.interval.ms", "900000")]);
    assert_eq!(group.said, []);
    assert_eq!((group.until(309.9), group.until(310.0)), (vec![], joined(1, &[C, D])));
    assert!(group.said.contains(&Output::BarrierOpened(Some(Awaited {
        member: A,
        removal: Some(Removal::Late)
    }))));
    assert_eq!(group.coordinator.leader(), Some(C));
}

#[test]
fn the_rebalance_timeout_is_that_of_the_most_patient_member() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[("max.poll.interval.ms", "400000")]);
    assert_eq!((group.until(399.9), group.until(400.0)), (vec![], joined(1, &[C])));
}

#[test]
fn removing_the_last_missing_member_opens_the_barrier() {
    let mut group = Bench::stable(false, &[]);
    group.rejoin(A);
    group.rejoin(A);
    assert_eq!(group.send(B, Request::Leave), joined(1, &[A]));
}

#[test]
fn the_first_member_leads_until_it_is_removed() {
    let mut group = Bench::new(&[]);
    for member in [C, A, B] {
        group.join(member, None, &[]);
    }
    group.until(6.0);
    group.send(B, Request::Leave);
    assert_eq!(group.coordinator.leader(), Some(C));

    group.send(C, Request::Leave);
    assert_eq!(group.coordinator.leader(), Some(A));
}

#[test]
fn the_next_leader_is_arbitrary_and_not_the_first_by_id() {
    let successor = |run| {
        let (mut group, draws) = (Bench::new(&[]), Draws::new(0, run).stream(""));
        for member in [A, B, C] {
            let uuid = draws.at(member.0.into(), 0).bits();
            let identity = Box::new(Identity { uuid, ..group.identity(member, None, &[]) });
            group.send(member, Request::Join(Some(identity), Claims::default()));
        }
        group.until(6.0);
        group.send(A, Request::Leave);
        group.members().iter().position(|&member| Some(member) == group.coordinator.leader())
    };
    assert_eq!((0..20).map(successor).collect::<BTreeSet<_>>(), [Some(0), Some(1)].into());
}

#[test]
fn members_sort_by_their_ids_as_text() {
    let mut group = Bench::new(&[]);
    for (member, prefix) in [(A, "pod-2"), (B, "pod-10"), (C, "pod-3")] {
        let identity = Identity { prefix: prefix.into(), ..group.identity(member, None, &[]) };
        group.send(member, Request::Join(Some(Box::new(identity)), Claims::default()));
    }
    assert_eq!(group.members(), [B, A, C]);
}

#[test]
fn the_assignment_is_answered_once_it_is_written_and_later_syncs_at_once() {
    let mut group = Bench::new(&[]);
    group.coordinator.write = Span::from_secs(60);
    group.join(A, None, &[]);
    group.join(B, None, &[]);
    group.until(6.0);
    assert_eq!(group.beat(B), []);
    assert_eq!(group.send(B, Request::Sync(0)), [(B, Reply::Failed(Refusal::IllegalGeneration))]);

    assert_eq!((group.send(A, Request::Sync(1)), group.until(65.9)), (vec![], vec![]));
    assert_eq!(group.until(66.0), [(A, Reply::Synced(Partitions::of([0, 1])))]);
    assert_eq!(group.send(B, Request::Sync(1)), [(B, Reply::Synced(Partitions::of([2, 3])))]);
    group.until(1000.0);
    assert_eq!((group.members(), group.coordinator.is_at_rest()), (vec![A, B], true));
}

#[test]
fn a_sync_that_finds_the_next_rebalance_is_refused() {
    let mut group = Bench::stable(false, &[]);
    group.rejoin(A);
    assert_eq!(group.send(B, Request::Sync(0)), [(B, Reply::Failed(Refusal::RebalanceInProgress))]);
}

#[test]
fn a_member_that_beats_but_never_syncs_is_removed_a_rebalance_timeout_after_the_barrier() {
    let mut group = Bench::stable(false, &[("max.poll.interval.ms", "20000")]);
    group.rejoin(A);
    group.until(10.0);
    group.rejoin(B);
    group.send(A, Request::Sync(1));
    group.beat(B);

    group.until(29.9);
    assert_eq!(group.members(), [A, B]);
    group.until(30.0);
    assert!(group.said.contains(&Output::Unseated(B, Removal::Late, Span::from_secs(20))));
}

#[test]
fn a_member_that_dies_after_joining_gets_partitions_and_expires_a_session_after_the_answer() {
    let mut group = Bench::stable(false, &[]);
    group.join(C, None, &[]);
    group.until(100.0);
    group.rejoin(A);
    group.rejoin(B);
    group.send(A, Request::Sync(1));
    group.send(B, Request::Sync(1));

    group.until(144.9);
    assert_eq!(group.coordinator.assignment(C), Some(&Partitions::of([3])));
    group.until(145.0);
    assert_eq!(group.said[0], Output::Unseated(C, Removal::Expired, Span::from_secs(45)));
    assert_eq!(group.coordinator.assignment(C), None);
}

#[test]
fn a_heartbeat_restarts_the_session_of_a_member_that_had_gone_quiet() {
    let mut group = Bench::stable(false, &[]);
    group.send(A, Request::Quiet(Time::ZERO));
    group.until(44.0);
    group.beat(A);
    group.until(1000.0);
    assert_eq!(group.members(), [A, B]);
}

#[test]
fn a_founder_that_dies_at_once_was_last_heard_before_the_run_began() {
    let mut group = Bench::stable(false, &[]);
    group.send(A, Request::Quiet(Time::from_secs(-3)));
    group.until(41.9);
    assert_eq!(group.members(), [A, B]);
    group.until(42.0);
    assert_eq!(group.members(), [B]);
}

#[test]
fn without_implied_heartbeats_only_real_ones_keep_a_session() {
    let mut group = Bench::new(&[]);
    group.coordinator.implies_heartbeats = false;
    let mut group = group.founded(false, &[]);
    group.beat(A);
    group.until(10.0);
    group.beat(B);
    group.until(45.0);
    assert_eq!(group.members(), [B]);
}

#[test]
fn a_removed_member_must_introduce_itself_again_and_its_last_words_change_nothing() {
    let mut group = Bench::stable(false, &[]);
    group.send(B, Request::Leave);
    for request in [Request::Leave, Request::StepAway, Request::Quiet(Time::ZERO)] {
        assert_eq!((group.send(B, request), group.said.len()), (vec![], 0));
    }
    assert_eq!(group.rejoin(B), [(B, Reply::Failed(Refusal::UnknownMember))]);
}

#[test]
fn the_assignor_is_the_one_that_most_members_prefer_of_those_that_all_support() {
    let assignment = |lists: [&str; 3]| {
        let mut group = Bench::new(&[]);
        for (member, list) in [A, B, C].into_iter().zip(lists) {
            group.join(member, None, &[("partition.assignment.strategy", list)]);
        }
        group.until(6.0);
        group.sync_all().remove(0)
    };
    let (ranges, turns) = ("RangeAssignor,RoundRobinAssignor", "RoundRobinAssignor,RangeAssignor");
    assert_eq!(assignment([turns, ranges, ranges]), [0, 1]);
    assert_eq!(assignment([ranges, turns, turns]), [0, 3]);
    assert_eq!(assignment([ranges, ranges, "RoundRobinAssignor"]), [0, 3]);
}

#[test]
fn a_joiner_that_shares_no_assignor_or_finds_the_group_full_fails_for_good() {
    let mut group = Bench::new(&[("group.max.size", "2")]).founded(true, &[]);
    let fatal = |fatal| [(C, Reply::Failed(Refusal::Fatal(fatal)))];
    let stranger = [("partition.assignment.strategy", "RoundRobinAssignor")];

    assert_eq!(group.join(C, None, &stranger), fatal(Fatal::NoSharedAssignor));
    assert_eq!(group.join(C, None, &[]), fatal(Fatal::GroupFull));
    assert_eq!(group.join(C, Some("a"), &[]), joined(0, &[C]));
}

#[test]
fn founders_that_the_group_would_refuse_are_left_out() {
    let full = Bench::new(&[("group.max.size", "1")]).founded(false, &[]);
    let mut clash = Bench::new(&[]);
    let twins = [A, B].map(|member| (member, clash.identity(member, Some("same"), &[])));
    clash.coordinator.establish(twins.into(), draw());

    assert_eq!((full.members(), clash.members()), (vec![A], vec![A]));
}

#[test]
fn sticky_honours_what_members_remember_and_cooperative_only_what_they_hold() {
    let assignment = |assignor, held| {
        let mut group = Bench::stable(false, &[("partition.assignment.strategy", assignor)]);
        group.claim(A, &[2, 3], held);
        group.claim(B, &[0, 1], held);
        group.sync_all().remove(0)
    };
    assert_eq!(assignment("StickyAssignor", false), [2, 3]);
    assert_eq!(assignment("CooperativeStickyAssignor", true), [2, 3]);
    assert_eq!(assignment("CooperativeStickyAssignor", false), [0, 2]);
}

#[test]
fn new_partitions_wait_for_the_leaders_next_metadata_refresh() {
    let mut group = Bench::stable(false, &[]);
    group.until(100.0);
    group.grow();
    let refresh = group.now + draw().within(Span::from_secs(300));
    group.pass_to(refresh - Span::TICK);
    assert_eq!((group.told(), group.coordinator.is_at_rest()), (vec![], false));

    group.pass_to(refresh);
    assert_eq!(group.said[0], Output::Rebalancing(Reason::TopicGrew));
    group.rejoin(A);
    group.rejoin(B);
    assert_eq!(group.sync_all(), [[0, 1, 2], [3, 4, 5]]);
    assert!(group.coordinator.is_at_rest());
}

#[test]
fn one_alarm_serves_a_deadline_however_many_share_it_and_an_early_wake_does_nothing() {
    let mut coordinator = Bench::stable(false, &[]).coordinator;
    coordinator.handle(Time::ZERO, A, &Request::Quiet(Time::ZERO));
    coordinator.handle(Time::ZERO, B, &Request::Quiet(Time::ZERO));
    coordinator.wake(Time::from_secs(10));
    assert_eq!(coordinator.out.read(), Some(&Output::Alarm(Time::from_secs(45))));
    assert!(!coordinator.has_outputs());
}
