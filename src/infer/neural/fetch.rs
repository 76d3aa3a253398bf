//! Hou and Rubin's data fetcher: training pairs at any point of the prior, from runs at a few.
//!
//! Each draw of the prior gets a random cycle of the nearest run, with the cycle before it if cycles are chained. With
//! kriging, that cycle is first moved and stretched by how each column's mean and sd change between the two points.

use super::kriging::Kriging;
use super::plan::{Plan, Reading};
use crate::error::Result;
use crate::infer::{Fetcher, Inference};
use crate::math::{mean, sd};
use crate::simulate::{Bank, Prior, Run, Status, nearest};
use rand::RngExt;

/// One short run a pair. None if runs are to be used as they are.
pub async fn fetch(inference: &Inference<'_>, plan: &Plan, bank: &Bank) -> Result<Option<Bank>> {
    if plan.layout.fetcher == Fetcher::Own {
        return Ok(None);
    }
    let seed = inference.seed.stage("fetch");
    let width = bank.columns.len();
    let wanted = Prior::new(inference.simulator.model()).draw(plan.pairs, seed)?;
    let columns = (0..bank.unknowns.len()).map(|unknown| {
        wanted
            .iter()
            .map(|point| point[unknown])
            .collect::<Vec<_>>()
    });
    let units: Vec<f64> = columns.map(|values| sd(&values)).collect();
    let scaled = |point: &[f64]| -> Vec<f64> {
        point
            .iter()
            .zip(&units)
            .map(|(value, unit)| value / unit)
            .collect()
    };
    let sites: Vec<_> = bank.points.iter().map(scaled).collect();

    let mut surfaces = Vec::new();
    let usable = || {
        bank.runs()
            .filter(|run| run.status == Status::Ok && run.rows.len() > width)
    };
    if plan.layout.fetcher == Fetcher::Kriging && usable().next().is_some() {
        let points: Vec<_> = usable().map(|run| scaled(run.point)).collect();
        for column in 0..width {
            let summary = |run: Run| {
                (
                    mean(&run.column(column, width)),
                    libm::log(sd(&run.column(column, width)).max(1e-12)),
                )
            };
            let (means, log_sds): (Vec<_>, Vec<_>) = usable().map(summary).unzip();
            surfaces.push([
                Kriging::fit(&points, &means, inference.context).await?,
                Kriging::fit(&points, &log_sds, inference.context).await?,
            ]);
        }
    }
    let moments = |site: &[f64]| -> Vec<[f64; 2]> {
        surfaces
            .iter()
            .map(|pair| pair.each_ref().map(|surface| surface.at(site)))
            .collect()
    };
    let mut at_sites = vec![None; sites.len()];

    let mut fetched = Bank::default();
    let mut rng = seed.item(0).rng();
    for point in wanted.iter() {
        let site = nearest(&sites, &scaled(point), 1)[0];
        let run = bank.run(site);
        let length = run.rows.len().min(
            width
                * if plan.reading == Reading::Chained {
                    2
                } else {
                    1
                },
        );
        let first =
            rng.random_range(0..=((run.rows.len() - length) / width) as u32) as usize * width;
        let mut rows = run.rows[first..first + length].to_vec();
        let from = at_sites[site].get_or_insert_with(|| moments(&sites[site]));
        let to = moments(&scaled(point));
        for (value, (from, to)) in rows.iter_mut().zip(from.iter().zip(&to).cycle()) {
            *value = to[0] + (*value - from[0]) * libm::exp(to[1] - from[1]);
        }
        fetched.push(Run {
            point,
            status: run.status,
            rows: &rows,
        });
        inference.context.pause().await?;
    }
    Ok(Some(fetched))
}
