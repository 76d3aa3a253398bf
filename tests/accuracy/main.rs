//! Long statistical runs, which print the figures in the docs and fail if one misses its target: `make accuracy`.
//!
//! `TRIALS` changes the number of truths, seeds or observations, and `SETTINGS` is added to each `[infer]` section.

mod blowflies;
mod coverage;
mod exact;
mod kalman;
mod particle;
#[path = "../engine/references.rs"]
mod references;
mod rivals;
mod sbibm;
#[path = "../engine/series.rs"]
mod series;
#[path = "../engine/support.rs"]
pub mod support;

use isocline::report::Report;
use isocline::study::Run;
use isocline::work::{Context, Inline, Task};
use std::rc::Rc;

fn trials(default: usize) -> usize {
    std::env::var("TRIALS").map_or(default, |count| count.parse().expect("TRIALS is a count"))
}

/// Runs studies that end with their `[infer]` section, keeping stages from one to the next.
struct Session(Context);

impl Session {
    fn new() -> Self {
        Self(Context::new(Rc::new(Inline), Rc::default(), drop))
    }

    fn run(&self, text: &str, files: &[(&str, &[u8])], all_checks: bool) -> Report {
        let text = format!("{text}\n{}", std::env::var("SETTINGS").unwrap_or_default());
        let files = files
            .iter()
            .map(|&(name, bytes)| (name.into(), bytes.to_vec().into()))
            .collect();
        futures::executor::block_on(
            Run {
                text,
                files,
                all_checks,
            }
            .run(&self.0),
        )
        .unwrap_or_else(|error| panic!("{error}"))
    }
}

/// Prints each failed check, and says whether there was one.
fn has_failure(case: &str, report: &Report) -> bool {
    let failed = report.checks.iter().filter(|check| !check.passed);
    failed
        .inspect(|check| println!("  {case}: {}", check.message()))
        .count()
        > 0
}
