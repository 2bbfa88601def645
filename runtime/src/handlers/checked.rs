//! For checked mode: compares what a handler takes and gives with the types of its site.

use std::sync::atomic::Ordering::Relaxed;

use stackmap_parser::sites::{Role, ValueType};

use super::leaving::Leaving;
use super::reply::{Outcome, Reply};
use crate::arch::Located;
use crate::error::{Result, bail};
use crate::module::Safepoint;
use crate::value::{reference_count, suits};

pub(super) fn check_reply(reply: &Reply, wanted: Option<ValueType>, at: &Safepoint) -> Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let (given, bits) = match reply.0 {
        Outcome::Scalar(bits, ty) => (ty, bits),
        Outcome::Vector(_, ty) => (ty, 0),
        Outcome::Nothing => bail!(BadCase, "the handler gave no result, but {at} wants {wanted:?}"),
        Outcome::Forward(_) | Outcome::Throw(_) | Outcome::Fail(_) => return Ok(()),
    };
    if !suits(given, bits, wanted) {
        bail!(BadCase, "the handler gave {given:?} {bits:#x}, but {at} wants {wanted:?}");
    }
    Ok(())
}

impl Leaving<'_> {
    #[inline]
    pub(super) fn is_checked(self) -> bool {
        self.mutator().0.core.options.checked
    }

    /// Where the call came from, if that is a site which lists its types.
    fn typed_caller(self) -> Option<Safepoint> {
        let at = self.find(self.cursor().resume).ok()?;
        let description = at.description()?;
        (description.role == Role::RuntimeCall || description.is_cache()).then_some(at)
    }

    #[cold]
    pub(super) fn check_reply_to_caller(self, reply: &Reply) -> Result<()> {
        let Some(at) = self.typed_caller() else { return Ok(()) };
        check_reply(reply, at.description().and_then(|description| description.result), &at)
    }

    /// The roots of a call into the VM must be just its references.
    #[cold]
    pub(super) fn check_parameters(self, parameters: &[Located]) -> Result<()> {
        let Some(at) = self.typed_caller() else { return Ok(()) };
        // Such a case was compared with its callee when it was added.
        if at.site.is_some_and(|index| at.module.site(index).rearranges.load(Relaxed)) {
            return Ok(());
        }
        let arguments = at.description().map_or(&[][..], |description| &description.arguments);
        for index in 0..arguments.len().max(parameters.len()) {
            let passed = arguments.get(index).copied();
            let listed = parameters.get(index).map(|parameter| parameter.ty);
            if passed.map_or(0, reference_count) != listed.map_or(0, reference_count) {
                let name =
                    |ty: Option<ValueType>| ty.map_or("nothing".into(), |ty| format!("{ty:?}"));
                bail!(
                    BadSite,
                    "{at} passes {} as argument {index}, where its callee lists {}",
                    name(passed),
                    name(listed)
                );
            }
        }
        Ok(())
    }
}
