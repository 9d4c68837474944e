//! The fluid queue, against figures that can be checked by eye and against a queue of single ticks.

use std::collections::VecDeque;

use rollcast_engine::Draws;
use rollcast_ledger::{Backlog, Limits};

const WHOLE_QUEUE: Limits = Limits { timeout: 30.0, timeout_fails_queue: true, ..Limits::NONE };
const ONE_BY_ONE: Limits = Limits { timeout: 30.0, ..Limits::NONE };

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 1e-6 * expected.max(1.0), "{value} is not {expected}");
}

#[test]
fn a_short_overload_costs_delay_and_drains_at_the_spare_capacity() {
    let mut backlog = Backlog::default();
    let over = backlog.advance(60.0, 120.0, 100.0, &WHOLE_QUEUE);
    assert_eq!((over.failed, over.drained_after), (0.0, None));
    assert_near(over.longest_wait, 10.0);
    assert_near(backlog.messages(), 1200.0);

    // The last message of the overload has 1,200 ahead of it.
    let after = backlog.advance(100.0, 50.0, 100.0, &WHOLE_QUEUE);
    assert_near(after.longest_wait, 12.0);
    assert_near(after.drained_after.unwrap(), 24.0);
    assert!(backlog.is_empty());
}

#[test]
fn at_a_fifth_over_capacity_the_whole_queue_fails_every_180_seconds() {
    let failed = |seconds| Backlog::default().advance(seconds, 120.0, 100.0, &WHOLE_QUEUE).failed;
    assert_eq!(failed(179.0), 0.0);
    assert_near(failed(181.0), 3600.0);
    assert_near(failed(180.0 * 1e6 + 1.0), 3600.0 * 1e6);
}

#[test]
fn messages_that_expire_one_by_one_fail_at_the_rate_of_the_excess() {
    let toll = Backlog::default().advance(100.0, 10.0, 0.0, &ONE_BY_ONE);
    assert_near(toll.failed, 700.0);
    assert_near(toll.longest_wait, 30.0);
    assert_near(Backlog::default().advance(280.0, 120.0, 100.0, &ONE_BY_ONE).failed, 2000.0);
}

#[test]
fn a_full_queue_fails_further_sends_unless_it_blocks() {
    let small = Limits { size: 50.0, ..WHOLE_QUEUE };
    assert_near(Backlog::default().advance(20.0, 10.0, 0.0, &small).failed, 150.0);
    assert_near(Backlog::default().advance(70.0, 10.0, 0.0, &small).failed, 650.0);

    let mut backlog = Backlog::default();
    let blocking = Limits { blocks_when_full: true, ..small };
    let toll = backlog.advance(70.0, 10.0, 0.0, &blocking);
    assert_near(toll.failed, 100.0);
    assert_near(toll.longest_wait, 60.0);
    assert_near(backlog.advance(1e3, 10.0, 20.0, &blocking).drained_after.unwrap(), 60.0);
}

#[test]
fn an_infinite_capacity_serves_all_at_once() {
    let mut backlog = Backlog::default();
    backlog.advance(7.0, 10.0, 0.0, &WHOLE_QUEUE);
    let toll = backlog.advance(0.0, 10.0, f64::INFINITY, &WHOLE_QUEUE);
    assert_eq!((toll.failed, toll.longest_wait, toll.drained_after), (0.0, 7.0, Some(0.0)));
}

#[test]
fn it_is_safe_until_the_oldest_send_would_time_out_or_the_queue_would_fill() {
    let small = Limits { size: 200.0, ..WHOLE_QUEUE };
    let mut backlog = Backlog::default();
    backlog.advance(8.0, 10.0, 0.0, &small);
    let safe_for = |offered| backlog.safe_for(offered, &small);
    assert_eq!([0.0, 1.0, 10.0].map(safe_for), [22.0, 22.0, 12.0]);
}

