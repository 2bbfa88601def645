//! Turns an allocation's steps into machine code and records.
//!
//! The folders for the two architectures have the same files. Neither keeps anything in the flags
//! or the scratch registers from one step to the next.

mod aarch64;
mod assembler;
mod machine;
mod records;
mod x86_64;

use assembler::{Assembled, Assembler};
use machine::{Comparison, Machine, Memory, Source};

use super::allocate::{Allocation, Move, Place, Step};
use super::decline;
use super::frame::Frame;
use super::lir::{Access, Area, Binary, Function, Inst, Op, Operand, Test, Width};
use super::object::{Catch, Definition, Object, Section, Unwinding};
use super::registers::{Reg, Registers};
use crate::Target;
use crate::error::Result;

/// Beyond this, the prologue clears the rooted area in a loop.
const MAX_CLEARED_ONE_BY_ONE: u32 = 16;
const MAX_CODE_BYTES: u32 = 1 << 27;

fn register(place: Place) -> Reg {
    match place {
        Place::Register(register) => register,
        _ => unreachable!("the operation asked for a register"),
    }
}

fn source(place: Place) -> Source {
    match place {
        Place::Constant(Operand::Bits(number)) => Source::Number(number),
        _ => Source::Register(register(place)),
    }
}

fn comparison(test: Test, inputs: &[Place]) -> Comparison {
    Comparison { test, left: register(inputs[0]), right: source(inputs[1]) }
}

fn memory(access: Access, inputs: &[Place]) -> Memory {
    Memory { base: inputs[0], index: inputs.get(1).copied().map(register), access }
}

/// Where a call's bytes are in the function.
struct Site {
    call: u32,
    inst: Inst,
    bytes: std::ops::Range<u32>,
}

struct Encoder<'f, M> {
    machine: M,
    function: &'f Function,
    allocation: &'f Allocation,
    sites: Vec<Site>,
}

pub(super) fn encode(
    mut function: Function,
    allocation: &Allocation,
    registers: &'static Registers,
    object: &mut Object,
) -> Result<()> {
    let frame = Frame::new(&function, allocation, registers)?;
    let assembler = Assembler::new(&frame, registers, &object.symbols, &function, allocation);
    let (assembler, sites) = match registers.target {
        Target::X86_64 => {
            let (machine, sites) = Encoder::run(x86_64::X86_64(assembler), &function, allocation)?;
            (machine.0, sites)
        }
        Target::Aarch64 => {
            let (machine, sites) =
                Encoder::run(aarch64::Aarch64(assembler), &function, allocation)?;
            (machine.0, sites)
        }
    };
    let mut catches = Vec::new();
    for site in &sites {
        if let Some(pad) = function.calls[site.call as usize].pad.take() {
            let position = assembler.position_of(pad.block.into()).expect("its call leads to it");
            catches.push(Catch { call: site.bytes.clone(), pad: position, actions: pad.actions });
        }
    }
    let Assembled { contents, length, rules } = assembler.finish()?;
    let start = object.append(Section::Text, contents, function.alignment);
    object.symbols.define(
        function.symbol,
        Definition::In { section: Section::Text, offset: start, size: length },
    )?;
    object.add_unwinding(
        start..start + length,
        Unwinding { rules, catches },
        function.personality.as_ref(),
    );
    records::add(&mut function, allocation, &frame, &sites, object);
    object.stack_maps.end_function(start, frame.recorded_size());
    Ok(())
}

impl<'a, 'f, M: Machine<'a>> Encoder<'f, M> {
    fn run(
        machine: M,
        function: &'f Function,
        allocation: &'f Allocation,
    ) -> Result<(M, Vec<Site>)> {
        let mut encoder =
            Self { machine, function, allocation, sites: Vec::with_capacity(function.calls.len()) };
        encoder.start();
        for &step in &allocation.steps {
            encoder.step(step);
            if encoder.machine.assembler().position() > MAX_CODE_BYTES {
                decline!("a function of over {MAX_CODE_BYTES} bytes");
            }
        }
        Ok((encoder.machine, encoder.sites))
    }

