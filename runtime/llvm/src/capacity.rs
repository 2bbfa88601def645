//! How many bytes a site needs for what it should hold.

use crate::Target;

/// Bytes of code, as the runtime encodes it.
struct Costs {
    /// The smallest site that the runtime can prepare.
    minimum: u32,
    call: u32,
    /// Paid once by a site that holds loads or stores.
    access_site: u32,
    access_case: u32,
    /// Added to a store that also changes the shape.
    transition: u32,
    /// Paid once by a site that holds method calls.
    method_site: u32,
    method_case: u32,
}

const X86_64: Costs = Costs {
    minimum: 12,
    call: 18,
    access_site: 9,
    access_case: 19,
    transition: 10,
    method_site: 7,
    method_case: 25,
};

const AARCH64: Costs = Costs {
    minimum: 16,
    call: 28,
    access_site: 12,
    access_case: 36,
    transition: 16,
    method_site: 12,
    method_case: 52,
};

fn costs(target: Target) -> &'static Costs {
    match target {
        Target::X86_64 => &X86_64,
        Target::Aarch64 => &AARCH64,
    }
}

/// The fewest bytes in a site that must reach a target or the miss handler.
pub(crate) fn minimum(target: Target) -> u32 {
    costs(target).minimum
}

/// What a site should have room for. Cases beyond that still work, from slower stubs.
///
/// A guard here tests a 32-bit shape at the start of an object, and a field is an integer or a
/// reference in its first 128 bytes. The runtime's `Case::bytes_for` sizes any other case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holds(Contents);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Contents {
    Call,
    Loads(u8),
    Stores(u8),
    Transitions(u8),
    MethodCalls(u8),
    Bytes(u32),
}

impl Holds {
    /// A call that can be pointed at any address.
    pub const fn call() -> Self {
        Self(Contents::Call)
    }

    /// This many guarded loads.
    pub const fn loads(cases: u8) -> Self {
        Self(Contents::Loads(cases))
    }

    /// This many guarded stores.
    pub const fn stores(cases: u8) -> Self {
        Self(Contents::Stores(cases))
    }

    /// This many guarded stores that also change the object's shape.
    pub const fn transitions(cases: u8) -> Self {
        Self(Contents::Transitions(cases))
    }

    /// This many guarded calls.
    pub const fn method_calls(cases: u8) -> Self {
        Self(Contents::MethodCalls(cases))
    }

    /// This many bytes, rounded up to whole instructions.
    pub const fn bytes(count: u32) -> Self {
        Self(Contents::Bytes(count))
    }

    /// The bytes that a site reserves for this on `target`.
    pub fn size(self, target: Target) -> u32 {
        let costs = costs(target);
        let site =
            |once: u32, each: u32, cases: u8| (once + each * u32::from(cases)).max(costs.minimum);
        match self.0 {
            Contents::Call => costs.call,
            Contents::Loads(cases) | Contents::Stores(cases) => {
                site(costs.access_site, costs.access_case, cases)
            }
            Contents::Transitions(cases) => {
                site(costs.access_site, costs.access_case + costs.transition, cases)
            }
            Contents::MethodCalls(cases) => site(costs.method_site, costs.method_case, cases),
            Contents::Bytes(count) => {
                count.checked_next_multiple_of(target.instruction_alignment()).unwrap_or(count)
            }
        }
    }
}
