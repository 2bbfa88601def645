//! What the site table and the code say of each kind of site.

use iced_x86::{Mnemonic, Register};
use object::{Object as _, ObjectSymbol};
use stackmap_llvm::{Level, Options, Target};
use stackmap_parser::LocationKind;
use stackmap_parser::sites::{Convention, Role, SiteKind, ValueType::*};

use crate::support::*;

fn describe(object: &Object) -> Vec<String> {
    let line = |entry: stackmap_parser::sites::Entry<'_>| {
        format!(
            "{:x} {:?} {:?} {:?} size={} target={:?} state={} {:?}->{:?} values={:?} allocas={:?} {}",
            entry.id(),
            entry.kind(),
            entry.role(),
            entry.convention(),
            entry.size(),
            entry.target(),
            entry.has_deopt_state(),
            Vec::from_iter(entry.arguments()),
            entry.result(),
            Vec::from_iter(entry.values()),
            Vec::from_iter(entry.allocas()),
            entry.name(),
        )
    };
    object.table().entries().map(|entry| line(entry).trim_end().to_owned()).collect()
}

const ROLES: [&str; 10] = [
    "1 Stackmap Plain C size=0 target=None state=false []->None values=[I64, F64] allocas=[]",
    "2 Patchpoint Plain AnyReg size=28 target=None state=false [Reference]->Some(I64) values=[] allocas=[]",
    "3 Statepoint Plain C size=28 target=None state=false [Reference]->Some(I64) values=[I64] allocas=[2]",
    "4 Statepoint Plain C size=18 target=Some(0) state=false [I64]->Some(I64) values=[] allocas=[2]",
    "5 Statepoint RuntimeCall C size=5 target=None state=true [I64]->Some(Reference) values=[I64] allocas=[2] allocate",
    "6 Statepoint Poll C size=5 target=None state=false []->None values=[] allocas=[2]",
    "7 Stackmap InvalidationPoint C size=5 target=None state=true []->None values=[FrameStart, Reference, F64] allocas=[]",
    "8 Statepoint Guard C size=5 target=None state=true []->None values=[Reference, I64] allocas=[2]",
    "abcdef00 Statepoint RuntimeCall C size=5 target=None state=false [I64]->Some(Reference) values=[] allocas=[] allocate",
    "abcdef00 Statepoint Plain C size=0 target=None state=false []->None values=[] allocas=[2]",
];

#[test]
fn the_version_1_fixture_reads_as_it_did_when_it_was_made() {
    let object = Object::checked(std::fs::read(test_file("fixtures/roles.o")).unwrap());
    assert_eq!(describe(&object), ROLES);
}

#[test]
fn every_role_compiles_to_the_table_of_the_fixture_and_needs_no_symbol() {
    let ir = std::fs::read_to_string(test_file("fixtures/roles.ll")).unwrap();
    let object = capped(&ir, Target::X86_64, "-O2").unwrap();
    assert_eq!(describe(&object), ROLES);
    assert_eq!(object.undefined_symbols(), [""; 0]);
}

#[test]
fn every_role_compiles_for_aarch64() {
    let ir = std::fs::read_to_string(test_file("fixtures/roles.ll")).unwrap();
    let ir = ir.replace("x86_64", "aarch64").replace("\"18\"", "\"28\"");
    for level in ["-O0", "-O2"] {
        let object = capped(&ir, Target::Aarch64, level).unwrap();
        assert_eq!([5, 6, 7, 8].map(|id| object.site(id, |site| site.entry.size())), [4; 4]);
        assert_eq!(object.site(7, |site| site.entry.kind()), SiteKind::Patchpoint);
        assert!(object.undefined_symbols().iter().all(|name| name == "memset"));
    }
}

