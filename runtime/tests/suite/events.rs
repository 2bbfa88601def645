//! The event stream.

use std::sync::Mutex;

use log::{LevelFilter, Log, Metadata, Record};
use stackmap_runtime::{Case, LoadOptions};

use crate::support::process::isolated;
use crate::support::{Build, Vm};

struct Events(Mutex<Vec<String>>);

static EVENTS: Events = Events(Mutex::new(Vec::new()));

impl Log for Events {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let kind = record.target().strip_prefix("stackmap::").unwrap();
        self.0.lock().unwrap().push(format!("{kind}: {}", record.args()));
    }

    fn flush(&self) {}
}

fn events_of(level: LevelFilter, work: impl FnOnce()) -> Vec<String> {
    let _ = log::set_logger(&EVENTS);
    log::set_max_level(level);
    work();
    std::mem::take(&mut EVENTS.0.lock().unwrap())
}

const CACHE: &str = "define i64 @get(i64 %x) {
  %y = call anyregcc PATCHPOINT(i64 7, i32 48, ptr null, i32 1, i64 %x)
  ret i64 %y
}";

fn caching_under_key_5() -> LoadOptions {
    LoadOptions::new().on_miss(|miss| {
        let case = Case::new().when_same(0, miss.argument(0)).constant(1u64).depends_on(5);
        unsafe { miss.add(case) }.map(|_| 1u64)
    })
}

#[test]
fn the_stream_says_why_a_site_keeps_missing() {
    isolated(|| {
        let vm = Vm::new();
        let code = vm.load(&Build::usual().toolkit(CACHE), &caching_under_key_5());
        let miss_and_clear = || {
            vm.call(&code, "get", &[3]);
            vm.runtime.clear_caches(5);
        };
        assert_eq!(
            events_of(LevelFilter::Trace, miss_and_clear),
            [
                "miss: site 7 of module 1 misses",
                "patch: site 7 of module 1 has 1 cases and 0 tables, inline",
                "cache: site 7 of module 1 goes from Empty to Monomorphic",
                "cache: site 7 of module 1 loses a case to the clearing of key 5",
                "patch: site 7 of module 1 has 0 cases and 0 tables, inline",
                "cache: site 7 of module 1 goes from Monomorphic to Empty",
            ]
        );
        assert!(events_of(LevelFilter::Off, || (0..3).for_each(|_| miss_and_clear())).is_empty());
        assert_eq!(
            events_of(LevelFilter::Debug, miss_and_clear),
            ["cache: site 7 of module 1 does not take a case: the site is backing off"]
        );
    });
}

#[test]
fn the_stream_says_when_a_case_is_added_again() {
    isolated(|| {
        let vm = Vm::new();
        let code = vm.load(&Build::usual().toolkit(CACHE), &caching_under_key_5());
        let site = &code.sites()[0];
        let add = |x: u64| {
            unsafe { site.add(Case::new().when_same(0, x).constant(1u64)) }.unwrap();
        };
        add(1);
        assert_eq!(
            events_of(LevelFilter::Debug, || add(1)),
            ["cache: site 7 of module 1 is given a case that it has already"]
        );
        events_of(LevelFilter::Off, || (2..=5).for_each(add));
        assert_eq!(
            events_of(LevelFilter::Debug, || add(1)),
            ["cache: table 1 is given a case that it has already"]
        );
    });
}

#[test]
fn the_stream_follows_a_module_from_load_to_free() {
    const IR: &str = r#"declare void @change() "stackmap-runtime"
define i64 @run() MANAGED { call void @change() ID(3) [ "deopt"(i64 9) ]  ret i64 0 }"#;
    isolated(|| {
        let vm = Vm::new();
        let assumption = vm.runtime.assumption();
        let options = LoadOptions::new().assume(&assumption).on_deopt(|_| 1u64);
        vm.runtime.define("change", &[], move |_| assumption.invalidate()).unwrap();
        let object = Build::usual().toolkit(IR);
        let events = events_of(LevelFilter::Debug, || {
            assert_eq!(vm.call(&vm.load(&object, &options), "run", &[]), 1);
        });
        let expected = [
            "load: module 1 is loaded, with 1 sites",
            "pause: 1 threads are stopped, to invalidate code",
            "invalidate: module 1 is invalidated",
            "free: module 1 is retired",
            "pause: the pause ends",
            "deopt: site 3 of module 1 deoptimizes, in `run` at 0x",
            "free: module 1 is freed",
        ];
        assert_eq!(events.len(), expected.len(), "{events:#?}");
        for (event, start) in events.iter().zip(expected) {
            assert!(event.starts_with(start), "{events:#?}");
        }
    });
}

#[test]
fn a_pause_that_has_waited_a_second_says_for_whom() {
    isolated(|| {
        let vm = Vm::new();
        let events = events_of(LevelFilter::Warn, || {
            let runtime = vm.runtime.clone();
            let collector = std::thread::spawn(move || drop(runtime.pause()));
            crate::support::wait_until(|| !EVENTS.0.lock().unwrap().is_empty());
            vm.mutator.blocking(|| collector.join()).unwrap();
        });
        assert!(
            events.len() == 1 && events[0].ends_with("has neither polled nor blocked"),
            "{events:?}"
        );
    });
}
