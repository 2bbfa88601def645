//! What the VM keeps for each thread: MMTk's allocator, and the roots of native code.

use std::cell::{Cell, OnceCell, UnsafeCell};

use mmtk::util::alloc::AllocatorInfo;
use mmtk::util::{Address, OpaquePointer, VMMutatorThread, VMThread};
use mmtk::{AllocationSemantics, memory_manager};
use stackmap_runtime::Mutator;

use crate::binding::{Vm, heap};
use crate::object::{self, bits_of, reference_at};

pub const FIBERS: usize = 4;

#[derive(Default)]
pub struct VmThread {
    allocator: OnceCell<UnsafeCell<Box<mmtk::Mutator<Vm>>>>,
    pub shape: Cell<u64>,
    pub fibers: [Cell<u64>; FIBERS],
}

impl VmThread {
    /// Runs `work` as a thread that may allocate.
    pub fn bound<R>(mutator: &Mutator, work: impl FnOnce(&Self) -> R) -> R {
        let thread = Self::default();
        thread.allocator.get_or_init(|| memory_manager::bind_mutator(heap(), thread.tls()).into());
        mutator.set_data(std::ptr::from_ref(&thread).expose_provenance());
        let result = work(&thread);
        mutator.set_data(0);
        // SAFETY: it is this thread's.
        memory_manager::destroy_mutator(unsafe { thread.allocator() });
        result
    }

    /// # Safety
    /// It is the data of a thread that is bound, and is this one or is stopped.
    pub unsafe fn at<'a>(data: usize) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(data) }
    }

    /// # Safety
    /// As [`Self::at`], and nothing else is using it.
    pub unsafe fn allocator<'a>(&self) -> &'a mut mmtk::Mutator<Vm> {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.allocator.get().expect("it is bound").get() }
    }

    fn tls(&self) -> VMMutatorThread {
        VMMutatorThread(VMThread(OpaquePointer::from_address(Address::from_ref(self))))
    }

    pub fn handle_slots(&self) -> impl Iterator<Item = Address> {
        self.fibers.iter().chain([&self.shape]).map(|handle| Address::from_mut_ptr(handle.as_ptr()))
    }

    /// The cursor and the limit, for compiled code.
    pub fn bump_pointer(&self) -> u64 {
        let selector = memory_manager::get_allocator_mapping(heap(), AllocationSemantics::Default);
        let AllocatorInfo::BumpPointer { bump_pointer_offset } = AllocatorInfo::new::<Vm>(selector)
        else {
            panic!("the plan does not allocate by bumping a pointer")
        };
        // SAFETY: it is this thread's.
        (Address::from_mut_ptr(unsafe { self.allocator() }) + bump_pointer_offset).as_usize() as u64
    }

    /// An object whose fields are zero. This may collect.
    pub fn allocate(&self) -> u64 {
        let semantics = AllocationSemantics::Default;
        // SAFETY: it is this thread's, which lends it to the collector only from inside `alloc`.
        let allocator = unsafe { self.allocator() };
        let room = memory_manager::alloc(allocator, object::SIZE, 8, 0, semantics);
        let object = reference_at(room.as_usize() as u64);
        memory_manager::post_alloc(allocator, object, object::SIZE, semantics);
        bits_of(object)
    }

    /// The write barrier.
    pub fn note_change(&self, object: u64) {
        // SAFETY: it is this thread's.
        unsafe { self.allocator() }.barrier.object_probable_write(reference_at(object));
    }

    pub fn force_collection(&self, is_full: bool) {
        heap().handle_user_collection_request(self.tls(), true, is_full);
    }
}
