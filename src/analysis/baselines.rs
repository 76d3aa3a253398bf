//! Forecasts that need no model (Hyndman and Athanasopoulos, 2021, section 5.2), each normal with the spread of its own
//! past errors.

use crate::math::{dot, mean, sd};

/// A series has a cycle only if its autocorrelation comes back up to this.
const LEAST_CORRELATION: f64 = 0.2;
/// Longer cycles are not sought, which keeps the search linear in the rows.
const LONGEST_CYCLE: usize = 1000;

pub const NAMES: [&str; 3] = ["last value", "last cycle", "mean"];

pub struct Baselines {
    past: Vec<f64>,
    /// In rows. Nothing if the past shows no cycle.
    pub period: Option<usize>,
}

impl Baselines {
    /// Nothing with too few values to have a spread.
    pub fn new(past: Vec<f64>) -> Option<Self> {
        (past.len() >= 2).then(|| Self {
            period: period(&past),
            past,
        })
    }

    /// The centre and sd of each of [`NAMES`], so many rows ahead. Without a cycle, the last cycle is the last value.
    pub fn forecasts(&self, horizon: usize) -> [[f64; 2]; 3] {
        let count = self.past.len() as f64;
        let average = [
            mean(&self.past),
            sd(&self.past) * (1.0 + 1.0 / count).sqrt(),
        ];
        let [last, cycle] =
            [1, self.period.unwrap_or(1)].map(|period| self.repeated(period, horizon));
        [last, cycle, average]
    }

    fn repeated(&self, period: usize, horizon: usize) -> [f64; 2] {
        let past = &self.past;
        let lag = horizon.next_multiple_of(period);
        // Where the past is too short to show errors so far ahead, those of one period add up as a random walk's do.
        let shown = if 2 * lag <= past.len() { lag } else { period };
        let errors: Vec<_> = past[shown..]
            .iter()
            .zip(past)
            .map(|(later, earlier)| later - earlier)
            .collect();
        let variance = dot(&errors, &errors) / errors.len() as f64 * (lag / shown) as f64;
        [past[past.len() - 1 + horizon - lag], variance.sqrt()]
    }
}

/// The lag of the highest peak of the autocorrelation after it has first turned negative.
fn period(past: &[f64]) -> Option<usize> {
    let level = mean(past);
    let centred: Vec<_> = past.iter().map(|value| value - level).collect();
    let lags = 0..=(2 * past.len() / 3).min(LONGEST_CYCLE);
    let correlations: Vec<_> = lags
        .map(|lag| dot(&centred, &centred[lag..]) / dot(&centred, &centred))
        .collect();
    let first = correlations.iter().position(|&it| it < 0.0)?;
    let is_peak = |&lag: &usize| {
        correlations[lag]
            >= correlations[lag - 1]
                .max(correlations[lag + 1])
                .max(LEAST_CORRELATION)
    };
    let peaks = (first..correlations.len() - 1).filter(is_peak);
    peaks.max_by(|&a, &b| correlations[a].total_cmp(&correlations[b]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_repeated_and_a_trend_has_none() {
        let cycle = [1.0, 5.0, 9.0, 4.0, 2.0];
        let baselines = Baselines::new(cycle.repeat(4)).unwrap();
        assert_eq!(baselines.period, Some(5));
        assert_eq!(baselines.forecasts(2)[1], [5.0, 0.0]);
        assert_eq!(baselines.forecasts(8)[1], [9.0, 0.0]);

        let trend = Baselines::new((0..20).map(f64::from).collect()).unwrap();
        assert_eq!(trend.period, None);
        assert_eq!(trend.forecasts(3)[..2], [[19.0, 3.0]; 2]);
    }
}
