//! A borrowed module: its symbols, and the types and constants of its context.

use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;

use inkwell::llvm_sys::LLVMInlineAsmDialect;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use smallvec::SmallVec;

use super::{Function, Global, Shape, Type, Value, linked};

#[derive(Clone, Copy)]
pub(crate) struct Module<'m>(pub(super) LLVMModuleRef, PhantomData<&'m ()>);

/// A C string. Most need no allocation.
fn symbol(name: &str) -> SmallVec<[c_char; 32]> {
    assert!(!name.contains('\0'), "this crate's own symbol names have no NUL");
    name.bytes().chain([0]).map(|byte| byte as c_char).collect()
}

/// inkwell's parser leaks its input with LLVM 22.
///
/// # Safety
/// Any bitcode is as LLVM wrote it, since its reader trusts the offsets and sizes in it.
pub(crate) unsafe fn parse<'ctx>(
    context: &'ctx inkwell::context::Context,
    ir: &[u8],
    name: &str,
) -> Result<inkwell::module::Module<'ctx>, String> {
    let _held = super::ProcessOptions::hold(None);
    let name = CString::new(name).unwrap_or_default();
    let mut module = std::ptr::null_mut();
    let mut message = std::ptr::null_mut();
    // SAFETY: LLVM copies `ir` and adds the NUL that its lexer needs. The parser frees that copy,
    // and sets either the module, which nothing else owns, or the message.
    unsafe {
        let copy =
            LLVMCreateMemoryBufferWithMemoryRangeCopy(ir.as_ptr().cast(), ir.len(), name.as_ptr());
        #[allow(deprecated, reason = "its successor is new in LLVM 22")]
        let parse = inkwell::llvm_sys::ir_reader::LLVMParseIRInContext;
        if parse(context.raw(), copy, &mut module, &mut message) == 0 {
            return Ok(inkwell::module::Module::new(module));
        }
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        Err(text)
    }
}

fn assert_constants(values: &[Value<'_>]) {
    assert!(values.iter().all(|value| value.is_constant()));
}

impl<'m> Global<'m> {
    pub(crate) fn module(self) -> Module<'m> {
        // SAFETY: the global is live, and so is the module that it is in.
        Module(unsafe { LLVMGetGlobalParent(self.raw()) }, PhantomData)
    }
}

impl<'m> Module<'m> {
    pub(crate) fn of(module: &'m inkwell::module::Module<'_>) -> Self {
        Self(module.as_mut_ptr(), PhantomData)
    }

    /// For the emitter, whose handles mix with inkwell's. Like those, they claim to last as long
    /// as the context, and none is kept beyond the call that borrows the module.
    pub(crate) fn of_context(module: &inkwell::module::Module<'m>) -> Self {
        Self(module.as_mut_ptr(), PhantomData)
    }

    pub(crate) fn owns(self, global: Global<'_>) -> bool {
        self.0 == global.module().0
    }

