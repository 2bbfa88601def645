//! C functions that managed code calls with their own arguments.
//!
//! One is a runtime function whose closure makes the call again, from the registers that the
//! trampoline saved. So the stack can be walked meanwhile, and the references stay roots.

use std::mem::MaybeUninit;
use std::sync::Arc;

use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::CodeSpace;

use super::leaving::locate_parameters;
use super::{Call, Closure, Reply};
use crate::arch::{self, EntryBlock, Registers, Trampoline};
use crate::error::{Result, bail};
use crate::module::{RuntimeFunction, SiteDescription, Thunk};
use crate::os;
use crate::value::{Value, reference_count};

/// The address and signature of an `extern "C"` function, for
/// [`Runtime::define_native`](crate::Runtime::define_native).
#[derive(Clone, Debug)]
#[must_use]
pub struct NativeFunction {
    address: usize,
    parameters: Box<[ValueType]>,
    result: Option<ValueType>,
    is_blocking: bool,
}

impl NativeFunction {
    /// One that takes just these parameters, and has no result.
    pub fn new(address: usize, parameters: &[ValueType]) -> Self {
        Self { address, parameters: parameters.into(), result: None, is_blocking: false }
    }

    /// Gives it a result.
    pub fn returns(self, result: ValueType) -> Self {
        Self { result: Some(result), ..self }
    }

    /// Runs it as [`Mutator::blocking`](crate::Mutator::blocking) would, so that pauses go ahead
    /// without it. Objects may then move at any moment, so it cannot take or return a reference.
    pub fn blocking(self, is_blocking: bool) -> Self {
        Self { is_blocking, ..self }
    }

    /// # Safety
    /// As `Runtime::define_native`.
    pub(crate) unsafe fn to_runtime_function(
        &self,
        is_checked: bool,
    ) -> Result<Arc<dyn RuntimeFunction>> {
        self.check_signature()?;
        let plan = Plan::new(self)?;
        // SAFETY: the caller vouches for the function, and only a thunk for its parameters runs this.
        let handler = move |call: &Call<'_>| unsafe { plan.repeat(call) };
        let closure = Closure { parameters: self.parameters.clone(), is_checked, handler };
        Ok(Arc::new(Defined { closure: Arc::new(closure), result: self.result }))
    }

    fn check_signature(&self) -> Result<()> {
        if self.address == 0 {
            bail!(BadCase, "its address is zero");
        }
        let mut types = self.parameters.iter().copied().chain(self.result);
        if let Some(ty) = types.clone().find(|&ty| arch::result_location(ty).is_none()) {
            bail!(
                BadCase,
                "it cannot take or return {ty:?}; use scalars, and vectors of up to 16 bytes"
            );
        }
        if self.is_blocking && types.any(|ty| reference_count(ty) > 0) {
            bail!(
                BadCase,
                "it blocks, so an object could move while it held the reference; pass a handle, \
                 or a plain pointer to memory that does not move"
            );
        }
        Ok(())
    }
}

/// Where a function's arguments are, worked out once.
struct Plan {
    function: NativeFunction,
    /// How many argument registers of each kind it uses.
    integers: usize,
    vectors: u16,
    /// A multiple of 16.
    stack_bytes: usize,
    has_vector_result: bool,
}

impl Plan {
    fn new(function: &NativeFunction) -> Result<Self> {
        let (mut integers, mut vectors, mut stack_end) = (0, 0, 0);
        for parameter in locate_parameters(&function.parameters)? {
            match parameter.location.kind {
                LocationKind::Register { register, .. } if arch::is_vector(register) => {
                    vectors += 1;
                }
                LocationKind::Indirect { offset, .. } => {
                    stack_end = offset as usize + usize::from(parameter.location.size);
                }
                _ => integers += 1,
            }
        }
        let result = function.result.and_then(arch::result_location).map(|it| it.kind);
        let has_vector_result = matches!(
            result,
            Some(LocationKind::Register { register, .. }) if arch::is_vector(register)
        );
        let stack_bytes = stack_end.next_multiple_of(16);
        Ok(Self { function: function.clone(), integers, vectors, stack_bytes, has_vector_result })
    }

