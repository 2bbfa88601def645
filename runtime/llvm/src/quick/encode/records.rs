//! Describes where each site's values and roots are, in the order that LLVM's records have.

use stackmap_parser::sites::{Convention, SiteKind};

use super::Site;
use crate::quick::allocate::{Allocation, Place};
use crate::quick::frame::Frame;
use crate::quick::lir::{Area, Function, Operand};
use crate::quick::object::{Object, Recorded};
use crate::quick::registers::Registers;

/// Takes the entries out of the function's calls.
pub(super) fn add(
    function: &mut Function,
    allocation: &Allocation,
    frame: &Frame,
    sites: &[Site],
    object: &mut Object,
) {
    let registers = Registers::of(object.target);
    let locate = |place: Place| match place {
        Place::Register(register) => Recorded::Register(registers.dwarf(register)),
        Place::Slot(slot) => {
            let (base, offset) = frame.slot(slot);
            Recorded::Indirect(registers.dwarf(base), offset)
        }
        Place::Constant(Operand::Frame(area, offset)) => {
            let (base, offset) = frame.area(area, offset);
            Recorded::Direct(registers.dwarf(base), offset)
        }
        Place::Constant(Operand::Bits(bits)) => Recorded::Constant(bits),
        Place::Constant(_) => unreachable!("a recorded symbol is put in a variable"),
    };
    object.stack_maps.reserve(function.calls.iter().filter(|call| call.entry.is_some()).count());
    let mut locations = Vec::with_capacity(32);
    for site in sites {
        let call = &mut function.calls[site.call as usize];
        let Some(mut entry) = call.entry.take() else { continue };
        let (arguments, recorded) =
            allocation.places[site.inst.inputs()].split_at(call.argument_count);
        let (values, bases) = recorded.split_at(entry.values.len());
        locations.clear();
        if entry.kind != SiteKind::Statepoint {
            if entry.convention == Convention::AnyReg {
                let result = &allocation.places[site.inst.outputs()];
                locations.extend(result.iter().chain(arguments).copied().map(locate));
            }
            locations.extend(values.iter().copied().map(locate));
            object.stack_maps.add_record(entry, site.bytes.start, &locations);
            continue;
        }
        // The convention, the flags, and the number of values.
        locations.extend([0, 0, values.len() as u64].map(Recorded::Constant));
        locations.extend(values.iter().copied().map(locate));
        for &slot in allocation.roots_at(site.call) {
            locations.extend([locate(Place::Slot(slot)); 2]);
        }
        for (&base, &position) in bases.iter().zip(&call.derived) {
            locations.extend([base, values[position]].map(locate));
        }
        if frame.root_words > 0 {
            entry.allocas.push(frame.root_words);
            locations.push(locate(Place::Constant(Operand::Frame(Area::Roots, 0))));
        }
        object.stack_maps.add_record(entry, site.bytes.end, &locations);
    }
}
