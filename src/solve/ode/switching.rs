//! Follows one run from side to side of the surfaces at which its rates switch.

use super::hermite::Hermite;
use super::surfaces::{READINGS, Surfaces};
use super::system::System;
use crate::kernel::Kernel;

/// A margin within this many roundings of its terms has no sign to speak of.
const MARGIN_ROUNDINGS: f64 = 1000.0;
/// The share of a step that is tried next when it is too long to show where a switch lies.
const UNRESOLVED_SHARE: f64 = 0.3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Below,
    /// Exactly on the surface, with nothing moving it off.
    Resting,
    Above,
    Sliding,
}

/// What a step that reached a switch should be cut to, as a share of itself.
#[derive(Clone, Copy)]
pub enum Cut {
    /// The switch lies here, and is approached in a nearly straight line for so long a time.
    At { share: f64, straight_for: f64 },
    /// It is not known where.
    Unresolved(f64),
}

/// A margin that is about to be lost.
pub struct Crossing {
    pub delay: f64,
    surface: usize,
    margin: usize,
    /// The gap's rate on the way in.
    pub approach: f64,
}

#[derive(Clone, Copy)]
struct Reading {
    gap: f64,
    rate: f64,
    margins: [Margin; 2],
}

#[derive(Clone, Copy)]
struct Margin {
    value: f64,
    rate: f64,
    noise: f64,
    /// The time over which its rate would change by as much as itself, if the last step showed that.
    straight_for: f64,
}

/// Only the first lane is followed.
pub struct Switching<const N: usize> {
    surfaces: Surfaces,
    positions: Vec<Position>,
    /// For each of the system's regimes, the surfaces that it slides along and the kernel of its readings.
    regimes: Vec<(Vec<usize>, Kernel<N>)>,
    /// Gives the gaps, and then their derivatives in each direction.
    gap_kernel: Kernel<N>,
    outputs: Vec<[f64; N]>,
    /// At the solver's time, and at the end of the step being tried.
    now: Vec<Reading>,
    ahead: Vec<Reading>,
    /// Which surfaces have been crossed since the last step. None is crossed twice without one.
    just_crossed: Vec<bool>,
    pub crossings: u32,
}

impl<const N: usize> Switching<N> {
    pub fn new(mut surfaces: Surfaces) -> Self {
        let count = surfaces.gaps.len();
        let gaps = surfaces.equations.with_sensitivities(&surfaces.gaps);
        let (equations, readings) = surfaces.regime(&[]);
        Self {
            positions: vec![Position::Resting; count],
            regimes: vec![(Vec::new(), equations.kernel(Kernel::new, &readings))],
            gap_kernel: surfaces.equations.kernel(Kernel::interpreted, &gaps),
            outputs: vec![[0.0; N]; readings.len().max(gaps.len())],
            now: Vec::new(),
            ahead: Vec::new(),
            just_crossed: vec![false; count],
            crossings: 0,
            surfaces,
        }
    }

    pub fn reset(&mut self) {
        self.positions.fill(Position::Resting);
        self.now.clear();
        self.just_crossed.fill(false);
        self.crossings = 0;
    }

    /// Finds the positions anew where the states, the inputs or another switch may have made a gap or a margin jump.
    pub fn settle(&mut self, system: &mut System<N>, time: f64, solution: &[f64]) {
        // A gap may depend on other surfaces' sides, and two passes settle at least one more.
        for _ in 0..=2 * self.positions.len() {
            let before: Vec<_> = self.now.iter().map(|reading| reading.gap).collect();
            let positions = self.positions.clone();
            self.read_now(system, time, solution);
            for (surface, reading) in self.now.clone().into_iter().enumerate() {
                let has_jumped = before.get(surface) != Some(&reading.gap);
                let is_lost = |margin: usize| reading.margins[margin].is_lost();
                self.positions[surface] = match self.positions[surface] {
                    _ if has_jumped && reading.gap > 0.0 => Position::Above,
                    _ if has_jumped && reading.gap < 0.0 => Position::Below,
                    _ if has_jumped => Position::Resting,
                    Position::Resting if reading.rate != 0.0 => {
                        self.next_position(system, time, solution, surface, reading.rate)
                    }
                    Position::Sliding if is_lost(0) => Position::Above,
                    Position::Sliding if is_lost(1) => Position::Below,
                    position => position,
                };
            }
            if positions == self.positions && !before.is_empty() {
                break;
            }
        }
        self.read_now(system, time, solution);
    }

