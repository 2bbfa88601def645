//! Random programs print the same, traces included, however they are run.

use crate::generator::generate;
use crate::support::{MODES, run};

#[test]
fn every_mode_agrees_with_the_interpreter() {
    compare_modes("");
}

#[test]
fn every_mode_agrees_on_exceptions_lists_and_fibers() {
    compare_modes("--extended");
}

/// `LOX_SEEDS=100..900` runs others.
fn compare_modes(flags: &str) {
    let seeds = std::env::var("LOX_SEEDS").unwrap_or("0..2".into());
    let (first, end) = seeds.split_once("..").expect("LOX_SEEDS is a range");
    let modes = MODES.map(|mode| format!("{mode} {flags}"));
    let mut rounds = 0;
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let source = generate(seed, !flags.is_empty());
        let expected = run(&modes[0], &source);
        assert!(matches!(expected.code, Some(0 | 70)), "seed {seed}: {}", expected.errors);
        rounds += expected.output.matches("round").count();
        for mode in &modes[1..] {
            let actual = run(mode, &source);
            if actual != expected {
                let path = format!("{}/seed-{seed}{flags}.lox", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, source).unwrap();
                panic!(
                    "lox {mode} {path} differs, and ends with {:?}: {}",
                    actual.code, actual.errors
                );
            }
        }
    }
    assert!(rounds >= 20, "the programs fail before they are hot");
}
