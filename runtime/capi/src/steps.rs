//! The general operations of a case.

use std::mem::MaybeUninit;

use stackmap_runtime::{Steps, Term, Value};

use crate::boundary::{Mirror, array, required};
use crate::entry::{entry, free};
use crate::error::{Result, bad_argument, stackmap_error_kind};
use crate::terms::*;

/// A short program, for `STACKMAP_THEN`. Every guard must come before the first effect. Offsets are
/// in bytes. Once one of its functions has failed, so does any use of it, so it is enough to check
/// the call that adds the case. One thread uses it at a time.
#[derive(Default)]
pub struct stackmap_steps {
    steps: Steps,
    results: Vec<Term>,
    first_failure: Option<String>,
}

impl stackmap_steps {
    pub(crate) fn finished(&self) -> Result<Steps> {
        if let Some(failure) = &self.first_failure {
            return Err(bad_argument(format_args!(
                "a `stackmap_steps_` function has failed for these steps: {failure}"
            )));
        }
        Ok(self.steps.clone())
    }

    fn term(&self, term: stackmap_term) -> Result<Term> {
        use stackmap_term_kind::*;
        let found = match Mirror::to_rust(term.kind, "kind")? {
            STACKMAP_TERM_INTEGER => Some(term.bits.into()),
            STACKMAP_TERM_ARGUMENT => term.bits.try_into().ok().map(Term::argument),
            STACKMAP_TERM_FLOAT => Some(f64::from_bits(term.bits).into()),
            STACKMAP_TERM_REFERENCE => Some(Value::Reference(term.bits).into()),
            STACKMAP_TERM_WEAK => Some(Term::weak(term.bits)),
            STACKMAP_TERM_RESULT => self.results.get(term.bits as usize).copied(),
        };
        found.ok_or_else(|| {
            bad_argument(format_args!("there is no argument or result {}", term.bits))
        })
    }

    /// # Safety
    /// As [`array`].
    unsafe fn terms(
        &self,
        terms: *const stackmap_term,
        count: usize,
        name: &str,
    ) -> Result<Vec<Term>> {
        // SAFETY: the caller's promise.
        unsafe { array(terms, count, name) }?.iter().map(|&term| self.term(term)).collect()
    }
}

fn operation(
    steps: Option<&mut stackmap_steps>,
    add: impl FnOnce(&mut stackmap_steps) -> Result<()>,
) -> stackmap_error_kind {
    entry(|| {
        required!(steps);
        add(steps).inspect_err(|error| {
            _ = steps.first_failure.get_or_insert_with(|| error.cause.to_string())
        })
    })
}

fn operation_with_result(
    steps: Option<&mut stackmap_steps>,
    result: Option<&mut MaybeUninit<stackmap_term>>,
    add: impl FnOnce(&mut stackmap_steps) -> Result<Term>,
) -> stackmap_error_kind {
    operation(steps, |steps| {
        required!(result);
        let term = add(steps)?;
        let kind = MaybeUninit::new(stackmap_term_kind::STACKMAP_TERM_RESULT);
        result.write(stackmap_term { kind, bits: steps.results.len() as u64 });
        steps.results.push(term);
        Ok(())
    })
}

/// Starts a program with no operations.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_new(
    steps: Option<&mut MaybeUninit<Box<stackmap_steps>>>,
) -> stackmap_error_kind {
    entry(|| {
        required!(steps);
        steps.write(Box::default());
        Ok(())
    })
}

/// Frees it. Cases that were given it have copies.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_free(steps: Option<Box<stackmap_steps>>) {
    free(steps);
}

/// Reads the scalar at `base + offset`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_load(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    result: Option<&mut MaybeUninit<stackmap_term>>,
) -> stackmap_error_kind {
    operation_with_result(steps, result, |it| {
        Ok(it.steps.load(it.term(base)?, offset, Mirror::to_rust(scalar, "scalar")?))
    })
}

/// A guard that `index` is below `length`, unsigned. Then it reads that element of the array at
/// `base + offset`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_load_element(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    index: stackmap_term,
    length: stackmap_term,
    result: Option<&mut MaybeUninit<stackmap_term>>,
) -> stackmap_error_kind {
    operation_with_result(steps, result, |it| {
        Ok(it.steps.load_element(
            it.term(base)?,
            offset,
            Mirror::to_rust(scalar, "scalar")?,
            it.term(index)?,
            it.term(length)?,
        ))
    })
}

/// Arithmetic.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_compute(
    steps: Option<&mut stackmap_steps>,
    left: stackmap_term,
    op: MaybeUninit<stackmap_operator>,
    right: stackmap_term,
    result: Option<&mut MaybeUninit<stackmap_term>>,
) -> stackmap_error_kind {
    operation_with_result(steps, result, |it| {
        Ok(it.steps.compute(it.term(left)?, Mirror::to_rust(op, "op")?, it.term(right)?))
    })
}

/// Gives 1 if the condition holds, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_compare(
    steps: Option<&mut stackmap_steps>,
    left: stackmap_term,
    condition: MaybeUninit<stackmap_condition>,
    right: stackmap_term,
    result: Option<&mut MaybeUninit<stackmap_term>>,
) -> stackmap_error_kind {
    operation_with_result(steps, result, |it| {
        Ok(it.steps.compare(
            it.term(left)?,
            Mirror::to_rust(condition, "condition")?,
            it.term(right)?,
        ))
    })
}

