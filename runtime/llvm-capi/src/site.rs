//! Sites, which C describes with a struct.

use std::mem::MaybeUninit;

use stackmap_llvm::inkwell::basic_block::BasicBlock;
use stackmap_llvm::inkwell::llvm_sys::prelude::{
    LLVMBasicBlockRef, LLVMBuilderRef, LLVMTypeRef, LLVMValueRef,
};
use stackmap_llvm::inkwell::values::{AsValueRef, BasicValueEnum};
use stackmap_llvm::{Convention, Emitter, Holds, SiteBuilder};

use crate::boundary::{Mirror, array, mirror, read_sized, required};
use crate::emitter::stackmap_llvm_emitter;
use crate::error::{Result, bad_argument, entry, stackmap_llvm_error_kind};
use crate::handles;

use stackmap_llvm_holds::*;
use stackmap_llvm_site_kind::*;

/// What a site is.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum stackmap_llvm_site_kind {
    /// Records where its `live` values are, and runs no code.
    STACKMAP_LLVM_STACKMAP = 1,
    /// A patchable site that never collects, and so spills the least.
    STACKMAP_LLVM_PATCHPOINT = 2,
    /// A patchable site that may collect and deoptimize.
    STACKMAP_LLVM_COLLECTING_SITE = 3,
    /// A call of `target` that may collect. With state it may deoptimize too.
    STACKMAP_LLVM_CALL = 4,
    /// A call of `target` that never collects, so references stay in registers across it.
    STACKMAP_LLVM_LEAF_CALL = 5,
    /// Deoptimizes unless `condition` holds. It ends the builder's block, and leaves the builder in
    /// a new one.
    STACKMAP_LLVM_GUARD = 6,
    /// A guard that always fails. It ends the builder's block.
    STACKMAP_LLVM_DEOPTIMIZE = 7,
    /// Deoptimizes once the code has been invalidated, and does nothing until then.
    STACKMAP_LLVM_INVALIDATION_POINT = 8,
    /// Stops if another thread is waiting to collect.
    STACKMAP_LLVM_POLL = 9,
    /// Throws its one argument, a reference. Follow it with `unreachable`.
    STACKMAP_LLVM_THROW = 10,
}

mirror! {
    stackmap_llvm_site_kind, stackmap_llvm_site_kind,
    STACKMAP_LLVM_STACKMAP => STACKMAP_LLVM_STACKMAP,
    STACKMAP_LLVM_PATCHPOINT => STACKMAP_LLVM_PATCHPOINT,
    STACKMAP_LLVM_COLLECTING_SITE => STACKMAP_LLVM_COLLECTING_SITE,
    STACKMAP_LLVM_CALL => STACKMAP_LLVM_CALL,
    STACKMAP_LLVM_LEAF_CALL => STACKMAP_LLVM_LEAF_CALL,
    STACKMAP_LLVM_GUARD => STACKMAP_LLVM_GUARD,
    STACKMAP_LLVM_DEOPTIMIZE => STACKMAP_LLVM_DEOPTIMIZE,
    STACKMAP_LLVM_INVALIDATION_POINT => STACKMAP_LLVM_INVALIDATION_POINT,
    STACKMAP_LLVM_POLL => STACKMAP_LLVM_POLL,
    STACKMAP_LLVM_THROW => STACKMAP_LLVM_THROW,
}

/// What a patchable site has room for. Further cases still work, from slower stubs.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum stackmap_llvm_holds {
    /// A call that can be pointed at any address. For a stackmap, nothing.
    STACKMAP_LLVM_HOLDS_DEFAULT = 0,
    /// `holds_count` guarded loads.
    STACKMAP_LLVM_HOLDS_LOADS = 1,
    /// `holds_count` guarded stores.
    STACKMAP_LLVM_HOLDS_STORES = 2,
    /// `holds_count` guarded stores that also change the object's shape.
    STACKMAP_LLVM_HOLDS_TRANSITIONS = 3,
    /// `holds_count` guarded calls.
    STACKMAP_LLVM_HOLDS_METHOD_CALLS = 4,
    /// `holds_count` bytes, such as `stackmap_case_bytes_for` gives.
    STACKMAP_LLVM_HOLDS_BYTES = 5,
}

mirror! {
    stackmap_llvm_holds, stackmap_llvm_holds,
    STACKMAP_LLVM_HOLDS_DEFAULT => STACKMAP_LLVM_HOLDS_DEFAULT,
    STACKMAP_LLVM_HOLDS_LOADS => STACKMAP_LLVM_HOLDS_LOADS,
    STACKMAP_LLVM_HOLDS_STORES => STACKMAP_LLVM_HOLDS_STORES,
    STACKMAP_LLVM_HOLDS_TRANSITIONS => STACKMAP_LLVM_HOLDS_TRANSITIONS,
    STACKMAP_LLVM_HOLDS_METHOD_CALLS => STACKMAP_LLVM_HOLDS_METHOD_CALLS,
    STACKMAP_LLVM_HOLDS_BYTES => STACKMAP_LLVM_HOLDS_BYTES,
}

