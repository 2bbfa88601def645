//! Looks at where an object is.

use inkwell::builder::Builder;
use inkwell::values::{IntValue, PointerValue};

use super::Emitter;
use crate::error::{Error, ErrorKind, Result, refuse};

pub(super) fn misplaced(cause: inkwell::builder::BuilderError) -> Error {
    Error::new(ErrorKind::InvalidSite, format!("{cause}; position the builder in a function"))
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// The address that an object has at this point, as an `i64`: for marking its card, or for a
    /// hash that is then stored in it. Ask again after any call that may collect.
    pub fn address_of(
        &self,
        builder: &Builder<'ctx>,
        reference: PointerValue<'ctx>,
    ) -> Result<IntValue<'ctx>> {
        self.check_reference(reference)?;
        let word = self.module.get_context().i64_type();
        builder.build_ptr_to_int(reference, word, "").map_err(misplaced)
    }

    /// A plain pointer that follows the object when it moves, for loads, stores and leaf calls.
    /// A copy of it in memory does not follow.
    pub fn raw_pointer(
        &self,
        builder: &Builder<'ctx>,
        reference: PointerValue<'ctx>,
    ) -> Result<PointerValue<'ctx>> {
        self.check_reference(reference)?;
        let plain = self.module.get_context().ptr_type(Default::default());
        builder.build_address_space_cast(reference, plain, "").map_err(misplaced)
    }

    fn check_reference(&self, pointer: PointerValue<'ctx>) -> Result<()> {
        if pointer.get_type() != self.reference_type() {
            refuse!(
                InvalidSite,
                "this is no reference of the module's context; use `reference_type`"
            );
        }
        Ok(())
    }
}
