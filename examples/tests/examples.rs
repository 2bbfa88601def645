//! Each example checks its own result, so it is enough to run them.

macro_rules! examples {
    ($($test:ident: $name:literal prints $words:literal,)*) => {$(
        #[test]
        fn $test() {
            let output = std::process::Command::new(env!(concat!("CARGO_BIN_EXE_", $name))).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            assert!(String::from_utf8_lossy(&output.stdout).contains($words));
        }
    )*};
}

examples! {
    inline_cache: "inline-cache" prints "1 of 200000000 missed",
    cache_catalogue: "cache-catalogue" prints "no hit reached the handler",
    gc_roots: "gc-roots" prints "every sum right",
    threads: "threads" prints "Megamorphic",
    lazy_stub: "lazy-stub" prints "compiled it again",
    deopt: "deopt" prints "the total is 604",
    exceptions: "exceptions" prints "uncaught: 13",
    fibers: "fibers" prints "all 1000 fibers finished",
    rewrite: "rewrite" prints "3\nredirecting step\n30\n",
}

#[test]
fn the_tutorial_shows_the_code_that_is_tested() {
    let page = include_str!("../../docs/tutorial.md");
    let blocks = page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next());
    let (shown, tested) = (Vec::from_iter(blocks).join("\n"), include_str!("tutorial.rs"));
    let first_difference = shown.lines().zip(tested.lines()).find(|(one, other)| one != other);
    assert!(shown == tested, "the page and tests/tutorial.rs differ: {first_difference:#?}");
}
