//! The program that the threads run, and its handlers.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use mmtk::BarrierSelector;
use mmtk::vm::ObjectModel;
use stackmap_examples::{Result, compile};
use stackmap_runtime::{
    Case, Code, Fiber, FiberState, Function, LoadOptions, Miss, Mutator, Strength, Value,
};

use crate::binding::{RUNTIME, Vm, heap};
use crate::object::Object;
use crate::thread::{FIBERS, VmThread};

const LENGTH: u64 = 500;
const BONUS: u64 = 3;
/// How many turns of its fibers a thread takes between the collections that it forces.
const TURNS_BETWEEN_COLLECTIONS: u64 = 397;
/// Two of each thread's shapes die in this many, however slow the machine is.
const FEWEST_ROUNDS: u64 = 6;

fn current(mutator: &Mutator) -> &VmThread {
    // SAFETY: managed code runs only on threads that are bound.
    unsafe { VmThread::at(mutator.data()) }
}

extern "C" fn note_change(object: u64) {
    current(&RUNTIME.attach().expect("it is attached already")).note_change(object);
}

/// The case dies with the shape, and keeps the method alive until then.
fn find_method(miss: &Miss<'_>) -> Result<Value> {
    // SAFETY: the argument is a node, whose shape never changes its method.
    unsafe {
        let shape = Object::at(miss.argument(0)).shape.load(Relaxed);
        let method = Value::Reference(Object::at(shape).next.load(Relaxed));
        let has_shape =
            Case::new().when_field(0, offset_of!(Object, shape), Value::Reference(shape));
        miss.add(has_shape.weak().constant(method))?;
        Ok(method)
    }
}

pub fn load() -> Result<Code> {
    let needs_barrier = heap().get_plan().constraints().barrier == BarrierSelector::ObjectBarrier;
    let log_bits = Vm::GLOBAL_LOG_BIT_SPEC.extract_side_spec().get_starting_address();
    let ir = include_str!("program.ll")
        .replace("REF", "ptr addrspace(1)")
        .replace("NEEDS_BARRIER", &needs_barrier.to_string())
        .replace("LOG_BITS", &log_bits.as_usize().to_string());
    RUNTIME.define("allocate_slowly", &[], |call| {
        Value::Reference(current(call.mutator()).allocate())
    })?;
    RUNTIME.define("yield", &[], |call| call.mutator().suspend(0))?;
    let options = LoadOptions::new().symbol("note_change", note_change as *const () as usize);
    // SAFETY: the handlers are what the IR expects.
    let code = unsafe { RUNTIME.load(&compile(&ir)?, &options.on_miss(find_method)) }?;

    let variable = code.symbol("bonus")?;
    VmThread::bound(&RUNTIME.attach()?, |thread| {
        let bonus = thread.allocate();
        // SAFETY: nothing has collected since, and the code only reads the variable.
        unsafe {
            Object::at(bonus).value.store(BONUS, Relaxed);
            code.set_reference(variable, bonus, Strength::Strong)
        }
    })?;
    Ok(code)
}

/// Gives how many rounds it ran.
pub fn until(deadline: Instant, sum: &Function) -> Result<u64> {
    let mutator = RUNTIME.attach()?;
    VmThread::bound(&mutator, |thread| {
        let mut worker = Worker { mutator: &mutator, thread, sum, turns: 0 };
        let mut rounds = 0;
        while rounds < FEWEST_ROUNDS || Instant::now() < deadline {
            rounds += 1;
            worker.round(rounds)?;
        }
        Ok(rounds)
    })
}

struct Worker<'a> {
    mutator: &'a Mutator,
    thread: &'a VmThread,
    sum: &'a Function,
    turns: u64,
}

impl Worker<'_> {
    /// Runs a few fibers in turns, on lists of a new shape whose method has the value `factor`.
    fn round(&mut self, factor: u64) -> Result {
        self.make_shape(factor);
        let expected = factor * LENGTH * (LENGTH + 1) / 2 + BONUS * LENGTH;
        let fibers = (0..FIBERS).map(|index| Ok((index, self.make_fiber(index)?)));
        let mut fibers = fibers.collect::<Result<Vec<_>>>()?;
        // The last is abandoned while it is suspended.
        while fibers.len() > 1 {
            let (index, mut fiber) = fibers.remove(0);
            match self.turn(index, &mut fiber)? {
                FiberState::Suspended(_) => fibers.push((index, fiber)),
                FiberState::Finished(sum) => {
                    assert_eq!(sum, expected);
                    self.disown(index);
                }
            }
        }
        self.disown(fibers[0].0);
        Ok(())
    }

    fn make_shape(&self, factor: u64) {
        let handle = &self.thread.shape;
        handle.set(self.thread.allocate());
        let method = self.thread.allocate();
        // SAFETY: nothing has collected since the one was made and the other updated.
        unsafe {
            Object::at(method).value.store(factor, Relaxed);
            Object::at(handle.get()).next.store(method, Relaxed);
        }
        self.thread.note_change(handle.get());
    }

    fn make_fiber(&self, index: usize) -> Result<Fiber> {
        let (sum, bump) = (self.sum.clone(), self.thread.bump_pointer());
        // SAFETY: that is what `sum` takes, and the fiber stays on this thread.
        let body =
            move |mutator: &Mutator, shape| unsafe { mutator.call(&sum, &[bump, shape, LENGTH]) };
        let fiber = Fiber::new(self.mutator, body)?;
        self.thread.fibers[index].set(self.thread.allocate());
        self.owner(index).stack.store(Arc::as_ptr(fiber.stack()).cast_mut(), Relaxed);
        Ok(fiber)
    }

    fn turn(&mut self, index: usize, fiber: &mut Fiber) -> Result<FiberState> {
        self.turns += 1;
        if self.turns.is_multiple_of(TURNS_BETWEEN_COLLECTIONS) {
            self.thread.force_collection(self.turns.is_multiple_of(4));
        }
        let state = fiber.resume(self.mutator, self.thread.shape.get())?;
        // Its frames count as fields of its owner, and may now hold young objects.
        self.thread.note_change(self.thread.fibers[index].get());
        Ok(state)
    }

    fn disown(&self, index: usize) {
        self.owner(index).stack.store(std::ptr::null_mut(), Relaxed);
        self.thread.fibers[index].set(0);
    }

    /// It is valid until the next collection.
    fn owner(&self, index: usize) -> &Object {
        // SAFETY: the handle is a root, and the callers use the result at once.
        unsafe { Object::at(self.thread.fibers[index].get()) }
    }
}
