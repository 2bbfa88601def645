//! A tiny language, built in six steps.

use std::cell::RefCell;

use stackmap_llvm::inkwell::values::BasicValueEnum;
use stackmap_llvm::inkwell::{builder::Builder, context::Context};
use stackmap_llvm::{Compiler, Emitter, Options, SiteBuilder};
use stackmap_runtime::{Code, LoadOptions, Mutator, Runtime, Value, ValueType};

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// A value is a number with its low bit set, or the address of an object.
fn number(n: i64) -> u64 {
    (n << 1 | 1) as u64
}

fn as_number(value: u64) -> Option<i64> {
    (value & 1 == 1).then_some(value as i64 >> 1)
}

thread_local! {
    /// The values that the VM's own code is working on.
    static STACK: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

fn pop() -> u64 {
    STACK.with_borrow_mut(Vec::pop).expect("the translator counted the inputs")
}

#[derive(Clone, Copy)]
struct Word {
    name: &'static str,
    inputs: usize,
    /// Pops its inputs, and gives its result.
    run: fn(&Mutator) -> Result<u64>,
    /// Emits IR that does the same.
    emit: for<'c> fn(&Translator<'_, 'c>, Word) -> Result<BasicValueEnum<'c>>,
}

#[derive(Clone, Copy)]
enum Op {
    Argument,
    Number(i64),
    Apply(Word),
}

struct Translator<'m, 'c> {
    context: &'c Context,
    builder: Builder<'c>,
    emitter: Emitter<'m, 'c>,
    /// The index of the operation that is being translated, and the stack before it.
    position: u64,
    stack: Vec<BasicValueEnum<'c>>,
}

impl<'m, 'c> Translator<'m, 'c> {
    fn inputs(&self, word: Word) -> &[BasicValueEnum<'c>] {
        &self.stack[self.stack.len() - word.inputs..]
    }

    /// A call to the word's `run`.
    fn call(&self, word: Word) -> Result<SiteBuilder<'m, 'c>> {
        let value = self.emitter.reference_type();
        let signature = value.fn_type(&vec![value.into(); word.inputs], false);
        let callee = self.emitter.runtime_function(word.name, signature)?;
        Ok(self.emitter.call(callee).arguments(self.inputs(word)))
    }
}

fn emit_call<'c>(t: &Translator<'_, 'c>, word: Word) -> Result<BasicValueEnum<'c>> {
    Ok(t.call(word)?.build_value(&t.builder)?)
}

/// Makes an object file with one function, `program`, from a value to a value.
fn compile(program: &[Op], options: Options) -> Result<Vec<u8>> {
    let (compiler, context) = (Compiler::new(options)?, Context::create());
    let (module, builder) = (context.create_module("tiny"), context.create_builder());
    let emitter = Emitter::new(&module, compiler.target());
    let value = emitter.reference_type();
    let function = module.add_function("program", value.fn_type(&[value.into()], false), None);
    emitter.manage(function);
    builder.position_at_end(context.append_basic_block(function, "entry"));

    let stack = function.get_params();
    let mut t = Translator { context: &context, builder, emitter, position: 0, stack };
    for &op in program {
        let result = match op {
            Op::Argument => t.stack[0],
            Op::Number(n) => {
                let bits = t.context.i64_type().const_int(number(n), false);
                bits.const_to_pointer(value).into()
            }
            Op::Apply(word) if word.inputs >= t.stack.len() => {
                return Err(format!("`{}` has too few inputs", word.name).into());
            }
            Op::Apply(word) => {
                let result = (word.emit)(&t, word)?;
                t.stack.truncate(t.stack.len() - word.inputs);
                result
            }
        };
        t.stack.push(result);
        t.position += 1;
    }
    t.builder.build_return(Some(&t.stack[t.stack.len() - 1]))?;
    Ok(compiler.compile(&module)?)
}

struct Vm {
    runtime: Runtime,
    mutator: Mutator,
    words: Vec<Word>,
}

impl Vm {
    fn new(words: &[Word]) -> Result<Self> {
        let runtime = Runtime::with_options(stackmap_runtime::Options::new().checked(true))?;
        for &word in words {
            runtime.define(word.name, &vec![ValueType::Reference; word.inputs], move |call| {
                STACK.set(call.arguments().iter().map(|input| input.bits()).collect());
                (word.run)(call.mutator()).map(Value::Reference)
            })?;
        }
        Ok(Self { mutator: runtime.attach()?, runtime, words: words.to_vec() })
    }

    fn parse(&self, source: &str) -> Result<Vec<Op>> {
        let parse = |token: &str| match self.words.iter().find(|word| word.name == token) {
            Some(&word) => Ok(Op::Apply(word)),
            None if token == "it" => Ok(Op::Argument),
            None => Ok(Op::Number(token.parse().map_err(|_| format!("unknown word `{token}`"))?)),
        };
        source.split_whitespace().map(parse).collect()
    }

    fn load(&self, source: &str, handlers: &LoadOptions) -> Result<Code> {
        let object = compile(&self.parse(source)?, Options::host())?;
        // SAFETY: the object is straight from the compiler, and calls only this VM's words.
        Ok(unsafe { self.runtime.load(&object, handlers) }?)
    }

    fn call(&self, code: &Code, argument: u64) -> Result<u64, stackmap_runtime::Error> {
        // SAFETY: every program takes one value, and the tests give it only valid ones.
        unsafe { self.mutator.call(&code.function("program")?, &[argument]) }
    }
}

const ADD: Word = Word { name: "+", inputs: 2, run: add, emit: emit_call };

/// What is not a number counts as zero.
fn add(_: &Mutator) -> Result<u64> {
    let (right, left) = (pop(), pop());
    Ok(number(as_number(left).unwrap_or(0) + as_number(right).unwrap_or(0)))
}

#[test]
fn compiled_code_calls_the_vm() -> Result {
    let vm = Vm::new(&[ADD])?;
    let code = vm.load("it it + 2 +", &LoadOptions::new())?;
    assert_eq!(vm.call(&code, number(20))?, number(42));
    Ok(())
}

use stackmap_llvm::Holds;
use stackmap_runtime::{CacheState, Case, Miss};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Object {
    shape: u32,
    fields: [u64; 2],
}

/// The shapes: which field comes first.
const XY: u32 = 1;
const YX: u32 = 2;

const GET_X: Word = Word { name: ".x", inputs: 1, run: get_x, emit: emit_cache };

/// The slow lookup. It gives the object, and the index of its `x`.
fn find_x(value: u64) -> Result<(Object, usize)> {
    if as_number(value).is_some() {
        return Err("a number has no `x`".into());
    }
    // SAFETY: a value that is not a number is the address of an object.
    let object = unsafe { *(value as *const Object) };
    match object.shape {
        XY => Ok((object, 0)),
        YX => Ok((object, 1)),
        shape => Err(format!("{shape} is not a shape").into()),
    }
}

fn get_x(_: &Mutator) -> Result<u64> {
    let (object, index) = find_x(pop())?;
    Ok(object.fields[index])
}

/// The index of the site's only argument.
const OBJECT: usize = 0;
const NUMBER_BIT: u64 = 1;
const SHAPE_OFFSET: usize = 0;

fn emit_cache<'c>(t: &Translator<'_, 'c>, word: Word) -> Result<BasicValueEnum<'c>> {
    let site = t.emitter.patchpoint(t.position).arguments(t.inputs(word));
    Ok(site.returns(t.emitter.reference_type()).holds(Holds::loads(3)).build_value(&t.builder)?)
}

fn on_miss(miss: &Miss<'_>) -> Result<Value> {
    let (object, index) = find_x(miss.argument(OBJECT))?;
    let offset = std::mem::offset_of!(Object, fields) + 8 * index;
    let is_object = Case::new().when_tag(OBJECT, NUMBER_BIT, 0);
    let case = is_object.when_field(OBJECT, SHAPE_OFFSET, object.shape).load(OBJECT, offset);
    // SAFETY: the first guard proves an object, and all of this shape have `x` at that offset.
    unsafe { miss.add(case) }?;
    Ok(Value::Reference(object.fields[index]))
}

#[test]
fn a_site_misses_once_for_each_shape() -> Result {
    let vm = Vm::new(&[GET_X])?;
    let code = vm.load("it .x", &LoadOptions::new().on_miss(on_miss))?;
    let xy = Object { shape: XY, fields: [number(3), number(4)] };
    let yx = Object { shape: YX, ..xy };
    for _ in 0..100 {
        assert_eq!(vm.call(&code, &raw const xy as u64)?, number(3));
        assert_eq!(vm.call(&code, &raw const yx as u64)?, number(4));
    }
    let site = &code.sites()[0];
    assert_eq!((site.count(), site.state()), (2, Some(CacheState::Polymorphic)));

    let error = vm.call(&code, number(5)).unwrap_err();
    assert_eq!(error.to_string(), "a number has no `x`");
    Ok(())
}

use std::collections::HashMap;

const CAPACITY: usize = 1000;

thread_local! {
    /// It never grows past its capacity, so only a collection moves an object.
    static HEAP: RefCell<Vec<Object>> = const { RefCell::new(Vec::new()) };
}

fn allocate(object: Object) -> u64 {
    HEAP.with_borrow_mut(|heap| {
        assert!(heap.len() < CAPACITY, "the heap is full");
        heap.push(object);
        &raw const heap[heap.len() - 1] as u64
    })
}

/// Copies an object and all that it reaches, once, and gives its new address. No word can make a cycle.
fn forward(value: u64, moved: &mut HashMap<u64, u64>) -> u64 {
    if as_number(value).is_some() {
        return value;
    }
    if let Some(&address) = moved.get(&value) {
        return address;
    }
    // SAFETY: it is an object, and no space is ever freed.
    let old = unsafe { *(value as *const Object) };
    assert!(old.shape != 0, "a stale reference");
    let address = allocate(Object { fields: old.fields.map(|it| forward(it, moved)), ..old });
    moved.insert(value, address);
    address
}

fn collect(mutator: &Mutator) -> Result {
    mutator.stop_the_world(|world| {
        let roots = world.root_set()?;
        let old_space = HEAP.replace(Vec::with_capacity(CAPACITY)).leak();
        let mut moved = HashMap::new();
        for root in roots.roots() {
            // SAFETY: that is the same value, at its new address.
            unsafe { root.set(forward(root.get(), &mut moved)) };
        }
        STACK.set(STACK.take().into_iter().map(|value| forward(value, &mut moved)).collect());
        // A reference that was missed now finds shape 0. A real collector would reuse the space.
        old_space.fill(Object::default());
        Ok(())
    })?
}

const POINT: Word = Word { name: "point", inputs: 2, run: point, emit: emit_call };

fn point(mutator: &Mutator) -> Result<u64> {
    collect(mutator)?;
    // Only now, since the collection has moved them.
    let (y, x) = (pop(), pop());
    Ok(allocate(Object { shape: XY, fields: [x, y] }))
}

#[test]
fn a_reference_in_a_compiled_frame_follows_its_object() -> Result {
    let vm = Vm::new(&[GET_X, POINT])?;
    // The first point waits in the frame while the second is made.
    let source = "it 2 point  3 4 point  point  .x .x";
    let code = vm.load(source, &LoadOptions::new().on_miss(on_miss))?;
    assert_eq!(vm.call(&code, number(1))?, number(1));
    assert_eq!(vm.runtime.status().pauses, 3);
    Ok(())
}

const FAST_ADD: Word = Word { emit: emit_guarded_add, ..ADD };

fn emit_guarded_add<'c>(t: &Translator<'_, 'c>, word: Word) -> Result<BasicValueEnum<'c>> {
    let (builder, i64) = (&t.builder, t.context.i64_type());
    let bits = |n: usize| builder.build_ptr_to_int(t.inputs(word)[n].into_pointer_value(), i64, "");
    let (left, right) = (bits(0)?, bits(1)?);
    let tags = builder.build_and(left, right, "tags")?;
    let are_numbers = builder.build_int_truncate(tags, t.context.bool_type(), "are_numbers")?;
    t.emitter.guard(t.position, are_numbers).state(&t.stack).build(builder)?;

    let untagged = builder.build_int_sub(left, i64.const_int(1, false), "untagged")?;
    let sum = builder.build_int_add(untagged, right, "sum")?;
    Ok(builder.build_int_to_ptr(sum, t.emitter.reference_type(), "")?.into())
}

fn interpret(program: &[Op], mutator: &Mutator) -> Result<u64> {
    for &op in program {
        let result = match op {
            Op::Argument => STACK.with_borrow(|stack| stack[0]),
            Op::Number(n) => number(n),
            Op::Apply(word) => (word.run)(mutator)?,
        };
        STACK.with_borrow_mut(|stack| stack.push(result));
    }
    Ok(pop())
}

fn handlers(program: Vec<Op>) -> LoadOptions {
    LoadOptions::new().on_miss(on_miss).on_deopt(move |deopt| {
        STACK.set(deopt.values().iter().map(|value| value.bits()).collect());
        let rest = &program[deopt.site_id() as usize..];
        interpret(rest, deopt.mutator()).map(Value::Reference)
    })
}

#[test]
fn the_interpreter_finishes_a_call_whose_guard_fails() -> Result {
    let vm = Vm::new(&[FAST_ADD, GET_X, POINT])?;
    let source = "it 1 +  0 point .x";
    let code = vm.load(source, &handlers(vm.parse(source)?))?;
    let guard = code.sites().into_iter().find(|site| site.id() == 2).ok_or("no guard")?;
    assert_eq!((vm.call(&code, number(41))?, guard.count()), (number(42), 0));

    let object = Object { shape: XY, fields: [number(3), number(4)] };
    assert_eq!((vm.call(&code, &raw const object as u64)?, guard.count()), (number(1), 1));
    Ok(())
}

const DIVIDE: Word = Word { name: "/", inputs: 2, run: divide, emit: emit_call };
const TRY_DIVIDE: Word = Word { name: "try/", inputs: 2, run: try_divide, emit: emit_try_divide };

fn divide(mutator: &Mutator) -> Result<u64> {
    let (right, left) = (pop(), pop());
    match as_number(left).unwrap_or(0).checked_div(as_number(right).unwrap_or(0)) {
        Some(quotient) => Ok(number(quotient)),
        None => Err(mutator.exception(left).into()),
    }
}

fn try_divide(mutator: &Mutator) -> Result<u64> {
    divide(mutator).or_else(|error| {
        let thrown = error.downcast_ref().and_then(stackmap_runtime::Error::thrown);
        thrown.ok_or(error)
    })
}

fn emit_try_divide<'c>(t: &Translator<'_, 'c>, _: Word) -> Result<BasicValueEnum<'c>> {
    let builder = &t.builder;
    let current_block = || builder.get_insert_block().expect("the builder is in a block");
    let pad = t.context.insert_basic_block_after(current_block(), "pad");
    let join = t.context.insert_basic_block_after(pad, "join");

    // It calls `/`, so a VM that has this word needs that one too.
    let quotient = t.call(DIVIDE)?.unwinds_to(pad).build_value(builder)?;
    let returned = current_block();
    builder.build_unconditional_branch(join)?;

    builder.position_at_end(pad);
    let thrown = t.emitter.landing_pad(builder)?;
    builder.build_unconditional_branch(join)?;

    builder.position_at_end(join);
    let result = builder.build_phi(t.emitter.reference_type(), "result")?;
    result.add_incoming(&[(&quotient, returned), (&thrown, pad)]);
    Ok(result.as_basic_value())
}

#[test]
fn a_throw_lands_at_a_pad_or_comes_out_of_the_call() -> Result {
    let vm = Vm::new(&[ADD, DIVIDE, TRY_DIVIDE])?;
    let caught = vm.load("12 it try/ 100 +", &LoadOptions::new())?;
    assert_eq!(vm.call(&caught, number(4))?, number(103));
    assert_eq!(vm.call(&caught, number(0))?, number(112));

    let uncaught = vm.load("12 it / 100 +", &LoadOptions::new())?;
    assert_eq!(vm.call(&uncaught, number(0)).unwrap_err().thrown(), Some(number(12)));
    Ok(())
}

use stackmap_runtime::{Call, Function, LazyStub};
use std::sync::{Arc, Mutex};

fn load_tier(runtime: &Runtime, program: &[Op], quick: bool) -> Result<Code> {
    let object = compile(program, Options::host().quick(quick))?;
    // SAFETY: as in `Vm::load`.
    Ok(unsafe { runtime.load(&object, &handlers(program.to_vec())) }?)
}

const HOT: u32 = 100;

struct Tiered {
    program: Vec<Op>,
    stub: LazyStub,
    /// A stub does not keep its target loaded, so this does.
    code: Arc<Mutex<Option<Code>>>,
    calls: u32,
}

impl Tiered {
    fn new(vm: &Vm, source: &str) -> Result<Self> {
        let (program, code) = (vm.parse(source)?, Arc::new(Mutex::new(None)));
        let first_call = {
            let (runtime, program, code) = (vm.runtime.clone(), program.clone(), code.clone());
            move |_: &Call<'_>| -> Result<Function> {
                let quick = load_tier(&runtime, &program, true)?;
                let function = quick.function("program")?;
                *code.lock().unwrap() = Some(quick);
                Ok(function)
            }
        };
        // SAFETY: every program takes one value.
        let stub = unsafe { vm.runtime.lazy_stub(&[ValueType::Reference], first_call) }?;
        Ok(Self { program, stub, code, calls: 0 })
    }

    fn call(&mut self, vm: &Vm, argument: u64) -> Result<u64> {
        self.calls += 1;
        if self.calls == HOT {
            let optimised = load_tier(&vm.runtime, &self.program, false)?;
            // SAFETY: it is the same program.
            unsafe { self.stub.set_target(&optimised.function("program")?) }?;
            *self.code.lock().unwrap() = Some(optimised);
        }
        // SAFETY: as in `Vm::call`.
        Ok(unsafe { vm.mutator.call(&self.stub.function(), &[argument]) }?)
    }
}

#[test]
fn a_hot_program_moves_from_the_quick_tier_to_llvm() -> Result {
    let vm = Vm::new(&[FAST_ADD, GET_X, POINT, DIVIDE, TRY_DIVIDE])?;
    let mut tiered = Tiered::new(&vm, "it it + it it + +  0 point .x  0 try/")?;
    assert_eq!(tiered.stub.target(), None);

    let sites = |it: &Tiered| it.code.lock().unwrap().as_ref().map_or(0, |code| code.sites().len());
    assert_eq!(tiered.call(&vm, number(1))?, number(4));
    let quick_sites = sites(&tiered);
    for n in 2..=200 {
        assert_eq!(tiered.call(&vm, number(n))?, number(4 * n));
    }
    assert!(sites(&tiered) < quick_sites, "LLVM removes the repeated guard");
    assert_eq!(vm.runtime.status().modules, 1, "the quick code has been freed");
    Ok(())
}
