//! The quick tier: a code generator that does without LLVM's, and never changes the module.
//!
//! ```text
//! decode, build   IR to `lir`, selecting operations on the way; nothing later sees LLVM
//! locals          declines a reference in a part of the frame that is no root
//! prune           drops what nothing uses
//! derived         splits pointers into objects, so that only bases live across calls
//! order           puts the usual path first
//! liveness        finds what lives where, and so the roots
//! allocate        gives each value a place, in one pass
//! encode          writes each architecture's instructions
//! object          writes stack maps, unwind tables, the site table and the file
//! ```

mod abi;
mod allocate;
mod build;
mod checker;
mod decode;
mod derived;
mod encode;
mod frame;
mod lir;
mod liveness;
mod locals;
mod object;
mod order;
mod prune;
mod registers;

use decode::Unit;
use derived::Interior;
use liveness::Liveness;
use object::Object;
use order::Order;
use registers::Registers;

use crate::check::{self, Platform};
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{self, Machine};
use crate::{Options, pipeline};

/// Returns an error that names something which only LLVM can compile.
macro_rules! decline {
    ($($what:tt)+) => {
        return Err($crate::quick::not_covered(format_args!($($what)+)))
    };
}
use decline;

#[cold]
fn not_covered(what: std::fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::NeedsLlvm, format!("the quick tier does not cover {what}"))
}

#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) options: &'a Options,
    pub(crate) platform: Platform,
    /// Only its data layout is used.
    pub(crate) machine: &'a Machine,
}

pub(crate) fn compile(
    module: &inkwell::module::Module<'_>,
    settings: Settings<'_>,
) -> Result<Vec<u8>> {
    pipeline::verify(module)?;
    let module = ir::Module::of(module);
    check::layout(module, settings.machine)?;
    check::symbols(module)?;
    compile_checked(module, settings).map_err(|error| match error.kind() {
        ErrorKind::NeedsLlvm => error.followed_by("; compile this module with LLVM"),
        _ => error,
    })
}

fn compile_checked(module: ir::Module<'_>, settings: Settings<'_>) -> Result<Vec<u8>> {
    let mut unit = Unit::new(module, settings)?;
    let mut has_collector = false;
    let mut leaker = None;
    for function in decode::definitions(module) {
        let named = |error: Error| error.in_function(function.name());
        let mut lir = unit.decode(function).map_err(named)?;
        has_collector |= lir.has_call_that(lir::Effect::Collects);
        if prepare(&mut lir).map_err(named)? == Interior::Escapes {
            leaker = Some(function);
        }
        generate(lir, settings, &mut unit.object).map_err(named)?;
    }
    if let Some(function) = leaker.filter(|_| has_collector) {
        let what =
            format_args!("an interior pointer that may go to another function of the module");
        return Err(not_covered(what).in_function(function.name()));
    }
    unit.finish()?.write()
}

fn prepare(function: &mut lir::Function) -> Result<Interior> {
    let stored = locals::check(function)?;
    prune::prune(function);
    derived::split(function, &stored)
}

fn generate(
    mut function: lir::Function,
    settings: Settings<'_>,
    object: &mut Object,
) -> Result<()> {
    let registers = Registers::of(settings.platform.target);
    let order = Order::of(&function);
    let liveness = Liveness::of(&mut function, &order)?;
    let allocation = allocate::allocate(&function, &order, &liveness, registers);
    if settings.options.verify_roots
        && let Err(fault) = checker::check(&function, &allocation, registers)
    {
        refuse!(
            CodeGeneration,
            "the quick tier went wrong ({fault}); please report this with the IR"
        );
    }
    encode::encode(function, &allocation, registers, object)
}
