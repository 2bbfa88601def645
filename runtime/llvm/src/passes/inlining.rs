//! Keeps the optimiser's work across functions from breaking deoptimization.
//!
//! The runtime finishes a deoptimized call and returns to the frame's physical caller. So a
//! function with state may be inlined only where the caller's state goes in front of its own, and
//! its callers may assume nothing from its compiled body, which is not all that may run.
//!
//! A call with state also protects what follows it from an invalidation during the call. Inlined,
//! that holds only if the callee notices every invalidation before it ends.

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::THROW;

use super::exceptions::catches;
use crate::analysis::callers;
use crate::contract::{self, Class, private};
use crate::ir::{Block, Call, Function, Key, Linkage, Module, Opcode};

/// What inlining a function would bring along.
#[derive(Clone, Copy, Default)]
struct Contents {
    state: bool,
    unframed_state: bool,
    live_values: bool,
    collecting_calls: bool,
    /// It may return, or throw, without having noticed an invalidation.
    unwary_return: bool,
    unwary_throw: bool,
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

    fn allows_inlining(self, callee: Contents, is_in_try: bool) -> bool {
        let is_unwary = callee.unwary_return || callee.unwary_throw && is_in_try;
        match self {
            Self::LiveValues => false,
            // The inliner would put a caller's state in front of the values, now or later.
            _ if callee.live_values => false,
            Self::Nothing => !callee.state,
            // The call is the only place where the caller can be deoptimized meanwhile.
            _ if !callee.state => !callee.collecting_calls,
            Self::UnframedState => false,
            Self::Frames => !callee.unframed_state && !is_unwary,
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
        contents.unwary_throw |= hides_invalidation(call);
    }
    contents.unwary_return = contents.state && may_return_unwarily(function);
    contents
}

/// Whether the code could be invalidated during this call, and go on.
fn hides_invalidation(call: Call<'_>) -> bool {
    Class::of(call).collects() && !contract::has_state(call) && !call.callee().is_named(THROW)
}

/// A function may come to hold the calls of any that it calls.
fn spread_unwary_throws<'m>(functions: &mut FxHashMap<Function<'m>, Contents>) {
    let mut pending =
        Vec::from_iter(functions.iter().filter(|it| it.1.unwary_throw).map(|it| *it.0));
    while let Some(callee) = pending.pop() {
        if callee.attributes().has(Key::Known("noinline")) {
            continue;
        }
        for caller in callers(callee) {
            let contents = functions.get_mut(&caller).expect("it has a body");
            if !std::mem::replace(&mut contents.unwary_throw, true) {
                pending.push(caller);
            }
        }
    }
}

/// Whether some path from a call that hides an invalidation returns before any invalidation point.
fn may_return_unwarily(function: Function<'_>) -> bool {
    // Whether it is unwary at the block's end, or `None` if that is as at its start.
    let outcome = |block: Block<'_>| {
        let calls = block.instructions().filter_map(|each| each.as_call());
        let outcomes = calls.filter_map(|call| match Class::of(call) {
            Class::InvalidationPoint | Class::Guard => Some(false),
            _ => hides_invalidation(call).then_some(true),
        });
        outcomes.last()
    };
    let mut pending = Vec::from_iter(function.blocks().filter(|&it| outcome(it) == Some(true)));
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if block.last().opcode() == Opcode::LLVMRet {
            return true;
        }
        let successors = block.successors().into_iter();
        pending.extend(successors.filter(|&next| seen.insert(next) && outcome(next).is_none()));
    }
    false
}

pub(crate) fn restrict(module: Module<'_>) {
    let mut functions: FxHashMap<_, _> = module.definitions().map(|f| (f, contents(f))).collect();
    if !functions.values().any(|contents| contents.state || contents.live_values) {
        return;
    }
    spread_unwary_throws(&mut functions);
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
                let is_in_try = call.destinations().is_some() && catches(call.function());
                carries.allows_inlining(contents, is_in_try)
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
