//! Follows a rollout as it happens, with the user's own `kubectl`. It only runs `get` and `logs`,
//! and `config current-context`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rollcast_document::{Diagnostic, looks_secret, printable};

use crate::observed::Against;
use crate::read::pods::Pod;
use crate::read::stamp::{Micros, SECOND};
use crate::read::{Recording, Stream, for_each_line};
use crate::scope::Scope;
use crate::score::is_whole;
use crate::words::some_of;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Each log that is followed takes a process.
const MOST_LOGS: usize = 200;
const MOST_TRIES: u32 = 3;

/// Where to follow a rollout.
#[derive(Clone, Debug)]
pub struct Live {
    context: String,
    namespace: Option<String>,
    /// None stands for all in the namespace.
    workloads: Vec<String>,
    settle: Duration,
}

/// One `kubectl` whose output goes into the recording.
struct Feed {
    child: Child,
    reader: JoinHandle<Result<(), Diagnostic>>,
    complaint: JoinHandle<String>,
}

struct Follower<'a> {
    live: &'a Live,
    recording: Arc<Mutex<Recording>>,
    /// By pod and by the start of its container.
    logs: BTreeMap<(String, Micros), Feed>,
    tries: BTreeMap<(String, Micros), u32>,
    /// Why a pod's log could not be read.
    refusals: BTreeMap<String, String>,
}

impl Live {
    /// What `scope` leaves open comes from the scenario's `kubernetes.name` and `namespace`. A
    /// rollout has ended once all has been quiet for `settle`.
    pub fn new(
        context: Option<&str>,
        scope: &Scope,
        against: Option<Against>,
        settle: Duration,
    ) -> Result<Self, Diagnostic> {
        let resolved = against
            .map(|Against { scenario, variant }| scenario.resolve(variant, &[]))
            .transpose()?;
        let catalogs = resolved.iter().flat_map(|resolved| resolved.simulation.catalogs().iter());
        let templates: Vec<_> = catalogs.map(|(_, catalog)| &catalog.templates.rows()[0]).collect();
        let named: Option<Vec<String>> =
            templates.iter().map(|template| template.name.clone()).collect();
        Ok(Self {
            context: context.map_or_else(current_context, |name| Ok(printable(name)))?,
            namespace: scope
                .namespace
                .clone()
                .or_else(|| templates.iter().find_map(|template| template.namespace.clone())),
            workloads: scope.workload.clone().map(|name| vec![name]).or(named).unwrap_or_default(),
            settle,
        })
    }

    /// Records until a rollout has begun and ended, or until `stop` is set. `tell` hears what it is doing.
    pub fn follow(&self, stop: &AtomicBool, tell: &dyn Fn(&str)) -> Result<Recording, Diagnostic> {
        let mut follower = Follower {
            live: self,
            recording: Arc::default(),
            logs: BTreeMap::new(),
            tries: BTreeMap::new(),
            refusals: BTreeMap::new(),
        };
        let mut watch = Some(follower.watch()?);
        let outcome = follower.until_done(&mut watch, stop, tell);
        for feed in watch.into_iter().chain(std::mem::take(&mut follower.logs).into_values()) {
            feed.end();
        }
        let mut recording = std::mem::take(&mut *lock(&follower.recording));
        if let Some(why) = follower.refusals.values().next() {
            let pods = some_of(follower.refusals.keys().map(String::as_str));
            recording.troubles.push(format!("the logs of {pods} could not be read: {why}"));
        }
        match outcome {
            Err(error) if recording.pods.seen.values().all(|pod| pod.deleted.is_none()) => {
                return Err(error);
            }
            Err(error) => recording.troubles.push(error.one_line()),
            Ok(()) => {}
        }
        recording.files.push(printable(&format!("context {}", self.context)));
        Ok(recording)
    }
}

