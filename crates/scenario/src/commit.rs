//! Overrides as the change to commit.

use rollcast_document::{Node, Override};
use rollcast_import::{Commit, Deployed};

use crate::from::Listed;
use crate::models;
use crate::resolve::Resolved;

/// `overrides` as the files of `listed` would have them, in the spelling of what `resolved` runs.
pub(crate) fn commit(
    listed: Option<&Listed>,
    resolved: &Resolved,
    overrides: &[Override],
) -> Commit {
    let text = |path: &str| resolved.value(path).and_then(Node::text);
    let is =
        |path: &str, value: &str| text(path).is_some_and(|text| text.eq_ignore_ascii_case(value));
    let deployed = Deployed {
        system: resolved.system,
        is_deployment: is("kubernetes.kind", "Deployment"),
        is_librdkafka: is("kafka.app.client", "librdkafka"),
        group: text("kafka.consumer.group.id").map(Into::into),
    };
    let changes: Vec<_> =
        overrides.iter().map(|change| (change.path.to_string(), change.value.clone())).collect();
    let files = listed.map(|listed| (listed.newest().0, listed.options()));
    let files = files.as_ref().map(|(files, options)| (files, *options));
    let name_of = |name: &str| listed?.path_in_folder(name);
    rollcast_import::commit(&changes, &deployed, files, &models::catalogue(), &name_of)
}
