//! What a code generator reads of instructions, and of the constant expressions that are like them.

use std::ops::Deref;

use inkwell::llvm_sys::core::*;
pub(crate) use inkwell::llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as Update, LLVMIntPredicate as IntPredicate,
    LLVMRealPredicate as FloatPredicate,
};

use super::{Block, Instruction, Opcode, Type, Value, borrow_bytes};

/// An instruction or a constant expression.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'m> {
    value: Value<'m>,
    opcode: Opcode,
    operand_count: usize,
}

impl<'m> Deref for Operation<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.value
    }
}

impl<'m> Operation<'m> {
    fn new(value: Value<'m>, opcode: Opcode) -> Self {
        // SAFETY: instructions and constant expressions both have a list of operands.
        let operand_count = unsafe { LLVMGetNumOperands(value.0) } as usize;
        Self { value, opcode, operand_count }
    }

    pub(crate) fn opcode(self) -> Opcode {
        self.opcode
    }

    pub(crate) fn operand_count(self) -> usize {
        self.operand_count
    }

    pub(crate) fn operand(self, index: usize) -> Value<'m> {
        assert!(index < self.operand_count);
        // SAFETY: the value is live, and the index is in range.
        Value::new(unsafe { LLVMGetOperand(self.value.0, index as u32) })
    }

    /// For a `getelementptr`, the type that its first index steps over.
    pub(crate) fn indexed_type(self) -> Type<'m> {
        assert!(self.opcode == Opcode::LLVMGetElementPtr);
        // SAFETY: LLVM accepts both the instruction and the expression.
        Type::new(unsafe { LLVMGetGEPSourceElementType(self.value.0) })
    }
}

impl<'m> Value<'m> {
    pub(crate) fn as_expression(self) -> Option<Operation<'m>> {
        // SAFETY: asked only of a constant expression.
        let opcode = || unsafe { LLVMGetConstOpcode(self.0) };
        self.is(LLVMIsAConstantExpr).then(|| Operation::new(self, opcode()))
    }
}

impl<'m> Instruction<'m> {
    pub(crate) fn operation(self) -> Operation<'m> {
        Operation::new(self.value(), self.opcode())
    }

    pub(crate) fn int_predicate(self) -> IntPredicate {
        assert!(self.opcode() == Opcode::LLVMICmp);
        // SAFETY: this is an `icmp`.
        unsafe { LLVMGetICmpPredicate(self.raw()) }
    }

    pub(crate) fn float_predicate(self) -> FloatPredicate {
        assert!(self.opcode() == Opcode::LLVMFCmp);
        // SAFETY: this is an `fcmp`.
        unsafe { LLVMGetFCmpPredicate(self.raw()) }
    }

    /// Of a load, a store or a fence.
    pub(crate) fn ordering(self) -> Ordering {
        assert!(matches!(self.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMFence));
        // SAFETY: each of those has an ordering.
        unsafe { LLVMGetOrdering(self.raw()) }
    }

    /// The alignment that a load, store or exchange promises.
    pub(crate) fn access_alignment(self) -> u32 {
        assert!(self.address_operand().is_some());
        // SAFETY: each of those has an alignment.
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    pub(crate) fn update(self) -> Update {
        assert!(self.opcode() == Opcode::LLVMAtomicRMW);
        // SAFETY: this is an `atomicrmw`.
        unsafe { LLVMGetAtomicRMWBinOp(self.raw()) }
    }

    /// Of a terminator. A conditional branch takes the first if its condition holds, and the first
    /// of a `switch` is its default.
    pub(crate) fn successors(self) -> impl Iterator<Item = Block<'m>> {
        assert!(self.is(LLVMIsATerminatorInst));
        // SAFETY: this is a live terminator, and the indices are below its count.
        unsafe {
            let successor = move |index| Block::new(LLVMGetSuccessor(self.raw(), index));
            (0..LLVMGetNumSuccessors(self.raw())).map(successor)
        }
    }

    /// The cases of a `switch`, without its default.
    pub(crate) fn cases(self) -> impl Iterator<Item = (Value<'m>, Block<'m>)> {
        assert!(self.opcode() == Opcode::LLVMSwitch);
        (1..).zip(self.successors().skip(1)).map(move |(successor, block): (u32, _)| {
            #[cfg(feature = "llvm22")]
            // SAFETY: this is a switch, and that is one of its successors but the first.
            let value = Value::new(unsafe { LLVMGetSwitchCaseValue(self.raw(), successor) });
            #[cfg(not(feature = "llvm22"))]
            let value = self.operand(2 * successor as usize);
            (value, block)
        })
    }

    /// Whether a landing pad runs for exceptions that none of its clauses catches. The clauses are
    /// its operands.
    pub(crate) fn is_cleanup(self) -> bool {
        assert!(self.opcode() == Opcode::LLVMLandingPad);
        // SAFETY: this is a landing pad.
        unsafe { LLVMIsCleanup(self.raw()) != 0 }
    }

    /// How often a conditional branch is expected to take each successor.
    pub(crate) fn branch_weights(self) -> Option<[u64; 2]> {
        /// LLVM's fixed number for `!prof`.
        const PROFILE: u32 = 2;
        // SAFETY: the instruction is live. What it gives is null or a node, and the buffer has room
        // for the count of that node's operands, each of which is null or a value.
        unsafe {
            let node = LLVMGetMetadata(self.raw(), PROFILE);
            let count = if node.is_null() { 0 } else { LLVMGetMDNodeNumOperands(node) as usize };
            // A name, perhaps a word on where they come from, and then the weights.
            if !(3..=4).contains(&count) {
                return None;
            }
            let mut operands = [std::ptr::null_mut(); 4];
            LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            let weight = |index: usize| {
                let operand = operands[index];
                if operand.is_null() { None } else { Value::new(operand).as_integer() }
            };
            Some([weight(count - 2)?, weight(count - 1)?])
        }
    }
}

