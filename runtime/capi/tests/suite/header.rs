//! The checked-in header, and what is installed with it.

use std::fs;

use crate::support::{CRATE, Folder, WARNINGS, header};

#[test]
fn header_is_what_cbindgen_makes() {
    let config = cbindgen::Config::from_file(format!("{CRATE}/cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut made = Vec::new();
    builder.with_src(format!("{CRATE}/src/lib.rs")).generate().unwrap().write(&mut made);
    let path = format!("{CRATE}/include/stackmap.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(fs::read(path).unwrap() == made, "the header is stale; run this with UPDATE_HEADER=1");
}

#[test]
fn header_keeps_every_released_function_layout_and_constant() {
    Folder::new().run("cc $CFLAGS -fsyntax-only c/released.c");
}

#[test]
fn header_compiles_as_c11_and_cpp17() {
    let folder = Folder::new();
    folder.write("twice", "#include <stackmap.h>\n#include <stackmap.h>\n");
    for compiler in ["gcc", "clang-$LLVM"] {
        for language in ["c -std=c11 -Wstrict-prototypes", "c++ -std=c++17"] {
            folder.run(&format!(
                "{compiler} -x {language} -pedantic {WARNINGS} -Iinclude -fsyntax-only twice"
            ));
        }
    }
}

#[test]
fn shared_library_exports_the_headers_functions_and_no_others() {
    let exported = Folder::new().run("nm -D --defined-only --just-symbols libstackmap.so");
    let mut exported = Vec::from_iter(exported.lines());
    let mut declared = Vec::from_iter(prototypes().into_iter().map(|prototype| prototype.name));
    exported.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exported, declared);
}

#[test]
fn installed_libraries_link_from_cpp_through_pkg_config_without_llvm() {
    let folder = Folder::new();
    let program = r#"
        #include <cstdio>
        #include <stackmap.h>
        int main() {
            stackmap_options options{};
            options.size = sizeof options;
            stackmap_runtime *runtime;
            if (stackmap_runtime_new(&options, &runtime)) return 1;
            stackmap_runtime_free(runtime);
            std::printf("%d\n", stackmap_abi_version() == STACKMAP_ABI_VERSION);
        }"#;
    folder.write("program.cpp", program);
    let output = folder.run(
        r#"$CRATE/install "a prefix" "$BUILT" >&2
           export PKG_CONFIG_PATH="$PWD/a prefix/lib/pkgconfig"
           pkg-config --modversion stackmap
           eval c++ program.cpp -o shared "$(pkg-config --cflags --libs stackmap)"
           LD_LIBRARY_PATH="$PWD/a prefix/lib" ./shared
           rm "a prefix"/lib/libstackmap.so*
           eval c++ program.cpp -o static "$(pkg-config --static --cflags --libs stackmap)"
           env -u LD_LIBRARY_PATH ./static"#,
    );
    assert_eq!(output, concat!(env!("CARGO_PKG_VERSION"), "\n1\n1\n"));
    let needed = folder.run("readelf -d shared static libstackmap.so | grep NEEDED");
    assert!(needed.contains("[libstackmap.so.1]") && !needed.contains("LLVM"), "{needed}");
}

pub struct Prototype {
    pub name: String,
    /// As they are declared, such as `const char *name`.
    pub parameters: Vec<String>,
}

pub fn prototypes() -> Vec<Prototype> {
    let header = header();
    let functions = header.split_once("extern \"C\" {").unwrap().1.lines();
    let code = String::from_iter(functions.filter(|line| !line.starts_with(['/', '#'])));
    let parse = |declaration: &str| {
        let (head, list) = declaration.strip_suffix(')')?.split_once('(')?;
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let parameters = list.split(is_separator).map(|text| text.trim().to_owned()).collect();
        Some(Prototype { name: head.rsplit([' ', '*']).next()?.into(), parameters })
    };
    code.split(';').filter_map(parse).collect()
}