    pub(super) fn context(self) -> LLVMContextRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.0) }
    }

    pub(crate) fn shares_context_with(self, ty: Type<'_>) -> bool {
        self.context() == ty.context()
    }

    /// Definitions and declarations, as a snapshot.
    pub(crate) fn functions(self) -> Vec<Function<'m>> {
        let wrap = |raw| Function(Global(Value::new(raw)));
        // SAFETY: the module is live, and its list does not change while it is collected.
        unsafe { linked(LLVMGetFirstFunction(self.0), |f| LLVMGetNextFunction(f), wrap).collect() }
    }

    pub(crate) fn definitions(self) -> impl Iterator<Item = Function<'m>> {
        self.functions().into_iter().filter(|function| !function.is_declaration())
    }

    pub(crate) fn variables(self) -> Vec<Global<'m>> {
        let wrap = |raw| Global(Value::new(raw));
        // SAFETY: the module is live, and its list does not change while it is collected.
        unsafe { linked(LLVMGetFirstGlobal(self.0), |g| LLVMGetNextGlobal(g), wrap).collect() }
    }

    /// The functions that choose what each ifunc stands for.
    pub(crate) fn resolvers(self) -> Vec<Value<'m>> {
        // SAFETY: the module is live, its list does not change while it is collected, and each
        // item is an ifunc.
        unsafe {
            let resolver = |ifunc| Value::new(LLVMGetGlobalIFuncResolver(ifunc));
            let next = |ifunc| LLVMGetNextGlobalIFunc(ifunc);
            linked(LLVMGetFirstGlobalIFunc(self.0), next, resolver).collect()
        }
    }

    pub(crate) fn function(self, name: &str) -> Option<Function<'m>> {
        // SAFETY: the module is live, and the name is a C string.
        let found = unsafe { LLVMGetNamedFunction(self.0, symbol(name).as_ptr()) };
        (!found.is_null()).then(|| Function(Global(Value::new(found))))
    }

    pub(crate) fn variable(self, name: &str) -> Option<Global<'m>> {
        // SAFETY: the module is live, and the name is a C string.
        let found = unsafe { LLVMGetNamedGlobal(self.0, symbol(name).as_ptr()) };
        (!found.is_null()).then(|| Global(Value::new(found)))
    }

    pub(crate) fn has_metadata(self, name: &str) -> bool {
        // SAFETY: the module is live, and the pointer and length are those of `name`.
        !unsafe { LLVMGetNamedMetadata(self.0, name.as_ptr().cast(), name.len()) }.is_null()
    }

    pub(crate) fn has_alias(self, name: &str) -> bool {
        // SAFETY: the module is live, and the pointer and length are those of `name`.
        !unsafe { LLVMGetNamedGlobalAlias(self.0, name.as_ptr().cast(), name.len()) }.is_null()
    }

    /// Declares a function. LLVM renames it on a clash.
    pub(crate) fn add_function(self, name: &str, signature: Type<'m>) -> Function<'m> {
        assert!(signature.is_function());
        // SAFETY: the module is live, the name is a C string, and the type is a function's.
        let function = unsafe { LLVMAddFunction(self.0, symbol(name).as_ptr(), signature.0) };
        Function(Global(Value::new(function)))
    }

    /// The `void ()` function of this name, declared if need be.
    pub(crate) fn marker(self, name: &str) -> Function<'m> {
        self.function(name).unwrap_or_else(|| self.add_function(name, self.void().function(&[])))
    }

    /// Declares a variable. LLVM renames it on a clash.
    pub(crate) fn add_variable(self, name: &str, ty: Type<'m>) -> Global<'m> {
        // SAFETY: the module and type are live, and the name is a C string.
        Global(Value::new(unsafe { LLVMAddGlobal(self.0, ty.0, symbol(name).as_ptr()) }))
    }

    /// LLVM's number for the intrinsic of this name, if there is one.
    pub(crate) fn intrinsic_id(name: &str) -> Option<u32> {
        if !name.starts_with("llvm.") {
            return None;
        }
        // SAFETY: the pointer and length are those of `name`, which has the prefix LLVM expects.
        Some(unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) })
            .filter(|&id| id != 0)
    }

    /// Declares an intrinsic. `overloads` are the types that its full name spells out.
    pub(crate) fn intrinsic(self, name: &'static str, overloads: &[Type<'m>]) -> Function<'m> {
        let id = Self::intrinsic_id(name).expect("every supported LLVM has this intrinsic");
        let mut types: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        // SAFETY: the ID exists, and types are given exactly when the intrinsic needs some. LLVM
        // checks nothing more, so each caller in this crate passes as many as its name has.
        Function(Global(Value::new(unsafe {
            assert_eq!(LLVMIntrinsicIsOverloaded(id) != 0, !overloads.is_empty());
            LLVMGetIntrinsicDeclaration(self.0, id, types.as_mut_ptr(), types.len())
        })))
    }

    pub(crate) fn void(self) -> Type<'m> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub(crate) fn pointer(self) -> Type<'m> {
        self.pointer_in(0)
    }

    pub(crate) fn pointer_in(self, address_space: u32) -> Type<'m> {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMPointerTypeInContext(self.context(), address_space) })
    }

    pub(crate) fn i1(self, value: bool) -> Value<'m> {
        // SAFETY: the context is live, and the value fits the type.
        Value::new(unsafe { LLVMConstInt(LLVMInt1TypeInContext(self.context()), value.into(), 0) })
    }

    pub(crate) fn i8(self, value: u8) -> Value<'m> {
        // SAFETY: the context is live, and the value fits the type.
        Value::new(unsafe { LLVMConstInt(LLVMInt8TypeInContext(self.context()), value.into(), 0) })
    }

    pub(crate) fn i32(self, value: u32) -> Value<'m> {
        // SAFETY: the context is live, and the value fits the type.
        Value::new(unsafe { LLVMConstInt(LLVMInt32TypeInContext(self.context()), value.into(), 0) })
    }

    pub(crate) fn i64(self, value: u64) -> Value<'m> {
        // SAFETY: the context is live, and the value fits the type.
        Value::new(unsafe { LLVMConstInt(LLVMInt64TypeInContext(self.context()), value, 0) })
    }

    pub(crate) fn bytes(self, bytes: &[u8]) -> Value<'m> {
        let start = bytes.as_ptr().cast();
        let length = bytes.len();
        // SAFETY: the context is live, and LLVM copies the bytes.
        Value::new(unsafe { LLVMConstStringInContext2(self.context(), start, length, 1) })
    }

    pub(crate) fn packed_struct(self, fields: &[Value<'m>]) -> Value<'m> {
        assert_constants(fields);
        let start = fields.as_ptr().cast_mut().cast();
        let count = fields.len() as u32;
        // SAFETY: the fields are live constants, `Value` is a transparent pointer, and LLVM only
        // reads the list.
        Value::new(unsafe { LLVMConstStructInContext(self.context(), start, count, 1) })
    }

    /// The `i32` distance to `target` from `offset` bytes into `origin`, which the linker fills in.
    pub(crate) fn distance(self, origin: Global<'m>, offset: u64, target: Global<'m>) -> Value<'m> {
        let wide = self.i64(0).ty().0;
        let narrow = self.i32(0).ty().0;
        // SAFETY: globals are constant pointers, and all the arithmetic is on `i64`.
        Value::new(unsafe {
            // In this form LLVM sees that no dynamic relocation is needed.
            let address = |global: Global<'_>| LLVMConstPtrToInt(global.raw(), wide);
            let between = LLVMConstSub(address(target), address(origin));
            LLVMConstTrunc(LLVMConstSub(between, self.i64(offset).0), narrow)
        })
    }

    /// Assembly with side effects and no operands, to be called as `void ()`.
    pub(crate) fn inline_asm(self, text: &str) -> Value<'m> {
        let signature = self.void().function(&[]).0;
        let start = text.as_ptr().cast();
        let length = text.len();
        // SAFETY: empty constraints suit `void ()`, and LLVM copies the text.
        Value::new(unsafe {
            LLVMGetInlineAsm(signature, start, length, c"".as_ptr(), 0, 1, 0, dialect(), 0)
        })
    }

    /// Assembly with effects, to be called as `i64 (ptr)`. It may change the flags and `clobbers`.
    pub(crate) fn word_from_asm(self, text: &str, clobbers: &str) -> Value<'m> {
        let signature = self.i64(0).ty().function(&[self.pointer()]);
        self.asm_with_effects(signature, text, &format!("=&r,r,~{{cc}},{clobbers}"))
    }

    /// The same, to be called as `ptr ()`.
    pub(crate) fn pointer_from_asm(self, text: &str, clobbers: &str) -> Value<'m> {
        let signature = self.pointer().function(&[]);
        self.asm_with_effects(signature, text, &format!("=r,~{{cc}},{clobbers}"))
    }

    fn asm_with_effects(self, signature: Type<'m>, text: &str, constraints: &str) -> Value<'m> {
        let (start, length) = (constraints.as_ptr().cast(), constraints.len());
        // SAFETY: both callers give constraints that suit the signature, and LLVM copies the texts.
        Value::new(unsafe {
            LLVMGetInlineAsm(
                signature.0,
                text.as_ptr().cast(),
                text.len(),
                start,
                length,
                1,
                0,
                dialect(),
                0,
            )
        })
    }

    /// What the code generator takes an exception for: `{ ptr, i32 }`.
    pub(crate) fn exception_pair(self) -> Type<'m> {
        let mut fields = [self.pointer().0, self.i32(0).ty().0];
        // SAFETY: the types are live and of one context, and LLVM copies the list.
        Type::new(unsafe {
            LLVMStructTypeInContext(self.pointer().context(), fields.as_mut_ptr(), 2, 0)
        })
    }

    /// Assembly that gives back a pointer in the register that it came in, to be called as
    /// `pointer (pointer)`. It is no instruction, but LLVM cannot see through it.
    pub(crate) fn opaque_copy(self, pointer: Type<'m>) -> Value<'m> {
        assert!(matches!(pointer.shape(), Shape::Pointer(_)));
        let signature = pointer.function(&[pointer]).0;
        let constraints = "=r,0";
        let start = constraints.as_ptr().cast();
        let length = constraints.len();
        // SAFETY: the constraints name one result and one argument, and LLVM copies them.
        Value::new(unsafe {
            LLVMGetInlineAsm(signature, c"".as_ptr(), 0, start, length, 0, 0, dialect(), 0)
        })
    }
}

fn dialect() -> LLVMInlineAsmDialect {
    LLVMInlineAsmDialect::LLVMInlineAsmDialectATT
}
