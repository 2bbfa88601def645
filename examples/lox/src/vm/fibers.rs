//! Fibers. One gets its stacks when it starts, and gives them back when it ends or is collected.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stackmap_runtime::{self as runtime, Fiber, FiberState, Mutator};

use super::Vm;
use crate::bytecode::{CLOSURE, FIRST_PARAMETER};
use crate::error::{Error, Result, bail};
use crate::heap::{Collection, Object, ShapeId};
use crate::stack::Stack;
use crate::value::Value;

const NATIVE_BYTES: usize = 8 << 20;
const REGISTERS: usize = 256 << 10;
/// As many as the library keeps for reuse. So many may start between two collections.
const BATCH: usize = 64;
/// Each takes two of the 65,530 mappings that Linux usually allows.
const MOST_STARTED: usize = 30_000;
const DEEPEST_NESTING: usize = 10_000;
/// So many may outlive a minor collection before a major one looks for them.
const OLD_GROWTH: usize = 1024;
/// Either number is raised so that a collection looks at no more than this for each new fiber.
const WORDS_TO_A_FIBER: usize = 2048;

/// A fiber that has started and not ended.
pub struct Coroutine {
    /// Held weakly.
    object: Cell<Object>,
    /// It is borrowed while it runs.
    fiber: RefCell<Fiber>,
    pub compiled_frames: Arc<runtime::Stack>,
    pub stack: &'static Stack,
}

#[derive(Default)]
pub struct Fibers {
    started: RefCell<FxHashMap<usize, Rc<Coroutine>>>,
    next_number: Cell<usize>,
    /// The stacks of the one that is running and of those that wait for it.
    pub active: RefCell<Vec<&'static Stack>>,
    spare: RefCell<Vec<&'static Stack>>,
    /// How many had started after the last collection, and after the last major one.
    survivors: [Cell<usize>; 2],
}

impl Fibers {
    pub fn coroutine_of(&self, fiber: Object) -> Option<Rc<Coroutine>> {
        let number = fiber.get(0).as_number()? as usize;
        self.started.borrow().get(&number).cloned()
    }

    /// Gives those that the collection has not reached, to [release](Self::release) after it.
    pub fn sweep(&self, collection: &Collection<'_>) -> Vec<Rc<Coroutine>> {
        let mut started = self.started.borrow_mut();
        let dead = started.extract_if(|_, coroutine| {
            collection.survivor(coroutine.object.get()).map(|it| coroutine.object.set(it)).is_none()
        });
        let dead = dead.map(|(_, coroutine)| coroutine).collect();
        self.survivors[0].set(started.len());
        self.survivors[usize::from(collection.is_major)].set(started.len());
        dead
    }

    /// Dropping a fiber makes its interpreted calls return, with an error that nothing catches.
    pub fn release(&self, coroutine: Rc<Coroutine>) {
        let stack = coroutine.stack;
        drop(coroutine);
        stack.clear_unused();
        self.spare.borrow_mut().push(stack);
    }

    fn take_stack(&self) -> Result<&'static Stack> {
        let mut spare = self.spare.borrow_mut();
        if spare.is_empty() {
            *spare = Stack::reserve(BATCH, REGISTERS).map_err(no_room)?;
        }
        Ok(spare.pop().expect("it has been filled"))
    }
}

fn no_room(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("Could not start a fiber: {cause}."))
}

fn fiber_in(argument: Value, role: &str) -> Result<Object> {
    match argument.with_shape(ShapeId::FIBER) {
        Some(fiber) => Ok(fiber),
        None => bail!("The {role} must be a fiber."),
    }
}

pub fn is_done(fiber: Value) -> Result<bool> {
    Ok(fiber_in(fiber, "argument of done()")?.get(0) == Value::NIL)
}

impl Vm {
    fn fiber_mutator(&self) -> &Mutator {
        self.mutator.as_ref().expect("the extended language always has the runtime")
    }

    pub fn new_fiber(&self, function: Value) -> Result<Value> {
        if self.shapes.of(function).arity() != Some(1) {
            bail!("The argument of fiber() must be a function of one parameter.");
        }
        self.heap.allocate_with(ShapeId::FIBER, &[function])
    }

