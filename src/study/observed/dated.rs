//! The calendar of simulated data, which have dates if the study gives their start or their times as dates.

use crate::data::{Origin, Word};
use crate::error::Result;
use crate::study::dates::Dates;
use crate::study::format::DataSection;
use crate::table::{Calendar, Date};

/// The section with times in place of its dates, and the calendar that they are on.
pub fn with_times(section: &DataSection, dates: &Dates) -> Result<(DataSection, Option<Calendar>)> {
    let mut section = section.clone();
    let start = section
        .mapping
        .start_time()
        .and_then(|word| Date::parse(&word.0));
    let listed = dates.get("data", "times").iter().copied();
    let origin = match section.mapping.origin {
        Some(Origin::Date(date)) => Some(date),
        _ => start.or(listed.min_by(|a, b| a.0.total_cmp(&b.0))),
    };
    let calendar = origin.map(|origin| Calendar { origin });
    if let Some((start, calendar)) = start.zip(calendar) {
        section.mapping.start = Some(Word(calendar.time(start).to_string()));
    }
    dates.fill(["data", "until"], &mut section.until, calendar)?;
    let times = dates.times("data", "times", calendar)?;
    if !times.is_empty() {
        section.times = Some(times);
    }
    Ok((section, calendar))
}
