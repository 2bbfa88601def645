//! The example's one kind of object, as MMTk needs to know it.

use std::mem::offset_of;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference, VMWorkerThread};
use mmtk::vm::{
    ObjectModel, ReferenceGlue, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec,
    VMLocalForwardingPointerSpec, VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
};
use stackmap_runtime::Stack;

use crate::binding::Vm;

/// `program.ll` has the same layout.
#[repr(C)]
pub struct Object {
    /// MMTk's, for forwarding.
    header: AtomicU64,
    pub value: AtomicU64,
    pub shape: AtomicU64,
    /// In a shape, its method.
    pub next: AtomicU64,
    /// Set if it owns a fiber.
    pub stack: AtomicPtr<Stack>,
}

pub const SIZE: usize = size_of::<Object>();

pub fn bits_of(object: ObjectReference) -> u64 {
    object.to_raw_address().as_usize() as u64
}

pub fn reference_at(bits: u64) -> ObjectReference {
    ObjectReference::from_raw_address(Address::ZERO + bits as usize).expect("it is not null")
}

impl Object {
    /// # Safety
    /// It is an object's address, and stays so while the result is used.
    pub unsafe fn at<'a>(bits: u64) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(bits as usize) }
    }

    pub fn slots(object: ObjectReference) -> [Address; 2] {
        [offset_of!(Self, shape), offset_of!(Self, next)].map(|it| object.to_raw_address() + it)
    }
}

impl ObjectModel<Vm> for Vm {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Vm>,
    ) -> ObjectReference {
        let room = context.alloc_copy(from, SIZE, align_of::<Object>(), 0, semantics);
        let to = Self::get_reference_when_copied_to(from, room);
        Self::copy_to(from, to, room);
        context.post_copy(to, SIZE, semantics);
        to
    }

    fn copy_to(from: ObjectReference, to: ObjectReference, _: Address) -> Address {
        let (from, to) = (from.to_raw_address(), to.to_raw_address());
        // SAFETY: MMTk gives an object, and room for one.
        unsafe { std::ptr::copy::<u8>(from.to_ptr(), to.to_mut_ptr(), SIZE) };
        to + SIZE
    }

    fn get_reference_when_copied_to(_: ObjectReference, to: Address) -> ObjectReference {
        reference_at(to.as_usize() as u64)
    }

    fn get_current_size(_: ObjectReference) -> usize {
        SIZE
    }

    fn get_size_when_copied(_: ObjectReference) -> usize {
        SIZE
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        align_of::<Object>()
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}");
    }
}

/// The example has no Java-style reference objects, so MMTk is given none to ask about.
impl ReferenceGlue<Vm> for Vm {
    type FinalizableType = ObjectReference;

    fn clear_referent(_: ObjectReference) {}

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        None
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {}

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {}
}
