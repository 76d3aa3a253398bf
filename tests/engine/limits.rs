//! Past each limit the command line refuses by name, within a cap on its memory and its CPU time.

use crate::support::study;
use std::path::Path;
use std::process::Command;

const DECAY: &str = "x' = -k*x; x(0) = 10; k ~ uniform(0, 2); observe y ~ normal(x, 0.3)";
const NOISY: &str =
    "x' = -k*x + w; w = noise(); x(0) = 10; k ~ uniform(0, 2); observe y ~ normal(x, 0.3)";
const DATA: &str = "[data]\ntext = \"t,y\\n0,9\\n5,1\"\n[infer]";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

/// `figure` is the limit as both the refusal and the manual give it.
#[track_caller]
fn refuses(folder: &Path, source: &str, figure: &str) {
    let capped = "ulimit -v 800000; ulimit -t 10; exec \"$0\" run \"$1\" --workers 1";
    let mut command = Command::new("bash");
    let output = command
        .args(["-c", capped, env!("CARGO_BIN_EXE_isocline"), source])
        .current_dir(folder)
        .output()
        .unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && error.contains(figure),
        "{figure}: {}, {error}",
        output.status
    );
    assert!(
        include_str!("../../docs/limits.md").contains(figure),
        "the manual lacks {figure}"
    );
}

fn folder(name: &str) -> std::path::PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn models_and_work_past_a_limit() {
    let powers = lines(120, |at| {
        format!("a{}={}a{at}{}", at + 1, "(".repeat(100), ")^15".repeat(100))
    });
    let unknowns = |count| lines(count, |at| format!("a{at} ~ normal(0, 1)"));
    let walks = lines(11, |at| {
        format!("b{at} = random_walk(0, sd = 1, every = 1)")
    });
    let tangled = lines(256, |at| format!("+a{at}{}", "+x".repeat(90))).replace('\n', "");
    let long = "[data]\nuntil = 5\nevery = 0.001\n[infer]";
    let cases = [
        (study(&"#".repeat(66_000), ""), "64 KB"),
        (
            study(&format!("a = {}1{}", "(".repeat(129), ")".repeat(129)), ""),
            "128",
        ),
        (
            study(
                &format!("a0' = 1; a0(0) = 0\n{powers}\nobserve y = change(a120)"),
                "",
            ),
            "100,000 operations",
        ),
        (
            study(&lines(65, |at| format!("x{at}' = 1")), ""),
            "64 states",
        ),
        (study(&walks, "[simulate]\nuntil = 500"), "5,000 unknowns"),
        (
            study("x' = nn(x, hidden = [710, 710])", "[learn]"),
            "500,000 weights",
        ),
        (
            study(NOISY, &format!("{DATA}\nflow.hidden = [1024, 1024]")),
            "500,000",
        ),
        (
            study(NOISY, "[solver]\nstep = 1e-9\n[simulate]\nuntil = 10"),
            "1e8",
        ),
        (
            study(NOISY, &format!("[solver]\nstep = 1e-9\n{DATA}")),
            "1e8",
        ),
        (
            study(NOISY, &format!("{DATA}\nsimulations = 1000001")),
            "1,000,000",
        ),
        (
            study(DECAY, &format!("{DATA}\ndraws = 1000001")),
            "1,000,000",
        ),
        (study(DECAY, "[simulate]\ngrid = 1e-9"), "1,000,000"),
        (
            study(DECAY, "[simulate]\nuntil = 1e9\nevery = 1"),
            "1,000,000",
        ),
        (
            study(NOISY, &format!("{long}\nsimulations = 1000000")),
            "1 GB",
        ),
        (
            study(NOISY, &format!("{long}\nsimulations = 100000\nrounds = 20")),
            "1 GB",
        ),
        (
            study(
                &format!(
                    "x' = 0{tangled}; x(0) = 1; observe y ~ normal(x, 1)\n{}",
                    unknowns(256)
                ),
                DATA,
            ),
            "1 GB",
        ),
        (
            study(
                "y' = nn(y, hidden = [700, 700])",
                "[data]\nmodel = \"y' = -y; y(0) = 1\"\nuntil = 5\n[learn]",
            ),
            "1 GB",
        ),
        (
            study(
                DECAY,
                &format!("[sweep]\nvary.seed = {:?}", Vec::from_iter(0..10_001)),
            ),
            "10,000 cases",
        ),
        (
            study(
                &format!("{DECAY} #{}", "a".repeat(60_000)),
                "[sweep]\nrepeats = 1000",
            ),
            "50 MB",
        ),
    ];
    let folder = folder("limits-of-work");
    for (text, figure) in cases {
        std::fs::write(folder.join("study.toml"), text).unwrap();
        refuses(&folder, "study.toml", figure);
    }
}

#[test]
fn files_and_links_past_a_limit() {
    let folder = folder("limits-of-files");
    std::fs::write(
        folder.join("study.toml"),
        study(DECAY, "[data]\nfile = 'a.csv'\n[infer]"),
    )
    .unwrap();
    let files = [
        (
            format!("t,y\n{}", "0,1\n".repeat(1_000_001)),
            "1,000,000 rows",
        ),
        (
            format!("t,y{}\n0,1{}\n", ",a".repeat(255), ",1".repeat(255)),
            "256 columns",
        ),
        (
            format!("t,y,a,b,c,d\n{}", "0,1,1,1,1,1\n".repeat(840_000)),
            "5,000,000 cells",
        ),
    ];
    for (file, figure) in files {
        std::fs::write(folder.join("a.csv"), file).unwrap();
        refuses(&folder, "study.toml", figure);
    }
    std::fs::File::create(folder.join("a.csv"))
        .unwrap()
        .set_len(3_000_000_000)
        .unwrap();
    refuses(&folder, "study.toml", "50 MB");
    refuses(&folder, "a.csv", "50 MB");
    std::fs::remove_file(folder.join("a.csv")).unwrap();

    use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
    let body = URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(
        &vec![0; 20_000_000],
        6,
    ));
    let checksum = xxhash_rust::xxh3::xxh3_64(body.as_bytes()) as u32;
    refuses(
        &folder,
        &format!("v1.{}.{body}.{checksum:08x}", body.len()),
        "2 MB",
    );
    refuses(&folder, "v1.262145.AAAA", "256 KB");
}
