//! Keeps the base of an interior pointer that passes from one function to another.
//!
//! LLVM takes every parameter and every call's result for an object's own address. So a function
//! that is given an interior pointer, and holds it across a collection, gets a version that takes
//! the base and the offset. The same goes for a plain pointer that was cast from a reference. A
//! result that points into an argument is derived from that again.

mod versions;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::SPECIAL_PASSING;
use super::raw::is_raw_cast;
use crate::analysis::derived::{carries_pointer, moves_reference};
use crate::analysis::liveness::Liveness;
use crate::analysis::tags::{beyond_tags, is_tag};
use crate::analysis::{callers, spread, values};
use crate::contract::{Class, blame};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{
    Builder, Call, Draft, Function, Instruction, Layout, Linkage, Module, Opcode, Shape, Type,
    Value,
};
use crate::values::{REFERENCE_SPACE, holds_references};
use versions::Version;

/// The offsets that leave their object's own address, and do not just add or remove a tag.
fn offsets_inside<'m>(layout: &Layout, function: Function<'m>) -> FxHashSet<Value<'m>> {
    let is_offset =
        |&each: &Instruction<'m>| moves_reference(each) && !each.operand(0).is_constant();
    let (mut inside, mut tags) = (FxHashSet::default(), FxHashMap::default());
    for offset in function.instructions().filter(is_offset) {
        match layout.constant_offset(offset).filter(|&bytes| is_tag(bytes)) {
            Some(tag) => _ = tags.insert(offset.value(), tag),
            None => _ = inside.insert(offset.value()),
        }
    }
    let carries = |user: &Value<'m>| user.as_instruction().is_some_and(carries_field);
    inside.extend(beyond_tags(&tags, |pointer| pointer.users().into_iter().filter(carries)));
    inside
}

fn interior_pointers<'m>(
    layout: &Layout,
    function: Function<'m>,
    parameters: impl IntoIterator<Item = Value<'m>>,
) -> FxHashSet<Value<'m>> {
    let casts = function.instructions().filter(|&each| is_raw_cast(each)).map(Instruction::value);
    let sources = offsets_inside(layout, function).into_iter().chain(casts).chain(parameters);
    spread(sources, carries_pointer)
}

fn is_pointer(ty: Type<'_>) -> bool {
    matches!(ty.shape(), Shape::Pointer(_))
}

fn holds_pointers(ty: Type<'_>) -> bool {
    is_pointer(ty) || holds_references(ty)
}

fn untracked(message: String) -> Error {
    Error::new(ErrorKind::UntrackedReference, message)
}

/// The function of this module that a call is sure to run.
fn known_callee(call: Call<'_>) -> Option<Function<'_>> {
    let is_replaceable = |callee: Function<'_>| {
        matches!(callee.linkage(), Linkage::LLVMWeakAnyLinkage | Linkage::LLVMLinkOnceAnyLinkage)
    };
    let callee = call.called_function().filter(|callee| !callee.is_declaration())?;
    (callee.content_type() == call.signature() && !is_replaceable(callee)).then_some(callee)
}

/// Whether a collection in this function, or in what it calls, could find `pointer` as a root.
fn may_become_root<'m>(function: Function<'m>, pointer: Value<'m>) -> bool {
    if function.collector().is_none() {
        return false;
    }
    let collects = |call: Call<'_>| Class::of(call).collects();
    let carriers = spread([pointer], |user| carries_field(user) && holds_pointers(user.ty()));
    let mut calls = carriers.iter().flat_map(|each| each.users()).filter_map(Value::as_call);
    if calls.any(|call| collects(call) || call.has_bundles()) {
        return true;
    }
    let ordered = values(function).filter(|value| carriers.contains(value)).collect();
    !Liveness::of(function, ordered).crossings(collects).each.is_empty()
}

/// Where the references that a function returns come from.
#[derive(Clone, Default)]
struct Returned {
    parameters: Vec<usize>,
    has_other_origins: bool,
    /// Whether the function itself makes an interior pointer of one.
    is_interior: bool,
}

