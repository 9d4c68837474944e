//! One partition on three brokers, which takes 100 records a second. The test is its controller.

use rollcast_engine::Ticker;

use super::*;
use crate::cluster::peer::Port;

const RULES: Rules = Rules {
    min_isr: 2,
    unclean_election: false,
    lag_time: Span::from_secs(30),
    strict_min_isr: true,
};
const FETCH_CYCLE: Span = Span::from_millis(100);

struct Bench {
    partition: Partition,
    peers: Peers,
    now: Time,
    has_controller: bool,
    /// Records a second, below the watermark and at it.
    speeds: [f64; 2],
    /// Of the 100, those with `acks=1`.
    unreplicated: f64,
}

fn at(seconds: f64) -> Time {
    Time::ZERO + Span::from_secs_f64(seconds)
}

impl Bench {
    /// Ten seconds in, with broker 0 leading.
    fn new(rules: Rules) -> Self {
        let peer = Peer {
            port: Port::Open,
            fetches: true,
            is_eligible: true,
            rejoins_from: Time::ZERO,
            isr_check: Ticker::new(Time::ZERO, Span::from_secs(15)),
            fetch_cycle: FETCH_CYCLE,
        };
        let mut bench = Self {
            partition: Partition::new(&[0, 1, 2], 0, rules),
            peers: [peer; 3].into_iter().collect(),
            now: Time::ZERO,
            has_controller: true,
            speeds: [600.0; 2],
            unreplicated: 0.0,
        };
        bench.settle();
        assert!(bench.until(10.0).is_empty(), "a healthy partition needs no event");
        bench
    }

    fn settle(&mut self) -> String {
        let Self { partition, peers, now, .. } = self;
        let speed = |_, is_below: bool| self.speeds[usize::from(!is_below)];
        partition.settle(*now, peers, self.has_controller, speed, |_| FETCH_CYCLE);
        if partition.leader().is_some_and(|leader| peers[leader].serves()) {
            partition.produce(0.0, 100.0, self.unreplicated);
        }
        let isr = partition.replicas.iter().filter(|replica| replica.in_sync);
        let isr: Vec<u32> = isr.map(|replica| replica.broker.0).collect();
        format!("{:.1} s: {isr:?} {:?}", (*now - Time::ZERO).as_secs_f64(), partition.health(*now))
    }

    /// The ISR and the health after each event that it asks for.
    fn until(&mut self, seconds: f64) -> Vec<String> {
        let mut story = Vec::new();
        loop {
            let next = self.partition.next_change(self.now, &self.peers);
            self.now = next.min(at(seconds));
            self.partition.advance(self.now);
            if next > self.now {
                return story;
            }
            story.push(self.settle());
            assert!(story.len() < 20, "it never rests: {story:?}");
        }
    }

    fn set(&mut self, broker: u32, port: Port, is_eligible: bool) -> String {
        let peer = &mut self.peers[NodeId(broker)];
        (peer.port, peer.fetches, peer.is_eligible) = (port, port == Port::Open, is_eligible);
        self.settle()
    }

    /// It dies, and the controller has yet to notice.
    fn kill(&mut self, broker: u32) -> String {
        self.set(broker, Port::Closed, true)
    }

    fn fence(&mut self, broker: u32) -> String {
        self.partition.expel(NodeId(broker));
        self.set(broker, Port::Closed, false)
    }

    fn start(&mut self, broker: u32) -> String {
        self.set(broker, Port::Open, true)
    }

    fn elect(&mut self, preferred: bool) -> Option<Truncation> {
        self.partition.elect(self.now, preferred, &self.peers, |_| FETCH_CYCLE)
    }

    /// The watermark and the log's end.
    fn offsets(&self) -> [f64; 2] {
        [self.partition.watermark, self.partition.end].map(f64::round)
    }
}

const MOVED: Truncation =
    Truncation { unreplicated: 0.0, committed: 0.0, is_unclean: false, has_moved: true };

#[test]
fn a_dead_follower_holds_the_watermark_until_the_first_check_after_the_lag_time() {
    let mut bench = Bench::new(RULES);
    assert_eq!(bench.kill(2), "10.0 s: [0, 1, 2] AwaitsDeadFollower");
    assert!(bench.until(44.0).is_empty());
    assert_eq!(bench.settle(), "44.0 s: [0, 1, 2] AwaitsDeadFollower");
    assert_eq!(bench.offsets(), [1000.0, 4400.0]);

    assert_eq!(bench.until(50.0), ["45.0 s: [0, 1] Healthy"]);
    assert_eq!(bench.offsets(), [5000.0, 5000.0]);
}

#[test]
fn with_no_controller_nobody_leaves_or_joins_the_isr() {
    let mut bench = Bench::new(RULES);
    bench.fence(1);
    bench.has_controller = false;
    bench.kill(2);
    assert_eq!(bench.until(60.0), ["45.0 s: [0, 2] AwaitsDeadFollower"]);
    bench.start(1);
    bench.until(100.0);
    assert_eq!(bench.settle(), "100.0 s: [0, 2] AwaitsDeadFollower");

    bench.has_controller = true;
    assert_eq!(bench.settle(), "100.0 s: [0, 1] Healthy");
}

