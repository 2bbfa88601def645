//! The cost of installing a case, beside changing the page's protection around a copy.

mod support;

use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use dynasmrt::AssemblyOffset;
use region::Protection;
use rustix::thread::{MembarrierCommand, membarrier};
use stackmap_benches::{Comparison, Target, cpu_time, repeat};
use stackmap_runtime::{Case, Code, LoadOptions, Runtime, Site};

const SITES: usize = 128;
const BATCH: usize = 16;
const SITE: &str = "call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, ptr %o)\n";

/// Orders for the other thread. It answers a question by setting `RUN` again.
const RUN: u8 = 0;
const ARE_YOU_RUNNING: u8 = 1;
const STOP: u8 = 2;

/// The other thread stays in compiled code, and polls.
const SPIN: &str = r#"
define void @spin(ptr %orders) align 4096 gc "statepoint-example" {
  br label %again
again:
  call void @stackmap.poll()
  %order = load atomic i8, ptr %orders monotonic, align 1
  switch i8 %order, label %done [ i8 0, label %again  i8 1, label %answer ]
answer:
  store atomic i8 0, ptr %orders monotonic, align 1
  br label %again
done:
  ret void
}"#;

fn case(shape: u32) -> Case {
    Case::new().when_field(0, 0, black_box(shape)).load(0, 16)
}

fn load(runtime: &Runtime, object: &[u8]) -> (Code, Vec<Site>) {
    // SAFETY: the code refers to nothing.
    let code = unsafe { runtime.load(object, &LoadOptions::new()) }.unwrap();
    let sites = code.sites();
    (code, sites)
}

fn compare(name: &str, runtime: &Runtime, orders: Option<&AtomicU8>) {
    let object = support::compile(&format!(
        "define void @get(ptr %o) {{\n{}ret void\n}}",
        SITE.repeat(SITES)
    ));
    let (_code, sites) = load(runtime, &object);
    assert_eq!(sites.len(), SITES);
    let (site, sites) = (&sites[0], &sites[..BATCH]);

    // The peers are handed their bytes ready-made, and the page stays executable, as it must.
    let bytes = site.machine_code().unwrap();
    let mut page = region::alloc(4096, Protection::READ_EXECUTE).unwrap();
    let mut assembler = dynasmrt::x64::Assembler::new().unwrap();
    assembler.extend(&bytes);
    assembler.commit().unwrap();
    let (mutator, mut shape) = (runtime.attach().unwrap(), 0_u32);
    let install_in_new_code = |_| {
        let (_code, sites) = load(runtime, &object);
        // Unloading pauses the other thread, and a barrier is cheap while that is asleep.
        if let Some(orders) = orders {
            orders.store(ARE_YOU_RUNNING, Relaxed);
            while orders.load(Relaxed) != RUN {
                std::hint::spin_loop();
            }
        }
        // SAFETY: nothing runs these sites.
        cpu_time(|| sites.iter().for_each(|site| _ = unsafe { site.add(case(1)) }.unwrap()))
    };
    // Two patches, against the peers' one.
    let reinstall = || {
        shape += 1;
        // Each case is paid for with the reset that makes room for it, and any tidying.
        site.reset().unwrap();
        mutator.poll();
        // SAFETY: nothing runs this site.
        unsafe { site.add(case(shape)) }.unwrap()
    };
    let install_batch = || {
        sites.iter().for_each(|site| site.reset().unwrap());
        mutator.poll();
        // SAFETY: nothing runs these sites.
        unsafe { runtime.add_cases(sites.iter().map(|site| (site, case(1)))) }.unwrap()
    };
    let barrier = || membarrier(MembarrierCommand::PrivateExpeditedSyncCore).unwrap();
    let flip = || {
        let page = page.as_mut_ptr::<u8>();
        // SAFETY: the page is ours, and nothing runs it.
        unsafe {
            region::protect(page, 4096, Protection::READ_WRITE_EXECUTE).unwrap();
            page.copy_from(bytes.as_ptr(), bytes.len());
            region::protect(page, 4096, Protection::READ_EXECUTE).unwrap();
        }
    };
    let alter = || {
        let change = assembler.alter(|modifier| {
            modifier.goto(AssemblyOffset(0));
            modifier.extend(&bytes);
        });
        change.unwrap();
    };
    // With another thread running, the kernel's barrier sets the ratio.
    let target = if orders.is_some() { Target::None } else { Target::AtLeast(10.0) };
    let mut comparison = Comparison::new(name, "case")
        .contender("first case", SITES as u64, |times| (0..times).map(install_in_new_code).sum())
        .contender("reset and add", 1, repeat(reinstall))
        .contender("mprotect flip", 1, repeat(flip))
        .contender("dynasmrt alter", 1, repeat(alter))
        .ratio("mprotect flip", "first case", target)
        .ratio("mprotect flip", "reset and add", target)
        .ratio("dynasmrt alter", "first case", Target::None);
    if orders.is_some() {
        comparison = comparison
            .contender("membarrier alone", 1, repeat(barrier))
            .contender("batch of 16", BATCH as u64, repeat(install_batch))
            .ratio("first case", "membarrier alone", Target::None)
            .ratio("mprotect flip", "membarrier alone", Target::None)
            .ratio("mprotect flip", "batch of 16", Target::None);
    }
    comparison.run();
}

fn main() {
    let runtime = Runtime::new().unwrap();
    compare("Install a case, one thread", &runtime, None);

    let (code, _) = load(&runtime, &support::compile(SPIN));
    let (spin, orders) = (code.function("spin").unwrap(), AtomicU8::new(RUN));
    std::thread::scope(|scope| {
        // SAFETY: `spin` takes the address of its orders.
        scope.spawn(|| unsafe { runtime.attach().unwrap().call(&spin, &[orders.as_ptr() as u64]) });
        compare("Install a case, another thread running", &runtime, Some(&orders));
        orders.store(STOP, Relaxed);
    });
}
