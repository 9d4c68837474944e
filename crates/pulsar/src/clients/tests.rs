//! The clients of one bundle, against brokers whose answers the test writes.

use rollcast_engine::{Span, Time};
use rollcast_kube::{AddressId, ProcessId};
use rollcast_ledger::{Cause, Trigger};
use rollcast_rollout::config::RunConfig;
use rollcast_rollout::{Blocks, OwnKeys, Plan, Problem, Run, Surroundings};
use serde_json::{Value, from_value, json};

use super::{Clients, Network, Service};
use crate::bundles::BundleId;
use crate::env::Env;
use crate::message::{Cx, Event, Message, Timer};
use crate::model::{Pulsar, network};
use crate::protocol::{Answer, Request};

const BUNDLE: BundleId = BundleId(0);

fn plan(client: Value) -> Plan<Pulsar> {
    let namespaces = json!([{"name": "shop/orders", "bundles": 1, "msg_rate": 100}]);
    let pulsar = json!({"brokers": 3, "namespaces": namespaces, "client": client});
    let own =
        OwnKeys { faults: vec![], rollout: Default::default(), steps: vec![], phases: vec![] };
    let blocks = |_: &[_]| {
        let main = from_value(pulsar.clone()).unwrap();
        Ok::<_, Problem>(Blocks { kubernetes: Default::default(), main, tiers: Default::default() })
    };
    Plan::build(&from_value::<RunConfig>(json!({})).unwrap(), &own, blocks).unwrap()
}

/// They give every lookup one answer until `until`, and then name the host.
struct Brokers {
    answer: Answer,
    until: Time,
    host: ProcessId,
    /// When each lookup came, in seconds.
    lookups: Vec<f64>,
}

impl Service for Brokers {
    fn answer(
        &mut self,
        request: Request,
        _: BundleId,
        broker: ProcessId,
        env: &mut Env,
    ) -> Answer {
        if let Request::Attach = request {
            return if broker == self.host { Answer::Welcome } else { Answer::Refused };
        }
        self.lookups.push(env.cx.now.as_secs_f64());
        if env.cx.now < self.until { self.answer } else { Answer::Owner(AddressId(self.host.0)) }
    }

    fn enqueue(&mut self, _: f64, _: ProcessId, _: &Cx) -> Option<Span> {
        Some(Span::ZERO)
    }

    fn resume(&self, _: BundleId, _: ProcessId, _: &Env) -> Option<Answer> {
        None
    }

    fn is_leased(&self, _: BundleId) -> bool {
        true
    }

    fn missing(&self, _: BundleId, _: &Env) -> Option<Cause> {
        None
    }
}

struct Rig<'p> {
    around: Surroundings<'p, Pulsar>,
    model: Pulsar,
    brokers: Brokers,
    /// When each cohort was taken back, in seconds. The producers are first.
    back_at: [Option<f64>; 2],
}

impl<'p> Rig<'p> {
    fn new(plan: &'p Plan<Pulsar>) -> Self {
        let mut around = Surroundings::settled(plan, Run::new(1, 0));
        let model = Pulsar::running(1.0, &mut around.context().narrow());
        let host = model.facts.topics.host(BUNDLE).unwrap();
        let brokers = Brokers { answer: Answer::Refused, until: Time::ZERO, host, lookups: vec![] };
        Self { around, model, brokers, back_at: [None; 2] }
    }

    fn answering(mut self, answer: Answer, seconds: i64) -> Self {
        (self.brokers.answer, self.brokers.until) = (answer, Time::from_secs(seconds));
        self
    }

    fn tell(&mut self, news: impl FnOnce(&mut Clients, &mut Brokers, &mut Network)) {
        let (mut cx, model) = (self.around.context(), &mut self.model);
        let cx = &mut cx.narrow();
        news(&mut model.clients, &mut self.brokers, network!(model, cx));
        while let Some(&message) = model.outbox.read() {
            if let Message::Arrived(Some(cohort), _, host) = message {
                self.back_at[usize::from(cohort.kind)] = Some(cx.now.as_secs_f64());
                model.clients.await_topics(cohort, host, network!(model, cx));
            }
        }
        model.clients.account(BUNDLE, &self.brokers, network!(model, cx));
    }

