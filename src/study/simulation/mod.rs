//! The Simulate verb, and the runs that it shares with previews.

mod grid;
mod one_run;
mod shown;
mod span;
mod spread;
mod stateless;
mod verb;

pub use one_run::{OneRun, changes, one_run};
pub use shown::{SHOWN_ROWS, shown};
pub use span::{default_span, late_events, natural_span, on_times};
pub use stateless::stateless_runs;
pub use verb::{run, seconds};
