//! Finishes a compiled frame in the interpreter.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use stackmap_runtime::{self as runtime, Deopt, DeoptReason, Reply};

use super::handlers::handle_above;
use super::translate::{Guesses, VIRTUAL_OBJECT};
use super::unit::{Region, all_units};
use super::{Jit, Position};
use crate::bytecode::Register;
use crate::error::Result;
use crate::heap::{Object, ShapeId};
use crate::value::Value;
use crate::vm::Vm;

/// How many guards fail before a unit is compiled again. Its old code runs until then.
const PATIENCE: u32 = 16;

/// An interpreter frame, rebuilt from one that was compiled or inlined.
struct Frame {
    position: Position,
    base: usize,
}

impl Frame {
    /// The register that gets the result of the frame's call, which is also the callee's base.
    fn result(&self) -> Option<usize> {
        let to = self.position.function.code[self.position.pc].op.destination()?;
        Some(self.base + usize::from(to))
    }

    /// Gives the next instruction.
    fn finish_call(&self, vm: &Vm, result: Value) -> usize {
        self.result().inspect(|&register| vm.registers()[register].set(result));
        self.position.pc + 1
    }

    fn handler(&self) -> Option<(usize, Register)> {
        self.position.function.handler_of(self.position.pc)
    }
}

/// The objects that compiled code has not allocated, by their numbers, now that they are real.
struct Rebuilt(FxHashMap<u64, Object>);

impl Rebuilt {
    /// Each is recorded as a frame: its number, its shape, and its slots. They may refer to each other.
    fn new(vm: &Vm, deopt: &Deopt<'_>) -> Result<Self> {
        let objects = || deopt.values().frames().filter(|&(name, _)| name == VIRTUAL_OBJECT);
        let mut rebuilt = Self(FxHashMap::default());
        for (_, values) in objects() {
            let shape = NonZeroU32::new(values.bits(1) as u32).expect("it is a shape");
            rebuilt.0.insert(values.bits(0), vm.heap.allocate(ShapeId(shape), values.len() - 2)?);
        }
        for (_, values) in objects() {
            for (slot, value) in
                rebuilt.0[&values.bits(0)].slots().iter().zip(values.iter().skip(2))
            {
                slot.set(rebuilt.boxed(value));
            }
        }
        Ok(rebuilt)
    }

    fn boxed(&self, value: runtime::Value) -> Value {
        match value {
            runtime::Value::F64(number) => number.into(),
            runtime::Value::I1(truth) => truth.into(),
            runtime::Value::I32(_) => self.0[&value.bits()].into(),
            tagged => Value(tagged.bits()),
        }
    }
}

pub fn resume(deopt: &Deopt<'_>, region: Region) -> Result<Reply, runtime::Error> {
    handle_above(1, |vm, jit| {
        // A loop's frame is the interpreter's newest, and is still there.
        let stack = vm.stack.get();
        let first =
            stack.top.get() - region.loop_start.map_or(0, |_| region.function(vm).registers);
        let mut frames: Vec<Frame> = Vec::new();
        for (site, _) in deopt.values().frames().filter(|&(name, _)| name != VIRTUAL_OBJECT) {
            let base = frames.last().and_then(Frame::result).unwrap_or(first);
            frames.push(Frame { position: jit.position(site.into()), base });
        }
        jit.learn_from(vm, deopt.reason(), region, frames[0].position.pc)?;
        if let Some(thrown) = deopt.thrown() {
            // The trace has these frames already.
            while frames.pop_if(|frame| frame.handler().is_none()).is_some() {}
            if frames.is_empty() {
                return Ok(Reply::throw(thrown));
            }
        }
        let end = frames.iter().map(|frame| frame.base + frame.position.function.registers).max();
        stack.with_frame(first, end.unwrap_or(first) - first, || {
            let innermost = fill_registers(vm, deopt, &frames)?;
            // SAFETY: zero is nil.
            unsafe { deopt.release_values() };
            let pc = catch_up(vm, &frames, innermost)?;
            if region.loop_start.is_none() {
                return Ok(vm.interpret(frames[0].position.function, first, pc)?.0.into());
            }
            // Interpreting here would nest a little deeper on each round of an outer loop.
            jit.loop_exit.set(pc);
            Ok(Value::ABSENT.0.into())
        })
    })
}

