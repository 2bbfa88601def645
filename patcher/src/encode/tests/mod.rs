//! Encodes random programs, interprets what an independent decoder makes of the bytes, and compares
//! that with what the programs mean. Both architectures are tested on every host.

mod aarch64;
mod generate;
mod machine;
mod meaning;
mod x86_64;

use fastrand::Rng;

use super::{Code, Exits};
use crate::program::mask_of;
use crate::{Case, Outcome, Probe, Table, encode};
use generate::{Scene, number};
use machine::{Exit, Interpreted};
use meaning::Ending;

/// Bytes that neither interpreter accepts.
const TRAP: u8 = 0xcc;

macro_rules! on_both {
    ($($test:ident: $seeds:literal,)*) => {$(
        mod $test {
            #[test]
            fn x86_64() {
                (0..$seeds).for_each(super::$test::<crate::encode::x86_64::X86_64>);
            }

            #[test]
            fn aarch64() {
                (0..$seeds).for_each(super::$test::<crate::encode::aarch64::AArch64>);
            }
        }
    )*};
}

on_both! {
    cases_do_what_they_mean_inline_and_in_stubs: 4000,
    probes_do_what_their_cases_mean: 600,
    raw_bytes_run_off_the_end_of_the_site: 500,
    branches_and_thunks_arrive: 500,
    padding_does_nothing_and_is_recognised: 64,
}

fn encoded(at: usize, emit: impl FnOnce(&mut Code)) -> (usize, Vec<u8>) {
    let mut code = Code::default();
    emit(code.restart(at));
    (at, code.bytes)
}

/// The addresses of a site and of what it leads to.
struct Layout {
    start: usize,
    gate: usize,
    tail: usize,
    end: usize,
    way_out: usize,
    stub: usize,
    fallback: usize,
}

impl Layout {
    fn new<I: Interpreted>(rng: &mut Rng, room: usize) -> Self {
        let start = rng.usize(1 << 32..1 << 46).next_multiple_of(I::ALIGNMENT);
        let gate = start + I::gate_padding(start);
        assert!(gate % 8 + I::BRANCH <= 8, "a gate lies in one aligned word");
        let tail = gate + room.max(I::BRANCH).next_multiple_of(I::ALIGNMENT);
        let end = tail + I::TAIL.len();
        let mut gap = || [rng.usize(..128), rng.usize(..I::REACH / 2 - 4096)][rng.usize(..2)];
        let (way_out, stub) = ((gate - 48 - gap()) & !15, (end + 1 + gap()).next_multiple_of(16));
        Self { start, gate, tail, end, way_out, stub, fallback: number(rng) as usize }
    }

    fn exits<'a>(&self, scene: &'a Scene, otherwise: usize) -> Exits<'a> {
        Exits { operands: &scene.operands, tail: self.tail, otherwise }
    }

    fn closed_gate<I: Interpreted>(&self) -> Vec<u8> {
        encoded(self.gate, |code| I::branch(code, self.stub, false)).1
    }

    fn stub<I: Interpreted>(&self, scene: &Scene, cases: &[&Case], probes: &[Probe]) -> Vec<u8> {
        let exits = self.exits(scene, self.way_out);
        let at = |start| encoded(0, |code| encode::stub::<I>(code, start, cases, probes, exits)).1;
        assert_eq!(at(self.gate).len(), at(self.stub).len(), "a stub is measured elsewhere");
        at(self.stub)
    }

    /// Runs the site, and compares everything that can be observed with the meaning of `cases`.
    fn check<I: Interpreted>(&self, scene: &Scene, code: [Vec<u8>; 2], cases: &[&Case]) {
        let [mut site, stub] = code;
        let context = format!("seed {}: {:x?}\n{cases:x?}", scene.seed, scene.operands);
        let mut first = scene.machine.clone();
        first.pc = self.gate as u64;
        I::step(&mut first, &site);
        assert!(
            !(self.gate..self.gate + I::BRANCH).contains(&(first.pc as usize)),
            "a thread can stop inside the gate; {context}"
        );

        assert!(site.len() <= self.tail - self.gate, "{context}");
        site.resize(self.tail - self.gate, TRAP);
        site.extend(I::TAIL);
        let (_, padding) = encoded(self.start, |code| I::pad_gate(code, self.gate - self.start));
        let exits = self.exits(scene, 0);
        let way_out = encoded(self.way_out, |code| {
            encode::fallback::<I>(code, self.way_out, self.fallback, exits)
        });
        let (mut actual, mut model) = (scene.machine.clone(), scene.machine.clone());
        let exit =
            actual.run::<I>(&[(self.start, [padding, site].concat()), (self.stub, stub), way_out]);

        let operands = &scene.operands;
        let ending = meaning::run::<I>(&mut model, operands, cases.iter().copied());
        let mut may_change = [I::SCRATCH, operands.spare.as_slice()].concat();
        match ending.unwrap_or(Ending::Call(self.fallback)) {
            Ending::Call(target) => {
                let (target, returning_to) = (target as u64, self.end as u64);
                assert_eq!(exit, Exit::Called { target, returning_to }, "{context}");
            }
            Ending::Done(value) => {
                assert_eq!(exit, Exit::Reached(self.end as u64), "{context}");
                if let Some((value, result)) = value.zip(operands.result) {
                    let found = actual.register(result.register) & mask_of(result.bytes);
                    assert_eq!(found, value, "{context}");
                    may_change.push(result.register);
                }
            }
        }
        for register in (0..96).filter(|register| !may_change.contains(register)) {
            let (found, before) = (actual.register(register), model.register(register));
            assert_eq!(found, before, "register {register} changed; {context}");
        }
        assert_eq!(actual.effects, model.effects, "{context}");
        assert!(actual.fenced_reads.is_superset(&model.fenced_reads), "{context}");
        assert!(actual.pushed.is_empty(), "{context}");
        actual.reads.retain(|address| !model.reads.contains(address));
        assert!(actual.reads.is_subset(&scene.table_bytes), "it reads too much; {context}");
    }
}

