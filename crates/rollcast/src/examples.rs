use include_dir::{Dir, include_dir};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let named = |file: &'static include_dir::File| {
        Some((file.path().to_str()?.strip_suffix(".yaml")?, file.contents_utf8()?))
    };
    SCENARIOS.files().filter_map(named)
}

/// The names of the embedded scenarios, in alphabetical order.
pub fn example_names() -> Vec<&'static str> {
    let mut names: Vec<&str> = all().map(|(name, _)| name).collect();
    names.sort_unstable();
    names
}

/// The commented YAML of an embedded scenario.
pub fn example(name: &str) -> Option<&'static str> {
    all().find(|(known, _)| *known == name).map(|(_, text)| text)
}
