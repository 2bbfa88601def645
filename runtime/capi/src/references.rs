//! The references that caches and modules' variables hold.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use stackmap_runtime::{Collection, Fate, Strength};

use crate::boundary::{Mirror, mirror, required};
use crate::code::stackmap_code;
use crate::entry::entry;
use crate::error::stackmap_error_kind;
use crate::pause::stackmap_pause;
use crate::world::stackmap_world;

/// Whether a reference that code holds keeps its object alive.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_strength {
    STACKMAP_STRENGTH_STRONG = 0,
    /// If the object dies, the case is removed or the code is invalidated.
    STACKMAP_STRENGTH_WEAK = 1,
}

mirror! {
    stackmap_strength, Strength,
    STACKMAP_STRENGTH_STRONG => Strength::Strong,
    STACKMAP_STRENGTH_WEAK => Strength::Weak,
}

/// Which references a collection has to see.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum stackmap_collection {
    STACKMAP_COLLECTION_FULL = 0,
    /// Those that have not been found to be old since they were added.
    STACKMAP_COLLECTION_MINOR = 1,
}

mirror! {
    stackmap_collection, Collection,
    STACKMAP_COLLECTION_FULL => Collection::Full,
    STACKMAP_COLLECTION_MINOR => Collection::Minor,
}

/// Returns false if the object is dead. Otherwise it stores any new address, and sets `is_old` if
/// minor collections will leave the object alone.
pub type stackmap_reference_updater =
    Option<unsafe extern "C" fn(data: *mut c_void, reference: &mut u64, is_old: &mut bool) -> bool>;

fn fate_by(update: impl Fn(&mut u64, &mut bool) -> bool) -> impl Fn(u64) -> Fate {
    move |mut reference| {
        let mut is_old = false;
        match update(&mut reference, &mut is_old) {
            false => Fate::Dead,
            true if is_old => Fate::Old(reference),
            true => Fate::Young(reference),
        }
    }
}

/// Stores a heap constant in the word at the address `variable`, which is the code's own and which
/// nothing else writes. From then on the collector is shown it. Zero takes the word off the list.
/// If the object of a weak one dies, the word becomes zero and the code is invalidated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_code_set_reference(
    code: Option<&stackmap_code>,
    variable: usize,
    reference: u64,
    strength: MaybeUninit<stackmap_strength>,
) -> stackmap_error_kind {
    entry(|| {
        required!(code);
        let strength = Mirror::to_rust(strength, "strength")?;
        // SAFETY: the caller vouches for the word.
        Ok(unsafe { code.0.set_reference(variable, reference, strength) }?)
    })
}

/// Shows, once, each object that cases and variables hold with this strength and that this
/// collection has to see. Ask for the strong ones while tracing, and for the weak ones after that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_world_update_references(
    world: Option<&stackmap_world<'_, '_>>,
    collection: MaybeUninit<stackmap_collection>,
    strength: MaybeUninit<stackmap_strength>,
    update: stackmap_reference_updater,
    data: *mut c_void,
) -> stackmap_error_kind {
    // SAFETY: the caller gave the callback for this, and vouches for the new addresses.
    entry(|| unsafe {
        required!(world, update);
        let collection = Mirror::to_rust(collection, "collection")?;
        let strength = Mirror::to_rust(strength, "strength")?;
        let fate = fate_by(|reference, is_old| update(data, reference, is_old));
        Ok(world.get()?.update_references(collection, strength, fate)?)
    })
}

/// As `stackmap_world_update_references`. Only one thread at a time may update those of one strength.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stackmap_pause_update_references(
    pause: Option<&stackmap_pause>,
    collection: MaybeUninit<stackmap_collection>,
    strength: MaybeUninit<stackmap_strength>,
    update: stackmap_reference_updater,
    data: *mut c_void,
) -> stackmap_error_kind {
    // SAFETY: the caller gave the callback for this, and vouches for the new addresses.
    entry(|| unsafe {
        required!(pause, update);
        let collection = Mirror::to_rust(collection, "collection")?;
        let strength = Mirror::to_rust(strength, "strength")?;
        let fate = fate_by(|reference, is_old| update(data, reference, is_old));
        Ok(pause.pause.update_references(collection, strength, fate)?)
    })
}
