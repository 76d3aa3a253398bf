//! No folder has entries that import each other in a circle. An entry is a file, or a folder with all that it holds.

use super::imports::{Modules, Name};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

/// The entries of one folder, each with those that it imports.
type Graph = BTreeMap<String, BTreeSet<String>>;

fn graphs(files: &[(String, String)]) -> BTreeMap<String, Graph> {
    let mut graphs: BTreeMap<String, Graph> = BTreeMap::new();
    for (importer, imported) in Modules::read(files).imports() {
        let depth = importer
            .iter()
            .zip(&imported)
            .take_while(|(a, b)| a == b)
            .count();
        let entry = |name: &Name| name.get(depth).map_or("mod", String::as_str).to_owned();
        let graph = graphs.entry(importer[..depth].join("/")).or_default();
        graph
            .entry(entry(&importer))
            .or_default()
            .insert(entry(&imported));
    }
    graphs
}

fn shortest_circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut routes = VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(route) = routes.pop_front() {
        for next in graph.get(route[route.len() - 1]).into_iter().flatten() {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([route.as_slice(), &[next]].concat());
            }
        }
    }
    None
}

/// The shortest circle through each entry, as `folder/: a -> b -> a`.
fn circles(files: &[(String, String)]) -> Vec<String> {
    let mut found = BTreeSet::new();
    for (folder, graph) in graphs(files) {
        for mut circle in graph
            .keys()
            .filter_map(|start| shortest_circle(&graph, start))
        {
            let first = (0..circle.len()).min_by_key(|&index| circle[index]);
            circle.rotate_left(first.unwrap());
            found.insert(format!(
                "{folder}/: {} -> {}",
                circle.join(" -> "),
                circle[0]
            ));
        }
    }
    found.into_iter().collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let files = super::sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
    assert!(Modules::read(&files).imports().len() > files.len());
    let found = circles(&files);
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

/// The circles in a folder `f` that has these files, and a `b/c.rs` that imports `a.rs`.
#[track_caller]
fn check(mod_rs: &str, a_rs: &str, expected: &[&str]) {
    let files = [
        ("lib.rs", "mod f;"),
        ("f/mod.rs", mod_rs),
        ("f/a.rs", a_rs),
        ("f/b/mod.rs", "mod c; pub use c::C;"),
        ("f/b/c.rs", "use super::super::a::A; pub struct C;"),
    ];
    assert_eq!(
        circles(&files.map(|(path, text)| (path.into(), text.into()))),
        expected
    );
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circle = ["f/: a -> b -> a"];
    check("", "use super::b::C;", &circle);
    check("", "use crate::f::{b::{self, C as D},};", &circle);
    check("", "use super::b; fn f(_: b::C) {}", &circle);
    check("", "fn f() { g('\"', crate::f::b::C::new(\"\")) }", &circle);
    check("pub use b::C as D;", "use super::D;", &circle);
    check(
        "use a::A; struct M(A);",
        "use super::M;",
        &["f/: a -> mod -> a"],
    );
    check(
        "struct M(b::C);",
        "use super::*;",
        &["f/: a -> mod -> b -> a"],
    );
}

#[test]
fn re_exports_comments_strings_and_tests_make_no_circle() {
    check(
        "#[path = \"../w.rs\"] mod w; use a::A;",
        "use super::w::W;",
        &[],
    );
    check("pub use a::A; pub use b::C;", "use std::fmt;", &[]);
    check(
        "",
        "// super::b::C\nconst S: &str = \"\\\" super::b::C\";",
        &[],
    );
    check("", "#[cfg(test)]\nmod tests { use crate::f::b::C; }", &[]);
}