    /// Reads the end of a step, and says if the step must be cut short.
    pub fn judge(&mut self, system: &System<N>, time: f64, step: f64, end: &[f64]) -> Option<Cut> {
        self.read_ahead(system, time + step, end);
        let mut first = None;
        let mut earliest = f64::INFINITY;
        for ((now, ahead), &position) in self.now.iter().zip(&mut self.ahead).zip(&self.positions) {
            if position == Position::Resting && ahead.gap != 0.0 {
                return Some(Cut::Unresolved(UNRESOLVED_SHARE));
            }
            for (begin, end) in now.margins.iter().zip(&mut ahead.margins) {
                let noise = begin.noise.max(end.noise);
                let cubic = Hermite {
                    values: [begin.value, end.value],
                    slopes: [step * begin.rate, step * end.rate],
                };
                if !cubic.is_resolved(noise) {
                    return Some(Cut::Unresolved(UNRESOLVED_SHARE));
                }
                end.straight_for = step * cubic.straight_for(1.0);
                if let Some(share) = cubic.first_fall(noise).filter(|&share| share < earliest) {
                    let straight_for = step * cubic.straight_for(share);
                    first = Some(Cut::At {
                        share,
                        straight_for,
                    });
                    earliest = share;
                }
            }
        }
        first
    }

    /// After an event, which may have turned the solution back across the surface that it has just crossed.
    pub fn allow_crossings(&mut self) {
        self.just_crossed.fill(false);
    }

    /// The step last judged has been kept.
    pub fn keep_step(&mut self) {
        std::mem::swap(&mut self.now, &mut self.ahead);
        self.just_crossed.fill(false);
    }

    /// The first margin that is lost within reach, at its present rate. `reach` is given how long that rate holds for.
    pub fn imminent(&self, reach: impl Fn(f64) -> f64) -> Option<Crossing> {
        let mut crossings = Vec::new();
        for (surface, reading) in self.now.iter().enumerate() {
            let has_left = self.positions[surface] == Position::Resting && reading.gap != 0.0;
            for (margin, found) in reading.margins.into_iter().enumerate() {
                let Margin {
                    value,
                    rate,
                    noise,
                    straight_for,
                } = found;
                let within = reach(straight_for);
                let is_falling = rate < 0.0 && (value > noise || rate * within < -noise);
                let is_reached = is_falling && value + within * rate <= 0.0;
                let is_lost = rate <= 0.0 && found.is_lost();
                if (has_left || is_reached || is_lost) && !self.just_crossed[surface] {
                    crossings.push(Crossing {
                        delay: if value > 0.0 && is_reached {
                            -value / rate
                        } else {
                            0.0
                        },
                        surface,
                        margin,
                        approach: reading.rate,
                    });
                }
            }
        }
        let sooner = |a: &Crossing, b: &Crossing| a.delay.total_cmp(&b.delay);
        crossings.into_iter().min_by(sooner)
    }