    fn close(&mut self, fences: bool) {
        self.tell(|clients, brokers, net| {
            clients.close(BUNDLE, brokers.host, Trigger::Shutdown, fences, net)
        });
    }

    /// Wakes the clients until they have nothing left to do.
    fn wait(&mut self) {
        while let Some(Event(timer)) = self.around.next_event() {
            if let Timer::Client(id, epoch) = timer {
                self.tell(|clients, brokers, net| clients.wake(id, epoch, brokers, net));
            }
        }
    }

    fn return_times(&mut self) -> [f64; 2] {
        self.wait();
        assert!(!self.model.clients.is_down(BUNDLE));
        self.back_at.map(Option::unwrap)
    }
}

#[test]
fn clients_that_are_closed_back_off_once_and_then_look_the_owner_up() {
    let plan = plan(json!({}));
    let mut rig = Rig::new(&plan);
    rig.close(false);
    assert!(rig.model.clients.is_down(BUNDLE));

    assert!(rig.return_times().iter().all(|&at| at > 0.1));
    let waits = Vec::from_iter(rig.brokers.lookups.iter().map(|at| (at * 10.0).round()));
    assert_eq!(waits, [1.0, 1.0]);
}

#[test]
fn fenced_clients_do_nothing_until_they_are_dismissed() {
    let plan = plan(json!({}));
    let mut rig = Rig::new(&plan);
    rig.close(true);
    rig.wait();
    assert!(rig.model.clients.is_down(BUNDLE) && rig.brokers.lookups.is_empty());

    rig.tell(|clients, brokers, net| clients.dismiss(BUNDLE, brokers.host, None, brokers, net));
    rig.return_times();
    assert_eq!(rig.brokers.lookups.len(), 2);
}

#[test]
fn a_redirect_saves_the_lookup_only_if_the_client_follows_it_and_it_is_right() {
    let lookups = |follows: bool, brokers_off: u32| {
        let plan = plan(json!({"follows_redirects": follows}));
        let mut rig = Rig::new(&plan);
        rig.close(true);
        rig.tell(|clients, brokers, net| {
            let to = AddressId((brokers.host.0 + brokers_off) % 3);
            clients.dismiss(BUNDLE, brokers.host, Some(to), brokers, net)
        });
        rig.return_times();
        rig.brokers.lookups.len()
    };
    assert_eq!([lookups(true, 0), lookups(false, 0), lookups(true, 1)], [0, 2, 2]);
}

#[test]
fn producers_try_once_more_before_their_sends_time_out_and_consumers_do_not() {
    let plan = plan(json!({}));
    let mut rig = Rig::new(&plan).answering(Answer::Refused, 27);
    rig.close(false);

    let [producers, consumers] = rig.return_times();
    assert!((29.0..30.5).contains(&producers), "{producers}");
    assert!((46.0..52.0).contains(&consumers), "{consumers}");
}

#[test]
fn a_lookup_that_gets_no_answer_is_tried_again_after_the_brokers_own_timeout() {
    let plan = plan(json!({}));
    let conf = &plan.running().conf;
    for (answer, timeout) in [
        (Answer::Deferred, conf.channel.in_flight_timeout),
        (Answer::Stalled, conf.session.operation_timeout),
    ] {
        let mut rig = Rig::new(&plan).answering(answer, 1);
        rig.close(false);
        rig.return_times();

        assert_eq!(rig.brokers.lookups.len(), 4);
        let after = rig.brokers.lookups[3] - timeout.as_secs_f64();
        assert!((0.2..0.4).contains(&after), "{answer:?}: {after}");
    }
}

#[test]
fn a_silent_broker_is_noticed_after_one_or_two_keep_alive_periods() {
    let plan = plan(json!({"keepAliveIntervalSeconds": 7}));
    let mut rig = Rig::new(&plan);
    rig.tell(|clients, brokers, net| clients.silence(brokers.host, Trigger::Crash, net));

    for at in rig.return_times() {
        assert!((7.1..14.5).contains(&at), "{at}");
    }
}
