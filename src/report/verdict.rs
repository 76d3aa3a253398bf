//! What every finding can say of itself.

use super::remedy::Remedy;

pub trait Verdict {
    /// The check's public name, as in `checks.json`.
    fn name(&self) -> &str;

    fn passed(&self) -> bool;

    /// The edit that would help, supposing that the check has failed.
    fn remedy(&self) -> Option<Remedy> {
        None
    }

    /// Plain words. A failed check says what to do next.
    fn message(&self) -> String;
}
