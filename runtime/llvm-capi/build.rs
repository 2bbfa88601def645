//! Names the shared library after the version of its ABI.

include!("src/version.rs");

fn main() {
    println!("cargo::rerun-if-changed=src/version.rs");
    let name = format!("libstackmap-llvm.so.{STACKMAP_LLVM_ABI_VERSION}");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{name}");
}
