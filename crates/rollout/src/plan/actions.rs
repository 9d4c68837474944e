//! Turns `faults` and `steps` into things to do, each with its moment and its target.

use rollcast_engine::Span;
use rollcast_kube::{Catalog, ShutdownApi, Slot, SpecId, Stage};

use super::specs::SpecBuilder;
use super::traffic::LARGEST_FACTOR;
use super::{Phase, Procedure, layer, template};
use crate::config::{ActionConfig, Moment, RunConfig, ZooKeeperRestart};
use crate::{Problem, Workload};

/// A fault or step that only the workload can carry out.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is documented in `ActionConfig`")]
pub enum Action {
    Stall { lasting: Span },
    AddPartitions { topic: String, partitions: u32 },
    ShutdownApi(ShutdownApi),
    Unload { bundle: String, to: Option<String> },
    StickUnload,
    MetadataOutage { lasting: Span },
    CutOffMetadata { lasting: Span },
    RestartZooKeeper(ZooKeeperRestart),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Deed {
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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Pod(String),
    Leader,
    Follower,
    Random,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    At(Span),
    Stage { slot: Option<Slot>, stage: Stage, after: Span },
}

pub(crate) struct Planned {
    /// Where it stands and what it says, such as `faults[0] (kill broker-2)`.
    pub(crate) label: String,
    pub(crate) is_step: bool,
    pub(crate) when: When,
    pub(crate) probability: f64,
    pub(crate) deed: Deed,
    pub(crate) target: Option<Target>,
    pub(crate) lasting: Option<Span>,
}

pub(super) fn plan<W: Workload, E: From<Problem>>(
    config: &RunConfig,
    world: &W::World,
    phases: &[Phase],
    builder: &mut SpecBuilder<'_, W, E>,
) -> Result<Vec<Planned>, E> {
    let names =
        Names::new(config, phases, builder.catalog.clone(), W::replicas(&builder.specs[SpecId(0)]));
    for name in config.pods.keys() {
        names.slot(&format!("pods.{name}"), name)?;
    }
    if !builder.catalog.scripted
        && config.rollout.strategy.is_none()
        && !config.rollout.steps.is_empty()
    {
        let problem = Problem::new("rollout.steps", "only the `scripted` strategy has steps");
        return Err(problem.hint("add `strategy: scripted`").into());
    }

    let mut planned = Vec::new();
    for (list, actions) in [("faults", &config.faults), ("rollout.steps", &config.rollout.steps)] {
        let is_step = list != "faults";
        for (index, action) in actions.iter().enumerate() {
            let path = format!("{list}.{index}");
            let (key, argument) = verb(action, &path)?;
            let deed = match action.start.as_deref() {
                Some(_) if !is_step && !builder.catalog.scripted => {
                    let problem =
                        Problem::new(format!("{path}.start"), "only a script starts pods");
                    return Err(problem.hint("set `rollout.strategy: scripted`").into());
                }
                Some(name) => {
                    let slot = names.slot(&format!("{path}.start"), name)?;
                    let with = action.with.as_ref().map(|_| layer(&format!("{path}.with")));
                    Deed::Start(slot, builder.spec_in(phases[0].revision, slot, with)?)
                }
                None => deed(action, key, &path, &names)?,
            };
            let key_path = format!("{path}.{key}");
            if let Deed::Workload(action) = &deed {
                W::admit(world, action)
                    .map_err(|problem| Problem { path: key_path.clone(), ..problem })?;
            }
            let probability = action.probability.unwrap_or(1.0);
            let action = Planned {
                label: format!("{list}[{index}] ({})", format!("{key} {argument}").trim_end()),
                is_step,
                when: names.when(&format!("{path}.at"), &action.at)?,
                probability: Problem::unless_in(
                    format!("{path}.probability"),
                    probability,
                    0.0..=1.0,
                )?,
                target: TARGETED
                    .contains(&key)
                    .then(|| names.target(&key_path, &argument))
                    .transpose()?,
                lasting: action.lasting,
                deed,
            };
            // Steps are checked even when a variant has switched to another strategy.
            planned.extend((!is_step || builder.catalog.scripted).then_some(action));
        }
    }
    for (index, phase) in phases.iter().enumerate() {
        if let Some((moment, path)) = &phase.until {
            planned.push(Planned {
                label: path.clone(),
                is_step: false,
                when: names.when(path, moment)?,
                probability: 1.0,
                deed: Deed::EndPhase(index),
                target: None,
                lasting: None,
            });
        }
    }
    Ok(planned)
}

const TARGETED: [&str; 10] = [
    "kill",
    "crash",
    "lose_node",
    "pause",
    "swallow_sigterm",
    "stop",
    "stall",
    "shutdown_api",
    "stick_unload",
    "cut_off_metadata",
];

/// The one action key that is set, and its value as text. Refuses options of other actions.
fn verb(action: &ActionConfig, path: &str) -> Result<(&'static str, String), Problem> {
    let span = |span: Option<Span>| span.map(|span| span.to_string());
    let verbs: [(&str, Option<String>, &[&str]); 18] = [
        ("kill", action.kill.clone(), &[]),
        ("crash", action.crash.clone(), &[]),
        ("lose_node", action.lose_node.clone(), &["for"]),
        ("pause", action.pause.clone(), &["for"]),
        ("stop", action.stop.clone(), &[]),
        ("start", action.start.clone(), &["with"]),
        ("stall", action.stall.clone(), &["for"]),
        ("surge", action.surge.map(|factor| factor.to_string()), &["for"]),
        ("swallow_sigterm", action.swallow_sigterm.clone(), &[]),
        ("slow_start", span(action.slow_start), &["for"]),
        ("crash_loop", span(action.crash_loop), &["for"]),
        ("add_partitions", action.add_partitions.clone(), &["partitions"]),
        ("shutdown_api", action.shutdown_api.clone(), &["unloads_per_second", "force", "via"]),
        ("unload", action.unload.clone(), &["to"]),
        ("stick_unload", action.stick_unload.clone(), &[]),
        ("metadata_outage", span(action.metadata_outage), &[]),
        ("cut_off_metadata", action.cut_off_metadata.clone(), &["for"]),
        ("restart_zookeeper", action.restart_zookeeper.map(|_| String::new()), &[]),
    ];
    let mut given =
        verbs.iter().filter_map(|(key, value, options)| Some((*key, value.clone()?, options)));
    let Some((key, argument, allowed)) = given.next() else {
        let problem = Problem::new(path, "this says when, but not what happens");
        return Err(problem.suggest("", verbs.iter().map(|(key, ..)| *key)));
    };
    if let Some((second, ..)) = given.next() {
        let message = format!("`{key}` and `{second}` are two actions");
        return Err(
            Problem::new(format!("{path}.{second}"), message).hint("give each its own item")
        );
    }
    let options = [
        ("for", action.lasting.is_some()),
        ("with", action.with.is_some()),
        ("to", action.to.is_some()),
        ("partitions", action.partitions.is_some()),
        ("unloads_per_second", action.unloads_per_second.is_some()),
        ("force", action.force.is_some()),
        ("via", action.via.is_some()),
    ];
    match options.iter().find(|(option, is_set)| *is_set && !allowed.contains(option)) {
        Some((option, _)) => {
            let message = format!("`{option}` means nothing with `{key}`");
            Err(Problem::new(format!("{path}.{option}"), message).hint("remove it"))
        }
        None => Ok((key, argument)),
    }
}

fn deed(action: &ActionConfig, key: &str, path: &str, names: &Names) -> Result<Deed, Problem> {
    let missing = |option: &str, example: &str| {
        Problem::new(format!("{path}.{key}"), format!("`{key}` needs `{option}`"))
            .hint(format!("add, for example, `{option}: {example}`"))
    };
    let lasting = action.lasting.ok_or_else(|| missing("for", "20s"));
    let own = match key {
        "kill" => return Ok(Deed::Kill),
        "crash" => return Ok(Deed::Crash),
        "lose_node" => return Ok(Deed::LoseNode),
        "pause" => return lasting.map(|_| Deed::Pause),
        "stop" => return Ok(Deed::Stop),
        "swallow_sigterm" => return Ok(Deed::SwallowSigterm),
        "slow_start" => return Ok(Deed::SlowStart(action.slow_start.unwrap_or_default())),
        "crash_loop" => return Ok(Deed::CrashLoop(action.crash_loop.unwrap_or_default())),
        "surge" => {
            let factor = action.surge.unwrap_or_default();
            return Problem::unless_in(format!("{path}.surge"), factor, 0.0..=LARGEST_FACTOR)
                .map(Deed::Surge);
        }
        "stall" => Action::Stall { lasting: lasting? },
        "cut_off_metadata" => Action::CutOffMetadata { lasting: lasting? },
        "stick_unload" => Action::StickUnload,
        "metadata_outage" => {
            Action::MetadataOutage { lasting: action.metadata_outage.unwrap_or_default() }
        }
        "add_partitions" => Action::AddPartitions {
            topic: action.add_partitions.clone().unwrap_or_default(),
            partitions: action.partitions.ok_or_else(|| missing("partitions", "12"))?,
        },
        "shutdown_api" => {
            let call = ShutdownApi {
                unloads_per_second: action.unloads_per_second.unwrap_or(0.0),
                force: action.force.unwrap_or(true),
                via: action.via.unwrap_or_default(),
                wait: true,
            };
            template::check_shutdown_api(path, call)?;
            Action::ShutdownApi(call)
        }
        "unload" => {
            action.to.iter().try_for_each(|to| names.pod(&format!("{path}.to"), to))?;
            Action::Unload {
                bundle: action.unload.clone().unwrap_or_default(),
                to: action.to.clone(),
            }
        }
        _ => Action::RestartZooKeeper(action.restart_zookeeper.unwrap_or_default()),
    };
    Ok(Deed::Workload(own))
}

/// The pod names that can ever exist.
struct Names {
    catalog: Catalog,
    most_replicas: u32,
    started: Vec<Slot>,
    has_pools: bool,
}

impl Names {
    fn new(config: &RunConfig, phases: &[Phase], catalog: Catalog, replicas: u32) -> Self {
        let actions = config.rollout.steps.iter().chain(&config.faults);
        let is_pool = |phase: &Phase| {
            matches!(phase.procedure, Procedure::ReplacePool(_) | Procedure::Canary(_))
        };
        Self {
            most_replicas: phases.iter().map(|phase| phase.replicas).fold(replicas, u32::max),
            started: actions
                .filter_map(|action| catalog.slot_named(action.start.as_ref()?))
                .collect(),
            has_pools: phases.iter().any(is_pool),
            catalog,
        }
    }

