//! The compiled tiers: when to compile, and how calls and loops get into compiled code.

mod caches;
mod compile;
mod deopt;
mod elements;
mod handlers;
mod leaves;
mod liveness;
mod statistics;
mod translate;
mod unit;
mod worker;

use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use stackmap_runtime::{
    self as runtime, Assumption, Interrupter, LazyStub, Mapping, Mutator, Runtime,
};

use crate::bytecode::{FIRST_PARAMETER, Function};
use crate::error::Result;
use crate::heap::ShapeId;
use crate::options::Options;
use crate::tiers::{Heat, MOST_REGISTERS, Tier};
use crate::value::Value;
use crate::vm::{Compiler, LoopExit, Vm};
use compile::InProgress;
use statistics::Statistics;
pub use statistics::statistics;
use unit::Region;
use worker::Worker;

/// How many instructions make a function or a loop worth the quick back end, and worth LLVM's.
const WARM_UP: u64 = 20_000;
const FUEL: i64 = 3_000_000;
/// How many times longer than `--warm-up` says quick code runs.
const FUEL_TO_WARM_UP: i64 = 4;
/// How many more pass before it asks a busy compiler again.
const RETRY: u64 = 4_000;
/// What entering and leaving a compiled loop costs the loop around it.
const LOOP_ENTRY_HEAT: u64 = 200;

/// An instruction as it was compiled. The ID of a site is the index of its position.
#[derive(Clone, Copy)]
struct Position {
    function: &'static Function,
    pc: usize,
    /// The position of the call that its function was inlined at.
    caller: Option<u32>,
    /// What it was compiled as part of, and how.
    region: Region,
    tier: Tier,
}

thread_local!(static CURRENT: OnceCell<&'static Jit> = const { OnceCell::new() });

pub struct Jit {
    runtime: Runtime,
    mutator: Mutator,
    quick: OnceCell<stackmap_llvm::Compiler>,
    worker: OnceCell<Worker>,
    in_progress: RefCell<Option<InProgress>>,
    first_tier: Tier,
    warm_up: u64,
    fuel: i64,
    /// Until `timeout` is first called, code has no polls.
    is_never_interrupted: Assumption,
    waits_for_compiler: bool,
    positions: RefCell<Vec<Position>>,
    /// By argument count, the runtime function that calls any value.
    generic_calls: RefCell<FxHashMap<u8, runtime::Function>>,
    /// By a class's shape, the units that make its instances, and the size that they make them.
    constructors: RefCell<FxHashMap<(ShapeId, Region), usize>>,
    /// Where the interpreter goes on, once a compiled loop has returned `Value::ABSENT`.
    loop_exit: Cell<usize>,
    /// Under `--deopt-stress`, a guard fails when compiled code counts this down to zero.
    countdown: Cell<u64>,
    /// The guard that is failing only lets quick code leave for better.
    is_moving_up: Cell<bool>,
    statistics: RefCell<Statistics>,
}

pub fn new_runtime(options: &Options) -> Result<Runtime> {
    // perf looks for names, and GDB sets breakpoints, only in private memory.
    let mapping = if options.perf_map || options.gdb { Mapping::Private } else { Mapping::Dual };
    let settings = runtime::Options::new().mapping(mapping).polymorphic_limit(8);
    let settings = settings.perf_map(options.perf_map).jitdump(options.jitdump).gdb(options.gdb);
    Ok(Runtime::with_options(settings)?)
}

impl Jit {
    /// Makes the compiler of this thread's machine.
    pub fn start(runtime: Runtime, options: &Options) -> Result<&'static Self> {
        handlers::define_runtime_functions(&runtime)?;
        let warm_up = if options.eager { Some(0) } else { options.warm_up.map(u64::from) };
        let skips_quick = options.no_quick || options.eager && !options.quick_only;
        let jit = Box::leak(Box::new(Self {
            mutator: runtime.attach()?,
            is_never_interrupted: runtime.assumption(),
            runtime,
            quick: OnceCell::new(),
            worker: OnceCell::new(),
            in_progress: RefCell::default(),
            first_tier: if skips_quick { Tier::Llvm } else { Tier::Quick },
            warm_up: warm_up.unwrap_or(WARM_UP),
            fuel: warm_up.map_or(FUEL, |warm_up| FUEL_TO_WARM_UP * warm_up as i64),
            waits_for_compiler: warm_up.is_some(),
            positions: RefCell::default(),
            generic_calls: RefCell::default(),
            constructors: RefCell::default(),
            loop_exit: Cell::new(0),
            countdown: Cell::new(2),
            is_moving_up: Cell::new(false),
            statistics: RefCell::default(),
        }));
        Ok(CURRENT.with(|current| *current.get_or_init(|| jit)))
    }

    /// For the handlers that compiled code calls.
    #[inline]
    fn current() -> Option<&'static Self> {
        CURRENT.with(|current| current.get().copied())
    }

    fn position(&self, site: u64) -> Position {
        self.positions.borrow()[site as usize]
    }

    /// A site's position, and then those of the calls that it is inlined at.
    fn positions_outwards(&self, site: u64) -> impl Iterator<Item = Position> {
        std::iter::successors(Some(self.position(site)), |inner| {
            inner.caller.map(|caller| self.position(caller.into()))
        })
    }

    /// Asks for a region's code if it is hot enough, and gives it once it is there.
    fn consider(&self, vm: &Vm, region: Region, heat: &Heat) -> Result<Option<runtime::Function>> {
        let unit = region.unit(vm);
        self.install_finished(vm)?;
        if heat.total.get() >= self.warm_up && unit.entry().is_none() && region.can_compile(vm) {
            self.compile(vm, region)?;
        }
        let next_look = self.warm_up.max(heat.total.get() + RETRY.min(self.warm_up));
        heat.next_look.set(if unit.entry().is_some() { 0 } else { next_look });
        Ok(unit.entry())
    }

    fn stub(&self, function: &'static Function) -> Result<&'static LazyStub> {
        if let Some(stub) = function.tiers.stub.get() {
            return Ok(stub);
        }
        let region = Region::whole(function);
        let resolve = move |_: &runtime::Call<'_>| {
            handlers::handle(|vm, jit| {
                if vm.options.eager && region.can_compile(vm) {
                    jit.compile(vm, region)?;
                }
                region
                    .unit(vm)
                    .entry()
                    .map_or_else(|| jit.interpreter_entry(region.function(vm)), Ok)
            })
        };
        // SAFETY: either way it gives an entry to this function, with the signature of all entries.
        let stub =
            unsafe { self.runtime.lazy_stub(&handlers::parameters(function.arity), resolve) }?;
        Ok(function.tiers.stub.get_or_init(|| stub))
    }
}

