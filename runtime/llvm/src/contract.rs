//! How IR spells each kind of site. docs/emitting.md gives the same contract to front ends.

use std::ffi::CStr;
use std::sync::LazyLock;

use crate::Error;
use crate::check::Facts;
use crate::ir::{Attributes, Builder, Call, CallPlan, Function, Key, Keys, Module, Shape, Value};

pub(crate) const COLLECTOR: &CStr = c"statepoint-example";
/// LLVM treats this collector as it does [`COLLECTOR`].
pub(crate) const COLLECTOR_ALIAS: &str = "coreclr";
pub(crate) const POLL: &str = "stackmap.poll";
pub(crate) const INVALIDATION_POINT: &str = "stackmap.invalidation_point";
/// The personality of a function whose landing pads take thrown references.
pub(crate) const PERSONALITY: &str = "stackmap.personality";
pub(crate) const DEOPT: &str = "deopt";
pub(crate) const GC_LIVE: &str = "gc-live";
pub(crate) const TRANSITION: &str = "gc-transition";
/// Metadata on a `ptrtoint`: the value is no pointer.
pub(crate) const PAYLOAD: &str = "stackmap.payload";
/// The local symbol that LLVM puts at the start of the module's stack-map table.
pub(crate) const STACK_MAPS: &str = "__LLVM_StackMaps";

pub(crate) const ID: Key = Key::Text("statepoint-id");
pub(crate) const PATCH_BYTES: Key = Key::Text("statepoint-num-patch-bytes");
pub(crate) const LEAF: Key = Key::Text("gc-leaf-function");
pub(crate) const MISS: Key = Key::Text("stackmap-miss");
pub(crate) const RUNTIME: Key = Key::Text("stackmap-runtime");
pub(crate) const LIVE_VALUES: Key = Key::Text("stackmap-live-values");

/// The operand of a statepoint or patchpoint that holds its callee.
pub(crate) const CALLEE: usize = 2;

/// The ID that LLVM gives a statepoint that has none.
pub(crate) const DEFAULT_ID: u64 = 0xABCD_EF00;

/// The most arguments, live values or references at one site. LLVM's own limit on a machine
/// instruction's operands is unchecked, and this stays well inside it.
pub(crate) const MAX_VALUES: usize = 4096;
/// The widest vector of references that a statepoint's record can describe.
pub(crate) const MAX_LANES: u32 = 32;
pub(crate) const MAX_SITE_BYTES: u32 = 65_536;
/// The longest name of a runtime function that the site table can hold.
pub(crate) const MAX_NAME_BYTES: usize = u16::MAX as usize;
/// With the stack, frame, base and scratch registers taken, x86-64 has this many left.
pub(crate) const MAX_ANYREG_ARGUMENTS: usize = 12;

/// What passes leave in the IR for later passes. None of it may come from a front end.
pub(crate) mod private {
    use crate::ir::Key;

    /// On a site: its index in [`TARGETS`].
    pub(crate) const TARGET: Key = Key::Text("stackmap-target");
    /// On a lowered site: the code of its role.
    pub(crate) const ROLE: Key = Key::Text("stackmap-role");
    /// On a site: its state starts with a frame header.
    pub(crate) const FRAMED: Key = Key::Text("stackmap-framed");
    /// On a call: it is a runtime call, though its callee is not marked.
    pub(crate) const NATIVE: Key = Key::Text("stackmap-native");
    /// On a poll: nothing may be thrown there.
    pub(crate) const DEFERS_INTERRUPTS: Key = Key::Text("stackmap-defers-interrupts");
    /// On a poll: it has no state, and is in a loop with no invalidation point.
    pub(crate) const UNGUARDED: Key = Key::Text("stackmap-unguarded");
    pub(crate) const ON_CALLS: [Key; 6] =
        [TARGET, ROLE, FRAMED, NATIVE, DEFERS_INTERRUPTS, UNGUARDED];

    /// On a declaration: a call to it stands for a cast.
    pub(crate) const CAST: Key = Key::Text("stackmap-cast");
    /// On a function: it is internal, but is hidden from the optimiser as something else.
    pub(crate) const LOCAL: Key = Key::Text("stackmap-local");

