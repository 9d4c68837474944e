//! What the page can ask.

use rollcast::editor::Draft;
use rollcast::{BASE, Error, Import};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::jobs::Job;
use super::reply::{Problem, RunCounter};
use super::start::Start;
use super::workspace::Workspace;

#[derive(Debug, Deserialize)]
pub(crate) struct Request {
    #[serde(default)]
    workspace: Workspace,
    action: Action,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start,
    Open(Import),
    /// The controls of a variant.
    Read {
        variant: String,
    },
    Set {
        variant: String,
        path: String,
        value: String,
    },
    AddVariant {
        name: String,
        like: String,
        changes: Map<String, Value>,
    },
    RemoveVariant {
        name: String,
    },
    /// The patch and the runbook of a variant.
    Attachments {
        variant: String,
    },
    Run(Job),
}

impl Request {
    pub(crate) fn answer(&self, start: &Start, counter: &RunCounter) -> Result<Value, Problem> {
        self.carry_out(start, counter).map_err(|error| Problem::of(&error, &self.workspace.name))
    }

    fn carry_out(&self, start: &Start, counter: &RunCounter) -> Result<Value, Error> {
        let draft = self.workspace.draft(start)?;
        Ok(match &self.action {
            Action::Start => json!(start),
            Action::Open(import) => {
                let (Draft { scenario, imported, .. }, remarks) =
                    Draft::open(self.workspace.dropped()?, import)?;
                let (name, text) = (scenario.name(), scenario.text());
                json!({"name": name, "text": text, "imported": imported, "remarks": remarks})
            }
            Action::Read { variant } => {
                let scenario = draft.validate()?;
                let variants: Vec<&str> = scenario.variants().collect();
                let variant = if variants.contains(&&**variant) { variant } else { BASE };
                let fields = scenario.fields(variant)?;
                json!({"variants": variants, "variant": variant, "fields": fields})
            }
            Action::Set { variant, path, value } => draft.set(variant, path, value)?.into(),
            Action::AddVariant { name, like, changes } => {
                draft.add_variant(name, like, changes)?.into()
            }
            Action::RemoveVariant { name } => draft.remove_variant(name)?.into(),
            Action::Attachments { variant } => json!(draft.validate()?.attachments(variant)?),
            Action::Run(job) => json!(job.run(&draft, counter)?),
        })
    }
}
