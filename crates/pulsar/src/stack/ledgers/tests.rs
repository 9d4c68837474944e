use rollcast_engine::{Draws, Queue, Rank};
use rollcast_rollout::{NativeReader, NativeSettings};

use super::*;
use crate::settings::Release;
use crate::stack::bookies::tests::session;
use crate::stack::bookies::{self, Input};

const BROKER: ProcessId = ProcessId(0);
const BUNDLE: BundleId = BundleId(0);

#[derive(Clone, Copy)]
enum Event {
    Bookie(Input),
    Store(bool),
    Crash,
    Unload,
    Load,
    Retry(u32),
    Split,
    Configure(Quorums),
    Wake(Alarm),
}

struct Cluster {
    bookies: Bookies,
    conf: LedgerConf,
    store_is_up: bool,
    separate_session: bool,
    now: Time,
}

impl Surroundings for Cluster {
    fn bookies(&self) -> &Bookies {
        &self.bookies
    }

    fn conf(&self, _: ProcessId) -> &LedgerConf {
        &self.conf
    }

    fn reaches_store(&self, _: ProcessId) -> bool {
        self.store_is_up
    }

    fn next_attempt(&self, _: ProcessId) -> Time {
        self.now + Span::from_secs(1)
    }
}

fn cluster(bookies: usize, [ensemble, write, ack]: [u8; 3]) -> Cluster {
    let defaults = LedgerConf::read(&mut NativeReader::new("", &NativeSettings::default()));
    Cluster {
        bookies: Bookies::settled(std::iter::repeat_n(session(), bookies)),
        conf: LedgerConf { quorums: Quorums { ensemble, write, ack }, ..defaults.unwrap() },
        store_is_up: true,
        separate_session: true,
        now: Time::ZERO,
    }
}

fn stop(bookie: u32) -> Event {
    Event::Bookie(Input::Stop(ProcessId(bookie), Span::ZERO))
}

fn start(bookie: u32) -> Event {
    Event::Bookie(Input::Start {
        process: ProcessId(10 + bookie),
        bookie: BookieId(bookie),
        session: session(),
        startup: Span::ZERO,
        journal_replay: Span::ZERO,
    })
}

const KILL: Event = Event::Bookie(Input::Kill(ProcessId(0)));
const FREEZE: Event = Event::Bookie(Input::Silence(ProcessId(0)));

/// Plays `events` on one topic that lies on the first bookies. Returns the whole seconds at which
/// its stall changed.
fn play(cluster: Cluster, rate: f64, events: &[(i64, Event)]) -> Vec<(i64, Option<Stall>)> {
    let first = Vec::from_iter(0..cluster.conf.quorums.ensemble.into());
    play_on(cluster, Topics { key: 0, count: 1, rate }, &[&first], events).stalls
}

struct Played {
    ledgers: Ledgers,
    stalls: Vec<(i64, Option<Stall>)>,
    /// The ensemble changes and the quarantines.
    news: Vec<Output>,
}

fn play_on(
    mut cluster: Cluster,
    topics: Topics,
    ensembles: &[&[u32]],
    events: &[(i64, Event)],
) -> Played {
    let rules = Rules {
        separate_session: cluster.separate_session,
        slow_write: Timing::fixed(Span::from_secs(8)),
        backoff: Backoff::standard(Release::V4),
    };
    let mut ledgers = Ledgers::new(rules, Draws::new(1, 0).stream("test"));
    let given =
        Vec::from_iter(ensembles.iter().map(|ids| ids.iter().copied().map(BookieId).collect()));
    let mut news = Vec::new();
    let (mut queue, mut out, mut stalls) = (Queue::default(), Vec::new(), vec![(0, None)]);
    let turn = &mut Turn { now: Time::ZERO, around: &cluster, out: &mut out };
    ledgers.add(topics, Some(BROKER), &given, turn);
    events.iter().for_each(|&(secs, event)| queue.push(Time::from_secs(secs), Rank(0), event));
    while let Some((now, event)) = queue.pop() {
        let mut said = Vec::new();
        cluster.now = now;
        match event {
            Event::Bookie(input) => cluster.bookies.handle(now, input, &mut said),
            Event::Configure(quorums) => cluster.conf.quorums = quorums,
            Event::Store(is_up) => cluster.store_is_up = is_up,
            _ => {}
        }
        let turn = &mut Turn { now, around: &cluster, out: &mut out };
        match event {
            Event::Store(_) => ledgers.store_changed(turn),
            Event::Crash => ledgers.unload(BUNDLE, false, turn.out),
            Event::Unload => ledgers.unload(BUNDLE, true, turn.out),
            Event::Load => ledgers.load(BUNDLE, BROKER, turn),
            Event::Retry(failures) => ledgers.retry(BUNDLE, failures, turn),
            Event::Wake(alarm) => ledgers.wake(alarm, turn),
            Event::Split => ledgers.split(BUNDLE, [(100, 2), (200, 6)]),
            Event::Bookie(_) | Event::Configure(_) => {}
        }
        for output in said {
            match output {
                bookies::Output::Changed(bookie) => ledgers.bookie_changed(bookie, turn),
                bookies::Output::Remind(at, alarm) | bookies::Output::RemindIn(_, at, alarm) => {
                    queue.push(at, Rank(0), Event::Bookie(Input::Wake(alarm)));
                }
                _ => {}
            }
        }
        for output in out.drain(..) {
            match output {
                Output::Remind(at, alarm) => queue.push(at, Rank(0), Event::Wake(alarm)),
                Output::Changed(_) => {
                    stalls.push((now.as_secs_f64() as i64, ledgers.stalls(BUNDLE).reason));
                }
                _ => news.push(output),
            }
        }
    }
    stalls.dedup_by_key(|(_, stall)| *stall);
    Played { ledgers, stalls: stalls.split_off(1), news }
}