    /// Calls the function with the arguments of `call`.
    ///
    /// # Safety
    /// The function has its signature, and `call` passes those parameters.
    #[inline]
    unsafe fn repeat(&self, call: &Call<'_>) -> Reply {
        let mut block = EntryBlock::EMPTY;
        // SAFETY: the caller's promise, and a `Call` exists only while its trampoline is running.
        unsafe { self.copy_arguments(call.exit.registers, &mut block) };
        let has_only_integers =
            self.vectors == 0 && self.stack_bytes == 0 && !self.has_vector_result;
        let way_in = if has_only_integers { arch::enter_with_integers } else { arch::enter };
        // SAFETY: the caller's promise, and the block has the arguments.
        let mut run = || unsafe { way_in(&raw mut block, self.function.address) };
        if self.function.is_blocking {
            // Waiting for a pause to end makes system calls of its own.
            let errno = call.mutator().blocking(|| {
                run();
                os::errno()
            });
            os::set_errno(errno);
        } else {
            run();
        }
        let Some(ty) = self.function.result else { return ().into() };
        // SAFETY: each way in writes the integer result, and `enter` the vector one too.
        unsafe {
            if self.has_vector_result {
                Value::from_bytes(&block.vectors[0].assume_init(), ty).into()
            } else {
                Value::from_bits(block.integers[0].assume_init(), ty).into()
            }
        }
    }

    /// Registers are copied whole, which keeps the caller's extension of narrow integers.
    ///
    /// # Safety
    /// A running trampoline saved `registers`, at a call that passes the function's parameters.
    #[inline]
    unsafe fn copy_arguments(&self, registers: *mut Registers, block: &mut EntryBlock) {
        let integers = &arch::INTEGER_ARGUMENTS[..self.integers];
        let vectors = arch::FIRST_VECTOR..arch::FIRST_VECTOR + self.vectors;
        // SAFETY: a trampoline saves every register that its call has an argument in.
        unsafe {
            for (copy, &register) in block.integers.iter_mut().zip(integers) {
                *copy = MaybeUninit::new(Registers::home(registers, register).cast::<u64>().read());
            }
            for (copy, register) in block.vectors.iter_mut().zip(vectors) {
                let home = Registers::home(registers, register);
                *copy = MaybeUninit::new(home.cast::<[u8; 16]>().read());
            }
            block.stack_arguments.write((*registers).sp());
        }
        block.stack_bytes.write(self.stack_bytes);
    }
}

/// A closure can leave an argument unread, but a C function would take junk for a missing one.
struct Defined {
    closure: Arc<dyn RuntimeFunction>,
    result: Option<ValueType>,
}

impl RuntimeFunction for Defined {
    fn parameters(&self) -> &[ValueType] {
        self.closure.parameters()
    }

    fn check_call(&self, call: &SiteDescription) -> Result<()> {
        let (name, parameters) = (&call.runtime_function, self.parameters());
        let mut pairs = call.arguments.iter().zip(parameters);
        let has_its_arguments = call.arguments.len() == parameters.len()
            && pairs.all(|(&passed, &taken)| is_passed_as(passed, taken));
        if !has_its_arguments {
            let passed = &call.arguments;
            bail!(
                BadSite,
                "it passes {passed:?} to {name:?}, which was defined to take {parameters:?}"
            );
        }
        let Some(wanted) = call.result else { return Ok(()) };
        if !self.result.is_some_and(|given| is_passed_as(given, wanted)) {
            let given = self.result.map_or("nothing".into(), |ty| format!("{ty:?}"));
            bail!(
                BadSite,
                "it wants {wanted:?} from {name:?}, which was defined to return {given}"
            );
        }
        Ok(())
    }

    fn thunk(
        self: Arc<Self>,
        space: &CodeSpace,
        trampoline: Trampoline,
        arguments: &[ValueType],
    ) -> Result<Thunk> {
        self.closure.clone().thunk(space, trampoline, arguments)
    }
}

fn is_passed_as(given: ValueType, wanted: ValueType) -> bool {
    let is_plain_word = |ty| matches!(ty, ValueType::I64 | ValueType::Pointer);
    given == wanted || is_plain_word(given) && is_plain_word(wanted)
}
