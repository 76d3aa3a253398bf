//! Gaussian elimination on a matrix of expressions, so that its zeros cost nothing and its loops become a kernel.
//!
//! Pivots lie on the diagonal, in Markowitz's order, which keeps the factors sparse. That suits `shift * I - J`: a pivot
//! vanishes only where part of the model grows as fast as `shift`, and the shorter step that follows restores it.

use crate::model::{Graph, Node};

pub struct Factors {
    /// The rows in the order in which they were pivots.
    order: Vec<usize>,
    /// Row by row: L's multipliers, U's entries, and on the diagonal the pivots' reciprocals. Zeros are absent.
    entries: Vec<Vec<Option<Node>>>,
}

impl Factors {
    /// Factorises `shift * I - jacobian`, where the Jacobian is given column by column.
    pub fn new(graph: &mut Graph, shift: Node, jacobian: &[Node]) -> Self {
        let size = jacobian.len().isqrt();
        let zero = graph.constant(0.0);
        let one = graph.constant(1.0);
        let mut entry = |row: usize, column: usize| {
            let value = graph.subtract(
                if row == column { shift } else { zero },
                jacobian[column * size + row],
            );
            (graph.value(value) != Some(0.0)).then_some(value)
        };
        let mut entries: Vec<Vec<_>> = (0..size)
            .map(|row| (0..size).map(|column| entry(row, column)).collect())
            .collect();
        let mut order = Vec::new();
        let mut left = Vec::from_iter(0..size);
        let fill = |entries: &[Vec<Option<Node>>], left: &[usize], pivot: usize| {
            let others = || left.iter().filter(move |&&other| other != pivot);
            others()
                .filter(|&&row| entries[row][pivot].is_some())
                .count()
                * others()
                    .filter(|&&column| entries[pivot][column].is_some())
                    .count()
        };
        while let Some(pivot) = left
            .iter()
            .copied()
            .min_by_key(|&pivot| fill(&entries, &left, pivot))
        {
            left.retain(|&row| row != pivot);
            order.push(pivot);
            let reciprocal = graph.divide(one, entries[pivot][pivot].unwrap_or(zero));
            entries[pivot][pivot] = Some(reciprocal);
            for &row in &left {
                let Some(below) = entries[row][pivot] else {
                    continue;
                };
                let multiplier = graph.multiply(below, reciprocal);
                entries[row][pivot] = Some(multiplier);
                for &column in &left {
                    let Some(beside) = entries[pivot][column] else {
                        continue;
                    };
                    let product = graph.multiply(multiplier, beside);
                    entries[row][column] =
                        Some(graph.subtract(entries[row][column].unwrap_or(zero), product));
                }
            }
        }
        Self { order, entries }
    }

    /// The entries that are not zero.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.entries.iter_mut().flatten().flatten()
    }

    /// Turns a right-hand side into the solution.
    pub fn solve(&self, graph: &mut Graph, values: &mut [Node]) {
        let reduce = |graph: &mut Graph, values: &mut [Node], row: usize, column: usize| {
            if let Some(entry) = self.entries[row][column] {
                let product = graph.multiply(entry, values[column]);
                values[row] = graph.subtract(values[row], product);
            }
        };
        for (place, &row) in self.order.iter().enumerate() {
            self.order[..place]
                .iter()
                .for_each(|&column| reduce(graph, values, row, column));
        }
        for (place, &row) in self.order.iter().enumerate().rev() {
            self.order[place + 1..]
                .iter()
                .rev()
                .for_each(|&column| reduce(graph, values, row, column));
            values[row] = graph.multiply(
                values[row],
                self.entries[row][row].expect("every pivot is kept"),
            );
        }
    }
}
