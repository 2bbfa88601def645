//! Cache states, and every guard and action.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use stackmap_runtime::{
    Barrier, CacheState, Case, Code, Error, ErrorKind, LoadOptions, Mapping, Miss, Options, Reply,
    Value,
};

use crate::support::heap::Heap;
use crate::support::{Build, Vm, address, assert_refused, site, word_at};

pub const IR: &str = r#"
declare i64 @lookup(REF, i64) "stackmap-miss"
define i64 @get(ptr %o) {
  %x = call anyregcc PATCHPOINT(i64 1, i32 40, ptr null, i32 1, ptr %o)
  ret i64 %x
}
define i64 @get_small(ptr %o) {
  %x = call anyregcc PATCHPOINT(i64 2, i32 16, ptr null, i32 1, ptr %o)
  ret i64 %x
}
define void @set(ptr %o, i64 %v) {
  call anyregcc PATCHPOINT_VOID(i64 3, i32 64, ptr null, i32 2, ptr %o, i64 %v)
  ret void
}
define i64 @send(REF %o, i64 %v) MANAGED {
  %x = call i64 @lookup(REF %o, i64 %v) ID(4) BYTES(64)
  %value = load i64, REF %o
  %sum = add i64 %x, %value
  ret i64 %sum
}"#;

const METHODS: &str = r#"
declare void @collect() "stackmap-runtime"
define i64 @twice(REF %o, i64 %v) MANAGED {
  call void @collect()
  %r = shl i64 %v, 1
  ret i64 %r
}"#;

fn modes() -> [Options; 4] {
    let usual = Options::new;
    let private = usual().mapping(Mapping::Private).barrier(Barrier::Migration);
    [usual(), usual().data_only_patching(true), private, usual().polymorphic_limit(1)]
}

fn load(vm: &Vm, options: LoadOptions) -> Code {
    vm.load(&Build::usual().toolkit(IR), &options)
}

/// Caches the shape as the answer.
fn cache_shape(miss: &Miss<'_>) -> Result<u64, Error> {
    let shape = word_at(miss.argument(0));
    let case = Case::new().when_field(0, 0, shape).constant(shape).depends_on(shape).shared_by(9);
    unsafe { miss.add(case) }.map(|_| shape)
}

#[test]
fn a_site_goes_through_every_state_and_megamorphic_sites_share_a_table() {
    let vm = Vm::new();
    let code = load(&vm, LoadOptions::new().on_miss(cache_shape));
    let see = |name, shape: u64| assert_eq!(vm.call(&code, name, &[address(&shape)]), shape);
    let (get, small) = (site(&code, 1), site(&code, 2));
    let mut states = vec![get.state().unwrap()];
    for shape in 1..=300 {
        see("get", shape);
        states.extend(get.state());
    }
    use CacheState::*;
    assert_eq!(
        states[..7],
        [Empty, Monomorphic, Polymorphic, Polymorphic, Polymorphic, Megamorphic, Megamorphic]
    );
    (1..=300).for_each(|shape| see("get", shape));
    (1..=300).for_each(|shape| see("get_small", shape));
    assert_eq!((get.count(), small.count()), (300, 5));

    vm.runtime.clear_caches(77);
    (1..=300).for_each(|shape| see("get_small", shape));
    assert_eq!(small.count(), 6);
    get.reset().unwrap();
    assert_eq!(get.state(), Some(Empty));
}

#[test]
fn a_site_that_keeps_changing_backs_off_and_then_caches_again() {
    let vm = Vm::new();
    let code = load(&vm, LoadOptions::new().on_miss(cache_shape));
    let (get, mut cached) = (site(&code, 1), 0);
    for _ in 0..1000 {
        assert_eq!(vm.call(&code, "get", &[address(&5_u64)]), 5);
        cached += u32::from(get.state() == Some(CacheState::Monomorphic));
        vm.runtime.clear_caches(5);
    }
    assert!((4..20).contains(&cached) && get.state() == Some(CacheState::BackingOff), "{cached}");
    (0..1100).for_each(|_| _ = vm.call(&code, "get", &[address(&5_u64)]));
    assert_eq!(get.state(), Some(CacheState::Monomorphic));
}

