//! Calls and invokes.

use std::ops::{Deref, Range};

use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use inkwell::values::CallSiteValue;

use super::{Attributes, Block, Function, Instruction, Type, Value, borrow_bytes};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Call<'m>(pub(super) Instruction<'m>);

/// An operand bundle's tag and values.
pub(crate) type Bundle<'m> = (String, Vec<Value<'m>>);

impl<'m> Deref for Call<'m> {
    type Target = Instruction<'m>;

    fn deref(&self) -> &Instruction<'m> {
        &self.0
    }
}

impl<'m> Call<'m> {
    pub(crate) fn to_inkwell(self) -> CallSiteValue<'m> {
        // SAFETY: this is a live call or invoke.
        unsafe { CallSiteValue::new(self.raw()) }
    }

    pub(crate) fn callee(self) -> Value<'m> {
        // SAFETY: this is a live call or invoke.
        Value::new(unsafe { LLVMGetCalledValue(self.raw()) })
    }

    pub(crate) fn called_function(self) -> Option<Function<'m>> {
        self.callee().as_function()
    }

    pub(crate) fn set_callee(self, callee: Value<'m>) {
        self.set_last_operand(callee);
    }

    pub(crate) fn signature(self) -> Type<'m> {
        // SAFETY: this is a live call or invoke.
        Type::new(unsafe { LLVMGetCalledFunctionType(self.raw()) })
    }

    pub(crate) fn argument_count(self) -> usize {
        // SAFETY: this is a live call or invoke.
        unsafe { LLVMGetNumArgOperands(self.raw()) as usize }
    }

    pub(crate) fn arguments(self) -> Vec<Value<'m>> {
        self.operands().take(self.argument_count()).collect()
    }

    pub(crate) fn attributes(self) -> Attributes<'m> {
        Attributes::new(self.value(), false)
    }

    pub(crate) fn convention(self) -> u32 {
        // SAFETY: this is a live call or invoke.
        unsafe { LLVMGetInstructionCallConv(self.raw()) }
    }

    pub(crate) fn set_convention(self, convention: u32) {
        // SAFETY: this is a live call or invoke.
        unsafe { LLVMSetInstructionCallConv(self.raw(), convention) }
    }

    pub(crate) fn is_must_tail(self) -> bool {
        // SAFETY: asked only of a call.
        self.is(LLVMIsACallInst)
            && unsafe { LLVMGetTailCallKind(self.raw()) }
                == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    /// Whether it is marked `tail` or `musttail`.
    pub(crate) fn is_tail(self) -> bool {
        // SAFETY: asked only of a call.
        self.is(LLVMIsACallInst) && unsafe { LLVMIsTailCall(self.raw()) } != 0
    }

    pub(crate) fn forbid_tail_call(self) {
        if self.is(LLVMIsACallInst) {
            // SAFETY: this is a call.
            unsafe { LLVMSetTailCallKind(self.raw(), LLVMTailCallKind::LLVMTailCallKindNoTail) }
        }
    }

    /// An invoke's normal and unwinding successors.
    pub(crate) fn destinations(self) -> Option<(Block<'m>, Block<'m>)> {
        // SAFETY: asked only of an invoke.
        self.is(LLVMIsAInvokeInst).then(|| unsafe {
            (Block::new(LLVMGetNormalDest(self.raw())), Block::new(LLVMGetUnwindDest(self.raw())))
        })
    }

    /// Lends `read` each bundle's tag, and its place among the operands.
    pub(crate) fn for_each_bundle(self, mut read: impl FnMut(&[u8], Range<usize>)) {
        let mut start = self.argument_count();
        // SAFETY: every index is below the count that LLVM gave, and each copy of a bundle is
        // read before it is freed.
        unsafe {
            for index in 0..LLVMGetNumOperandBundles(self.raw()) {
                let bundle = LLVMGetOperandBundleAtIndex(self.raw(), index);
                let mut length = 0;
                let tag = borrow_bytes(LLVMGetOperandBundleTag(bundle, &mut length), length);
                let end = start + LLVMGetNumOperandBundleArgs(bundle) as usize;
                read(tag, std::mem::replace(&mut start, end)..end);
                LLVMDisposeOperandBundle(bundle);
            }
        }
    }

    /// Which of the call's operands are a bundle's values.
    fn bundle_range(self, tag: &str) -> Option<Range<usize>> {
        let mut found = None;
        self.for_each_bundle(|other, operands| {
            if other == tag.as_bytes() {
                found.get_or_insert(operands);
            }
        });
        found
    }

    pub(crate) fn bundles(self) -> Vec<Bundle<'m>> {
        let mut bundles = Vec::new();
        self.for_each_bundle(|tag, operands| {
            let values = operands.map(|index| self.operand(index)).collect();
            bundles.push((String::from_utf8_lossy(tag).into_owned(), values));
        });
        bundles
    }

    pub(crate) fn has_bundles(self) -> bool {
        // SAFETY: this is a live call or invoke.
        unsafe { LLVMGetNumOperandBundles(self.raw()) != 0 }
    }

    pub(crate) fn has_bundle(self, tag: &str) -> bool {
        self.bundle_range(tag).is_some()
    }

    pub(crate) fn bundle(self, tag: &str) -> Option<Vec<Value<'m>>> {
        Some(self.bundle_range(tag)?.map(|index| self.operand(index)).collect())
    }

    /// The values of a bundle, each with its index among all the call's operands.
    pub(crate) fn bundle_operands(self, tag: &str) -> Vec<(usize, Value<'m>)> {
        let operands = self.bundle_range(tag).unwrap_or_default();
        operands.map(|index| (index, self.operand(index))).collect()
    }

    /// Copies the debug location and all other metadata.
    pub(crate) fn copy_metadata_from(self, source: Self) {
        // SAFETY: both are live instructions of one context, the indices are below the count that
        // LLVM gave, and the list is read before it is freed.
        unsafe {
            LLVMInstructionSetDebugLoc(self.raw(), LLVMInstructionGetDebugLoc(source.raw()));
            let mut count = 0;
            let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(source.raw(), &mut count);
            for index in 0..count as u32 {
                let node = LLVMValueMetadataEntriesGetMetadata(entries, index);
                let node = LLVMMetadataAsValue(self.ty().context(), node);
                LLVMSetMetadata(self.raw(), LLVMValueMetadataEntriesGetKind(entries, index), node);
            }
            LLVMDisposeValueMetadataEntries(entries);
        }
    }
}
