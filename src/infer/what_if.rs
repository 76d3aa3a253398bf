//! One scenario beside a posterior that is already in hand, quickly enough to follow a slider.

use super::draws::Draws;
use super::inference::Inference;
use super::reference::Reference;
use super::scenarios::{self, Baseline};
use super::settings::Settings;
use super::tracer::Tracer;
use super::variant::Variant;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::report::Report;
use crate::simulate::Simulator;
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// The unknowns in each row of a `draws` table.
fn points_of(draws: &Table, unknowns: &[String]) -> Result<Vec<Vec<f64>>> {
    let column = |name: &String| {
        draws
            .numbers(name)
            .ok_or_else(|| Error::new(format!("The draws have no `{name}`.")))
    };
    let columns = unknowns.iter().map(column).collect::<Result<Vec<_>>>()?;
    let point = |row: usize| columns.iter().map(|values| values[row]).collect();
    Ok((0..draws.rows()).map(point).collect())
}

/// The tables, sentence and notes that the scenario would add to the result whose `draws` these are.
pub async fn what_if(
    simulator: &Simulator,
    series: &Series,
    settings: &Settings,
    seed: Seed,
    draws: &Table,
    scenario: Variant,
    context: &Context,
) -> Result<Report> {
    scenarios::check(simulator, &scenario)?;
    let inference = Inference::new(simulator, series, settings, seed, context)?;
    let names = simulator.model().unknown_names();
    let points = points_of(draws, &names)?;
    let draws = Draws::named(names, points[0].len(), &points, 1);
    let scenarios = [scenario];
    let baseline = async {
        let reference = Reference::at(&inference, &draws).await?;
        let tracer = Tracer::new(&inference, None, reference.as_ref());
        Baseline::new(&tracer, &draws, &scenarios).await
    };
    let baseline = match simulator.model().is_random() {
        true => {
            context
                .reuse(
                    &(simulator.identity(), series, settings, seed, &points),
                    baseline,
                )
                .await?
        }
        false => Rc::new(baseline.await?),
    };
    let mut report = Report::default();
    baseline
        .compare(&inference, &scenarios, &mut report)
        .await?;
    Ok(report)
}