/// A deoptimization must not overflow the registers, since its frames could not catch that.
fn has_room_to_deoptimize(vm: &Vm) -> bool {
    // One more frame is for the arguments of a call to a native.
    let frames = 1 + translate::DEEPEST_INLINING + 1;
    vm.stack.get().top.get() + frames * MOST_REGISTERS <= vm.registers().len()
}

impl Compiler for Jit {
    fn interrupter(&self) -> Result<Interrupter> {
        self.is_never_interrupted.invalidate()?;
        Ok(self.mutator.interrupter(|_| handlers::handle(|vm, _| vm.check_deadlines())))
    }

    fn enter(&self, vm: &Vm, function: &'static Function, base: usize) -> Result<Value> {
        let (region, tiers) = (Region::whole(function), &function.tiers);
        let entry = match tiers.whole.entry() {
            None if vm.options.eager && region.can_compile(vm) => {
                Some(self.stub(function)?.function())
            }
            None => self.consider(vm, region, &tiers.calls)?,
            entry => entry,
        };
        let Some(entry) = entry.filter(|_| has_room_to_deoptimize(vm)) else {
            return vm.interpret(function, base, 0);
        };
        let window =
            &vm.registers()[base..][..usize::from(FIRST_PARAMETER) + usize::from(function.arity)];
        let arguments = SmallVec::<[u64; 8]>::from_iter(window.iter().map(|it| it.get().0));
        // They, and what the caller's earlier calls left there, would stay alive for the whole call.
        let unused = &vm.registers()[base..vm.stack.get().top.get()];
        unused.iter().take(MOST_REGISTERS).for_each(|register| register.set(Value::NIL));
        // SAFETY: the code takes the closure, `this` and the arguments.
        Ok(Value(unsafe { self.mutator.call(&entry, &arguments) }?))
    }

    fn enter_loop(
        &self,
        vm: &Vm,
        function: &'static Function,
        base: usize,
        start: usize,
    ) -> Result<LoopExit> {
        let (region, tiers) =
            (Region { function: function.id, loop_start: Some(start) }, &function.tiers);
        let is_called_often = tiers.calls.total.get() > 4 * function.code.len() as u64;
        let whole = Region::whole(function);
        let entry = match region.unit(vm).entry() {
            None if is_called_often && tiers.whole.entry().is_none() && whole.can_compile(vm) => {
                self.consider(vm, whole, &tiers.loops)?;
                None
            }
            None => self.consider(vm, region, &tiers.loops)?,
            entry => entry,
        };
        let Some(entry) = entry.filter(|_| has_room_to_deoptimize(vm)) else {
            return Ok(LoopExit::At(start));
        };
        tiers.loops.total.update(|total| total + LOOP_ENTRY_HEAT);
        let frame = vm.registers()[base..].as_ptr().expose_provenance() as u64;
        // SAFETY: a loop's code takes the address of its frame's registers.
        Ok(match Value(unsafe { self.mutator.call(&entry, &[frame]) }?) {
            Value::ABSENT => LoopExit::At(self.loop_exit.get()),
            result => LoopExit::Returned(result),
        })
    }
}
