//! Gives a function a version that takes a base and an offset for some of its pointers.

use std::collections::BTreeSet;

use crate::contract;
use crate::ir::{Builder, Call, CallPlan, Draft, Function, Linkage, Module, Value};
use crate::passes::collector::inherit_passing;
use crate::passes::raw;
use crate::values::{REFERENCE_SPACE, is_reference};

pub(super) struct Version<'m> {
    function: Function<'m>,
    /// The parameters that it ignores. A base and an offset for each follow all the others.
    indices: BTreeSet<usize>,
}

impl<'m> Version<'m> {
    /// Moves the body to the new version. The original keeps its name and signature, and calls that.
    pub(super) fn of(
        draft: &'m Draft<'_>,
        original: Function<'m>,
        indices: BTreeSet<usize>,
    ) -> Self {
        let module = draft.module();
        let mut types: Vec<_> = original.parameters().map(Value::ty).collect();
        let original_count = types.len();
        for _ in &indices {
            types.extend([module.pointer_in(REFERENCE_SPACE), module.i64(0).ty()]);
        }
        let name = format!("{}.interior", original.name().replace('\0', ""));
        let function = module.add_function(&name, original.result_type().function(&types));
        function.take_body_of(original);
        function.set_linkage(Linkage::LLVMInternalLinkage);
        function.set_collector(contract::COLLECTOR);

        let parameters: Vec<_> = function.parameters().collect();
        let builder = Builder::before(function.entry().first_ordinary());
        for (&index, pair) in indices.iter().zip(parameters[original_count..].chunks(2)) {
            let derived = builder.offset(pair[0], pair[1]);
            let parameter = parameters[index];
            parameter.replace_uses_with(builder.convert(derived, parameter.ty()));
        }
        raw::shorten(draft, function, Builder::convert);

        let version = Self { function, indices };
        let builder = Builder::at_end(original, original.append_block(c""));
        let call = builder.call(&version.plan(module, &builder, original.parameters().collect()));
        inherit_passing(call);
        builder.return_result(call);
        version
    }

    /// Replaces a call to the original.
    pub(super) fn take_over(&self, draft: &'m Draft<'_>, call: Call<'m>) {
        let mut plan = self.plan(draft.module(), &Builder::before(*call), call.arguments());
        plan.bundles = call.bundles();
        draft.substitute(call, plan, 0);
    }

    fn plan(
        &self,
        module: Module<'m>,
        builder: &Builder<'m>,
        mut arguments: Vec<Value<'m>>,
    ) -> CallPlan<'m> {
        for &index in &self.indices {
            let pointer = arguments[index];
            arguments[index] = pointer.ty().zero();
            arguments.extend(base_and_offset(module, builder, pointer));
        }
        CallPlan::to(self.function, arguments)
    }
}

fn base_and_offset<'m>(
    module: Module<'m>,
    builder: &Builder<'m>,
    pointer: Value<'m>,
) -> [Value<'m>; 2] {
    let cast = pointer.as_instruction().filter(|&each| raw::is_raw_cast(each));
    let pointer = cast.map_or(pointer, |cast| cast.operand(0));
    if is_reference(pointer.ty()) {
        let base = contract::base_of(module, builder, pointer);
        return [base, builder.distance(base, pointer)];
    }
    // A pointer into no object is at a fixed distance from null, which never moves.
    [module.pointer_in(REFERENCE_SPACE).zero(), builder.convert(pointer, pointer.ty().words())]
}