    pub(crate) const TARGETS: &str = "stackmap.targets";
    /// The two words by which stack checks find their limit.
    pub(crate) const STACK_LIMIT: &str = "stackmap.stack_limit";
    /// A call to this stands, while the optimiser runs, for a poll or check that is added later.
    pub(crate) const MAY_THROW: &str = "stackmap.may_throw";
    /// The same, on a back edge. It becomes a poll.
    pub(crate) const LATER_POLL: &str = "stackmap.later_poll";
    /// A call to this keeps a GC alloca whole while the optimiser runs.
    pub(crate) const PIN: &str = "stackmap.pin";
}

/// What a call is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Stackmap,
    Patchpoint,
    /// A `gc.statepoint` intrinsic.
    Statepoint,
    Guard,
    InvalidationPoint,
    Poll,
    Runtime,
    /// A collecting site: a call with patch bytes.
    Patchable,
    /// Any other call that may collect.
    Ordinary,
    /// A call that never collects, which includes assembly and other intrinsics.
    Leaf,
}

impl Class {
    pub(crate) fn of(call: Call<'_>) -> Self {
        let callee = call.called_function();
        match callee {
            Some(intrinsic) if intrinsic.intrinsic_id() != 0 => Self::of_intrinsic(intrinsic),
            Some(marker) if marker.is_named(POLL) => Self::Poll,
            Some(marker) if marker.is_named(INVALIDATION_POINT) => Self::InvalidationPoint,
            Some(function) if function.attributes().has(RUNTIME) => Self::Runtime,
            None if call.callee().is_inline_asm() => Self::Leaf,
            Some(_) if call.attributes().has(private::NATIVE) => Self::Runtime,
            _ if patch_bytes(call).is_some_and(|bytes| bytes > 0) => Self::Patchable,
            _ if has_attribute(call, LEAF) => Self::Leaf,
            _ => Self::Ordinary,
        }
    }

    fn of_intrinsic(intrinsic: Function<'_>) -> Self {
        static SITES: LazyLock<[(Option<u32>, Class); 5]> = LazyLock::new(|| {
            [
                ("llvm.experimental.stackmap", Class::Stackmap),
                ("llvm.experimental.patchpoint", Class::Patchpoint),
                ("llvm.experimental.patchpoint.void", Class::Patchpoint),
                ("llvm.experimental.gc.statepoint", Class::Statepoint),
                ("llvm.experimental.deoptimize", Class::Guard),
            ]
            .map(|(name, class)| (Module::intrinsic_id(name), class))
        });
        let id = Some(intrinsic.intrinsic_id());
        SITES.iter().find(|site| site.0 == id).map_or(Self::Leaf, |site| site.1)
    }

    /// Whether such a call becomes a statepoint in a function that has the collector.
    pub(crate) fn collects(self) -> bool {
        matches!(self, Self::Guard | Self::Poll | Self::Runtime | Self::Patchable | Self::Ordinary)
    }

    /// Whether such a call may lead back into managed code.
    pub(crate) fn may_reenter(self) -> bool {
        matches!(self, Self::Ordinary | Self::Patchable | Self::Patchpoint | Self::Runtime)
    }

    /// Whether the ID and size are the first two arguments, and not attributes.
    pub(crate) fn has_header(self) -> bool {
        matches!(self, Self::Stackmap | Self::Patchpoint | Self::Statepoint)
    }
}

/// Whether the call or its callee has this attribute.
pub(crate) fn has_attribute(call: Call<'_>, key: Key) -> bool {
    call.attributes().has(key) || call.called_function().is_some_and(|f| f.attributes().has(key))
}

/// Whether this is `setjmp` or the like.
pub(crate) fn returns_twice(call: Call<'_>) -> bool {
    static KEYS: LazyLock<Keys> = LazyLock::new(|| Keys::new([Key::Known("returns_twice")]));
    let has_it = |attributes: Attributes<'_>| attributes.among(&KEYS).next().is_some();
    has_it(call.attributes())
        || call.called_function().is_some_and(|callee| has_it(callee.attributes()))
        || call.callee().is_named("llvm.eh.sjlj.setjmp")
}

