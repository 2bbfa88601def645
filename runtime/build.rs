//! Gives one clear error on a target that the crate does not support.

fn main() {
    let [os, arch, endian, width] = ["OS", "ARCH", "ENDIAN", "POINTER_WIDTH"]
        .map(|key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default());
    if !matches!((&*os, &*arch, &*endian, &*width), ("linux", "x86_64" | "aarch64", "little", "64"))
    {
        println!(
            "cargo::error=stackmap-runtime needs 64-bit little-endian Linux on x86-64 or AArch64, \
             not {os} on {arch}; stackmap-parser and stackmap-cli work everywhere"
        );
    }
    println!("cargo::rerun-if-changed=build.rs");
}
