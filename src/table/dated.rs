//! The column `date`, which stands beside `time` when the data have dates.

use super::calendar::Calendar;
use super::columns::{Column, Table, Tables};

const DATE: &str = "date";

impl Table {
    /// Does nothing to a table that has no times, or has its dates already.
    pub fn add_dates(&mut self, calendar: Calendar) {
        let has_dates = self.names().any(|name| self.is_date(name));
        let Some((place, _, Column::Numbers(times))) = self.columns.get_full("time") else {
            return;
        };
        if !has_dates {
            let dates = Column::Text(calendar.column(times));
            self.columns
                .shift_insert(place + 1, self.free_name(DATE), dates);
        }
        self.meta.calendar = Some(calendar);
    }

    /// Whether this column only restates `time`.
    pub fn is_date(&self, name: &str) -> bool {
        name.trim_start_matches('.') == DATE
            && self.text(name).is_some()
            && self.numbers("time").is_some()
    }
}

impl Calendar {
    /// The calendar of a result, if its data have dates.
    pub fn of(tables: &Tables) -> Option<Self> {
        // The first alone decides, since a later one may be of an earlier run.
        let mut timed = tables.values().filter(|it| it.numbers("time").is_some());
        timed.next()?.meta.calendar
    }
}

/// Gives dates to every table with times, if the data among them have a calendar.
pub fn add_dates(tables: &mut Tables) {
    if let Some(calendar) = Calendar::of(tables) {
        tables
            .values_mut()
            .for_each(|table| table.add_dates(calendar));
    }
}