impl Returned {
    /// `baseless` are the results of calls that are interior pointers into unknown objects.
    fn by<'m>(layout: &Layout, function: Function<'m>, baseless: &FxHashSet<Value<'m>>) -> Self {
        let returns = function.instructions().filter(|each| each.opcode() == Opcode::LLVMRet);
        let mut pending: Vec<_> = returns.flat_map(Instruction::operands).collect();
        let mut seen = FxHashSet::default();
        let mut returned = Self::default();
        let inside = offsets_inside(layout, function);
        while let Some(value) = pending.pop() {
            let is_new = seen.insert(value);
            if !holds_references(value.ty()) || !is_new {
                continue;
            }
            returned.is_interior |= baseless.contains(&value);
            if let Some(carrier) = value.as_instruction().filter(|&each| carries_field(each)) {
                returned.is_interior |= inside.contains(&value);
                pending.extend(carrier.operands());
            } else if let Some(index) = function.parameters().position(|each| each == value) {
                returned.parameters.push(index);
            } else {
                returned.has_other_origins = true;
            }
        }
        returned
    }

    /// The argument that a call's result is sure to point into.
    fn base<'m>(&self, call: Call<'m>) -> Option<Value<'m>> {
        let &[index] = &self.parameters[..] else { return None };
        let base = call.operand(index);
        let is_usable = is_single(base) && is_single(call.value()) && !call.is_must_tail();
        (is_usable && !self.has_other_origins).then_some(base)
    }
}

fn is_single(value: Value<'_>) -> bool {
    value.ty().shape() == Shape::Pointer(REFERENCE_SPACE)
}

/// Functions without the collector still have their aggregates whole.
fn carries_field(instruction: Instruction<'_>) -> bool {
    carries_pointer(instruction) || instruction.opcode() == Opcode::LLVMExtractValue
}

/// Gives the pointer, derived from `base`, that now stands for the call's result.
fn rebase<'m>(call: Call<'m>, base: Value<'m>) -> Value<'m> {
    let users: Vec<_> = call.users().into_iter().filter_map(Value::as_instruction).collect();
    let builder = Builder::before(call.first_after());
    let derived = builder.offset(base, builder.distance(base, call.value()));
    for user in users {
        user.replace_operand(call.value(), derived);
    }
    derived
}

/// Follows interior pointers through the module's calls until nothing more is learnt.
struct Search<'m, 'a> {
    module: Module<'m>,
    layout: &'a Layout,
    pending: Vec<Function<'m>>,
    /// The parameters that need a base, and the calls that pass interior pointers for them.
    parameters: FxHashMap<Function<'m>, BTreeSet<usize>>,
    calls: FxHashSet<Call<'m>>,
    /// Calls whose results are interior pointers, with and without a known base.
    rebased: FxHashSet<Call<'m>>,
    baseless: FxHashSet<Value<'m>>,
    returned: FxHashMap<Function<'m>, Returned>,
    may_become_root: FxHashMap<Value<'m>, bool>,
}

impl<'m, 'a> Search<'m, 'a> {
    fn run(module: Module<'m>, layout: &'a Layout) -> Result<Self> {
        let mut search = Self {
            module,
            layout,
            pending: module.definitions().collect(),
            parameters: FxHashMap::default(),
            calls: FxHashSet::default(),
            rebased: FxHashSet::default(),
            baseless: FxHashSet::default(),
            returned: FxHashMap::default(),
            may_become_root: FxHashMap::default(),
        };
        while let Some(function) = search.pending.pop() {
            search.examine(function)?;
        }
        Ok(search)
    }

    fn examine(&mut self, caller: Function<'m>) -> Result<()> {
        let mut calls = caller.calls();
        calls.retain(|&call| matches!(Class::of(call), Class::Ordinary | Class::Leaf));
        calls.retain(|call| call.called_function().is_none_or(|callee| !callee.is_declaration()));
        calls.retain(|call| call.signature().parts().into_iter().any(holds_pointers));
        if calls.is_empty() {
            return Ok(());
        }
        let own = self.parameters.get(&caller).into_iter().flatten();
        let own = own.filter_map(|&index| caller.parameters().nth(index));
        let mut interior = interior_pointers(self.layout, caller, own);
        let mut has_learnt = false;
        for call in calls {
            let blamed = |error| blame(error, caller, call);
            let arguments = call.arguments().into_iter().enumerate();
            let inside: Vec<_> =
                arguments.filter(|(_, each)| interior.contains(each)).map(|(i, _)| i).collect();
            if caller.collector().is_some() && Class::of(call) == Class::Ordinary {
                inside.iter().try_for_each(|&index| self.pass(call, index)).map_err(blamed)?;
            }
            if let Some(result) = self.receive(call, &inside).map_err(blamed)? {
                interior.insert(result);
                has_learnt = true;
            }
        }
        if has_learnt {
            self.returned.remove(&caller);
            self.pending.extend(callers(caller));
            self.pending.push(caller);
        }
        Ok(())
    }

