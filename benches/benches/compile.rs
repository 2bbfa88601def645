//! The compile benchmark.

fn main() {}
