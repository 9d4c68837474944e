//! The controls: one for each setting of the schema that applies, with its value and its origin.

use std::sync::LazyLock;

use rollcast_document::looks_secret;
use rollcast_scenario::{Diagnostic, Node, Resolved, Scenario, schema};
use serde::Serialize;
use serde_json::Value;

use super::editing::SHARED_BY_VARIANTS;
use crate::error::Error;

static SCHEMA: LazyLock<Value> = LazyLock::new(schema);

/// Further namespaces or topics are edited in the YAML,
const MOST_ITEMS: usize = 8;
/// and so is a longer value.
const LONGEST_VALUE: usize = 200;

/// The settings that are in view at first, by how their paths end.
const GROUPS: [(&str, &[&str]); 4] = [
    ("Size", &["pulsar.brokers", ".replicas", "pulsar.capacity.msg_rate", "app.concurrency"]),
    ("Traffic", &["traffic.scale", "].msg_rate"]),
    (
        "Strategy",
        &[
            "rollout.strategy",
            "pulsar.load_manager",
            "kubernetes.kind",
            ".maxSurge",
            "kubernetes.maxUnavailable",
            ".minReadySeconds",
        ],
    ),
    ("Timeouts", &[".terminationGracePeriodSeconds", ".preStop.sleep"]),
];

/// The schema leaves the real systems' own settings open. These get a control even where unset.
const NATIVE: [(&str, &str, &str); 9] = [
    ("Strategy", "kafka.consumer.group.protocol", "`classic`, or `consumer` for KIP-848."),
    (
        "Strategy",
        "kafka.consumer.partition.assignment.strategy",
        "The classic protocol's assignor, such as `CooperativeStickyAssignor`.",
    ),
    ("Strategy", "kafka.consumer.group.instance.id", "`${POD_NAME}` makes the members static."),
    (
        "Timeouts",
        "kafka.consumer.session.timeout.ms",
        "How long the group waits for a silent member.",
    ),
    (
        "Timeouts",
        "kafka.consumer.max.poll.interval.ms",
        "The longest that a member may take between polls.",
    ),
    ("Size", "kafka.consumer.max.poll.records", "The most records that one poll returns."),
    (
        "Timeouts",
        "pulsar.conf.metadataStoreSessionTimeoutMillis",
        "How long a dead broker keeps its bundles.",
    ),
    (
        "Timeouts",
        "pulsar.conf.brokerShutdownTimeoutMs",
        "The longest that a broker takes to shut down.",
    ),
    ("Timeouts", "pulsar.client.sendTimeoutMs", "How long a producer tries to send a message."),
];

/// One setting of a variant, to be sent to a page as JSON.
#[derive(Debug, Default, Serialize)]
pub struct Field {
    path: String,
    /// `None` for one that is shown only when searched for.
    group: Option<&'static str>,
    help: String,
    choices: Vec<String>,
    /// As YAML, or empty if nothing sets it.
    value: String,
    /// The file and line of the value.
    origin: Option<String>,
    /// What stands in for a value that nobody measured.
    assumed: Option<String>,
    /// Whether the variant itself sets it.
    is_own: bool,
}

impl crate::scenario::Scenario {
    /// A control for each setting that applies to `variant`. None shows a credential.
    pub fn fields(&self, variant: &str) -> Result<Vec<Field>, Error> {
        Ok(of(&self.validated, variant)?)
    }
}

fn of(scenario: &Scenario, variant: &str) -> Result<Vec<Field>, Diagnostic> {
    let resolved = scenario.resolve(variant, &[])?;
    let mut form = Form { resolved: &resolved, fields: Vec::new() };
    let system = resolved.system.key();
    for key in [
        system,
        "tiers",
        "traffic",
        "rollout",
        "kubernetes",
        "nodes",
        "autoscaler",
        "horizon",
        "settle_limit",
    ] {
        form.walk(key, &SCHEMA["properties"][key]);
    }
    for (group, path, help) in NATIVE.into_iter().filter(|(_, path, _)| path.starts_with(system)) {
        form.fields.retain(|field| field.path != path);
        form.add(path, Field { group: Some(group), help: help.into(), ..Field::default() });
    }
    let own = scenario.variants().iter().filter(|found| found.name == variant);
    let own: Vec<String> =
        own.flat_map(|found| &found.overrides).map(|change| change.path.to_string()).collect();
    form.fields.iter_mut().for_each(|field| field.is_own = own.contains(&field.path));
    for (path, value) in
        SHARED_BY_VARIANTS.into_iter().zip([scenario.runs().into(), scenario.seed()])
    {
        let (help, value) = (description(&SCHEMA["properties"][path]), value.to_string());
        form.fields.push(Field {
            path: path.into(),
            group: Some("Simulation"),
            help,
            value,
            ..Field::default()
        });
    }
    Ok(form.fields)
}

struct Form<'a> {
    resolved: &'a Resolved,
    fields: Vec<Field>,
}