#[test]
fn plain_calls_share_one_entry() {
    let ir = "declare fastcc i64 @other(double)
              declare i64 @strlen(ptr)
              define void @f(ptr %p) MANAGED {
                  call void @work()
                  call fastcc i64 @other(double 1.0)
                  call preserve_mostcc void %p()
                  %length = call i64 @strlen(ptr %p)
                  store i64 %length, ptr %p
                  call void @escape(ptr %p)
                  ret void
              }";
    for options in configurations() {
        let object = compile(ir, options);
        assert_eq!(object.ids(), [DEFAULT_ID; 4]);
        assert_eq!(object.table().entries().count(), 1);
    }
}

#[test]
fn sites_that_differ_keep_their_id_and_get_their_own_entries() {
    let ir = "define void @f(i64 %n, double %d) {
                  call STACKMAP(i64 7, i32 0, i64 %n)
                  call STACKMAP(i64 7, i32 0, double %d)
                  call STACKMAP(i64 7, i32 0, i64 5)
                  call STACKMAP(i64 u0xABCDEF000000, i32 0)
                  ret void
              }";
    let object = compile(ir, x86_64());
    assert_eq!(object.ids(), [7, 7, 7, 0xABCD_EF00_0000]);
    let file = object.file();
    let types: Vec<_> = sites(&file).iter().map(|site| site.entry.values().next()).collect();
    assert_eq!(types, [Some(I64), Some(F64), Some(I64), None]);
    assert_eq!(object.table().entries().count(), 3);
}

#[test]
fn a_constant_that_looks_like_a_header_inside_a_frame_is_a_value() {
    let state = "i64 u0xDE0F000100000001, i64 u0xDE0F000000000002, i64 u0xDE0F000000000003";
    let ir = format!(
        r#"define void @f() {{
               call void @work() ID="1" [ "deopt"({state}) ]
               %folds = add i64 u0xDE0F000000000000, 1
               call void @work() ID="2" [ "deopt"(i64 %folds) ]
               ret void
           }}"#
    );
    let object = compile(&ir, x86_64());
    let values = |id| object.site(id, |site| Vec::from_iter(site.entry.values()));
    assert_eq!([values(1), values(2)], [vec![FrameStart, I64, FrameStart], vec![I64]]);
}

#[test]
fn arguments_that_are_passed_specially_are_opaque() {
    let ir = r#"declare preserve_mostcc void @g(i32, ptr byval([4 x i64]))
                declare void @v(i64, ...)
                define void @f(ptr %p) {
                    call preserve_mostcc void @g(i32 1, ptr %p) ID="1" BYTES="16"
                    call void (i64, ...) @v(i64 1, i64 2) ID="2" BYTES="16"
                    ret void
                }"#;
    let object = compile(ir, x86_64());
    let arguments = |id| object.site(id, |site| Vec::from_iter(site.entry.arguments()));
    assert_eq!([arguments(1), arguments(2)], [[I32, Opaque], [I64, Opaque]]);
    assert_eq!(object.site(1, |site| site.entry.convention()), Convention::Preserving);
}

#[test]
fn a_symbol_target_goes_in_the_table_and_a_constant_stays_in_the_code() {
    let ir = r#"define void @f() {
                    call PATCHPOINT(i64 1, i32 16, ptr @work, i32 0)
                    call PATCHPOINT(i64 2, i32 16, ptr inttoptr (i64 4096 to ptr), i32 0)
                    call void @work() ID="3" BYTES="16"
                    ret void
                }"#;
    for options in configurations() {
        let object = compile(ir, options);
        let targets = [1, 2, 3].map(|id| object.site(id, |site| site.entry.target()));
        assert_eq!(targets, [Some(0), None, Some(0)]);
    }
    compile(ir, x86_64()).site(2, |site| {
        let code = decode(&site.code[site.reserved()]);
        assert_eq!((code[0].immediate64(), code[1].mnemonic()), (4096, Mnemonic::Call));
    });
}

