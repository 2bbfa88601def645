//! From bytecode and feedback to LLVM IR, in one pass.
//!
//! The translator runs the bytecode on symbolic values. It inlines as it goes, and remembers what
//! has been checked and loaded, so LLVM gets little IR and needs few passes. Compiled code finds
//! few errors itself: a guard fails, and the interpreter meets them.

mod arithmetic;
mod calls;
mod control;
mod guards;
mod ir;
mod join;
mod lists;
mod loops;
mod memory;
mod objects;
mod sites;
mod state;

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_runtime::LoadOptions;

use super::Jit;
use super::unit::Region;
use crate::bytecode::{
    CLOSURE, Capture, FIRST_PARAMETER, Function, Instruction, Op, Register, THIS,
};
use crate::error::{Error, Result};
use crate::heap::{ShapeId, WORD};
use crate::names::Name;
use crate::tiers::{Tier, Unit};
use crate::vm::Vm;
pub use calls::DEEPEST_INLINING;
use ir::{Ir, NIL, Operand};
use state::{Area, Edge, Kind, State};

/// In deoptimization state, the name of a frame that describes an object.
pub const VIRTUAL_OBJECT: u32 = u32::MAX;

/// An instruction that has raised so many errors is taken to go on doing so.
const FREQUENT_ERRORS: u8 = 8;

/// What a unit may take from feedback. One that keeps failing its guards ends up taking nothing.
#[derive(Clone, Copy)]
pub struct Guesses {
    /// A branch that has never been taken will not be, and a number in a loop starts as one.
    paths: bool,
    /// Operands and callees will be like those that have been seen.
    pub types: bool,
}

impl Guesses {
    pub fn of(vm: &Vm, unit: &Unit) -> Self {
        let generation = if vm.options.eager { u32::MAX } else { unit.generation.get() };
        Self { paths: generation < 4, types: generation < 8 }
    }
}

/// The function being translated, or one that is inlined in it.
#[derive(Clone, Copy)]
struct Frame {
    function: &'static Function,
    base: usize,
    pc: usize,
    /// The position of the call that it is inlined at.
    caller: Option<u32>,
}

/// A path from a landing pad to the handler at `pc`, in the frame that has `depth` callers.
struct Catch<'c> {
    depth: usize,
    pc: usize,
    edge: Edge<'c>,
}

/// The code from here on is never reached, because the path has returned, jumped or deoptimized.
struct Ended;

type Flow<T = ()> = std::result::Result<T, Ended>;

struct Translator<'m, 'c> {
    vm: &'m Vm,
    jit: &'m Jit,
    region: Region,
    tier: Tier,
    guesses: Guesses,
    ir: Ir<'m, 'c>,
    state: State<'c>,
    frame: Frame,
    callers: Vec<Frame>,
    catches: Vec<Catch<'c>>,
    /// How many of each it has translated.
    instructions: usize,
    objects: u32,
    /// It has made a wrong choice, and has noted that for the next attempt.
    must_start_again: bool,
    failure: Option<Error>,
    /// The globals that it takes for constants, whose assumptions are in `links`.
    assumed: Vec<Name>,
    links: LoadOptions,
    /// The functions whose stubs it calls.
    callees: Vec<&'static Function>,
}

