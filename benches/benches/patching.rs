//! The cost of installing a case, beside changing the page's protection around a copy.

mod support;

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dynasmrt::AssemblyOffset;
use region::Protection;
use rustix::thread::{MembarrierCommand, membarrier};
use stackmap_benches::{Comparison, Target, repeat};
use stackmap_runtime::{Case, LoadOptions, Runtime, Site};

const BATCH: usize = 16;
const SITE: &str = "call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 48, ptr null, i32 1, ptr %o)\n";

/// The other thread stays in compiled code, and polls.
const SPIN: &str = r#"
define void @spin(ptr %stop) align 4096 gc "statepoint-example" {
  br label %again
again:
  call void @stackmap.poll()
  %stops = load atomic i8, ptr %stop monotonic, align 1
  %goes_on = icmp eq i8 %stops, 0
  br i1 %goes_on, label %again, label %done
done:
  ret void
}"#;

fn case(shape: u32) -> Case {
    Case::new().when_field(0, 0, black_box(shape)).load(0, 16)
}

fn compare(name: &str, runtime: &Runtime, sites: &[Site], has_company: bool) {
    // The peers are handed their bytes ready-made, and the page stays executable, as it must.
    let site = &sites[0];
    let bytes = site.machine_code().unwrap();
    let mut page = region::alloc(4096, Protection::READ_EXECUTE).unwrap();
    let mut assembler = dynasmrt::x64::Assembler::new().unwrap();
    assembler.extend(&bytes);
    assembler.commit().unwrap();
    let (mutator, mut shape) = (runtime.attach().unwrap(), 0_u32);
    let install = || {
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
    let target = Target::AtLeast(if has_company { 3.0 } else { 10.0 });
    let mut comparison = Comparison::new(name, "case")
        .contender("Site::add", 1, repeat(install))
        .contender("mprotect flip", 1, repeat(flip))
        .contender("dynasmrt alter", 1, repeat(alter))
        .ratio("mprotect flip", "Site::add", target)
        .ratio("dynasmrt alter", "Site::add", Target::None);
    if has_company {
        comparison = comparison
            .contender("membarrier alone", 1, repeat(barrier))
            .contender("batch of 16", BATCH as u64, repeat(install_batch))
            .ratio("Site::add", "membarrier alone", Target::None)
            .ratio("mprotect flip", "batch of 16", Target::None);
    }
    comparison.run();
}

fn main() {
    let runtime = Runtime::new().unwrap();
    let ir = format!("define void @get(ptr %o) {{\n{}ret void\n}}{SPIN}", SITE.repeat(BATCH));
    // SAFETY: the code refers to nothing.
    let code = unsafe { runtime.load(&support::compile(&ir), &LoadOptions::new()) }.unwrap();
    let sites = Vec::from_iter(code.sites().into_iter().filter(|site| site.id() == 1));
    assert_eq!(sites.len(), BATCH);
    compare("Install a case, one thread", &runtime, &sites, false);

    let (spin, stop) = (code.function("spin").unwrap(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        // SAFETY: `spin` takes the address of a flag.
        scope.spawn(|| unsafe { runtime.attach().unwrap().call(&spin, &[stop.as_ptr() as u64]) });
        compare("Install a case, another thread running", &runtime, &sites, true);
        stop.store(true, Relaxed);
    });
}
