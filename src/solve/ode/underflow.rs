//! States that become too small for a floating-point number.
//!
//! Most are then zero. One whose rate is proportional to itself could grow back, so it is carried multiplied by a power
//! of ten, which is still far too small for the other states to notice.

use super::signs::UNDERFLOW;
use super::system::System;

const SHIFT: f64 = 1e100;
/// Past this many shifts, at 1e-1250, a state is zero after all. Each costs a few steps.
const MOST_SHIFTS: u8 = 10;
/// A shift is undone above this size, which leaves a gap so that a state does not go to and fro.
const RECOVERED: f64 = 1e-140;
/// No step takes a shifted state above this size, so an event has.
const REFILLED: f64 = 1e-90;

pub struct Underflow {
    /// How many times each state has been multiplied.
    shifts: Vec<u8>,
    is_shifted: bool,
}

impl Underflow {
    pub fn new(width: usize) -> Self {
        Self {
            shifts: vec![0; width],
            is_shifted: false,
        }
    }

    pub fn reset(&mut self) {
        self.shifts.fill(0);
        self.is_shifted = false;
    }

    #[inline]
    pub fn is_shifted(&self) -> bool {
        self.is_shifted
    }

    /// Rescales the states that need it, with their sensitivities, and says whether any did.
    pub fn rescale<const N: usize>(
        &mut self,
        system: &mut System<N>,
        solution: &mut [f64],
    ) -> bool {
        let width = self.shifts.len();
        let mut has_changed = false;
        for (place, shifts) in self.shifts.iter_mut().enumerate() {
            let size = solution[place].abs();
            let factor = if size == 0.0 || size > REFILLED {
                *shifts = 0;
                continue;
            } else if *shifts > 0 && size > RECOVERED {
                *shifts -= 1;
                1.0 / SHIFT
            } else if size >= UNDERFLOW {
                continue;
            } else if *shifts < MOST_SHIFTS && system.equations().may_recover(place / N) {
                *shifts += 1;
                SHIFT
            } else {
                *shifts = 0;
                0.0
            };
            for value in solution[place..].iter_mut().step_by(width) {
                *value = if factor == 0.0 { 0.0 } else { *value * factor };
            }
            has_changed = true;
        }
        self.is_shifted = self.shifts.iter().any(|&shifts| shifts > 0);
        has_changed
    }

    /// Gives a solution its true size, as nearly as a number can.
    pub fn unshift(&self, solution: &mut [f64]) {
        for (place, &shifts) in self.shifts.iter().enumerate() {
            for value in solution[place..].iter_mut().step_by(self.shifts.len()) {
                for _ in 0..shifts {
                    *value /= SHIFT;
                }
            }
        }
    }
}
