//! The walk benchmark.

fn main() {}
