//! Random cases run in random registers, and must do what their interpreter does, and nothing else.

use std::cell::{Cell, RefCell};

use fastrand::Rng;
use stackmap_runtime::{CacheState, Case, Code, LoadOptions, Options, Site, Value, ValueType};

use crate::support::cases::{MEMORY, Program, World, digest, number};
use crate::support::{Build, Vm, address, scale, site};

const DECLARATIONS: &str =
    "declare float @llvm.experimental.patchpoint.f32(i64, i32, ptr, i32, ...)
declare double @llvm.experimental.patchpoint.f64(i64, i32, ptr, i32, ...)\n";
const SITES: u64 = 32;
const KEPT: u64 = 0x0123_4567_89ab_cdef;

thread_local! {
    static HAS_MISSED: Cell<bool> = const { Cell::new(false) };
    static LEAF_CALLS: RefCell<Vec<[u64; 2]>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn leaf(first: u64, second: u64) {
    LEAF_CALLS.with_borrow_mut(|calls| calls.push([first, second]));
    crate::lazy::clobber_registers();
}

extern "C" fn callee(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    digest([a, b, c, d, e, f])
}

/// A function `f{id}(memory, word, narrow, float, kept)` around one site. It holds known values
/// across the site, in most of the other registers, and then writes them to `kept`. `ROOM` stands
/// for the site's size.
#[derive(Debug)]
struct Wrapper {
    id: u64,
    is_statepoint: bool,
    narrow_bits: u32,
    float: ValueType,
    result: ValueType,
    kept: usize,
    ir: String,
}

fn name_of(ty: ValueType) -> &'static str {
    match ty {
        ValueType::F32 => "float",
        ValueType::F64 => "double",
        _ => "i64",
    }
}

