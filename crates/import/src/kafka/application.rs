//! An application's settings, as Spring Boot would gather and look them up.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcast_document::{Diagnostic, Duplicates, Node, Origin, Source, parse_all};

use super::placeholders::{Meaning, resolve};
use super::{POD_NAME, RANDOM, profiles};
use crate::files::{Content, Part, recognise};
use crate::formats::properties::Properties;
use crate::import::some_of;
use crate::kubernetes::{Environment, Objects, Variable, Workload, name_of};
use crate::{Import, Options};

pub(crate) fn is_spring_key(key: &str) -> bool {
    key == "spring" || key.starts_with("spring.")
}

/// A Spring file from a source tree may hold Maven's `@project.version@`, which is not YAML until
/// the build fills it in. This makes each such value a placeholder that nothing sets.
pub(crate) fn without_build_tokens(source: &Source) -> Option<Arc<Source>> {
    let text = source.text();
    let respell = |line: &str| {
        let (key, value) = line.split_once(": @")?;
        let (name, rest) = value.split_once('@')?;
        Some(format!("{key}: ${{{name}}}{rest}"))
    };
    (text.contains(": @") && text.contains("spring")).then(|| {
        let lines = text.split_inclusive('\n').map(|line| respell(line).unwrap_or(line.into()));
        Arc::new(Source::new(source.name(), lines.collect::<String>()).confidential())
    })
}

/// One spelling for `groupId`, `group-id` and `group_id`, and for `a[b.c]` and `a.b.c`.
pub(super) fn relaxed(key: &str) -> String {
    let key = key.replace(".[", ".").replace('[', ".");
    key.chars().filter(|c| !matches!(c, '-' | '_' | ']')).flat_map(char::to_lowercase).collect()
}

/// A variable's name cannot tell dots from dashes, so it matches whatever has the same letters.
pub(super) fn letters(name: &str) -> String {
    relaxed(name).replace('.', "")
}

/// A setting that is set: its value, or why that is unknown.
pub(super) struct Found {
    pub(super) value: Result<String, String>,
    pub(super) origin: Origin,
    /// What the value rests on, if that is not plain.
    pub(super) remark: String,
}

/// One document of Spring's, and the profiles for which it counts.
struct Document {
    properties: Properties,
    condition: Option<String>,
}

#[derive(Default)]
pub(super) struct Application {
    /// The active documents' values by relaxed key, each with its key as written.
    pub(super) spring: BTreeMap<String, (String, Node)>,
    /// Plain consumer properties.
    pub(super) plain: BTreeMap<String, Node>,
    /// `None` if no manifest shows it.
    pub(super) environment: Option<Environment>,
    /// The names of the variables, by their letters.
    variables: BTreeMap<String, String>,
    /// `-Dkey=value`, `--key=value` and `SPRING_APPLICATION_JSON` by relaxed key. They beat all else.
    arguments: BTreeMap<String, Node>,
    pub(super) is_spring: bool,
}

impl Application {
    pub(super) fn gather(
        parts: &[Part],
        objects: &Objects,
        workload: Option<&Workload<'_>>,
        environment: Option<Environment>,
        options: &Options,
        import: &mut Import,
    ) -> Result<Self, Diagnostic> {
        let names = environment.iter().flat_map(|environment| environment.variables.keys());
        let variables: BTreeMap<_, _> = names.map(|name| (letters(name), name.clone())).collect();
        let is_spring = variables.keys().any(|name| name.starts_with("spring"));
        let mut application = Self { environment, variables, is_spring, ..Self::default() };
        application.add_json()?;
        application.add_arguments(workload);

        let mounted = mounted_files(objects, workload)?;
        let mut documents = Vec::new();
        // Files in the pod's volumes beat the ones in its jar.
        for Part { content, origin } in parts.iter().chain(&mounted) {
            match content {
                Content::Spring(found) => {
                    // A profile's file, given without the base file, is meant to count.
                    let of_file =
                        profile_in_name(origin.source().name()).filter(|_| !documents.is_empty());
                    documents
                        .extend(found.iter().map(|properties| Document::new(properties, of_file)));
                }
                Content::ConsumerProperties(found) => {
                    application.plain.extend(found.entries.iter().cloned())
                }
                _ => {}
            }
        }
        application.is_spring |= !documents.is_empty();
        application.activate(&documents, options, import);
        Ok(application)
    }

