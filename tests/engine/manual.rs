//! The models and studies that the manual shows must work as shown.

use crate::support::attempt;
use isocline::model::Model;
use std::path::Path;

#[test]
fn every_model_parses_and_every_whole_study_passes_its_checks() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut seen = 0;
    for page in pages.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|kind| kind == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for (language, snippet) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            let is_whole = snippet.contains("model = \"\"\"") && !snippet.contains("file =");
            let failures = match language {
                "isocline" => Model::parse(snippet).map(|_| Vec::new()),
                "toml" if is_whole => attempt(snippet, &[])
                    .map(|report| report.checks.into_iter().filter(|check| !check.passed).collect()),
                _ => continue,
            };
            assert_eq!(failures, Ok(Vec::new()), "{}", page.display());
            seen += 1;
        }
    }
    assert!(seen >= 5);
}
