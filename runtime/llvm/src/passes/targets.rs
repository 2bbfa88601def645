//! Moves each site's target out of LLVM's sight, into an array for the runtime.
//!
//! A site can be pointed elsewhere, so nothing may be inlined, folded or inferred from its first
//! target. LLVM also cannot relocate a patchpoint's symbol in position-independent code.

use rustc_hash::FxHashMap;

use super::collector::inherit_passing;
use crate::contract::{self, CALLEE, Class, private};
use crate::ir::{Call, Function, Key, Module, Value};

/// Promises about a callee that the next one need not keep.
const CALLEE_PROMISES: [&str; 8] = [
    "memory",
    "speculatable",
    "noreturn",
    "willreturn",
    "nocallback",
    "nosync",
    "nofree",
    "alwaysinline",
];

/// The array that the runtime reads, as it is being built.
#[derive(Default)]
struct Targets<'m> {
    in_order: Vec<Value<'m>>,
    indices: FxHashMap<Value<'m>, usize>,
}

impl<'m> Targets<'m> {
    fn remember(&mut self, call: Call<'m>, target: Value<'m>) {
        let index = *self.indices.entry(target).or_insert(self.in_order.len());
        if index == self.in_order.len() {
            self.in_order.push(target);
        }
        call.attributes().set_number(private::TARGET, index as u64);
    }

    fn take_from_patchpoint(&mut self, patchpoint: Call<'m>) {
        let target = patchpoint.operand(CALLEE);
        if marked(target, contract::LEAF) {
            patchpoint.attributes().add(contract::LEAF);
        }
        if target.as_address().is_some() {
            // Merging two sites would make their target a variable.
            patchpoint.attributes().add(Key::Known("nomerge"));
        } else if !target.is_null() {
            self.remember(patchpoint, target);
            patchpoint.set_operand(CALLEE, target.ty().zero());
        }
    }

    fn take_from_call(&mut self, call: Call<'m>) {
        let callee = call.callee();
        let goes_to_miss_handler =
            callee.is_null() || callee.is_undefined() || marked(callee, contract::MISS);
        if !goes_to_miss_handler {
            self.remember(call, callee);
        }
        forget_callee(call);
    }
}

pub(crate) fn hide(module: Module<'_>) {
    let mut targets = Targets::default();
    let mut stand_ins = FxHashMap::default();
    for call in module.definitions().flat_map(|function| function.calls()) {
        match Class::of(call) {
            Class::Patchpoint => targets.take_from_patchpoint(call),
            Class::Patchable => {
                targets.take_from_call(call);
                let kind = (call.signature(), call.convention());
                let stand_in = stand_ins.entry(kind).or_insert_with(|| stand_in_for(module, call));
                call.set_callee(stand_in.value());
            }
            _ => {}
        }
    }
    if !targets.in_order.is_empty() {
        // It stays external until the table is written, which keeps each target whole.
        let contents = module.packed_struct(&targets.in_order);
        let array = module.add_variable(private::TARGETS, contents.ty());
        array.define(contents, true);
        array.set_alignment(8);
    }
}

fn stand_in_for<'m>(module: Module<'m>, call: Call<'m>) -> Function<'m> {
    let stand_in = module.add_function("stackmap.site", call.signature());
    stand_in.set_convention(call.convention());
    stand_in
}

fn marked(callee: Value<'_>, key: Key) -> bool {
    callee.as_function().is_some_and(|function| function.attributes().has(key))
}

fn forget_callee(call: Call<'_>) {
    inherit_passing(call);
    let attributes = call.attributes();
    CALLEE_PROMISES.into_iter().for_each(|name| attributes.remove(Key::Known(name)));
    for index in 0..call.arguments().len() {
        attributes.of_parameter(index).remove(Key::Known("returned"));
    }
}
