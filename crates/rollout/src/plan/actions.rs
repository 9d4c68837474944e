//! Turns `faults` and `steps` into things to do, each with its moment and its target.

use rollcast_engine::Span;
use rollcast_kube::SpecId;
use rollcast_ledger::TierId;

use super::names::{Names, Target, When, tier_named};
use super::phases::Phase;
use super::specs::SpecBuilder;
use super::verbs::{Effect, verb};
use crate::config::{ActionConfig, RunConfig};
use crate::model::{Action, Model, OwnKeys};
use crate::notes::{Problem, layer};
use crate::procedure::StrategyKind;
use crate::verb::Verb;

pub(crate) struct Planned<Action> {
    /// Where it stands and what it says, such as `faults[0] (kill broker-2)`.
    pub(crate) label: String,
    /// The key that names what it does, such as `kill`.
    key: &'static str,
    pub(crate) is_step: bool,
    pub(crate) when: When,
    pub(crate) probability: f64,
    pub(crate) effect: Effect<Action>,
    pub(crate) tier: TierId,
    pub(crate) target: Option<Target>,
    pub(crate) lasting: Option<Span>,
}

pub(super) fn plan<W: Model, E: From<Problem>>(
    config: &RunConfig,
    own: &OwnKeys<W>,
    world: &W::World,
    phases: &[Phase],
    builder: &mut SpecBuilder<'_, W, E>,
) -> Result<Vec<Planned<Action<W>>>, E> {
    let names = names(config, phases, builder);
    for name in config.pods.keys() {
        names.slot(&format!("pods.{name}"), name)?;
    }
    let scripted = builder.is_scripted();
    if !scripted && config.rollout.strategy.is_none() && !config.rollout.steps.is_empty() {
        let problem = Problem::new("rollout.steps", "only the `scripted` strategy has steps");
        return Err(problem.hint("add `strategy: scripted`").into());
    }

    let mut planned = Vec::new();
    let lists = [
        ("faults", &config.faults, &own.faults),
        ("rollout.steps", &config.rollout.steps, &own.steps),
    ];
    for (list, actions, own) in lists {
        for (index, (config, own)) in actions.iter().zip(own).enumerate() {
            let path = format!("{list}.{index}");
            let mut action = read::<W>(config, own, (list, index), &names)?;
            if let (Effect::Start(slot, spec), Some(name)) = (&mut action.effect, &config.start) {
                if !action.is_step && !scripted {
                    let problem =
                        Problem::new(format!("{path}.start"), "only a script starts pods");
                    return Err(problem.hint("set `rollout.strategy: scripted`").into());
                }
                (action.tier, *slot) = names.slot(&format!("{path}.start"), name)?;
                let with = config.with.as_ref().map(|_| layer(&format!("{path}.with")));
                let revision = phases[0].rolls[action.tier].revision;
                *spec = builder.spec_in(action.tier, revision, *slot, with)?;
            }
            if let Effect::Workload(own) | Effect::Wait(own) = &action.effect {
                let path = format!("{path}.{}", action.key);
                W::admit(world, own).map_err(|problem| Problem { path, ..problem })?;
            }
            // Steps are checked even when a variant has switched to another strategy.
            planned.extend((!action.is_step || scripted).then_some(action));
        }
    }
    for (index, phase) in phases.iter().enumerate() {
        if let Some((moment, path)) = &phase.until {
            planned.push(Planned {
                label: path.clone(),
                key: "until",
                is_step: false,
                when: names.when(path, moment)?,
                probability: 1.0,
                effect: Effect::EndPhase(index),
                tier: TierId::MAIN,
                target: None,
                lasting: None,
            });
        }
    }
    Ok(planned)
}

fn names<W: Model, E>(
    config: &RunConfig,
    phases: &[Phase],
    builder: &SpecBuilder<'_, W, E>,
) -> Names {
    let actions = config.rollout.steps.iter().chain(&config.faults);
    let is_pool = |phase: &Phase| {
        matches!(phase.main().procedure.kind(), Some(StrategyKind::NewPool | StrategyKind::Canary))
    };
    let tiers = builder.tiers.map(|tier, specs| {
        let scaled = config.autoscaler.as_ref().filter(|_| tier == TierId::MAIN);
        let counts = phases.iter().map(|phase| phase.rolls[tier].replicas);
        let counts = counts.chain(scaled.map(|autoscaler| autoscaler.max));
        (specs.catalog.clone(), counts.fold(specs.replicas[SpecId(0)], u32::max))
    });
    let started = actions.filter_map(|action| action.start.clone()).collect();
    Names { tiers, started, has_pools: phases.iter().any(is_pool), nodes: config.nodes }
}

fn read<W: Model>(
    config: &ActionConfig,
    own: &W::Actions,
    (list, index): (&str, usize),
    names: &Names,
) -> Result<Planned<Action<W>>, Problem> {
    let (path, is_step) = (format!("{list}.{index}"), list != "faults");
    let Verb { key, given, is_aimed, waits, pod, .. } = verb(config, own, &path)?;
    let (argument, effect) = given.expect("the verb is the one that is set");
    if let Some((option, pod)) = pod {
        names.pod(&format!("{path}.{option}"), &pod)?;
    }
    let key_path = format!("{path}.{key}");
    let (target, of_pod) =
        is_aimed.then(|| names.target(&key_path, &argument)).transpose()?.unzip();
    let named = config.tier.as_ref();
    let named = named.map(|name| tier_named::<W, _>(&format!("{path}.tier"), name, &names.tiers));
    let tier = of_pod.flatten().or(named.transpose()?).unwrap_or_default();
    let effect = effect?;
    if matches!(effect, Effect::Workload(_) | Effect::Wait(_))
        && (tier != TierId::MAIN || matches!(target, Some(Target::Node(_))))
    {
        let message = format!("`{key}` can hit only the {}", W::MAIN_TIER.name);
        return Err(Problem::new(key_path, message).hint("use `pause`, `crash`, `kill` or `stop`"));
    }
    if waits && !is_step {
        return Err(
            Problem::new(key_path, "only a script can wait").hint("move it to `rollout.steps`")
        );
    }
    let when = match (&config.at, config.every) {
        (Some(moment), None) => names.when(&format!("{path}.at"), moment)?,
        (None, Some(every)) if !is_step && config.start.is_none() => {
            let allowed = Span::from_secs(10)..=Span::LONGEST;
            When::Every(Problem::unless_in(format!("{path}.every"), every, allowed)?)
        }
        (None, None) => {
            let problem = Problem::new(path, "this says what happens, but not when");
            return Err(problem.hint("add `at`, such as `at: 90s`"));
        }
        _ => {
            let problem = Problem::new(format!("{path}.every"), "only a fault with no `at` recurs");
            return Err(problem.hint("keep `at` alone"));
        }
    };
    let probability = config.probability.unwrap_or(1.0);
    Ok(Planned {
        label: format!("{list}[{index}] ({})", format!("{key} {argument}").trim_end()),
        key,
        is_step,
        when,
        probability: Problem::unless_in(format!("{path}.probability"), probability, 0.0..=1.0)?,
        effect,
        tier,
        target,
        lasting: config.lasting,
    })
}