fn cases_do_what_they_mean_inline_and_in_stubs<I: Interpreted>(seed: u64) {
    let mut scene = Scene::new::<I>(seed);
    let mut layout = Layout::new::<I>(&mut scene.rng, 4096);
    let mut cases = scene.family();
    // Most families have wide keys or a transition, and only the others can be merged.
    for case in cases.iter_mut().filter(|_| seed.is_multiple_of(4)) {
        case.guards.iter_mut().last().into_iter().for_each(|key| key.value &= 0x7fff_ffff);
        case.transition = None;
    }
    cases.truncate(scene.rng.usize(2..8));
    if let Some(case) = scene.rng.choice(&cases).filter(|_| !seed.is_multiple_of(3)) {
        scene.arrive_with(case.guards.last().unwrap());
    }
    if seed % 2 == 1 || cases.is_empty() {
        cases = (0..scene.rng.u8(1..=3)).map(|_| scene.case(4, layout.gate)).collect();
    }
    let cases: Vec<_> = cases.iter().collect();
    let (inline, rest) = cases.split_at(scene.rng.usize(..=cases.len()));
    // Now and then, more spare bytes than a short branch can cross.
    let most_slack = [48, 48, 200][scene.rng.usize(..3)];
    let slack = scene.rng.usize(..most_slack).next_multiple_of(I::ALIGNMENT);

    let body = |layout: &Layout| {
        if inline.is_empty() {
            return layout.closed_gate::<I>();
        }
        let otherwise = if rest.is_empty() { layout.way_out } else { layout.stub };
        let exits = layout.exits(&scene, otherwise);
        encoded(0, |code| encode::body::<I>(code, layout.gate, inline, exits)).1
    };
    // The ways of reaching the tail differ most when the body only just fits.
    let rooms = (I::BRANCH..).step_by(I::ALIGNMENT);
    let first_try = body(&layout).len().saturating_sub(24).next_multiple_of(I::ALIGNMENT);
    let stub_gap = (layout.stub - layout.end) & !15;
    for room in rooms.map(|room| room + first_try + slack) {
        layout.tail = layout.gate + room;
        layout.end = layout.tail + I::TAIL.len();
        layout.stub = (layout.end + 1).next_multiple_of(16) + stub_gap;
        if body(&layout).len() <= room {
            break;
        }
    }
    layout.check::<I>(&scene, [body(&layout), layout.stub::<I>(&scene, rest, &[])], &cases);
}

fn probes_do_what_their_cases_mean<I: Interpreted>(seed: u64) {
    let mut scene = Scene::new::<I>(seed);
    let layout = Layout::new::<I>(&mut scene.rng, 16);
    let leading = Vec::from_iter((scene.rng.u8(..4) == 0).then(|| scene.case(4, layout.gate)));
    let mut families: Vec<_> = (0..scene.rng.u8(1..=2)).map(|_| scene.family()).collect();
    families.retain(|family| !family.is_empty());

    let tables: Vec<_> = families.iter().map(|family| tabulate(&mut scene, family)).collect();
    let probes: Vec<_> = tables.iter().map(|(form, table)| Probe { form, table }).collect();
    let stub = layout.stub::<I>(&scene, &Vec::from_iter(&leading), &probes);
    let mut cases: Vec<_> = leading.iter().chain(families.iter().flatten()).collect();
    cases.sort_by_key(|case| case.guards.is_empty());
    layout.check::<I>(&scene, [layout.closed_gate::<I>(), stub], &cases);

    let roomy = Layout::new::<I>(&mut scene.rng, 80);
    let (exits, mut body) = (roomy.exits(&scene, roomy.stub), Code::default());
    if encode::front_body::<I>(&mut body, roomy.gate, &probes, exits) {
        let stub = roomy.stub::<I>(&scene, &[], &probes);
        roomy.check::<I>(&scene, [body.bytes, stub], &Vec::from_iter(&families[0]));
    }

    scene.machine.routine = Some(layout.stub as u64);
    let (exits, mut body) = (layout.exits(&scene, layout.way_out), Code::default());
    if encode::routine_body::<I>(&mut body, layout.gate, layout.stub, &probes, exits) {
        let (_, routine) = encoded(0, |code| encode::routine::<I>(code, &probes, exits));
        layout.check::<I>(
            &scene,
            [body.bytes, routine],
            &Vec::from_iter(families.iter().flatten()),
        );
    }
}

