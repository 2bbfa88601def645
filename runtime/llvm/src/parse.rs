//! Reads IR from text or bitcode.

use inkwell::context::Context;
use inkwell::module::Module;

use crate::error::{Error, ErrorKind, Result};

/// Parses textual IR or bitcode. `name` is the module's name, and labels syntax errors.
///
/// Text may have CRLF line ends and a UTF-8 byte-order mark.
pub fn parse_ir<'ctx>(context: &'ctx Context, ir: &[u8], name: &str) -> Result<Module<'ctx>> {
    let ir = ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ir);
    crate::ir::parse(context, ir, name).map_err(|message| Error::new(ErrorKind::InvalidIr, message))
}