#[test]
fn a_case_from_before_a_clear_is_not_cached() {
    let vm = Vm::new();
    let runtime = vm.runtime.clone();
    let code = load(
        &vm,
        LoadOptions::new().on_miss(move |miss| {
            runtime.clear_caches(5);
            cache_shape(miss)
        }),
    );
    vm.call(&code, "get", &[address(&5_u64)]);
    assert_eq!(site(&code, 1).state(), Some(CacheState::Empty));
}

#[test]
fn a_case_that_the_site_cannot_run_is_refused() {
    let vm = Vm::new();
    let code = load(&vm, LoadOptions::new());
    for (id, case, reason) in [
        (1, Case::new().load(1, 0), "argument 1"),
        (1, Case::new().when_same(0, 1_u64), "gives none"),
        (1, Case::new().call(4096), "C convention"),
        (1, Case::new().when_tag(0, 1, 2).constant(0_u64), "never hold"),
        (1, Case::new().load(0, 0).constant(0_u64), "at most one"),
        (1, Case::new().when_field(0, 0, 1_u8).load(0, 0), "u32"),
        (1, Case::new().load(0, 1_usize << 31), "2 GiB"),
        (4, Case::new().call(0), "address zero"),
        (3, Case::new().load(0, 0), "no scalar result"),
    ] {
        assert_refused(unsafe { site(&code, id).add(case) }, ErrorKind::BadCase, &["site", reason]);
        assert_eq!(site(&code, id).state(), Some(CacheState::Empty));
    }
    assert_refused(vm.try_call(&code, "get", &[0]), ErrorKind::BadSite, &["on_miss"]);
}

const SHAPES: usize = 12;
/// Words: the shape, a pointer to the outer fields, four inner fields, four outer ones.
type Object = [Cell<u64>; 10];

/// What the uncached lookup reads: for each shape, a number that says where its property is.
struct Layouts([AtomicU64; SHAPES]);

impl Layouts {
    /// Shapes differ in their high bits too, and values with the low bit set are not objects.
    fn shape(index: usize) -> u64 {
        index as u64 * if index.is_multiple_of(2) { 1 } else { 0x1_0000_0001 }
    }

    fn layout(&self, shape: u64) -> u64 {
        self.0[shape as u32 as usize].load(Relaxed)
    }

    fn get(&self, receiver: u64) -> (u64, Case) {
        if receiver & 1 != 0 {
            return (7, Case::new().when_tag(0, 1, 1).constant(7_u64));
        }
        let (shape, case) = (word_at(receiver), Case::new().when_tag(0, 1, 0));
        let (layout, case) = (self.layout(shape), case.when_field(0, 0, shape).depends_on(shape));
        let (offset, case) = (8 * (layout % 4), case.shared_by(1));
        match layout / 4 % 3 {
            0 => (word_at(receiver + 16 + offset), case.load(0, 16 + offset as i32)),
            1 => (word_at(word_at(receiver + 8) + offset), case.load_through(0, 8, offset as i32)),
            _ => (layout, case.constant(layout)),
        }
    }

    fn set(&self, object: &Object, value: u64) -> Case {
        let (shape, layout) = (object[0].get(), self.layout(object[0].get()));
        let (case, field) =
            (Case::new().when_field(0, 0, shape).depends_on(shape), layout as usize % 8);
        object[2 + field].set(value);
        let case = match field {
            0..4 => case.store(0, 16 + 8 * field as i32, 1),
            _ => case.store_through(0, 8, 8 * (field as i32 - 4), 1),
        };
        if layout & 64 == 0 {
            return case;
        }
        object[0].set(Self::shape((layout >> 8) as usize % SHAPES));
        case.transition(0, 0, object[0].get())
    }
}