#[test]
fn a_late_return_copies_its_backlog_against_the_inflow_and_holds_nobody_up() {
    let mut bench = Bench::new(RULES);
    assert_eq!(bench.fence(2), "10.0 s: [0, 1] Healthy");
    assert!(bench.until(60.0).is_empty());
    assert_eq!(bench.start(2), "60.0 s: [0, 1] Healthy");
    assert_eq!(bench.partition.replicas.iter().position(Replica::is_copying), Some(2));

    // 5,000 records, at 600 less 100 a second.
    assert_eq!(bench.until(100.0), ["70.0 s: [0, 1, 2] Healthy"]);
}

#[test]
fn a_follower_that_has_caught_up_joins_once_it_is_unfenced_and_its_leader_has_heard() {
    let mut bench = Bench::new(RULES);
    bench.fence(2);
    bench.until(60.0);
    bench.set(2, Port::Open, false);
    assert_eq!(bench.until(75.0), ["70.0 s: [0, 1] Healthy"]);

    bench.peers[NodeId(2)].rejoins_from = at(76.0);
    assert_eq!(bench.start(2), "75.0 s: [0, 1] Healthy");
    assert_eq!(bench.until(100.0), ["76.0 s: [0, 1, 2] Healthy"]);
}

#[test]
fn a_return_within_the_lag_time_stops_the_watermark_until_it_is_reached() {
    let mut bench = Bench::new(RULES);
    bench.speeds = [500.0, 200.0];
    bench.fence(2);
    bench.until(20.0);
    assert_eq!(bench.start(2), "20.0 s: [0, 1] AwaitsCatchUp");

    assert_eq!(bench.until(23.0), ["22.0 s: [0, 1, 2] Trailing"]);
    assert_eq!(bench.offsets(), [2200.0, 2300.0]);
    assert_eq!(bench.until(60.0), ["24.0 s: [0, 1, 2] Healthy"]);
}

#[test]
fn a_slow_return_is_awaited_only_until_the_lag_time_is_up() {
    let mut bench = Bench::new(RULES);
    bench.speeds = [20.0; 2];
    bench.fence(2);
    bench.until(20.0);
    bench.start(2);
    assert_eq!(bench.until(500.0), ["40.0 s: [0, 1] Healthy"]);
}

#[test]
fn a_follower_that_copies_nothing_is_not_trailing_but_stuck() {
    let mut bench = Bench::new(RULES);
    bench.speeds = [0.0; 2];
    bench.kill(2);
    bench.until(12.0);
    assert_eq!(bench.start(2), "12.0 s: [0, 1, 2] AwaitsCatchUp");
}

#[test]
fn a_newcomer_chases_a_watermark_that_moves_at_the_pace_of_the_slowest_member() {
    let mut bench = Bench::new(Rules { min_isr: 1, ..RULES });
    bench.speeds = [550.0, 50.0];
    bench.fence(2);
    bench.until(58.0);
    bench.kill(1);
    bench.until(60.0);
    bench.start(1);
    assert_eq!(bench.start(2), "60.0 s: [0, 1] Trailing");

    // 4,800 records, at 550 less 50 a second.
    assert_eq!(bench.until(80.0), ["69.6 s: [0, 1, 2] Trailing"]);
}

#[test]
fn under_min_isr_the_watermark_stops_from_kafka_3_7_and_so_is_sooner_reached() {
    for (strict_min_isr, watermark, rejoins) in
        [(true, 2000.0, "61.7 s: [0, 2] Trailing"), (false, 6000.0, "70.0 s: [0, 2] Healthy")]
    {
        let mut bench = Bench::new(Rules { strict_min_isr, ..RULES });
        bench.fence(2);
        bench.until(20.0);
        assert_eq!(bench.fence(1), "20.0 s: [0] UnderMinIsr");
        bench.until(60.0);
        assert_eq!(bench.offsets(), [watermark, 6000.0]);

        bench.start(2);
        assert_eq!(bench.until(100.0)[0], rejoins);
    }
}

#[test]
fn a_burst_is_committed_at_once_only_if_every_follower_keeps_up() {
    let mut bench = Bench::new(RULES);
    bench.partition.produce(500.0, 100.0, 0.0);
    assert_eq!(bench.offsets(), [1500.0, 1500.0]);
    bench.kill(2);
    bench.partition.produce(500.0, 100.0, 0.0);
    assert_eq!(bench.offsets(), [1500.0, 2000.0]);
}

