//! The runtime's source, against what C is told of it.

#[path = "../../src/wording.rs"]
mod wording;

use std::fs;
use std::path::Path;

use crate::support::{CRATE, header};

/// The files of a folder, without their comments and unit tests.
fn code_in(folder: &Path) -> String {
    let read = |path: &Path| {
        if path.is_dir() {
            return code_in(path);
        }
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        code.filter(|line| !line.trim_start().starts_with("//")).flat_map(|it| [it, "\n"]).collect()
    };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

fn runtime_source() -> String {
    code_in(&Path::new(CRATE).join("../src"))
}

fn backquoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|other| other == word)
}

#[test]
fn each_rust_item_in_a_message_becomes_something_in_the_header() {
    let (source, header) = (runtime_source().replace("\\\n", ""), header());
    let mut reworded = 0;
    for line in source.lines().filter(|line| line.contains('`') && !line.contains(".expect(")) {
        // An abort does not pass through this library, and so gives both names.
        let in_c = line.split_once("(in C,").map_or(line, |(_, in_c)| in_c);
        for name in backquoted(&wording::in_terms_of_c(in_c.into())) {
            let is_a_type = name.starts_with(char::is_uppercase) && name != name.to_uppercase();
            assert!(!is_a_type, "src/wording.rs needs a C name for `{name}` in: {line}");
            if name.to_lowercase().starts_with("stackmap_") {
                assert!(name.split('.').all(|part| has_word(&header, part)), "C has no `{name}`");
                reworded += 1;
            }
        }
    }
    assert!(reworded >= 20, "the source was misread");
}

fn snake_case(name: &str) -> String {
    let piece = |c: char| if c.is_uppercase() { format!("_{c}") } else { c.into() };
    String::from_iter(name.chars().map(piece)).to_lowercase()
}

/// Each public method, with its type.
fn methods(source: &str) -> Vec<(&str, &str)> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut methods = Vec::new();
    let mut ty = "";
    for line in source.lines() {
        if line.starts_with("impl") {
            let last = line.trim_end_matches([' ', '{']).rsplit(' ').next().unwrap();
            ty = last.split(|c| !is_in_name(c)).next().unwrap();
        } else if line.starts_with("    pub ")
            && let Some((_, rest)) = line.split_once(" fn ")
        {
            methods.push((ty, rest.split(|c| !is_in_name(c)).next().unwrap()));
        }
    }
    methods
}

#[test]
fn each_method_has_its_name_in_c_or_is_listed_in_the_manual() {
    let (source, header) = (runtime_source(), header());
    let manual = fs::read_to_string(format!("{CRATE}/../../docs/c-api.md")).unwrap();
    let section = manual.split_once("\n## Names\n").unwrap().1.split("\n## ").next().unwrap();
    let rows = Vec::from_iter(section.lines().filter(|line| line.starts_with('|')));
    let is_listed = |ty: &str, method: &str| {
        rows.iter().any(|row| {
            let names = Vec::from_iter(backquoted(row.split('|').nth(1).unwrap()));
            let has_the_type = names.iter().any(|name| name.starts_with(&format!("{ty}::")));
            let has_the_method = names.iter().any(|name| name.rsplit("::").next() == Some(method));
            names.contains(&ty) || has_the_type && has_the_method
        })
    };
    let mut methods = methods(&source);
    assert!(methods.len() > 100, "the source was misread");
    methods.retain(|&(ty, method)| {
        !header.contains(&format!("stackmap{}_{method}(", snake_case(ty))) && !is_listed(ty, method)
    });
    assert!(methods.is_empty(), "add these to C, or to Names in docs/c-api.md: {methods:?}");

    let c_names = backquoted(section).filter(|name| name.to_lowercase().starts_with("stackmap_"));
    for name in c_names {
        assert!(has_word(&header, name), "the manual names `{name}`, which C does not have");
    }
}
