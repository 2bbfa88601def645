//! The deopt benchmark.

fn main() {}
