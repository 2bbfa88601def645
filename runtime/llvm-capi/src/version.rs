/// Changes only if a program that was built against an older header would stop working.
pub const STACKMAP_LLVM_ABI_VERSION: u32 = 1;
