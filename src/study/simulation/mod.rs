//! The Simulate verb, and the runs that it shares with previews.

mod grid;
mod named;
mod one_run;
mod replicates;
mod reports;
mod shown;
mod span;
mod spread;
mod stateless;
mod verb;

pub use named::with_replicates;
pub use one_run::{OneRun, changes, one_run};
pub use replicates::{curves, each_run, walks};
pub use shown::{SHOWN_REPLICATES, SHOWN_ROWS, rows_of_first, shown};
pub use span::{default_span, keep_running, late_events, natural_span, on_times};
pub use stateless::stateless_runs;
pub use verb::{run, seconds};
