#![allow(dead_code, reason = "each test crate uses a part")]

pub mod exercise;
pub mod writer;

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

/// A committed file that `tests/fixtures/remake` made.
pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixtures().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The contents of every fixture that has one of these extensions.
pub fn fixtures_of_type(extensions: &[&str]) -> Vec<Vec<u8>> {
    let entries = fixtures().read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.rsplit_once('.').is_some_and(|(_, end)| extensions.contains(&end)));
    names.sort();
    assert!(!names.is_empty());
    names.iter().map(|name| fixture(name)).collect()
}

fn fixtures() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "fixtures"].iter().collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}
