//! Checks the program's LLVM handles, and lends them to inkwell, which would panic on a wrong one.
//!
//! # Safety
//! Each unsafe function needs its handle to be null, or live and of the shared LLVM. No other thread may
//! use its context while the result is in use.

use std::mem::ManuallyDrop;

use stackmap_llvm::inkwell::builder::Builder;
use stackmap_llvm::inkwell::llvm_sys::LLVMTypeKind::{self, *};
use stackmap_llvm::inkwell::llvm_sys::core::{LLVMGetGlobalParent, LLVMGetTypeKind, LLVMTypeOf};
use stackmap_llvm::inkwell::llvm_sys::prelude::*;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::types::{BasicTypeEnum, FunctionType};
use stackmap_llvm::inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue};

use crate::boundary::{array, null};
use crate::error::{Result, bad_argument};
use crate::host::SharedLlvm;

fn not_null<T>(handle: *mut T, name: &str) -> Result<*mut T> {
    if handle.is_null() { Err(null(name)) } else { Ok(handle) }
}

fn is_data(kind: LLVMTypeKind) -> bool {
    let is_float = matches!(
        kind,
        LLVMHalfTypeKind
            | LLVMBFloatTypeKind
            | LLVMFloatTypeKind
            | LLVMDoubleTypeKind
            | LLVMX86_FP80TypeKind
            | LLVMFP128TypeKind
    );
    let has_parts = matches!(kind, LLVMStructTypeKind | LLVMArrayTypeKind | LLVMVectorTypeKind);
    is_float || has_parts || matches!(kind, LLVMIntegerTypeKind | LLVMPointerTypeKind)
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn module<'ctx>(
    module: LLVMModuleRef,
    _: SharedLlvm,
) -> Result<ManuallyDrop<Module<'ctx>>> {
    // SAFETY: the caller's promise, and it is never dropped.
    Ok(ManuallyDrop::new(unsafe { Module::new(not_null(module, "module")?) }))
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn builder<'ctx>(builder: LLVMBuilderRef) -> Result<ManuallyDrop<Builder<'ctx>>> {
    // SAFETY: the caller's promise, and it is never dropped.
    Ok(ManuallyDrop::new(unsafe { Builder::new(not_null(builder, "builder")?) }))
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn function<'ctx>(
    value: LLVMValueRef,
    name: &str,
) -> Result<FunctionValue<'ctx>> {
    // SAFETY: the caller's promise.
    let function = unsafe { FunctionValue::new(not_null(value, name)?) };
    function.ok_or_else(|| bad_argument(format_args!("`{name}` is not a function")))
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn value<'ctx>(value: LLVMValueRef, name: &str) -> Result<BasicValueEnum<'ctx>> {
    // SAFETY: the caller's promise, and inkwell takes each kind of data.
    unsafe {
        data_type(LLVMTypeOf(not_null(value, name)?), name)?;
        Ok(BasicValueEnum::new(value))
    }
}

/// # Safety
/// As the module says for each, and as [`array`].
pub(crate) unsafe fn values<'ctx>(
    start: *const LLVMValueRef,
    count: usize,
    name: &str,
) -> Result<Vec<BasicValueEnum<'ctx>>> {
    let each = format!("{name}[]");
    // SAFETY: the caller's promise.
    unsafe { array(start, count, name)?.iter().map(|&it| value(it, &each)).collect() }
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn data_type<'ctx>(ty: LLVMTypeRef, name: &str) -> Result<BasicTypeEnum<'ctx>> {
    // SAFETY: the caller's promise, and inkwell takes each kind of data.
    unsafe {
        if !is_data(LLVMGetTypeKind(not_null(ty, name)?)) {
            return Err(bad_argument(format_args!(
                "the type of `{name}` is not a number, a pointer, a fixed vector or an aggregate"
            )));
        }
        Ok(BasicTypeEnum::new(ty))
    }
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn signature<'ctx>(ty: LLVMTypeRef) -> Result<FunctionType<'ctx>> {
    // SAFETY: the caller's promise, and the kind is checked.
    unsafe {
        if LLVMGetTypeKind(not_null(ty, "signature")?) != LLVMFunctionTypeKind {
            return Err(bad_argument("`signature` is not a function type"));
        }
        Ok(FunctionType::new(ty))
    }
}

/// # Safety
/// As the module says.
pub(crate) unsafe fn is_void(ty: LLVMTypeRef) -> bool {
    // SAFETY: the caller's promise.
    !ty.is_null() && unsafe { LLVMGetTypeKind(ty) } == LLVMVoidTypeKind
}

pub(crate) fn is_in(function: FunctionValue<'_>, module: &Module<'_>) -> bool {
    // SAFETY: the function is live, and a function is a global.
    unsafe { LLVMGetGlobalParent(function.as_value_ref()) == module.as_mut_ptr() }
}
