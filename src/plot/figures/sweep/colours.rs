//! Colours that tell any number of series apart.

use crate::plot::theme::SERIES_COLOURS;
use crate::plot::{Colour, Mark};

/// A longer legend would crowd out its figure.
const MOST_LABELS: usize = 16;
/// The ends of the scale of colours are lost against a dark page and a light one.
const SCALE: [f64; 2] = [0.12, 0.92];

pub struct Look {
    pub colour: Colour,
    is_labelled: bool,
}

impl Look {
    /// Gives the mark its entry in the legend, if there is room for one.
    pub fn labelled(&self, mark: Mark, label: &str) -> Mark {
        match self.is_labelled && !label.is_empty() {
            true => mark.label(label),
            false => mark,
        }
    }
}

/// A look for each of so many series, and what a caption must add about them.
pub fn colours(count: usize) -> (Vec<Look>, &'static str) {
    let stride = count.div_ceil(MOST_LABELS);
    let look = |index: usize| {
        let share = index as f64 / (count - 1) as f64;
        Look {
            colour: match count {
                ..=SERIES_COLOURS => Colour::Series(index),
                _ => Colour::Level(SCALE[0] + share * (SCALE[1] - SCALE[0])),
            },
            is_labelled: index.is_multiple_of(stride) || index + 1 == count,
        }
    };
    let key = match stride {
        ..=1 => "",
        _ => " Colours run in the order of the cases, and the legend names only some.",
    };
    ((0..count).map(look).collect(), key)
}
