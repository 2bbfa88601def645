//! Code memory, as the kernel and the processor see it.
//!
//! All spaces of a process share their mappings, so these tests take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};

use stackmap_patcher::{Block, CodeSpace, Error, Mapping, Reach, Text, host};

const MAPPINGS: [Mapping; 2] = [Mapping::Dual, Mapping::Private];

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Such as `r-x`, if the address is mapped.
fn protection(address: usize) -> Option<String> {
    let region = region::query(std::ptr::without_provenance::<u8>(address)).ok()?;
    Some(region.protection().to_string())
}

fn writable_code() -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().filter(|line| line.contains(" rwx")).count()
}

extern "C" fn constant<const VALUE: u32>() -> u32 {
    VALUE
}

fn point_at(text: Text, target: extern "C" fn() -> u32) {
    // SAFETY: every caller keeps the block, and is the only thread to run it.
    unsafe { text.write(text.addresses().start, &host::thunk(target as usize, None)) }.unwrap();
}

fn call(block: &Block) -> u32 {
    let code = std::ptr::with_exposed_provenance::<u8>(block.start());
    // SAFETY: `point_at` has made the block a jump to a function of this type.
    unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> u32>(code)() }
}

fn code(space: &CodeSpace, len: usize) -> Block {
    space.code(len, 16, &Reach::anywhere()).unwrap()
}

#[test]
fn rewritten_code_runs_and_no_page_stays_writable_and_executable() {
    let (_turn, before) = (turn(), writable_code());
    for mapping in MAPPINGS {
        let space = CodeSpace::new(mapping, 1 << 20);
        assert_eq!(space.mapping(), mapping);
        let (block, data) = (code(&space, host::THUNK), space.data(8, 8, &Reach::anywhere()));
        for (target, value) in [(constant::<1> as extern "C" fn() -> u32, 1), (constant::<2>, 2)] {
            point_at(block.text(), target);
            assert_eq!(call(&block), value);
        }
        assert_eq!(protection(block.start()).unwrap(), "r-x");
        assert_eq!(protection(data.as_ref().unwrap().start()).unwrap(), "rw-");
        assert_eq!(writable_code(), before);
    }
}

#[test]
fn foreign_code_is_written_across_a_page_boundary_and_closed_again() {
    let _turn = turn();
    let page = region::page::size();
    let pages = region::alloc(2 * page, region::Protection::READ_EXECUTE).unwrap();
    let boundary = pages.as_ptr::<u8>().expose_provenance() + page;
    let text = Text::foreign(boundary - 4..boundary + 4);
    // SAFETY: the pages are mapped, and nothing else uses them.
    unsafe {
        text.write(boundary - 4, b"12345678").unwrap();
        assert_eq!(text.bytes(), b"12345678");
    }
    assert_eq!([boundary - 1, boundary].map(|at| protection(at).unwrap()), ["r-x"; 2]);
}

#[test]
#[should_panic = "assertion failed"]
fn a_write_past_the_end_of_a_block_is_stopped() {
    let _turn = turn();
    let block = code(&CodeSpace::new(Mapping::Dual, 64), 16);
    // SAFETY: the block is mapped, and nothing runs it.
    let _ = unsafe { block.text().write(block.start() + 1, &[0; 16]) };
}

#[test]
fn freed_neighbours_merge_and_are_reused() {
    let _turn = turn();
    let space = CodeSpace::new(Mapping::Dual, 1 << 20);
    let [_first, second, third, _last] = [64; 4].map(|len| code(&space, len));
    let hole = second.start();
    drop((second, third));
    assert_eq!(space.used(), 128);
    assert_eq!(code(&space, 128).start(), hole);
}

#[test]
fn reused_data_is_zero() {
    let _turn = turn();
    let space = CodeSpace::new(Mapping::Dual, 1 << 20);
    let data = |len| space.data(len, 8, &Reach::anywhere()).unwrap();
    let (_keeps_the_mapping, dirty) = (data(16), data(64));
    let start = dirty.start();
    // SAFETY: the block is mapped, and nothing else uses it.
    unsafe { dirty.text().write(start, &[0xff; 64]) }.unwrap();
    drop(dirty);
    let again = data(96);
    assert_eq!(again.start(), start);
    // SAFETY: as above.
    assert_eq!(unsafe { again.text().bytes().to_vec() }, [0; 96]);
}

#[test]
fn the_last_block_takes_its_mapping_with_it() {
    let _turn = turn();
    for mapping in MAPPINGS {
        let block = code(&CodeSpace::new(mapping, usize::MAX), 40 << 20);
        let last = block.text().addresses().end - 1;
        assert_eq!(protection(last).unwrap(), "r-x");
        drop(block);
        assert_ne!(protection(last).as_deref(), Some("r-x"));
    }
}

#[test]
fn the_limit_counts_code_and_data_and_is_not_spent_by_refusals() {
    let _turn = turn();
    let (space, anywhere) = (CodeSpace::new(Mapping::Dual, 256), Reach::anywhere());
    let (first, _second) = (code(&space, 128), space.data(128, 8, &anywhere).unwrap());
    for len in [0, 1, 1 << 41, usize::MAX] {
        let error = space.code(len, 16, &anywhere).unwrap_err();
        assert!(matches!(error, Error::OverLimit { wanted, limit: 256 } if wanted == len));
    }
    drop(first);
    code(&space, 128);
    assert_eq!(space.used(), 128);
}

#[test]
fn blocks_are_aligned_and_within_reach_or_refused() {
    let _turn = turn();
    let space = CodeSpace::new(Mapping::Dual, 1 << 20);
    let library = libc::getpid as *const () as usize;
    // Allocators' arenas and threads' stacks can fill the first few hundred megabytes around a library.
    let distance = 1 << 30;
    for anchor in [constant::<1> as *const () as usize, library, 1 << 36] {
        for align in [1, 64, 4096] {
            let reach = Reach::anywhere().near(anchor..anchor + 1, distance);
            let block = space.code(100, align, &reach).unwrap();
            assert!(block.start().abs_diff(anchor) < distance);
            assert_eq!(block.start() % align, 0);
        }
    }
    let occupied = Reach::anywhere().near(library..library + 1, 4096);
    assert!(matches!(space.code(16, 16, &occupied), Err(Error::OutOfReach)));
    assert_eq!(space.used(), 0);
}

#[test]
fn a_forked_child_patches_its_own_copy() {
    let _turn = turn();
    for mapping in MAPPINGS {
        let block = code(&CodeSpace::new(mapping, 64), host::THUNK);
        point_at(block.text(), constant::<1>);
        let mut status = 0;
        // SAFETY: the child only allocates, which glibc allows, and patches before it exits.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let inherited = call(&block);
                point_at(block.text(), constant::<2>);
                libc::_exit((10 * inherited + call(&block)) as i32);
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        assert_eq!((libc::WEXITSTATUS(status), call(&block)), (12, 1));
    }
}
