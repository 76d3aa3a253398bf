//! The times at which a discontinuity comes back, a delay later and one derivative smoother.

/// A jump in a derivative past this one is beyond the method's order.
const HIGHEST_ORDER: u8 = 5;
/// Echoes multiply by the number of delays. Past this many of one order, error control is the cheaper way to find them.
const MOST_ECHOES: usize = 64;

#[derive(Clone, Copy)]
pub struct Break {
    pub time: f64,
    /// The lowest derivative of the solution that may jump.
    pub order: u8,
    /// The delay by which it has come.
    pub delay: usize,
}

#[derive(Default)]
pub struct Breaks {
    /// The earliest is last.
    pending: Vec<Break>,
}

impl Breaks {
    pub fn clear(&mut self) {
        self.pending.clear();
    }

    /// The time of the next, or infinity.
    pub fn next(&self) -> f64 {
        self.pending.last().map_or(f64::INFINITY, |next| next.time)
    }

    pub fn take_by(&mut self, time: f64) -> Option<Break> {
        self.pending.pop_if(|next| next.time <= time)
    }

    /// Adds the echoes of a discontinuity of this order. Those within `margin` of it are part of it.
    pub fn echo(&mut self, time: f64, order: u8, lengths: &[f64], margin: f64) {
        if order >= HIGHEST_ORDER || lengths.len().pow(order.into()) > MOST_ECHOES {
            return;
        }
        for (delay, length) in lengths.iter().enumerate().filter(|it| *it.1 > margin) {
            let echo = Break {
                time: time + length,
                order: order + 1,
                delay,
            };
            let place = self.pending.partition_point(|later| later.time > echo.time);
            self.pending.insert(place, echo);
        }
    }
}
