//! What training minimises.

/// A loss over numbered examples.
pub trait Objective {
    /// The summed loss of at most [`ROWS`](super::ROWS) examples. Its gradient is added to `gradient`, if that is given.
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64;
}
