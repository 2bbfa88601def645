//! A private copy of a module, which passes may change and then throw away.

use std::cell::RefCell;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::{Builder, Call, CallPlan, Function, Instruction, Module, Value};

pub(crate) struct Draft<'ctx> {
    pub(super) module: inkwell::module::Module<'ctx>,
    /// Instructions to free once no handle can refer to them.
    retired: RefCell<Vec<LLVMValueRef>>,
}

fn takes_block_address(module: &inkwell::module::Module<'_>) -> bool {
    Module::of(module).definitions().any(Function::has_addressed_block)
}

impl<'ctx> Draft<'ctx> {
    /// Copies a module, or gives the verifier's complaint about it.
    pub(crate) fn copy_of(original: &inkwell::module::Module<'ctx>) -> Result<Self, String> {
        original.verify().map_err(|message| message.to_string_lossy().into_owned())?;
        // In older LLVMs, a `blockaddress` in a cloned variable still names the original's block.
        if cfg!(not(feature = "llvm22")) && takes_block_address(original) {
            let bitcode = original.write_bitcode_to_memory();
            let module = inkwell::module::Module::parse_bitcode_from_buffer(
                &bitcode,
                original.get_context(),
            )
            .map_err(|message| message.to_string_lossy().into_owned())?;
            return Ok(Self { module, retired: RefCell::default() });
        }
        // SAFETY: the original is valid, and nothing else owns the copy, which shares its context.
        // inkwell's `clone` would verify a second time.
        let module =
            unsafe { inkwell::module::Module::new(LLVMCloneModule(original.as_mut_ptr())) };
        Ok(Self { module, retired: RefCell::default() })
    }

    /// The first function that the verifier rejects.
    pub(crate) fn broken_function(original: &inkwell::module::Module<'ctx>) -> Option<String> {
        use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction};
        let action = || LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let mut functions = Module::of(original).definitions();
        // SAFETY: each is a live definition, and this action neither prints nor aborts.
        let broken = functions.find(|f| unsafe { LLVMVerifyFunction(f.raw(), action()) } != 0);
        broken.map(|function| function.name())
    }

    pub(crate) fn module(&self) -> Module<'_> {
        Module::of(&self.module)
    }

    /// Marks an instruction of this draft to be erased when the current edit ends.
    pub(crate) fn retire(&self, instruction: Instruction<'_>) {
        self.retired.borrow_mut().push(instruction.raw());
    }

    /// Builds `plan` in place of `old`, with its convention, successors, metadata and attributes.
    /// Its arguments are those of `old` from `first_argument` on. The caller deals with the result.
    pub(crate) fn replace<'m>(
        &'m self,
        old: Call<'m>,
        mut plan: CallPlan<'m>,
        first_argument: usize,
    ) -> Call<'m> {
        plan.convention = old.convention();
        plan.destinations = old.destinations();
        let new = Builder::before(*old).call(&plan);
        new.attributes().copy_all_from(old.attributes());
        for index in 0..new.arguments().len().min(old.arguments().len() - first_argument) {
            let source = old.attributes().of_parameter(first_argument + index);
            new.attributes().of_parameter(index).copy_all_from(source);
        }
        new.copy_metadata_from(old);
        self.retire(*old);
        new
    }

    /// As [`replace`](Self::replace), for a call whose result stands in for the old one's.
    pub(crate) fn substitute<'m>(
        &'m self,
        old: Call<'m>,
        plan: CallPlan<'m>,
        first_argument: usize,
    ) -> Call<'m> {
        let new = self.replace(old, plan, first_argument);
        new.attributes().of_result().copy_all_from(old.attributes().of_result());
        let name = old.name();
        old.set_name("");
        new.set_name(&name);
        old.replace_uses_with(new.value());
        new
    }

    /// Replaces a call with one that lacks the bundle `tag`.
    pub(crate) fn remove_bundle<'m>(&'m self, call: Call<'m>, tag: &str) -> Call<'m> {
        let mut plan = CallPlan::like(call);
        plan.bundles.retain(|(other, _)| other != tag);
        self.substitute(call, plan, 0)
    }

    /// Runs one pass, then erases what it retired. Uses that remain become poison.
    pub(crate) fn edit<T>(&mut self, pass: impl FnOnce(&Self) -> T) -> T {
        let result = pass(self);
        let mut retired = self.retired.take();
        retired.sort_unstable();
        retired.dedup();
        for raw in retired {
            let value = Value::new(raw);
            if !value.users().is_empty() {
                value.replace_uses_with(value.ty().poison());
            }
            // SAFETY: it is listed once and has no uses, and `&mut self` shows that no handle to
            // it is left.
            unsafe { LLVMInstructionEraseFromParent(raw) };
        }
        result
    }

    pub(crate) fn finish(self) -> inkwell::module::Module<'ctx> {
        self.module
    }
}