    /// The two are registers, since this may collect.
    pub fn resume(&self, fiber: &Cell<Value>, value: &Cell<Value>) -> Result<Value> {
        let state = fiber_in(fiber.get(), "first argument of resume()")?.get(0);
        if state == Value::NIL {
            bail!("Can't resume a fiber that has ended.");
        } else if self.fibers.active.borrow().len() >= DEEPEST_NESTING {
            bail!("Stack overflow.");
        } else if state.as_number().is_none() {
            self.make_room_for_fiber()?;
            self.start_fiber(fiber.get().object())?;
        }
        let coroutine = self.fibers.coroutine_of(fiber.get().object()).expect("it has started");
        let outcome = self.switch_to(&coroutine, value.get())?;
        let fiber = fiber.get().object();
        match outcome {
            // Its frames may now hold young objects.
            Ok(FiberState::Suspended(_)) => self.heap.remember(fiber),
            _ => {
                self.fibers.started.borrow_mut().remove(&fiber.slots()[0].take().count());
                self.fibers.release(coroutine);
            }
        }
        let (FiberState::Suspended(value) | FiberState::Finished(value)) = outcome?;
        Ok(Value(value))
    }

    fn switch_to(
        &self,
        coroutine: &Coroutine,
        value: Value,
    ) -> Result<Result<FiberState, runtime::Error>> {
        let Ok(mut fiber) = coroutine.fiber.try_borrow_mut() else {
            bail!("Can't resume a fiber that is running.");
        };
        let rearm_if_timed = || {
            if !coroutine.stack.deadlines.borrow().is_empty() {
                self.set_alarm();
            }
        };
        let outer = self.stack.replace(coroutine.stack);
        self.fibers.active.borrow_mut().push(coroutine.stack);
        rearm_if_timed();
        let outcome = fiber.resume(self.fiber_mutator(), value.0);
        self.fibers.active.borrow_mut().pop();
        self.stack.set(outer);
        rearm_if_timed();
        Ok(outcome)
    }

    pub fn yield_(&self, value: Value) -> Result<Value> {
        if self.fibers.active.borrow().is_empty() {
            bail!("Can't yield outside a fiber.");
        }
        Ok(Value(self.fiber_mutator().suspend(value.0)?))
    }

    /// Stacks are far scarcer than the heap, so they bring collections on by themselves.
    fn make_room_for_fiber(&self) -> Result<()> {
        let started = || self.fibers.started.borrow().len();
        let [recent, old] = self.fibers.survivors.each_ref().map(Cell::get);
        let [minor, major] = self.heap.collection_costs().map(|words| words / WORDS_TO_A_FIBER);
        let is_major_due = started() >= MOST_STARTED.min(2 * old + OLD_GROWTH.max(major));
        if is_major_due || started() >= recent + BATCH.max(recent / 32).max(minor) {
            self.collect(is_major_due)?;
        }
        if started() >= MOST_STARTED {
            bail!("Can't have more than {MOST_STARTED} fibers under way.");
        }
        Ok(())
    }

    fn start_fiber(&self, object: Object) -> Result<()> {
        let function = object.get(0);
        // It runs before anything can collect.
        let body = move |_: &Mutator, argument: u64| {
            let (vm, window) = (Vm::current(), usize::from(FIRST_PARAMETER) + 1);
            let stack = vm.stack.get();
            stack.begin(NATIVE_BYTES);
            let result = stack.with_frame(0, window, || {
                stack.registers[usize::from(CLOSURE)].set(function);
                stack.registers[usize::from(FIRST_PARAMETER)].set(Value(argument));
                vm.call(0, 1)
            });
            result.map(|value| value.0).map_err(runtime::Error::from_cause)
        };
        let fiber = Fiber::with_stack_size(self.fiber_mutator(), NATIVE_BYTES, body);
        let fiber = fiber.map_err(no_room)?;
        let coroutine = Coroutine {
            object: Cell::new(object),
            compiled_frames: fiber.stack().clone(),
            fiber: RefCell::new(fiber),
            stack: self.fibers.take_stack()?,
        };
        let number = self.fibers.next_number.replace(self.fibers.next_number.get() + 1);
        self.fibers.started.borrow_mut().insert(number, coroutine.into());
        object.slots()[0].set(Value::of_count(number));
        Ok(())
    }
}
