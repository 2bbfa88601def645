//! The patching benchmark.

fn main() {}
