//! A collector that moves every object each time it runs, and poisons what it leaves behind.

use std::collections::{HashSet, VecDeque};
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Arc, Mutex, MutexGuard};

use stackmap_runtime::{Error, Mutator, Runtime, Stack, Value, ValueType, World};

pub const POISON: u64 = 0xdead_dead_dead_dead;
/// The one value beside null that a root may hold without being an object.
pub const BOXED_NUMBER: u64 = 43;
/// A stale reference reads poison for this long, before its memory may be used again.
const QUARANTINE: usize = 20_000;

/// A value, a link that is never null, and the forwarding address.
type Object = [u64; 3];

#[derive(Default)]
pub struct State {
    live: HashSet<u64>,
    dead: VecDeque<u64>,
    /// The roots of native code.
    pub handles: Vec<u64>,
    /// The suspended stacks that count as reachable.
    pub stacks: Vec<Arc<Stack>>,
    pub collections: u64,
    pub roots_seen: u64,
    /// Roots that were not the address of a live object.
    pub stale_roots: u64,
    /// For showing that the tests notice: which root of each collection is left as it was.
    pub skipped_root: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Heap(Arc<Mutex<State>>);

fn object<'a>(reference: u64) -> &'a mut Object {
    unsafe { &mut *with_exposed_provenance_mut(reference as usize) }
}

impl Heap {
    /// Defines `REF @allocate(i64 value, REF link)` and `void @collect()`. Both collect.
    pub fn defined_in(runtime: &Runtime) -> Self {
        let heap = Self::default();
        let for_allocate = heap.clone();
        let parameters = [ValueType::I64, ValueType::Reference];
        let allocate = runtime.define("allocate", &parameters, move |call| {
            for_allocate.collect(call.mutator())?;
            let new = for_allocate.allocate(call.argument(0), call.argument(1));
            Ok::<_, Error>(Value::Reference(new))
        });
        let for_collect = heap.clone();
        let collect =
            runtime.define("collect", &[], move |call| for_collect.collect(call.mutator()));
        allocate.and(collect).unwrap();
        heap
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// With a null link, the object links to itself.
    pub fn allocate(&self, value: u64, link: u64) -> u64 {
        self.state().allocate(value, link)
    }

    pub fn keep(&self, reference: u64) -> usize {
        let mut state = self.state();
        state.handles.push(reference);
        state.handles.len() - 1
    }

    pub fn kept(&self, handle: usize) -> u64 {
        self.state().handles[handle]
    }

    pub fn collect(&self, mutator: &Mutator) -> Result<(), Error> {
        mutator.stop_the_world(|world| self.state().collect(world))?
    }
}

impl State {
    pub fn live_objects(&self) -> usize {
        self.live.len()
    }

    pub fn is_live(&self, reference: u64) -> bool {
        self.live.contains(&reference)
    }

    /// About how much memory the collector itself holds.
    pub fn bytes(&self) -> isize {
        let objects = self.live.len() + self.dead.len();
        (size_of::<Object>() * objects + 8 * (self.dead.capacity() + self.live.capacity())) as isize
    }

    fn allocate(&mut self, value: u64, link: u64) -> u64 {
        let reused = (self.dead.len() > QUARANTINE).then(|| self.dead.pop_front().unwrap());
        let new = reused
            .unwrap_or_else(|| Box::into_raw(Box::<Object>::default()).expose_provenance() as u64);
        *object(new) = [value, if link == 0 { new } else { link }, 0];
        self.live.insert(new);
        new
    }

    fn forward(&mut self, old_space: &HashSet<u64>, old: u64, pending: &mut Vec<u64>) -> u64 {
        if !old_space.contains(&old) {
            let is_boxed_number = old == BOXED_NUMBER;
            self.stale_roots += u64::from(old != 0 && !is_boxed_number);
            return old;
        }
        if object(old)[2] == 0 {
            let copy = self.allocate(object(old)[0], object(old)[1]);
            object(old)[2] = copy;
            pending.push(copy);
        }
        object(old)[2]
    }

    fn collect(&mut self, world: &mut World<'_>) -> Result<(), Error> {
        let set = world.root_set()?;
        let (old_space, mut pending) = (std::mem::take(&mut self.live), Vec::new());
        for (index, root) in set.roots().iter().enumerate() {
            if self.skipped_root != Some(index) {
                // A slot that is given twice shows up as stale the second time.
                unsafe { root.set(self.forward(&old_space, root.get(), &mut pending)) };
            }
        }
        self.roots_seen += set.roots().len() as u64;
        set.finish();
        for stack in self.stacks.clone() {
            for root in world.root_set_of(&stack)?.roots() {
                unsafe { root.set(self.forward(&old_space, root.get(), &mut pending)) };
                self.roots_seen += 1;
            }
        }
        for index in 0..self.handles.len() {
            self.handles[index] = self.forward(&old_space, self.handles[index], &mut pending);
        }
        unsafe {
            world.update_cache_references(|old| Some(self.forward(&old_space, old, &mut pending)));
        }
        while let Some(copy) = pending.pop() {
            object(copy)[1] = self.forward(&old_space, object(copy)[1], &mut pending);
        }
        for old in old_space {
            *object(old) = [POISON, old, 0];
            self.dead.push_back(old);
        }
        self.collections += 1;
        Ok(())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        for &reference in self.live.iter().chain(&self.dead) {
            drop(unsafe { Box::from_raw(object(reference)) });
        }
    }
}
