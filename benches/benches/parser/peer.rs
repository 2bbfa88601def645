//! Builds LLVM's reader from the installed header, and loads it.

use std::process::Command;

use libloading::Library;

const LLVM_VERSIONS: [u32; 4] = [22, 21, 20, 19];

pub struct Peer {
    visit: unsafe extern "C" fn(*const u8, usize) -> u64,
    _library: Library,
}

impl Peer {
    /// Compiles `peer.cpp` with `$CXX`, or else `c++`, against the newest LLVM.
    pub fn build() -> Self {
        let headers = LLVM_VERSIONS.iter().find_map(|version| {
            Command::new(format!("llvm-config-{version}")).arg("--includedir").output().ok()
        });
        let headers = String::from_utf8(headers.expect("LLVM is installed").stdout).unwrap();
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = directory.path().join("peer.so");
        let status = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
            .args(["-std=c++17", "-O2", "-DNDEBUG", "-fno-exceptions", "-shared", "-fPIC"])
            .args(["-fvisibility-inlines-hidden", "-fno-semantic-interposition"])
            .args(["-DLLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING", "-isystem", headers.trim()])
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/benches/parser/peer.cpp"), "-o"])
            .arg(&path)
            .status();
        assert!(status.expect("a C++ compiler is installed").success());
        // SAFETY: the library is `peer.cpp`, whose `visit` has this type; `Self` keeps it loaded.
        unsafe {
            let library = Library::new(path).unwrap();
            Self { visit: *library.get(b"visit").unwrap(), _library: library }
        }
    }

    /// # Safety
    ///
    /// `table` is a valid little-endian table: LLVM's reader checks nothing.
    pub unsafe fn visit(&self, table: &[u8]) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { (self.visit)(table.as_ptr(), table.len()) }
    }
}