    fn start(&mut self) {
        self.machine.prologue();
        let words = self.machine.assembler().frame.root_words;
        if words > MAX_CLEARED_ONE_BY_ONE {
            return self.machine.clear_roots();
        }
        for word in 0..words {
            let base = Place::Constant(Operand::Frame(Area::Roots, 8 * word as i32));
            self.machine
                .store(Source::Number(0), Memory { base, index: None, access: Access::WORD });
        }
    }

    fn step(&mut self, step: Step) {
        let Self { function, allocation, .. } = *self;
        match step {
            Step::Label(label) => self.machine.assembler().place(label),
            Step::Move(Move { to, from }) => self.machine.copy(to, from),
            Step::Do(index) => self.instruction(function.insts[index as usize]),
            Step::Jump(to) => self.machine.jump(to),
            Step::Branch { inst, is_negated, to } => {
                let inst = function.insts[inst as usize];
                let Op::Branch(test) = inst.op else { unreachable!("the step is a branch's") };
                self.machine.branch(
                    comparison(test.negated_if(is_negated), &allocation.places[inst.inputs()]),
                    to,
                );
            }
            Step::Table { inst, first_label } => {
                let inst = function.insts[inst as usize];
                let Op::Table(table) = inst.op else { unreachable!("the step is a table's") };
                let [index, temporary] =
                    [inst.inputs(), inst.outputs()].map(|it| register(allocation.places[it.start]));
                let start = self.machine.assembler().new_label();
                self.machine.jump_by_table(start, index, temporary);
                let labels = &allocation.table_labels[first_label as usize..];
                let targets =
                    function.tables[table as usize].iter().map(|&edge| labels[edge as usize]);
                self.machine.assembler().jump_table(start, targets);
            }
            Step::Crossed(_) => {}
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let machine = &mut self.machine;
        let inputs = &self.allocation.places[inst.inputs()];
        let input = |index: usize| register(inputs[index]);
        let to = || register(self.allocation.places[inst.outputs().start]);
        match inst.op {
            Op::Copy | Op::Cast => machine.copy(Place::Register(to()), inputs[0]),
            Op::Offset => {
                machine.binary(Binary::Add, Width::W64, to(), input(0), source(inputs[1]))
            }
            Op::Binary(op, width) => machine.binary(op, width, to(), input(0), source(inputs[1])),
            Op::Unary(op, width) => machine.unary(op, width, to(), input(0)),
            Op::Compare(test) => machine.truth(to(), comparison(test, inputs)),
            Op::Select(test) => {
                machine.select(to(), input(0), input(1), comparison(test, &inputs[2..]))
            }
            Op::Load(access) => machine.load(to(), memory(access, inputs)),
            Op::Store(access) => machine.store(source(inputs[0]), memory(access, &inputs[1..])),
            Op::CompareExchange(bytes) => {
                machine.compare_exchange(bytes, to(), [0, 1, 2].map(input))
            }
            Op::Fence { is_full } => machine.fence(is_full),
            Op::Read(pointer) => machine.read(to(), pointer),
            Op::SetStackPointer => machine.set_stack_pointer(input(0)),
            Op::Allocate => machine.allocate(to(), input(0)),
            Op::Breakpoint => machine.breakpoint(),
            Op::Trap => machine.trap(),
            Op::Return => machine.leave(None),
            Op::TailCall(callee) => machine.leave(Some(callee)),
            Op::Call(call) => {
                let start = machine.assembler().position();
                machine.call(self.function.calls[call as usize].callee);
                self.sites.push(Site { call, inst, bytes: start..machine.assembler().position() });
            }
            Op::Receive => {}
            Op::Nothing | Op::Jump | Op::Branch(_) | Op::Table(_) => {
                unreachable!("it has a step of its own")
            }
        }
    }
}