    /// Gives the call's result, if it is news that this is interior. So are the arguments `inside`.
    fn receive(&mut self, call: Call<'m>, inside: &[usize]) -> Result<Option<Value<'m>>> {
        let is_known = self.rebased.contains(&call) || self.baseless.contains(&call.value());
        let Some(callee) = known_callee(call).filter(|_| holds_references(call.ty()) && !is_known)
        else {
            return Ok(None);
        };
        let summarise = || Returned::by(self.layout, callee, &self.baseless);
        let returned = self.returned.entry(callee).or_insert_with(summarise);
        let passes_one_back = returned.parameters.iter().any(|index| inside.contains(index));
        if !returned.is_interior && !passes_one_back {
            return Ok(None);
        }
        if let Some(base) = returned.base(call) {
            self.rebased.insert(call);
            return Ok(Some(rebase(call, base)));
        }
        if may_become_root(call.function(), call.value()) {
            return Err(untracked(format!(
                "`{}` returns a pointer into an object, which would be taken for the object's own \
                 address; return the object, and add the offset here",
                callee.name()
            )));
        }
        self.baseless.insert(call.value());
        Ok(Some(call.value()))
    }

    fn needs_base(&mut self, callee: Function<'m>, index: usize) -> bool {
        let Some(parameter) = callee.parameters().nth(index) else { return false };
        let decide = || may_become_root(callee, parameter);
        *self.may_become_root.entry(parameter).or_insert_with(decide)
    }

    /// Notes that an argument is interior.
    fn pass(&mut self, call: Call<'m>, index: usize) -> Result<()> {
        let mut candidates = possible_callees(self.module, call).into_iter();
        let Some(callee) = candidates.find(|&callee| self.needs_base(callee, index)) else {
            return Ok(());
        };
        let ty = call.operand(index).ty();
        let passing = callee.attributes().of_parameter(index);
        let can_split = known_callee(call) == Some(callee)
            && is_pointer(ty)
            && !SPECIAL_PASSING.into_iter().any(|key| passing.has(key))
            && can_gain_parameters(callee);
        // A plain pointer is no root, and may be to an object that the VM never moves.
        if !can_split && !holds_references(ty) {
            return Ok(());
        }
        if !can_split {
            return Err(untracked(format!(
                "argument {index} points into an object, and `{}` would take it for the object's \
                 own address when it collects; pass the object and the offset",
                callee.name()
            )));
        }
        self.calls.insert(call);
        if self.parameters.entry(callee).or_default().insert(index) {
            self.pending.push(callee);
        }
        Ok(())
    }
}

fn can_gain_parameters(function: Function<'_>) -> bool {
    let has_must_tail = function.calls().into_iter().any(Call::is_must_tail);
    !function.content_type().is_variadic() && !has_must_tail && !function.has_addressed_block()
}

/// The functions of this module that a call might run.
fn possible_callees<'m>(module: Module<'m>, call: Call<'m>) -> Vec<Function<'m>> {
    if let Some(callee) = call.called_function() {
        return Vec::from_iter((!callee.is_declaration()).then_some(callee));
    }
    let has_address_taken = |function: &Function<'m>| {
        let is_call =
            |user: Value<'m>| user.as_call().is_some_and(|c| c.callee() == function.value());
        !function.users().into_iter().all(is_call)
    };
    let suitable = module.definitions().filter(|each| each.content_type() == call.signature());
    suitable.filter(has_address_taken).collect()
}

pub(crate) fn keep_bases(draft: &Draft<'_>, layout: &Layout) -> Result<()> {
    let module = draft.module();
    let mut findings = Search::run(module, layout)?;
    if findings.calls.is_empty() {
        return Ok(());
    }
    // In the module's order, so that the object is the same each time.
    let calls: Vec<_> = module.definitions().flat_map(Function::calls).collect();
    let mut versions = FxHashMap::default();
    for function in module.definitions() {
        if let Some(indices) = findings.parameters.remove(&function) {
            versions.insert(function, Version::of(draft, function, indices));
        }
    }
    for call in calls.into_iter().filter(|call| findings.calls.contains(call)) {
        let callee = call.called_function().expect("it is a direct call");
        versions[&callee].take_over(draft, call);
    }
    Ok(())
}