#[test]
fn an_escaping_alloca_is_a_null_root_at_every_statepoint() {
    let ir = r#"define void @f(REF %o) MANAGED {
                    call void @work() ID="1"
                    %slots = alloca [2 x REF]
                    %single = alloca REF
                    %plain = alloca { REF, i64 }
                    store REF %o, ptr %plain
                    call void @escape(ptr %slots)
                    call void @escape(ptr %single)
                    call void @work() ID="2"
                    %kept = load REF, ptr %plain
                    store i8 0, REF %kept
                    ret void
                }"#;
    for options in configurations() {
        let object = compile(ir, options);
        for id in [1, 2] {
            object.site(id, |site| {
                assert_eq!(
                    (Vec::from_iter(site.entry.allocas()), site.references()),
                    (vec![2, 1], 1)
                );
            });
        }
    }
    compile(ir, x86_64().omit_frame_pointers(true)).site(1, |site| {
        let before = decode(&site.code[..site.record.offset() as usize]);
        for (alloca, size) in site.record.statepoint().unwrap().allocas().zip([16, 8]) {
            let LocationKind::Direct { offset, .. } = alloca.kind else { panic!("{alloca}") };
            let clears = |store: &iced_x86::Instruction| {
                store.memory_displacement64() as i32 == offset && store.memory_size().size() == size
            };
            assert!(before.iter().any(clears), "{alloca} is not cleared");
        }
    });
}

#[test]
fn hand_written_statepoints_keep_their_allocas_and_derived_pointers() {
    let ir = std::fs::read_to_string(test_file("cases/statepoint-layout.ll")).unwrap();
    for level in ["-O0", "-O2"] {
        let object = capped(&ir, Target::X86_64, level).unwrap();
        assert_eq!(object.site(4, |site| Vec::from_iter(site.entry.allocas())), [3]);
        let values = object.site(1, |site| Vec::from_iter(site.entry.values()));
        assert_eq!(values, [I32, I32, F64, F64, Reference, I64]);
        assert!(object.site(2, |site| site.references()) > 0);
    }
}

#[test]
fn a_reference_that_a_hand_written_statepoint_forgot_is_relocated() {
    let ir = "define REF @f(REF %o) MANAGED {
                  call STATEPOINT(i64 1, i32 0, ptr elementtype(void ()) @work, i32 0, i32 0, i32 0, i32 0)
                  ret REF %o
              }";
    assert_eq!(compile(ir, x86_64()).site(1, |site| site.references()), 1);
}

#[test]
fn a_runtime_call_works_in_a_function_without_the_collector() {
    let ir = r#"declare hidden i64 @vm_call(i64) "stackmap-runtime"
                declare i32 @printf(ptr, ...)
                define i64 @f(ptr %format) {
                    call i32 (ptr, ...) @printf(ptr %format, double 1.0)
                    %r = call i64 @vm_call(i64 1) ID="1"
                    ret i64 %r
                }"#;
    for options in configurations() {
        let object = compile(ir, options);
        object.site(1, |site| {
            assert_eq!((site.entry.role(), site.entry.name()), (Role::RuntimeCall, "vm_call"));
        });
        assert_eq!(object.undefined_symbols(), ["printf"]);
    }
}

#[test]
fn a_poll_is_one_pc_relative_compare_with_its_call_out_of_line() {
    let ir = r#"define void @f() { call void @stackmap.poll() ID="1" ret void }"#;
    let object = compile(ir, x86_64());
    let code = decode(object.code("f"));
    assert_eq!(code.iter().filter(|each| each.is_ip_rel_memory_operand()).count(), 1);
    let first_return = code.iter().find(|each| each.mnemonic() == Mnemonic::Ret).unwrap().ip();
    assert!(object.site(1, |site| site.reserved().start as u64) > first_return);
    assert!(object.elf().symbol_by_name("stackmap_poll_word").unwrap().is_weak());
}

