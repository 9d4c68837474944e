//! The files that ConfigMaps put into a pod.

use rollcast_document::{Diagnostic, Node, Source};

use super::{Objects, Workload, name_of};
use crate::content::{Part, recognise};

/// The files that `workload` mounts, or any if there is none, whose name and text are wanted.
pub(crate) fn mounted_files(
    objects: &Objects,
    workload: Option<&Workload<'_>>,
    is_wanted: fn(&str, &str) -> bool,
) -> Result<Vec<Part>, Diagnostic> {
    let mut parts = Vec::new();
    for map in objects.of_kind("ConfigMap").filter(|map| workload.is_none_or(|w| mounts(w, map))) {
        for entry in map.entries_at("data") {
            if let Some(text) = entry.node.text().filter(|text| is_wanted(&entry.key, text)) {
                let name = format!("ConfigMap {}/{}", name_of(map), entry.key);
                parts.extend(recognise(Source::new(name, text))?);
            }
        }
    }
    Ok(parts)
}

fn mounts(workload: &Workload<'_>, map: &Node) -> bool {
    let volumes = workload.template.items_at("spec.volumes").iter();
    let mut sources = volumes.flat_map(|v| v.items_at("projected.sources").iter().chain([v]));
    workload.shares_namespace(map)
        && sources.any(|source| source.text_at("configMap.name") == Some(name_of(map)))
}