/// Puts the cases in a table, and its slots in the scene's memory.
fn tabulate(scene: &mut Scene, family: &[Case]) -> (Case, Table) {
    let (form, ..) = family[0].split(&scene.operands).unwrap();
    let mut table = Table::new(&form);
    for case in family {
        let (shared, key, words) = case.split(&scene.operands).unwrap();
        assert_eq!(shared, form);
        table.insert(key, words, 0);
    }
    let slots = table.slots();
    // SAFETY: a slot is four words with no padding, and nothing else refers to these any more.
    let bytes = unsafe { std::slice::from_raw_parts(slots.as_ptr().cast(), size_of_val(slots)) };
    let address = scene.rng.u64(1 << 40..1 << 46) & !31;
    let front = table.front.as_ref().map(|front| (front.address() as u64, front.bytes()));
    let parts = [(table.cell() as u64, address.to_le_bytes().into()), (address, bytes.to_vec())];
    for (start, contents) in parts.into_iter().chain(front) {
        scene.machine.fill(start, &contents);
        scene.table_bytes.extend(start..start + contents.len() as u64);
    }
    (form, table)
}

fn raw_bytes_run_off_the_end_of_the_site<I: Interpreted>(seed: u64) {
    let mut scene = Scene::new::<I>(seed);
    let case = Case { outcome: Outcome::Nothing, ..scene.case(0, 0) };
    let (_, bytes) = encoded(0, |code| I::act(code, &case, &scene.operands));
    let room = I::BRANCH + bytes.len() + I::SKIP_TAIL + scene.rng.usize(..48);
    let layout = Layout::new::<I>(&mut scene.rng, room);
    let exits = layout.exits(&scene, 0);

    let (_, body) = encoded(0, |code| encode::raw_body::<I>(code, layout.gate, &bytes, exits));
    layout.check::<I>(&scene, [body, Vec::new()], &[&case]);
    let (_, stub) = encoded(0, |code| encode::raw_stub::<I>(code, layout.stub, &bytes, exits));
    layout.check::<I>(&scene, [layout.closed_gate::<I>(), stub], &[&case]);
}

fn branches_and_thunks_arrive<I: Interpreted>(seed: u64) {
    let Scene { mut rng, mut machine, .. } = Scene::new::<I>(seed);
    let at = Layout::new::<I>(&mut rng, 0).gate;
    let reach = I::REACH as isize;
    let distance = [reach, -reach, rng.isize(-reach..reach), rng.isize(8..160), rng.isize(-160..0)];
    let target = at.wrapping_add_signed(distance[rng.usize(..5)] & -(I::ALIGNMENT as isize));

    let call = encoded(at, |code| I::branch(code, target, true));
    let returning_to = (at + I::BRANCH) as u64;
    assert_eq!(machine.run::<I>(&[call]), Exit::Called { target: target as u64, returning_to });
    let jump = encoded(at, |code| I::jump(code, target));
    assert_eq!(machine.run::<I>(&[jump]), Exit::Reached(target as u64));

    let far = number(&mut rng);
    let data_reach = crate::host::DATA_REACH as isize;
    let slot = at.wrapping_add_signed(rng.isize(-data_reach..data_reach)) & !7;
    machine.fill(slot as u64, &far.to_le_bytes());
    let through = encoded(at, |code| I::jump_through(code, slot));
    assert_eq!(through.1.len(), I::JUMP_THROUGH);
    assert_eq!(machine.run::<I>(&[through]), Exit::Reached(far));

    let data = rng.bool().then(|| number(&mut rng));
    let (_, thunk) = encoded(0, |code| I::thunk(code, far as usize, data.map(|it| it as usize)));
    assert!(thunk.len() <= crate::host::THUNK);
    machine.fill(at as u64, &thunk);
    assert_eq!(machine.run::<I>(&[(at, thunk)]), Exit::Reached(far));
    assert!(data.is_none_or(|data| machine.register(I::THUNK_DATA) == data));
}

fn padding_does_nothing_and_is_recognised<I: Interpreted>(seed: u64) {
    let len = seed as usize * I::ALIGNMENT;
    let (_, bytes) = encoded(0, |code| I::nops(code, len));
    assert_eq!(bytes.len(), len);
    let mut machine = Scene::new::<I>(seed).machine;
    let before = machine.registers;
    while let rest @ [_, ..] = &bytes[machine.pc as usize..] {
        let (start, nop) = (machine.pc, I::nop_len(rest).unwrap());
        assert_eq!(I::nop_len(&rest[..nop - 1]), None);
        assert_eq!(I::step(&mut machine, rest), None);
        assert_eq!(machine.pc - start, nop as u64);
    }
    assert!(machine.registers == before && machine.reads.is_empty() && machine.effects.is_empty());
    assert_eq!(I::nop_len(I::TAIL), None);
}
