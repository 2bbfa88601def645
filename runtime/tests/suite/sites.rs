//! Sites in objects from LLVM's own `llc`, which have no site table.

use std::sync::{Arc, Mutex};

use stackmap_runtime::ValueType::{F32, F64, I1, I8, I16, I32, I64, Pointer, Vector16};
use stackmap_runtime::{
    CacheState, Case, Error, ErrorKind, LoadOptions, Miss, SiteDescription, Value,
};

use crate::support::{Build, Vm, address, assert_refused, site, word_at};

const LOADS: &str = r#"
declare i64 @unused(ptr)
define i64 @load1(ptr %o) uwtable {
  %x = call anyregcc PATCHPOINT(i64 1, i32 48, ptr null, i32 1, ptr %o)
  ret i64 %x
}
define i64 @load2(ptr %o) uwtable {
  %x = call PATCHPOINT(i64 2, i32 48, ptr null, i32 1, ptr %o)
  ret i64 %x
}
define i64 @load3(ptr %o) MANAGED {
  %x = call i64 @unused(ptr %o) ID(3) BYTES(48)
  ret i64 %x
}"#;

fn describe_load(id: u64) -> Option<SiteDescription> {
    let kind = match id {
        1 => SiteDescription::patchpoint(48).anyreg(),
        2 => SiteDescription::patchpoint(48),
        _ => SiteDescription::statepoint(48),
    };
    Some(kind.arguments(&[Pointer]).returns(I64))
}

/// An object's shape is the offset of its field.
fn cache_load(miss: &Miss<'_>) -> Result<u64, Error> {
    let (object, shape) = (miss.argument(0), word_at(miss.argument(0)));
    unsafe { miss.add(Case::new().when_field(0, 0, shape as u32).load(0, shape as i32)) }?;
    Ok(word_at(object + shape))
}

fn loads() -> LoadOptions {
    LoadOptions::new().describe(describe_load).on_miss(cache_load)
}

extern "C" fn successor(x: u64) -> u64 {
    x + 1
}

#[test]
fn hits_never_reach_the_handler() {
    let (vm, first, second) = (Vm::new(), [8_u64, 41, 0], [16_u64, 0, 42]);
    for build in Build::all() {
        let code = vm.load(&build.stock(LOADS), &loads());
        for site in code.sites() {
            let get = |object| vm.call(&code, &format!("load{}", site.id()), &[address(object)]);
            assert_eq!([&first; 100].map(get), [41; 100]);
            assert_eq!((site.count(), site.state()), (1, Some(CacheState::Monomorphic)));
            assert_eq!([&second, &first, &second].map(get), [42, 41, 42]);
            assert_eq!(site.count(), 2);
            site.reset().unwrap();
            assert_eq!((get(&first), site.count()), (41, 3));
        }
        assert_eq!(code.sites().len(), 3);
    }
}

#[test]
fn each_copy_of_an_unrolled_site_has_its_own_registers() {
    let step = |at: usize| {
        format!(
            "%p{} = call anyregcc PATCHPOINT(i64 1, i32 48, ptr null, i32 1, i64 %p{at})\n",
            at + 1
        )
    };
    let steps = String::from_iter((0..4).map(step));
    let ir = format!(
        "define i64 @chase(i64 %p0) uwtable {{\n{steps} %r = sub i64 %p4, %p1\n ret i64 %r\n}}"
    );
    let mut chain = [[8_u64, 0]; 5];
    (0..4).for_each(|at| chain[at][1] = address(&chain[at + 1]));
    let (vm, mut shared_registers) = (Vm::new(), 0);
    for build in Build::all() {
        let code = vm.load(&build.stock(&ir), &loads());
        assert_eq!([(); 3].map(|()| vm.call(&code, "chase", &[address(&chain)])), [48; 3]);
        assert_eq!(Vec::from_iter(code.sites().iter().map(|site| site.count())), [1; 4]);
        let shares =
            |site: &stackmap_runtime::Site| site.result_register() == site.argument_register(0);
        shared_registers += code.sites().into_iter().filter(shares).count();
    }
    assert!(shared_registers > 0, "no result was in its argument's register");
}

/// Maps a function that doubles its argument. Its address is the same on every machine, and so an
/// object that has it can be compiled on another.
fn double_at_a_fixed_address() -> usize {
    const ADDRESS: usize = 0x2000_0000_0000;
    let code: &[u8] = if cfg!(target_arch = "x86_64") {
        &[0x48, 0x8d, 0x04, 0x3f, 0xc3] // lea rax, [rdi + rdi]; ret
    } else {
        &[0x00, 0x00, 0x00, 0x8b, 0xc0, 0x03, 0x5f, 0xd6] // add x0, x0, x0; ret
    };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    unsafe {
        let page = libc::mmap(ADDRESS as _, code.len(), libc::PROT_WRITE, flags, -1, 0);
        assert_eq!(page.addr(), ADDRESS);
        page.copy_from(code.as_ptr().cast(), code.len());
        assert_eq!(libc::mprotect(page, code.len(), libc::PROT_READ | libc::PROT_EXEC), 0);
    }
    ADDRESS
}

