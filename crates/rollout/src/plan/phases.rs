//! Turns `rollout` into a list of phases.

use rollcast_engine::Span;
use rollcast_kube::{Kind, RevisionId, SpecId};
use rollcast_ledger::TierId;

use super::names::tier_named;
use super::procedure::{Options, admit, follows, own_strategy};
use super::specs::{Difference, SpecBuilder};
use crate::config::{
    AfterCanary, Moment, PhaseConfig, RevisionChoice, RolloutConfig, StrategyName,
};
use crate::model::{Model, OwnKeys, tier_kind};
use crate::notes::{Layer, Problem, layer};
use crate::procedure::Procedure;
use crate::tiers::ByTier;

/// One step of a rollout, which rolls some tiers at once.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    /// Its strategy. A tier may follow another.
    pub procedure: Procedure,
    /// What it does to each tier. One that it leaves alone has [`Procedure::None`].
    pub rolls: ByTier<Roll>,
    /// Where it stands in the scenario, such as `rollout` or `rollout.phases.1`.
    pub path: String,
    /// How long it waits before it begins.
    pub after: Span,
    /// When the next phase takes over, and where the scenario says so.
    pub until: Option<(Moment, String)>,
    /// Whether it begins only at `rollback_at`, and not when the phase before is done.
    pub is_rollback: bool,
}

/// One strategy that aims one tier at one revision.
#[derive(Clone, Debug, PartialEq)]
pub struct Roll {
    /// How it gets there.
    pub procedure: Procedure,
    /// The revision that every pod should run.
    pub revision: RevisionId,
    /// The tier-wide settings: the revision's, perhaps resized since.
    pub spec: SpecId,
    /// How many pods there should be.
    pub replicas: u32,
    /// It is 0 for a Deployment, and for a rollback, which must reach every pod.
    pub partition: u32,
}

impl Phase {
    /// What it does to the main tier.
    pub fn main(&self) -> &Roll {
        &self.rolls[TierId::MAIN]
    }

    /// The tiers that it rolls.
    pub fn rolled(&self) -> impl Iterator<Item = (TierId, &Roll)> + Clone {
        self.rolls.iter().filter(|(_, roll)| roll.procedure != Procedure::None)
    }
}

/// Where the phases so far have left a tier.
struct Standing {
    /// The last roll that touched it.
    roll: Roll,
    /// The overrides that it has taken up.
    layers: Vec<Layer>,
    /// Those that have been written since, and that its next roll ships.
    pending: Vec<Layer>,
}

struct Planner<'a, 's, W: Model, E> {
    rollout: &'a RolloutConfig,
    own: &'a W::Procedures,
    world: &'a W::World,
    builder: &'a mut SpecBuilder<'s, W, E>,
    original: ByTier<Roll>,
    standings: ByTier<Standing>,
}

pub(super) fn plan<W: Model, E: From<Problem>>(
    rollout: &RolloutConfig,
    own: &OwnKeys<W>,
    world: &W::World,
    builder: &mut SpecBuilder<'_, W, E>,
) -> Result<Vec<Phase>, E> {
    let only = ([PhaseConfig::default()], [W::Procedures::default()]);
    let (configs, own_keys) = if rollout.phases.is_empty() {
        (&only.0[..], &only.1[..])
    } else {
        (&rollout.phases[..], &own.phases[..])
    };
    if let Some(StrategyName::Own(name)) = &rollout.strategy {
        own_strategy::<W>(name, "rollout.strategy")?;
    }
    let original = builder.tiers.map(|_, tier| Roll {
        procedure: Procedure::None,
        revision: RevisionId(0),
        spec: SpecId(0),
        replicas: tier.replicas[SpecId(0)],
        partition: 0,
    });
    let first_changes = Vec::from_iter((!rollout.to.paths.is_empty()).then(|| layer("rollout.to")));
    let standings = original.map(|_, roll| Standing {
        roll: roll.clone(),
        layers: Vec::new(),
        pending: first_changes.clone(),
    });
    let mut planner = Planner { rollout, own: &own.rollout, world, builder, original, standings };
    let mut phases: Vec<Phase> = Vec::new();
    for (index, config) in configs.iter().zip(own_keys).enumerate() {
        let path = match rollout.phases.len() {
            0 => "rollout".to_owned(),
            _ => format!("rollout.phases.{index}"),
        };
        let phase = planner.phase(config, path)?;
        let sequel = planner.canary_sequel(&phase, index + 1 == configs.len());
        phases.extend([phase].into_iter().chain(sequel));
    }
    if phases.iter().any(|phase| phase.procedure != Procedure::None) {
        planner.warn_of_changes_left()?;
    }
    if let Some(moment) = &rollout.rollback_at {
        planner.add_rollback(&mut phases, moment)?;
    }
    Ok(phases)
}

