//! Each phase as commands, with the commands that undo it.

use std::collections::BTreeSet;

use rollcast_engine::Span;
use rollcast_kafka::STRIMZI;
use rollcast_pulsar::operations::{Canary, Destinations, Gates, Precautions, ReplacePool};
use rollcast_rollout::Procedure;
use rollcast_rollout::config::{NodeDrain, OnDelete, Order, OwnOptions};
use rollcast_scenario::{Diagnostic, Resolved};

use crate::gates::{GateFunctions, hook, sorter};
use crate::outline::{Phase, Roll, outline};
use crate::pools;
use crate::shell::{one_line, seconds};
use crate::tier::{Role, Tier};

const ON_DELETE: &str = r#"'{"type":"OnDelete"}'"#;

pub(crate) struct Step {
    pub(crate) title: String,
    pub(crate) commands: Vec<String>,
    pub(crate) undo: Vec<String>,
}

/// A whole rollout.
pub(crate) struct Steps {
    /// The tiers at the end.
    pub(crate) tiers: Vec<Tier>,
    /// The tiers that some step touches.
    pub(crate) touched: BTreeSet<usize>,
    pub(crate) list: Vec<Step>,
    pub(crate) gates: GateFunctions,
    /// Whether some phase sets a partition, so that every other must clear it.
    has_partitions: bool,
    /// Whether tiers take turns. The script then deletes their pods itself, so that one Helm
    /// upgrade can serve them all, and each pod passes its tier's gates.
    is_in_order: bool,
    /// Whether the commands being written undo a step.
    is_undoing: bool,
}

impl Steps {
    pub(crate) fn of(resolved: &Resolved) -> Result<Self, Diagnostic> {
        let (tiers, phases) = outline(resolved);
        let rolls = || phases.iter().flat_map(|phase| &phase.rolls);
        let touched: BTreeSet<usize> = rolls().map(|roll| roll.tier).collect();
        if touched.is_empty() {
            return Err(Diagnostic::new("this scenario rolls nothing out, so it has no runbook")
                .with_hint("set `rollout.strategy`, or choose another variant"));
        }
        let mut steps = Self {
            tiers,
            list: Vec::new(),
            gates: GateFunctions::default(),
            has_partitions: rolls().any(|roll| roll.partition > 0),
            is_in_order: touched.len() > 1 && phases.iter().all(|phase| phase.rolls.len() <= 1),
            is_undoing: false,
            touched,
        };
        let namespaces =
            steps.touched.iter().filter_map(|&tier| steps.tiers[tier].template.namespace.as_ref());
        if namespaces.collect::<BTreeSet<_>>().len() > 1 {
            return Err(Diagnostic::new(
                "a runbook works in one namespace, and these tiers are in several",
            )
            .with_hint("write one for each namespace, with `--set 'rollout.tiers=[...]'`"));
        }
        for roll in rolls().filter(|roll| roll.procedure.name() == STRIMZI.name) {
            steps.tiers[roll.tier].role = Role::Strimzi;
        }
        for phase in &phases {
            steps.admit(phase, resolved)?;
            steps.add(phase, resolved);
        }
        Ok(steps)
    }

