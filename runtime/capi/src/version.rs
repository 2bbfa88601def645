/// The version of the ABI, and the number in the shared library's name. Releases only add to it.
pub const STACKMAP_ABI_VERSION: u32 = 1;
