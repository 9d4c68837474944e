//! The commands that the page can run. Each gives the review page that `--html` would write.

use std::path::Path;

use rollcast::editor::{Draft, quote};
use rollcast::{Attachment, BASE, Error, Grid, Observation, Observed, Options, Report, Watcher};
use serde::{Deserialize, Serialize};

use super::guards::{MOST_POINTS, MOST_RUNS_OF_A_VARIANT};
use super::workspace::Upload;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Job {
    /// Fewer `runs` than the scenario's give a first look.
    Compare {
        runs: Option<std::num::NonZeroU8>,
    },
    /// `run`, which tries the fixes of one variant's findings.
    Fixes {
        variant: String,
    },
    /// Each axis is `PATH=VALUES`.
    Sweep {
        axes: Vec<String>,
    },
    Plan {
        variant: String,
        keep: Vec<String>,
    },
    Observe {
        variant: String,
        files: Vec<Upload>,
    },
}

#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    page: String,
    /// The command line that gives the same result.
    command: String,
    attachments: Vec<Attachment>,
}

impl Job {
    pub(crate) fn run(&self, draft: &Draft, watcher: &dyn Watcher) -> Result<Outcome, Error> {
        let scenario = match self {
            Self::Plan { .. } => draft.validate_over_its_files()?,
            _ => draft.validate()?,
        };
        if scenario.runs() > MOST_RUNS_OF_A_VARIANT {
            return Err(too_large(&format!("{MOST_RUNS_OF_A_VARIANT} runs of a variant")));
        }
        let options = Options {
            runs: self.runs(),
            variants: self.variant().map_or(&[], std::slice::from_ref),
            watcher: Some(watcher),
            illustrated: true,
            ..Options::default()
        };
        let (comparison, mut fitted_file) = (scenario.compare().with(options), None);
        let review = match self {
            Self::Compare { .. } => comparison.run()?.review(),
            Self::Fixes { .. } => comparison.diagnose()?.review(),
            Self::Sweep { axes } => comparison.sweep(&grid(axes)?)?.review(),
            Self::Plan { keep, .. } => {
                let keep: Vec<&str> = keep.iter().map(String::as_str).collect();
                comparison.plan(&[], &keep)?.forecast().review()
            }
            Self::Observe { variant, files } => {
                let mut observation = Observation::default().against(&scenario, variant)?;
                for file in files {
                    observation.read(&file.name, file.bytes()?.as_slice())?;
                }
                let folder = Path::new(draft.scenario.name()).parent().unwrap_or(Path::new(""));
                let Observed { forecast, fitted } = observation.score(options, folder)?;
                // Files that time nothing still have scores to show.
                fitted_file = Attachment::of(
                    "The fitted scenario",
                    "fitted.yaml",
                    fitted.unwrap_or_default(),
                );
                forecast.review()
            }
        }?;
        Ok(Outcome {
            page: review.page(),
            command: self.command(draft.scenario.name(), scenario.overrides()),
            attachments: review.attachments().iter().cloned().chain(fitted_file).collect(),
        })
    }

    fn runs(&self) -> Option<u32> {
        let Self::Compare { runs } = self else { return None };
        runs.map(|runs| runs.get().into())
    }

    fn variant(&self) -> Option<&String> {
        match self {
            Self::Fixes { variant }
            | Self::Plan { variant, .. }
            | Self::Observe { variant, .. } => Some(variant),
            Self::Compare { .. } | Self::Sweep { .. } => None,
        }
    }

    fn command(&self, file: &str, overrides: impl Iterator<Item = String>) -> String {
        fn each<'a>(flag: &'a str, values: &'a [String]) -> impl Iterator<Item = &'a str> {
            values.iter().flat_map(move |value| [flag, value])
        }
        let words: Vec<&str> = match self {
            Self::Compare { .. } => vec!["compare", file],
            Self::Fixes { .. } => vec!["run", file],
            Self::Sweep { axes } => {
                ["sweep", file].into_iter().chain(each("--vary", axes)).collect()
            }
            Self::Plan { keep, .. } => {
                ["plan", file].into_iter().chain(each("--keep", keep)).collect()
            }
            Self::Observe { files, .. } => {
                let names = files.iter().map(|file| file.name.as_str());
                ["observe"].into_iter().chain(names).chain(["--against", file]).collect()
            }
        };
        let mut flags = Vec::from_iter(self.runs().map(|runs| format!("--runs={runs}")));
        flags.extend(overrides.map(|set| format!("--set={set}")));
        let variant = self.variant().filter(|variant| *variant != BASE);
        flags.extend(variant.map(|variant| format!("--variant={variant}")));
        let words = words.into_iter().chain(flags.iter().map(String::as_str));
        format!("rollcast {}", words.map(quote).collect::<Vec<_>>().join(" "))
    }
}

fn grid(axes: &[String]) -> Result<Grid, Error> {
    let grid = Grid::new(axes)?;
    if grid.points() > MOST_POINTS {
        Err(too_large(&format!("{MOST_POINTS} points")))
    } else {
        Ok(grid)
    }
}

fn too_large(limit: &str) -> Error {
    Error::input(format!("the page simulates at most {limit}"))
        .with_hint("ask for fewer, or use the command line")
}
