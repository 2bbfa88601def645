//! Objects into memory.

use object::{Object, ObjectSection};
use stackmap_patcher::{CodeSpace, Mapping, Reach, host};
use stackmap_runtime::{ErrorKind, LoadOptions, Value, ValueType};

use crate::support::process::isolated;
use crate::support::{Build, Vm, address, assert_refused};

const IDENTITY: &str = "
@no_value = external global i64
@stored = constant ptr @no_value
define ptr @direct() { ret ptr @no_value }
define ptr @by_data() {
  %address = load volatile ptr, ptr @stored
  ret ptr %address
}";

#[test]
fn a_host_global_has_one_address_in_every_module() {
    static NO_VALUE: u64 = 0;
    let vm = Vm::new();
    let options = LoadOptions::new().symbol("no_value", address(&NO_VALUE) as usize);
    let large = ["-relocation-model=static", "-code-model=large"];
    for build in Build::all() {
        for flags in [&[][..], &large[..1], &large] {
            let object = build.stock_with(IDENTITY, flags);
            for code in [(); 2].map(|()| vm.load(&object, &options)) {
                assert_eq!(vm.call(&code, "direct", &[]), address(&NO_VALUE), "{flags:?}");
                assert_eq!(vm.call(&code, "by_data", &[]), address(&NO_VALUE), "{flags:?}");
            }
        }
    }
}

#[test]
fn data_constants_jump_tables_and_libcalls_work() {
    let ir = r#"
@count = internal global i64 40
@zeroed = global [100 x i64] zeroinitializer
@text = private constant [8 x i8] c"\02\00\00\00\00\00\00\00"
define double @remainder_of(double %x) {
  %r = frem double %x, 2.5
  ret double %r
}
define i64 @bump(i64 %length) {
  call void @llvm.memcpy(ptr @zeroed, ptr @text, i64 %length, i1 false)
  %step = load i64, ptr @zeroed
  %old = load i64, ptr @count
  %new = add i64 %old, %step
  store i64 %new, ptr @count
  switch i64 %new, label %other [ i64 40, label %a  i64 41, label %b  i64 42, label %c  i64 43, label %d  i64 44, label %e ]
a: ret i64 100
b: ret i64 %old
c: ret i64 %new
d: ret i64 %step
e: ret i64 %length
other: ret i64 0
}"#;
    let vm = Vm::new();
    for build in Build::all() {
        let code = vm.load(&build.stock(ir), &LoadOptions::new());
        assert_eq!([0, 8, 8, 8].map(|length| vm.call(&code, "bump", &[length])), [100, 42, 8, 0]);
        let function = code.function("remainder_of").unwrap();
        let result = unsafe { vm.mutator.call_typed(&function, &[9.0.into()], ValueType::F64) };
        assert_eq!(result.unwrap(), Value::F64(1.5));
    }
}

#[test]
fn a_callee_out_of_branch_range_is_reached_by_a_veneer() {
    let ir = "declare i64 @far(i64)
define i64 @f(i64 %x) {
  %r = call i64 @far(i64 %x)
  ret i64 %r
}";
    let (vm, space) = (Vm::new(), CodeSpace::new(Mapping::Dual, usize::MAX));
    let away = (Vm::new as *const () as usize).abs_diff(1 << 35);
    let far = space.code(host::THUNK, 16, &Reach::anywhere().near(away..away, 1 << 30)).unwrap();
    unsafe { far.text().write(far.start(), &host::thunk(libc::labs as *const () as usize, None)) }
        .unwrap();
    let code = vm.load(&Build::usual().stock(ir), &LoadOptions::new().symbol("far", far.start()));
    assert!(
        code.symbol("f").unwrap().abs_diff(far.start()) > 1 << 32,
        "the test needs it to be far"
    );
    assert_eq!(vm.call(&code, "f", &[-7_i64 as u64]), 7);
}

