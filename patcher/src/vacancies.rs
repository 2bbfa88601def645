//! The keys that mark a vacant entry of a table or its front, where they are never looked for.
//!
//! A probe has too few registers to keep the key that it hashed, and reads it again. So these are
//! keys that no word is likely to be changed to in between, as it might be to zero.

/// Their probes start at the first slot, and meet an empty one before the last home.
pub(crate) const FIRST_KEY_32: u32 = 0x144c_bc89;
pub(crate) const FIRST_KEY_64: u64 = 0xf1de_83e1_9937_733d;
/// These have the largest hash, so their probes start at the last home.
pub(crate) const LAST_KEY_32: u32 = 0xebb3_4377;
pub(crate) const LAST_KEY_64: u64 = 0x66c8_8cc3 << 32;
