//! Short names for the LLVM instructions that the translator uses, and the encoding of values.

use std::ops::Range;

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
use crate::heap::{Object, ShapeId};
use crate::value::Value;

/// Branch weights for a condition that nearly always holds.
pub const LIKELY: [u32; 2] = [10_000, 1];

/// Adding this to a whole number of under 51 bits leaves it in the low bits of the sum.
const SHIFTER: f64 = (3_u64 << 51) as f64;

/// A Lox value in compiled code. It is boxed only where it has to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand<'c> {
    /// Any but an object that can move.
    Constant(Value),
    Number(FloatValue<'c>),
    Truth(IntValue<'c>),
    Tagged(PointerValue<'c>),
    /// An object that has not been allocated, by its number. It has no bits.
    Virtual(u32),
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

    pub fn truth_of(&self, site: SiteBuilder<'_, 'c>) -> IntValue<'c> {
        site.build_value(&self.builder).expect("the site is well formed").into_int_value()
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

    /// Starts the code for when a condition fails, and gives the block to `rejoin` after it.
    pub fn detour_unless(&self, condition: IntValue<'c>) -> BasicBlock<'c> {
        let [next, detour] = [self.new_block(), self.new_block()];
        self.branch(condition, [next, detour], LIKELY);
        self.move_to(detour);
        next
    }

    pub fn rejoin(&self, next: BasicBlock<'c>) {
        self.jump(next);
        self.move_to(next);
    }

    pub fn landing_pad(&self) -> PointerValue<'c> {
        self.emit.landing_pad(&self.builder).expect("the block is empty")
    }

    pub fn unreachable(&self) {
        built(self.builder.build_unreachable());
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

    pub fn element(&self, array: PointerValue<'c>, index: IntValue<'c>) -> PointerValue<'c> {
        let first = self.offset(array, Object::offset_of(0));
        // SAFETY: any one index suits a word.
        built(unsafe { self.builder.build_gep(self.word, first, &[index], "") })
    }

    pub fn slot_count(&self, object: PointerValue<'c>) -> IntValue<'c> {
        let header = self.load(self.word, object).into_int_value();
        let shift = self.integer(Object::SLOT_COUNT_SHIFT.into());
        built(self.builder.build_right_shift(header, shift, false, ""))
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

    pub fn clear(&self, address: PointerValue<'c>, bytes: usize) {
        let zero = self.context.i8_type().const_zero();
        built(self.builder.build_memset(address, 8, zero, self.integer(bytes as u64)));
    }

    pub fn compare(&self, predicate: IntPredicate, left: IntValue<'c>, right: u64) -> IntValue<'c> {
        built(self.builder.build_int_compare(
            predicate,
            left,
            left.get_type().const_int(right, false),
            "",
        ))
    }

    pub fn is_below(&self, left: IntValue<'c>, right: IntValue<'c>) -> IntValue<'c> {
        built(self.builder.build_int_compare(IntPredicate::ULT, left, right, ""))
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

    pub fn or(&self, left: IntValue<'c>, right: IntValue<'c>) -> IntValue<'c> {
        built(self.builder.build_or(left, right, ""))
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

    pub fn intrinsic(&self, name: &str, number: FloatValue<'c>) -> FloatValue<'c> {
        let intrinsic = Intrinsic::find(name)
            .and_then(|it| it.get_declaration(self.module, &[number.get_type().into()]));
        let call = self.builder.build_call(intrinsic.expect("LLVM has it"), &[number.into()], "");
        built(call).try_as_basic_value().unwrap_basic().into_float_value()
    }

    pub fn number_from(&self, integer: IntValue<'c>) -> Operand<'c> {
        let number = self.builder.build_signed_int_to_float(integer, self.context.f64_type(), "");
        Operand::Number(built(number))
    }

    fn shifted(&self, number: Operand<'c>) -> FloatValue<'c> {
        let shifter = self.context.f64_type().const_float(SHIFTER);
        built(self.builder.build_float_add(self.number(number), shifter, ""))
    }

    /// A whole number as an integer. Unlike `fptosi`, this is defined for any other too: one that
    /// is negative or huge gives a huge result.
    pub fn index(&self, number: Operand<'c>) -> IntValue<'c> {
        let bits = built(self.builder.build_bit_cast(self.shifted(number), self.word, ""));
        self.add(bits.into_int_value(), -(SHIFTER.to_bits() as i64))
    }

    /// Right for all whose `index` is not huge.
    pub fn is_whole(&self, number: Operand<'c>) -> IntValue<'c> {
        let shifter = self.context.f64_type().const_float(SHIFTER);
        let rounded = self.apply(Operator::Subtract, self.shifted(number), shifter);
        self.is_truthy(self.apply(Operator::Equal, self.number(rounded), self.number(number)))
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
            Operand::Virtual(_) => unreachable!("it is allocated before its bits are needed"),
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

    pub fn is_object(&self, value: Operand<'c>) -> IntValue<'c> {
        self.is_within(value, Value::FIRST_OBJECT..Value::FIRST_BUILT)
    }

    pub fn is_built_string(&self, value: Operand<'c>) -> IntValue<'c> {
        self.is_within(value, Value::FIRST_BUILT..Value::FIRST_NUMBER)
    }

    /// Neither a number nor a built string.
    pub fn is_plain(&self, value: Operand<'c>) -> IntValue<'c> {
        self.compare(IntPredicate::ULT, self.bits(value), Value::FIRST_BUILT)
    }

    fn is_within(&self, value: Operand<'c>, range: Range<u64>) -> IntValue<'c> {
        let above_first = self.add(self.bits(value), -(range.start as i64));
        self.compare(IntPredicate::ULT, above_first, range.end - range.start)
    }

    pub fn is_same(&self, left: Operand<'c>, right: Operand<'c>) -> IntValue<'c> {
        self.compare_pointers(IntPredicate::EQ, self.tagged(left), self.tagged(right))
    }

    pub fn has_shape_among(&self, object: Operand<'c>, shapes: &[ShapeId]) -> IntValue<'c> {
        let actual = self.load(self.context.i32_type(), self.tagged(object)).into_int_value();
        let each =
            shapes.iter().map(|it| self.compare(IntPredicate::EQ, actual, it.0.get().into()));
        each.reduce(|one, other| self.or(one, other)).expect("there is a shape")
    }
}