#[test]
fn a_stretch_costs_the_same_whole_or_in_two_parts() {
    for blocks_when_full in [false, true] {
        let limits = Limits { size: 50.0, blocks_when_full, ..WHOLE_QUEUE };
        for (first, second) in [(0.0, 4.0), (4.0, 0.5), (4.0, 16.0), (6.0, 99.0), (45.0, 400.0)] {
            let (mut whole, mut parts) = (Backlog::default(), Backlog::default());
            let once = whole.advance(first + second, 10.0, 0.0, &limits);
            let twice = [first, second].map(|seconds| parts.advance(seconds, 10.0, 0.0, &limits));
            assert_near(twice[0].failed + twice[1].failed, once.failed);
            assert_near(twice[0].longest_wait.max(twice[1].longest_wait), once.longest_wait);

            let drain = |mut backlog: Backlog| backlog.advance(1e4, 10.0, 20.0, &limits);
            assert_near(drain(parts).drained_after.unwrap(), drain(whole).drained_after.unwrap());
            assert_near(drain(parts).longest_wait, drain(whole).longest_wait);
        }
    }
}

#[test]
fn a_blocked_application_waits_out_every_timeout_and_then_works_off_what_it_held_back() {
    let blocking = Limits { size: 50.0, blocks_when_full: true, ..WHOLE_QUEUE };
    let mut backlog = Backlog::default();
    // Ten times, the queue fills for 5 s, blocks for 25 s and fails. Then it is 10 s into another.
    let toll = backlog.advance(310.0, 10.0, 0.0, &blocking);
    assert_near(toll.failed, 500.0);
    assert_near(toll.longest_wait, 260.0);

    // 2,600 messages, at a spare 10 a second.
    assert_eq!(backlog.advance(100.0, 10.0, 20.0, &blocking).drained_after, None);
    assert_eq!(backlog.advance(60.0, 10.0, 20.0, &blocking).drained_after, None);
    assert_near(backlog.advance(500.0, 10.0, 20.0, &blocking).drained_after.unwrap(), 100.0);
    assert!(backlog.is_empty());
}

#[test]
fn a_queue_holds_nothing_back_while_it_has_room_or_nothing_is_offered() {
    for size in [5000.0, 100.0] {
        let mut backlog = Backlog::default();
        let limits = Limits { size, blocks_when_full: true, ..Limits::NONE };
        backlog.advance(10.0, 10.0, 0.0, &limits);
        backlog.advance(10.0, 0.0, 0.0, &limits);
        let toll = backlog.advance(100.0, 10.0, 20.0, &limits);
        assert_near(toll.longest_wait, 20.0);
        assert_near(toll.drained_after.unwrap(), 10.0);
    }
}

#[test]
fn a_lull_does_not_stop_the_later_arrivals_from_ageing() {
    let mut backlog = Backlog::default();
    for (seconds, offered) in [(2.0, 1.0), (2.0, 100.0), (20.0, 0.0)] {
        backlog.advance(seconds, offered, 0.0, &Limits::NONE);
    }
    // The first two are served in 2 s. The oldest of the rest is then 24 s old.
    backlog.advance(2.0, 0.0, 1.0, &Limits::NONE);
    assert_near(backlog.advance(0.0, 0.0, f64::INFINITY, &Limits::NONE).longest_wait, 24.0);
}

/// The failed sends and the longest wait of a queue that holds one lot for each hundredth of a second.
fn by_ticks(stretches: &[(f64, f64, f64)], limits: &Limits) -> (f64, f64) {
    const TICK: f64 = 0.01;
    let (mut lots, mut queued) = (VecDeque::<(f64, f64)>::new(), 0.0);
    let (mut now, mut failed, mut longest) = (0.0, 0.0, 0.0f64);
    for &(seconds, offered, capacity) in stretches {
        for _ in 0..(seconds / TICK).round() as u32 {
            let mut room = capacity * TICK;
            let admitted = (offered * TICK).min(limits.size + room - queued);
            failed += offered * TICK - admitted;
            queued += admitted;
            lots.extend((admitted > 1e-9).then_some((now, admitted)));
            now += TICK;
            while let Some((arrived, messages)) = lots.front_mut() {
                longest = longest.max(now - *arrived);
                let served = messages.min(room);
                (*messages, room, queued) = (*messages - served, room - served, queued - served);
                if *messages > 0.0 && now - *arrived < limits.timeout {
                    break;
                }
                (failed, queued) = (failed + *messages, queued - *messages);
                lots.pop_front();
            }
        }
    }
    (failed, longest)
}

