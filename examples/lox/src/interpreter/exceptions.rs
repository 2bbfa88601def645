//! Catching an error, and carrying one through a `finally`.

use crate::bytecode::Function;
use crate::error::{Cause, Error, PARKED_TRACE, Result};
use crate::heap::ShapeId;
use crate::names::Name;
use crate::value::Value;
use crate::vm::Vm;

impl Vm {
    /// What a `catch` would get for an error, whose trace is set aside. It fails if none may.
    pub fn value_of(&self, error: Error) -> Result<Value> {
        let value = match &error.0.cause {
            Cause::Thrown(value) => Some(*value),
            Cause::Message(message) => self.heap.string(message.as_bytes()).ok(),
            Cause::Fatal(_) | Cause::Exit(_) => None,
        };
        let Some(value) = value else { return Err(error) };
        PARKED_TRACE.set(error.0.trace);
        Ok(value)
    }

    /// Gives an error to the frame at `base`, which is at `pc`. The result is where it goes on.
    #[cold]
    pub fn catch(
        &self,
        function: &Function,
        base: usize,
        pc: usize,
        mut error: Error,
    ) -> Result<usize> {
        function.code[pc].errors.update(|count| count.saturating_add(1));
        function.add_to_trace(&mut error, pc);
        let Some((handler, register)) = function.handler_of(pc) else { return Err(error) };
        let value = self.value_of(error)?;
        // What the `try` left in later registers may be what has filled the heap.
        let dead = &self.registers()[base + usize::from(register)..base + function.registers];
        dead.iter().for_each(|register| register.set(Value::NIL));
        dead[0].set(value);
        Ok(handler)
    }

    /// One object for a value that has just been caught and for its trace.
    pub(super) fn keep_trace(&self, thrown: Value) -> Result<Value> {
        let mut slots = vec![thrown];
        for (line, function) in PARKED_TRACE.take() {
            slots.push(Value::of_count(line as usize));
            slots.push(function.map_or(Value::NIL, |name| Value::of_count(name.0 as usize)));
        }
        self.heap.allocate_with(ShapeId::SLOTS, &slots)
    }
}

/// The error that `keep_trace` made this from.
pub(super) fn kept_error(kept: Value) -> Error {
    let (thrown, trace) = kept.object().slots().split_first().expect("it has a value");
    let trace = trace.chunks(2).map(|call| {
        let function = call[1].get().as_number().map(|name| Name(name as u32));
        (call[0].get().count() as u32, function)
    });
    let mut error = Error::thrown(thrown.get(), trace.collect());
    error.0.is_resumed = true;
    error
}
