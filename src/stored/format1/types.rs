//! The body of a file of format 1: a list of [`Stage`], in postcard.
//!
//! Postcard does not describe itself, so the order of every field and variant here is the format, and never changes.
//! These are copies of the working types of that release, under the names that they had.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Stage<'a> {
    pub kind: String,
    pub key: u128,
    pub purposes: Vec<u128>,
    pub build: String,
    /// A [`Bank`], [`Learned`] or [`Mixture`], in postcard.
    pub value: &'a [u8],
}

#[derive(Deserialize)]
pub struct Bank {
    pub unknowns: Vec<String>,
    pub columns: Vec<String>,
    pub times: Vec<f64>,
    pub point_count: usize,
    pub points: Vec<f64>,
    pub statuses: Vec<Status>,
    pub rows: Vec<f64>,
    pub ends: Vec<u32>,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Status {
    Ok,
    NoCycles,
    Failed { time: f64, state: u32, cause: Cause },
    Unobservable(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
pub enum Cause {
    BlewUp,
    Undefined,
    Unstable,
    TooManySteps,
}

#[derive(Deserialize)]
pub struct Learned<'a> {
    pub reader: Reader,
    pub emulator: Emulator,
    pub extents: Vec<Extent>,
    pub failed_runs: usize,
    pub runs: usize,
    /// `bank`, `runs` and `loss`.
    #[serde(borrow)]
    pub tables: [Table<'a>; 3],
    pub corpus_width: usize,
    pub corpus: Bank,
    pub description: String,
}

pub type Table<'a> = Vec<(&'a str, Column<'a>)>;

#[derive(Deserialize)]
pub enum Column<'a> {
    Numbers(Vec<f64>),
    Text(#[serde(borrow)] Vec<&'a str>),
}

#[derive(Deserialize)]
pub enum Reader {
    Rows(usize),
    Wide(Vec<u32>),
    Summarised {
        places: Vec<u32>,
        windows: Windows,
        summaries: Vec<Summary>,
        unknowns: usize,
    },
}

#[derive(Deserialize)]
pub struct Emulator {
    pub chained: bool,
    pub inverted: bool,
    pub terms: Vec<Term>,
    pub chance: Option<Chance>,
    pub region: Option<Region>,
    pub tilt: Option<Tilt>,
}

#[derive(Deserialize)]
pub struct Term {
    pub pattern: Vec<usize>,
    pub columns: Vec<usize>,
    pub members: Vec<Flow>,
}

#[derive(Deserialize)]
pub struct Flow {
    pub context: Vec<Scale>,
    pub features: Vec<Scale>,
    pub context_width: usize,
    pub feature_width: usize,
    pub bijection: Bijection,
    pub transforms: usize,
    pub network: Network,
    /// Each transform's, one after another.
    pub weights: Vec<f32>,
}

#[derive(Deserialize)]
pub enum Bijection {
    Affine,
    Spline,
}

#[derive(Deserialize)]
pub struct Chance {
    pub scales: Vec<Scale>,
    pub network: Network,
    pub weights: Vec<f32>,
}

#[derive(Deserialize)]
pub struct Network {
    pub _inputs: usize,
    /// The hidden layers, the output layer, and then the direct path.
    pub layers: Vec<Dense>,
    pub activation: Activation,
}

/// Its weights are a matrix with a row for each unit, and then the biases. Both sides of the matrix, and the biases,
/// are padded to a multiple of [`PADDING`].
#[derive(Deserialize)]
pub struct Dense {
    pub inputs: u32,
    pub reach: Vec<u32>,
    /// Where its weights begin among the network's.
    pub offset: usize,
}

pub const PADDING: usize = 4;

#[derive(Clone, Copy, Deserialize)]
pub enum Activation {
    Relu,
    Rbf,
    Tanh,
    Sigmoid,
    Silu,
}

#[derive(Deserialize)]
pub struct Scale {
    pub cell: f64,
    pub atoms: Vec<f64>,
    pub gap: f64,
    pub bend: Option<(f64, f64)>,
    pub centre: f64,
    pub spread: f64,
}

#[derive(Deserialize)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
    pub scale: Vec<Scale>,
}

#[derive(Deserialize)]
pub struct Region {
    pub proposal: Proposal,
    pub floor: f64,
}

#[derive(Deserialize)]
pub struct Tilt {
    pub around: Proposal,
    pub slopes: Vec<Vec<f64>>,
}

/// The last two fields follow from the mixture.
#[derive(Deserialize)]
pub struct Proposal {
    pub mixture: Mixture,
    pub _log_factors: [f64; 3],
    pub _weights: Vec<f64>,
}

pub type Mixture = Vec<Component>;

#[derive(Deserialize)]
pub struct Component {
    pub log_weight: f64,
    pub mean: Vec<f64>,
    pub factor: Vec<Vec<f64>>,
    pub log_peak: f64,
}

#[derive(Deserialize)]
pub struct Windows {
    /// The scale of each column, and how many cells it has.
    pub columns: Vec<(Vec<Scale>, usize)>,
    pub spots: Matrix<Spot>,
    pub guesses: Vec<Guess>,
    pub timing: Matrix<f32>,
}

/// As ndarray serialised one.
#[derive(Deserialize)]
pub struct Matrix<T> {
    pub _version: u8,
    pub shape: [usize; 2],
    pub cells: Vec<T>,
}

#[derive(Deserialize)]
pub struct Spot {
    pub place: u32,
    pub earlier: u32,
    pub is_present: bool,
}

#[derive(Deserialize)]
pub struct Guess {
    pub slope: f32,
    pub offset: f32,
    pub gain: f32,
}

#[derive(Deserialize)]
pub struct Summary {
    pub predictor: Network,
    pub predictor_weights: Vec<f32>,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
pub struct Step {
    pub scales: Vec<Scale>,
    pub network: Network,
    pub weights: Vec<f32>,
    pub units: Vec<f32>,
}
