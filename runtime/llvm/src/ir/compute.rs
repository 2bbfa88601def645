//! Adds instructions that compute or move values. LLVM folds those whose operands are constant.

use std::ffi::c_char;

use inkwell::llvm_sys::core::*;

use super::{Block, Builder, Instruction, Opcode, Operation, Shape, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

fn is_pointer(value: Value<'_>) -> bool {
    matches!(value.ty().lane().shape(), Shape::Pointer(_))
}

fn is_integer(value: Value<'_>) -> bool {
    matches!(value.ty().lane().shape(), Shape::Integer(_))
}

impl<'m> Builder<'m> {
    pub(crate) fn alloca(&self, ty: Type<'m>, alignment: u32) -> Instruction<'m> {
        assert!(ty.is_sized() && alignment.is_power_of_two());
        // SAFETY: the type has a size, the alignment is valid, and an alloca is never folded.
        unsafe {
            let alloca = LLVMBuildAlloca(self.raw, ty.0, UNNAMED);
            LLVMSetAlignment(alloca, alignment);
            Instruction(Value::new(alloca))
        }
    }

    pub(crate) fn load(&self, ty: Type<'m>, address: Value<'m>, alignment: u32) -> Value<'m> {
        assert!(ty.is_sized() && is_pointer(address) && alignment.is_power_of_two());
        // SAFETY: the assertion checked the operands, and a load is never folded.
        Value::new(unsafe {
            let load = LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED);
            LLVMSetAlignment(load, alignment);
            load
        })
    }

    pub(crate) fn store(&self, value: Value<'m>, address: Value<'m>, alignment: u32) -> Value<'m> {
        assert!(value.ty().is_sized() && is_pointer(address) && alignment.is_power_of_two());
        // SAFETY: the assertion checked the operands, and a store is never folded.
        Value::new(unsafe {
            let store = LLVMBuildStore(self.raw, value.0, address.0);
            LLVMSetAlignment(store, alignment);
            store
        })
    }

    /// The pointer that is `bytes` past `pointer`.
    pub(crate) fn offset(&self, pointer: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        assert!(is_pointer(pointer) && is_integer(bytes));
        let mut index = bytes.0;
        // SAFETY: any pointer can be indexed in bytes by one integer.
        Value::new(unsafe {
            let byte = LLVMInt8TypeInContext(pointer.ty().context());
            LLVMBuildGEP2(self.raw, byte, pointer.0, &mut index, 1, UNNAMED)
        })
    }

    /// Repeats a `getelementptr` on another pointer, which may be in another address space.
    pub(crate) fn same_offset(&self, original: Instruction<'m>, pointer: Value<'m>) -> Value<'m> {
        self.rebuild_offset(original.operation(), pointer, true)
    }

    /// The same, where the result need not be in the object that `pointer` is in.
    pub(crate) fn unbounded_offset_as(
        &self,
        original: Operation<'m>,
        pointer: Value<'m>,
    ) -> Value<'m> {
        self.rebuild_offset(original, pointer, false)
    }

    fn rebuild_offset(
        &self,
        original: Operation<'m>,
        pointer: Value<'m>,
        keeps_bounds: bool,
    ) -> Value<'m> {
        assert!(original.opcode() == Opcode::LLVMGetElementPtr && is_pointer(pointer));
        let element = original.indexed_type();
        let mut indices =
            Vec::from_iter((1..original.operand_count()).map(|it| original.operand(it).0));
        let count = indices.len() as u32;
        // SAFETY: the indices suit the element type, as they did in the original.
        Value::new(unsafe {
            let is_in_bounds = keeps_bounds && LLVMIsInBounds(original.0) != 0;
            let build = if is_in_bounds { LLVMBuildInBoundsGEP2 } else { LLVMBuildGEP2 };
            build(self.raw, element.0, pointer.0, indices.as_mut_ptr(), count, UNNAMED)
        })
    }

    /// Converts among pointers and integers, lane by lane. A wider integer is zero-extended.
    pub(crate) fn convert(&self, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        if value.ty() == to {
            return value;
        }
        assert_eq!(value.ty().lanes(), to.lanes());
        let opcode = match (value.ty().lane().shape(), to.lane().shape()) {
            (Shape::Pointer(_), Shape::Pointer(_)) => Opcode::LLVMAddrSpaceCast,
            (Shape::Pointer(_), Shape::Integer(_)) => Opcode::LLVMPtrToInt,
            (Shape::Integer(_), Shape::Pointer(_)) => Opcode::LLVMIntToPtr,
            (Shape::Integer(from), Shape::Integer(to)) if from > to => Opcode::LLVMTrunc,
            (Shape::Integer(_), Shape::Integer(_)) => Opcode::LLVMZExt,
            _ => panic!("only pointers and integers convert"),
        };
        // SAFETY: the opcode was chosen for these two types, which have as many lanes.
        Value::new(unsafe { LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED) })
    }

    /// The bytes from `base` to `pointer`.
    pub(crate) fn distance(&self, base: Value<'m>, pointer: Value<'m>) -> Value<'m> {
        assert!(is_pointer(base) && base.ty() == pointer.ty());
        let start = self.convert(base, base.ty().words());
        let end = self.convert(pointer, base.ty().words());
        // SAFETY: both are integers of one type.
        Value::new(unsafe { LLVMBuildSub(self.raw, end.0, start.0, UNNAMED) })
    }

    pub(crate) fn select(&self, test: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        assert!(test.ty().shape() == Shape::Integer(1) && yes.ty() == no.ty());
        // SAFETY: the assertion checked the operands.
        Value::new(unsafe { LLVMBuildSelect(self.raw, test.0, yes.0, no.0, UNNAMED) })
    }

    /// A phi that has yet to be given its [values](Instruction::add_incoming).
    pub(crate) fn phi(&self, ty: Type<'m>) -> Instruction<'m> {
        // SAFETY: the type is live, and a phi is never folded.
        Instruction(Value::new(unsafe { LLVMBuildPhi(self.raw, ty.0, UNNAMED) }))
    }

    /// A field of a struct, an element of an array or a lane of a vector.
    pub(crate) fn extract(&self, whole: Value<'m>, index: u32) -> Value<'m> {
        assert!(whole.ty().member(index).is_some());
        // SAFETY: the type has that member, and the instruction is the one for its kind.
        Value::new(unsafe {
            match whole.ty().lanes() {
                Some(_) => {
                    let lane = whole.ty().lane_number(index);
                    LLVMBuildExtractElement(self.raw, whole.0, lane.0, UNNAMED)
                }
                None => LLVMBuildExtractValue(self.raw, whole.0, index, UNNAMED),
            }
        })
    }

    /// The struct, array or vector that has these members.
    pub(crate) fn assemble(&self, ty: Type<'m>, members: &[Value<'m>]) -> Value<'m> {
        let mut whole = ty.zero().0;
        for (index, member) in (0..).zip(members) {
            assert!(ty.member(index) == Some(member.ty()));
            // SAFETY: the type has such a member, and the instruction is the one for its kind.
            whole = unsafe {
                match ty.lanes() {
                    Some(_) => {
                        let lane = ty.lane_number(index);
                        LLVMBuildInsertElement(self.raw, whole, member.0, lane.0, UNNAMED)
                    }
                    None => LLVMBuildInsertValue(self.raw, whole, member.0, index, UNNAMED),
                }
            };
        }
        Value::new(whole)
    }
}

impl Value<'_> {
    /// Keeps a load or store in its place among the others.
    pub(crate) fn make_volatile(self) -> Self {
        assert!(self.as_instruction().and_then(Instruction::as_access).is_some());
        // SAFETY: this is a load or a store.
        unsafe { LLVMSetVolatile(self.0, 1) };
        self
    }
}

impl<'m> Instruction<'m> {
    pub(crate) fn add_incoming(self, mut value: Value<'m>, mut from: Block<'m>) {
        assert!(self.opcode() == Opcode::LLVMPHI && value.ty() == self.ty());
        // SAFETY: this is a phi of the value's type, and each list has the one item claimed.
        unsafe { LLVMAddIncoming(self.raw(), &mut value.0, &mut from.0, 1) }
    }

    /// Takes `inbounds` and the like off a `getelementptr`.
    pub(crate) fn forget_bounds(self) {
        if self.opcode() == Opcode::LLVMGetElementPtr {
            // SAFETY: it is one.
            unsafe { LLVMGEPSetNoWrapFlags(self.raw(), 0) };
        }
    }
}
