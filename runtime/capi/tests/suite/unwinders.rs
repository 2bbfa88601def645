//! Each way in which an unwinder can be linked finds managed frames.

use crate::support::Folder;

/// Builds `c/throw.cpp` with these libraries, runs it, and gives what it is linked to.
fn throws_through_managed_frames(libraries: &str) -> String {
    let folder = Folder::new();
    folder.compile("throw");
    folder.run(&format!("c++ -std=c++17 -Wall -Werror -Iinclude c/throw.cpp {libraries}"));
    assert_eq!(folder.run("./a.out"), "20:1 30:2 40:3 ");
    folder.run("ldd a.out; nm -D --defined-only a.out")
}

#[test]
fn libgcc_asks_our_index_where_we_are_linked_statically() {
    assert!(throws_through_managed_frames("libstackmap.a").contains("_Unwind_Find_FDE"));
}

#[test]
fn libgcc_is_told_otherwise() {
    assert!(!throws_through_managed_frames("$LIBS").contains("_Unwind_Find_FDE"));
    let linked = throws_through_managed_frames("libstackmap.a -static-libgcc -static-libstdc++");
    assert!(!linked.contains("libgcc_s"));
}

#[test]
fn llvms_libunwind_is_told_of_each_function() {
    let unwinder = "$(llvm-config-$LLVM --libdir)/libunwind";
    let shared = format!("-Wl,--no-as-needed {unwinder}.so");
    for ours in ["$LIBS", "libstackmap.a"] {
        assert!(throws_through_managed_frames(&format!("{shared} {ours}")).contains("libunwind"));
    }
    let all_static = format!("libstackmap.a -static-libstdc++ -static-libgcc {unwinder}.a");
    assert!(!throws_through_managed_frames(&all_static).contains("libgcc_s"));
}
