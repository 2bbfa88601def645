//! The modules that are compiled, as text.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn lox() -> Vec<String> {
    let modules = include_str!("lox.ll").split("; ModuleID = 'lox'").skip(1);
    modules.map(str::to_owned).collect()
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == extension));
    files.sort();
    assert!(!files.is_empty(), "{folder:?} has no .{extension} file");
    files
}

/// The `.ll` files in `$STACKMAP_BENCH_IR`, or else the C API's test programs as clang optimises them.
pub fn c() -> Vec<String> {
    if let Some(folder) = std::env::var_os("STACKMAP_BENCH_IR") {
        let files = files_in(Path::new(&folder), "ll");
        return files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    }
    let api = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/capi");
    let clang = format!("clang-{}", std::env::var("STACKMAP_LLVM").expect("run `./dev bench`"));
    let translate = |file: &PathBuf| {
        let mut command = Command::new(&clang);
        command.args(["-O1", "-fno-stack-protector", "-S", "-emit-llvm", "-o", "-", "-I"]);
        let output =
            command.arg(api.join("include")).arg(file).output().expect("run `./dev bench`");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    files_in(&api.join("tests/c"), "c").iter().map(translate).collect()
}
