//! Many runs of a scenario, and what follows from them: comparisons, sweeps, checks and tuning.
//!
//! A [`Study`] simulates and gives a [`Forecast`]. Runs are made in parallel and summed in their
//! own order, so a forecast does not depend on the number of threads.

mod baseline;
mod check;
mod findings;
mod grid;
mod merge;
mod replay;
mod result;
mod sensitivity;
mod snippets;
mod statistics;
mod study;
mod sweep;
mod tally;
mod tune;
mod verdict;

pub use baseline::Baseline;
pub use check::{Measure, Objective};
pub use grid::{Axis, Grid, Shard, magnitude};
pub use merge::merge;
pub use replay::{Pick, Replay};
pub use result::{
    Assumption, AxisValues, CheckOutcome, Finding, Forecast, HEADLINE, Named, Sensitivity,
    ShardStamp, Snippet, TimingEffect, Trial, Tuning, Variant, higher_is_better, spell,
};
pub use statistics::{Difference, Summary};
pub use study::{NewStrategy, Progress, Sampling, Study};
pub use verdict::{ranking, winners};
