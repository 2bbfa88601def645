//! Builds the contenders that are C and C++ programs. Each times itself.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/crossings");
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../runtime/capi/include");

pub struct Program(TempDir);

impl Program {
    /// `define.c`, which runs the object, with the library that Cargo has built beside this program.
    pub fn defining(object: &[u8], is_static: bool) -> Self {
        let built = std::env::current_exe().unwrap();
        let library =
            built.with_file_name(if is_static { "libstackmap.a" } else { "libstackmap.so" });
        let program = Self::build("cc", "define.c", &[&library, Path::new("-lm")]);
        std::fs::write(program.0.path().join("run.o"), object).unwrap();
        std::os::unix::fs::symlink(library, program.0.path().join("libstackmap.so.1")).unwrap();
        program
    }

    pub fn throwing() -> Self {
        Self::build("c++", "throw.cpp", &[])
    }

    fn build(compiler: &str, source: &str, libraries: &[&Path]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut command = Command::new(compiler);
        command.current_dir(&folder).args(["-O2", "-pthread", "-Wl,-rpath,$ORIGIN", "-I", HEADERS]);
        let status = command.arg(Path::new(SOURCES).join(source)).args(libraries).status();
        assert!(status.expect("C and C++ compilers are installed").success());
        Self(folder)
    }

    pub fn time(&self, times: u64) -> Duration {
        let mut command = Command::new(self.0.path().join("a.out"));
        let output = command.current_dir(&self.0).arg(times.to_string()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Duration::from_nanos(String::from_utf8(output.stdout).unwrap().trim().parse().unwrap())
    }
}