#[test]
fn it_agrees_with_a_queue_of_ticks_across_a_change_of_rates() {
    let stream = Draws::new(1, 0).stream("backlog");
    let mut failing = 0;
    for case in 0..200 {
        let pick = |index, values: &[f64]| values[stream.at(case, index).below(values.len())];
        let size = pick(0, &[f64::INFINITY, f64::INFINITY, 900.0]);
        let limits = Limits { timeout: pick(1, &[f64::INFINITY, 20.0]), size, ..Limits::NONE };
        let stretch = |at| {
            (
                pick(at, &[5.0, 15.0]),
                pick(at + 1, &[40.0, 100.0]),
                pick(at + 2, &[0.0, 30.0, 150.0]),
            )
        };
        let stretches = [stretch(2), stretch(5)];
        let (mut backlog, mut failed, mut longest) = (Backlog::default(), 0.0, 0.0f64);
        for (seconds, offered, capacity) in stretches {
            let toll = backlog.advance(seconds, offered, capacity, &limits);
            (failed, longest) = (failed + toll.failed, longest.max(toll.longest_wait));
        }
        let ticked = by_ticks(&stretches, &limits);
        let agrees = (failed - ticked.0).abs() <= 3.0 && (longest - ticked.1).abs() <= 0.1;
        assert!(agrees, "{stretches:?} {limits:?}: {:?} against {ticked:?}", (failed, longest));
        failing += u32::from(failed > 0.0);
    }
    assert!(failing > 15, "only {failing} cases failed a send");
}

#[test]
fn whatever_the_rates_no_wait_is_longer_than_the_time_and_no_more_fails_than_was_offered() {
    let stream = Draws::new(2, 0).stream("backlog");
    for case in 0..20_000 {
        let pick = |index, values: &[f64]| values[stream.at(case, index).below(values.len())];
        let limits = Limits {
            timeout: pick(0, &[f64::INFINITY, 0.001, 1.0, 30.0]),
            size: pick(1, &[f64::INFINITY, 1.0, 1000.0, 1e7]),
            blocks_when_full: pick(2, &[0.0, 1.0]) > 0.0,
            timeout_fails_queue: pick(3, &[0.0, 1.0]) > 0.0,
        };
        let rates = [0.0, 1e-3, 1.0, 99.999_999, 100.0, 100.01, 250.0, 1e9];
        let (mut backlog, mut elapsed, mut sent, mut failed) = (Backlog::default(), 0.0, 0.0, 0.0);
        for at in (4..22).step_by(3) {
            let seconds = pick(at, &[0.0, 1e-6, 1.0, 30.0, 47.0, 172_800.0]);
            let (offered, capacity) = (pick(at + 1, &rates), pick(at + 2, &rates));
            let toll = backlog.advance(seconds, offered, capacity, &limits);
            (elapsed, sent, failed) =
                (elapsed + seconds, sent + offered * seconds, failed + toll.failed);
            let is_bounded = (0.0..=elapsed * 1.001 + 1e-6).contains(&toll.longest_wait)
                && (0.0..=sent * 1.001).contains(&(failed + backlog.messages()))
                && toll.drained_after.is_none_or(|after| after <= seconds * 1.001);
            assert!(is_bounded, "case {case}: {toll:?} after {elapsed} s and {sent} sent");
        }
    }
}
