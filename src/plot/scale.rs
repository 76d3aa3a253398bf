//! From an axis's values to a share of its length, and round numbers to label it with.

use super::calendar_ticks::CalendarTicks;
use super::figure::Axis;
use crate::math::significant;
use crate::table::Calendar;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// Past this size, the difference of two values could overflow.
const LARGEST: f64 = 1e300;
/// Ends that agree to this share of their size differ only by rounding, and are taken as one value.
const LEAST_RELATIVE_SPAN: f64 = 1e-11;
/// The room on each side of a lone value, as a share of it.
const LONE_VALUE_MARGIN: f64 = 0.1;
/// A log axis of fewer decades than this has too few powers of ten to be labelled by them.
const FEWEST_DECADES: f64 = 2.0;
/// On fewer decades than this, a log axis is near enough to linear for evenly spaced labels.
const FEWEST_DECADES_UNEVEN: f64 = 0.8;
/// Enough for any tick, and few enough to hide the rounding in it.
const LABEL_FIGURES: usize = 13;
/// An axis that reaches the first of these writes its labels from the second up with an exponent, to keep them short.
const LONG_LABEL: f64 = 1e6;
const LEAST_WITH_EXPONENT: f64 = 1e4;
/// Plotters may give fewer ticks than it is asked for, so it is asked for up to this many more.
const SPARE_TICKS: usize = 6;

/// The ends are finite and distinct, and are logarithms on a log axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    low: f64,
    high: f64,
    log: bool,
    whole: bool,
    calendar: Option<Calendar>,
}

impl Scale {
    /// Covers the axis's own range, or else `extent` with a `margin` (a share of the span) at each end.
    pub fn new(axis: &Axis, extent: Option<[f64; 2]>, margin: f64) -> Self {
        let margin = if axis.range.is_some() { 0.0 } else { margin };
        let ends = axis
            .range
            .or(extent)
            .map(|ends| ends.map(|end| if axis.log { libm::log10(end) } else { end }));
        let ends = ends
            .filter(|ends| ends.iter().all(|end| end.is_finite()))
            .unwrap_or([0.0, 1.0]);
        let [low, high] = ends.map(|end| end.clamp(-LARGEST, LARGEST));
        let size = low.abs().max(high.abs());
        let room = match high - low {
            _ if size < 1.0 / LARGEST => 1.0,
            span if span <= LEAST_RELATIVE_SPAN * size => LONE_VALUE_MARGIN * size,
            span => margin * span,
        };
        Self {
            low: low - room,
            high: high + room,
            log: axis.log,
            whole: axis.whole,
            calendar: axis.calendar,
        }
    }

    pub fn share(&self, value: f64) -> f64 {
        let place = match self.log {
            // A band that reaches below zero then runs off the panel.
            true if value <= 0.0 => f64::NEG_INFINITY,
            true => libm::log10(value),
            false => value,
        };
        (place - self.low) / (self.high - self.low)
    }

    pub fn value(&self, share: f64) -> f64 {
        let value = self.low + share * (self.high - self.low);
        if self.log { libm::exp10(value) } else { value }
    }

    /// 1, 2, 5, 10 and so on, or 1, 3, 10 where those would be too many.
    fn multiples_of_powers(&self, count: usize) -> Vec<f64> {
        let within = |multiples: &[f64]| {
            let powers =
                (self.low.floor() as i32..=self.high as i32).map(|it| libm::exp10(it.into()));
            let values = powers.flat_map(|power| multiples.iter().map(move |it| it * power));
            let is_inside = |&value: &f64| (0.0..=1.0).contains(&self.share(value));
            values.filter(is_inside).collect::<Vec<_>>()
        };
        match within(&[1.0, 2.0, 5.0]) {
            values if values.len() <= count + 1 => values,
            _ => within(&[1.0, 3.0]),
        }
    }

