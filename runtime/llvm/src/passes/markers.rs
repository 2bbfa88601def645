//! Calls that stand in for casts while LLVM must not see them.

use rustc_hash::FxHashMap;

use crate::contract::{self, private};
use crate::ir::{Builder, CallPlan, Draft, Function, Key, Module, Type, Value};

/// What the optimiser may do with a hidden cast.
#[derive(Clone, Copy)]
pub(crate) enum Freedom {
    /// Merge and move it anywhere but across a call that may collect.
    BetweenCalls,
    /// Nothing, since polls may later be placed anywhere.
    None,
}

impl Freedom {
    /// Its `memory` attribute. A call that may collect writes the memory that IR cannot name.
    fn memory(self) -> u64 {
        const READS_HIDDEN: u64 = 0b01_00;
        const WRITES_HIDDEN: u64 = 0b10_00;
        match self {
            Self::BetweenCalls => READS_HIDDEN,
            Self::None => READS_HIDDEN | WRITES_HIDDEN,
        }
    }
}

pub(crate) struct Markers<'m> {
    module: Module<'m>,
    freedom: Freedom,
    by_signature: FxHashMap<Type<'m>, Function<'m>>,
}

impl<'m> Markers<'m> {
    pub(crate) fn new(module: Module<'m>, freedom: Freedom) -> Self {
        Self { module, freedom, by_signature: FxHashMap::default() }
    }

    pub(crate) fn any_made(&self) -> bool {
        !self.by_signature.is_empty()
    }

    /// Adds a call that [`reveal`] turns into a conversion of `value`.
    pub(crate) fn cast(
        &mut self,
        builder: &Builder<'m>,
        value: Value<'m>,
        to: Type<'m>,
    ) -> Value<'m> {
        let signature = to.function(&[value.ty()]);
        let marker = *self.by_signature.entry(signature).or_insert_with(|| {
            let marker = self.module.add_function("stackmap.cast", signature);
            let attributes = marker.attributes();
            for promise in ["nounwind", "willreturn", "nosync", "nofree", "nocallback"] {
                attributes.add(Key::Known(promise));
            }
            attributes.set_number(Key::Known("memory"), self.freedom.memory());
            attributes.add(contract::LEAF);
            attributes.add(private::CAST);
            marker
        });
        builder.call(&CallPlan::to(marker, vec![value])).value()
    }
}

/// Puts back every cast that a marker stands for.
pub(crate) fn reveal(draft: &Draft<'_>) {
    let functions = draft.module().functions().into_iter();
    for marker in functions.filter(|function| function.attributes().has(private::CAST)) {
        for call in marker.users().into_iter().filter_map(Value::as_call) {
            let cast = Builder::before(*call).convert(call.operand(0), call.ty());
            // Only unreachable code can convert its own result.
            if cast != call.value() {
                call.replace_uses_with(cast);
            }
            draft.retire(*call);
        }
    }
}
