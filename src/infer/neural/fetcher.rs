//! Hou and Rubin's data fetcher: training pairs at any point of the prior, from runs at a few.
//!
//! Each draw of the prior gets a random cycle of the nearest run, with the cycle before it if cycles are chained. With
//! kriging, that cycle is first moved and stretched by how each column's mean and sd change between the two points.

use super::kriging::Kriging;
use super::plan::Plan;
use crate::error::Result;
use crate::infer::{Fetcher, Inference};
use crate::math::{Rng, mean, sd};
use crate::problem::{Points, Prior};
use crate::simulate::{Bank, Run, Status, nearest};
use crate::work::Context;
use rand::RngExt;

/// Keeps the logarithm of a constant column's sd finite.
const LEAST_SD: f64 = 1e-12;

/// A column's mean and the log of its sd.
#[derive(Clone, Copy)]
struct Moments<T> {
    mean: T,
    log_sd: T,
}

/// One short run a pair. None if runs are to be used as they are.
pub async fn pairs(inference: &Inference<'_>, plan: &Plan, bank: &Bank) -> Result<Option<Bank>> {
    if plan.layout.fetcher == Fetcher::Own {
        return Ok(None);
    }
    let seed = inference.seed.stage("fetch");
    let wanted = Prior::new(inference.simulator.model()).draw(plan.pairs, seed)?;
    let units = sds(&wanted, bank.unknowns.len());
    let scaled = |point: &[f64]| -> Vec<f64> {
        point
            .iter()
            .zip(&units)
            .map(|(value, unit)| value / unit)
            .collect()
    };
    let sites: Vec<_> = bank.points.iter().map(scaled).collect();
    let surfaces = match plan.layout.fetcher {
        Fetcher::Kriging => fit_surfaces(bank, &sites, inference.context).await?,
        _ => Vec::new(),
    };

    let mut at_sites = vec![None; sites.len()];
    let mut pairs = Bank::default();
    let mut rng = seed.item(0).rng();
    let cycles = plan.representation.rows_in_example();
    for point in wanted.iter() {
        let place = scaled(point);
        let site = nearest(&sites, &place, 1)[0];
        let run = bank.run(site);
        let mut rows = random_stretch(run.rows, bank.columns.len(), cycles, &mut rng).to_vec();
        let from = at_sites[site].get_or_insert_with(|| moments_at(&surfaces, &sites[site]));
        let to = moments_at(&surfaces, &place);
        for (value, (from, to)) in rows.iter_mut().zip(from.iter().zip(&to).cycle()) {
            *value = to.mean + (*value - from.mean) * libm::exp(to.log_sd - from.log_sd);
        }
        pairs.push(Run {
            point,
            status: run.status,
            rows: &rows,
        });
        inference.context.pause().await?;
    }
    Ok(Some(pairs))
}

fn sds(points: &Points, unknowns: usize) -> Vec<f64> {
    let of_unknown = |unknown: usize| {
        let values: Vec<f64> = points.iter().map(|point| point[unknown]).collect();
        sd(&values)
    };
    (0..unknowns).map(of_unknown).collect()
}

/// Up to `count` consecutive rows.
fn random_stretch<'a>(rows: &'a [f64], width: usize, count: usize, rng: &mut Rng) -> &'a [f64] {
    let length = rows.len().min(width * count);
    let last_start = (rows.len() - length) / width;
    let start = rng.random_range(0..=last_start as u32) as usize;
    &rows[start * width..][..length]
}

/// Each column's moments as functions of the scaled unknowns, or nothing if no valid run has two cycles.
async fn fit_surfaces(
    bank: &Bank,
    sites: &[Vec<f64>],
    context: &Context,
) -> Result<Vec<Moments<Kriging>>> {
    let width = bank.columns.len();
    let (runs, sites): (Vec<Run>, Vec<Vec<f64>>) = bank
        .runs()
        .zip(sites.iter().cloned())
        .filter(|(run, _)| run.status == Status::Ok && run.rows.len() > width)
        .unzip();
    let mut surfaces = Vec::new();
    if runs.is_empty() {
        return Ok(surfaces);
    }
    for column in 0..width {
        let mut means = Vec::new();
        let mut log_sds = Vec::new();
        for run in &runs {
            let values = run.column(column, width);
            means.push(mean(&values));
            log_sds.push(libm::log(sd(&values).max(LEAST_SD)));
        }
        surfaces.push(Moments {
            mean: Kriging::fit(&sites, &means, context).await?,
            log_sd: Kriging::fit(&sites, &log_sds, context).await?,
        });
    }
    Ok(surfaces)
}

fn moments_at(surfaces: &[Moments<Kriging>], site: &[f64]) -> Vec<Moments<f64>> {
    let moments = surfaces.iter().map(|surface| Moments {
        mean: surface.mean.at(site),
        log_sd: surface.log_sd.at(site),
    });
    moments.collect()
}
