//! Declarations, and the other things that a module needs beside its sites.

use std::ffi::c_char;
use std::mem::{ManuallyDrop, MaybeUninit};

use stackmap_llvm::inkwell::llvm_sys::prelude::{
    LLVMBuilderRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef,
};
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::types::AsTypeRef;
use stackmap_llvm::inkwell::values::AsValueRef;
use stackmap_llvm::{Emitter, Target};

use crate::boundary::{required, text};
use crate::compiler::stackmap_llvm_compiler;
use crate::error::{bad_argument, entry, stackmap_llvm_error_kind};
use crate::handles;

/// Adds sites to one module.
pub struct stackmap_llvm_emitter {
    /// The program's, which keeps it for as long as it uses the emitter.
    module: ManuallyDrop<Module<'static>>,
    target: Target,
}

impl stackmap_llvm_emitter {
    pub(crate) fn get(&self) -> Emitter<'_, 'static> {
        Emitter::new(&self.module, self.target)
    }
}

/// Makes an emitter that sizes sites for the compiler's target. Once the module is gone, it can
/// only be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_new(
    compiler: Option<&stackmap_llvm_compiler>,
    module: LLVMModuleRef,
    emitter: Option<&mut MaybeUninit<Box<stackmap_llvm_emitter>>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(compiler, emitter);
        // SAFETY: the caller passes a module, and keeps it.
        let module = unsafe { handles::module(module, compiler.shared_llvm()?) }?;
        let target = compiler.compiler.target();
        emitter.write(Box::new(stackmap_llvm_emitter { module, target }));
        Ok(())
    })
}

/// Frees the emitter, and not its module.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_llvm_emitter_free(emitter: Option<Box<stackmap_llvm_emitter>>) {
    drop(emitter);
}

/// Gives the type of a reference: a pointer that the collector finds and may move.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_llvm_emitter_reference_type(
    emitter: Option<&stackmap_llvm_emitter>,
    reference: Option<&mut MaybeUninit<LLVMTypeRef>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter, reference);
        reference.write(emitter.get().reference_type().as_type_ref());
        Ok(())
    })
}

/// Gives a function the collector: each of its calls, except to a leaf, records the live
/// references. Every function that holds a reference across a call needs this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_manage(
    emitter: Option<&stackmap_llvm_emitter>,
    function: LLVMValueRef,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter);
        // SAFETY: the caller passes a value.
        emitter.get().manage(unsafe { handles::function(function, "function") }?);
        Ok(())
    })
}

/// Adds an exported variable for `count` heap constants, which start as null. Code loads them, and
/// the VM stores them with `stackmap_code_set_reference`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_heap_constants(
    emitter: Option<&stackmap_llvm_emitter>,
    name: *const c_char,
    count: u32,
    variable: Option<&mut MaybeUninit<LLVMValueRef>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter, variable);
        // SAFETY: the caller passes a string.
        let name = unsafe { text(name, "name") }?;
        // LLVM would rename it, and the VM would then look up the other.
        let module = &emitter.module;
        let is_taken = module.get_global(name).is_some() || module.get_function(name).is_some();
        if name.is_empty() || is_taken {
            return Err(bad_argument(format_args!("{name:?} is empty or taken; choose another")));
        }
        variable.write(emitter.get().heap_constants(name, count).as_value_ref());
        Ok(())
    })
}

/// Declares a function of the VM that may collect or deoptimize. Calls to it go through the
/// runtime, which finds it by this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_runtime_function(
    emitter: Option<&stackmap_llvm_emitter>,
    name: *const c_char,
    signature: LLVMTypeRef,
    function: Option<&mut MaybeUninit<LLVMValueRef>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter, function);
        // SAFETY: the caller passes a string and a type.
        let (name, signature) = unsafe { (text(name, "name")?, handles::signature(signature)?) };
        function.write(emitter.get().runtime_function(name, signature)?.as_value_ref());
        Ok(())
    })
}

/// Declares a function that never collects, deoptimizes or calls back into compiled code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_leaf_function(
    emitter: Option<&stackmap_llvm_emitter>,
    name: *const c_char,
    signature: LLVMTypeRef,
    function: Option<&mut MaybeUninit<LLVMValueRef>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter, function);
        // SAFETY: the caller passes a string and a type.
        let (name, signature) = unsafe { (text(name, "name")?, handles::signature(signature)?) };
        function.write(emitter.get().leaf_function(name, signature)?.as_value_ref());
        Ok(())
    })
}

/// Makes the builder's block, which must be empty but for phis, a landing pad, and gives the thrown
/// reference. Every throw lands there. A cleanup, or a catch that does not want it, throws it on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_landing_pad(
    emitter: Option<&stackmap_llvm_emitter>,
    builder: LLVMBuilderRef,
    thrown: Option<&mut MaybeUninit<LLVMValueRef>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(emitter, thrown);
        // SAFETY: the caller passes a builder.
        let block = unsafe { handles::builder(builder) }?.get_insert_block();
        let function = block.and_then(|block| block.get_parent());
        if function.is_some_and(|function| !handles::is_in(function, &emitter.module)) {
            return Err(bad_argument("the builder is in another module; use that one's emitter"));
        }
        // Inkwell builds only with a builder that it has positioned itself.
        let at_end = emitter.module.get_context().create_builder();
        block.into_iter().for_each(|block| at_end.position_at_end(block));
        thrown.write(emitter.get().landing_pad(&at_end)?.as_value_ref());
        Ok(())
    })
}