    fn calendar_ticks(&self, count: usize) -> Option<CalendarTicks> {
        CalendarTicks::new(self.calendar?, [self.low, self.high], count)
    }

    /// What a reader needs beside the labels of so many ticks, such as the year. It may be empty.
    pub fn context(&self, count: usize) -> String {
        match (self.calendar_ticks(count), self.calendar) {
            (Some(ticks), _) => ticks.context,
            (None, Some(calendar)) => format!("days since {}", calendar.origin),
            (None, None) => String::new(),
        }
    }

    /// At most about `count` round values, with their labels.
    pub fn ticks(&self, count: usize) -> Vec<(f64, String)> {
        if let Some(dates) = self.calendar_ticks(count) {
            return dates.ticks;
        }
        let values = if self.log && self.high - self.low >= FEWEST_DECADES {
            let powers = round_values(self.low, self.high, count).into_iter();
            powers
                .filter(|power| (power - power.round()).abs() < 1e-6)
                .map(|power| libm::exp10(power.round()))
                .collect()
        } else if self.log && self.high - self.low >= FEWEST_DECADES_UNEVEN {
            self.multiples_of_powers(count)
        } else {
            round_values(self.value(0.0), self.value(1.0), count)
        };
        let large = values.iter().any(|value| value.abs() >= LONG_LABEL);
        let label = |value: f64| match significant(value, LABEL_FIGURES).parse::<f64>() {
            Ok(rounded) if large && rounded.abs() >= LEAST_WITH_EXPONENT => format!("{rounded:e}"),
            _ => significant(value, LABEL_FIGURES),
        };
        values
            .into_iter()
            .filter(|value| !self.whole || (value - value.round()).abs() < 1e-6)
            .map(|value| (value, label(value).replace('-', "−")))
            .collect()
    }
}

/// Plotters picks them on a range moved near to zero and scaled near to one, where its absolute tolerances hold.
fn round_values(low: f64, high: f64, count: usize) -> Vec<f64> {
    let unit = libm::exp10(libm::log10(high - low).floor() - 2.0);
    let origin = (low / unit / 1e4).floor() * 1e4;
    let range = low / unit - origin..high / unit - origin;
    if !(range.end - range.start).is_normal() {
        return Vec::new();
    }
    let pick = |count: usize| RangedCoordf64::from(range.clone()).key_points(count);
    let values = (count.max(2)..count + SPARE_TICKS)
        .map(pick)
        .find(|values| values.len() >= 2)
        .unwrap_or_default();
    values
        .into_iter()
        .map(|value| (value.round() + origin) * unit)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(extent: [f64; 2], log: bool) -> Vec<String> {
        let ticks = Scale::new(
            &Axis {
                log,
                ..Axis::new("x")
            },
            Some(extent),
            0.04,
        )
        .ticks(5);
        ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_in_any_units() {
        assert_eq!(
            labels([1900.0, 1920.0], false),
            ["1900", "1905", "1910", "1915", "1920"]
        );
        assert_eq!(
            labels([-0.1, 0.3], false),
            ["−0.1", "0", "0.1", "0.2", "0.3"]
        );
        assert_eq!(
            labels([0.0, 3e-20], false),
            ["0", "1e−20", "2e−20", "3e−20"]
        );
        assert_eq!(labels([0.0, 3e6], false), ["0", "1e6", "2e6", "3e6"]);
        assert_eq!(labels([0.01, 10.0], true), ["0.01", "0.1", "1", "10"]);
        assert_eq!(labels([3.0, 150.0], true), ["5", "10", "20", "50", "100"]);
    }

    #[test]
    fn degenerate_ranges_still_get_ticks() {
        for extent in [
            [0.0, 0.0],
            [5.0, 5.0],
            [1.0, 1.0 + 1e-15],
            [-f64::MAX, f64::MAX],
            [0.0, 5e-324],
        ] {
            assert!(labels(extent, false).len() >= 2, "{extent:?}");
        }
    }
}
