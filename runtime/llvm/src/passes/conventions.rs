//! Makes callers assume no more than their callees, and the runtime, really do.
//!
//! This runs after the optimiser, which removes a call whose convention is not its callee's.

use super::collector::{EXTENSIONS, inherit_passing};
use crate::Target;
use crate::check::conventions::{frame_pointer_taken_by, needs_frame_pointer};
use crate::contract::{self, Class};
use crate::conventions::{self, COLD, PRESERVE_ALL, PRESERVE_MOST};
use crate::ir::{Builder, Call, Function, Key, Shape};

pub(crate) fn settle(function: Function<'_>, target: Target) {
    let calls = function.calls();
    let has_collector = function.collector().is_some();
    for &call in &calls {
        let class = Class::of(call);
        if must_be_c(call, class, target) {
            call.set_convention(conventions::C);
        }
        if !class.collects() && class != Class::Patchpoint {
            continue;
        }
        inherit_passing(call);
        // A handler or a case may give the result, and neither extends it.
        for key in EXTENSIONS {
            call.attributes().of_result().remove(key);
        }
        if has_collector || class == Class::Patchpoint {
            call.attributes().remove(Key::Text("no_caller_saved_registers"));
        } else {
            hide_extension(call);
        }
    }
    if function.convention() == COLD && !can_stay_cold(function, target) {
        function.set_convention(conventions::C);
    }
    free_frame_pointer(function, &calls, target);
}

/// C's convention can stand in for any that only preserves more registers.
fn must_be_c(call: Call<'_>, class: Class, target: Target) -> bool {
    let convention = call.convention();
    // Unwinding restores only the registers that C preserves.
    let unwinds = call.destinations().is_some();
    match class {
        Class::Guard | Class::Poll | Class::Runtime => true,
        // It expects the runtime's scratch register to survive.
        _ if convention == COLD => true,
        _ if matches!(convention, PRESERVE_MOST | PRESERVE_ALL) => unwinds,
        _ => convention != conventions::FAST && conventions::is_like_c(convention, target),
    }
}

/// AArch64 has no `coldcc`. On x86-64 it restores all result registers but the first.
fn can_stay_cold(function: Function<'_>, target: Target) -> bool {
    let result = function.result_type().shape();
    target == Target::X86_64
        && matches!(result, Shape::Void | Shape::Pointer(_) | Shape::Integer(..=64))
}

/// A plain call takes its callee's word that the result is extended, unless it is indirect.
fn hide_extension(call: Call<'_>) {
    let Some(callee) = call.called_function() else { return };
    let result = callee.attributes().of_result();
    if !EXTENSIONS.into_iter().any(|key| result.has(key)) {
        return;
    }
    if callee.is_declaration() {
        EXTENSIONS.into_iter().for_each(|key| result.remove(key));
    } else if callee.calls().into_iter().any(contract::has_state) && !call.is_must_tail() {
        call.set_callee(Builder::before(*call).freeze(callee.value()));
    }
}

fn free_frame_pointer(function: Function<'_>, calls: &[Call<'_>], target: Target) {
    let may_lose_it = |call: &Call<'_>| conventions::takes_frame_pointer(call.convention(), target);
    let is_wanted =
        calls.iter().any(may_lose_it) || frame_pointer_taken_by(function, calls, target).is_some();
    if is_wanted && !needs_frame_pointer(function, calls) {
        function.attributes().set_text(Key::Text("frame-pointer"), "none");
        function.attributes().add(Key::Text("no-realign-stack"));
    }
}
