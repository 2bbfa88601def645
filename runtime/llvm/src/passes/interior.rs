//! Keeps the base of an interior pointer that passes from one function to another.
//!
//! LLVM takes every parameter and every call's result for an object's own address. So a function
//! that is given an interior pointer, and holds it across a collection, gets a version that takes
//! the base and the offset. A result that points into an argument is derived from that again.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::inherit_passing;
use crate::analysis::derived::{carries_pointer, moves_reference};
use crate::analysis::liveness::Liveness;
use crate::analysis::{spread, values};
use crate::contract::{self, Class, blame};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{
    Builder, Call, CallPlan, Draft, Function, Instruction, Key, Layout, Linkage, Module, Opcode,
    Shape, Value,
};
use crate::values::{REFERENCE_SPACE, WORD, holds_references, is_reference};

/// Whether this leaves its object's own address. A smaller constant only adds or removes a tag.
pub(crate) fn points_inside(layout: &Layout, instruction: Instruction<'_>) -> bool {
    let is_tag = || layout.constant_offset(instruction).is_some_and(|n| n.unsigned_abs() < WORD);
    moves_reference(instruction) && !instruction.operand(0).is_constant() && !is_tag()
}

fn interior_pointers<'m>(
    layout: &Layout,
    function: Function<'m>,
    parameters: impl IntoIterator<Item = Value<'m>>,
) -> FxHashSet<Value<'m>> {
    let offsets = function.instructions().filter(|&each| points_inside(layout, each));
    spread(offsets.map(Instruction::value).chain(parameters), carries_pointer)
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
    let carriers = spread([pointer], carries_pointer);
    let mut calls = carriers.iter().flat_map(|each| each.users()).filter_map(Value::as_call);
    if calls.any(|call| collects(call) || call.has_bundles()) {
        return true;
    }
    let ordered = values(function).filter(|value| carriers.contains(value)).collect();
    !Liveness::of(function, ordered).crossings(collects).each.is_empty()
}

/// What the interior pointers that a function returns point into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Returned {
    Parameter(usize),
    Unknown,
}

fn returned(layout: &Layout, function: Function<'_>) -> Option<Returned> {
    if !holds_references(function.result_type()) {
        return None;
    }
    let returns = function.instructions().filter(|each| each.opcode() == Opcode::LLVMRet);
    let mut pending: Vec<_> = returns.map(|each| each.operand(0)).collect();
    let mut seen = FxHashSet::default();
    let mut origins = Vec::new();
    let mut is_interior = false;
    while let Some(value) = pending.pop() {
        if !holds_references(value.ty()) || !seen.insert(value) {
            continue;
        }
        match value.as_instruction().filter(|&each| carries_pointer(each)) {
            Some(carrier) => {
                is_interior |= points_inside(layout, carrier);
                pending.extend(carrier.operands());
            }
            None => origins.push(value),
        }
    }
    let is_single = function.result_type().shape() == Shape::Pointer(REFERENCE_SPACE);
    let is_origin = |each: Value<'_>| origins == [each] && each.ty() == function.result_type();
    let parameter = function.parameters().position(is_origin).filter(|_| is_single);
    is_interior.then(|| parameter.map_or(Returned::Unknown, Returned::Parameter))
}

/// Makes each interior result a pointer derived from the argument that it points into.
pub(crate) fn rebase_results(module: Module<'_>, layout: &Layout) -> Result<()> {
    let mut pending: Vec<_> = module.definitions().collect();
    let mut done = FxHashSet::default();
    while let Some(callee) = pending.pop() {
        let Some(returned) = returned(layout, callee) else { continue };
        let calls = callee.users().into_iter().filter_map(Value::as_call);
        for call in calls.filter(|&call| known_callee(call) == Some(callee)) {
            if call.is_must_tail() || !done.insert(call) {
                continue;
            }
            let caller = call.function();
            match returned {
                Returned::Parameter(index) => {
                    rebase(call, call.operand(index));
                    pending.push(caller);
                }
                Returned::Unknown if result_may_become_root(call) => {
                    let message = format!(
                        "`{}` returns a pointer into an object, which would be taken for the \
                         object's own address; return the object, and add the offset here",
                        callee.name()
                    );
                    return Err(blame(untracked(message), caller, call));
                }
                Returned::Unknown => {}
            }
        }
    }
    Ok(())
}

fn result_may_become_root(call: Call<'_>) -> bool {
    let is_field = |user: Instruction<'_>| user.opcode() == Opcode::LLVMExtractValue;
    let mut results = spread([call.value()], is_field).into_iter();
    results.any(|result| is_reference(result.ty()) && may_become_root(call.function(), result))
}

fn rebase<'m>(call: Call<'m>, base: Value<'m>) {
    let users: Vec<_> = call.users().into_iter().filter_map(Value::as_instruction).collect();
    let builder = Builder::before(call.first_after());
    let derived = builder.offset(base, builder.distance(base, call.value()));
    for user in users {
        user.replace_operand(call.value(), derived);
    }
}

/// The parameters that need a base, and the calls that pass interior pointers for them.
#[derive(Default)]
struct Findings<'m> {
    parameters: FxHashMap<Function<'m>, BTreeSet<usize>>,
    calls: FxHashSet<Call<'m>>,
    may_become_root: FxHashMap<Value<'m>, bool>,
}