#[test]
fn caches_always_agree_with_the_uncached_lookup() {
    let objects = Vec::from_iter(Build::all().iter().map(|build| build.toolkit(IR)));
    for (seed, options) in modes().into_iter().cycle().take(16).enumerate() {
        let (vm, mut rng) = (Vm::with(options), fastrand::Rng::with_seed(seed as u64));
        let layouts = Arc::new(Layouts([(); SHAPES].map(|()| rng.u64(..).into())));
        let lookup = layouts.clone();
        let options = LoadOptions::new().on_miss(move |miss| {
            let (result, case) = match miss.site_id() {
                3 => (
                    0,
                    lookup.set(unsafe { &*(miss.argument(0) as *const Object) }, miss.argument(1)),
                ),
                _ => lookup.get(miss.argument(0)),
            };
            unsafe { miss.add(case) }.map(|_| result)
        });
        let code = vm.load(&objects[seed / 4 % objects.len()], &options);
        let object: Object = [(); 10].map(|()| rng.u64(..).into());
        object[1].set(address(&object[6]));
        let (sites, mut calls) = (code.sites(), 0);
        for step in 0..4000 {
            let shape = rng.usize(..1 + step / 100 % SHAPES);
            object[0].set(Layouts::shape(shape));
            match rng.u8(..200) {
                0 => rng.choice(&sites).unwrap().reset().unwrap(),
                1 | 2 => {
                    layouts.0[shape].store(rng.u64(..), Relaxed);
                    vm.runtime.clear_caches(Layouts::shape(shape));
                }
                3..60 => {
                    let (expected, value) = (object.clone(), rng.u64(..));
                    let _ = layouts.set(&expected, value);
                    vm.call(&code, "set", &[address(&object), value]);
                    assert_eq!(object, expected, "seed {seed}, step {step}");
                }
                choice => {
                    let receiver = if choice < 65 { rng.u64(..) | 1 } else { address(&object) };
                    let name = if rng.bool() { "get" } else { "get_small" };
                    assert_eq!(
                        vm.call(&code, name, &[receiver]),
                        layouts.get(receiver).0,
                        "seed {seed}, step {step}"
                    );
                }
            }
            calls += 1;
        }
        let misses: u64 = sites.iter().map(|site| site.count()).sum();
        assert!(misses < calls * 3 / 4, "seed {seed}: {misses} of {calls} missed");
    }
}

#[test]
fn a_method_cache_calls_straight_through_and_its_frame_stays_walkable() {
    for options in modes() {
        let vm = Vm::with(options);
        let heap = Heap::defined_in(&vm.runtime);
        let methods = vm.load(&Build::usual().toolkit(METHODS), &LoadOptions::new());
        let (twice, stale) =
            (methods.function("twice").unwrap(), methods.function("twice").unwrap());
        let code = load(
            &vm,
            LoadOptions::new().on_miss(move |miss| {
                let case = Case::new().when_field(0, 0, word_at(miss.argument(0))).call(&twice);
                unsafe { miss.add(case) }.map(|_| Reply::forward(&twice))
            }),
        );
        for class in (0..8).cycle().take(24) {
            assert_eq!(vm.call(&code, "send", &[heap.allocate(class, 0), 100]), 200 + class);
        }
        let collections = heap.state().collections;
        assert_eq!((site(&code, 4).count(), collections), (8, 24));

        // The cases go with their callee, even if other code takes its address.
        drop(methods);
        let _other = vm.load(&Build::usual().toolkit(METHODS), &LoadOptions::new());
        let result = vm.try_call(&code, "send", &[heap.allocate(3, 0), 100]);
        assert_refused(result, ErrorKind::Invalidated, &["dropped"]);
        site(&code, 4).reset().unwrap();
        assert_eq!(
            unsafe { site(&code, 4).add(Case::new().call(stale)) }.unwrap(),
            CacheState::Empty
        );
    }
}

#[test]
fn the_collector_moves_or_clears_the_references_in_caches() {
    for receivers in [1, 3, 20] {
        let vm = Vm::new();
        let heap = Heap::defined_in(&vm.runtime);
        let code = load(
            &vm,
            LoadOptions::new().on_miss(|miss| {
                let [receiver, link] =
                    [miss.argument(0), word_at(miss.argument(0) + 8)].map(Value::Reference);
                unsafe { miss.add(Case::new().when_same(0, receiver).constant(link)) }.map(|_| link)
            }),
        );
        for value in 0..receivers {
            heap.keep(heap.allocate(0, heap.allocate(value, 0)));
        }
        let check = || {
            for value in 0..receivers {
                assert_eq!(word_at(vm.call(&code, "get", &[heap.kept(value as usize)])), value);
            }
            site(&code, 1).count()
        };
        assert_eq!(check(), receivers);
        heap.collect(&vm.mutator).unwrap();
        assert_eq!(check(), receivers);
        vm.mutator
            .stop_the_world(|world| unsafe { world.update_cache_references(|_| None) })
            .unwrap();
        assert_eq!(check(), 2 * receivers);
    }
}

