//! The commands that a strategy issued, for an operator to follow.

use std::collections::BTreeSet;

use rollcast_engine::Time;
use rollcast_ledger::Timeline;
use rollcast_ledger::timeline::Subject;
use rollcast_study::Replay;

use crate::document::printable;
use crate::shell::command_line;
use crate::units::clock;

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
    let mut lines = gates(timeline);
    lines.extend(notes.map(|note| (note.at, format!("# {}", printable(&note.text)))));
    lines.extend(timeline.commands.iter().map(|command| (command.at, command_line(command))));
    lines.sort_by_key(|(at, _)| *at);
    for moment in lines.chunk_by(|a, b| a.0 == b.0) {
        text += &format!("\n# At {}\n", clock(moment[0].0.as_secs_f64()));
        moment.iter().for_each(|(_, line)| text.extend([line, "\n"]));
    }
    if timeline.commands.is_empty() {
        text += "\n# It issued none.\n";
    }
    text
}

/// What the strategy waited for, as comments on the command that followed.
fn gates(timeline: &Timeline) -> Vec<(Time, String)> {
    let gates = timeline.waits.iter().filter_map(|(from, what)| {
        let next = timeline.commands.partition_point(|command| command.at <= *from);
        Some((timeline.commands.get(next)?.at, format!("# Wait for {}.", printable(what))))
    });
    let mut seen = BTreeSet::new();
    gates.filter(|gate| seen.insert(gate.clone())).collect()
}
