//! What a design gives one input in one replicate: a single value, or values at stated times.

use crate::error::{Error, Result};
use crate::model::Model;
use crate::solve::Signal;
use serde_json::Value;

pub struct Course {
    /// Ascending. Empty for a value that never changes.
    times: Vec<f64>,
    values: Vec<f64>,
    is_interpolated: bool,
    /// The input sets off an `at each`, so it is 0 between its times.
    is_dose: bool,
}

impl Course {
    /// The courses that a study lists for the model's input with this index. A lone dose is given at the `start`.
    pub fn read(given: &Value, model: &Model, input: usize, start: f64) -> Result<Vec<Self>> {
        let name = &model.inputs[input].name;
        let refuse = |fault: &str| {
            let error = Error::new(format!("The input `{name}` under `[data]` {fault}."));
            error.hint("Give a number, a course such as `{ times = [0, 12], values = [100, 50] }`, or a list of either.")
        };
        let is_dose = model.dose_columns().contains(name);
        let course = |given: &Value| {
            let (mut times, mut values) = parts(given).ok_or_else(|| refuse("cannot be read"))?;
            if !times.is_empty() && !model.is_timed() {
                return Err(refuse("has `times`, but the model's rows have none"));
            } else if !times.is_sorted_by(|a, b| a < b) || times.iter().any(|&it| it < start) {
                return Err(refuse("needs `times` that ascend, from the start on"));
            } else if values.len() != 1 && values.len() != times.len() {
                return Err(refuse("needs one value, or one for each of its `times`"));
            }
            times.extend((is_dose && times.is_empty()).then_some(start));
            values.resize(times.len().max(1), values[0]);
            Ok(Self {
                times,
                values,
                is_interpolated: model.inputs[input].interpolated,
                is_dose,
            })
        };
        match given {
            Value::Array(all) if all.is_empty() => Err(refuse("has no values")),
            Value::Array(all) => all.iter().map(course).collect(),
            one => Ok(vec![course(one)?]),
        }
    }

    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// Its column, in rows at these ascending times.
    pub fn cells(&self, times: &[f64]) -> Vec<f64> {
        if self.times.is_empty() {
            return vec![self.values[0]; times.len()];
        } else if !self.is_dose {
            let signal = Signal::new(&self.times, &self.values, self.is_interpolated);
            return times.iter().map(|&time| signal.at(time)).collect();
        }
        let mut cells = vec![0.0; times.len()];
        for (&time, &value) in self.times.iter().zip(&self.values) {
            if let Some(cell) = cells.get_mut(times.partition_point(|&it| it < time)) {
                *cell = value;
            }
        }
        cells
    }
}

/// The times and the values of a number or a table.
fn parts(given: &Value) -> Option<(Vec<f64>, Vec<f64>)> {
    match given {
        Value::Object(keys) if keys.len() == 2 => {
            Some((numbers(keys.get("times")?)?, numbers(keys.get("values")?)?))
        }
        one => Some((Vec::new(), vec![one.as_f64()?])),
    }
}

/// At least one.
fn numbers(given: &Value) -> Option<Vec<f64>> {
    match given {
        Value::Array(all) if !all.is_empty() => all.iter().map(Value::as_f64).collect(),
        one => Some(vec![one.as_f64()?]),
    }
}