    fn slot(&self, path: &str, name: &str) -> Result<Slot, Problem> {
        let exists = |slot: &Slot| slot.0 < self.most_replicas || self.started.contains(slot);
        self.catalog.slot_named(name).filter(exists).ok_or_else(|| {
            let prefix = self.catalog.prefix;
            let last = self.most_replicas.saturating_sub(1);
            let mut hint = format!("the pods are {prefix}-0 to {prefix}-{last}");
            hint.extend(
                self.catalog.extra_names.iter().take(5).map(|name| format!(", and {name}")),
            );
            Problem::new(path, format!("no pod is ever named `{name}`")).hint(hint)
        })
    }

    /// As `slot`, but also passes the pods of a new pool, such as `broker-v2-0`.
    fn pod(&self, path: &str, name: &str) -> Result<(), Problem> {
        let in_pool = name.strip_prefix(self.catalog.prefix).and_then(|rest| {
            let (pool, ordinal) = rest.strip_prefix("-v")?.split_once('-')?;
            Some(
                pool.parse::<u32>().ok()? >= 2 && ordinal.parse::<u32>().ok()? < self.most_replicas,
            )
        });
        if self.has_pools && in_pool == Some(true) {
            Ok(())
        } else {
            self.slot(path, name).map(drop)
        }
    }

    fn target(&self, path: &str, text: &str) -> Result<Target, Problem> {
        Ok(match text.to_lowercase().as_str() {
            "leader" => Target::Leader,
            "follower" => Target::Follower,
            "random" => Target::Random,
            "all" => Target::All,
            _ => {
                self.pod(path, text).map_err(|mut problem| {
                    let others = "; a target can also be leader, follower, random or all";
                    problem.hint.iter_mut().for_each(|hint| hint.push_str(others));
                    problem
                })?;
                Target::Pod(text.into())
            }
        })
    }

    fn when(&self, path: &str, moment: &Moment) -> Result<When, Problem> {
        Ok(match moment {
            Moment::Time(span) => When::At(*span),
            Moment::Stage(moment) => {
                let slot = moment.pod.as_ref().map(|pod| self.slot(&format!("{path}.pod"), pod));
                When::Stage { slot: slot.transpose()?, stage: moment.stage, after: moment.after }
            }
        })
    }
}
