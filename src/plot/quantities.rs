//! What can be chosen about each quantity of a figure, and the log axes that follow from it.

use super::figure::{Axis, Figure, Panel, Shape};
use crate::appearance::FigureOptions;
use indexmap::IndexMap;

/// One row of a figure's controls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quantity {
    pub name: String,
    pub can_hide: bool,
    pub can_log: bool,
    /// What the figure calls it, if it has an axis to itself.
    pub label: Option<String>,
}

impl Figure {
    /// Those on its axes, and those that it could show.
    pub fn quantities(&self, options: &FigureOptions) -> Vec<Quantity> {
        let mut quantities = IndexMap::<&String, Quantity>::new();
        for name in &self.hideable {
            quantities.entry(name).or_default().can_hide = self.hideable.len() > 1;
        }
        let allows_logs = self.allows_logs();
        for panel in &self.panels {
            let axes = [&panel.y, &panel.x].into_iter().chain(&panel.levels);
            for axis in axes.filter(|axis| !axis.bare) {
                for name in &axis.names {
                    let quantity = quantities.entry(name).or_default();
                    let is_always_log = axis.log && !options.is_log(name);
                    quantity.can_log |= allows_logs && can_log(panel, axis) && !is_always_log;
                    quantity.label = (axis.names.len() == 1).then(|| axis.label.clone());
                }
            }
        }
        let named = quantities.into_iter().map(|(name, quantity)| Quantity {
            name: name.clone(),
            ..quantity
        });
        named.collect()
    }

    /// A density would be another curve on a log axis.
    fn allows_logs(&self) -> bool {
        let is_density = |panel: &Panel| panel.y.bare && panel.y.categories.is_empty();
        !self.panels.iter().any(is_density)
    }

    pub(super) fn with_log_axes(mut self, options: &FigureOptions) -> Self {
        if options.log.is_empty() || !self.allows_logs() {
            return self;
        }
        let mut loses_values = false;
        for panel in &mut self.panels {
            for side in 0..2 {
                let axis = panel.axis(side);
                if can_log(panel, axis) && axis.names.iter().any(|name| options.is_log(name)) {
                    loses_values |= make_log(panel, side);
                }
            }
        }
        match loses_values {
            true => self.omitting("Values of 0 or less are not drawn on a log axis."),
            false => self,
        }
    }
}

fn can_log(panel: &Panel, axis: &Axis) -> bool {
    panel.levels.is_none() && !axis.bare && axis.calendar.is_none()
}

/// Returns whether that leaves some values out.
fn make_log(panel: &mut Panel, side: usize) -> bool {
    // An arrow is a step of a fixed length, which a log axis would bend.
    panel
        .marks
        .retain(|mark| !matches!(mark.shape, Shape::Arrows(_)));
    let loses_values = panel.marks.iter().any(|mark| match &mark.shape {
        Shape::Line(points) | Shape::Dots(points) if !mark.backdrop => {
            points.iter().any(|point| point[side] <= 0.0)
        }
        _ => false,
    });
    let axis = if side == 0 {
        &mut panel.x
    } else {
        &mut panel.y
    };
    axis.log = true;
    axis.range.take_if(|[low, _]| *low <= 0.0);
    loses_values
}
