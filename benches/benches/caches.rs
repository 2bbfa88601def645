//! The caches benchmark.

fn main() {}
