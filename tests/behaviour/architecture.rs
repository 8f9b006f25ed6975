//! The top-level modules of each crate depend on one another in one direction only.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// The modules that each module names.
type Graph = BTreeMap<String, BTreeSet<String>>;

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// A file without its comments and unit tests.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap_or_default();
    let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that follows `prefix`, alone or in braces.
fn names_after(code: &str, prefix: &str) -> Vec<String> {
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        names.extend(words(rest).next());
        let mut depth = 0;
        for (at, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, ',') => {
                    let next = rest[at + 1..].trim_start();
                    names.extend(words(next).next().filter(|word| next.starts_with(word)));
                }
                _ => {}
            }
        }
    }
    names.into_iter().map(str::to_owned).collect()
}

/// The names at the root of the crate that `path` uses. `super` is the root for a module's own file.
fn root_names(path: &Path, is_top_level: bool) -> Vec<String> {
    if path.is_dir() {
        let inside = |it: &PathBuf| root_names(it, is_top_level && it.ends_with("mod.rs"));
        return entries(path).iter().flat_map(inside).collect();
    }
    let prefixes = if is_top_level { &["crate::", "super::"][..] } else { &["crate::"] };
    prefixes.iter().flat_map(|prefix| names_after(&code(path), prefix)).collect()
}

/// The module behind each name that the root of a crate re-exports.
fn re_exports(source: &Path) -> BTreeMap<String, String> {
    let uses = |code: String| -> Vec<String> {
        code.replace("pub(crate) use ", "pub use ")
            .split("pub use ")
            .skip(1)
            .filter_map(|it| Some(it.split_once(';')?.0.to_owned()))
            .collect()
    };
    let mut owners = BTreeMap::new();
    for path in uses(code(&source.join("lib.rs"))) {
        let Some((module, names)) = path.split_once("::") else { continue };
        let names = match names {
            "*" => uses(code(&source.join(module).join("mod.rs"))).join(" "),
            listed => listed.to_owned(),
        };
        owners.extend(words(&names).map(|name| (name.to_owned(), module.to_owned())));
    }
    owners
}

fn graph(source: &Path) -> Graph {
    let name = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
    let mut modules = entries(source);
    modules.retain(|path| !["lib", "main"].contains(&&*name(path)));
    let mut owners = re_exports(source);
    owners.retain(|_, owner| modules.iter().any(|path| name(path) == *owner));
    owners.extend(modules.iter().map(|path| (name(path), name(path))));
    let mut graph = Graph::new();
    for path in &modules {
        let used = root_names(path, true).into_iter().filter_map(|it| owners.get(&it).cloned());
        graph.entry(name(path)).or_default().extend(used.filter(|it| *it != name(path)));
    }
    graph
}

/// What is left once every module that depends on none of the rest has been taken away.
fn cycles(mut graph: Graph) -> Graph {
    while let Some(leaf) = graph.iter().find(|(_, used)| used.is_empty()).map(|it| it.0.clone()) {
        graph.remove(&leaf);
        graph.values_mut().for_each(|used| used.retain(|it| *it != leaf));
    }
    graph
}

#[test]
fn no_crate_has_a_cycle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(graph(&root.join("serdes/src"))["engine"].contains("model"));
    for source in entries(root).iter().map(|it| it.join("src")).chain([root.join("src")]) {
        assert_eq!(cycles(graph(&source)), Graph::new(), "in {}", source.display());
    }
}

#[test]
fn a_cycle_through_a_re_export_is_found() {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("lib.rs", "pub use error::{Error, Result};"),
        ("error.rs", "use crate::{model::Rule, rules::{Action, Status}};"),
        ("rules.rs", "fn run() -> crate::Result<()> {}"),
        ("model.rs", "// See crate::rules."),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    assert_eq!(Vec::from_iter(cycles(graph(folder.path())).into_keys()), ["error", "rules"]);
}
