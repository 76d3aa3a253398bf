//! Round steps, and the times that they give.

/// `start`, `start + every` and so on, as far as `until`. A step of 0.1 gives 0.3, and not 0.30000000000000004.
pub fn evenly_spaced(start: f64, until: f64, every: f64) -> Vec<f64> {
    let count = ((until - start) / every + 1e-9).floor() as usize;
    let is_whole = |value: f64| (value - value.round()).abs() <= 1e-12 * value.abs();
    let decimal = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6]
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
    let decade = libm::exp10(libm::floor(libm::log10(size * 1.2)));
    [5.0, 2.0]
        .into_iter()
        .find(|multiple| multiple * decade <= size * 1.2)
        .unwrap_or(1.0)
        * decade
}
