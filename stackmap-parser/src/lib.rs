//! A validating, allocation-free reader for LLVM stack maps.
