//! Inspects and checks the LLVM stack maps in a file.
