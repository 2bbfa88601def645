//! The runtime functions that compiled code calls, and what all handlers share.

use stackmap_runtime::{self as runtime, Call, Runtime, ValueType};

use super::unit::Region;
use super::{Jit, Position};
use crate::bytecode::{FIRST_PARAMETER, Function};
use crate::error::{Cause, Error, Result};
use crate::value::Value;
use crate::vm::Vm;

pub const COLLECT: &str = "collect";
pub const PERFORM: &str = "perform";
pub const REFUEL: &str = "refuel";

/// The parameters of a function's entry: the closure, `this`, and the arguments.
pub fn parameters(arity: u8) -> Vec<ValueType> {
    vec![ValueType::Reference; usize::from(FIRST_PARAMETER) + usize::from(arity)]
}

/// Runs a handler, and throws its error to the compiled code that called it.
#[inline]
pub fn handle<T>(
    handler: impl FnOnce(&'static Vm, &'static Jit) -> Result<T>,
) -> Result<T, runtime::Error> {
    handle_above(0, handler)
}

/// As `handle`, when the newest `traced` frames are the handler's to add to a trace.
#[inline]
pub fn handle_above<T>(
    traced: usize,
    handler: impl FnOnce(&'static Vm, &'static Jit) -> Result<T>,
) -> Result<T, runtime::Error> {
    let (vm, jit) = (Vm::current(), Jit::current().expect("there is compiled code"));
    handler(vm, jit).map_err(|error| jit.throw(vm, error, traced))
}

pub fn stack_overflow() -> Result<(), runtime::Error> {
    // The newest frame has not begun its function.
    handle_above(1, |_, _| Err(Error::new("Stack overflow.")))
}

pub fn define_runtime_functions(runtime: &Runtime) -> Result<()> {
    use ValueType::{I64, Reference};
    runtime.define(COLLECT, &[], |_| handle(|vm, _| vm.collect(false)))?;
    runtime.define(REFUEL, &[I64, I64], |call| {
        let loop_start = (call.argument(1) as usize).checked_sub(1);
        let region = Region { function: call.argument(0) as u32, loop_start };
        handle(|vm, jit| jit.refuel(vm, region))
    })?;
    runtime.define(PERFORM, &[I64, Reference, Reference], |call| {
        handle(|vm, jit| {
            let Position { function, pc, .. } = jit.position(call.argument(0));
            vm.poll_for(&function.code[pc])?;
            // The arguments are roots, and are read only now that they have moved.
            Ok(vm.perform(&function.code[pc], Value(call.argument(1)), Value(call.argument(2)))?.0)
        })
    })?;
    Ok(())
}

/// Copies a call's arguments to a new window of registers, and gives `work` its base.
pub fn with_window(
    vm: &Vm,
    call: &Call<'_>,
    work: impl FnOnce(usize) -> Result<Value>,
) -> Result<u64> {
    let (stack, arguments) = (vm.stack.get(), call.arguments());
    let base = stack.top.get();
    stack.with_frame(base, arguments.len(), || {
        (0..arguments.len())
            .for_each(|it| stack.registers[base + it].set(Value(call.argument(it))));
        // SAFETY: zero is nil, and the reply is the result.
        unsafe { call.release_arguments() };
        Ok(work(base)?.0)
    })
}

impl Jit {
    /// The throw will pass frames with no landing pad, so they go in the trace now.
    #[cold]
    fn throw(&self, vm: &Vm, mut error: Error, mut traced: usize) -> runtime::Error {
        if matches!(error.0.cause, Cause::Fatal(_) | Cause::Exit(_)) {
            return runtime::Error::from_cause(error);
        }
        let walked = self.mutator.find_frame(|frame| {
            if frame.activation() > 0 || !error.wants_trace() {
                return Some(());
            } else if let Some(fewer) = traced.checked_sub(1) {
                traced = fewer;
                return None;
            }
            let catches = |Position { function, pc, .. }| {
                function.add_to_trace(&mut error, pc);
                function.handler_of(pc).map(drop)
            };
            self.positions_outwards(frame.site_id()?).find_map(catches)
        });
        match walked.map(|_| vm.value_of(error)) {
            Ok(Ok(value)) => self.mutator.exception(value.0),
            Ok(Err(uncatchable)) => runtime::Error::from_cause(uncatchable),
            Err(failure) => failure,
        }
    }

    /// The entry of a function that has no code yet.
    pub(super) fn interpreter_entry(&self, function: &Function) -> Result<runtime::Function> {
        if let Some(entry) = function.tiers.interpreter_entry.get() {
            return Ok(entry.clone());
        }
        let (id, arity) = (function.id as usize, function.arity);
        let entry =
            self.runtime.define(&format!("interpret {id}"), &parameters(arity), move |call| {
                handle(|vm, _| {
                    let function = vm.functions.borrow()[id];
                    with_window(vm, call, |base| vm.enter(function, base, arity))
                })
            })?;
        Ok(function.tiers.interpreter_entry.get_or_init(|| entry).clone())
    }

    /// An entry that calls whatever it is given in place of the closure.
    pub(super) fn generic_call(&self, count: u8) -> Result<runtime::Function> {
        let mut entries = self.generic_calls.borrow_mut();
        if let Some(entry) = entries.get(&count) {
            return Ok(entry.clone());
        }
        let entry =
            self.runtime.define(&format!("call {count}"), &parameters(count), move |call| {
                handle(|vm, _| with_window(vm, call, |base| vm.call(base, count)))
            })?;
        Ok(entries.entry(count).or_insert(entry).clone())
    }
}
