//! The second step of a graceful stop: one bundle at a time, perhaps at a capped rate.

use std::collections::BTreeMap;

use rollcast_engine::{Span, Time};
use rollcast_kube::{ProcessId, Report};
use rollcast_rollout::findings::counted;

use crate::books;
use crate::bundles::BundleId;
use crate::message::{Cx, Message, News, Outbox, Timer};

/// The rate limiter saves up permits for this long.
const BURST: Span = Span::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    Bundle(BundleId),
    /// One of the broker's own bundles. It has no clients, but takes a permit and this long.
    Internal(Span),
}

struct Drain {
    began: Time,
    /// The time between permits; zero without a cap.
    pace: Span,
    next_permit: Time,
    /// The last is next. `None` until the broker has left the load manager.
    turns: Option<Vec<Turn>>,
    total: usize,
    activity: Activity,
    /// The preStop hooks that wait for the reply.
    callers: Vec<ProcessId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Disabling,
    AwaitsPermit(Time),
    Unloads(BundleId),
    UnloadsInternal(Time),
    Done(Time),
}

/// A stop that SIGKILL cut short.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CutShort {
    pub(crate) spent: Span,
    pub(crate) done: usize,
    pub(crate) left: usize,
}

#[derive(Default)]
pub(crate) struct Drains {
    all: BTreeMap<ProcessId, Drain>,
}

impl Drains {
    /// A stop is asked for. A further one with no cap, as SIGTERM's is, lifts the cap.
    pub(crate) fn ask(
        &mut self,
        process: ProcessId,
        per_second: f64,
        caller: Option<ProcessId>,
        cx: &mut Cx<'_>,
    ) {
        let pace =
            if per_second > 0.0 { Span::from_secs_f64(1.0 / per_second) } else { Span::ZERO };
        let drain = self.all.entry(process).or_insert(Drain {
            began: cx.now,
            pace,
            next_permit: cx.now,
            turns: None,
            total: 0,
            activity: Activity::Disabling,
            callers: Vec::new(),
        });
        drain.callers.extend(caller);
        if pace < drain.pace {
            (drain.pace, drain.next_permit) = (pace, cx.now);
            if let Activity::AwaitsPermit(_) = drain.activity {
                drain.wait(process, Activity::AwaitsPermit, cx.now, cx);
            }
        }
    }

    pub(crate) fn begin(&mut self, process: ProcessId, turns: Vec<Turn>, cx: &mut Cx<'_>) {
        let Some(drain) = self.all.get_mut(&process) else { return };
        let bundles = turns.iter().filter(|turn| matches!(turn, Turn::Bundle(_))).count();
        if bundles > 0 {
            cx.note_of(process, || {
                format!("begins to unload its {}, one at a time", counted(bundles, "bundle"))
            });
        }
        (drain.total, drain.next_permit, drain.turns) = (turns.len(), cx.now, Some(turns));
        drain.wait(process, Activity::AwaitsPermit, cx.now, cx);
    }

    pub(crate) fn wake(&mut self, process: ProcessId, cx: &mut Cx<'_>, out: &mut Outbox) {
        if let Some(drain) = self.all.get_mut(&process)
            && let Activity::AwaitsPermit(at) | Activity::UnloadsInternal(at) = drain.activity
            && at <= cx.now
        {
            drain.advance(process, cx, out);
        }
    }

    pub(crate) fn unloaded(
        &mut self,
        process: ProcessId,
        bundle: BundleId,
        cx: &mut Cx<'_>,
        out: &mut Outbox,
    ) {
        if let Some(drain) =
            self.all.get_mut(&process).filter(|drain| drain.activity == Activity::Unloads(bundle))
        {
            drain.advance(process, cx, out);
        }
    }

    /// The process is gone, so its callers' requests end. Says how far its stop had come.
    pub(crate) fn end(&mut self, process: ProcessId, cx: &mut Cx<'_>) -> Option<CutShort> {
        let drain = self.all.remove(&process)?;
        drain
            .callers
            .iter()
            .filter(|&&caller| caller != process)
            .for_each(|&caller| cx.report(caller, Report::HookDone));
        let ended = if let Activity::Done(at) = drain.activity { at } else { cx.now };
        books::record_drain(ended - drain.began, cx);
        let left = drain.turns.map_or(0, |turns| turns.len())
            + usize::from(matches!(drain.activity, Activity::Unloads(_)));
        Some(CutShort { spent: ended - drain.began, done: drain.total - left, left })
    }
}

impl Drain {
    fn advance(&mut self, process: ProcessId, cx: &mut Cx<'_>, out: &mut Outbox) {
        let Some(turns) = &mut self.turns else { return };
        if !turns.is_empty() && self.next_permit > cx.now {
            return self.wait(process, Activity::AwaitsPermit, self.next_permit, cx);
        }
        self.next_permit = self.next_permit.max(cx.now - BURST) + self.pace;
        match turns.pop() {
            Some(Turn::Bundle(bundle)) => {
                self.activity = Activity::Unloads(bundle);
                out.push(Message::Manager(process, News::DrainUnload(bundle)));
            }
            Some(Turn::Internal(span)) => {
                self.wait(process, Activity::UnloadsInternal, cx.now + span, cx)
            }
            None => {
                self.activity = Activity::Done(cx.now);
                cx.note_of(process, || "has drained, and closes its remaining services".into());
                out.push(Message::Drained(process));
            }
        }
    }

    fn wait(
        &mut self,
        process: ProcessId,
        activity: fn(Time) -> Activity,
        until: Time,
        cx: &mut Cx<'_>,
    ) {
        self.activity = activity(until);
        cx.schedule_in(process, until, Timer::DrainTurn(process).into());
    }
}
