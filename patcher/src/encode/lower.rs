//! Turns steps into the instructions of either architecture.
//!
//! Temporaries live in the scratch registers and in those that the site leaves free. If that is too
//! few, others are saved on the stack, and restored on every way out.

use std::marker::PhantomData;

use super::machine::{Address, FloatOp, Machine, Source, Use};
use super::registers::{Borrowed, OutOfRegisters, Registers, borrowable};
use super::{Code, Isa, Target};
use crate::{
    Condition, Conversion, Ending, Input, Op, Operands, Operator, Place, Scalar, Steps, Test,
};

type Result<T = ()> = std::result::Result<T, OutOfRegisters>;

/// The fewest registers that the steps must borrow at a site.
pub(crate) fn borrowed<I: Isa>(steps: &Steps, operands: &Operands) -> Result<Borrowed> {
    let (mut borrowed, mut others) = (Borrowed::new(), borrowable::<I>(steps, operands));
    let mut trial = Code::default();
    while emit::<I>(trial.restart(0), steps, operands, &borrowed, Target::Next).is_err() {
        borrowed.push(others.next().ok_or(OutOfRegisters)?);
    }
    Ok(borrowed)
}

/// After a failure, the borrowed registers are still to be [restored](restore).
pub(super) fn emit<I: Isa>(
    code: &mut Code,
    steps: &Steps,
    operands: &Operands,
    borrowed: &[u16],
    failure: Target,
) -> Result {
    borrowed.iter().for_each(|&register| I::push(code, register));
    let registers = Registers::new::<I>(steps, operands, borrowed);
    let mut lowering = Lowering::<I> {
        code,
        steps,
        operands,
        failure,
        registers,
        at: 0,
        order: Order::default(),
        isa: PhantomData,
    };
    lowering.run()?;
    restore::<I>(code, borrowed);
    Ok(())
}

pub(super) fn restore<M: Machine>(code: &mut Code, borrowed: &[u16]) {
    borrowed.iter().rev().for_each(|&register| M::pop(code, register));
}

struct Lowering<'a, I> {
    code: &'a mut Code,
    steps: &'a Steps,
    operands: &'a Operands,
    failure: Target,
    registers: Registers,
    /// The index of the current operation.
    at: usize,
    order: Order,
    isa: PhantomData<I>,
}

/// What has happened since the last barrier, for a processor that reorders.
#[derive(Default)]
struct Order {
    has_loaded: bool,
    /// A guard has come after a load, so later loads may rely on what that one read.
    has_relied: bool,
}