impl Wrapper {
    fn generate(rng: &mut Rng, id: u64) -> Self {
        let (mut general, vector): (Vec<String>, _) = if cfg!(target_arch = "x86_64") {
            let low = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi"].map(String::from);
            (
                low.into_iter()
                    .chain([8, 9, 10, 12, 13, 14, 15].map(|n| format!("r{n}")))
                    .collect(),
                "xmm15",
            )
        } else {
            ((0..16).chain(19..29).map(|n| format!("x{n}")).collect(), "v31")
        };
        rng.shuffle(&mut general);
        let is_statepoint = id % 4 == 3;
        let narrow_bits = rng.choice([1, 8, 16, 32]).unwrap();
        let float = rng.choice([ValueType::F32, ValueType::F64]).unwrap();
        let result = rng
            .choice([
                ValueType::I64,
                ValueType::I64,
                ValueType::I64,
                ValueType::F32,
                ValueType::F64,
            ])
            .unwrap();
        let pin = |to: &str, ty: &str, register: &str, from: &str| {
            format!("{to} = call {ty} asm sideeffect \"\", \"={{{register}}},0\"({ty} {from})\n")
        };
        let mut before = String::new();
        for (name, register) in ["memory", "word", "narrow"].into_iter().zip(general.drain(..3)) {
            before += &pin(&format!("%{name}.pinned"), "i64", &register, &format!("%{name}"));
        }
        // One is left for the result, and one for LLVM.
        general.truncate(general.len() - 2);
        let mut after = String::new();
        for (index, register) in general.iter().enumerate() {
            before += &pin(&format!("%k{index}"), "i64", register, &KEPT.to_string());
            after += &pin(&format!("%l{index}"), "i64", register, &format!("%k{index}"));
        }
        let lanes = format!("<i64 {KEPT}, i64 {KEPT}>");
        before += &pin("%vector", "<2 x i64>", vector, &lanes);
        after += &pin("%lanes", "<2 x i64>", vector, "%vector");
        after += "store <2 x i64> %lanes, ptr %kept, align 8\n";
        for index in 0..general.len() {
            after += &format!("%at{index} = getelementptr i64, ptr %kept, i64 {}\n", index + 2);
            after += &format!("store i64 %l{index}, ptr %at{index}\n");
        }
        if rng.bool() {
            after +=
                "call void asm sideeffect \"\", \"r,r\"(i64 %memory.pinned, i64 %word.pinned)\n";
        }
        let (float_name, returned) = (name_of(float), name_of(result));
        let arguments = format!(
            "i64 %memory.pinned, i64 %word.pinned, i{narrow_bits} %cut, {float_name} %float"
        );
        let (call, kind) = match is_statepoint {
            true => (format!("{returned} null({arguments}) ID({id}) BYTES(ROOM)"), "MANAGED"),
            false => (
                format!(
                    "anyregcc {returned} (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.{}\
                     (i64 {id}, i32 ROOM, ptr null, i32 4, {arguments})",
                    format!("{result:?}").to_lowercase()
                ),
                "",
            ),
        };
        let ir = format!(
            "define {returned} @f{id}(i64 %memory, i64 %word, i64 %narrow, {float_name} %float, ptr %kept) {kind} {{
{before} %cut = trunc i64 %narrow.pinned to i{narrow_bits}
  %result = call {call}
{after} ret {returned} %result
}}\n"
        );
        Self { id, is_statepoint, narrow_bits, float, result, kept: general.len() + 2, ir }
    }

    fn parameters(&self) -> [ValueType; 4] {
        let narrow = [ValueType::I1, ValueType::I8, ValueType::I16, ValueType::I32];
        let index = [1, 8, 16, 32].iter().position(|&bits| bits == self.narrow_bits).unwrap();
        [ValueType::I64, ValueType::I64, narrow[index], self.float]
    }

    /// Gives whether it hit.
    fn check(
        &self,
        (vm, code): (&Vm, &Code),
        rng: &mut Rng,
        memory: &Cell<[u8; MEMORY]>,
        programs: &[Program],
    ) -> bool {
        let mut start = World { memory: [0; MEMORY], leaf_calls: Vec::new() };
        for word in start.memory.as_chunks_mut().0 {
            *word = number(rng).to_le_bytes();
        }
        start.memory[MEMORY / 2..][..4].copy_from_slice(&rng.u32(..2).to_le_bytes());
        let float =
            rng.choice([3.0, -0.0, 2.5, -7.0, 2147483648.0, -2147483648.0, f64::NAN]).unwrap();
        let (middle, word, narrow) =
            (address(memory) + MEMORY as u64 / 2, number(rng), number(rng));
        let arguments = [middle, word, narrow & ((1 << self.narrow_bits) - 1), float.to_bits()];

        let mut expected = start.clone();
        let given = programs.iter().find_map(|program| program.run(arguments, &mut expected));
        let given = given.map(|bits| match self.result {
            ValueType::F32 => (f64::from_bits(bits) as f32).to_bits().into(),
            _ => bits,
        });

        memory.set(start.memory);
        let kept = [const { Cell::new(0_u64) }; 32];
        let float =
            if self.float == ValueType::F32 { Value::F32(float as f32) } else { Value::F64(float) };
        let values = [middle.into(), word.into(), narrow.into(), float, address(&kept).into()];
        let function = code.function(&format!("f{}", self.id)).unwrap();
        let result = unsafe { vm.mutator.call_typed(&function, &values, self.result) }.unwrap();
        let actual = (!HAS_MISSED.take()).then_some(result.bits());
        let world = World { memory: memory.get(), leaf_calls: LEAF_CALLS.take() };
        assert_eq!(
            (actual, world),
            (given, expected),
            "{arguments:x?}\n{programs:x?}\n{}",
            self.ir
        );
        assert!(kept[..self.kept].iter().all(|it| it.get() == KEPT), "{programs:x?}\n{}", self.ir);
        given.is_some()
    }
}

