//! Finishes a compiled frame in the interpreter.

use stackmap_runtime::{self as runtime, Deopt, DeoptReason};

use super::handlers::handle_above;
use super::translate::Guesses;
use super::unit::{Region, all_units};
use super::{Jit, Position};
use crate::error::Result;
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
}

fn boxed(value: runtime::Value) -> Value {
    match value {
        runtime::Value::F64(number) => number.into(),
        runtime::Value::I1(truth) => truth.into(),
        tagged => Value(tagged.bits()),
    }
}

pub fn resume(deopt: &Deopt<'_>, region: Region) -> Result<u64> {
    handle_above(1, |vm, jit| {
        // A loop's frame is the interpreter's newest, and is still there.
        let first = vm.top.get() - region.loop_start.map_or(0, |_| region.function(vm).registers);
        let mut frames: Vec<Frame> = Vec::new();
        for (site, _) in deopt.values().frames() {
            let base = frames.last().and_then(Frame::result).unwrap_or(first);
            frames.push(Frame { position: jit.position(site.into()), base });
        }
        let end = frames.iter().map(|frame| frame.base + frame.position.function.registers).max();
        let pending = deopt.pending_result().map(boxed);
        vm.with_frame(first, end.unwrap_or(first) - first, || {
            for (index, (frame, (_, values))) in
                frames.iter().zip(deopt.values().frames()).enumerate()
            {
                let Position { function, pc, .. } = frame.position;
                let is_in_call = index + 1 < frames.len() || pending.is_some();
                let live =
                    if is_in_call { function.live_across(pc) } else { function.live_before(pc) };
                for (register, value) in live.iter().zip(values.iter()) {
                    vm.registers[frame.base + register].set(boxed(value));
                }
            }
            jit.learn_from(vm, deopt.reason(), region, frames[0].position.pc)?;
            let pc = catch_up(vm, &frames, pending)?;
            if region.loop_start.is_none() {
                return Ok(vm.interpret(frames[0].position.function, first, pc)?.0);
            }
            // Interpreting here would nest a little deeper on each round of an outer loop.
            jit.loop_exit.set(pc);
            Ok(Value::ABSENT.0)
        })
    })
}

/// Finishes the calls that the first frame is in, and gives the instruction that it goes on from.
fn catch_up(vm: &Vm, frames: &[Frame], pending: Option<Value>) -> Result<usize> {
    let Position { function, pc, .. } = frames[0].position;
    let result = match (frames.get(1), pending) {
        (None, None) => return Ok(pc),
        (None, Some(result)) => result,
        (Some(callee), _) => catch_up(vm, &frames[1..], pending)
            .and_then(|next| vm.interpret(callee.position.function, callee.base, next))
            .map_err(|mut error| {
                function.add_to_trace(&mut error, pc);
                error
            })?,
    };
    frames[0].result().inspect(|&register| vm.registers[register].set(result));
    Ok(pc + 1)
}

impl Jit {
    /// Counts a deoptimization, and asks for better code after a few. It never collects.
    fn learn_from(&self, vm: &Vm, reason: DeoptReason, region: Region, pc: usize) -> Result<()> {
        if reason != DeoptReason::Guard {
            self.statistics.borrow_mut().invalidated_frames += 1;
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
                self.request(vm, region)?;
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
                unit.compiled.take().map(|(code, _)| code.invalidate()).transpose()?;
            }
        }
        Ok(())
    }
}
