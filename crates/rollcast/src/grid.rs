use rollcast_study::{Axis, Shard};

use crate::error::Error;

/// The points of a sweep.
pub struct Grid {
    pub(crate) all: rollcast_study::Grid,
    pub(crate) shard: Option<Shard>,
}

impl Grid {
    /// Every combination of the axes, each written `PATH=VALUES` as for `--vary`.
    pub fn new(vary: &[impl AsRef<str>]) -> Result<Self, Error> {
        Ok(Self { all: rollcast_study::Grid::new(axes(vary)?)?, shard: None })
    }

    /// One part of it, such as `2/8`. [`Forecast::merge`](crate::Forecast::merge) joins the parts.
    pub fn shard(self, part: &str) -> Result<Self, Error> {
        Ok(Self { shard: Some(part.parse()?), ..self })
    }

    /// How many points all its parts have.
    pub fn points(&self) -> usize {
        self.all.points()
    }
}

pub(crate) fn axes(vary: &[impl AsRef<str>]) -> Result<Vec<Axis>, Error> {
    Ok(vary.iter().map(|text| text.as_ref().parse()).collect::<Result<_, _>>()?)
}
