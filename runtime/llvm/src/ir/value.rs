//! Values, instructions and basic blocks.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use super::{Call, Function, Global, Opcode, Type, borrow_bytes, linked};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Value<'m>(pub(super) LLVMValueRef, PhantomData<&'m ()>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Instruction<'m>(pub(super) Value<'m>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Block<'m>(pub(super) LLVMBasicBlockRef, PhantomData<&'m ()>);

impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(crate) fn of(value: impl inkwell::values::AnyValue<'m>) -> Self {
        Self::new(value.as_value_ref())
    }

    /// Applies one of LLVM's `LLVMIsA…` tests.
    pub(super) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: these tests accept any live value.
        !unsafe { test(self.0) }.is_null()
    }

    pub(crate) fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        Type::new(unsafe { LLVMTypeOf(self.0) })
    }

    /// Lends the name to `read`, as renaming frees it.
    pub(super) fn with_name<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        let mut length = 0;
        // SAFETY: the value is live, and no caller in this module renames it inside `read`.
        read(unsafe { borrow_bytes(LLVMGetValueName2(self.0, &mut length), length) })
    }

    pub(crate) fn name(self) -> String {
        self.with_name(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub(crate) fn name_starts_with(self, prefix: &str) -> bool {
        self.with_name(|name| name.starts_with(prefix.as_bytes()))
    }

    pub(crate) fn is_named(self, expected: &str) -> bool {
        self.with_name(|name| name == expected.as_bytes())
    }

    pub(crate) fn set_name(self, name: &str) {
        // SAFETY: the value is live, and LLVM copies the name.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub(crate) fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub(crate) fn is_null(self) -> bool {
        // SAFETY: the value is live; LLVM answers no for one that is not a constant.
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    /// Whether this is `undef` or `poison`.
    pub(crate) fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    pub(crate) fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub(crate) fn is_inline_asm(self) -> bool {
        self.is(LLVMIsAInlineAsm)
    }

    /// The value of an integer constant of at most 64 bits, zero-extended.
    pub(crate) fn as_integer(self) -> Option<u64> {
        let fits = || matches!(self.ty().shape(), super::Shape::Integer(..=64));
        // SAFETY: read only from an integer constant that fits.
        (self.is(LLVMIsAConstantInt) && fits()).then(|| unsafe { LLVMConstIntGetZExtValue(self.0) })
    }

    /// The address in a constant `inttoptr`.
    pub(crate) fn as_address(self) -> Option<u64> {
        // SAFETY: the opcode is read only from a constant expression, and a cast has one operand.
        unsafe {
            if !self.is(LLVMIsAConstantExpr) || LLVMGetConstOpcode(self.0) != Opcode::LLVMIntToPtr {
                return None;
            }
            Self::new(LLVMGetOperand(self.0, 0)).as_integer()
        }
    }

    pub(crate) fn as_instruction(self) -> Option<Instruction<'m>> {
        self.is(LLVMIsAInstruction).then_some(Instruction(self))
    }

    pub(crate) fn as_call(self) -> Option<Call<'m>> {
        let is_call = self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst);
        is_call.then_some(Call(Instruction(self)))
    }

    pub(crate) fn as_function(self) -> Option<Function<'m>> {
        self.is(LLVMIsAFunction).then_some(Function(Global(self)))
    }

    /// Everything that uses this value, once for each use.
    pub(crate) fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and its use list does not change while it is collected.
        unsafe {
            let user = |link| Self::new(LLVMGetUser(link));
            linked(LLVMGetFirstUse(self.0), |link| LLVMGetNextUse(link), user).collect()
        }
    }

    pub(crate) fn replace_uses_with(self, new: Self) {
        assert!(self.ty() == new.ty() && self != new);
        // SAFETY: both are live, distinct and of one type.
        unsafe { LLVMReplaceAllUsesWith(self.0, new.0) }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the value is live, and the string is read before it is freed.
        unsafe {
            let text = LLVMPrintValueToString(self.0);
            let result = formatter.write_str(CStr::from_ptr(text).to_string_lossy().trim());
            LLVMDisposeMessage(text);
            result
        }
    }
}

impl<'m> Deref for Instruction<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

