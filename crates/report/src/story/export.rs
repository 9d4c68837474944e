//! A run for other tools: a shell, and Perfetto.

use rollcast_engine::{Id, Time};
use rollcast_ledger::timeline::{CommandLine, PodState, Subject};
use rollcast_study::Replay;
use serde_json::{Value, json};

use super::pod_spans;
use crate::document::printable;
use crate::units::clock;

/// `word` as a shell reads it back.
pub fn quote(word: &str) -> String {
    let word = printable(word);
    let safe = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@%+".contains(c);
    // shlex also quotes `=`, which is in nearly every flag and is harmless after the first word.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(safe) {
        return word;
    }
    shlex::try_quote(&word).expect("it holds no NUL").into_owned()
}

pub(super) fn command_line(command: &CommandLine) -> String {
    command.words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// The commands that the strategy issued, each under its time and the rollout's own notes.
pub fn runbook(replay: &Replay) -> String {
    let (timeline, forecast) = (&replay.timeline, &replay.forecast);
    let name = printable(&forecast.variants[0].name);
    let mut text = format!(
        "# The commands of {name} in simulated run {}, seed {}.\n\
         # Read it as a model: on a real cluster, look up the leader and the owners anew, and\n\
         # pass each gate before the next command.\n",
        replay.run, forecast.seed
    );
    let notes = timeline.notes.iter().filter(|note| note.subject == Subject::Rollout);
    let mut lines: Vec<(Time, String)> =
        notes.map(|note| (note.at, format!("# {}", printable(&note.text)))).collect();
    lines.extend(timeline.commands.iter().map(|command| (command.at, command_line(command))));
    lines.sort_by_key(|(at, _)| *at);
    for moment in lines.chunk_by(|a, b| a.0 == b.0) {
        text += &format!("\n# At {}\n", clock(moment[0].0.as_secs_f64()));
        moment.iter().for_each(|(_, line)| text.extend([line, "\n"]));
    }
    text
}

/// Perfetto's processes: the groups of tracks.
const ROLLOUT: usize = 1;
const PODS: usize = 2;
const OUTAGES: usize = 3;

/// The run in the Trace Event Format, which Perfetto opens.
pub fn trace(replay: &Replay) -> String {
    let timeline = &replay.timeline;
    let mut events: Vec<Value> = Vec::new();
    let named = |kind: &str, (pid, tid): (usize, usize), name: &str| json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}});
    let slice = |(pid, tid): (usize, usize), name: &str, from: Time, to: Time, args: Value| {
        let (ts, dur) = (from.as_micros().max(0), (to - from.max(Time::ZERO)).as_micros());
        json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args})
    };
    let instant = |(pid, tid): (usize, usize), name: &str, at: Time| json!({"ph": "i", "s": "t", "name": name, "pid": pid, "tid": tid, "ts": at.as_micros()});
    // Thread ids are unique across processes, as they are on Linux.
    let (first_pod, first_unit) = (10, 10 + timeline.pod_names.len());
    let track = |subject| match subject {
        Subject::Rollout => (ROLLOUT, 4),
        Subject::Cluster => (ROLLOUT, 5),
        Subject::Pod(pod) => (PODS, first_pod + pod.index()),
        Subject::Unit(unit) => (OUTAGES, first_unit + unit.index()),
    };

    let processes = [(ROLLOUT, "Rollout"), (PODS, "Pods"), (OUTAGES, "Outages")];
    events.extend(processes.map(|(pid, name)| named("process_name", (pid, pid), name)));
    let subjects = [(Subject::Rollout, "strategy"), (Subject::Cluster, "cluster")].into_iter();
    let subjects = subjects
        .chain(timeline.pod_names.iter().map(|(pod, name)| (Subject::Pod(pod), name.as_str())))
        .chain(timeline.units.iter().map(|(id, unit)| (Subject::Unit(id), unit.name.as_str())));
    events.extend(subjects.map(|(subject, name)| named("thread_name", track(subject), name)));

    let states = pod_spans(timeline).into_iter().filter(|(c, _)| c.state != PodState::Gone);
    events.extend(states.map(|(change, until)| {
        let (name, args) = (format!("{:?}", change.state), json!({"revision": change.revision}));
        slice(track(Subject::Pod(change.name)), &name, change.at, until, args)
    }));
    events.extend(timeline.segments.iter().map(|segment| {
        let args = json!({"trigger": segment.trigger.name(), "unserved": segment.unserved});
        slice(
            track(Subject::Unit(segment.unit)),
            segment.cause.name(),
            segment.from,
            segment.to,
            args,
        )
    }));
    events.extend(
        timeline.notes.iter().map(|note| instant(track(note.subject), &note.text, note.at)),
    );
    let commands = timeline.commands.iter();
    events.extend(commands.map(|c| instant(track(Subject::Rollout), &command_line(c), c.at)));
    events.extend(timeline.samples.iter().map(|sample| {
        let name = match sample.subject {
            Subject::Pod(pod) => format!("{:?} of {}", sample.series, timeline.pod_names[pod]),
            _ => format!("{:?}", sample.series),
        };
        let ts = sample.at.as_micros().max(0);
        json!({"ph": "C", "name": name, "pid": ROLLOUT, "ts": ts, "args": {"value": sample.value}})
    }));
    json!({"displayTimeUnit": "ms", "traceEvents": events}).to_string() + "\n"
}
