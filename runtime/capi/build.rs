//! Names the shared library after the version of its ABI.

include!("src/version.rs");

fn main() {
    println!("cargo::rerun-if-changed=src/version.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libstackmap.so.{STACKMAP_ABI_VERSION}");
}
