//! An answer as lines of JSON: any number of `progress`, then one `result` or `problem`.
//!
//! The work stops when nobody reads on, so the page cancels a job by hanging up.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::body::{Body, Bytes, Frame};
use rollcast::{Error, Watcher};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::guards::{LONGEST_JOB, MOST_RUNS_OF_A_JOB};

const BEAT: Duration = Duration::from_millis(150);

/// What went wrong, for the page to show.
#[derive(Debug, Serialize)]
pub(crate) struct Problem {
    message: String,
    hint: Option<String>,
    /// The file and line, in words.
    place: Option<String>,
    /// The line, if it is one of the scenario's.
    line: Option<usize>,
}

impl Problem {
    pub(crate) fn of(error: &Error, scenario_name: &str) -> Self {
        Self {
            message: error.message().to_owned(),
            hint: error.hint().map(String::from),
            place: error.place(),
            line: error.line_in(scenario_name),
        }
    }
}

/// Counts the runs of a job, and stops it once its reply has ended.
pub(crate) struct RunCounter {
    expected: AtomicU64,
    done: AtomicU64,
    lines: mpsc::WeakSender<Value>,
}

impl RunCounter {
    fn is_too_large(&self) -> bool {
        self.expected.load(Relaxed) > MOST_RUNS_OF_A_JOB
    }
}

impl Watcher for RunCounter {
    fn expect(&self, runs: u64) {
        self.expected.fetch_add(runs, Relaxed);
    }

    fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }

    fn stopped(&self) -> bool {
        self.is_too_large() || self.lines.upgrade().is_none_or(|lines| lines.is_closed())
    }
}

pub(crate) struct Lines(mpsc::Receiver<Value>);

impl Lines {
    /// Does `work` on another thread.
    pub(crate) fn of(
        work: impl FnOnce(&RunCounter) -> Result<Value, Problem> + Send + 'static,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        let counter =
            Arc::new(RunCounter { expected: 0.into(), done: 0.into(), lines: sender.downgrade() });
        let shared = counter.clone();
        let mut worker = tokio::task::spawn_blocking(move || work(&shared));
        tokio::spawn(async move {
            let follow = async {
                loop {
                    if let Ok(ended) = timeout(BEAT, &mut worker).await {
                        return ended;
                    }
                    let counts =
                        [&counter.done, &counter.expected].map(|count| count.load(Relaxed));
                    // A slow reader can do without some of these.
                    let _ = sender.try_send(json!({"progress": counts}));
                }
            };
            let last = match timeout(LONGEST_JOB, follow).await {
                Ok(Ok(Ok(result))) => json!({"result": result}),
                Ok(Ok(Err(_))) if counter.is_too_large() => {
                    too_much(&format!("{MOST_RUNS_OF_A_JOB} runs"))
                }
                Ok(Ok(Err(problem))) => json!({"problem": problem}),
                Ok(Err(_)) => {
                    json!({"problem": {"message": "this is a bug in rollcast; please report it with the scenario"}})
                }
                Err(_) => too_much(&format!("{} minutes", LONGEST_JOB.as_secs() / 60)),
            };
            // The page may have moved on.
            let _ = sender.send(last).await;
        });
        Self(receiver)
    }
}

fn too_much(limit: &str) -> Value {
    let message = format!("this job takes more than {limit}, which is the page's limit");
    json!({"problem": {"message": message, "hint": "ask for fewer runs, or use the command line"}})
}

impl Body for Lines {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0
            .poll_recv(cx)
            .map(|line| line.map(|line| Ok(Frame::data(format!("{line}\n").into()))))
    }
}
