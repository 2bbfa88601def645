//! Decides which functions have the collector, and which of their calls will be statepoints.

use crate::Target;
use crate::check::Facts;
use crate::check::site::check_statepoint_can_wrap;
use crate::contract::{self, Class, frames, private};
use crate::ir::{Attributes, Call, Key, Linkage, Module};

/// Gives the collector to each function with a site that needs it.
pub(crate) fn imply(module: Module<'_>, target: Target) {
    for function in module.definitions() {
        let calls = function.calls();
        if function.collector().is_some() {
            continue;
        }
        // The front end expects no records for these calls, so `printf` and the like stay legal
        // when the function gains the collector, here or by inlining.
        let calls: Vec<_> = calls.into_iter().map(Facts::of).collect();
        for call in &calls {
            let is_plain = call.class == Class::Ordinary && !call.asks_for_statepoint();
            if is_plain && check_statepoint_can_wrap(call, target).is_err() {
                call.attributes().add(contract::LEAF);
            }
        }
        if calls.iter().any(Facts::asks_for_statepoint) {
            function.set_collector(contract::COLLECTOR);
        }
    }
}

/// Sets the attributes that carry each site safely through the optimiser.
pub(crate) fn protect_sites(module: Module<'_>) {
    for function in module.functions() {
        let attributes = function.attributes();
        if attributes.has(contract::RUNTIME) {
            attributes.remove(contract::LEAF);
            // A weak or hidden declaration would leave its symbol in the object.
            function.set_linkage(Linkage::LLVMExternalLinkage);
            function.set_hidden(false);
        }
        let has_collector = function.collector().is_some();
        function.calls().into_iter().for_each(|call| protect(call, has_collector));
    }
    if let Some(poll) = module.function(contract::POLL) {
        poll.attributes().remove(contract::LEAF);
        poll.attributes().remove(Key::Known("memory"));
        // An interrupt may throw there, which matters only where something can catch.
        if module.function(contract::PERSONALITY).is_some() {
            poll.attributes().remove(Key::Known("nounwind"));
        } else {
            poll.attributes().add(Key::Known("nounwind"));
        }
    }
    if let Some(point) = module.function(contract::INVALIDATION_POINT) {
        point.attributes().set_number(Key::Known("memory"), READS_ALL_AND_WRITES_HIDDEN);
        point.attributes().add(Key::Known("nounwind"));
        // It may well not return, and code that relies on the assumption must stay below it.
        point.attributes().remove(Key::Known("willreturn"));
    }
}

/// `memory(read, inaccessiblemem: readwrite)`: loads may pass the call, stores may not, and it is
/// never dead. LLVM packs a read and a write bit for each kind of memory; the second is the hidden one.
const READS_ALL_AND_WRITES_HIDDEN: u64 = READS_ALL | WRITES_HIDDEN;
const WRITES_HIDDEN: u64 = 0b10_00;
const READS_ALL: u64 = if cfg!(feature = "llvm22") {
    0b01_01_01_01_01_01
} else if cfg!(feature = "llvm21") {
    0b01_01_01_01
} else {
    0b01_01_01
};

fn protect(call: Call<'_>, has_collector: bool) {
    let class = Class::of(call);
    let attributes = call.attributes();
    match class {
        // Inlining would otherwise make an invoke of it, which LLVM cannot compile.
        Class::Stackmap => attributes.add(Key::Known("nounwind")),
        Class::Poll | Class::InvalidationPoint => {
            attributes.remove(Key::Known("memory"));
            if let Some(marker) = call.called_function() {
                call.set_convention(marker.convention());
            }
        }
        _ => {}
    }
    if class.collects() && has_collector {
        attributes.remove(contract::LEAF);
        // LLVM takes any function that it knows from the C library for a leaf.
        attributes.add(Key::Known("nobuiltin"));
        attributes.remove(Key::Known("builtin"));
    }
    let state = call.bundle(contract::DEOPT).filter(|_| contract::has_state(call));
    if state.is_some_and(|state| frames::has_header(&state)) {
        attributes.add(private::FRAMED);
    }
}

/// The attributes that decide how a value is passed.
pub(crate) const EXTENSIONS: [Key; 2] = [Key::Known("zeroext"), Key::Known("signext")];
pub(crate) const SPECIAL_PASSING: [Key; 9] = [
    Key::Known("byval"),
    Key::Known("sret"),
    Key::Known("nest"),
    Key::Known("inreg"),
    Key::Known("inalloca"),
    Key::Known("preallocated"),
    Key::Known("swiftself"),
    Key::Known("swiftasync"),
    Key::Known("swifterror"),
];

/// A plain call takes these from its callee too, but a statepoint has only its own.
pub(crate) fn inherit_passing(call: Call<'_>) {
    let Some(callee) = call.called_function().filter(|f| f.content_type() == call.signature())
    else {
        return;
    };
    let own = call.attributes();
    let callees = callee.attributes();
    copy_passing(own.of_result(), callees.of_result());
    for index in 0..callee.parameters().count() {
        copy_passing(own.of_parameter(index), callees.of_parameter(index));
    }
}

fn copy_passing<'m>(to: Attributes<'m>, from: Attributes<'m>) {
    if from.is_empty() {
        return;
    }
    for key in EXTENSIONS.into_iter().chain(SPECIAL_PASSING) {
        to.copy_from(from, key);
    }
    if from.has(Key::Known("byval")) {
        to.copy_from(from, Key::Known("align"));
    }
}
