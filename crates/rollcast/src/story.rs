//! One run, told in full.

use std::sync::Arc;

use rollcast_report::{self as report, Depth, Pictures};
use rollcast_study::{Pick, Replay};

use crate::comparison::Comparison;
use crate::error::Error;
use crate::forecast::warnings;
use crate::report::{Format, Illustrations, Report, Review, for_people};

/// Which run to tell.
#[derive(Clone, Copy, Debug)]
pub enum Run<'a> {
    /// One in the middle of them all.
    Typical,
    /// The one with this number.
    Number(u32),
    /// The one in which this `METRIC` or `METRIC[NAMESPACE]` was worst.
    Worst(&'a str),
}

/// What happened in one run, and why its longest outage lasted. It is a [`Report`].
#[derive(Debug)]
pub struct Story(Replay);

impl Comparison<'_> {
    /// Replays one run of the base, as `rollcast explain` does.
    ///
    /// ```
    /// use rollcast::{Depth, Format, Report, Run, Scenario};
    ///
    /// let scenario = Scenario::from_yaml("kafka: {replicas: 3}")?;
    /// let story = scenario.compare().runs(10).explain(Run::Worst("max_outage_seconds"))?;
    /// assert!(story.text(Format::Table, Depth::Brief).contains("consumer-"));
    /// # Ok::<(), rollcast::Error>(())
    /// ```
    pub fn explain(self, run: Run) -> Result<Story, Error> {
        let pick = match run {
            Run::Typical => Pick::Typical,
            Run::Number(number) => Pick::Run(number),
            Run::Worst(measure) => Pick::Worst(measure.parse()?),
        };
        Ok(Story(self.study()?.explain(&pick)?))
    }
}

impl Story {
    /// A trace that Perfetto opens.
    pub fn trace(&self) -> String {
        report::trace(&self.0)
    }
}

impl Report for Story {
    fn text(&self, format: Format, depth: Depth) -> String {
        let story = report::Story::of(&self.0);
        match format {
            Format::Json => story.json(),
            Format::Csv => story.csv(),
            _ => for_people(&story.document(depth), format),
        }
    }

    fn warnings(&self) -> Vec<String> {
        warnings(&self.0.forecast)
    }

    fn review(&self) -> Result<Review, Error> {
        let pictures = Pictures::of_run(self.0.clone());
        Ok(Review {
            document: report::Story::of(&self.0).document(Depth::Whole),
            illustrations: Arc::new(Illustrations { pictures, attachments: Vec::new() }),
        })
    }
}
