//! Where a quantity first turns negative within a step, judged by the cubic through its values and rates at both ends.

/// The cubic is trusted if the trapezoid rule gives the change to within this share of the quantity's size.
const RESOLVED: f64 = 0.05;
/// It is also trusted if the quantity rises from its start like a power of time up to this one.
const HIGHEST_POWER: f64 = 8.0;
/// Bisections of the cubic, which leave an error far below its own.
const BISECTIONS: u32 = 40;

/// The slopes are by the share of the step.
pub struct Hermite {
    pub values: [f64; 2],
    pub slopes: [f64; 2],
}

impl Hermite {
    /// Whether the step is short enough for the cubic to show what happens in it. Changes within `noise` do not count.
    pub fn is_resolved(&self, noise: f64) -> bool {
        let [begin, end] = self.values;
        let [first, last] = self.slopes;
        let change = end - begin;
        let defect = (change - 0.5 * (first + last)).abs();
        let is_leaving = first <= change && change <= last && last <= HIGHEST_POWER * change;
        let is_too_large = defect > RESOLVED * begin.abs().max(end.abs()) + noise;
        !is_too_large || (is_leaving && first >= -noise)
    }

    /// The share of the step at which it falls through zero, or through its first value if that is lower.
    pub fn first_fall(&self, noise: f64) -> Option<f64> {
        let level = self.values[0].min(0.0);
        let [_, linear, square, cube] = self.coefficients();
        // The roots of the slope, in the form that stays accurate as the cubic term vanishes.
        let root = (square * square - 3.0 * cube * linear).sqrt();
        let pivot = -(square + root.copysign(square));
        let turns = [pivot / (3.0 * cube), linear / pivot];
        let within = turns.into_iter().filter(|&turn| turn > 0.0 && turn < 1.0);
        let mut after = within
            .chain([1.0])
            .filter(|&share| self.at(share) < level - noise)
            .reduce(f64::min)?;
        let mut before = 0.0;
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (before + after);
            if self.at(middle) < level {
                after = middle;
            } else {
                before = middle;
            }
        }
        Some(before)
    }

    /// The share of the step over which the slope at `share` would change by as much as itself.
    pub fn straight_for(&self, share: f64) -> f64 {
        let [_, linear, square, cube] = self.coefficients();
        let slope = linear + share * (2.0 * square + 3.0 * cube * share);
        let curvature = 2.0 * square + 6.0 * cube * share;
        (slope / curvature).abs()
    }

    fn coefficients(&self) -> [f64; 4] {
        let change = self.values[1] - self.values[0];
        let [first, last] = self.slopes;
        let square = 3.0 * change - 2.0 * first - last;
        [self.values[0], first, square, first + last - 2.0 * change]
    }

    fn at(&self, share: f64) -> f64 {
        let highest_first = self.coefficients().into_iter().rev();
        highest_first.fold(0.0, |sum, coefficient| sum * share + coefficient)
    }
}
