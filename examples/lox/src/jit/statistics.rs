//! The report of `--stats`.

use std::time::Duration;

use stackmap_runtime::CacheState;

use super::Jit;
use super::unit::all_units;
use crate::vm::Vm;

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub functions: u64,
    pub loops: u64,
    pub quick_units: u64,
    pub translating: Duration,
    pub compiling_quickly: Duration,
    pub compiling: Duration,
    pub loading: Duration,
    pub misses: u64,
    pub failed_guards: u64,
    pub invalidated_frames: u64,
    pub forced_deopts: u64,
    pub loop_exits: u64,
}

pub fn statistics(vm: &Vm) -> String {
    let counts = Jit::current().map(|jit| *jit.statistics.borrow()).unwrap_or_default();
    let mut states = Vec::new();
    for unit in all_units(vm) {
        let sites = unit.compiled.borrow().as_ref().map(|it| it.code.sites());
        states.extend(sites.into_iter().flatten().filter_map(|site| site.state()));
    }
    let sites = |state| states.iter().filter(|&&other| other == state).count().to_string();
    let time = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1e3);
    let lines = [
        ("functions compiled", counts.functions.to_string()),
        ("loops compiled", counts.loops.to_string()),
        ("of those, quickly", counts.quick_units.to_string()),
        ("time translating", time(counts.translating)),
        ("time in the quick tier", time(counts.compiling_quickly)),
        ("time in LLVM", time(counts.compiling)),
        ("time loading", time(counts.loading)),
        ("empty sites", sites(CacheState::Empty)),
        ("monomorphic sites", sites(CacheState::Monomorphic)),
        ("polymorphic sites", sites(CacheState::Polymorphic)),
        ("megamorphic sites", sites(CacheState::Megamorphic)),
        ("sites backing off", sites(CacheState::BackingOff)),
        ("cache misses", counts.misses.to_string()),
        ("minor collections", vm.heap.minor_collections.get().to_string()),
        ("major collections", vm.heap.major_collections.get().to_string()),
        ("time collecting", time(vm.heap.time_collecting.get())),
        ("deopts at guards", counts.failed_guards.to_string()),
        ("deopts on return", counts.invalidated_frames.to_string()),
        ("deopts forced", counts.forced_deopts.to_string()),
        ("loop exits", counts.loop_exits.to_string()),
    ];
    lines.map(|(name, value)| format!("{name}: {value}")).join("\n")
}