/// Gives the instruction that the last of the frames goes on from.
fn fill_registers(vm: &Vm, deopt: &Deopt<'_>, frames: &[Frame]) -> Result<usize> {
    let (rebuilt, registers) = (Rebuilt::new(vm, deopt)?, vm.registers());
    let is_at_guard = deopt.reason() == DeoptReason::Guard;
    for (index, (frame, (_, values))) in frames.iter().zip(deopt.values().frames()).enumerate() {
        let Position { function, pc, .. } = frame.position;
        let is_in_call = index + 1 < frames.len() || !is_at_guard;
        let live = if is_in_call { function.live_across(pc) } else { function.live_before(pc) };
        for (register, value) in live.iter().zip(values.iter()) {
            registers[frame.base + register].set(rebuilt.boxed(value));
        }
    }
    let last = frames.last().expect("there is a frame");
    if let Some((thrown, (handler, register))) = deopt.thrown().zip(last.handler()) {
        registers[last.base + usize::from(register)].set(Value(thrown));
        return Ok(handler);
    }
    let pending = deopt.pending_result().map(|result| Value(result.bits()));
    Ok(pending.map_or(last.position.pc, |result| last.finish_call(vm, result)))
}

/// Finishes the calls that the first frame is in, and gives the instruction that it goes on from.
fn catch_up(vm: &Vm, frames: &[Frame], innermost: usize) -> Result<usize> {
    let [frame, callee, ..] = frames else { return Ok(innermost) };
    let result = catch_up(vm, &frames[1..], innermost)
        .and_then(|next| vm.interpret(callee.position.function, callee.base, next));
    match result {
        Ok(result) => Ok(frame.finish_call(vm, result)),
        Err(error) => vm.catch(frame.position.function, frame.base, frame.position.pc, error),
    }
}

impl Jit {
    /// Counts a deoptimization, and asks for better code after a few. It never collects.
    fn learn_from(&self, vm: &Vm, reason: DeoptReason, region: Region, pc: usize) -> Result<()> {
        if reason != DeoptReason::Guard {
            self.statistics.borrow_mut().invalidated_frames += 1;
        } else if self.is_moving_up.take() {
            // The interpreter finds the better code at the loop's next round.
        } else if self.countdown.get() == 0 {
            self.stress(vm)?;
        } else if !region.instructions(vm).contains(&pc) {
            self.statistics.borrow_mut().loop_exits += 1;
        } else {
            self.statistics.borrow_mut().failed_guards += 1;
            self.install_finished(vm)?;
            let unit = region.unit(vm);
            unit.failures.update(|failures| failures.saturating_add(1));
            let patience = if self.waits_for_compiler { 2 } else { PATIENCE };
            if unit.failures.get() >= patience && Guesses::of(vm, &unit).types {
                self.compile(vm, region)?;
            }
        }
        Ok(())
    }

    /// Sets the next forced failure. They grow rarer, and so do the invalidations.
    fn stress(&self, vm: &Vm) -> Result<()> {
        self.statistics.borrow_mut().forced_deopts += 1;
        let count = self.statistics.borrow().forced_deopts;
        let scattered = count.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        self.countdown.set(1 + scattered % (8 + count / 8).min(256));
        if count.is_power_of_two() && count.ilog2() % 3 == 2 {
            for unit in all_units(vm) {
                unit.compiled.take().map(|it| it.code.invalidate()).transpose()?;
            }
        }
        Ok(())
    }
}
