//! The machine's state, and its roots.

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Instant;

use rustc_hash::FxHashMap;
use stackmap_runtime::Mutator;

use crate::bytecode::Function;
use crate::error::{Error, Result, bail};
use crate::global::Global;
use crate::heap::{Heap, Space, WORD};
use crate::names::Name;
use crate::options::Options;
use crate::shape::{Native, Shape, Shapes};
use crate::value::Value;

/// Lox calls nest on the native stack.
pub const NATIVE_STACK_BYTES: usize = 64 << 20;
/// What is left for handlers, the collector and LLVM when a call is refused.
const NATIVE_STACK_MARGIN: usize = 8 << 20;
const MOST_REGISTERS: usize = 32 << 20;

thread_local!(static CURRENT: OnceCell<&'static Vm> = const { OnceCell::new() });

/// What the machine asks of its compiler. The compiler builds on the machine, and not the reverse.
pub trait SecondTier {
    fn mutator(&self) -> &Mutator;

    /// Calls a function from the interpreter, in compiled code if there is any.
    fn enter(&self, vm: &Vm, function: &'static Function, base: usize) -> Result<Value>;

    /// Moves the interpreter's newest frame into compiled code at the start of a loop, if it can.
    fn enter_loop(
        &self,
        vm: &Vm,
        function: &'static Function,
        base: usize,
        start: usize,
    ) -> Result<LoopExit>;
}

pub enum LoopExit {
    Returned(Value),
    /// The interpreter goes on from this instruction.
    At(usize),
}

pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub shapes: Shapes,
    pub functions: RefCell<Vec<&'static Function>>,
    globals: RefCell<FxHashMap<Name, &'static Global>>,
    /// The frames of interpreted calls. Compiled frames keep nothing here.
    pub registers: &'static [Cell<Value>],
    /// The end of the newest frame.
    pub top: Cell<usize>,
    /// The registers from here on are nil.
    high_water: Cell<usize>,
    pub native_stack_limit: usize,
    pub jit: Option<&'static dyn SecondTier>,
    pub started: Instant,
    output: RefCell<BufWriter<Stdout>>,
    is_interactive: bool,
}

fn native_stack_pointer() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

impl Vm {
    /// Makes the machine of this thread, which must have just started with `NATIVE_STACK_BYTES`.
    pub fn start(options: Options, jit: Option<&'static dyn SecondTier>) -> Result<&'static Self> {
        let no_memory =
            |error| Error::new(format!("Could not reserve the heap: {error}; see --max-heap."));
        let registers = Space::reserve(MOST_REGISTERS * WORD).map_err(no_memory)?;
        let registers = registers.take(MOST_REGISTERS * WORD).cast();
        let vm = &*Box::leak(Box::new(Self {
            heap: Heap::new((options.max_heap as usize) << 20, options.gc_stress)
                .map_err(no_memory)?,
            options,
            shapes: Shapes::new(),
            functions: RefCell::default(),
            globals: RefCell::default(),
            // SAFETY: a space is never unmapped, and zeros are nil.
            registers: unsafe { std::slice::from_raw_parts(registers, MOST_REGISTERS) },
            top: Cell::new(0),
            high_water: Cell::new(0),
            native_stack_limit: native_stack_pointer() - NATIVE_STACK_BYTES + NATIVE_STACK_MARGIN,
            jit,
            started: Instant::now(),
            output: BufWriter::new(io::stdout()).into(),
            is_interactive: io::stdout().is_terminal(),
        }));
        for native in Native::ALL {
            let object = Heap::allocate_forever(vm.shapes.add(Shape::Native(native))?, 0);
            vm.global(Name::new(native.name())).define(object.into())?;
        }
        Ok(CURRENT.with(|current| *current.get_or_init(|| vm)))
    }

    /// For the handlers that compiled code calls.
    #[inline]
    pub fn current() -> &'static Self {
        CURRENT.with(|current| *current.get().expect("compiled code runs on the machine's thread"))
    }

    pub fn global(&self, name: Name) -> &'static Global {
        self.globals.borrow_mut().entry(name).or_insert_with(|| Box::leak(Global::new(name).into()))
    }

    /// Runs `work` with the registers up to `base + size` as roots.
    #[inline]
    pub fn with_frame<T>(
        &self,
        base: usize,
        size: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if base + size > self.registers.len() {
            bail!("Stack overflow.");
        }
        let outer = self.top.replace(base + size);
        self.high_water.update(|high_water| high_water.max(base + size));
        let result = work();
        self.top.set(outer);
        // A collection may have lowered it to the top of a smaller frame.
        self.high_water.update(|high_water| high_water.max(outer));
        result
    }

    #[inline]
    pub fn check_native_stack(&self) -> Result<()> {
        if native_stack_pointer() < self.native_stack_limit {
            bail!("Stack overflow.");
        }
        Ok(())
    }

    /// Collects if that is due. Any value that is not in a root is dead afterwards.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        if self.heap.is_due() { self.collect(false) } else { Ok(()) }
    }

    #[cold]
    pub fn collect(&self, must_be_major: bool) -> Result<()> {
        let collection = self.heap.start_collection(must_be_major);
        let (top, globals) = (self.top.get(), self.globals.borrow());
        let mut roots = top + globals.len();
        if let Some(jit) = self.jit {
            jit.mutator().stop_the_world(|world| {
                world.for_each_root(|root| {
                    roots += 1;
                    // SAFETY: it is the same value, at its new address if it has moved.
                    unsafe { root.set(collection.forward(Value(root.get())).0) }
                })
            })??;
        }
        self.registers[..top].iter().for_each(|register| collection.update(register));
        // Frames start with whatever is in their registers, so nothing stale may stay there.
        self.registers[top..self.high_water.replace(top)].iter().for_each(|it| it.set(Value::NIL));
        globals.values().for_each(|global| collection.update(&global.value));
        self.shapes.trace(&collection);
        collection.finish(roots)
    }

    pub fn print(&self, value: Value) -> Result<()> {
        self.write_line(&mut *self.output.borrow_mut(), value).map_err(Error::from_output)?;
        if self.is_interactive { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        self.output.borrow_mut().flush().map_err(Error::from_output)
    }

    pub fn write_line(&self, out: &mut impl Write, value: Value) -> io::Result<()> {
        if let Some(number) = value.as_number() {
            write_number(out, number)?;
        } else if let Some(text) = value.as_object().and_then(|object| object.as_string()) {
            out.write_all(text)?;
        } else {
            match self.shapes.of(value) {
                Shape::Native(_) => write!(out, "<native fn>"),
                Shape::Closure(function) | Shape::Bound(function) => {
                    write!(out, "<fn {}>", function.name.map_or("script", Name::text))
                }
                Shape::Class(class) => write!(out, "{}", class.name),
                Shape::Instance(layout) => write!(out, "{} instance", layout.class.name),
                Shape::Opaque if value == Value::NIL => write!(out, "nil"),
                Shape::Opaque => write!(out, "{}", value.is_truthy()),
            }?;
        }
        out.write_all(b"\n")
    }
}

/// As C's `%g`. The sign of a NaN depends on the processor and the optimiser, so it is left out.
fn write_number(out: &mut impl Write, number: f64) -> io::Result<()> {
    if number.is_nan() {
        return out.write_all(b"nan");
    }
    let mut text = [0_u8; 32];
    // SAFETY: the format takes one double, and the size is the buffer's.
    let length =
        unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%g".as_ptr(), number) };
    out.write_all(&text[..length as usize])
}
