//! All that joins MMTk to the runtime.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use mmtk::scheduler::GCWorker;
use mmtk::util::{
    Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread,
};
use mmtk::vm::{
    ActivePlan, Collection, GCThreadContext, ObjectTracer, ObjectTracerContext, RootsWorkFactory,
    Scanning, SlotVisitor, VMBinding,
};
use mmtk::{MMTK, Mutator};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
use stackmap_runtime::Collection::{Full, Minor};
use stackmap_runtime::{Fate, Pause, Root, Runtime, Strength};

use crate::object::{Object, bits_of, reference_at};
use crate::thread::VmThread;

pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("code can be mapped"));
pub static HEAP: OnceLock<Box<MMTK<Vm>>> = OnceLock::new();
/// One worker begins it, all of them use it, and another ends it.
static PAUSE: RwLock<Option<Pause>> = RwLock::new(None);
/// For the report.
pub static STACKS_SCANNED: AtomicU64 = AtomicU64::new(0);
pub static WEAK_DEATHS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Vm;

impl VMBinding for Vm {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = Address;
    type VMMemorySlice = Range<Address>;

    const MIN_ALIGNMENT: usize = 8;
    const MAX_ALIGNMENT: usize = 8;
}

pub fn heap() -> &'static MMTK<Vm> {
    HEAP.get().expect("`main` makes it first")
}

/// Workers need no data of their own.
fn any_worker() -> VMThread {
    VMThread(OpaquePointer::from_address(Address::from_ref(&PAUSE)))
}

fn pause() -> MappedRwLockReadGuard<'static, Pause> {
    RwLockReadGuard::map(PAUSE.read(), |pause| pause.as_ref().expect("the world is stopped"))
}

fn slots<'a>(roots: &'a [Root<'_>]) -> impl Iterator<Item = Address> + 'a {
    roots.iter().map(|root| Address::from_mut_ptr(root.as_ptr()))
}

impl Collection<Vm> for Vm {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Vm>)>(_: VMWorkerThread, visit: F) {
        *PAUSE.write() = Some(RUNTIME.pause().expect("workers are not attached"));
        Self::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        *PAUSE.write() = None;
    }

    fn block_for_gc(_: VMMutatorThread) {
        let waited = RUNTIME.attach().and_then(|mutator| mutator.wait_for_pause());
        waited.expect("only what may collect allocates");
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Vm>) {
        std::thread::spawn(|| {
            mmtk::memory_manager::start_worker(heap(), VMWorkerThread(any_worker()), worker)
        });
    }
}

impl ActivePlan<Vm> for Vm {
    fn is_mutator(tls: VMThread) -> bool {
        tls != any_worker()
    }

    fn mutator(tls: VMMutatorThread) -> &'static mut Mutator<Vm> {
        // SAFETY: MMTk asks only about a thread that it has stopped.
        unsafe { VmThread::at(tls.0.0.to_address().as_usize()).allocator() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Vm>> + 'a> {
        let threads = Vec::from_iter(pause().threads().map(|it| it.data()).filter(|&it| it != 0));
        // SAFETY: a thread's data is its `VmThread`, and it is stopped.
        Box::new(threads.into_iter().map(|data| unsafe { VmThread::at(data).allocator() }))
    }

    fn number_of_mutators() -> usize {
        Self::mutators().count()
    }
}

impl Scanning<Vm> for Vm {
    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        mutator: &'static mut Mutator<Vm>,
        mut factory: impl RootsWorkFactory<Address>,
    ) {
        let (pause, data) = (pause(), mutator.mutator_tls.0.0.to_address().as_usize());
        let thread = pause.threads().find(|it| it.data() == data).expect("it was just listed");
        let frames = slots(thread.roots().expect("every frame has a record"));
        // SAFETY: as in `mutators`.
        let handles = unsafe { VmThread::at(data) }.handle_slots();
        factory.create_process_roots_work(frames.chain(handles).collect());
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, mut factory: impl RootsWorkFactory<Address>) {
        factory.create_process_roots_work(slots(pause().exception_roots()).collect());
    }

    fn scan_object<V: SlotVisitor<Address>>(
        _: VMWorkerThread,
        object: ObjectReference,
        visitor: &mut V,
    ) {
        Object::slots(object).into_iter().for_each(|slot| visitor.visit_slot(slot));
        // SAFETY: MMTk scans only objects, and a fiber's thread clears the field before it drops the fiber.
        if let Some(stack) = unsafe { Object::at(bits_of(object)).stack.load(Relaxed).as_ref() } {
            let pause = pause();
            let roots = pause.roots_of(stack).expect("every frame has a record");
            slots(roots).for_each(|slot| visitor.visit_slot(slot));
            STACKS_SCANNED.fetch_add(u64::from(!roots.is_empty()), Relaxed);
        }
    }

    /// MMTk calls this once the roots are traced, and again if it gives `true`.
    fn process_weak_refs(worker: &mut GCWorker<Vm>, tracing: impl ObjectTracerContext<Vm>) -> bool {
        static HAS_TRACED_STRONG: AtomicBool = AtomicBool::new(false);
        let is_minor =
            heap().get_plan().generational().is_some_and(|it| it.is_current_gc_nursery());
        let collection = if is_minor { Minor } else { Full };
        // These plans promote whatever survives one collection.
        let survivor = |object| Fate::Old(bits_of(object));
        let is_first_call = !HAS_TRACED_STRONG.fetch_not(Relaxed);
        let updated = if is_first_call {
            tracing.with_tracer(worker, |tracer| {
                let trace = |bits| survivor(tracer.trace_object(reference_at(bits)));
                // SAFETY: that is the object's new address.
                unsafe { pause().update_references(collection, Strength::Strong, trace) }
            })
        } else {
            let fate = |bits| {
                let object = reference_at(bits);
                if !object.is_reachable() {
                    WEAK_DEATHS.fetch_add(1, Relaxed);
                    return Fate::Dead;
                }
                survivor(object.get_forwarded_object().unwrap_or(object))
            };
            // SAFETY: as above.
            unsafe { pause().update_references(collection, Strength::Weak, fate) }
        };
        updated.expect("no code has a weak constant");
        is_first_call
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}
