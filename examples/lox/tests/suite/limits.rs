//! Large programs work, and those past a limit get an error that names it.

use crate::support::{MODES, run};

#[test]
fn runaway_recursion_overflows_in_every_mode() {
    // Many live values make each frame large, so that the stack fills quickly.
    let keep = String::from_iter((0..60).map(|it| format!("var v{it} = n * {it};")));
    let sum = String::from_iter((0..60).map(|it| format!(" + v{it}")));
    let direct = format!("fun f(n) {{ {keep} return f(n + 1) {sum}; }} f(0);");
    let bound = format!("class A {{ m(n) {{ {keep} return (this.m)(n + 1) {sum}; }} }} A().m(0);");
    let others = ["", "--eager"].map(|mode| (mode, &bound));
    for (mode, source) in MODES.map(|mode| (mode, &direct)).into_iter().chain(others) {
        let run = run(mode, source);
        let lines = run.fails(70, "Stack overflow.").errors.lines();
        assert_eq!((lines.clone().count(), lines.last()), (66, Some("...")), "{mode}");
    }
}

#[test]
fn ten_thousand_calls_fit_in_every_mode() {
    let source = "class Link { init(n) { this.n = n; this.rest = n > 1 and Link(n - 1); }
                    length() { if (this.rest) return 1 + this.rest.length(); return 1; } }
                  print Link(10000).length();";
    for mode in MODES {
        run(mode, source).prints("10000\n");
    }
}

#[test]
fn nesting_has_a_limit() {
    for (open, close) in [("(", ")"), ("-", ""), ("a = ", "")] {
        let nest = |depth| format!("var a; print {}0{};", open.repeat(depth), close.repeat(depth));
        run("", nest(1990)).prints("0\n");
        run("", nest(100_000)).fails(65, "Can't nest more than 2000 levels deep.");
    }
    for open in ["{", "if (true) ", "while (true) ", "fun f() {", "class A { m() {"] {
        let run = run("", open.repeat(100_000));
        assert_eq!(
            run.fails(65, "Can't nest more than 2000 levels deep.").errors.lines().count(),
            1
        );
    }
}

#[test]
fn long_chains_are_not_nesting() {
    let branches =
        String::from_iter((0..3000).map(|it| format!("if (x == {it}) print {it}; else ")));
    run("", format!("var x = 2999; {branches} print nil; print 0{};", " + 1".repeat(5000)))
        .prints("2999\n5000\n");
}

#[test]
fn a_function_may_have_thousands_of_constants_locals_and_captures() {
    let locals = |count| String::from_iter((0..count).map(|it| format!("var v{it} = {it};")));
    let sum = String::from_iter((0..1000).map(|it| format!(" + v{it}")));
    let source = format!(
        "fun f() {{ {} fun g() {{ return 0{sum}; }} return g; }} print f()();",
        locals(3000)
    );
    for mode in ["--no-jit", "--eager"] {
        run(mode, &source).prints("499500\n");
    }
    run("", format!("{{ {} }}", locals(66_000)))
        .fails(65, "Can't have more than 65000 local variables.");
}

#[test]
fn arguments_beyond_the_registers_survive_collections() {
    let list = |item: fn(usize) -> String| Vec::from_iter((0..20).map(item)).join(", ");
    let (parameters, arguments) = (list(|it| format!("p{it}")), list(|it| format!("Box({it})")));
    let source = format!(
        "class Box {{ init(n) {{ this.n = n; }} last({parameters}) {{ Box(0); return p19.n + p9.n; }} }}
         var sum = 0;
         for (var i = 0; i < 50; i = i + 1) {{ var bound = Box(0).last; sum = sum + bound({arguments}) + Box(0).last({arguments}); }}
         print sum;"
    );
    for mode in MODES {
        run(mode, &source).prints("2800\n");
    }
}

#[test]
fn live_data_has_a_limit_and_garbage_has_none() {
    let node = "class Node { init(next) { this.next = next; } } var list;";
    for mode in ["--no-jit", "", "--eager"] {
        let flags = format!("{mode} --max-heap 1");
        for growth in ["while (true) list = Node(list);", "var s = \"a\"; while (true) s = s + s;"]
        {
            run(&flags, format!("{node} {growth}"))
                .fails(70, "Out of memory: the heap is limited to 1 MiB");
        }
        run(
            &flags,
            format!("{node} for (var i = 0; i < 200000; i = i + 1) list = Node(nil); print 1;"),
        )
        .prints("1\n");
    }
}