    /// Makes the crossing, which the solution has been brought to. Gives the derivative of its time in each direction.
    pub fn cross(
        &mut self,
        crossing: &Crossing,
        system: &mut System<N>,
        time: f64,
        solution: &mut [f64],
    ) -> Vec<f64> {
        let surface = crossing.surface;
        let position = self.positions[surface];
        let heading = match position {
            Position::Resting => self.now[surface].gap,
            Position::Below => 1.0,
            Position::Above | Position::Sliding => -1.0,
        };
        self.gap_kernel.fix(&system.values);
        system.write_clock(time, &mut self.gap_kernel);
        self.gap_kernel
            .call_flat(solution, self.outputs.as_flattened_mut());
        let outputs = self.outputs[surface..self.gap_kernel.outputs()].iter();
        let gaps: Vec<_> = outputs
            .step_by(self.positions.len())
            .map(|lanes| lanes[0])
            .collect();
        if let Some(state) = self.surfaces.levels[surface] {
            solution[N * state] -= gaps[0];
        }
        self.positions[surface] = match (position, crossing.margin) {
            (Position::Sliding, 0) => Position::Above,
            (Position::Sliding, _) => Position::Below,
            _ => self.next_position(system, time, solution, surface, heading),
        };
        self.just_crossed[surface] = true;
        self.crossings += 1;
        // The solution has moved since the last reading, which is no jump.
        let moved_to = std::mem::replace(&mut self.positions[surface], position);
        self.read_now(system, time, solution);
        self.positions[surface] = moved_to;
        self.settle(system, time, solution);
        // The rates are continuous where a slide or a rest ends.
        let is_sudden = matches!(position, Position::Above | Position::Below);
        let delays = gaps[1..].iter().map(|slope| -slope / crossing.approach);
        delays
            .map(|delay| {
                if is_sudden && delay.is_finite() {
                    delay
                } else {
                    0.0
                }
            })
            .collect()
    }

    /// Where a solution on a surface goes, if it came `heading` upwards or downwards.
    fn next_position(
        &mut self,
        system: &mut System<N>,
        time: f64,
        solution: &[f64],
        surface: usize,
        heading: f64,
    ) -> Position {
        let mut sides = [(Position::Above, 1.0), (Position::Below, -1.0)];
        if heading < 0.0 {
            sides.reverse();
        }
        for (position, outwards) in sides {
            self.positions[surface] = position;
            self.put_in_force(system);
            self.read_ahead(system, time, solution);
            if self.ahead[surface].rate * outwards > 0.0 {
                return position;
            }
        }
        Position::Sliding
    }

    /// Gives the system the regime and the sides that the positions call for.
    fn put_in_force(&mut self, system: &mut System<N>) {
        let surfaces = 0..self.positions.len();
        let sliding = surfaces.filter(|&surface| self.positions[surface] == Position::Sliding);
        let sliding: Vec<_> = sliding.collect();
        let known = self.regimes.iter().position(|(other, _)| *other == sliding);
        let regime = known.unwrap_or(self.regimes.len());
        if known.is_none() {
            let (equations, readings) = self.surfaces.regime(&sliding);
            self.regimes
                .push((sliding, equations.kernel(Kernel::new, &readings)));
            system.add_regime(equations);
        }
        let sides = self.positions.iter().map(|position| match position {
            Position::Below => -1.0,
            Position::Resting | Position::Sliding => 0.0,
            Position::Above => 1.0,
        });
        let own: Vec<_> = sides
            .chain(system.clock.slopes())
            .map(|value| [value; N])
            .collect();
        let first = system.values.len() - own.len();
        system.values[first..].copy_from_slice(&own);
        system.enter_regime(regime);
        self.regimes[regime].1.fix(&system.values);
    }

    fn read_now(&mut self, system: &mut System<N>, time: f64, solution: &[f64]) {
        self.put_in_force(system);
        self.read_ahead(system, time, solution);
        self.now.clone_from(&self.ahead);
    }

    fn read_ahead(&mut self, system: &System<N>, time: f64, solution: &[f64]) {
        let kernel = &mut self.regimes[system.regime()].1;
        system.write_clock(time, kernel);
        kernel.call_flat(solution, self.outputs.as_flattened_mut());
        let rows = self.outputs[..kernel.outputs()].as_chunks::<READINGS>().0;
        self.ahead.clear();
        self.ahead.extend(rows.iter().map(|row| {
            let margin = |first: usize| Margin {
                value: row[first][0],
                rate: row[first + 1][0],
                noise: MARGIN_ROUNDINGS * f64::EPSILON * row[first + 2][0],
                straight_for: 0.0,
            };
            Reading {
                gap: row[0][0],
                rate: row[1][0],
                margins: [margin(2), margin(5)],
            }
        }));
    }
}

impl Margin {
    fn is_lost(self) -> bool {
        self.value < -self.noise
    }
}
