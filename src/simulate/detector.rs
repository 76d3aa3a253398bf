//! Cuts a pair of signals into cycles as they stream by, storing no trajectory.
//!
//! A cycle runs from `y` falling through `cross`, by way of `x` above `via` and then `y` above `cross`, to the next
//! such fall (Hou and Rubin, 2025). The detour keeps noise near the section from counting as a cycle. The same
//! detector cuts simulations and recordings.

use crate::model::Cycles;
use wide::f64x2;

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
    /// What each lane awaits, as levels. Testing them needs no branch, and nearly every sample passes none.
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
        [self.amplitudes[0], self.amplitudes[1], self.end - self.begin]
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

    /// Takes the next sample, and gives `found` the lane and the cycle of any that it completes.
    #[inline(always)]
    pub fn push(&mut self, time: f64, [x, y]: [&[f64; N]; 2], found: impl FnMut(usize, Cycle)) {
        // Lanes go in pairs, by hand, since the compiler leaves this loop scalar in wasm. A lone lane pairs with itself.
        let (mut due, beside) = (f64x2::ZERO, usize::from(N > 1));
        for lane in (0..N).step_by(2) {
            let pair = |values: &[f64; N]| f64x2::from_array([values[lane], values[lane + beside]]);
            let (x, y) = (pair(x), pair(y));
            for (signal, value) in [x, y].into_iter().enumerate() {
                let (lows, highs) = (&mut self.lows[signal], &mut self.highs[signal]);
                [lows[lane], lows[lane + beside]] = pair(lows).fast_min(value).to_array();
                [highs[lane], highs[lane + beside]] = pair(highs).fast_max(value).to_array();
            }
            due |= x.simd_gt(pair(&self.x_above)) | y.simd_gt(pair(&self.y_above)) | y.simd_lt(pair(&self.y_below));
        }
        if due.any() {
            self.move_on(time, [x, y], found);
        }
        // Adding zero keeps this from becoming a block copy, which in wasm leaves the module.
        for lane in (0..N).step_by(2) {
            let kept = f64x2::from_array([y[lane], y[lane + beside]]) + f64x2::ZERO;
            [self.last_y[lane], self.last_y[lane + beside]] = kept.to_array();
        }
        self.last_time = time;
    }

    #[inline(always)]
    fn is_due(&self, lane: usize, x: f64, y: f64) -> bool {
        (x > self.x_above[lane]) | (y > self.y_above[lane]) | (y < self.y_below[lane])
    }

    #[inline(never)]
    fn move_on(&mut self, time: f64, [x, y]: [&[f64; N]; 2], mut found: impl FnMut(usize, Cycle)) {
        for lane in 0..N {
            // A coarse sample may pass two levels at once.
            while self.is_due(lane, x[lane], y[lane]) {
                let awaited = self.awaiting[lane];
                let next = match awaited {
                    Awaiting::FirstRise => Awaiting::FirstFall,
                    Awaiting::Via => Awaiting::Rise,
                    Awaiting::Rise => Awaiting::Fall,
                    Awaiting::FirstFall | Awaiting::Fall => {
                        // Interpolating the crossing keeps periods from being whole numbers of samples.
                        let end =
                            time - (time - self.last_time) * (self.cross - y[lane]) / (self.last_y[lane] - y[lane]);
                        if awaited == Awaiting::Fall {
                            let amplitudes = [0, 1].map(|signal| self.highs[signal][lane] - self.lows[signal][lane]);
                            found(lane, Cycle { begin: self.began[lane], end, amplitudes });
                        }
                        self.began[lane] = end;
                        for (signal, value) in [x[lane], y[lane]].into_iter().enumerate() {
                            (self.lows[signal][lane], self.highs[signal][lane]) = (value, value);
                        }
                        Awaiting::Via
                    }
                };
                self.awaiting[lane] = next;
                self.x_above[lane] = if next == Awaiting::Via { self.via } else { f64::INFINITY };
                self.y_above[lane] = if next == Awaiting::Rise { self.cross } else { f64::INFINITY };
                self.y_below[lane] =
                    if matches!(next, Awaiting::FirstFall | Awaiting::Fall) { self.cross } else { f64::NEG_INFINITY };
            }
        }
    }
}

/// The cycles of a recording, given as the time and the two signals of each sample.
pub fn cut_recording(cycles: &Cycles, samples: impl IntoIterator<Item = [f64; 3]>) -> Vec<Cycle> {
    let (mut detector, mut found) = (Detector::<1>::new(cycles), Vec::new());
    for [time, x, y] in samples {
        detector.push(time, [&[x], &[y]], |_, cycle| found.push(cycle));
    }
    found
}
