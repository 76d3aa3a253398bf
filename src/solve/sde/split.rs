//! A step that a stop or a row falls inside.
//!
//! Each lane crosses it in pieces that end at that lane's own stops, so no run is cut up by another's switches. A
//! Brownian bridge shares the step's increment among the pieces. A row inside a piece is read by a step to one side,
//! on a bridge with a stream of its own, so the path is the same whatever rows are read.

use super::grid::Grid;
use super::increments::Bridge;
use super::kernels::Kernels;
use crate::math::Seed;

pub struct SplitStep<const N: usize> {
    is_open: bool,
    end: f64,
    lanes: [Piece; N],
    seed: Seed,
    /// For rows. Like each lane's for its pieces, it is seeded when it is first needed.
    row_bridge: Option<Bridge>,
    noises: Vec<[f32; N]>,
    stepped: Vec<[f64; N]>,
}

/// The piece that one lane is in. Its states are those at `from`, and between pieces `to` is the same time.
struct Piece {
    from: f64,
    to: f64,
    /// The last time in it that was read.
    read_at: f64,
    /// One for each noise.
    increments: Vec<Increment>,
    bridge: Option<Bridge>,
}

/// How far a Brownian path moves.
#[derive(Clone, Copy, Default)]
struct Increment {
    /// From the piece's beginning to the last time that was read.
    read: f64,
    piece: f64,
    /// From the piece's end to the step's.
    rest: f64,
}

impl<const N: usize> SplitStep<N> {
    pub fn new(states: usize, noises: usize) -> Self {
        Self {
            is_open: false,
            end: 0.0,
            lanes: std::array::from_fn(|_| Piece {
                from: 0.0,
                to: 0.0,
                read_at: 0.0,
                increments: vec![Increment::default(); noises],
                bridge: None,
            }),
            seed: Seed(0),
            row_bridge: None,
            noises: vec![[0.0; N]; noises],
            stepped: vec![[0.0; N]; states],
        }
    }

    pub fn begin(&mut self, seed: Seed) {
        self.is_open = false;
        self.seed = seed;
        self.row_bridge = None;
        self.lanes.iter_mut().for_each(|lane| lane.bridge = None);
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Enters the step that begins at this index of the grid.
    pub fn open(&mut self, grid: &Grid, index: u64, noises: &[[f32; N]]) {
        self.is_open = true;
        self.end = grid.time(index + 1);
        let sd = grid.step.sqrt();
        for (lane, piece) in self.lanes.iter_mut().enumerate() {
            piece.from = grid.time(index);
            piece.to = piece.from;
            for (increment, noise) in piece.increments.iter_mut().zip(noises) {
                increment.rest = sd * f64::from(noise[lane]);
            }
        }
    }

    pub fn close(&mut self) {
        self.is_open = false;
    }

    /// Takes every piece that ends by `time`. `stop_after` gives a lane's first stop after a time.
    pub fn advance(
        &mut self,
        time: f64,
        grid: &Grid,
        kernels: &mut Kernels<N>,
        states: &mut [[f64; N]],
        mut stop_after: impl FnMut(usize, f64) -> f64,
    ) {
        loop {
            for (lane, piece) in self.lanes.iter_mut().enumerate() {
                if !piece.is_begun() && piece.from < time - grid.tolerance {
                    match stop_after(lane, piece.from + grid.tolerance) {
                        stop if stop < self.end - grid.tolerance => {
                            piece.begin_until(stop, self.end, self.seed.item(lane));
                        }
                        _ => piece.begin_last(self.end),
                    }
                }
            }
            let is_due = self
                .lanes
                .each_ref()
                .map(|piece| piece.is_begun() && piece.to <= time + grid.tolerance);
            if !is_due.contains(&true) {
                return;
            }
            let ends = self.lanes.each_ref().map(|piece| [piece.from, piece.to]);
            self.step(&ends, |increment| increment.piece, grid, kernels, states);
            for lane in (0..N).filter(|&lane| is_due[lane]) {
                self.lanes[lane].from = self.lanes[lane].to;
                self.copy_stepped(lane, states);
            }
        }
    }

    /// Moves `shown`, a copy of the states, on to the `time` that [`Self::advance`] was last given.
    pub fn read(
        &mut self,
        time: f64,
        grid: &Grid,
        kernels: &mut Kernels<N>,
        shown: &mut [[f64; N]],
    ) {
        let is_behind = self
            .lanes
            .each_ref()
            .map(|piece| piece.is_begun() && piece.from < time);
        if !is_behind.contains(&true) {
            return;
        }
        let bridge = self
            .row_bridge
            .get_or_insert_with(|| Bridge::new(self.seed.stage("rows")));
        for lane in (0..N).filter(|&lane| is_behind[lane]) {
            self.lanes[lane].read_until(time, bridge);
        }
        let ends = self.lanes.each_ref().map(|piece| [piece.from, time]);
        self.step(&ends, |increment| increment.read, grid, kernels, shown);
        for lane in (0..N).filter(|&lane| is_behind[lane]) {
            self.copy_stepped(lane, shown);
        }
    }

    /// Has a lane's piece begin at the time that was last read, since its states have been set there.
    pub fn restart(&mut self, lane: usize) {
        let piece = &mut self.lanes[lane];
        if self.is_open && piece.is_begun() {
            piece.from = piece.read_at;
            for increment in &mut piece.increments {
                increment.piece -= std::mem::take(&mut increment.read);
            }
        }
    }

    /// Steps every lane between its `ends`. The result means nothing in a lane where those are the same.
    fn step(
        &mut self,
        ends: &[[f64; 2]; N],
        moved: impl Fn(&Increment) -> f64,
        grid: &Grid,
        kernels: &mut Kernels<N>,
        states: &[[f64; N]],
    ) {
        for (lane, (piece, [from, to])) in self.lanes.iter().zip(ends).enumerate() {
            let scale = 1.0 / (to - from).sqrt();
            for (noise, increment) in self.noises.iter_mut().zip(&piece.increments) {
                noise[lane] = (moved(increment) * scale) as f32;
            }
        }
        kernels.partial_step(grid, ends, states, &self.noises, &mut self.stepped);
    }

    fn copy_stepped(&self, lane: usize, states: &mut [[f64; N]]) {
        for (state, stepped) in states.iter_mut().zip(&self.stepped) {
            state[lane] = stepped[lane];
        }
    }
}

impl Piece {
    fn is_begun(&self) -> bool {
        self.from < self.to
    }

    /// Begins one that reaches the `end` of the step.
    fn begin_last(&mut self, end: f64) {
        self.to = end;
        self.read_at = self.from;
        for increment in &mut self.increments {
            *increment = Increment {
                piece: increment.rest,
                ..Increment::default()
            };
        }
    }

    /// Begins one that reaches a `stop` before the `end` of the step.
    fn begin_until(&mut self, stop: f64, end: f64, seed: Seed) {
        self.to = stop;
        self.read_at = self.from;
        let bridge = self
            .bridge
            .get_or_insert_with(|| Bridge::new(seed.stage("pieces")));
        for increment in &mut self.increments {
            increment.read = 0.0;
            increment.piece = bridge.draw(increment.rest, stop - self.from, end - self.from);
            increment.rest -= increment.piece;
        }
    }

    fn read_until(&mut self, time: f64, bridge: &mut Bridge) {
        if time > self.read_at {
            for increment in &mut self.increments {
                let unread = increment.piece - increment.read;
                increment.read += bridge.draw(unread, time - self.read_at, self.to - self.read_at);
            }
            self.read_at = time;
        }
    }
}
