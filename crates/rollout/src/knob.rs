//! What an operator can change about a rollout. The models list it, and a study searches it.

use rollcast_engine::Span;
use rollcast_kube::{Kind, Template};

use crate::finding::Fix;
use crate::procedure::Procedure;

/// One decision, with the choices that are worth trying in place of today's.
#[derive(Clone, Debug)]
pub struct Knob {
    /// A plan makes at most one choice for each name.
    pub name: String,
    /// Likeliest first. Each starts from the scenario as it is.
    pub choices: Vec<Fix>,
    /// Which of the main tier's procedures it is an option of, if it is one.
    pub only_under: Option<fn(&Procedure) -> bool>,
}

/// A setting that `tune` can search with no `--vary`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dial {
    /// Where to set it.
    pub path: String,
    /// The values to try, as after `PATH=` in `--vary`.
    pub values: String,
    /// The value in force, whether written or by default.
    pub current: f64,
}

/// What a study must know of a system's own settings. Each list but the last holds the starts of
/// paths.
#[derive(Clone, Copy, Debug)]
pub struct SettingPaths {
    /// The main tier's number of pods.
    pub replicas: &'static str,
    /// Maps of settings under their real names.
    pub native: &'static [&'static str],
    /// What the main tier's processes read as they start, so that a change needs a rollout.
    pub read_at_start: &'static [&'static str],
    /// What a finding's fix may touch and still be part of a plan.
    pub operators_own: &'static [&'static str],
    /// The ends of the paths of guesses, each with a sentence on how to measure it.
    pub measured_by: &'static [(&'static str, &'static str)],
}

impl SettingPaths {
    /// Those of a system that tells nothing of its settings.
    pub const NONE: Self = Self {
        replicas: "",
        native: &[],
        read_at_start: &[],
        operators_own: &[],
        measured_by: &[],
    };
}

/// What a scenario is of, in phrases for a reader who has not seen it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    /// What is served or not, such as "bundle".
    pub unit: &'static str,
    /// What units belong to, such as "namespace".
    pub group: &'static str,
    /// Its release, and what else most shapes its behaviour.
    pub software: String,
    /// How many units there are.
    pub units: usize,
    /// Messages produced in a second.
    pub msg_rate: f64,
    /// The share of the main tier's capacity that they take, if it has pods.
    pub load: Option<f64>,
}

impl Knob {
    /// A knob with those of `choices` that apply.
    pub fn new(name: impl Into<String>, choices: impl IntoIterator<Item = Option<Fix>>) -> Self {
        Self {
            name: name.into(),
            choices: choices.into_iter().flatten().collect(),
            only_under: None,
        }
    }

    /// The same, for plans with such a procedure alone.
    pub fn under(self, is_it: fn(&Procedure) -> bool) -> Self {
        Self { only_under: Some(is_it), ..self }
    }

    /// Longer grace periods for the pods of `template`, whose block is at `block`.
    pub fn grace(block: &str, template: &Template) -> Self {
        let path = format!("{block}.terminationGracePeriodSeconds");
        let longer = [120, 300, 900].map(|seconds| {
            let fix = Fix::new(format!("Give pods {} to stop", Span::from_secs(seconds)));
            (Span::from_secs(seconds) > template.grace).then(|| fix.set(&path, seconds))
        });
        Self::new(path, longer)
    }

    /// Longer waits after each pod.
    pub fn pace(block: &str, template: &Template) -> Self {
        let path = format!("{block}.minReadySeconds");
        let longer = [15, 60, 120].map(|seconds| {
            let fix = Fix::new(format!("Wait {seconds} s after each pod is Ready"));
            (Span::from_secs(seconds) > template.min_ready).then(|| fix.set(&path, seconds))
        });
        Self::new(path, longer)
    }

    /// How many of a Deployment's `replicas` are replaced at once, and whether new ones come first.
    pub fn surge(template: &Template, replicas: u32) -> Self {
        let choice = |title: &str, surge: u32, unavailable: u32| {
            let now = [
                template
                    .max_surge
                    .map_or(replicas.div_ceil(4), |amount| amount.rounded_up(replicas)),
                template
                    .max_unavailable
                    .map_or(replicas / 4, |amount| amount.rounded_down(replicas)),
            ];
            let keys = ["kubernetes.maxSurge", "kubernetes.maxUnavailable"].into_iter();
            let changes =
                keys.zip([surge, unavailable]).zip(now).filter(|((_, new), old)| new != old);
            let fix = changes.fold(Fix::new(title), |fix, ((path, value), _)| fix.set(path, value));
            (template.kind == Kind::Deployment && !fix.steps.is_empty()).then_some(fix)
        };
        let choices = [
            choice("Start each new pod before an old one stops", 1, 0),
            choice("Start a quarter more pods before any stops", replicas.div_ceil(4), 0)
                .filter(|_| replicas > 4),
            choice("Start all new pods before any old one stops", replicas, 0)
                .filter(|_| replicas > 1),
            choice("Replace one pod at a time, with none to spare", 0, 1),
        ];
        Self::new("surge", choices)
    }
}

impl Dial {
    /// The wait after each pod of `template`, whose block is at `block`.
    pub fn pace(block: &str, template: &Template) -> Self {
        Self {
            path: format!("{block}.minReadySeconds"),
            values: "0..60:10,75..180:15,210..600:30,750,900,1200,1800,3600".into(),
            current: template.min_ready.as_secs_f64(),
        }
    }

    /// Their grace period.
    pub fn grace(block: &str, template: &Template) -> Self {
        Self {
            path: format!("{block}.terminationGracePeriodSeconds"),
            values: "5..60:5,70..120:10,150..600:30,750,900,1200,1800,3600".into(),
            current: template.grace.as_secs_f64(),
        }
    }
}