impl<W: Model, E: From<Problem>> Planner<'_, '_, W, E> {
    fn phase(
        &mut self,
        (config, own): (&PhaseConfig, &W::Procedures),
        path: String,
    ) -> Result<Phase, E> {
        let name = config
            .strategy
            .as_ref()
            .or(self.rollout.strategy.as_ref())
            .cloned()
            .unwrap_or_default();
        if (name == StrategyName::Scripted || self.builder.is_scripted())
            && !self.rollout.phases.is_empty()
        {
            let problem = Problem::new("rollout.phases", "a script cannot have or be a phase");
            return Err(problem.hint("give its `start` steps `with` for each bounce").into());
        }
        if !config.to.paths.is_empty() {
            for tier in self.standings.ids() {
                self.standings[tier].pending.push(layer(&format!("{path}.to")));
            }
        }
        let options =
            Options::<W> { phase: (config, own), rollout: (self.rollout, self.own), path: &path };
        let procedure = options.procedure(&name, &format!("{path}.strategy"))?;
        let named = self.tiers_of(config, &path)?;
        let has_follower = named.iter().any(|&tier| follows::<W>(tier, &procedure));
        let mut rolls = ByTier::default();
        for tier in self.standings.ids() {
            let is_named = named.contains(&tier);
            let own = match (&procedure, self.strategy_of(tier, &options)?) {
                // These two reach every pod, whatever its tier.
                (Procedure::NodeDrain(_) | Procedure::Scripted, _) => procedure.clone(),
                _ if !is_named || procedure == Procedure::None => Procedure::None,
                (_, Some(own)) => own,
                _ if has_follower && !follows::<W>(tier, &procedure) => Procedure::RollingUpdate,
                _ => procedure.clone(),
            };
            let specs = &self.builder.tiers[tier];
            admit::<W>(
                &own,
                self.world,
                tier,
                (specs.catalog.templates[SpecId(0)].kind, &specs.path),
            )
            .map_err(|problem| Problem { path: format!("{path}.{}", problem.path), ..problem })?;
            let is_first = self.standings[tier].roll.procedure == Procedure::None;
            let asked = config.revision.or(self.rollout.revision.filter(|_| is_first));
            let previous = self.standings[tier].roll.clone();
            let roll = self.aim(tier, own, asked.filter(|_| is_named))?;
            refuse_idle_canary(&roll, &previous, &path)?;
            rolls.insert(tier, roll);
        }
        let until = config.until.clone().map(|moment| (moment, format!("{path}.until")));
        Ok(Phase { procedure, rolls, path, after: config.after, until, is_rollback: false })
    }

    /// The tiers that a phase names; or else the main one, and any whose settings have changed.
    fn tiers_of(&mut self, config: &PhaseConfig, path: &str) -> Result<Vec<TierId>, E> {
        let own = config.tiers.as_ref().map(|names| (names, path));
        if let Some((names, path)) = own.or(self.rollout.tiers.as_ref().map(|n| (n, "rollout"))) {
            if names.is_empty() {
                let problem = Problem::new(format!("{path}.tiers"), "no tier is named");
                return Err(problem.hint("name one, or set `strategy: none`").into());
            }
            let named = names.iter().enumerate().map(|(index, name)| {
                tier_named::<W, _>(&format!("{path}.tiers.{index}"), name, &self.standings)
            });
            return Ok(named.collect::<Result<_, _>>()?);
        }
        if self.original[TierId::MAIN].replicas == 0 {
            return Ok(self.standings.ids().collect());
        }
        let mut tiers = vec![TierId::MAIN];
        for tier in self.standings.ids().skip(1) {
            tiers.extend((self.pending_change(tier)? != Difference::Nothing).then_some(tier));
        }
        Ok(tiers)
    }

    /// The strategy that `strategies` gives the tier, unless the phase names one for all.
    fn strategy_of(
        &self,
        tier: TierId,
        options: &Options<'_, W>,
    ) -> Result<Option<Procedure>, Problem> {
        let (config, path) = (options.phase.0, options.path);
        let inherited = config.strategy.is_none().then_some((&self.rollout.strategies, "rollout"));
        let mut own = None;
        for (strategies, path) in inherited.into_iter().chain([(&config.strategies, path)]) {
            for (name, strategy) in strategies {
                let path = format!("{path}.strategies.{name}");
                if matches!(strategy, StrategyName::NodeDrain | StrategyName::Scripted) {
                    let problem =
                        Problem::new(path, "this strategy reaches the pods of every tier");
                    return Err(problem.hint("give it as `strategy`"));
                }
                if tier_named::<W, _>(&path, name, &self.standings)? == tier {
                    own = Some(options.procedure(strategy, &path)?);
                }
            }
        }
        Ok(own)
    }

    fn pending_change(&mut self, tier: TierId) -> Result<Difference, E> {
        let Standing { layers, pending, .. } = &self.standings[tier];
        self.builder.difference(tier, layers, &[&layers[..], pending].concat())
    }

