//! Keeps the optimiser's work across functions from breaking deoptimization.
//!
//! The runtime finishes a deoptimized call and returns to the frame's physical caller. So a
//! function with state may be inlined only where the caller's state goes in front of its own, and
//! its callers may assume nothing from its compiled body, which is not all that may run.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::contract::{self, Class, private};
use crate::ir::{Call, Function, Key, Linkage, Module};

/// What inlining a function would bring along.
#[derive(Clone, Copy, Default)]
struct Contents {
    state: bool,
    unframed_state: bool,
    live_values: bool,
    collecting_calls: bool,
}

/// What a call hands to the code that is inlined in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carries {
    Nothing,
    LiveValues,
    UnframedState,
    Frames,
}

impl Carries {
    fn of(call: Call<'_>) -> Self {
        if call.attributes().has(private::FRAMED) {
            Self::Frames
        } else if contract::has_state(call) {
            Self::UnframedState
        } else if call.has_bundle(contract::DEOPT) {
            Self::LiveValues
        } else {
            Self::Nothing
        }
    }

    fn is_state(self) -> bool {
        matches!(self, Self::UnframedState | Self::Frames)
    }

    fn allows_inlining(self, callee: Contents) -> bool {
        match self {
            Self::LiveValues => false,
            // The inliner would put a caller's state in front of the values, now or later.
            _ if callee.live_values => false,
            Self::Nothing => !callee.state,
            // The call is the only place where the caller can be deoptimized meanwhile.
            _ if !callee.state => !callee.collecting_calls,
            Self::UnframedState => false,
            Self::Frames => !callee.unframed_state,
        }
    }
}

fn contents(function: Function<'_>) -> Contents {
    let mut contents = Contents::default();
    for call in function.calls() {
        let carries = Carries::of(call);
        contents.state |= carries.is_state();
        contents.unframed_state |= carries == Carries::UnframedState;
        contents.live_values |= carries == Carries::LiveValues;
        contents.collecting_calls |= Class::of(call).collects();
    }
    contents
}

pub(crate) fn restrict(module: Module<'_>) {
    let functions: FxHashMap<_, _> = module.definitions().map(|f| (f, contents(f))).collect();
    if !functions.values().any(|contents| contents.state || contents.live_values) {
        return;
    }
    let mut opaque: FxHashSet<_> =
        functions.keys().copied().filter(|f| functions[f].state).collect();
    for call in module.definitions().flat_map(|function| function.calls()) {
        let carries = Carries::of(call);
        let allowed = match call.called_function() {
            Some(callee) => {
                let Some(&contents) = functions.get(&callee) else { continue };
                // The handler gets the pending result, even if compiled code has no use for it.
                if carries.is_state() {
                    opaque.insert(callee);
                }
                carries.allows_inlining(contents)
            }
            None if call.callee().is_inline_asm() => continue,
            // The optimiser may yet find out which function this is.
            None => false,
        };
        if !allowed {
            call.attributes().remove(Key::Known("alwaysinline"));
            call.attributes().add(Key::Known("noinline"));
            // Turning recursion into a loop is inlining too.
            if !call.is_must_tail() {
                call.forbid_tail_call();
            }
        }
    }
    opaque.into_iter().for_each(make_opaque);
}

/// LLVM infers nothing from the body of a `nobuiltin` function, and changes the signature only of
/// an internal one. It still inlines both.
fn make_opaque(function: Function<'_>) {
    function.attributes().add(Key::Known("nobuiltin"));
    let is_local =
        |linkage| matches!(linkage, Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage);
    if is_local(function.linkage()) {
        function.attributes().add(private::LOCAL);
        function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
    }
}

pub(crate) fn restore_linkage(module: Module<'_>) {
    for function in module.definitions().filter(|f| f.attributes().has(private::LOCAL)) {
        function.set_linkage(Linkage::LLVMInternalLinkage);
    }
}
