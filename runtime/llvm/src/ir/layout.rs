//! The sizes and offsets that a data layout gives to types.

use std::ffi::{CStr, CString};

use inkwell::llvm_sys::core::LLVMGetDataLayoutStr;
use inkwell::llvm_sys::target::*;

use super::{Instruction, Machine, Module, Shape, Type};

/// A parsed data layout.
pub(crate) struct Layout(LLVMTargetDataRef);

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: `parse` made it, and nothing else refers to it.
        unsafe { LLVMDisposeTargetData(self.0) }
    }
}

impl Module<'_> {
    /// The text of its data layout, which is empty if it names none.
    pub(crate) fn layout_text(self) -> CString {
        // SAFETY: the module is live, and the C string is copied at once.
        unsafe { CStr::from_ptr(LLVMGetDataLayoutStr(self.0)) }.to_owned()
    }
}

impl Layout {
    /// LLVM ends the process if it cannot parse the text, so callers take it from LLVM.
    fn parse(text: &CStr) -> Self {
        // SAFETY: the text is a C string, which LLVM copies.
        Self(unsafe { LLVMCreateTargetData(text.as_ptr()) })
    }

    pub(crate) fn of(module: Module<'_>) -> Self {
        Self::parse(&module.layout_text())
    }

    pub(crate) fn of_machine(machine: &Machine) -> Self {
        Self::parse(machine.layout_text())
    }

    /// The machine's layout, with whatever that of `other` says in place of its own.
    pub(crate) fn overridden(machine: &Machine, other: Module<'_>) -> Self {
        let mut text = machine.layout_text().to_bytes().to_vec();
        if !other.layout_text().is_empty() {
            text.push(b'-');
            text.extend(other.layout_text().into_bytes());
        }
        Self::parse(&CString::new(text).expect("neither part has a NUL"))
    }

    pub(crate) fn is_little_endian(&self) -> bool {
        // SAFETY: the layout is live.
        matches!(unsafe { LLVMByteOrder(self.0) }, LLVMByteOrdering::LLVMLittleEndian)
    }

    /// The bytes that a value of this type takes in memory, if it has a fixed size.
    pub(crate) fn size_of(&self, ty: Type<'_>) -> Option<u64> {
        // SAFETY: both are live, and the size is asked only of a type that has one.
        ty.is_sized().then(|| unsafe { LLVMABISizeOfType(self.0, ty.0) })
    }

    /// The least alignment of a type that has a fixed size.
    pub(crate) fn alignment_of(&self, ty: Type<'_>) -> Option<u32> {
        // SAFETY: both are live, and the alignment is asked only of a type that has a size.
        ty.is_sized().then(|| unsafe { LLVMABIAlignmentOfType(self.0, ty.0) })
    }

    /// Where a member of a struct or array starts.
    pub(crate) fn offset_of(&self, ty: Type<'_>, index: u32) -> Option<u64> {
        let member = ty.member(index)?;
        if ty.shape() != Shape::Struct {
            return self.size_of(member)?.checked_mul(index.into());
        }
        // SAFETY: this is a struct that has a size and such a field.
        ty.is_sized().then(|| unsafe { LLVMOffsetOfElement(self.0, ty.0, index) })
    }

    /// The bytes that a `getelementptr` adds, if its indices are constant.
    pub(crate) fn constant_offset(&self, instruction: Instruction<'_>) -> Option<i64> {
        let mut ty = instruction.indexed_type()?;
        let mut total = 0_i64;
        for (position, index) in instruction.operands().skip(1).enumerate() {
            let index = index.as_signed()?;
            let bytes = if position > 0 && ty.shape() == Shape::Struct {
                let offset = self.offset_of(ty, index as u32)?;
                ty = ty.member(index as u32)?;
                offset as i64
            } else {
                ty = if position == 0 { ty } else { *ty.parts().first()? };
                index.checked_mul(self.size_of(ty)? as i64)?
            };
            total = total.checked_add(bytes)?;
        }
        Some(total)
    }
}
