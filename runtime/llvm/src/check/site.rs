//! Checks one call.

use super::{Facts, Stage};
use crate::contract::{self, Class, Operands, frames};
use crate::conventions;
use crate::error::{Result, refuse};
use crate::ir::{Key, Shape, Type, Value};
use crate::values::{
    Registers, any_field, holds_references, is_aggregate, table_type, vector_bytes,
};
use crate::{Target, capacity};

/// Intrinsics that need a pass or a collector that is not used here.
const FOREIGN_INTRINSICS: [(&str, &str); 6] = [
    ("llvm.experimental.guard", "branch to llvm.experimental.deoptimize"),
    ("llvm.experimental.widenable.condition", "use a plain condition"),
    ("llvm.gcroot", "hold the reference in a `ptr addrspace(1)`"),
    ("llvm.gcread", "use a load"),
    ("llvm.gcwrite", "use a store"),
    ("llvm.vscale", "use fixed-width vectors"),
];

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) target: Target,
    pub(crate) registers: Registers,
    pub(crate) has_collector: bool,
    pub(crate) stage: Stage,
}

impl Rules {
    pub(crate) fn check(&self, call: &Facts<'_>) -> Result<()> {
        check_numbers(call)?;
        match call.class {
            Class::Stackmap | Class::Patchpoint => self.check_intrinsic_site(call),
            Class::Leaf => self.check_leaf(call),
            Class::Statepoint => unreachable!("statepoints become calls before they are checked"),
            Class::Ordinary if !self.has_collector => check_callee(call),
            _ => {
                check_callee(call)?;
                self.check_patch_bytes(call)?;
                check_statepoint_can_wrap(call, self.target)?;
                self.check_state(call)
            }
        }
    }

    fn check_leaf(&self, call: &Facts<'_>) -> Result<()> {
        let callee = call.callee();
        let foreign = FOREIGN_INTRINSICS.iter().find(|(name, _)| callee.name_starts_with(name));
        if let Some((name, remedy)) = foreign {
            refuse!(InvalidIr, "`{name}` is not supported; {remedy}");
        }
        if self.has_collector && callee.name_starts_with("llvm.coro.") {
            refuse!(
                UntrackedReference,
                "the collector cannot see into a coroutine's frame; lower coroutines in the front end"
            );
        }
        let unavailable: &[_] = match self.target {
            Target::X86_64 => &["llvm.aarch64."],
            Target::Aarch64 => &["llvm.x86.", "llvm.aarch64.sve.", "llvm.aarch64.sme."],
        };
        if unavailable.iter().any(|prefix| callee.name_starts_with(prefix)) {
            let name = callee.name();
            refuse!(InvalidIr, "`{name}` cannot be compiled for {}; use portable IR", self.target);
        }
        if call.id_text.is_some() || call.has_deopt_bundle() {
            let is_built_in = callee.is_inline_asm() || callee.name_starts_with("llvm.");
            let other_remedy = if is_built_in { "" } else { ", or \"gc-leaf-function\"" };
            refuse!(
                InvalidSite,
                "a call that never collects has no record, so it cannot have an ID or state; \
                 remove those{other_remedy}"
            );
        }
        check_callee(call)
    }

    fn check_intrinsic_site(&self, call: &Facts<'_>) -> Result<()> {
        let Some(operands) = Operands::of(call.call, call.class) else {
            refuse!(
                InvalidSite,
                "it counts more arguments than it has; correct its fourth operand"
            );
        };
        if let Some(tag) =
            call.other_tag.as_deref().or(call.has_deopt_bundle().then_some(contract::DEOPT))
        {
            refuse!(
                InvalidSite,
                "LLVM ignores a \"{tag}\" bundle here; pass the values as operands, or use a \
                 collecting site"
            );
        }
        check_size(operands.size.into(), self.target)?;
        check_count(operands.arguments.len(), "arguments")?;
        check_count(operands.live.len(), "live values")?;
        operands
            .live
            .iter()
            .try_for_each(|value| self.check_fits_register(value.ty(), "record"))?;
        if call.class == Class::Stackmap {
            return Ok(());
        }
        if conventions::at_site(call.convention(), self.target).is_none() {
            return refuse_convention(call);
        }
        if !call.ty().is_void() {
            self.check_fits_register(call.ty(), "return")?;
            self.check_room_for_result(operands.size)?;
        }
        if call.convention() == conventions::ANY_REG {
            self.check_anyreg_arguments(&operands.arguments)?;
        }
        operands.target.map_or(Ok(()), |target| self.check_patchpoint_target(target, operands.size))
    }

