//! Short names for the LLVM instructions that the translator uses, and the encoding of values.

use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::builder::{Builder, BuilderError};
use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::intrinsics::Intrinsic;
use stackmap_llvm::inkwell::module::Module;
use stackmap_llvm::inkwell::types::{BasicType, FunctionType, IntType, PointerType};
use stackmap_llvm::inkwell::values::{
    BasicValue, BasicValueEnum, FloatValue, FunctionValue, IntValue, PhiValue, PointerValue,
};
use stackmap_llvm::inkwell::{AddressSpace, FloatPredicate, IntPredicate};
use stackmap_llvm::{Emitter, SiteBuilder, Target};

use crate::bytecode::Operator;
use crate::heap::ShapeId;
use crate::value::Value;

/// Branch weights for a condition that nearly always holds.
pub const LIKELY: [u32; 2] = [10_000, 1];

/// A Lox value in compiled code. It is boxed only where it has to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand<'c> {
    /// Any but an object that can move.
    Constant(Value),
    Number(FloatValue<'c>),
    Truth(IntValue<'c>),
    Tagged(PointerValue<'c>),
}

pub const ABSENT: Operand<'_> = Operand::Constant(Value::ABSENT);
pub const NIL: Operand<'_> = Operand::Constant(Value::NIL);

pub struct Ir<'m, 'c> {
    pub context: &'c Context,
    pub module: &'m Module<'c>,
    pub emit: Emitter<'m, 'c>,
    pub function: FunctionValue<'c>,
    pub word: IntType<'c>,
    pub reference: PointerType<'c>,
    pub pointer: PointerType<'c>,
    builder: Builder<'c>,
}

fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder is in a block")
}

impl<'m, 'c> Ir<'m, 'c> {
    /// Starts a function that takes this many values, or else the address of a frame.
    pub fn new(
        context: &'c Context,
        module: &'m Module<'c>,
        name: &str,
        values: Option<usize>,
    ) -> Self {
        let emit = Emitter::new(module, Target::HOST);
        let (reference, pointer) =
            (emit.reference_type(), context.ptr_type(AddressSpace::default()));
        let parameters = values.map_or(vec![pointer.into()], |count| vec![reference.into(); count]);
        let function = module.add_function(name, reference.fn_type(&parameters, false), None);
        emit.manage(function);
        let (word, builder) = (context.i64_type(), context.create_builder());
        builder.position_at_end(context.append_basic_block(function, ""));
        Self { context, module, emit, function, word, reference, pointer, builder }
    }

    pub fn runtime_function(&self, name: &str, signature: FunctionType<'c>) -> FunctionValue<'c> {
        self.emit.runtime_function(name, signature).expect("each name has one signature")
    }

    pub fn site(&self, site: SiteBuilder<'_, 'c>) {
        site.build(&self.builder).expect("the site is well formed");
    }

    pub fn result_of(&self, site: SiteBuilder<'_, 'c>) -> PointerValue<'c> {
        site.build_value(&self.builder).expect("the site is well formed").into_pointer_value()
    }

    pub fn new_block(&self) -> BasicBlock<'c> {
        self.context.append_basic_block(self.function, "")
    }

    pub fn block(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder is in a block")
    }

    pub fn move_to(&self, block: BasicBlock<'c>) {
        self.builder.position_at_end(block);
    }

    pub fn jump(&self, to: BasicBlock<'c>) {
        built(self.builder.build_unconditional_branch(to));
    }

    pub fn branch(
        &self,
        condition: IntValue<'c>,
        [yes, no]: [BasicBlock<'c>; 2],
        weights: [u32; 2],
    ) {
        let branch = built(self.builder.build_conditional_branch(condition, yes, no));
        let [yes, no] =
            weights.map(|weight| self.context.i32_type().const_int(weight.into(), false).into());
        let weights = self.context.metadata_node(&[
            self.context.metadata_string("branch_weights").into(),
            yes,
            no,
        ]);
        branch.set_metadata(weights, self.context.get_kind_id("prof")).expect("it is a node");
    }

    /// Runs what `rarely` builds when a condition fails.
    pub fn unless(&self, condition: IntValue<'c>, rarely: impl FnOnce()) {
        let [next, detour] = [self.new_block(), self.new_block()];
        self.branch(condition, [next, detour], LIKELY);
        self.move_to(detour);
        rarely();
        self.jump(next);
        self.move_to(next);
    }

    pub fn phi(&self, ty: impl BasicType<'c>) -> PhiValue<'c> {
        built(self.builder.build_phi(ty, ""))
    }

    pub fn return_(&self, value: Operand<'c>) {
        built(self.builder.build_return(Some(&self.tagged(value))));
    }

    pub fn integer(&self, bits: u64) -> IntValue<'c> {
        self.word.const_int(bits, false)
    }

    /// The address of something of the VM's that never moves.
    pub fn address<T>(&self, address: *const T) -> PointerValue<'c> {
        self.integer(address.expose_provenance() as u64).const_to_pointer(self.pointer)
    }

    pub fn offset(&self, base: PointerValue<'c>, bytes: usize) -> PointerValue<'c> {
        let offset = [self.integer(bytes as u64)];
        // SAFETY: any one index suits a byte.
        built(unsafe { self.builder.build_gep(self.context.i8_type(), base, &offset, "") })
    }

    pub fn load(&self, ty: impl BasicType<'c>, address: PointerValue<'c>) -> BasicValueEnum<'c> {
        built(self.builder.build_load(ty, address, ""))
    }

    pub fn load_value(&self, address: PointerValue<'c>) -> PointerValue<'c> {
        self.load(self.reference, address).into_pointer_value()
    }

    /// Loads a reference that LLVM must not take to be derived from one that was stored there.
    pub fn load_base(&self, address: PointerValue<'c>) -> PointerValue<'c> {
        let value = self.load_value(address);
        value.as_instruction().inspect(|load| load.set_volatile(true).expect("it is a load"));
        value
    }

    pub fn store(&self, address: PointerValue<'c>, value: impl BasicValue<'c>) {
        built(self.builder.build_store(address, value));
    }

    pub fn compare(&self, predicate: IntPredicate, left: IntValue<'c>, right: u64) -> IntValue<'c> {
        built(self.builder.build_int_compare(
            predicate,
            left,
            left.get_type().const_int(right, false),
            "",
        ))
    }

    pub fn compare_pointers(
        &self,
        predicate: IntPredicate,
        left: PointerValue<'c>,
        right: PointerValue<'c>,
    ) -> IntValue<'c> {
        built(self.builder.build_int_compare(predicate, left, right, ""))
    }

    pub fn add(&self, left: IntValue<'c>, right: i64) -> IntValue<'c> {
        built(self.builder.build_int_add(left, left.get_type().const_int(right as u64, true), ""))
    }

    pub fn and(&self, left: IntValue<'c>, right: IntValue<'c>) -> IntValue<'c> {
        built(self.builder.build_and(left, right, ""))
    }

    pub fn not(&self, truth: IntValue<'c>) -> IntValue<'c> {
        built(self.builder.build_not(truth, ""))
    }

    pub fn select(
        &self,
        condition: IntValue<'c>,
        yes: IntValue<'c>,
        no: IntValue<'c>,
    ) -> IntValue<'c> {
        built(self.builder.build_select(condition, yes, no, "")).into_int_value()
    }

    pub fn negate(&self, number: FloatValue<'c>) -> FloatValue<'c> {
        built(self.builder.build_float_neg(number, ""))
    }

    pub fn apply(
        &self,
        operator: Operator,
        left: FloatValue<'c>,
        right: FloatValue<'c>,
    ) -> Operand<'c> {
        let compare =
            |it| Operand::Truth(built(self.builder.build_float_compare(it, left, right, "")));
        Operand::Number(built(match operator {
            Operator::Add => self.builder.build_float_add(left, right, ""),
            Operator::Subtract => self.builder.build_float_sub(left, right, ""),
            Operator::Multiply => self.builder.build_float_mul(left, right, ""),
            Operator::Divide => self.builder.build_float_div(left, right, ""),
            Operator::Less => return compare(FloatPredicate::OLT),
            Operator::Greater => return compare(FloatPredicate::OGT),
            Operator::Equal => return compare(FloatPredicate::OEQ),
        }))
    }

    pub fn frame_address(&self) -> PointerValue<'c> {
        let intrinsic = Intrinsic::find("llvm.frameaddress")
            .and_then(|it| it.get_declaration(self.module, &[self.pointer.into()]));
        let depth = self.context.i32_type().const_zero().into();
        let call = built(self.builder.build_call(intrinsic.expect("LLVM has it"), &[depth], ""));
        call.try_as_basic_value().unwrap_basic().into_pointer_value()
    }

    /// Only for tests of the tag and for numbers, which a collection does not change.
    fn bits(&self, value: Operand<'c>) -> IntValue<'c> {
        match value {
            Operand::Constant(value) => self.integer(value.0),
            Operand::Number(number) => {
                let bits =
                    built(self.builder.build_bit_cast(number, self.word, "")).into_int_value();
                self.add(bits, Value::FIRST_NUMBER as i64)
            }
            Operand::Truth(truth) => self.add(
                built(self.builder.build_int_z_extend(truth, self.word, "")),
                Value::FALSE.0 as i64,
            ),
            Operand::Tagged(value) => built(self.builder.build_ptr_to_int(value, self.word, "")),
        }
    }

    pub fn tagged(&self, value: Operand<'c>) -> PointerValue<'c> {
        match value {
            Operand::Tagged(value) => value,
            _ => built(self.builder.build_int_to_ptr(self.bits(value), self.reference, "")),
        }
    }

    /// A value that is no number gives a NaN.
    pub fn number(&self, value: Operand<'c>) -> FloatValue<'c> {
        if let Operand::Number(number) = value {
            return number;
        }
        let bits = self.add(self.bits(value), -(Value::FIRST_NUMBER as i64));
        built(self.builder.build_bit_cast(bits, self.context.f64_type(), "")).into_float_value()
    }

    pub fn is_truthy(&self, value: Operand<'c>) -> IntValue<'c> {
        match value {
            Operand::Truth(truth) => truth,
            _ => self.compare(IntPredicate::UGT, self.bits(value), Value::FALSE.0),
        }
    }

    pub fn is_number(&self, value: Operand<'c>) -> IntValue<'c> {
        self.compare(IntPredicate::UGE, self.bits(value), Value::FIRST_NUMBER)
    }

    /// Addresses have at most 48 bits.
    pub fn is_object(&self, value: Operand<'c>) -> IntValue<'c> {
        let above_first = self.add(self.bits(value), -(Value::FIRST_OBJECT as i64));
        self.compare(IntPredicate::ULT, above_first, 1 << 48)
    }

    pub fn is_same(&self, left: Operand<'c>, right: Operand<'c>) -> IntValue<'c> {
        self.compare_pointers(IntPredicate::EQ, self.tagged(left), self.tagged(right))
    }

    pub fn has_shape(&self, object: Operand<'c>, shape: ShapeId) -> IntValue<'c> {
        let actual = self.load(self.context.i32_type(), self.tagged(object)).into_int_value();
        self.compare(IntPredicate::EQ, actual, shape.0.get().into())
    }
}
