//! What the solves hand to the filter: numbers, with their derivatives by the unknowns.

use super::dual::Dual;

/// Each record holds `width` numbers, and then their derivatives by each unknown in turn, as a solution does.
pub struct Records {
    pub width: usize,
    pub unknowns: Vec<usize>,
    values: Vec<f64>,
}

impl Records {
    pub fn new(width: usize, unknowns: Vec<usize>) -> Self {
        Self {
            width,
            unknowns,
            values: Vec::new(),
        }
    }

    /// How many numbers a record holds, with its derivatives.
    pub fn size(&self) -> usize {
        self.width * (1 + self.unknowns.len())
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }

    /// Adds a record, and returns it.
    pub fn push(&mut self, record: &[f64]) -> &mut [f64] {
        let first = self.values.len();
        self.values.extend_from_slice(record);
        &mut self.values[first..]
    }

    /// Every record's numbers, with their derivatives by `wanted`, which are at most `P` unknowns.
    pub fn duals<const P: usize>(&self, wanted: &[usize]) -> Vec<Dual<P>> {
        let offsets: [_; P] = std::array::from_fn(|at| {
            let unknown = wanted.get(at)?;
            let block = self.unknowns.iter().position(|own| own == unknown)?;
            Some((1 + block) * self.width)
        });
        let mut duals = Vec::with_capacity(self.values.len() / self.size() * self.width);
        for record in self.values.chunks_exact(self.size()) {
            duals.extend((0..self.width).map(|entry| Dual {
                value: record[entry],
                slopes: std::array::from_fn(|at| {
                    offsets[at].map_or(0.0, |offset| record[offset + entry])
                }),
            }));
        }
        duals
    }
}