    /// The revision and the spec that `procedure` leaves a tier on.
    fn aim(
        &mut self,
        tier: TierId,
        procedure: Procedure,
        asked: Option<RevisionChoice>,
    ) -> Result<Roll, E> {
        let Standing { roll: previous, layers, pending } = &self.standings[tier];
        let previous = previous.clone();
        if procedure == Procedure::None {
            // Its overrides are checked all the same.
            self.builder.spec(tier, &[&layers[..], pending].concat())?;
            return Ok(Roll { procedure, ..previous });
        }
        let mut base = previous.revision;
        if asked == Some(RevisionChoice::Original) {
            self.standings[tier].layers.clear();
            base = RevisionId(0);
        }
        let difference = self.pending_change(tier)?;
        let standing = &mut self.standings[tier];
        let continues =
            previous.procedure.sequel().is_some() || matches!(procedure, Procedure::NodeDrain(_));
        let is_new = match asked {
            Some(RevisionChoice::New) => true,
            Some(_) if difference == Difference::Pods => {
                let path = standing.pending.last().map(|layer| layer.join(".")).unwrap_or_default();
                let problem =
                    Problem::new(path, "`to` changes the pods, so it needs a new revision");
                return Err(problem.hint("leave `revision` out, or change only the size").into());
            }
            Some(_) => false,
            // A rollout that changes no setting stands for a new image.
            None if difference == Difference::Nothing => !continues,
            // A partition stages a new revision, and a lower one carries that revision further.
            None if difference == Difference::Partition => base == RevisionId(0),
            None => difference == Difference::Pods,
        };
        standing.layers.append(&mut standing.pending);
        let spec = self.builder.spec(tier, &standing.layers)?;
        let revision =
            if is_new { self.builder.add_revision(tier, standing.layers.clone())? } else { base };
        let specs = &self.builder.tiers[tier];
        let template = &specs.catalog.templates[spec];
        let partition = if template.kind == Kind::StatefulSet { template.partition } else { 0 };
        standing.roll =
            Roll { procedure, revision, spec, replicas: specs.replicas[spec], partition };
        Ok(standing.roll.clone())
    }

    /// Promoting or abandoning a canary is one procedure, aimed at one pool or the other.
    fn canary_sequel(&mut self, phase: &Phase, is_last: bool) -> Option<Phase> {
        let sequel = phase.main().procedure.sequel()?;
        let main = &mut self.standings[TierId::MAIN];
        match sequel.then {
            Some(AfterCanary::Abandon) => {
                main.roll = self.original[TierId::MAIN].clone();
                main.layers.clear();
            }
            Some(AfterCanary::Promote) => {}
            None if is_last => {}
            Some(AfterCanary::Keep) | None => return None,
        }
        let procedure = sequel.procedure.clone();
        main.roll.procedure = procedure.clone();
        let mut rolls = phase.rolls.map(|_, roll| Roll { procedure: Procedure::None, ..*roll });
        rolls[TierId::MAIN] = main.roll.clone();
        let path = phase.path.clone();
        Some(Phase { procedure, rolls, path, after: Span::ZERO, until: None, is_rollback: false })
    }

    fn warn_of_changes_left(&mut self) -> Result<(), E> {
        for tier in self.standings.ids() {
            if self.pending_change(tier)? != Difference::Nothing {
                let name = tier_kind::<W>(tier).name;
                let path = self.standings[tier].pending.last().map(|layer| layer.join("."));
                let message = format!("`to` changes the {name}, but no phase then rolls them");
                let warning = Problem::new(path.unwrap_or_default(), message);
                self.builder.notes.warn(warning.hint(format!("add `{name}` to `rollout.tiers`")));
            }
        }
        Ok(())
    }

    /// Each tier that was rolled goes back by the strategy that it last followed.
    fn add_rollback(&self, phases: &mut Vec<Phase>, moment: &Moment) -> Result<(), Problem> {
        let Some(last) = phases.last_mut() else { return Ok(()) };
        if last.procedure == Procedure::Scripted {
            let problem = Problem::new("rollout.rollback_at", "a script cannot be rolled back");
            return Err(problem.hint("write the way back as further steps"));
        }
        let back = |procedure: &Procedure| match procedure {
            Procedure::NodeDrain(_) => Procedure::RollingUpdate,
            other => other.sequel().map_or(other, |sequel| &sequel.rollback).clone(),
        };
        last.until = Some((moment.clone(), "rollout.rollback_at".into()));
        let procedure = back(&last.procedure);
        let rolls = (self.original).map(|tier, roll| Roll {
            procedure: back(&self.standings[tier].roll.procedure),
            ..*roll
        });
        let path = "rollout".into();
        phases.push(Phase {
            procedure,
            rolls,
            path,
            after: Span::ZERO,
            until: None,
            is_rollback: true,
        });
        Ok(())
    }
}

/// Its policy would reserve the pool of the old revision, which is every pod.
fn refuse_idle_canary(roll: &Roll, previous: &Roll, path: &str) -> Result<(), Problem> {
    let is_canary = |roll: &Roll| roll.procedure.sequel().is_some();
    if is_canary(roll) && !is_canary(previous) && roll.revision == previous.revision {
        let problem =
            Problem::new(format!("{path}.strategy"), "this canary has no new revision to try");
        return Err(
            problem.hint("add `revision: new`; to change only the size, use `rolling-update`")
        );
    }
    Ok(())
}
