//! Adds instructions and reshapes blocks.

use std::ffi::CString;
use std::marker::PhantomData;

use inkwell::llvm_sys::LLVMIntPredicate;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBuilderRef, LLVMValueRef};

use super::call::Bundle;
use super::{Block, Call, Function, Instruction, Shape, Type, Value};

/// Branch weights that make the code generator move a block out of line.
const USUAL_WEIGHT: u64 = 1 << 20;
const RARE_WEIGHT: u64 = 1;

/// A call or invoke that has yet to be built.
pub(crate) struct CallPlan<'m> {
    signature: Type<'m>,
    callee: Value<'m>,
    arguments: Vec<Value<'m>>,
    pub(crate) bundles: Vec<Bundle<'m>>,
    pub(crate) convention: u32,
    /// For an invoke, the normal and unwinding successors.
    pub(crate) destinations: Option<(Block<'m>, Block<'m>)>,
}

impl<'m> CallPlan<'m> {
    pub(crate) fn new(signature: Type<'m>, callee: Value<'m>, arguments: Vec<Value<'m>>) -> Self {
        Self {
            signature,
            callee,
            arguments,
            bundles: Vec::new(),
            convention: 0,
            destinations: None,
        }
    }

    pub(crate) fn to(callee: Function<'m>, arguments: Vec<Value<'m>>) -> Self {
        let plan = Self::new(callee.content_type(), callee.value(), arguments);
        Self { convention: callee.convention(), ..plan }
    }

    /// The callee, arguments and bundles of an existing call.
    pub(crate) fn like(call: Call<'m>) -> Self {
        let plan = Self::new(call.signature(), call.callee(), call.arguments());
        Self { bundles: call.bundles(), ..plan }
    }

    /// Whether the arguments are those that the signature asks for.
    pub(crate) fn is_well_typed(&self) -> bool {
        let parts = self.signature.parts();
        let parameters = parts.get(1..).unwrap_or_default();
        let extra = self.arguments.len().checked_sub(parameters.len());
        self.signature.is_function()
            && extra.is_some_and(|extra| extra == 0 || self.signature.is_variadic())
            && parameters.iter().zip(&self.arguments).all(|(&ty, value)| value.ty() == ty)
    }
}

/// A builder that always has a position.
pub(crate) struct Builder<'m> {
    pub(super) raw: LLVMBuilderRef,
    owned: bool,
    module: PhantomData<&'m ()>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: a constructor above made this builder, and nothing else refers to it.
            unsafe { LLVMDisposeBuilder(self.raw) }
        }
    }
}

impl<'m> Builder<'m> {
    /// Inserts before `next`, with its debug location.
    pub(crate) fn before(next: Instruction<'m>) -> Self {
        // SAFETY: the instruction is live and in a block.
        let raw = unsafe {
            let raw = LLVMCreateBuilderInContext(next.ty().context());
            LLVMPositionBuilderBefore(raw, next.raw());
            raw
        };
        Self { raw, owned: true, module: PhantomData }
    }

    /// Inserts at the end of a block that has no terminator yet.
    pub(crate) fn at_end(function: Function<'m>, block: Block<'m>) -> Self {
        // SAFETY: the function's context is live.
        let raw = unsafe { LLVMCreateBuilderInContext(function.ty().context()) };
        let builder = Self { raw, owned: true, module: PhantomData };
        builder.move_to_end(block);
        builder
    }

    /// Uses the front end's builder, unless it has no position. The result must be dropped first.
    pub(crate) fn of(builder: &inkwell::builder::Builder<'m>) -> Option<Self> {
        builder.get_insert_block()?;
        Some(Self { raw: builder.as_mut_ptr(), owned: false, module: PhantomData })
    }

