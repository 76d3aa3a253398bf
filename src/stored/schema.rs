//! Format 2: the headers of a file and of its stages, as `docs/stages-format.md` describes them.
//!
//! Every name here is written to files. A change to one, or to what a field means, takes a new format. Matrices are
//! stored row after row.

use super::arrays::Array;
use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 2;

/// A number as text that reads back to the same value. JSON's own numbers have no NaN or infinity.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Real(pub f64);

impl From<Real> for String {
    fn from(Real(value): Real) -> Self {
        format!("{value:e}")
    }
}

impl TryFrom<String> for Real {
    type Error = std::num::ParseFloatError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub stages: Vec<Stage>,
}

#[derive(Serialize, Deserialize)]
pub struct Stage {
    /// `bank`, `network` or `mixture`: what the header of `value` is.
    pub kind: String,
    pub key: String,
    pub purposes: Vec<String>,
    pub build: String,
    /// The format that `build` wrote.
    pub first_format: u32,
    pub value: Array<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Bank {
    pub unknowns: Vec<String>,
    pub columns: Vec<String>,
    /// Of each row of a run, if rows have times.
    pub times: Array<f64>,
    /// Runs × unknowns.
    pub points: Array<f64>,
    /// The rows of all runs × columns.
    pub rows: Array<f64>,
    /// Where each run's numbers end in `rows`.
    pub ends: Array<u32>,
    /// The distinct ways in which runs ended.
    pub outcomes: Vec<Outcome>,
    /// Each run's index in `outcomes`.
    pub outcome_codes: Array<u32>,
    /// One for each run whose outcome is `failed`.
    pub failure_times: Array<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    NoCycles,
    Failed { cause: String, state: usize },
    Unobservable { observation: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Network {
    /// How it was learned, for the report.
    pub description: String,
    pub runs: usize,
    pub failed_runs: usize,
    pub features: Features,
    pub emulator: Emulator,
    /// Of each observed column over the valid runs.
    pub extents: Vec<Extent>,
    /// How many features a row of `examples` has.
    pub example_width: usize,
    /// The last round's valid runs, with features for rows. An ensemble keeps none.
    pub examples: Bank,
    pub bank_table: Table,
    pub runs_table: Table,
    pub loss_table: Table,
}

/// How the data's cells become the features that the flows see.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Features {
    Rows {
        width: usize,
    },
    Wide {
        cells: Array<u32>,
    },
    Summarised {
        cells: Array<u32>,
        unknowns: usize,
        windows: Box<Windows>,
        summaries: Vec<Summary>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Emulator {
    /// Each row is conditioned on the one before.
    pub chained: bool,
    /// The flows are of the unknowns given the data.
    pub inverted: bool,
    pub factors: Vec<Factor>,
    /// The probability that a run is valid.
    pub validity: Option<Classifier>,
    pub region: Option<Region>,
    pub bias_correction: Option<BiasCorrection>,
}

#[derive(Serialize, Deserialize)]
pub struct Factor {
    /// The features that its rows have.
    pub pattern: Vec<usize>,
    /// Those of them that its flows are over.
    pub columns: Vec<usize>,
    pub flows: Vec<Flow>,
}

#[derive(Serialize, Deserialize)]
pub struct Flow {
    pub context: Vec<Scale>,
    pub features: Vec<Scale>,
    pub bijection: Bijection,
    pub transforms: Vec<Mlp>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bijection {
    Affine,
    Spline,
}

#[derive(Serialize, Deserialize)]
pub struct Classifier {
    pub inputs: Vec<Scale>,
    pub logit: Mlp,
}

#[derive(Serialize, Deserialize)]
pub struct Mlp {
    /// As a study file names it.
    pub activation: String,
    /// The hidden layers, and then the output layer.
    pub layers: Vec<Layer>,
    /// From the input straight to the output.
    pub skip: Layer,
}

#[derive(Serialize, Deserialize)]
pub struct Layer {
    pub inputs: usize,
    /// How many leading inputs each unit sees.
    pub reach: Array<u32>,
    /// Units × inputs, with zeros beyond each unit's reach.
    pub weights: Array<f32>,
    pub biases: Array<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Scale {
    /// The spacing of a column of counts, or zero.
    pub cell: Real,
    /// Values with a probability of their own, each of which is spread over a `gap`.
    pub atoms: Array<f64>,
    pub gap: Real,
    pub asinh: Option<Asinh>,
    pub centre: Real,
    pub spread: Real,
}

#[derive(Serialize, Deserialize)]
pub struct Asinh {
    pub origin: Real,
    pub unit: Real,
}

#[derive(Serialize, Deserialize)]
pub struct Mixture {
    pub components: Vec<Component>,
}

#[derive(Serialize, Deserialize)]
pub struct Component {
    pub log_weight: Real,
    pub mean: Array<f64>,
    /// The Cholesky factor of the covariance, each row up to its diagonal.
    pub cholesky: Array<f64>,
    /// The log density at the mean.
    pub log_peak: Real,
}

#[derive(Serialize, Deserialize)]
pub struct Region {
    pub mixture: Mixture,
    /// Of the mixture with heavy tails, at the region's edge.
    pub least_log_density: Real,
}

#[derive(Serialize, Deserialize)]
pub struct BiasCorrection {
    pub posterior: Mixture,
    /// For each component, along each of its whitened axes.
    pub slopes: Vec<Array<f64>>,
}

#[derive(Serialize, Deserialize)]
pub struct Extent {
    pub low: Real,
    pub high: Real,
    pub scale: Vec<Scale>,
}

/// How a summary's predictor sees a series.
#[derive(Serialize, Deserialize)]
pub struct Windows {
    pub columns: Vec<SeriesColumn>,
    pub rows: usize,
    /// These three are rows × columns.
    pub places: Array<u32>,
    pub earlier: Array<u32>,
    pub present: Array<u8>,
    /// These three have a number for each present cell.
    pub slopes: Array<f32>,
    pub offsets: Array<f32>,
    pub gains: Array<f32>,
    pub timing_inputs: usize,
    /// Rows × `timing_inputs`.
    pub timing: Array<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct SeriesColumn {
    pub scale: Vec<Scale>,
    pub cells: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub predictor: Mlp,
    pub steps: Vec<SummaryStep>,
}

#[derive(Serialize, Deserialize)]
pub struct SummaryStep {
    pub statistics: Vec<Scale>,
    pub correction: Mlp,
    pub error_sds: Array<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    Numbers {
        name: String,
        values: Array<f64>,
    },
    Text {
        name: String,
        /// The distinct texts, and each cell's index among them.
        texts: Vec<String>,
        codes: Array<u32>,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_reads_back_to_the_same_bits() {
        let awkward = [
            0.1 + 0.2,
            -0.0,
            5e-324,
            f64::MAX,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        for value in awkward {
            let json = serde_json::to_string(&Real(value)).unwrap();
            let Real(read) = serde_json::from_str(&json).unwrap();
            assert_eq!(read.to_bits(), value.to_bits(), "{json}");
        }
    }
}
