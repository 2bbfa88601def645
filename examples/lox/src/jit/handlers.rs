//! The runtime functions that compiled code calls, and what all handlers share.

use stackmap_runtime::{self as runtime, Call, Runtime, ValueType};

use super::{Jit, Position};
use crate::bytecode::{FIRST_PARAMETER, Function};
use crate::error::Result;
use crate::value::Value;
use crate::vm::Vm;

pub const COLLECT: &str = "collect";
pub const PERFORM: &str = "perform";

/// The parameters of a function's entry: the closure, `this`, and the arguments.
pub fn parameters(arity: u8) -> Vec<ValueType> {
    vec![ValueType::Reference; usize::from(FIRST_PARAMETER) + usize::from(arity)]
}

/// Runs a handler. An error drops the compiled frames that called it, so they go in its trace now.
#[inline]
pub fn handle<T>(handler: impl FnOnce(&'static Vm, &'static Jit) -> Result<T>) -> Result<T> {
    handle_above(0, handler)
}

/// As `handle`, when the newest `traced` frames are the handler's to add.
#[inline]
pub fn handle_above<T>(
    traced: usize,
    handler: impl FnOnce(&'static Vm, &'static Jit) -> Result<T>,
) -> Result<T> {
    let vm = Vm::current();
    let jit = Jit::current().expect("there is compiled code");
    handler(vm, jit).or_else(|mut error| {
        let mut sites = Vec::new();
        if error.wants_trace() {
            jit.mutator.for_each_frame(|frame| {
                sites.extend(frame.site_id().filter(|_| frame.activation() == 0))
            })?;
        }
        for &site in sites.iter().skip(traced) {
            let mut next = Some(site);
            while let Some(Position { function, pc, caller }) = next.map(|site| jit.position(site))
            {
                function.add_to_trace(&mut error, pc);
                next = caller.map(u64::from);
            }
        }
        Err(error)
    })
}

pub fn define_runtime_functions(runtime: &Runtime) -> Result<()> {
    use ValueType::{I64, Reference};
    runtime.define(COLLECT, &[], |_| handle(|vm, _| vm.collect(false)))?;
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
    let (base, arguments) = (vm.top.get(), call.arguments());
    vm.with_frame(base, arguments.len(), || {
        (0..arguments.len()).for_each(|it| vm.registers[base + it].set(Value(arguments.bits(it))));
        Ok(work(base)?.0)
    })
}

impl Jit {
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
