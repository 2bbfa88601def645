//! Functions and global variables.

use std::ffi::{CStr, CString};
use std::ops::Deref;

use inkwell::llvm_sys::LLVMVisibility;
use inkwell::llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};
use inkwell::llvm_sys::prelude::{LLVMComdatRef, LLVMValueRef};

use super::{Attributes, Block, Call, Instruction, Linkage, Type, Value, linked};

/// A function or a global variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Global<'m>(pub(super) Value<'m>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Function<'m>(pub(super) Global<'m>);

/// The identity of a COMDAT group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Group(LLVMComdatRef);

impl<'m> Deref for Global<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

impl<'m> Global<'m> {
    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.0
    }

    pub(crate) fn value(self) -> Value<'m> {
        self.0
    }

    /// A function's signature, or the type of a variable's contents.
    pub(crate) fn content_type(self) -> Type<'m> {
        // SAFETY: the global is live.
        Type::new(unsafe { LLVMGlobalGetValueType(self.raw()) })
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: the global is live.
        unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }

    pub(crate) fn linkage(self) -> Linkage {
        // SAFETY: the global is live.
        unsafe { LLVMGetLinkage(self.raw()) }
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        // SAFETY: the global is live.
        unsafe { LLVMSetLinkage(self.raw(), linkage) }
    }

    /// A hidden symbol is also `dso_local`, so code reaches it without the GOT.
    pub(crate) fn set_hidden(self, hidden: bool) {
        use LLVMVisibility::{LLVMDefaultVisibility, LLVMHiddenVisibility};
        let visibility = if hidden { LLVMHiddenVisibility } else { LLVMDefaultVisibility };
        // SAFETY: the global is live.
        unsafe { LLVMSetVisibility(self.raw(), visibility) }
    }

    pub(crate) fn group(self) -> Option<Group> {
        // SAFETY: the global is a live function or variable.
        let group = unsafe { LLVMGetComdat(self.raw()) };
        (!group.is_null()).then_some(Group(group))
    }

    pub(crate) fn leave_group(self) {
        // SAFETY: the global is a live function or variable, and null means no group.
        unsafe { LLVMSetComdat(self.raw(), std::ptr::null_mut()) }
    }

    /// The section that the front end chose, or nothing.
    pub(crate) fn section(self) -> String {
        // SAFETY: the global is live, and the name is null or a C string that is copied at once.
        unsafe {
            let name = LLVMGetSection(self.raw());
            if name.is_null() {
                return String::new();
            }
            CStr::from_ptr(name).to_string_lossy().into_owned()
        }
    }

    pub(crate) fn set_section(self, name: &str) {
        let name = CString::new(name).expect("this crate's own section names have no NUL");
        // SAFETY: the global is a live function or variable, and LLVM copies the name.
        unsafe { LLVMSetSection(self.raw(), name.as_ptr()) }
    }

    pub(crate) fn set_alignment(self, bytes: u32) {
        assert!(bytes.is_power_of_two());
        // SAFETY: the global is a live function or variable, and the alignment is valid.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }

    /// Gives a variable its contents.
    pub(crate) fn define(self, contents: Value<'m>, read_only: bool) {
        assert!(self.is(LLVMIsAGlobalVariable));
        assert!(contents.is_constant() && contents.ty() == self.content_type());
        // SAFETY: the assertions show a variable and a constant of its type.
        unsafe {
            LLVMSetInitializer(self.raw(), contents.0);
            LLVMSetGlobalConstant(self.raw(), read_only.into());
        }
    }
}

impl<'m> Deref for Function<'m> {
    type Target = Global<'m>;

    fn deref(&self) -> &Global<'m> {
        &self.0
    }
}

impl<'m> Function<'m> {
    pub(crate) fn of(function: inkwell::values::FunctionValue<'m>) -> Self {
        Self(Global(Value::of(function)))
    }