#[test]
fn a_refused_object_is_named_and_leaves_nothing_mapped() {
    let (vm, build) = (Vm::new(), Build::usual());
    let before = vm.runtime.status().code_bytes;
    let refused = |object: &[u8], options: LoadOptions, kind, words: &[&str]| {
        assert_refused(vm.try_load(object, &options), kind, words);
        assert_eq!((vm.runtime.status().code_bytes, vm.runtime.status().modules), (before, 0));
    };
    let (none, identity) = (LoadOptions::new, build.stock(IDENTITY));
    refused(&identity, none(), ErrorKind::Symbol, &["no_value", "not defined"]);
    let twice = none().symbol("no_value", 8).symbol("stored", 8);
    refused(&identity, twice, ErrorKind::Symbol, &["stored", "so does the host"]);

    let apart = "@low = external hidden global i64\n@high = external hidden global i64
define ptr @low_one() { ret ptr @low }\ndefine ptr @high_one() { ret ptr @high }";
    let options = none().symbol("low", 1 << 30).symbol("high", 1 << 45);
    refused(&build.stock(apart), options, ErrorKind::Symbol, &["relocation R_", "out of range"]);

    let mut unknown = identity.clone();
    let file = object::File::parse(&*identity).unwrap();
    let (relocations, _) = file.section_by_name(".rela.text").unwrap().file_range().unwrap();
    unknown[relocations as usize + 8..][..4].copy_from_slice(&9999_u32.to_le_bytes());
    let options = none().symbol("no_value", 8);
    refused(&unknown, options, ErrorKind::BadCode, &["type 9999", "no_value"]);

    let local = build.stock("@t = thread_local global i64 1\ndefine ptr @f() { ret ptr @t }");
    refused(&local, none(), ErrorKind::BadCode, &["thread-local"]);
    let other = build.stock_with(IDENTITY, &["-mtriple=riscv64-linux-gnu"]);
    refused(&other, none(), ErrorKind::BadCode, &["Riscv64"]);
    refused(b"", none(), ErrorKind::BadCode, &["ELF"]);
    refused(IDENTITY.as_bytes(), none(), ErrorKind::BadCode, &["ELF"]);
    let huge = build.stock("@big = global [600000000 x i8] zeroinitializer");
    refused(&huge, none(), ErrorKind::BadCode, &["512 MiB"]);
}

#[test]
fn cut_and_corrupted_objects_never_panic() {
    let vm = Vm::new();
    let object = Build::usual().toolkit(crate::caches::IR);
    let options = LoadOptions::new().on_miss(|_| ());
    let (before, mut rng) = (vm.runtime.status().code_bytes, fastrand::Rng::with_seed(1));
    for len in (0..object.len()).step_by(7) {
        assert!(vm.try_load(&object[..len], &options).is_err());
    }
    let mut loaded = 0;
    for _ in 0..1500 {
        let mut corrupt = object.clone();
        (0..rng.u8(1..4)).for_each(|_| corrupt[rng.usize(..object.len())] = rng.u8(..));
        loaded += vm
            .try_load(&corrupt, &options)
            .and_then(|code| code.prepare_frames())
            .map_or(0, |()| 1);
    }
    assert!((1..1500).contains(&loaded));
    assert_eq!(vm.runtime.status().code_bytes, before);
}

#[test]
fn no_page_is_writable_and_executable_and_dropping_unloads() {
    isolated(|| {
        let vm = Vm::new();
        let before = vm.runtime.status().code_bytes;
        let code = vm.load(&Build::usual().toolkit(crate::caches::IR), &LoadOptions::new());
        let (function, site) = (code.function("get").unwrap(), code.sites().remove(0));
        unsafe { site.redirect(function.address()) }.unwrap();
        let protection = |address: usize| region::query(address as *const u8).unwrap().protection();
        assert_eq!(protection(function.address()), region::Protection::READ_EXECUTE);
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(maps.contains("stackmap-code") && !maps.contains(" rwx"), "{maps}");

        drop(code);
        assert_eq!(vm.runtime.status().code_bytes, before);
        assert_refused(unsafe { vm.mutator.call(&function, &[]) }, ErrorKind::Invalidated, &[]);
        assert_refused(site.reset(), ErrorKind::Invalidated, &["unloaded"]);
    });
}

#[test]
#[cfg(target_arch = "aarch64")]
fn a_frame_with_scalable_vectors_is_refused() {
    let ir = "declare void @use(ptr)
define REF @scalable(REF %o) MANAGED {
  %lanes = alloca <vscale x 2 x i64>
  call void @use(ptr %lanes)
  ret REF %o
}";
    for build in Build::all() {
        let object = build.stock_with(ir, &["-mattr=+sve"]);
        let result = Vm::new().try_load(&object, &LoadOptions::new().symbol("use", 4096));
        assert_refused(result, ErrorKind::BadCode, &["`scalable`", "SVE"]);
    }
}

#[test]
#[cfg(target_arch = "aarch64")]
fn return_addresses_signed_with_key_b_are_refused_by_name() {
    let ir = r#"define void @f() uwtable "sign-return-address"="all" "sign-return-address-key"="b_key" {
  ret void
}"#;
    let loaded = Vm::new().try_load(&Build::usual().stock(ir), &LoadOptions::new());
    assert_refused(loaded, ErrorKind::BadCode, &["key B"]);
}
