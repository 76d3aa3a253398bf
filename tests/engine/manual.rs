//! Every block of code in the README and the manual works as shown. One that nothing here knows how to try fails.

use crate::support::{PREDATOR_PREY, attempt, study};
use isocline::error::Error;
use isocline::study::{Files, Run, Study};
use isocline::work::{Task, run_inline};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Snippet {
    page: String,
    heading: String,
    is_first_under_heading: bool,
    language: String,
    code: String,
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = Path::new(ROOT)
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

fn snippets(page: &Path) -> Vec<Snippet> {
    let text = std::fs::read_to_string(page).unwrap();
    let mut snippets = Vec::<Snippet>::new();
    let mut lines = text.lines();
    let mut heading = "";
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            heading = line.trim_start_matches(['#', ' ']);
        } else if line.trim_start().starts_with("```") {
            let language = line.trim_start_matches([' ', '`']);
            let fence = line.strip_suffix(language).unwrap();
            snippets.push(Snippet {
                page: page.file_stem().unwrap().to_string_lossy().into(),
                heading: heading.into(),
                is_first_under_heading: snippets.last().is_none_or(|last| last.heading != heading),
                language: language.into(),
                code: lines
                    .by_ref()
                    .take_while(|line| *line != fence)
                    .map(|line| format!("{line}\n"))
                    .collect(),
            });
        }
    }
    snippets
}

/// A whole study must pass its checks. Any file that it names is the table shown before it.
fn run_study(text: &str, table: &str) -> Result<(), String> {
    let names = Study::file_names(text).map_err(|error| error.to_string())?;
    let files: Vec<_> = names
        .iter()
        .map(|name| (&name[..], table.as_bytes()))
        .collect();
    let report = attempt(text, &files).map_err(|error| error.to_string())?;
    report
        .checks
        .into_iter()
        .find(|check| !check.passed)
        .map_or(Ok(()), |check| Err(check.message()))
}

/// Settings alone may be a recipe that takes minutes, so they need only get a study of their kind under way.
fn start_with(settings: &str) -> Result<(), String> {
    let text = match settings.contains("[learn") {
        true => study(
            "x' = nn(x)",
            &format!("[data]\nmodel = \"x' = -x; x(0) = 1\"\nuntil = 2\n{settings}"),
        ),
        false => study(
            PREDATOR_PREY,
            &format!("[data]\ntext = \"x_amp,y_amp,period\\n0.9,0.5,35\"\n{settings}"),
        ),
    };
    let run = Run {
        text,
        files: Files::new(),
        all_checks: false,
    };
    let outcome = run_inline(async |context| {
        run.run(&context.within(Duration::from_millis(200), Error::stopped()))
            .await
    });
    outcome
        .err()
        .filter(|error| !error.is_stopped())
        .map_or(Ok(()), |error| Err(error.to_string()))
}

/// The command line is run. What builds or tests the project cannot be run from within a test, so `make` only plans it.
fn run_command(line: &str, scripts: &str) -> Result<(), String> {
    let words: Vec<_> = line.split('#').next().unwrap().split_whitespace().collect();
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual");
    let output = match words[..] {
        [] => return Ok(()),
        ["isocline", "run", source, "--out", _] => Command::new(env!("CARGO_BIN_EXE_isocline"))
            .args(["run", source, "--out"])
            .arg(out)
            .current_dir(ROOT)
            .output(),
        ["make", ..] => Command::new("make")
            .arg("--dry-run")
            .args(&words[1..])
            .current_dir(ROOT)
            .output(),
        ["node", "--test", test] if Path::new(ROOT).join(test).exists() => return Ok(()),
        ["cargo", "install", "--locked", "--path", "."] if scripts.contains("\"--path\"") => {
            return Ok(());
        }
        _ => return Err(format!("nothing runs `{line}`")),
    };
    let output = output.unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn every_snippet_works() {
    let scripts = ["tests/browser", "tests/release", "tests/interop"]
        .into_iter()
        .flat_map(|folder| files_in(folder, "js"));
    let scripts: String = scripts
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let pages = files_in("docs", "md")
        .into_iter()
        .chain([Path::new(ROOT).join("README.md")]);
    let mut table = String::new();
    let mut seen = std::collections::BTreeSet::new();
    for Snippet {
        page,
        heading,
        is_first_under_heading,
        language,
        code,
    } in pages.flat_map(|page| snippets(&page))
    {
        let in_browser = is_first_under_heading
            && scripts.contains(&format!("snippet(\"{page}\", \"{heading}\")"));
        let outcome = match &language[..] {
            _ if in_browser || seen.contains(&code) => Ok(()),
            "csv" => {
                table.clone_from(&code);
                isocline::data::screen("the table", code.as_bytes())
                    .map_err(|error| error.to_string())
            }
            "isocline" => run_study(&study(&code, "[simulate]"), ""),
            "toml" if code.contains("model = ") => run_study(&code, &table),
            "toml" => start_with(&code),
            "sh" => code
                .lines()
                .try_for_each(|line| run_command(line, &scripts)),
            _ => Err(format!(
                "no browser test asks for `snippet(\"{page}\", \"{heading}\")`"
            )),
        };
        assert_eq!(
            outcome,
            Ok(()),
            "the `{language}` block under \"{heading}\" in {page}.md"
        );
        seen.insert(code);
    }
    assert!(seen.len() >= 15);
}