#[test]
fn dead_classes_let_go_of_what_their_methods_captured() {
    let source = "var text = \"x\"; for (var i = 0; i < 12; i = i + 1) text = text + text;
                  for (var i = 0; i < 2000; i = i + 1) {
                    var held = text + chr(121); held == text + chr(122);
                    class Holder { get() { return held; } }
                    if (Holder().get() != held) print i;
                  }";
    for mode in ["--no-jit", "--eager", "--warm-up 150"] {
        run(&format!("{mode} --max-heap 1"), source).prints("");
    }
}

#[test]
fn a_string_can_be_built_a_byte_at_a_time() {
    // Copying it each time would move two terabytes.
    let source = "var text = \"\"; var other = \"\";
                  for (var i = 0; i < 2000000; i = i + 1) { text = text + \"a\"; other = \"a\" + other; }
                  print text == other;";
    run("", source).prints("true\n");
}

#[test]
fn fibers_may_be_abandoned_without_end_but_not_kept() {
    let start = "fun wait(x) { yield(x); } fun start() { var it = fiber(wait); resume(it, it); return it; }";
    for mode in ["--extended --no-jit", "--extended"] {
        run(mode, format!("{start} for (var i = 0; i < 70000; i = i + 1) start(); print 1;"))
            .prints("1\n");
    }
    let keep = "var all = []; try { while (true) push(all, start()); } catch (e) { print e; }
                all = nil; print done(start());";
    run("--extended", format!("{start} {keep}"))
        .prints("Can't have more than 30000 fibers under way.\nfalse\n");
    run("--extended", "fun nest(x) { resume(fiber(nest), x); } nest(1);")
        .fails(70, "Stack overflow.");
}

#[test]
fn running_out_of_memory_can_be_caught() {
    let source = "fun fill() { var all; try { while (true) all = [all]; } catch (e) { all = nil; return e; } }
                  print fill(); print [fill() != nil];";
    for mode in ["--no-jit", "", "--eager"] {
        run(&format!("{mode} --extended --max-heap 1"), source)
            .prints("Out of memory: the heap is limited to 1 MiB; see --max-heap.\n[true]\n");
    }
}

#[test]
fn lists_may_nest_to_any_depth() {
    let source = "var nest = []; for (var i = 0; i < 500000; i = i + 1) nest = [nest]; print nest;";
    run("--extended", source).prints(&format!("{}{}\n", "[".repeat(500_001), "]".repeat(500_001)));
}

#[test]
fn compiled_code_lets_go_of_what_the_interpreter_gave_it() {
    let source = "class Node { init() { this.next = nil; } }
                  fun walk(n, count) { for (var i = 0; i < count; i = i + 1) { n.next = Node(); n = n.next; } }
                  walk(Node(), 500000);
                  for (var i = 0; i < 3000; i = i + 1) walk(Node(), 3);
                  walk(Node(), 500000); print 1;";
    run("--max-heap 2 --warm-up 5000", source).prints("1\n");
}

#[test]
fn garbage_never_keeps_a_large_list_out() {
    let source = "var a = list(90000, 0); length(list(60000, 0) and a); a = list(60000, 0);
                  length(a); a = nil; print length(list(120000, 0));";
    for mode in ["--no-jit", "--eager"] {
        run(&format!("--extended --max-heap 1 {mode}"), source).prints("120000\n");
    }
}

#[test]
fn a_stack_that_is_nearly_full_skips_no_finally() {
    let locals = |count| String::from_iter((0..count).map(|it| format!("var v{it} = n;")));
    let (some, many) = (locals(100), locals(40));
    let entering_a_loop = "fun deep(n) { try { deep(n + 1); } catch (e) { open = open + 1;
        try { for (var i = 0; i < 10000; i = i + 1) {} } finally { open = open - 1; } } }"
        .to_owned();
    let deoptimizing = format!(
        "fun work(n) {{ open = open + 1; try {{ if (n) {{ {some} }} }} finally {{ open = open - 1; }} }}
         for (var i = 0; i < 1000; i = i + 1) work(false);
         fun deep(n) {{ {some} {{ {many} try {{ deep(n + 1); }} catch (e) {{ work(true); }} }} }}"
    );
    for deep in [entering_a_loop, deoptimizing] {
        let source = format!("var open = 0; {deep} resume(fiber(deep), 0); print open;");
        run("--extended", source).prints("0\n");
    }
}
