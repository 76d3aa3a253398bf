//! What a check of the solver at the posterior leads to.

use crate::report::Check;
use crate::simulate::Simulator;

#[expect(clippy::large_enum_variant, reason = "there is one for each fit")]
pub enum Accuracy {
    /// The solver is good enough, or cannot be made so.
    Checked(Check),
    /// The fit must be made again with this simulator. The note says why, and replaces any earlier one.
    Refine { simulator: Simulator, note: String },
}