impl<'m> Findings<'m> {
    fn needs_base(&mut self, callee: Function<'m>, index: usize) -> bool {
        let Some(parameter) = callee.parameters().nth(index) else { return false };
        let decide = || !is_reference(parameter.ty()) || may_become_root(callee, parameter);
        callee.collector().is_some()
            && *self.may_become_root.entry(parameter).or_insert_with(decide)
    }

    /// Gives the functions whose own parameters have turned out to be interior.
    fn examine(
        &mut self,
        module: Module<'m>,
        layout: &Layout,
        caller: Function<'m>,
    ) -> Result<Vec<Function<'m>>> {
        let mut calls = caller.calls();
        calls.retain(|&call| Class::of(call) == Class::Ordinary);
        calls.retain(|call| call.arguments().iter().any(|each| holds_references(each.ty())));
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let own = self.parameters.get(&caller).into_iter().flatten();
        let own = own.filter_map(|&index| caller.parameters().nth(index));
        let interior = interior_pointers(layout, caller, own);
        let mut changed = Vec::new();
        for call in calls {
            for (index, argument) in call.arguments().into_iter().enumerate() {
                if interior.contains(&argument) {
                    let callee = self.pass(module, call, index);
                    changed.extend(callee.map_err(|error| blame(error, caller, call))?);
                }
            }
        }
        Ok(changed)
    }

    /// Notes that an argument is interior. Gives the callee if that is news to it.
    fn pass(
        &mut self,
        module: Module<'m>,
        call: Call<'m>,
        index: usize,
    ) -> Result<Option<Function<'m>>> {
        let is_single = call.operand(index).ty().shape() == Shape::Pointer(REFERENCE_SPACE);
        if let Some(callee) =
            known_callee(call).filter(|&each| is_single && can_gain_parameters(each))
        {
            if !self.needs_base(callee, index) {
                return Ok(None);
            }
            self.calls.insert(call);
            let is_news = self.parameters.entry(callee).or_default().insert(index);
            return Ok(is_news.then_some(callee));
        }
        let mut candidates = possible_callees(module, call).into_iter();
        match candidates.find(|&callee| self.needs_base(callee, index)) {
            None => Ok(None),
            Some(callee) => Err(untracked(format!(
                "argument {index} points into an object, and `{}` would take it for the object's \
                 own address when it collects; pass the object and the offset",
                callee.name()
            ))),
        }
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

/// Passes each interior pointer that needs it as a base and an offset.
pub(crate) fn split_arguments(draft: &Draft<'_>, layout: &Layout) -> Result<()> {
    let module = draft.module();
    let mut findings = Findings::default();
    let mut pending: Vec<_> = module.definitions().filter(|f| f.collector().is_some()).collect();
    while let Some(caller) = pending.pop() {
        pending.extend(findings.examine(module, layout, caller)?);
    }
    if findings.calls.is_empty() {
        return Ok(());
    }
    // In the module's order, so that the object is the same each time.
    let calls: Vec<_> = module.definitions().flat_map(Function::calls).collect();
    let mut versions = FxHashMap::default();
    for function in module.definitions() {
        if let Some(indices) = findings.parameters.get(&function) {
            versions.insert(function, version_with_offsets(module, function, indices));
        }
    }
    for call in calls.into_iter().filter(|call| findings.calls.contains(call)) {
        let callee = call.called_function().expect("it is a direct call");
        let builder = Builder::before(*call);
        let mut arguments = call.arguments();
        for &index in &findings.parameters[&callee] {
            let pointer = arguments[index];
            arguments[index] = contract::base_of(module, &builder, pointer);
            arguments.push(builder.distance(arguments[index], pointer));
            call.attributes().of_parameter(index).remove(ALIGN);
        }
        let mut plan = CallPlan::to(versions[&callee], arguments);
        plan.bundles = call.bundles();
        draft.substitute(call, plan, 0);
    }
    Ok(())
}

const ALIGN: Key = Key::Known("align");

/// Moves the body to a function with an offset for each of these parameters. The original keeps its
/// name and signature, and calls that with zeros.
fn version_with_offsets<'m>(
    module: Module<'m>,
    original: Function<'m>,
    indices: &BTreeSet<usize>,
) -> Function<'m> {
    let zeros = vec![module.i64(0); indices.len()];
    let arguments: Vec<_> = original.parameters().chain(zeros).collect();
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let name = format!("{}.interior", original.name().replace('\0', ""));
    let version = module.add_function(&name, original.result_type().function(&types));
    version.take_body_of(original);
    version.set_linkage(Linkage::LLVMInternalLinkage);
    version.set_collector(contract::COLLECTOR);

    let parameters: Vec<_> = version.parameters().collect();
    let offsets = &parameters[parameters.len() - indices.len()..];
    let builder = Builder::before(version.entry().first_ordinary());
    for (&index, &offset) in indices.iter().zip(offsets) {
        let base = parameters[index];
        let users = base.users();
        let pointer = builder.offset(base, offset);
        for user in users.into_iter().filter_map(Value::as_instruction) {
            user.replace_operand(base, pointer);
        }
        version.attributes().of_parameter(index).remove(ALIGN);
    }

    let builder = Builder::at_end(original, original.append_block(c""));
    let call = builder.call(&CallPlan::to(version, arguments));
    inherit_passing(call);
    builder.return_result(call);
    version
}
