//! Round steps, and the times that they give.

/// The share of a step by which rounding may leave `until` short of the last time.
const SHORTFALL: f64 = 1e-9;
/// A product this near a whole number, relatively, is that number but for rounding.
const ROUNDING: f64 = 1e-12;
/// Steps are typed with up to six decimals.
const DECIMAL_SCALES: [f64; 7] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
/// A round step may be this many times the size asked for, so that 0.9 gives 1 and not 0.5.
const OVERSHOOT: f64 = 1.2;

/// `start`, `start + every` and so on, as far as `until`. A step of 0.1 gives 0.3, and not 0.30000000000000004.
pub fn evenly_spaced(start: f64, until: f64, every: f64) -> Vec<f64> {
    let count = ((until - start) / every + SHORTFALL).floor() as usize;
    let is_whole = |value: f64| (value - value.round()).abs() <= ROUNDING * value.abs();
    let decimal = DECIMAL_SCALES
        .into_iter()
        .find(|scale| is_whole(every * scale) && is_whole(start * scale));
    let time = |index: f64| match decimal {
        Some(scale) => ((start * scale).round() + index * (every * scale).round()) / scale,
        None => start + index * every,
    };
    (0..=count).map(|index| time(index as f64)).collect()
}

/// 1, 2 or 5 times a power of ten: the largest that is not much above `size`.
pub fn round_step(size: f64) -> f64 {
    let decade = libm::exp10(libm::floor(libm::log10(size * OVERSHOOT)));
    [5.0, 2.0]
        .into_iter()
        .find(|multiple| multiple * decade <= size * OVERSHOOT)
        .unwrap_or(1.0)
        * decade
}
