//! A control's change, made in the scenario's text with its comments kept.

use std::sync::Arc;

use rollcast_document::{Path, Step, parse_one};
use rollcast_scenario::{BASE, Diagnostic, Node, Origin, Override, Source, with_setting};
use rollcast_study::spell;
use serde_json::Value;

pub(super) const SHARED_BY_VARIANTS: [&str; 2] = ["runs", "seed"];

pub(super) fn set(
    scenario: Source,
    variant: &str,
    path: &str,
    value: &str,
) -> Result<String, Diagnostic> {
    let value = if value.trim().is_empty() { "null" } else { value };
    let mut change = Override::from_yaml("the field", path, value)?;
    if variant == BASE || SHARED_BY_VARIANTS.contains(&path) {
        return with_setting(scenario, &change);
    }
    let own = overrides_of(&scenario, variant)?;
    if change.value.is_unset() && own.entries().iter().all(|entry| entry.key.as_str() == path) {
        // Taking out its last setting would take the variant with it.
        return put_variant(scenario, variant, Node::map([], &own.origin));
    }
    change.path.0.splice(0..0, path_of(variant).0);
    with_setting(scenario, &change)
}

pub(super) fn add_variant<'a>(
    scenario: Source,
    name: &str,
    like: &str,
    changes: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> Result<String, Diagnostic> {
    let root = parse(&scenario)?;
    if name.trim().is_empty()
        || name == BASE
        || root.get("variants").is_some_and(|all| all.get(name).is_some())
    {
        return Err(Diagnostic::new(format!("a new variant cannot be called `{name}`"))
            .with_hint("give it a name that no other has"));
    }
    let mut overrides = overrides_of(&scenario, like)?;
    for (path, value) in changes {
        // The later override wins, so a new value goes last.
        overrides.remove(path);
        overrides.insert(path, Override::from_yaml("the fix", path, &spell(value))?.value);
    }
    put_variant(scenario, name, overrides)
}

pub(super) fn remove_variant(scenario: Source, name: &str) -> Result<String, Diagnostic> {
    let nothing = Override::from_yaml("the page", "variants", "null")?.value;
    put_variant(scenario, name, nothing)
}

fn put_variant(scenario: Source, name: &str, value: Node) -> Result<String, Diagnostic> {
    with_setting(scenario, &Override { path: path_of(name), value })
}

fn path_of(variant: &str) -> Path {
    Path(vec![Step::Key("variants".into()), Step::Key(variant.into())])
}

fn parse(scenario: &Source) -> Result<Node, Diagnostic> {
    parse_one(&Arc::new(Source::new(scenario.name(), scenario.text())))
}

fn overrides_of(scenario: &Source, variant: &str) -> Result<Node, Diagnostic> {
    let own = parse(scenario)?.get("variants").and_then(|all| all.get(variant).cloned());
    Ok(own.filter(Node::is_map).unwrap_or_else(|| Node::map([], &Origin::label("the page"))))
}

#[cfg(test)]
mod tests {
    use rollcast_study::Named;

    use super::*;

    fn source(text: &str) -> Source {
        Source::new("s.yaml", text)
    }

    #[test]
    fn a_control_changes_its_value_and_keeps_the_comments() {
        let text = "kafka:\n  replicas: 3 # today\nvariants:\n  v1.2: {kafka.replicas: 4}\n";
        let edited = |variant, value| set(source(text), variant, "kafka.replicas", value).unwrap();

        assert_eq!(edited(BASE, "5"), text.replace("3 #", "5 #"));
        assert_eq!(edited("v1.2", "5"), text.replace(": 4", ": 5"));
        assert_eq!(edited("v1.2", ""), text.replace("{kafka.replicas: 4}", "{}"));
    }

    #[test]
    fn a_fix_builds_on_its_variant_and_can_unset_a_key() {
        let text = "kafka: {}\nvariants:\n  more: {kafka.replicas: 4}\n";
        let fix = Named::from([("kafka.consumer.group.instance.id".to_owned(), Value::Null)]);
        let added = add_variant(source(text), "fixed", "more", &fix).unwrap();

        let fixed = overrides_of(&source(&added), "fixed").unwrap().to_string();
        assert_eq!(fixed, "{kafka.replicas: 4, kafka.consumer.group.instance.id: null}");
        assert_eq!(remove_variant(source(&added), "fixed").unwrap(), text);
        assert!(add_variant(source(text), "more", BASE, &fix).is_err());
    }
}
