//! The ways out of compiled code: guards, and calls after which the code may be invalid.

use std::rc::Rc;

use stackmap_llvm::SiteBuilder;
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::types::PointerType;
use stackmap_llvm::inkwell::values::{BasicValueEnum, IntValue, PointerValue};

use super::ir::{ABSENT, LIKELY, Operand};
use super::state::{Checkpoint, Kind};
use super::{Ended, Flow, Frame, Translator};
use crate::heap::ShapeId;
use crate::jit::Position;
use crate::jit::handlers::PERFORM;
use crate::shape::Shape;
use crate::tiers::Registers;

impl<'m, 'c> Translator<'m, 'c> {
    /// An ID for a site at the current instruction.
    pub(super) fn position(&self) -> u32 {
        let (Frame { function, pc, caller, .. }, mut positions) =
            (self.frame, self.jit.positions.borrow_mut());
        positions.push(Position { function, pc, caller });
        positions.len() as u32 - 1
    }

    /// The state of every frame, given the registers that the newest needs.
    fn frames(&self, live: Registers) -> Vec<(u32, Vec<Operand<'c>>)> {
        let values = |frame: &Frame, live: Registers| {
            Vec::from_iter(live.iter().map(|register| self.state.registers[frame.base + register]))
        };
        let calls = self.callers.iter().chain([&self.frame]).filter_map(|frame| frame.caller);
        let callers = calls
            .zip(&self.callers)
            .map(|(call, it)| (call, values(it, it.function.live_across(it.pc))));
        callers.chain([(self.position(), values(&self.frame, live))]).collect()
    }

