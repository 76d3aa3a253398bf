//! The command line: `isocline run study.toml --out DIR`.

mod files;
mod threads;

use clap::{Args, Parser};
use indicatif::{ProgressBar, ProgressStyle};
use isocline::error::Result;
use isocline::report::{Check, Report};
use isocline::study::{Run, export::all_as_csv, link::Link};
use isocline::work::{Context, Event, Task};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

#[global_allocator]
static ALLOCATOR: isocline::work::Metered = isocline::work::Metered;

/// More steps than any terminal has columns.
const PROGRESS_STEPS: u64 = 1000;

/// Learn dynamics from data.
#[derive(Parser)]
#[command(version = isocline::BUILD)]
enum Command {
    /// Run a study, and save each table as CSV, each figure as SVG, checks.json and report.html
    Run(RunArguments),
}

#[derive(Args)]
struct RunArguments {
    /// A study file, a zip archive of one with its data, or a link
    study: String,
    /// The folder for the results
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// Run the costly checks too
    #[arg(long)]
    all_checks: bool,
}

fn main() -> ExitCode {
    let Command::Run(arguments) = Command::parse();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &RunArguments) -> Result<()> {
    let study = files::load(&arguments.study)?;
    let Link { text, files, stamp } = study.clone();
    files::prepare(&arguments.out)?;
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {percent:>3}%, {eta} left")
        .expect("a valid template");
    let bar = ProgressBar::new(PROGRESS_STEPS).with_style(style);
    let shown = bar.clone();
    let host = Rc::new(threads::Threads::new(
        arguments.workers.map_or(0, usize::from),
    )?);
    let context = Context::new(host, Rc::default(), move |event| match event {
        Event::Stage(label) => {
            shown.reset();
            shown.set_message(label);
        }
        Event::Progress(share) => shown.set_position((share * PROGRESS_STEPS as f64) as u64),
        _ => {}
    });
    let all_checks = arguments.all_checks || stamp.as_ref().is_some_and(|stamp| stamp.all_checks);
    let report = futures::executor::block_on(
        Run {
            text,
            files,
            all_checks,
        }
        .run(&context),
    );
    bar.finish_and_clear();
    let report = report?;
    let tables = futures::executor::block_on(all_as_csv(&report.tables, &context));
    files::save(&report, tables, &study, &arguments.out, &arguments.study)?;
    let verdict = stamp
        .filter(|stamp| stamp.all_checks == all_checks)
        .map(|mut stamp| {
            // Wider vectors round differently, so the same build is not the same engine here.
            stamp.engine += " in a browser";
            stamp.verdict(&report)
        });
    // The results are saved, so a reader that has closed the pipe has lost nothing.
    drop(writeln!(
        std::io::stdout(),
        "{}\nSaved in {}.",
        summary(&report, verdict),
        arguments.out.display()
    ));
    Ok(())
}

fn summary(report: &Report, reproduced: Option<Check>) -> String {
    let mut lines = vec![report.headline_above_tables()];
    for check in reproduced.iter().chain(&report.checks) {
        let verdict = if check.passed { "Passed" } else { "FAILED" };
        lines.push(format!("{verdict}: {}", check.message()));
    }
    lines.extend(report.all_notes().cloned());
    let seconds: Vec<_> = report
        .seconds
        .iter()
        .map(|(stage, seconds)| format!("{stage} {seconds:.2} s"))
        .collect();
    lines.push(format!(
        "Digest {}; {}.",
        report.digest(),
        seconds.join(", ")
    ));
    lines.join("\n")
}
