//! Runs a generated program: wholly by interpretation, or compiled until it deoptimizes.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use stackmap_runtime::{
    Assumption, Deopt, DeoptReason, Error, Fiber, FiberState, Function, LoadOptions, Mutator,
    Reply, Value, ValueType,
};

use super::heap::Heap;
use super::natives::with_exceptions;
use super::program::{Op, Pad, Program, Type};
use super::{Vm, word_at};

#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// The step at which a guard fails or the assumed global changes. Zero is never.
    pub fails_at: u64,
    pub collects: bool,
    pub skipped_root: Option<usize>,
}

#[derive(Debug)]
pub struct Outcome {
    pub result: u64,
    pub steps: u64,
    pub roots_seen: u64,
    pub stale_roots: u64,
    /// Each with its number of inlined frames.
    pub deopts: Vec<(DeoptReason, usize)>,
}

/// In its registers, a reference is a handle and a cell is its contents.
struct Machine {
    program: Arc<Program>,
    plan: Plan,
    heap: Heap,
    assumption: Assumption,
    global: AtomicU64,
    steps: AtomicU64,
    compiled: OnceLock<Vec<Function>>,
    deopts: Mutex<Vec<(DeoptReason, usize)>>,
}

thread_local!(static CURRENT: RefCell<Option<Arc<Machine>>> = const { RefCell::new(None) });

extern "C" fn escape(_: usize) {}

extern "C" fn step_guard() -> u64 {
    current().is_the_step().into()
}

/// Without an object, the whole program is interpreted.
pub fn run(program: &Arc<Program>, object: Option<&[u8]>, plan: Plan) -> Outcome {
    let vm = Vm::new();
    let machine = Arc::new(Machine {
        program: program.clone(),
        plan,
        heap: Heap::default(),
        assumption: vm.runtime.assumption(),
        global: AtomicU64::new(0),
        steps: AtomicU64::new(0),
        compiled: OnceLock::new(),
        deopts: Mutex::default(),
    });
    machine.heap.state().skipped_root = plan.skipped_root;
    CURRENT.set(Some(machine.clone()));
    let code = object.map(|object| vm.load(object, &link(&vm, &machine)));
    if let Some(code) = &code {
        let functions = (0..program.functions.len())
            .map(|index| code.function(&program.symbol(index)).unwrap());
        machine.compiled.set(functions.collect()).unwrap();
    }
    let first = machine.take(Value::Reference(machine.heap.allocate(17, 0)));
    let inner = machine.clone();
    let main = move |mutator: &Mutator| {
        inner.call(mutator, 0, vec![Value::I64(0x1234_5678_9abc), first]).map(|it| it.bits())
    };
    let ended =
        if program.has_control { machine.drive(&vm.mutator, main) } else { main(&vm.mutator) };
    let result = ended.unwrap_or_else(|error| !word_at(thrown(&error)));
    CURRENT.set(None);
    let (heap, deopts) = (machine.heap.state(), machine.deopts.lock().unwrap().clone());
    let (roots_seen, stale_roots) = (heap.roots_seen, heap.stale_roots);
    Outcome { result, steps: machine.steps.load(Relaxed), roots_seen, stale_roots, deopts }
}

/// The runtime's closures cannot own the machine, which keeps the runtime.
fn current() -> Arc<Machine> {
    CURRENT.with_borrow(Option::clone).unwrap()
}

fn link(vm: &Vm, machine: &Machine) -> LoadOptions {
    let parameters = [ValueType::I64, ValueType::Reference];
    let defined = [
        vm.runtime.define("step_allocate", &parameters, |call| {
            current().step(call.mutator());
            Value::Reference(current().heap.allocate(call.argument(0), call.argument(1)))
        }),
        vm.runtime.define("reenter", &parameters, |call| {
            let machine = current();
            let arguments = call.arguments().iter().map(|value| machine.take(value)).collect();
            machine.call(call.mutator(), machine.program.functions.len() - 1, arguments)
        }),
        vm.runtime.define("collect", &[], |call| current().collect(call.mutator())),
        vm.runtime.define("native_collect", &[], |call| current().collect(call.mutator())),
        vm.runtime.define("scratch", &[], |call| {
            current().collect(call.mutator());
            Value::Reference(current().heap.allocate(0, 0))
        }),
        vm.runtime
            .define("native_throw", &[ValueType::Reference], |call| Reply::throw(call.argument(0))),
        vm.runtime
            .define("yield", &[ValueType::I64], |call| call.mutator().suspend(call.argument(0))),
    ];
    assert!(defined.iter().all(Result::is_ok));
    with_exceptions(LoadOptions::new())
        .symbol("escape", escape as *const () as usize)
        .symbol("step_guard", step_guard as *const () as usize)
        .assume(&machine.assumption)
        .on_miss(|call| {
            // Only `minus_one` takes nothing.
            if call.arguments().is_empty() {
                current().collect(call.mutator());
                return u8::MAX.into();
            }
            current().step(call.mutator());
            word_at(call.argument(0))
        })
        .on_deopt(|frame| current().finish(frame))
}