const THAW: Event = Event::Bookie(Input::Thaw(ProcessId(0)));
const SILENT: Option<Stall> = Some(Stall::SilentBookie);
const METADATA: Option<Stall> = Some(Stall::Metadata);
const TOO_FEW: Option<Stall> = Some(Stall::TooFewBookies);

#[test]
fn a_spare_bookie_takes_the_place_of_one_that_stops() {
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &[(10, stop(0))]), []);
}

#[test]
fn with_no_spare_writes_stop_until_the_bookie_is_listed_again() {
    let restart = [(10, stop(0)), (25, start(0))];
    assert_eq!(play(cluster(3, [3, 3, 2]), 5.0, &restart), [(10, TOO_FEW), (25, None)]);
    assert_eq!(play(cluster(3, [3, 3, 2]), 0.0, &restart), []);
}

#[test]
fn a_delayed_ensemble_change_writes_on_with_the_ack_quorum() {
    let mut cluster = cluster(3, [3, 3, 2]);
    cluster.conf.delays_ensemble_change = true;
    let events = [(10, stop(0)), (20, stop(1)), (30, start(0)), (40, start(1))];
    assert_eq!(play(cluster, 5.0, &events), [(20, TOO_FEW), (40, None)]);
}

#[test]
fn a_dead_bookie_that_is_still_listed_lets_writes_through_only_with_a_copy_to_spare() {
    let restart = [(10, KILL), (20, start(0))];
    assert_eq!(play(cluster(2, [2, 2, 2]), 5.0, &restart), [(10, TOO_FEW), (42, None)]);
    assert_eq!(
        play(cluster(3, [3, 3, 2]), 5.0, &restart),
        [(10, TOO_FEW), (18, None), (26, TOO_FEW), (34, None)]
    );
}

#[test]
fn a_silent_bookie_holds_writes_until_their_timeout_unless_a_copy_is_to_spare() {
    let silent = Some(Stall::SilentBookie);
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &[(10, FREEZE)]), [(10, silent), (40, None)]);
    assert_eq!(play(cluster(4, [3, 3, 2]), 5.0, &[(10, FREEZE)]), []);
    let pause = [(10, FREEZE), (15, THAW)];
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &pause), [(10, silent), (15, None)]);
}

#[test]
fn an_ensemble_change_that_meets_a_failed_connection_waits_for_its_retry() {
    let outage = |back| [(9, Event::Store(false)), (10, stop(0)), (back, Event::Store(true))];
    let ends = [10, 13, 25].map(|back| play(cluster(3, [2, 2, 2]), 5.0, &outage(back))[1].0);
    assert_eq!(ends, [10, 21, 32]);
}

#[test]
fn only_a_crashed_brokers_ledger_needs_its_bookies_to_load() {
    let events = |end| [(5, end), (6, stop(0)), (10, Event::Load), (20, start(0))];
    assert_eq!(play(cluster(3, [2, 2, 1]), 5.0, &events(Event::Unload)), []);
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &events(Event::Crash)), []);
    assert_eq!(
        play(cluster(3, [2, 2, 1]), 5.0, &events(Event::Crash)),
        [(10, Some(Stall::Recovery)), (22, None)]
    );
}

