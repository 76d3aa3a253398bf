//! A predictor's inputs that do not depend on the values: each row's time, gaps and regressions.

use super::layout::{LAGS, Layout, Position, time};
use super::record::Record;
use crate::data::Series;
use crate::math::{mean, sd};
use ndarray::{Array2, ArrayView1};

/// Only this many columns have their gaps described. Others mostly share them.
const TIMED_COLUMNS: usize = 4;
/// The gains of this many latest cells are inputs.
const GAIN_LAGS: usize = 2;
/// Keeps the logarithm of a constant cell's gain finite.
const LEAST_GAIN: f32 = 0.1;
/// One input marks a replicate's first rows. It starts at this and halves with each row, up to so many times.
const START_MARK: f64 = 3.0;
const MOST_HALVINGS: usize = 20;
/// A cell's mean innovation is taken over at most this many records, which puts its error near 0.02.
const AVERAGED_RECORDS: usize = 2000;
/// No input is larger than these, so that one odd row cannot swamp the network.
const LARGEST_OFFSET: f32 = 4.0;
const LARGEST_STANDARDISED: f64 = 5.0;
/// An input counts as constant if its sd is less than this share of its mean, or, if it is of unit size, than this.
const LEAST_RELATIVE_SD: f64 = 1e-3;
const LEAST_SD: f64 = 0.05;

/// A value for each row.
type Input = Vec<f64>;

struct Candidates {
    to_standardise: Vec<Input>,
    /// These are of about unit size as they are.
    unit_sized: Vec<Input>,
}

/// Rows × inputs, leaving out whatever is the same for every row or repeats another input.
pub fn inputs(series: &Series, layout: &Layout, gaps: &[f64], records: &[Record]) -> Array2<f32> {
    let mut elapsed = Vec::new();
    let mut replicates = Vec::new();
    let mut start_marks = Vec::new();
    // A replicate's first rows differ in everything, which their mark says already.
    let mut settled_rows = Vec::new();
    for (replicate, group) in series.groups.iter().enumerate() {
        for (earlier, row) in group.rows.clone().enumerate() {
            if earlier > LAGS {
                settled_rows.push(elapsed.len());
            }
            elapsed.push(time(series, row) - group.start);
            replicates.push(replicate as f64);
            start_marks.push(START_MARK / f64::from(1 << earlier.min(MOST_HALVINGS)));
        }
    }
    let rows = elapsed.len();
    let mut candidates = Candidates {
        to_standardise: vec![elapsed, replicates],
        unit_sized: vec![start_marks],
    };
    for positions in layout.positions.columns().into_iter().take(TIMED_COLUMNS) {
        candidates.add_column(positions, layout, gaps, records);
    }
    let kept = candidates.distinct(&settled_rows);
    Array2::from_shape_fn((rows, kept.len()), |(row, input)| kept[input][row] as f32)
}

impl Candidates {
    fn add_column(
        &mut self,
        positions: ArrayView1<Position>,
        layout: &Layout,
        gaps: &[f64],
        records: &[Record],
    ) {
        // For each row, a value of the cell that is `lag` before it, or of its replicate's first.
        let lagged = |lag: usize, value: &dyn Fn(usize) -> f64| -> Input {
            let place = |position: &Position| {
                let place = position.place as usize - lag.min(position.earlier as usize);
                place.min(gaps.len() - 1)
            };
            positions.iter().map(place).map(value).collect()
        };
        let regressions = &layout.regressions;
        let root_gap = |place: usize| gaps[place].sqrt();
        let log_gain = |place: usize| libm::log(regressions[place].gain.max(LEAST_GAIN).into());
        let slope = |place: usize| f64::from(regressions[place].slope);
        self.to_standardise
            .extend((0..LAGS).map(|lag| lagged(lag, &root_gap)));
        self.to_standardise
            .extend((0..GAIN_LAGS).map(|lag| lagged(lag, &log_gain)));
        self.to_standardise.push(lagged(0, &slope));

        let offset = |place: usize| {
            let in_sds = regressions[place].offset * regressions[place].gain;
            f64::from(in_sds.clamp(-LARGEST_OFFSET, LARGEST_OFFSET))
        };
        // What doses and covariates do to every simulation alike.
        let averaged = &records[..records.len().min(AVERAGED_RECORDS)];
        let mean_innovation = |place: usize| {
            let innovations = averaged
                .iter()
                .map(|record| layout.innovation(record, place));
            innovations.map(f64::from).sum::<f64>() / averaged.len() as f64
        };
        let presence = positions.iter().map(|it| f64::from(it.is_present));
        self.unit_sized.push(presence.collect());
        self.unit_sized.push(lagged(0, &offset));
        self.unit_sized.push(lagged(0, &mean_innovation));
    }

    /// Those that vary, each once.
    fn distinct(self, settled_rows: &[usize]) -> Vec<Input> {
        let scaled = self
            .to_standardise
            .iter()
            .filter_map(|input| standardised(input, settled_rows));
        let varying = self
            .unit_sized
            .into_iter()
            .filter(|input| sd(input) > LEAST_SD);
        let mut kept = Vec::new();
        for input in scaled.chain(varying) {
            if !kept.contains(&input) {
                kept.push(input);
            }
        }
        kept
    }
}

/// By the mean and sd over the settled rows, if there are some. None if it is constant over them.
fn standardised(input: &[f64], settled_rows: &[usize]) -> Option<Input> {
    let usual: Vec<f64> = match settled_rows {
        [] | [_] => input.to_vec(),
        _ => settled_rows.iter().map(|&row| input[row]).collect(),
    };
    let centre = mean(&usual);
    let spread = sd(&usual);
    let standardise = |value: &f64| {
        ((value - centre) / spread).clamp(-LARGEST_STANDARDISED, LARGEST_STANDARDISED)
    };
    let varies = spread > LEAST_RELATIVE_SD * centre.abs();
    varies.then(|| input.iter().map(standardise).collect())
}
