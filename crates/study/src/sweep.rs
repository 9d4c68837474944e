//! Every variant at every point of a grid, on the same random draws.

use rayon::prelude::*;
use rollcast_scenario::{Diagnostic, Override};
use serde_json::Value;

use crate::result::{CheckOutcome, Forecast, Named, ShardStamp, Variant, value_of};
use crate::{Grid, Shard, Study};

impl Grid {
    pub(crate) fn overrides(&self, point: usize) -> Result<Vec<Override>, Diagnostic> {
        let settings = self.settings(point).into_iter();
        settings.map(|(path, value)| Override::from_yaml("--vary", path, value)).collect()
    }

    pub(crate) fn values(&self, point: usize) -> Named<Value> {
        let settings = self.settings(point).into_iter();
        settings.map(|(path, value)| (path.to_owned(), value_of(value))).collect()
    }
}

impl Study<'_> {
    /// Simulates the points of `grid`, or those that fall to `shard`.
    pub fn sweep(&self, grid: &Grid, shard: Option<Shard>) -> Result<Forecast, Diagnostic> {
        let resolve = |point| self.resolve_all(&grid.overrides(point)?);
        // Every shard takes its header from the same point, so that any of them can give it.
        let first = resolve(0)?;
        let points: Vec<usize> = shard.unwrap_or(Shard::WHOLE).points(grid.points()).collect();
        // A bad value is refused before hours are spent on the good ones.
        if let Some(refusal) = points.par_iter().find_map_first(|point| resolve(*point).err()) {
            return Err(refusal);
        }

        self.progress.expect(self.runs_per_point() * points.len() as u64);
        let mut forecast = Forecast { axes: grid.describe(), ..self.header(&first) };
        let simulate = |&point: &usize| {
            let resolved = resolve(point)?;
            let (mut variants, checks) = self.assess(&resolved, &self.simulate_all(&resolved))?;
            for (variant, resolved) in variants.iter_mut().zip(&resolved) {
                (variant.settings, variant.point) = (grid.values(point), Some(point));
                variant.samples = Named::new();
                let own = resolved.warnings.iter().filter(|new| !forecast.warnings.contains(new));
                variant.warnings.extend(own.cloned());
            }
            let placed = |check| CheckOutcome { point: Some(point), ..check };
            Ok((variants, checks.into_iter().map(placed).collect()))
        };
        // The first point goes alone: it shows a check that does not apply, and only once.
        let (head, tail) = points.split_at(points.len().min(1));
        let mut results: Vec<(Vec<Variant>, Vec<CheckOutcome>)> =
            head.iter().map(simulate).collect::<Result<_, Diagnostic>>()?;
        let rest: Vec<_> = tail.par_iter().with_max_len(1).map(simulate).collect();
        results.extend(rest.into_iter().collect::<Result<Vec<_>, _>>()?);
        for (variants, checks) in results {
            forecast.variants.extend(variants);
            forecast.checks.extend(checks);
        }

        let hashes =
            self.entrants.iter().zip(&first).map(|(e, r)| (e.name.clone(), r.hash.clone()));
        let variants: Named<String> = hashes.collect();
        forecast.put_in_grid_order(&variants);
        let checks = self.entrants[0].checks.iter().map(|check| check.text.clone()).collect();
        forecast.shard =
            shard.map(|Shard { index, count }| ShardStamp { index, count, variants, checks });
        Ok(forecast)
    }
}

impl Forecast {
    /// Variant by variant in the order of `variants`, then point by point.
    pub(crate) fn put_in_grid_order(&mut self, variants: &Named<String>) {
        self.variants.sort_by_key(|variant| (variants.get_index_of(&variant.name), variant.point));
        self.checks.sort_by_key(|check| (variants.get_index_of(&check.variant), check.point));
    }
}
