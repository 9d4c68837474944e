use std::collections::BTreeMap;

use rollcast_document::{Node, Origin, looks_secret};

use super::Workload;

/// A container's environment.
#[derive(Debug, Default)]
pub(crate) struct Environment {
    pub(crate) variables: BTreeMap<String, (Variable, Origin)>,
    /// The ConfigMaps and Secrets that add variables, but were not among the files.
    pub(crate) unseen: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Variable {
    Text(String),
    PodName,
    /// The pod's IP or UID, which is new for every pod.
    PodAddress,
    /// It has a value, which lies in the place that this names.
    Unknown(String),
}

impl Environment {
    /// `envFrom` in order, then `env` over it.
    pub(crate) fn of(workload: &Workload<'_>) -> Self {
        let mut environment = Self::default();
        let config_map = |name: &str| workload.objects.named("ConfigMap", name, workload.object);
        for from in workload.container.items_at("envFrom") {
            if let Some(name) = from.text_at("secretRef.name") {
                environment.unseen.push(("Secret", name.into()));
            } else if let Some(name) = from.text_at("configMapRef.name") {
                match config_map(name) {
                    Some(map) => {
                        environment.add_map(from.text_at("prefix").unwrap_or(""), map.at("data"))
                    }
                    None => environment.unseen.push(("ConfigMap", name.into())),
                }
            }
        }
        environment.add_list(workload.container.items_at("env"), config_map);
        environment
    }

    pub(crate) fn add_map(&mut self, prefix: &str, data: Option<&Node>) {
        for entry in data.map_or(&[][..], Node::entries) {
            if let Some(text) = entry.node.text() {
                let variable = (Variable::Text(text.into()), entry.node.origin.clone());
                self.variables.insert(format!("{prefix}{}", entry.key), variable);
            }
        }
    }

    /// Adds the items of a container's `env`.
    pub(crate) fn add_list<'a>(
        &mut self,
        env: &[Node],
        config_map: impl Fn(&str) -> Option<&'a Node>,
    ) {
        for item in env {
            let Some(name) = item.text_at("name") else { continue };
            let mut origin = &item.get("value").unwrap_or(item).origin;
            let variable = if let Some(field) = item.text_at("valueFrom.fieldRef.fieldPath") {
                match field {
                    "metadata.name" => Variable::PodName,
                    _ if field.contains("pod-name") || field.contains("pod-index") => {
                        Variable::PodName
                    }
                    "status.podIP" | "metadata.uid" => Variable::PodAddress,
                    _ => Variable::Unknown(format!("the pod's {field}")),
                }
            } else if let Some(reference) = item.at("valueFrom.configMapKeyRef") {
                let name = reference.text_at("name").unwrap_or_default();
                let key = reference.text_at("key").unwrap_or_default();
                match config_map(name).and_then(|map| map.get("data")?.get(key)) {
                    Some(node) => {
                        origin = &node.origin;
                        Variable::Text(node.text().unwrap_or_default().into())
                    }
                    None => Variable::Unknown(format!("the ConfigMap {name}")),
                }
            } else if item.get("valueFrom").is_some() {
                Variable::Unknown("a Secret".into())
            } else {
                self.expand(item.text_at("value").unwrap_or_default())
            };
            self.variables.insert(name.into(), (variable, origin.clone()));
        }
    }

    /// Replaces `$(NAME)` by an earlier variable, as the kubelet does.
    fn expand(&self, text: &str) -> Variable {
        const LONGEST: usize = 1 << 14;
        let mut pieces = text.split("$(");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once(')').unwrap_or_default();
            match self.variables.get(name).map(|(variable, _)| variable) {
                None => expanded.extend(["$(", piece]),
                Some(Variable::Text(value)) if !looks_secret(name) && expanded.len() < LONGEST => {
                    expanded.extend([value, rest]);
                }
                Some(Variable::PodName) => expanded.extend(["${HOSTNAME}", rest]),
                Some(Variable::PodAddress) => expanded.extend(["${random.uuid}", rest]),
                Some(_) => return Variable::Unknown(format!("the variable {name}")),
            }
        }
        Variable::Text(expanded)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&(Variable, Origin)> {
        self.variables.get(name)
    }
}
