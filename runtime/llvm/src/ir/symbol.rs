//! What an object file has to say of functions, variables and aliases.

use inkwell::llvm_sys::LLVMVisibility as Visibility;
use inkwell::llvm_sys::core::*;

use super::{Function, Global, Module, Value, linked};

impl<'m> Value<'m> {
    /// A function or a variable.
    pub(crate) fn as_global(self) -> Option<Global<'m>> {
        (self.is_variable() || self.is(LLVMIsAFunction)).then_some(Global(self))
    }

    /// What an alias stands for.
    pub(crate) fn aliasee(self) -> Option<Self> {
        // SAFETY: asked only of an alias.
        self.is(LLVMIsAGlobalAlias).then(|| Self::new(unsafe { LLVMAliasGetAliasee(self.0) }))
    }

    pub(crate) fn as_symbol(self) -> Option<Symbol<'m>> {
        self.is(LLVMIsAGlobalValue).then_some(Symbol(self))
    }
}

/// A function, variable, alias or ifunc.
#[derive(Clone, Copy)]
pub(crate) struct Symbol<'m>(Value<'m>);

impl Symbol<'_> {
    /// As the linker sees it.
    pub(crate) fn name(self) -> Vec<u8> {
        // A leading 1 asks for no prefix, and ELF has none anyway.
        self.0.with_name(|name| name.strip_prefix(b"\x01").unwrap_or(name).to_vec())
    }

    pub(crate) fn linkage(self) -> super::Linkage {
        // SAFETY: this is a live global value.
        unsafe { LLVMGetLinkage(self.0.0) }
    }

    pub(crate) fn visibility(self) -> Visibility {
        // SAFETY: this is a live global value.
        unsafe { LLVMGetVisibility(self.0.0) }
    }
}

impl<'m> Global<'m> {
    /// The one that the front end asked for, or zero.
    pub(crate) fn alignment(self) -> u32 {
        // SAFETY: the global is a live function or variable.
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    /// A variable's first contents.
    pub(crate) fn contents(self) -> Option<Value<'m>> {
        // SAFETY: asked only of a variable.
        let contents = self.is_variable().then(|| unsafe { LLVMGetInitializer(self.raw()) })?;
        (!contents.is_null()).then(|| Value::new(contents))
    }

    pub(crate) fn is_read_only(self) -> bool {
        // SAFETY: asked only of a variable.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw()) != 0 }
    }

    pub(crate) fn is_thread_local(self) -> bool {
        // SAFETY: asked only of a variable.
        self.is_variable() && unsafe { LLVMIsThreadLocal(self.raw()) != 0 }
    }

    /// Whether it is thread-local, and declared to be at one distance from every thread's pointer.
    pub(crate) fn is_at_fixed_distance(self) -> bool {
        use inkwell::llvm_sys::LLVMThreadLocalMode::*;
        // SAFETY: asked only of a variable.
        let model = self.is_variable().then(|| unsafe { LLVMGetThreadLocalMode(self.raw()) });
        matches!(model, Some(LLVMInitialExecTLSModel | LLVMLocalExecTLSModel))
    }
}

impl Function<'_> {
    /// Whether it has `prefix` or `prologue` data.
    pub(crate) fn has_data(self) -> bool {
        // SAFETY: the function is live.
        unsafe { LLVMHasPrefixData(self.raw()) != 0 || LLVMHasPrologueData(self.raw()) != 0 }
    }
}

impl<'m> Module<'m> {
    pub(crate) fn aliases(self) -> Vec<Value<'m>> {
        // SAFETY: the module is live, and its list does not change while it is collected.
        unsafe {
            let next = |alias| LLVMGetNextGlobalAlias(alias);
            linked(LLVMGetFirstGlobalAlias(self.0), next, Value::new).collect()
        }
    }

    pub(crate) fn has_assembly(self) -> bool {
        let mut length = 0;
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleInlineAsm(self.0, &mut length) };
        length > 0
    }
}