impl Form<'_> {
    fn walk(&mut self, path: &str, property: &Value) {
        let (shape, value) = (shape_of(property), self.resolved.value(path));
        let is_named_list = shape_of(&shape["items"])["properties"].get("name").is_some();
        if let Some(properties) = shape["properties"].as_object() {
            // A tier that is left out is ideal, and may be the other system's.
            let applies =
                |key: &str| path != "tiers" || value.is_some_and(|tiers| tiers.get(key).is_some());
            for (key, inner) in properties.iter().filter(|(key, _)| applies(key)) {
                self.walk(&format!("{path}.{key}"), inner);
            }
        } else if is_named_list {
            let names =
                value.into_iter().flat_map(Node::items).filter_map(|item| item.text_at("name"));
            for name in names.take(MOST_ITEMS) {
                self.walk(&format!("{path}[{name}]"), &shape["items"]);
            }
        } else if shape["type"] == "object" {
            for entry in value.into_iter().flat_map(Node::entries) {
                self.add(&format!("{path}.{}", entry.key), Field::default());
            }
        } else if !path.ends_with("].name") {
            let field = Field {
                group: group(path),
                help: description(property),
                choices: choices(shape),
                ..Field::default()
            };
            self.add(path, field);
        }
    }

    fn add(&mut self, path: &str, field: Field) {
        let (node, notes) = (self.resolved.value(path), self.resolved.notes());
        let value = node.map(Node::to_string).unwrap_or_default();
        let is_ignored = notes.ignored.iter().any(|ignored| path.ends_with(ignored));
        let is_free_form = field.help.is_empty();
        if is_ignored
            || value.len() > LONGEST_VALUE
            || is_free_form && (looks_secret(path) || looks_secret(&value))
        {
            return;
        }
        let guess = notes
            .assumed
            .iter()
            .find(|assumed| assumed.path == path)
            .map(|assumed| assumed.value.to_string());
        let is_made_up =
            self.resolved.placeholders.iter().any(|made_up| made_up.path.to_string() == path);
        let assumed = guess.or_else(|| is_made_up.then(|| value.clone()));
        let origin = node.map(|node| node.origin.to_string());
        self.fields.push(Field { path: path.into(), value, origin, assumed, ..field });
    }
}

/// What a property is, past its references and its leave to be null.
fn shape_of(property: &Value) -> &Value {
    if let Some(pointer) = property["$ref"].as_str() {
        return shape_of(
            SCHEMA.pointer(&pointer[1..]).expect("the schema defines what it refers to"),
        );
    }
    match property["anyOf"].as_array().map(Vec::as_slice) {
        Some([only, null]) if null["type"] == "null" => shape_of(only),
        _ => property,
    }
}

fn description(property: &Value) -> String {
    property["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn choices(shape: &Value) -> Vec<String> {
    let kinds =
        shape["type"].as_array().map_or(std::slice::from_ref(&shape["type"]), Vec::as_slice);
    if kinds.contains(&"boolean".into()) {
        return vec!["true".into(), "false".into()];
    }
    let options = shape["oneOf"].as_array().into_iter().flatten();
    options
        .map(|option| option["const"].as_str().map(String::from))
        .collect::<Option<_>>()
        .unwrap_or_default()
}

fn group(path: &str) -> Option<&'static str> {
    let is_of_other_tier = path.starts_with("tiers.")
        && !path.ends_with(".replicas")
        && !path.ends_with(".timing.startup");
    let listed = GROUPS.iter().find(|(_, ends)| ends.iter().any(|end| path.ends_with(end)));
    let group = listed.map(|(group, _)| *group).or(path.contains(".timing.").then_some("Timings"));
    group.filter(|_| !is_of_other_tier && !path.ends_with("].replicas"))
}

#[cfg(test)]
mod tests {
    use rollcast_scenario::{BASE, Source};

    use super::*;

    fn fields(text: &str, files: &[Source]) -> Vec<Field> {
        of(&Scenario::from_files(Source::new("s.yaml", text), files, &[]).unwrap(), BASE).unwrap()
    }

    #[test]
    fn a_control_tells_its_choices_its_origin_and_what_is_assumed_and_no_secret() {
        let file = Source::new(
            "c.properties",
            "group.id=a\nsession.timeout.ms=20000\nssl.key.password=hunter2\n",
        );
        let all =
            fields("from: [c.properties]\nkafka: {topics: [{name: a.b, msg_rate: 7}]}", &[file]);
        let field = |path: &str| all.iter().find(|field| field.path == path).expect(path);

        assert!(field("rollout.strategy").choices.contains(&"on-delete".to_owned()));
        assert_eq!(field("kafka.topics[a.b].msg_rate").value, "7");
        assert!(
            field("kafka.consumer.session.timeout.ms")
                .origin
                .as_ref()
                .unwrap()
                .starts_with("c.properties:2")
        );
        assert!(field("kafka.timing.startup").assumed.is_some());
        assert!(
            !format!("{all:?}").contains("hunter2")
                && all.iter().all(|field| !field.path.starts_with("pulsar"))
        );
    }

    #[test]
    fn the_models_read_every_native_setting_that_has_a_control() {
        for (_, path, _) in NATIVE {
            let value = match path.rsplit('.').next() {
                Some("protocol") => "classic",
                Some("strategy") => "RangeAssignor",
                Some("id") => "${POD_NAME}",
                _ => "40000",
            };
            let system = path.split('.').next().unwrap();
            let text = crate::editor::editing::set(
                Source::new("s.yaml", format!("{system}: {{}}\n")),
                BASE,
                path,
                value,
            )
            .unwrap();
            assert!(
                fields(&text, &[])
                    .iter()
                    .any(|field| field.path == path && !field.value.is_empty()),
                "{path}"
            );
        }
    }
}