#[test]
fn a_failed_recovery_is_tried_again_on_the_producers_backoff() {
    let events = [
        (5, Event::Crash),
        (6, stop(0)),
        (10, Event::Load),
        (10, Event::Retry(12)),
        (20, start(0)),
    ];
    let stalls = play(cluster(3, [2, 2, 1]), 5.0, &events);
    assert!(matches!(stalls[..], [(10, Some(Stall::Recovery)), (64..=70, None)]), "{stalls:?}");
}

#[test]
fn recovery_waits_for_a_silent_bookie_that_a_write_needs() {
    let (crash, silent) =
        ([(5, Event::Crash), (6, FREEZE), (40, Event::Load)], Some(Stall::SilentBookie));
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &crash), [(40, silent), (70, None)]);
    assert_eq!(play(cluster(4, [3, 3, 2]), 5.0, &crash), []);
    let thawed = [&crash[..], &[(50, THAW)]].concat();
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &thawed), [(40, silent), (50, None)]);
}

#[test]
fn a_silent_bookie_counts_as_away_for_recovery_and_others_do_not_restart_its_timeout() {
    let crash = |last| [(5, Event::Crash), (6, FREEZE), (40, Event::Load), (50, last)];
    assert_eq!(play(cluster(3, [2, 2, 1]), 5.0, &crash(THAW))[0], (40, Some(Stall::Recovery)));
    assert_eq!(play(cluster(4, [2, 2, 2]), 5.0, &crash(stop(3))), [(40, SILENT), (70, None)]);
}

#[test]
fn a_delayed_ensemble_change_outlasts_a_silent_bookies_timeouts() {
    let frozen = |delays| {
        let mut cluster = cluster(3, [3, 3, 2]);
        cluster.conf.delays_ensemble_change = delays;
        play(cluster, 5.0, &[(10, FREEZE)]).len()
    };
    assert_eq!([frozen(true), frozen(false)], [0, 1]);
}

#[test]
fn replacing_a_bookie_that_refuses_leaves_a_silent_one_in_place() {
    let events = [(10, FREEZE), (15, stop(1))];
    assert_eq!(play(cluster(20, [3, 3, 3]), 5.0, &events), [(10, SILENT), (40, None)]);
}

#[test]
fn a_new_ledger_can_get_a_silent_bookie_that_is_still_listed() {
    let events = [(5, Event::Unload), (10, FREEZE), (12, Event::Load), (20, THAW)];
    assert_eq!(play(cluster(2, [2, 2, 2]), 5.0, &events), [(12, SILENT), (20, None)]);
}

#[test]
fn a_new_ledger_has_its_brokers_quorums() {
    let wider = Event::Configure(Quorums { ensemble: 3, write: 3, ack: 3 });
    let events = [(1, wider), (5, Event::Unload), (6, Event::Load), (10, FREEZE), (20, THAW)];
    assert_eq!(play(cluster(3, [2, 2, 1]), 5.0, &events), [(10, SILENT), (20, None)]);
}

#[test]
fn a_new_ledger_needs_the_store_and_waits_for_its_own_retry() {
    let outage = [(9, Event::Store(false)), (10, stop(0)), (16, Event::Store(true))];
    let events = [&outage[..], &[(12, Event::Unload), (14, Event::Load)]].concat();
    assert_eq!(
        play(cluster(3, [2, 2, 2]), 5.0, &events),
        [(10, METADATA), (12, None), (14, METADATA), (25, None)]
    );
}

#[test]
fn a_bundle_that_was_split_writes_no_more() {
    assert_eq!(play(cluster(2, [2, 2, 2]), 5.0, &[(5, Event::Split), (10, stop(0))]), []);
}

const EIGHT_TOPICS: Topics = Topics { key: 0, count: 8, rate: 40.0 };

#[test]
fn only_the_ledgers_on_a_silent_bookie_stall_and_only_until_they_leave_it() {
    let ensembles: [&[u32]; 4] = [&[0, 1], &[1, 2], &[2, 0], &[2, 1]];
    let standing = |events: &[(i64, Event)]| {
        let cluster = Cluster { separate_session: false, ..cluster(3, [2, 2, 2]) };
        let Played { ledgers, .. } = play_on(cluster, EIGHT_TOPICS, &ensembles, events);
        let stalls = ledgers.stalls(BUNDLE);
        (stalls.stalled, stalls.share(), ledgers.is_at_rest(BUNDLE), ledgers.is_troubled())
    };
    // With the store away, no ledger can leave the bookie.
    let events = [(5, Event::Store(false)), (10, FREEZE), (200, Event::Store(true))];
    assert_eq!(standing(&events[..2]), (0b0101, 0.5, false, true));
    assert_eq!(standing(&events), (0, 0.0, true, false));
}

