//! What a fault or step does: one thing that Kubernetes can, or one of the system's own.

use rollcast_engine::Span;
use rollcast_kube::{Slot, SpecId};

use super::traffic::LARGEST_FACTOR;
use crate::config::ActionConfig;
use crate::notes::Problem;
use crate::verb::{ActionKeys, Site, Verb};

pub(crate) enum Effect<Action> {
    Kill,
    Crash,
    LoseNode,
    Pause,
    SwallowSigterm,
    SlowStart(Span),
    CrashLoop(Span),
    Surge(f64),
    Stop,
    Start(Slot, SpecId),
    /// Hands over from the phase with this index, or from any before it.
    EndPhase(usize),
    Workload(Action),
    /// Holds a script until the workload says that this holds.
    Wait(Action),
}

/// The one such key that is set. Refuses the options of the others.
pub(super) fn verb<Own: ActionKeys>(
    action: &ActionConfig,
    own: &Own,
    path: &str,
) -> Result<Verb<Effect<Own::Action>>, Problem> {
    let site = Site { path, lasting: action.lasting };
    let mut verbs = shared_verbs(action, site);
    verbs.extend(own.verbs(site).into_iter().map(|verb| match verb.waits {
        true => verb.map(Effect::Wait),
        false => verb.map(Effect::Workload),
    }));
    let keys: Vec<_> = verbs.iter().map(|verb| verb.key).collect();
    let mut given = verbs.into_iter().filter(|verb| verb.given.is_some());
    let Some(verb) = given.next() else {
        return Err(Problem::new(path, "this says when, but not what happens").suggest("", keys));
    };
    if let Some(Verb { key: second, .. }) = given.next() {
        let message = format!("`{}` and `{second}` are two actions", verb.key);
        let problem = Problem::new(format!("{path}.{second}"), message);
        return Err(problem.hint("give each its own item"));
    }
    let shared = [
        ("for", action.lasting.is_some()),
        ("tier", action.tier.is_some() && !verb.is_aimed),
        ("with", action.with.is_some()),
    ];
    let mut options = shared.into_iter().chain(own.options());
    match options.find(|(option, is_set)| *is_set && !verb.options.contains(option)) {
        Some((option, _)) => {
            let message = format!("`{option}` means nothing with `{}`", verb.key);
            Err(Problem::new(format!("{path}.{option}"), message).hint("remove it"))
        }
        None => Ok(verb),
    }
}

fn shared_verbs<Action>(action: &ActionConfig, site: Site<'_>) -> Vec<Verb<Effect<Action>>> {
    vec![
        Verb::aimed("kill", &action.kill, &[], || Ok(Effect::Kill)),
        Verb::aimed("crash", &action.crash, &[], || Ok(Effect::Crash)),
        Verb::aimed("lose_node", &action.lose_node, &["for"], || Ok(Effect::LoseNode)),
        Verb::aimed("pause", &action.pause, &["for"], || {
            site.lasting("pause").map(|_| Effect::Pause)
        }),
        Verb::aimed("stop", &action.stop, &[], || Ok(Effect::Stop)),
        Verb::plain("start", action.start.as_ref(), &["with"], |_| {
            Ok(Effect::Start(Slot(0), SpecId(0)))
        }),
        Verb::plain("surge", action.surge, &["for"], |factor| {
            let path = format!("{}.surge", site.path);
            Problem::unless_in(path, factor, 0.0..=LARGEST_FACTOR).map(Effect::Surge)
        }),
        Verb::aimed("swallow_sigterm", &action.swallow_sigterm, &[], || Ok(Effect::SwallowSigterm)),
        Verb::plain("slow_start", action.slow_start, &["for", "tier"], |by| {
            Ok(Effect::SlowStart(by))
        }),
        Verb::plain("crash_loop", action.crash_loop, &["for", "tier"], |after| {
            Ok(Effect::CrashLoop(after))
        }),
    ]
}
