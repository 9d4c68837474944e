use std::collections::BTreeMap;

use rollcast_document::{Diagnostic, Node, Origin, suggest};

use super::objects::{Objects, name_of, namespace_of};
use super::{Environment, Variable, shell};
use crate::import::some_of;

/// One container of a Deployment or a StatefulSet.
#[derive(Clone, Copy)]
pub(crate) struct Workload<'a> {
    pub(crate) objects: &'a Objects,
    /// The controller; or one of its pods, if only pods were given.
    pub(crate) object: &'a Node,
    /// The pod's `metadata` and `spec`.
    pub(crate) template: &'a Node,
    pub(crate) container: &'a Node,
}

impl<'a> Workload<'a> {
    /// Every container of every workload.
    pub(crate) fn all(objects: &'a Objects) -> Vec<Self> {
        let controllers = objects.of_kind("StatefulSet").chain(objects.of_kind("Deployment"));
        let mut templates: Vec<(&Node, &Node)> = controllers
            .map(|object| (object, object.at("spec.template").unwrap_or(object)))
            .collect();
        if templates.is_empty() {
            let pods: BTreeMap<&str, &Node> =
                objects.of_kind("Pod").map(|pod| (owner_name(pod), pod)).collect();
            templates.extend(pods.into_values().map(|pod| (pod, pod)));
        }
        let containers = |(object, template): (&'a Node, &'a Node)| {
            // A patch on its own may have no container; the template then stands in for one.
            let containers = template.items_at("spec.containers");
            let containers =
                if containers.is_empty() { std::slice::from_ref(template) } else { containers };
            containers.iter().map(move |container| Self { objects, object, template, container })
        };
        templates.into_iter().flat_map(containers).collect()
    }

    /// The one that `wanted` names, or else the one with the best `score`.
    pub(crate) fn choose(
        objects: &'a Objects,
        wanted: Option<&str>,
        score: impl Fn(&Self) -> u32,
    ) -> Result<Option<Self>, Diagnostic> {
        let all = Self::all(objects);
        let mut scored: Vec<(u32, Self)> = all
            .iter()
            .filter(|one| one.answers_to(wanted))
            .map(|one| (2 * score(one) + u32::from(!one.is_sidecar()), *one))
            .collect();
        let best = scored.iter().map(|(score, _)| *score).max();
        scored.retain(|(score, _)| Some(*score) == best);
        match (&scored[..], wanted) {
            ([(_, only)], _) => Ok(Some(*only)),
            ([], Some(wanted)) if !all.is_empty() => {
                let names: Vec<String> = all.iter().map(Self::label).collect();
                Err(Diagnostic::new(format!("the files hold no workload `{wanted}`"))
                    .with_hint(suggest(wanted, names.iter().map(String::as_str))))
            }
            ([], _) => Ok(None),
            ([(_, first), ..], _) => {
                let names = some_of(scored.iter().map(|(_, one)| one.label()));
                Err(first
                    .object
                    .error("several workloads or containers could be the one to forecast")
                    .with_hint(format!("choose with --workload: {names}")))
            }
        }
    }

    /// `wanted` is `[NAMESPACE/]NAME[/CONTAINER]`.
    pub(crate) fn answers_to(&self, wanted: Option<&str>) -> bool {
        let Some(wanted) = wanted else { return true };
        let (name, container) = (self.name(), self.container_name());
        let names_it = |text: &str| text == name || text.split_once('/') == Some((name, container));
        let unqualified = wanted.split_once('/').filter(|(first, _)| {
            Some(*first) == namespace_of(self.object) || first.eq_ignore_ascii_case(self.kind())
        });
        names_it(wanted) || unqualified.is_some_and(|(_, rest)| names_it(rest))
    }

    fn is_sidecar(&self) -> bool {
        let usual = ["proxy", "envoy", "fluent", "exporter", "agent", "collector", "sidecar"];
        let annotations = self.template.at("metadata.annotations");
        let default =
            annotations.and_then(|all| all.get("kubectl.kubernetes.io/default-container")?.text());
        let main = default.unwrap_or(self.name());
        match self.template.items_at("spec.containers") {
            [] | [_] => false,
            all if all.iter().any(|container| container.text_at("name") == Some(main)) => {
                self.container_name() != main
            }
            _ => usual.iter().any(|word| self.container_name().contains(word)),
        }
    }

