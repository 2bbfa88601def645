//! Loads any bytes as an object, works out how to walk its frames, and frees it. Nothing is run.
//!
//! Seed `corpus/load` with objects that `stackmap-llc` and `llc` made for this machine.

#![no_main]

use std::sync::LazyLock;

use object::{Object, ObjectSymbol};
use stackmap_runtime::{Case, LoadOptions, Options, Runtime, SiteDescription, ValueType};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::with_options(Options::new().code_limit(4 << 20)).unwrap());

/// For objects without a site table.
fn describe(id: u64) -> Option<SiteDescription> {
    let (size, types) = ((id >> 8) as u8 as u32, [ValueType::I64, ValueType::Reference]);
    Some(match id % 8 {
        0 => SiteDescription::statepoint(size),
        1 => SiteDescription::patchpoint(size).anyreg().arguments(&types).returns(ValueType::I64),
        2 => SiteDescription::patchpoint(size).arguments(&types),
        3 => SiteDescription::guard(&types),
        4 => SiteDescription::invalidation_point(size, &types),
        5 => SiteDescription::statepoint(size).deopt_state(&types).allocas(&[2]),
        6 => SiteDescription::stackmap(size),
        _ => return None,
    })
}

/// Defines every symbol that the object wants, some near and some far, so that loading goes on.
fn options(object: &[u8]) -> LoadOptions {
    let file = object::File::parse(object).ok();
    let symbols =
        file.iter().flat_map(|file| file.symbols()).filter(|symbol| symbol.is_undefined());
    let names = symbols.filter_map(|symbol| symbol.name().ok()).chain(["allocate"]);
    let addresses = [describe as *const () as usize, 0x1000].into_iter().cycle();
    let options = LoadOptions::new().on_miss(|_| 0u64).on_deopt(|_| 0u64).describe(describe);
    names.zip(addresses).fold(options, |options, (name, address)| options.symbol(name, address))
}

libfuzzer_sys::fuzz_target!(|object: &[u8]| {
    let before = RUNTIME.status().modules;
    // SAFETY: the contract is about running the code, and it is never run.
    if let Ok(code) = unsafe { RUNTIME.load(object, &options(object)) } {
        let _ = code.prepare_frames();
        for site in code.sites().iter().take(16) {
            // SAFETY: as above.
            let _ = unsafe { site.add(Case::new().when_field(0, 0, 1u32).load(0, 8)) };
            let _ = (site.machine_code(), site.reset());
        }
        code.unload().unwrap();
    }
    assert_eq!(RUNTIME.status().modules, before);
});