#[test]
fn a_site_can_be_pointed_at_a_function_and_reset_to_its_target() {
    let target = format!("inttoptr (i64 {} to ptr)", double_at_a_fixed_address());
    let ir = LOADS.replace("i64 2, i32 48, ptr null", &format!("i64 2, i32 48, ptr {target}"));
    let vm = Vm::new();
    for build in Build::all() {
        let code = vm.load(&build.stock(&ir), &loads().on_miss(|_| 7_u64));
        for (id, original) in [(1, 7), (2, 20), (3, 7)] {
            let call = || vm.call(&code, &format!("load{id}"), &[10]);
            assert_eq!(call(), original);
            unsafe { site(&code, id).redirect(successor as *const () as usize) }.unwrap();
            assert_eq!(call(), 11);
            site(&code, id).reset().unwrap();
            assert_eq!(call(), original);
        }
    }
}

#[test]
fn a_void_site_stores_and_does_nothing_without_a_handler() {
    let ir = "define void @set(ptr %o, i16 %v) uwtable {
  call anyregcc PATCHPOINT_VOID(i64 1, i32 48, ptr null, i32 2, ptr %o, i16 %v)
  ret void
}";
    let describe = |_| Some(SiteDescription::patchpoint(48).anyreg().arguments(&[Pointer, I16]));
    let vm = Vm::new();
    for build in Build::all() {
        let code = vm.load(&build.stock(ir), &LoadOptions::new().describe(describe));
        let object = [8, u64::MAX].map(std::cell::Cell::new);
        vm.call(&code, "set", &[address(&object), 0x1234_5678]);
        assert_eq!(object[1].get(), u64::MAX);
        unsafe { site(&code, 1).add(Case::new().when_field(0, 0, 8_u64).store(0, 8, 1)) }.unwrap();
        vm.call(&code, "set", &[address(&object), 0x1234_5678]);
        assert_eq!(object[1].get(), 0xffff_ffff_ffff_5678);
    }
}

#[test]
fn the_vms_own_bytes_run_and_too_many_leave_the_site_unchanged() {
    // The result is the argument plus five.
    let add_five: &[u8] =
        if cfg!(target_arch = "x86_64") { &[0x48, 0x8d, 0x47, 5] } else { &[0, 0x14, 0, 0x91] };
    let vm = Vm::new();
    let code = vm.load(&Build::usual().stock(LOADS), &loads());
    let site = site(&code, 2);
    unsafe { site.install_bytes(add_five) }.unwrap();
    assert_eq!((vm.call(&code, "load2", &[37]), site.state()), (42, Some(CacheState::Custom)));
    let before = site.machine_code();
    let too_many = unsafe { site.install_bytes(&add_five.repeat(11)) };
    assert_refused(too_many, ErrorKind::DoesNotFit, &["site 2 in `load2`", "44 bytes"]);
    assert_eq!((site.machine_code(), vm.call(&code, "load2", &[1])), (before, 6));
}

#[test]
fn a_description_that_disagrees_with_the_code_is_refused() {
    let adjacent = "define void @two() uwtable {
  call anyregcc PATCHPOINT_VOID(i64 1, i32 16, ptr null, i32 0)
  call anyregcc PATCHPOINT_VOID(i64 2, i32 16, ptr null, i32 0)
  ret void
}";
    let (vm, build) = (Vm::new(), Build::usual());
    let refused = |ir, id, wrong: Option<SiteDescription>, words: &[&str]| {
        let right = move |other| match ir {
            LOADS => describe_load(other),
            _ => Some(SiteDescription::patchpoint(16)),
        };
        let options =
            loads().describe(move |other| if other == id { wrong.clone() } else { right(other) });
        assert_refused(vm.try_load(&build.stock(ir), &options), ErrorKind::BadSite, words);
    };
    let patchpoint = |bytes| Some(SiteDescription::patchpoint(bytes));
    refused(LOADS, 2, None, &["site 2 in `load2`", "not described"]);
    refused(LOADS, 2, patchpoint(52), &["site 2 in `load2`"]);
    refused(LOADS, 2, patchpoint(4096), &["end of the function"]);
    refused(LOADS, 3, Some(SiteDescription::statepoint(0)), &["site 3", "no call"]);
    refused(LOADS, 2, Some(SiteDescription::statepoint(48)), &["site 2"]);
    refused(LOADS, 2, describe_load(1), &["anyregcc"]);
    refused(LOADS, 1, describe_load(1).map(|it| it.values(&[I64])), &["1 live values"]);
    refused(adjacent, 1, patchpoint(32), &["site 1 in `two` overlaps site 2"]);
    assert_eq!(vm.runtime.status().modules, 0);
}

