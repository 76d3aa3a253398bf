//! What every finding can say of itself.

pub trait Verdict {
    /// The check's public name, as in `checks.json`.
    fn name(&self) -> &str;

    fn passed(&self) -> bool;

    /// Plain words. A failed check says what to do next.
    fn message(&self) -> String;
}
