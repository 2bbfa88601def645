//! Builds and runs C programs against the library that Cargo has just built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use stackmap_llvm::inkwell::context::Context;
use stackmap_llvm::{Compiler, Options, Target, parse_ir};
use tempfile::TempDir;

pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");
pub const WARNINGS: &str = "-Wall -Wextra -Werror";

/// Where `libstackmap.a` and `libstackmap.so` are.
pub fn built() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

pub fn source(name: &str) -> String {
    fs::read_to_string(format!("{CRATE}/tests/{name}")).unwrap()
}

pub fn header() -> String {
    source("../include/stackmap.h")
}

/// What `stackmap-llc --polls` makes of the IR.
pub fn compile(ir: &str) -> Vec<u8> {
    compile_with(ir, Options::new(Target::HOST).polls(true))
}

pub fn compile_with(ir: &str, options: Options) -> Vec<u8> {
    let context = Context::create();
    let module = parse_ir(&context, ir.as_bytes(), "test").unwrap();
    Compiler::new(options).unwrap().compile(&module).unwrap()
}

/// A directory to build in. It links to `c`, `ir` and `include`, and to the libraries.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.run(
            r#"ln -s "$CRATE/tests/c" "$CRATE/tests/ir" "$CRATE/include" "$BUILT"/libstackmap.* .
               ln -s libstackmap.so libstackmap.so.1"#,
        );
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    /// Compiles `ir/NAME.ll` to `NAME.o`.
    pub fn compile(&self, name: &str) {
        self.write(&format!("{name}.o"), compile(&source(&format!("ir/{name}.ll"))));
    }

    /// Runs a script that must succeed, and gives its output. `$CFLAGS` and `$LIBS` build against
    /// the shared library, and `$LLVM` is the suffix of LLVM's tools.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let llvm = std::env::var("STACKMAP_LLVM").unwrap_or("22".into());
        let output = Command::new("timeout")
            .args(["300", "sh", "-ec", script])
            .current_dir(self.path())
            .env("CRATE", CRATE)
            .env("BUILT", built())
            .env("LLVM", llvm)
            .env("CFLAGS", format!("-std=c11 -D_GNU_SOURCE -g -pthread -Iinclude -Ic {WARNINGS}"))
            .env("LIBS", "-L. -lstackmap -ldl -Wl,-rpath,$ORIGIN")
            .output()
            .unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "{script}\n{}\n{out}\n{err}", output.status);
        out.into()
    }
}
