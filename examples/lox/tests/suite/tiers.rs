//! Each feature of the runtime is really used, as `--stats` shows.

use crate::support::{Run, run};

const COUNT: &str = "var sum = 0; for (var i = 0; i < 1000; i = i + 1)";

fn warm(flags: &str, source: &str) -> Run {
    run(&format!("--stats --warm-up 500 {flags}"), source)
}

#[test]
fn a_cold_script_compiles_nothing() {
    let run =
        run("--stats", format!("fun f(x) {{ return x; }} {COUNT} sum = sum + f(1); print sum;"));
    assert_eq!(run.prints("1000\n").count("functions compiled") + run.count("loops compiled"), 0);
}

#[test]
fn a_loop_that_runs_on_goes_through_every_tier() {
    // Even quick code takes far longer than LLVM's compiler.
    let run = run("--stats", "var n = 0; while (n < 1000000000) n = n + 1; print n;");
    let counts = ["loops compiled", "of those, quickly", "loop exits"].map(|it| run.count(it));
    assert_eq!(counts, [2, 1, 1], "{}", run.prints("1e+09\n").errors);
}

#[test]
fn eager_stubs_compile_only_what_is_called() {
    let run = run(
        "--stats --eager",
        "fun used() {} fun unused() {} fun f(x) { if (x) used(); else unused(); } f(true);",
    );
    assert_eq!(run.prints("").count("functions compiled"), 3);
}

/// Reads, writes and calls through a ring of instances of this many classes, each with `next`
/// in another place.
fn ring(classes: usize) -> String {
    let declare = |it| {
        let padding = String::from_iter((0..it).map(|field| format!("this.f{field} = 0;")));
        format!(
            "class C{it} {{ init() {{ {padding} this.next = nil; }} one() {{ return 1; }} }}
             last.next = C{it}(); last = last.next;"
        )
    };
    let classes = String::from_iter((0..classes).map(declare));
    format!(
        "class Head {{}} var head = Head(); var last = head; {classes} last.next = head.next; var at = last;
         {COUNT} {{ at = at.next; at.next = at.next; sum = sum + at.one(); }} print sum;"
    )
}

#[test]
fn caches_stop_missing_whatever_the_number_of_shapes() {
    for (classes, state) in [(3, "polymorphic sites"), (12, "megamorphic sites")] {
        let run = warm("--quick-only", &ring(classes));
        assert_eq!(run.prints("1000\n").count(state), 4);
        assert!(run.count("cache misses") <= 8 * classes as u64, "{}", run.errors);
    }
}

#[test]
fn without_caches_no_site_is_filled() {
    let run = warm("--no-ic --no-quick", &ring(3));
    assert_eq!(run.prints("1000\n").count("polymorphic sites") + run.count("monomorphic sites"), 0);
    assert_eq!(run.count("loops compiled"), 1);
}

#[test]
fn a_failed_guess_is_not_made_again() {
    let run = warm(
        "",
        &format!("var x = 1; {COUNT} {{ if (i == 300) x = \"s\"; sum = x + x; }} print sum;"),
    );
    assert!((1..10).contains(&run.prints("ss\n").count("deopts at guards")), "{}", run.errors);
}

#[test]
fn changing_a_constant_deoptimizes_the_frames_that_assumed_it() {
    let source = "var k = 1; fun change() { k = 2; }
                  fun f(depth) { var before = k; if (depth > 0) f(depth - 1); else change(); print before + k; }
                  f(2);";
    assert_eq!(run("--stats --eager", source).prints("3\n3\n3\n").count("deopts on return"), 3);
}

#[test]
fn the_stress_flags_stay_usable_on_long_loops() {
    let source = "class Node { init(next) { this.next = next; } } var list; var count = 0;
                  for (var i = 0; i < 100000; i = i + 1) list = Node(list);
                  for (; list; list = list.next) count = count + 1;
                  print count;";
    let run = run("--stats --eager --gc-stress --deopt-stress", source);
    assert!(run.prints("100000\n").count("minor collections") > 90_000);
    assert!(run.count("major collections") > 20 && run.count("deopts forced") > 2000);
}

