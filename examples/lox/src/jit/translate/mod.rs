//! From bytecode and feedback to LLVM IR, in one pass.
//!
//! The translator runs the bytecode on symbolic values. It inlines as it goes, and remembers what
//! has been checked and loaded, so LLVM gets little IR and needs few passes. Compiled code handles
//! no error itself: a guard fails, and the interpreter reports it.

mod arithmetic;
mod calls;
mod control;
mod guards;
mod ir;
mod objects;
mod state;

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::inkwell::module::Module;
use stackmap_runtime::LoadOptions;

use super::Jit;
use super::leaves;
use super::unit::Region;
use crate::bytecode::{
    CLOSURE, Capture, FIRST_PARAMETER, Function, Instruction, Op, Register, THIS,
};
use crate::error::Result;
use crate::heap::{ShapeId, WORD};
use crate::names::Name;
use crate::tiers::Unit;
use crate::vm::Vm;
use ir::{Ir, NIL, Operand};
use state::{Kind, Location, State};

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
        Self { paths: generation < 2, types: generation < 6 }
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

/// The code from here on is never reached, because the path has returned, jumped or deoptimized.
struct Ended;

type Flow<T = ()> = std::result::Result<T, Ended>;

struct Translator<'m, 'c> {
    vm: &'m Vm,
    jit: &'m Jit,
    region: Region,
    guesses: Guesses,
    ir: Ir<'m, 'c>,
    state: State<'c>,
    frame: Frame,
    callers: Vec<Frame>,
    instructions: usize,
    /// The globals that it takes for constants, whose assumptions are in `links`.
    assumed: Vec<Name>,
    links: LoadOptions,
    /// The functions whose stubs it calls.
    callees: Vec<&'static Function>,
}

/// Adds a region's function to `module`, and gives what it must be loaded with.
pub fn translate<'c>(
    vm: &Vm,
    jit: &Jit,
    region: Region,
    context: &'c Context,
    module: &Module<'c>,
) -> Result<LoadOptions> {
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
        Some(start) => function.live_before(start).iter().for_each(|register| {
            registers[register] =
                Operand::Tagged(ir.load_value(ir.offset(parameters[0], register * WORD)));
        }),
    }
    let mut state = State { registers, frequency: 1.0, ..State::default() };
    // Only a method reads its `this`, and that is always an instance.
    state.learn(state.registers[usize::from(THIS)], Kind::Object);
    let mut translator = Translator {
        vm,
        jit,
        region,
        guesses: Guesses::of(vm, &region.unit(vm)),
        ir,
        state,
        frame: Frame { function, base: 0, pc: 0, caller: None },
        callers: Vec::new(),
        instructions: 0,
        assumed: Vec::new(),
        links: leaves::links(),
        callees: Vec::new(),
    };
    translator.body(region.instructions(vm));
    translator.callees.into_iter().try_fold(translator.links, |links, callee| {
        Ok(links.symbol(&Region::whole(callee).symbol(vm), jit.stub(callee)?.address()))
    })
}

impl<'c> Translator<'_, 'c> {
    fn at(&self) -> &'static Instruction {
        &self.frame.function.code[self.frame.pc]
    }

    fn get(&self, register: Register) -> Operand<'c> {
        self.state.registers[self.frame.base + usize::from(register)]
    }

    fn set(&mut self, register: Register, value: Operand<'c>) {
        self.state.registers[self.frame.base + usize::from(register)] = value;
    }

    /// Translates an instruction that goes on to the next, and gives its result.
    fn instruction(&mut self) -> Flow<Operand<'c>> {
        let op = self.at().op;
        let [first, second] = op.operands().map(|it| it.map_or(NIL, |it| self.get(it)));
        Ok(match op {
            Op::Constant { value, .. } => Operand::Constant(value),
            Op::Move { .. } => first,
            Op::Binary { operator, .. } => self.binary(operator, first, second)?,
            Op::Negate { .. } => self.negate(first)?,
            Op::Not { .. } => self.not(first),

            Op::GetGlobal { global, .. } => self.get_global(global),
            Op::SetGlobal { global, .. } | Op::DefineGlobal { global, .. }
                if global.was_reassigned() =>
            {
                self.store(Location::Global(self.ir.address(global.value.as_ptr())), first);
                self.state.note_side_effect();
                first
            }
            Op::GetCapture { index, .. } => self.load_slot(first, index.into()),
            Op::NewCell { .. } => self.allocate(ShapeId::SLOTS, &[first]),
            Op::GetCell { .. } => self.load_slot(first, 0),
            Op::SetCell { .. } => self.store_slot(first, first, 0, second),
            Op::Closure { function, .. } => {
                let captures =
                    Vec::from_iter(function.captures.iter().map(|&capture| match capture {
                        Capture::Local(register) => self.get(register),
                        Capture::Outer(index) => self.load_slot(self.get(CLOSURE), index.into()),
                    }));
                self.allocate(function.closure_shape, &captures)
            }
            Op::FindClosure => self.find_closure(first, second)?,

            Op::Get { name, .. } => self.get_property(first, name)?,
            Op::Set { name, .. } => self.set_property(first, name, second)?,
            Op::Call { .. } => self.call(first)?,
            Op::Invoke { name, .. } => self.invoke(first, name)?,
            Op::InvokeSuper { name, .. } => self.invoke_super(first, second, name)?,
            _ => self.perform(first, second),
        })
    }
}
