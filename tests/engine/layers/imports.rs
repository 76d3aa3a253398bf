//! Which file imports which, read from the sources' text.

use std::collections::{BTreeMap, BTreeSet};

/// A module's path, or an item's. It begins at `src/`, also in a program that has a `main.rs` of its own.
pub type Name = Vec<String>;

/// What one file says of other modules, with each path as it is written.
#[derive(Default)]
struct Module {
    /// What `crate` means here.
    root: Name,
    paths: Vec<Name>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, Name>,
    /// The modules that it declares. One that has a `#[path]` lies in another folder, and is not followed.
    children: BTreeSet<String>,
}

pub struct Modules(BTreeMap<Name, Module>);

impl Modules {
    /// Reads files by their paths under `src/`. Their tests may import anything.
    pub fn read(files: &[(String, String)]) -> Self {
        let mut modules = BTreeMap::new();
        for (path, text) in files {
            let mut name: Name = path
                .trim_end_matches(".rs")
                .split('/')
                .map(String::from)
                .collect();
            name.pop_if(|last| ["mod", "main", "lib"].contains(&last.as_str()));
            if name.iter().any(|part| part == "tests") {
                continue;
            }
            let mut module = Module::read(text);
            let program = name.first().filter(|folder| {
                let main = format!("{folder}/main.rs");
                files.iter().any(|(path, _)| *path == main)
            });
            module.root.extend(program.cloned());
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// Each module with each other that defines something which it names.
    pub fn imports(&self) -> BTreeSet<(Name, Name)> {
        let mut imports = BTreeSet::new();
        for (name, module) in &self.0 {
            let homes = module.paths.iter().filter_map(|path| self.home(name, path));
            imports.extend(
                homes
                    .filter(|home| home != name)
                    .map(|home| (name.clone(), home)),
            );
        }
        imports
    }

    /// The module that defines what a path means in the module `from`, behind any re-exports.
    fn home(&self, from: &Name, path: &[String]) -> Option<Name> {
        let mut place = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let module = self.0.get(&place)?;
            let child = [place.as_slice(), std::slice::from_ref(segment)].concat();
            let alias = module
                .aliases
                .get(segment)
                .filter(|alias| alias[0] != *segment);
            match segment.as_str() {
                "self" => {}
                "crate" => place.clone_from(&module.root),
                "super" => drop(place.pop()),
                _ if module.children.contains(segment) || self.0.contains_key(&child) => {
                    place = child
                }
                _ => {
                    let Some(alias) = alias else {
                        return Some(place);
                    };
                    return self.home(&place, &[alias, &path[index + 1..]].concat());
                }
            }
        }
        // Naming a module imports nothing until one of its items is named.
        None
    }
}

impl Module {
    fn read(text: &str) -> Self {
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let tokens = tokens(code);
        let mut rest = tokens.as_slice();
        let mut module = Self::default();
        while !rest.is_empty() {
            match rest {
                ["use", tree @ ..] if tree[0] != "<" => rest = module.read_use(tree, Name::new()),
                ["mod", child, ";", after @ ..] => {
                    module.children.insert(child.to_string());
                    rest = after;
                }
                [_, "::", ..] => {
                    let path;
                    (path, rest) = read_path(rest);
                    module.paths.push(path);
                }
                _ => rest = &rest[1..],
            }
        }
        module
    }

    /// Reads one tree of a `use`, and returns the tokens after it.
    fn read_use<'a>(&mut self, tokens: &'a [&'a str], prefix: Name) -> &'a [&'a str] {
        let (own, mut rest) = read_path(tokens);
        let mut path = [prefix, own].concat();
        if path.pop_if(|last| last == "{").is_some() {
            while rest[0] != "}" {
                rest = self.read_use(rest, path.clone());
                rest = rest.strip_prefix(&[","]).unwrap_or(rest);
            }
            return &rest[1..];
        }
        path.pop_if(|last| last == "self");
        let mut alias = path.last().unwrap().clone();
        if let ["as", renamed, after @ ..] = rest {
            alias = renamed.to_string();
            rest = after;
        }
        self.aliases.insert(alias, path.clone());
        self.paths.push(path);
        rest
    }
}

/// The tokens that `::` joins, and those after them.
fn read_path<'a>(mut tokens: &'a [&'a str]) -> (Name, &'a [&'a str]) {
    let mut path = Name::new();
    while let [segment, "::", rest @ ..] = tokens {
        path.push(segment.to_string());
        tokens = rest;
    }
    path.push(tokens[0].to_string());
    (path, &tokens[1..])
}

/// Words and punctuation, without comments and strings.
fn tokens(mut code: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        if let Some(length) = unread_length(code) {
            code = &code[length..];
            continue;
        }
        let length = if is_word(first) {
            code.find(|letter| !is_word(letter)).unwrap_or(code.len())
        } else if code.starts_with("::") {
            "::".len()
        } else {
            first.len_utf8()
        };
        if !first.is_whitespace() {
            tokens.push(&code[..length]);
        }
        code = &code[length..];
    }
    tokens
}

/// The length of the comment, the string or the quoted quotation mark that the code begins with.
fn unread_length(code: &str) -> Option<usize> {
    for (open, close) in [("//", "\n"), ("r#\"", "\"#"), ("r\"", "\""), ("'\"", "'")] {
        if let Some(inside) = code.strip_prefix(open) {
            return Some(open.len() + inside.find(close)? + close.len());
        }
    }
    let mut letters = code.strip_prefix('"')?.char_indices();
    loop {
        match letters.next()? {
            (_, '\\') => drop(letters.next()),
            (inside, '"') => return Some(inside + "\"\"".len()),
            _ => {}
        }
    }
}