    pub(super) fn label(&self) -> String {
        let namespace = namespace_of(self.object).map_or(String::new(), |name| format!("{name}/"));
        match self.template.items_at("spec.containers").len() {
            0 | 1 => format!("{namespace}{}", self.name()),
            _ => format!("{namespace}{}/{}", self.name(), self.container_name()),
        }
    }

    pub(crate) fn is_pod(&self) -> bool {
        self.object.text_at("kind") == Some("Pod")
    }

    pub(crate) fn name(&self) -> &'a str {
        if self.is_pod() { owner_name(self.object) } else { name_of(self.object) }
    }

    pub(crate) fn kind(&self) -> &'static str {
        let owner = self.object.items_at("metadata.ownerReferences").first();
        match owner.filter(|_| self.is_pod()).unwrap_or(self.object).text_at("kind") {
            Some("StatefulSet") => "StatefulSet",
            _ => "Deployment",
        }
    }

    pub(crate) fn container_name(&self) -> &'a str {
        self.container.text_at("name").unwrap_or_default()
    }

    pub(crate) fn image(&self) -> &'a str {
        self.container.text_at("image").unwrap_or_default()
    }

    /// The container's `command` and `args`, word by word.
    pub(crate) fn command(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.container.items_at("command").iter().chain(self.container.items_at("args"))
    }

    /// The script, if the command is `sh -c SCRIPT`.
    pub(super) fn script(&self) -> Option<&'a Node> {
        let words: Vec<&str> = self.command().map(|word| word.text().unwrap_or_default()).collect();
        self.command().nth(shell::script_place(&words)?)
    }

    /// The `key=value` words of the command, with the variables in each value filled in.
    pub(crate) fn options(&self, environment: &Environment) -> Vec<(String, Variable, &'a Origin)> {
        let script = self.script();
        let mut options = Vec::new();
        for node in self.command() {
            let text = node.text().unwrap_or_default();
            let is_script = script.is_some_and(|script| std::ptr::eq(script, node));
            let words = if is_script { shell::commands(text).concat() } else { vec![text.into()] };
            let expand = if is_script { Environment::expand_in_shell } else { Environment::expand };
            for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
                options.push((key.into(), expand(environment, value), &node.origin));
            }
        }
        options
    }

    pub(crate) fn command_line(&self) -> String {
        self.command().filter_map(Node::text).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn label_value(&self, key: &str) -> Option<&'a str> {
        self.template.at("metadata.labels")?.get(key)?.text()
    }

    /// Its pods, among the objects.
    pub(crate) fn pods(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let this = *self;
        self.objects.of_kind("Pod").filter(move |pod| match this.object.at("spec.selector") {
            Some(selector) => this.shares_namespace(pod) && selects(selector, pod),
            None => owner_name(pod) == this.name(),
        })
    }

    pub(crate) fn shares_namespace(&self, other: &Node) -> bool {
        namespace_of(self.object)
            .zip(namespace_of(other))
            .is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// Whether the `matchLabels` of `selector` choose `pod`.
pub(super) fn selects(selector: &Node, pod: &Node) -> bool {
    let wanted = selector.entries_at("matchLabels");
    let label = |key: &str| pod.at("metadata.labels")?.get(key)?.text();
    !wanted.is_empty() && wanted.iter().all(|entry| label(&entry.key) == entry.node.text())
}

/// The workload that made `pod`; a ReplicaSet's name ends in its template's hash.
fn owner_name(pod: &Node) -> &str {
    let owner = pod.items_at("metadata.ownerReferences").first();
    let name = owner.and_then(|owner| owner.text_at("name")).unwrap_or(name_of(pod));
    match owner.and_then(|owner| owner.text_at("kind")) {
        Some("ReplicaSet") => name.rsplit_once('-').map_or(name, |(deployment, _)| deployment),
        _ => name,
    }
}