    fn add_json(&mut self) -> Result<(), Diagnostic> {
        let variable = self
            .environment
            .as_ref()
            .and_then(|environment| environment.get("SPRING_APPLICATION_JSON"));
        if let Some((Variable::Text(json), origin)) = variable {
            let source = Arc::new(Source::label(origin.to_string(), json));
            for root in parse_all(&source, Duplicates::LastWins)? {
                let entries = Properties::from_tree(&root).entries.into_iter();
                self.arguments.extend(entries.map(|(key, value)| (relaxed(&key), value)));
            }
        }
        Ok(())
    }

    fn add_arguments(&mut self, workload: Option<&Workload<'_>>) {
        let options = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"]
            .into_iter()
            .filter_map(|name| match self.environment.as_ref()?.get(name)? {
                (Variable::Text(text), origin) => Some((text.as_str(), origin)),
                _ => None,
            });
        let command = workload.into_iter().flat_map(Workload::command);
        for (text, origin) in
            options.chain(command.filter_map(|word| Some((word.text()?, &word.origin))))
        {
            let settings = text.split_whitespace().filter_map(|word| {
                word.strip_prefix("-D").or(word.strip_prefix("--"))?.split_once('=')
            });
            for (key, value) in settings {
                self.is_spring |= is_spring_key(key);
                self.arguments
                    .insert(relaxed(key), Node::scalar(value.trim_matches(['"', '\'']), origin));
            }
        }
    }

    fn add_documents(&mut self, documents: &[Document], active: &[String]) {
        self.spring.clear();
        let counts = |document: &&Document| {
            document.condition.as_ref().is_none_or(|condition| profiles::matches(condition, active))
        };
        for (key, value) in
            documents.iter().filter(counts).flat_map(|document| &document.properties.entries)
        {
            self.spring.insert(relaxed(key), (key.clone(), value.clone()));
        }
    }

    fn activate(&mut self, documents: &[Document], options: &Options, import: &mut Import) {
        self.add_documents(documents, &[]);
        let mut active = options.profiles.clone();
        if active.is_empty() {
            active = self.list("spring.profiles.active");
        }
        if active.is_empty() {
            active = self.list("spring.profiles.default");
        }
        let is_open = active.is_empty();
        if is_open {
            active.push("default".into());
        }
        active.extend(self.list("spring.profiles.include"));
        let grouped: Vec<_> = active
            .iter()
            .flat_map(|name| self.list(&format!("spring.profiles.group.{name}")))
            .collect();
        active.extend(grouped);
        self.add_documents(documents, &active);

        let conditions = documents.iter().filter_map(|document| document.condition.as_ref());
        let inactive: Vec<&String> =
            conditions.filter(|c| !profiles::matches(c, &active)).collect();
        if is_open && !inactive.is_empty() {
            let what = format!(
                "the active Spring profile; none is assumed, so these do not count: {}",
                some_of(inactive)
            );
            import.lacks(what, "--profile NAME");
        } else if !is_open {
            let left_out = some_of(inactive);
            let left_out =
                if left_out.is_empty() { left_out } else { format!("; not read: {left_out}") };
            import.notes.push(format!("Active Spring profiles: {}{left_out}.", some_of(active)));
        }
    }

    /// The setting `key`, from the arguments, the environment or the documents.
    pub(super) fn get(&self, key: &str) -> Option<Found> {
        let (meaning, origin) = self.meaning(key)?;
        Some(self.found(meaning, origin))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.value.ok()
    }

    fn list(&self, key: &str) -> Vec<String> {
        let text = self.text(key).unwrap_or_default();
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .take(100)
            .map(Into::into)
            .collect()
    }

    pub(super) fn get_plain(&self, key: &str) -> Option<Found> {
        let node = self.plain.get(key)?;
        Some(self.found(Meaning::Text(node.text()?.into()), &node.origin))
    }

