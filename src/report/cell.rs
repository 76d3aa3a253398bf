//! A table's cell as a reader sees it.

use crate::math::significant;
use crate::table::Column;

/// Times and counts are shown whole, and estimates to no more figures than they deserve.
const EXACT_FIGURES: usize = 10;
const ESTIMATE_FIGURES: usize = 4;

pub fn cell(name: &str, column: &Column, row: usize) -> String {
    match column {
        Column::Text(values) => values[row].clone(),
        Column::Numbers(values) => match values[row] {
            value if value.is_nan() => "–".into(),
            value if name == "rhat" => format!("{value:.3}"),
            // Only their differences matter, so large ones need their decimals too.
            value if name == "log_evidence" || name == "elpd" || name == "weight" => {
                format!("{value:.2}")
            }
            value if name == "time" || value.fract() == 0.0 => significant(value, EXACT_FIGURES),
            value => significant(value, ESTIMATE_FIGURES),
        },
    }
}
