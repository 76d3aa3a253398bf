//! The names, units and dates on a figure: the study's own labels, or else those of the data's file.

use crate::appearance::Appearance;
use crate::plot::figure::TIME;
use crate::plot::{Axis, Figure};
use crate::table::{Calendar, Tables};
use indexmap::IndexMap;

pub struct Naming {
    calendar: Option<Calendar>,
    labels: IndexMap<String, String>,
}

/// What a figure calls a column of the data. A change under a state's name must not pass for that state.
pub fn observed_name(tables: &Tables, column: &str) -> String {
    let mut namesakes = tables.values().flat_map(|table| &table.meta.namesakes);
    match namesakes.any(|name| name == column) {
        true => per_row(column),
        false => column.into(),
    }
}

pub fn per_row(column: &str) -> String {
    format!("{column} per row")
}

impl Naming {
    pub fn new(tables: &Tables, appearance: &Appearance) -> Self {
        let calendar = Calendar::of(tables);
        let mut labels = IndexMap::new();
        labels.extend(calendar.map(|_| (TIME.into(), "date".into())));
        for (column, title) in tables.values().flat_map(|table| &table.meta.titles) {
            labels.insert(observed_name(tables, column), title.clone());
        }
        labels.extend(appearance.labels.clone());
        Self { calendar, labels }
    }

    pub fn apply(&self, figure: &mut Figure) {
        for panel in &mut figure.panels {
            let entries = panel.marks.iter_mut().filter_map(|it| it.label.as_mut());
            for entry in entries.filter(|entry| panel.y.names.contains(entry)) {
                *entry = self.label(entry).into();
            }
            let axes = [&mut panel.x, &mut panel.y].into_iter();
            axes.chain(&mut panel.levels)
                .for_each(|axis| self.name_axis(axis));
        }
    }

    fn label<'a>(&'a self, name: &'a str) -> &'a str {
        self.labels.get(name).map_or(name, String::as_str)
    }

    fn name_axis(&self, axis: &mut Axis) {
        if axis.names.iter().any(|name| self.labels.contains_key(name)) {
            let labels: Vec<_> = axis.names.iter().map(|name| self.label(name)).collect();
            axis.label = labels.join(", ");
        }
        if axis.names == [TIME] {
            axis.calendar = self.calendar;
        }
    }
}
