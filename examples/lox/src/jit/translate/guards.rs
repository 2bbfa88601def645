//! Guards, and the state that the interpreter gets when one fails.

use std::rc::Rc;

use stackmap_llvm::SiteBuilder;
use stackmap_llvm::inkwell::IntPredicate;
use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::values::{BasicValueEnum, IntValue};

use super::ir::{ABSENT, LIKELY, Operand};
use super::state::{Checkpoint, Kind, Snapshot};
use super::{Ended, Flow, Frame, Translator, VIRTUAL_OBJECT};
use crate::heap::ShapeId;
use crate::jit::Position;
use crate::shape::Shape;
use crate::tiers::Registers;
use crate::value::Value;

impl<'m, 'c> Translator<'m, 'c> {
    /// An ID for a site at the current instruction.
    pub(super) fn position(&self) -> u32 {
        let (Frame { function, pc, caller, .. }, mut positions) =
            (self.frame, self.jit.positions.borrow_mut());
        positions.push(Position { function, pc, caller, region: self.region, tier: self.tier });
        positions.len() as u32 - 1
    }

    /// The registers that each frame needs, outermost first, given those of the newest.
    fn live_by_frame(&self, live: Registers) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let callers = self.callers.iter().map(|it| (it.base, it.function.live_across(it.pc)));
        let frames = callers.chain([(self.frame.base, live)]);
        frames.map(|(base, live)| live.iter().map(move |register| base + register))
    }

    pub(super) fn live_in_all_frames(&self, live: Registers) -> Vec<usize> {
        self.live_by_frame(live).flatten().collect()
    }

    pub(super) fn snapshot(&self, live: Registers) -> Snapshot<'c> {
        let position = self.position();
        let calls = self.callers.iter().chain([&self.frame]).filter_map(|frame| frame.caller);
        let values = self
            .live_by_frame(live)
            .map(|it| Vec::from_iter(it.map(|it| self.state.registers[it])));
        let mut frames = Vec::from_iter(calls.chain([position]).zip(values));
        for number in self.state.virtuals_from(frames.iter().flat_map(|(_, it)| it).copied()) {
            let object = &self.state.virtuals[&number];
            let heading =
                [Operand::Virtual(number), Operand::Constant(Value(object.shape.0.get().into()))];
            frames.push((VIRTUAL_OBJECT, [&heading[..], &object.slots].concat()));
        }
        Snapshot { position, frames }
    }

    /// Values go into the state as they are, and the handler boxes them.
    pub(super) fn with_state(
        &self,
        site: SiteBuilder<'m, 'c>,
        snapshot: &Snapshot<'c>,
    ) -> SiteBuilder<'m, 'c> {
        let unboxed = |&value: &Operand<'c>| -> BasicValueEnum<'c> {
            match value {
                Operand::Constant(value) => self.ir.integer(value.0).into(),
                Operand::Number(number) => number.into(),
                Operand::Truth(truth) => truth.into(),
                Operand::Tagged(value) => value.into(),
                Operand::Virtual(number) => {
                    self.ir.context.i32_type().const_int(number.into(), false).into()
                }
            }
        };
        snapshot.frames.iter().fold(site, |site, (position, values)| {
            site.frame(*position, &Vec::from_iter(values.iter().map(unboxed)))
        })
    }

    /// Makes sure of a checkpoint. The current instruction must have done nothing visible yet.
    pub(super) fn checkpoint(&mut self) -> Rc<Checkpoint<'c>> {
        let checkpoint = self.state.checkpoint.take().unwrap_or_else(|| {
            let snapshot = self.snapshot(self.frame.function.live_before(self.frame.pc));
            Rc::new(Checkpoint { snapshot, exit: Default::default() })
        });
        self.state.checkpoint.insert(checkpoint).clone()
    }

    fn exit(&mut self) -> BasicBlock<'c> {
        let checkpoint = self.checkpoint();
        *checkpoint.exit.get_or_init(|| {
            let (here, exit) = (self.ir.block(), self.ir.new_block());
            self.ir.move_to(exit);
            let site = self.ir.emit.deoptimize(checkpoint.snapshot.position.into());
            self.ir.site(self.with_state(site, &checkpoint.snapshot));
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
        match guess.filter(|_| known.is_none() && self.guesses.types) {
            Some(shape) => self.guard_shape(value, shape).map(|()| Some(shape)),
            None => Ok(known),
        }
    }

    pub(super) fn guard_shape(&mut self, value: Operand<'c>, shape: ShapeId) -> Flow {
        self.guard_object(value)?;
        match self.state.kind(value).shape() {
            Some(known) if known == shape => return Ok(()),
            Some(_) => return Err(self.deoptimize()),
            None => self.guard(self.ir.has_shape_among(self.state.resolve(value), &[shape])),
        }
        self.learn_shape(value, shape);
        Ok(())
    }

    pub(super) fn count_down(&mut self) {
        let counter = self.ir.address(self.jit.countdown.as_ptr());
        let left = self.ir.add(self.ir.load(self.ir.word, counter).into_int_value(), -1);
        self.ir.store(counter, left);
        self.guard(self.ir.compare(IntPredicate::NE, left, 0));
    }
}
