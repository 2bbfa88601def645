//! Moves each site's target out of LLVM's sight, into an array for the runtime.
//!
//! A site can be pointed elsewhere, so nothing may be inlined, folded or inferred from its first
//! target. LLVM also cannot relocate a patchpoint's symbol in position-independent code.

use rustc_hash::FxHashMap;

use super::collector::inherit_passing;
use crate::contract::{self, CALLEE, Class, private};
use crate::ir::{Call, Key, Module, Value};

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

pub(crate) fn hide(module: Module<'_>) {
    let mut targets = Vec::new();
    let mut indices = FxHashMap::default();
    let mut remember = |call: Call<'_>, target| {
        let index = *indices.entry(target).or_insert_with(|| {
            targets.push(target);
            targets.len() - 1
        });
        call.attributes().set_number(private::TARGET, index as u64);
    };
    let mut stand_ins = FxHashMap::default();
    for call in module.definitions().flat_map(|function| function.calls()) {
        match Class::of(call) {
            Class::Patchpoint => {
                let target = call.operand(CALLEE);
                if marked(target, contract::LEAF) {
                    call.attributes().add(contract::LEAF);
                }
                if target.as_address().is_some() {
                    // Merging two sites would make their target a variable.
                    call.attributes().add(Key::Known("nomerge"));
                } else if !target.is_null() {
                    remember(call, target);
                    call.set_operand(CALLEE, module.pointer().zero());
                }
            }
            Class::Patchable => {
                let callee = call.callee();
                if !callee.is_null() && !callee.is_undefined() && !marked(callee, contract::MISS) {
                    remember(call, callee);
                }
                forget_callee(call);
                let stand_in =
                    stand_ins.entry((call.signature(), call.convention())).or_insert_with(|| {
                        let stand_in = module.add_function("stackmap.site", call.signature());
                        stand_in.set_convention(call.convention());
                        stand_in
                    });
                call.set_callee(stand_in.value());
            }
            _ => {}
        }
    }
    if !targets.is_empty() {
        // It stays external until the table is written, which keeps each target whole.
        let contents = module.packed_struct(&targets);
        let array = module.add_variable(private::TARGETS, contents.ty());
        array.define(contents, true);
        array.set_alignment(8);
    }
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
