//! Checks that code which the system runs by itself needs nothing from the runtime.
//!
//! Constructors run before the runtime has armed any site, and destructors outside its calls. A site
//! is only padding then, so it would be skipped without a word.

use rustc_hash::FxHashSet;

use crate::contract::{CALLEE, Class, blame, private};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Call, Function, Global, Module, Value};

const LISTS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];
const SECTIONS: [&str; 5] = [".init_array", ".preinit_array", ".fini_array", ".ctors", ".dtors"];

pub(crate) fn startup(module: Module<'_>) -> Result<()> {
    let mut seen = FxHashSet::default();
    for root in run_by_the_system(module) {
        let mut pending = vec![root];
        while let Some(function) = pending.pop() {
            if !seen.insert(function) {
                continue;
            }
            let calls = function.calls();
            if let Some(&site) = calls.iter().find(|&&call| must_be_armed(call)) {
                let message = format!(
                    "`{}` is a constructor, destructor or resolver, so it reaches this site while \
                     that is not armed; call it through `Mutator::call` instead",
                    root.name()
                );
                return Err(blame(Error::new(ErrorKind::InvalidSite, message), function, site));
            }
            pending.extend(calls.into_iter().filter_map(Call::called_function));
        }
    }
    Ok(())
}

fn run_by_the_system<'m>(module: Module<'m>) -> Vec<Function<'m>> {
    let is_list = |variable: &Global<'_>| {
        let section = variable.section();
        LISTS.iter().any(|name| variable.is_named(name))
            || SECTIONS.iter().any(|prefix| section.starts_with(prefix))
    };
    let lists = module.variables().into_iter().filter(is_list);
    let mut pending: Vec<_> = lists.flat_map(|list| list.constituents()).collect();
    pending.extend(module.resolvers());
    let mut functions = Vec::new();
    while let Some(constant) = pending.pop() {
        functions.extend(constant.as_function());
        // An entry may also name a variable, which only decides whether it is kept.
        let members = constant.constituents().into_iter();
        pending.extend(members.filter(|member: &Value<'_>| !member.is_variable()));
    }
    functions
}

fn must_be_armed(call: Call<'_>) -> bool {
    match Class::of(call) {
        Class::Guard | Class::Runtime | Class::Patchable => true,
        Class::Patchpoint => {
            let has_own_call = !call.operand(CALLEE).is_null();
            call.attributes().has(private::TARGET) || !(has_own_call || call.ty().is_void())
        }
        _ => false,
    }
}
