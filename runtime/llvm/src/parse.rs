//! Reads IR from text or bitcode.

#![allow(unsafe_code)]

use inkwell::context::Context;
use inkwell::module::Module;

use crate::error::{Error, ErrorKind, Result, refuse};
use crate::nesting;

/// Parses textual IR. `name` is the module's name, and labels syntax errors.
///
/// Text may have CRLF line ends and a UTF-8 byte-order mark.
pub fn parse_ir<'ctx>(context: &'ctx Context, ir: &[u8], name: &str) -> Result<Module<'ctx>> {
    if is_bitcode(ir) {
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
    let ir = without_byte_order_mark(ir);
    if !is_bitcode(ir) {
        nesting::check_text(ir, name)?;
    }
    // SAFETY: the caller's promise.
    let parsed = nesting::with_room(|| unsafe { crate::ir::parse(context, ir, name) });
    parsed.map_err(|message| Error::new(ErrorKind::InvalidIr, message))
}

fn without_byte_order_mark(ir: &[u8]) -> &[u8] {
    ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ir)
}

fn is_bitcode(ir: &[u8]) -> bool {
    let ir = without_byte_order_mark(ir);
    matches!(ir, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}
