//! Imports run one way: down the table of the code map, and never in a circle within a folder.

mod circles;
mod imports;

use std::path::Path;

/// Each Rust file at or under `entry`, as its path from `root` and its text.
fn sources(root: &Path, entry: impl AsRef<Path>) -> Vec<(String, String)> {
    let entry = entry.as_ref();
    let path = root.join(entry);
    if let Ok(children) = path.read_dir() {
        return children
            .flat_map(|child| sources(root, entry.join(child.unwrap().file_name())))
            .collect();
    }
    if path.extension().is_some_and(|ending| ending != "rs") {
        return Vec::new();
    }
    let name = entry.to_string_lossy().replace('\\', "/");
    vec![(name, std::fs::read_to_string(path).unwrap())]
}

#[test]
fn each_module_imports_only_from_the_rows_below_it() {
    let map = include_str!("../../docs/code-map.md");
    let rows = map
        .lines()
        .skip_while(|line| !line.starts_with("| `page/`"))
        .take_while(|line| line.starts_with('|'));
    let rows: Vec<Vec<_>> = rows
        .map(|row| {
            row.split('|')
                .nth(1)
                .unwrap()
                .split('`')
                .skip(1)
                .step_by(2)
                .collect()
        })
        .collect();
    let module = |entry: &'static str| entry.trim_end_matches(".rs").trim_end_matches('/');
    let mut imports = 0;
    for (depth, entry) in rows
        .iter()
        .enumerate()
        .skip(1)
        .flat_map(|(depth, row)| row.iter().map(move |entry| (depth, *entry)))
    {
        for (_, text) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), entry) {
            for path in text.split("crate::").skip(1) {
                let used = if path.starts_with('{') {
                    path.split('}').next()
                } else {
                    path.split([':', ';', '(', ' ']).next()
                };
                let words: Vec<_> = used
                    .unwrap()
                    .split(|letter: char| !letter.is_alphanumeric())
                    .collect();
                let above = rows[..=depth]
                    .iter()
                    .flatten()
                    .find(|other| **other != entry && words.contains(&module(other)));
                assert_eq!(above, None, "{entry} imports from its own row or one above");
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}
