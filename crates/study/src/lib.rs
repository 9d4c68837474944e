//! Many runs of a scenario, and what follows from them: comparisons, sweeps, checks and tuning.
//!
//! A [`Study`] simulates and gives a [`Forecast`]. Runs are made in parallel and summed in their
//! own order, so a forecast does not depend on the number of threads.

mod advice;
mod axis;
mod baseline;
mod check;
mod describe;
mod evidence;
mod grid;
mod guard;
mod guesses;
mod header;
mod judge;
mod measure;
mod merge;
mod objective;
mod observed;
mod pod_names;
mod progress;
mod replay;
mod result;
mod settings;
mod statistics;
mod study;
mod subject;
mod sweep;
mod tally;
mod trial;
mod words;

pub use advice::{Job, PlanOptions, Planned, RunScores, Workers};
pub use axis::{Axis, magnitude};
pub use baseline::Baseline;
pub use grid::{Grid, Shard};
pub use guard::Against;
pub use measure::Measure;
pub use merge::merge;
pub use objective::Objective;
pub use progress::Progress;
pub use replay::{Pick, Replay};
pub use result::*;
pub use settings::spell;
pub use statistics::{Difference, Summary};
pub use study::{Sampling, Study};
pub use subject::NewStrategy;
