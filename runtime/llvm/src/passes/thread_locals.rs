//! Finds each thread-local variable afresh after every call, since a fiber may have changed threads
//! in it. LLVM takes the address for a constant, and would keep it.
//!
//! A pointer into a variable becomes an offset, to which each use adds the variable's address. That
//! is done before the optimiser, and again once it has inlined and the polls have been placed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Target;
use crate::contract::{self, Class};
use crate::ir::{
    Block, Builder, CallPlan, Draft, Function, Global, Instruction, Key, Linkage, Module, Opcode,
    Operation, Shape, Value,
};

const INTRINSIC: &str = "llvm.threadlocal.address";
/// Gives its argument, in a way that the optimiser cannot move or see through.
const STAND_IN: &str = "stackmap.find_thread_local";

/// A pointer into a thread-local variable that is a constant, or a call that gives the variable.
struct Origin<'m> {
    variable: Value<'m>,
    /// The last comes first.
    steps: Vec<Operation<'m>>,
}

impl<'m> Origin<'m> {
    fn of(mut pointer: Value<'m>) -> Option<Self> {
        if let Some(call) = pointer.as_call() {
            let callee = call.callee();
            let gives_a_variable = callee.name_starts_with(INTRINSIC) || callee.is_named(STAND_IN);
            pointer = gives_a_variable.then(|| call.arguments()[0])?;
        }
        let mut steps = Vec::new();
        while pointer.ty().shape() == Shape::Pointer(0) {
            if pointer.as_global().is_some_and(Global::is_thread_local) {
                return Some(Self { variable: pointer, steps });
            }
            let step =
                pointer.as_expression().filter(|it| it.opcode() == Opcode::LLVMGetElementPtr)?;
            steps.push(step);
            pointer = step.operand(0);
        }
        None
    }

    /// As a pointer, if the variable were at null.
    fn offset(&self, builder: &Builder<'m>) -> Value<'m> {
        let null = self.variable.ty().zero();
        self.steps.iter().rfold(null, |it, &step| builder.unbounded_offset_as(step, it))
    }
}

/// The operands that an instruction's result may point into.
fn sources(instruction: Instruction<'_>) -> Range<usize> {
    match instruction.opcode() {
        _ if instruction.ty().shape() != Shape::Pointer(0) => 0..0,
        Opcode::LLVMGetElementPtr => 0..1,
        Opcode::LLVMSelect => 1..3,
        Opcode::LLVMPHI => 0..instruction.operand_count(),
        _ => 0..0,
    }
}

/// The instructions that always point into one variable, each with that variable.
#[derive(Default)]
struct Derived<'m>(FxHashMap<Value<'m>, Value<'m>>);

impl<'m> Derived<'m> {
    fn in_function(function: Function<'m>) -> Self {
        let users = |value: Value<'m>| value.users().into_iter().filter_map(Value::as_instruction);
        let from_origin = |it: Instruction<'m>| {
            Some((it, sources(it).find_map(|index| Origin::of(it.operand(index)))?.variable))
        };
        let (mut derived, mut doubtful) = (Self::default(), Vec::new());
        let mut reached = Vec::from_iter(function.instructions().filter_map(from_origin));
        while let Some((instruction, variable)) = reached.pop() {
            if !sources(instruction).is_empty() && !derived.has(instruction) {
                derived.0.insert(instruction.value(), variable);
                doubtful.push(instruction);
                reached.extend(users(instruction.value()).map(|user| (user, variable)));
            }
        }
        while let Some(instruction) = doubtful.pop() {
            let Some(&variable) = derived.0.get(&instruction.value()) else { continue };
            let agrees =
                |it: Value<'m>| it.is_undefined() || derived.variable_of(it) == Some(variable);
            if !sources(instruction).map(|index| instruction.operand(index)).all(agrees) {
                derived.0.remove(&instruction.value());
                doubtful.extend(users(instruction.value()));
            }
        }
        derived
    }

    fn has(&self, instruction: Instruction<'m>) -> bool {
        self.0.contains_key(&instruction.value())
    }

    fn variable_of(&self, pointer: Value<'m>) -> Option<Value<'m>> {
        self.0.get(&pointer).copied().or_else(|| Some(Origin::of(pointer)?.variable))
    }
}

/// Any function may be inlined into one that collects.
pub(crate) fn hide(draft: &Draft<'_>) {
    refresh(draft, None);
}

pub(crate) fn lower(draft: &Draft<'_>, target: Target) {
    refresh(draft, Some(target));
}

fn refresh(draft: &Draft<'_>, target: Option<Target>) {
    let module = draft.module();
    if module.variables().into_iter().any(Global::is_thread_local) {
        let mut finder = Finder { module, target, accessors: FxHashMap::default() };
        for function in Vec::from_iter(module.definitions()) {
            finder.refresh_function(draft, function);
        }
    }
}

/// An instruction, and the index of one of its operands.
type Use<'m> = (Instruction<'m>, usize);

struct Finder<'m> {
    module: Module<'m>,
    /// Without one, it calls the stand-in.
    target: Option<Target>,
    accessors: FxHashMap<Value<'m>, Function<'m>>,
}

