//! Every variant at every point of a grid, on the same random draws.

use rayon::prelude::*;
use rollcast_scenario::{Diagnostic, Resolved};

use crate::grid::{Grid, Shard};
use crate::header::Caveats;
use crate::result::{CheckOutcome, Forecast, Named, ShardStamp, Variant};
use crate::study::Study;

impl Study<'_> {
    /// Simulates the points of `grid`, or those that fall to `shard`.
    pub fn sweep(&self, grid: &Grid, shard: Option<Shard>) -> Result<Forecast, Diagnostic> {
        let hashes = self.subjects.iter().zip(self.resolve_point(grid, 0)?);
        let variants: Named<String> = hashes.map(|(e, r)| (e.name.clone(), r.hash)).collect();
        let points: Vec<usize> = shard.unwrap_or(Shard::WHOLE).points(grid.points()).collect();
        let mut forecast = Forecast {
            axes: grid.describe(),
            ..self.validate(grid, &points)?.header(&self.subjects)
        };

        self.progress.expect(self.runs_per_point() * points.len() as u64);
        let simulate = |point: &usize| self.simulate_point(grid, *point, &forecast.warnings);
        let results: Result<Vec<_>, _> = points.par_iter().with_max_len(1).map(simulate).collect();
        for (variants, checks) in results? {
            forecast.variants.extend(variants);
            forecast.checks.extend(checks);
        }

        forecast.put_in_grid_order(&variants);
        let checks = self.subjects[0].checks.iter().map(|check| check.text.clone()).collect();
        forecast.shard =
            shard.map(|Shard { index, count }| ShardStamp { index, count, variants, checks });
        if shard.is_none() {
            forecast.conclude();
        }
        Ok(forecast)
    }

    fn resolve_point(&self, grid: &Grid, point: usize) -> Result<Vec<Resolved>, Diagnostic> {
        self.resolve_all(&grid.overrides(point)?)
    }

    /// Refuses a bad value before hours are spent on the good ones. The caveats come from the
    /// grid's edges, which every shard reads, so that any shard can give the whole sweep's.
    fn validate(&self, grid: &Grid, points: &[usize]) -> Result<Caveats, Diagnostic> {
        let on_edges = (0..grid.points()).into_par_iter().filter(|p| grid.is_on_an_edge(*p));
        let caveats =
            on_edges.map(|point| Ok(Caveats::of(&self.resolve_point(grid, point)?))).reduce(
                || Ok(Caveats::default()),
                |earlier, later: Result<_, Diagnostic>| Ok(earlier?.join(later?)),
            )?;
        let inner = points.par_iter().filter(|point| !grid.is_on_an_edge(**point));
        let refusal = inner.find_map_first(|point| self.resolve_point(grid, *point).err());
        refusal.map_or(Ok(caveats), Err)
    }

    /// The entries and check outcomes of `point`. They carry the warnings that are not yet `told`.
    fn simulate_point(
        &self,
        grid: &Grid,
        point: usize,
        told: &[String],
    ) -> Result<(Vec<Variant>, Vec<CheckOutcome>), Diagnostic> {
        let resolved = self.resolve_point(grid, point)?;
        let (mut variants, mut checks) = self.assess(&resolved, &self.simulate_all(&resolved)?)?;
        for (variant, resolved) in variants.iter_mut().zip(&resolved) {
            (variant.settings, variant.point) = (grid.values(point), Some(point));
            if !self.keeps_namespaces {
                variant.namespaces = Named::new();
            }
            if !self.keeps_runs {
                variant.samples = Named::new();
            }
            variant
                .warnings
                .extend(resolved.warnings.iter().filter(|w| !told.contains(w)).cloned());
        }
        checks.iter_mut().for_each(|check| check.point = Some(point));
        Ok((variants, checks))
    }
}

impl Forecast {
    /// Variant by variant in the order of `variants`, then point by point.
    pub(crate) fn put_in_grid_order(&mut self, variants: &Named<String>) {
        self.variants.sort_by_cached_key(|v| (variants.get_index_of(&v.name), v.point));
        self.checks.sort_by_cached_key(|c| (variants.get_index_of(&c.variant), c.point));
    }
}
