//! From one variant's settings to a plan of its system.

use rollcast_document::{Diagnostic, Node, Override, Path, Step, suggest};
use rollcast_import::System;
use rollcast_rollout::config::RunConfig;
use rollcast_rollout::{Blocks, Layer, Plan, Problem, Simulation, Workload};
use serde::de::DeserializeOwned;

use crate::layout::LAYOUT;
use crate::own_keys;

/// One variant's settings, and the overrides within them that make revisions and odd pods.
pub(crate) struct Layers<'a> {
    pub(crate) settings: &'a Node,
    pub(crate) system: System,
}

enum Failure {
    Located(Diagnostic),
    Unlocated(Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Unlocated(problem)
    }
}

impl Layers<'_> {
    pub(crate) fn plan<W>(&self) -> Result<Box<dyn Simulation>, Diagnostic>
    where
        W: Workload<Config: DeserializeOwned, Tiers: DeserializeOwned>,
        W::Actions: DeserializeOwned,
        W::Procedures: DeserializeOwned,
    {
        let config: RunConfig = self.settings.read("")?;
        let own = own_keys::read(self.settings)?;
        let plan = Plan::<W>::build(&config, &own, |layers| {
            self.blocks::<W>(layers).map_err(Failure::Located)
        });
        let plan = plan.map_err(|failure| match failure {
            Failure::Located(diagnostic) => diagnostic,
            Failure::Unlocated(problem) => self.locate(&problem),
        })?;
        Ok(Box::new(plan))
    }

    fn blocks<W>(&self, layers: &[Layer]) -> Result<Blocks<W>, Diagnostic>
    where
        W: Workload<Config: DeserializeOwned, Tiers: DeserializeOwned>,
    {
        let settings = self.under(layers)?;
        let absent = Node::map([], &settings.origin);
        let block = |key: &str| settings.get(key).unwrap_or(&absent);
        let key = self.system.key();
        Ok(Blocks {
            kubernetes: block("kubernetes").read("kubernetes")?,
            main: block(key).read(key)?,
            tiers: block("tiers").read("tiers")?,
        })
    }

    fn under(&self, layers: &[Layer]) -> Result<Node, Diagnostic> {
        let mut settings = self.settings.clone();
        let changeable = ["kubernetes", self.system.key(), "tiers"];
        for layer in layers {
            let path = Path(layer.iter().cloned().map(Step::Key).collect());
            let Some(map) = LAYOUT.find(self.settings, &path) else { continue };
            for change in Override::from_map(map)? {
                if !changeable.contains(&change.path.root()) {
                    let message = format!("`{path}` cannot set `{}`", change.path);
                    let hint = format!(
                        "its paths start with the block: {}",
                        suggest(change.path.root(), changeable)
                    );
                    return Err(change.value.error(message).with_hint(hint));
                }
                LAYOUT.apply(&mut settings, &change)?;
            }
        }
        Ok(settings)
    }

    /// Points at the value that a model has a problem with, in whichever layer set it.
    fn locate(&self, problem: &Problem) -> Diagnostic {
        let settings = self.under(&problem.layers).unwrap_or_else(|_| self.settings.clone());
        let node = problem.path.parse().map_or(&settings, |path| LAYOUT.nearest(&settings, &path));
        let mut error =
            node.error(&problem.message).with_hint(problem.hint.clone().unwrap_or_default());
        if let Some(layer) = problem.layers.last() {
            error = error.with_context(format!("with `{}` applied", layer.join(".")));
        }
        error
    }

    pub(crate) fn warning(&self, problem: &Problem) -> String {
        self.locate(problem).one_line()
    }
}
