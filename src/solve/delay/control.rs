//! How large a step's error may be. Each component is judged by its own size.

/// A state that has changed sign has no meaningful size near zero, so it is taken to be at least this share of its peak.
const LEAST_SHARE_OF_PEAK: f64 = 1e-3;
/// Sensitivities only steer a sampler, so they may be this many tolerances of their peaks off.
const SENSITIVITY_LOOSENESS: f64 = 10.0;
/// Below this, a number has lost digits to underflow.
const LEAST_SIZE: f64 = 1e-290;
/// Errors add up over a run, so one that is this many tolerances of its state's peak may be the solver's alone.
const ACCUMULATION: f64 = 100.0;

pub struct ErrorControl {
    pub tolerance: f64,
    states: usize,
    /// The least and the greatest value of each component so far.
    ranges: Vec<[f64; 2]>,
}

impl ErrorControl {
    pub fn new(states: usize, width: usize, tolerance: f64) -> Self {
        Self {
            tolerance,
            states,
            ranges: vec![[0.0; 2]; width],
        }
    }

    pub fn reset(&mut self) {
        self.ranges.fill([0.0; 2]);
    }

    pub fn note(&mut self, solution: &[f64]) {
        for ([least, most], &value) in self.ranges.iter_mut().zip(solution) {
            *least = least.min(value);
            *most = most.max(value);
        }
    }

    /// The greatest error as a share of what is allowed, which may be NaN, and its component. A component that sets out
    /// from zero has no size to be judged by, so with `forgives_onsets` it is not judged.
    pub fn measure(
        &self,
        begin: &[f64],
        end: &[f64],
        errors: &[f64],
        forgives_onsets: bool,
    ) -> (f64, usize) {
        let mut worst = (0.0, 0);
        for (component, &[least, most]) in self.ranges.iter().enumerate() {
            if !(end[component] + errors[component]).is_finite() {
                return (f64::NAN, component);
            }
            if forgives_onsets && begin[component] == 0.0 {
                continue;
            }
            let size = begin[component].abs().max(end[component].abs());
            let peak = most.max(-least);
            let size = if component >= self.states {
                SENSITIVITY_LOOSENESS * size.max(peak)
            } else if least < 0.0 && most > 0.0 {
                size.max(LEAST_SHARE_OF_PEAK * peak)
            } else {
                size
            };
            let share = errors[component].abs() / (self.tolerance * size.max(LEAST_SIZE));
            if share > worst.0 {
                worst = (share, component);
            }
        }
        worst
    }

    /// Zeroes each state that the solver's error alone has made negative, as it can where all who came in a delay ago
    /// now leave.
    pub fn clamp(&self, solution: &mut [f64]) {
        for (value, &[least, most]) in solution.iter_mut().zip(&self.ranges[..self.states]) {
            if *value < 0.0 && least.min(*value) > -ACCUMULATION * self.tolerance * most {
                *value = 0.0;
            }
        }
    }
}
