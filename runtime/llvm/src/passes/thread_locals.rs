//! Finds each thread-local variable afresh after every call, since a fiber may have changed threads
//! in it. LLVM takes the address for a constant, and would keep it.

use rustc_hash::FxHashMap;

use crate::Target;
use crate::contract::{self, Class};
use crate::ir::{
    Builder, CallPlan, Function, Global, Instruction, Key, Linkage, Module, Opcode, Operation,
    Shape, Value,
};

const INTRINSIC: &str = "llvm.threadlocal.address";

/// A pointer into a thread-local variable, and the steps that lead to it from the variable.
struct Derivation<'m> {
    variable: Value<'m>,
    steps: Vec<Operation<'m>>,
}

impl<'m> Derivation<'m> {
    fn of(mut pointer: Value<'m>) -> Option<Self> {
        let mut steps = Vec::new();
        while pointer.ty().shape() == Shape::Pointer(0) {
            if pointer.as_global().is_some_and(Global::is_thread_local) {
                return Some(Self { variable: pointer, steps });
            } else if let Some(call) = pointer.as_call() {
                call.callee().name_starts_with(INTRINSIC).then_some(())?;
                pointer = call.arguments()[0];
                continue;
            }
            let step =
                pointer.as_instruction().map(Instruction::operation).or(pointer.as_expression());
            let step = step.filter(|it| it.opcode() == Opcode::LLVMGetElementPtr)?;
            // Code that cannot be reached may derive a pointer from itself.
            steps.iter().all(|&it: &Operation<'m>| *it != *step).then_some(())?;
            steps.push(step);
            pointer = step.operand(0);
        }
        None
    }
}

/// Any function may be inlined into one that collects.
pub(crate) fn run(module: Module<'_>, target: Target) {
    if !module.variables().into_iter().any(Global::is_thread_local) {
        return;
    }
    let mut finder = Finder { module, target, accessors: FxHashMap::default() };
    for function in Vec::from_iter(module.definitions()) {
        for block in Vec::from_iter(function.blocks()) {
            let mut found = FxHashMap::default();
            for user in Vec::from_iter(block.instructions()) {
                finder.refresh_operands(user, &mut found);
                if user.as_call().is_some_and(|call| Class::of(call).collects()) {
                    found.clear();
                }
            }
        }
    }
}

struct Finder<'m> {
    module: Module<'m>,
    target: Target,
    accessors: FxHashMap<Value<'m>, Function<'m>>,
}

impl<'m> Finder<'m> {
    /// `found` has the variables' addresses since the last call in this block.
    fn refresh_operands(
        &mut self,
        user: Instruction<'m>,
        found: &mut FxHashMap<Value<'m>, Value<'m>>,
    ) {
        if user.opcode() == Opcode::LLVMPHI || Derivation::of(user.value()).is_some() {
            return;
        }
        for (index, operand) in Vec::from_iter(user.operands()).into_iter().enumerate() {
            let Some(Derivation { variable, steps }) = Derivation::of(operand) else { continue };
            let builder = Builder::before(user);
            let start = *found.entry(variable).or_insert_with(|| self.find(&builder, variable));
            let fresh = steps.into_iter().rfold(start, |it, step| builder.same_offset_as(step, it));
            user.set_operand(index, fresh);
        }
    }

    fn find(&mut self, builder: &Builder<'m>, variable: Value<'m>) -> Value<'m> {
        let (module, name) = (self.module, variable.name());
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
        let code = match self.target {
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
