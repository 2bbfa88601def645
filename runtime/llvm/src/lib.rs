//! Emits, checks, rewrites and compiles LLVM IR that has stack maps.