/// Changes a term's type.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_convert(
    steps: Option<&mut stackmap_steps>,
    term: stackmap_term,
    conversion: MaybeUninit<stackmap_conversion>,
    result: Option<&mut MaybeUninit<stackmap_term>>,
) -> stackmap_error_kind {
    operation_with_result(steps, result, |it| {
        Ok(it.steps.convert(it.term(term)?, Mirror::to_rust(conversion, "conversion")?))
    })
}

/// A guard that the condition holds.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_require(
    steps: Option<&mut stackmap_steps>,
    left: stackmap_term,
    condition: MaybeUninit<stackmap_condition>,
    right: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.require(it.term(left)?, Mirror::to_rust(condition, "condition")?, it.term(right)?);
        Ok(())
    })
}

/// A guard that `term & mask == tag`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_require_tag(
    steps: Option<&mut stackmap_steps>,
    term: stackmap_term,
    mask: u64,
    tag: u64,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.require_tag(it.term(term)?, mask, tag);
        Ok(())
    })
}

/// A guard that the term equals one of up to eight others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_steps_require_one_of(
    steps: Option<&mut stackmap_steps>,
    term: stackmap_term,
    choices: *const stackmap_term,
    choice_count: usize,
) -> stackmap_error_kind {
    operation(steps, |it| {
        // SAFETY: the caller passes an array.
        let choices = unsafe { it.terms(choices, choice_count, "choices") }?;
        it.steps.require_one_of(it.term(term)?, choices);
        Ok(())
    })
}

/// An effect: writes the scalar at `base + offset`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_store(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    value: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.store(it.term(base)?, offset, Mirror::to_rust(scalar, "scalar")?, it.term(value)?);
        Ok(())
    })
}

/// The guard of `stackmap_steps_load_element`, and then an effect that writes the element.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_store_element(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    index: stackmap_term,
    length: stackmap_term,
    value: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.store_element(
            it.term(base)?,
            offset,
            Mirror::to_rust(scalar, "scalar")?,
            it.term(index)?,
            it.term(length)?,
            it.term(value)?,
        );
        Ok(())
    })
}

/// As `stackmap_steps_store`, for a new shape or length: a case on another thread that tests it
/// then sees the stores before it.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_publish(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    value: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.publish(
            it.term(base)?,
            offset,
            Mirror::to_rust(scalar, "scalar")?,
            it.term(value)?,
        );
        Ok(())
    })
}

/// An effect: adds to the integer at `base + offset`. It is not atomic.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_add_to(
    steps: Option<&mut stackmap_steps>,
    base: stackmap_term,
    offset: i32,
    scalar: MaybeUninit<stackmap_scalar>,
    amount: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.add_to(
            it.term(base)?,
            offset,
            Mirror::to_rust(scalar, "scalar")?,
            it.term(amount)?,
        );
        Ok(())
    })
}

/// A write barrier: stores the byte `mark` at `table + (object >> shift)`.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_mark_card(
    steps: Option<&mut stackmap_steps>,
    table: stackmap_term,
    object: stackmap_term,
    shift: u32,
    mark: u8,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.mark_card(it.term(table)?, it.term(object)?, shift, mark);
        Ok(())
    })
}

/// An effect: if the condition holds, calls the leaf function at `address` with two integers. Any
/// site can, since every register is saved, but that makes it slow. If the address is in loaded
/// code, the case goes with that.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_call_leaf_if(
    steps: Option<&mut stackmap_steps>,
    left: stackmap_term,
    condition: MaybeUninit<stackmap_condition>,
    right: stackmap_term,
    address: usize,
    first: stackmap_term,
    second: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.call_leaf_if(
            it.term(left)?,
            Mirror::to_rust(condition, "condition")?,
            it.term(right)?,
            address,
            [it.term(first)?, it.term(second)?],
        );
        Ok(())
    })
}

/// Ends the case with this as the site's result.
#[unsafe(no_mangle)]
pub extern "C" fn stackmap_steps_give(
    steps: Option<&mut stackmap_steps>,
    term: stackmap_term,
) -> stackmap_error_kind {
    operation(steps, |it| {
        it.steps.give(it.term(term)?);
        Ok(())
    })
}

/// Ends the case by calling `address` with up to six integers or references. The site must be a
/// collecting one. If the address is in loaded code or is a lazy stub, the case goes with that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_steps_call(
    steps: Option<&mut stackmap_steps>,
    address: usize,
    arguments: *const stackmap_term,
    argument_count: usize,
) -> stackmap_error_kind {
    operation(steps, |it| {
        // SAFETY: the caller passes an array.
        let arguments = unsafe { it.terms(arguments, argument_count, "arguments") }?;
        it.steps.call(address, &arguments);
        Ok(())
    })
}

/// As `stackmap_steps_call`, to an address that the case has loaded. Nothing notices if that code
/// is unloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_steps_call_computed(
    steps: Option<&mut stackmap_steps>,
    target: stackmap_term,
    arguments: *const stackmap_term,
    argument_count: usize,
) -> stackmap_error_kind {
    operation(steps, |it| {
        // SAFETY: the caller passes an array.
        let arguments = unsafe { it.terms(arguments, argument_count, "arguments") }?;
        it.steps.call_computed(it.term(target)?, &arguments);
        Ok(())
    })
}
