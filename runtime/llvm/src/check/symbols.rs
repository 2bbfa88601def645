//! Checks the module's use of the names and attributes that the contract gives a meaning.

use stackmap_parser::sites::POLL_WORD;

use crate::contract::{
    CALLEE, INVALIDATION_POINT, MAX_NAME_BYTES, MISS, POLL, RUNTIME, STACK_MAPS, private,
};
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::ir::{Function, Key, Module, Shape, Value};

/// Refuses what would crash LLVM's verifier, which reads a statepoint's type before it checks it.
pub(crate) fn verifiable(module: Module<'_>) -> Result<()> {
    let functions = module.functions().into_iter();
    for intrinsic in
        functions.filter(|each| each.name_starts_with("llvm.experimental.gc.statepoint"))
    {
        for call in intrinsic.users().into_iter().filter_map(Value::as_call) {
            let signature = call.attributes().of_parameter(CALLEE).ty(Key::Known("elementtype"));
            if !signature.is_some_and(|ty| ty.is_function()) {
                let message = "the IR is not valid: a statepoint does not give its callee's \
                    type; write `ptr elementtype(TYPE) @callee`, with a function type";
                return Err(Error::new(ErrorKind::InvalidIr, message));
            }
        }
    }
    Ok(())
}

pub(crate) fn symbols(module: Module<'_>) -> Result<()> {
    for name in [STACK_MAPS, POLL_WORD, private::TARGETS, private::PIN] {
        let is_misused = module.variable(name).is_some_and(|variable| match name {
            STACK_MAPS => !variable.is_declaration(),
            POLL_WORD => {
                !variable.is_declaration() || variable.content_type().shape() != Shape::Integer(32)
            }
            _ => true,
        });
        if is_misused || module.function(name).is_some() || module.has_alias(name) {
            refuse!(InvalidIr, "the compiler defines `{name}` itself; rename the module's own");
        }
    }
    for name in [POLL, INVALIDATION_POINT] {
        let is_wrong = |marker: Function<'_>| marker.content_type() != module.void().function(&[]);
        let is_data = module.variable(name).is_some() || module.has_alias(name);
        if is_data || module.function(name).is_some_and(is_wrong) {
            refuse!(InvalidIr, "`{name}` has the wrong type; write `declare void @{name}()`");
        }
    }
    for function in module.functions() {
        let is_marker = function.is_named(POLL) || function.is_named(INVALIDATION_POINT);
        if is_marker || function.attributes().has(RUNTIME) || function.attributes().has(MISS) {
            only_called(function).map_err(|error| error.in_function(function.name()))?;
        }
    }
    Ok(())
}

/// These functions have no symbol in the object, and so no body or address.
fn only_called(function: Function<'_>) -> Result<()> {
    if !function.is_declaration() {
        refuse!(InvalidSite, "the runtime supplies this function; make it a declaration");
    }
    if !(1..=MAX_NAME_BYTES).contains(&function.name().len()) {
        refuse!(TooLarge, "the runtime finds this function by name; use 1 to 65,535 bytes");
    }
    let is_plain_call = |user: Value<'_>| {
        user.as_call().is_some_and(|call| {
            call.callee() == function.value()
                && call.operands().filter(|&operand| operand == function.value()).count() == 1
        })
    };
    if !function.users().into_iter().all(is_plain_call) {
        refuse!(
            InvalidSite,
            "the runtime supplies this function, so it has no address; only call it directly"
        );
    }
    Ok(())
}
