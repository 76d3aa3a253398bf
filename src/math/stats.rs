//! Summaries of a sample.

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The sample standard deviation, with n - 1 degrees of freedom.
pub fn sd(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values
        .iter()
        .map(|value| (value - centre) * (value - centre))
        .sum::<f64>()
        / (values.len() as f64 - 1.0))
        .sqrt()
}

/// The values in ascending order, without the missing ones.
pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut present: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    present.sort_unstable_by(f64::total_cmp);
    present
}

/// The quantile of ascending values by linear interpolation, as R and NumPy give it. NaN if there are none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else {
        return f64::NAN;
    };
    let position = share * last as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    if below == above {
        below
    } else {
        below + position.fract() * (above - below)
    }
}

/// At most about `most` rows of a series, keeping its ends and the least and greatest of each stretch: no spike is lost.
pub fn extremes(values: &[f64], most: usize) -> Vec<usize> {
    if values.len() <= most {
        return (0..values.len()).collect();
    }
    let stretch = (2 * values.len()).div_ceil(most);
    let mut kept = vec![0];
    for start in (0..values.len()).step_by(stretch) {
        let rows = (start..values.len().min(start + stretch)).filter(|&row| !values[row].is_nan());
        let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
        let least = rows.clone().min_by(by_value).unwrap_or(start);
        let greatest = rows.max_by(by_value).unwrap_or(start);
        kept.extend([least.min(greatest), least.max(greatest)]);
    }
    kept.push(values.len() - 1);
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_match_hand_calculation() {
        let values = sorted([4.0, f64::NAN, 1.0, 2.0, 9.0]);
        assert_eq!(mean(&values), 4.0);
        assert_eq!(sd(&values), (38.0_f64 / 3.0).sqrt());
        assert_eq!(
            [0.0, 0.5, 0.75, 1.0].map(|share| quantile(&values, share)),
            [1.0, 3.0, 5.25, 9.0]
        );
    }
}