#[test]
fn a_handler_reads_live_values_wherever_they_are() {
    let spilled =
        String::from_iter((0..30).map(|at| format!("%s{at} = load volatile i64, ptr %cell\n")));
    let listed = String::from_iter((0..30).map(|at| format!(", i64 %s{at}")));
    let ir = format!(
        "define void @show(i64 %x) uwtable {{
  %cell = alloca i64
  store i64 %x, ptr %cell
  {spilled}
  %bit = trunc i64 %x to i1
  %byte = trunc i64 %x to i8
  %half = trunc i64 %x to i32
  %single = uitofp i8 %byte to float
  %double = uitofp i32 %half to double
  %lanes = insertelement <2 x i64> <i64 1, i64 0>, i64 %x, i32 1
  call PATCHPOINT_VOID(i64 1, i32 16, ptr null, i32 0, ptr %cell, i1 %bit, i8 %byte, i32 %half, float %single, double %double, <2 x i64> %lanes, i8 200, i1 true, i64 -5, i64 1099511627776)
  call PATCHPOINT_VOID(i64 2, i32 16, ptr null, i32 0 {listed})
  ret void
}}"
    );
    let x = 0xaaaa_bbbb_0000_01c9_u64;
    let mut lanes = [0; 64];
    lanes[..16].copy_from_slice(&(u128::from(x) << 64 | 1).to_ne_bytes());
    let mut expected: Vec<Value> = vec![x.into(), true.into(), 0xc9_u8.into(), 0x1c9_u32.into()];
    expected.extend([Value::F32(201.0), Value::F64(457.0), Value::Vector(lanes, Vector16)]);
    expected.extend([200_u8.into(), true.into(), Value::I64(-5_i64 as u64), Value::I64(1 << 40)]);
    let types = [Pointer, I1, I8, I32, F32, F64, Vector16, I8, I1, I64, I64];
    let vm = Vm::new();
    for build in Build::all() {
        // At O0, LLVM has no way to record more values than it has registers.
        let ir = if build.level == 0 { ir.replace(&listed, ", i64 %s0") } else { ir.clone() };
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let options = LoadOptions::new()
            .describe(move |id| {
                let site = SiteDescription::patchpoint(16);
                Some(if id == 1 { site.values(&types) } else { site })
            })
            .on_miss(move |miss| {
                let read = |value| {
                    if let Value::Pointer(cell) = value {
                        word_at(cell as u64).into()
                    } else {
                        value
                    }
                };
                record.lock().unwrap().push(Vec::from_iter(miss.values().iter().map(read)));
            });
        vm.call(&vm.load(&build.stock(&ir), &options), "show", &[x]);
        let many = vec![Value::I64(x); if build.level == 0 { 1 } else { 30 }];
        assert_eq!(*seen.lock().unwrap(), [expected.clone(), many], "{build:?}");
    }
}

#[test]
fn a_miss_keeps_every_live_register() {
    let (lanes, cpu) = crate::lazy::widest_vectors();
    let lanes = lanes.min(4);
    let mut types = vec!["i64".to_owned(); 28];
    types.extend(vec![format!("<{lanes} x i64>"); 30]);
    let each = |line: &dyn Fn(usize, &str) -> String| {
        String::from_iter(types.iter().enumerate().map(|(at, ty)| line(at, ty)))
    };
    let loads = each(&|at, ty| {
        format!(
            "%a{at} = getelementptr [4 x i64], ptr %from, i64 {at}\n%v{at} = load volatile {ty}, ptr %a{at}, align 8\n"
        )
    });
    let stores = each(&|at, ty| {
        format!(
            "%b{at} = getelementptr [4 x i64], ptr %to, i64 {at}\nstore volatile {ty} %v{at}, ptr %b{at}, align 8\n"
        )
    });
    let ir = format!(
        "define void @copy(ptr %from, ptr %to) uwtable {{\n{loads}
  call anyregcc PATCHPOINT_VOID(i64 1, i32 16, ptr null, i32 0)\n{stores} ret void\n}}"
    );
    let vm = Vm::new();
    let options = LoadOptions::new()
        .describe(|_| Some(SiteDescription::patchpoint(16).anyreg()))
        .on_miss(|_| crate::lazy::clobber_registers());
    let mut from = [[0_u64; 4]; 58];
    for (at, words) in from.iter_mut().enumerate() {
        words[..if at < 28 { 1 } else { lanes }].fill_with(|| fastrand::u64(1..));
    }
    for build in Build::all() {
        let code = vm.load(&build.stock_with(&ir, &[cpu]), &options);
        let mut to = [[0_u64; 4]; 58];
        vm.call(&code, "copy", &[address(&from), (&raw mut to).expose_provenance() as u64]);
        assert_eq!((to, site(&code, 1).count()), (from, 1), "{build:?}");
    }
}
