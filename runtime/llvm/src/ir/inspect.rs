//! Reads what only some kinds of instruction or constant have.

use inkwell::llvm_sys::core::*;

use super::{Instruction, Opcode, Shape, Type, Value};

impl<'m> Instruction<'m> {
    /// For a `getelementptr`, the type that its first index steps over.
    pub(crate) fn indexed_type(self) -> Option<Type<'m>> {
        let is_offset = self.opcode() == Opcode::LLVMGetElementPtr;
        // SAFETY: asked only of a `getelementptr`.
        is_offset.then(|| Type::new(unsafe { LLVMGetGEPSourceElementType(self.raw()) }))
    }

    /// The indices of an `extractvalue` or `insertvalue`.
    pub(crate) fn path(self) -> Vec<u32> {
        assert!(matches!(self.opcode(), Opcode::LLVMExtractValue | Opcode::LLVMInsertValue));
        // SAFETY: both kinds have at least one index, and LLVM gives their number.
        unsafe {
            let count = LLVMGetNumIndices(self.raw()) as usize;
            std::slice::from_raw_parts(LLVMGetIndices(self.raw()), count).to_vec()
        }
    }

    /// The lanes that a `shufflevector` picks, or `None` for each that it leaves undefined.
    pub(crate) fn shuffled_lanes(self) -> Vec<Option<u32>> {
        assert!(self.opcode() == Opcode::LLVMShuffleVector);
        // SAFETY: this is a shuffle, and the indices are below the count that LLVM gave.
        unsafe {
            let lane = |index| u32::try_from(LLVMGetMaskValue(self.raw(), index)).ok();
            (0..LLVMGetNumMaskElements(self.raw())).map(lane).collect()
        }
    }

    /// For an `alloca`, the alignment in bytes.
    pub(crate) fn alloca_alignment(self) -> u32 {
        assert!(self.opcode() == Opcode::LLVMAlloca);
        // SAFETY: an alloca has an alignment.
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    pub(crate) fn has_metadata(self, kind: &str) -> bool {
        let name = kind.as_ptr().cast();
        let length = kind.len() as u32;
        // SAFETY: the instruction is live, and the pointer and length are those of `kind`.
        unsafe {
            let kind = LLVMGetMDKindIDInContext(self.ty().context(), name, length);
            !LLVMGetMetadata(self.raw(), kind).is_null()
        }
    }

    /// Whether this is `ptrtoint`, or its twin `ptrtoaddr`.
    pub(crate) fn is_pointer_to_integer(self) -> bool {
        let is_pointer = |value: Value<'_>| matches!(value.ty().lane().shape(), Shape::Pointer(_));
        self.is(LLVMIsACastInst) && is_pointer(self.operand(0)) && !is_pointer(self.value())
    }

    /// For a load or store, the value and its address.
    pub(crate) fn as_access(self) -> Option<(Value<'m>, Value<'m>)> {
        match self.opcode() {
            Opcode::LLVMLoad => Some((self.value(), self.operand(0))),
            Opcode::LLVMStore => Some((self.operand(0), self.operand(1))),
            _ => None,
        }
    }

    /// Which operand is the address, if this loads, stores or exchanges.
    pub(crate) fn address_operand(self) -> Option<usize> {
        match self.opcode() {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(0),
            Opcode::LLVMStore => Some(1),
            _ => None,
        }
    }
}

impl<'m> Value<'m> {
    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub(crate) fn as_signed(self) -> Option<i64> {
        // SAFETY: `as_integer` shows that this is an integer constant that fits.
        self.as_integer().map(|_| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// What a constant is made of: members, operands, or a variable's initial contents.
    pub(crate) fn constituents(self) -> Vec<Self> {
        if !self.is_constant() || self.as_function().is_some() {
            return Vec::new();
        }
        // SAFETY: every constant has a list of operands, and the indices are below its length.
        unsafe {
            let operand = |index| Self::new(LLVMGetOperand(self.0, index as u32));
            (0..LLVMGetNumOperands(self.0)).map(operand).collect()
        }
    }

    /// For a constant `getelementptr`, the type that its first index steps over.
    pub(crate) fn constant_indexed_type(self) -> Option<Type<'m>> {
        // SAFETY: the opcode is read only from a constant expression, and the type only from one
        // that is a `getelementptr`.
        unsafe {
            let is_offset = self.is(LLVMIsAConstantExpr)
                && LLVMGetConstOpcode(self.0) == Opcode::LLVMGetElementPtr;
            is_offset.then(|| Type::new(LLVMGetGEPSourceElementType(self.0)))
        }
    }

    /// This value, with zero in place of `undef` and `poison` at any depth of a constant.
    pub(crate) fn defined(self) -> Self {
        if !self.is_constant() {
            return self;
        }
        let ty = self.ty();
        if self.is_undefined() && !matches!(ty.shape(), Shape::Void | Shape::Other) {
            return ty.zero();
        }
        if ty.member(0).is_none() || self.is(LLVMIsAConstantExpr) {
            return self;
        }
        let original = self.constituents();
        let mut members: Vec<_> = original.iter().map(|member| member.defined()).collect();
        if members == original {
            return self;
        }
        let count = members.len();
        let start = members.as_mut_ptr().cast();
        // SAFETY: the members are constants of the types that they replace, `Value` is a
        // transparent pointer, and LLVM only reads the list.
        Self::new(unsafe {
            match ty.shape() {
                Shape::Struct => LLVMConstNamedStruct(ty.0, start, count as u32),
                Shape::Array(element, _) => LLVMConstArray2(element.0, start, count as u64),
                _ => LLVMConstVector(start, count as u32),
            }
        })
    }
}