impl<I: Isa> Lowering<'_, I> {
    fn run(&mut self) -> Result {
        let steps = self.steps;
        while let Some(op) = steps.ops.get(self.at) {
            if let Op::Load(place) = *op {
                self.order_loads();
                self.order.has_loaded = true;
                if self.load_into_result(place)? {
                    return Ok(());
                }
                if self.load_into_comparison(place)? {
                    continue;
                }
            }
            self.op(op)?;
            self.order.has_relied |= op.is_guard() && self.order.has_loaded;
            self.next();
        }
        self.order_loads();
        match &steps.ending {
            Ending::Onward => Ok(()),
            Ending::Give(input) => self.give(*input),
            Ending::Call(target, arguments) => self.call(*target, arguments),
        }
    }

    fn next(&mut self) {
        self.registers.release(self.at, None);
        self.at += 1;
    }

    fn order_loads(&mut self) {
        if std::mem::take(&mut self.order.has_relied) {
            I::order_loads(self.code);
            self.order.has_loaded = false;
        }
    }

    fn op(&mut self, op: &Op) -> Result {
        match *op {
            Op::Load(place) => {
                let from = self.address(place)?;
                let to = self.define(None)?;
                I::load(self.code, to, from);
                if place.scalar == Scalar::F32 {
                    self.float(FloatOp::Widen, to, to);
                }
            }
            Op::Compute(left, operator, right) => self.compute(left, operator, right)?,
            Op::Compare(test) => {
                self.compare(test)?;
                let to = self.define(None)?;
                I::read_flags(self.code, to, test.condition);
            }
            Op::Convert(input, conversion) => self.convert(input, conversion)?,
            Op::Require(test) => {
                self.compare(test)?;
                I::fail_unless(self.code, test.condition, self.failure);
            }
            Op::RequireOneOf(input, ref choices) => self.require_one_of(input, choices)?,
            Op::Store(place, value) => self.store(place, value)?,
            Op::Publish(place, value) => {
                I::order_stores(self.code);
                self.store(place, value)?;
            }
            Op::CallLeafIf(test, target, [first, second]) => {
                self.compare(test)?;
                let skip = I::skip(self.code, Some((test.condition, false)));
                let arguments = [self.register(first)?, self.register(second)?];
                I::call_leaf(self.code, self.steps.leaf_caller, target, arguments);
                I::arrive(self.code, skip);
            }
        }
        Ok(())
    }

    /// A register for the current operation's result. It may be that of any input but `kept`.
    fn define(&mut self, kept: Option<u16>) -> Result<u16> {
        self.registers.release(self.at, kept);
        self.registers.define(self.at)
    }

    fn constant(&self, input: Input) -> Option<u64> {
        match input {
            Input::Constant(bits) => Some(bits),
            Input::Held(index) => Some(self.steps.held[usize::from(index)]),
            Input::Argument(_) | Input::Temporary(_) => None,
        }
    }

    /// A general register that holds all 64 bits of it, and must not be changed.
    fn register(&mut self, input: Input) -> Result<u16> {
        let argument = match input {
            Input::Temporary(index) => return Ok(self.registers.home(index)),
            Input::Argument(index) => self.operands.argument(index),
            Input::Constant(_) | Input::Held(_) => {
                let (to, bits) = (self.registers.passing()?, self.constant(input));
                I::set(self.code, to, bits.expect("it is a constant"));
                return Ok(to);
            }
        };
        let (from, is_general) = (argument.register, I::is_general(argument.register));
        if is_general && argument.bytes == 8 {
            return Ok(from);
        }
        let to = self.registers.passing()?;
        match argument.bytes {
            _ if !is_general => I::copy(self.code, to, from),
            1 => I::extend(self.code, to, from, Scalar::U8),
            2 => I::extend(self.code, to, from, Scalar::U16),
            _ => I::extend(self.code, to, from, Scalar::U32),
        }
        if argument.is_bit {
            I::compute(self.code, Operator::ShiftLeft, to, to, Source::Immediate(63));
            I::compute(self.code, Operator::ShiftRight, to, to, Source::Immediate(63));
        } else if !is_general && argument.bytes == 4 {
            self.float(FloatOp::Widen, to, to);
        }
        Ok(to)
    }

    /// What the collector may change is never an immediate, so that its needs never change.
    fn source(&mut self, input: Input, purpose: Use) -> Result<Source> {
        match input {
            Input::Constant(bits) if I::takes_immediate(bits, purpose) => {
                Ok(Source::Immediate(bits))
            }
            _ => self.register(input).map(Source::Register),
        }
    }

    fn address(&mut self, Place { base, offset, index, scalar }: Place) -> Result<Address> {
        let index = index.map(|index| self.register(index)).transpose()?;
        Ok(Address { base: self.register(base)?, offset, index, scalar })
    }

    fn float(&mut self, op: FloatOp, to: u16, from: u16) {
        I::float(self.code, op, to, from, !self.operands.has_free_vector);
    }

    fn compare(&mut self, test: Test) -> Result {
        let (left, right) = (self.register(test.left)?, self.source(test.right, Use::Arithmetic)?);
        I::compare(self.code, left, right);
        Ok(())
    }

    /// The last load can go straight to the result's register, even if an argument is there.
    fn load_into_result(&mut self, place: Place) -> Result<bool> {
        let is_given = self.at + 1 == self.steps.ops.len()
            && self.steps.ending == Ending::Give(Input::Temporary(self.at as u8));
        let result = self.operands.result.filter(|it| is_given && I::is_general(it.register));
        let Some(result) = result.filter(|_| place.scalar != Scalar::F32) else { return Ok(false) };
        let from = self.address(place)?;
        I::load(self.code, result.register, from);
        Ok(true)
    }

    /// Does a load and the guard after it together, if nothing else wants the value.
    fn load_into_comparison(&mut self, place: Place) -> Result<bool> {
        let loaded = Input::Temporary(self.at as u8);
        let (condition, other) = match self.steps.ops.get(self.at + 1) {
            Some(Op::Require(test)) if test.left == loaded => (test.condition, test.right),
            Some(Op::Require(test)) if test.right == loaded => {
                (test.condition.mirrored(), test.left)
            }
            _ => return Ok(false),
        };
        let is_narrow_too =
            matches!(other, Input::Constant(..=0x7fff_ffff)) && !condition.is_signed();
        let has_same_width =
            place.scalar.bytes() == 8 || place.scalar == Scalar::U32 && is_narrow_too;
        if !I::COMPARES_MEMORY || !has_same_width || !self.registers.is_read_once_at_once(self.at) {
            return Ok(false);
        }
        let (left, right) = (self.address(place)?, self.source(other, Use::Arithmetic)?);
        I::compare_memory(self.code, left, right);
        I::fail_unless(self.code, condition, self.failure);
        self.order.has_relied = true;
        self.at += 1;
        self.next();
        Ok(true)
    }

    fn compute(&mut self, left: Input, operator: Operator, right: Input) -> Result {
        let left = self.register(left)?;
        let right = match (operator, right) {
            (_, Input::Constant(count)) if operator.is_shift() => Source::Immediate(count),
            (Operator::And | Operator::Or | Operator::Xor, _) => self.source(right, Use::Logic)?,
            _ => self.source(right, Use::Arithmetic)?,
        };
        let kept = match right {
            Source::Register(register) if register != left => Some(register),
            _ => None,
        };
        let to = self.define(kept)?;
        I::compute(self.code, operator, to, left, right);
        if operator.is_checked() {
            I::fail_on_overflow(self.code, self.failure);
        }
        if operator.bytes() == 4 {
            I::extend(self.code, to, to, Scalar::I32);
        }
        Ok(())
    }

    fn convert(&mut self, input: Input, conversion: Conversion) -> Result {
        let from = self.register(input)?;
        let to = self.define((conversion == Conversion::FloatToInteger).then_some(from))?;
        match conversion {
            Conversion::Narrow(scalar) if scalar.bytes() < 8 => {
                I::extend(self.code, to, from, scalar)
            }
            Conversion::Narrow(_) | Conversion::BitsToFloat | Conversion::FloatToBits => {
                I::copy(self.code, to, from)
            }
            Conversion::IntegerToFloat => self.float(FloatOp::FromInteger, to, from),
            // It is exact if the way back gives the same bits.
            Conversion::FloatToInteger => {
                let back = self.registers.passing()?;
                self.float(FloatOp::Truncate, to, from);
                I::extend(self.code, to, to, Scalar::I32);
                self.float(FloatOp::FromInteger, back, to);
                I::compare(self.code, back, Source::Register(from));
                I::fail_unless(self.code, Condition::Equal, self.failure);
            }
        }
        Ok(())
    }

    fn require_one_of(&mut self, input: Input, choices: &[Input]) -> Result {
        let (subject, mut spare, mut found) = (self.register(input)?, None, Vec::new());
        for (index, &choice) in choices.iter().enumerate() {
            let source = match (choice, self.constant(choice)) {
                (Input::Constant(bits), _) if I::takes_immediate(bits, Use::Arithmetic) => {
                    Source::Immediate(bits)
                }
                // All the wide constants pass through one register.
                (_, Some(bits)) => {
                    let register = spare.map_or_else(|| self.registers.passing(), Ok)?;
                    I::set(self.code, *spare.insert(register), bits);
                    Source::Register(register)
                }
                (_, None) => Source::Register(self.register(choice)?),
            };
            I::compare(self.code, subject, source);
            if index + 1 < choices.len() {
                found.push(I::skip(self.code, Some((Condition::Equal, true))));
            }
        }
        I::fail_unless(self.code, Condition::Equal, self.failure);
        found.into_iter().for_each(|branch| I::arrive(self.code, branch));
        Ok(())
    }

    fn narrowed_float(&mut self, input: Input) -> Result<u16> {
        let (from, to) = (self.register(input)?, self.registers.passing()?);
        self.float(FloatOp::Narrow, to, from);
        Ok(to)
    }

    fn store(&mut self, place: Place, value: Input) -> Result {
        let value = match place.scalar {
            Scalar::F32 => Source::Register(self.narrowed_float(value)?),
            _ => self.source(value, Use::Store)?,
        };
        let to = self.address(place)?;
        I::store(self.code, to, value);
        Ok(())
    }

    fn give(&mut self, input: Input) -> Result {
        let result = self.operands.result.expect("`Case::check` saw a result");
        let is_general = I::is_general(result.register);
        if let Some(bits) = self.constant(input).filter(|_| is_general) {
            I::set(self.code, result.register, bits);
            return Ok(());
        }
        let is_f32 = !is_general && result.bytes == 4;
        let from = if is_f32 { self.narrowed_float(input)? } else { self.register(input)? };
        I::copy(self.code, result.register, from);
        Ok(())
    }

    /// Puts each argument in its register, and the target where the site's call takes it from.
    fn call(&mut self, target: Input, arguments: &[Input]) -> Result {
        let wanted = I::ARGUMENTS.iter().zip(arguments).chain([(&I::TEMPORARIES[0], &target)]);
        let (mut moves, mut constants) = (Vec::new(), Vec::new());
        for (&to, &input) in wanted {
            match self.constant(input) {
                Some(bits) => constants.push((to, bits)),
                None => moves.push((to, self.register(input)?)),
            }
        }
        while !moves.is_empty() {
            let is_still_read =
                |register| moves.iter().any(|&(to, from)| from == register && to != from);
            if let Some(ready) =
                moves.iter().position(|&(to, from)| to == from || !is_still_read(to))
            {
                let (to, from) = moves.swap_remove(ready);
                I::copy(self.code, to, from);
                continue;
            }
            // Only cycles are left.
            let (to, from) = moves.swap_remove(0);
            I::swap(self.code, to, from);
            moves.iter_mut().filter(|(_, source)| *source == to).for_each(|it| it.1 = from);
        }
        constants.into_iter().for_each(|(to, bits)| I::set(self.code, to, bits));
        Ok(())
    }
}