#[test]
fn each_ledger_stands_for_its_part_of_the_topics_and_a_split_divides_it() {
    let play =
        |events: &[_]| play_on(cluster(3, [2, 2, 2]), EIGHT_TOPICS, &[&[0, 1], &[1, 2]], events);
    assert_eq!(play(&[(10, stop(0))]).news, [Output::EnsembleChanged(4.0)]);

    let Played { ledgers, .. } = play(&[(5, Event::Split)]);
    let parts = [1, 2].into_iter().flat_map(|bundle| ledgers.of(BundleId(bundle)));
    let parts = parts.map(|id| ledgers.all[id]).map(|at| (at.bundle.0, at.key, at.topics, at.rate));
    let expected =
        [(1, 100, 1.0, 5.0), (1, 101, 1.0, 5.0), (2, 200, 3.0, 15.0), (2, 201, 3.0, 15.0)];
    assert_eq!(Vec::from_iter(parts), expected);
}

#[test]
fn enough_writes_that_time_out_quarantine_the_silent_bookie_alone() {
    let quarantined = |rate| {
        let topic = Topics { key: 0, count: 1, rate };
        play_on(cluster(3, [2, 2, 2]), topic, &[&[0, 1]], &[(10, FREEZE)])
            .news
            .into_iter()
            .filter(|news| matches!(news, Output::Quarantined(..)))
            .collect::<Vec<_>>()
    };
    // The threshold is 5 errors, and writes pile up for the 30 s of the timeout.
    assert_eq!(quarantined(0.1), []);
    assert_eq!(quarantined(0.2), [Output::Quarantined(BROKER, BookieId(0))]);
}

#[test]
fn a_delayed_ensemble_change_comes_at_the_timeout_once_the_ack_quorum_is_short() {
    let mut cluster = cluster(3, [2, 2, 2]);
    cluster.conf.delays_ensemble_change = true;
    assert_eq!(play(cluster, 5.0, &[(10, FREEZE)]), [(10, SILENT), (40, None)]);
}

#[test]
fn a_ledger_that_was_never_recovered_stays_open_through_a_clean_unload() {
    let moved_on = [(5, Event::Crash), (6, stop(0)), (10, Event::Load), (12, Event::Unload)];
    let events = [&moved_on[..], &[(14, Event::Load), (20, start(0))]].concat();
    let stalls = play(cluster(3, [2, 2, 1]), 5.0, &events);
    assert_eq!(stalls[1..3], [(12, None), (14, Some(Stall::Recovery))]);
}

#[test]
fn the_timeout_of_an_earlier_silence_does_not_end_a_later_one() {
    let events = [(10, FREEZE), (15, THAW), (30, FREEZE)];
    assert_eq!(play(cluster(3, [2, 2, 2]), 5.0, &events)[2..], [(30, SILENT), (60, None)]);
}

#[test]
fn on_the_brokers_own_session_a_metadata_write_goes_on_as_soon_as_the_store_is_back() {
    let mut cluster = cluster(3, [2, 2, 2]);
    cluster.separate_session = false;
    let outage = [(9, Event::Store(false)), (10, stop(0)), (13, Event::Store(true))];
    assert_eq!(play(cluster, 5.0, &outage), [(10, METADATA), (13, None)]);
}

#[test]
fn each_new_ledger_of_a_topic_picks_its_bookies_afresh() {
    let first_bookie_after = |loads: i64| {
        let events =
            Vec::from_iter((0..loads).flat_map(|at| [(at, Event::Unload), (at, Event::Load)]));
        let Played { ledgers, .. } =
            play_on(cluster(9, [2, 2, 2]), EIGHT_TOPICS, &[&[0, 1]], &events);
        ledgers.all[LedgerId(0)].ensemble.iter().next()
    };
    assert!((2..9).any(|loads| first_bookie_after(loads) != first_bookie_after(1)));
}

#[test]
fn with_more_dead_bookies_than_copies_to_spare_no_write_gets_through() {
    let events = [(10, KILL), (10, Event::Bookie(Input::Kill(ProcessId(1))))];
    assert_eq!(play(cluster(5, [5, 5, 4]), 5.0, &events), [(10, TOO_FEW)]);
}