    /// The live objects whose shapes are known. The code may have no other use for one, but it
    /// relies on the class, which a collection keeps only while something leads to it.
    pub(super) fn shaped_objects(&self) -> Vec<BasicValueEnum<'c>> {
        let frames = self.frames(self.frame.function.live_before(self.frame.pc));
        let values = frames.into_iter().flat_map(|(_, values)| values);
        let shaped = values.filter(|&value| self.state.kind(value).shape().is_some());
        shaped.map(|object| self.ir.tagged(object).into()).collect()
    }

    /// Values go into the state as they are, and the handler boxes them.
    fn with_state(
        &self,
        site: SiteBuilder<'m, 'c>,
        frames: &[(u32, Vec<Operand<'c>>)],
    ) -> SiteBuilder<'m, 'c> {
        let unboxed = |&value: &Operand<'c>| -> BasicValueEnum<'c> {
            match value {
                Operand::Constant(value) => self.ir.integer(value.0).into(),
                Operand::Number(number) => number.into(),
                Operand::Truth(truth) => truth.into(),
                Operand::Tagged(value) => value.into(),
            }
        };
        frames.iter().fold(site, |site, (position, values)| {
            site.frame(*position, &Vec::from_iter(values.iter().map(unboxed)))
        })
    }

    /// Makes sure of a checkpoint. The current instruction must have done nothing visible yet.
    pub(super) fn checkpoint(&mut self) -> Rc<Checkpoint<'c>> {
        let checkpoint = self.state.checkpoint.take().unwrap_or_else(|| {
            let frames = self.frames(self.frame.function.live_before(self.frame.pc));
            Rc::new(Checkpoint { frames, exit: Default::default() })
        });
        self.state.checkpoint.insert(checkpoint).clone()
    }

    fn exit(&mut self) -> BasicBlock<'c> {
        let checkpoint = self.checkpoint();
        *checkpoint.exit.get_or_init(|| {
            let (here, exit) = (self.ir.block(), self.ir.new_block());
            self.ir.move_to(exit);
            let site =
                self.ir.emit.deoptimize(checkpoint.frames[checkpoint.frames.len() - 1].0.into());
            self.ir.site(self.with_state(site, &checkpoint.frames));
            self.ir.move_to(here);
            exit
        })
    }

    pub(super) fn deoptimize(&mut self) -> Ended {
        let exit = self.exit();
        self.ir.jump(exit);
        Ended
    }

    pub(super) fn guard(&mut self, condition: IntValue<'c>) {
        let (exit, next) = (self.exit(), self.ir.new_block());
        self.ir.branch(condition, [next, exit], LIKELY);
        self.ir.move_to(next);
    }

    pub(super) fn guard_present(&mut self, value: Operand<'c>) -> Operand<'c> {
        self.guard(self.ir.not(self.ir.is_same(value, ABSENT)));
        value
    }

    pub(super) fn guard_number(&mut self, value: Operand<'c>) -> Flow {
        match self.state.kind(value) {
            Kind::Number => return Ok(()),
            Kind::Unknown => self.guard(self.ir.is_number(value)),
            _ => return Err(self.deoptimize()),
        }
        self.state.learn(value, Kind::Number);
        Ok(())
    }

    pub(super) fn guard_object(&mut self, value: Operand<'c>) -> Flow {
        match self.state.kind(value) {
            kind if kind.is_object() => return Ok(()),
            Kind::Unknown => self.guard(self.ir.is_object(value)),
            _ => return Err(self.deoptimize()),
        }
        self.state.learn(value, Kind::Object);
        Ok(())
    }

    pub(super) fn learn_shape(&mut self, object: Operand<'c>, shape: ShapeId) {
        let is_instance = matches!(self.vm.shapes.get(shape), Shape::Instance(_));
        self.state
            .learn(object, if is_instance { Kind::Instance(shape) } else { Kind::Fixed(shape) });
    }

    /// Makes sure of an object, and gives its shape if that is known or the guess can be checked.
    pub(super) fn shape_of(
        &mut self,
        value: Operand<'c>,
        guess: Option<ShapeId>,
    ) -> Flow<Option<ShapeId>> {
        self.guard_object(value)?;
        let known = self.state.kind(value).shape();
        let is_alive = |&shape: &ShapeId| !matches!(self.vm.shapes.get(shape), Shape::Opaque);
        let Some(shape) = guess.filter(|_| known.is_none() && self.guesses.types).filter(is_alive)
        else {
            return Ok(known);
        };
        self.guard(self.ir.has_shape(value, shape));
        self.learn_shape(value, shape);
        Ok(Some(shape))
    }

    /// One check serves all the calls of a frame. The interpreter reports the overflow.
    pub(super) fn guard_stack(&mut self) {
        if !std::mem::replace(&mut self.state.has_checked_stack, true) {
            let limit = self
                .ir
                .integer(self.vm.native_stack_limit as u64)
                .const_to_pointer(self.ir.pointer);
            self.guard(self.ir.compare_pointers(IntPredicate::UGT, self.ir.frame_address(), limit));
        }
    }

    pub(super) fn count_down(&mut self) {
        let counter = self.ir.address(self.jit.countdown.as_ptr());
        let left = self.ir.add(self.ir.load(self.ir.word, counter).into_int_value(), -1);
        self.ir.store(counter, left);
        self.guard(self.ir.compare(IntPredicate::NE, left, 0));
    }

    /// Makes the call that ends the current instruction. It may run any code, and if that
    /// invalidates this code, the interpreter goes on from the next instruction with its result.
    pub(super) fn call_out(
        &mut self,
        site: impl FnOnce(u64) -> SiteBuilder<'m, 'c>,
    ) -> Operand<'c> {
        let frames = self.frames(self.frame.function.live_across(self.frame.pc));
        let result =
            self.ir.result_of(self.with_state(site(frames[frames.len() - 1].0.into()), &frames));
        self.state.forget_heap();
        Operand::Tagged(result)
    }

    /// Calls a leaf function, with the current instruction and two values.
    pub(super) fn leaf(
        &self,
        name: &str,
        result: PointerType<'c>,
        values: [Operand<'c>; 2],
    ) -> PointerValue<'c> {
        let (ir, value) = (&self.ir, self.ir.reference.into());
        let leaf =
            ir.emit.leaf_function(name, result.fn_type(&[ir.pointer.into(), value, value], false));
        let [first, second] = values.map(|value| ir.tagged(value).into());
        let call = ir.emit.leaf_call(leaf.expect("each name has one signature"));
        ir.result_of(call.arguments(&[ir.address(self.at()).into(), first, second]))
    }

    /// Has the VM do the current instruction.
    pub(super) fn perform(&mut self, first: Operand<'c>, second: Operand<'c>) -> Operand<'c> {
        let (word, reference, emit) = (self.ir.word, self.ir.reference, self.ir.emit);
        let signature =
            reference.fn_type(&[word.into(), reference.into(), reference.into()], false);
        let perform = self.ir.runtime_function(PERFORM, signature);
        let [first, second] = [first, second].map(|operand| self.ir.tagged(operand).into());
        self.call_out(|id| {
            emit.call(perform).id(id).arguments(&[word.const_int(id, false).into(), first, second])
        })
    }
}
