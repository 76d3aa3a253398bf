//! How a model's runs line up with the rows of its data.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::model::{Model, Variable};
use crate::solve::{Course, Signal};

/// Whether the model's data rows have times.
pub fn is_timed(model: &Model) -> bool {
    let observed: Vec<_> = model
        .observations
        .iter()
        .flat_map(|each| each.outcome.nodes())
        .copied()
        .collect();
    model.cycles.is_none()
        && (!model.states.is_empty() || model.depends(&observed, |&each| each == Variable::Time))
}

/// Each replicate's times and inputs. In a model without states, inputs belong to rows and not to times.
pub fn courses(model: &Model, series: &Series) -> Result<Vec<Course>> {
    let course = |group: &crate::data::Group| {
        let row_numbers: Vec<f64> = (0..group.rows.len()).map(|row| row as f64).collect();
        let times = series
            .times
            .as_ref()
            .map_or(&row_numbers[..], |times| &times[group.rows.clone()]);
        let inputs = model.inputs.iter().map(|input| {
            let values = series
                .column(&input.name)
                .map_or(&[][..], |values| &values[group.rows.clone()]);
            let signal = Signal::new(
                if model.states.is_empty() {
                    &row_numbers
                } else {
                    times
                },
                values,
                input.interpolated,
            );
            let gap = values
                .iter()
                .position(|value| value.is_nan())
                .filter(|_| model.states.is_empty() || signal.times.is_empty());
            let line = gap.map(|row| {
                format!(
                    " on line {}",
                    series.line(&input.name, group.rows.start + row)
                )
            });
            if line.is_none() && !signal.times.is_empty() {
                return Ok(signal);
            }
            let error = Error::new(format!(
                "The input `{}` has no value{}.",
                input.name,
                line.unwrap_or_default()
            ));
            Err(error.hint("Fill it in, or leave those rows out with `omit` under `[data]`."))
        });
        Ok(Course {
            start: group.start,
            times: times.to_vec(),
            inputs: inputs.collect::<Result<_>>()?,
        })
    };
    series.groups.iter().map(course).collect()
}