    pub(crate) fn move_to_end(&self, block: Block<'m>) {
        // SAFETY: both are live.
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    pub(crate) fn call(&self, plan: &CallPlan<'m>) -> Call<'m> {
        assert!(plan.is_well_typed());
        let list = |values: &[Value<'m>]| (values.as_ptr().cast_mut().cast(), values.len() as u32);
        let (arguments, count): (*mut LLVMValueRef, _) = list(&plan.arguments);
        let signature = plan.signature.0;
        let callee = plan.callee.0;
        let name = c"".as_ptr();
        // SAFETY: the arguments suit the signature, `Value` is a transparent pointer, and LLVM
        // copies every list before the bundles are freed.
        let raw = unsafe {
            let create = |(tag, values): &Bundle<'m>| {
                let (start, count) = list(values);
                LLVMCreateOperandBundle(tag.as_ptr().cast(), tag.len(), start, count)
            };
            let mut owned: Vec<_> = plan.bundles.iter().map(create).collect();
            let bundles = owned.as_mut_ptr();
            let bundle_count = owned.len() as u32;
            let raw = match plan.destinations {
                None => LLVMBuildCallWithOperandBundles(
                    self.raw,
                    signature,
                    callee,
                    arguments,
                    count,
                    bundles,
                    bundle_count,
                    name,
                ),
                Some((normal, unwind)) => LLVMBuildInvokeWithOperandBundles(
                    self.raw,
                    signature,
                    callee,
                    arguments,
                    count,
                    normal.0,
                    unwind.0,
                    bundles,
                    bundle_count,
                    name,
                ),
            };
            owned.into_iter().for_each(|bundle| LLVMDisposeOperandBundle(bundle));
            raw
        };
        let call = Call(Instruction(Value::new(raw)));
        call.set_convention(plan.convention);
        call
    }

    /// Loads an integer afresh each time, and compares it with zero.
    pub(crate) fn is_zero_now(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        assert!(matches!(
            (ty.shape(), address.ty().shape()),
            (Shape::Integer(_), Shape::Pointer(_))
        ));
        // SAFETY: the assertion checked the types, and a load is never folded to a constant.
        Value::new(unsafe {
            let word = LLVMBuildLoad2(self.raw, ty.0, address.0, c"".as_ptr());
            LLVMSetVolatile(word, 1);
            LLVMBuildICmp(self.raw, LLVMIntPredicate::LLVMIntEQ, word, ty.zero().0, c"".as_ptr())
        })
    }

    pub(crate) fn is_zero(&self, integer: Value<'m>) -> Value<'m> {
        assert!(matches!(integer.ty().shape(), Shape::Integer(_)));
        // SAFETY: the assertion checked the type.
        Value::new(unsafe { LLVMBuildIsNull(self.raw, integer.0, c"".as_ptr()) })
    }

    pub(crate) fn freeze(&self, value: Value<'m>) -> Value<'m> {
        // SAFETY: the value is live, and any type can be frozen.
        Value::new(unsafe { LLVMBuildFreeze(self.raw, value.0, c"".as_ptr()) })
    }

    /// Picks a vector's lane by comparing `index` with each lane's number.
    pub(crate) fn select_lane(&self, vector: Value<'m>, index: Value<'m>) -> Value<'m> {
        let lanes = vector.ty().lanes().expect("only a vector has lanes");
        assert!(matches!(index.ty().shape(), Shape::Integer(_)));
        let name = c"".as_ptr();
        // SAFETY: the types were checked above, and the context is the values' own.
        Value::new(unsafe {
            let i64 = LLVMInt64TypeInContext(index.ty().context());
            let index = LLVMBuildIntCast2(self.raw, index.0, i64, 0, name);
            let number = |lane: u32| LLVMConstInt(i64, lane.into(), 0);
            let extract = |lane| LLVMBuildExtractElement(self.raw, vector.0, number(lane), name);
            (1..lanes).fold(extract(0), |earlier, lane| {
                let equal = LLVMIntPredicate::LLVMIntEQ;
                let is_it = LLVMBuildICmp(self.raw, equal, index, number(lane), name);
                LLVMBuildSelect(self.raw, is_it, extract(lane), earlier, name)
            })
        })
    }

    /// Stores null in each of the first `words` pointer-sized slots of an alloca.
    pub(crate) fn clear(&self, alloca: Instruction<'m>, words: u32) {
        assert!(alloca.allocated_type().is_some());
        // SAFETY: an alloca is a pointer and has an alignment, and the context is its own.
        unsafe {
            let context = alloca.ty().context();
            let zero = LLVMConstInt(LLVMInt8TypeInContext(context), 0, 0);
            let size = LLVMConstInt(LLVMInt64TypeInContext(context), u64::from(words) * 8, 0);
            LLVMBuildMemSet(self.raw, alloca.raw(), zero, size, LLVMGetAlignment(alloca.raw()));
        }
    }

    pub(crate) fn jump(&self, target: Block<'m>) {
        // SAFETY: both are live.
        unsafe { LLVMBuildBr(self.raw, target.0) };
    }

    /// Branches to `usual` if `condition` holds, which it nearly always does.
    pub(crate) fn branch(&self, condition: Value<'m>, usual: Block<'m>, rare: Block<'m>) {
        assert!(condition.ty().shape() == Shape::Integer(1));
        let tag = "branch_weights";
        let kind = "prof";
        // SAFETY: the condition is an `i1`, and each pointer comes with its own length.
        unsafe {
            let context = condition.ty().context();
            let weight =
                |n| LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), n, 0));
            let tag = LLVMMDStringInContext2(context, tag.as_ptr().cast(), tag.len());
            let mut fields = [tag, weight(USUAL_WEIGHT), weight(RARE_WEIGHT)];
            let node = LLVMMDNodeInContext2(context, fields.as_mut_ptr(), fields.len());
            let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            let branch = LLVMBuildCondBr(self.raw, condition.0, usual.0, rare.0);
            LLVMSetMetadata(branch, kind, LLVMMetadataAsValue(context, node));
        }
    }

