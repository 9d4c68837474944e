//! A Kafka consumer group: its pods, its settings, and its topics with their traffic.

mod application;
mod consumer;
mod dead_keys;
mod documents;
mod group;
mod placeholders;
mod profiles;
mod topics;

use rollcast_document::{Diagnostic, Origin};

use self::application::Application;
pub(crate) use self::application::is_spring_key;
pub(crate) use self::consumer::{is_consumer_key, is_consumer_variable};
pub(crate) use self::documents::without_build_tokens;
use self::topics::Topics;
use crate::content::{Content, Part};
use crate::formats::logs::application_start;
use crate::kubernetes::{Environment, Objects, Workload, mounted_files};
use crate::samples::Samples;
use crate::{Catalogue, Import, Options, System, numbered_lines};

const REPLICAS: &str = "kafka.replicas";
const CONCURRENCY: &str = "kafka.app.concurrency";
const INSTANCE_ID: &str = "kafka.consumer.group.instance.id";
/// How a scenario spells the pod's name.
const POD_NAME: &str = "${POD_NAME}";

pub(crate) fn read(
    parts: &[Part],
    objects: &Objects,
    options: &Options,
    catalogue: &Catalogue,
    import: &mut Import,
) -> Result<(), Diagnostic> {
    let workload = Workload::choose(objects, options.workload.as_deref(), score)?;
    let mut environment = workload.as_ref().map(Environment::of).unwrap_or_default();
    environment.add_files(parts);
    match &workload {
        Some(workload) => workload.write(REPLICAS, &environment, import),
        None => import.lacks_at(
            "kubernetes",
            "the pods' kind, grace period, probes and environment",
            "kubectl get deploy,sts,cm,hpa,pdb -o yaml",
        ),
    }
    let mounted = mounted_files(objects, workload.as_ref(), is_settings_file)?;
    let application =
        Application::gather(parts, &mounted, workload.as_ref(), environment, options, import)?;
    let mut topics = Topics::default();
    let configured_group = consumer::write(&application, options, catalogue, &mut topics, import);
    if let Some(group) =
        group::write(parts, configured_group.as_deref(), options, &mut topics, import)?
    {
        import.notes.push(format!("The consumer group is `{group}`."));
        import.name = Some(group);
    }
    topics.add_sheets(parts, import)?;
    topics.write(objects, import);
    if import.make_up(REPLICAS, 3) {
        import.lacks_at("kafka.replicas", "the number of pods", "kubectl get deploy,sts -o yaml");
    }
    import.notes.push(summary(import));
    write_timings(parts, import);
    Ok(())
}

pub(crate) fn has_consumers(objects: &Objects) -> bool {
    !Workload::all(objects).is_empty()
        || mounted_files(objects, None, is_settings_file).is_ok_and(|files| {
            files.iter().any(|file| file.content.system() == Some(System::Kafka))
        })
}

fn is_settings_file(name: &str, text: &str) -> bool {
    let marks = ["spring", "group.", "timeout.ms", "max.poll"];
    [".yml", ".yaml", ".properties"].iter().any(|end| name.ends_with(end))
        && (name.starts_with("application") || marks.iter().any(|mark| text.contains(mark)))
}

/// What the settings come to, since the defaults that decide it are in no file.
fn summary(import: &Import) -> String {
    let members =
        import.number(REPLICAS).unwrap_or(1.0) * import.number(CONCURRENCY).unwrap_or(1.0);
    let membership = if import.has(INSTANCE_ID) { "static" } else { "dynamic" };
    let protocol = match import.text("kafka.consumer.group.protocol") {
        Some(name) if name.eq_ignore_ascii_case("consumer") => {
            "; the broker sets their session timeout and heartbeat"
        }
        _ if !import.has("kafka.consumer.partition.assignment.strategy") => {
            ", with the default assignors, which are eager"
        }
        _ => "",
    };
    format!("Members: {members}, {membership}{protocol}.")
}

/// How surely it is a consumer, rather than a producer, a sidecar or Kafka itself.
fn score(workload: &Workload<'_>) -> u32 {
    let environment = Environment::of(workload);
    let has = |part: &str| u32::from(environment.variables.keys().any(|name| name.contains(part)));
    let names = [workload.name(), workload.container_name(), workload.image()];
    let is_named =
        |part: &str| u32::from(names.iter().any(|name| name.to_lowercase().contains(part)));
    if has("KAFKA_LISTENERS") + has("KAFKA_CFG_") + has("KAFKA_NODE_ID") + has("KAFKA_BROKER_ID")
        > 0
    {
        return 0;
    }
    1 + 8 * (has("GROUP_ID") | has("CONSUMER") | has("KAFKA_LISTENER"))
        + 4 * (has("APPLICATION_ID") | is_named("consumer"))
        + 2 * (has("KAFKA") | has("SPRING"))
}

fn write_timings(parts: &[Part], import: &mut Import) {
    let mut starts = Samples::default();
    for part in parts.iter().filter(|part| matches!(part.content, Content::ApplicationLog)) {
        let source = part.origin.source();
        for (number, line) in numbered_lines(source) {
            if let Some(seconds) = application_start(line) {
                starts.add(seconds, &Origin::new(source, number, 0));
            }
        }
    }
    starts.write("kafka.timing.startup", "the process's age when Spring had started", import);
    if !import.has("kafka.timing.startup") {
        import.lacks_at(
            "kafka.timing.startup",
            "start-up times",
            "kubectl get pods -o yaml, or kubectl logs of a Spring Boot pod",
        );
    }
    import.lacks_at(
        "kafka.timing",
        "shutdown and processing times, and settings made in code",
        "measure them, and set kafka.timing",
    );
}
