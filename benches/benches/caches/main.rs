//! The cost of a hit, beside the other ways to look a property up.

mod ir;
mod programs;
#[path = "../support/mod.rs"]
mod support;

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;
use stackmap_benches::{Comparison, Target, cpu_time};
use stackmap_llvm::Options;
use stackmap_runtime::{Case, LoadOptions, Miss, Mutator, Reply, Runtime, ValueType};

use ir::{FIRST_SHAPE, NOT_FOUND, OBJECTS, Way, Workload, offset_in};

const MOST_SHAPES: usize = 16;

#[repr(C, align(64))]
struct Object {
    shape: u32,
    fields: [u64; 7],
}

impl Object {
    fn shape_index(&self) -> usize {
        (self.shape - FIRST_SHAPE) as usize
    }

    fn at(&self, offset: usize) -> u64 {
        self.fields[offset / 8 - 1]
    }
}

/// By shape and property name.
static OFFSETS: OnceLock<FxHashMap<u64, usize>> = OnceLock::new();
static METHODS: OnceLock<Vec<usize>> = OnceLock::new();

extern "C" fn lookup(object: &Object, name: u32) -> u64 {
    // SAFETY: `main` has filled the table, with offsets of fields.
    unsafe {
        let offsets = OFFSETS.get().unwrap_unchecked();
        let offset = offsets[&(u64::from(object.shape) << 32 | u64::from(name))];
        std::ptr::from_ref(object).byte_add(offset).cast::<u64>().read()
    }
}

extern "C" fn refill(object: &Object, cache: *mut [u64; 2], entries: usize, is_call: bool) -> u64 {
    let (shape, offset) = (object.shape_index(), offset_in(object.shape_index()));
    let payload = if is_call { METHODS.get().unwrap()[shape] } else { offset };
    // SAFETY: the site has this many entries.
    unsafe { *cache.add(shape % entries) = [object.shape.into(), payload as u64] };
    object.at(offset)
}

extern "C" fn remap(object: &Object, table: *mut [u64; 2], name: u64, mask: u64) -> u64 {
    let (shape, offset) = (u64::from(object.shape), offset_in(object.shape_index()));
    // SAFETY: the table has an entry for each index within the mask.
    unsafe { *table.add(((shape ^ name) & mask) as usize) = [name << 32 | shape, offset as u64] };
    object.at(offset)
}

fn on_miss(miss: &Miss<'_>, way: Way, is_call: bool) -> Result<Reply, stackmap_runtime::Error> {
    // SAFETY: the argument is an object.
    let object = unsafe { &*(miss.argument(0) as *const Object) };
    let (shape, case) =
        (object.shape_index(), Case::new().when_field(0, 0, object.shape).shared_by(3));
    let case = if is_call {
        case.call(METHODS.get().unwrap()[shape])
    } else {
        case.load(0, offset_in(shape) as i32)
    };
    // SAFETY: that is right for every object of the shape.
    unsafe { miss.add(case) }?;
    Ok(match way {
        Way::PatchpointWithSlowPath => NOT_FOUND.cast_unsigned().into(),
        _ => object.at(offset_in(shape)).into(),
    })
}

/// Compiles on first use, so that a filtered run is quick. Every run's sum is checked.
fn contender<'a>(
    (runtime, mutator): &'a (Runtime, Mutator),
    workload: Workload,
    way: Way,
) -> impl FnMut(u64) -> std::time::Duration + 'a {
    let object = |index: usize| Object {
        shape: FIRST_SHAPE + (index % workload.shapes) as u32,
        fields: std::array::from_fn(|field| {
            u64::from(offset_in(index % workload.shapes) == 8 + 8 * field)
        }),
    };
    let objects = Vec::from_iter((0..OBJECTS + MOST_SHAPES).map(object));
    let code = LazyLock::new(move || {
        let options = LoadOptions::new()
            .symbol("lookup", lookup as *const () as usize)
            .symbol("refill", refill as *const () as usize)
            .symbol("remap", remap as *const () as usize)
            .on_miss(move |miss| on_miss(miss, way, workload.is_call));
        let settings = Options::host().roots_in_registers(way == Way::StatepointWithRegisters);
        let object = support::compile_with(&workload.ir(way), settings);
        // SAFETY: those are the functions that the IR declares.
        unsafe { runtime.load(&object, &options) }.unwrap()
    });
    move |turns| {
        let (references, run) = (Vec::from_iter(&objects), code.function("run").unwrap());
        let run = |turns| {
            // SAFETY: there are enough objects for every site and shift.
            let sum = unsafe { mutator.call(&run, &[references.as_ptr() as u64, turns]) };
            assert_eq!(sum.unwrap(), turns * workload.sites as u64);
        };
        run(MOST_SHAPES as u64);
        cpu_time(|| run(turns))
    }
}

