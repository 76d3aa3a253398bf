//! Tsitouras's explicit pair of orders 5 and 4, with its interpolant of order 4.
//!
//! Ch. Tsitouras (2011), Computers and Mathematics with Applications 62, 770-775.

use super::scheme::Scheme;
use super::stages::{Stages, Vector};
use super::system::System;

/// The Butcher tableau: the times of the stages after the first, their weights, and those of the solution.
pub const C: [f64; 5] = [0.161, 0.327, 0.9, 0.9800255409045097, 1.0];
pub const A2: [f64; 1] = [0.161];
pub const A3: [f64; 2] = [-0.008480655492356989, 0.335480655492357];
pub const A4: [f64; 3] = [2.8971530571054935, -6.359448489975075, 4.3622954328695815];
pub const A5: [f64; 4] = [
    5.325864828439257,
    -11.748883564062828,
    7.4955393428898365,
    -0.09249506636175525,
];
pub const A6: [f64; 5] = [
    5.86145544294642,
    -12.92096931784711,
    8.159367898576159,
    -0.071584973281401,
    -0.028269050394068383,
];
pub const B: [f64; 6] = [
    0.09646076681806523,
    0.01,
    0.4798896504144996,
    1.379008574103742,
    -3.290069515436081,
    2.324710524099774,
];
pub const ERROR: [f64; 7] = [
    -0.001780011052225777,
    -0.0008164344596567469,
    0.007880878010261995,
    -0.1447110071732629,
    0.5823571654525552,
    -0.45808210592918697,
    1.0 / 66.0,
];
/// Each stage's weight as a polynomial in the share of the step, from the first power up.
pub const DENSE: [[f64; 4]; 7] = [
    [
        1.0,
        -2.763706197274826,
        2.9132554618219126,
        -1.0530884977290216,
    ],
    [0.0, 0.1317, -0.2234, 0.1017],
    [
        0.0,
        3.9302962368947516,
        -5.941033872131505,
        2.490627285651253,
    ],
    [
        0.0,
        -12.411077166933676,
        30.33818863028232,
        -16.548102889244902,
    ],
    [0.0, 37.50931341651104, -88.1789048947664, 47.37952196281928],
    [
        0.0,
        -27.896526289197286,
        65.09189467479366,
        -34.87065786149661,
    ],
    [0.0, 1.5, -4.0, 2.5],
];

/// Near where the method's region of stability meets the negative real axis, at 3.5. Error control holds the steps of a stiff
/// problem somewhat short of that, and those of any other below 1.
const STABILITY_EDGE: f64 = 2.4;

pub(super) struct Tsit5;

impl<const N: usize> Scheme<N> for Tsit5 {
    fn attempt(&mut self, system: &mut System<N>, stages: &mut Stages, time: f64, step: f64) {
        let Stages {
            begin,
            end,
            rates,
            scratch,
            error,
        } = stages;
        macro_rules! stage {
            ($index:literal, $weights:expr) => {
                scratch.combine(Some(begin), step, $weights, rates);
                system.rates(time, C[$index - 1] * step, scratch, &mut rates[$index]);
            };
        }
        stage!(1, A2);
        stage!(2, A3);
        stage!(3, A4);
        stage!(4, A5);
        stage!(5, A6);
        end.combine(Some(begin), step, B, rates);
        system.rates(time, step, end, &mut rates[6]);
        error.combine(None, step, ERROR, rates);
    }
}

pub(super) fn interpolate(stages: &Stages, step: f64, share: f64, out: &mut Vector) {
    let weights = DENSE.map(|[a, b, c, d]| share * (a + share * (b + share * (c + share * d))));
    out.combine(Some(&stages.begin), step, weights, &stages.rates);
}

/// Whether stability, not accuracy, held the last step back. The last two stages fall at the same time, so the
/// ratio of their differences estimates the largest eigenvalue (Hairer and Wanner, Solving ODEs II, section IV.2).
pub(super) fn is_at_stability_edge(stages: &Stages, step: f64, weights: &[f64]) -> bool {
    let distance = |a: &[f64], b: &[f64]| -> f64 {
        weights
            .iter()
            .zip(a.iter().zip(b))
            .map(|(weight, (a, b))| (weight * (a - b)).abs())
            .sum()
    };
    step * distance(&stages.rates[6], &stages.rates[5])
        > STABILITY_EDGE * distance(&stages.end, &stages.scratch)
}