impl<'m> Finder<'m> {
    fn refresh_function(&mut self, draft: &Draft<'_>, function: Function<'m>) {
        let derived = Derived::in_function(function);
        // Where each use needs its address: for a `phi`, at the end of the block that it comes from.
        let mut uses = FxHashMap::<Instruction<'m>, Vec<Use<'m>>>::default();
        for user in Vec::from_iter(function.instructions()) {
            if Origin::of(user.value()).is_some() {
                draft.retire(user);
            } else if derived.has(user) {
                make_offset(user);
            } else {
                let is_thread_local =
                    |&index: &usize| derived.variable_of(user.operand(index)).is_some();
                for index in (0..user.operand_count()).filter(is_thread_local) {
                    let place = user.incoming_block(index).map_or(user, Block::last);
                    uses.entry(place).or_default().push((user, index));
                }
            }
        }
        for block in Vec::from_iter(function.blocks()) {
            // The addresses that have been found since the last call, by the pointers that they replace.
            let mut fresh = FxHashMap::default();
            for place in Vec::from_iter(block.instructions()) {
                for (user, index) in uses.remove(&place).unwrap_or_default() {
                    let address = self.address(user.operand(index), place, &derived, &mut fresh);
                    user.set_operand(index, address);
                }
                if place.as_call().is_some_and(|call| Class::of(call).collects()) {
                    fresh.clear();
                }
            }
        }
    }

    fn address(
        &mut self,
        pointer: Value<'m>,
        place: Instruction<'m>,
        derived: &Derived<'m>,
        fresh: &mut FxHashMap<Value<'m>, Value<'m>>,
    ) -> Value<'m> {
        let builder = Builder::before(place);
        let variable = derived.variable_of(pointer).expect("it is in a variable");
        let start = *fresh.entry(variable).or_insert_with(|| self.find(&builder, variable));
        *fresh.entry(pointer).or_insert_with(|| {
            let offset = Origin::of(pointer).map_or(pointer, |origin| origin.offset(&builder));
            builder.offset(start, builder.convert(offset, offset.ty().words()))
        })
    }

    fn find(&mut self, builder: &Builder<'m>, variable: Value<'m>) -> Value<'m> {
        let (module, name) = (self.module, variable.name());
        let Some(target) = self.target else {
            return builder.call(&CallPlan::to(stand_in(module), vec![variable])).value();
        };
        let global = variable.as_global().expect("it is a variable");
        // Assembly does not keep a local definition alive, and cannot spell every name.
        let is_external = global.linkage() == Linkage::LLVMExternalLinkage;
        let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !(global.is_at_fixed_distance() && is_external && is_plain) {
            let accessor =
                *self.accessors.entry(variable).or_insert_with(|| accessor(module, variable));
            return builder.call(&CallPlan::to(accessor, Vec::new())).value();
        }
        let code = match target {
            Target::X86_64 => module.pointer_from_asm(
                &format!("movq %fs:0, $0; addq {name}@GOTTPOFF(%rip), $0"),
                "~{flags}",
            ),
            Target::Aarch64 => module.pointer_from_asm(
                &format!(
                    "adrp $0, :gottprel:{name}\n ldr $0, [$0, :gottprel_lo12:{name}]\n \
                     mrs x16, tpidr_el0\n add $0, $0, x16"
                ),
                "~{x16}",
            ),
        };
        builder.call(&CallPlan::new(module.pointer().function(&[]), code, Vec::new())).value()
    }
}

/// Has a derived pointer start from null.
fn make_offset(instruction: Instruction<'_>) {
    for index in sources(instruction) {
        if let Some(origin) = Origin::of(instruction.operand(index)) {
            // It is all constants, so nothing is inserted.
            instruction.set_operand(index, origin.offset(&Builder::before(instruction)));
        }
    }
    instruction.forget_bounds();
}

fn stand_in(module: Module<'_>) -> Function<'_> {
    module.function(STAND_IN).unwrap_or_else(|| {
        let function =
            module.add_function(STAND_IN, module.pointer().function(&[module.pointer()]));
        for key in [contract::LEAF, Key::Known("nomerge"), Key::Known("nounwind")] {
            function.attributes().add(key);
        }
        function
    })
}

/// A function that gives the variable's address, and whose calls LLVM can neither merge nor inline.
fn accessor<'m>(module: Module<'m>, variable: Value<'m>) -> Function<'m> {
    let (pointer, effect) = (module.pointer(), module.void().function(&[]));
    let function = module.add_function("stackmap.thread_local", pointer.function(&[]));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.attributes().add(contract::LEAF);
    function.attributes().add(Key::Known("noinline"));
    let builder = Builder::at_end(function, function.append_block(c""));
    builder.call(&CallPlan::new(effect, module.inline_asm(""), Vec::new()));
    let hide =
        CallPlan::new(pointer.function(&[pointer]), module.opaque_copy(pointer), vec![variable]);
    builder.return_result(builder.call(&hide));
    function
}
