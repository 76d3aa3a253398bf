//! Where the filter keeps the earlier deviations that a `change` looks back to.
//!
//! The filter's vector is made of blocks. The first is the present deviation, and each other holds a copy of it for as
//! long as some row will need that.

use super::measurements::Layout;
use crate::problem::Outputs;

pub struct Memory {
    /// For each output time, the block that keeps it, if a later cell looks back to it.
    pub kept_in: Vec<Option<usize>>,
    /// With the present one.
    pub blocks: usize,
}

impl Memory {
    /// `cells` are the condition's own, row after row.
    pub fn plan(outputs: &Outputs, layouts: &[Layout], cells: &[f64]) -> Self {
        let mut last_uses: Vec<_> = (0..outputs.times.len()).collect();
        for (now, output) in outputs.times.iter().enumerate() {
            for row in output.rows.clone() {
                let columns = layouts.iter().zip(&cells[row * layouts.len()..]);
                let present = columns.filter(|(_, cell)| !cell.is_nan());
                let terms = present.flat_map(|(layout, _)| &layout.terms);
                for lag in terms.filter_map(|term| term.lag) {
                    last_uses[outputs.origins(row)[lag]] = now;
                }
            }
        }
        // For each block but the first, the output time after whose rows it is free.
        let mut busy_until = Vec::new();
        let mut kept_in = vec![None; last_uses.len()];
        for (now, &last_use) in last_uses.iter().enumerate() {
            if last_use == now {
                continue;
            }
            let free = busy_until.iter().position(|&until| until <= now);
            let index = free.unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(index + 1), 0);
            busy_until[index] = last_use;
            kept_in[now] = Some(1 + index);
        }
        Self {
            kept_in,
            blocks: 1 + busy_until.len(),
        }
    }

    /// The block in which a row at output time `now` finds the deviation of output time `origin`.
    pub fn block(&self, origin: usize, now: usize) -> usize {
        self.kept_in[origin].filter(|_| origin < now).unwrap_or(0)
    }
}