#[test]
fn llvm_inlines_the_cases_that_quick_code_has_hit() {
    let source = "class B { get() { return 2; } } class C { get() { return 3; } }
                  fun sum(one, other, rounds) {
                    var sum = 0;
                    for (var i = 0; i < rounds; i = i + 1) { var it = one; one = other; other = it; sum = sum + it.get(); }
                    return sum;
                  }
                  print sum(B(), C(), 10000);";
    let [quick, both] = ["--quick-only", ""].map(|flags| warm(flags, source));
    assert_eq!(quick.prints("25000\n").count("polymorphic sites"), 1);
    assert_eq!(
        (both.prints("25000\n").count("polymorphic sites"), both.count("empty sites")),
        (0, 1)
    );
}

#[test]
fn short_lived_objects_closures_and_classes_are_never_allocated() {
    let source =
        "class Pair { init(a, b) { this.a = a; this.b = b; } sum() { return this.a + this.b; } }
                  fun twice(f) { for (var i = 0; i < 2; i = i + 1) f(); }
                  var sum = 0;
                  for (var i = 0; i < 300000; i = i + 1) {
                    var pair = [Pair(i, 1), nil][0];
                    class Local < Pair { sum() { return super.sum() - this.a; } }
                    var step = Local(pair.sum(), pair.b).sum();
                    fun add() { sum = sum + step; }
                    twice(add);
                  }
                  print sum;";
    let [interpreted, compiled] = ["--no-jit", "--warm-up 500 --no-quick"].map(|flags| {
        run(&format!("--extended --stats {flags}"), source)
            .prints("600000\n")
            .count("minor collections")
    });
    assert!(interpreted > 5 && compiled == 0, "{interpreted} and {compiled}");
}

#[test]
fn no_site_misses_for_ever() {
    let classes = String::from_iter(
        (0..40).map(|it| format!("class C{it} {{ m() {{ return 1; }} }} push(all, C{it}().m);")),
    );
    let many_bound_methods = format!(
        "var all = []; {classes} {COUNT} for (var j = 0; j < 40; j = j + 1) sum = sum + all[j]();"
    );
    let late_field = format!(
        "class P {{}} fun make() {{ return P(); }} var maker; maker = make;
         {COUNT} maker();
         fun tag() {{ var p = maker(); p.tag = 1; return p.tag; }}
         for (var i = 0; i < 40000; i = i + 1) sum = sum + tag();"
    );
    let late_callable = format!(
        "class A {{ f() {{ return 0; }} }} class B < A {{}} fun one() {{ return 1; }}
         fun call(it) {{ return it.f(); }} {COUNT} {{ call(A()); call(B()); }}
         var odd = A(); odd.f = one; for (var i = 0; i < 40000; i = i + 1) sum = sum + call(odd);"
    );
    for source in [many_bound_methods, late_field, late_callable] {
        let run = warm("--extended --quick-only", &format!("{source} print sum;"));
        assert!(run.prints("40000\n").count("cache misses") < 2000, "{source}\n{}", run.errors);
    }
}

#[test]
fn an_error_that_is_expected_stops_deoptimizing() {
    let source = format!(
        "fun get(l, i) {{ try {{ return l[i]; }} catch (e) {{ return 1; }} }}
         {COUNT} sum = sum + get([0], 0) + get([0], 1); print sum;"
    );
    let run = warm("--extended", &source);
    assert!(run.prints("1000\n").count("deopts at guards") < 20, "{}", run.errors);
}

#[test]
fn abandoned_fibers_bring_fewer_collections_as_those_cost_more() {
    let source = "fun once(x) { yield(x); } var all = list(1000000, nil);
                  for (var i = 0; i < 6400; i = i + 1) all[i] = resume(fiber(once), i);";
    let run = warm("--extended", source);
    assert!(run.prints("").count("minor collections") < 25, "{}", run.errors);
}

#[test]
fn a_timeout_on_entry_is_not_for_the_callee() {
    let steps = "x = x * 3 + 1;".repeat(50);
    let source = format!(
        "fun leaf(x) {{ try {{ {steps} }} catch (e) {{ print e; exit(1); }} }}
         fun spin() {{ while (true) leaf(1); }}
         for (var i = 0; i < 100; i = i + 1) try {{ timeout(0.002, spin); }} catch (e) {{}}"
    );
    warm("--extended", &source).prints("");
}
