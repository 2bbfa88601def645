//! Inline caches, exact GC roots and deoptimization for code compiled by LLVM.
