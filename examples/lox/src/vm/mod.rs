//! The machine's state, and its roots.

pub mod fibers;
mod timeout;

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Instant;

use rustc_hash::FxHashMap;
use stackmap_runtime::{Interrupter, Mutator, Root, World};

use crate::bytecode::Function;
use crate::error::{Error, Result};
use crate::global::Global;
use crate::heap::{Collection, Heap};
use crate::names::Name;
use crate::native::Native;
use crate::options::Options;
use crate::shape::{Shape, Shapes};
use crate::stack::Stack;
use crate::value::Value;
use fibers::Fibers;
use timeout::Alarm;

pub const NATIVE_STACK_BYTES: usize = 64 << 20;
const MOST_REGISTERS: usize = 32 << 20;

thread_local!(static CURRENT: OnceCell<&'static Vm> = const { OnceCell::new() });

/// What the machine asks of its compiler. The compiler builds on the machine, and not the reverse.
pub trait Compiler {
    /// Makes all compiled code poll from now on, and gives the way to have it check deadlines.
    fn interrupter(&self) -> Result<Interrupter>;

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
    main_stack: &'static Stack,
    /// That of the fiber that is running, or else the main one.
    pub stack: Cell<&'static Stack>,
    pub fibers: Fibers,
    pub alarm: Alarm,
    /// Plain Lox needs none while it is only interpreted.
    pub mutator: Option<Mutator>,
    pub jit: Option<&'static dyn Compiler>,
    pub started: Instant,
    output: RefCell<BufWriter<Stdout>>,
    is_interactive: bool,
}

impl Vm {
    /// Makes the machine of this thread, which must have just started with `NATIVE_STACK_BYTES`.
    pub fn start(
        options: Options,
        mutator: Option<Mutator>,
        jit: Option<&'static dyn Compiler>,
    ) -> Result<&'static Self> {
        let no_memory =
            |error| Error::new(format!("Could not reserve the heap: {error}; see --max-heap."));
        let main_stack = Stack::reserve(1, MOST_REGISTERS).map_err(no_memory)?[0];
        main_stack.begin(NATIVE_STACK_BYTES);
        let vm = &*Box::leak(Box::new(Self {
            heap: Heap::new((options.max_heap as usize) << 20, options.gc_stress)
                .map_err(no_memory)?,
            options,
            shapes: Shapes::new(),
            functions: RefCell::default(),
            globals: RefCell::default(),
            main_stack,
            stack: Cell::new(main_stack),
            fibers: Fibers::default(),
            alarm: Alarm::default(),
            mutator,
            jit,
            started: Instant::now(),
            output: BufWriter::new(io::stdout()).into(),
            is_interactive: io::stdout().is_terminal(),
        }));
        for (native, name) in Native::available(vm.options.extended) {
            let object = Heap::allocate_forever(vm.shapes.add(Shape::Native(native)), 0);
            vm.global(Name::new(name)).predefine(object.into());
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

    #[inline]
    pub fn registers(&self) -> &'static [Cell<Value>] {
        self.stack.get().registers
    }

    pub fn active_stacks(&self) -> Vec<&'static Stack> {
        self.fibers.active.borrow().iter().copied().chain([self.main_stack]).collect()
    }

    /// Collects if that is due. Any value that is not in a root is dead afterwards.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        if self.heap.is_due() { self.collect(false) } else { Ok(()) }
    }

    /// Runs something that may allocate any amount, and again if only garbage was in its way.
    #[inline]
    pub fn with_room<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        self.poll()?;
        match work() {
            Err(_) if self.heap.is_due() => self.poll().and_then(|()| work()),
            done => done,
        }
    }

    #[cold]
    pub fn collect(&self, must_be_major: bool) -> Result<()> {
        let collection = self.heap.start_collection(must_be_major);
        match &self.mutator {
            Some(mutator) => {
                mutator.stop_the_world(|world| self.trace(&collection, Some(world)))?
            }
            None => self.trace(&collection, None),
        }?;
        let dead_fibers = self.fibers.sweep(&collection);
        let finished = collection.finish();
        dead_fibers.into_iter().for_each(|fiber| self.fibers.release(fiber));
        finished
    }

    /// Copies all that is alive. A suspended fiber's frames count only once it has been reached.
    fn trace(&self, collection: &Collection<'_>, mut world: Option<&mut World<'_>>) -> Result<()> {
        // SAFETY: it is the same value, at its new address if it has moved.
        let update =
            |root: &Root<'_>| unsafe { root.set(collection.forward_root(Value(root.get())).0) };
        if let Some(world) = &mut world {
            world.for_each_root(|root| update(&root))?;
        }
        self.active_stacks().iter().for_each(|stack| stack.update_roots(collection));
        for global in self.globals.borrow().values() {
            global.value.set(collection.forward_root(global.value.get()));
        }
        let mut reached = Vec::new();
        collection.scan_remembered(&mut reached);
        collection.scan(&mut reached);
        while let Some(fiber) = reached.pop() {
            if let Some((fiber, world)) = self.fibers.coroutine_of(fiber).zip(world.as_mut()) {
                fiber.stack.update_roots(collection);
                world.root_set_of(&fiber.compiled_frames)?.roots().iter().for_each(update);
                collection.scan(&mut reached);
            }
        }
        Ok(())
    }

    pub fn print(&self, value: Value) -> Result<()> {
        self.write_line(&mut *self.output.borrow_mut(), value).map_err(Error::from_output)?;
        if self.is_interactive { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        self.output.borrow_mut().flush().map_err(Error::from_output)
    }

    pub fn write_line(&self, out: &mut impl Write, value: Value) -> io::Result<()> {
        self.write_value(out, value)?;
        out.write_all(b"\n")
    }
}