fn thrown(error: &Error) -> u64 {
    error.thrown().unwrap_or_else(|| panic!("{error}"))
}

fn set_value(object: u64, value: u64) {
    unsafe { *std::ptr::with_exposed_provenance_mut(object as usize) = value };
}

fn mix(left: u64, right: u64) -> u64 {
    left.rotate_left(23).wrapping_mul(1_000_003).wrapping_add(right)
}

fn convert(word: u64, ty: Type) -> Value {
    match ty {
        Type::Integer(bits) => Value::I64(word & u64::MAX >> (64 - bits)),
        Type::Float => Value::F32((word % 1_000_003) as f32),
        Type::Double => Value::F64((word % 1_000_003) as f64),
        Type::Vector => Value::I64(word ^ 5),
        Type::Cell | Type::Reference => Value::I64(word),
    }
}

impl Machine {
    fn is_the_step(&self) -> bool {
        self.steps.fetch_add(1, Relaxed) + 1 == self.plan.fails_at
    }

    fn collect(&self, mutator: &Mutator) {
        if self.plan.collects {
            self.heap.collect(mutator).unwrap();
        }
    }

    fn step(&self, mutator: &Mutator) {
        if self.is_the_step() {
            self.assumption.invalidate().unwrap();
            self.global.store(1, Relaxed);
        }
        self.collect(mutator);
    }

    /// Runs `main` on a fiber, and takes a step each time that it is suspended.
    fn drive(
        &self,
        mutator: &Mutator,
        main: impl FnOnce(&Mutator) -> Result<u64, Error> + 'static,
    ) -> Result<u64, Error> {
        let mut fiber = Fiber::with_stack_size(mutator, 8 << 20, |mutator, _| main(mutator))?;
        self.heap.state().stacks.push(fiber.stack().clone());
        let mut state = fiber.resume(mutator, 0)?;
        loop {
            let word = match state {
                FiberState::Suspended(word) => word,
                FiberState::Finished(result) => return Ok(result),
            };
            self.step(mutator);
            state = match word % 5 {
                0 => {
                    fiber.resume_with_error(mutator, mutator.exception(self.heap.allocate(word, 0)))
                }
                _ => fiber.resume(mutator, word.wrapping_add(1)),
            }?;
        }
    }

    /// From compiled code's form to the interpreter's.
    fn take(&self, value: Value) -> Value {
        match value {
            Value::Reference(reference) => Value::Reference(self.heap.keep(reference) as u64),
            Value::Pointer(cell) => Value::I64(word_at(cell as u64)),
            Value::Vector(bytes, _) => {
                let lanes = bytes.as_chunks().0.iter().map(|lane| u64::from_ne_bytes(*lane));
                Value::I64(lanes.fold(0, |all, lane| all ^ lane))
            }
            other => other,
        }
    }

    fn give(&self, value: Value) -> Value {
        match value {
            Value::Reference(handle) => Value::Reference(self.heap.kept(handle as usize)),
            other => other,
        }
    }

    fn digest(&self, value: Value) -> u64 {
        match self.give(value) {
            Value::Reference(object) => word_at(object),
            Value::F32(number) => number as u64,
            Value::F64(number) => number as u64,
            other => other.bits(),
        }
    }

    fn call(&self, mutator: &Mutator, index: usize, arguments: Vec<Value>) -> Result<Value, Error> {
        let Some(compiled) = self.compiled.get().filter(|_| self.assumption.is_valid()) else {
            return self.resume(mutator, index, 0, arguments);
        };
        let result = match self.program.functions[index].result {
            Type::Reference => ValueType::Reference,
            Type::Double => ValueType::F64,
            _ => ValueType::I64,
        };
        let arguments = Vec::from_iter(arguments.into_iter().map(|value| self.give(value)));
        Ok(self.take(unsafe { mutator.call_typed(&compiled[index], &arguments, result) }?))
    }

