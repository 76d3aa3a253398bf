//! Which rows of a long series to keep. Every nth row would alias an oscillation and lose a spike.

/// About `most` rows, ascending: the first, the last, and the lowest and highest in each of equal stretches of time.
///
/// Time may start again, as it does with each replicate.
pub fn envelope(times: &[f64], values: &[f64], most: usize) -> Vec<usize> {
    if values.len() <= most {
        return (0..values.len()).collect();
    }
    let gap = |row: usize| (times[row] - times[row - 1]).max(0.0);
    let stretch = 2.0 * (1..times.len()).map(gap).sum::<f64>() / most as f64;
    let mut kept = vec![0];
    let mut keep = |rows: std::ops::Range<usize>| {
        let known = rows.clone().filter(|&row| !values[row].is_nan());
        let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
        let least = known.clone().min_by(by_value).unwrap_or(rows.start);
        let greatest = known.max_by(by_value).unwrap_or(rows.start);
        kept.extend([least.min(greatest), least.max(greatest)]);
    };
    let mut first = 0;
    let mut elapsed = 0.0;
    for row in 1..times.len() {
        elapsed += gap(row);
        if elapsed > stretch {
            keep(first..row);
            first = row;
            elapsed = 0.0;
        }
    }
    keep(first..times.len());
    kept.push(times.len() - 1);
    kept.dedup();
    kept
}

/// A step below this share of a path's width or height is about a pixel.
const LEAST_STEP: f64 = 0.003;

/// The rows of a path in the plane that are visibly apart from the last one kept. One row stands for each gap.
pub fn visible_steps(x: &[f64], y: &[f64]) -> Vec<usize> {
    let least = [x, y].map(|values| {
        let finite = values.iter().copied().filter(|value| value.is_finite());
        let low = finite.clone().fold(f64::INFINITY, f64::min);
        LEAST_STEP * (finite.fold(low, f64::max) - low)
    });
    let is_gap = |row: usize| !(x[row].is_finite() && y[row].is_finite());
    let mut kept: Vec<usize> = Vec::new();
    for row in 0..x.len() {
        let is_apart = |&last: &usize| {
            is_gap(last) != is_gap(row)
                || (x[row] - x[last]).abs() > least[0]
                || (y[row] - y[last]).abs() > least[1]
        };
        if kept.last().is_none_or(is_apart) {
            kept.push(row);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_rows_do_not_starve_the_rest_of_a_series() {
        let crowded = (0..100_000).map(|row| f64::from(row) / 1e5);
        let times: Vec<_> = crowded.chain((1..1000).map(f64::from)).collect();
        let mut values: Vec<_> = times.iter().map(|time| time.sqrt()).collect();
        values[12_345] = -9.0;
        let kept = envelope(&times, &values, 2000);
        assert!(kept.len() <= 2004 && kept.contains(&12_345) && kept.is_sorted());
        let gaps = kept.windows(2).map(|pair| times[pair[1]] - times[pair[0]]);
        assert!(gaps.fold(0.0, f64::max) <= 2.0);
    }

    #[test]
    fn a_path_loses_only_steps_too_short_to_see() {
        let circle = |step: f64| {
            let angles = (0..60_000).map(move |row| f64::from(row) * step);
            let x: Vec<_> = angles.clone().map(libm::cos).collect();
            visible_steps(&x, &angles.map(libm::sin).collect::<Vec<_>>()).len()
        };
        assert!(circle(1e-4) < 1500);
        assert_eq!(circle(0.3), 60_000);
    }
}
