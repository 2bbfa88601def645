//! Removes intrinsics that a program can do without.

use inkwell::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, refuse};
use crate::ir::{self, Call, Draft, Function, Instruction, Opcode, Value};
use crate::pipeline::draft_of;

/// What becomes of an intrinsic's call.
#[derive(Clone, Copy)]
enum Removal {
    Erase,
    /// It may go only together with the one named here, which would otherwise last too long.
    EraseWith(&'static str),
    /// Its result is its first argument.
    Forward,
}

const REMOVABLE: [(&str, Removal); 16] = [
    ("llvm.stacksave", Removal::Erase),
    ("llvm.stackrestore", Removal::Erase),
    ("llvm.lifetime.start", Removal::EraseWith("llvm.lifetime.end")),
    ("llvm.lifetime.end", Removal::Erase),
    ("llvm.invariant.start", Removal::Erase),
    ("llvm.invariant.end", Removal::EraseWith("llvm.invariant.start")),
    ("llvm.assume", Removal::Erase),
    ("llvm.prefetch", Removal::Erase),
    ("llvm.donothing", Removal::Erase),
    ("llvm.pseudoprobe", Removal::Erase),
    ("llvm.var.annotation", Removal::Erase),
    ("llvm.experimental.stackmap", Removal::Erase),
    ("llvm.annotation", Removal::Forward),
    ("llvm.ptr.annotation", Removal::Forward),
    ("llvm.expect", Removal::Forward),
    ("llvm.expect.with.probability", Removal::Forward),
];

/// Removes every call to the named intrinsics, in all their overloads, together with the phis,
/// selects and variables that only carried their results to one another.
///
/// These can go: `llvm.stacksave` and `llvm.stackrestore` (dynamic allocas then last until their
/// function returns), lifetime and invariant markers, annotations, `llvm.assume`, `llvm.expect`,
/// `llvm.prefetch`, `llvm.donothing`, `llvm.pseudoprobe` and `llvm.experimental.stackmap`.
///
/// # Errors
///
/// Refuses any other name, and a result that the rest of the program uses.
pub fn remove_intrinsics<'ctx>(module: &Module<'ctx>, names: &[&str]) -> Result<Module<'ctx>> {
    let chosen = names.iter().map(|name| look_up(name)).collect::<Result<FxHashMap<_, _>>>()?;
    let mut draft = draft_of(module)?;
    draft.edit(|draft| {
        draft.module().definitions().try_for_each(|function| {
            remove(draft, function, &chosen).map_err(|error| error.in_function(function.name()))
        })
    })?;
    Ok(draft.finish())
}

fn look_up(name: &str) -> Result<(u32, Removal)> {
    let Some(id) = ir::Module::intrinsic_id(name) else {
        refuse!(
            InvalidOption,
            "LLVM has no intrinsic `{name}`; write a name like `llvm.stacksave`"
        );
    };
    match REMOVABLE.iter().find(|(known, _)| ir::Module::intrinsic_id(known) == Some(id)) {
        Some(&(_, removal)) => Ok((id, removal)),
        None => refuse!(MeaningWouldChange, "the program needs what `{name}` does; leave it in"),
    }
}

fn intrinsic_id(call: Call<'_>) -> Option<u32> {
    call.called_function().map(Function::intrinsic_id)
}

fn remove<'m>(
    draft: &'m Draft<'_>,
    function: Function<'m>,
    chosen: &FxHashMap<u32, Removal>,
) -> Result<()> {
    let removal = |call| chosen.get(&intrinsic_id(call)?).copied();
    let calls = function.calls();
    let staying: FxHashSet<_> =
        calls.iter().filter(|&&call| removal(call).is_none()).map(|&c| intrinsic_id(c)).collect();
    let mut doomed = Vec::new();
    for &call in &calls {
        match removal(call) {
            None => continue,
            Some(_) if call.destinations().is_some() => {
                let name = call.callee().name();
                refuse!(
                    MeaningWouldChange,
                    "removing this invoke of `{name}` would drop an edge; call it"
                );
            }
            Some(Removal::EraseWith(partner))
                if staying.contains(&ir::Module::intrinsic_id(partner)) =>
            {
                let name = call.callee().name();
                refuse!(MeaningWouldChange, "`{partner}` is wrong without `{name}`; remove both");
            }
            // Only unreachable code can feed a call its own result.
            Some(Removal::Forward) if call.operand(0) != call.value() => {
                call.replace_uses_with(call.operand(0));
            }
            Some(_) => {}
        }
        doomed.push(*call);
    }
    with_carriers(doomed)?.into_iter().for_each(|instruction| draft.retire(instruction));
    Ok(())
}

/// Adds everything that the doomed results flow through. All of it must be free to go.
fn with_carriers<'m>(doomed: Vec<Instruction<'m>>) -> Result<FxHashSet<Instruction<'m>>> {
    let mut all: FxHashSet<_> = doomed.iter().copied().collect();
    let mut pending: Vec<_> = doomed.into_iter().map(|call| (call, call)).collect();
    while let Some((carrier, source)) = pending.pop() {
        for user in carrier.users().into_iter().filter_map(Value::as_instruction) {
            if all.contains(&user) {
                continue;
            }
            use Opcode::*;
            let next = match user.opcode() {
                LLVMPHI | LLVMSelect | LLVMFreeze | LLVMBitCast | LLVMAddrSpaceCast => {
                    Some(vec![user])
                }
                LLVMStore => variable_accesses(user.operand(1)).filter(|all| all.contains(&user)),
                _ => None,
            };
            let Some(next) = next else {
                let name = source.as_call().map(|call| call.callee().name()).unwrap_or_default();
                refuse!(
                    MeaningWouldChange,
                    "the result of `{name}` is used by code that stays; remove its users too, or \
                     leave it in"
                );
            };
            for each in next {
                if all.insert(each) {
                    pending.push((each, source));
                }
            }
        }
    }
    Ok(all)
}

/// Every load and store of a local variable, if nothing else can see it. Unoptimised code keeps a
/// saved stack pointer in one.
fn variable_accesses(address: Value<'_>) -> Option<Vec<Instruction<'_>>> {
    address.as_instruction()?.allocated_type()?;
    let is_access = |user: &Instruction<'_>| {
        user.is_plain_access() && (user.opcode() == Opcode::LLVMLoad || user.operand(0) != address)
    };
    address.users().into_iter().map(|user| user.as_instruction().filter(is_access)).collect()
}
