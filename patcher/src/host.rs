//! Single instructions and small fixed sequences for the host's architecture.

use crate::encode::{Code, Host, Isa};

/// The length of a direct call or jump.
pub const BRANCH: usize = Host::BRANCH;
/// How far a direct call or jump reaches.
pub const REACH: usize = Host::REACH;
/// How far code reaches its data.
pub const DATA_REACH: usize = (1 << 31) - (1 << 16);
/// The most bytes that [`thunk`] or [`jump_through`] gives.
pub const THUNK: usize = 32;

fn encode(at: usize, emit: impl FnOnce(&mut Code)) -> Vec<u8> {
    let mut code = Code::default();
    emit(code.restart(at));
    code.bytes
}

/// Whether a DWARF number names a general register.
pub fn is_general(register: u16) -> bool {
    Host::is_general(register)
}

/// A direct call, for the address `at`, to a `target` within [`REACH`].
pub fn call(at: usize, target: usize) -> Vec<u8> {
    encode(at, |code| Host::branch(code, target, true))
}

/// A jump, for the address `at`, to whatever the word at `slot` holds.
pub fn jump_through(at: usize, slot: usize) -> Vec<u8> {
    encode(at, |code| Host::jump_through(code, slot))
}

/// A position-independent jump to any `target`, with `data` in `r11` or `x17`.
pub fn thunk(target: usize, data: Option<usize>) -> Vec<u8> {
    encode(0, |code| Host::thunk(code, target, data))
}

/// `len` bytes that do nothing.
pub fn nops(len: usize) -> Vec<u8> {
    encode(0, |code| Host::nops(code, len))
}

/// Whether `bytes` are whole NOPs and nothing else.
pub fn is_padding(mut bytes: &[u8]) -> bool {
    while let Some(len) = Host::nop_len(bytes) {
        bytes = &bytes[len..];
    }
    bytes.is_empty()
}

/// If `bytes` start with the call that LLVM puts in a patchpoint: its target and its length.
pub fn patchpoint_call(bytes: &[u8]) -> Option<(usize, usize)> {
    Host::patchpoint_call(bytes)
}
