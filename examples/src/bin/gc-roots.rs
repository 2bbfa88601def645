//! A copying collector under compiled code on four threads, with a cache miss that collects.

use std::sync::{Arc, Mutex};

use stackmap_examples::{Result, compile};
use stackmap_runtime::{Case, LoadOptions, Mutator, Runtime, Value, ValueType};

/// Builds a list of the numbers up to `n` by recursion, so that every frame holds a reference.
const IR: &str = r#"
declare ptr addrspace(1) @cons(i64, ptr addrspace(1)) "stackmap-runtime"
declare i64 @get_head(ptr addrspace(1)) "stackmap-miss"

define i64 @sum(i64 %n, ptr addrspace(1) %rest) gc "statepoint-example" {
  %is_zero = icmp eq i64 %n, 0
  br i1 %is_zero, label %done, label %more
done:
  ret i64 0
more:
  %pair = call ptr addrspace(1) @cons(i64 %n, ptr addrspace(1) %rest)
  %less = sub i64 %n, 1
  %others = call i64 @sum(i64 %less, ptr addrspace(1) %pair)
  %head = call i64 @get_head(ptr addrspace(1) %pair) "statepoint-id"="1" "statepoint-num-patch-bytes"="48"
  %total = add i64 %others, %head
  ret i64 %total
}"#;

const PAIR: u64 = 1;
const MOVED: u64 = 2;
const CAPACITY: usize = 3000;

#[derive(Clone, Copy)]
#[repr(C)]
struct Pair {
    shape: u64,
    head: u64,
    /// The next pair, zero, or the new address once this one has moved.
    tail: u64,
}

#[derive(Default)]
struct Heap {
    /// It never grows past its capacity, so its addresses are stable.
    space: Vec<Pair>,
    collections: u64,
    roots: u64,
}

impl Heap {
    fn push(&mut self, pair: Pair) -> Option<u64> {
        let address = self.space.spare_capacity_mut().first()?.as_ptr() as u64;
        self.space.push(pair);
        Some(address)
    }

    fn forward(&mut self, reference: u64) -> u64 {
        // SAFETY: a reference is zero or points into the old space, which is still allocated.
        let Some(old) = (unsafe { (reference as *mut Pair).as_mut() }) else { return 0 };
        if old.shape != MOVED {
            let tail = self.push(*old).expect("what survives fitted before");
            *old = Pair { shape: MOVED, head: 0, tail };
        }
        old.tail
    }
}

fn collect(heap: &Mutex<Heap>, mutator: &Mutator) -> Result {
    mutator.stop_the_world(|world| {
        let heap = &mut *heap.lock().unwrap();
        let roots = world.root_set()?;
        let _old_space = std::mem::replace(&mut heap.space, Vec::with_capacity(CAPACITY));
        for root in roots.roots() {
            // SAFETY: that is the same object's new address.
            unsafe { root.set(heap.forward(root.get())) };
        }
        let mut scanned = 0;
        while let Some(&Pair { tail, .. }) = heap.space.get(scanned) {
            heap.space[scanned].tail = heap.forward(tail);
            scanned += 1;
        }
        heap.collections += 1;
        heap.roots += roots.roots().len() as u64;
        Ok(())
    })?
}

fn main() -> Result {
    let (runtime, heap) = (Runtime::new()?, Arc::new(Mutex::new(Heap::default())));
    let for_cons = heap.clone();
    runtime.define("cons", &[ValueType::I64, ValueType::Reference], move |call| -> Result<_> {
        loop {
            // The tail is a root of this call, so it is read again after each collection.
            let pair = Pair { shape: PAIR, head: call.argument(0), tail: call.argument(1) };
            if let Some(address) = for_cons.lock().unwrap().push(pair) {
                return Ok(Value::Reference(address));
            }
            collect(&for_cons, call.mutator())?;
        }
    })?;
    let for_miss = heap.clone();
    let options = LoadOptions::new().on_miss(move |miss| -> Result<_> {
        collect(&for_miss, miss.mutator())?;
        // SAFETY: the argument is a pair, and every pair has its head there.
        unsafe {
            miss.add(Case::new().when_field(0, 0, PAIR).load(0, 8))?;
            Ok((*(miss.argument(0) as *const Pair)).head)
        }
    });
    // SAFETY: the handlers above are what the IR expects.
    let code = unsafe { runtime.load(&compile(IR)?, &options) }?;
    let sum = code.function("sum")?;

    let work = || -> Result {
        let mutator = runtime.attach()?;
        for n in 1..=500 {
            // SAFETY: `sum` takes a number and a list.
            assert_eq!(unsafe { mutator.call(&sum, &[n, 0]) }?, n * (n + 1) / 2);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(work));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    let Heap { collections, roots, .. } = *heap.lock().unwrap();
    println!(
        "4 threads got every sum right, across {collections} collections that moved {roots} roots"
    );
    assert!(collections > 100 && roots > 0);
    Ok(())
}
