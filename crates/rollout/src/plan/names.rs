//! The tiers, pods and nodes that a scenario can name.

use rollcast_engine::Span;
use rollcast_kube::{Catalog, NodeId, Nodes, Slot, Stage};
use rollcast_ledger::TierId;

use crate::config::Moment;
use crate::model::{Model, tier_kinds};
use crate::notes::Problem;
use crate::tiers::ByTier;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Pod(String),
    Node(NodeId),
    Leader,
    Follower,
    Random,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    At(Span),
    Stage {
        pod: Option<(TierId, Slot)>,
        stage: Stage,
        after: Span,
    },
    /// At random, this far apart on average.
    Every(Span),
}

/// The tier that `name` stands for, among those that are `present`.
pub(super) fn tier_named<W: Model, T>(
    path: &str,
    name: &str,
    present: &ByTier<T>,
) -> Result<TierId, Problem> {
    match tier_kinds::<W>().find(|(_, kind)| kind.name.eq_ignore_ascii_case(name.trim())) {
        Some((tier, _)) if present.get(tier).is_some() => Ok(tier),
        Some((_, kind)) => Err(Problem::new(path, format!("this scenario has no {}", kind.name))
            .hint(format!("add `tiers: {{{}: {{replicas: 3}}}}`", kind.name))),
        None => Err(Problem::new(path, format!("there is no tier `{name}`"))
            .suggest(name, tier_kinds::<W>().map(|(_, kind)| kind.name))),
    }
}

/// The names that can ever exist.
pub(super) struct Names {
    /// Each tier's catalog, and the most pods that it ever has.
    pub(super) tiers: ByTier<(Catalog, u32)>,
    /// The pods that a script starts.
    pub(super) started: Vec<String>,
    pub(super) has_pools: bool,
    pub(super) nodes: Option<Nodes>,
}

impl Names {
    pub(super) fn slot(&self, path: &str, name: &str) -> Result<(TierId, Slot), Problem> {
        let is_started = self.started.iter().any(|started| started == name);
        let found = self.tiers.iter().find_map(|(tier, (catalog, most))| {
            Some((tier, catalog.slot_named(name).filter(|slot| slot.0 < *most || is_started)?))
        });
        found.ok_or_else(|| {
            let with_pods = self.tiers.iter().filter(|(_, (_, most))| *most > 0);
            let ranges = with_pods.map(|(_, (Catalog { prefix, .. }, most))| {
                format!("{prefix}-0 to {prefix}-{}", most - 1)
            });
            let extra = self.tiers[TierId::MAIN].0.extra_names.iter().take(5).cloned();
            let known: Vec<String> = ranges.chain(extra).collect();
            Problem::new(path, format!("no pod is ever named `{name}`"))
                .hint(format!("the pods are {}", known.join(", and ")))
        })
    }

    /// As `slot`, but also passes the pods of a new pool, such as `broker-v2-0`.
    pub(super) fn pod(&self, path: &str, name: &str) -> Result<TierId, Problem> {
        let (main, most) = &self.tiers[TierId::MAIN];
        let in_pool = name.strip_prefix(main.prefix).and_then(|rest| {
            let (pool, ordinal) = rest.strip_prefix("-v")?.split_once('-')?;
            Some(pool.parse::<u32>().ok()? >= 2 && ordinal.parse::<u32>().ok()? < *most)
        });
        if self.has_pools && in_pool == Some(true) {
            return Ok(TierId::MAIN);
        }
        self.slot(path, name).map(|(tier, _)| tier)
    }

    /// What `text` aims at, and its tier if it names a pod.
    pub(super) fn target(
        &self,
        path: &str,
        text: &str,
    ) -> Result<(Target, Option<TierId>), Problem> {
        let target = match text.to_lowercase().as_str() {
            "leader" => Target::Leader,
            "follower" => Target::Follower,
            "random" => Target::Random,
            "all" => Target::All,
            name if name.starts_with("node-") && !self.started.iter().any(|pod| pod == text) => {
                let node = self.nodes.and_then(|nodes| nodes.named(name));
                Target::Node(node.ok_or_else(|| {
                    let hint = self.nodes.map_or("add `nodes: {count: 3}`".into(), |nodes| {
                        format!("the nodes are node-0 to node-{}", nodes.count - 1)
                    });
                    Problem::new(path, format!("no node is named `{text}`")).hint(hint)
                })?)
            }
            _ => {
                let tier = self.pod(path, text).map_err(|mut problem| {
                    let others = "; a target can also be leader, follower, random or all";
                    problem.hint.iter_mut().for_each(|hint| hint.push_str(others));
                    problem
                })?;
                return Ok((Target::Pod(text.into()), Some(tier)));
            }
        };
        Ok((target, None))
    }

    pub(super) fn when(&self, path: &str, moment: &Moment) -> Result<When, Problem> {
        Ok(match moment {
            Moment::Time(span) => When::At(*span),
            Moment::Stage(moment) => {
                let pod = moment.pod.as_ref().map(|pod| self.slot(&format!("{path}.pod"), pod));
                When::Stage { pod: pod.transpose()?, stage: moment.stage, after: moment.after }
            }
        })
    }
}
