//! Turns calls into patchable sites.

use inkwell::module::Module;
use inkwell::values::CallSiteValue;

use crate::check::site::{Rules, check_size};
use crate::check::{Facts, Stage};
use crate::contract::{self, Class};
use crate::error::{Result, refuse};
use crate::ir::{self, Call};
use crate::pipeline::draft_of;
use crate::values::{Features, Registers};
use crate::{Holds, Target};

/// A call or invoke that [`make_patchable`] offers.
#[derive(Debug)]
pub struct Candidate<'m> {
    function: String,
    callee: Option<String>,
    instruction: CallSiteValue<'m>,
}

impl<'m> Candidate<'m> {
    /// The name of the function that makes the call.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The name of the function that it calls, unless the call is indirect.
    pub fn callee(&self) -> Option<&str> {
        self.callee.as_deref()
    }

    /// The call in the original module, for its arguments, attributes and metadata.
    pub fn instruction(&self) -> CallSiteValue<'m> {
        self.instruction
    }
}

/// Makes a collecting site of each call or invoke for which `choose` gives an ID and a capacity.
///
/// The site calls the same function until it is patched. It is the same instruction too, with its
/// arguments, attributes, convention, debug location and uses. `choose` sees every call in order,
/// except for intrinsics, inline assembly and what is already a site.
///
/// # Errors
///
/// Refuses a chosen call that a statepoint cannot make, such as an indirect or `musttail` one.
pub fn make_patchable<'ctx>(
    module: &Module<'ctx>,
    target: Target,
    mut choose: impl FnMut(&Candidate<'_>) -> Option<(u64, Holds)>,
) -> Result<Module<'ctx>> {
    let draft = draft_of(module)?;
    // These are gathered first, as `choose` could change the original.
    let candidates: Vec<_> = plain_calls(ir::Module::of(module))
        .map(|(function, call)| Candidate {
            function: function.name(),
            callee: call.callee().is_constant().then(|| call.callee().name()),
            instruction: call.to_inkwell(),
        })
        .collect();
    for (candidate, (function, call)) in candidates.iter().zip(plain_calls(draft.module())) {
        let Some((id, holds)) = choose(candidate) else { continue };
        convert(function, call, id, holds.size(target), target)
            .map_err(|error| error.at_site(Some(id)).in_function(function.name()))?;
    }
    Ok(draft.finish())
}

fn plain_calls<'m>(module: ir::Module<'m>) -> impl Iterator<Item = (ir::Function<'m>, Call<'m>)> {
    let is_plain = |call: Call<'_>| {
        matches!(Class::of(call), Class::Ordinary | Class::Leaf)
            && !call.callee().is_inline_asm()
            && !call.callee().name_starts_with("llvm.")
    };
    module
        .definitions()
        .flat_map(|function| function.calls().into_iter().map(move |call| (function, call)))
        .filter(move |&(_, call)| is_plain(call))
}

fn convert(
    function: ir::Function<'_>,
    call: Call<'_>,
    id: u64,
    size: u32,
    target: Target,
) -> Result<()> {
    check_size(size.into(), target)?;
    if size == 0 {
        refuse!(InvalidSite, "it reserves no bytes; use `Holds::call()`");
    }
    if function.attributes().has(contract::LEAF) {
        refuse!(MeaningWouldChange, "a leaf function cannot have a site that may collect; skip it");
    }
    call.attributes().set_number(contract::ID, id);
    call.attributes().set_number(contract::PATCH_BYTES, size.into());
    let registers = Registers::of(function, target, Features::default());
    Rules { target, registers, has_collector: true, stage: Stage::Input }.check(&Facts::of(call))
}
