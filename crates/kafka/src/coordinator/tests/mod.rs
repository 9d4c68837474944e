//! The coordinator alone, with the test playing the members.

mod classic;
mod epochs;
mod migration;
mod statics;

use std::collections::BTreeSet;

use rollcast_engine::Draws;
use rollcast_rollout::{NativeReader, NativeSettings};

use super::*;
use crate::config::Client;
use crate::settings::Consumer;

const A: MemberId = MemberId(0);
const B: MemberId = MemberId(1);
const C: MemberId = MemberId(2);
const D: MemberId = MemberId(3);
const COOPERATIVE: (&str, &str) = ("partition.assignment.strategy", "CooperativeStickyAssignor");
const REJOIN: Reply = Reply::Rejected(Refusal::RebalanceInProgress);
const KIP_848: (&str, &str) = ("group.protocol", "consumer");

fn settings(pairs: &[(&str, &str)]) -> NativeSettings {
    NativeSettings(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect())
}

struct Bench {
    coordinator: Coordinator,
    now: Time,
    /// The coordinator is woken only when it asked to be.
    alarms: BTreeSet<Time>,
    /// What it said at the last step, besides replies and alarms.
    said: Vec<Output>,
}

impl Bench {
    /// An empty group on one topic of four partitions, whose log writes take no time.
    fn new(broker: &[(&str, &str)]) -> Self {
        let broker = Broker::read(&mut NativeReader::new("", &settings(broker)), None).unwrap();
        let topics = std::iter::once(0..4).collect();
        Self {
            coordinator: Coordinator::new(Arc::new(broker), Span::ZERO, topics, true),
            now: Time::ZERO,
            alarms: BTreeSet::new(),
            said: Vec::new(),
        }
    }

    /// `A` holds partitions 0 and 1, and `B` 2 and 3. Their instance ids are `a` and `b`, if any.
    fn stable(is_static: bool, consumer: &[(&str, &str)]) -> Self {
        Self::new(&[]).founded(is_static, consumer)
    }

    fn founded(mut self, is_static: bool, consumer: &[(&str, &str)]) -> Self {
        let founder = |member, name: &'static str| {
            (member, self.identity(member, is_static.then_some(name), consumer))
        };
        let founders = vec![founder(A, "a"), founder(B, "b")];
        self.coordinator.establish(founders, draw());
        self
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
            instance: instance.map(Into::into),
            prefix: instance.unwrap_or("member").into(),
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
        self.coordinator.handle(self.now, member, &request);
        self.pass_to(self.now)
    }

    /// A JoinGroup that names partitions, as `held` or only as remembered.
    fn claim(
        &mut self,
        member: MemberId,
        partitions: &[u32],
        held: bool,
    ) -> Vec<(MemberId, Reply)> {
        let generation = self.coordinator.generation();
        let claims = Claims { partitions: partitions.into(), generation, held };
        self.send(member, Request::Join(None, claims))
    }

    fn beat(&mut self, member: MemberId) -> Vec<(MemberId, Reply)> {
        self.send(member, Request::Heartbeat(self.coordinator.generation()))
    }

    /// Every member sends its SyncGroup. Returns their assignments.
    fn sync_all(&mut self) -> Vec<Vec<u32>> {
        for member in self.members() {
            self.send(member, Request::Sync(self.coordinator.generation()));
        }
        let assignment = |member| self.coordinator.assignment(member).unwrap().to_vec();
        self.members().into_iter().map(assignment).collect()
    }

    /// The topic grows to six partitions.
    fn grow(&mut self) {
        self.coordinator.grow(self.now, std::iter::once(0..6).collect(), draw());
        self.pass_to(self.now);
    }

    /// Lets time pass, and returns the replies.
    fn until(&mut self, seconds: f64) -> Vec<(MemberId, Reply)> {
        self.pass_to(Time::ZERO + Span::from_secs_f64(seconds))
    }

    fn pass_to(&mut self, time: Time) -> Vec<(MemberId, Reply)> {
        self.said.clear();
        let mut replies = Vec::new();
        for _ in 0..100 {
            let mut outputs = Mailbox::default();
            if self.coordinator.has_outputs() {
                self.coordinator.take_outputs(&mut outputs);
            }
            assert!(!self.coordinator.has_outputs());
            while let Some(output) = outputs.read().cloned() {
                match output {
                    Output::Reply(member, reply, _) => replies.push((member, reply)),
                    Output::Alarm(at) => {
                        assert!(at >= self.now, "an alarm for the past");
                        self.alarms.insert(at);
                    }
                    other => self.said.push(other),
                }
            }
            let Some(due) = self.alarms.extract_if(..=time, |_| true).next() else {
                self.now = time;
                return replies;
            };
            self.now = due;
            self.coordinator.wake(due);
        }
        panic!("the coordinator never goes back to sleep");
    }

    /// Who was told at the last step that its next heartbeat matters.
    fn told(&self) -> Vec<MemberId> {
        let news = |output: &Output| match *output {
            Output::News(member) | Output::Outdated(member) => Some(member),
            _ => None,
        };
        self.said.iter().filter_map(news).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn members(&self) -> Vec<MemberId> {
        self.coordinator.members().collect()
    }
}

fn joined(generation: i64, members: &[MemberId]) -> Vec<(MemberId, Reply)> {
    members.iter().map(|&member| (member, Reply::Joined(generation))).collect()
}

fn draw() -> Draw {
    Draws::new(0, 0).stream("").at(0, 0)
}

fn offered(member: MemberId, partitions: &[u32]) -> Vec<(MemberId, Reply)> {
    vec![(member, Reply::Offered(partitions.into()))]
}
