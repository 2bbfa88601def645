//! The modules that are compiled, as text.

use std::path::Path;
use std::process::Command;

pub fn lox() -> Vec<String> {
    let modules = include_str!("lox.ll").split("; ModuleID = 'lox'").skip(1);
    modules.map(str::to_owned).collect()
}

/// The `.ll` files in `$STACKMAP_BENCH_IR`, or else three of the stb libraries as clang optimises them.
pub fn c() -> Vec<String> {
    match std::env::var_os("STACKMAP_BENCH_IR") {
        Some(folder) => modules_in(Path::new(&folder)),
        None => ["image", "image_write", "truetype"].map(stb_library).into(),
    }
}

fn modules_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "ll"));
    files.sort();
    assert!(!files.is_empty(), "{folder:?} has no .ll file");
    files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

fn stb_library(name: &str) -> String {
    const HELP: &str = "run `./dev bench`, which installs clang and stb";
    let mut clang = Command::new(format!("clang-{}", std::env::var("STACKMAP_LLVM").expect(HELP)));
    clang.args(["-O1", "-fno-stack-protector", "-DSTBI_NO_SIMD", "-DSTBI_NO_THREAD_LOCALS"]);
    clang.arg(format!("-DSTB_{}_IMPLEMENTATION", name.to_uppercase()));
    clang.args(["-include", &format!("stb/stb_{name}.h"), "-x", "c", "/dev/null"]);
    let output = clang.args(["-S", "-emit-llvm", "-o", "-"]).output().expect(HELP);
    assert!(output.status.success(), "{}{HELP}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