#[test]
fn a_batch_adds_every_case_that_it_can() {
    let vm = Vm::new();
    let code = load(&vm, LoadOptions::new());
    let [get, small, set] = [1, 2, 3].map(|id| site(&code, id));
    let cases = [&get, &set, &small].map(|site| (site, Case::new().constant(site.id())));
    assert_refused(unsafe { vm.runtime.add_cases(cases) }, ErrorKind::BadCase, &["site 3"]);
    assert_eq!(["get", "get_small"].map(|name| vm.call(&code, name, &[0])), [1, 2]);
}

#[test]
fn the_status_says_which_mode_is_in_use() {
    let [usual, _, private, _] = modes().map(|options| Vm::with(options).runtime.status());
    assert_eq!(usual.mapping, Mapping::Dual);
    assert_eq!((private.mapping, private.barrier), (Mapping::Private, Barrier::Migration));
}

#[test]
fn a_case_without_guards_hides_no_other_in_any_state() {
    let vm = Vm::new();
    let code = load(&vm, LoadOptions::new());
    unsafe { site(&code, 1).add(Case::new().constant(999_u64)) }.unwrap();
    for key in 1..10_u64 {
        unsafe { site(&code, 1).add(Case::new().when_same(0, key).constant(key)) }.unwrap();
        assert_eq!([1, key, 50].map(|key| vm.call(&code, "get", &[key])), [1, key, 999]);
    }
}

/// qemu-user has no seccomp.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_host_that_refuses_memfd_and_membarrier_gets_the_other_modes() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter, sock_fprog};
    let object = Build::usual().toolkit(IR);
    crate::support::process::isolated(|| {
        let step = |code: u32, jt, k: u32| sock_filter { code: code as u16, jt, jf: 0, k };
        let mut filter = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, 2, libc::SYS_memfd_create as u32),
            step(BPF_JMP | BPF_JEQ, 1, libc::SYS_membarrier as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
            step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        ];
        let program = sock_fprog { len: 5, filter: filter.as_mut_ptr() };
        unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
        }
        let vm = Vm::new();
        let status = vm.runtime.status();
        assert_eq!((status.mapping, status.barrier), (Mapping::Private, Barrier::Migration));
        let code = vm.load(&object, &LoadOptions::new().on_miss(cache_shape));
        let runtime = &vm.runtime;
        let get = || [(); 2].map(|()| Vm::on(runtime).call(&code, "get", &[address(&5_u64)]));
        assert_eq!(std::thread::scope(|scope| scope.spawn(get).join().unwrap()), [5; 2]);
        assert_eq!(site(&code, 1).count(), 1);
    });
}

#[test]
fn a_roomy_megamorphic_site_finds_every_load_and_none_that_was_cleared() {
    const MISSED: u64 = 99;
    let ir = "define i64 @get(ptr %o) { %r = call anyregcc PATCHPOINT(i64 1, i32 68, ptr null, i32 1, ptr %o)  ret i64 %r }";
    let vm = Vm::new();
    let code = vm.load(&Build::usual().toolkit(ir), &LoadOptions::new().on_miss(|_| MISSED));
    // So many that most share a place with another. An object's shape is between its two fields.
    let (site, shapes) = (site(&code, 1), 0..1000_u32);
    for shape in shapes.clone() {
        let case = Case::new().when_field(0, 0, shape).depends_on((shape % 3).into());
        unsafe { site.add(case.load(0, if shape % 2 == 0 { -8 } else { 8 })) }.unwrap();
    }
    vm.runtime.clear_caches(0);
    for shape in shapes.chain([u32::MAX - 1, u32::MAX]) {
        let object = [10, u64::from(shape), 11];
        let is_cached = shape % 3 != 0 && shape < 1000;
        let expected = if is_cached { 10 + u64::from(shape % 2) } else { MISSED };
        assert_eq!(vm.call(&code, "get", &[address(&object[1])]), expected, "{shape}");
    }
    let is_direct =
        site.machine_code().unwrap().windows(4).any(|it| it == [0x4e, 0x8b, 0x1c, 0xdd]);
    assert_eq!(is_direct, cfg!(target_arch = "x86_64"));
}