#[test]
fn automatic_polls_cover_entry_and_irreducible_loops_and_have_no_state() {
    let ir = r#"define void @f(ptr %p, REF %o, i1 %which) MANAGED {
                    br i1 %which, label %left, label %right
                left:
                    store volatile i8 1, REF %o
                    call INVALIDATION_POINT ID="1" [ "deopt"(REF %o) ]
                    br label %right
                right:
                    %more = load volatile i1, ptr %p
                    br i1 %more, label %left, label %done
                done:
                    ret void
                }"#;
    for options in configurations() {
        assert!(!compile(ir, options.clone()).ids().contains(&DEFAULT_ID));
        let object = compile(ir, options.polls(true));
        let file = object.file();
        let (polls, points): (Vec<_>, Vec<_>) =
            sites(&file).into_iter().partition(|site| site.entry.role() == Role::Poll);
        assert!(polls.len() >= 2);
        assert!(polls.iter().all(|poll| !poll.entry.has_deopt_state() && poll.references() == 1));
        assert!(points.iter().all(|point| Vec::from_iter(point.entry.values()) == [Reference]));
    }
}

#[test]
fn an_invalidation_point_is_free_unless_a_statepoint_is_near() {
    let kind = |rest: &str| {
        let ir = format!(
            r#"define void @f(ptr %p) {{
                   call INVALIDATION_POINT ID="1" [ "deopt"() ]
                   {rest}
                   ret void
               }}"#
        );
        // Without the optimiser, only the code generator joins the blocks.
        compile(&ir, x86_64().pipeline("")).site(1, |site| site.entry.kind())
    };
    assert_eq!(kind("store i64 1, ptr %p"), SiteKind::Stackmap);
    assert_eq!(kind("call void @work()"), SiteKind::Patchpoint);
    assert_eq!(kind("br label %next\nnext: call void @work()"), SiteKind::Patchpoint);
}

#[test]
fn a_module_whose_sites_die_in_the_code_generator_needs_no_symbol() {
    let ir = "define void @f() { ret void\n dead: call STACKMAP(i64 1, i32 0) ret void }";
    let object = compile(ir, x86_64().level(Level::O0));
    assert_eq!((object.ids(), object.undefined_symbols()), (vec![], vec![]));
}

#[test]
fn frame_pointers_and_unwind_tables_are_forced() {
    let ir = r#"define void @f() nounwind "frame-pointer"="none" MANAGED { call void @work() ret void }"#;
    let sets_up_frame = |options| {
        let object = compile(ir, options);
        assert!(object.elf().section_by_name(".eh_frame").is_some());
        decode(object.code("f"))[0].op0_register() == Register::RBP
    };
    assert!(sets_up_frame(x86_64()));
    assert!(!sets_up_frame(x86_64().omit_frame_pointers(true)));
}

#[test]
fn roots_go_in_registers_only_for_the_compiler_that_asks() {
    let ir = r#"define REF @f(REF %o) MANAGED { call void @work() ID="1" ret REF %o }"#;
    for options in configurations() {
        for in_registers in [true, false] {
            let object = compile(ir, options.clone().roots_in_registers(in_registers));
            let root = object.site(1, |s| s.record.statepoint().unwrap().pairs().next().unwrap());
            assert_eq!(matches!(root.derived.kind, LocationKind::Register { .. }), in_registers);
        }
    }
}

#[test]
fn sve_is_off_even_where_the_processor_and_the_function_have_it() {
    let ir = r#"define void @f(ptr noalias %p, i64 %n) "target-features"="+sve2" MANAGED {
                    br label %loop
                loop:
                    %i = phi i64 [ 0, %0 ], [ %next, %loop ]
                    %at = getelementptr i32, ptr %p, i64 %i
                    %old = load i32, ptr %at
                    %new = mul i32 %old, %old
                    store i32 %new, ptr %at
                    %next = add i64 %i, 1
                    %more = icmp ult i64 %next, %n
                    br i1 %more, label %loop, label %done
                done:
                    ret void
                }"#;
    for ir in [ir, &ir.replace(r#""target-features"="+sve2""#, "")] {
        let object = compile(ir, Options::new(Target::Aarch64).cpu("neoverse-v1").level(Level::O3));
        // Bits 28 to 25 are 0010 in every SVE instruction.
        assert!(object.code("f").chunks(4).all(|word| word[3] >> 1 & 0xF != 0b0010));
    }
}
