//! Writes `docs/scenario-reference.md` from the JSON Schema.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::Value;

const COMMAND: &str = "UPDATE_DOCS=1 cargo test -p rollcast-scenario reference";

struct Reference<'a> {
    definitions: &'a Value,
    /// The definitions that have a section, with the path of their first use.
    sections: Vec<(String, String)>,
    unwritten: VecDeque<(String, &'a Value)>,
    text: String,
}

fn prose(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn alternatives(schema: &Value) -> Option<&Vec<Value>> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array())
}

impl<'a> Reference<'a> {
    /// What a value may be, in a few words.
    fn kind(&mut self, schema: &'a Value, path: &str) -> String {
        if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
            return self.named_kind(name, path);
        }
        if let Some(constant) = schema.get("const") {
            return format!("`{}`", constant.as_str().map_or(constant.to_string(), Into::into));
        }
        if let Some(alternatives) = alternatives(schema) {
            let given = alternatives.iter().filter(|one| one["type"] != "null");
            return given.map(|one| self.kind(one, path)).collect::<Vec<_>>().join(" or ");
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("array") => format!("list: {}", self.kind(&schema["items"], &format!("{path}[]"))),
            Some("object") if schema["additionalProperties"].is_object() => {
                format!("names: {}", self.kind(&schema["additionalProperties"], path))
            }
            Some("object") => "map".into(),
            Some("boolean") => "true or false".into(),
            Some("integer") => "whole number".into(),
            Some("number") => "number".into(),
            _ => "text".into(),
        }
    }

    fn named_kind(&mut self, name: &str, path: &str) -> String {
        let definition = &self.definitions[name];
        let is_choice = definition["oneOf"][0].get("const").is_some();
        if ["Duration", "Timing", "Overrides"].contains(&name) {
            return name.to_lowercase();
        } else if !is_choice && definition.get("properties").is_none() {
            return self.kind(definition, path);
        }
        let place =
            self.sections.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                self.sections.push((name.into(), path.into()));
                self.unwritten.push_back((path.into(), definition));
                self.sections.len() - 1
            });
        let anchor = self.sections[place].1.to_lowercase().replace(['.', '[', ']'], "");
        format!("[{}](#{anchor})", if is_choice { "choice" } else { "map" })
    }

    fn section(&mut self, path: &str, schema: &'a Value) {
        let title = if path.is_empty() { "Top level".into() } else { format!("`{path}`") };
        self.text += &format!("\n## {title}\n\n{}\n\n", prose(schema));
        if let Some(keys) = schema["properties"].as_object() {
            self.text += "| Key | Value | Meaning |\n|---|---|---|\n";
            for (key, value) in keys {
                let kind = self.kind(value, format!("{path}.{key}").trim_start_matches('.'));
                let is_required = schema["required"]
                    .as_array()
                    .is_some_and(|keys| keys.contains(&key.as_str().into()));
                let required = if is_required { " Required." } else { "" };
                self.text += &format!("| `{key}` | {kind} | {}{required} |\n", prose(value));
            }
        } else {
            self.text += "| Choice | Meaning |\n|---|---|\n";
            for choice in alternatives(schema).into_iter().flatten() {
                let name = self.kind(choice, path);
                self.text += &format!("| {name} | {} |\n", prose(choice));
            }
        }
        // Depth first, so that a block's parts follow it.
        for (path, schema) in std::mem::take(&mut self.unwritten) {
            self.section(&path, schema);
        }
    }
}

#[test]
fn the_reference_is_current() {
    let schema = rollcast_scenario::schema();
    let text = format!(
        "# Scenario reference\n\n\
         Every key of a scenario. [Scenarios](scenario.md) explains durations, timings and overrides.\n\
         This page is generated from `rollcast schema` by `{COMMAND}`.\n"
    );
    let mut reference = Reference {
        definitions: &schema["$defs"],
        sections: Vec::new(),
        unwritten: VecDeque::new(),
        text,
    };
    reference.section("", &schema);

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/scenario-reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &reference.text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == reference.text,
        "it is stale; run: {COMMAND}"
    );
}

#[test]
fn the_loader_takes_every_top_level_key_of_the_schema() {
    let schema = rollcast_scenario::schema();
    let keys = schema["properties"].as_object().unwrap().keys().filter(|key| *key != "kafka");
    crate::load(
        &keys.fold("kafka: {}".to_owned(), |text, key| format!("{text}\n{key}: null")),
        &[],
    );
}