    fn meaning(&self, key: &str) -> Option<(Meaning, &Origin)> {
        let written = |node: &'_ Node| Meaning::Text(node.text().unwrap_or_default().into());
        if let Some(node) = self.arguments.get(&relaxed(key)) {
            return Some((written(node), &node.origin));
        }
        let name = self.variables.get(&letters(key));
        match name.and_then(|name| self.environment.as_ref()?.get(name)) {
            Some((Variable::Text(text), origin)) => Some((Meaning::Text(text.clone()), origin)),
            Some((Variable::PodName, origin)) => Some((Meaning::Final(POD_NAME.into()), origin)),
            Some((Variable::PodAddress, origin)) => Some((Meaning::Final(RANDOM.into()), origin)),
            Some((Variable::Unknown(place), origin)) => {
                Some((Meaning::Hidden(place.clone()), origin))
            }
            None => self.spring.get(&relaxed(key)).map(|(_, node)| (written(node), &node.origin)),
        }
    }

    fn found(&self, meaning: Meaning, origin: &Origin) -> Found {
        let mut remark = String::new();
        let mut meaning_of = |name: &str| match self.meaning(name) {
            Some((meaning, origin)) => {
                remark = format!("{name} from {origin}");
                meaning
            }
            None if name == "HOSTNAME" => Meaning::Final(POD_NAME.into()),
            None if name.ends_with("POD_NAME") && self.environment.is_none() => {
                remark =
                    format!("if the pod sets {name}; if not, its default, which may be random");
                Meaning::Final(POD_NAME.into())
            }
            None => {
                remark = format!("the default, as nothing here sets {name}");
                Meaning::Undefined
            }
        };
        let value = match meaning {
            Meaning::Text(text) => resolve(text.trim(), &mut meaning_of),
            Meaning::Final(text) => Ok(text),
            Meaning::Hidden(place) => Err(format!("it comes from {place}")),
            Meaning::Undefined => Err("nothing sets it".into()),
        };
        Found { value, origin: origin.clone(), remark }
    }
}

impl Document {
    fn new(properties: &Properties, of_file: Option<&str>) -> Self {
        let conditions = ["spring.config.activate.onprofile", "spring.profiles"];
        let stated =
            properties.entries.iter().find(|(key, _)| conditions.contains(&relaxed(key).as_str()));
        let stated = stated.and_then(|(_, node)| node.text()).filter(|text| !text.is_empty());
        Self { properties: properties.clone(), condition: stated.or(of_file).map(Into::into) }
    }
}

/// Spring reads `application-prod.yml` only for the profile `prod`.
fn profile_in_name(path: &str) -> Option<&str> {
    let file = path.rsplit(['/', '\\']).next()?;
    Some(file.strip_prefix("application-")?.rsplit_once('.')?.0)
}

/// The settings files in the ConfigMaps that the workload mounts; in any, if there is no workload.
pub(super) fn mounted_files(
    objects: &Objects,
    workload: Option<&Workload<'_>>,
) -> Result<Vec<Part>, Diagnostic> {
    let is_mounted = |map: &&Node| {
        workload.is_none_or(|workload| {
            let mut volumes = workload.template.items_at("spec.volumes").iter();
            workload.shares_namespace(map)
                && volumes.any(|v| v.text_at("configMap.name") == Some(name_of(map)))
        })
    };
    let mut parts = Vec::new();
    for map in objects.of_kind("ConfigMap").filter(is_mounted) {
        for entry in map.entries_at("data") {
            let is_settings =
                [".yml", ".yaml", ".properties"].iter().any(|end| entry.key.ends_with(end));
            let text = entry.node.text().unwrap_or_default();
            if is_settings
                && ["spring", "group.", "timeout.ms", "max.poll"]
                    .iter()
                    .any(|mark| text.contains(mark))
            {
                let name = format!("ConfigMap {}/{}", name_of(map), entry.key);
                let source = Arc::new(Source::new(name, text).confidential());
                let origin = Origin::new(&source, 0, 0);
                parts.extend(
                    recognise(&source)?
                        .into_iter()
                        .map(|content| Part { content, origin: origin.clone() }),
                );
            }
        }
    }
    // `kubectl` sorts keys, which puts `application-prod.yml` before the file that it overrides.
    parts.sort_by_key(|part| profile_in_name(part.origin.source().name()).is_some());
    Ok(parts)
}
