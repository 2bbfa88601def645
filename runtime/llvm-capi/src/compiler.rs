//! From IR to an object.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::llvm_sys::prelude::LLVMModuleRef;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::{Compiler, parse_ir};

use crate::boundary::{array, read_sized, required, text};
use crate::error::{Result, bad_argument, entry, stackmap_llvm_error_kind};
use crate::handles;
use crate::host::{SharedLlvm, check_llvm};
use crate::options::{stackmap_llvm_options, stackmap_llvm_tier};

/// Checks modules and compiles them. Making one costs more than compiling a small module, so keep
/// it, and give each compiling thread its own.
pub struct stackmap_llvm_compiler {
    pub(crate) compiler: Compiler,
    is_quick_only: bool,
    shared_llvm: Option<SharedLlvm>,
}

/// A position-independent ELF object with a site table, to load or to link.
#[repr(C)]
pub struct stackmap_llvm_object {
    bytes: *const u8,
    byte_count: usize,
}

impl Drop for stackmap_llvm_object {
    fn drop(&mut self) {
        let bytes = std::ptr::slice_from_raw_parts_mut(self.bytes.cast_mut(), self.byte_count);
        // SAFETY: only `compile` makes one, from such a box, and C may not change it.
        drop(unsafe { Box::from_raw(bytes) });
    }
}

impl stackmap_llvm_compiler {
    pub(crate) fn shared_llvm(&self) -> Result<SharedLlvm> {
        self.shared_llvm.ok_or_else(|| {
            bad_argument("the compiler takes only text; set `host_llvm` to `LLVMGetVersion`")
        })
    }

    fn compile(&self, module: &Module<'_>) -> Result<*const stackmap_llvm_object> {
        let bytes = match self.is_quick_only {
            true => self.compiler.compile_quickly(module),
            false => self.compiler.compile(module),
        }?;
        let bytes = Box::into_raw(bytes.into_boxed_slice());
        let object = stackmap_llvm_object { bytes: bytes.cast(), byte_count: bytes.len() };
        Ok(Box::into_raw(Box::new(object)))
    }
}

/// Makes a compiler. It refuses another LLVM than its own, and an unknown processor or pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_compiler_new(
    options: *const stackmap_llvm_options,
    compiler: Option<&mut MaybeUninit<Box<stackmap_llvm_compiler>>>,
) -> stackmap_llvm_error_kind {
    // SAFETY: the caller passes such a struct, and its fields may be zero.
    entry(|| unsafe {
        required!(compiler);
        let given = read_sized(options, "options")?;
        let shared_llvm = check_llvm(given.host_llvm)?;
        compiler.write(Box::new(stackmap_llvm_compiler {
            compiler: Compiler::new(given.to_rust()?)?,
            is_quick_only: given.tier()? == stackmap_llvm_tier::STACKMAP_LLVM_TIER_QUICK_ONLY,
            shared_llvm,
        }));
        Ok(())
    })
}

/// Frees the compiler. Its emitters and objects stay as they are.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_llvm_compiler_free(compiler: Option<Box<stackmap_llvm_compiler>>) {
    drop(compiler);
}

/// Compiles a module, which stays yours and is left as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_compiler_compile(
    compiler: Option<&stackmap_llvm_compiler>,
    module: LLVMModuleRef,
    object: Option<&mut MaybeUninit<*const stackmap_llvm_object>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(compiler, object);
        // SAFETY: the caller passes a module that no other thread is using.
        let module = unsafe { handles::module(module, compiler.shared_llvm()?) }?;
        object.write(compiler.compile(&module)?);
        Ok(())
    })
}

/// Compiles textual IR, which need not end in a zero. `name` labels its syntax errors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_compiler_compile_text(
    compiler: Option<&stackmap_llvm_compiler>,
    ir: *const c_char,
    ir_bytes: usize,
    name: *const c_char,
    object: Option<&mut MaybeUninit<*const stackmap_llvm_object>>,
) -> stackmap_llvm_error_kind {
    entry(|| {
        required!(compiler, object);
        // SAFETY: the caller passes an array and a string.
        let (ir, name) = unsafe { (array(ir.cast(), ir_bytes, "ir")?, text(name, "name")?) };
        let context = Context::create();
        object.write(compiler.compile(&parse_ir(&context, ir, name)?)?);
        Ok(())
    })
}

/// Frees the object. Code that was loaded from it does not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_object_free(object: *const stackmap_llvm_object) {
    if !object.is_null() {
        // SAFETY: the caller passes one that a compiler gave, once.
        drop(unsafe { Box::from_raw(object.cast_mut()) });
    }
}