    fn finish(&self, deopt: &Deopt<'_>) -> Result<Value, Error> {
        // The state and the pending result are read afterwards, so they must have been roots.
        self.collect(deopt.mutator());
        let frames = Vec::from_iter(deopt.values().frames());
        self.deopts.lock().unwrap().push((deopt.reason(), frames.len()));
        let mutator = deopt.mutator();
        let mut result = deopt.pending_result().map(|value| Ok(self.take(value)));
        result = result.or(deopt.thrown().map(|thrown| Err(mutator.exception(thrown))));
        for (name, values) in frames.into_iter().rev() {
            let mut registers = Vec::from_iter(values.iter().map(|value| self.take(value)));
            assert_eq!(result.is_some(), name & 1 != 0);
            let (index, next) = (name as usize >> 16, (name as usize & 0xffff) >> 1);
            let go_on = || {
                if let Some(result) = result {
                    registers.push(self.land(mutator, index, next - 1, &registers, result)?);
                }
                self.resume(mutator, index, next, registers)
            };
            result = Some(go_on());
        }
        result.unwrap().map(|value| self.give(value))
    }

    /// Gives what an operation's call ended with to its landing pad, if it has one.
    fn land(
        &self,
        mutator: &Mutator,
        index: usize,
        op: usize,
        registers: &[Value],
        ended: Result<Value, Error>,
    ) -> Result<Value, Error> {
        let function = &self.program.functions[index];
        let (Op::Call { pad, .. } | Op::Yield(_, _, pad)) = function.ops[op] else { return ended };
        let Err(error) = ended else { return ended };
        self.collect(mutator);
        let object = thrown(&error);
        match (pad, function.registers[registers.len()]) {
            (Pad::Catch, Type::Reference) => Ok(self.take(Value::Reference(object))),
            (Pad::Catch, ty) => Ok(convert(word_at(object), ty)),
            (Pad::Cleanup(register), _) => {
                set_value(object, word_at(object).wrapping_add(self.digest(registers[register])));
                Err(error)
            }
            (Pad::None | Pad::Foreign, _) => Err(error),
        }
    }

    fn resume(
        &self,
        mutator: &Mutator,
        index: usize,
        next: usize,
        mut registers: Vec<Value>,
    ) -> Result<Value, Error> {
        let function = &self.program.functions[index];
        for (position, op) in function.ops.iter().enumerate().skip(next) {
            if let Some(ended) = self.execute(mutator, op, &registers).transpose() {
                registers.push(self.land(mutator, index, position, &registers, ended)?);
            }
        }
        let sum = registers.iter().fold(0, |sum, &value| mix(sum, self.digest(value)));
        if function.result != Type::Reference {
            return Ok(convert(sum, function.result));
        }
        let last = *registers.iter().rfind(|value| value.ty() == ValueType::Reference).unwrap();
        set_value(self.give(last).bits(), sum);
        Ok(last)
    }

    fn execute(
        &self,
        mutator: &Mutator,
        op: &Op,
        registers: &[Value],
    ) -> Result<Option<Value>, Error> {
        let bits = |register: usize| self.give(registers[register]).bits();
        let choose =
            |first, second, word| registers[if bits(word) & 1 == 0 { first } else { second }];
        Ok(Some(match *op {
            Op::Constant(value) => Value::I64(value),
            Op::Mix(left, right, ty) => {
                convert(mix(self.digest(registers[left]), self.digest(registers[right])), ty)
            }
            Op::Link(object) => self.take(Value::Reference(word_at(bits(object) + 8))),
            Op::Assumed => Value::I64(self.global.load(Relaxed)),
            Op::Guard => {
                self.is_the_step();
                return Ok(None);
            }
            Op::Scratch(_) => return Ok(None),
            Op::Throw { word, object, .. } if bits(word) % 3 == 0 => {
                return Err(mutator.exception(bits(object)));
            }
            Op::Throw { .. } => return Ok(None),
            Op::Yield(word, ..) => Value::I64(mutator.suspend(bits(word))?),
            Op::Allocate(word, link, _) => {
                self.step(mutator);
                self.take(Value::Reference(self.heap.allocate(bits(word), bits(link))))
            }
            Op::Miss(object, _) => {
                self.step(mutator);
                Value::I64(word_at(bits(object)))
            }
            Op::Call { callee, ref arguments, .. } => {
                self.call(mutator, callee, arguments.iter().map(|&at| registers[at]).collect())?
            }
            Op::Reenter(word, object, _) => self.call(
                mutator,
                self.program.functions.len() - 1,
                vec![registers[word], registers[object]],
            )?,
            Op::Derived(first, second, word) => {
                Value::I64(self.digest(choose(first, second, word)))
            }
            Op::Carry(_, first, second, word) => {
                let object = self.give(choose(first, second, word)).bits();
                Value::I64(word_at(word_at(object + 8)))
            }
            Op::InVector(first, second, word) | Op::InAlloca(first, second, word) => {
                choose(first, second, word)
            }
        }))
    }
}