/// Adds a region's function to `module`, and gives what it must be loaded with. If it gives
/// nothing, try again with a new module.
pub fn translate<'c>(
    vm: &Vm,
    jit: &Jit,
    region: Region,
    tier: Tier,
    context: &'c Context,
    module: &Module<'c>,
) -> Option<Result<LoadOptions>> {
    let function = region.function(vm);
    let parameters = usize::from(FIRST_PARAMETER) + usize::from(function.arity);
    let ir = Ir::new(
        context,
        module,
        &region.symbol(vm),
        region.loop_start.is_none().then_some(parameters),
    );
    let mut registers = vec![NIL; function.registers];
    let parameters = Vec::from_iter(ir.function.get_param_iter().map(|it| it.into_pointer_value()));
    match region.loop_start {
        None => {
            registers.iter_mut().zip(parameters).for_each(|(to, from)| *to = Operand::Tagged(from))
        }
        Some(start) => {
            for register in function.live_before(start).iter() {
                let address = ir.offset(parameters[0], register * WORD);
                registers[register] = Operand::Tagged(ir.load_value(address));
            }
            // The interpreter's frame is still a root, and would keep these first values alive.
            ir.clear(parameters[0], function.registers * WORD);
        }
    }
    let mut state = State { registers, frequency: 1.0, ..State::default() };
    // Only a method reads its `this`, and that is always an instance.
    state.learn(state.registers[usize::from(THIS)], Kind::Object);
    let (instructions, mut links) = (region.instructions(vm), LoadOptions::new());
    if vm.options.extended && jit.is_never_interrupted.is_valid() {
        links = links.assume(&jit.is_never_interrupted);
    }
    let mut translator = Translator {
        vm,
        jit,
        region,
        tier,
        guesses: Guesses::of(vm, &region.unit(vm)),
        ir,
        state,
        frame: Frame { function, base: 0, pc: instructions.start, caller: None },
        callers: Vec::new(),
        catches: Vec::new(),
        instructions: 0,
        objects: 0,
        must_start_again: false,
        failure: None,
        assumed: Vec::new(),
        links,
        callees: Vec::new(),
    };
    if region.loop_start.is_none() {
        translator.pace(instructions.len(), false);
    }
    translator.body(instructions);
    let Translator { must_start_again, failure, links, callees, .. } = translator;
    let link = |links: LoadOptions, callee| {
        Ok(links.symbol(&Region::whole(callee).symbol(vm), jit.stub(callee)?.address()))
    };
    (!must_start_again)
        .then(|| failure.map_or_else(|| callees.into_iter().try_fold(links, link), Err))
}

impl<'c> Translator<'_, 'c> {
    fn at(&self) -> &'static Instruction {
        &self.frame.function.code[self.frame.pc]
    }

    fn get(&self, register: Register) -> Operand<'c> {
        self.state.registers[self.frame.base + usize::from(register)]
    }

    fn set(&mut self, register: Register, value: Operand<'c>) {
        self.state.registers[self.frame.base + usize::from(register)] = self.state.resolve(value);
    }

    /// Translates an instruction that goes on to the next, and gives its result.
    fn instruction(&mut self) -> Flow<Operand<'c>> {
        let op = self.at().op;
        let operands @ [first, second, _] =
            op.operands().map(|it| it.map_or(NIL, |it| self.get(it)));
        Ok(match op {
            // A guard would fail again and again, and each time costs more than this call.
            Op::Get { .. } | Op::GetElement { .. } if self.at().errors.get() >= FREQUENT_ERRORS => {
                self.perform(first, second)
            }
            Op::Constant { value, .. } => Operand::Constant(value),
            Op::Move { .. } => first,
            Op::Binary { operator, .. } => self.binary(operator, first, second)?,
            Op::Negate { .. } => self.negate(first)?,
            Op::Not { .. } => self.not(first),

            Op::GetGlobal { global, .. } => self.get_global(global),
            Op::SetGlobal { global, .. } | Op::DefineGlobal { global, .. }
                if global.was_reassigned() =>
            {
                self.store(self.location_of(global), first);
                self.state.note_side_effect();
                first
            }
            Op::GetCapture { index, .. } => self.load_slot(Area::Callee, first, index.into()),
            Op::NewCell { .. } => self.new_object(ShapeId::SLOTS, Area::Cell, &[first]),
            Op::GetCell { .. } => self.load_slot(Area::Cell, first, 0),
            Op::SetCell { .. } => self.store_slot(Area::Cell, [first; 2], 0, second),
            Op::Closure { function, .. } => {
                let captures = Vec::from_iter(function.captures.iter().map(|&it| match it {
                    Capture::Local(register) => self.get(register),
                    Capture::Outer(it) => {
                        self.load_slot(Area::Callee, self.get(CLOSURE), it.into())
                    }
                }));
                self.new_object(function.closure_shape, Area::Callee, &captures)
            }
            Op::FindClosure => self.find_closure(first, second)?,

            Op::Class { declaration, superclass, .. } => {
                self.new_class(declaration, superclass.map(|_| first))?
            }
            Op::Method { .. } => self.set_method(first, second),
            Op::List { length, .. } => self.new_list(length as usize),
            Op::GetElement { .. } => self.get_element(first, second)?,
            Op::SetElement { .. } => self.set_element(operands)?,

            Op::Get { name, .. } => self.get_property(first, name)?,
            Op::Set { name, .. } => self.set_property(first, name, second)?,
            Op::Call { .. } => self.call(first)?,
            Op::Invoke { name, .. } => self.invoke(first, name)?,
            Op::InvokeSuper { name, .. } => self.invoke_super(first, second, name)?,
            _ => self.perform(first, second),
        })
    }
}
