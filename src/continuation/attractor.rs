//! The range of the cycles, or of chaos, from a long run at each of many values.

use super::diagram::Diagram;
use super::field::Field;
use crate::error::Result;
use crate::math::Seed;
use crate::solve::{Method, Ode, Propagator, Schedule, Side};
use crate::work::Context;

const VALUES: usize = 80;
/// A run is watched for this many periods, and then for twice as long again and again, up to so many times in all.
const FIRST_PERIODS: usize = 6;
const WINDOWS: usize = 5;
/// No whole number, so that successive periods are seen at other phases.
const LOOKS_PER_PERIOD: f64 = 47.62;
/// A run sets out this share of each scale from an equilibrium that repels.
const NUDGE: f64 = 0.01;
/// A range has settled once a window changes it by under this share. Under the second share of a scale, it is a point.
const SETTLED: f64 = 2e-3;
const LEAST_RANGE: f64 = 1e-3;
/// Beyond this many scales, a run is off to infinity.
const FARTHEST: f64 = 1e6;
const TOLERANCE: f64 = 1e-7;
/// One value's run may evaluate the rates this often. Only a period that was badly misjudged takes more.
const MOST_EVALUATIONS: u64 = 400_000;

/// A value, and there the least and the greatest of each shown state.
pub type Range = (f64, Vec<[f64; 2]>);

/// For each of evenly spaced values, the range that runs keep to if they never settle.
pub async fn ranges(
    field: &mut Field<'_>,
    diagram: &Diagram,
    context: &Context,
) -> Result<Vec<Option<Range>>> {
    let skeleton = field.skeleton;
    let size = field.size();
    let mut runner = Runner {
        ode: skeleton
            .step
            .is_none()
            .then(|| Ode::new(&skeleton.model, Method::Auto, TOLERANCE, &[])),
        field,
    };
    let mut ranges = Vec::new();
    let mut carried = None;
    // Downwards, since cycles more often grow with a number than shrink, and a run settles slowest where they are born.
    for index in (0..=VALUES).rev() {
        let share = index as f64 / VALUES as f64;
        let equilibria = diagram.equilibria(share);
        let repelling = equilibria
            .iter()
            .find(|(_, it)| it.is_oscillatory && !it.is_neutral);
        let can_settle = equilibria.iter().any(|(_, it)| it.is_stable());
        let field = &mut *runner.field;
        let start = carried.take().unwrap_or_else(|| match repelling {
            Some((place, _)) => (0..size)
                .map(|at| (place[at] + NUDGE) * field.scales[at])
                .collect(),
            None => field.starts(share),
        });
        let mut states = [start, vec![skeleton.value_at(share)[0]]].concat();
        let typical = repelling.or(equilibria.iter().min_by_key(|(_, it)| it.unstable));
        let range = typical.and_then(|(_, it)| {
            runner.range(&mut states, it.period, repelling.is_some() && !can_settle)
        });
        let is_neutral = equilibria.iter().any(|(_, it)| it.is_neutral);
        carried = (range.is_some() && !is_neutral).then(|| states[..size].to_vec());
        ranges.push(range.map(|range| (states[size], range)));
        context.pause().await?;
    }
    ranges.reverse();
    Ok(ranges)
}

struct Runner<'a, 'b> {
    field: &'a mut Field<'b>,
    /// A map needs none.
    ode: Option<Ode<1>>,
}

impl Runner<'_, '_> {
    /// Moves the states on. If they `must_cycle`, as chaos does, their range counts even if it has not settled.
    fn range(
        &mut self,
        states: &mut [f64],
        period: f64,
        must_cycle: bool,
    ) -> Option<Vec<[f64; 2]>> {
        let field = &mut *self.field;
        let size = field.size();
        let interval = period / LOOKS_PER_PERIOD;
        let schedule = Schedule::new(
            &field.skeleton.model,
            0.0,
            vec![period * (FIRST_PERIODS << WINDOWS) as f64],
            Vec::new(),
        );
        if let Some(ode) = &mut self.ode {
            period.is_finite().then_some(())?;
            let mut values = field.values.clone();
            values[field.skeleton.parameter] = states[size];
            ode.begin(values.as_chunks().0, &schedule, Seed(0));
            ode.advance(0.0, Side::After, &schedule);
            ode.restore(0, &states[..size], &schedule);
        }
        let mut widths = vec![f64::NAN; field.skeleton.shown.len()];
        let mut range = Vec::new();
        let mut time = 0.0;
        for window in 0..WINDOWS {
            range = vec![[f64::INFINITY, f64::NEG_INFINITY]; widths.len()];
            let first = states.to_vec();
            let mut has_moved = false;
            for _ in 0..((FIRST_PERIODS << window) as f64 * LOOKS_PER_PERIOD) as usize {
                time += interval;
                match &mut self.ode {
                    Some(ode) if ode.evaluations() > MOST_EVALUATIONS => return None,
                    Some(ode) => {
                        ode.advance(time, Side::After, &schedule);
                        states[..size].copy_from_slice(ode.states().as_flattened());
                    }
                    None => field.iterate(states),
                }
                for ((state, first), scale) in states.iter().zip(&first).zip(&field.scales) {
                    (state.abs() < FARTHEST * scale).then_some(())?;
                    has_moved |= (state - first).abs() > LEAST_RANGE * scale;
                }
                for ([low, high], value) in range.iter_mut().zip(field.shown(states)) {
                    *low = value.min(*low);
                    *high = value.max(*high);
                }
            }
            let earlier = std::mem::replace(
                &mut widths,
                range.iter().map(|[low, high]| high - low).collect(),
            );
            let widest = widths.iter().copied().fold(0.0, f64::max);
            let is_settled = |(width, earlier): (&f64, f64)| {
                (width - earlier).abs() <= SETTLED * width.max(SETTLED * widest)
            };
            if !has_moved {
                return None;
            } else if widths.iter().zip(earlier).all(is_settled) {
                return Some(range);
            }
        }
        must_cycle.then_some(range)
    }
}