    fn admit(&self, phase: &Phase, resolved: &Resolved) -> Result<(), Diagnostic> {
        let refuse = |path: &str, message: &str, hint: &str| {
            let error = resolved
                .value(path)
                .map_or_else(|| Diagnostic::new(message), |at| at.error(message));
            Err(error.with_hint(hint))
        };
        if let Some(path) = phase.cut_short_by.as_deref().filter(|path| path.ends_with(".until")) {
            let message = "a runbook finishes each phase before it begins the next";
            return refuse(path, message, "leave `until` out, and forecast that");
        }
        let path = format!("{}.strategy", phase.path);
        for roll in &phase.rolls {
            let tier = &self.tiers[roll.tier];
            let is_new = !tier.revisions.contains(&roll.revision);
            match &roll.procedure {
                Procedure::Scripted => {
                    let message = "`scripted` has no controller and no gates, so it has no runbook";
                    return refuse(&path, message, "use `on-delete` to stop pods yourself");
                }
                Procedure::Own(own) if own.strategy == STRIMZI => {}
                Procedure::Own(_) if !tier.is_stateful() => {
                    let message = "a runbook makes pools of StatefulSets only";
                    return refuse(
                        &path,
                        message,
                        "a Deployment starts new pods first with `maxSurge`",
                    );
                }
                Procedure::NodeDrain(_) if is_new && !tier.is_stateful() => {
                    let message =
                        "a Deployment rolls a new revision out by itself, and not by drains";
                    return refuse(&path, message, "roll it out in a phase before the drain");
                }
                _ if tier.role == Role::Strimzi => {
                    let message = "Strimzi's operator owns these pods, so a runbook cannot also roll them another way";
                    return refuse(&path, message, "use `strimzi` in every phase that rolls them");
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, phase: &Phase, resolved: &Resolved) {
        let before = self.tiers.clone();
        let mut commands = Vec::new();
        commands
            .extend((phase.after > Span::ZERO).then(|| format!("pause {}", seconds(phase.after))));
        commands.extend(self.commands(&phase.rolls, resolved));

        // The way back is the same strategy, aimed at what ran before.
        let after = self.tiers.clone();
        let back = phase.rolls.iter().map(|roll| reversed(roll, &before[roll.tier]));
        self.is_undoing = true;
        let undo = self.commands(&back.flatten().collect::<Vec<_>>(), resolved);
        (self.tiers, self.is_undoing) = (after, false);

        let title = title(phase, &before, &self.tiers, resolved);
        self.list.push(Step { title, commands, undo });
    }

    fn commands(&mut self, rolls: &[Roll], resolved: &Resolved) -> Vec<String> {
        let is_rolling = |roll: &&Roll| roll.procedure == Procedure::RollingUpdate;
        let (rolling, others): (Vec<_>, Vec<_>) = rolls.iter().partition(is_rolling);
        let mut lines = Vec::new();
        let stops_bookies = rolls.iter().any(|roll| self.tiers[roll.tier].role == Role::Bookies);
        lines.extend(stops_bookies.then(|| "pause_autorecovery".to_owned()));
        match rolling[..] {
            [only] if self.is_in_order && self.goes_one_by_one(only) => {
                let order = Order::HighestFirst;
                let own = OwnOptions::new(Precautions {
                    pause_balancing: false,
                    ..Precautions::default()
                });
                let options = OnDelete { order, own, ..OnDelete::default() };
                lines.extend(self.on_delete(only, &options));
            }
            [] => {}
            _ => lines.extend(self.rolling_update(&rolling)),
        }
        let (mut drained, mut operated) = (Vec::new(), Vec::new());
        for roll in others {
            match &roll.procedure {
                Procedure::OnDelete(options) => lines.extend(self.on_delete(roll, options)),
                Procedure::Recreate => lines.extend(self.recreate(roll)),
                Procedure::NodeDrain(options) => drained.push((roll, options)),
                Procedure::Own(own) if own.strategy == STRIMZI => operated.push(roll),
                Procedure::Own(own) => {
                    if let Some(options) = own.options.get::<Canary>() {
                        let mut names = options.namespaces.clone();
                        names.extend(
                            resolved.group_names().into_iter().take(names.is_empty().into()),
                        );
                        let tier = &mut self.tiers[roll.tier];
                        lines.extend(pools::canary(tier, roll, options, &names, &mut self.gates));
                    } else if let Some(options) = own.options.get() {
                        lines.extend(self.replace_pool(roll, options));
                    }
                }
                Procedure::RollingUpdate | Procedure::Scripted | Procedure::None => {}
            }
        }
        lines.extend(self.node_drain(&drained));
        lines.extend(self.strimzi(&operated));
        // Balancing stays paused from a canary to its end.
        let is_paused = lines.iter().any(|line| line.starts_with("pause_"));
        let has_canary = self.tiers.iter().any(|tier| tier.canary.is_some());
        if let Some(last) = lines.last_mut().filter(|_| is_paused && !has_canary) {
            last.push_str("; restore");
        }
        lines
    }

    fn goes_one_by_one(&self, roll: &Roll) -> bool {
        self.tiers[roll.tier].is_stateful()
            && roll.partition == 0
            && roll.template.max_unavailable.is_none()
    }

    /// The source to ship for `roll`, unless its tier has that revision already.
    fn change(&mut self, roll: &Roll) -> Option<String> {
        let tier = &mut self.tiers[roll.tier];
        let (number, is_new) = tier.number(roll.revision);
        let before = std::mem::replace(&mut tier.pools[tier.pool], number);
        (before != number).then(|| tier.source(tier.pool, number, is_new))
    }

    /// Notes the size that `roll` asks for, and says whether it is another.
    fn resize(&mut self, roll: &Roll) -> bool {
        let tier = &mut self.tiers[roll.tier];
        let differs = std::mem::replace(&mut tier.replicas, roll.replicas) != roll.replicas;
        tier.is_resized |= differs;
        differs
    }

    fn scale(&mut self, roll: &Roll) -> Option<String> {
        self.resize(roll)
            .then(|| format!("scale_to {} {}", self.tiers[roll.tier].set(), roll.replicas))
    }

    fn rolling_update(&mut self, rolls: &[&Roll]) -> Vec<String> {
        let (mut ships, mut lines) = (Vec::<(String, String)>::new(), Vec::new());
        let (mut sets, mut checks, mut pods) = (Vec::new(), Vec::new(), 1);
        for &roll in rolls {
            let source = self.change(roll);
            let tier = &mut self.tiers[roll.tier];
            let (set, partition) = (tier.set(), roll.partition);
            let strategy = match self.has_partitions && tier.is_stateful() {
                true => format!(
                    r#"'{{"type":"RollingUpdate","rollingUpdate":{{"partition":{partition}}}}}'"#
                ),
                false => r#"'{"type":"RollingUpdate"}'"#.to_owned(),
            };
            let is_moved = std::mem::replace(&mut tier.partition, partition) != partition;
            let is_shipped = source.is_some();
            match source.map(|source| format!("ship {source} {strategy}")) {
                Some(ship) => match ships.iter_mut().find(|(same, _)| *same == ship) {
                    Some((_, sets)) => *sets += &format!(" {set}"),
                    None => ships.push((ship, set.clone())),
                },
                None if is_moved => lines.push(format!("set_strategy {set} {strategy}")),
                None => {}
            }
            if self.is_undoing && is_shipped && tier.is_stateful() {
                lines.push(format!("replace_broken {set}"));
            }
            let gates = self.gates.name(tier, &Gates::default());
            if !matches!(tier.role, Role::Consumers | Role::Proxies) {
                checks.push(format!("check_tier {gates} {set}"));
            }
            lines.extend(self.scale(roll));
            pods = roll.replicas.max(pods);
            sets.push(set);
        }
        let ships = ships.into_iter().map(|(ship, sets)| format!("{ship} {sets}"));
        let wait = format!("wait_until_rolled {pods} {}", sets.join(" "));
        ships.chain(lines).chain([wait]).chain(checks).collect()
    }

    fn on_delete(&mut self, roll: &Roll, options: &OnDelete) -> Vec<String> {
        let (source, scale) = (self.change(roll), self.scale(roll));
        let tier = &self.tiers[roll.tier];
        let (set, is_pulsar) = (tier.set(), tier.role == Role::PulsarBrokers);
        // The simulation has gates to drop for Pulsar's brokers only.
        let care: Precautions = options.own.get().cloned().unwrap_or_default();
        let gates = if is_pulsar { care.gates } else { Gates::default() };
        let mut first = Vec::new();
        if is_pulsar && care.pause_balancing {
            first.push(format!("pause_balancing {}", seconds(care.settings_wait)));
        }
        first.extend(source.iter().map(|source| format!("ship {source} {ON_DELETE} {set}")));
        first.extend(scale);
        let fill = match care.destinations {
            Destinations::Explicit if is_pulsar => {
                format!("UNLOAD_GAP={} AFTER_EACH=fill_evenly ", 1.0 / care.unloads_per_second)
            }
            _ => String::new(),
        };
        let mut replace = format!(
            "{fill}{}replace_in_turn {set} {} {} {} {}",
            hook(tier, &gates),
            self.gates.name(tier, &gates),
            options.batch,
            seconds(options.wait),
            sorter(tier, options.order),
        );
        replace.extend(source.map(|_| format!("; hand_back {set}")));
        Some(first.join("; "))
            .filter(|line| !line.is_empty())
            .into_iter()
            .chain([replace])
            .collect()
    }

    fn recreate(&mut self, roll: &Roll) -> Vec<String> {
        let Some(source) = self.change(roll) else { return self.rolling_update(&[roll]) };
        let is_resized = self.resize(roll);
        let tier = &self.tiers[roll.tier];
        let set = tier.set();
        let (scale, wait) = (
            format!("scale_to {set} {}", tier.size()),
            format!("wait_until_rolled {} {set}", roll.replicas.max(1)),
        );
        let check = format!("check_tier {} {set}", self.gates.name(tier, &Gates::default()));
        let mut lines = match tier.is_stateful() {
            true => vec![format!("stop_all {set}"), format!("ship {source} '{{}}' {set}")],
            false => vec![format!(r#"ship {source} '{{"type":"Recreate"}}' {set}"#)],
        };
        lines.extend((tier.is_stateful() || is_resized).then_some(scale));
        lines.push(format!("{wait}; hand_back {set}; {check}"));
        lines
    }

    fn node_drain(&mut self, rolls: &[(&Roll, &NodeDrain)]) -> Vec<String> {
        let Some(&(_, options)) = rolls.first() else { return Vec::new() };
        let (mut lines, mut sets, mut last) = (Vec::new(), Vec::new(), Vec::new());
        for &(roll, _) in rolls {
            let set = self.tiers[roll.tier].set();
            if let Some(source) = self.change(roll) {
                lines.push(format!("ship {source} {ON_DELETE} {set}"));
                last.push(format!("hand_back {set}"));
            }
            lines.extend(self.scale(roll));
            self.gates.name(&self.tiers[roll.tier], &Gates::default());
            sets.push(set);
        }
        lines.push(format!("drain_nodes check_all {} {}", seconds(options.wait), sets.join(" ")));
        lines.into_iter().chain(last).collect()
    }

    /// One resource holds the brokers and the controllers, so one change rolls both.
    fn strimzi(&mut self, rolls: &[&Roll]) -> Option<String> {
        let sources: Vec<String> = rolls.iter().filter_map(|roll| self.change(roll)).collect();
        let number = self.tiers[rolls.first()?.tier].pools[0];
        let pods: u32 = rolls.iter().map(|roll| roll.replicas).sum();
        Some(format!("strimzi_roll {} {number} {pods}", sources.first()?))
    }

    fn replace_pool(&mut self, roll: &Roll, options: &ReplacePool) -> Vec<String> {
        self.resize(roll);
        let tier = &mut self.tiers[roll.tier];
        let revision = tier.number(roll.revision);
        let mut lines = pools::replace(tier, revision, options, &mut self.gates);
        if !self.is_undoing && tier.pool > 0 {
            let save = format!("; ((DRY_RUN)) || save {} {}", tier.set(), revision.0);
            lines.last_mut().into_iter().for_each(|last| last.push_str(&save));
        }
        lines
    }
}

/// What takes a tier back to how it stood `before` the roll, if anything does.
fn reversed(roll: &Roll, before: &Tier) -> Option<Roll> {
    let revision = before.revisions[before.pools[before.pool]];
    let procedure = match (&roll.procedure, roll.procedure.options::<Canary>()) {
        // A canary that was widened is undone with the step that began it.
        (_, Some(_)) if before.canary.is_some() => return None,
        (_, Some(&Canary { gates, settings_wait, unloads_per_second, .. })) => {
            ReplacePool { gates, settings_wait, unloads_per_second, ..ReplacePool::default() }
                .into()
        }
        (Procedure::NodeDrain(_), _) if revision == roll.revision => return None,
        (Procedure::NodeDrain(_), _) => Procedure::RollingUpdate,
        (same, _) => same.clone(),
    };
    let (replicas, partition) = (before.replicas, before.partition);
    Some(Roll { procedure, revision, replicas, partition, ..roll.clone() })
}

/// What the step does, and the settings that its file must change. Their values may be secret.
fn title(phase: &Phase, before: &[Tier], after: &[Tier], resolved: &Resolved) -> String {
    let mut file = None;
    let parts = phase.rolls.iter().map(|roll| {
        let (before, after) = (&before[roll.tier], &after[roll.tier]);
        file = file
            .or((after.revisions.len() > before.revisions.len()).then_some(before.revisions.len()));
        format!("{} by {}", after.kind.name, roll.procedure.name())
    });
    let mut title = parts.collect::<Vec<_>>().join(", ");
    if let Some(file) = file {
        let shared = (file == 1 && phase.path != "rollout").then(|| "rollout.to".to_owned());
        let maps = shared.into_iter().chain([format!("{}.to", phase.path)]);
        let keys = maps.filter_map(|path| resolved.value(&path)).flat_map(|map| map.entries());
        let keys: Vec<&str> = keys.map(|entry| entry.key.as_str()).collect();
        title += &format!(", to FILE {file}");
        title.extend((!keys.is_empty()).then(|| format!(", which must set {}", keys.join(", "))));
    }
    one_line(&if title.is_empty() { "a wait".into() } else { title })
}
