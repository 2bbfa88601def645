//! Compares the stack pointer with the thread's limit, on entry to each function that may recurse.

use stackmap_parser::sites::STACK_CHECK;

use super::allocas;
use crate::Target;
use crate::contract::{self, Class, private};
use crate::ir::{Builder, CallPlan, Function, Global, Key, Linkage, Module};

/// The operand points at the limit's distance from the thread pointer, and at bits to set in the
/// limit. The result is not zero if the stack pointer is below it.
const X86_64: &str = "movq ($1), $0; movq %fs:($0), $0; orq 8($1), $0; cmpq $0, %rsp; sbbq $0, $0";
const AARCH64: &str = "ldp $0, x16, [$1]\n mrs x17, tpidr_el0\n ldr $0, [x17, $0]\n \
                       orr $0, $0, x16\n cmp sp, $0\n cset $0, lo";

/// The optimiser would turn runaway recursion into an endless loop.
pub(crate) fn keep_recursion(function: Function<'_>) {
    function.attributes().set_text(Key::Text("disable-tail-calls"), "true");
}

pub(crate) fn place<'m>(module: Module<'m>, function: Function<'m>, target: Target) {
    let may_recurse = function.calls().into_iter().map(Class::of).any(Class::may_reenter);
    if !may_recurse || function.attributes().has(contract::LEAF) {
        return;
    }
    let first = allocas::hoist(function);
    let body = first.block();
    let builder = Builder::split_before(first);
    let test = match target {
        Target::X86_64 => module.word_from_asm(X86_64, "~{flags}"),
        Target::Aarch64 => module.word_from_asm(AARCH64, "~{x16},~{x17}"),
    };
    let signature = module.i64(0).ty().function(&[module.pointer()]);
    let is_below = builder.call(&CallPlan::new(signature, test, vec![limit_words(module).value()]));
    let overflow = function.append_block(c"overflow");
    builder.branch(builder.is_zero(is_below.value()), body, overflow);

    builder.move_to_end(overflow);
    let check = module.marker(STACK_CHECK);
    check.attributes().add(contract::RUNTIME);
    builder.call(&CallPlan::to(check, Vec::new()));
    builder.jump(body);
}

/// Until the runtime fills them in, every check asks it.
fn limit_words(module: Module<'_>) -> Global<'_> {
    module.variable(private::STACK_LIMIT).unwrap_or_else(|| {
        let contents = module.packed_struct(&[module.i64(0), module.i64(u64::MAX)]);
        let words = module.add_variable(private::STACK_LIMIT, contents.ty());
        words.define(contents, false);
        words.set_linkage(Linkage::LLVMPrivateLinkage);
        words.set_alignment(16);
        words
    })
}