/// Adds those that the site takes as further cases, and gives them in the order that it tries them.
fn install(site: &Site, programs: Vec<Program>) -> Vec<Program> {
    site.reset().unwrap();
    for (label, program) in (0..).zip(&programs) {
        let case = program.case(leaf as *const () as usize, callee as *const () as usize);
        match unsafe { site.add(case.labelled(label)) } {
            Ok(state) => assert_ne!(state, CacheState::Megamorphic),
            Err(error) => assert!(error.to_string().contains("more values live"), "{error}"),
        }
    }
    site.cases().unwrap().iter().map(|it| programs[it.case.label() as usize].clone()).collect()
}

fn for_each_site(options: Options, mut check: impl FnMut((&Vm, &Code), &Wrapper, &mut Rng)) {
    for build in Build::all().into_iter().filter(|build| build.level > 0) {
        let mut rng = Rng::with_seed(build.llvm.into());
        let wrappers = Vec::from_iter((0..SITES).map(|id| Wrapper::generate(&mut rng, id)));
        let room = |it: &Wrapper| it.ir.replace("ROOM", ["16", "64", "1024"][it.id as usize % 3]);
        let ir = String::from_iter(wrappers.iter().map(room)) + DECLARATIONS;
        let vm = Vm::with(options.clone());
        let on_miss = LoadOptions::new().on_miss(|_| {
            HAS_MISSED.set(true);
            0_u64
        });
        let code = vm.load(&build.toolkit(&ir), &on_miss);
        wrappers.iter().for_each(|wrapper| check((&vm, &code), wrapper, &mut rng));
    }
}

fn generate(wrapper: &Wrapper, rng: &mut Rng, middle: u64) -> Program {
    let gives_float = wrapper.result != ValueType::I64;
    Program::generate(rng, middle, gives_float, wrapper.is_statepoint && !gives_float)
}

#[test]
fn cases_do_what_they_mean_inline_in_stubs_and_through_data() {
    let memory = Cell::new([0; MEMORY]);
    let (middle, mut outcomes) = (address(&memory) + MEMORY as u64 / 2, [0; 2]);
    for data_only in [false, true] {
        for_each_site(Options::new().data_only_patching(data_only), |(vm, code), wrapper, rng| {
            let site = site(code, wrapper.id);
            for _ in 0..scale("STRESS_CASES", 40) {
                let first = generate(wrapper, rng, middle);
                let mut programs = vec![first.clone()];
                programs.extend(rng.bool().then(|| first.sibling()));
                programs.extend(rng.bool().then(|| generate(wrapper, rng, middle)));
                site.count_hits(rng.u8(..4) == 0).unwrap();
                let programs = install(&site, programs);
                let hits =
                    (0..6).filter(|_| wrapper.check((vm, code), rng, &memory, &programs)).count();
                let counted: Option<u64> = site.cases().unwrap().iter().map(|it| it.hits).sum();
                assert!(counted.is_none_or(|counted| counted == hits as u64));
                outcomes = [outcomes[0] + hits, outcomes[1] + 6 - hits];
            }
        });
    }
    assert!(outcomes.iter().all(|&count| count > 2000), "hits and misses: {outcomes:?}");
}

#[test]
fn a_site_that_is_sized_from_a_case_holds_it_inline() {
    let mut rng = Rng::with_seed(1);
    let (mut ir, mut cases) = (DECLARATIONS.to_owned(), Vec::new());
    for id in 0..scale("STRESS_CASES", 8 * SITES) {
        let wrapper = Wrapper::generate(&mut rng, id);
        let case = generate(&wrapper, &mut rng, 1 << 46).case(1 << 46, 1 << 46);
        let sample = std::slice::from_ref(&case);
        let bytes = Case::bytes_for(sample, &wrapper.parameters(), Some(wrapper.result)).unwrap();
        ir += &wrapper.ir.replace("ROOM", &bytes.to_string());
        cases.push(case);
    }
    let vm = Vm::new();
    let code = vm.load(&Build::usual().toolkit(&ir), &LoadOptions::new());
    let without_stubs = vm.runtime.status().code_bytes;
    for (id, case) in (0..).zip(cases) {
        unsafe { site(&code, id).add(case.clone()) }.unwrap();
        assert_eq!(vm.runtime.status().code_bytes, without_stubs, "{case}");
    }
}