/// The contents of constants.
impl<'m> Value<'m> {
    /// The encoding of a constant `float` or `double`.
    pub(crate) fn as_float_bits(self) -> Option<u64> {
        let bits = match self.ty().shape() {
            super::Shape::Float => 32,
            super::Shape::Double => 64,
            _ => return None,
        };
        // SAFETY: only a floating-point constant is cast, and to an integer of its own width.
        let as_integer = || unsafe {
            Self::new(LLVMConstBitCast(self.0, LLVMIntTypeInContext(self.ty().context(), bits)))
        };
        self.is(LLVMIsAConstantFP).then(as_integer)?.as_integer()
    }

    /// The words of an integer constant of any width, from the lowest. The last is sign-extended.
    pub(crate) fn as_words(self) -> Option<Vec<u64>> {
        let super::Shape::Integer(bits) = self.ty().shape() else { return None };
        // The C API has no other way to read more than 64 bits.
        let text = self.is(LLVMIsAConstantInt).then(|| self.to_string())?;
        let number = text.rsplit(' ').next()?;
        let digits = number.trim_start_matches('-');
        let mut words = vec![0_u64; bits.div_ceil(64) as usize];
        let is_negative = digits != number;
        for digit in digits.chars() {
            let digit = i128::from(digit.to_digit(10)?);
            let mut carry = if is_negative { -digit } else { digit };
            for word in &mut words {
                carry += 10 * i128::from(*word);
                *word = carry as u64;
                carry >>= 64;
            }
        }
        Some(words)
    }

    /// A field, element or lane of a constant.
    pub(crate) fn constant_member(self, index: u32) -> Option<Self> {
        let exists = self.is_constant() && self.ty().member(index).is_some();
        // SAFETY: this is a constant of a type that has such a member.
        let member = exists.then(|| unsafe { LLVMGetAggregateElement(self.0, index) })?;
        (!member.is_null()).then(|| Self::new(member))
    }

    /// The contents of a constant array of `i8`.
    pub(crate) fn as_bytes(self) -> Option<&'m [u8]> {
        let mut length = 0;
        // SAFETY: asked only of an array of plain data, whose bytes live as long as the context.
        unsafe {
            let is_text = self.is(LLVMIsAConstantDataArray) && LLVMIsConstantString(self.0) != 0;
            is_text.then(|| borrow_bytes(LLVMGetAsString(self.0, &mut length), length))
        }
    }

    /// The block that a `blockaddress` names.
    pub(crate) fn as_block_address(self) -> Option<Block<'m>> {
        // SAFETY: asked only of a `blockaddress`.
        let block = || Block::new(unsafe { LLVMGetBlockAddressBasicBlock(self.0) });
        self.is(LLVMIsABlockAddress).then(block)
    }
}
