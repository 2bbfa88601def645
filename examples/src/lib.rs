//! What the examples share. Each is a binary of this package, and checks its own result.

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Options, parse_ir};

/// The result of an example's `main` or of a handler.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Compiles textual IR for this machine, with a poll in every loop.
pub fn compile(ir: &str) -> Result<Vec<u8>> {
    let context = Context::create();
    let module = parse_ir(&context, ir.as_bytes(), "example")?;
    Ok(Compiler::new(Options::host().polls(true))?.compile(&module)?)
}

/// Prints the instructions in `code`, which is at `address`.
#[cfg(target_arch = "x86_64")]
pub fn print_instructions(code: &[u8], address: usize) {
    for instruction in iced_x86::Decoder::with_ip(64, code, address as u64, 0) {
        println!("  {:x}  {instruction}", instruction.ip());
    }
}

/// Prints the instructions in `code`, which is at `address`.
#[cfg(target_arch = "aarch64")]
pub fn print_instructions(code: &[u8], address: usize) {
    use yaxpeax_arch::{Decoder, U8Reader};
    let decoder = yaxpeax_arm::armv8::a64::InstDecoder::default();
    for (index, word) in code.chunks(4).enumerate() {
        let instruction = decoder.decode(&mut U8Reader::new(word));
        let text = instruction.map_or_else(|error| error.to_string(), |it| it.to_string());
        println!("  {:x}  {text}", address + 4 * index);
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
