use rollcast_engine::{Draws, Queue, Rank};

use super::*;

const BROKER: ProcessId = ProcessId(0);
const ZOOKEEPER: Rules = Rules::ZooKeeper { tick: Span::from_secs(2) };
const EXPIRED: Output = Output::Ended { process: BROKER, expired: true };

fn at(secs: i64) -> Time {
    Time::from_secs(secs)
}

/// Plays `inputs` against one session of 30 s, and returns what the store said, with when.
fn play(rules: Rules, run: u64, inputs: &[(i64, Input)]) -> Vec<(f64, Output)> {
    let luck = Draws::new(1, run).stream("test");
    let (mut store, mut queue) = (Store::new(rules, luck.at(0, 0)), Queue::default());
    queue.push(at(0), Rank(0), Input::Open(BROKER, Span::from_secs(30), luck.at(1, 0)));
    inputs.iter().for_each(|&(secs, input)| queue.push(at(secs), Rank(0), input));
    let mut said = Vec::new();
    while let Some((now, input)) = queue.pop() {
        let mut out = Vec::new();
        store.handle(now, input, &mut out);
        for output in out {
            match output {
                Output::Remind(time, alarm) => queue.push(time, Rank(0), Input::Wake(alarm)),
                Output::Changed => {}
                _ => said.push((now.as_secs_f64(), output)),
            }
        }
    }
    assert!(!store.is_troubled(queue.now()));
    said
}

fn outputs(said: &[(f64, Output)]) -> Vec<Output> {
    said.iter().map(|&(_, output)| output).collect()
}

fn expiry_range(rules: Rules, inputs: &[(i64, Input)]) -> (f64, f64) {
    let expiries = (0..500).map(|run| match play(rules, run, inputs)[..] {
        [(time, EXPIRED)] => time,
        ref other => panic!("{other:?}"),
    });
    let (least, most) =
        expiries.fold((f64::MAX, 0.0), |(least, most), time| (time.min(least), time.max(most)));
    (least.round(), most.round())
}

#[test]
fn a_killed_brokers_session_runs_from_its_last_probe() {
    let killed = [(100, Input::Silence(BROKER))];
    assert_eq!(expiry_range(ZOOKEEPER, &killed), (128.0, 132.0));
    assert_eq!(expiry_range(Rules::Oxia, &killed), (127.0, 130.0));
}

#[test]
fn zookeeper_clamps_the_timeout_and_oxia_does_not() {
    let secs = Span::from_secs;
    assert_eq!([1, 10, 60].map(|asked| ZOOKEEPER.negotiate(secs(asked))), [4, 10, 40].map(secs));
    assert_eq!(Rules::Oxia.negotiate(secs(60)), secs(60));
}

#[test]
fn a_closed_session_ends_at_once_unless_the_store_is_away() {
    let closed = Output::Ended { process: BROKER, expired: false };
    assert_eq!(play(ZOOKEEPER, 0, &[(5, Input::Close(BROKER))]), [(5.0, closed)]);
    let during_outage = [(4, Input::Outage(at(10))), (5, Input::Close(BROKER))];
    assert_eq!(expiry_range(ZOOKEEPER, &during_outage), (40.0, 42.0));
}

#[test]
fn a_short_pause_is_survived_and_a_long_one_is_not() {
    let pause = |secs: i64| [(100, Input::Silence(BROKER)), (100 + secs, Input::Resume(BROKER))];
    assert_eq!(play(ZOOKEEPER, 0, &pause(25)), []);
    assert_eq!(
        outputs(&play(ZOOKEEPER, 0, &pause(35))),
        [EXPIRED, Output::Lost(BROKER), Output::Restored(BROKER)]
    );
    assert_eq!(outputs(&play(Rules::Oxia, 0, &pause(35))), [EXPIRED, Output::Restored(BROKER)]);
}

#[test]
fn losing_quorum_expires_nothing_and_extends_a_dead_brokers_session() {
    let said = play(ZOOKEEPER, 0, &[(10, Input::Outage(at(200)))]);
    assert_eq!(outputs(&said), [Output::Lost(BROKER), Output::Restored(BROKER)]);
    assert!((35.0..=37.0).contains(&said[0].0) && said[1].0 == 200.0, "{said:?}");
    assert_eq!(play(ZOOKEEPER, 0, &[(10, Input::Outage(at(30)))]), []);

    let dead = [(0, Input::Silence(BROKER)), (20, Input::Outage(at(50)))];
    assert_eq!(expiry_range(ZOOKEEPER, &dead), (80.0, 82.0));
}

#[test]
fn overlapping_outages_last_until_the_later_one_ends() {
    let outages = [(0, Input::Outage(at(100))), (10, Input::Outage(at(20)))];
    assert_eq!(play(ZOOKEEPER, 0, &outages).last(), Some(&(100.0, Output::Restored(BROKER))));
}

#[test]
fn a_broker_that_cannot_reach_a_working_store_does_expire() {
    let said = play(ZOOKEEPER, 0, &[(10, Input::CutOff(BROKER, at(70)))]);
    assert_eq!(outputs(&said), [Output::Lost(BROKER), EXPIRED, Output::Restored(BROKER)]);
    assert_eq!(play(ZOOKEEPER, 0, &[(10, Input::CutOff(BROKER, at(20)))]), []);
}