impl Follower<'_> {
    fn until_done(
        &mut self,
        watch: &mut Option<Feed>,
        stop: &AtomicBool,
        tell: &dyn Fn(&str),
    ) -> Result<(), Diagnostic> {
        let (began, mut failures) = (now(), 0);
        let (mut size, mut changed) = (0, began);
        let (mut is_announced, mut is_under_way) = (false, false);
        while !stop.load(Ordering::Relaxed) {
            thread::sleep(LOOK_EVERY);
            // The server ends a watch after a while, and the next one lists the pods anew.
            if let Some(ended) =
                watch.take_if(|feed| feed.reader.is_finished() && !stop.load(Ordering::Relaxed))
            {
                let complaint = ended.end();
                failures = if complaint.is_empty() { 0 } else { failures + 1 };
                if failures >= if is_announced { 10 * MOST_TRIES } else { 1 } {
                    return Err(Diagnostic::io(format!(
                        "kubectl cannot watch the pods in context {}: {complaint}",
                        self.live.context
                    ))
                    .with_hint("it needs to list and watch pods, and to get pods/log"));
                }
                thread::sleep(5 * LOOK_EVERY);
                *watch = Some(self.watch()?);
            }
            let (pods, held) = {
                let recording = lock(&self.recording);
                let is_ours = |pod: &&Pod| {
                    self.live.workloads.is_empty()
                        || self.live.workloads.iter().any(|name| pod.is_of(name))
                };
                (
                    recording.pods.seen.values().filter(is_ours).cloned().collect::<Vec<_>>(),
                    recording.marks.len(),
                )
            };
            if !is_announced && now() - began > 3 * SECOND {
                is_announced = true;
                let count = pods.len();
                tell(&format!(
                    "following {count} pod(s) in context {}; start the rollout, and Ctrl-C ends this early",
                    self.live.context
                ));
            }
            self.follow_logs(&pods)?;
            if !is_under_way && pods.iter().any(|pod| pod.deleted.is_some()) {
                is_under_way = true;
                tell("a pod has been deleted, so the rollout is under way");
            }
            let steps = pods
                .iter()
                .map(|pod| [pod.ready, pod.deleted, pod.gone].iter().flatten().count() + 1);
            if std::mem::replace(&mut size, held + steps.sum::<usize>()) != size {
                changed = now();
            }
            if is_under_way
                && now() - changed >= self.live.settle.as_micros() as Micros
                && is_over(&pods)
            {
                break;
            }
        }
        Ok(())
    }

    fn follow_logs(&mut self, pods: &[Pod]) -> Result<(), Diagnostic> {
        for ((name, start), feed) in self.logs.extract_if(.., |_, feed| feed.reader.is_finished()) {
            match feed.end() {
                complaint if complaint.is_empty() => {
                    self.refusals.remove(&name);
                    self.tries.insert((name, start), MOST_TRIES);
                }
                complaint => _ = self.refusals.insert(name, complaint),
            }
        }
        for pod in pods.iter().filter(|pod| pod.gone.is_none()) {
            let Some((&start, (_, None))) = pod.runs.last_key_value() else { continue };
            let key = (pod.name.clone(), start);
            if self.logs.contains_key(&key) || self.tries.get(&key) >= Some(&MOST_TRIES) {
                continue;
            }
            if self.logs.len() >= MOST_LOGS {
                self.refusals.insert(
                    key.0,
                    format!("at most {MOST_LOGS} are followed at once, so choose a --workload"),
                );
                continue;
            }
            let words = [
                "logs",
                "--follow",
                "--timestamps",
                &format!("--container={}", pod.container),
                &format!("pod/{}", pod.name),
            ];
            let feed = self.feed(&words, Stream::new(&pod.name, Some(&pod.name)))?;
            *self.tries.entry(key.clone()).or_default() += 1;
            self.logs.insert(key, feed);
        }
        Ok(())
    }

    fn watch(&self) -> Result<Feed, Diagnostic> {
        self.feed(
            &["get", "pods", "--watch", "--output-watch-events", "--output=json"],
            Stream::new("the pod watch", None),
        )
    }

    fn feed(&self, words: &[&str], mut stream: Stream) -> Result<Feed, Diagnostic> {
        let mut command = Command::new("kubectl");
        command.arg(format!("--context={}", self.live.context));
        command
            .args(self.live.namespace.iter().map(|namespace| format!("--namespace={namespace}")))
            .args(words);
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_run)?;
        let (output, mut errors) =
            child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let recording = self.recording.clone();
        let reader = thread::spawn(move || {
            for_each_line("kubectl's output", output, |line| {
                let arrived = now();
                lock(&recording).take(&mut stream, line, Some(arrived))
            })
        });
        let complaint = thread::spawn(move || {
            let mut bytes = Vec::new();
            let read = errors
                .by_ref()
                .take(1 << 16)
                .read_to_end(&mut bytes)
                .and_then(|_| std::io::copy(&mut errors, &mut std::io::sink()));
            read.map_or_else(|error| error.to_string(), |_| last_line(&bytes))
        });
        Ok(Feed { child, reader, complaint })
    }
}