    /// Returns what `call` returned.
    pub(crate) fn return_result(&self, call: Call<'m>) {
        let result =
            if call.ty().shape() == Shape::Void { std::ptr::null_mut() } else { call.raw() };
        // SAFETY: the call is live, and null makes `ret void`.
        unsafe { LLVMBuildRet(self.raw, result) };
    }

    /// Moves an instruction here. It must not be the one that the builder inserts before.
    pub(crate) fn adopt(&self, instruction: Instruction<'m>) {
        let name = CString::new(instruction.name()).unwrap_or_default();
        // SAFETY: the instruction is live, and goes straight back into a block. Clearing the
        // builder's debug location keeps the instruction's own.
        unsafe {
            let location = LLVMGetCurrentDebugLocation2(self.raw);
            LLVMSetCurrentDebugLocation2(self.raw, std::ptr::null_mut());
            LLVMInstructionRemoveFromParent(instruction.raw());
            LLVMInsertIntoBuilderWithName(self.raw, instruction.raw(), name.as_ptr());
            LLVMSetCurrentDebugLocation2(self.raw, location);
        }
    }

    /// Moves what precedes `first` to a new block, which takes over every edge into the old one.
    /// The builder is left at the end of the new block, which needs a terminator.
    pub(crate) fn split_before(first: Instruction<'m>) -> Self {
        let tail = first.block();
        let last = tail.terminator().expect("a verified block has a terminator");
        let builder = Self::before(first);
        // SAFETY: all are live and in one function. The terminator goes straight back: it is out
        // only so that replacing the block leaves the phis of its successors alone.
        let head = unsafe {
            let head = LLVMInsertBasicBlockInContext(first.ty().context(), tail.0, c"".as_ptr());
            builder.move_to_end(Block::new(head));
            let moved: Vec<_> = tail.instructions().take_while(|&other| other != first).collect();
            moved.into_iter().for_each(|instruction| builder.adopt(instruction));
            builder.adopt(last);
            LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail.0), LLVMBasicBlockAsValue(head));
            builder.move_to_end(tail);
            builder.adopt(last);
            Block::new(head)
        };
        builder.move_to_end(head);
        builder
    }

    /// Gives an invoke a normal successor that has no phi and no other way in.
    pub(crate) fn split_normal_edge(invoke: Call<'m>) {
        let tail = invoke.block();
        let builder = Self::split_before(*invoke);
        let (normal, unwind) = invoke.destinations().expect("an invoke");
        builder.adopt(*invoke);
        let head = invoke.block();
        builder.move_to_end(tail);
        // SAFETY: all are live blocks of one function. Nothing leads to `tail` at first, so
        // replacing it only renames it in the phis of the one successor that it has then.
        unsafe {
            let jump = LLVMBuildBr(builder.raw, unwind.0);
            LLVMReplaceAllUsesWith(tail.value().0, head.value().0);
            LLVMSetSuccessor(jump, 0, normal.0);
            LLVMSetNormalDest(invoke.raw(), tail.0);
        }
    }
}
