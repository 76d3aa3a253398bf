//! Numbers as people read them.

/// Outside these sizes, zeros are harder to count than an exponent is to read.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-4..1e7;

/// The nearest number that has only so many significant figures.
pub fn rounded(value: f64, figures: usize) -> f64 {
    format!("{value:.*e}", figures.saturating_sub(1))
        .parse()
        .unwrap_or(value)
}

/// Rounds to significant figures, so that 3e-7 never prints as 0. The text parses in the model language.
pub fn significant(value: f64, figures: usize) -> String {
    let rounded = rounded(value, figures);
    let plain = rounded == 0.0 || !rounded.is_finite() || PLAIN_SIZES.contains(&rounded.abs());
    if plain {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// A count with commas between thousands.
pub fn with_separators(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// "1 row", or "1,200 rows".
pub fn count(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        with_separators(number),
        if number == 1 { "" } else { "s" }
    )
}

/// "a, b and c".
pub fn in_words(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        format!("{} and {last}", items.join(", "))
    }
}

/// A chance to the nearest percent, but never as a certainty.
pub fn percent(chance: f64) -> String {
    match (100.0 * chance).round() {
        100.0 => "over 99%".into(),
        0.0 => "under 1%".into(),
        whole => format!("{whole}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_and_large_numbers_keep_their_figures() {
        let shown = [0.30001, 3.14259e-7, 1234.5, -2.5e9, -0.0].map(|value| significant(value, 3));
        assert_eq!(shown, ["0.3", "3.14e-7", "1230", "-2.5e9", "0"]);
        assert_eq!(
            [999, 1000, 1_234_567].map(with_separators),
            ["999", "1,000", "1,234,567"]
        );
    }
}
