//! What checks and passes need to know about a function. Nothing here changes IR.

pub(crate) mod derived;
pub(crate) mod liveness;
pub(crate) mod tags;

use rustc_hash::FxHashSet;

use crate::ir::{Block, Function, Instruction, Value};

/// The blocks that can run, each after all those that dominate it.
pub(crate) fn reachable_blocks<'m>(function: Function<'m>) -> Vec<Block<'m>> {
    let entry = function.entry();
    let mut seen = FxHashSet::from_iter([entry]);
    let mut path = vec![(entry, entry.successors())];
    let mut finished = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        let Some(next) = successors.pop() else {
            finished.push(*block);
            path.pop();
            continue;
        };
        if seen.insert(next) {
            path.push((next, next.successors()));
        }
    }
    finished.reverse();
    finished
}

/// The parameters, then the instructions.
pub(crate) fn values<'m>(function: Function<'m>) -> impl Iterator<Item = Value<'m>> {
    function.parameters().chain(function.instructions().map(Instruction::value))
}

/// The seeds, and every instruction that they reach through users that `passes_on` accepts.
pub(crate) fn spread<'m>(
    seeds: impl IntoIterator<Item = Value<'m>>,
    passes_on: impl Fn(Instruction<'m>) -> bool,
) -> FxHashSet<Value<'m>> {
    let mut pending: Vec<_> = seeds.into_iter().collect();
    let mut reached: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let users = value.users().into_iter().filter_map(Value::as_instruction);
        for user in users.filter(|&user| passes_on(user)) {
            if reached.insert(user.value()) {
                pending.push(user.value());
            }
        }
    }
    reached
}

/// The functions with a call that uses this one. Some may be given twice.
pub(crate) fn callers<'m>(function: Function<'m>) -> Vec<Function<'m>> {
    let calls = function.users().into_iter().filter_map(Value::as_call);
    let mut callers: Vec<_> = calls.map(|call| call.function()).collect();
    // One function's uses are nearly always together.
    callers.dedup();
    callers
}
