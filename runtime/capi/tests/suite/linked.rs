//! Code that was compiled ahead of time, and mapped by the dynamic linker.

use crate::support::{Folder, compile, source};

const LINKERS: [&str; 3] = ["bfd", "gold", "lld"];

/// Has `one.o` and `two.o` from `stackmap-llc`, and `plain.o` from `llc`.
fn objects() -> Folder {
    let folder = Folder::new();
    for name in ["one", "two"] {
        let ir = source("ir/unit.ll").replace("@unit", &format!("@{name}"));
        folder.write(&format!("{name}.o"), compile(&ir));
    }
    folder.write("plain.ll", source("ir/plain.ll"));
    stock(&folder, "plain", "");
    folder.run(r#"ln -s "$(command -v ld.lld-$LLVM)" ld.lld"#);
    folder
}

/// Compiles `NAME.ll` as docs/ahead-of-time.md says to.
fn stock(folder: &Folder, name: &str, flags: &str) {
    folder.run(&format!(
        "llc-$LLVM -filetype=obj -relocation-model=pic {flags} {name}.ll -o {name}.o
         objcopy --set-section-flags .llvm_stackmaps=alloc,load,data,contents {name}.o"
    ));
}

/// What c/linked.c prints.
#[track_caller]
fn outcome(folder: &Folder, functions: &str, inputs: &str) -> String {
    folder.run(&format!(
        "cc $CFLAGS -B. -DFUNCTIONS={functions} c/linked.c {inputs} $LIBS && ./a.out"
    ))
}

#[test]
fn executables_work_however_they_are_linked() {
    let folder = objects();
    for linker in LINKERS {
        for flags in ["-pie", "-no-pie", "-s", "-s -ffunction-sections -Wl,--gc-sections"] {
            let inputs = format!("-fuse-ld={linker} {flags} -Wl,-z,text one.o two.o");
            assert_eq!(outcome(&folder, "one,two", &inputs), "registered 1\n", "{inputs}");
        }
    }
}

#[test]
fn objects_with_and_without_site_tables_mix() {
    let folder = objects();
    for linker in LINKERS {
        let inputs = format!("-fuse-ld={linker} -s one.o plain.o two.o");
        assert_eq!(outcome(&folder, "one,plain,two", &inputs), "registered 1\n", "{inputs}");
    }
    folder.run("ld -r one.o plain.o two.o -o all.o");
    assert_eq!(outcome(&folder, "one,plain,two", "all.o"), "registered 1\n");
}

#[test]
fn a_site_table_needs_no_section_headers() {
    let folder = objects();
    outcome(&folder, "one,two", "one.o two.o");
    assert_eq!(folder.run("llvm-objcopy-$LLVM --strip-sections a.out; ./a.out"), "registered 1\n");
}

#[test]
fn static_executables_work() {
    let folder = objects();
    for flags in ["-static -Wl,--eh-frame-hdr", "-static-pie"] {
        let output = folder.run(&format!(
            "cc $CFLAGS -DFUNCTIONS=one,plain c/linked.c {flags} one.o plain.o libstackmap.a -lm \
                -Wl,--strip-debug && ./a.out"
        ));
        assert_eq!(output, "registered 1\n", "{flags}");
    }
}

#[test]
fn link_time_optimisation_works() {
    let folder = objects();
    let inputs = "-O2 -flto -Wl,--gc-sections one.o two.o";
    assert_eq!(outcome(&folder, "one,two", inputs), "registered 1\n");
    // Here the linker itself compiles `plain`, and writes its stack maps.
    for kind in ["full", "thin"] {
        let output = folder.run(&format!(
            "clang-$LLVM -O2 -flto={kind} -Wno-override-module -c plain.ll -o bitcode.o
             clang-$LLVM $CFLAGS -O2 -flto={kind} -B. -fuse-ld=lld -no-pie -DFUNCTIONS=one,plain \
                c/linked.c one.o bitcode.o $LIBS
             ./a.out"
        ));
        assert_eq!(output, "registered 1\n", "{kind}");
    }
}

#[test]
fn shared_libraries_register_with_the_executable() {
    let folder = objects();
    for linker in LINKERS {
        folder.run(&format!(
            "cc -B. -fuse-ld={linker} -shared -s -Wl,--gc-sections,-z,text,-z,defs two.o -o libtwo.so
             cc -B. -fuse-ld={linker} -shared -s plain.o -o libplain.so"
        ));
        let output = outcome(&folder, "one,two,plain", "one.o -L. -ltwo -lplain");
        assert_eq!(output, "registered 3\n", "{linker}");
    }
}

#[test]
fn opened_libraries_are_patched_in_place_and_restored() {
    objects().run(
        "for name in one two plain; do cc -shared $name.o -o lib$name.so; done
         cc $CFLAGS c/dlopen.c $LIBS && ./a.out",
    );
}

#[test]
fn an_interposed_function_is_refused_unless_its_records_are_bound_locally() {
    let folder = objects();
    folder.run("cc -shared plain.o -o libplain.so && cc -shared one.o -o libone.so");
    let interposing = "one.o plain.o -Wl,--no-as-needed -L.";
    let refusal = outcome(&folder, "one,plain", &format!("{interposing} -lplain"));
    assert!(refusal.contains("libplain.so") && refusal.contains("-Bsymbolic"), "{refusal}");

    assert_eq!(outcome(&folder, "one", &format!("{interposing} -lone")), "registered 2\n");
    folder.run("cc -shared -Wl,-Bsymbolic plain.o -o libplain.so");
    assert_eq!(outcome(&folder, "plain", &format!("{interposing} -lplain")), "registered 2\n");
}

fn in_comdat(ir: &str, name: &str) -> String {
    let ir = ir.replace(&format!("define i64 @{name}"), &format!("define weak_odr i64 @{name}"));
    let (head, tail) = ir.rsplit_once(" gc ").unwrap();
    format!("${name} = comdat any\n{head} comdat gc {tail}")
}

#[test]
fn records_of_a_discarded_comdat_are_refused() {
    let folder = objects();
    for (name, flags) in [("fast", "-O2"), ("slow", "-O0")] {
        folder.write(&format!("{name}.ll"), in_comdat(&source("ir/plain.ll"), "plain"));
        stock(&folder, name, flags);
    }
    for linker in LINKERS {
        let refusal = outcome(&folder, "plain", &format!("-fuse-ld={linker} fast.o slow.o"));
        assert!(refusal.contains("`plain`") && refusal.contains("COMDAT"), "{refusal}");
    }

    // The copy that is kept has no stack map to collide with.
    folder.write(
        "other.c",
        "int plain(int x) { return x < 2 ? 1 : x * plain(x - 1) + plain(x - 2); }",
    );
    let refusal = outcome(&folder, "plain", "other.c fast.o");
    assert!(refusal.contains("site") && refusal.contains("`plain`"), "{refusal}");
}

#[test]
fn stackmap_llc_keeps_each_copy_of_a_comdat_with_its_own_records() {
    let folder = objects();
    folder.write("copy.o", compile(&in_comdat(&source("ir/unit.ll"), "unit")));
    for linker in LINKERS {
        let inputs = format!("-fuse-ld={linker} -Wl,--gc-sections copy.o ./copy.o");
        assert_eq!(outcome(&folder, "unit", &inputs), "registered 1\n", "{linker}");
    }
}

#[test]
fn folded_functions_are_refused() {
    let folder = objects();
    folder.write("twin.ll", source("ir/plain.ll").replace("@plain", "@twin"));
    stock(&folder, "twin", "");
    let refusal = outcome(&folder, "plain,twin", "-fuse-ld=lld -Wl,--icf=all plain.o twin.o");
    assert!(refusal.contains("--icf"), "{refusal}");
}

#[test]
fn writable_text_stays_writable() {
    let folder = objects();
    // Its poll word is on the same page as its code.
    folder.run("cc -shared -nostdlib -Wl,-N one.o -o libone.so");
    assert_eq!(outcome(&folder, "one", "-L. -lone"), "registered 1\n");
}

#[test]
fn stack_maps_without_a_site_table_are_collected_unless_kept() {
    let folder = objects();
    let keep = "SECTIONS { .llvm_stackmaps : { KEEP(*(.llvm_stackmaps)) } } INSERT AFTER .data;";
    folder.write("keep.ld", keep);
    for linker in ["bfd", "lld"] {
        let inputs = format!("-fuse-ld={linker} -Wl,--gc-sections plain.o");
        assert_eq!(outcome(&folder, "plain", &inputs), "registered 0\n");
        assert_eq!(outcome(&folder, "plain", &format!("{inputs} -Tkeep.ld")), "registered 1\n");
    }
}