#[test]
fn the_lead_passes_in_order_and_returns_only_by_a_preferred_election() {
    let mut bench = Bench::new(RULES);
    let standing = |bench: &Bench| {
        let Bench { partition, peers, .. } = bench;
        (partition.has_preferred_leader(), partition.can_return_to_preferred(peers))
    };
    assert_eq!((bench.elect(true), standing(&bench)), (None, (true, false)));

    bench.fence(0);
    assert_eq!((bench.elect(false), bench.partition.leader()), (Some(MOVED), Some(NodeId(1))));
    assert_eq!(bench.partition.isr_size(), 2);
    bench.settle();
    bench.until(60.0);
    bench.start(0);
    assert_eq!((bench.elect(true), standing(&bench)), (None, (false, false)));

    assert_eq!(bench.until(80.0), ["70.0 s: [0, 1, 2] Healthy"]);
    bench.set(0, Port::Open, false);
    assert_eq!((bench.elect(true), standing(&bench)), (None, (false, false)));
    bench.start(0);
    assert_eq!((bench.elect(false), standing(&bench)), (None, (false, true)));
    assert_eq!((bench.elect(true), standing(&bench)), (Some(MOVED), (true, false)));
}

#[test]
fn a_new_leader_lacks_the_last_fetch_of_records_that_waited_for_no_follower() {
    let mut bench = Bench::new(RULES);
    bench.unreplicated = 40.0;
    bench.settle();
    bench.fence(0);
    assert!(bench.until(19.0).is_empty());
    assert_eq!(bench.offsets(), [996.0, 1000.0]);

    assert_eq!(bench.elect(false), Some(Truncation { unreplicated: 4.0, ..MOVED }));
    assert_eq!(bench.offsets(), [996.0, 996.0]);
}

#[test]
fn the_last_member_of_the_isr_stays_in_it_and_leads_again_with_its_whole_log() {
    let mut bench = Bench::new(RULES);
    bench.unreplicated = 40.0;
    bench.fence(1);
    bench.fence(2);
    bench.until(20.0);
    assert_eq!(bench.fence(0), "20.0 s: [0] UnderMinIsr");
    bench.start(1);
    assert_eq!((bench.elect(false), bench.partition.leader()), (None, None));

    bench.start(0);
    assert_eq!(bench.elect(false), Some(Truncation { has_moved: false, ..MOVED }));
    assert_eq!(bench.offsets(), [1000.0, 2000.0]);
    // A follower is at the watermark already, but must reach the start of the new epoch too.
    assert_eq!(bench.settle(), "20.0 s: [0] UnderMinIsr");
    assert_eq!(bench.until(60.0), ["21.7 s: [0, 1] Trailing", "22.0 s: [0, 1] Healthy"]);
}

#[test]
fn an_unclean_election_loses_committed_records_and_leaves_the_leader_alone_in_the_isr() {
    let mut bench = Bench::new(Rules { unclean_election: true, ..RULES });
    bench.fence(2);
    bench.until(20.0);
    bench.fence(1);
    bench.until(25.0);
    bench.fence(0);
    bench.start(2);

    let lost = Truncation { unreplicated: 500.0, committed: 1000.0, is_unclean: true, ..MOVED };
    assert_eq!(bench.elect(false), Some(lost));
    assert_eq!(bench.settle(), "25.0 s: [2] UnderMinIsr");
    assert_eq!(bench.offsets(), [1000.0, 1000.0]);
}

#[test]
fn a_broker_with_an_empty_disk_copies_all_that_is_retained() {
    let mut bench = Bench::new(RULES);
    bench.fence(2);
    bench.until(60.0);
    bench.partition.wipe(NodeId(2), 20_000.0);
    bench.start(2);
    assert_eq!(bench.until(200.0), ["100.0 s: [0, 1, 2] Healthy"]);
}

#[test]
fn followers_that_asked_too_early_hold_the_watermark_while_they_back_off() {
    let mut bench = Bench::new(RULES);
    bench.partition.back_off(at(11.0));
    assert_eq!(bench.settle(), "10.0 s: [0, 1, 2] AwaitsBackoff");
    assert_eq!(bench.until(20.0), ["11.0 s: [0, 1, 2] Trailing", "11.2 s: [0, 1, 2] Healthy"]);

    bench.partition.back_off(at(21.0));
    bench.kill(2);
    assert_eq!(bench.until(21.0), ["21.0 s: [0, 1, 2] AwaitsDeadFollower"]);
}

#[test]
fn strimzi_holds_back_a_broker_that_the_min_isr_needs_unless_there_is_never_one_to_spare() {
    for (min_isr, fenced, needed) in
        [(2, 0, vec![]), (2, 1, vec![1, 2]), (2, 2, vec![0, 1, 2]), (3, 0, vec![]), (3, 1, vec![])]
    {
        let mut partition = Partition::new(&[0, 1, 2], 2, Rules { min_isr, ..RULES });
        (0..fenced).for_each(|broker| partition.expel(NodeId(broker)));
        let found: Vec<u32> = (0..4).filter(|&broker| partition.needs(NodeId(broker))).collect();
        assert_eq!(found, needed, "min ISR {min_isr}, {fenced} fenced");
    }
}