    pub(crate) fn attributes(self) -> Attributes<'m> {
        Attributes::new(self.value(), true)
    }

    pub(crate) fn result_type(self) -> Type<'m> {
        // SAFETY: a function's content type is a function type.
        Type::new(unsafe { LLVMGetReturnType(self.content_type().0) })
    }

    pub(crate) fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the function is live, and so are its parameters.
        unsafe { linked(LLVMGetFirstParam(self.raw()), |raw| LLVMGetNextParam(raw), Value::new) }
    }

    pub(crate) fn convention(self) -> u32 {
        // SAFETY: the function is live.
        unsafe { LLVMGetFunctionCallConv(self.raw()) }
    }

    pub(crate) fn set_convention(self, convention: u32) {
        // SAFETY: the function is live.
        unsafe { LLVMSetFunctionCallConv(self.raw(), convention) }
    }

    /// LLVM's number for this intrinsic, shared by all its overloads, or zero.
    pub(crate) fn intrinsic_id(self) -> u32 {
        // SAFETY: the function is live.
        unsafe { LLVMGetIntrinsicID(self.raw()) }
    }

    pub(crate) fn collector(self) -> Option<String> {
        // SAFETY: the function is live, and the name is null or a C string that is copied at once.
        unsafe {
            let name = LLVMGetGC(self.raw());
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    pub(crate) fn has_collector(self) -> bool {
        // SAFETY: the function is live.
        !unsafe { LLVMGetGC(self.raw()) }.is_null()
    }

    pub(crate) fn set_collector(self, name: &CStr) {
        // SAFETY: the function is live, and LLVM copies the name.
        unsafe { LLVMSetGC(self.raw(), name.as_ptr()) }
    }

    pub(crate) fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: the function is live, and no block is freed while a handle to it exists.
        unsafe {
            linked(LLVMGetFirstBasicBlock(self.raw()), |raw| LLVMGetNextBasicBlock(raw), Block::new)
        }
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    pub(crate) fn entry(self) -> Block<'m> {
        self.blocks().next().expect("a definition has a block")
    }

    /// Whether a `blockaddress` names one of its blocks.
    pub(crate) fn has_addressed_block(self) -> bool {
        self.blocks().any(|block| block.value().users().into_iter().any(Value::is_constant))
    }

    /// Takes over the body of `donor`, with all that describes it. The donor is left without
    /// blocks, and its parameters must be the first of this function's.
    pub(crate) fn take_body_of(self, donor: Self) {
        assert!(self.is_declaration() && self.result_type() == donor.result_type());
        assert!(self.parameters().count() >= donor.parameters().count());
        for (index, (old, new)) in donor.parameters().zip(self.parameters()).enumerate() {
            old.replace_uses_with(new);
            let source = donor.attributes().of_parameter(index);
            self.attributes().of_parameter(index).copy_all_from(source);
        }
        self.attributes().copy_all_from(donor.attributes());
        self.attributes().of_result().copy_all_from(donor.attributes().of_result());
        self.set_convention(donor.convention());
        let blocks: Vec<_> = donor.blocks().collect();
        // SAFETY: both functions are live and in one module, and each block goes straight from
        // one to the other. The personality is read only if there is one.
        unsafe {
            for block in blocks {
                LLVMRemoveBasicBlockFromParent(block.0);
                LLVMAppendExistingBasicBlock(self.raw(), block.0);
            }
            if LLVMHasPersonalityFn(donor.raw()) != 0 {
                LLVMSetPersonalityFn(self.raw(), LLVMGetPersonalityFn(donor.raw()));
            }
            LLVMSetSubprogram(self.raw(), LLVMGetSubprogram(donor.raw()));
            LLVMSetSubprogram(donor.raw(), std::ptr::null_mut());
        }
    }

    /// A snapshot, so the caller may add and move instructions as it goes.
    pub(crate) fn calls(self) -> Vec<Call<'m>> {
        self.instructions().filter_map(|instruction| instruction.as_call()).collect()
    }

    pub(crate) fn append_block(self, name: &CStr) -> Block<'m> {
        let context = self.ty().context();
        // SAFETY: the function is live, and the context is its own.
        Block::new(unsafe { LLVMAppendBasicBlockInContext(context, self.raw(), name.as_ptr()) })
    }
}
