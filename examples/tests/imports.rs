//! The top-level modules of a crate form layers: none imports from one that leads back to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// What each top-level module imports from.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// A file without its comments and unit tests, which may name anything.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    code.lines().flat_map(|line| line.split("//").next()).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of the path that `text` starts with, or of each path in its braces.
fn first_names(text: &str) -> Vec<&str> {
    let Some(list) = text.strip_prefix('{') else { return words(text).take(1).collect() };
    let mut names = Vec::new();
    let mut item_start = 0;
    let mut depth = 1;
    for (at, character) in list.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        let ends_item = depth == 0 || depth == 1 && character == ',';
        if ends_item {
            names.extend(words(&list[item_start..at]).next());
            item_start = at;
        }
        if depth == 0 {
            break;
        }
    }
    names
}

/// The module from which each name in the crate's root comes.
fn origins<'a>(root: &'a str, modules: &'a BTreeSet<String>) -> BTreeMap<&'a str, &'a str> {
    let mut origins = BTreeMap::new();
    for declaration in root.split("use ").skip(1) {
        let path = declaration.split(';').next().unwrap();
        let mut names = words(path).skip_while(|&name| name == "crate");
        if let Some(module) = names.next().filter(|&name| modules.contains(name)) {
            origins.extend(names.map(|name| (name, module)));
        }
    }
    origins.extend(modules.iter().map(|module| (module.as_str(), module.as_str())));
    origins
}

fn imports_of(root_file: &Path) -> Imports {
    let folder = root_file.parent().unwrap();
    let module_path = |file: &Path| {
        let path = file.strip_prefix(folder).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
        Vec::from_iter(parts.filter(|part| part != "mod"))
    };
    let mut files = rust_files(folder);
    files.retain(|file| file != root_file && !module_path(file).contains(&"tests".into()));
    let modules = files.iter().map(|file| module_path(file).remove(0)).collect();
    let root = code_of(root_file);
    let origins = origins(&root, &modules);

    let mut imports = Imports::new();
    for file in &files {
        let (path, code) = (module_path(file), code_of(file));
        let module = &path[0];
        let ways_to_the_root = ["crate::".to_owned(), "super::".repeat(path.len())];
        let paths = ways_to_the_root.iter().flat_map(|way| code.split(way).skip(1));
        let sources = paths.flat_map(first_names).filter_map(|name| origins.get(name));
        let others = sources.filter(|&source| source != module).map(|source| source.to_string());
        imports.entry(module.clone()).or_default().extend(others);
    }
    imports
}

/// The modules that remain once those at the bottom and the top have been peeled off in turn.
fn in_cycles(mut imports: Imports) -> Imports {
    loop {
        let imported = BTreeSet::from_iter(imports.values().flatten().cloned());
        let is_outermost =
            |module: &&String| imports[*module].is_empty() || !imported.contains(*module);
        let Some(module) = imports.keys().find(is_outermost).cloned() else { return imports };
        imports.remove(&module);
        for sources in imports.values_mut() {
            sources.remove(&module);
        }
    }
}

#[track_caller]
fn assert_layered(root_file: &str) {
    let imports = imports_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root_file));
    assert!(imports.values().flatten().count() > 10, "the sources were misread: {imports:?}");
    let cycles = in_cycles(imports);
    assert!(cycles.is_empty(), "these modules import each other: {cycles:#?}");
}

#[test]
fn lox_has_no_import_cycle() {
    assert_layered("lox/src/main.rs");
}

#[test]
fn the_patcher_has_no_import_cycle() {
    assert_layered("../patcher/src/lib.rs");
}

#[test]
fn a_cycle_is_found_through_lists_reexports_and_super() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("c")).unwrap();
    for (name, code) in [
        ("lib.rs", "pub use b::{Other, Thing};"),
        ("a.rs", "use crate::{bottom::{One, Two}, Thing};"),
        ("b.rs", "fn f() { crate::c::g() } // crate::top"),
        ("c/inner.rs", "use super::super::a::A;"),
        ("bottom.rs", ""),
        ("top.rs", "use super::a;"),
    ] {
        fs::write(folder.path().join(name), code).unwrap();
    }
    let cycles = in_cycles(imports_of(&folder.path().join("lib.rs")));
    assert_eq!(format!("{cycles:?}"), r#"{"a": {"b"}, "b": {"c"}, "c": {"a"}}"#);
}

#[test]
fn the_runtime_has_no_import_cycle() {
    assert_layered("../runtime/src/lib.rs");
}
