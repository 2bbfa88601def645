//! Reads IR from text or bitcode.

#![allow(unsafe_code)]

use inkwell::context::Context;
use inkwell::module::Module;

use crate::error::{Error, ErrorKind, Result, refuse};

/// Parses textual IR. `name` is the module's name, and labels syntax errors.
///
/// Text may have CRLF line ends and a UTF-8 byte-order mark.
pub fn parse_ir<'ctx>(context: &'ctx Context, ir: &[u8], name: &str) -> Result<Module<'ctx>> {
    let ir = ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ir);
    if let [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] = ir {
        refuse!(InvalidIr, "{name} is bitcode; read it with `parse_bitcode`");
    }
    // SAFETY: it is not bitcode.
    unsafe { parse_bitcode(context, ir, name) }
}

/// As [`parse_ir`], but also reads bitcode.
///
/// # Safety
/// Any bitcode is as LLVM wrote it. LLVM's reader can crash on a damaged file.
pub unsafe fn parse_bitcode<'ctx>(
    context: &'ctx Context,
    ir: &[u8],
    name: &str,
) -> Result<Module<'ctx>> {
    // SAFETY: the caller's promise.
    unsafe { crate::ir::parse(context, ir, name) }
        .map_err(|message| Error::new(ErrorKind::InvalidIr, message))
}