    fn check_fits_register(&self, ty: Type<'_>, action: &str) -> Result<()> {
        if self.registers.table_type(ty).is_none() {
            refuse!(
                UnsupportedType,
                "LLVM cannot {action} `{ty}` here; split it into integers of 1, 8, 16, 32 or 64 \
                 bits, floats, doubles, pointers, or vectors that fill one register of the \
                 function's \"target-features\""
            );
        }
        Ok(())
    }

    /// Only a site that the runtime can arm ever gives a result. A dead one does no harm.
    fn check_room_for_result(&self, size: u32) -> Result<()> {
        let needed = capacity::minimum(self.target);
        if size < needed && self.stage != Stage::Input {
            refuse!(
                InvalidSite,
                "it reserves {size} bytes, but the runtime needs {needed} to give it a result; \
                 reserve more"
            );
        }
        Ok(())
    }

    fn check_anyreg_arguments(&self, arguments: &[Value<'_>]) -> Result<()> {
        let count = arguments.len();
        let most = contract::MAX_ANYREG_ARGUMENTS;
        if count > most {
            refuse!(
                TooLarge,
                "anyregcc needs a register for each of its {count} arguments; pass at most {most}, \
                 and the rest as live values"
            );
        }
        arguments.iter().try_for_each(|value| self.check_fits_register(value.ty(), "pass"))
    }

    fn check_patchpoint_target(&self, target: Value<'_>, size: u32) -> Result<()> {
        let needed = match target.as_address() {
            Some(address) if self.target == Target::Aarch64 && address >> 48 != 0 => refuse!(
                InvalidSite,
                "LLVM would drop the top 16 bits of the target {address:#x}; name it by a symbol"
            ),
            Some(_) => self.target.far_call_bytes(),
            None if target.is_constant() && !target.is_undefined() => {
                capacity::minimum(self.target)
            }
            None => refuse!(
                InvalidSite,
                "its target is not a constant; pass null, a symbol or a constant address"
            ),
        };
        if size < needed {
            refuse!(
                InvalidSite,
                "it reserves {size} bytes, but a call to its target needs {needed}; reserve more \
                 or pass a null target"
            );
        }
        Ok(())
    }

    fn check_patch_bytes(&self, call: &Facts<'_>) -> Result<()> {
        let Some(bytes) = call.patch_bytes().filter(|&bytes| bytes > 0) else {
            return Ok(());
        };
        check_size(bytes, self.target)?;
        let minimum = capacity::minimum(self.target);
        let one_call = self.target.call_bytes();
        if call.class == Class::Patchable && bytes < minimum.into() {
            refuse!(
                InvalidSite,
                "it reserves {bytes} bytes, but the runtime needs {minimum} to make its call; \
                 reserve more"
            );
        }
        if call.class != Class::Patchable && bytes != u64::from(one_call) {
            refuse!(
                InvalidSite,
                "the compiler sizes guards, polls, invalidation points and runtime calls; remove \
                 \"statepoint-num-patch-bytes\""
            );
        }
        Ok(())
    }

    fn check_state(&self, call: &Facts<'_>) -> Result<()> {
        let only_live_values = call.has_only_live_values;
        if only_live_values && matches!(call.class, Class::Guard | Class::InvalidationPoint) {
            refuse!(InvalidSite, "its values are always state; remove \"stackmap-live-values\"");
        }
        if !call.has_deopt_bundle() {
            return Ok(());
        }
        let state = call.bundled();
        check_count(state.len(), "live values")?;
        for ty in state.iter().map(|value| value.ty()) {
            // A statepoint spills what does not fit a register, but a stackmap cannot.
            if call.class == Class::InvalidationPoint || table_type(ty).is_none() {
                self.check_fits_register(ty, "record")?;
            }
        }
        if only_live_values {
            return Ok(());
        }
        let is_framed = self.stage != Stage::Optimised && frames::has_header(&state);
        if is_framed && frames::starts(&state).is_none() {
            refuse!(
                InvalidSite,
                "the counts in its frame headers do not add up to its {} values; correct them",
                state.len()
            );
        }
        let result = call.ty();
        if result.shape() != Shape::Void && self.registers.table_type(result).is_none() {
            refuse!(
                UnsupportedFrame,
                "the runtime cannot hand over a pending `{result}` when it deoptimizes here; \
                 return one value that fits a register"
            );
        }
        Ok(())
    }
}

/// LLVM silently ignores these attributes when it cannot parse them.
fn check_numbers(call: &Facts<'_>) -> Result<()> {
    for (key, text) in
        [(contract::ID, call.id_text), (contract::PATCH_BYTES, call.patch_bytes_text)]
    {
        if let Some(text) = text.filter(|text| contract::parse_number(text).is_none()) {
            refuse!(
                InvalidSite,
                "\"{}\" is \"{text}\"; write an unsigned decimal number",
                key.name()
            );
        }
    }
    if call.id() == Some(u64::MAX) {
        refuse!(InvalidSite, "LLVM uses this ID to mark a broken record; choose another");
    }
    Ok(())
}

pub(crate) fn check_size(bytes: u64, target: Target) -> Result<()> {
    let most = contract::MAX_SITE_BYTES;
    let alignment = target.instruction_alignment();
    if bytes > most.into() {
        // An `i32` operand is shown with the sign that it was written with.
        let written = u32::try_from(bytes).map_or(i128::from(bytes), |bytes| (bytes as i32).into());
        refuse!(TooLarge, "it reserves {written} bytes; reserve from 0 to {most}");
    }
    if !bytes.is_multiple_of(alignment.into()) {
        refuse!(
            InvalidSite,
            "it reserves {bytes} bytes; on {target} use a multiple of {alignment}"
        );
    }
    Ok(())
}

pub(crate) fn check_count(count: usize, what: &str) -> Result<()> {
    let most = contract::MAX_VALUES;
    if count > most {
        refuse!(TooLarge, "it has {count} {what}, and the limit is {most}; keep some in memory");
    }
    Ok(())
}

fn check_callee(call: &Facts<'_>) -> Result<()> {
    let misses = || call.called_function().is_some_and(|f| f.attributes().has(contract::MISS));
    if call.class != Class::Patchable && misses() {
        refuse!(
            InvalidSite,
            "`{}` stands for the miss handler, which only a collecting site reaches; add \
             \"statepoint-num-patch-bytes\"",
            call.callee().name()
        );
    }
    if call.class == Class::Patchable && !call.callee().is_constant() {
        refuse!(
            InvalidSite,
            "patch bytes replace the call, so an indirect callee would be lost; call a function \
             directly, and pass the pointer as an argument"
        );
    }
    let is_marker = matches!(call.class, Class::Poll | Class::InvalidationPoint);
    // Only an interrupt throws from a marker to its own frame.
    let has_useless_pad = call.destinations().is_some() && call.class != Class::Poll;
    if is_marker && (has_useless_pad || call.signature().parts().len() != 1) {
        refuse!(InvalidSite, "write `call void @{}()`", call.callee().name());
    }
    if is_marker && call.ty().shape() != Shape::Void {
        refuse!(InvalidSite, "`{}` has no result; call it as `void`", call.callee().name());
    }
    Ok(())
}

fn refuse_convention(call: &Facts<'_>) -> Result<()> {
    refuse!(
        UnsupportedFrame,
        "the runtime does not know {} at this kind of site; use ccc, fastcc, coldcc, \
         preserve_mostcc or preserve_allcc",
        conventions::Name(call.convention())
    )
}

fn has_usable_convention(call: &Facts<'_>, target: Target) -> bool {
    let convention = call.convention();
    match call.class {
        // The compiler chooses theirs.
        Class::Guard | Class::Poll | Class::InvalidationPoint => true,
        Class::Ordinary => conventions::can_collect(convention, target),
        _ => {
            convention != conventions::ANY_REG && conventions::at_site(convention, target).is_some()
        }
    }
}

/// Refuses calls that LLVM cannot turn into a statepoint, or would get wrong.
pub(crate) fn check_statepoint_can_wrap(call: &Facts<'_>, target: Target) -> Result<()> {
    if !has_usable_convention(call, target) {
        return refuse_convention(call);
    }
    // Any other kind of site stays what it is, even with the attribute.
    let can_be_leaf = call.class == Class::Ordinary && !call.asks_for_statepoint();
    let or_leaf = if can_be_leaf {
        ", or mark the call \"gc-leaf-function\" if it never collects"
    } else {
        ""
    };
    let callee = || call.callee().name();
    if call.is_must_tail() {
        refuse!(UnsupportedFrame, "a statepoint cannot be `musttail`; use a plain call{or_leaf}");
    }
    if contract::returns_twice(call.call) {
        refuse!(
            UnsupportedFrame,
            "a statepoint cannot return twice; avoid `{}`{or_leaf}",
            callee()
        );
    }
    if let Some(tag) = &call.other_tag {
        refuse!(InvalidSite, "a \"{tag}\" bundle is not supported; remove it{or_leaf}");
    }
    check_count(call.argument_count(), "arguments")?;
    if call.class == Class::Guard {
        return Ok(());
    }
    let arguments = call.arguments();
    if (0..arguments.len()).any(|i| call.attributes().of_parameter(i).has(Key::Known("swifterror")))
    {
        refuse!(UnsupportedFrame, "a statepoint cannot pass `swifterror`; pass a pointer{or_leaf}");
    }
    let mut types = arguments.iter().map(|argument| argument.ty()).chain([call.ty()]);
    let hides_references = |ty: &Type<'_>| is_aggregate(*ty) && holds_references(*ty);
    if let Some(ty) = types.find(hides_references).filter(|_| call.class != Class::Ordinary) {
        refuse!(
            UntrackedReference,
            "the runtime cannot find a reference inside `{ty}`; pass each by itself, and return \
             at most one value"
        );
    }
    if call.signature().is_variadic() {
        // x86-64 tells a variadic callee how many vector registers are in use; statepoints do not.
        let variable = &arguments[call.signature().parts().len() - 1..];
        let is_vector = |ty: Type<'_>| !matches!(ty.shape(), Shape::Integer(_) | Shape::Pointer(_));
        let loses_count = target == Target::X86_64
            && variable.iter().any(|value| any_field(value.ty(), is_vector));
        if loses_count || call.ty().shape() != Shape::Void {
            refuse!(
                UnsupportedFrame,
                "a statepoint cannot make this variadic call to `{}`; call a wrapper with fixed \
                 parameters{or_leaf}",
                callee()
            );
        }
    }
    if result_registers(call.ty(), 2).is_none() {
        refuse!(
            UnsupportedType,
            "a statepoint cannot return `{}`; return at most two registers' worth{or_leaf}",
            call.ty()
        );
    }
    Ok(())
}

/// The registers that a result takes, unless that is more than `budget`. LLVM returns a larger
/// result in memory, which crashes statepoint lowering.
fn result_registers(ty: Type<'_>, budget: u64) -> Option<u64> {
    let count = match ty.shape() {
        Shape::Void => 0,
        Shape::Integer(bits) => bits.div_ceil(64).into(),
        Shape::Vector(_, lanes) if !lanes.is_power_of_two() => return None,
        Shape::Vector(..) => vector_bytes(ty)?.div_ceil(16).into(),
        Shape::Array(element, length) => length.checked_mul(result_registers(element, budget)?)?,
        Shape::Struct => {
            let mut used = 0;
            for field in ty.parts() {
                used += result_registers(field, budget - used)?;
            }
            used
        }
        _ => 1,
    };
    (count <= budget).then_some(count)
}
