//! The states at each step that a solver took, which show what a run does between its rows.

use crate::math::{envelope, sort_by};
use serde::{Deserialize, Serialize};

/// Past either, only the envelope of the steps is kept: 400,000 of them, or 32 MB.
const MOST_STEPS: usize = 400_000;
const MOST_NUMBERS: usize = 4_000_000;
/// An envelope has at most this many points of each state, which is several for each pixel.
const POINTS_IN_AN_ENVELOPE: usize = 16_000;
/// A state that varies by less than this share of its size is steady, but for the solver's error.
const LEAST_VARIATION: f64 = 1e-4;
/// A step that ends within this share of the gap from a row ends on it, but for rounding.
const SAME_TIME: f64 = 1e-6;
/// A longer stretch is halved, since splitting it at its farthest point could take quadratic time.
const LONGEST_SPLIT: usize = 512;

/// A time, and then each state.
type Point<'a> = &'a [f64];

#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    /// The length of a point.
    width: usize,
    /// Point after point. An event has two at one time: the states before it, and after.
    numbers: Vec<f64>,
    /// The steps were too many, so only their envelope is left.
    pub is_thinned: bool,
}

/// How far a run goes beyond the two rows on either side, as a share of that state's range.
#[derive(Clone, Copy, Default)]
pub struct Excursion {
    pub state: usize,
    pub share: f64,
}

/// A run's rows, with the steps between them.
pub struct Path<'a> {
    rows: Vec<Point<'a>>,
    /// How many of the rows come before any failure.
    finite_rows: usize,
    steps: Vec<Point<'a>>,
    /// The place in a point, and the range, of each state that is judged and that varies.
    ranges: Vec<(usize, f64)>,
}

impl Trace {
    #[inline]
    pub(super) fn push(&mut self, time: f64, states: &[f64]) {
        self.width = 1 + states.len();
        self.numbers.push(time);
        self.numbers.extend_from_slice(states);
        if self.numbers.len() > MOST_NUMBERS.min(MOST_STEPS * self.width) {
            self.thin();
        }
    }

    /// Evens out a trace that was thinned on the way.
    pub(super) fn finished(mut self) -> Self {
        if self.is_thinned {
            self.thin();
        }
        self
    }

    #[cold]
    fn thin(&mut self) {
        let points: Vec<Point> = self.numbers.chunks_exact(self.width).collect();
        let column = |place: usize| points.iter().map(|point| point[place]).collect::<Vec<_>>();
        let times = column(0);
        let room = MOST_STEPS.min(MOST_NUMBERS / self.width) / 2;
        let each = (room / self.width).clamp(1, POINTS_IN_AN_ENVELOPE);
        let envelopes = (1..self.width).flat_map(|place| envelope(&times, &column(place), each));
        let mut kept: Vec<_> = envelopes.collect();
        sort_by(&mut kept, Ord::cmp);
        kept.dedup();
        self.numbers = kept.iter().flat_map(|&at| points[at]).copied().collect();
        self.is_thinned = true;
    }

    /// `rows` are the run's, each a time and then its `states`. Only the `judged` states can call for more rows.
    pub fn between<'a>(&'a self, rows: &'a [f64], states: usize, judged: &[usize]) -> Path<'a> {
        let is_finite = |point: &Point| point.iter().all(|value| value.is_finite());
        let rows: Vec<Point> = rows.chunks_exact(1 + states).collect();
        let finite_rows = rows.iter().copied().take_while(is_finite).count();
        // The steps on the way to a blow-up would dwarf the rest.
        let end = rows[finite_rows.saturating_sub(1)][0];
        let steps = self.numbers.chunks_exact(1 + states).filter(is_finite);
        let steps: Vec<Point> = steps.filter(|step| step[0] <= end).collect();
        let ranges = judged.iter().filter_map(|state| {
            let points = rows[..finite_rows].iter().chain(&steps);
            let values = points.map(|point| point[1 + state]);
            let low = values.clone().reduce(f64::min)?;
            let high = values.fold(low, f64::max);
            let varies = high - low > LEAST_VARIATION * high.abs();
            varies.then_some((1 + state, high - low))
        });
        Path {
            ranges: ranges.collect(),
            rows,
            finite_rows,
            steps,
        }
    }
}

