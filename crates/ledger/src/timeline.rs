//! Everything that happened in one run, for `explain` and the plots. Each list is in the order
//! in which its entries were recorded.

use std::ops::Range;

use rollcast_engine::{Span, Table, Time};

use crate::harms::{Harm, TierId};
use crate::ids::{GroupId, OwnerId, UnitId};
use crate::metric::Metric;
use crate::reasons::{Cause, Trigger};

/// The history of one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// When the run ended.
    pub end: Time,
    /// A unit's windows closer than this count as one outage.
    pub outage_gap: Span,
    /// Every unit that ever existed.
    pub units: Table<UnitId, Unit>,
    /// Every pod name that ever existed.
    pub pod_names: Table<OwnerId, String>,
    /// The tier of each of those names.
    pub pod_tiers: Table<OwnerId, TierId>,
    /// The tiers that the scenario has, each with its name.
    pub tiers: Vec<(TierId, String)>,
    /// Changes of the pods' states, starting with those at time zero.
    pub pods: Vec<PodChange>,
    /// Changes of the units' owners, starting with those at time zero.
    pub ownership: Vec<Ownership>,
    /// Stretches of outage, in the order in which they ended.
    pub segments: Vec<Segment>,
    /// Stretches in which clients were attached, but some of their traffic was not served.
    pub shortfalls: Vec<Shortfall>,
    /// What the components did, in words.
    pub notes: Vec<Note>,
    /// What the strategy asked for, in plain words.
    pub commands: Vec<(Time, String)>,
    /// Load or lag over time.
    pub samples: Vec<Sample>,
    /// When each queue of sends stood still.
    pub halts: Vec<Halt>,
    /// What each kind of producer suffered, where a model tells them apart.
    pub producers: Vec<Producer>,
}

/// One kind of producer's part in a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Producer {
    /// Its name in the scenario.
    pub name: String,
    /// The stretches in which no send to a unit got through, each with the seconds that the
    /// unluckiest one waited.
    pub waits: Vec<(UnitId, Range<Time>, f64)>,
    /// Its part of each harm to messages, in the order of [`Harm::ALL`].
    pub harms: [f64; Harm::ALL.len()],
}

impl Timeline {
    /// Gives every pod name another id, wherever it stands.
    pub fn renumber_pods(&mut self, new: impl Fn(OwnerId) -> OwnerId) {
        let notes = self.notes.iter_mut().map(|note| &mut note.subject);
        let subjects = notes.chain(self.samples.iter_mut().map(|sample| &mut sample.subject));
        let named = subjects.filter_map(|subject| match subject {
            Subject::Pod(name) => Some(name),
            _ => None,
        });
        let changed = self.pods.iter_mut().map(|change| &mut change.name);
        let owners = self.ownership.iter_mut().map(|ownership| &mut ownership.owner);
        named.chain(changed).chain(owners).for_each(|name| *name = new(*name));
    }
}

/// A bundle or a partition.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Its full name.
    pub name: String,
    /// Its namespace or topic: an index into the scores' groups.
    pub group: GroupId,
    /// When a split ended it.
    pub retired: Option<Time>,
    /// A partition's own lag, duplicates and loss.
    pub scores: Vec<(Metric, f64)>,
}

/// A pod entered a state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PodChange {
    /// When.
    pub at: Time,
    /// The pod's name, which a StatefulSet reuses.
    pub name: OwnerId,
    /// The pod object, which is never reused.
    pub pod: u32,
    /// 0 for what ran at the start, then counting up.
    pub revision: u32,
    /// The state that it entered.
    pub state: PodState,
}

/// A pod as an observer sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PodState {
    /// Created, with no container yet.
    Scheduling,
    /// Its container runs, but it is not Ready.
    Starting,
    /// Ready.
    Ready,
    /// Deleted or being restarted, and still running.
    Stopping,
    /// Frozen by a fault.
    Paused,
    /// Its container died or its node is lost.
    Down,
    /// Removed.
    Gone,
}

/// A unit came to be served by a pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ownership {
    /// When.
    pub at: Time,
    /// The unit.
    pub unit: UnitId,
    /// The pod's name.
    pub owner: OwnerId,
    /// Why it moved. `None` for a first owner.
    pub reason: Option<Trigger>,
}

/// A stretch of one unit's outage with one cause. The segments of a window touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    /// The unit.
    pub unit: UnitId,
    /// The start.
    pub from: Time,
    /// The end.
    pub to: Time,
    /// The share of its clients not served.
    pub unserved: f64,
    /// What was missing.
    pub cause: Cause,
    /// Where it was missing.
    pub tier: TierId,
    /// What opened the window.
    pub trigger: Trigger,
}

/// A stretch in which part of a unit's traffic was held up, with no client cut off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    /// The unit.
    pub unit: UnitId,
    /// The start.
    pub from: Time,
    /// The end.
    pub to: Time,
    /// The share of its traffic that was not served.
    pub share: f64,
    /// What held it up.
    pub cause: Cause,
    /// Where that lay.
    pub tier: TierId,
}

/// What a note or a sample is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The rollout itself: its phases, faults and steps.
    Rollout,
    /// The cluster or group as a whole: elections, rebalances, the metadata store.
    Cluster,
    /// One pod, by name.
    Pod(OwnerId),
    /// One unit.
    Unit(UnitId),
}

/// Something that happened, in words.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// When.
    pub at: Time,
    /// What it is about.
    pub subject: Subject,
    /// A clause that stands on its own, with no capital or full stop.
    pub text: String,
}

/// A value over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Series {
    /// A broker's load as a fraction of its limiting resource. It changes in steps.
    Load,
    /// Records produced but not processed. It is linear between samples.
    Lag,
}

/// One of a unit's queues of sends begins or ceases to be served not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Halt {
    /// When.
    pub at: Time,
    /// Whose.
    pub unit: UnitId,
    /// Which of its queues, in the order in which they were added.
    pub queue: u32,
    /// Whether it begins.
    pub begins: bool,
}

/// One point of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// When.
    pub at: Time,
    /// Of what.
    pub series: Series,
    /// Whose.
    pub subject: Subject,
    /// The value.
    pub value: f64,
}
