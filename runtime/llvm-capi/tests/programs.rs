//! Builds and runs the programs in `tests/c` against the library that Cargo has just built.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a script that must succeed, and gives its output. `build NAME` makes `a.out` of a program.
#[track_caller]
fn run(script: &str) -> String {
    const PRELUDE: &str = r#"
        ln -s "$CRATE/tests/c" "$CRATE/include" .
        ln -s "$BUILT/libstackmap_llvm_capi.so" libstackmap-llvm.so.1
        build() {
            cc -std=c11 -g -Wall -Wextra -Werror -Iinclude -I"$(llvm-config-$LLVM --includedir)" \
                $FLAGS "c/$1.c" libstackmap-llvm.so.1 -Wl,-rpath,"$PWD" \
                $(llvm-config-${2:-$LLVM} --ldflags --libs)
        }
    "#;
    let folder = TempDir::new().unwrap();
    let output = Command::new("timeout")
        .args(["300", "sh", "-ec", &format!("{PRELUDE}{script}")])
        .current_dir(folder.path())
        .env("CRATE", CRATE)
        .env("BUILT", std::env::current_exe().unwrap().parent().unwrap())
        .env("LLVM", llvm().to_string())
        .output()
        .unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{script}\n{}\n{out}\n{err}", output.status);
    out.into()
}

fn llvm() -> u32 {
    stackmap_llvm::inkwell::support::get_llvm_version().0
}

#[test]
fn header_is_what_cbindgen_makes() {
    let config = cbindgen::Config::from_file(format!("{CRATE}/cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut made = Vec::new();
    builder.with_src(format!("{CRATE}/src/lib.rs")).generate().unwrap().write(&mut made);
    let path = format!("{CRATE}/include/stackmap-llvm.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(fs::read(path).unwrap() == made, "the header is stale; run this with UPDATE_HEADER=1");
}

#[test]
fn header_compiles_alone_and_before_llvms_as_c11_and_cpp17() {
    run(r#"
        echo '#include <stackmap-llvm.h>' > alone
        printf '#include <stackmap-llvm.h>\n#include <llvm-c/Core.h>\n' > before
        for language in 'c -std=c11' 'c++ -std=c++17'; do
            cc -x $language -pedantic -Wall -Wextra -Werror -fsyntax-only -Iinclude \
                -isystem "$(llvm-config-$LLVM --includedir)" alone before
        done"#);
}

#[test]
fn shared_library_exports_the_headers_functions_and_no_others() {
    let exported = run("nm -D --defined-only --just-symbols libstackmap-llvm.so.1 | sort");
    let declared = run(r"grep -o 'stackmap_llvm_[a-z_]*(' include/*.h | tr -d '(' | sort");
    assert!(declared.contains("stackmap_llvm_compiler_new"));
    assert_eq!(exported, declared);
}

#[test]
fn each_kind_of_site_is_built_and_compiles() {
    run("build sites && ./a.out");
}

#[test]
fn bad_arguments_are_errors_that_name_them() {
    run("build refusals && ./a.out");
}

#[test]
fn each_option_gives_the_object_that_rust_gets() {
    use stackmap_llvm::inkwell::context::Context;
    use stackmap_llvm::{Compiler, Level, Options, Target, parse_ir};

    let usual = || Options::new(Target::X86_64);
    let in_order = [
        usual(),
        Options::new(Target::Aarch64),
        usual().cpu("haswell"),
        usual().pipeline(""),
        usual().level(Level::O0),
        usual().codegen_level(Level::O0),
        usual().quick(true),
        usual().polls(true),
        usual().stack_checks(true),
        usual().omit_frame_pointers(true),
        usual().roots_in_registers(true),
        usual().compact(true),
    ];
    let (context, ir) = (Context::create(), fs::read(format!("{CRATE}/tests/c/options.ll")));
    let module = parse_ir(&context, &ir.unwrap(), "options").unwrap();
    let expected = in_order.map(|options| {
        let object = Compiler::new(options).unwrap().compile(&module).unwrap();
        String::from_iter(object.iter().map(|byte| format!("{byte:02x}")))
    });
    let made = run("build options && ./a.out < c/options.ll");
    assert_eq!(made.lines().count(), expected.len());
    for (index, object) in made.lines().enumerate() {
        assert!(object == expected[index], "option {index} gives another object");
        assert!(!expected[..index].contains(&expected[index]), "option {index} does not show");
    }
}

#[test]
fn a_static_llvm_over_the_shared_one_is_refused_but_a_fixed_address_program_is_not() {
    let output = run("FLAGS='-DOVERRIDE -rdynamic' build host && ./a.out");
    assert!(output.contains("each have a copy of LLVM"), "{output}");
    assert_eq!(run("FLAGS='-fno-pic -no-pie' build host && ./a.out"), "shared\n");
}

#[test]
fn another_llvm_is_refused_with_both_versions() {
    let built_for = format!("libstackmap-llvm was built for LLVM {}, but the program has", llvm());
    let output = run("build host && ./a.out 18 && ./a.out $LLVM && ./a.out");
    let [older, copy, own] = Vec::from_iter(output.lines())[..] else { panic!("{output}") };
    assert!(older.starts_with(&format!("{built_for} LLVM 18.1.0;")), "{older}");
    assert!(copy.contains("each have a copy of LLVM"), "{copy}");
    assert_eq!(own, "shared");

    // `./dev test` lists the versions that this machine has. LLVM 16 comes without its headers.
    let installed = std::env::var("STACKMAP_ALL_LLVMS").unwrap_or_default();
    let versions = installed.split_whitespace().map(|version| version.parse().unwrap());
    for other in versions.filter(|&version: &u32| version >= 19 && version != llvm()) {
        let output = run(&format!("build host {other} && ./a.out"));
        assert!(output.starts_with(&format!("{built_for} LLVM {other}.")), "{output}");
        assert!(output.contains(&format!("STACKMAP_LLVM={other}")), "{output}");
    }
}