/// Adds a request for the object that `pointer` is derived from, which the statepoint pass answers.
pub(crate) fn base_of<'m>(
    module: Module<'m>,
    builder: &Builder<'m>,
    pointer: Value<'m>,
) -> Value<'m> {
    let types = [pointer.ty(), pointer.ty()];
    let intrinsic = module.intrinsic("llvm.experimental.gc.get.pointer.base", &types);
    builder.call(&CallPlan::to(intrinsic, vec![pointer])).value()
}

pub(crate) fn number_in(call: Call<'_>, key: Key) -> Option<u64> {
    parse_number(call.attributes().text(key)?)
}

pub(crate) fn parse_number(text: &str) -> Option<u64> {
    // Rust accepts a sign that LLVM does not.
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

pub(crate) fn patch_bytes(call: Call<'_>) -> Option<u64> {
    number_in(call, PATCH_BYTES)
}

pub(crate) fn site_id(call: Call<'_>) -> Option<u64> {
    if Class::of(call).has_header() { call.operand(0).as_integer() } else { number_in(call, ID) }
}

/// Names the site and function in an error about `call`.
pub(crate) fn blame(error: Error, function: Function<'_>, call: Call<'_>) -> Error {
    error.at_site(site_id(call)).in_function(function.name())
}

/// Whether the runtime may deoptimize the frame at this call.
pub(crate) fn has_state(call: Call<'_>) -> bool {
    Facts::of(call).has_state()
}

/// The arguments of a stackmap, patchpoint or statepoint. The verifier has checked that the fixed
/// ones are there and are constants.
pub(crate) struct Operands<'m> {
    pub(crate) size: u32,
    pub(crate) target: Option<Value<'m>>,
    /// The position of the first of `arguments` among all of the intrinsic's.
    pub(crate) first_argument: usize,
    pub(crate) arguments: Vec<Value<'m>>,
    pub(crate) live: Vec<Value<'m>>,
}

impl<'m> Operands<'m> {
    /// Gives nothing if the call claims more arguments than it has.
    pub(crate) fn of(call: Call<'m>, class: Class) -> Option<Self> {
        let all = call.arguments();
        let number = |index: usize| all.get(index)?.as_integer();
        let (first_argument, count) = match class {
            Class::Stackmap => (2, 0),
            Class::Patchpoint => (4, number(3)?),
            _ => (5, number(3)?),
        };
        let (arguments, rest) = all.get(first_argument..)?.split_at_checked(count as usize)?;
        let live = match class {
            Class::Statepoint => call.bundle(DEOPT).unwrap_or_default(),
            _ => rest.to_vec(),
        };
        let target = (class != Class::Stackmap).then(|| all[2]).filter(|target| !target.is_null());
        let size = number(1)? as u32;
        let arguments = arguments.to_vec();
        Some(Self { size, target, first_argument, arguments, live })
    }
}

/// Deoptimization state that is split into frames.
pub(crate) mod frames {
    use super::{Shape, Value};

    const MARK: u64 = 0xDE0F;

    pub(crate) fn header(frame: u32, value_count: u16) -> u64 {
        MARK << 48 | u64::from(value_count) << 32 | u64::from(frame)
    }

    /// The number of values in the frame that this header starts.
    fn value_count(header: Value<'_>) -> Option<usize> {
        let bits = header.as_integer().filter(|_| header.ty().shape() == Shape::Integer(64))?;
        (bits >> 48 == MARK).then_some(usize::from((bits >> 32) as u16))
    }

    pub(crate) fn has_header(state: &[Value<'_>]) -> bool {
        state.first().is_some_and(|&first| value_count(first).is_some())
    }

    /// The positions of the headers, if their counts lead exactly to the end.
    pub(crate) fn starts(state: &[Value<'_>]) -> Option<Vec<usize>> {
        let mut starts = Vec::new();
        let mut position = 0;
        while position != state.len() {
            starts.push(position);
            position += 1 + value_count(*state.get(position)?)?;
        }
        Some(starts)
    }
}