impl<'a> Path<'a> {
    /// Each two neighbouring rows, with the steps that end after the first and by the second.
    fn intervals(&self) -> impl Iterator<Item = (Point<'a>, &[Point<'a>], Point<'a>)> {
        let mut rest = &self.steps[..];
        self.rows[..self.finite_rows].windows(2).map(move |pair| {
            let rounding = SAME_TIME * (pair[1][0] - pair[0][0]);
            let [first, end] = [pair[0], pair[1]].map(|row| {
                let reached = rest.iter().take_while(|step| step[0] <= row[0] + rounding);
                reached.count()
            });
            let steps = &rest[first..end];
            rest = &rest[end..];
            (pair[0], steps, pair[1])
        })
    }

    /// The greatest. A mere jump or bend is none, since the rows show that it happened.
    pub fn excursion(&self) -> Excursion {
        let mut greatest = Excursion::default();
        for (from, steps, to) in self.intervals() {
            for &(place, range) in &self.ranges {
                let low = from[place].min(to[place]);
                let high = from[place].max(to[place]);
                for step in steps {
                    let share = (low - step[place]).max(step[place] - high) / range;
                    if share > greatest.share {
                        let state = place - 1;
                        greatest = Excursion { state, share };
                    }
                }
            }
        }
        greatest
    }

    /// The rows, and as few steps as bring straight lines within `tolerance` of each state's range. Times ascend.
    pub fn resolved(&self, tolerance: f64) -> Vec<f64> {
        let mut numbers = Vec::new();
        for (from, steps, to) in self.intervals() {
            let mut kept = vec![from];
            self.simplify(from, steps, to, tolerance, &mut kept);
            kept.push(to);
            numbers.extend_from_slice(from);
            for around in kept.windows(3) {
                let [before, point, after] = [around[0], around[1], around[2]];
                let is_before_a_jump = point[0] >= after[0];
                let is_after_a_jump = point[0] == before[0];
                // A jump that is drawn across one gap between rows looks sheer enough.
                let stands_in = |other: Point| self.distance(point, other, other) <= tolerance;
                if is_before_a_jump && !stands_in(before) {
                    numbers.push(after[0].next_down());
                } else if is_before_a_jump || (is_after_a_jump && stands_in(after)) {
                    continue;
                } else {
                    numbers.push(point[0]);
                }
                numbers.extend_from_slice(&point[1..]);
            }
        }
        let rest = &self.rows[self.finite_rows.saturating_sub(1)..];
        numbers.extend(rest.iter().copied().flatten());
        numbers
    }

    /// Adds the steps that a line from `from` to `to` cannot stand for (Douglas and Peucker, 1973).
    fn simplify(
        &self,
        from: Point,
        steps: &[Point<'a>],
        to: Point,
        tolerance: f64,
        kept: &mut Vec<Point<'a>>,
    ) {
        let distances = steps.iter().map(|step| self.distance(step, from, to));
        let farthest = distances.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        let split = match farthest {
            Some((_, distance)) if distance <= tolerance => return,
            Some(_) if steps.len() > LONGEST_SPLIT => steps.len() / 2,
            Some((farthest, _)) => farthest,
            None => return,
        };
        self.simplify(from, &steps[..split], steps[split], tolerance, kept);
        kept.push(steps[split]);
        self.simplify(steps[split], &steps[split + 1..], to, tolerance, kept);
    }

    /// How far a point is above or below a line, as the greatest share of any state's range.
    fn distance(&self, point: Point, from: Point, to: Point) -> f64 {
        let length = to[0] - from[0];
        let share = match length > 0.0 {
            true => (point[0] - from[0]) / length,
            false => 1.0,
        };
        let each = self.ranges.iter().map(|&(place, range)| {
            let on_line = from[place] + share * (to[place] - from[place]);
            (point[place] - on_line).abs() / range
        });
        each.fold(0.0, f64::max)
    }
}
