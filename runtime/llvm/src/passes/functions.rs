//! Function attributes and linkage that keep frames walkable and records true.

use rustc_hash::FxHashSet;

use crate::contract::Class;
use crate::ir::{Key, Linkage, Module};
use crate::options::Options;

/// `uwtable(async)`: unwind rules that are right at every instruction.
const ASYNCHRONOUS: u64 = 2;

pub(crate) fn force_attributes(module: Module<'_>, options: &Options) {
    const FEATURES: Key = Key::Text("target-features");
    const PROBES: Key = Key::Text("probe-stack");
    let frame_pointer = if options.omit_frame_pointers { "none" } else { "all" };
    for attributes in module.definitions().map(|function| function.attributes()) {
        attributes.set_number(Key::Known("uwtable"), ASYNCHRONOUS);
        attributes.set_text(Key::Text("frame-pointer"), frame_pointer);
        // Otherwise a frame that is larger than the guard page could step over it.
        if !attributes.has(PROBES) {
            attributes.set_text(PROBES, "inline-asm");
        }
        // A function's own list replaces the machine's.
        if let Some(own) = attributes.text(FEATURES) {
            let forced = options.target.forced_features();
            attributes.set_text(FEATURES, format!("{own},{forced}").trim_start_matches(','));
        }
    }
}

/// A linker discards duplicate groups but not their records, which then describe the wrong code.
/// Out of their groups, all copies stay, and the symbol goes to one of them.
pub(crate) fn dissolve_groups(module: Module<'_>) {
    let with_records = module.definitions().filter(|function| {
        function.group().is_some() && function.calls().iter().any(|&c| Class::of(c).has_header())
    });
    let groups: FxHashSet<_> = with_records.filter_map(|function| function.group()).collect();
    if groups.is_empty() {
        return;
    }
    for member in module.definitions().map(|function| *function).chain(module.variables()) {
        if member.group().is_some_and(|group| groups.contains(&group)) {
            member.leave_group();
            if member.linkage() == Linkage::LLVMExternalLinkage {
                member.set_linkage(Linkage::LLVMWeakODRLinkage);
            }
        }
    }
}
