//! Feeds a reader seeded inputs, and fails if one panics, hangs or takes too much memory.
//!
//! Time is the process's CPU time, so a busy machine is not taken for a hang. Each input is written to a file before it
//! is read, which leaves it there even if the process is killed.

use cpu_time::{ProcessTime, ThreadTime};
use isocline::math::{Rng, Seed};
use isocline::work::meter;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// An input that keeps its reader this long without a pause is a fault. After `HANG`, the reader is not waited for.
const SLOW: Duration = Duration::from_secs(5);
const HANG: Duration = Duration::from_secs(60);
const MOST_BYTES: u64 = 1_000_000_000;

#[global_allocator]
static ALLOCATOR: meter::Metered = meter::Metered;

thread_local! {
    /// Where this thread last panicked.
    static PANICKED: RefCell<String> = RefCell::default();
}

/// Tries `quick` inputs, or as many as fit in `FUZZ_SECONDS`. `read` says whether it accepted its input.
pub fn fuzz(
    name: &str,
    quick: usize,
    make: impl Fn(&mut Rng) -> Vec<u8>,
    read: impl Fn(&[u8], &mut Rng) -> bool,
) {
    let setting = |name| {
        std::env::var(name)
            .ok()
            .map(|value| value.parse::<u64>().expect("a whole number"))
    };
    let seed = setting("FUZZ_SEED").unwrap_or(1);
    let seconds = setting("FUZZ_SECONDS");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
    std::fs::create_dir_all(&folder).unwrap();
    let latest = folder.join(format!("{name}-{seed}-latest"));
    let mut file = File::create(&latest).unwrap();
    let heartbeat = watchdog(latest);
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        PANICKED.set(
            panic
                .location()
                .map(ToString::to_string)
                .unwrap_or_default(),
        );
    }));

    let began = ThreadTime::now();
    let mut cases = 0;
    let mut accepted = 0;
    let mut faults = BTreeMap::new();
    while seconds.map_or(cases < quick, |seconds| began.elapsed().as_secs() < seconds) {
        let rng = &mut Seed(seed).stage(name).item(cases).rng();
        let input = make(rng);
        file.rewind()
            .and_then(|()| file.write_all(&input))
            .and_then(|()| file.set_len(input.len() as u64))
            .unwrap();
        meter::reset();
        let started = ThreadTime::now();
        let fault = match catch_unwind(AssertUnwindSafe(|| {
            accepted += usize::from(read(&input, rng))
        })) {
            Err(_) => Some(format!("a panic at {}", PANICKED.take())),
            Ok(()) if meter::peak() > MOST_BYTES => {
                Some(format!("{} MB", meter::peak() / 1_000_000))
            }
            Ok(()) => Some(started.elapsed())
                .filter(|time| *time > SLOW)
                .map(|time| format!("{time:.1?}")),
        };
        if let Some(fault) = fault.filter(|fault| !faults.contains_key(fault)) {
            let kept = folder.join(format!("{name}-{seed}-{cases}"));
            std::fs::write(&kept, input).unwrap();
            println!("{fault}: {}", kept.display());
            faults.insert(fault, kept);
        }
        heartbeat.send(()).unwrap();
        cases += 1;
    }
    println!(
        "{name}: {cases} inputs in {:.0?} of CPU time, of which {accepted} were accepted",
        began.elapsed()
    );
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(
        (cases / 50..cases * 49 / 50).contains(&accepted),
        "one outcome is hardly tested"
    );
}

/// Ends the process once the heartbeats stop.
fn watchdog(input: PathBuf) -> Sender<()> {
    let (heartbeat, heartbeats) = channel();
    std::thread::spawn(move || {
        let mut last = ProcessTime::now();
        loop {
            std::thread::sleep(Duration::from_secs(1));
            match heartbeats.recv_timeout(Duration::ZERO) {
                Ok(()) => {
                    heartbeats.try_iter().for_each(drop);
                    last = ProcessTime::now();
                }
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) if last.elapsed() > HANG => {
                    // Not `eprintln`, whose output the test runner would hold back.
                    _ = writeln!(std::io::stderr(), "A hang: {}", input.display());
                    std::process::exit(1);
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    });
    heartbeat
}