/// How a site gets its arguments, and which registers it must preserve.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_llvm_convention {
    /// That of `target`. Without one, any register for a patchpoint, and otherwise C's.
    STACKMAP_LLVM_CONVENTION_DEFAULT = 0,
    STACKMAP_LLVM_CONVENTION_C = 1,
    /// Arguments stay in whichever registers they are in, and all are preserved. Patchpoints only.
    STACKMAP_LLVM_CONVENTION_ANY_REG = 2,
    /// C's arguments, with nearly all general registers preserved.
    STACKMAP_LLVM_CONVENTION_PRESERVE_MOST = 3,
    /// C's arguments, with vector registers preserved too.
    STACKMAP_LLVM_CONVENTION_PRESERVE_ALL = 4,
}

mirror! {
    stackmap_llvm_convention, Option<Convention>,
    STACKMAP_LLVM_CONVENTION_DEFAULT => None,
    STACKMAP_LLVM_CONVENTION_C => Some(Convention::C),
    STACKMAP_LLVM_CONVENTION_ANY_REG => Some(Convention::AnyReg),
    STACKMAP_LLVM_CONVENTION_PRESERVE_MOST => Some(Convention::PreserveMost),
    STACKMAP_LLVM_CONVENTION_PRESERVE_ALL => Some(Convention::PreserveAll),
}

/// A named frame of deoptimization state.
#[repr(C)]
pub struct stackmap_llvm_frame {
    name: u32,
    values: *const LLVMValueRef,
    value_count: usize,
}

/// A site to build. Fields that its kind has no use for must be zero.
#[repr(C)]
pub struct stackmap_llvm_site {
    size: usize,
    kind: MaybeUninit<stackmap_llvm_site_kind>,
    convention: MaybeUninit<stackmap_llvm_convention>,
    /// Yours to choose, and the runtime hands it back. For a call, a poll or a throw, zero is none.
    id: u64,
    /// What a call calls, or the function that a patchable site calls until it is patched. If that
    /// has none, it calls the miss handler.
    target: LLVMValueRef,
    /// For a call through a pointer, the function type of `target`.
    signature: LLVMTypeRef,
    /// A guard's `i1`.
    condition: LLVMValueRef,
    arguments: *const LLVMValueRef,
    argument_count: usize,
    /// The result type of a patchable site. Null is its target's, or `void`.
    returns: LLVMTypeRef,
    holds: MaybeUninit<stackmap_llvm_holds>,
    holds_count: u32,
    /// Values that the VM can read at the site. They do not let it deoptimize.
    live: *const LLVMValueRef,
    live_count: usize,
    /// Deoptimization state, as one unnamed frame. Unless it is null the site has state, even with
    /// no values. A function with such state is never inlined.
    state: *const LLVMValueRef,
    state_count: usize,
    /// Deoptimization state that allows inlining, outermost first.
    frames: *const stackmap_llvm_frame,
    frame_count: usize,
    /// A landing pad, which makes the site an `invoke`. That ends the builder's block, and leaves
    /// the builder in a new one.
    unwinds_to: LLVMBasicBlockRef,
}

type Started<'m> = SiteBuilder<'m, 'static>;

impl stackmap_llvm_site {
    /// # Safety
    /// Its pointers are as the header says, and its handles as `handles` needs.
    unsafe fn describe<'m>(&self, emitter: Emitter<'m, 'static>) -> Result<Started<'m>> {
        let kind = Mirror::to_rust(self.kind, "kind")?;
        self.check_operands(kind)?;
        // SAFETY: the caller's promise.
        let mut site = unsafe { self.with_values(self.start(kind, emitter)?) }?;
        if self.id != 0 {
            site = site.id(self.id);
        }
        if let Some(holds) = self.holds()? {
            site = site.holds(holds);
        }
        if let Some(convention) = Mirror::to_rust(self.convention, "convention")? {
            site = site.convention(convention);
        }
        // SAFETY: the caller's promise.
        unsafe {
            if !self.target.is_null() && !is_call(kind) {
                site = site.target(handles::function(self.target, "target")?);
            }
            if !self.returns.is_null() && !handles::is_void(self.returns) {
                site = site.returns(handles::data_type(self.returns, "returns")?);
            }
            if let Some(landing_pad) = BasicBlock::new(self.unwinds_to) {
                site = site.unwinds_to(landing_pad);
            }
        }
        Ok(site)
    }

    /// The emitter refuses the other fields that a kind has no use for.
    fn check_operands(&self, kind: stackmap_llvm_site_kind) -> Result<()> {
        if !self.signature.is_null() && kind != STACKMAP_LLVM_CALL {
            return Err(bad_argument("only a `STACKMAP_LLVM_CALL` has a `signature`"));
        }
        if !self.condition.is_null() && kind != STACKMAP_LLVM_GUARD {
            return Err(bad_argument("only a `STACKMAP_LLVM_GUARD` has a `condition`"));
        }
        Ok(())
    }