fn main() {
    let runtime = Runtime::new().unwrap();
    let vm = (runtime.clone(), runtime.attach().unwrap());
    let names = |shape| {
        (0..7).map(move |name| {
            ((u64::from(FIRST_SHAPE) + shape as u64) << 32 | name, offset_in(shape))
        })
    };
    OFFSETS.set((0..MOST_SHAPES).flat_map(names).collect()).unwrap();
    let slow_path = runtime.define("look_up_and_collect", &[ValueType::Reference], |call| {
        // SAFETY: the argument is an object.
        lookup(unsafe { &*(call.argument(0) as *const Object) }, 3)
    });
    slow_path.unwrap();
    // SAFETY: the methods refer to nothing.
    let methods =
        unsafe { runtime.load(&support::compile(&ir::methods(4)), &LoadOptions::new()) }.unwrap();
    METHODS
        .set((0..4).map(|shape| methods.symbol(&format!("method{shape}")).unwrap()).collect())
        .unwrap();

    let compare = |title: &str, workload: Workload, ways: &[Way]| {
        let plural = if workload.sites == 1 { "" } else { "s" };
        let comparison =
            Comparison::new(format!("{title}, {} site{plural}", workload.sites), "hit");
        ways.iter().fold(comparison, |comparison, &way| {
            comparison.contender(way.name(), workload.sites as u64, contender(&vm, workload, way))
        })
    };
    use Way::*;
    for sites in [1, 1024, 4096] {
        let at_most = |ratio| if sites == 1024 { Target::AtMost(ratio) } else { Target::None };
        let workload = Workload { sites, shapes: 1, is_call: false, live: 0 };
        compare("Load", workload, &[Patchpoint, Statepoint, Limit, DataDriven, Hash])
            .ratio("patchpoint", "compiled in", at_most(1.1))
            .ratio("patchpoint", "data-driven cache", at_most(0.9))
            .ratio("patchpoint", "hash-lookup call", Target::None)
            .ratio("statepoint", "compiled in", at_most(1.1))
            .ratio("statepoint", "data-driven cache", at_most(0.9))
            .run();
    }
    let workload = Workload { sites: 1024, shapes: 1, is_call: false, live: 3 };
    let ours = [Patchpoint, PatchpointWithSlowPath, Statepoint, StatepointWithRegisters];
    let comparison =
        compare("Load with 3 references live", workload, &[&ours[..], &[DataDriven]].concat());
    ours.iter()
        .fold(comparison, |it, way| it.ratio(way.name(), "data-driven cache", Target::None))
        .run();
    for sites in [1, 1024] {
        compare(
            "Load of 4 shapes",
            Workload { sites, shapes: 4, is_call: false, live: 0 },
            &[Patchpoint, DataDriven],
        )
        .ratio("patchpoint", "data-driven cache", Target::AtMost(1.0))
        .run();
        compare(
            "Method call",
            Workload { sites, shapes: 1, is_call: true, live: 0 },
            &[Statepoint, DataDriven],
        )
        .ratio("statepoint", "data-driven cache", Target::AtMost(1.0))
        .run();
        let workload = Workload { sites, shapes: MOST_SHAPES, is_call: false, live: 0 };
        let level = if sites == 1024 { Target::AtMost(1.1) } else { Target::None };
        compare(
            "Megamorphic load",
            workload,
            &[Patchpoint, SmallPatchpoint, Hash, DirectMapped, DirectMappedByName],
        )
        .ratio("hash-lookup call", "patchpoint", Target::AtLeast(1.5))
        .ratio("patchpoint", "direct-mapped cache", level)
        .ratio("patchpoint", "one for each name", Target::None)
        .ratio("small patchpoint", "direct-mapped cache", Target::None)
        .run();
    }
    programs::compare(&vm);
}