impl<'m> Instruction<'m> {
    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.0
    }

    pub(crate) fn value(self) -> Value<'m> {
        self.0
    }

    pub(crate) fn opcode(self) -> Opcode {
        // SAFETY: the instruction is live.
        unsafe { LLVMGetInstructionOpcode(self.raw()) }
    }

    pub(crate) fn operand_count(self) -> usize {
        // SAFETY: the instruction is live.
        unsafe { LLVMGetNumOperands(self.raw()) as usize }
    }

    pub(crate) fn operand(self, index: usize) -> Value<'m> {
        assert!(index < self.operand_count());
        // SAFETY: the instruction is live, and the index is in range.
        Value::new(unsafe { LLVMGetOperand(self.raw(), index as u32) })
    }

    pub(crate) fn operands(self) -> impl DoubleEndedIterator<Item = Value<'m>> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub(crate) fn set_operand(self, index: usize, value: Value<'m>) {
        assert!(index < self.operand_count());
        // SAFETY: both are live, and the index is in range.
        unsafe { LLVMSetOperand(self.raw(), index as u32, value.0) }
    }

    /// Uses `new` wherever it used `old`.
    pub(crate) fn replace_operand(self, old: Value<'m>, new: Value<'m>) {
        for (index, operand) in self.operands().enumerate() {
            if operand == old {
                self.set_operand(index, new);
            }
        }
    }

    pub(super) fn set_last_operand(self, value: Value<'m>) {
        self.set_operand(self.operand_count() - 1, value);
    }

    pub(crate) fn block(self) -> Block<'m> {
        // SAFETY: the instruction is live, and this layer leaves none outside a block.
        Block::new(unsafe { LLVMGetInstructionParent(self.raw()) })
    }

    pub(crate) fn next(self) -> Option<Self> {
        // SAFETY: the instruction is live and in a block.
        let next = unsafe { LLVMGetNextInstruction(self.raw()) };
        (!next.is_null()).then(|| Self(Value::new(next)))
    }

    /// The first instruction that something which uses this one's result may go before. An invoke
    /// must be the only way into its normal successor.
    pub(crate) fn first_after(self) -> Self {
        if let Some((normal, _)) = self.as_call().and_then(Call::destinations) {
            return normal.first_ordinary();
        }
        if self.opcode() == Opcode::LLVMPHI {
            return self.block().first_ordinary();
        }
        self.next().expect("of the terminators, only an invoke has a result that is used")
    }

    pub(crate) fn function(self) -> Function<'m> {
        // SAFETY: the block is live, and this layer leaves none outside a function.
        Function(Global(Value::new(unsafe { LLVMGetBasicBlockParent(self.block().0) })))
    }

    /// For an `alloca`, the type of one element.
    pub(crate) fn allocated_type(self) -> Option<Type<'m>> {
        // SAFETY: asked only of an alloca.
        self.is(LLVMIsAAllocaInst).then(|| Type::new(unsafe { LLVMGetAllocatedType(self.raw()) }))
    }

    /// Whether this is a load or store that is not volatile.
    pub(crate) fn is_plain_access(self) -> bool {
        let accesses = self.is(LLVMIsALoadInst) || self.is(LLVMIsAStoreInst);
        // SAFETY: asked only of a load or store.
        accesses && unsafe { LLVMGetVolatile(self.raw()) } == 0
    }

    /// A phi's values, each with the block that it comes from. Empty for anything else.
    pub(crate) fn incoming(self) -> impl Iterator<Item = (Value<'m>, Block<'m>)> {
        (0..).map_while(move |index| {
            let block = self.incoming_block(index)?;
            Some((self.operand(index), block))
        })
    }

    /// For a phi, the block that one of its operands comes from.
    pub(crate) fn incoming_block(self, index: usize) -> Option<Block<'m>> {
        let exists = self.is(LLVMIsAPHINode) && index < self.operand_count();
        // SAFETY: this is a phi, which has one block for each operand.
        exists.then(|| Block::new(unsafe { LLVMGetIncomingBlock(self.raw(), index as u32) }))
    }
}

impl<'m> Block<'m> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(crate) fn of(block: inkwell::basic_block::BasicBlock<'m>) -> Self {
        Self::new(block.as_mut_ptr())
    }

    /// What branches and `blockaddress` use.
    pub(crate) fn value(self) -> Value<'m> {
        // SAFETY: the block is live.
        Value::new(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub(crate) fn phis(self) -> impl Iterator<Item = Instruction<'m>> {
        self.instructions().take_while(|instruction| instruction.opcode() == Opcode::LLVMPHI)
    }

    /// The first instruction that another may go before.
    pub(crate) fn first_ordinary(self) -> Instruction<'m> {
        let opens_block = |opcode| matches!(opcode, Opcode::LLVMPHI | Opcode::LLVMLandingPad);
        let mut instructions = self.instructions();
        instructions.find(|each| !opens_block(each.opcode())).expect("a block has a terminator")
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: the block is live, and no instruction is freed while a handle to it exists.
        unsafe {
            let wrap = |raw| Instruction(Value::new(raw));
            linked(LLVMGetFirstInstruction(self.0), |raw| LLVMGetNextInstruction(raw), wrap)
        }
    }

    pub(crate) fn terminator(self) -> Option<Instruction<'m>> {
        // SAFETY: the block is live.
        let last = unsafe { LLVMGetBasicBlockTerminator(self.0) };
        (!last.is_null()).then(|| Instruction(Value::new(last)))
    }

    /// The terminator of a block that is finished.
    pub(crate) fn last(self) -> Instruction<'m> {
        self.terminator().expect("a verified block has a terminator")
    }

    pub(crate) fn successors(self) -> Vec<Self> {
        self.terminator().into_iter().flat_map(Instruction::successors).collect()
    }
}
