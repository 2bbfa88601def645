//! Keeps `memcpy` from turning references into integers, which the collector would not see.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Call, Function, Instruction, Layout, Module, Shape, Type, Value};
use crate::values::{REFERENCE_SPACE, WORD, holds_references, is_reference};

/// A local with more references than this is left in one piece.
const MAX_REFERENCES: usize = 1024;
/// Keeps a walk short, and ends it in unreachable code, where an offset can be its own base.
const MAX_OFFSETS: usize = 32;
const IS_VOLATILE: usize = 3;

/// A constant place in a local variable.
#[derive(Clone, Copy)]
struct Place<'m> {
    alloca: Instruction<'m>,
    offset: u64,
}

/// A copy of constant length, to or from a local.
struct Copy<'m> {
    call: Call<'m>,
    length: u64,
    /// Those of its two ends that are locals.
    places: Vec<Place<'m>>,
}

/// Where each local holds references.
type Contents<'m> = FxHashMap<Instruction<'m>, BTreeSet<u64>>;

fn is_copy(call: Call<'_>) -> bool {
    let callee = call.callee();
    let is_intrinsic = ["llvm.memcpy.p", "llvm.memcpy.inline.", "llvm.memmove.p"]
        .iter()
        .any(|prefix| callee.name_starts_with(prefix));
    is_intrinsic && call.destinations().is_none() && call.operand(IS_VOLATILE).is_null()
}

/// LLVM makes an integer of a one-word copy, and may carry that across a call. Inlining can turn
/// any length into one word.
pub(crate) fn keep_in_heap<'m>(module: Module<'m>, function: Function<'m>) {
    for call in function.calls().into_iter().filter(|&call| is_copy(call)) {
        let touches_heap = is_reference(call.operand(0).ty()) || is_reference(call.operand(1).ty());
        if touches_heap && call.operand(2).as_integer().is_none_or(|bytes| bytes == WORD) {
            call.set_operand(IS_VOLATILE, module.i1(true));
        }
    }
}

/// SROA would make integers of the parts of a local that are only ever copied.
pub(crate) fn keep_in_locals<'m>(module: Module<'m>, layout: &Layout, function: Function<'m>) {
    let mut copies = Vec::new();
    for call in function.calls().into_iter().filter(|&call| is_copy(call)) {
        let ends = [call.operand(0), call.operand(1)];
        let places: Vec<_> = ends.iter().filter_map(|&end| place_of(layout, end)).collect();
        if let Some(length) = call.operand(2).as_integer().filter(|_| !places.is_empty()) {
            copies.push(Copy { call, length, places });
        }
    }
    if copies.is_empty() {
        return;
    }
    let contents = contents(layout, function, &copies);
    for copy in &copies {
        let offsets = copy.references(&contents);
        if offsets.len() > MAX_REFERENCES {
            copy.call.set_operand(IS_VOLATILE, module.i1(true));
        } else {
            copy_again(module, copy.call, &offsets);
        }
    }
}

/// Repeats the copy for each reference in it. SROA then gives those parts of a local their type.
fn copy_again<'m>(module: Module<'m>, call: Call<'m>, offsets: &BTreeSet<u64>) {
    let reference = module.pointer_in(REFERENCE_SPACE);
    let before = Builder::before(*call);
    let after = Builder::before(call.next().expect("a call ends no block"));
    for &offset in offsets {
        let source = before.offset(call.operand(1), module.i64(offset));
        let value = before.load(reference, source, 1);
        let destination = after.offset(call.operand(0), module.i64(offset));
        after.store(value, destination, 1);
    }
}

impl<'m> Copy<'m> {
    /// Where the copied bytes hold references, as either end sees them.
    fn references(&self, contents: &Contents<'m>) -> BTreeSet<u64> {
        let mut offsets = BTreeSet::new();
        for place in &self.places {
            let Some(known) = contents.get(&place.alloca) else { continue };
            let within = known.range(place.offset..).map(|offset| offset - place.offset);
            offsets.extend(within.take_while(|offset| offset + WORD <= self.length));
        }
        offsets
    }
}

fn place_of<'m>(layout: &Layout, mut pointer: Value<'m>) -> Option<Place<'m>> {
    let mut offset = 0_i64;
    for _ in 0..MAX_OFFSETS {
        let instruction = pointer.as_instruction()?;
        if instruction.allocated_type().is_some() {
            return Some(Place { alloca: instruction, offset: offset.try_into().ok()? });
        }
        offset = offset.checked_add(layout.constant_offset(instruction)?)?;
        pointer = instruction.operand(0);
    }
    None
}

/// A local holds a reference where its type says so, where one is loaded or stored, and where it
/// is copied to or from another local that does.
fn contents<'m>(layout: &Layout, function: Function<'m>, copies: &[Copy<'m>]) -> Contents<'m> {
    let mut contents = Contents::default();
    for instruction in function.instructions() {
        let Some((place, ty)) = typed_place(layout, instruction) else { continue };
        add_references(layout, ty, place.offset, contents.entry(place.alloca).or_default());
    }
    let mut copies_of: FxHashMap<_, Vec<_>> = FxHashMap::default();
    let mut pending: Vec<_> = copies.iter().filter(|copy| copy.places.len() == 2).collect();
    for &copy in &pending {
        for place in &copy.places {
            copies_of.entry(place.alloca).or_default().push(copy);
        }
    }
    while let Some(copy) = pending.pop() {
        let offsets = copy.references(&contents);
        for place in &copy.places {
            let known = contents.entry(place.alloca).or_default();
            let count = known.len();
            if count <= MAX_REFERENCES {
                known.extend(offsets.iter().map(|offset| place.offset + offset));
            }
            if known.len() > count {
                pending.extend(&copies_of[&place.alloca]);
            }
        }
    }
    contents
}

/// What an alloca, load or store shows a part of a local to hold, if that includes references.
fn typed_place<'m>(layout: &Layout, instruction: Instruction<'m>) -> Option<(Place<'m>, Type<'m>)> {
    if let Some(element) = instruction.allocated_type().filter(|&ty| holds_references(ty)) {
        let count = instruction.operand(0).as_integer()?;
        return Some((Place { alloca: instruction, offset: 0 }, element.array(count)));
    }
    let (value, address) = instruction.as_access()?;
    if !holds_references(value.ty()) {
        return None;
    }
    Some((place_of(layout, address)?, value.ty()))
}

fn add_references(layout: &Layout, ty: Type<'_>, start: u64, offsets: &mut BTreeSet<u64>) {
    if ty.shape() == Shape::Pointer(REFERENCE_SPACE) {
        offsets.insert(start);
    }
    if !holds_references(ty) || layout.size_of(ty).is_none_or(|bytes| bytes == 0) {
        return;
    }
    for (index, member) in (0..).zip(ty.members()) {
        let offset = layout.offset_of(ty, index).filter(|_| offsets.len() <= MAX_REFERENCES);
        let Some(offset) = offset else { return };
        add_references(layout, member, start.saturating_add(offset), offsets);
    }
}
