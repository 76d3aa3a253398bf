//! Ticks on the calendar's own divisions: hours, days, Mondays, months and years.

use crate::table::{Calendar, Date};
use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};

// In seconds.
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MEAN_MONTH: f64 = 30.44 * DAY as f64;
/// The names of months and years are short, so this many times as many of them fit.
const SHORT_LABELS: f64 = 1.5;
/// The first Monday of 1970. Ticks count from it, so that weekly ones fall on Mondays.
const MONDAY: i64 = 4 * DAY;

const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
#[rustfmt::skip]
const STEPS_IN_SECONDS: [i64; 17] = [
    1, 5, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE,
    HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY,
];
const STEPS_IN_MONTHS: [i32; 14] = [
    1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 24_000,
];

#[derive(Clone, Copy)]
enum Step {
    Seconds(i64),
    Months(i32),
}

pub struct CalendarTicks {
    /// Each tick's time and label.
    pub ticks: Vec<(f64, String)>,
    /// What the labels leave out, such as the year. It may be empty.
    pub context: String,
}

impl CalendarTicks {
    /// About `count` ticks, and at least two. Nothing for a span that is too short for that, or off the calendar.
    pub fn new(calendar: Calendar, times: [f64; 2], count: usize) -> Option<Self> {
        let ends = times.map(|time| calendar.date(time));
        let civil = [ends[0].civil()?, ends[1].civil()?];
        let seconds = STEPS_IN_SECONDS.into_iter().map(Step::Seconds);
        let steps: Vec<_> = seconds.chain(STEPS_IN_MONTHS.map(Step::Months)).collect();
        let least = (ends[1].0 - ends[0].0) / count as f64;
        let fitting = steps.iter().position(|step| step.reach() >= least)?;
        let mut candidates = steps[..=fitting].iter().rev();
        candidates.find_map(|step| {
            let mut dates = step.dates(ends, civil);
            dates.retain(|date| (ends[0].0..=ends[1].0).contains(&date.0));
            let tick = |&date: &Date| Some((calendar.time(date), step.label(date.civil()?)));
            (dates.len() >= 2).then(|| Self {
                ticks: dates.iter().filter_map(tick).collect(),
                context: step.context(ends, civil),
            })
        })
    }
}

impl Step {
    /// The longest stretch, in seconds, that may go to the room of one usual label.
    fn reach(self) -> f64 {
        match self {
            Self::Seconds(seconds) => seconds as f64,
            Self::Months(months) => f64::from(months) * MEAN_MONTH * SHORT_LABELS,
        }
    }

    /// Its multiples that cover the span.
    fn dates(self, ends: [Date; 2], civil: [NaiveDateTime; 2]) -> Vec<Date> {
        match self {
            Self::Seconds(step) => {
                let [first, last] = ends.map(|end| (end.0 as i64 - MONDAY).div_euclid(step));
                let date = |index| Date((MONDAY + index * step) as f64);
                (first..=last).map(date).collect()
            }
            Self::Months(step) => {
                let [first, last] = civil.map(|end| (12 * end.year() + end.month0() as i32) / step);
                let day =
                    |month: i32| NaiveDate::from_ymd_opt(month / 12, month as u32 % 12 + 1, 1);
                let days = (first..=last).filter_map(|index| day(index * step));
                days.map(Date::of).collect()
            }
        }
    }

    fn label(self, at: NaiveDateTime) -> String {
        let month = MONTHS[at.month0() as usize];
        let clock = format!("{:02}:{:02}", at.hour(), at.minute());
        match self {
            Self::Months(_) if at.month0() == 0 => at.year().to_string(),
            Self::Months(_) => month.into(),
            Self::Seconds(_) if at.num_seconds_from_midnight() == 0 => {
                format!("{} {month}", at.day())
            }
            Self::Seconds(step) if step < MINUTE => format!("{clock}:{:02}", at.second()),
            Self::Seconds(_) => clock,
        }
    }

    fn context(self, ends: [Date; 2], civil: [NaiveDateTime; 2]) -> String {
        match (self, civil.map(|end| end.year())) {
            (Self::Months(step), _) if step >= 12 => String::new(),
            (Self::Seconds(step), _) if step < DAY && ends[0].day() == ends[1].day() => {
                ends[0].day()
            }
            (_, [first, last]) if first == last => first.to_string(),
            (_, [first, last]) => format!("{first}–{last}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(times: [f64; 2], count: usize) -> Option<String> {
        let origin = Date::parse("2020-03-01").unwrap();
        let CalendarTicks { ticks, context } =
            CalendarTicks::new(Calendar { origin }, times, count)?;
        let labels: Vec<_> = ticks.into_iter().map(|(_, label)| label).collect();
        Some(format!("{} ({context})", labels.join(", ")))
    }

    #[test]
    fn ticks_fall_on_the_divisions_of_the_calendar() {
        for (times, count, expected) in [
            (
                [0.0, 30.0],
                5,
                "2 Mar, 9 Mar, 16 Mar, 23 Mar, 30 Mar (2020)",
            ),
            (
                [0.0, 420.0],
                5,
                "Mar, May, Jul, Sep, Nov, 2021, Mar (2020–2021)",
            ),
            ([-25_000.0, 0.0], 4, "1960, 1980, 2000, 2020 ()"),
            ([0.4, 1.3], 4, "12:00, 18:00, 2 Mar, 06:00 (2020)"),
            ([0.37, 0.47], 3, "09:00, 10:00, 11:00 (2020-03-01)"),
            ([5.0, 50.0], 2, "9 Mar, 23 Mar, 6 Apr, 20 Apr (2020)"),
        ] {
            assert_eq!(labels(times, count).as_deref(), Some(expected));
        }
        assert_eq!(labels([0.0, 1e-7], 5), None);
        assert_eq!(labels([0.0, 1e9], 5), None);
    }
}