    /// # Safety
    /// As [`Self::describe`].
    unsafe fn start<'m>(
        &self,
        kind: stackmap_llvm_site_kind,
        emitter: Emitter<'m, 'static>,
    ) -> Result<Started<'m>> {
        // SAFETY: the caller's promise.
        Ok(unsafe {
            match kind {
                STACKMAP_LLVM_STACKMAP => emitter.stackmap(self.id),
                STACKMAP_LLVM_PATCHPOINT => emitter.patchpoint(self.id),
                STACKMAP_LLVM_COLLECTING_SITE => emitter.collecting_site(self.id),
                STACKMAP_LLVM_CALL if self.signature.is_null() => {
                    emitter.call(handles::function(self.target, "target")?)
                }
                STACKMAP_LLVM_CALL => {
                    let callee = handles::value(self.target, "target")?.try_into();
                    let callee = callee.map_err(|()| bad_argument("`target` is not a pointer"))?;
                    emitter.indirect_call(handles::signature(self.signature)?, callee)
                }
                STACKMAP_LLVM_LEAF_CALL => {
                    emitter.leaf_call(handles::function(self.target, "target")?)
                }
                STACKMAP_LLVM_GUARD => {
                    let holds = handles::value(self.condition, "condition")?.try_into();
                    let holds = holds.map_err(|()| bad_argument("`condition` is not an `i1`"))?;
                    emitter.guard(self.id, holds)
                }
                STACKMAP_LLVM_DEOPTIMIZE => emitter.deoptimize(self.id),
                STACKMAP_LLVM_INVALIDATION_POINT => emitter.invalidation_point(self.id),
                STACKMAP_LLVM_POLL => emitter.poll(),
                STACKMAP_LLVM_THROW => {
                    match handles::values(self.arguments, self.argument_count, "arguments")?[..] {
                        [BasicValueEnum::PointerValue(thrown)] => emitter.throw(thrown)?,
                        _ => return Err(bad_argument("a throw's `arguments` are one reference")),
                    }
                }
            }
        })
    }

    /// # Safety
    /// As [`Self::describe`].
    unsafe fn with_values<'m>(&self, mut site: Started<'m>) -> Result<Started<'m>> {
        // SAFETY: the caller's promise.
        unsafe {
            site =
                site.arguments(&handles::values(self.arguments, self.argument_count, "arguments")?);
            if self.live_count != 0 {
                site = site.live(&handles::values(self.live, self.live_count, "live")?);
            }
            if self.state_count != 0 || !self.state.is_null() {
                site = site.state(&handles::values(self.state, self.state_count, "state")?);
            }
            for frame in array(self.frames, self.frame_count, "frames")? {
                let values = handles::values(frame.values, frame.value_count, "frames[].values")?;
                site = site.frame(frame.name, &values);
            }
        }
        Ok(site)
    }

    fn holds(&self) -> Result<Option<Holds>> {
        let count = self.holds_count;
        let too_many = || bad_argument(format_args!("`holds_count` is {count}, over 255 cases"));
        let cases = || u8::try_from(count).map_err(|_| too_many());
        Ok(Some(match Mirror::to_rust(self.holds, "holds")? {
            STACKMAP_LLVM_HOLDS_DEFAULT if count == 0 => return Ok(None),
            STACKMAP_LLVM_HOLDS_DEFAULT => return Err(bad_argument("`holds_count` needs `holds`")),
            STACKMAP_LLVM_HOLDS_LOADS => Holds::loads(cases()?),
            STACKMAP_LLVM_HOLDS_STORES => Holds::stores(cases()?),
            STACKMAP_LLVM_HOLDS_TRANSITIONS => Holds::transitions(cases()?),
            STACKMAP_LLVM_HOLDS_METHOD_CALLS => Holds::method_calls(cases()?),
            STACKMAP_LLVM_HOLDS_BYTES => Holds::bytes(count),
        }))
    }
}

fn is_call(kind: stackmap_llvm_site_kind) -> bool {
    matches!(kind, STACKMAP_LLVM_CALL | STACKMAP_LLVM_LEAF_CALL)
}

/// Adds a site at the builder's position, and gives its call, whose value is the result. A site
/// that may collect gives its function the collector.
///
/// After an error the function is as it was. What depends on the rest of it is checked when the
/// module is compiled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_llvm_emitter_build(
    emitter: Option<&stackmap_llvm_emitter>,
    builder: LLVMBuilderRef,
    site: *const stackmap_llvm_site,
    call: Option<&mut MaybeUninit<LLVMValueRef>>,
) -> stackmap_llvm_error_kind {
    // SAFETY: the caller passes a builder and such a struct, whose fields may be zero.
    entry(|| unsafe {
        required!(emitter, call);
        let builder = handles::builder(builder)?;
        let site = read_sized(site, "site")?.describe(emitter.get())?;
        call.write(site.build(&builder)?.as_value_ref());
        Ok(())
    })
}
