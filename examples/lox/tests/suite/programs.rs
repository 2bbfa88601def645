//! The programs in tests/programs do what their comments say, in every mode.

use std::path::Path;

use crate::expectations::{check, programs};
use crate::support::{MODES, lox};

fn check_all(directory: &str, flags: &str) {
    let programs =
        programs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(directory))
            .unwrap();
    assert!(!programs.is_empty());
    for program in programs {
        for mode in MODES {
            let mode = format!("{mode} {flags}");
            check(lox(&mode), &program).unwrap_or_else(|problem| panic!("lox {mode} {problem}"));
        }
    }
}

#[test]
fn the_language_is_the_same_in_every_mode() {
    check_all("language", "");
}

#[test]
fn compile_errors_are_all_reported() {
    check_all("errors", "");
}

#[test]
fn programs_survive_changing_tier() {
    check_all("tiers", "");
}

#[test]
fn the_extensions_are_the_same_in_every_mode() {
    check_all("extended", "--extended");
}
