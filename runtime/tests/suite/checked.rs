//! Checked mode turns a VM's mistakes into errors.

use stackmap_runtime::{Case, Error, ErrorKind, LoadOptions, Options, Reply, Value, ValueType};

use crate::support::{Build, Vm, assert_refused, site};

fn checked() -> Vm {
    Vm::with(Options::new().checked(true))
}

#[test]
fn a_reply_must_suit_the_result() {
    const IR: &str = r#"declare TYPE @host() "stackmap-runtime"
define void @call() MANAGED { call TYPE @host()  ret void }
define void @send() MANAGED { call TYPE null() ID(1) BYTES(48)  ret void }"#;
    let cases: [(&str, Option<Value>, Option<&str>); 8] = [
        ("REF", None, Some("gave no result")),
        ("REF", Some(3_u64.into()), None),
        ("REF", Some(1.5.into()), Some("gave F64")),
        ("double", Some(1_u64.into()), Some("wants F64")),
        ("i64", Some(Value::Reference(8)), Some("gave Reference")),
        ("i32", Some((-1_i64).into()), None),
        ("i32", Some((1_u64 << 32).into()), Some("0x100000000")),
        ("void", None, None),
    ];
    for (ty, value, complaint) in cases {
        let (vm, reply) = (checked(), move || value.map_or(().into(), Reply::from));
        vm.runtime.define("host", &[], move |_| reply()).unwrap();
        let object = Build::usual().toolkit(&IR.replace("TYPE", ty));
        let code = vm.load(&object, &LoadOptions::new().on_miss(move |_| reply()));
        for name in ["call", "send"] {
            let result = vm.try_call(&code, name, &[]);
            match complaint {
                Some(words) => assert_refused(result, ErrorKind::BadCase, &[words, name]),
                None => _ = result.unwrap(),
            }
        }
    }
}

const SEND: &str = "define i64 @send(REF %o) MANAGED {
  %r = call i64 null(REF %o, i32 1, i64 2) ID(1) BYTES(64)
  ret i64 %r
}";

#[test]
fn a_case_must_suit_the_site() {
    let object = Build::usual().toolkit(SEND);
    let mistakes = [
        (Case::new().when_same(2, Value::Reference(8)).constant(1_u64), "compares a reference"),
        (Case::new().constant(Value::Reference(8)), "gives Reference"),
        (Case::new().constant(1.5), "gives F64"),
    ];
    for (case, words) in mistakes {
        let [lax, strict] = [Vm::new(), checked()].map(|vm| vm.load(&object, &LoadOptions::new()));
        unsafe { site(&lax, 1).add(case.clone()) }.unwrap();
        assert_refused(unsafe { site(&strict, 1).add(case) }, ErrorKind::BadCase, &[words]);
        unsafe { site(&strict, 1).add(Case::new().when_field(0, 0, 7_u32).load(2, 8)) }.unwrap();
    }
}

#[test]
fn a_stub_must_list_the_references_that_its_site_passes() {
    let vm = checked();
    let target = vm.runtime.define("target", &[ValueType::Reference], |_| 5_u64).unwrap();
    let code = vm.load(&Build::usual().toolkit(SEND), &LoadOptions::new());
    let send_through = |parameters: &[ValueType]| {
        let target = target.clone();
        let stub =
            unsafe { vm.runtime.lazy_stub(parameters, move |_| Ok::<_, Error>(target.clone())) }
                .unwrap();
        unsafe { site(&code, 1).redirect(stub.function()) }.unwrap();
        vm.try_call(&code, "send", &[0])
    };
    assert_eq!(send_through(&[ValueType::Reference]).unwrap(), 5);
    assert_refused(send_through(&[]), ErrorKind::BadSite, &["passes Reference as argument 0"]);
}

#[test]
fn a_loop_that_would_outlast_its_assumption_is_refused() {
    const IR: &str = r#"declare void @stackmap.invalidation_point()
define void @spin(ptr %flag) MANAGED {
  br label %again
again:
  POINT
  %is_done = load volatile i1, ptr %flag
  br i1 %is_done, label %done, label %again
done:
  ret void
}"#;
    let [bare, guarded] = ["", r#"call void @stackmap.invalidation_point() [ "deopt"() ]"#]
        .map(|point| Build::usual().toolkit_with(&IR.replace("POINT", point), &["--polls"]));
    let (lax, strict) = (Vm::new(), checked());
    let assuming = |vm: &Vm| LoadOptions::new().assume(&vm.runtime.assumption()).on_deopt(|_| ());
    lax.load(&bare, &assuming(&lax));
    strict.load(&bare, &LoadOptions::new());
    strict.load(&guarded, &assuming(&strict));
    let refused = strict.try_load(&bare, &assuming(&strict));
    assert_refused(refused, ErrorKind::BadSite, &["spin", "invalidation point"]);
}
