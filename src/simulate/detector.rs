//! Cuts a pair of signals into cycles as they stream by, storing no trajectory.
//!
//! A cycle runs from `y` falling through `cross`, by way of `x` above `via` and then `y` above `cross`, to the next
//! such fall (Hou and Rubin, 2025). The detour keeps noise near the section from counting as a cycle. The same
//! detector cuts simulations and recordings.

use crate::model::{Binary, Cycles};
use crate::solve::Samples;
use wide::f64x4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cycle {
    pub begin: f64,
    pub end: f64,
    pub amplitudes: [f64; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Awaiting {
    FirstRise,
    FirstFall,
    Via,
    Rise,
    Fall,
}

pub struct Detector<const N: usize> {
    cross: f64,
    via: f64,
    awaiting: [Awaiting; N],
    /// What each lane awaits, as levels. The extremes of many samples show whether any passes one, and few do.
    x_above: [f64; N],
    y_above: [f64; N],
    y_below: [f64; N],
    lows: [[f64; N]; 2],
    highs: [[f64; N]; 2],
    began: [f64; N],
    last_y: [f64; N],
    last_time: f64,
}

impl Cycle {
    pub fn row(&self) -> [f64; 3] {
        [
            self.amplitudes[0],
            self.amplitudes[1],
            self.end - self.begin,
        ]
    }
}

impl<const N: usize> Detector<N> {
    pub fn new(&Cycles { cross, via, .. }: &Cycles) -> Self {
        Self {
            cross,
            via,
            awaiting: [Awaiting::FirstRise; N],
            x_above: [f64::INFINITY; N],
            y_above: [cross; N],
            y_below: [f64::NEG_INFINITY; N],
            lows: [[0.0; N]; 2],
            highs: [[0.0; N]; 2],
            began: [0.0; N],
            last_y: [0.0; N],
            last_time: 0.0,
        }
    }

    /// Takes the next samples, whose signals are at these places in each row, and gives `found` the lane and the cycle
    /// of any that they complete.
    #[inline(never)]
    pub fn push(
        &mut self,
        samples: Samples<N>,
        signals: [usize; 2],
        found: &mut dyn FnMut(usize, Cycle),
    ) {
        let width = samples.width();
        assert!(signals[0] < width && signals[1] < width);
        // Lanes go in fours, by hand, since the compiler leaves this loop scalar in wasm.
        for group in 0..N / 4 {
            let four = |values: &[f64; N]| f64x4::from_array(values.as_chunks().0[group]);
            let mut lows = [f64x4::splat(f64::INFINITY); 2];
            let mut highs = [f64x4::splat(f64::NEG_INFINITY); 2];
            for row in samples.values.chunks_exact(width) {
                for signal in 0..2 {
                    let value = four(&row[signals[signal]]);
                    (lows[signal], highs[signal]) =
                        widened(lows[signal], highs[signal], value, value);
                }
            }
            let passed = highs[0].simd_gt(four(&self.x_above))
                | highs[1].simd_gt(four(&self.y_above))
                | lows[1].simd_lt(four(&self.y_below));
            for signal in 0..2 {
                let low = four(&self.lows[signal]);
                let high = four(&self.highs[signal]);
                let (lower, higher) = widened(low, high, lows[signal], highs[signal]);
                self.lows[signal].as_chunks_mut().0[group] = passed.select(low, lower).to_array();
                self.highs[signal].as_chunks_mut().0[group] =
                    passed.select(high, higher).to_array();
            }
            let mut due = passed.to_bitmask();
            while due != 0 {
                self.follow(
                    4 * group + due.trailing_zeros() as usize,
                    samples,
                    signals,
                    found,
                );
                due &= due - 1;
            }
        }
        (N / 4 * 4..N).for_each(|lane| self.follow(lane, samples, signals, found));
        self.last_y = samples.values[samples.values.len() - width + signals[1]];
        self.last_time = samples.last_time;
    }

    /// Takes one lane through the samples one at a time.
    #[inline(never)]
    fn follow(
        &mut self,
        lane: usize,
        samples: Samples<N>,
        signals: [usize; 2],
        found: &mut dyn FnMut(usize, Cycle),
    ) {
        let mut last_time = self.last_time;
        let mut last_y = self.last_y[lane];
        for (time, row) in samples.iter() {
            let [x, y] = signals.map(|signal| row[signal][lane]);
            for (signal, value) in [x, y].into_iter().enumerate() {
                let low = &mut self.lows[signal][lane];
                let high = &mut self.highs[signal][lane];
                *low = Binary::Min.apply(*low, value);
                *high = Binary::Max.apply(*high, value);
            }
            // A coarse sample may pass two levels at once.
            while (x > self.x_above[lane]) | (y > self.y_above[lane]) | (y < self.y_below[lane]) {
                let awaited = self.awaiting[lane];
                let next = match awaited {
                    Awaiting::FirstRise => Awaiting::FirstFall,
                    Awaiting::Via => Awaiting::Rise,
                    Awaiting::Rise => Awaiting::Fall,
                    Awaiting::FirstFall | Awaiting::Fall => {
                        // Interpolating the crossing keeps periods from being whole numbers of samples.
                        let end = time - (time - last_time) * (self.cross - y) / (last_y - y);
                        if awaited == Awaiting::Fall {
                            let amplitudes = [0, 1]
                                .map(|signal| self.highs[signal][lane] - self.lows[signal][lane]);
                            found(
                                lane,
                                Cycle {
                                    begin: self.began[lane],
                                    end,
                                    amplitudes,
                                },
                            );
                        }
                        self.began[lane] = end;
                        for (signal, value) in [x, y].into_iter().enumerate() {
                            self.lows[signal][lane] = value;
                            self.highs[signal][lane] = value;
                        }
                        Awaiting::Via
                    }
                };
                self.awaiting[lane] = next;
                self.x_above[lane] = if next == Awaiting::Via {
                    self.via
                } else {
                    f64::INFINITY
                };
                self.y_above[lane] = if next == Awaiting::Rise {
                    self.cross
                } else {
                    f64::INFINITY
                };
                self.y_below[lane] = if matches!(next, Awaiting::FirstFall | Awaiting::Fall) {
                    self.cross
                } else {
                    f64::NEG_INFINITY
                };
            }
            last_time = time;
            last_y = y;
        }
    }
}

/// A range widened to take in `lower` and `higher`, unless they are NaN. Only in wasm is that what `fast_min` does.
#[inline(always)]
fn widened(low: f64x4, high: f64x4, lower: f64x4, higher: f64x4) -> (f64x4, f64x4) {
    if cfg!(target_arch = "wasm32") {
        (low.fast_min(lower), high.fast_max(higher))
    } else {
        (
            lower.simd_lt(low).select(lower, low),
            high.simd_lt(higher).select(higher, high),
        )
    }
}

/// The cycles of a recording, given as the time and the two signals of each sample.
pub fn cut_recording(cycles: &Cycles, samples: impl IntoIterator<Item = [f64; 3]>) -> Vec<Cycle> {
    let mut detector = Detector::<1>::new(cycles);
    let mut found = Vec::new();
    for [time, x, y] in samples {
        detector.push(Samples::one(time, &[[x], [y]]), [0, 1], &mut |_, cycle| {
            found.push(cycle)
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use crate::model::Model;
    use rand::RngExt;

    #[test]
    fn many_samples_at_once_give_the_cycles_of_one_at_a_time() {
        let model = "x' = 0; y' = 0; x(0) = 0; y(0) = 0; observe a, b, p = cycles(x, y, cross = 0, via = 0.5)";
        let cycles = Model::parse(model).unwrap().cycles.unwrap();
        let mut rng = Seed(1).rng();
        let mut wave = |at: usize, lane: usize| {
            let angle = (at / 2) as f64 * 0.02 * (1 + lane * lane) as f64 - (at % 2) as f64;
            if rng.random_bool(0.02) {
                f64::NAN
            } else {
                libm::sin(angle) + rng.random_range(-0.2..0.2)
            }
        };
        let values: Vec<[f64; 8]> = (0..8192)
            .map(|at| std::array::from_fn(|lane| wave(at, lane)))
            .collect();
        let mut detector = Detector::<8>::new(&cycles);
        let mut found = vec![Vec::new(); 8];
        for (chunk, values) in values.chunks(32).enumerate() {
            let samples = Samples {
                values,
                rows: 16,
                last_time: (16 * chunk + 15) as f64,
                step: 1.0,
            };
            detector.push(samples, [0, 1], &mut |lane, cycle| found[lane].push(cycle));
        }
        for (lane, found) in found.iter().enumerate() {
            let alone = values
                .chunks(2)
                .enumerate()
                .map(|(at, row)| [at as f64, row[0][lane], row[1][lane]]);
            assert!(found.len() > 10);
            assert_eq!(
                format!("{found:?}"),
                format!("{:?}", cut_recording(&cycles, alone))
            );
        }
    }
}