impl Feed {
    /// Returns what went wrong, if it had ended by itself and failed.
    fn end(mut self) -> String {
        if !self.reader.is_finished() {
            // A wrapper's own children may hold the pipes open, so the threads are not waited for.
            let _already_gone = self.child.kill().and_then(|()| self.child.wait());
            return String::new();
        }
        if let Ok(Err(error)) = self.reader.join() {
            let _already_gone = self.child.kill().and_then(|()| self.child.wait());
            return error.one_line();
        }
        match self.child.wait() {
            Ok(status) if status.success() => String::new(),
            _ => self
                .complaint
                .join()
                .ok()
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "it failed".into()),
        }
    }
}

/// Whether each workload that lost a pod has replaced all that it had, and is whole.
fn is_over(pods: &[Pod]) -> bool {
    let rolled: BTreeSet<&str> =
        pods.iter().filter(|pod| pod.deleted.is_some()).map(|pod| &*pod.workload).collect();
    rolled.into_iter().all(|workload| {
        let own: Vec<&Pod> = pods.iter().filter(|pod| pod.workload == workload).collect();
        let first = own
            .iter()
            .filter(|pod| pod.deleted.is_some())
            .min_by_key(|pod| pod.deleted)
            .expect("it lost one");
        let is_old = |pod: &&&Pod| pod.revision == first.revision && pod.created < first.deleted;
        let is_rolled_back = own
            .iter()
            .filter(|pod| pod.deleted.is_some())
            .any(|pod| pod.revision != first.revision);
        is_whole(&own)
            && own.iter().all(|pod| pod.deleted.is_none() || pod.gone.is_some())
            && (is_rolled_back || own.iter().filter(is_old).all(|pod| pod.gone.is_some()))
    })
}

fn current_context() -> Result<String, Diagnostic> {
    let output = Command::new("kubectl")
        .args(["config", "current-context"])
        .stdin(Stdio::null())
        .output()
        .map_err(cannot_run)?;
    match output.status.success() {
        true => Ok(printable(String::from_utf8_lossy(&output.stdout).trim())),
        false => {
            Err(Diagnostic::new(format!("kubectl has no context: {}", last_line(&output.stderr)))
                .with_hint("give --context"))
        }
    }
}

fn last_line(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let line = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    if looks_secret(line) {
        "its message may hold a credential, so run it by hand".into()
    } else {
        printable(line).chars().take(300).collect()
    }
}

fn cannot_run(error: std::io::Error) -> Diagnostic {
    Diagnostic::io(format!("cannot run kubectl: {error}"))
        .with_hint("install it, or save a watch and logs elsewhere and give those files")
}

fn lock(recording: &Mutex<Recording>) -> MutexGuard<'_, Recording> {
    recording.lock().unwrap_or_else(PoisonError::into_inner)
}

fn now() -> Micros {
    jiff::Timestamp::now().as_microsecond()
}
